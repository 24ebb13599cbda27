"""How the costs grow along each dynamic dim, over valid sizes only."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache

from shapez3.analysis.replay import at_point
from shapez3.analysis.report_model.data import Curve
from shapez3.analysis.report_model.size_map import Point, allowed_values, dynamic_dims, point_test
from shapez3.analysis.session import Session
from shapez3.analysis.valid.condition import short_form
from shapez3.analysis.valid.extents import Undecided, extent
from shapez3.results.data import CostResult
from shapez3.solver.search import MODERATE
from shapez3.symbolic import Size, all_of, substitute
from shapez3.trace.costs import Account
from shapez3.trace.program import Dim
from shapez3.trace.record import Path

_SAMPLES = 40
_LOOK_AHEAD = 512  # from a sample that is not valid, for one that is
_FEW = 8
_MOST_DIMS = 12


def curves_of(session: Session, cost: CostResult) -> tuple[Curve, ...]:
    """A curve for each dynamic dim, with the others held where FLOPs are greatest unless that leaves it few values."""
    if cost.flops is None:
        return ()
    plotter = _Plotter(session)
    anchors = [point for point in (cost.flops.at, plotter.smallest) if point]
    curves = []
    for dim in dynamic_dims(session)[:_MOST_DIMS] if anchors else ():
        lines = [(plotter.valid_values(dim, anchor), anchor) for anchor in anchors]
        values, anchor = max(lines, key=lambda line: min(len(line[0]), _FEW))
        if (curve := plotter.curve(dim, values, anchor)) and curve.costs:
            curves.append(curve)
    return tuple(curves)


class _Plotter:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._valid = short_form(session, MODERATE)
        self._is_valid = point_test(self._valid & session.graph.domain)
        self._sizes = cache(_sizes_of)
        point = session.solver.smallest(self._valid).point
        self.smallest = point and {dim.name: point[dim.name] for dim in session.graph.dims}

    def valid_values(self, dim: Dim, anchor: Point) -> list[int]:
        """Sample the valid values of a dim evenly, with the other dims as in the anchor."""
        sizes = self._session.graph.sizes
        line = self._valid & all_of(size == anchor[name] for name, size in sizes.items() if name != dim.name)
        with suppress(Undecided):
            reach = extent(self._session.solver, line, dim, anchor)
            dim = Dim(dim.name, reach.min, reach.max, reach.step, reach.values or dim.choices)
        values = allowed_values(dim, anchor[dim.name])
        found = set()
        for place in {n * (len(values) - 1) // _SAMPLES for n in range(_SAMPLES + 1)}:
            ahead = values[place : place + _LOOK_AHEAD]
            found.add(next((each for each in ahead if self._is_valid({**anchor, dim.name: each})), anchor[dim.name]))
        return sorted(found)

    def curve(self, dim: Dim, values: Sequence[int], anchor: Point) -> Curve | None:
        points = {value: found for value in values if (found := self._costs_at({**anchor, dim.name: value}))}
        if not points:
            return None
        table = [costs for costs, _ in points.values()]
        costs = {name: tuple(row[name] for row in table) for name in table[0] if all(name in row for row in table)}
        held = {each.name: anchor[each.name] for each in dynamic_dims(self._session) if each is not dim}
        return Curve(dim.name, tuple(points), costs, held, any(by_data for _, by_data in points.values()))

    def _costs_at(self, point: Point) -> tuple[dict[str, int], bool] | None:
        """The costs that are finite, and whether data has a say in them."""
        graph = self._session.graph
        self._session.clock.tick()
        value = at_point(graph, point)
        path = next(
            (
                each
                for each in graph.paths
                if (each.complete or each.given_up) and value(each.path_condition) is not False
            ),
            None,
        )
        if path is None:
            return None
        costs, by_data = {}, False
        for measure, general in self._sizes(path).items():
            sizes: Iterable[Size] = [value(size) for size in general]
            for data_symbol in reversed(graph.data_symbols_in(*sizes)):
                by_data = True
                if data_symbol.high is not None:
                    sizes = [substitute(size, {data_symbol.symbol: value(data_symbol.high)}) for size in sizes]
            if all(isinstance(size, int) for size in sizes):
                costs[measure] = max(size for size in sizes if isinstance(size, int))
        return costs, by_data


def _sizes_of(path: Path) -> Mapping[str, Sequence[Size]]:
    """For each measure, the sizes of which its cost is the greatest."""
    account = Account(path)
    peaks = [account.parameter_bytes + size for size in account.peaks]
    return {"flops": [account.flops], "bytes_moved": [account.bytes_moved], "peak_bytes": peaks}
