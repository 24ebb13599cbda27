"""Reading and writing through `x[...]`, with slices, masks and tensors of indices."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from shapez3.dialects.aten.layouts import ROW_MAJOR, elementwise, is_plain, like_first, row_major, with_strides
from shapez3.dialects.aten.overlap import require_apart
from shapez3.dialects.aten.sorting import is_permutation
from shapez3.dialects.aten.table import aten, count_flops, inline, store
from shapez3.dialects.promotion import require_dtype, same_dtype
from shapez3.dialects.registry import Operand
from shapez3.dialects.torch.pointwise import cast_to
from shapez3.shape_rules.axes import agreed_shape
from shapez3.shape_rules.broadcasting import broadcast, broadcast_to
from shapez3.shape_rules.counting import nonzero_count, nonzero_position
from shapez3.shape_rules.elements import has_elements
from shapez3.shape_rules.gathering import looked_up_position
from shapez3.shape_rules.indices import require_indices
from shapez3.shape_rules.reshaping import expanded, reshaped
from shapez3.symbolic import Size, maximum, minimum, negate, product, same
from shapez3.trace.dtypes import DType
from shapez3.trace.storage import strides_of
from shapez3.trace.tensor import Formula, Index, Item, Shape, Strides, Tensor
from shapez3.trace.tracer import branch, data_symbol, doubt, refuse, require
from shapez3.trace.walk import current
from shapez3.values.content import Probe, any_position, derived
from shapez3.values.operators import either
from shapez3.values.writes import write

INDEX_DTYPES = (DType.I32, DType.I64)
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
        axis = sum(each is not None for each in basic)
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
            require_indices(item, x.shape[axis], negative=True)
            basic.append(looked_up_position(Probe(), item, (), x.shape[axis]))
        elif item.rank == 0:
            basic.append(None)
            indices.append(reshaped(item, [1]))
        else:
            basic += [slice(None)] * (item.rank if _is_mask(item) else 1)
            indices.append(item)
    while indices and indices[-1] is None:
        indices.pop()
    node = current().node
    moves, part = node.moves, inline("index", x, tuple(basic))
    if indices:  # the result is a copy, even where the part is all of x
        node.moves = moves
    return part, indices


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
            require_dtype(index.dtype, INDEX_DTYPES, "a tensor of indices")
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


def _strides(x: Tensor, lookup: _Lookup) -> Strides | None:
    """As for an elementwise op on x, which stands still along the axes of the indices, and on the indices."""
    by_axis, joint, place, shape = lookup
    if is_plain(x) and all(map(is_plain, by_axis.values())):
        return ROW_MAJOR
    if (strides := strides_of(x)) is None:
        return None
    whole = [stride for axis, stride in enumerate(strides) if axis not in by_axis]
    result, after = Tensor(shape), (1,) * (len(whole) - place)
    operands = [with_strides(result, (*whole[:place], *[0] * len(joint), *whole[place:]))]
    return elementwise(result, operands + [reshaped(each, each.shape + after) for each in by_axis.values()])


@aten("index", "_unsafe_index", layout=row_major, moves="result")
def index(x: Tensor, indices: Indices) -> Tensor:
    by_axis, joint, place, shape = lookup = _lookup(x, indices)
    spread = {axis: expanded(each, joint) for axis, each in by_axis.items()}

    def at(probe: Probe, index: Index) -> Item:
        inner, whole = index[place : place + len(joint)], iter((*index[:place], *index[place + len(joint) :]))
        source = (
            looked_up_position(probe, spread[axis], inner, size) if axis in spread else next(whole)
            for axis, size in enumerate(x.shape)
        )
        return probe.element(x, tuple(source))

    result = Tensor(shape, x.dtype, x.content and derived(shape, x.dtype, [x, *spread.values()], at))
    return laid_out(result, _strides(x, lookup))


def laid_out(result: Tensor, strides: Strides | None) -> Tensor:
    """For a rule whose layout is `row_major`. A result that is plainly contiguous is not marked, which saves work."""
    if strides is ROW_MAJOR or sum(not same(size, 1) for size in result.shape) <= 1:
        return result
    marked = with_strides(result, strides)
    return result if is_plain(marked) else marked


aten("__getitem__", moves="result", is_view=True)(lambda x, items: _split(x, items)[0])
aten("__getitem_advanced__", layout=row_major, moves="result")(lambda x, items: index(*_split(x, items)))


def overwritten(x: Tensor, values: Tensor, *, wholly: bool = False) -> Tensor:
    """x, with some of the values in some places, or `wholly` in all."""

    def at(probe: Probe, index: Index) -> Item:
        value = probe.element(values, any_position(values.shape, real=False))
        if wholly:
            return value
        is_kept = data_symbol(f"whether an element of `{x.name}` is overwritten", 0, 1) == 0
        return either(x.dtype, is_kept, probe.element(x, index), value)

    return _changed(x, values, at)


def added_to(x: Tensor, values: Tensor, most: Size) -> Tensor:
    """x, to each of whose elements at most so many of the values are added."""

    def at(probe: Probe, index: Index) -> Item:
        if not x.dtype.is_discrete:
            return None
        reach = most * probe.element(values, any_position(values.shape, real=False))
        return probe.element(x, index) + data_symbol(
            f"a sum over `{values.name}`", minimum(reach, 0), maximum(reach, 0)
        )

    return overwritten(x, values) if x.dtype is DType.BOOL else _changed(x, values, at)


def _changed(x: Tensor, values: Tensor, at: Callable[[Probe, Index], Item]) -> Tensor:
    is_followed = x.dtype.is_discrete or (x.dtype.is_float and x.content and values.content)
    result = x.derive(content=derived(x.shape, x.dtype, [x, values], at) if is_followed else None)
    result.from_data |= values.from_data
    return result


def _filled_where(x: Tensor, mask: Tensor, first_axis: int, value: Tensor) -> Tensor:
    def at(probe: Probe, index: Index) -> Item:
        is_set = probe.element(mask, index[first_axis : first_axis + mask.rank]) != 0
        return either(x.dtype, is_set, probe.element(value, (0,) * value.rank), probe.element(x, index))

    return _changed(x, value, at)


@aten("index_put", "_unsafe_index_put", layout=like_first)
def index_put(x: Tensor, indices: Indices, values: Tensor, accumulate: bool = False) -> Tensor:
    lookup, given = _lookup(x, indices), [each for each in indices if each is not None]
    if not accumulate and len(given) == 1 and _is_mask(given[0]) and same(values.numel, 1):
        return _filled_where(x, given[0], lookup.place, cast_to(values, x.dtype))
    same_dtype(x, values)
    broadcast_to(values.shape, lookup.shape, "the value")
    if accumulate:
        count_flops(lambda: product(lookup.shape))
        return added_to(x, values, product(lookup.joint))
    is_whole = len(given) == 1 and given[0].rank == 1 and is_permutation(given[0], 0, x.shape[lookup.place])
    return overwritten(x, values, wholly=is_whole)


def doubt_overlap(target: Tensor, *operands: object) -> None:
    """A kernel that writes at given positions refuses an operand that it can tell to overlap the target."""
    if any(isinstance(each, Tensor) and each.owner is target.owner for each in operands):
        doubt("in-place", f"an operand may overlap `{target.name}`, which is written to", "`.clone()` the operand")


@aten("index_put_", "_index_put_impl_", writes_itself=True)
def index_put_(x: Tensor, indices: Indices, values: Tensor, accumulate: bool = False, unsafe: bool = False) -> None:
    result = index_put(x, indices, values, accumulate)
    doubt_overlap(x, values, *indices)
    write(x, result)


@aten("__setitem__", writes_itself=True)
def set_item(x: Tensor, items: Sequence[Any], value: Operand) -> None:
    part, indices = _split(x, items)
    current().node.moves = "all"
    source: Tensor = value if isinstance(value, Tensor) else inline("full", (), value, x.dtype)
    rank = len(_lookup(part, indices).shape) if indices else part.rank
    while source.rank > rank and branch(source.shape[0] == 1):  # leading axes of size 1 are dropped
        source = reshaped(source, source.shape[1:])
    if indices:
        return index_put_(part, indices, source)
    broadcast_to(source.shape, part.shape, "the value")
    if source.rank:
        require_apart(part, [source])
    return store(part, cast_to(expanded(source, part.shape), x.dtype))
