"""Is there a point of the domain where a condition holds, and which is the smallest?"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, product
from math import prod

from shapez3.solver import smtlib
from shapez3.solver.backend import Z3
from shapez3.solver.enumeration import Values, branch_and_bound, distinct_values, in_order, size_order
from shapez3.symbolic import INFINITY, Atom, Cond, Size, Truth, all_of, mask_of, symbols_in
from shapez3.symbolic.compiling import compile_test
from shapez3.symbolic.evaluation import parts
from shapez3.symbolic.logic import conjuncts
from shapez3.trace.clock import Clock
from shapez3.trace.record import Graph

# Effort is in Z3's resource units, of which a million take about 0.3 s. It also scales the other searches.
GLANCE, MODERATE, THOROUGH = 100_000, 2_000_000, 30_000_000
_FIRST_TRY = 300_000
_STEPS_PER_UNIT = 6  # compiled operations
_CHEAP_STEPS = 60_000  # about what one question to Z3 costs
_EFFORT_TO_COMPILE = 150  # each step
_FAR = 2**62

# Of one search: whether it settles the question, and the point that it found. Settled with no point: there is none.
Outcome = tuple[bool, Values | None]


class OutOfEffort(Exception):
    pass


@dataclass(frozen=True, slots=True)
class Answer:
    point: Mapping[str, int] | None  # by symbol name
    settled: bool = True  # with no point: there is none. From `smallest`, with one: there is none smaller.

    @property
    def impossible(self) -> bool:
        return self.point is None and self.settled


def smaller_than(sizes: Sequence[Size], values: Sequence[int]) -> Truth:
    """The condition that the sizes come before the values, by `size_order`."""
    earlier: Truth = False
    for size, value in reversed(list(zip(sizes, values))):
        earlier = (size < value) | ((size == value) & earlier)
    excess = sum(sizes) - sum(values)
    return (excess <= 0) & ((excess < 0) | earlier)


class Solver:
    """Answers questions within a graph's domain. A data symbol may take any value in its range."""

    def __init__(self, graph: Graph, clock: Clock) -> None:
        self.graph, self.clock = graph, clock
        self.z3 = Z3(clock)
        self.domain = conjuncts(graph.domain)
        self._dims = {symbol: dim for dim in graph.dims for symbol in symbols_in(graph.sizes[dim.name])}
        self._answers: dict[Cond, tuple[Answer, int]] = {}
        self._allowance: float = INFINITY
        self.impossible: list[Truth] = []  # each condition that was found to hold nowhere, for an audit

    @contextmanager
    def allowing(self, effort: int) -> Iterator[None]:
        """Raise `OutOfEffort` once the questions inside have taken this much. Unlike a timeout, it is repeatable."""
        self._allowance = effort
        try:
            yield
        finally:
            self._allowance = INFINITY

    def spend(self, effort: int) -> None:
        self._allowance -= effort
        if self._allowance < 0:
            raise OutOfEffort

    def example(self, condition: Truth, effort: int = MODERATE) -> Answer:
        """Find a point where the condition holds. It gives values only to the symbols that bear on the condition."""
        whole = self._in_domain(condition)
        if isinstance(whole, bool):
            return Answer({} if whole else None)
        answer, spent = self._answers.get(whole, (Answer(None, False), 0))
        if not answer.settled and spent < effort:
            problem = _Problem(self, whole)
            settled, values = problem.any_point(effort)
            answer = Answer(problem.named(values), settled)
            self._answers[whole] = answer, effort
            self.impossible += [whole] * answer.impossible
        return answer

    def smallest(self, condition: Truth, effort: int = MODERATE) -> Answer:
        """The smallest values of all the free dims where the condition holds, with values for its data symbols."""
        whole = self._in_domain(condition)
        mask = 0 if isinstance(whole, bool) else whole.mask
        others = all_of(part for part in self.domain if isinstance(part, bool) or not part.mask & mask)
        point, settled = {dim.name: dim.low for dim in self.graph.dims}, True
        for part in (whole, others):
            if part is False:
                return Answer(None)
            if isinstance(part, Cond):
                problem = _Problem(self, part)
                proved, values = problem.smallest_point(effort)
                if values is None:
                    self.impossible += [part] * proved
                    return Answer(None, proved)
                point, settled = point | (problem.named(values) or {}), settled and proved
        return Answer(point, settled)

    def values_of(self, symbol: Atom) -> Sequence[int] | None:
        """The values that a symbol may have, ascending, cut off far away if they never end; None with no least."""
        dim = self._dims.get(symbol)
        if dim and dim.choices:
            return dim.choices
        if isinstance(symbol.low, float):
            return None
        return range(symbol.low, int(min(symbol.high, symbol.low + _FAR)) + 1, dim.step if dim else 1)

    def is_dim(self, symbol: Atom) -> bool:
        return symbol in self._dims

    def _in_domain(self, condition: Truth) -> Truth:
        """The condition, with the ranges of its data symbols and the parts of the domain that bear on it."""
        if isinstance(condition, bool):
            return condition
        whole = all_of((condition, *(each.constraint for each in self.graph.data_symbols_in(condition))))
        mask, pending, chosen = mask_of(whole), list(self.domain), [whole]
        while linked := [part for part in pending if isinstance(part, bool) or part.mask & mask]:
            for part in linked:
                mask |= mask_of(part)
                pending.remove(part)
            chosen += linked
        return all_of(chosen)


class _Problem:
    """One condition, and the ways to search for where it holds."""

    def __init__(self, solver: Solver, condition: Cond) -> None:
        self.solver, self.condition = solver, condition
        self.symbols = symbols_in(condition)  # the dims are the oldest, so they come first, in their order
        self.dim_count = sum(map(solver.is_dim, self.symbols))
        axes = [axis for axis in map(solver.values_of, self.symbols) if axis is not None]
        self.axes = axes if len(axes) == len(self.symbols) else None
        self.finite = self.axes is not None and all(symbol.high - symbol.low < _FAR for symbol in self.symbols)
        self.steps = len(parts([condition]))
        solver.spend(_EFFORT_TO_COMPILE * self.steps)

    @cached_property
    def test(self) -> Callable[..., bool]:
        return compile_test(self.condition, self.symbols)

    @cached_property
    def is_linear(self) -> bool:
        return smtlib.is_linear([self.condition])

    def named(self, values: Values | None) -> dict[str, int] | None:
        return None if values is None else {symbol.name: value for symbol, value in zip(self.symbols, values)}

    def any_point(self, effort: int) -> Outcome:
        """Find a point where the condition holds, or prove that there is none."""
        return _first_settled(self._searches_for_any(effort))

    def _searches_for_any(self, effort: int) -> Iterator[Outcome]:
        """Run the searches from the cheapest to the dearest, each only when its outcome is asked for."""
        first_try = min(effort, _FIRST_TRY)
        # Most conditions hold at one of the first points, or have so few points that all can be tried.
        yield self._first_in_order(min(32, _CHEAP_STEPS // self.steps + 1))
        yield self._exhaustive(_CHEAP_STEPS, smallest=False)
        if not self.is_linear:  # Z3 often gives up on non-linear conditions, so enumeration gets more room first
            yield self._exhaustive(first_try * _STEPS_PER_UNIT * 4, smallest=False)
        yield self._ask(True, first_try)
        # Z3 has no quick answer: each search gets the whole effort, and Z3 comes last.
        yield self._exhaustive(effort * _STEPS_PER_UNIT, smallest=False)
        yield self._first_in_order(min(effort, MODERATE) // (self.steps + 100))
        yield self._boxes(effort)
        if effort > _FIRST_TRY:
            yield self._ask(True, effort)

    def smallest_point(self, effort: int) -> Outcome:
        """Find the point with the smallest dims. If the outcome is not settled, a smaller point may exist."""
        # Enumeration orders points by all their symbols, so it finds the smallest dims only if there are no others.
        can_enumerate = self.dim_count == len(self.symbols)
        if can_enumerate:
            settled, best = _first_settled(self._quick_searches_for_smallest())
            if settled:
                return True, best
        settled, best = self.any_point(effort)
        if best is None:
            return settled, None
        if can_enumerate and self.axes is not None:
            best = self._descend(best)
            if (found := self._smallest_up_to(best, self.axes)) is not None:
                return True, found
        settled, best = self._bisect(best, min(effort, _FIRST_TRY))
        if can_enumerate and not settled:
            settled, found = _first_settled(self._long_searches_for_smallest(effort))
            best = found or best
        return (True, best) if settled else self._bisect(best, min(effort, 2 * MODERATE))

    def _quick_searches_for_smallest(self) -> Iterator[Outcome]:
        yield self._first_in_order(_CHEAP_STEPS // (self.steps + 100) + 1)
        yield self._exhaustive(4 * _CHEAP_STEPS, smallest=True)

    def _long_searches_for_smallest(self, effort: int) -> Iterator[Outcome]:
        yield self._exhaustive(effort * _STEPS_PER_UNIT, smallest=True)
        yield self._boxes(effort)
        yield self._first_in_order(effort * _STEPS_PER_UNIT // (self.steps + 100))

    def _smallest_up_to(self, known: Values, axes: Sequence[Sequence[int]]) -> Values | None:
        """Try every point that could be smaller than a known one. None if those are too many."""
        # No smaller point has a dim further above its least value than all the dims of this one are together.
        room = sum(known) - sum(axis[0] for axis in axes)
        near = [axis[: bisect_right(axis, axis[0] + room)] for axis in axes]
        return self._search_all(near, _FIRST_TRY * _STEPS_PER_UNIT, smallest=True)[1]

    def _first_in_order(self, count: int) -> Outcome:
        if self.axes is None:
            return False, None
        found = next(self._passing(islice(in_order(self.axes), count)), None)
        return found is not None or (self.finite and prod(map(len, self.axes)) <= count), found

    def _exhaustive(self, budget: int, *, smallest: bool) -> Outcome:
        return self._search_all(self.axes, budget, smallest=smallest) if self.axes and self.finite else (False, None)

    def _search_all(self, axes: Sequence[Sequence[int]], budget: int, *, smallest: bool) -> Outcome:
        if sum(map(len, axes)) * 4 > budget:
            return False, None
        if len(axes) > 1:
            axes = [distinct_values(self.condition, symbol, axis, budget) for symbol, axis in zip(self.symbols, axes)]
        if prod(map(len, axes)) * self.steps > budget:
            return False, None
        passing = self._passing(product(*axes))
        return True, min(passing, key=size_order, default=None) if smallest and len(axes) > 1 else next(passing, None)

    def _passing(self, points: Iterable[Values]) -> Iterator[Values]:
        test, points = self.test, iter(points)
        while batch := list(islice(points, 64)):
            self.solver.clock.tick()
            self.solver.spend(len(batch) * (self.steps + 10) // (4 * _STEPS_PER_UNIT))  # most points end early
            yield from [values for values in batch if test(*values)]

    def _boxes(self, effort: int) -> Outcome:
        if self.axes is None or effort <= GLANCE:
            return False, None
        self.solver.spend(effort)
        boxes = effort // (8 * self.steps + 40)
        return branch_and_bound(self.condition, self.symbols, self.test, boxes, self.solver.clock)

    def _ask(self, extra: Truth, rlimit: int) -> Outcome:
        if extra is False:
            return True, None
        goals = [self.condition, extra]
        script = "\n".join([*smtlib.definitions(goals), *(f"(assert {smtlib.name(goal)})" for goal in goals)])
        status, model = self.solver.z3.ask(script, [smtlib.name(symbol) for symbol in self.symbols], rlimit)
        self.solver.spend(rlimit if status == "unknown" else _EFFORT_TO_COMPILE * (self.steps + 100))
        if status == "sat" and self.test(*model):
            return True, tuple(model)
        return status == "unsat", None

    def _bisect(self, best: Values, rlimit: int) -> tuple[bool, Values]:
        """Make the sum of the dims as small as it can be, then each dim in turn."""
        dims = [symbol.expr for symbol in self.symbols[: self.dim_count]]
        best = self._descend(best)
        settled, better = self._ask(smaller_than(dims, best[: len(dims)]), rlimit)
        if better is None:
            return settled, best
        best = self._descend(better)
        fixed: Truth = True
        for chosen in (range(len(dims)), *([n] for n in range(len(dims) - 1))):
            objective = sum(dims[n] for n in chosen)
            floor = sum(int(self.symbols[n].low) for n in chosen)
            while floor < (reached := sum(best[n] for n in chosen)):
                middle = (floor + reached - 1) // 2
                settled, better = self._ask(fixed & (objective <= middle), rlimit)
                if not settled:
                    return False, best
                floor, best = (middle + 1, best) if better is None else (floor, better)
            fixed &= objective == reached
        return True, best

    def _descend(self, start: Values) -> Values:
        """A smaller point nearby, found by evaluation alone. It often is the smallest, which one question confirms."""
        values = list(start)
        for n, symbol in enumerate(self.symbols[: self.dim_count]):
            room = values[n] - int(symbol.low)
            for stride in (room, *(1 << power for power in reversed(range(room.bit_length())))):
                values[n] -= stride
                if values[n] < symbol.low or not self.test(*values):
                    values[n] += stride
        return tuple(values)


def _first_settled(outcomes: Iterable[Outcome]) -> Outcome:
    return next((outcome for outcome in outcomes if outcome[0]), (False, None))
