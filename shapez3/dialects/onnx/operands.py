"""Inputs whose elements steer a shape: sizes, axes, counts."""

from __future__ import annotations

from shapez3.dialects.onnx.proto import MalformedError
from shapez3.dialects.promotion import require_dtype
from shapez3.shape_rules.axes import require_rank
from shapez3.symbolic import Size, bounds, same
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Elements, Item, Tensor
from shapez3.trace.tracer import AXIS_ITEMS, concrete, refuse, require, settle
from shapez3.trace.walk import Unsupported, current
from shapez3.values.content import Probe, integers

INDICES = (DType.I32, DType.I64)


def sizes_in(vector: Tensor, what: str = "the shape", *, per_axis: bool = True) -> list[Size]:
    """The elements of a 1-D integer input. One that is not known is a symbol for what data decides."""
    require_rank(vector, 1, 1, what)
    if per_axis:
        _limit_length(vector, what)
    return _integers_in(vector, what)


def size_in(scalar: Tensor, what: str) -> Size:
    """The one element of an integer input."""
    require_single(scalar, what)
    return _integers_in(scalar, what)[0]


def scalar_of(tensor: Tensor, what: str) -> Size:
    """The one element of an integer or boolean tensor of any rank."""
    if not tensor.dtype.is_discrete:
        refuse("dtype", "{} cannot be {}", what, tensor.dtype.label)
    require(tensor.numel == 1, "scalar", "{} must have one element, but is {}", what, tensor)
    if not all(same(size, 1) for size in tensor.shape):
        return Probe().element(tensor, (0,) * tensor.rank)  # type: ignore[no-any-return]
    return integers(tensor)[0]


def axes_in(axes: Tensor, what: str = "the axes") -> list[int]:
    """The elements of an input of rank 0 or 1 as plain integers, with one path for each value that they can have."""
    require_rank(axes, 0, 1, what)
    _limit_length(axes, what)
    return [fixed(each, what) for each in _integers_in(axes, what)]


def fixed(size: Size, what: str) -> int:
    """A value that decides a rank or an axis. If data or a missing file hides it, the reason says which."""
    if isinstance(size, int):
        return size
    low, high = bounds(size)
    for hidden in current().graph.data_symbols_in(size):
        if hidden.hint and high - low > 1:
            raise Unsupported(f"{what} cannot be told without {hidden.what}", hidden.hint)
    return concrete(size, what)


def item_in(scalar: Tensor, what: str) -> Item:
    """The one element of an input of any dtype; None for a float that is not known."""
    require_single(scalar, what)
    if scalar.content is None and not scalar.dtype.is_discrete:
        return None
    return Probe().element(scalar, (0,) * scalar.rank)


def require_single(scalar: Tensor | None, what: str, highest_rank: int = 1) -> None:
    if scalar is None:
        return
    require_rank(scalar, 0, highest_rank, what)
    require(scalar.numel == 1, "argument", "{} must be one value, but is {}", what, scalar)


def require_kind(tensor: Tensor, kinds: str, what: str = "the input") -> None:
    """Require a dtype of one of these kinds, such as "int uint float"."""
    if tensor.dtype.kind not in kinds.split():
        refuse("dtype", "{} is {}, but must be {}", what, tensor.dtype.label, " or ".join(kinds.split()))


def _limit_length(vector: Tensor, what: str) -> None:
    if (vector.numel > AXIS_ITEMS) is True:
        raise MalformedError(f"there are more than the limit of {AXIS_ITEMS} items in {what}")


def _integers_in(tensor: Tensor, what: str) -> list[Size]:
    if isinstance(tensor.content, Elements) and tensor.dtype is DType.I64:
        return list(tensor.content.items)
    require_dtype(tensor.dtype, INDICES, what)
    counted = tensor.derive([fixed(size, f"the length of {what}") for size in tensor.shape], content=tensor.content)
    # Two reads of one tensor give the same symbols.
    return [settle(each) for each in integers(tensor if same(counted.shape, tensor.shape) else counted)]


def frozen_hint(what: str, fixed: Size, varying: Size, cure: str) -> str | None:
    """For a number that must equal a size that varies: an exporter writes down what it saw in its one example."""
    if not isinstance(fixed, int) or isinstance(varying, int) or current().graph.data_symbols_in(varying):
        return None
    return f"the export froze {what} at {fixed}, as in the traced example, while the input has {varying}; {cure}"
