"""The rounds of a Loop or a Scan, however many there are.

The first round is walked as it is. From it and a trial of the second comes a guess at the state before any round. One
more walk, of a round whose number is a symbol, checks all later rounds and proves the guess by induction. Where there
is no such proof the rounds are walked one by one, as far as that is feasible.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import NamedTuple

from shapez3.control.containers import Value
from shapez3.control.invariants import Invariant, NoInvariantError, age_now, invariant_of, is_newer, like
from shapez3.shape_rules.axes import agreed_shape
from shapez3.shape_rules.reshaping import concatenated, reshaped
from shapez3.symbolic import Cond, Expr, Size, Truth, bounds, implies, ite, maximum, minimum, substitute
from shapez3.symbolic.logic import conjuncts
from shapez3.trace.costs import count_by_round
from shapez3.trace.tensor import Tensor
from shapez3.trace.tracer import branch, data_symbol, known, limit, refuse, repeated, settle
from shapez3.trace.walk import DeadPath, current
from shapez3.values.content import any_position

ENDLESS = 2**62  # exporters write a `while` loop with the greatest trip count that there is
_PROBED = 2**30  # rounds of an endless loop that a trial covers; a 32-bit counter does not wrap in them
_ATTEMPTS = 6
_MOST_SPLITS, _FEW_SPLITS = 32, 8  # a case for each trip count: all of a short range, or the start of a long one
_MOST_NODES = 100_000
_SAMPLED_ROUNDS, _SAMPLED_NODES = 1000, 10_000  # of a loop whose trip count is beyond reach


class Round(NamedTuple):
    goes_on: Truth
    state: Sequence[Value]
    emitted: Sequence[Tensor]  # stacked over the rounds


Step = Callable[[Size, Sequence[Value]], Round]  # of the round's number and the state before it


def run_rounds(step: Step, state: Sequence[Value], most: Size, unrolled: int) -> list[Value]:
    """The final state, then the stacked outputs, of a loop of 1 to `most` rounds. Up to `unrolled` are just walked."""
    first = step(0, state)
    is_short = isinstance(most, int) and most <= unrolled and first.goes_on is True
    if not is_short and not known(implies(first.goes_on, most <= 1)):
        with suppress(NoInvariantError):
            return _by_induction(step, first, most)
    return _one_by_one(step, first, most)


def _one_by_one(step: Step, first: Round, most: Size) -> list[Value]:
    rounds, splits, nodes = [first], 0, current().path.nodes
    is_beyond_reach = bounds(most)[0] > _MOST_NODES
    last_node = len(nodes) + (_SAMPLED_NODES if is_beyond_reach else _MOST_NODES)
    last_round = _SAMPLED_ROUNDS if is_beyond_reach else _MOST_NODES
    most_splits = _MOST_SPLITS if bounds(most)[1] <= _MOST_SPLITS else _FEW_SPLITS
    while True:
        goes_on = rounds[-1].goes_on & (most > len(rounds))
        splits += not known(goes_on)
        if splits > most_splits or len(nodes) > last_node or len(rounds) >= last_round:
            reason = f"what the loop carries changes by no fixed step, so only {len(rounds)} rounds are followed"
            limit(implies(goes_on, False), "not-followed", reason, "narrow the dims that decide its trip count")
        if not branch(goes_on):
            return [*rounds[-1].state, *map(_stacked, zip(*(each.emitted for each in rounds)))]
        rounds.append(step(len(rounds), rounds[-1].state))
        _require_alike(first, rounds[-1])


def _stacked(parts: Sequence[Tensor]) -> Tensor:
    shape = parts[0].shape
    content = concatenated([reshaped(part, (1, *shape)) for part in parts], 0).content if parts[0].content else None
    return like(parts[-1], (len(parts), *shape), content)


def _require_alike(first: Round, later: Round) -> None:
    for a, b in zip(first.emitted, later.emitted):
        if a.dtype is not b.dtype:
            refuse("dtype", "`{}` is {} in one round and {} in another", a.name, a.dtype.label, b.dtype.label)
        agreed_shape(a.shape, b.shape, "loop-shape", f"the values of `{a.name}` in two rounds")


@dataclass
class _Trial:
    kept: bool = False


@contextmanager
def _trial(condition: Truth, times: Size) -> Iterator[_Trial]:
    """Walk under a guess, and drop the record unless it is `kept`. What is learnt holds only under a new flag."""
    walk, trial = current(), _Trial()
    (flag,) = any_position((2,))
    mark = walk.mark()
    try:
        with walk.scoped(condition & (flag == 1)), repeated(times):
            yield trial
    except DeadPath:
        raise NoInvariantError from None
    finally:
        walk.keep_since(mark) if trial.kept else walk.drop_since(mark)


def _by_induction(step: Step, first: Round, most: Size) -> list[Value]:
    with _trial(first.goes_on & (most > 1), 1):
        age = age_now()
        invariants = [invariant_of(a, b, age) for a, b in zip(first.state, step(1, first.state).state)]
    is_endless = (most >= ENDLESS) is True
    # The body's condition allows `stop` rounds; `is_exact` if it never ends the loop sooner.
    stop: Size | None = None
    is_exact = True
    for _ in range(_ATTEMPTS):
        is_probe = is_endless and is_exact and stop is None
        ceiling = _PROBED if is_probe else most if stop is None else stop if is_endless else minimum(most, stop)
        count = ceiling if is_exact else data_symbol("the number of rounds that the loop runs", 1, ceiling)
        count = settle(ite(first.goes_on, count, 1))
        with _trial(count > 1, count - 1) as trial:
            start = age_now()
            number, before = any_position((count - 1,))[0] + 1, len(current().path.nodes)
            age = age_now()
            later, holds = _any_round(step, first, invariants, number, start)
            allowed = True if stop is None else number + 1 < stop
            ends_right = known(implies(later.goes_on, allowed)) and (
                not is_exact or known(implies(allowed & (number + 1 < most), later.goes_on))
            )
            trial.kept = holds and ends_right and not is_probe
        if trial.kept:
            count_by_round(current().path.nodes[before:], number, count - 1)
            state = [invariant.after(count - 1) for invariant in invariants]
            stacks = (like(b if a.from_data else a, (count, *a.shape)) for a, b in zip(first.emitted, later.emitted))
            return [*state, *stacks]
        if holds and stop is None:
            stop, is_exact = _stop_of(later.goes_on, number, age)
        elif holds:
            stop, is_exact = stop if is_exact else None, False
    raise NoInvariantError


def _any_round(
    step: Step, first: Round, invariants: Sequence[Invariant], number: Size, start: int
) -> tuple[Round, bool]:
    """Walk the round of this number on the guessed state, and say whether it gives the next guess."""
    path, age = current().path, age_now()
    state = [invariant.after(number - 1) for invariant in invariants]
    later = step(number, state)
    _require_alike(first, later)
    confirmed = [
        invariant.confirm(given, result, number, age)
        for invariant, given, result in zip(invariants, state, later.state)
    ]
    # A case that holds for some rounds only says nothing of the others.
    if is_newer(start, path.path_condition):
        raise NoInvariantError
    return later, all(confirmed)


def _stop_of(goes_on: Truth, number: Size, age: int) -> tuple[Size | None, bool]:
    """A guess at how many rounds a condition such as `i + 1 < n` allows, and whether it is the whole condition."""
    stops = [_rounds_while(part, number, age) for part in conjuncts(goes_on)]
    stop: Size | None = None
    for each in stops:
        if each is not None:
            stop = each if stop is None else minimum(stop, each)
    return stop, stop is not None and not any(each is None for each in stops)


def _rounds_while(condition: Truth, number: Size, age: int) -> Size | None:
    if condition is False:
        return 2
    symbol = number.atom if isinstance(number, Expr) else None
    if symbol is None or not isinstance(condition, Cond) or condition.op not in ("ge", "ne"):
        return None
    room = condition.args[0]
    in_second = substitute(room, {symbol: 0})
    fall = in_second - substitute(room, {symbol: 1})
    if is_newer(age, room) or not isinstance(fall, int) or fall == 0 or (fall < 0 and condition.op == "ge"):
        return None
    return maximum(in_second // fall + (3 if condition.op == "ge" else 2), 2)
