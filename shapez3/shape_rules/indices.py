"""Checks of indices. Those that come from input data with no `values` can be checked only in part."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from itertools import product

from shapez3.shape_rules.axes import replaced
from shapez3.shape_rules.elements import has_elements, require_each
from shapez3.symbolic import Atom, Expr, Size, Truth, all_of, bounds, implies, negate, substitute, symbols_in
from shapez3.trace.record import DataSymbol, LooseIndex, Obligation
from shapez3.trace.tensor import Index, Tensor
from shapez3.trace.tracer import provide, require
from shapez3.trace.walk import current
from shapez3.values.content import Probe, position_in
from shapez3.values.inputs import fill_of

_OUT_OF_RANGE = "index {} is out of range for an axis of size {}"
_MOST_FILLED = 3  # inputs, of which each mix of zeros and ones is tried


def require_indices(indices: Tensor, size: Size, *, negative: bool, only_if: Truth = True) -> None:
    """Require every element of `indices` to be a position in an axis, counted from its end too if `negative`.

    `only_if` is for a kernel that does not look at the indices, as when its result is empty.
    """
    least = -size if negative else 0

    def fits(index: Size) -> Truth:
        return (index >= least) & (index < size)

    if require_each(indices, fits, "index", _OUT_OF_RANGE, size, only_if=only_if, by_extremes=True):
        return
    leave_unchecked(indices, size)
    # Whatever the data, no index fits an empty axis.
    read = only_if & has_elements(indices.shape)
    require(implies(read, size >= 1), "index", "an axis of size {} has no position to index", size)
    # Nor does data with one open end, if its other end is out of range.
    place = position_in(indices)
    value = Probe().element(indices, place)
    low, high = bounds(value)
    if nearest := int(low if low > 0 else min(high, 0)):
        require(implies(read, fits(nearest)), "index", _OUT_OF_RANGE, nearest, size)
    is_raw_data = (record := _record_of(value)) is not None and record.input is not None
    if not is_raw_data or (size >= 2) is not True:
        _require_with_zeros_and_ones(indices, place, read, fits, size)
    if not is_raw_data:
        _require_spread(indices, place, read, size, size - least)


def leave_unchecked(indices: Tensor, size: Size | None) -> None:
    """Note that input data decides whether the indices are in range (`0..size - 1`), and what that needs of it."""
    walk = current()
    walk.path.unchecked_indices[walk.node.name] = None
    value = Probe().element(indices, position_in(indices))
    symbols = walk.graph.data_symbols_in(value)
    data = [each for each in symbols if not each.is_position]
    if len(data) == 1 and data[0].input and size is not None and not walk.graph.data_symbols_in(size):
        ends = _extremes(value - data[0].symbol.expr)
        if ends is not None:
            return walk.path.needs.append((data[0].input, -ends[0], size - 1 - ends[1]))
    walk.path.loose_indices.append(LooseIndex(walk.node.name, value, size))
    names = ", ".join(dict.fromkeys(each.input for each in data if each.input)) or "the input data"
    return provide(f"the indices made from {names} are in range")


def _record_of(value: Size) -> DataSymbol | None:
    """The data symbol that the value is, if it is just one."""
    atom = value.atom if isinstance(value, Expr) else None
    return current().graph.data_symbols.get(atom) if atom and atom.expr is value else None


def _extremes(offset: Size) -> tuple[Size, Size] | None:
    """The least and the greatest value of a sum of dims and of multiples of positions. None for any other size."""
    low = high = offset
    for each in current().graph.data_symbols_in(offset):
        start = substitute(offset, {each.symbol: 0})
        step = substitute(offset, {each.symbol: 1}) - start
        if not (each.is_position and type(step) is int and (offset == start + step * each.symbol.expr) is True):
            return None
        assert each.high is not None
        low = substitute(low, {each.symbol: 0 if step > 0 else each.high})
        high = substitute(high, {each.symbol: each.high if step > 0 else 0})
    return low, high


def _require_with_zeros_and_ones(
    indices: Tensor, place: Index, read: Truth, fits: Callable[[Size], Truth], size: Size
) -> None:
    """A mask is often all ones, and an offset 0. Data of that kind that works at small sizes must work at all."""
    walk, graph = current(), current().graph
    names = list(_filled(indices, place, {})[1].filled)[:_MOST_FILLED]
    for values in product((1, 0), repeat=len(names)) if names else ():
        fills = dict(zip(names, values))
        value, probe = _filled(indices, place, fills)
        fails = all_of((read, *probe.conditions, negate(fits(value))))
        symbols = graph.data_symbols_in(fails, walk.path_condition)
        if fails is False or not all(each.is_position for each in symbols):
            continue
        # A replay has no smaller sizes to look at, and runs only where the walk on symbols found a failure.
        if graph.is_replay or substitute(fits(value), _least_values(fits(value))) is True:
            data = all_of(fill_of(name) == fills.get(name, 0) for name in probe.filled)
            given = "; ".join(f"`{name}` is all {'ones' if fills.get(name) else 'zeros'}" for name in probe.filled)
            hint = f"it fails when {given}, which works at smaller sizes; if that never happens, declare its `values`"
            check = (negate(fails), fails & data, _OUT_OF_RANGE, (value, size))
            walk.record(Obligation(walk.node, "index", walk.path_condition, *check, hint=hint, is_trial=True))


def _filled(indices: Tensor, place: Index, fills: Mapping[str, int]) -> tuple[Size, Probe]:
    """An index where each input with no `values` holds one number throughout: that in `fills`, or else 0."""
    probe = Probe(witness=True, fills=fills)
    value: Size = probe.element(indices, place)
    # An element that a rule has read already, such as the start of a range, is a symbol by now.
    read = [each for each in current().graph.data_symbols_in(value, *probe.conditions) if each.input and each.is_open]
    numbers = {each.symbol: probe.fill(each.input) for each in read if each.input}
    probe.conditions = [substitute(each, numbers) for each in probe.conditions]
    return substitute(value, numbers), probe


def _least_values(condition: Truth) -> dict[Atom, Size]:
    """The first position, at the least dims that are not empty."""
    symbols = current().graph.data_symbols
    return {
        symbol: 0 if symbol in symbols else int(min(max(symbol.low, 1), symbol.high))
        for symbol in symbols_in(condition)
    }


def _require_spread(indices: Tensor, place: Index, read: Truth, size: Size, room: Size) -> None:
    """Data may shift the indices, as in `arange(n) + past`, but they must still fit in the axis together."""
    for axis, length in enumerate(indices.shape):
        first, last = (Probe().element(indices, replaced(place, axis, end)) for end in (0, length - 1))
        if not current().graph.data_symbols_in(last - first):
            spread = abs(last - first)
            template = "two indices are {} apart whatever the data, so not both are in an axis of size {}"
            require(implies(read, spread < room), "index", template, spread, size)
