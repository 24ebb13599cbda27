"""The layout that findings, warnings and errors share: a heading, the source with carets, notes and a hint."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from textwrap import wrap

from shapez3.results.lines import Line, Span, Style, cells
from shapez3.trace.diagnostics import Location

_LONGEST_SOURCE = 160  # a spec in JSON may be one line of any length
_CONTEXT = 40
_LONGEST_LINE, _FOLDED = 200, 120


@dataclass(frozen=True, slots=True)
class Diagnostic:
    kind: str  # `error[concat]`
    style: Style
    message: str
    location: Location | None = None
    label: str = ""  # stands beside the carets
    notes: Sequence[Line] = ()
    hint: str | None = None
    also: Sequence[Location] = ()
    causes: Sequence[tuple[Location, str]] = ()  # other places, each with its own label

    def lines(self) -> Iterator[Line]:
        places = [place for place in (self.location, *self.also) if place]
        margin = " " * max((len(str(place.line)) for place in (*places, *dict(self.causes))), default=1)
        yield from _folded([Span(self.kind, self.style), Span(": ", Style.STRONG)], [Span(self.message, Style.STRONG)])
        for place in places:
            yield [Span(f"{margin}--> ", Style.MARGIN), Span(str(place))]
            if place.text:
                yield from _excerpt(place, margin, self.label if place is self.location else "", self.style)
        for before, (place, label) in zip([*places[-1:], *dict(self.causes)], self.causes):
            if place.file != before.file:
                yield [Span(f"{margin}::: ", Style.MARGIN), Span(str(place))]
            yield from _excerpt(place, margin, label, Style.MARGIN, "-")
        notes = list(self.notes)
        if self.label and not (self.location and self.location.text):
            notes.insert(0, [Span(self.label, self.style)])
        if notes and places and places[-1].text:
            yield [Span(f"{margin} |", Style.MARGIN)]
        for note in notes:
            yield from _folded([Span(f"{margin} = ", Style.MARGIN)], note)
        for hint in self.hint.split("\n\n") if self.hint else ():
            # A hint may hold lines to paste. Indented, none of them can pass for a line of the report.
            first, *rest = hint.split("\n")
            yield from _folded([Span("help", Style.HELP), Span(": ")], [Span(first)])
            yield from ([Span(f"    | {line}")] for line in rest)


def _excerpt(place: Location, margin: str, label: str, style: Style, mark: str = "^") -> Iterator[Line]:
    before, marked, after = cut_line(place)
    number = str(place.line or "").rjust(len(margin))
    yield [Span(f"{margin} |", Style.MARGIN)]
    yield [Span(f"{number} | ", Style.MARGIN), Span(before + marked + after)]
    marks = " " * cells(before) + mark * max(1, cells(marked))
    yield [Span(f"{margin} | ", Style.MARGIN), Span(f"{marks} {label}", style)]


def _folded(opening: Line, body: Line) -> Iterator[Line]:
    """One line; or, where that would be too long to read, several, broken between words."""
    if sum(len(span.text) for span in (*opening, *body)) <= _LONGEST_LINE:
        yield [*opening, *body]
        return
    text = "".join(span.text for span in body)
    first, *rest = wrap(text, _FOLDED, break_long_words=False, break_on_hyphens=False, replace_whitespace=False) or [""]
    yield [*opening, Span(first)]
    yield from ([Span(f"      {line}")] for line in rest)


def cut_line(place: Location) -> tuple[str, str, str]:
    """The line before, at and after the place, shortened if it is long."""
    text, start = place.text.replace("\t", " "), max(0, place.column - 1)
    before, marked, after = text[:start], text[start : start + place.width], text[start + place.width :]
    if len(text) <= _LONGEST_SOURCE:
        return before, marked, after
    if len(before) > _CONTEXT:
        before = "..." + before[-_CONTEXT:]
    if len(marked) > _LONGEST_SOURCE:
        return before, marked[:_LONGEST_SOURCE], "..."
    return before, marked, after if len(after) <= _CONTEXT else after[:_CONTEXT] + "..."
