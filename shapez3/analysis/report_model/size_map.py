"""Which sizes are valid, over one or two dims."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from itertools import groupby

from shapez3.analysis.report_model.data import Axis, Cell, SizeMap
from shapez3.analysis.session import Session
from shapez3.analysis.valid.condition import short_form, valid_set
from shapez3.solver.search import MODERATE
from shapez3.symbolic import Truth, mask_of, symbols_in
from shapez3.symbolic.compiling import compile_test
from shapez3.trace.program import Dim

Point = Mapping[str, int]

_CLOSE_UP = 65
_WIDEST = {1: 4097, 2: 257}  # values along an axis, by the number of axes
_PROBED = 1024
_OPEN_ENDED = 1024  # how many values of a dim with no upper limit are shown, at the least
_MOST_VALUES = 2**62


def dynamic_dims(session: Session) -> list[Dim]:
    return [dim for dim in session.graph.dims if dim.low != dim.high]


def allowed_values(dim: Dim, reaching: int) -> Sequence[int]:
    """The values that a dim may take. One with no upper limit is cut off well beyond `reaching`."""
    high = max(dim.low + (_OPEN_ENDED - 1) * dim.step, 2 * reaching) if dim.high is None else dim.high
    return dim.choices or range(dim.low, high + 1, dim.step)[:_MOST_VALUES]


def point_test(condition: Truth) -> Callable[[Point], bool]:
    symbols = symbols_in(condition)
    test, names = compile_test(condition, symbols), [symbol.name for symbol in symbols]
    return lambda point: test(*[point[name] for name in names])


def size_map_of(session: Session, counterexample: Point | None) -> SizeMap | None:
    graph, dims = session.graph, dynamic_dims(session)
    if not dims:
        return None
    valid = valid_set(session, MODERATE)
    proved = valid.phrase.truth
    unrefuted = proved if valid.exact else short_form(session, MODERATE)
    allows, proves, spares = map(point_test, (graph.domain, proved, unrefuted))

    def cell(point: Point) -> Cell:
        if not allows(point):
            return Cell.EXCLUDED
        if proves(point):
            return Cell.VALID
        # One that needs particular data is known to fail only where it was found.
        return Cell.UNDECIDED if spares(point) and point != counterexample else Cell.INVALID

    def relevance(dim: Dim) -> tuple[bool, bool, int]:
        mask = mask_of(graph.sizes[dim.name])
        decides = mask & (mask_of(proved) | mask_of(unrefuted))
        return bool(decides), bool(mask & mask_of(graph.domain)), len(allowed_values(dim, 0))

    ranked = sorted(dims, key=relevance, reverse=True)
    deciding = [dim for dim in ranked if any(relevance(dim)[:2])]
    shown = [dim for dim in dims if dim in (deciding or ranked)[:2]][::-1]
    example = session.solver.smallest(proved).point
    start = counterexample or example or session.solver.smallest(True).point or {d.name: d.low for d in graph.dims}
    held = {dim.name: start[dim.name] for dim in graph.dims if dim not in shown}
    # A map with no valid size on it says little, so the other dims move if they must.
    if example and not proves(moved := {**example, **held}):
        held, moved = {name: example[name] for name in held}, dict(example)
    anchors = [{**{dim.name: start[dim.name] for dim in shown}, **held}, *([moved] if example else [])]
    axes = [_axis(dim, anchors, cell, _WIDEST[len(shown)]) for dim in shown]
    across, up = axes[0], axes[1] if len(axes) > 1 else None
    rows = []
    for fixed in [{**held, up.dim: value} for value in up.values] if up else [held]:
        session.clock.tick()
        rows.append(bytes(cell({**fixed, across.dim: value}) for value in across.values))
    place = _place(counterexample, across, up) if anchors[0] == counterexample and counterexample else None
    others = {dim.name: held[dim.name] for dim in dims if dim not in shown}
    return SizeMap(across, up, tuple(rows), others, place, valid.phrase.text, valid.exact)


def _axis(dim: Dim, anchors: Sequence[Point], cell: Callable[[Point], Cell], widest: int) -> Axis:
    """Choose the values to show: an even sample of the range, or a close-up if sampling would hide a pattern."""
    values = allowed_values(dim, max(anchor[dim.name] for anchor in anchors))
    places = [min(bisect_left(values, anchor[dim.name]), len(values) - 1) for anchor in anchors]
    stride = -(-len(values) // widest)
    runs = [_runs(dim.name, values, place, anchor, cell) for anchor, place in zip(anchors, places)]
    if len(values) > _CLOSE_UP and any(len(each) > 3 or min(each) < stride for each in runs):
        low, high = min(places), max(places)
        low, high = (low, high) if high - low < widest - _CLOSE_UP // 2 else (places[0], places[0])
        width = min(widest, max(_CLOSE_UP, high - low + _CLOSE_UP // 2))
        first = max(0, min(low - (width - high + low) // 2, len(values) - width))
        chosen, stride = values[first : first + width], 1
    else:
        chosen = values[places[0] % stride :: stride]
    is_all = len(chosen) == len(values) and dim.high is not None
    return Axis(dim.name, tuple(chosen), "all" if is_all else "window" if stride == 1 else "sample")


def _runs(dim: str, values: Sequence[int], place: int, anchor: Point, cell: Callable[[Point], Cell]) -> list[int]:
    """The lengths of the stretches of like cells near a place."""
    near = values[max(0, place - _PROBED) : place + _PROBED]
    lengths = [len(list(run)) for _, run in groupby(cell({**anchor, dim: value}) for value in near)]
    # A stretch that is cut off where the probing stops may be of any length.
    if near[0] != values[0]:
        lengths[0] = _MOST_VALUES
    if near[-1] != values[-1]:
        lengths[-1] = _MOST_VALUES
    return lengths


def _place(point: Point, across: Axis, up: Axis | None) -> tuple[int, int] | None:
    if any(axis and point[axis.dim] not in axis.values for axis in (across, up)):
        return None
    return across.values.index(point[across.dim]), up.values.index(point[up.dim]) if up else 0
