"""For exactly which values of the dims is the graph valid?"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from shapez3.analysis.confirming import doubt_of_failures, doubt_of_proof
from shapez3.analysis.counterexamples import doubt_finding, first_failure
from shapez3.analysis.evaluable import evaluable
from shapez3.analysis.replay import at_point
from shapez3.analysis.session import Session, within_limits
from shapez3.analysis.shapes import out_of_time
from shapez3.analysis.valid.condition import ValidSet, independent, valid_set
from shapez3.analysis.valid.extents import Undecided, example, extent, restricted, within
from shapez3.analysis.valid.fixes import proved_fix
from shapez3.analysis.valid.phrases import ALWAYS, Phrase
from shapez3.analysis.warnings import warnings_of
from shapez3.results.data import BoundsResult, Clause, Extent, Finding
from shapez3.solver.search import GLANCE, MODERATE, THOROUGH, Solver
from shapez3.symbolic import Size, Truth, all_of, mask_of, negate, show
from shapez3.symbolic.compiling import PortableTest
from shapez3.symbolic.logic import conjuncts
from shapez3.trace.clock import Clock, OutOfTime
from shapez3.trace.program import Program

_MOST_DOUBTS = 5


@within_limits()
def bounds(program: Program, timeout: float | None = None) -> BoundsResult:
    clock = Clock(timeout)
    try:
        session = Session(program, clock)
        return bounds_of(session, valid_set(session, THOROUGH))
    except OutOfTime:
        return BoundsResult(program.file, "False", exact=False, findings=(out_of_time(clock),))


def bounds_of(session: Session, valid: ValidSet) -> BoundsResult:
    graph, solver = session.graph, session.solver
    truth, doubt = valid.phrase.truth, None
    if session.program.confirm:
        if truth is not False and (doubt := doubt_of_proof(session, truth)):
            return BoundsResult(session.program.file, "False", False, findings=(doubt,), domain=session.domain_text)
        if doubt := doubt_of_failures(session):
            valid = replace(valid, exact=False, necessary=ALWAYS)
    result = BoundsResult(
        session.program.file,
        valid.phrase.text,
        valid.exact,
        valid.necessary.text,
        any_valid=not (valid.exact and truth is False),
        findings=(doubt,) if doubt else _reasons(session, valid),
        warnings=warnings_of(session),
        domain=session.domain_text,
        horizon=session.horizon,
        fix_style=session.program.fix_style,
        test=PortableTest(
            truth & graph.domain, {dim.name: (dim.low, dim.high, dim.step) for dim in graph.dims}, session.derived
        ),
    )
    if truth is False:
        return result
    # Groups of dims that nothing links are solved apart: together they would take far more than their sum.
    groups = independent([*conjuncts(truth), *solver.domain])
    extents: dict[str, Extent] = {}
    is_satisfied = all(solver.example(group, 2 * MODERATE).point is not None for group in groups)
    for dim in graph.dims if is_satisfied else ():
        own = _linked(groups, graph.sizes[dim.name])
        part = restricted(solver, own, graph.sizes[dim.name])
        with suppress(Undecided):
            if (start := example(part, own)) is not None:
                extents[dim.name] = extent(part, own, dim, start)
    dims = {dim.name: extents.get(dim.name) or Extent(dim.low, dim.high, dim.step, dim.choices) for dim in graph.dims}
    box = [within(graph.sizes[name], reach) for name, reach in dims.items()]
    assumed = _cutting_assumptions(session, box)
    return replace(
        result,
        dims=dims,
        assumed=assumed,
        tight=len(extents) == len(dims),
        box=not assumed and all(solver.example(_linked(box, group) & negate(group)).impossible for group in groups),
        clauses=tuple(_imposed(session, clause, valid.phrase, dims, groups) for clause in valid.phrase.clauses),
        fix=proved_fix(session, valid.phrase),
    )


def _cutting_assumptions(session: Session, box: Sequence[Truth]) -> tuple[str, ...]:
    """Those that are not proved to hold all over the box, as Python over the free dims."""
    if not session.graph.assumptions:
        return ()
    solver = Solver(replace(session.graph, assumptions=()), session.clock)
    conditions = (each.condition for each in session.graph.assumptions)
    cutting = [each for each in conditions if not solver.example(_linked(box, each) & negate(each)).impossible]
    return tuple(evaluable(show(each), each, solver) for each in cutting)


def _linked(conditions: Iterable[Truth], value: Size | Truth) -> Truth:
    return all_of(condition for condition in conditions if mask_of(condition) & mask_of(value))


def _reasons(session: Session, valid: ValidSet) -> tuple[Finding, ...]:
    if valid.exact:
        found = first_failure(session)[0] if valid.phrase.truth is False else None
        return (found,) if found else ()
    if session.doubts:
        return tuple(doubt_finding(session, doubt) for doubt in session.doubts[:_MOST_DOUBTS])
    message = "the exact condition is too long to print, or too hard for the solver"
    return (Finding("undecided", None, None, message, hint="give the dims upper limits, or pin some with --dim"),)


def _imposed(
    session: Session, clause: Phrase, whole: Phrase, dims: dict[str, Extent], groups: Sequence[Truth]
) -> Clause:
    """Find the node that needs a clause: the first to fail where only that clause does, at ample sizes if possible."""
    group, sizes = _linked(groups, clause.truth), session.graph.sizes
    broken = negate(clause.truth) & _linked((other.truth for other in whole.clauses if other is not clause), group)
    own = {name: reach for name, reach in dims.items() if mask_of(sizes[name]) & mask_of(group)}
    ample = all_of(sizes[name] >= min(reach.min + 64, reach.max or reach.min) for name, reach in own.items())
    large = all_of(sizes[name] >= reach.min for name, reach in own.items())
    solver = restricted(session.solver, group)
    # The other groups stand at valid sizes, so that no node fails for them.
    elsewhere = {name: reach.min for name, reach in dims.items()}
    for other in groups:
        elsewhere |= session.solver.example(other, 2 * MODERATE).point or {}
    for condition in (broken & ample, broken & large, broken):
        if (point := solver.smallest(condition, 4 * GLANCE).point) is not None:
            value = at_point(session.graph, {**elsewhere, **point})
            failing = (each for each in session.failures if value(each.certain) is True)
            doubted = (each for each in session.doubts if value(each.possible) is not False)
            if failure := next(failing, None) or next(doubted, None):
                node = failure.obligation.node
                return Clause(clause.text, node.name, node.op, node.location)
    return Clause(clause.text)
