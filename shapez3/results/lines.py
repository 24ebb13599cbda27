"""A text report is lines of styled spans. Styles travel beside the text, so no text is ever read as markup."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple, TextIO


class Style(StrEnum):
    """How a span looks. The values are names of styles in Rich."""

    PLAIN = ""
    STRONG = "bold"
    FAINT = "dim"
    MARGIN = "bold blue"
    GOOD = "bold green"
    BAD = "bold red"
    DOUBT = "bold yellow"
    HELP = "bold cyan"


class Span(NamedTuple):
    text: str
    style: Style = Style.PLAIN


Line = Sequence[Span]


def visible(text: str) -> str:
    """Escape the characters that would move the cursor, break the line or reorder it."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else each.encode("unicode_escape").decode() for each in text)


def cells(text: str) -> int:
    """The columns that the text takes on a terminal."""
    shown = visible(text)
    if shown.isascii():
        return len(shown)
    return sum(0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in shown)


def aligned(rows: Sequence[Line], widest: int = 48) -> Iterator[Line]:
    """Align rows, with a column for each span. A cell wider than `widest` pushes its own row along, and no other."""
    widths = [max((n for span in column if (n := cells(span.text)) <= widest), default=0) for column in zip(*rows)]
    for row in rows:
        *leading, (last, _) = [(span, width) for span, width in zip(row, widths) if span.text or width]
        padded = (Span(text + " " * (max(0, width - cells(text)) + 2), style) for (text, style), width in leading)
        yield [*padded, last]


def plain(lines: Iterable[Line]) -> str:
    return "\n".join(visible("".join(span.text for span in line)).rstrip() for line in lines)


def coloured(lines: Iterable[Line], stream: TextIO) -> str:
    """Render lines with the escape codes that this terminal understands."""
    from rich.console import Console
    from rich.text import Text

    console = Console(file=stream, soft_wrap=True)
    texts = (Text.assemble(*((visible(text), style.value) for text, style in line)) for line in lines)
    with console.capture() as capture:
        console.print(Text("\n").join(texts), end="")
    return capture.get()
