"""Graphs as they are written: assignments, and the blocks that expressions call."""

from __future__ import annotations

from dataclasses import dataclass, field

from shapez3.language.nodes import Text
from shapez3.language.syntax import Term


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
