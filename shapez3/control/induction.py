"""Proves a loop for every number of rounds.

From the rounds that were walked comes a guess at the state before any later round: an invariant. One more walk, of a
round whose number is a symbol, checks all those rounds at once, and proves the guess if it gives the next state.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from shapez3.control.invariants import (
    Invariant,
    NoInvariantError,
    Unchanged,
    age_now,
    carried_on,
    invariant_of,
    is_newer,
    like,
)
from shapez3.control.loop_liveness import LoopLiveness
from shapez3.control.speculation import Checkpoint, speculate
from shapez3.shape_rules.axes import agreed_shape
from shapez3.symbolic import Cond, Expr, Size, Truth, implies, ite, maximum, minimum, substitute
from shapez3.symbolic.logic import conjuncts
from shapez3.trace.costs import count_by_round
from shapez3.trace.diagnostics import InputError
from shapez3.trace.tensor import Tensor
from shapez3.trace.tracer import data_symbol, known, refuse, repeated, settle
from shapez3.trace.walk import DeadPath, Unsupported, current
from shapez3.values.content import any_position

ENDLESS = 2**62  # exporters write a `while` loop with the greatest trip count that there is
_PROBED = 2**30  # rounds of an endless loop that a trial covers; a 32-bit counter does not wrap in them
_ATTEMPTS = 6


class Round(NamedTuple):
    goes_on: Truth
    state: Sequence[Any]
    emitted: Sequence[Tensor]  # stacked over the rounds


class Loop(ABC):
    """What a front end says of one loop."""

    def __init__(self, most: Size, *, shares_state: bool, reads_number: bool = True) -> None:
        """It runs at most `most` rounds. If it `shares_state`, its tensors pass from round to round and out of the loop
        as they are; if not, a node round the loop holds them."""
        self.most, self.shares_state, self.reads_number = most, shares_state, reads_number
        self.liveness = LoopLiveness()

    @abstractmethod
    def step(self, number: Size, state: Sequence[Any]) -> Round:
        """Walk one round."""

    def guess(self, first: Sequence[Any], second: Sequence[Any], age: int) -> list[Invariant]:
        """An invariant for each part of the state. `second` is what one round made of `first`."""
        return [invariant_of(a, b, age) for a, b in zip(first, second)]

    @abstractmethod
    def wants_induction(self, walked: int, is_steady: bool) -> bool:
        """Whether to try induction after so many rounds. It `is_steady` if the last of them changed nothing."""

    @abstractmethod
    def reason_to_stop(self, walked: int, forks: int) -> str | None:
        """Why no more rounds are walked one by one, if that is so."""


def require_alike(first: Round, later: Round) -> None:
    for a, b in zip(first.emitted, later.emitted):
        if a.dtype is not b.dtype:
            refuse("dtype", "`{}` is {} in one round and {} in another", a.name, a.dtype.label, b.dtype.label)
        agreed_shape(a.shape, b.shape, "loop-shape", f"the values of `{a.name}` in two rounds")


def by_induction(loop: Loop, last: Round, start: int, is_steady: bool) -> list[Any]:
    """The results of the loop, whose first `start` rounds have been walked. Raises `NoInvariantError` with no proof."""
    proof = _Proof(loop, last, start, is_steady)
    trips = _TripCount(loop.most, start)
    for _ in range(_ATTEMPTS):
        if (results := proof.attempt(trips)) is not None:
            return results
    raise NoInvariantError


class _TripCount:
    """A guess at how many rounds the loop runs, which the condition in its body may cut short."""

    def __init__(self, most: Size, start: int) -> None:
        self.most, self.start = most, start
        self.stop: Size | None = None  # the rounds that the condition allows
        self.is_exact = True  # whether the condition never ends the loop sooner than that

    @property
    def is_probe(self) -> bool:
        """An endless loop is first walked only to learn when its condition stops it."""
        return (self.most >= ENDLESS) is True and self.is_exact and self.stop is None

    def count(self) -> Size:
        if self.is_probe:
            return _PROBED
        ceiling = self.most
        if self.stop is not None:
            ceiling = self.stop if (self.most >= ENDLESS) is True else minimum(self.most, self.stop)
        return ceiling if self.is_exact else data_symbol("the number of rounds that the loop runs", self.start, ceiling)

    def fits(self, goes_on: Truth, number: Size) -> bool:
        """Whether the condition that the round of this number gives bears the guess out."""
        allowed = True if self.stop is None else number + 1 < self.stop
        if self.is_probe or not known(implies(goes_on, allowed)):
            return False
        return not self.is_exact or known(implies(allowed & (number + 1 < self.most), goes_on))

    def weaken(self, goes_on: Truth, number: Size, age: int) -> None:
        """First a count is read off the condition; if that is wrong, it is only a bound; then not even that."""
        if self.stop is None:
            self.stop, self.is_exact = _stop_of(goes_on, number, age, self.start)
        elif self.is_exact:
            self.is_exact = False
        else:
            self.stop = None


class _Proof:
    def __init__(self, loop: Loop, last: Round, start: int, is_steady: bool) -> None:
        self.loop, self.last, self.start, self.is_steady = loop, last, start, is_steady
        self.invariants: list[Invariant] = list(map(Unchanged, last.state)) if is_steady else self._guess()

    def _guess(self) -> list[Invariant]:
        """Compare the state with what one more round makes of it."""
        with _trial(self.last.goes_on & (self.loop.most > self.start), 1):
            age = age_now()
            following = self.loop.step(self.start, self.last.state)
            return self.loop.guess(self.last.state, following.state, age)

    def attempt(self, trips: _TripCount) -> list[Any] | None:
        """Walk any one of the remaining rounds on the guessed state. If that proves nothing, weaken the guesses."""
        loop, start, path = self.loop, self.start, current().path
        count = settle(ite(self.last.goes_on, trips.count(), start))
        rest = count - start
        times = rest if not loop.shares_state or (rest >= 1) is True else ite(rest >= 1, 1, 0) * rest
        if not self.is_steady:
            loop.liveness.hold_state(self.last.state)
        with _trial(count > start, times) as trial:
            before, first_node = age_now(), len(path.nodes)
            steps = 0 if self.is_steady and not loop.reads_number else any_position((rest,))[0]
            age = age_now()
            state = self._state_after(steps)
            loop.liveness.start_round()
            later = loop.step(start + steps, state)
            require_alike(self.last, later)
            checks = zip(self.invariants, state, later.state)
            confirmed = [invariant.confirm(given, result, steps + 1, age) for invariant, given, result in checks]
            holds = all(confirmed)
            # A path is a set of dims, so one that only some rounds fall in stands for no run.
            if is_newer(before, path.path_condition):
                raise NoInvariantError
            if is_proved := holds and trips.fits(later.goes_on, start + steps):
                count_by_round(path.nodes[first_node:], steps, rest)
                loop.liveness.fold(state, later.state, rest > 1)
                trial.keep()
        if is_proved:
            pairs = zip(self.last.emitted, later.emitted)
            return [
                *self._final_state(later, rest),
                *(like(b if a.from_data else a, (count, *a.shape)) for a, b in pairs),
            ]
        if holds:
            trips.weaken(later.goes_on, start + steps, age)
        return None

    def _state_after(self, steps: Size) -> Sequence[Any]:
        return self.loop.liveness.allocated([each.after(steps) for each in self.invariants], self.last.state)

    def _final_state(self, later: Round, rest: Size) -> Sequence[Any]:
        if not self.loop.shares_state:
            return [each.after(rest) for each in self.invariants]
        if not self.is_steady:
            return self._state_after(rest if known(rest >= 0) else maximum(rest, 0))
        if (rest >= 1) is True:
            return later.state
        state = [carried_on(old, new) for old, new in zip(self.last.state, later.state)]
        self.loop.liveness.may_skip(self.last.state, later.state, state)
        return state


@contextmanager
def _trial(condition: Truth, times: Size) -> Iterator[Checkpoint]:
    """Walk rounds on a guess. An error there may be the guess's own, as when an exponent needs the round's number."""
    with speculate() as trial, current().scoped(condition), repeated(times):
        try:
            yield trial
        except (DeadPath, Unsupported, InputError):
            raise NoInvariantError from None


def _stop_of(goes_on: Truth, number: Size, age: int, start: int) -> tuple[Size | None, bool]:
    """A guess at how many rounds a condition such as `i + 1 < n` allows, and whether it is the whole condition."""
    stops = [_rounds_while(part, number, age, start) for part in conjuncts(goes_on)]
    stop: Size | None = None
    for each in stops:
        if each is not None:
            stop = each if stop is None else minimum(stop, each)
    return stop, stop is not None and not any(each is None for each in stops)


def _rounds_while(condition: Truth, number: Size, age: int, start: int) -> Size | None:
    if condition is False:
        return start + 1
    symbol = number.atom if isinstance(number, Expr) else None
    if symbol is None or not isinstance(condition, Cond) or condition.op not in ("ge", "ne"):
        return None
    room = condition.args[0]
    at_start = substitute(room, {symbol: 0})
    fall = at_start - substitute(room, {symbol: 1})
    if is_newer(age, room) or not isinstance(fall, int) or fall == 0 or (fall < 0 and condition.op == "ge"):
        return None
    return maximum(at_start // fall + start + (2 if condition.op == "ge" else 1), start + 1)
