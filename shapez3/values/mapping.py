"""The content of an elementwise result, for integers and floats alike."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from shapez3.symbolic import Size, ite
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Content, Elements, Index, Item, Shape, Tensor
from shapez3.trace.tracer import data_symbol
from shapez3.values.content import LISTED, Probe, derived, is_listable
from shapez3.values.float_to_int import integer_of, order_of
from shapez3.values.floats import computed


def combined(shape: Shape, dtype: DType, function: Callable[..., Item], operands: Sequence[Tensor]) -> Content | None:
    """Each element is `function` of the operands' own. That may give None, for one that is not known."""
    if not dtype.is_float and not dtype.is_discrete:
        return None
    for operand in operands:
        if operand.content is None and not operand.dtype.is_discrete:
            return None

    def at(probe: Probe, index: Index) -> Item:
        item = function(*[probe.broadcast(operand, shape, index) for operand in operands])
        if item is None:
            return not_known(dtype, operands) if dtype.is_discrete else None
        return item

    return derived(shape, dtype, operands, at)


def not_known(dtype: DType, sources: Sequence[Tensor]) -> Size:
    """Stands for an integer or a boolean that is computed from these tensors in a way that is not followed."""
    what = f"a value that is computed from `{sources[0].name}`"
    if dtype is DType.BOOL:
        return data_symbol(what, 0, 1)
    hint = next((hint for each in sources if (hint := getattr(each.content, "hint", None))), None)
    return data_symbol(what, None, None, hint=hint, tainted=any(each.from_data for each in sources))


def is_listed(*tensors: Tensor) -> bool:
    """Whether an elementwise result is worked out while its node runs."""
    return all(isinstance(each.content, Elements) and is_listable(each.shape, LISTED) for each in tensors)


def converted(item: Item, source: DType, target: DType, *, now: bool = False) -> Item:
    """An element in another dtype, before an integer wraps round."""
    if source.is_discrete:
        if target.is_discrete:
            return ite(item != 0, 1, 0) if target is DType.BOOL else item
        return computed("cast", target, item)
    if target is DType.BOOL:
        order = order_of(item, 0.0)
        return None if order is None else ite(order != 0, 1, 0)
    if not target.is_integer:
        return item if source is target else computed("cast", target, item)
    if target.bits < 8:
        return None  # the spec does not say how it rounds, and ONNX Runtime does not truncate
    whole = integer_of(item, "trunc", now=now)
    if whole is None:
        return None
    # A float that the type cannot hold does not wrap round: the result is undefined.
    least, most = target.limits
    fits = target is DType.I64 or (whole >= least) & (whole <= most)
    return whole if fits is True else ite(fits, whole, data_symbol(f"a float that overflows {target}", least, most))
