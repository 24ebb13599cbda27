"""Where each obligation fails, as a condition on the dims alone, with what data decides taken out."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

from shapez3.symbolic import Size, Truth, any_of, bounds, maximum, minimum, negate, substitute
from shapez3.trace.record import DataSymbol, Graph, Obligation

_MOST_DATA_SYMBOLS = 8


@dataclass(frozen=True, slots=True, eq=False)
class Failure:
    """Where one obligation fails, as three conditions, from the strongest to the weakest.

    `certain` implies `real` for some values of the data symbols, and that implies `possible` for some.
    """

    obligation: Obligation
    certain: Truth  # over the dims alone: some data makes the run fail, at this node or before
    real: Truth  # the same, with data symbols whose values data can really give
    possible: Truth  # where this is false for all values of its data symbols, the node passes

    @property
    def is_exact(self) -> bool:
        return self.certain is self.possible

    @property
    def is_static(self) -> bool:
        """Whether it fails at every size."""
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
        data_symbols = graph.data_symbols_in(real)
        if not are_attainable(data_symbols):
            real, data_symbols = False, []
        failures.append(Failure(obligation, _at_ends(real, data_symbols), real, possible))
    return failures


def _blamed(obligation: Obligation) -> str:
    """The node's name; or its op for a fault at load, as a missing kernel is one fault however many nodes need it."""
    return obligation.node.op if obligation.at_load else obligation.node.name


def are_attainable(data_symbols: Sequence[DataSymbol]) -> bool:
    """Whether data can give these symbols every combination of values."""
    sources = [data_symbol.source for data_symbol in data_symbols if data_symbol.source is not None]
    return len(sources) == len(data_symbols) and not any(
        a[: len(b)] == b[: len(a)] for a, b in combinations(sources, 2)
    )


def _at_ends(condition: Truth, data_symbols: Sequence[DataSymbol]) -> Truth:
    """Where the condition holds with the data symbols at, or next to, the ends of their ranges."""
    if len(data_symbols) > _MOST_DATA_SYMBOLS:
        return False
    for data_symbol in reversed(data_symbols):
        values = _test_values(data_symbol, thorough=len(data_symbols) <= 2)
        condition = any_of(substitute(condition, {data_symbol.symbol: value}) for value in values)
    return condition


def _test_values(data_symbol: DataSymbol, thorough: bool) -> list[Size]:
    low, high = data_symbol.low, data_symbol.high
    if low is None or high is None:
        return [0, 1, 2] if low is high else [low if high is None else high]  # type: ignore[list-item]
    top = maximum(high, low)
    inner = thorough and not data_symbol.is_position and bounds(top - low)[1] > 1
    return [low, top, *([minimum(low + 1, top), maximum(top - 1, low)] if inner else [])]
