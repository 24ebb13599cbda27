"""Searches that need no solver: visiting points in order, and branch and bound on intervals."""

from __future__ import annotations

import heapq
from collections.abc import Callable, Iterator, Sequence

from shapez3.symbolic import INFINITY, Atom, Cond, Expr, Size, Truth
from shapez3.symbolic.boxes import BoxEvaluator, Interval
from shapez3.symbolic.compiling import compile_values
from shapez3.symbolic.evaluation import parts
from shapez3.trace.clock import Clock

Values = tuple[int, ...]


def size_order(values: Values) -> tuple[int, Values]:
    """What "smallest" means: the least sum, then the least first value, and so on."""
    return sum(values), values


def in_order(axes: Sequence[Sequence[int]]) -> Iterator[Values]:
    """Every combination of the ascending axes' values, smallest first."""
    first = tuple(axis[0] for axis in axes)
    heap = [(sum(first), first, (0,) * len(axes), 0)]
    while heap:
        total, values, places, last_moved = heapq.heappop(heap)
        yield values
        # Moving only this axis or a later one reaches each combination once.
        for n in range(last_moved, len(axes)):
            for value in axes[n][places[n] + 1 : places[n] + 2]:
                moved = (*values[:n], value, *values[n + 1 :])
                heapq.heappush(
                    heap, (total + value - values[n], moved, (*places[:n], places[n] + 1, *places[n + 1 :]), n)
                )


def features(values: Sequence[Size | Truth], symbol: Atom) -> list[Size | Truth]:
    """The largest parts of the values that depend on this symbol alone: all that they can tell of it."""
    found: dict[Size | Truth, None] = {v: None for v in values if not isinstance(v, int) and v.mask == symbol.mask}
    for term in parts(values, mask=symbol.mask):
        if term.mask != symbol.mask:
            inner = [atom.expr for atom in term.atoms()] if isinstance(term, Expr) else term.args
            found.update((part, None) for part in inner if not isinstance(part, int) and part.mask == symbol.mask)
    return list(found)


def distinct_values(condition: Cond, symbol: Atom, values: Sequence[int], budget: int) -> Sequence[int]:
    """The least of each group of values that the condition cannot tell apart; all of them if that is too much work."""
    telling = features([condition], symbol)
    if any(feature is symbol.expr for feature in telling) or len(values) * len(parts(telling)) > budget:
        return values
    signature = compile_values(telling, [symbol])
    return sorted({signature(value): value for value in reversed(values)}.values())


def branch_and_bound(
    condition: Cond, symbols: Sequence[Atom], test: Callable[..., bool], boxes: int, clock: Clock
) -> tuple[bool, Values | None]:
    """Whether the search ended within this many boxes, and the smallest point where the condition holds."""
    evaluator = BoxEvaluator([condition], symbols)
    lows = tuple(int(symbol.low) for symbol in symbols)
    heap = [(sum(lows), lows, tuple(symbol.high for symbol in symbols))]
    for _ in range(boxes):
        if not heap:
            break
        clock.tick()
        _, lows, highs = heapq.heappop(heap)
        if test(*lows):
            return True, lows
        box: list[Interval] = list(zip(lows, highs))
        if lows == highs or not evaluator(box)[0][1]:
            continue
        n = max(range(len(box)), key=lambda n: (highs[n] - lows[n]) / (abs(lows[n]) + 1) if highs[n] < 1e300 else 4)
        middle = lows[n] + abs(lows[n]) + 1 if highs[n] == INFINITY else (lows[n] + int(highs[n])) // 2
        heapq.heappush(heap, (sum(lows), lows, (*highs[:n], middle, *highs[n + 1 :])))
        upper = (*lows[:n], middle + 1, *lows[n + 1 :])
        heapq.heappush(heap, (sum(upper), upper, highs))
    return not heap, None
