"""Splitting the sizes into the few cases in each of which some conditions are decided."""

from __future__ import annotations

from collections.abc import Sequence

from shapez3.symbolic.arithmetic import product
from shapez3.symbolic.logic import all_of, any_of, negate
from shapez3.symbolic.terms import Atom, Cond, Size, Truth

_MOST_CASES = 8


class Case:
    """The sizes at which a conjunction of comparisons holds."""

    def __init__(self, condition: Truth = True) -> None:
        self.condition = condition
        self._truths: dict[Cond, Truth] = {}

    def truth(self, condition: Truth) -> Truth:
        """A condition that means the same in this case, with each comparison that the case decides taken out."""
        if isinstance(condition, bool) or self.condition is True:
            return condition
        if condition not in self._truths:
            if condition.op in ("and", "or"):
                result = (all_of if condition.op == "and" else any_of)(map(self.truth, condition.args))
            elif self.condition & condition is False:
                result = False
            else:
                result = self.condition & negate(condition) is False or condition
            self._truths[condition] = result
        return self._truths[condition]

    def size(self, size: Size) -> Size:
        """Likewise for a size, with each choice among its factors made."""
        if isinstance(size, int) or not size.piecewise or self.condition is True:
            return size
        atoms = size.pool.atoms
        return size.constant + sum(k * product(self._factor(atoms[s]) for s in monomial) for monomial, k in size.terms)

    def _factor(self, atom: Atom) -> Size:
        holds = self.truth(atom.args[0]) if atom.op == "ite" else None
        return self.size(atom.args[1 if holds else 2]) if isinstance(holds, bool) else atom.expr


def cases_of(conditions: Sequence[Truth]) -> list[Case]:
    """At any size exactly one of them holds. If they would be many, it is the one case that decides nothing."""
    done, pending = list[Case](), [Case()]
    while pending and len(done) + len(pending) <= _MOST_CASES:
        case = pending.pop()
        part = next((each for each in map(case.truth, conditions) if isinstance(each, Cond)), None)
        while part is not None and part.op in ("and", "or"):
            part = part.args[0]
        if part is None:
            done.append(case)
        else:
            pending += [Case(case.condition & part), Case(case.condition & negate(part))]
    return [Case()] if pending else done
