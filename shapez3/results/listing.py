"""A model's source lines, each with the shapes that it makes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby

from shapez3.results.data import SourceLine, TensorShape
from shapez3.results.lines import Line, Span, Style, cells
from shapez3.results.words import legible, modules_text

_WIDEST_SOURCE = 72  # the shapes of a longer line stand below it
_MOST_SHAPES = 4


def listing(lines: Sequence[SourceLine]) -> Iterator[Line]:
    for file, group in groupby(lines, lambda line: line.file):
        own = list(group)
        texts = [line.text.strip() for line in own]
        width = max((n for n in map(cells, texts) if n <= _WIDEST_SOURCE), default=0)
        digits = len(str(own[-1].line))
        yield []
        yield [Span(f"{'':{digits}}--> ", Style.MARGIN), Span(file)]
        for line, text in zip(own, texts):
            beside = [_shapes(each.shapes) for each in line.results]
            places = [modules_text(each.modules) for each in line.results]
            is_told = len(set(places)) > 1
            rows = [
                [Span(shapes, Style.STRONG), Span(f"  in {place}" if is_told and place else "", Style.FAINT)]
                for shapes, place in zip(beside, places)
            ]
            first = rows.pop(0) if cells(text) <= width else []
            padding = " " * (width - cells(text) + 2)
            yield [Span(f"{line.line:{digits}} | ", Style.MARGIN), Span(text + padding), *first]
            yield from ([Span(f"{'':{digits}} | ", Style.MARGIN), Span(" " * (width + 2)), *row] for row in rows)


def _shapes(shapes: Sequence[TensorShape]) -> str:
    runs = [(text, len(list(run))) for text, run in groupby(f"{each.dtype}{legible(each.text)}" for each in shapes)]
    texts = [text if count == 1 else f"{count} x {text}" for text, count in runs]
    if len(texts) > _MOST_SHAPES:
        texts[_MOST_SHAPES - 2 : -1] = ["..."]
    return ", ".join(texts)
