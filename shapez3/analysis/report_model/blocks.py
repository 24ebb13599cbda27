"""Folds nodes into a tree of blocks: by the paths in their names, and where those say too little, into runs."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import TypeAlias

from shapez3.analysis.report_model.flow import Wire
from shapez3.trace.record import Node

MOST_MEMBERS = 32
ENDS = ("input", "output")
_RUN = 14
_DEEPEST = 24
_SMALLEST_FAMILY = 4


@dataclass(frozen=True, slots=True, eq=False)
class Block:
    label: str
    members: Sequence[Member]
    nodes: Sequence[Node]  # at any depth
    depth: int  # how many steps of their names its nodes have in common


Member: TypeAlias = Block | Node


def nodes_of(member: Member) -> Sequence[Node]:
    return member.nodes if isinstance(member, Block) else (member,)


def steps_of(node: Node) -> list[str]:
    """The blocks that a node lies in, outermost first, and then its own name."""
    if node.op in ENDS:
        return [node.name]
    module = node.module()
    *outer, own = [step for step in node.name.split("/", _DEEPEST) if step] or [node.name]
    if outer[-1:] == [module]:
        outer.pop()
    # A numbered layer keeps the name of its list: `layers`, and in it `layers.0`.
    parts = module.split(".", _DEEPEST) if module else []
    modules = accumulate(parts, lambda before, part: f"{before}.{part}" if part.isdigit() else part)
    return [*outer, *modules, own]


def _joined(steps: Sequence[str]) -> str:
    return "/".join(step for step, after in pairwise([*steps, ""]) if not re.match(rf"{re.escape(step)}\.\d", after))


def _block(label: str, members: Sequence[Member], depth: int) -> Block:
    return Block(label, members, [node for member in members for node in nodes_of(member)], depth)


def _groups(nodes: Sequence[Node], depth: int) -> list[tuple[str | Node, list[Node]]]:
    """The nodes by one step of their names. Each call of a submodule is a group of its own."""
    groups: list[tuple[str | Node, list[Node]]] = []
    latest: dict[str | Node, list[Node]] = {}
    previous: str | Node | None = None
    for node in nodes:
        steps = steps_of(node)
        key = steps[depth] if depth < len(steps) - 1 else node
        if key not in latest or (key != previous and node.is_anonymous and latest[key][-1].is_anonymous):
            latest[key] = []
            groups.append((key, latest[key]))
        latest[key].append(node)
        previous = key
    return groups


class Folder:
    def __init__(self, wires: Sequence[Wire]) -> None:
        self._readers: dict[Node, list[Node]] = defaultdict(list)
        for wire in wires:
            self._readers[wire.source].append(wire.target)

    def tree(self, nodes: Sequence[Node]) -> Block:
        inputs, outputs = (self._families([node for node in nodes if node.op == end], end) for end in ENDS)
        inner = self._named([node for node in nodes if node.op not in ENDS], 0)
        return _block("", [*inputs, *inner, *outputs], 0)

    def _families(self, nodes: Sequence[Node], end: str) -> list[Member]:
        """Fold together inputs or outputs whose names differ only in numbers, such as the layers of a cache."""
        families: dict[str, list[Node]] = defaultdict(list)
        for node in nodes:
            families[re.sub(r"\d+", "*", node.name)].append(node)
        members: list[Member] = []
        for label, family in families.items():
            members += [_block(label, self._runs(family, 0), 0)] if len(family) >= _SMALLEST_FAMILY else family
        return [_block(f"{end}s", self._runs(members, 0), 0)] if len(members) > _RUN else members

    def _named(self, nodes: Sequence[Node], depth: int) -> list[Member]:
        members: list[Member] = []
        for key, group in _groups(nodes, depth):
            if isinstance(key, Node) or len(group) == 1:
                members += group
                continue
            inner = self._named(group, depth + 1)
            if len(inner) == 1 and isinstance(only := inner[0], Block):
                members.append(_block(_joined([key, only.label]), only.members, only.depth))
            else:
                members.append(_block(key, inner, depth + 1))
        return self._runs(members, depth)

    def _runs(self, members: Sequence[Member], depth: int) -> list[Member]:
        """If the members are too many, cut them into runs of about one length, where few tensors are alive."""
        if len(members) <= MOST_MEMBERS:
            return list(members)
        count = min(_RUN, -(-len(members) // _RUN))
        length, alive = len(members) // count, self._alive(members)
        evenly = (n * len(members) // count for n in range(1, count))
        cuts = [
            min((alive[even + n], abs(n), even + n) for n in range(-length // 3 + 1, length // 3))[2] for even in evenly
        ]
        runs = (members[start:stop] for start, stop in pairwise([0, *cuts, len(members)]))
        return [
            _block(f"{label_of(run[0], depth)} … {label_of(run[-1], depth)}", self._runs(run, depth), depth)
            for run in runs
        ]

    def _alive(self, members: Sequence[Member]) -> list[int]:
        """For each member, the number of earlier nodes that it or a later one reads."""
        places = {node: place for place, member in enumerate(members) for node in nodes_of(member)}
        changes = [0] * (len(members) + 1)
        for node, place in places.items():
            last = max((places.get(reader, place) for reader in self._readers[node]), default=place)
            changes[place + 1] += 1
            changes[max(last, place) + 1] -= 1
        return list(accumulate(changes))


def label_of(member: Member, depth: int) -> str:
    return member.label if isinstance(member, Block) else _joined(steps_of(member)[depth:])
