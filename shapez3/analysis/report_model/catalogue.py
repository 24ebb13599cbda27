"""Numbers the nodes and tensors of all paths. Names will not do: many nodes, and many tensors, share one."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace

from shapez3.analysis.report_model.data import NodeEntry, Row, Variant
from shapez3.analysis.report_model.flow import output_nodes
from shapez3.analysis.report_model.terms import TermTable
from shapez3.trace.diagnostics import Location
from shapez3.trace.record import Graph, Node, Path
from shapez3.trace.tensor import Tensor


def _identity(node: Node) -> Hashable:
    """What a node has in common with itself on another path."""
    return node.name if node.op == "output" else (node.name, node.op, node.location, node.calls)


class Catalogue:
    def __init__(self, graph: Graph, drawn: Path, table: TermTable) -> None:
        self._table = table
        self.nodes: list[NodeEntry] = []
        self._node_numbers: dict[Node, int] = {}
        self._node_keys: dict[Hashable, int] = {}
        self._rows: list[Row] = []
        self._row_numbers: dict[Tensor, int] = {}
        self._row_keys: dict[Hashable, int] = {}
        self._variants: dict[int, dict[Variant, list[int]]] = defaultdict(dict)
        self._locations: dict[Location, int] = {}
        for number, path in sorted(enumerate(graph.paths), key=lambda pair: pair[1] is not drawn):
            self._add_path(number, path)

    @property
    def rows(self) -> tuple[Row, ...]:
        return tuple(
            replace(row, variants=tuple(replace(each, paths=tuple(on)) for each, on in self._variants[n].items()))
            for n, row in enumerate(self._rows)
        )

    @property
    def locations(self) -> tuple[Location, ...]:
        return tuple(self._locations)

    def node_number(self, node: Node) -> int:
        """A node that no path records, such as an assert, is entered when it is first asked for."""
        if node not in self._node_numbers:
            key = _identity(node), 1 if node.op == "output" else 0
            if key not in self._node_keys:
                self._enter(node, key, [self._row(len(self.nodes), node.name, len(self.nodes))])
            self._node_numbers[node] = self._node_keys[key]
        return self._node_numbers[node]

    def row_number(self, tensor: Tensor) -> int:
        return self._row_numbers[tensor]

    def _add_path(self, number: int, path: Path) -> None:
        names: dict[Tensor, list[str]] = defaultdict(list)
        for name, tensor in path.tensors.items():
            names[tensor].append(name)
        makers = path.makers()
        counts: Counter[Hashable] = Counter()
        pending: list[tuple[Node, Hashable, list[int]]] = []
        seen: set[Tensor] = set()
        latest: int | None = None

        def add(tensor: Tensor, key: Hashable, name: str, owner: int | None, node: Node | None) -> int:
            """`owner` is the number of the node that made it. One with no maker is a merge, or follows a write."""
            is_output = owner is not None and node is not None and node.op == "output"
            own_names = () if is_output else sorted(names.get(tensor, ()), key=lambda each: each != name)
            rows = [self._row(each, each, owner, True) for each in own_names] or [self._row((key,), name, owner)]
            when = self._table.ref(node.frequency.when if node else True)
            variant = Variant(str(tensor.dtype), tuple(map(self._table.shown, tensor.shape)), when, latest)
            for row in rows:
                self._variants[row].setdefault(variant, []).append(number)
            self._row_numbers.setdefault(tensor, rows[0])
            seen.add(tensor)
            return rows[0]

        for node in (*path.nodes, *output_nodes(path)):
            counts[identity := _identity(node)] += 1
            key = identity, counts[identity]
            for n, tensor in enumerate(node.inputs):
                if tensor not in makers and tensor not in seen:
                    add(tensor, (key, "input", n), tensor.name, None, node)
            is_new = key not in self._node_keys
            latest = self._node_numbers[node] = self._node_keys.setdefault(key, len(self._node_keys))
            if node.op == "output":
                rows = [add(node.inputs[0], key, node.name, latest, node)]
            else:
                rows = [add(tensor, (key, n), tensor.name, latest, node) for n, tensor in enumerate(node.outputs)]
            if is_new:
                pending.append((node, key, rows or [self._row(latest, node.name, latest)]))
        for tensor in names:
            if tensor not in seen:
                add(tensor, None, tensor.name, None, None)
        # Only now, as a weight is recorded after the node that reads it.
        for node, known_as, rows in pending:
            self._enter(node, known_as, rows)

    def _row(self, key: Hashable, name: str, node: int | None, is_named: bool = False) -> int:
        if key not in self._row_keys:
            self._row_keys[key] = len(self._rows)
            self._rows.append(Row(name, node, is_named))
        return self._row_keys[key]

    def _enter(self, node: Node, key: Hashable, rows: Sequence[int]) -> None:
        self._node_keys[key] = len(self.nodes)
        inputs = tuple(self._row_numbers[each] for each in node.inputs if each in self._row_numbers)
        source = self._located(each for each in (node.location, *node.calls) if each and each.line)
        self.nodes.append(NodeEntry(node.name, node.op, node.module(), inputs, tuple(rows), source))

    def _located(self, locations: Iterable[Location]) -> tuple[int, ...]:
        return tuple(self._locations.setdefault(each, len(self._locations)) for each in locations)
