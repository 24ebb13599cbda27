"""Counts, lists and sizes in words."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from itertools import accumulate, pairwise
from math import prod

from shapez3.results.lines import Line, Span, Style

MOST_LISTED = 12
_MOST_MODULES = 3
_LONGEST_SIZE = 300


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def bracketed(sizes: Iterable[object]) -> str:
    return f"[{', '.join('?' if size is None else str(size) for size in sizes)}]"


def legible(shape: str) -> str:
    """A shape, without the formulas that are too long to be read."""
    if len(shape) <= _LONGEST_SIZE or not shape.startswith("["):
        return shape
    depths = list(accumulate((each in "([") - (each in ")]") for each in shape))
    ends = [n for n, each in enumerate(shape) if each == "," and depths[n] == 1]
    sizes = [shape[start + 1 : end].strip() for start, end in pairwise([0, *ends, len(shape) - 1])]
    return bracketed(each if len(each) <= _LONGEST_SIZE else "(a long formula: see --format json)" for each in sizes)


def sizes_text(sizes: Mapping[str, int]) -> str:
    return ", ".join(f"{name}={value}" for name, value in sizes.items())


def modules_text(paths: Sequence[str]) -> str:
    """Submodules, with those that differ in their numbers told together: `layers.0-11.mlp`."""
    alike: dict[str, list[list[str]]] = {}
    for path in filter(None, paths):
        alike.setdefault(re.sub(r"(?<![^.])\d+(?![^.])", "*", path), []).append(path.split("."))
    texts = [text for group in alike.values() for text in _together(group)]
    return ", ".join(texts[:_MOST_MODULES]) + (", ..." if texts[_MOST_MODULES:] else "")


def _together(paths: Sequence[Sequence[str]]) -> list[str]:
    columns = [list(dict.fromkeys(column)) for column in zip(*paths)]
    if prod(map(len, columns)) == len(paths):
        return [".".join(column[0] if len(column) == 1 else _numbers(sorted(map(int, column))) for column in columns)]
    place = next(n for n, column in enumerate(columns) if len(column) > 1)
    return [text for part in columns[place] for text in _together([each for each in paths if each[place] == part])]


def _numbers(numbers: Sequence[int]) -> str:
    is_run = numbers[-1] - numbers[0] == len(numbers) - 1
    return f"{numbers[0]}-{numbers[-1]}" if is_run else f"{{{','.join(map(str, numbers))}}}"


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
