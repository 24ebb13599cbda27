"""What a proof needs of the data."""

from __future__ import annotations

from shapez3.analysis.study import Study
from shapez3.symbolic import Size, maximum, minimum, show


def needed_ranges(study: Study) -> dict[str, tuple[Size, Size]]:
    """For each input with no `values` that is used as an index, the range that suits all its uses."""
    ranges: dict[str, tuple[Size, Size]] = {}
    for name, low, high in (need for case in study.graph.cases for need in case.needs):
        least, most = ranges.get(name, (low, high))
        ranges[name] = maximum(least, low), minimum(most, high)
    return ranges


def provisos_of(study: Study) -> tuple[str, ...]:
    ranges = (f"{name} is in {show(low)}..{show(high)}" for name, (low, high) in needed_ranges(study).items())
    return tuple(dict.fromkeys((*ranges, *(each for case in study.graph.cases for each in case.provisos))))
