"""The pictures of a graph: the whole with its blocks folded, the inside of each block, and what is near a failure."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import get_args

from shapez3.analysis.report_model.blocks import ENDS, MOST_MEMBERS, Block, Folder, Member, label_of, nodes_of, steps_of
from shapez3.analysis.report_model.catalogue import Catalogue
from shapez3.analysis.report_model.data import Arrow, Box, Drawing, Frame, Kind, Mark, View
from shapez3.analysis.report_model.flow import WEIGHTS, Flow, Wire
from shapez3.analysis.report_model.hubs import thinned
from shapez3.results.data import Finding
from shapez3.symbolic import Size, same, show
from shapez3.trace.record import Graph, Node
from shapez3.trace.tensor import Shape, show_shape

_MOST_BOXES = 10_000  # in all the views; blocks that come after that stay shut, unless they fail
_MOST_PORTS = 5
_NEAR = 10
_STEPS_BACK = 3
_MOST_MILESTONES = 3
_KINDS: dict[str, Kind] = {"input": "input", "output": "output", **dict.fromkeys(WEIGHTS, "weight")}
_LONGEST_NUMBER = 99_999


def drawing_of(graph: Graph, findings: Sequence[Finding], flow: Flow, catalogue: Catalogue) -> Drawing:
    focused = (Flow(graph, [finding]) for finding in findings if flow.is_large)
    views = [_neighbourhood(each, each.focus, catalogue) for each in focused if each.focus]
    nodes = [node for node in flow.nodes if flow.is_drawn(node)]
    wires = [wire for node in nodes for wire in flow.wires_into(node) if flow.is_drawn(wire.source)]
    views += _nested_views(flow, Folder(wires).tree(nodes), wires, len(views), catalogue)
    helpers = sum(node.op not in WEIGHTS and not flow.is_drawn(node) for node in flow.helpers)
    return Drawing(tuple(views), helpers, show(flow.path.path_condition) if len(graph.paths) > 1 else None)


def _nested_views(flow: Flow, root: Block, wires: Sequence[Wire], first: int, catalogue: Catalogue) -> list[View]:
    """A view of each block, outer blocks first. They are numbered from `first`."""
    touching: dict[Node, list[Wire]] = defaultdict(list)
    for wire in wires:
        touching[wire.source].append(wire)
        touching[wire.target].append(wire)
    pending: list[tuple[Block, str, int | None]] = [(root, "whole graph", None)]
    views: list[View] = []
    room = _MOST_BOXES
    for block, title, parent in pending:
        sheet = _Sheet(flow, catalogue)
        sheet.unfold(block, None)
        for place, inner in sheet.folded.items():
            if room >= len(inner.members) or sheet.boxes[place].mark in ("doubt", "fault"):
                room -= len(inner.members)
                sheet.boxes[place] = replace(sheet.boxes[place], opens=first + len(pending))
                pending.append((inner, sheet.boxes[place].name, first + len(views)))
            else:
                sheet.boxes[place] = replace(sheet.boxes[place], hidden=tuple(map(catalogue.node_number, inner.nodes)))
        arrows = sheet.arrows(dict.fromkeys(wire for node in block.nodes for wire in touching[node]))
        views.append(View(title, tuple(sheet.boxes), arrows, tuple(sheet.frames), parent, flow.at))
    return views


def _neighbourhood(flow: Flow, focus: Node, catalogue: Catalogue) -> View:
    """The nodes just before and after the failure, and further back those that made the sizes that clash."""
    near, level = {focus: None}, [focus]
    for _ in range(_STEPS_BACK):
        sources = dict.fromkeys(each for node in level for each in flow.sources(node) if each not in near)
        telling = (each for each in sources if focus in level or each.inputs or flow.is_drawn(each))
        level = sorted(telling, key=flow.is_drawn, reverse=True)[: _NEAR - len(near)]
        near |= dict.fromkeys(level)
    near |= dict.fromkeys([node for node in flow.nodes if focus in flow.sources(node)][:3])
    for chain in flow.chains:
        milestones = [node for node in chain if node in flow.milestones]
        near |= dict.fromkeys(milestones[:_MOST_MILESTONES] + milestones[-1:])
    wires = [wire for node in near for wire in flow.wires_into(node) if wire.source in near]
    for chain in flow.chains:
        for later, earlier in pairwise(place for place, node in enumerate(chain) if node in near):
            if earlier > later + 1:
                leaving = next(each for each in flow.wires_into(chain[earlier - 1]) if each.source is chain[earlier])
                wires.append(Wire(chain[earlier], chain[later], leaving.tensor, earlier - later - 1))
    sheet = _Sheet(flow, catalogue)
    for node in flow.nodes:
        if node in near:
            sheet.add(node, max(0, len(steps_of(node)) - 2), None)
    title = f"around {'/'.join(steps_of(focus)[-2:])}"
    return View(title, tuple(sheet.boxes), sheet.arrows(dict.fromkeys(wires)), at=flow.at, is_excerpt=True)


class _Sheet:
    """One view, as it is put together."""

    def __init__(self, flow: Flow, catalogue: Catalogue) -> None:
        self._flow, self._catalogue = flow, catalogue
        self.boxes: list[Box] = []
        self.frames: list[Frame] = []
        self.folded: dict[int, Block] = {}
        self._places: dict[Node, int] = {}
        self._ports: dict[bool, dict[Hashable, int]] = {False: {}, True: {}}
        self._planned = 0

    def unfold(self, block: Block, frame: int | None, whole: int = 0) -> None:
        """Adds the block's members. One that fails, or that is most of the `whole`, is drawn open if there is room."""
        flow, whole = self._flow, whole or len(block.nodes)
        self._planned += len(block.members)
        for member in block.members:
            if isinstance(member, Block) and self._planned + len(member.members) <= MOST_MEMBERS:
                fails = not flow.is_large and flow.focus in member.nodes
                if fails or (len(member.nodes) > 0.6 * whole and member.nodes[0].op not in ENDS):
                    self.frames.append(Frame(member.label + _repeats(member.nodes), frame))
                    self.unfold(member, len(self.frames) - 1, whole)
                    continue
            self.add(member, block.depth, frame)

    def add(self, member: Member, depth: int, frame: int | None) -> None:
        nodes, label = nodes_of(member), label_of(member, depth)
        mark = max(map(self._flow.mark, nodes), key=get_args(Mark).index)
        self._places |= dict.fromkeys(nodes, len(self.boxes))
        if isinstance(member, Block):
            self.folded[len(self.boxes)] = member
            self.boxes.append(Box(label, _contents(nodes), label, "block", mark, frame))
            return
        label = label.removesuffix(f"/{member.op}") if member.is_anonymous else label  # a layer of one op
        number = self._catalogue.node_number(member)
        row = self._catalogue.nodes[number].rows[0]
        kind = _KINDS.get(member.op, "op")
        self.boxes.append(Box(label, member.op + _repeats(nodes), member.name, kind, mark, frame, row=row))

    def arrows(self, wires: Iterable[Wire]) -> tuple[Arrow, ...]:
        flow = self._flow
        bundles: dict[tuple[int, int], list[Wire]] = defaultdict(list)
        for wire in sorted(wires, key=lambda wire: not flow.is_on_path(wire)):
            ends = self._end(wire, wire.source, False), self._end(wire, wire.target, True)
            if ends[0] != ends[1]:
                bundles[ends].append(wire)
        return thinned([self._arrow(*ends, bundle) for ends, bundle in sorted(bundles.items())])

    def _end(self, wire: Wire, node: Node, outward: bool) -> int:
        """The node's box; or for a node that is not in this view, a box for the tensor."""
        if node in self._places:
            return self._places[node]
        ports, name = self._ports[outward], wire.tensor.name
        key = wire.tensor if wire.tensor in ports or len(ports) < _MOST_PORTS else None
        if key not in ports:
            ports[key] = len(self.boxes)
            label, name = ("/".join(name.split("/")[-2:]), name) if key else ("other tensors",) * 2
            row = self._catalogue.row_number(wire.tensor) if key else None
            self.boxes.append(Box(label, "", name, "elsewhere", row=row))
        return ports[key]

    def _arrow(self, source: int, target: int, bundle: Sequence[Wire]) -> Arrow:
        # Of the tensors that leave a block, the last to be made is most likely its result.
        bundle = sorted(bundle, key=lambda wire: (not self._flow.is_on_path(wire), -self._flow.order[wire.source]))
        wire, rows = bundle[0], tuple(dict.fromkeys(self._catalogue.row_number(each.tensor) for each in bundle))
        shape, on_path = wire.tensor.shape, self._flow.is_on_path(wire)
        return Arrow(source, target, rows, show_shape(shape), _widest(shape), on_path, wire.skipped)


def _widest(shape: Shape) -> str | None:
    def greatest(size: Size) -> int:
        return size if isinstance(size, int) else int(min(size.high, _LONGEST_NUMBER))

    return None if all(isinstance(size, int) for size in shape) else show_shape(map(greatest, shape))


def _repeats(nodes: Sequence[Node]) -> str:
    times = nodes[0].times
    return "" if same(times, 1) or not all(same(node.times, times) for node in nodes) else f", runs {show(times)} times"


def _contents(nodes: Sequence[Node]) -> str:
    ops = {node.op for node in nodes}
    noun = nodes[0].op if len(ops) == 1 and nodes[0].op in ENDS else "node"
    return f"{len(nodes):,} {noun}s{_repeats(nodes)}"
