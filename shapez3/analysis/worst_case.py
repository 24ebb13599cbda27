"""The greatest value of a cost over the valid sizes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

from shapez3.analysis.failures import are_attainable
from shapez3.analysis.valid.extents import Undecided, example, extent, goes_on, lowest
from shapez3.solver.maximising import maximise
from shapez3.solver.search import Solver
from shapez3.symbolic import INFINITY, Atom, Size, Truth, all_of, bounds, evaluate, substitute, symbols_in
from shapez3.symbolic.terms import Bound

_FAR = 2**40


@dataclass(frozen=True, slots=True)
class Worst:
    """No valid size gives more than `most`. If `exact`, `point` gives that much, or else the cost has no limit."""

    most: Bound
    point: Mapping[str, int] | None
    exact: bool


NOTHING = Worst(-1, None, True)


class WorstCases:
    """Maximises costs over the allowed sizes where `valid` holds."""

    def __init__(self, solver: Solver, valid: Truth) -> None:
        self._solver, self._valid = solver, valid
        self._axis = cache(self._values_of)

    def of(self, objectives: Sequence[tuple[Size, Truth]]) -> Worst:
        """The greatest of several sizes, each where its path condition holds."""
        worst = NOTHING
        for objective, path_condition in sorted(objectives, key=lambda pair: -bounds(pair[0])[1]):
            if worst.most == INFINITY and worst.exact:
                break
            found = self._of_one(objective, path_condition, int(worst.most) if worst.exact else -1)
            worst = max(worst, found, key=lambda each: (each.most, each.exact))
        return worst

    def _of_one(self, objective: Size, path_condition: Truth, floor: int) -> Worst:
        solver = self._solver
        data_symbols = solver.graph.data_symbols_in(objective, path_condition)
        condition = all_of((self._valid, path_condition, *solver.domain, *(each.constraint for each in data_symbols)))
        axes = {symbol: self._axis(symbol) for symbol in symbols_in(objective, condition)}
        finite = {symbol: axis for symbol, axis in axes.items() if axis is not None}
        attainable = are_attainable(data_symbols)
        found = Worst(bounds(objective)[1], None, False)
        with suppress(Undecided):
            if len(finite) == len(axes):
                summit = maximise(objective, condition, finite, solver.clock, floor)
                if summit.ceiling <= floor:
                    return NOTHING
                point = summit.point and {dim.name: dim.low for dim in solver.graph.dims} | dict(summit.point)
                found = Worst(summit.ceiling, point or self._lows(summit.point), summit.ceiling == summit.value)
            if not found.exact:
                found = self._by_solver(objective, condition, found)
        return Worst(found.most, found.point, found.exact and attainable)

    def _lows(self, point: Mapping[str, int] | None) -> Mapping[str, int] | None:
        return None if point is None else {dim.name: dim.low for dim in self._solver.graph.dims}

    def _by_solver(self, objective: Size, condition: Truth, known: Worst) -> Worst:
        solver, ceiling = self._solver, known.most
        start = known.point or example(solver, condition)
        if start is None:
            return NOTHING
        if ceiling == INFINITY:
            if solver.graph.data_symbols_in(objective, condition):
                return known
            for symbol in symbols_in(objective):
                distant = example(solver, condition & (symbol.expr > _FAR)) if self._axis(symbol) is None else None
                if distant and goes_on(solver, condition, objective, distant):
                    return Worst(INFINITY, None, True)
            ranges = {symbol: axis for symbol in symbols_in(objective) if (axis := self._axis(symbol))}
            ceiling = (
                max(
                    _FAR,
                    evaluate(objective, start),
                    bounds(substitute(objective, {s: a[-1] for s, a in ranges.items()}))[0],
                )
                ** 2
            )
            if distant := example(solver, condition & (objective > int(ceiling))):
                return Worst(INFINITY, None, goes_on(solver, condition, objective, distant))
        start = {symbol.name: int(max(symbol.low, 0)) for symbol in symbols_in(objective)} | dict(start)
        best = lowest(solver, condition, -objective, start, -int(ceiling))
        return Worst(evaluate(objective, best), best, True)

    def _values_of(self, symbol: Atom) -> Sequence[int] | None:
        """A finite list that holds all its valid values, if there is one."""
        solver = self._solver
        if symbol.high - symbol.low < 2**62:
            return solver.values_of(symbol)
        dim = next((dim for dim in solver.graph.dims if dim.name == symbol.name), None)
        with suppress(Undecided):
            if dim and (start := example(solver, self._valid)) is not None:
                reach = extent(solver, self._valid, dim, start)
                if reach.max is not None and reach.max - reach.min < 2**62:
                    return range(reach.min, reach.max + 1, reach.step)
        return None
