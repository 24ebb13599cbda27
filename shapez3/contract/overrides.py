"""What a caller adds to an interface, and how that becomes nodes such as a file's."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from shapez3.language.nodes import Items, Node, Source, Table, Text
from shapez3.language.reader import read_tree

# A name, and what a file would give it: a number, text in the spec language, or a list or a mapping of those.
Setting: TypeAlias = tuple[str, object]


@dataclass(frozen=True, slots=True)
class Overrides:
    """Settings apply in order, so a later one may change what an earlier one gave."""

    dims: Sequence[Setting] = ()  # ("seq", 7), ("seq", "1..512")
    assume: Sequence[str] = ()
    asserts: Sequence[str] = ()
    inputs: Sequence[Setting] = ()  # ("images", ["batch", 3, "H", "W"])
    ignore: Sequence[str] = ()  # CODE, or CODE@NODE
    values: Sequence[Setting] = ()  # ("sr", 16000), ("ids", "0..999")
    runtime: str | None = None
    args: Sequence[Setting] = ()  # the values of these two are passed to Python as they are
    constants: Sequence[Setting] = ()
    training: bool | None = None
    run_code: bool = False  # whether a contract may name Python


def option_text(flag: str, text: str) -> Text:
    """Text that stands in no file. An error in it is placed at the flag."""
    text = _one_line(text)
    return Text(Source(flag, [text]), 0, 0, text)


def setting_nodes(flag: str, name: str, value: object) -> tuple[Text, Node]:
    """A setting, as the key and the value of an entry in a file."""
    line = _Line(flag)
    key = line.text(name)
    line.write("=")
    node = line.node(value)
    line.source.lines.append("".join(line.pieces))
    if isinstance(node, Text) and node.text.lstrip().startswith("{"):
        node = read_tree(node.text.encode(), flag) or node
    key.text = key.text.strip()
    return key, node


class _Line:
    """Makes the nodes of a value, and beside them a line for an error to point into."""

    def __init__(self, flag: str) -> None:
        self.source, self.pieces, self._column = Source(flag, []), list[str](), 0

    def write(self, text: str) -> None:
        self.pieces.append(text)
        self._column += len(text)

    def text(self, value: object) -> Text:
        node = Text(self.source, 0, self._column, _one_line("null" if value is None else str(value)))
        self.write(node.text)
        return node

    def node(self, value: object) -> Node:
        if isinstance(value, Mapping):
            return self._table(value)
        return self._items(value) if isinstance(value, (list, tuple)) else self.text(value)

    def _items(self, values: Sequence[object]) -> Items:
        node = Items(self.source, 0, self._column, [])
        self.write("[")
        for value in values:
            self.write(", " if node.items else "")
            node.items.append(self.node(value))
        self.write("]")
        return node

    def _table(self, values: Mapping[object, object]) -> Table:
        node = Table(self.source, 0, self._column, [])
        self.write("{")
        for name, value in values.items():
            self.write(", " if node.entries else "")
            key = self.text(name)
            self.write(": ")
            node.entries.append((key, self.node(value)))
        self.write("}")
        return node


def _one_line(text: str) -> str:
    # A byte that is not text in the terminal's encoding arrives as a lone surrogate.
    return " ".join(text.splitlines()).encode(errors="replace").decode()
