"""Where each obligation fails, as a condition on the dims alone, with what data decides taken out."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, product
from math import lcm

from shapez3.symbolic import (
    Atom,
    Cond,
    Size,
    Truth,
    all_of,
    any_of,
    bounds,
    maximum,
    minimum,
    negate,
    substitute,
    symbols_in,
)
from shapez3.symbolic.evaluation import parts, supposing
from shapez3.trace.record import DataSymbol, Graph, Obligation

_MOST_DATA_SYMBOLS = 8
_LONGEST_PERIOD = 8
_MOST_SHARED = 3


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
    counters = symbols_in(*(number for path in graph.paths for _, number in path.rounds.values()))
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
        failures.append(Failure(obligation, _at_ends(real, data_symbols, counters), real, possible))
    return _with_unavoidable(graph, failures)


def _with_unavoidable(graph: Graph, failures: list[Failure]) -> list[Failure]:
    """Adds a failure for each node that some data makes fail, whichever way the branches on data before it go."""
    groups: dict[Hashable, list[Obligation]] = defaultdict(list)
    for each in graph.obligations if graph.data_symbols else ():
        is_behind_data = each.fails is not False and graph.data_symbols_in(each.path_condition)
        if is_behind_data and are_attainable(graph.data_symbols_in(each.fails)):
            groups[each.node.name, each.node.location, each.code].append(each)
    added: dict[Obligation, Failure] = {}
    for group in groups.values():
        if all(are_attainable(graph.data_symbols_in(each.path_condition & each.fails)) for each in group):
            continue
        if (certain := any_of(_with_data(graph, group, data) for data in _same_data(graph, group))) is not False:
            first = group[0]
            added[first] = Failure(replace(first, path_condition=certain), certain, certain & first.fails, certain)
    return [each for old in failures for each in (added.get(old.obligation), old) if each] if added else failures


def _same_data(graph: Graph, group: Sequence[Obligation]) -> Iterator[dict[Atom, Size]]:
    """Values for the data that the failures need. Every path has to get the same, as the data also picks the path."""
    twins: dict[Hashable, list[DataSymbol]] = defaultdict(list)
    for symbol in (symbol for each in group for symbol in graph.data_symbols_in(each.fails) if not symbol.is_position):
        twins[symbol.source, symbol.what, symbol.low, symbol.high].append(symbol)
    kinds = [each[0] for each in twins.values()]
    if len(kinds) <= _MOST_SHARED and are_attainable(kinds):
        for values in product(*(_test_values(each, thorough=len(kinds) == 1) for each in kinds)):
            yield {each.symbol: value for same, value in zip(twins.values(), values) for each in same}


def _with_data(graph: Graph, group: Sequence[Obligation], data: Mapping[Atom, Size]) -> Truth:
    cases = []
    for each in group:
        fails = substitute(each.fails, data)
        cases.append(substitute(each.path_condition, data) & _at_ends(fails, graph.data_symbols_in(fails)))
    return _for_any_data(graph, any_of(cases))


def _for_any_data(graph: Graph, condition: Truth) -> Truth:
    """Where a condition holds however its comparisons of data come out."""
    for _ in range(_MOST_DATA_SYMBOLS):
        comparisons = (each for each in parts([condition]) if isinstance(each, Cond) and each.op not in ("and", "or"))
        if (first := next((each for each in comparisons if graph.data_symbols_in(each)), None)) is None:
            return condition
        condition = all_of(supposing(condition, first, truth) for truth in (True, False))
    return False


def _blamed(obligation: Obligation) -> str:
    """The node's name; or its op for a fault at load, as a missing kernel is one fault however many nodes need it."""
    return obligation.node.op if obligation.at_load else obligation.node.name


def are_attainable(data_symbols: Sequence[DataSymbol]) -> bool:
    """Whether data can give these symbols every combination of values."""
    sources = [data_symbol.source for data_symbol in data_symbols if data_symbol.source is not None]
    return len(sources) == len(data_symbols) and not any(
        a[: len(b)] == b[: len(a)] for a, b in combinations(sources, 2)
    )


def _at_ends(condition: Truth, data_symbols: Sequence[DataSymbol], counters: Sequence[Atom] = ()) -> Truth:
    """Where the condition holds with the data symbols at, or next to, the ends of their ranges."""
    if len(data_symbols) > _MOST_DATA_SYMBOLS:
        return False
    for data_symbol in reversed(data_symbols):
        values = _test_values(data_symbol, thorough=len(data_symbols) <= 2)
        if any(data_symbol.symbol is each for each in counters):
            values += _first_period(data_symbol, condition)
        condition = any_of(substitute(condition, {data_symbol.symbol: value}) for value in values)
    return condition


def _first_period(counter: DataSymbol, condition: Truth) -> list[Size]:
    """What turns on a remainder of a loop's counter comes round again, so the first rounds show all of it."""
    atoms = (each for each in parts([condition]) if isinstance(each, Atom) and each.mask & counter.symbol.mask)
    period = lcm(*(each.args[1] for each in atoms if each.op == "div" and isinstance(each.args[1], int)))
    assert counter.high is not None
    return [minimum(number, maximum(counter.high, 0)) for number in range(1, min(period, _LONGEST_PERIOD))]


def _test_values(data_symbol: DataSymbol, thorough: bool) -> list[Size]:
    low, high = data_symbol.low, data_symbol.high
    if low is None or high is None:
        return [0, 1, 2] if low is high else [low if high is None else high]  # type: ignore[list-item]
    top = maximum(high, low)
    inner = thorough and not data_symbol.is_position and bounds(top - low)[1] > 1
    return [low, top, *([minimum(low + 1, top), maximum(top - 1, low)] if inner else [])]
