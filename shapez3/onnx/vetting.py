"""One pass over a model before it is walked, for what must be refused at once: damaged names, and endless unfolding."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from shapez3.graph.tracer import MOST_NODES
from shapez3.onnx.proto import MalformedError, Proto

DEEPEST = 40  # subgraphs and functions inside each other
DEEPEST_LOOPS = 6
_LOOPS = ("Loop", "Scan", "SequenceMap")

FunctionKey = tuple[str, str, str]


class LimitError(Exception):
    pass


class _Extent(NamedTuple):
    nodes: int  # with functions expanded, and two rounds of each loop
    loops: int  # inside each other


def vet(model: Proto, functions: Mapping[FunctionKey, Proto]) -> None:
    _require_text([each.domain for each in model.opset_import])
    for key, function in functions.items():
        _require_text([*key, *function.input, *function.output, *(each.domain for each in function.opset_import)])
    for info in (*model.graph.input, *model.graph.output, *model.graph.value_info):
        kind = info.type.optional_type.elem_type if info.type.HasField("optional_type") else info.type
        _require_text([info.name, *(size.dim_param for size in kind.tensor_type.shape.dim)])
    extent = _Survey(functions).graph(model.graph, 0)
    if extent.loops > DEEPEST_LOOPS:
        raise LimitError(f"loops are nested deeper than the limit of {DEEPEST_LOOPS}")
    if extent.nodes > MOST_NODES:
        raise LimitError(f"the graph has more than the limit of {MOST_NODES:,} nodes once it is expanded")


class _Survey:
    def __init__(self, functions: Mapping[FunctionKey, Proto]) -> None:
        self._functions = functions
        self._extents: dict[FunctionKey, _Extent] = {}

    def graph(self, graph: Proto, depth: int) -> _Extent:
        sparse = (each.values for each in graph.sparse_initializer)
        _require_text([each.name for each in (*graph.input, *graph.output, *graph.initializer, *sparse)])
        return self._nodes(graph.node, depth)

    def _nodes(self, nodes: Sequence[Proto], depth: int) -> _Extent:
        if depth > DEEPEST:
            raise LimitError(f"functions or subgraphs nest deeper than the limit of {DEEPEST}, or one calls itself")
        count, loops = len(nodes), 0
        names: list[str | bytes] = []
        for node in nodes:
            op_type, inner = node.op_type, []
            names += (op_type, node.name, node.domain, *node.input[:], *node.output[:])
            for attribute in node.attribute[:]:
                names.append(attribute.name)
                if attribute.HasField("g"):
                    inner.append(self.graph(attribute.g, depth + 1))
            if self._functions and (key := (node.domain, op_type, node.overload)) in self._functions:
                if key not in self._extents:
                    self._extents[key] = self._nodes(self._functions[key].node, depth + 1)
                inner.append(self._extents[key])
            for extent in inner:
                is_loop = op_type in _LOOPS
                count, loops = count + (1 + is_loop) * extent.nodes, max(loops, extent.loops + is_loop)
        _require_text(names)
        return _Extent(count, loops)


def _require_text(names: Sequence[str | bytes]) -> None:
    """Protobuf gives bytes for a string that is not UTF-8."""
    if bytes in map(type, names):
        damaged = next(name for name in names if isinstance(name, bytes))
        raise MalformedError(f"the name `{damaged.decode(errors='replace')}` is not UTF-8 text")
