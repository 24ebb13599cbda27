"""What a report model is made of: plain, frozen data, with no coordinates and no markup."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import Literal

from shapez3.results.data import CheckResult, CostResult

Kind = Literal["op", "block", "input", "output", "weight", "elsewhere"]
Mark = Literal["plain", "path", "doubt", "fault"]


@dataclass(frozen=True, slots=True)
class Box:
    """A node, a folded block, or a tensor that comes from or goes to the rest of the graph."""

    label: str
    detail: str  # its op, or what it holds
    name: str  # in full
    kind: Kind
    mark: Mark = "plain"
    frame: int | None = None
    opens: int | None = None  # the view of what is inside it
    tensor: str | None = None  # its result, if the table of tensors has that


@dataclass(frozen=True, slots=True)
class Frame:
    """A block that is drawn open."""

    label: str
    parent: int | None


@dataclass(frozen=True, slots=True)
class Arrow:
    """All the tensors that go from one box to another. The shapes are those of the first."""

    source: int
    target: int
    tensors: tuple[str, ...]
    dtype: str
    shape: str
    failing_shape: str | None = None  # at the counterexample, on the failing path
    on_path: bool = False
    skipped: int = 0  # the nodes that it passes through, which are not drawn
    more_targets: int = 0  # further boxes that its source feeds, whose arrows are left out
    more_sources: int = 0  # the same, for those that feed its target


@dataclass(frozen=True, slots=True)
class View:
    title: str
    boxes: tuple[Box, ...]
    arrows: tuple[Arrow, ...]
    frames: tuple[Frame, ...] = ()
    parent: int | None = None  # the view in which this one is a folded block
    at: Mapping[str, int] | None = None  # the counterexample that its path is for


@dataclass(frozen=True, slots=True)
class Drawing:
    views: tuple[View, ...]  # the first is the one to start with
    helpers: int  # the nodes left out because they only compute shapes or constants
    path: str | None  # where the graph runs as drawn, if ranks or branches depend on the dims


class Cell(IntEnum):
    VALID = 0
    INVALID = 1
    UNDECIDED = 2
    EXCLUDED = 3  # by an assumption


@dataclass(frozen=True, slots=True)
class Axis:
    dim: str
    values: tuple[int, ...]
    coverage: Literal["all", "window", "sample"]  # of the allowed values: all, a stretch of them, or evenly spaced ones


@dataclass(frozen=True, slots=True)
class SizeMap:
    """A grid of verdicts over one or two dims. Each cell is for exactly one size."""

    across: Axis
    up: Axis | None
    rows: tuple[bytes, ...]  # of `Cell`s: one row for each value of `up`
    held: Mapping[str, int]  # the other dynamic dims
    counterexample: tuple[int, int] | None  # its column and row, if it is on the map
    condition: str
    exact: bool


@dataclass(frozen=True, slots=True)
class Curve:
    """Costs at valid values of one dim."""

    dim: str
    values: tuple[int, ...]
    costs: Mapping[str, tuple[int, ...]]  # by measure; one that has no finite value is left out
    held: Mapping[str, int]
    by_data: bool  # whether sizes that data decides are in it, each at its upper limit


@dataclass(frozen=True, slots=True)
class Row:
    name: str
    op: str
    dtype: str | None
    shape: str


@dataclass(frozen=True, slots=True)
class ReportModel:
    check: CheckResult
    drawing: Drawing | None = None
    tensors: tuple[Row, ...] = ()
    unknowns: tuple[tuple[str, str], ...] = ()  # `n?`: what it is, and its range
    size_map: SizeMap | None = None
    cost: CostResult | None = None
    curves: tuple[Curve, ...] = ()
    finished: bool = False  # False if time ran out, and some of the above is missing for that reason
