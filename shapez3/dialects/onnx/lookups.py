"""Ops that read or write at the positions that a tensor of indices holds."""

from __future__ import annotations

from collections.abc import Container, Mapping

from shapez3.dialects.onnx.operands import INDICES, fixed, item_in, require_kind, size_in
from shapez3.dialects.onnx.rule_table import free, rule
from shapez3.dialects.onnx.runtime import no_kernel_if
from shapez3.dialects.promotion import require_dtype, same_dtype
from shapez3.shape_rules.axes import agreed_shape, axis_of, replaced, require_rank
from shapez3.shape_rules.gathering import gathered, looked_up_position, taken
from shapez3.shape_rules.indices import require_indices
from shapez3.shape_rules.slicing import position, sliced
from shapez3.shape_rules.views import Span, unflat_index
from shapez3.symbolic import Size, Truth, ite
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Content, Elements, Index, Item, Tensor
from shapez3.trace.tracer import data_symbol, refuse, require
from shapez3.values.content import Probe, any_position, derived, flat_index
from shapez3.values.mapping import converted, is_listed

_LACKING_REDUCTIONS: dict[DType, Container[str]] = {
    **dict.fromkeys((DType.F16, DType.BF16), ("add", "mul", "min", "max")),
    DType.BOOL: ("min", "max"),
    DType.STRING: ("mul", "min", "max"),
}


@rule("Gather", flops=free, moves="result")
def gather(x: Tensor, indices: Tensor, *, axis: int = 0) -> Tensor:
    axis = axis_of(axis, x.rank)
    require_dtype(indices.dtype, INDICES, "the indices")
    require_indices(indices, x.shape[axis], negative=True)
    return taken(x, indices, axis)


def _require_element_indices(x: Tensor, indices: Tensor, axis: int) -> int:
    axis = axis_of(axis, x.rank)
    require_dtype(indices.dtype, INDICES, "the indices")
    require_rank(indices, x.rank, x.rank, "the indices")
    for n, (size, most) in enumerate(zip(indices.shape, x.shape)):
        if n != axis:
            template = "the indices are larger than the input on axis {}: {} and {}"
            require(size <= most, "index-shape", template, n, size, most)
    require_indices(indices, x.shape[axis], negative=True)
    return axis


@rule("GatherElements", flops=free, moves="result")
def gather_elements(x: Tensor, indices: Tensor, *, axis: int = 0) -> Tensor:
    return gathered(x, indices, _require_element_indices(x, indices, axis))


def _require_coordinates(x: Tensor, indices: Tensor, batch: int = 0, only_if: Truth = True) -> int:
    """The last axis of `indices` lists a position on each of some axes of x. Gives how many."""
    require_dtype(indices.dtype, INDICES, "the indices")
    require_rank(x, batch + 1)
    require_rank(indices, batch + 1, what="the indices")
    count = indices.shape[-1]
    require(count <= x.rank - batch, "rank", "{} indices are too many for {}", count, x)
    depth = fixed(count, "the number of indices")
    for n in range(depth):
        column = sliced(indices, {indices.rank - 1: Span(n, 1)})
        column = indices.derive(column.shape, content=column.content)
        require_indices(column, x.shape[batch + n], negative=True, only_if=only_if)
    return depth


@rule("GatherND", flops=free, moves="result")
def gather_nd(x: Tensor, indices: Tensor, *, batch_dims: int = 0) -> Tensor:
    if batch_dims < 0:
        refuse("axis", "the number of batch axes is negative: {}", batch_dims)
    agreed_shape(x.shape[:batch_dims], indices.shape[:batch_dims], "index-shape", "the input and the indices")
    depth, lead = _require_coordinates(x, indices, batch_dims), indices.rank - 1
    shape = (*indices.shape[:-1], *x.shape[batch_dims + depth :])

    def at(probe: Probe, index: Index) -> Item:
        sizes = enumerate(x.shape[batch_dims : batch_dims + depth])
        chosen = [looked_up_position(probe, indices, (*index[:lead], n), size) for n, size in sizes]
        return probe.element(x, (*index[:batch_dims], *chosen, *index[lead:]))

    return Tensor(shape, x.dtype, x.content and derived(shape, x.dtype, [x, indices], at))


def _overwritten(x: Tensor, updates: Tensor, places: list[Index] | None, reduction: str) -> Content | None:
    """`places` has the position in x of each update, where all three tensors are listed."""
    if reduction != "none" or not x.dtype.is_discrete:
        return None
    flat = [flat_index(place, x.shape) for place in places or ()]
    if places is not None and all(type(each) is int for each in flat) and len(set(flat)) == len(flat):
        assert isinstance(x.content, Elements) and isinstance(updates.content, Elements)
        written = dict(zip(flat, updates.content.items))
        return Elements([written.get(place, item) for place, item in enumerate(x.content.items)])

    def at(probe: Probe, index: Index) -> Item:
        kept = data_symbol(f"whether an element of `{x.name}` is overwritten", 0, 1) == 0
        return ite(kept, probe.element(x, index), probe.element(updates, any_position(updates.shape, real=False)))

    return derived(x.shape, x.dtype, [x, updates], at)


def _positions(tensor: Tensor) -> list[Index]:
    return [unflat_index(place, tensor.shape) for place in range(fixed(tensor.numel, "a size"))]


def _scatter_flops(result: Tensor, x: Tensor, indices: Tensor, updates: Tensor, /, **attributes: object) -> Size:
    return 0 if attributes.get("reduction", "none") == "none" else updates.numel


def _require_reduction_kernel(updates: Tensor, reduction: str, lacking: Mapping[DType, Container[str]]) -> None:
    """The kernel loads, and fails at the first update."""
    if reduction in lacking.get(updates.dtype, ()):
        no_kernel_if(updates.numel >= 1, f"has no `{reduction}` reduction for {updates.dtype.label}")


@rule("Scatter", "ScatterElements", flops=_scatter_flops)
def scatter_elements(x: Tensor, indices: Tensor, updates: Tensor, *, axis: int = 0, reduction: str = "none") -> Tensor:
    same_dtype(x, updates)
    _require_reduction_kernel(updates, reduction, _LACKING_REDUCTIONS | {DType.F16: ("add", "mul")})
    agreed_shape(indices.shape, updates.shape, "index-shape", "the indices and the updates")
    axis, places = _require_element_indices(x, indices, axis), None
    if is_listed(x, indices, updates):
        read, size = Probe().element, x.shape[axis]
        places = [replaced(index, axis, position(read(indices, index), size)) for index in _positions(updates)]
    return Tensor(x.shape, x.dtype, _overwritten(x, updates, places, reduction))


@rule("ScatterND", flops=_scatter_flops)
def scatter_nd(x: Tensor, indices: Tensor, updates: Tensor, *, reduction: str = "none") -> Tensor:
    same_dtype(x, updates)
    _require_reduction_kernel(updates, reduction, _LACKING_REDUCTIONS)
    depth, lead, places = _require_coordinates(x, indices), indices.rank - 1, None
    wanted = (*indices.shape[:-1], *x.shape[depth:])
    agreed_shape(updates.shape, wanted, "index-shape", "the updates and the places that the indices name")
    if is_listed(x, indices, updates):
        read = Probe().element
        places = [
            (*(position(read(indices, (*index[:lead], n)), x.shape[n]) for n in range(depth)), *index[lead:])
            for index in _positions(updates)
        ]
    return Tensor(x.shape, x.dtype, _overwritten(x, updates, places, reduction))


@rule("OneHot", flops=free)
def one_hot(indices: Tensor, depth: Tensor, values: Tensor, *, axis: int = -1) -> Tensor:
    """An index out of range is no fault: its row is all off."""
    require_kind(indices, "int uint float", "the indices")
    require_kind(depth, "int uint float", "the depth")
    axis = axis_of(axis, indices.rank + 1)
    count = converted(item_in(depth, "the depth"), depth.dtype, DType.I64, now=True)
    if count is None:
        count = data_symbol(f"the depth in `{depth.name}`", None, None)
    require(count >= 1, "argument", "the number of classes must be positive, not {}", count)
    require_rank(values, 1, 1, "the values")
    require(values.shape[0] == 2, "argument", "the values must be a pair, off and on, but are {}", values)
    shape = replaced(indices.shape, axis, count, *indices.shape[axis : axis + 1])
    if not (indices.dtype.is_integer and values.dtype.is_discrete):
        return Tensor(shape, values.dtype)

    def at(probe: Probe, index: Index) -> Item:
        is_on = position(probe.element(indices, replaced(index, axis)), count) == index[axis]
        return ite(is_on, probe.element(values, (1,)), probe.element(values, (0,)))

    return Tensor(shape, values.dtype, derived(shape, values.dtype, [indices, values], at))


@rule("Trilu", flops=free)
def trilu(x: Tensor, k: Tensor | None = None, *, upper: int = 1) -> Tensor:
    require_rank(x, 2)
    diagonal = 0 if k is None else size_in(k, "the diagonal")

    def at(probe: Probe, index: Index) -> Item:
        offset = index[-1] - index[-2]
        return ite(offset >= diagonal if upper else offset <= diagonal, probe.element(x, index), 0)

    return Tensor(x.shape, x.dtype, derived(x.shape, x.dtype, [x], at) if x.dtype.is_discrete else None)
