"""NumPy's broadcasting: sizes are aligned from the last, and must be equal or 1."""

from __future__ import annotations

from collections.abc import Sequence

from shapez3.symbolic import Size, any_of, ite, same
from shapez3.trace.tensor import Shape
from shapez3.trace.tracer import refuse, require, settle, simpler, warn_if
from shapez3.trace.walk import current


def broadcast(*shapes: Sequence[Size]) -> Shape:
    result: Shape = tuple(shapes[0]) if shapes else ()
    for shape in shapes[1:]:
        rank = max(len(result), len(shape))
        if len(result) != len(shape) and _stretches_both(result, shape):
            current().path.stretches.append((current().node, result, tuple(shape)))
        pairs = zip(_padded(result, rank), _padded(shape, rank))
        result = tuple([a if a is b else _broadcast_size(a, b, axis - rank) for axis, (a, b) in enumerate(pairs)])
    return result


def broadcast_to(shape: Sequence[Size], target: Sequence[Size], what: str = "the operand") -> None:
    """Require that a shape stretches to the target, which itself does not stretch."""
    if len(shape) > len(target):
        refuse("broadcast", "{} is {}, with more axes than {}", what, tuple(shape), tuple(target))
    for axis in range(-len(shape), 0):
        size, wanted = shape[axis], target[axis]
        template = "{} cannot be stretched on axis {}: {} to {}"
        require((size == wanted) | (size == 1), "broadcast", template, what, axis, size, wanted)


def _stretches_both(a: Sequence[Size], b: Sequence[Size]) -> bool:
    """Whether the shorter shape fills an axis of size 1 of the longer, and is itself repeated along another."""
    short, long = sorted((a, b), key=len)
    pairs = list(zip(_padded(short, len(long)), long))
    return any(same(y, 1) and not same(x, 1) for x, y in pairs) and any(same(x, 1) and not same(y, 1) for x, y in pairs)


def _padded(shape: Sequence[Size], rank: int) -> Shape:
    return (1,) * (rank - len(shape)) + tuple(shape)


def _broadcast_size(a: Size, b: Size, axis: int) -> Size:
    if same(a, 1) or same(a, b):
        return b
    if same(b, 1):
        return a
    require((a == b) | (a == 1) | (b == 1), "broadcast", "sizes do not broadcast on axis {}: {} and {}", axis, a, b)
    by_accident = (a != b) & any_of(size == 1 for size in (a, b) if not isinstance(size, int))
    template = "{} and {} broadcast on axis {} only because a size that varies happens to be 1"
    warn_if(
        by_accident,
        "broadcast-by-one",
        template,
        a,
        b,
        axis,
        hint="rule those sizes out, or `--ignore broadcast-by-one`",
    )
    short = simpler(a, b)
    other = b if short is a else a
    if (other != 1) is True and (short != 1) is not True:
        return other
    # Not the maximum: 0 with 1 gives 0.
    return settle(ite(short == 1, other, short))
