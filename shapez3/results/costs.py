"""Costs as lines for people."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from shapez3.results.data import CostResult, Figure, Peak, Share
from shapez3.results.lines import Line, Span, Style, aligned
from shapez3.results.words import glossary, in_bytes, in_flops, in_units, shortened, sizes_text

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
    if result.shares:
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


def _peak_lines(peak: Peak) -> Iterator[Line]:
    yield [Span(f"alive at the peak, in `{peak.node}`", Style.MARGIN)]
    held = [("(the weights)", peak.parameter_bytes), *peak.alive]
    yield from shortened(list(aligned([[Span(f"  {name}", Style.STRONG), Span(in_bytes(n))] for name, n in held])))
