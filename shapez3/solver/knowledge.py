"""What a walk has learnt so far, for the small questions that keep sizes short."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from random import Random

from shapez3.solver.search import GLANCE, Solver
from shapez3.symbolic import Cond, Valuation, all_of, negate, symbols_in

_SAMPLES = 12
_MOST_SAMPLES = 40
_HEAVIEST_QUESTION = 4000


class _Sample:
    """A point of the domain. It can show that something does not follow, for the dims whose facts it meets."""

    def __init__(self, solver: Solver, point: Mapping[str, int]) -> None:
        self.value = Valuation({s: point[s.name] for s in solver.graph.pool.symbols if s.name in point})
        self._facts_seen = self._spoilt = 0

    def forget_after(self, count: int) -> None:
        if self._facts_seen > count:
            self._facts_seen = self._spoilt = 0

    def contradicts(self, condition: Cond, facts: list[Cond]) -> bool:
        if self._spoilt & condition.mask or self.value(condition) is not False:
            return False
        for fact in facts[self._facts_seen :]:
            if fact.mask & ~self._spoilt and self.value(fact) is False:
                self._spoilt |= fact.mask
        self._facts_seen = len(facts)
        return not self._spoilt & condition.mask


class QuickProver:
    """Says whether a condition follows from the facts. Most do not, which a sample point shows with no solver."""

    def __init__(self, solver: Solver) -> None:
        self._solver = solver
        self._facts: list[Cond] = []
        self._strongest: dict[int, dict[Hashable, Cond]] = {}  # by mask; of the inequalities on one form, the tightest
        self._samples: list[_Sample] = []
        self._undo: list[tuple[Cond, Hashable, Cond | None] | None] = []  # for each fact, the one that it displaced

    def push(self, fact: Cond) -> None:
        group = self._strongest.setdefault(fact.mask, {})
        key = fact.args[0].terms if fact.op == "ge" else fact
        if key not in group or (fact.op == "ge" and fact.args[0].constant < group[key].args[0].constant):
            self._undo.append((fact, key, group.get(key)))
            group[key] = fact
            self._facts.append(fact)
        else:
            self._undo.append(None)

    def pop(self) -> None:
        if undo := self._undo.pop():
            fact, key, displaced = undo
            group = self._strongest[fact.mask]
            group.pop(key) if displaced is None else group.update({key: displaced})
            self._facts.pop()
            for sample in self._samples:
                sample.forget_after(len(self._facts))

    def entails(self, condition: Cond) -> bool:
        if condition.weight > _HEAVIEST_QUESTION:
            return False
        self._samples = self._samples or self._first_samples()
        if any(sample.contradicts(condition, self._facts) for sample in self._samples):
            return False
        answer = self._solver.example(all_of((negate(condition), *self._bearing_on(condition))), GLANCE)
        if answer.point is not None:
            point = {dim.name: dim.low for dim in self._solver.graph.dims} | dict(answer.point)
            self._samples = [_Sample(self._solver, point), *self._samples[:_MOST_SAMPLES]]
        return answer.impossible

    def _bearing_on(self, condition: Cond) -> list[Cond]:
        """The lightest facts about the condition's symbols; of those that bring in other symbols, only small ones."""
        near = [
            fact
            for mask, group in self._strongest.items()
            if mask & condition.mask
            for fact in group.values()
            if not mask & ~condition.mask or fact.weight <= 12
        ]
        chosen, room = [], _HEAVIEST_QUESTION
        for fact in sorted(near, key=lambda fact: fact.weight):
            room -= fact.weight
            if room >= 0:
                chosen.append(fact)
        return chosen

    def _first_samples(self) -> list[_Sample]:
        random = Random(0)
        symbols = symbols_in(*self._solver.graph.sizes.values())
        axes = {symbol.name: (self._solver.values_of(symbol) or [0])[: 2**20] for symbol in symbols}
        points = [{name: axis[end] for name, axis in axes.items()} for end in (0, -1)]
        points += [
            {name: random.choice(axis[: 4 ** random.randint(1, 8)]) for name, axis in axes.items()}
            for _ in range(_SAMPLES)
        ]
        return [_Sample(self._solver, point) for point in points]
