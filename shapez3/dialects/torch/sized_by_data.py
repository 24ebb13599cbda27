"""Ops whose results have a size that the data decides."""

from __future__ import annotations

from shapez3.dialects.promotion import BOOLS, FLOATS, NUMBERS, require_dtype
from shapez3.dialects.registry import no_flops, op
from shapez3.shape_rules.axes import axis_of
from shapez3.shape_rules.broadcasting import broadcast
from shapez3.shape_rules.counting import copies_of, distinct, nonzero_count, nonzero_position
from shapez3.shape_rules.reshaping import expanded
from shapez3.shape_rules.slicing import sliced
from shapez3.shape_rules.views import Span
from shapez3.symbolic import Size, ceil_log2, same
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Formula, Index, Item, Tensor
from shapez3.trace.tracer import data_symbol
from shapez3.trace.walk import current
from shapez3.values.content import Probe, derived


@op(flops=no_flops)
def nonzero(x: Tensor) -> Tensor:
    """The positions of the elements that are not zero, as `[n?, rank]`. Every use of one mask has the same `n?`."""
    require_dtype(x.dtype, BOOLS | NUMBERS)
    count = nonzero_count(x)
    return Tensor([count, x.rank], DType.I64, Formula(lambda probe, index: nonzero_position(x, count, probe, *index)))


@op(flops=no_flops)
def masked_select(x: Tensor, mask: Tensor) -> Tensor:
    """The elements where a boolean mask is true, as a vector. The two broadcast, and a mask always selects as many."""
    require_dtype(mask.dtype, [DType.BOOL], "the mask")
    shape = broadcast(x.shape, mask.shape)
    # An element of a stretched mask selects all its copies or none.
    count = nonzero_count(mask) * copies_of(mask.shape, shape)
    values, wide = expanded(x, shape), mask if same(mask.shape, shape) else expanded(mask, shape)

    def at(probe: Probe, index: Index) -> Item:
        return probe.element(
            values, tuple(nonzero_position(wide, count, probe, index[0], n) for n in range(len(shape)))
        )

    return Tensor([count], x.dtype, values.content and derived((count,), x.dtype, [values, wide], at))


def _sorting_flops(y: Tensor, x: Tensor, **arguments: object) -> Size:
    return x.numel * ceil_log2(x.numel)


@op(flops=_sorting_flops)
def unique(x: Tensor, *, return_inverse: bool = False, return_counts: bool = False) -> Tensor | tuple[Tensor, ...]:
    """The distinct elements as a sorted vector, then if asked each element's place in it, and how often each occurs.
    It costs a sort, `n * ceil(log2 n)`."""
    if not x.dtype.is_discrete:
        require_dtype(x.dtype, FLOATS, "a float input")
    values = distinct(x)
    (count,) = values.shape
    results = [values]
    if return_inverse:
        results.append(Tensor(x.shape, DType.I64, _between("a place among distinct elements", 0, count - 1)))
    if return_counts:
        results.append(Tensor([count], DType.I64, _between("a count of equal elements", 1, x.numel)))
    return tuple(results) if len(results) > 1 else values


def _between(what: str, low: Size, high: Size) -> Formula:
    return Formula(lambda probe, index: data_symbol(what, low, high))


@op(flops=no_flops, moves="result", is_view=True)
def dynamic_truncate(x: Tensor, axis: int) -> Tensor:
    """Keep a leading part of an axis, from none of it to all. Its length is given at run time, anew for each use."""
    axis = axis_of(axis, x.rank)
    walk = current()
    what = f"the length that `{walk.node.name}` keeps"
    length = data_symbol(what, 0, x.shape[axis], source=("truncation", walk.symbol_count))
    return sliced(x, {axis: Span(0, length)})
