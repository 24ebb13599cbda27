"""The order in which nodes run. ONNX asks for them sorted, but runtimes take any order, and some tools write one."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Container, Iterator, Mapping, Sequence

from shapez3.dialects.onnx.proto import MalformedError, Proto

Step = tuple[Proto, list[str], list[str]]  # a node, with the names of its inputs and outputs
_WITH_SUBGRAPHS = frozenset(("If", "Loop", "Scan", "SequenceMap"))
_LONGEST_CYCLE_SHOWN = 12


def in_running_order(nodes: Sequence[Proto], made: Container[str]) -> Iterator[Step]:
    """Each node as soon as all that it reads is `made`, which the caller adds to as it goes."""
    waiting: dict[str, list[Proto]] = defaultdict(list)
    for first in nodes:
        ready = deque((first,))
        while ready:
            node = ready.popleft()
            inputs = node.input[:]
            for name in (*inputs, *captured(node)) if node.op_type in _WITH_SUBGRAPHS else inputs:
                if name and name not in made:
                    waiting[name].append(node)
                    break
            else:
                outputs = node.output[:]
                yield node, inputs, outputs
                for name in outputs if waiting else ():
                    ready += waiting.pop(name, ())
    if waiting:
        pending = {name: needed for needed, stuck in waiting.items() for node in stuck for name in node.output}
        if absent := [name for name in waiting if name not in pending]:
            raise MalformedError(f"`{absent[0]}` is used, but nothing makes it")
        raise MalformedError(f"its nodes form a cycle: {_cycle(pending, next(iter(waiting)))}")


def _cycle(needs: Mapping[str, str], name: str) -> str:
    places: dict[str, int] = {}
    while name not in places:
        places[name], name = len(places), needs[name]
    members = list(places)[places[name] :]
    return " -> ".join([*members[:_LONGEST_CYCLE_SHOWN], *["..."] * (len(members) > _LONGEST_CYCLE_SHOWN), name])


def captured(node: Proto) -> list[str]:
    """The names that a node's subgraphs read from outside."""
    names: list[str] = []
    for graph in (attribute.g for attribute in node.attribute if attribute.HasField("g")):
        own = {each.name for each in (*graph.input, *graph.initializer)}
        own.update(each.values.name for each in graph.sparse_initializer)
        own.update(name for inner in graph.node for name in inner.output)
        read = [name for inner in graph.node for name in (*inner.input, *captured(inner))]
        names += [name for name in (*read, *(each.name for each in graph.output)) if name not in own]
    return names


def maker_of(graph: Proto, value: str) -> tuple[str, str]:
    """The name and the op of the node that makes a value, to blame it."""
    node = next((each for each in graph.node if value in each.output), None)
    return (value, "output") if node is None else (name_of(node), node.op_type)


def name_of(node: Proto) -> str:
    return node.name or next(filter(None, node.output), node.op_type)  # type: ignore[no-any-return]
