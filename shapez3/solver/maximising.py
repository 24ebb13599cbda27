"""The greatest value of a size over the points where a condition holds, by branch and bound on intervals."""

from __future__ import annotations

import heapq
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from shapez3.symbolic import INFINITY, Atom, Size, Truth
from shapez3.symbolic.boxes import BoxEvaluator
from shapez3.symbolic.compiling import compile_test, compile_values
from shapez3.symbolic.evaluation import parts
from shapez3.symbolic.terms import Bound
from shapez3.trace.clock import Clock

Box = tuple[Sequence[int], ...]  # for each symbol, its values, ascending

_STEPS = 1_500_000  # of interval arithmetic, about a microsecond or three each


@dataclass(frozen=True, slots=True)
class Summit:
    value: int | None  # the greatest found; None if no point was
    point: Mapping[str, int] | None
    ceiling: Bound  # nothing is greater; equal to the value if the search ended


def maximise(
    objective: Size, condition: Truth, axes: Mapping[Atom, Sequence[int]], clock: Clock, floor: int = -1
) -> Summit:
    """Find the objective's greatest value above `floor` where the condition holds. `axes` has all their symbols."""
    symbols = list(axes)
    reach, feasible = BoxEvaluator([objective], symbols), BoxEvaluator([condition], symbols)
    holds, value_at = compile_test(condition, symbols), compile_values([objective], symbols)
    best, best_values = floor, None
    heap: list[tuple[Bound, int, Box]] = []
    pushed = 0

    def consider(box: Box) -> None:
        nonlocal best, best_values, pushed
        always, sometimes = feasible(_hull(box))[0]
        if not sometimes:
            return
        box = box if always else _trimmed(box, feasible)
        top = tuple(side[-1] for side in box)
        if holds(*top) and (value := value_at(*top)[0]) > best:
            best, best_values = value, top
        if any(len(side) > 1 for side in box) and (ceiling := reach(_hull(box))[0][1]) > best:
            pushed += 1
            heapq.heappush(heap, (-ceiling, -pushed, box))

    consider(tuple(axes.values()))
    for _ in range(_STEPS // (len(parts([objective])) + 8 * len(parts([condition])) + 10)):
        if not heap or -heap[0][0] <= best:
            break
        clock.tick()
        box = heapq.heappop(heap)[2]
        n = max(range(len(box)), key=lambda n: (box[n][-1] - box[n][0]) / (abs(box[n][0]) + 1))
        half = len(box[n]) // 2
        for side in (box[n][:half], box[n][half:]):
            consider((*box[:n], side, *box[n + 1 :]))
    ceiling = max(best, -heap[0][0] if heap else -INFINITY)
    if best_values is None:
        return Summit(None, None, ceiling)
    return Summit(best, {symbol.name: value for symbol, value in zip(symbols, best_values)}, ceiling)


def _hull(box: Box) -> list[tuple[Bound, Bound]]:
    return [(side[0], side[-1]) for side in box]


def _trimmed(box: Box, feasible: BoxEvaluator) -> Box:
    """Cut off the top of each side of a box where the condition never holds, as beyond `batch * seq <= 8192`."""
    for n, side in enumerate(box):
        hull = _hull(box)

        def may_hold_from(
            place: int, n: int = n, side: Sequence[int] = side, hull: list[tuple[Bound, Bound]] = hull
        ) -> bool:
            return bool(feasible([*hull[:n], (side[place], side[-1]), *hull[n + 1 :]])[0][1])

        low, high = 0, len(side) - 1
        if high == 0 or may_hold_from(high):
            continue
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (middle, high) if may_hold_from(middle) else (low, middle)
        box = (*box[:n], side[:high], *box[n + 1 :])
    return box
