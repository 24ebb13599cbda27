"""Indexing with slices and tensors, and the ops that read or write at the positions that a tensor holds."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from shapez3.dialects.aten.layouts import row_major
from shapez3.dialects.aten.table import aten, count_flops, inline, store
from shapez3.dialects.promotion import require_dtype, same_dtype
from shapez3.dialects.registry import Operand, Scalar
from shapez3.shape_rules.axes import agreed_shape, axis_of, replaced, require_rank
from shapez3.shape_rules.broadcasting import broadcast, broadcast_to
from shapez3.shape_rules.counting import nonzero_count, nonzero_position
from shapez3.shape_rules.elements import converted, has_elements
from shapez3.shape_rules.gathering import looked_up_position, taken
from shapez3.shape_rules.indices import require_indices
from shapez3.shape_rules.reshaping import expanded, reshaped
from shapez3.symbolic import Size, ite, negate, same
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Formula, Index, Item, Shape, Tensor
from shapez3.trace.tracer import branch, data_symbol, refuse, require
from shapez3.values.content import Probe, any_position, derived
from shapez3.values.writes import write

_INDICES = (DType.I32, DType.I64)
_MASKS = (DType.BOOL, DType.U8)
Indices = Sequence[Tensor | None]  # one for each leading axis, with None for one that is taken whole


def _split(x: Tensor, items: Sequence[Any]) -> tuple[Tensor, Indices]:
    """Apply the integers and slices of an index. Gives that view, and the tensors that are still to index it."""
    basic: list[Any] = []
    indices: list[Tensor | None] = []
    spanned = sum(
        each.rank if _is_mask(each) else 1 for each in items if not isinstance(each, (bool, type(None), type(...)))
    )
    if spanned > x.rank:
        refuse("rank", "{} indices are too many for {}", spanned, x)
    for item in items:
        if isinstance(item, bool):
            item = inline("constant", item)
        if item is ...:
            basic += [slice(None)] * (x.rank - spanned)
            indices += [None] * (x.rank - spanned)
            spanned = x.rank
        elif not isinstance(item, Tensor):
            basic.append(item)
            indices += [None] * (item is None or isinstance(item, slice))
        elif item.rank == 0 and item.dtype.is_integer and not _is_mask(item):
            basic.append(Probe().element(item, ()))
        elif item.rank == 0:
            basic.append(None)
            indices.append(reshaped(item, [1]))
        else:
            basic += [slice(None)] * (item.rank if _is_mask(item) else 1)
            indices.append(item)
    while indices and indices[-1] is None:
        indices.pop()
    return inline("index", x, tuple(basic)), indices


def _is_mask(item: object) -> bool:
    return isinstance(item, Tensor) and item.dtype in _MASKS


class _Lookup(NamedTuple):
    """Tensors of indices, broadcast with each other. Their axes stand at `place` among those that are taken whole."""

    by_axis: dict[int, Tensor]
    joint: Shape
    place: int
    shape: Shape


def _lookup(x: Tensor, indices: Indices) -> _Lookup:
    by_axis: dict[int, Tensor] = {}
    masked: set[int] = set()
    axis = 0
    for index in indices:
        count = index.rank if index is not None and _is_mask(index) else 1
        if axis + count > x.rank:
            refuse("rank", "there are too many indices for {}", x)
        if index is not None and _is_mask(index):
            agreed_shape(
                index.shape, x.shape[axis : axis + count], "index-shape", "the mask and the axes that it indexes"
            )
            by_axis |= dict(enumerate(positions_of(index), axis))
            masked.update(range(axis, axis + count))
        elif index is not None:
            require_dtype(index.dtype, _INDICES, "a tensor of indices")
            by_axis[axis] = index
        axis += count
    joint, axes = broadcast(*(each.shape for each in by_axis.values())), sorted(by_axis)
    whole = [size for axis, size in enumerate(x.shape) if axis not in by_axis]
    place = axes[0] if axes and axes[-1] - axes[0] < len(axes) else 0
    shape = (*whole[:place], *joint, *whole[place:])
    for axis in sorted(by_axis.keys() - masked):
        require(
            (x.shape[axis] >= 1) | negate(has_elements(joint)), "index", "an axis of size 0 has no position to index"
        )
        require_indices(by_axis[axis], x.shape[axis], negative=True, only_if=has_elements(shape))
    return _Lookup(by_axis, joint, place, shape)


def positions_of(mask: Tensor) -> list[Tensor]:
    """For each axis, where on it the elements that are not zero lie."""
    count = nonzero_count(mask)

    def along(axis: int) -> Tensor:
        content = Formula(lambda probe, index: nonzero_position(mask, count, probe, index[0], axis))
        positions = Tensor([count], DType.I64, content)
        positions.name = mask.name
        return positions

    return [along(axis) for axis in range(mask.rank)]


@aten("index", "_unsafe_index", moves="result")
def index(x: Tensor, indices: Indices) -> Tensor:
    by_axis, joint, place, shape = _lookup(x, indices)
    spread = {axis: expanded(each, joint) for axis, each in by_axis.items()}

    def at(probe: Probe, index: Index) -> Item:
        inner, whole = index[place : place + len(joint)], iter((*index[:place], *index[place + len(joint) :]))
        source = (
            looked_up_position(probe, spread[axis], inner, size) if axis in spread else next(whole)
            for axis, size in enumerate(x.shape)
        )
        return probe.element(x, tuple(source))

    return Tensor(shape, x.dtype, x.content and derived(shape, x.dtype, [x, *spread.values()], at))


aten("__getitem__", moves="result", is_view=True)(lambda x, items: _split(x, items)[0])
aten("__getitem_advanced__", moves="result")(lambda x, items: index(*_split(x, items)))


def overwritten(x: Tensor, values: Tensor) -> Tensor:
    """x, with some of the values in some places."""

    def at(probe: Probe, index: Index) -> Item:
        is_kept = data_symbol(f"whether an element of `{x.name}` is overwritten", 0, 1) == 0
        return ite(is_kept, probe.element(x, index), probe.element(values, any_position(values.shape, real=False)))

    result = Tensor(x.shape, x.dtype, derived(x.shape, x.dtype, [x, values], at) if x.dtype.is_discrete else None)
    result.name, result.from_data = x.name, x.from_data or values.from_data
    return result


def _with_values(x: Tensor, indices: Indices, values: Tensor, accumulate: bool) -> Tensor:
    shape = _lookup(x, indices).shape
    if not (same(values.numel, 1) and not accumulate and len(indices) == 1 and _is_mask(indices[0])):
        same_dtype(x, values)
    broadcast_to(values.shape, shape, "the value")
    return x.derive() if accumulate else overwritten(x, converted(values, x.dtype))


aten("index_put")(lambda x, indices, values, accumulate=False: _with_values(x, indices, values, accumulate))


@aten("index_put_", "_index_put_impl_", writes_itself=True)
def index_put_(x: Tensor, indices: Indices, values: Tensor, accumulate: bool = False, unsafe: bool = False) -> None:
    write(x, _with_values(x, indices, values, accumulate))


@aten("__setitem__", writes_itself=True)
def set_item(x: Tensor, items: Sequence[Any], value: Operand) -> None:
    part, indices = _split(x, items)
    source: Tensor = value if isinstance(value, Tensor) else inline("full", (), value, x.dtype)
    rank = len(_lookup(part, indices).shape) if indices else part.rank
    while source.rank > rank and branch(source.shape[0] == 1):  # leading axes of size 1 are dropped
        source = reshaped(source, source.shape[1:])
    if indices:
        return index_put_(part, indices, source)
    broadcast_to(source.shape, part.shape, "the value")
    return (store if source.rank else write)(part, converted(expanded(source, part.shape), x.dtype))


aten("embedding", layout=row_major, moves="result")(lambda table, ids, *options: inline("embedding", table, ids))
aten("gather", layout=row_major, moves="result")(
    lambda x, dim, index, sparse_grad=False: inline("gather", x, dim, index)
)
aten("one_hot", layout=row_major)(lambda x, num_classes=-1: inline("one_hot", x, num_classes))
aten("masked_select")(lambda x, mask: inline("masked_select", x, mask))
aten("where", "nonzero_numpy")(lambda mask: positions_of(mask if mask.rank else reshaped(mask, [1])))


def _vector_of(index: Tensor, size: Size) -> Tensor:
    require_rank(index, 0, 1, "the index")
    require_dtype(index.dtype, _INDICES, "the index")
    require_indices(index, size, negative=False)
    return reshaped(index, [index.numel])


@aten(layout=row_major, moves="result")
def index_select(x: Tensor, dim: int, index: Tensor) -> Any:
    if not x.rank:
        return NotImplemented
    axis = axis_of(dim, x.rank)
    return taken(x, _vector_of(index, x.shape[axis]), axis)


@aten()
def index_add(x: Tensor, dim: int, index: Tensor, source: Tensor, *, alpha: Scalar = 1) -> Any:
    if not (x.rank and source.rank):
        return NotImplemented
    axis = axis_of(dim, x.rank)
    wanted = replaced(x.shape, axis, _vector_of(index, x.shape[axis]).shape[0])
    agreed_shape(source.shape, wanted, "index-shape", "the source and the places that the index names")
    count_flops(lambda: source.numel)
    return Tensor(x.shape, same_dtype(x, source))
