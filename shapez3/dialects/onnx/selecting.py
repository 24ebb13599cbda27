"""Ops that select elements by their values, so that data decides where they come from, or how many they are."""

from __future__ import annotations

from shapez3.dialects.onnx.checks import between
from shapez3.dialects.onnx.operands import require_kind, size_in
from shapez3.dialects.onnx.rule_table import free, rule
from shapez3.shape_rules.axes import axis_of, replaced, require_rank
from shapez3.shape_rules.counting import distinct, nonzero_count, nonzero_position
from shapez3.shape_rules.gathering import gathered
from shapez3.shape_rules.reducing import ranking
from shapez3.shape_rules.reshaping import reshaped
from shapez3.shape_rules.slicing import sliced
from shapez3.shape_rules.views import Span
from shapez3.symbolic import Size, ceil_log2, maximum, minimum, same
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Elements, Index, Item, Tensor
from shapez3.trace.tracer import data_symbol, require, settle
from shapez3.trace.walk import current
from shapez3.values.content import Probe, any_position, derived, rearranged


def _top_flops(values: Tensor, x: Tensor, /, *inputs: object, axis: int = -1, **attributes: object) -> Size:
    return x.numel * maximum(ceil_log2(values.shape[axis]), 1)


@rule("TopK", flops=_top_flops)
def top_by_attribute(x: Tensor, *, k: Size, axis: int = -1) -> tuple[Tensor, Tensor]:
    require_kind(x, "int uint float")
    axis = axis_of(axis, x.rank)
    size = x.shape[axis]
    template, hint = "{} elements cannot be taken from an axis of size {}", None
    if counts := current().graph.data_symbols_in(size):
        template = "{} elements cannot be taken from an axis that data can leave shorter than that"
        hint = f"it fails for data where {counts[-1].what} is less than `k`: take the `Min` of the two as `k`"
    require((k >= 0) & (k <= size), "topk", template, k, size, hint=hint)
    places = Tensor(replaced(x.shape, axis, k), DType.I64, ranking(x, size, axis))
    return gathered(x, places, axis), places


@rule("TopK", since=10, ignores="largest sorted", flops=_top_flops)
def top(x: Tensor, k: Tensor, *, axis: int = -1) -> tuple[Tensor, Tensor]:
    require_rank(k, 1, 1, "`k`")
    return top_by_attribute(x, k=size_in(k, "`k`"), axis=axis)


@rule("NonZero", flops=free)
def nonzero(x: Tensor) -> Tensor:
    count = nonzero_count(x)
    shape = (max(x.rank, 1), count)
    return Tensor(
        shape, DType.I64, derived(shape, DType.I64, [x], lambda p, at: nonzero_position(x, count, p, *at[::-1]))
    )


@rule("Compress", flops=free, moves="result")
def compress(x: Tensor, condition: Tensor, *, axis: int | None = None) -> Tensor:
    """The condition may be shorter than the axis, and what it has beyond the axis is not read."""
    require_kind(condition, "bool", "the condition")
    require_rank(condition, 1, 1, "the condition")
    source, along = (reshaped(x, [x.numel]), 0) if axis is None else (x, axis_of(axis, x.rank))
    length, mask = settle(minimum(condition.shape[0], source.shape[along])), condition
    if not same(length, condition.shape[0]):
        mask = sliced(condition, {0: Span(0, length)})
        mask.name = condition.name
    count = nonzero_count(mask)
    shape = replaced(source.shape, along, count)

    def at(probe: Probe, index: Index) -> Item:
        return probe.element(source, replaced(index, along, nonzero_position(mask, count, probe, index[along], 0)))

    return Tensor(shape, x.dtype, source.content and derived(shape, x.dtype, [source, mask], at))


@rule("Unique", flops=lambda y, x, **attributes: x.numel * ceil_log2(x.numel))
def unique(x: Tensor, *, axis: int | None = None, sorted_: int = 1) -> list[Tensor]:
    along = 0 if axis is None else axis_of(axis, x.rank)
    if axis is None or x.rank == 1:
        total, values = x.numel, distinct(x)
        if not sorted_ and isinstance(x.content, Elements) and isinstance(values.content, Elements):
            values.content = Elements(list(dict.fromkeys(x.content.items)))
    else:
        total = x.shape[along]
        what = f"the number of distinct slices of `{x.name}`"
        shape = replaced(x.shape, along, data_symbol(what, minimum(total, 1), total, key=("distinct", x, along)))
        content = rearranged(shape, x, lambda index: replaced(index, along, *any_position((total,), real=False)))
        values = Tensor(shape, x.dtype, content)
    count = values.shape[along]
    return [
        values,
        Tensor([count], DType.I64, between("the first place of a distinct element", 0, total - 1)),
        Tensor([total], DType.I64, between("a place among distinct elements", 0, count - 1)),
        Tensor([count], DType.I64, between("a count of equal elements", 1, total)),
    ]
