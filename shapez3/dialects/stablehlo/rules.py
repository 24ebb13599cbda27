"""StableHLO's ops. Their axes count from the front only, and nothing broadcasts or is promoted."""

from __future__ import annotations

from collections.abc import Sequence, Sized

from shapez3.dialects.promotion import same_dtype
from shapez3.dialects.registry import Ints, Pair, Sizes, no_flops, op
from shapez3.shape_rules.axes import agreed, agreed_shape, axes_of, axis_of, replaced, require_rank, sizes
from shapez3.shape_rules.broadcasting import broadcast_to
from shapez3.shape_rules.pads import padded_with
from shapez3.shape_rules.slicing import sliced
from shapez3.shape_rules.views import Span
from shapez3.symbolic import Size, all_of, ceildiv, ite, maximum, minimum, product, same
from shapez3.trace.tensor import Index, Item, Shape, Tensor
from shapez3.trace.tracer import refuse, require
from shapez3.values.content import Probe, any_position, derived, rearranged
from shapez3.values.inputs import require_sizes


@op("hlo.broadcast_in_dim", flops=no_flops, moves="view")
def broadcast_in_dim(x: Tensor, shape: Sizes, dims: Ints) -> Tensor:
    """Stretch x to a shape, of which its axis n becomes axis `dims[n]`. Each of its sizes is that axis's, or 1."""
    _require_one_each(x, dims=dims)
    _check_axes(dims, len(shape), "dims")
    require_sizes(shape)
    own = tuple(shape[axis] for axis in dims)
    broadcast_to(x.shape, own, "the input")

    def at(probe: Probe, index: Index) -> Item:
        return probe.broadcast(x, own, tuple(index[axis] for axis in dims))

    return Tensor(shape, x.dtype, x.content and derived(tuple(shape), x.dtype, [x], at))


@op("hlo.slice", flops=no_flops, moves="result")
def static_slice(x: Tensor, starts: Sizes, limits: Sizes, strides: Sizes | None = None) -> Tensor:
    """The positions from `starts` up to `limits` on each axis. It does not clamp: `0 <= start <= limit <= size`."""
    strides = (1,) * x.rank if strides is None else strides
    _require_one_each(x, starts=starts, limits=limits, strides=strides)
    spans = {}
    for axis, (size, start, limit, stride) in enumerate(zip(x.shape, starts, limits, strides)):
        inside = (start >= 0) & (start <= limit) & (limit <= size)
        require(inside, "slice", "{}:{} does not lie in axis {}, which has {}", start, limit, axis, size)
        require(stride >= 1, "slice", "the step of a slice must be positive, not {}", stride)
        spans[axis] = Span(start, ceildiv(limit - start, stride), stride)
    return sliced(x, spans)


@op("hlo.pad", flops=no_flops)
def pad(x: Tensor, low: Sizes, high: Sizes, interior: Sizes) -> Tensor:
    """Put zeros before, after and between the elements of each axis. A negative `low` or `high` crops."""
    _require_one_each(x, low=low, high=high, interior=interior)
    for gap in interior:
        require(gap >= 0, "pad", "`interior` must not be negative, but is {}", gap)
    spread = _spread(x, interior)
    for size, before, after in zip(spread.shape, low, high):
        require(
            size + before + after >= 0, "pad", "pads of {} and {} crop more than an axis of {}", before, after, size
        )
    return padded_with(spread, dict(enumerate(zip(low, high))), 0)


def _spread(x: Tensor, gaps: Sizes) -> Tensor:
    if all(same(gap, 0) for gap in gaps):
        return x
    shape = tuple(size + maximum(size - 1, 0) * gap for size, gap in zip(x.shape, gaps))

    def at(probe: Probe, index: Index) -> Item:
        own = probe.element(x, tuple(i // (gap + 1) for i, gap in zip(index, gaps)))
        return ite(all_of(i % (gap + 1) == 0 for i, gap in zip(index, gaps)), own, 0)

    return Tensor(shape, x.dtype, derived(shape, x.dtype, [x], at) if x.dtype.is_discrete else None, layout=x.layout)


@op("hlo.dynamic_slice", flops=no_flops, moves="result")
def dynamic_slice(x: Tensor, starts: Tensor, sizes: Sizes) -> Tensor:
    """A block of these sizes, which must fit in x. `starts` is a vector of integers, clamped so that the block does."""
    _require_one_each(x, sizes=sizes)
    _check_block(x, starts, sizes)

    def at(probe: Probe, index: Index) -> Item:
        corner = _corner(probe, x, starts, sizes)
        return probe.element(x, tuple(first + i for first, i in zip(corner, index)))

    return Tensor(sizes, x.dtype, x.content and derived(tuple(sizes), x.dtype, [x, starts], at), layout=x.layout)


@op("hlo.dynamic_update_slice", flops=no_flops)
def dynamic_update_slice(x: Tensor, update: Tensor, starts: Tensor) -> Tensor:
    """A copy of x with `update`, which must fit in it, written where `hlo.dynamic_slice` would read."""
    require_rank(update, x.rank, x.rank, "the update")
    dtype = same_dtype(x, update)
    _check_block(x, starts, update.shape)

    def at(probe: Probe, index: Index) -> Item:
        own = tuple(i - first for first, i in zip(_corner(probe, x, starts, update.shape), index))
        inside = all_of((i >= 0) & (i < size) for i, size in zip(own, update.shape))
        return ite(inside, probe.element(update, own), probe.element(x, index))

    content = derived(x.shape, dtype, [x, update, starts], at) if dtype.is_discrete else None
    return Tensor(x.shape, dtype, content, layout=x.layout)


def _check_block(x: Tensor, starts: Tensor, block: Sizes) -> None:
    _require_integers(starts, "`starts`")
    (count,) = sizes(starts, 1, "`starts`")
    require(count == x.rank, "rank", "`starts` has {} elements for the axes of {}", count, x)
    _require_fit(block, x.shape)


def _corner(probe: Probe, x: Tensor, starts: Tensor, block: Sizes) -> Index:
    room = [size - length for size, length in zip(x.shape, block)]
    return tuple(minimum(maximum(probe.element(starts, (axis,)), 0), last) for axis, last in enumerate(room))


def _dot_flops(y: Tensor, a: Tensor, contracting: Pair, **arguments: object) -> Size:
    return 2 * y.numel * product(a.shape[axis] for axis in contracting[0])


@op("hlo.dot_general", flops=_dot_flops)
def dot_general(a: Tensor, b: Tensor, contracting: Pair, batch: Pair = ((), ()), batch_last: bool = False) -> Tensor:
    """Sum products over the pairs of axes in `contracting`, for each position of those in `batch`; each is
    `[axes of a, axes of b]`. The result has the batch axes, then the free ones of a and of b, or with `batch_last`
    the free ones first."""
    dtype = same_dtype(a, b)
    free: list[Size] = []
    for x, summed, kept in zip((a, b), contracting, batch):
        _check_axes((*kept, *summed), x.rank, "batch` with `contracting")
        free += _without(x.shape, (*kept, *summed))
    shared = _paired(a, b, batch, "batch", "batch")
    _paired(a, b, contracting, "inner", "contracting")
    return Tensor((*free, *shared) if batch_last else (*shared, *free), dtype)


def _paired(a: Tensor, b: Tensor, axes: Pair, code: str, what: str) -> list[Size]:
    left, right = axes
    if len(left) != len(right):
        refuse("rank", "`{}` pairs the axes {} with {}", what, tuple(left), tuple(right))
    template = "the {} axes {} and {} differ in size: {} and {}"
    return [agreed(a.shape[m], b.shape[n], code, template, what, m, n) for m, n in zip(left, right)]


@op("hlo.gather", flops=no_flops, moves="result")
def gather(
    x: Tensor,
    indices: Tensor,
    offset_dims: Ints,
    collapsed_slice_dims: Ints,
    start_index_map: Ints,
    slice_sizes: Sizes,
    index_vector_dim: int = -1,
) -> Tensor:
    """A slice of `slice_sizes` for each vector of `indices`, which is clamped and starts it on the axes in
    `start_index_map`. The slices' axes, but for the collapsed ones of size 1, stand at `offset_dims`, and the other
    axes of `indices` fill the rest."""
    batch = _index_batch(x, indices, index_vector_dim, start_index_map, "start_index_map")
    _require_one_each(x, slice_sizes=slice_sizes)
    _check_window(x, len(batch), offset_dims=offset_dims, collapsed_slice_dims=collapsed_slice_dims)
    _require_fit(slice_sizes, x.shape)
    for axis in collapsed_slice_dims:
        size = slice_sizes[axis]
        require(size == 1, "slice", "axis {} is collapsed, so its slice size must be 1, not {}", axis, size)
    offsets, others = iter(_without(slice_sizes, collapsed_slice_dims)), iter(batch)
    shape = tuple(next(offsets if axis in offset_dims else others) for axis in range(len(batch) + len(offset_dims)))
    return Tensor(shape, x.dtype, rearranged(shape, x, lambda index: any_position(x.shape, real=False)))


@op("hlo.scatter", flops=no_flops)
def scatter(
    x: Tensor,
    indices: Tensor,
    updates: Tensor,
    update_window_dims: Ints,
    inserted_window_dims: Ints,
    scatter_dims_to_operand_dims: Ints,
    index_vector_dim: int = -1,
) -> Tensor:
    """A copy of x with a window of `updates` written at each vector of `indices`; one out of range is dropped. The
    axes of `updates` in `update_window_dims` fit those of x that are not inserted, and its others are those of
    `indices`."""
    dtype = same_dtype(x, updates)
    batch = _index_batch(x, indices, index_vector_dim, scatter_dims_to_operand_dims, "scatter_dims_to_operand_dims")
    _check_window(x, len(batch), update_window_dims=update_window_dims, inserted_window_dims=inserted_window_dims)
    shape = sizes(updates, len(batch) + len(update_window_dims), "the updates")
    _require_fit([shape[axis] for axis in update_window_dims], _without(x.shape, inserted_window_dims))
    agreed_shape(_without(shape, update_window_dims), batch, "index-shape", "the updates and the indices")
    return Tensor(x.shape, dtype, layout=x.layout)


def _index_batch(x: Tensor, indices: Tensor, vector_axis: int, targets: Ints, what: str) -> Shape:
    """The sizes of `indices` but for the axis of its vectors. If that is one past the last, each element is one."""
    _require_integers(indices, "the indices")
    _check_axes(targets, x.rank, what)
    shape = (*indices.shape, 1) if vector_axis == indices.rank else indices.shape
    axis = axis_of(vector_axis, len(shape))
    template = "an index has {} elements, but `{}` has {}"
    require(shape[axis] == len(targets), "index-shape", template, shape[axis], what, len(targets))
    return replaced(shape, axis)


def _check_window(x: Tensor, batch_rank: int, **lists: Ints) -> None:
    """The first list places a window's axes among those of a batch; the second has the axes of x that it lacks."""
    (window_name, window), (dropped_name, dropped) = lists.items()
    if len(window) + len(dropped) != x.rank:
        refuse("rank", "`{}` and `{}` together must have as many axes as {}", window_name, dropped_name, x)
    for (what, axes), rank in zip(lists.items(), (batch_rank + len(window), x.rank)):
        _check_axes(axes, rank, what)
        if list(axes) != sorted(axes):
            refuse("axis", "`{}` must be in ascending order, but is {}", what, tuple(axes))


def _check_axes(axes: Ints, rank: int, what: str) -> None:
    if any(axis < 0 for axis in axes):
        refuse("axis", "`{}` cannot count from the end, but is {}", what, tuple(axes))
    axes_of(axes, rank)


def _require_one_each(x: Tensor, **lists: Sized) -> None:
    for what, values in lists.items():
        if len(values) != x.rank:
            refuse("rank", "`{}` has {} values for the axes of {}", what, len(values), x)


def _require_integers(x: Tensor, what: str) -> None:
    if not x.dtype.is_integer:
        refuse("dtype", "{} must be integers, not {}", what, x.dtype.label)


def _require_fit(block: Sizes, shape: Shape) -> None:
    for length, size in zip(block, shape):
        require((length >= 0) & (length <= size), "slice", "a slice of {} does not fit an axis of {}", length, size)


def _without(shape: Sequence[Size], axes: Ints) -> Shape:
    return tuple(size for axis, size in enumerate(shape) if axis not in axes)
