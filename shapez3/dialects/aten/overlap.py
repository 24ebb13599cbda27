"""Where a view lies in its storage, and whether a kernel may read one view while it writes another."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from shapez3.shape_rules.strides import is_expanded
from shapez3.shape_rules.views import Permutation, Reshape, Slice
from shapez3.symbolic import Size, Truth, all_of, any_of, negate, product, same
from shapez3.trace.storage import Alias, Choice, strides_of
from shapez3.trace.tensor import Shape, Strides, Tensor
from shapez3.trace.tracer import doubt, require


class Place(NamedTuple):
    """Where the condition holds, a tensor starts at this offset in the storage of another."""

    holds: Truth
    offset: Size


def span_of(shape: Shape, strides: Strides) -> Size:
    """The elements of storage from the first of a tensor that is not empty to its last."""
    return 1 + sum((size - 1) * stride for size, stride in zip(shape, strides))


def _lineage(tensor: Tensor) -> list[Tensor]:
    """The tensor, what it is a view of, and so on."""
    found = [tensor]
    while (view := found[-1].view) and (shared := view.shared()):
        found.append(shared[0][1])
    return found


def place_of(tensor: Tensor, base: Tensor | None = None) -> Place | None:
    """Within a tensor that it is a view of, or else its owner. None if it is not known."""
    index: Shape = (0,) * tensor.rank
    holds: Truth = True
    while tensor is not base and (view := tensor.view) and (shared := view.shared()):
        if isinstance(view, Choice) or getattr(view, "is_opaque", False):
            return None
        index, (where, tensor) = view.source_index(index), shared[0]
        holds &= where
    strides = strides_of(tensor)
    if strides is None:
        return Place(holds, 0) if all((i == 0) is True for i in index) else None
    return Place(holds, sum(i * stride for i, stride in zip(index, strides)))


def require_apart(target: Tensor, operands: Sequence[Tensor]) -> Truth:
    """Kernels refuse an operand that overlaps their target in part. They notice that only if neither has gaps.

    It gives where an operand is the very same view as the target.
    """
    lineage = _lineage(target)
    bases = ((each, next((base for base in _lineage(each) if base in lineage), None)) for each in operands)
    return any_of([each is target or _require_apart(target, each, base) for each, base in bases if base])


def _require_apart(target: Tensor, operand: Tensor, base: Tensor) -> Truth:
    reason, hint = "an operand may overlap the tensor that is written to", "`.clone()` the operand first"
    if _are_twins(target, operand, by_place=True):
        return True
    here, there, ours, theirs = place_of(target, base), place_of(operand, base), strides_of(target), strides_of(operand)
    if here is None or there is None or ours is None or theirs is None:
        doubt("not-followed", reason, hint)
        return False
    shares = here.holds & there.holds
    meet = shares & _is_dense(target.shape, ours) & _is_dense(operand.shape, theirs)
    meet &= (here.offset < there.offset + operand.numel) & (there.offset < here.offset + target.numel)
    is_same = target.rank == operand.rank and shares & (here.offset == there.offset)
    for a, b, m, n in zip(target.shape, operand.shape, ours, theirs):
        is_same &= (a == b) & ((a == 1) | (m == n))
    template = "the operand {} overlaps in part the tensor {} that is written to"
    require(negate(meet) | is_same, "in-place", template, operand, target, hint=hint)
    if not _are_twins(target, operand, by_place=False):
        # The strides of axes of size 1 must agree too, and those are not followed.
        is_decided = all_of(size != 1 for size in target.shape)
        doubt("not-followed", reason, hint, unless=negate(is_same) | is_decided)
    return is_same


def _are_twins(a: Tensor, b: Tensor, by_place: bool) -> bool:
    """Whether like steps made both from one tensor, so that they have the same strides, or also the same place."""
    if isinstance(a.view, Alias) or isinstance(b.view, Alias):
        a, b = (each.view.source if isinstance(each.view, Alias) else each for each in (a, b))
        return _are_twins(a, b, by_place)
    one, other = a.view, b.view
    if a is b:
        return True
    if isinstance(one, Slice) and isinstance(other, Slice):
        cuts = [
            tuple((axis, tuple(span) if by_place else span.step) for axis, span in each.spans.items())
            for each in (one, other)
        ]
        return same(*cuts) and _are_twins(one.source, other.source, by_place)
    if isinstance(one, Permutation) and isinstance(other, Permutation):
        return list(one.order) == list(other.order) and _are_twins(one.source, other.source, by_place)
    if isinstance(one, Reshape) and isinstance(other, Reshape) and same(a.shape, b.shape):
        is_view = all(each.as_view and each.as_view[0] is True for each in (one, other))
        return is_view and _are_twins(one.source, other.source, by_place)
    return False


def _is_dense(shape: Shape, strides: Strides) -> Truth:
    count = product(shape)
    return (count > 0) & (span_of(shape, strides) == count) & negate(is_expanded(shape, strides))
