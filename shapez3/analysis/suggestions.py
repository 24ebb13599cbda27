"""What a refutation adds about the sizes that do work, where that comes cheaply."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from shapez3.analysis.evaluable import evaluable
from shapez3.analysis.session import Session
from shapez3.analysis.valid.condition import valid_set
from shapez3.analysis.valid.extents import Undecided, example, lowest
from shapez3.analysis.valid.fixes import on_multiples, padding_multiples, proved_fix
from shapez3.analysis.valid.phrases import conjoin, spoken
from shapez3.results.data import Advice
from shapez3.solver.search import MODERATE, OutOfEffort
from shapez3.symbolic import Size, Truth, all_of, any_of, evaluate, mask_of, negate, symbols_in
from shapez3.symbolic.evaluation import parts
from shapez3.symbolic.logic import conjuncts
from shapez3.symbolic.printing import printable
from shapez3.trace.diagnostics import InputError
from shapez3.trace.program import Dim, Variant

_EFFORT = MODERATE // 4
_ALLOWANCE = 3 * MODERATE
_MOST_STEPS = 3000
_LONGEST_CONDITION = 160


def unpinned(session: Session) -> Session | None:
    """The study with its pinned dims free again, which shows where their sizes went and what lies near them."""
    program = session.program
    dims = [_released(dim, program.pinned.get(dim.name, dim)) for dim in program.dims]
    try:
        return Session(Variant(program, dims), session.clock)
    except InputError:  # a size that must be a constant, such as an exponent
        return None


def advice_for(session: Session, counterexample: Mapping[str, int], pinned: Sequence[str]) -> Advice | None:
    if len(parts([session.fails])) <= _MOST_STEPS:
        with suppress(OutOfEffort), session.solver.allowing(_ALLOWANCE):
            return _advice(session, counterexample, pinned)
        with suppress(OutOfEffort), session.solver.allowing(MODERATE):
            return _multiples_alone(session, pinned)
    return None


def _multiples_alone(session: Session, pinned: Sequence[str]) -> Advice | None:
    """Where the exact condition is too hard to find, multiples that work may not be."""
    needed = conjuncts(negate(session.fails))
    if session.doubts or not all(map(printable, needed)):
        return None
    phrase = on_multiples(session.solver, conjoin(map(spoken, needed)))
    if phrase is None:
        return None
    fix = None if pinned else proved_fix(session, phrase)
    text = evaluable(phrase.text, phrase.truth, session.solver)
    return Advice(text, False, fix, multiples=padding_multiples(session.solver, phrase))


def _advice(session: Session, counterexample: Mapping[str, int], pinned: Sequence[str]) -> Advice | None:
    valid = valid_set(session, _EFFORT, wrapping=False)
    phrase, solver = valid.phrase, session.solver
    if len(phrase.text) > _LONGEST_CONDITION and (simpler := on_multiples(solver, phrase)):
        phrase, valid = simpler, replace(valid, exact=False)
    necessary = valid.necessary.text if len(valid.necessary.text) <= _LONGEST_CONDITION else "True"
    advice = Advice(phrase.text, valid.exact, multiples=padding_multiples(solver, phrase), necessary=necessary)
    if phrase.truth is False:
        return replace(advice, data=_data_to_blame(session) if valid.exact else ())
    if pinned:
        below, above = (_nearest(session, phrase.truth, counterexample, pinned, way) for way in (-1, 1))
        return replace(advice, below=below, above=above)
    coupled = symbols_in(*(each.truth for each in phrase.clauses if mask_of(each.truth).bit_count() > 1))
    point = solver.smallest(phrase.truth, _EFFORT).point if coupled else None
    is_telling = point is not None and any(point[symbol.name] > symbol.low + 1 for symbol in coupled)
    smallest = {symbol.name: point[symbol.name] for symbol in coupled} if point and is_telling else None
    return replace(advice, fix=proved_fix(session, phrase), example=smallest)


def _data_to_blame(session: Session) -> tuple[str, ...]:
    """What data decides in the failures, if some size fails only for some data."""
    on_data = {
        failure: [each.what for each in session.graph.data_symbols_in(failure.real) if not each.is_position]
        for failure in session.failures
        if failure.certain is not False
    }
    whatever = any_of(failure.certain for failure, causes in on_data.items() if not causes)
    causes = dict.fromkeys(cause for causes in on_data.values() for cause in causes)
    return () if session.solver.example(negate(whatever), _EFFORT).impossible else tuple(causes)


def _released(dim: Dim, declared: Dim) -> Dim:
    """A pinned dim as the file declares it; or, if that leaves the pinned value out, over a range around it."""
    value, low, high = dim.low, declared.low, declared.high
    fits = value in declared.choices if declared.choices else (value - low) % declared.step == 0
    if dim is declared or (fits and low <= value and (high is None or value <= high)):
        return declared
    return Dim(dim.name, min(low, value), None if high is None else max(high, 2 * value), location=dim.location)


def _nearest(
    session: Session, valid: Truth, point: Mapping[str, int], pinned: Sequence[str], way: int
) -> dict[str, int] | None:
    """The valid sizes nearest to the pinned ones on one side, with the other dims as in the counterexample."""
    sizes = session.graph.sizes
    moves = [way * (sizes[name] - point[name]) for name in pinned]
    still = all_of(size == point[name] for name, size in sizes.items() if name not in pinned)
    condition = valid & still & all_of(move >= 0 for move in moves)
    distance: Size = sum(moves)
    with suppress(Undecided):
        if (start := example(session.solver, condition)) is not None:
            best = lowest(session.solver, condition, distance, start, 0)
            shown = {*pinned, *(symbol.name for symbol in symbols_in(valid))}
            return {name: best[name] for name in sizes if name in shown} if evaluate(distance, best) else None
    return None
