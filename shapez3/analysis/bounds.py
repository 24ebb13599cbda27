"""For exactly which values of the dims is the graph valid?"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from shapez3.analysis.notices import warnings_of
from shapez3.analysis.refuting import doubt_finding, first_failure
from shapez3.analysis.replay import at_point
from shapez3.analysis.results import BoundsResult, Clause, Extent, Finding
from shapez3.analysis.shapes import out_of_time
from shapez3.analysis.study import Study, within_limits
from shapez3.analysis.valid.condition import ValidSet, valid_set
from shapez3.analysis.valid.extents import Undecided, example, extent, within
from shapez3.analysis.valid.fixes import proved_fix
from shapez3.analysis.valid.phrases import Phrase
from shapez3.graph.clock import Clock, OutOfTime
from shapez3.graph.program import Program
from shapez3.solver.search import GLANCE, THOROUGH
from shapez3.symbolic import all_of, negate
from shapez3.symbolic.compiling import PortableTest

_MOST_DOUBTS = 5


@within_limits()
def bounds(program: Program, timeout: float | None = None) -> BoundsResult:
    clock = Clock(timeout)
    try:
        return _bounds(Study(program, clock))
    except OutOfTime:
        return BoundsResult(program.file, "False", exact=False, findings=(out_of_time(clock),))


def _bounds(study: Study) -> BoundsResult:
    graph, solver = study.graph, study.solver
    valid = valid_set(study, THOROUGH)
    truth = valid.phrase.truth
    result = BoundsResult(
        study.program.file,
        valid.phrase.text,
        valid.exact,
        valid.necessary.text,
        any_valid=not (valid.exact and truth is False),
        findings=_reasons(study, valid),
        warnings=warnings_of(study),
        domain=study.domain_text,
        test=PortableTest(truth & graph.domain, {dim.name: (dim.low, dim.high) for dim in graph.dims}),
    )
    if truth is False:
        return result
    extents: dict[str, Extent] = {}
    for dim in graph.dims:
        with suppress(Undecided):
            if (start := example(solver, truth)) is not None:
                extents[dim.name] = extent(solver, truth, dim, start)
    dims = {dim.name: extents.get(dim.name) or Extent(dim.low, dim.high, dim.step, dim.choices) for dim in graph.dims}
    box = all_of(within(graph.sizes[name], reach) for name, reach in dims.items())
    return replace(
        result,
        dims=dims,
        tight=len(extents) == len(dims),
        box=solver.example(box & negate(truth)).impossible,
        clauses=tuple(_imposed(study, clause, valid.phrase, dims) for clause in valid.phrase.clauses),
        fix=proved_fix(solver, valid.phrase),
    )


def _reasons(study: Study, valid: ValidSet) -> tuple[Finding, ...]:
    if valid.exact:
        found = first_failure(study)[0] if valid.phrase.truth is False else None
        return (found,) if found else ()
    if study.doubts:
        return tuple(doubt_finding(study, doubt) for doubt in study.doubts[:_MOST_DOUBTS])
    message = "the exact condition is too long to print, or too hard for the solver"
    return (Finding("undecided", None, None, message, hint="give the dims upper limits, or pin some with --dim"),)


def _imposed(study: Study, clause: Phrase, whole: Phrase, dims: dict[str, Extent]) -> Clause:
    """Blames the first node that fails where only this clause does, at sizes that are not just too small."""
    broken = negate(clause.truth) & all_of(other.truth for other in whole.clauses if other is not clause)
    sizes = study.graph.sizes
    ample = all_of(sizes[name] >= min(reach.min + 64, reach.max or reach.min) for name, reach in dims.items())
    large = all_of(sizes[name] >= reach.min for name, reach in dims.items())
    for condition in (broken & ample, broken & large, broken):
        if (point := study.solver.smallest(condition, 4 * GLANCE).point) is not None:
            value = at_point(study.graph, point)
            failing = (each for each in study.failures if value(each.certain) is True)
            doubted = (each for each in study.doubts if value(each.possible) is not False)
            if failure := next(failing, None) or next(doubted, None):
                node = failure.obligation.node
                return Clause(clause.text, node.name, node.op, node.location)
    return Clause(clause.text)
