"""Thins out a crowded view. A mask or a cache that every layer reads would bury the layers under its arrows."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from shapez3.analysis.report_model.data import Arrow

_CROWDED = 20
_HUB = 5


def thinned(arrows: Sequence[Arrow]) -> tuple[Arrow, ...]:
    """Drop all of a hub's sorted arrows but the first out or the last in, which counts those that are dropped."""
    if len(arrows) <= _CROWDED:
        return tuple(arrows)
    return tuple(_thinned(_thinned(arrows, outward=True)[::-1], outward=False)[::-1])


def _thinned(arrows: Sequence[Arrow], outward: bool) -> list[Arrow]:
    def ends(arrow: Arrow) -> tuple[int, int]:
        return (arrow.source, arrow.target) if outward else (arrow.target, arrow.source)

    spokes: dict[int, list[Arrow]] = defaultdict(list)
    for arrow in arrows:
        spokes[ends(arrow)[0]].append(arrow)
    others = Counter(ends(arrow)[1] for arrow in arrows)
    kept = {arrow: arrow for arrow in arrows}
    for first, *rest in sorted((each for each in spokes.values() if len(each) >= _HUB), key=len, reverse=True):
        gone = 0
        for arrow in rest:
            # No box loses its only arrow, and the failing path stays whole.
            if others[ends(arrow)[1]] > 1 and not (arrow.on_path or arrow.more_targets):
                others[ends(arrow)[1]] -= 1
                gone += 1
                del kept[arrow]
        kept[first] = replace(first, more_targets=gone) if outward else replace(first, more_sources=gone)
    return list(kept.values())
