"""Costs as lines for people."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

from shapez3.results.data import CostResult, Figure, Peak, Share
from shapez3.results.lines import Line, Span, Style, aligned
from shapez3.results.words import glossary, in_bytes, in_flops, in_units, modules_text, shortened, sizes_text

_LONGEST_FORMULA = 400
TITLES: dict[str, tuple[str, Callable[[int], str]]] = {
    "flops": ("FLOPs", in_flops),
    "bytes_moved": ("bytes moved", in_bytes),
    "parameters": ("parameters", in_units),
    "peak_bytes": ("peak memory", in_bytes),
}


def cost_lines(result: CostResult) -> Iterator[Line]:
    rows: list[Line] = []
    formulas = " ".join(each.text for each in result.figures.values() if len(each.text) <= _LONGEST_FORMULA)
    for measure, figure in result.figures.items():
        title, unit = TITLES[measure]
        where = f" at {sizes_text(figure.at)}" if figure.at and not figure.text.isdigit() else ""
        rows.append([Span(title, Style.MARGIN), Span(worst_text(figure, unit) + where, Style.STRONG)])
        is_short = len(figure.text) <= _LONGEST_FORMULA
        formula = f"{'<=' if figure.formula_is_bound else '='} {figure.text}"
        rows.append([Span(""), Span(formula if is_short else "(a long formula: see --format json)")])
    yield from aligned(rows)
    yield from glossary({name: meaning for name, meaning in result.unknowns.items() if name in formulas})
    if result.shares and result.shares[0].parameters is not None:
        yield []
        yield [Span(f"by submodule{f', at {sizes_text(result.shares_at)}' if result.shares_at else ''}", Style.MARGIN)]
        yield from aligned(_module_rows(result.shares, result.flops.max if result.flops else None))
    elif result.shares:
        yield []
        yield [Span(f"the heaviest{f', at {sizes_text(result.shares_at)}' if result.shares_at else ''}", Style.MARGIN)]
        yield from shortened(list(aligned(_share_rows(result.shares))))
    if result.shares and result.peak:
        yield []
        yield from _peak_lines(result.peak)


def worst_text(figure: Figure, unit: Callable[[int], str]) -> str:
    if figure.max is None:
        return "no limit is known" if figure.kind == "at most" else "unbounded"
    return unit(figure.max) if figure.kind == "exact" else f"{figure.kind} {unit(figure.max)}"


def _share_rows(shares: Sequence[Share]) -> list[Line]:
    total = sum(share.flops or 0 for share in shares) or 1
    rows: list[Line] = [[Span(each, Style.FAINT) for each in ("  name", "FLOPs", "share", "moved", "FLOPs per byte")]]
    for share in shares:
        flops, moved = share.flops, share.bytes_moved
        figures = ("not known", "") if flops is None else (in_flops(flops), f"{flops / total:.1%}")
        intensity = f"{flops / moved:,.1f}" if flops is not None and moved else "-"
        rows.append([Span(f"  {share.name}", Style.STRONG), *map(Span, (*figures, in_bytes(moved), intensity))])
    return rows


def _module_rows(shares: Sequence[Share], total: int | None) -> list[Line]:
    """A tree. Numbered layers that cost the same have one row, and the parts of the first stand for those of all."""
    children: dict[str, list[Share]] = defaultdict(list)
    for share in shares:
        children[share.name.rpartition(".")[0]].append(share)
    total = total or sum(share.flops or 0 for share in children[""]) or 1

    def likeness(share: Share) -> object:
        name = share.name.rpartition(".")[2]
        parts = [likeness(each) for each in children[share.name]]
        return name.isdigit() or name, share.flops, share.bytes_moved, share.parameters, parts

    def rows(parent: str, depth: int, times: int) -> Iterator[Line]:
        for _, group in groupby(children[parent], likeness):
            alike = list(group)
            share, count = alike[0], times * len(alike)
            name = modules_text([each.name.rpartition(".")[2] for each in alike])
            flops = None if share.flops is None else share.flops * count
            figures = ("not known", "") if flops is None else (in_flops(flops), f"{flops / total:.1%}")
            sizes = in_bytes(share.bytes_moved * count), in_units((share.parameters or 0) * count)
            yield [Span("  " * depth + name, Style.STRONG), *map(Span, (*figures, *sizes))]
            yield from rows(share.name, depth + 1, count)

    return [[Span(each, Style.FAINT) for each in ("  name", "FLOPs", "share", "moved", "parameters")], *rows("", 1, 1)]


def _peak_lines(peak: Peak) -> Iterator[Line]:
    yield [Span(f"alive at the peak, in `{peak.node}`", Style.MARGIN)]
    held = [("(the weights)", peak.parameter_bytes), *peak.alive]
    yield from shortened(list(aligned([[Span(f"  {name}", Style.STRONG), Span(in_bytes(n))] for name, n in held])))
