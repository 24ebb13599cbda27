"""Loops, however many rounds they have.

The first rounds are walked one by one. Then `induction` is tried, which covers all the rest with one more walk. Where
that finds no proof, the rounds go on being walked one by one, as far as that is feasible.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from shapez3.control.induction import Loop, Round, by_induction, require_alike
from shapez3.control.invariants import NoInvariantError, carried_on, is_unchanged, like
from shapez3.control.speculation import speculate
from shapez3.shape_rules.reshaping import concatenated, reshaped
from shapez3.symbolic import Truth, negate
from shapez3.trace.tensor import Tensor
from shapez3.trace.tracer import assuming, branch, known, limit


def run_loop(loop: Loop, state: Sequence[Any]) -> list[Any]:
    """The state after the last round, then what the rounds emit, stacked. A loop that emits runs at least once."""
    rounds = [Round(True, state, ())]  # what stands before the first, then each that was walked
    forks = steady_rounds = 0
    is_steady = has_tried = False
    while True:
        number, last = len(rounds) - 1, rounds[-1]
        reached = last.goes_on & (loop.most > number)
        if known(negate(reached)):
            break
        if number and (is_steady or not has_tried) and loop.wants_induction(number, is_steady):
            has_tried = True
            with suppress(NoInvariantError):
                return by_induction(loop, last, number, is_steady)
        if reason := loop.reason_to_stop(number, forks):
            limit(negate(reached), "not-followed", reason, "narrow the dims that decide how many rounds it runs")
            break
        loop.liveness.start_round()
        if known(reached):
            later = loop.step(number, last.state)
        elif skippable := _if_it_changes_nothing(loop, number, last, reached):
            later = skippable
        elif branch(reached):
            later, forks = loop.step(number, last.state), forks + 1
        else:
            break
        keeps = loop.shares_state and is_unchanged(last.state, later.state)
        steady_rounds += keeps
        is_steady = keeps and loop.liveness.is_steady(last.state, later.state, steady_rounds)
        if number:
            require_alike(rounds[1], later)
        rounds.append(later)
    return [*rounds[-1].state, *map(_stacked, zip(*(each.emitted for each in rounds[1:])))]


def _if_it_changes_nothing(loop: Loop, number: int, last: Round, reached: Truth) -> Round | None:
    """A round that may not run needs no fork, if the state is like what it was before."""
    if not loop.shares_state:
        return None
    with speculate() as attempt:
        later = assuming(reached, partial(loop.step, number, last.state), is_round=True)
        if later is None:
            attempt.keep()
            return Round(False, last.state, ())
        if later.emitted or not is_unchanged(last.state, later.state):
            return None
        attempt.keep()
    state = [carried_on(old, new) for old, new in zip(last.state, later.state)]
    loop.liveness.may_skip(last.state, later.state, state)
    return later._replace(state=state)


def _stacked(parts: Sequence[Tensor]) -> Tensor:
    shape = parts[0].shape
    content = concatenated([reshaped(part, (1, *shape)) for part in parts], 0).content if parts[0].content else None
    return like(parts[-1], (len(parts), *shape), content)
