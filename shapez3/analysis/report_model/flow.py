"""One path of a graph as nodes and wires, with the nodes that fail and the chains by which sizes reach them."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Container, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from shapez3.analysis.replay import at_point
from shapez3.analysis.report_model.data import Mark
from shapez3.results.data import Finding, Operand
from shapez3.trace.record import Graph, Node, Path
from shapez3.trace.tensor import Tensor

LARGE = 150  # nodes; a graph with more is drawn without its helpers, and its failures get views of their own
WEIGHTS = ("param", "buffer")
_MOST_OPERANDS = 4
_ROUND = re.compile(r"\[[^]]*\]")


class Wire(NamedTuple):
    source: Node
    target: Node
    tensor: Tensor
    skipped: int = 0


def output_nodes(path: Path) -> list[Node]:
    return [Node(name, "output", inputs=(tensor,)) for name, tensor in path.outputs.items() if tensor is not None]


def is_in_place(node: Node) -> bool:
    return node.is_anonymous and bool(node.inputs) and not node.outputs and node.op.endswith("_")


def nodes_meant(finding: Finding, nodes: Iterable[Node]) -> set[Node]:
    """Those that a finding may be about. It names a round of a loop, where the trace may have one node for all."""
    alike = [node for node in nodes if (node.op, node.location) == (finding.op, finding.location)]
    same = {node for node in alike if node.name == finding.node}
    return same or {node for node in alike if _ROUND.sub("", node.name) == _ROUND.sub("", finding.node or "")}


class Flow:
    """The nodes and wires of the path on which the first finding occurs, with the chains that lead to it."""

    def __init__(self, graph: Graph, findings: Sequence[Finding]) -> None:
        first = findings[0] if findings else None
        self.at = first.counterexample if first else None
        self._value = at_point(graph, self.at or {})
        paths = [path for path in graph.paths if self._value(path.path_condition) is not False] or graph.paths
        self.path = max(paths, key=lambda path: (bool(first and self._blamed(path, first)), path.complete))
        self.focus = self._blamed(self.path, first) if first else None
        self.faults: dict[Node, Mark] = {}
        for finding in findings:
            if node := self._blamed(self.path, finding):
                self.faults.setdefault(node, "doubt" if finding.counterexample is None else "fault")
        self.makers = self.path.makers()
        self.nodes = self._all_nodes()
        self._wires = self._all_wires()
        self.order = {node: place for place, node in enumerate(self.nodes)}
        self.is_large = sum(node.op not in WEIGHTS for node in self.nodes) > LARGE
        self.helpers = self._helpers() if self.is_large else set()
        self.milestones: set[Node] = set()  # where a size that clashes came in, or changed
        operands = zip(self.focus.inputs, first.operands) if self.focus and first else ()
        self.chains = [self._chain(wire.source, operand) for tensor, operand in operands if (wire := self._fed(tensor))]
        self.trail = {pair for chain in self.chains[:_MOST_OPERANDS] for pair in pairwise(chain)}
        self._on_path = {node for pair in self.trail for node in pair}

    def _blamed(self, path: Path, finding: Finding) -> Node | None:
        meant = nodes_meant(finding, (each.node for each in path.obligations))
        found = [each for each in path.obligations if each.node in meant]
        likeliest = min(found, key=lambda each: self._value(each.path_condition & each.fails) is False, default=None)
        return likeliest.node if likeliest else None

    def _all_nodes(self) -> list[Node]:
        """The path's nodes, and one more for each output and for each assert or dim that is blamed."""
        recorded = set(self.path.nodes)
        blamed = [node for node in self.faults if node not in recorded]
        taken = {node.name for node in blamed if node.op == "output"}
        return [*self.path.nodes, *blamed, *(node for node in output_nodes(self.path) if node.name not in taken)]

    def _all_wires(self) -> dict[Node, list[Wire]]:
        """The wires into each node. What is read after an op in place comes from that op."""
        wires: dict[Node, list[Wire]] = {}
        writers: dict[Tensor, Node] = {}
        for node in self.nodes:
            made = dict.fromkeys(each for tensor in node.inputs for each in self._origins(tensor))
            wires[node] = [Wire(writers.get(each) or self.makers[each], node, each) for each in made]
            if is_in_place(node):
                writers |= dict.fromkeys(self._origins(node.inputs[0]), node)
        return wires

    def _origins(self, tensor: Tensor) -> Iterator[Tensor]:
        """The tensor; or, for a merge of branches or what a write left, the results of nodes that it stands for."""
        pending, seen = [tensor], set()
        while pending:
            if (tensor := pending.pop()) in self.makers:
                yield tensor
            elif tensor not in seen:
                seen.add(tensor)
                twin = self.path.twins.get(tensor)
                pending += [twin] if twin else tensor.view.sources if tensor.view else ()

    def _helpers(self) -> set[Node]:
        """The nodes that compute only shapes, or only constants."""
        found: set[Node] = set()
        for node in self.nodes:
            if node.op != "input" and node.outputs and node not in self.faults:
                listed = all(tensor.content is not None and tensor.content.is_listed for tensor in node.outputs)
                fixed = all(isinstance(size, int) for tensor in node.outputs for size in tensor.shape)
                if listed or (fixed and all(source in found for source in self.sources(node))):
                    found.add(node)
        return found

    def sources(self, node: Node) -> list[Node]:
        return [wire.source for wire in self._wires[node]]

    def wires_into(self, node: Node) -> Sequence[Wire]:
        return self._wires[node]

    def _fed(self, operand: Tensor) -> Wire | None:
        """The wire by which an operand reaches the node that fails."""
        assert self.focus
        origin = next(self._origins(operand), None)
        return next((wire for wire in self._wires[self.focus] if wire.tensor is origin), None)

    def _chain(self, source: Node, operand: Operand) -> list[Node]:
        """The nodes from the one that fails, back through one operand, to where its size came in."""
        assert self.focus
        chain = [self.focus, source]
        for step in reversed(max((lineage.steps for lineage in operand.lineages), key=len, default=())):
            goal = step.node, step.op
            if route := self._route(chain[-1], goal, self.helpers) or self._route(chain[-1], goal, ()):
                chain += route[1:]
                self.milestones.add(chain[-1])
        return chain

    def _route(self, start: Node, goal: tuple[str, str], avoided: Container[Node]) -> list[Node] | None:
        """The shortest route from a node back to the goal, which is a name and an op."""
        came_from: dict[Node, Node] = {}
        queue = deque([start])
        while queue:
            node = queue.popleft()
            if (node.name, node.op) == goal:
                route = [node]
                while route[-1] is not start:
                    route.append(came_from[route[-1]])
                return route[::-1]
            for source in self.sources(node):
                if source not in came_from and source not in avoided:
                    came_from[source] = node
                    queue.append(source)
        return None

    def is_drawn(self, node: Node) -> bool:
        """Whether a node gets a box. Weights and helpers do only if the failure has to do with them."""
        return (node.op not in WEIGHTS and node not in self.helpers) or self.mark(node) != "plain"

    def mark(self, node: Node) -> Mark:
        return self.faults.get(node) or ("path" if node in self._on_path else "plain")

    def is_on_path(self, wire: Wire) -> bool:
        return wire.skipped > 0 or (wire.target, wire.source) in self.trail
