"""The tree of a YAML file: every scalar as text, and every node with its place."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

from shapez3.trace.diagnostics import InputError, Location, suggestion


@dataclass(slots=True)
class Source:
    """A file, or the value of a command-line option. Lines and columns count from 0 here."""

    file: str
    lines: list[str]

    def locate(self, line: int, column: int, width: int | None = None) -> Location:
        text = self.lines[line] if line < len(self.lines) else ""
        return Location(self.file, line + 1, column + 1, max(1, len(text) - column if width is None else width), text)


@dataclass(slots=True, eq=False)
class Placed:
    source: Source
    line: int
    column: int

    @property
    def location(self) -> Location:
        return self.source.locate(self.line, self.column)


@dataclass(slots=True, eq=False)
class Text(Placed):
    text: str
    quoted: bool = False

    @property
    def location(self) -> Location:
        return self.locate(0, len(self.text))

    def locate(self, start: int, end: int) -> Location:
        """Where `text[start:end]` stands in the file, or the part of it that is on its first line."""
        lines, line, column = self.source.lines, self.line, self.column + self.quoted
        if line < len(lines) and lines[line].startswith(self.text, column):
            return self.source.locate(line, column + start, end - start)
        # YAML has folded lines or undone escapes, so follow the text through the file, character by character.
        for offset, character in enumerate(self.text):
            if character.isspace():
                continue
            while line < len(lines) and (column := lines[line].find(character, column)) < 0:
                line, column = line + 1, 0
            if line == len(lines):
                break
            if offset >= start:
                return self.source.locate(line, column, min(end - start, len(lines[line]) - column))
            column += 1
        return self.source.locate(self.line, self.column)


@dataclass(slots=True, eq=False)
class Items(Placed):
    items: list[Node]


@dataclass(slots=True, eq=False)
class Table(Placed):
    entries: list[tuple[Text, Node]]


Node = Text | Items | Table


def is_empty(node: Node) -> bool:
    return isinstance(node, Text) and (not node.text or (not node.quoted and node.text in ("null", "~")))


def text_of(node: Node, what: str) -> Text:
    if not isinstance(node, Text):
        raise InputError(f"{what} is a single value, not {_kind(node)}", node.location)
    if not node.text.strip():
        raise InputError(f"{what} is missing", node.location)
    return node


def items_of(node: Node | None, what: str) -> list[Node]:
    """The items of a list. One value stands for a list of one, and nothing for an empty one."""
    if node is None or is_empty(node):
        return []
    if isinstance(node, Table):
        raise InputError(f"{what} is a list, not a mapping", node.location, "start each item with `- `")
    return node.items if isinstance(node, Items) else [node]


def entries_of(node: Node | None, what: str) -> list[tuple[Text, Node]]:
    if node is None or is_empty(node) or (isinstance(node, Items) and not node.items):
        return []
    if isinstance(node, Table):
        return node.entries
    hint = "write `name: value` on each line, " + (
        "with no `- `" if isinstance(node, Items) else "a space after the colon"
    )
    raise InputError(f"{what} is a mapping of names to values, not {_kind(node)}", node.location, hint)


def fields_of(node: Node | None, what: str, known: Collection[str]) -> dict[str, Node]:
    """The entries of a mapping whose keys are fixed."""
    fields = {}
    for key, value in entries_of(node, what):
        if key.text not in known:
            hint = suggestion(key.text, known) or f"the keys are {', '.join(known)}"
            if ":" in key.text:
                hint = f"put a space after the colon: `{key.text.replace(':', ': ', 1)}`"
            raise InputError(f"unknown key `{key.text}` in {what}", key.location, hint)
        fields[key.text] = value
    return fields


def _kind(node: Node) -> str:
    return "a single value" if isinstance(node, Text) else "a list" if isinstance(node, Items) else "a mapping"


def define(defined: dict[str, Placed], name: str, place: Placed) -> None:
    if name in defined:
        first = defined[name].location
        message = f"`{name}` is already defined, on line {first.line}"
        raise InputError(message, place.location, "each dim, tensor and node has a name of its own", [first])
    defined[name] = place
