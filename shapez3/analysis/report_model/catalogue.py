"""Numbers the nodes and tensors of all paths. Names will not do: many nodes, and many tensors, share one."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace

from shapez3.analysis.report_model.data import NodeEntry, Row, Variant
from shapez3.analysis.report_model.flow import is_in_place, output_nodes
from shapez3.analysis.report_model.terms import TermTable
from shapez3.symbolic import Truth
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
        seen = set(path.makers())
        counts: Counter[Hashable] = Counter()
        pending: list[tuple[Node, Hashable, list[int]]] = []
        latest: int | None = None

        def add(tensor: Tensor, rows: Sequence[int], when: Truth = True) -> int:
            shape = tuple(map(self._table.shown, tensor.shape))
            variant = Variant(str(tensor.dtype), shape, self._table.ref(when), latest)
            for row in rows:
                self._variants[row].setdefault(variant, []).append(number)
            return rows[0]

        def own_rows(tensor: Tensor, key: Hashable, name: str, maker: int | None) -> list[int]:
            """One for each name that `shapes` gives it, or else one under the key."""
            listed = sorted(names.get(tensor, ()), key=lambda each: each != name)
            rows = [self._row(each, each, maker, True) for each in listed] or [self._row(key, name, maker)]
            self._row_numbers.setdefault(tensor, rows[0])
            seen.add(tensor)
            return rows

        for node in (*path.nodes, *output_nodes(path)):
            counts[identity := _identity(node)] += 1
            key, when = (identity, counts[identity]), node.frequency.when
            for n, tensor in enumerate(node.inputs):
                if tensor not in seen:  # it has no maker: it is a merge of branches, or what a write left
                    add(tensor, own_rows(tensor, (key, "input", n), tensor.name, None))
            is_new = key not in self._node_keys
            latest = self._node_numbers[node] = self._node_keys.setdefault(key, len(self._node_keys))
            rows = [
                add(each, own_rows(each, (key, n), node.name if node.is_anonymous else each.name, latest), when)
                for n, each in enumerate(node.outputs)
            ]
            if not rows:
                rows = [self._row(latest, node.name, latest)]
                if node.op == "output" or is_in_place(node):
                    add(node.inputs[0], rows, when)
            if is_new:
                pending.append((node, key, rows))
        for tensor in names:
            if tensor not in seen:
                add(tensor, own_rows(tensor, None, tensor.name, None))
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
