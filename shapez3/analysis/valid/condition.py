"""From where a graph fails to a short condition for where it does not."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from shapez3.analysis.evaluable import evaluable
from shapez3.analysis.session import Session
from shapez3.analysis.valid.one_dim import fit
from shapez3.analysis.valid.phrases import ALWAYS, NEVER, Phrase, conjoin, shortest, spoken
from shapez3.analysis.valid.several_dims import Learner
from shapez3.analysis.valid.vocabulary import may_divide_by_zero
from shapez3.analysis.wraps import before_wrapping
from shapez3.solver.search import GLANCE, Solver
from shapez3.symbolic import (
    Atom,
    Cond,
    Expr,
    Truth,
    all_of,
    any_of,
    mask_of,
    maximum,
    negate,
    substitute,
    symbols_in,
    weight,
)
from shapez3.symbolic.compiling import compile_test
from shapez3.symbolic.evaluation import parts
from shapez3.symbolic.logic import conjuncts
from shapez3.symbolic.printing import printable
from shapez3.trace.record import Graph

_PROBES = 600
_LONG = 60  # characters


@dataclass(frozen=True, slots=True, eq=False)
class ValidSet:
    """Among the allowed values, the graph is valid where `phrase` holds; if `exact`, only there."""

    phrase: Phrase
    exact: bool
    necessary: Phrase = ALWAYS  # where it is not exact: elsewhere the graph certainly fails


def valid_set(session: Session, effort: int, *, wrapping: bool = True) -> ValidSet:
    """Describe where the graph is valid. Without `wrapping`, leave out sizes at which an integer has wrapped round."""
    solver = session.solver
    may_fail = any_of(for_some_data(session.graph, doubt.possible) for doubt in session.doubts)
    whole = negate(session.fails | may_fail)
    kept = whole if wrapping else before_wrapping(whole)
    needed = conjuncts(kept)
    described = [_described(solver, group, effort) for group in independent(needed)]
    phrase = _evaluable(solver, conjoin(each.phrase for each in described))
    exact = not session.doubts and all(each.exact for each in described)
    exact = exact and (kept is whole or solver.example(whole & negate(kept), GLANCE).impossible)
    if solver.example(phrase.truth, effort).impossible:
        phrase, exact = NEVER, solver.example(negate(session.fails), effort).impossible
    if exact or not session.doubts or kept is not whole:
        return ValidSet(phrase, exact)
    certain = [_described(solver, group, effort) for group in independent(conjuncts(negate(session.fails)))]
    return ValidSet(phrase, False, _evaluable(solver, conjoin(each.phrase for each in certain if each.exact)))


def _evaluable(solver: Solver, phrase: Phrase) -> Phrase:
    return replace(phrase, text=evaluable(phrase.text, phrase.truth, solver))


def short_form(session: Session, effort: int) -> Truth:
    """Where the graph is not certain to fail, in as few terms as can be proved."""
    groups = independent(conjuncts(negate(session.fails)))
    described = [_described(session.solver, group, effort) for group in groups]
    return all_of(each.phrase.truth if each.exact else group for group, each in zip(groups, described))


def in_words(solver: Solver, condition: Truth, effort: int) -> ValidSet:
    """Any condition on the dims, in as few terms as can be proved."""
    described = [_described(solver, group, effort) for group in independent(conjuncts(condition))]
    phrase = _evaluable(solver, conjoin(each.phrase for each in described))
    return ValidSet(phrase, all(each.exact for each in described))


def for_some_data(graph: Graph, condition: Truth) -> Truth:
    """A condition on the dims alone that holds wherever some values of the data symbols satisfy this one."""
    if isinstance(condition, bool) or not (data_symbols := graph.data_symbols_in(condition)):
        return condition
    if condition.op in ("and", "or"):
        return (all_of if condition.op == "and" else any_of)(for_some_data(graph, each) for each in condition.args)
    newest, form = data_symbols[-1], condition.args[0]
    slope = dict(form.terms).get((newest.symbol.serial,), 0)
    rest = form - slope * newest.symbol.expr
    end = newest.high if slope > 0 else newest.low
    if condition.op != "ge" or end is None or (isinstance(rest, Expr) and rest.mask & newest.symbol.mask):
        return True
    return for_some_data(graph, rest + slope * (end if newest.low is None else maximum(end, newest.low)) >= 0)


def independent(conditions: Iterable[Truth]) -> list[Truth]:
    """The conditions, joined into groups that share no dim, in the order of the dims."""
    groups: dict[int, list[Truth]] = {}
    for condition in conditions:
        mask, members = mask_of(condition), [condition]
        for other in [other for other in groups if other & mask]:
            mask, members = mask | other, groups.pop(other) + members
        groups[mask] = members
    return [all_of(groups[mask]) for mask in sorted(groups, key=lambda mask: mask & -mask)]


def _described(solver: Solver, condition: Truth, effort: int) -> ValidSet:
    if isinstance(condition, bool):
        return ValidSet(spoken(condition), True)
    if solver.example(negate(condition), min(effort, 4 * GLANCE)).impossible:
        return ValidSet(ALWAYS, True)
    symbols = symbols_in(condition)
    if len(symbols) == 1 and (words := fit(solver, condition, symbols[0], effort)):
        own = _verbatim(solver, condition)
        if own and min(len(words.text), len(own.text)) > _LONG:
            own = _verbatim(solver, all_of(_without_implied(solver, condition)))
        return ValidSet(shortest([words, own]) or words, True)
    valid = _valid_point(solver, condition, symbols)
    if valid is None:
        answer = solver.example(condition, effort)
        if answer.point is None:
            return ValidSet(NEVER, True) if answer.settled else _as_it_stands(solver, condition, NEVER)
        valid = answer.point
    own_words = [fit(solver, _about(condition, symbol), symbol, effort) for symbol in symbols if len(symbols) > 1]
    learner = Learner(solver, condition, [each for words in own_words if words for each in words.clauses], effort)
    if words := learner.learn(valid):
        return ValidSet(_guarded(solver, words), True)
    if len(groups := independent(_without_implied(solver, condition))) > 1:
        described = [_described(solver, group, effort) for group in groups]
        return ValidSet(conjoin(each.phrase for each in described), all(each.exact for each in described))
    return _as_it_stands(solver, all_of(groups), learner.sufficient or _grown(solver, condition, valid))


def _about(condition: Cond, symbol: Atom) -> Truth:
    return all_of(part for part in conjuncts(condition) if mask_of(part) == symbol.mask)


def _valid_point(solver: Solver, condition: Cond, symbols: list[Atom]) -> Mapping[str, int] | None:
    """Look for a valid point with equal dims. Square images are the likeliest to work, and a solver may miss them."""
    if len(symbols) < 2:
        return None
    whole = all_of((condition, *solver.domain))
    every = symbols_in(whole)
    holds = compile_test(whole, every)
    for size in range(_PROBES):
        values = [int(min(max(size, symbol.low), symbol.high)) for symbol in every]
        if holds(*values):
            return {symbol.name: value for symbol, value in zip(every, values)}
    return None


def _without_implied(solver: Solver, condition: Cond) -> list[Truth]:
    kept: list[Truth] = []
    for part in sorted(conjuncts(condition), key=lambda part: weight(part)):
        if not solver.example(all_of(kept) & negate(part), GLANCE).impossible:
            kept.append(part)
    return kept


def _verbatim(solver: Solver, condition: Truth) -> Phrase | None:
    if not printable(condition):
        return None
    clauses = sorted(conjuncts(condition), key=may_divide_by_zero)
    return _guarded(solver, conjoin(map(spoken, clauses)))


def _guarded(solver: Solver, phrase: Phrase) -> Phrase:
    """Put a test of each divisor before the clause that divides by it, unless an earlier clause keeps it from 0."""
    clauses: list[Phrase] = []
    for clause in phrase.clauses:
        for term in parts([clause.truth]) if may_divide_by_zero(clause.truth) else ():
            if isinstance(term, Atom) and term.op in ("div", "mod"):
                zero = term.args[1] == 0
                reached = not solver.example(conjoin(clauses).truth & zero, GLANCE).impossible
                if reached and solver.example(phrase.truth & zero, GLANCE).impossible:
                    clauses.append(spoken(negate(zero)))
        clauses.append(clause)
    return conjoin(clauses)


def _as_it_stands(solver: Solver, condition: Truth, sufficient: Phrase) -> ValidSet:
    words = _verbatim(solver, condition)
    return ValidSet(words or sufficient, words is not None)


def _grown(solver: Solver, condition: Cond, valid: Mapping[str, int]) -> Phrase:
    """A sufficient condition: one valid point, widened along each dim as far as that can be proved."""
    point = {symbol: valid.get(symbol.name, int(symbol.low)) for symbol in symbols_in(condition)}
    sides = {symbol: Phrase(f"{symbol.name} == {value}", symbol.expr == value) for symbol, value in point.items()}
    for symbol in point:
        others = {other: value for other, value in point.items() if other is not symbol}
        wider = sides | {symbol: fit(solver, substitute(condition, others), symbol, GLANCE) or sides[symbol]}
        if solver.example(conjoin(wider.values()).truth & negate(condition)).impossible:
            sides = wider
    return conjoin(sides.values())
