"""Ops that give the same elements another shape or order, or repeat them."""

from __future__ import annotations

from shapez3.dialects.registry import Ints, Sizes, no_flops, op
from shapez3.shape_rules.axes import axes_of, axis_of, replaced, require_rank
from shapez3.shape_rules.broadcasting import broadcast_to
from shapez3.shape_rules.reshaping import expanded, permuted, reshaped, resolved_shape, tiled, view_of
from shapez3.shape_rules.views import Windows
from shapez3.shape_rules.windows import window_count
from shapez3.symbolic import Size, ite, product
from shapez3.trace.tensor import Tensor
from shapez3.trace.tracer import branch, refuse, require
from shapez3.values.content import rearranged
from shapez3.values.inputs import require_sizes


@op("reshape", "view", flops=no_flops, moves="view")
def reshape(x: Tensor, shape: Sizes) -> Tensor:
    """The same elements in another shape, of which one size may be -1 for what is left. It is a copy where the
    strides allow no view, and `view` means the same here."""
    return reshaped(x, resolved_shape(x.shape, shape))


@op(flops=no_flops, moves="view")
def flatten(x: Tensor, start_dim: int = 0, end_dim: int = -1) -> Tensor:
    """Merge a run of axes, both ends included, into one."""
    first, last = (axis_of(axis, max(x.rank, 1)) for axis in (start_dim, end_dim))
    if first > last:
        refuse("axis", "the first axis to flatten, {}, comes after the last, {}", first, last)
    return reshaped(x, (*x.shape[:first], product(x.shape[first : last + 1]), *x.shape[last + 1 :]))


@op(flops=no_flops, moves="view")
def unflatten(x: Tensor, axis: int, sizes: Sizes) -> Tensor:
    """Split one axis into several, of which one size may be -1."""
    axis = axis_of(axis, x.rank)
    if not sizes:
        refuse("reshape", "an axis cannot be split into no sizes")
    return reshaped(x, replaced(x.shape, axis, *resolved_shape((x.shape[axis],), sizes)))


@op(flops=no_flops, moves="view")
def flatten_leading(x: Tensor) -> Tensor:
    """Merge all axes but the last, giving `[product of the leading sizes, last]`."""
    require_rank(x, 1)
    return reshaped(x, (product(x.shape[:-1]), x.shape[-1]))


@op(flops=no_flops, moves="view")
def permute(x: Tensor, perm: Ints) -> Tensor:
    """Reorder the axes: axis n of the result is axis `perm[n]` of x. A layout is reordered with them."""
    if len(perm) != x.rank:
        refuse("rank", "{} does not name each axis of {} once", tuple(perm), x)
    return permuted(x, axes_of(perm, x.rank))


@op(flops=no_flops, moves="view")
def transpose(x: Tensor, a: int, b: int) -> Tensor:
    """Swap two axes."""
    a, b = (axis_of(axis, max(x.rank, 1)) for axis in (a, b))
    return permuted(x, [b if axis == a else a if axis == b else axis for axis in range(x.rank)])


@op(flops=no_flops, moves="view")
def squeeze(x: Tensor, axis: Ints | None = None) -> Tensor:
    """Drop each of these axes, or of all, whose size is 1. Another size stays, so the rank may depend on the dims."""
    axes = range(x.rank) if axis is None else axes_of(axis, max(x.rank, 1))
    return reshaped(x, [size for n, size in enumerate(x.shape) if not (n in axes and branch(size == 1))])


@op(flops=no_flops, moves="view")
def unsqueeze(x: Tensor, axis: int) -> Tensor:
    """Insert an axis of size 1."""
    axis = axis_of(axis, x.rank + 1)
    return reshaped(x, (*x.shape[:axis], 1, *x.shape[axis:]))


@op(flops=no_flops, moves="view")
def expand(x: Tensor, shape: Sizes) -> Tensor:
    """Stretch axes of size 1, and add leading ones. A size of -1 keeps that of an axis which x has."""
    added = len(shape) - x.rank
    target = tuple(
        size if n < added or added < 0 else ite(size == -1, x.shape[n - added], size) for n, size in enumerate(shape)
    )
    broadcast_to(x.shape, target, "the input")
    require_sizes(target)
    return expanded(x, target)


@op(flops=no_flops)
def tile(x: Tensor, reps: Sizes) -> Tensor:
    """Lay copies of x side by side. The shorter of its shape and `reps` gets leading ones."""
    added = len(reps) - x.rank
    source = reshaped(x, (1,) * added + x.shape) if added > 0 else x
    # PyTorch checks the product, so an empty axis may be repeated a negative number of times.
    counts = zip(source.shape, (*(1,) * -added, *reps))
    return tiled(source, [ite((size == 0) & (count < 0), 0, count) for size, count in counts])


@op(flops=no_flops)
def repeat_interleave(x: Tensor, n: Size, axis: int | None = None) -> Tensor:
    """Repeat each element n times in place along an axis, or along the flattened tensor."""
    source, along = (flatten(x), 0) if axis is None else (x, axis_of(axis, x.rank))
    require(n >= 0, "negative-size", "a number of repeats is negative: {}", n)
    shape = replaced(source.shape, along, source.shape[along] * n)
    content = rearranged(shape, source, lambda index: replaced(index, along, index[along] // n))
    return Tensor(shape, x.dtype, content, layout=source.layout)


@op(flops=no_flops, moves="view")
def unfold(x: Tensor, axis: int, size: Size, step: Size) -> Tensor:
    """The windows of this size along an axis, `step` apart. The axis counts them, and a new last axis holds each."""
    axis = axis_of(axis, max(x.rank, 1))
    length = x.shape[axis] if x.rank else 1
    require((size >= 0) & (size <= length), "window", "a window of {} does not fit an axis of {}", size, length)
    # Unlike a kernel, this window may be empty. One more on both sides leaves the count as it is.
    count = window_count(length + 1, size + 1, step)
    shape = (*replaced(x.shape, axis, count), size) if x.rank else (size,)
    return view_of(x, shape, Windows(x, axis, step))
