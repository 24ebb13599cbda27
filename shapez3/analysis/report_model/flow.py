"""One path of a graph as nodes and wires, with the nodes that fail and the chains by which sizes reach them."""

from __future__ import annotations

from collections import deque
from collections.abc import Container, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from shapez3.analysis.replay import at_point
from shapez3.analysis.report_model.data import Mark
from shapez3.results.data import Finding, Operand
from shapez3.trace.record import Graph, Node, Path
from shapez3.trace.tensor import Tensor, show_shape

LARGE = 150  # nodes; a graph with more is drawn without its helpers, and its failures get views of their own
_MOST_OPERANDS = 4


class Wire(NamedTuple):
    source: Node
    target: Node
    tensor: Tensor
    skipped: int = 0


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
        self.order = {node: place for place, node in enumerate(self.nodes)}
        self.is_large = sum(node.op != "param" for node in self.nodes) > LARGE
        self.helpers = self._helpers() if self.is_large else set()
        self.milestones: set[Node] = set()  # where a size that clashes came in, or changed
        operands = zip(self.focus.inputs, first.operands) if self.focus and first else ()
        self.chains = [self._chain(tensor, operand) for tensor, operand in operands if tensor in self.makers]
        self.trail = {pair for chain in self.chains[:_MOST_OPERANDS] for pair in pairwise(chain)}
        self._on_path = {node for pair in self.trail for node in pair}

    def _blamed(self, path: Path, finding: Finding) -> Node | None:
        place = finding.node, finding.op, finding.location
        found = [each for each in path.obligations if (each.node.name, each.node.op, each.node.location) == place]
        likeliest = min(found, key=lambda each: self._value(each.path_condition & each.fails) is False, default=None)
        return likeliest.node if likeliest else None

    def _all_nodes(self) -> list[Node]:
        """The path's nodes, and one more for each output and for each assert or dim that is blamed."""
        recorded = set(self.path.nodes)
        blamed = [node for node in self.faults if node not in recorded]
        taken = {node.name for node in blamed if node.op == "output"}
        outputs = [(name, each) for name, each in self.path.outputs.items() if each is not None and name not in taken]
        return [*self.path.nodes, *blamed, *(Node(name, "output", inputs=(tensor,)) for name, tensor in outputs)]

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
        return [self.makers[tensor] for tensor in node.inputs if tensor in self.makers]

    def wires_into(self, node: Node) -> Iterator[Wire]:
        return (Wire(self.makers[each], node, each) for each in dict.fromkeys(node.inputs) if each in self.makers)

    def _chain(self, tensor: Tensor, operand: Operand) -> list[Node]:
        """The nodes from the one that fails, back through one operand, to where its size came in."""
        assert self.focus
        chain = [self.focus, self.makers[tensor]]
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
        return (node.op != "param" and node not in self.helpers) or self.mark(node) != "plain"

    def mark(self, node: Node) -> Mark:
        return self.faults.get(node) or ("path" if node in self._on_path else "plain")

    def is_on_path(self, wire: Wire) -> bool:
        return wire.skipped > 0 or (wire.target, wire.source) in self.trail

    def failing_shape(self, tensor: Tensor) -> str:
        return show_shape(map(self._value, tensor.shape))
