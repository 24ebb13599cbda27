"""What a report model is made of: plain, frozen data, with no coordinates and no markup."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from shapez3.results.data import CheckResult, CostResult
from shapez3.trace.diagnostics import Location
from shapez3.trace.program import Dim

Ref = int  # a place among the terms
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
    row: int | None = None  # of its tensor, or of its node's first result
    hidden: tuple[int, ...] = ()  # the nodes of a block that does not open


@dataclass(frozen=True, slots=True)
class Frame:
    """A block that is drawn open."""

    label: str
    parent: int | None


@dataclass(frozen=True, slots=True)
class Arrow:
    """All the tensors that go from one box to another. The shape is that of the first."""

    source: int
    target: int
    rows: tuple[int, ...]
    shape: str
    widest: str | None  # the shape in numbers, about as long as they get; None if the dims have no say in it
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
    is_excerpt: bool = False  # it shows what is near a failure, and is not part of the tree of blocks


@dataclass(frozen=True, slots=True)
class Drawing:
    views: tuple[View, ...]  # the first is the one to start with
    helpers: int  # the nodes left out because they only compute shapes or constants
    path: str | None  # where the graph runs as drawn, if ranks or branches depend on the dims


class Term(NamedTuple):
    """An operation of `shapez3.symbolic`, "add" or "mul" on earlier terms; or else a leaf, which has a `value`.

    The leaves are "int"; "dim", with its place among the dims; "data", whose arguments are the ends of its range;
    "round", likewise, which counts the rounds of a loop; and "unknown". With no arguments, "and" is true and "or" is
    false.
    """

    op: str
    args: tuple[Ref, ...] = ()
    value: int | None = None


@dataclass(frozen=True, slots=True)
class Variant:
    """A tensor as some of the paths have it."""

    dtype: str
    shape: tuple[Ref, ...]
    when: Ref  # the conditions of the branches that it is in
    after: int | None  # the last node that a run must pass to have it
    paths: tuple[int, ...] = ()


@dataclass(frozen=True, slots=True)
class Row:
    """A tensor; or, with no variants, a node that makes none."""

    name: str
    node: int | None
    is_named: bool  # whether `shapes` lists it; other tensors go by the name of their node
    variants: tuple[Variant, ...] = ()


@dataclass(frozen=True, slots=True)
class NodeEntry:
    name: str
    op: str
    module: str
    inputs: tuple[int, ...]  # rows
    rows: tuple[int, ...]  # of its results; never none
    source: tuple[int, ...]  # its location, and then those of the calls that led there


@dataclass(frozen=True, slots=True)
class Hazard:
    """A way to fail. Its conditions are over the dims alone. A run meets the first hazard that fails."""

    node: int | None
    fails: Ref
    may_fail: Ref
    message: tuple[str | Ref, ...]
    doubt: str  # why it is not decided, where it only may fail
    real: Ref  # holds for the values of data that the message can speak of
    stop: int | None = None  # where it fails, nothing is known from this node on


@dataclass(frozen=True, slots=True)
class PathCost:
    """A cost on one path, which is the greatest of some sizes."""

    sizes: tuple[Ref, ...]
    leaves_out: bool  # some nodes, whose cost is not known
    is_bound: bool  # it counts what is not held at every size


@dataclass(frozen=True, slots=True)
class PathEntry:
    condition: Ref
    nodes: tuple[int, ...]  # in the order that they run
    costs: Mapping[str, PathCost] = field(default_factory=dict)  # by measure; empty if the path never ends well


@dataclass(frozen=True, slots=True)
class Sizes:
    """What it takes to judge any one size."""

    dims: tuple[Dim, ...]
    open_dims: tuple[str, ...]  # those that the user gave no upper limit
    exclusions: tuple[tuple[Ref, str], ...]  # where each assumption is false, and its text
    hazards: tuple[Hazard, ...]
    paths: tuple[PathEntry, ...]
    start: Mapping[str, int]  # the size to show first


@dataclass(frozen=True, slots=True)
class ValidSizes:
    condition: str
    exact: bool
    example: Mapping[str, int] | None


@dataclass(frozen=True, slots=True)
class ReportModel:
    check: CheckResult
    drawing: Drawing | None = None
    sizes: Sizes | None = None
    subjects: tuple[int | None, ...] = ()  # the node of each warning, and then of each finding
    nodes: tuple[NodeEntry, ...] = ()
    rows: tuple[Row, ...] = ()
    locations: tuple[Location, ...] = ()
    terms: tuple[Term, ...] = ()
    texts: Mapping[Ref, str] = field(default_factory=dict)  # of the terms that shapes and messages hold
    unknowns: tuple[tuple[str, str], ...] = ()  # `n?`: what it is, and its range
    valid: ValidSizes | None = None
    cost: CostResult | None = None
    finished: bool = False  # False if time ran out, and some of the above is missing for that reason
