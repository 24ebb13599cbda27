"""How far each dim reaches over a set of sizes, and in what steps."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from math import gcd

from shapez3.results.data import Extent
from shapez3.solver.search import MODERATE, Solver
from shapez3.symbolic import (
    INFINITY,
    Atom,
    Expr,
    Size,
    Truth,
    all_of,
    bounds,
    evaluate,
    mask_of,
    negate,
    one_of,
    substitute,
    symbols_in,
)
from shapez3.symbolic.closed_forms import cycle
from shapez3.trace.program import Assumption, Dim

Point = Mapping[str, int]

_FAR = (2**40, 2**80, 2**160)
_MOST_LISTED = 8


class Undecided(Exception):
    """The solver left a question open."""


def restricted(solver: Solver, *values: Size | Truth) -> Solver:
    """A solver for only the dims of these values, and those that assumptions link to them."""
    graph, mask = solver.graph, 0
    linked = [*values]
    while linked:
        for each in linked:
            mask |= mask_of(each)
        linked = [part for part in solver.domain if mask_of(part) & mask and mask_of(part) & ~mask]
    dims = [dim for dim in graph.dims if not mask_of(graph.sizes[dim.name]) & ~mask]
    if len(dims) == len(graph.dims):
        return solver
    assumed = [Assumption(part, "") for part in solver.domain if mask_of(part) & mask]
    sizes = {dim.name: graph.sizes[dim.name] for dim in dims}
    part = Solver(replace(graph, dims=dims, sizes=sizes, assumptions=assumed), solver.clock)
    part.z3, part.spend = solver.z3, solver.spend  # type: ignore[method-assign]
    return part


def example(solver: Solver, condition: Truth) -> Point | None:
    """Allowed values of all the dims where the condition holds."""
    answer = solver.example(all_of((condition, *solver.domain)), 2 * MODERATE)
    if answer.point is None and not answer.settled:
        raise Undecided
    return None if answer.point is None else {dim.name: dim.low for dim in solver.graph.dims} | dict(answer.point)


def lowest(solver: Solver, condition: Truth, objective: Size, start: Point, floor: int) -> Point:
    """A point of the condition where the objective is least, given one point of it and a bound from below."""
    best, reached = start, evaluate(objective, start)
    # The least value is most often the bound or the one in hand, so those come before halving.
    targets = iter((floor, None))
    while floor < reached:
        target = next(targets, (floor + reached - 1) // 2)
        target = reached - 1 if target is None else target
        better = example(solver, condition & (objective <= target))
        if better is None:
            floor = target + 1
        else:
            best, reached = better, evaluate(objective, better)
    return best


def extent(solver: Solver, condition: Truth, dim: Dim, start: Point) -> Extent:
    """A dim's least value, greatest value and step where the condition holds, as it does at `start`."""
    size = solver.graph.sizes[dim.name]
    if isinstance(size, int):
        return Extent(size, size, 1, (size,))
    least = lowest(solver, condition, size, start, dim.low)[dim.name]
    most = _greatest(solver, condition, size, start)
    if most == least:
        return Extent(least, most, 1, (least,))
    step = 0 if most is None else most - least
    while step != 1 and (off := example(solver, condition & ((size - least) % step != 0 if step else size > least))):
        step = gcd(step, off[dim.name] - least)
    return Extent(least, most, step, None if most is None else _few_values(solver, condition, dim, [least, most]))


def _greatest(solver: Solver, condition: Truth, size: Expr, start: Point) -> int | None:
    """The greatest value of a size where the condition holds. None only if it is proved that there is none."""
    ceiling = bounds(size)[1]
    for far in _FAR if ceiling == INFINITY else ():
        distant = example(solver, condition & (size > far))
        if distant is None:
            ceiling = far
            break
        if goes_on(solver, condition, size, distant):
            return None
    if ceiling == INFINITY:
        raise Undecided
    return evaluate(size, lowest(solver, condition, -size, start, -int(ceiling)))


def goes_on(solver: Solver, condition: Truth, objective: Size, start: Point) -> bool:
    """Whether the objective is proved to pass every limit, along a ray of the condition's points from `start`."""
    graph = solver.graph
    whole = all_of((condition, *solver.domain))
    distance = graph.pool.symbol("distance?", 0)
    for direction in _directions(solver, whole, objective, start):
        along = {symbol: start[symbol.name] + direction.get(symbol.name, 0) * distance for symbol in _dims(solver)}
        holds = substitute(whole, along) & (substitute(objective, along) * _FAR[0] >= distance)
        if solver.example(negate(holds), MODERATE // 4).impossible:
            return True
    return False


def _dims(solver: Solver) -> list[Atom]:
    return symbols_in(*solver.graph.sizes.values())


def _directions(solver: Solver, condition: Truth, objective: Size, start: Point) -> Iterator[Point]:
    stride = cycle(condition)
    endless = [symbol for symbol in _dims(solver) if symbol.high == INFINITY]
    own = [symbol.name for symbol in symbols_in(objective) if symbol in endless]
    distant = [symbol.name for symbol in endless if start[symbol.name] > 2**20]
    yield from ({name: stride} for name in own)
    yield dict.fromkeys(distant, stride)
    yield {name: stride * start[name] for name in distant}
    still = all_of(each.expr == start[each.name] for each in _dims(solver) if each.name not in distant)
    onward = all_of(each.expr > start[each.name] for each in endless if each.name in distant)
    if further := solver.example(condition & still & onward, MODERATE // 4).point:
        yield {name: stride * (further[name] - start[name]) for name in distant if name in further}


def _few_values(solver: Solver, condition: Truth, dim: Dim, found: list[int]) -> tuple[int, ...] | None:
    size = solver.graph.sizes[dim.name]
    while len(found) <= _MOST_LISTED:
        another = example(solver, condition & negate(one_of(size, found)))
        if another is None:
            return tuple(sorted(found))
        found.append(another[dim.name])
    return None


def within(size: Size, reach: Extent) -> Truth:
    return (size >= reach.min) & (reach.max is None or size <= reach.max) & ((size - reach.min) % reach.step == 0)
