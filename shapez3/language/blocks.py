"""Graphs as they are written: assignments, and the blocks and stages that expressions call."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from shapez3.language.arithmetic import Value
from shapez3.language.nodes import Text
from shapez3.language.syntax import Term
from shapez3.trace.diagnostics import Location, Notice
from shapez3.trace.tensor import Tensor

Outputs = Mapping[str, Tensor]


@dataclass(slots=True, eq=False)
class Assignment:
    """One entry of a graph."""

    names: tuple[str, ...]
    term: Term
    key: Text


@dataclass(slots=True, eq=False)
class Block:
    name: str
    key: Text
    args: tuple[str, ...]
    index: str | None
    graph: list[Assignment]
    asserts: list[Term]
    returns: Term
    reads_index: bool = False  # known once its names are looked up
    calls: list[Block] = field(default_factory=list)  # known then too
    steps: int = 0  # its nodes and the operations nested in them, known then too


class Stage(ABC):
    """A model that a graph calls as it does an op."""

    name: str
    key: Text
    notices: Sequence[Notice]  # from reading it

    @property
    @abstractmethod
    def files_read(self) -> Sequence[str | Path]: ...

    @abstractmethod
    def bind(self, call: Term) -> dict[str, Term]:
        """The arguments of a call, each under the stage's own name for it."""

    @abstractmethod
    def call(self, arguments: Mapping[str, Value], dims: Mapping[str, Value], path: str, place: Location) -> Outputs:
        """Walk the model, with `path` in front of the names of its nodes. `dims` are the caller's."""


def group_of(name: str, names: Collection[str]) -> list[str]:
    """The names that one word stands for together, as `past` does for `past.0.key` and `past.0.value`."""
    return [] if name in names else [each for each in names if each.startswith(f"{name}.")]
