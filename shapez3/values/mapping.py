"""The content of an elementwise result, and conversions between dtypes, for integers and floats alike."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from shapez3.symbolic import Expr, Size, ite
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Content, Elements, Index, Item, Shape, Tensor
from shapez3.trace.tracer import data_symbol
from shapez3.values.content import LISTED, Probe, derived, is_listable, unless_tainted, where_tainted
from shapez3.values.float_to_int import integer_of, order_of
from shapez3.values.floats import Float, computed


def mapped(
    shape: Shape, dtype: DType, function: Callable[..., Item], *operands: Tensor | Item, lazy: bool = False
) -> Content | None:
    """The content whose every element is `function` of the operands' own, which are broadcast to the shape.

    An operand is a tensor or a single element. `function` may give None, for an element that is not known.
    """
    if not dtype.is_float and not dtype.is_discrete:
        return None
    tensors = []
    for operand in operands:
        if isinstance(operand, Tensor):
            if operand.content is None and not operand.dtype.is_discrete:
                return None
            tensors.append(operand)
        elif operand is None:
            return None

    def at(probe: Probe, index: Index) -> Item:
        item = function(*[probe.broadcast(operand, shape, index) for operand in operands])
        return _not_followed(dtype, tensors) if item is None and dtype.is_discrete else item

    return derived(shape, dtype, tensors, at, lazy=lazy)


def _not_followed(dtype: DType, sources: Sequence[Tensor]) -> Size:
    """A data symbol for an integer or a boolean that is computed from these tensors in a way that is not followed."""
    what = f"a value that is computed from `{sources[0].name}`"
    if dtype is DType.BOOL:
        return data_symbol(what, 0, 1)
    hint = next((hint for each in sources if (hint := getattr(each.content, "hint", None))), None)
    return data_symbol(what, None, None, hint=hint, tainted=any(each.from_data for each in sources))


def is_listed(*tensors: Tensor) -> bool:
    """Whether an elementwise result of these tensors is worked out while its node runs."""
    return all(isinstance(each.content, Elements) and is_listable(each.shape, LISTED) for each in tensors)


def cast_content(x: Tensor, dtype: DType, *, now: bool = False, lazy: bool = False) -> Content | None:
    """The content of x in another dtype. `now` is as for `integer_of`, and `lazy` as for `derived`."""
    return mapped(x.shape, dtype, lambda item: converted(item, x.dtype, dtype, now=now), x, lazy=lazy)


def converted(item: Item, source: DType, target: DType, *, now: bool = False) -> Item:
    """An element in another dtype, before an integer wraps round. None if it is not known."""
    if target.is_float:
        if type(item) in (int, float) and item in (0, 1):
            return float(item)  # every float type holds these two
        return item if source is target else computed("cast", target, item)
    if not target.is_discrete:
        return None
    if source.is_discrete or (type(item) is float and target is DType.BOOL):
        return ite(item != 0, 1, 0) if target is DType.BOOL else item
    if target is DType.BOOL:
        order = order_of(item, 0.0)
        return None if order is None else ite(order != 0, 1, 0)
    if target.bits < 8:
        return None  # ONNX does not say how it rounds, and ONNX Runtime does not truncate
    whole = integer_of(item, "trunc", now=now)
    if whole is None:
        return None
    # A float that the type cannot hold does not wrap round: the result is undefined.
    least, most = target.limits
    fits = target is DType.I64 or (whole >= least) & (whole <= most)
    if fits is True:
        return whole
    what = f"a float that overflows {target}"
    return unless_tainted(where_tainted(whole), lambda: ite(fits, whole, data_symbol(what, least, most)))


def stored(scalar: Size | Float, dtype: DType) -> Item:
    """The element that a tensor of this dtype holds for a scalar, which is an i64 or an f64 as in Python."""
    if isinstance(scalar, int):
        return converted(int(scalar), DType.I64, dtype) if dtype.is_discrete or abs(scalar) < 2**1000 else None
    return converted(scalar, DType.I64 if isinstance(scalar, Expr) else DType.F64, dtype)
