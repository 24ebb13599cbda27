"""What a proof needs of the data."""

from __future__ import annotations

from shapez3.analysis.session import Session
from shapez3.symbolic import Size, maximum, minimum, show


def needed_ranges(session: Session) -> dict[str, tuple[Size, Size]]:
    """For each input with no `values` that is used as an index, the range that suits all its uses."""
    ranges: dict[str, tuple[Size, Size]] = {}
    for name, low, high in (need for path in session.graph.paths for need in path.needs):
        least, most = ranges.get(name, (low, high))
        ranges[name] = maximum(least, low), minimum(most, high)
    return ranges


def provisos_of(session: Session) -> tuple[str, ...]:
    ranges = (f"{name} is in {show(low)}..{show(high)}" for name, (low, high) in needed_ranges(session).items())
    return tuple(dict.fromkeys((*ranges, *(each for path in session.graph.paths for each in path.provisos))))
