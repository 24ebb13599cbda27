"""A table of constants as a formula of the position, so that a slice of it has the range of that slice alone."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import product as positions
from math import prod

from shapez3.symbolic import Size, ite

Reader = Callable[[Sequence[Size]], Size]
_Run = tuple[int, int, int]  # evenly spaced elements: the place of the first, its value, and the step

_MOST_RUNS = 128
_LARGEST = 2**20


def formula_of(items: Sequence[int], shape: Sequence[int]) -> Reader | None:
    """What the table holds at an index. None if it has no short description."""
    if len(items) > _LARGEST:
        return None
    strides = [prod(shape[axis + 1 :]) for axis in range(len(shape))]
    first = items[0]
    steps = [items[stride] - first if size > 1 else 0 for size, stride in zip(shape, strides)]
    offsets = positions(*([step * n for n in range(size)] for size, step in zip(shape, steps)))
    if all(item == first + sum(parts) for item, parts in zip(items, offsets)):
        return lambda index: first + sum(step * i for step, i in zip(steps, index))
    long_axes = [axis for axis, size in enumerate(shape) if size > 1]
    if len(long_axes) == 2 and (diagonals := _diagonals(items, shape[long_axes[1]])) and (runs := _runs(diagonals)):
        row, column = long_axes
        return lambda index: _read(runs, index[column] - index[row] + shape[row] - 1)
    flat = _runs(items)
    return None if flat is None else lambda index: _read(flat, sum(i * stride for i, stride in zip(index, strides)))


def _diagonals(items: Sequence[int], width: int) -> list[int] | None:
    """The value on each diagonal, from the bottom left, of a matrix that depends only on `column - row`."""
    for start in range(width, len(items), width):
        if items[start + 1 : start + width] != items[start - width : start - 1]:
            return None
    return [*items[::width][:0:-1], *items[:width]]


def _runs(items: Sequence[int]) -> list[_Run] | None:
    runs: list[_Run] = []
    start = first = step = 0
    for place, item in enumerate(items):
        if not runs or item != first + step * (place - start):
            if len(runs) == _MOST_RUNS:
                return None
            start, first, step = place, item, items[place + 1] - item if place + 1 < len(items) else 0
            runs.append((start, first, step))
    return runs


def _read(runs: Sequence[_Run], place: Size) -> Size:
    if len(runs) == 1:
        start, first, step = runs[0]
        return first + step * (place - start)
    half = len(runs) // 2
    is_early = place < runs[half][0]
    if isinstance(is_early, bool):
        return _read(runs[:half] if is_early else runs[half:], place)
    return ite(is_early, _read(runs[:half], place), _read(runs[half:], place))
