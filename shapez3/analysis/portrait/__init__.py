"""Everything that a report shows of a graph, from one trace."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from functools import cache, partial

from shapez3.analysis.check import check_of
from shapez3.analysis.cost import cost_of
from shapez3.analysis.portrait.curves import curves_of
from shapez3.analysis.portrait.data import Portrait, Row
from shapez3.analysis.portrait.size_map import size_map_of
from shapez3.analysis.portrait.views import drawing_of
from shapez3.analysis.shapes import ShapeMerger, described
from shapez3.analysis.study import Study, within_limits
from shapez3.graph.clock import Clock, OutOfTime
from shapez3.graph.program import Program


@within_limits()
def portrait(program: Program, timeout: float | None = None) -> Portrait:
    clock = Clock(timeout)
    traced = cache(partial(Study, program, clock))
    result = Portrait(check_of(program, clock, traced))
    # The cheapest parts come first, as running out of time keeps those that are done.
    with suppress(OutOfTime):
        study = traced()
        result = replace(result, drawing=drawing_of(study.graph, result.check.findings))
        result = _with_tensors(result, study)
        result = replace(result, size_map=size_map_of(study, result.check.counterexample))
        result = replace(result, cost=(cost := cost_of(study, "op")))
        result = replace(result, curves=curves_of(study, cost), finished=True)
    return result


def _with_tensors(result: Portrait, study: Study) -> Portrait:
    merger = ShapeMerger(study)
    ops: dict[str, str] = {}
    for case in study.graph.cases:
        makers = case.makers()
        ops |= {name: makers[tensor].op for name, tensor in case.tensors.items() if tensor in makers}
    shapes = merger.shapes(lambda case: case.tensors)
    return replace(
        result,
        tensors=tuple(Row(name, ops.get(name, ""), each.dtype, each.text) for name, each in shapes.items()),
        unknowns=tuple((each.symbol.name, described(each)) for each in study.graph.unknowns_in(*merger.sizes)),
    )
