"""Coordinates for a view, from Graphviz. It is given only numbers, so it cannot read a user's name as syntax."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from pygraphviz import AGraph

from shapez3.analysis.report_model.data import Arrow, Box, View
from shapez3.results.lines import cells, visible
from shapez3.results.words import counted

# The page sets these texts in a monospaced font, whose letters are 0.6 of its size wide.
_NAME_LETTER, _SMALL_LETTER = 7.9, 6.7
LINE = 14
_LONGEST_NAME, _LONGEST_SHAPE = 34, 46
_WRAP_AFTER = 40
_POINTS_PER_INCH = 72
_MARGIN = 12


@dataclass(frozen=True, slots=True)
class Area:
    x: float
    y: float
    width: float
    height: float


@dataclass(frozen=True, slots=True)
class PlacedBox:
    box: Box
    label: str
    detail: str
    area: Area


@dataclass(frozen=True, slots=True)
class PlacedArrow:
    arrow: Arrow
    path: str  # as SVG writes one
    lines: Sequence[str]
    area: Area | None  # of the lines


@dataclass(frozen=True, slots=True)
class Layout:
    area: Area
    boxes: Sequence[PlacedBox]
    arrows: Sequence[PlacedArrow]
    frames: Sequence[tuple[str, Area]]


def layouts_of(views: Sequence[View]) -> list[Layout]:
    place = cache(_place)  # repeated layers ask for the same picture
    return [_layout_of(view, place) for view in views]


def _place(source: str) -> Any:
    return json.loads(AGraph(string=source).draw(format="json0", prog="dot"))


def _layout_of(view: View, place: Callable[[str], Any]) -> Layout:
    texts = [(_cut(box.label, _LONGEST_NAME), _cut(box.detail, _LONGEST_NAME)) for box in view.boxes]
    titles = [_cut(frame.label, _LONGEST_SHAPE) for frame in view.frames]
    captions = _captions(view.arrows)
    sizes = [
        (max(cells(label) * _NAME_LETTER, cells(detail) * _SMALL_LETTER, 40) + 26, 38 if detail else 24)
        for label, detail in texts
    ]
    source = "\n".join(_statements(view, sizes, titles, captions))
    placed = place(source)
    objects = {each["name"]: each for each in placed.get("objects", ())}
    edges = {int(each["id"]): each for each in placed.get("edges", ())}
    whole = _bounding_box(placed)
    return Layout(
        Area(whole.x - _MARGIN, whole.y - _MARGIN, whole.width + 2 * _MARGIN, whole.height + 2 * _MARGIN),
        [PlacedBox(box, *texts[n], _around(objects[f"n{n}"]["pos"], *sizes[n])) for n, box in enumerate(view.boxes)],
        [_placed_arrow(arrow, edges[n], captions[n]) for n, arrow in enumerate(view.arrows)],
        [(title, _bounding_box(objects[f"cluster{n}"])) for n, title in enumerate(titles)],
    )


def _cut(text: str, longest: int) -> str:
    text = visible(text)
    return text if len(text) <= longest else f"{text[: longest // 2 - 1]}…{text[-(longest // 2) :]}"


def _captions(arrows: Sequence[Arrow]) -> list[list[str]]:
    """The lines beside each arrow. A tensor's shape is shown once, on the failing path if it lies there."""
    captions: list[list[str]] = [[] for _ in arrows]
    told = set()
    for n, arrow in sorted(enumerate(arrows), key=lambda pair: not pair[1].on_path):
        cargo = arrow.source, arrow.rows
        captions[n] = [*(() if cargo in told else _shape_lines(arrow)), *_omissions(arrow)]
        told.add(cargo)
    return captions


def _shape_lines(arrow: Arrow) -> Iterator[str]:
    shape = arrow.shape
    commas = [n + 1 for n, letter in enumerate(shape[:_LONGEST_SHAPE]) if letter == ","]
    if len(shape) > _WRAP_AFTER and commas:
        middle = min(commas, key=lambda n: abs(2 * n - len(shape)))
        yield shape[:middle]
        shape = shape[middle:]
    yield _cut(shape, _LONGEST_SHAPE)
    if arrow.widest:  # the page puts the numbers of the size that is tried in its place
        yield f"= {_cut(arrow.widest, _LONGEST_SHAPE)}"
    if len(arrow.rows) > 1:
        yield f"(1 of {len(arrow.rows)} tensors)"


def _omissions(arrow: Arrow) -> Iterator[str]:
    if arrow.skipped:
        yield f"(through {counted(arrow.skipped, 'node')})"
    if arrow.more_targets:
        yield f"(arrows to {arrow.more_targets} more not drawn)"
    if arrow.more_sources:
        yield f"(arrows from {arrow.more_sources} more not drawn)"


def _statements(
    view: View, sizes: Sequence[tuple[float, int]], titles: Sequence[str], captions: Sequence[Sequence[str]]
) -> Iterator[str]:
    def members(frame: int | None) -> Iterator[str]:
        for n, (width, height) in enumerate(sizes):
            if view.boxes[n].frame == frame:
                yield f"n{n} [width={width / _POINTS_PER_INCH:.3f}, height={height / _POINTS_PER_INCH:.3f}]"
        for n, inner in enumerate(view.frames):
            if inner.parent == frame:
                yield from (f"subgraph cluster{n} {{ margin=10; label={_blank([titles[n]])}", *members(n), "}")

    yield 'digraph { ranksep=0.2; nodesep=0.25; node [shape=box, fixedsize=true, label=""]; edge [arrowhead=none]'
    yield from members(None)
    for n, (arrow, lines) in enumerate(zip(view.arrows, captions)):
        yield f"n{arrow.source} -> n{arrow.target} [id={n}, weight={4 if arrow.on_path else 1}, label={_blank(lines)}]"
    yield "}"


def _room_for(lines: Sequence[str]) -> tuple[int, int]:
    return round(max(map(cells, lines), default=0) * _SMALL_LETTER) + 10, LINE * max(1, len(lines))


def _blank(lines: Sequence[str]) -> str:
    """An empty label that takes the room of these lines, whatever fonts this machine has."""
    width, height = _room_for(lines)
    table = f'<TABLE BORDER="0" CELLPADDING="0" FIXEDSIZE="TRUE" WIDTH="{width}" HEIGHT="{height}">'
    return f"<{table}<TR><TD></TD></TR></TABLE>>"


def _point(text: str) -> tuple[float, float]:
    """Convert a point from Graphviz, whose y grows upward, to SVG, whose y grows downward."""
    x, y = map(float, text.split(","))
    return x, -y


def _around(centre: str, width: float, height: float) -> Area:
    x, y = _point(centre)
    return Area(x - width / 2, y - height / 2, width, height)


def _bounding_box(placed: dict[str, Any]) -> Area:
    left, bottom, right, top = map(float, placed["bb"].split(","))
    return Area(left, -top, right - left, top - bottom)


def _placed_arrow(arrow: Arrow, edge: dict[str, Any], lines: Sequence[str]) -> PlacedArrow:
    path = ""
    for spline in filter(None, edge.get("pos", "").split(";")):
        first, *rest = (f"{x:.1f},{y:.1f}" for x, y in map(_point, spline.split()))
        path += f"M{first}C{' '.join(rest)}"
    return PlacedArrow(arrow, path, lines, _around(edge["lp"], *_room_for(lines)) if "lp" in edge else None)
