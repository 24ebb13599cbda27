"""A condition on one dim, in short words: sample it, describe the samples, and sample again where that is wrong."""

from __future__ import annotations

from bisect import bisect_left

from shapez3.analysis.valid.patterns import describe
from shapez3.analysis.valid.phrases import Phrase, spoken
from shapez3.solver.search import Solver
from shapez3.symbolic import Atom, Truth, all_of, negate
from shapez3.symbolic.closed_forms import cycle
from shapez3.symbolic.compiling import compile_test

_ROUNDS = 8
_NARROWEST_WINDOW, _WIDEST_WINDOW = 1100, 20_000


def fit(solver: Solver, condition: Truth, symbol: Atom, effort: int) -> Phrase | None:
    """Words that are proved to mean the condition, for the allowed values of its one symbol."""
    if isinstance(condition, bool):
        return spoken(condition)
    axis = solver.values_of(symbol) or ()
    own_domain = all_of(part for part in solver.domain if not isinstance(part, bool) and part.mask == symbol.mask)
    is_allowed, holds = compile_test(own_domain, [symbol]), compile_test(condition, [symbol])
    likely_period = cycle(condition)
    width = min(max(4 * likely_period, _NARROWEST_WINDOW), _WIDEST_WINDOW)
    marks: dict[int, bool] = {}
    place = 0
    for _ in range(_ROUNDS):
        window = axis[max(0, place - width) : place + width]
        marks = dict(sorted((marks | {value: holds(value) for value in window if is_allowed(value)}).items()))
        guess = describe(symbol, marks, likely_period)
        if guess is None or len(axis) <= width:
            return guess if guess is None or _agrees(guess, symbol, marks) else None
        differs = (condition & negate(guess.truth)) | (negate(condition) & guess.truth)
        answer = solver.smallest(differs, effort)
        if answer.point is None:
            return guess if answer.settled else None
        place = bisect_left(axis, answer.point[symbol.name])
    return None


def _agrees(guess: Phrase, symbol: Atom, marks: dict[int, bool]) -> bool:
    holds = compile_test(guess.truth, [symbol])
    return all(holds(value) == inside for value, inside in marks.items())
