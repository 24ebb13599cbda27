"""Everything that a report shows of a graph, from one trace."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial

from shapez3.analysis.check import check_of
from shapez3.analysis.cost import cost_of
from shapez3.analysis.report_model.catalogue import Catalogue
from shapez3.analysis.report_model.data import PathCost, PathEntry, ReportModel, Sizes, ValidSizes
from shapez3.analysis.report_model.flow import Flow, output_nodes
from shapez3.analysis.report_model.hazards import Hazards
from shapez3.analysis.report_model.terms import TermTable
from shapez3.analysis.report_model.views import drawing_of
from shapez3.analysis.session import Session, within_limits
from shapez3.analysis.shapes import described
from shapez3.analysis.valid.condition import valid_set
from shapez3.results.data import CheckResult
from shapez3.solver.search import MODERATE
from shapez3.symbolic import Atom, Size, any_of, mask_of, negate, substitute
from shapez3.trace.clock import Clock, OutOfTime
from shapez3.trace.costs import Account
from shapez3.trace.program import Program
from shapez3.trace.record import Path


@within_limits()
def report_model(program: Program, timeout: float | None = None) -> ReportModel:
    clock = Clock(timeout)
    traced = cache(partial(Session, program, clock))
    result = ReportModel(check_of(program, clock, traced))
    with suppress(OutOfTime):
        for fuller in _stages(traced(), result.check):
            result = fuller
    return result


def _stages(session: Session, check: CheckResult) -> Iterator[ReportModel]:
    """Ever fuller models. The cheapest parts come first, as running out of time keeps those that are done."""
    graph, table = session.graph, TermTable(session.graph)
    result = _explorable(session, check, table)
    yield result
    valid = valid_set(session, MODERATE)
    example = session.solver.smallest(valid.phrase.truth).point
    yield (result := replace(result, valid=ValidSizes(valid.phrase.text, valid.exact, example)))
    cost, sizes = cost_of(session, "op"), result.sizes
    assert sizes
    paths = tuple(replace(entry, costs=_costs(session, path, table)) for entry, path in zip(sizes.paths, graph.paths))
    # With nothing to mend, the size at which the model costs most says more than the smallest does.
    worst = cost.flops.at if cost.flops and not session.open_dims else None
    sizes = replace(sizes, paths=paths, start=check.counterexample or worst or sizes.start)
    yield replace(result, cost=cost, sizes=sizes, terms=table.terms, finished=True)


def _explorable(session: Session, check: CheckResult, table: TermTable) -> ReportModel:
    graph = session.graph
    flow = Flow(graph, check.findings)
    catalogue = Catalogue(graph, flow.path, table)
    hazards = Hazards(session, check, catalogue, table)
    orders = (map(catalogue.node_number, (*path.nodes, *output_nodes(path))) for path in graph.paths)
    sizes = Sizes(
        tuple(graph.dims),
        tuple(dim.name for dim in graph.dims if dim.name in session.open_dims),
        tuple((table.ref(negate(each.condition)), each.text) for each in graph.assumptions),
        hazards.all(),
        tuple(PathEntry(table.ref(path.path_condition), tuple(order)) for path, order in zip(graph.paths, orders)),
        check.counterexample or session.solver.smallest(True).point or {dim.name: dim.low for dim in graph.dims},
    )
    shown = {size for path in graph.paths for tensor in path.makers() for size in tensor.shape}
    return ReportModel(
        check,
        drawing_of(graph, check.findings, flow, catalogue),
        sizes,
        hazards.subjects(),
        tuple(catalogue.nodes),
        catalogue.rows,
        catalogue.locations,
        table.terms,
        table.texts,
        tuple((each.symbol.name, described(each)) for each in graph.data_symbols_in(*shown)),
    )


def _costs(session: Session, path: Path, table: TermTable) -> Mapping[str, PathCost]:
    if not (path.complete or path.given_up):
        return {}
    account = Account(path)
    sizes = {
        "flops": [account.flops],
        "bytes_moved": [account.bytes_moved],
        "parameters": [account.parameters],
        "peak_bytes": [account.parameter_bytes + size for size in account.peaks],
    }
    return {
        measure: PathCost(
            tuple(map(table.ref, each)),
            not path.complete or bool(account.leaves_out(measure)) or _may_fall(session, path, each, table.rounds),
            measure == "peak_bytes" and not account.peak_is_exact,
        )
        for measure, each in sizes.items()
    }


def _may_fall(session: Session, path: Path, sizes: Sequence[Size], rounds: Sequence[Atom]) -> bool:
    """The page takes a cost at the last round of a loop, which is its greatest only if it never falls."""
    falls = any_of(
        (substitute(size, {each: each.expr + 1}) < size) & (high is None or each.expr < high)
        for each in rounds
        for high in [session.graph.data_symbols[each].high]
        for size in sizes
        if mask_of(size) & each.mask
    )
    return falls is not False and not session.solver.example(falls & path.path_condition, MODERATE).impossible
