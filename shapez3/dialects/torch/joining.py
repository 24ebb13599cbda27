"""Ops that join tensors along an axis, or cut one into pieces."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate

from shapez3.dialects.promotion import result_dtype
from shapez3.dialects.registry import ArgumentError, Pieces, Split, Tensors, no_flops, op
from shapez3.dialects.torch.pointwise import cast_to
from shapez3.shape_rules.axes import agreed_shape, axis_of, replaced, require_rank
from shapez3.shape_rules.reshaping import concatenated, reshaped
from shapez3.shape_rules.slicing import position, sliced
from shapez3.shape_rules.views import Span
from shapez3.symbolic import Size, ceildiv, ite, maximum, minimum
from shapez3.trace.tensor import Tensor
from shapez3.trace.tracer import known, require, settle
from shapez3.values.inputs import require_sizes

_FEW_CHUNKS = 16


@op("concat", "cat", flops=no_flops)
def concat(tensors: Tensors, axis: int = 0) -> Tensor:
    """Join tensors along an axis; they agree on the others, and their dtypes are promoted. As in PyTorch, a tensor
    of shape `[0]` is skipped."""
    parts = _promoted(tensors)
    for part in parts:
        require_rank(part, 1, what="each tensor")
    if higher := [part for part in parts if part.rank > 1]:
        for part in parts:
            if part.rank == 1:
                require(part.shape[0] == 0, "concat", "ranks differ: {} and {}", higher[0], part)
        parts = higher
    elif axis not in (0, -1):
        require(sum(part.shape[0] for part in parts) == 0, "axis", "there is no axis {} in a tensor of rank 1", axis)
        axis = 0
    return concatenated(parts, axis_of(axis, parts[0].rank))


@op(flops=no_flops)
def stack(tensors: Tensors, axis: int = 0) -> Tensor:
    """Join tensors of one shape along a new axis. Their dtypes are promoted."""
    shape = tensors[0].shape if tensors else ()
    axis = axis_of(axis, len(shape) + 1)
    for tensor in tensors[1:]:
        shape = agreed_shape(shape, tensor.shape, "stack", "the tensors")
    return concatenated(_promoted([reshaped(x, (*shape[:axis], 1, *shape[axis:])) for x in tensors]), axis)


def _promoted(tensors: Tensors) -> list[Tensor]:
    if not tensors:
        raise ArgumentError("there are no tensors to join")
    dtype = result_dtype(*tensors)
    return [cast_to(x, dtype) for x in tensors]


@op(flops=no_flops, moves="result", is_view=True)
def split(x: Tensor, sizes: Split, axis: int = 0) -> Pieces:
    """Cut an axis into pieces of the listed sizes, which add up to it; or of one size, but for a shorter last one."""
    axis = axis_of(axis, x.rank)
    whole = x.shape[axis]
    if isinstance(sizes, Sequence):
        require_sizes(sizes)
        starts: list[Size] = [0, *accumulate(sizes)]
        template = "the sizes {} add up to {}, but the axis has {}"
        require(starts[-1] == whole, "split", template, tuple(sizes), starts[-1], whole)
        return Pieces(len(sizes), lambda n: sliced(x, {axis: Span(starts[n], sizes[n])}))
    fits = (sizes >= 1) | ((sizes == 0) & (whole == 0))
    require(fits, "split", "an axis of {} cannot be cut into pieces of {}", whole, sizes)
    return _even_pieces(x, axis, sizes, ite(whole == 0, 1, ceildiv(whole, maximum(sizes, 1))))


@op(flops=no_flops, moves="result", is_view=True)
def chunk(x: Tensor, n: Size, axis: int = 0) -> Pieces:
    """Cut an axis into pieces of `ceildiv(size, n)`. The last may be shorter, and there may be fewer than n."""
    axis = axis_of(axis, x.rank)
    require(n >= 1, "split", "the number of chunks must be positive, not {}", n)
    whole = x.shape[axis]
    if known(whole % n == 0):
        return Pieces(n, lambda k: sliced(x, {axis: Span(k * (whole // n), whole // n)}))
    step = ceildiv(whole, n)
    # Counting the pieces that start inside the axis spares the solver a division by a size.
    if isinstance(n, int) and n <= _FEW_CHUNKS:
        count = sum(ite(k * step < whole, 1, 0) for k in range(n))
    else:
        count = ceildiv(whole, maximum(step, 1))
    return _even_pieces(x, axis, step, ite(whole == 0, n, count))


def _even_pieces(x: Tensor, axis: int, step: Size, count: Size) -> Pieces:
    return Pieces(count, lambda n: sliced(x, {axis: Span(n * step, settle(minimum(step, x.shape[axis] - n * step)))}))


@op(flops=no_flops, moves="result", is_view=True)
def unbind(x: Tensor, axis: int = 0) -> Pieces:
    """One tensor for each position along an axis, without that axis."""
    axis = axis_of(axis, x.rank)
    return Pieces(x.shape[axis], lambda n: reshaped(sliced(x, {axis: Span(n, 1)}), replaced(x.shape, axis)))


@op(flops=no_flops, moves="result", is_view=True)
def narrow(x: Tensor, axis: int, start: Size, length: Size) -> Tensor:
    """`length` positions along an axis from `start`, which may count from the end. It does not clamp."""
    axis = axis_of(axis, x.rank)
    size = x.shape[axis]
    first = position(start, size)
    inside = (first >= 0) & (length >= 0) & (first + length <= size)
    require(inside, "slice", "{} positions from {} do not lie in an axis of {}", length, start, size)
    return sliced(x, {axis: Span(first, length)})
