"""Where each obligation fails, as a condition on the dims alone, with what data decides taken out."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

from shapez3.symbolic import Size, Truth, any_of, bounds, maximum, minimum, negate, substitute
from shapez3.trace.record import DataSymbol, Graph, Obligation

_MOST_UNKNOWNS = 8


@dataclass(frozen=True, slots=True, eq=False)
class Failure:
    """`certain` implies `real` for some values of its unknowns, and that implies `possible` for some."""

    obligation: Obligation
    certain: Truth  # over the dims alone: some data makes the run fail, at this node or before
    real: Truth  # the same, with unknowns that data can set at will
    possible: Truth  # where this is false for all values of its unknowns, the node passes

    @property
    def is_exact(self) -> bool:
        return self.certain is self.possible

    @property
    def is_static(self) -> bool:
        """Whether no size mends it."""
        return self.certain is True


def failures_of(graph: Graph) -> list[Failure]:
    failures, seen = [], set()
    for obligation in graph.obligations:
        real, possible = (
            obligation.path_condition & obligation.fails,
            obligation.path_condition & negate(obligation.holds),
        )
        # Reasons differ from node to node, though their conditions do not.
        key = (real, possible, obligation.reason, real is True and (_blamed(obligation), obligation.code))
        if (real is False and possible is False) or key in seen:
            continue
        seen.add(key)
        unknowns = graph.data_symbols_in(real)
        if not are_attainable(unknowns):
            real, unknowns = False, []
        failures.append(Failure(obligation, _at_ends(real, unknowns), real, possible))
    return failures


def _blamed(obligation: Obligation) -> str:
    """A kernel that is missing is one fault, however many nodes need it."""
    return obligation.node.op if obligation.at_load else obligation.node.name


def are_attainable(unknowns: Sequence[DataSymbol]) -> bool:
    """Whether data can give these unknowns every combination of values."""
    sources = [unknown.source for unknown in unknowns if unknown.source is not None]
    return len(sources) == len(unknowns) and not any(a[: len(b)] == b[: len(a)] for a, b in combinations(sources, 2))


def _at_ends(condition: Truth, unknowns: Sequence[DataSymbol]) -> Truth:
    """Where the condition holds with the unknowns at, or next to, the ends of their ranges."""
    if len(unknowns) > _MOST_UNKNOWNS:
        return False
    for unknown in reversed(unknowns):
        values = _test_values(unknown, thorough=len(unknowns) <= 2)
        condition = any_of(substitute(condition, {unknown.symbol: value}) for value in values)
    return condition


def _test_values(unknown: DataSymbol, thorough: bool) -> list[Size]:
    low, high = unknown.low, unknown.high
    if low is None or high is None:
        return [0, 1, 2] if low is high else [low if high is None else high]  # type: ignore[list-item]
    top = maximum(high, low)
    inner = thorough and not unknown.is_position and bounds(top - low)[1] > 1
    return [low, top, *([minimum(low + 1, top), maximum(top - 1, low)] if inner else [])]
