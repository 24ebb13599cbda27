"""Everything that a report shows of a graph, from one trace."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from functools import cache, partial

from shapez3.analysis.check import check_of
from shapez3.analysis.cost import cost_of
from shapez3.analysis.report_model.curves import curves_of
from shapez3.analysis.report_model.data import ReportModel, Row
from shapez3.analysis.report_model.size_map import size_map_of
from shapez3.analysis.report_model.views import drawing_of
from shapez3.analysis.session import Session, within_limits
from shapez3.analysis.shapes import ShapeMerger, described
from shapez3.trace.clock import Clock, OutOfTime
from shapez3.trace.program import Program


@within_limits()
def report_model(program: Program, timeout: float | None = None) -> ReportModel:
    clock = Clock(timeout)
    traced = cache(partial(Session, program, clock))
    result = ReportModel(check_of(program, clock, traced))
    # The cheapest parts come first, as running out of time keeps those that are done.
    with suppress(OutOfTime):
        session = traced()
        result = replace(result, drawing=drawing_of(session.graph, result.check.findings))
        result = _with_tensors(result, session)
        result = replace(result, size_map=size_map_of(session, result.check.counterexample))
        result = replace(result, cost=(cost := cost_of(session, "op")))
        result = replace(result, curves=curves_of(session, cost), finished=True)
    return result


def _with_tensors(result: ReportModel, session: Session) -> ReportModel:
    merger = ShapeMerger(session)
    ops: dict[str, str] = {}
    for path in session.graph.paths:
        makers = path.makers()
        ops |= {name: makers[tensor].op for name, tensor in path.tensors.items() if tensor in makers}
    shapes = merger.shapes(lambda path: path.tensors)
    return replace(
        result,
        tensors=tuple(Row(name, ops.get(name, ""), each.dtype, each.text) for name, each in shapes.items()),
        unknowns=tuple((each.symbol.name, described(each)) for each in session.graph.data_symbols_in(*merger.sizes)),
    )
