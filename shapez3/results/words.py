"""Counts, lists and sizes in words."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import Decimal

from shapez3.results.lines import Line, Span, Style

MOST_LISTED = 12


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def bracketed(sizes: Iterable[object]) -> str:
    return f"[{', '.join('?' if size is None else str(size) for size in sizes)}]"


def sizes_text(sizes: Mapping[str, int]) -> str:
    return ", ".join(f"{name}={value}" for name, value in sizes.items())


def shortened(lines: list[Line]) -> list[Line]:
    return lines[:MOST_LISTED] + more(len(lines))


def more(count: int) -> list[Line]:
    return [[Span(f"and {count - MOST_LISTED:,} more", Style.FAINT)]] if count > MOST_LISTED else []


def glossary(unknowns: Mapping[str, str]) -> Iterator[Line]:
    for name, meaning in unknowns.items():
        yield [Span("where ", Style.FAINT), Span(name, Style.STRONG), Span(f" is {meaning}")]


def sections(titled: Mapping[str, Sequence[Line]]) -> Iterator[Line]:
    width = max((len(title) for title, lines in titled.items() if lines), default=0)
    for title, lines in titled.items():
        for n, line in enumerate(lines):
            yield [Span(f"  {'' if n else title:{width}}  ", Style.MARGIN), *line]


def in_units(count: int, base: int = 1000, units: Sequence[str] = ("", "k", "M", "G", "T", "P", "E")) -> str:
    power = max((n for n in range(len(units)) if count >= base**n), default=0)
    return f"{Decimal(count) / base**power:.4g} {units[power]}".rstrip()


def in_bytes(count: int) -> str:
    return in_units(count, 1024, ("B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"))


def in_flops(count: int) -> str:
    return in_units(count, 1000, [f"{prefix}FLOP" for prefix in ("", *"kMGTPE")])
