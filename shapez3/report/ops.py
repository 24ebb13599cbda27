"""The op reference: for a terminal, as JSON, and as the page in docs/."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import groupby

from shapez3.dialects.reference import Entry, Family
from shapez3.dialects.registry import SYNONYMS
from shapez3.report.jsonl import Record, as_record
from shapez3.results.lines import Line, Span, Style, aligned
from shapez3.results.text import as_lines
from shapez3.results.words import sections

_WIDTH = 100
_PREFACE = """\
# Ops

<!-- Made from the rules' signatures and docstrings. To renew it: shapez3 ops --format markdown > docs/ops.md -->

The ops that a spec can call. Names, defaults and checks are those of PyTorch's CPU kernels; for `hlo.*` they are
StableHLO's. `shapez3 ops NAME` also tells what each argument takes. For an op that is not here,
[declare your own](own-ops.md).

- An integer argument may be an expression over the dims, and a spatial one is one value or one for each axis.
- Arguments after `*` are given by keyword.
- These keywords mean the same: {synonyms}."""


@dataclass(frozen=True, slots=True)
class Listing:
    entries: Sequence[Entry]


@as_record.register
def _record(listing: Listing) -> Record:
    return {"ops": [asdict(entry) | {"family": entry.family.title} for entry in listing.entries]}


@as_lines.register
def _lines(listing: Listing) -> Iterator[Line]:
    if len(listing.entries) == 1:
        yield from _in_full(listing.entries[0])
        return
    for family, members in _by_family(listing.entries):
        yield [Span(family.title, Style.MARGIN)]
        for entry in members:
            yield [Span("  "), *_heading(entry)]
            yield from _wrapped(entry.rule, " " * 6)
        yield []


def _in_full(entry: Entry) -> Iterator[Line]:
    yield _heading(entry)
    yield from _wrapped(entry.rule, "  ")
    yield []
    yield from sections(
        {
            "takes": list(aligned([[Span(each.name, Style.STRONG), Span(each.takes)] for each in entry.arguments])),
            "family": _wrapped(entry.family.summary),
        }
    )


def _heading(entry: Entry) -> Line:
    also = f"  also {', '.join(entry.aliases)}" if entry.aliases else ""
    return [Span(entry.signature, Style.STRONG), Span(also, Style.FAINT)]


def _wrapped(text: str, indent: str = "") -> list[Line]:
    return [[Span(indent + line)] for line in textwrap.wrap(text, _WIDTH)]


def _by_family(entries: Sequence[Entry]) -> Iterator[tuple[Family, Iterator[Entry]]]:
    """Group ops by family. One with several names is listed under its first."""
    listed = [entry for entry in entries if not entry.alias_of] or entries
    return groupby(listed, lambda entry: entry.family)


def as_markdown(listing: Listing) -> str:
    lines = [_PREFACE.format(synonyms="; ".join(", ".join(f"`{word}`" for word in group) for group in SYNONYMS))]
    for family, members in _by_family(listing.entries):
        lines += ["", f"## {family.title}", "", family.summary, "", "| op | rule |", "| --- | --- |"]
        for entry in members:
            also = "".join(f", `{alias}`" for alias in entry.aliases)
            cells = f"`{entry.signature}`{also and ', also' + also[1:]}", entry.rule
            lines.append("| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |")
    return "\n".join(lines)
