"""Where a view lies in its storage, and whether a kernel may read one view while it writes another."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from shapez3.shape_rules.strides import is_expanded
from shapez3.symbolic import Size, Truth, all_of, negate, product
from shapez3.trace.storage import Choice, strides_of
from shapez3.trace.tensor import Shape, Strides, Tensor
from shapez3.trace.tracer import doubt, require


class Place(NamedTuple):
    """Where the condition holds, a tensor starts at this offset in the storage of its owner."""

    holds: Truth
    offset: Size


def span_of(shape: Shape, strides: Strides) -> Size:
    """The elements of storage from the first of a tensor that is not empty to its last."""
    return 1 + sum((size - 1) * stride for size, stride in zip(shape, strides))


def place_of(tensor: Tensor) -> Place | None:
    """None if it is not known."""
    index: Shape = (0,) * tensor.rank
    holds: Truth = True
    while (view := tensor.view) and (shared := view.shared()):
        if isinstance(view, Choice) or getattr(view, "is_opaque", False):
            return None
        index, (where, tensor) = view.source_index(index), shared[0]
        holds &= where
    strides = strides_of(tensor)
    if strides is None:
        return Place(holds, 0) if all((i == 0) is True for i in index) else None
    return Place(holds, sum(i * stride for i, stride in zip(index, strides)))


def require_apart(target: Tensor, operands: Sequence[Tensor]) -> None:
    """Kernels refuse an operand that overlaps their target in part. They notice that only if neither has gaps."""
    owner = target.owner
    for operand in operands:
        if operand is target or operand.owner is not owner:
            continue
        hint = "`.clone()` the operand first"
        places, (ours, theirs) = (place_of(target), place_of(operand)), (strides_of(target), strides_of(operand))
        if places[0] is None or places[1] is None or ours is None or theirs is None:
            doubt("not-followed", "an operand may overlap the tensor that is written to", hint)
            continue
        (shares, start), (shares_too, other) = places[0], places[1]
        are_dense = _is_dense(target.shape, ours) & _is_dense(operand.shape, theirs)
        meet = shares & shares_too & are_dense & (start < other + operand.numel) & (other < start + target.numel)
        is_alike = target.rank == operand.rank and all_of(
            (a == b) & ((a == 1) | (m == n)) for a, b, m, n in zip(target.shape, operand.shape, ours, theirs)
        )
        template = "the operand {} overlaps in part the tensor {} that is written to"
        require(negate(meet) | (is_alike & (start == other)), "in-place", template, operand, target, hint=hint)
        # The strides of axes of size 1 must agree too, and those are not followed.
        agree = all_of((a != 1) | (m == n) for a, m, n in zip(target.shape, ours, theirs))
        doubt("not-followed", "an operand may overlap the tensor that is written to", hint, negate(meet) | agree)


def _is_dense(shape: Shape, strides: Strides) -> Truth:
    count = product(shape)
    return (count > 0) & (span_of(shape, strides) == count) & negate(is_expanded(shape, strides))
