"""Ranks and axes."""

from __future__ import annotations

from collections.abc import Sequence

from shapez3.symbolic import Size
from shapez3.trace.tensor import Shape, Tensor
from shapez3.trace.tracer import refuse, require, simpler


def sizes(tensor: Tensor, rank: int, what: str = "the input") -> Shape:
    """The shape of a tensor that must have this rank."""
    require_rank(tensor, rank, rank, what)
    return tensor.shape


def require_rank(tensor: Tensor, least: int, most: int | None = None, what: str = "the input") -> None:
    if tensor.rank < least or (most is not None and tensor.rank > most):
        wanted = f"at least {least}" if most is None else str(least) if least == most else f"{least} to {most}"
        refuse("rank", "{} must have rank {}, but is {}", what, wanted, tensor)


def axis_of(axis: int, rank: int) -> int:
    """An axis counted from the front."""
    if not -rank <= axis < rank:
        refuse("axis", "there is no axis {} in a tensor of rank {}", axis, rank)
    return axis % rank


def axes_of(axes: Sequence[int], rank: int) -> list[int]:
    """Distinct axes, each counted from the front."""
    found = [axis_of(axis, rank) for axis in axes]
    if len(set(found)) < len(found):
        refuse("axis", "an axis is repeated in {}", tuple(axes))
    return found


def agreed(a: Size, b: Size, code: str, template: str, *arguments: object) -> Size:
    """Require two sizes to be equal, and give the shorter. The template takes the arguments, then the two sizes."""
    require(a == b, code, template, *arguments, a, b)
    return simpler(a, b)


def agreed_shape(a: Sequence[Size], b: Sequence[Size], code: str, what: str) -> Shape:
    """Require two shapes to be equal. `what` names the pair, as in "the weight and the channels"."""
    if len(a) != len(b):
        refuse(code, "{} differ in rank: {} and {}", what, tuple(a), tuple(b))
    template = "{} differ on axis {}: {} and {}"
    return tuple(agreed(x, y, code, template, what, axis) for axis, (x, y) in enumerate(zip(a, b)))


def replaced(shape: Sequence[Size], axis: int, *new: Size) -> Shape:
    """The shape, or index, with these in place of one axis."""
    return (*shape[:axis], *new, *shape[axis + 1 :])
