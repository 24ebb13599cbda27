"""Guesses at an integer that a loop carries, where it need not change by a fixed step.

The first guess is that it does. If a round on that guess gives something else, such as `min(start + k + 1, window)`,
that result, moved back by one round, is the next guess. This finds sliding windows, remainders, and sizes that settle.
The last guesses are only ranges.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import TypeAlias

from shapez3.control.invariants import is_newer
from shapez3.symbolic import Atom, Expr, Size, Truth, bounds, implies, ite, maximum, minimum, same, substitute, weight
from shapez3.symbolic.evaluation import parts
from shapez3.trace.tracer import data_symbol, known, settle

_MOST_SIDES = 64
_MOST_STEPS = 2  # that are tried


@dataclass(frozen=True, slots=True, eq=False)
class Moment:
    """How far a loop has got, counted from the rounds that were walked."""

    rounds: Size
    totals: Mapping[str, Size]  # of each length that every round has anew, the sum over those rounds


@dataclass(frozen=True, slots=True, eq=False)
class Walked:
    """One round that was walked."""

    before: Moment
    lengths: Mapping[str, Size]  # its own
    goes_on: Truth  # whether another round follows; if none does, its results need fit no guess
    age: int  # unknowns made since are its own

    @property
    def after(self) -> Moment:
        totals = {name: total + self.lengths[name] for name, total in self.before.totals.items()}
        return Moment(self.before.rounds + 1, totals)

    def shows(self, claim: Truth) -> bool:
        return known(implies(self.goes_on, claim))

    def with_lengths(self, size: Size, values: Mapping[str, Size]) -> Size:
        return _replaced(size, [(length, values.get(name, 0)) for name, length in self.lengths.items()])

    def is_by_data(self, size: Size) -> bool:
        """Whether more of the round's own unknowns than its lengths decide the size."""
        return is_newer(self.age, self.with_lengths(size, {}))


@dataclass(frozen=True, slots=True, eq=False)
class ClosedForm:
    first: Size
    formula: Callable[[Moment], Size]
    others: tuple[ClosedForm, ...] = ()  # to try next
    is_refined: bool = False

    def at(self, moment: Moment) -> Size:
        size = self.formula(moment)
        start = self.formula(Moment(0, dict.fromkeys(moment.totals, 0)))
        return size if known(start == self.first) else ite(moment.rounds >= 1, size, self.first)

    def checked(self, result: Size, walked: Walked) -> Recurrence:
        """Itself if the round's result bears it out, and else the next guess."""
        if walked.shows(result == self.formula(walked.after)):
            return self
        if walked.is_by_data(result):
            return Interval(self.first)
        if self.is_refined:
            return replace(self.others[0], others=self.others[1:]) if self.others else Interval(self.first)
        before, general = walked.before, walked.with_lengths(result, {})

        def formula(moment: Moment) -> Size:
            totals = [(total, moment.totals[name]) for name, total in before.totals.items()]
            return _replaced(general, [(before.rounds, moment.rounds - 1), *totals])

        return replace(self, formula=formula, is_refined=True)


@dataclass(frozen=True, slots=True, eq=False)
class Interval:
    """Only a range is claimed, whose ends may be open. `first` is None where it is not one number."""

    first: Size | None
    low: Size | None = None
    high: Size | None = None
    start: tuple[Size | None, Size | None] | None = None  # the range of the first values, if that is not `first`
    may_narrow: bool = True

    def symbol(self, what: str, least: int | None) -> Size:
        return data_symbol(what, least if self.low is None else self.low, self.high)

    def checked(self, result: Size, walked: Walked) -> Recurrence:
        """A round on the open range shows how far its result can go, which is then tried as the range."""
        low = self.low if self.low is not None and walked.shows(result >= self.low) else None
        high = self.high if self.high is not None and walked.shows(result <= self.high) else None
        if low is not self.low or high is not self.high:
            return replace(self, low=low, high=high)
        if not self.may_narrow or (low is not None and high is not None):
            return self
        least, most = self.start or (self.first, self.first)
        ends = [each for each in (*_sides(result), *ends_of(result)) if each is not None]
        ends = [each for each in ends if not is_newer(walked.age, each) and _is_timeless(each, walked.before)]
        if low is None and least is not None:
            low = next((minimum(least, end) for end in ends if walked.shows(result >= end)), None)
        if high is None and most is not None:
            high = next((maximum(most, end) for end in ends if walked.shows(result <= end)), None)
        if low is self.low and high is self.high:
            return self
        return replace(self, low=low, high=high, may_narrow=False)


Recurrence: TypeAlias = ClosedForm | Interval


def recurrence_of(first: Size, second: Size, walked: Walked) -> Recurrence:
    """The first guess. `second` is what the round made of `first`."""
    if walked.is_by_data(second):
        return among(first, second)
    change = settle(second - first)
    sides = [each for each in _sides(change) if not walked.is_by_data(each)]
    steps = [each for each in sides if (each >= 1) is True] or [each for each in sides if (each <= -1) is True]
    forms = [_stepping(first, step, walked) for step in sorted(steps, key=weight)[:_MOST_STEPS] or [change]]
    return replace(forms[0], others=tuple(forms[1:]))


def among(first: Size, second: Size) -> Interval:
    """The first guess for values that data decides: that they stay in the range of these two."""
    (low, high), (other_low, other_high) = ends_of(first), ends_of(second)
    least = None if low is None or other_low is None else min(low, other_low)
    most = None if high is None or other_high is None else max(high, other_high)
    return Interval(None, least, most, (low, high))


def ends_of(size: Size) -> tuple[int | None, int | None]:
    low, high = bounds(size)
    return low if isinstance(low, int) else None, high if isinstance(high, int) else None


def _stepping(first: Size, step: Size, walked: Walked) -> ClosedForm:
    fixed = walked.with_lengths(step, {})
    return ClosedForm(first, lambda at: first + at.rounds * fixed + walked.with_lengths(step, at.totals) - fixed)


def _sides(size: Size) -> list[Size]:
    """What a size comes to for each way that its choices can go, with what its remainders take off left out."""
    found: list[Size] = []
    pending = [size]
    for _ in range(_MOST_SIDES):
        if not pending:
            break
        size = pending.pop()
        atoms = [each for each in parts((size,)) if isinstance(each, Atom)]
        if choice := next((each for each in reversed(atoms) if each.op in ("min", "max", "ite")), None):
            pending += [substitute(size, {choice: side}) for side in choice.args[-2:]]
            continue
        plain = substitute(size, {each: 0 for each in atoms if each.op == "div"})
        found += [] if any(same(plain, other) for other in found) else [plain]
    return found


def _replaced(size: Size, pairs: list[tuple[Size, Size]]) -> Size:
    return substitute(size, {old.atom: new for old, new in pairs if isinstance(old, Expr) and old.atom})


def _is_timeless(size: Size, moment: Moment) -> bool:
    return same(size, _replaced(size, [(each, 0) for each in (moment.rounds, *moment.totals.values())]))
