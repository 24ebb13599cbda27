"""The ways in which a graph can fail, as conditions that can be evaluated at one size with no solver."""

from __future__ import annotations

from collections.abc import Iterator
from string import Formatter

from shapez3.analysis.counterexamples import doubt_finding, fault_of
from shapez3.analysis.failures import Failure
from shapez3.analysis.replay import at_point
from shapez3.analysis.report_model.catalogue import Catalogue
from shapez3.analysis.report_model.data import Hazard, Ref
from shapez3.analysis.report_model.flow import nodes_meant
from shapez3.analysis.report_model.terms import TermTable
from shapez3.analysis.session import Session
from shapez3.analysis.valid.condition import for_some_data
from shapez3.results.data import CheckResult, Finding
from shapez3.symbolic import Cond, Expr, Truth, all_of
from shapez3.trace.diagnostics import Notice
from shapez3.trace.record import Obligation
from shapez3.trace.tensor import Tensor

_UNCONFIRMED = "the rules expect a failure here, but no run has confirmed it"


class Hazards:
    """They never claim more than `check` did, which also replays failures and may call the model itself."""

    def __init__(self, session: Session, check: CheckResult, catalogue: Catalogue, table: TermTable) -> None:
        self._session, self._check, self._catalogue, self._table = session, check, catalogue, table
        self._graph = session.graph
        self._places = {node: (path, n) for path in self._graph.paths for n, node in enumerate(path.nodes)}

    def all(self) -> tuple[Hazard, ...]:
        if self._check.verdict == "proved":
            return ()
        failures = sorted(self._session.failures, key=lambda failure: not failure.obligation.at_load)
        doubts = set(self._session.doubts)
        traced = [
            self._traced(each, each in doubts) for each in failures if each.certain is not False or each in doubts
        ]
        return (*traced, *filter(None, map(self._untraced, self._check.findings)))

    def subjects(self) -> tuple[int | None, ...]:
        return (*map(self._named, self._check.warnings), *map(self._blamed, self._check.findings))

    def _traced(self, failure: Failure, is_doubt: bool) -> Hazard:
        obligation, ref = failure.obligation, self._table.ref
        may_fail: Truth = for_some_data(self._graph, failure.possible) if is_doubt else False
        doubt = doubt_finding(self._session, failure).message if is_doubt else _UNCONFIRMED
        fails = failure.certain
        if not self._stands(obligation):
            fails, may_fail = False, may_fail | fails
        node, message = self._catalogue.node_number(obligation.node), tuple(self._message(obligation))
        return Hazard(node, ref(fails), ref(may_fail), message, doubt, ref(failure.real), self._stop(obligation))

    def _stands(self, obligation: Obligation) -> bool:
        """Whether to believe the rules. An exception that only some data reaches needs a real call to show it."""
        if self._check.verdict != "refuted":
            return False
        if obligation.code != "raises" or not self._graph.data_symbols_in(obligation.path_condition):
            return True
        node = obligation.node
        told = {fault_of(each.node, each.op, each.code, each.location) for each in self._check.findings}
        return fault_of(node.name, node.op, obligation.code, node.location) in told

    def _untraced(self, finding: Finding) -> Hazard | None:
        """For what `check` learnt by other means than the trace. It is known only where it was found."""
        ref, point = self._table.ref, finding.counterexample
        fails: Truth = False
        if point is None:
            is_foreseen = bool(self._failures_at(finding))
        else:
            value = at_point(self._graph, point)
            if value(self._session.fails) is True:
                return None
            is_foreseen = any(value(each.possible) is not False for each in self._session.doubts)
            fails = all_of(size == point[name] for name, size in self._graph.sizes.items())
        node = self._blamed(finding)
        doubt = finding.message if point is None else "it fails for some data at another size, and may do so here"
        stop = node if point is not None else None
        return Hazard(node, ref(fails), ref(not is_foreseen), (finding.message,), doubt, ref(True), stop)

    def _failures_at(self, finding: Finding) -> list[Failure]:
        meant = nodes_meant(finding, (each.obligation.node for each in self._session.failures))
        return [each for each in self._session.failures if each.obligation.node in meant]

    def _blamed(self, finding: Finding) -> int | None:
        value = at_point(self._graph, finding.counterexample or {})
        failure = min(self._failures_at(finding), key=lambda each: value(each.possible) is False, default=None)
        return self._catalogue.node_number(failure.obligation.node) if failure else self._named(finding)

    def _named(self, told: Finding | Notice) -> int | None:
        nodes = (node for node in self._places if node.name == told.node)
        node = min(nodes, key=lambda node: node.location != told.location, default=None)
        return self._catalogue.node_number(node) if node else None

    def _stop(self, obligation: Obligation) -> int | None:
        """The first node whose shapes may rest on the obligation."""
        node = obligation.node
        if obligation.at_load or node.op in ("output", "assert"):
            return None
        if node in self._places:
            return self._catalogue.node_number(node)
        # It is not among the nodes. It comes after those that make its operands, and those of earlier obligations.
        path = next((path for path in self._graph.paths if any(each.node is node for each in path.obligations)), None)
        if path is None or (not path.complete and path.obligations[-1].node is node):
            return None
        place = next(n for n, each in enumerate(path.obligations) if each.node is node)
        earlier = {each.node for each in path.obligations[:place]} | set(map(path.makers().get, node.inputs))
        after = max((n + 1 for n, each in enumerate(path.nodes) if each in earlier or each.op == "input"), default=0)
        return self._catalogue.node_number(path.nodes[after]) if after < len(path.nodes) else None

    def _message(self, obligation: Obligation) -> Iterator[str | Ref]:
        arguments = iter(obligation.arguments)
        for text, field, _, _ in Formatter().parse(obligation.template):
            yield text
            if field is not None:
                yield from self._pieces(obligation.arguments[int(field)] if field else next(arguments))

    def _pieces(self, argument: object) -> Iterator[str | Ref]:
        if isinstance(argument, Tensor):
            argument = argument.shape
        if isinstance(argument, (tuple, list)):
            yield "["
            for n, each in enumerate(argument):
                yield from (", ",) if n else ()
                yield from self._pieces(each)
            yield "]"
        else:
            yield self._table.shown(argument) if isinstance(argument, (Expr, Cond)) else str(argument)
