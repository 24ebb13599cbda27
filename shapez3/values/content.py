"""What is known of a tensor's elements: a list of them, or a formula of the position.

Only what may become a size or an index is followed: integers, booleans as 0 and 1, and floats made from those.
A formula is worked out only when an index is checked, so most are never run.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from itertools import product as positions
from math import prod

from shapez3.symbolic import Atom, Expr, Size, Truth, any_of, bounds, ite, one_of, same, substitute
from shapez3.symbolic.evaluation import parts
from shapez3.symbolic.logic import either
from shapez3.trace.dtypes import DType
from shapez3.trace.record import POSITION
from shapez3.trace.tensor import Content, Elements, Formula, Index, Item, Shape, Tensor
from shapez3.trace.tracer import data_symbol, known, settle
from shapez3.trace.walk import Unsupported, current
from shapez3.values.tables import formula_of

LISTED = 64  # a result of at most this many elements is worked out at once
_DEEPEST = 48  # formulas call each other
_VAST = 2**32
_MOST_READS = 1000  # of formulas, for one element; those that each read two of the last would double without end


class Probe:
    """Reads elements. Normally each answer covers all data.

    A `witness` probe reads them for particular data instead, every input filled with one value, so that a failure
    which it finds is real. Its answers count only where its `conditions` hold. With `fills`, an input that
    has no `values` holds the number given there, or else 0.
    """

    def __init__(self, witness: bool = False, fills: Mapping[str, int] | None = None) -> None:
        self.witness, self.fills = witness, fills
        self.filled: dict[str, None] = {}
        self.conditions: list[Truth] = []
        self._memory = {} if witness else current().memory
        self._depth = self._reads = 0

    def element(self, tensor: Tensor, index: Index) -> Item:
        content = tensor.content
        if isinstance(content, Elements) and all(type(i) is int for i in index):
            place = flat_index(index, tensor.shape)
            # A position out of range is read only on a side of a choice that is not taken.
            return content.items[place] if 0 <= place < len(content.items) else 0  # type: ignore[index]
        key = (tensor, index)
        if key not in self._memory:
            if content is None:
                self._memory[key] = self.untracked(tensor)
            elif isinstance(content, Formula):
                self._memory[key] = self._work_out(tensor, content, index)
            else:
                self._memory[key] = self._look_up(tensor, content.items, index)
        return self._memory[key]

    def fill(self, name: str) -> int:
        self.filled[name] = None
        return (self.fills or {}).get(name, 0)

    def broadcast(self, operand: Tensor | Item, shape: Shape, index: Index) -> Item:
        """The element of an operand that broadcasting to `shape` puts at `index`. A scalar is its own element."""
        if not isinstance(operand, Tensor):
            return operand
        skipped = len(shape) - operand.rank
        own = zip(operand.shape, shape[skipped:], index[skipped:])
        return self.element(operand, tuple(i if same(n, full) else ite(n == 1, 0, i) for n, full, i in own))

    def untracked(self, tensor: Tensor) -> Size:
        """Stands for an element that nothing is known of. Only for an integer or boolean tensor is it the value."""
        what = f"an element of `{tensor.name}`"
        if tensor.dtype is DType.BOOL:
            return data_symbol(what, 0, 1)
        return data_symbol(what, None, None, tainted=tensor.from_data)

    def _work_out(self, tensor: Tensor, formula: Formula, index: Index) -> Item:
        self._reads = self._reads + 1 if self._depth else 0
        if self._reads > _MOST_READS:
            ends = (0, 1) if tensor.dtype is DType.BOOL else (None, None)
            return data_symbol(f"an element of `{tensor.name}`", *ends) if tensor.dtype.is_discrete else None
        self._depth += 1
        try:
            return formula.at(self, index)
        finally:
            self._depth -= 1

    def _look_up(self, tensor: Tensor, items: Sequence[Item], index: Index) -> Item:
        if not items:
            return 0
        memory, key = current().memory, ("table", tensor.content, tensor.shape)
        if key not in memory:
            is_plain = all(type(item) is int for item in items)
            memory[key] = is_plain, formula_of(list(items), tensor.shape) if is_plain else None  # type: ignore[arg-type]
        is_plain, formula = memory[key]
        place = flat_index(index, tensor.shape)
        if is_plain:
            return self._among(tensor, items, place) if formula is None else formula(index)
        if not all(isinstance(item, (int, Expr)) for item in items):
            return items[0] if all(type(item) is float and item == items[0] for item in items) else None
        if len(items) > LISTED:
            return self.untracked(tensor)
        step = items[1] - items[0] if len(items) > 1 else 0
        if all(same(item, items[0] + step * n) for n, item in enumerate(items)):
            return items[0] + step * place
        result = items[-1]
        for n in range(len(items) - 2, -1, -1):
            result = ite(place <= n, items[n], result)
        return result

    def _among(self, tensor: Tensor, items: Sequence[int], place: Size) -> Size:
        """Bound an element of a table with no pattern by the least and the greatest that `place` can reach."""
        low, high = bounds(place)
        start = int(min(max(low, 0), len(items) - 1))
        reached = list(items[start : int(min(max(high, start), len(items))) + 1])
        least, most = min(reached), max(reached)
        if not self.witness:
            return data_symbol(f"an element of `{tensor.name}`", least, most)
        self.conditions.append(one_of(place - start, (reached.index(least), reached.index(most))))
        return ite(place - start == reached.index(most), most, least)


def flat_index(index: Index, shape: Shape) -> Size:
    place: Size = 0
    for i, size in zip(index, shape):
        place = place * size + i
    return place


def is_listable(shape: Shape, most: int = LISTED) -> bool:
    """Whether the shape is plain integers, of few elements."""
    fixed = [size for size in shape if type(size) is int and size <= most]
    return len(fixed) == len(shape) and prod(fixed) <= most


def derived(
    shape: Shape, dtype: DType, sources: Sequence[Tensor], at: Callable[[Probe, Index], Item], *, lazy: bool = False
) -> Content | None:
    """The content of a result whose element at each index is `at(probe, index)`, read from `sources`.

    `at` must not call `require`, and may run after its node. Integers wrap round as their dtype does. Where `at`
    reads a float tensor it may get None, for a value that is not known, and may return None. A small result of
    listed sources is listed too, unless it is `lazy`.
    """
    if dtype.is_integer:
        exact = at

        def at(probe: Probe, index: Index) -> Item:
            return _wrapped(exact(probe, index), dtype)

    if not lazy and all(isinstance(source.content, Elements) for source in sources) and is_listable(shape):
        probe = Probe()
        items = [at(probe, index) for index in positions(*map(range, shape))]  # type: ignore[arg-type]
        return Elements([settle(item) if isinstance(item, Expr) else item for item in items])
    depth = 1 + max((source.content.depth for source in sources if isinstance(source.content, Formula)), default=0)
    return Formula(at, depth) if depth <= _DEEPEST else None


def _wrapped(value: Size, dtype: DType) -> Size:
    least, most = dtype.limits
    low, high = bounds(value)
    if (least <= low and high <= most) or (dtype is DType.I64 and not can_overflow(value, least, most)):
        return value
    tainted = where_tainted(value)
    if tainted is False and dtype.bits == 32 and known((value >= least) & (value <= most)):
        return value
    return unless_tainted(tainted, lambda: (value - least) % (most - least + 1) + least)


def unless_tainted(tainted: Truth, value: Callable[[], Size]) -> Size:
    """Unbounded input data where the condition holds, and elsewhere the value."""
    if tainted is False:
        return value()
    data = data_symbol("input data", None, None, tainted=True)
    return data if tainted is True else ite(tainted, data, value())


def rearranged(shape: Shape, source: Tensor, source_index: Callable[[Index], Index]) -> Content | None:
    """The content of a result that only moves the elements of `source`."""
    if source.content is None:
        return None
    return derived(shape, source.dtype, [source], lambda probe, index: probe.element(source, source_index(index)))


def integers(tensor: Tensor) -> list[Size]:
    """The elements of a small integer tensor, such as a shape. One that is not known is a new data symbol."""
    if isinstance(tensor.content, Elements):
        return list(tensor.content.items)
    if not is_listable(tensor.shape, 4 * LISTED):
        raise Unsupported(f"the elements of `{tensor.name}` decide a shape, and their number is not fixed and small")
    probe = Probe()
    return [settle(probe.element(tensor, index)) for index in positions(*map(range, tensor.shape))]  # type: ignore[arg-type]


def any_position(shape: Shape, real: bool = True) -> Index:
    """An index that stands for every position in a shape. It is `real` if the op reads each of them."""
    token = current().symbol_count
    return tuple(
        data_symbol(f"a position on axis {axis}", 0, size - 1, source=(POSITION, token, axis) if real else None)
        for axis, size in enumerate(shape)
    )


def position_in(tensor: Tensor) -> Index:
    """An index that stands for every position in a tensor. It is cached, so repeated checks are one solver query."""
    memory, key = current().memory, ("position", tensor)
    if key not in memory:
        memory[key] = any_position(tensor.shape)
    return memory[key]  # type: ignore[no-any-return]


def reads_tainted_data(value: Size) -> bool:
    """Whether the value can be unbounded because it is computed from unbounded input data, not just chosen by it."""
    return where_tainted(value) is not False


def where_tainted(value: Size) -> Truth:
    """The condition under which the value is computed from unbounded input data.

    A tensor that joins such data with other integers is tainted only at the data's positions.
    """
    if _is_bounded(value):
        return False
    symbols = current().graph.data_symbols_in(value)
    tainted: dict[object, Truth] = {each.symbol: True for each in symbols if each.tainted}
    if not tainted:
        return False
    ranges = {each.symbol: [end for end in (each.low, each.high) if end is not None] for each in symbols}
    # What a remainder adds to a sum is bounded, though none of its terms is.
    if _is_bounded(value - substitute(value, {each.symbol: 0 for each in symbols if not each.is_position})):
        return False
    for term in parts((value, *(end for ends in ranges.values() for end in ends))):
        if isinstance(term, Expr):
            tainted[term] = not _is_bounded(term) and any_of(tainted[atom] for atom in term.atoms())
        elif isinstance(term, Atom) and term not in tainted:
            sides = [isinstance(each, Expr) and tainted[each] for each in ranges.get(term, term.args[-2:])]
            tainted[term] = either(term.args[0], *sides) if term.op == "ite" else any_of(sides)
    return tainted[value]


def _is_bounded(value: Size) -> bool:
    return all(isinstance(end, int) for end in bounds(value))


def has_constant_beyond(value: Size, most: int) -> bool:
    """Whether a number larger than this is written anywhere in the value."""
    numbers: list[object] = [value]
    for term in parts((value,)):
        numbers += [term.constant, *(factor for _, factor in term.terms)] if isinstance(term, Expr) else term.args
    return any(isinstance(number, int) and abs(number) > most for number in numbers)


def can_overflow(value: Size, least: int, most: int) -> bool:
    """Whether a 64-bit value can pass these limits.

    Sizes alone are taken never to: that needs a vast constant, such as a hash's.
    """
    low, high = bounds(value)
    if least <= low and high <= most:
        return False
    if any(isinstance(end, int) and not least <= end <= most for end in (low, high)):
        return has_constant_beyond(value, _VAST)
    assert isinstance(value, Expr)
    return any(abs(number) > _VAST for number in (value.constant, *(factor for _, factor in value.terms)))
