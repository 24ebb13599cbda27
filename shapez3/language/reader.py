"""From bytes to a tree of nodes.

The tree is built from the parser's events, not by libyaml's composer, which recurses in C and crashes on deep nesting.
"""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, field
from typing import Any

import yaml

from shapez3.language import limits
from shapez3.language.nodes import Items, Node, Source, Table, Text, is_empty
from shapez3.language.yaml_errors import Loader, explain, quoting_hint, too_deep
from shapez3.trace.diagnostics import InputError, Location

_LINE_BREAK = re.compile("\r\n|[\n\r\x85\u2028\u2029]")
_THOUSANDS = re.compile(r"\d,\d{3}\b")
# Word processors and web pages put these in text that is pasted from them.
_PASTED = str.maketrans("\u00a0\u202f\u2009\u2018\u2019\u201c\u201d\u2212", "   ''\"\"-")
# JSON writes a character beyond U+FFFF as two escapes, which YAML refuses.
_ESCAPED_PAIR = re.compile(r"\\\\|(\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2})")


def read_tree(data: bytes, file: str) -> Node | None:
    """The one document in `data`, which is YAML or JSON; None if there is none."""
    if len(data) > limits.FILE_BYTES:
        raise InputError(f"the file is larger than the limit of {limits.FILE_BYTES // 2**20} MiB", Location(file))
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        before = _LINE_BREAK.split(error.object[: error.start].decode(error.encoding, "replace"))
        place = Location(file, len(before), len(before[-1]) + 1)
        raise InputError(f"the file is not {error.encoding.upper()} text", place, "save it as UTF-8") from None
    if not text.isascii():
        text = text.translate(_PASTED)
    if text.lstrip().startswith("{"):
        text = text.replace("\t", " ")  # JSON may be indented with tabs, which only libyaml takes
        text = _ESCAPED_PAIR.sub(lambda match: json.loads(f'"{match[1]}"') if match[1] else match[0], text)
    source = Source(file, _LINE_BREAK.split(text))
    try:
        return _Builder(source).build(Loader(text))
    except yaml.YAMLError as error:
        raise explain(error, source) from None


@dataclass(slots=True)
class _Open:
    """A list or a mapping whose end is still to come."""

    event: Any
    size_before: int
    height: int = 1  # the levels in it, itself included
    children: list[Node] = field(default_factory=list)


class _Builder:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.anchors: dict[str, tuple[Node, int, int]] = {}  # the node, its size, and its height
        self.size = 0  # in characters, with aliases expanded
        self.aliased = 0

    def build(self, parser: Any) -> Node | None:
        documents: list[Node] = []
        children = documents
        stack: list[_Open] = []
        while (event := parser.get_event()) is not None:
            kind = type(event)
            node: Node
            if kind is yaml.ScalarEvent:
                mark = event.start_mark
                node = Text(self.source, mark.line, mark.column, event.value, bool(event.style))
                self.size += len(event.value) + 1
                if event.tag or event.anchor:
                    self.refuse_tag(event)
                    self.anchors[event.anchor] = node, len(event.value) + 1, 0
            elif kind is yaml.SequenceStartEvent or kind is yaml.MappingStartEvent:
                self.refuse_tag(event)
                self.limit_depth(len(stack) + 1, event)
                stack.append(_Open(event, self.size))
                children = stack[-1].children
                self.size += 1
                continue
            elif kind is yaml.SequenceEndEvent or kind is yaml.MappingEndEvent:
                opened = stack.pop()
                node = self.close(opened)
                children = stack[-1].children if stack else documents
                _deepen(stack, opened.height)
            elif kind is yaml.AliasEvent:
                node, height = self.follow(event, len(stack))
                _deepen(stack, height)
            else:
                continue
            children.append(node)
        documents = [document for document in documents if not is_empty(document)]
        if len(documents) > 1:
            raise InputError("the file holds a second document", documents[1].location, "keep one spec in each file")
        return documents[0] if documents else None

    def locate(self, event: Any) -> Location:
        return self.source.locate(event.start_mark.line, event.start_mark.column)

    def refuse_tag(self, event: Any) -> None:
        if event.tag:
            raise InputError(f"a spec takes no YAML tags: `{event.tag}`", self.locate(event), "remove the tag")

    def limit_depth(self, depth: int, event: Any) -> None:
        if depth > limits.YAML_DEPTH:
            raise too_deep(self.locate(event))

    def follow(self, alias: Any, depth: int) -> tuple[Node, int]:
        if alias.anchor not in self.anchors:
            hint = quoting_hint(self.source, alias.start_mark.line) or f"mark an earlier value with `&{alias.anchor}`"
            raise InputError(f"YAML reads `*{alias.anchor}` as an alias, which has no anchor", self.locate(alias), hint)
        node, size, height = self.anchors[alias.anchor]
        self.limit_depth(depth + height, alias)
        self.size += size
        self.aliased += size
        if self.aliased > limits.ALIASED_CHARACTERS:
            message = f"aliases expand to more than the limit of {limits.ALIASED_CHARACTERS:,} characters"
            raise InputError(message, self.locate(alias), "write what is repeated as a block")
        return node, height

    def close(self, opened: _Open) -> Node:
        event, mark = opened.event, opened.event.start_mark
        children = _rejoin(opened.children) if event.flow_style else opened.children
        node: Node
        if type(event) is yaml.SequenceStartEvent:
            node = Items(self.source, mark.line, mark.column, children)
        else:
            node = Table(self.source, mark.line, mark.column, _entries(children))
        if event.anchor:
            self.anchors[event.anchor] = node, self.size - opened.size_before, opened.height
        return node


def _deepen(stack: list[_Open], child_height: int) -> None:
    if stack:
        stack[-1].height = max(stack[-1].height, child_height + 1)


def _rejoin(children: list[Node]) -> list[Node]:
    """Undo YAML's split of `[batch, max(H, W)]`, or of `{side: max(H, W)}`, at the comma inside the call."""
    joined: list[Node] = []
    pieces: list[Text] = []
    unclosed, closing_key = 0, False
    for child in children:
        bare = isinstance(child, Text) and not child.quoted
        # In a mapping each later piece is read as a key, and so is followed by an empty value.
        if isinstance(child, Text) and bare and not child.text and (pieces or closing_key):
            closing_key = False
            continue
        closing_key = False
        if not isinstance(child, Text) or not (bare or pieces):
            if pieces:
                break
            joined.append(child)
            continue
        unclosed += child.text.count("(") - child.text.count(")") if bare else 0
        pieces.append(child)
        if unclosed <= 0:
            first, closing_key = pieces[0], len(pieces) > 1
            text = ", ".join(f'"{piece.text}"' if piece.quoted else piece.text for piece in pieces)
            joined.append(Text(first.source, first.line, first.column, text) if closing_key else first)
            pieces, unclosed = [], 0
    if pieces:
        first = pieces[0]
        raise InputError("a `(` is never closed", first.location, "close it, or put the whole expression in quotes")
    return joined


def _follows_thousands_comma(key: Text) -> bool:
    """YAML reads `{max: 1,024}` as two entries."""
    return bool(key.column > 1 and _THOUSANDS.match(key.source.lines[key.line], key.column - 2))


def _entries(children: list[Node]) -> list[tuple[Text, Node]]:
    entries: dict[str, tuple[Text, Node]] = {}
    if len(children) % 2:
        raise InputError("this key has no value", children[-1].location, "put the whole expression in quotes")
    merged: set[str] = set()
    for key, value in zip(children[::2], children[1::2]):
        if not isinstance(key, Text):
            raise InputError("a key is a name, not a list or a mapping", key.location, "write several names as `a, b:`")
        if is_empty(value) and _follows_thousands_comma(key):
            message = f"`{key.text}` looks like the end of a number with a comma in it"
            raise InputError(message, key.location, "a comma separates entries: write one number as `1_024`")
        if key.text == "<<" and not key.quoted:
            for table in value.items if isinstance(value, Items) else [value]:
                if not isinstance(table, Table):
                    raise InputError("`<<` merges mappings only", key.location)
                added = {entry[0].text: entry for entry in table.entries if entry[0].text not in entries}
                entries.update(added)
                merged.update(added)
            continue
        if key.text in entries and key.text not in merged:
            first = entries[key.text][0].location
            message = f"the key `{key.text}` is repeated; it is first on line {first.line}"
            raise InputError(message, key.location, "remove or rename one of them", [first])
        merged.discard(key.text)
        entries[key.text] = key, value
    return list(entries.values())
