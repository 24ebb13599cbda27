"""Reductions and running sums: their shapes, and what is known of their integer elements."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import TypeAlias

from shapez3.shape_rules.axes import replaced
from shapez3.symbolic import Expr, Size, absolute, bounds, ite, maximum, minimum, product, same
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Content, Elements, Formula, Index, Shape, Tensor
from shapez3.trace.tracer import data_symbol, known, require
from shapez3.trace.walk import current
from shapez3.values.content import LISTED, Probe, any_position, derived
from shapez3.values.float_intervals import PRECISION
from shapez3.values.float_to_int import integer_of
from shapez3.values.floats import exact_ratio
from shapez3.values.mapping import cast_content, mapped

_FEW = 8  # so many elements are combined one by one, even if each is a formula


class Row:
    """The first `count` elements along one axis of a tensor, from a given position on the others."""

    def __init__(self, probe: Probe, x: Tensor, axis: int, index: Index, count: Size) -> None:
        self.probe, self.x, self.axis, self.index, self.count = probe, x, axis, index, count

    def at(self, place: Size) -> Size:
        element: Size = self.probe.element(self.x, replaced(self.index, self.axis, place))
        return element

    def some(self) -> Size:
        """Stands for any one of the elements."""
        return self.at(*any_position((self.count,), real=False))

    def listed(self, beyond: Size) -> list[Size] | None:
        """Each element if there are few, with `beyond` in the places that the count may not reach."""
        most = bounds(self.count)[1]
        if most > (LISTED if isinstance(self.x.content, Elements) and type(self.count) is int else _FEW):
            return None
        return [ite(self.count > place, self.at(place), beyond) for place in range(int(most))]

    def line(self) -> tuple[Size, Size] | None:
        """The first element and the step, if they are evenly spaced."""
        (place,) = any_position((self.count,), real=False)
        first, other = self.at(0), self.at(place)
        step = 0 if same(first, other) else self.at(1) - first
        return (first, step) if same(other, first + step * place) else None

    def end(self, side: int) -> Size:
        """Stands for the least (0) or the greatest (1) element, or a bound on it."""
        value = self.some()
        record = current().graph.data_symbols.get(value.atom) if isinstance(value, Expr) and value.atom else None
        if record and value is record.symbol.expr and record.low is not None and record.high is not None:
            return (record.low, maximum(record.low, record.high))[side]
        low, high = bounds(value)
        return int((low, high)[side]) if high - low <= 1 else value


Fold: TypeAlias = Callable[[Row], Size]


def total(row: Row) -> Size:
    count = row.count
    if (type(count) is not int or count > _FEW) and (line := row.line()):
        return count * line[0] + count * (count - 1) // 2 * line[1]
    if (items := row.listed(0)) is not None:
        return sum(items)
    return data_symbol(f"a sum over `{row.x.name}`", count * row.end(0), count * row.end(1))


def _extreme(pick: Callable[..., Size], row: Row) -> Size:
    if line := row.line():
        return pick(line[0], line[0] + (row.count - 1) * line[1])
    items = row.listed(row.at(0))
    return pick(*items) if items else row.some()


def greatest(row: Row) -> Size:
    """The greatest element of a row that is not empty."""
    return _extreme(maximum, row)


def least(row: Row) -> Size:
    """The least element of a row that is not empty."""
    return _extreme(minimum, row)


def multiplied(row: Row) -> Size:
    if (items := row.listed(1)) is not None:
        return product(items)
    low, high = bounds(row.some())
    if low >= 0 and high <= 1:
        return ite(row.count == 0, 1, least(row))
    return row.probe.untracked(row.x.derive((), DType.I64))


def as_integers(x: Tensor, axes: Collection[int], *, in_double: bool = False) -> Tensor | None:
    """Floats that are whole, and so few and small that no sum of them along the axes rounds, as integers.

    A sum that is kept `in_double` would need more zeros and ones than any memory holds to round.
    """
    if x.dtype not in PRECISION or x.content is None:
        return None
    item = Probe().element(x, any_position(x.shape, real=False))
    ratio = None if item is None else exact_ratio(item)
    if ratio is None or not same(ratio.denominator, 1):
        return None
    count, size = product(x.shape[axis] for axis in axes), absolute(ratio.numerator)
    is_exact = (size * count < 2 ** (PRECISION[x.dtype] - 1)) | (in_double and size <= 1)
    if not known(ratio.holds & (count >= 1) & is_exact):
        return None
    return x.derive(dtype=DType.I64, content=mapped(x.shape, DType.I64, lambda each: integer_of(each, "trunc"), x))


def as_floats(whole: Tensor, dtype: DType) -> Tensor:
    return Tensor(whole.shape, dtype, cast_content(whole, dtype), layout=whole.layout)


def reduced_shape(shape: Shape, axes: Collection[int], keepdims: bool) -> Shape:
    """The shape after a reduction over axes that are counted from the front."""
    return tuple(1 if axis in axes else size for axis, size in enumerate(shape) if keepdims or axis not in axes)


def require_elements_along(shape: Shape, axes: Collection[int]) -> None:
    """Require that none of the axes is empty, as a maximum does."""
    for axis in axes:
        require(shape[axis] >= 1, "empty", "axis {} of {} is empty, so there is nothing to choose from", axis, shape)


def reduced(x: Tensor, axes: Collection[int], keepdims: bool, dtype: DType, fold: Fold | None = None) -> Tensor:
    """A reduction over axes counted from the front. With a `fold`, integer elements are followed."""
    shape = reduced_shape(x.shape, axes, keepdims)
    layout = x.layout and "".join(letter for axis, letter in enumerate(x.layout) if keepdims or axis not in axes)
    if fold is None or not (x.dtype.is_discrete and dtype.is_discrete):
        return Tensor(shape, dtype, layout=layout or None)
    folded = x
    for axis in axes:
        folded = _folded(folded, axis, fold)
    kept = [axis for axis in range(x.rank) if keepdims or axis not in axes]

    def at(probe: Probe, index: Index) -> Size:
        places = dict(zip(kept, index))
        element: Size = probe.element(folded, tuple(places.get(axis, 0) for axis in range(x.rank)))
        return element

    return Tensor(shape, dtype, derived(shape, dtype, [folded], at), layout=layout or None)


def _folded(x: Tensor, axis: int, fold: Fold) -> Tensor:
    result = x.derive(replaced(x.shape, axis, 1), DType.I64)
    result.content = derived(
        result.shape, DType.I64, [x], lambda probe, index: fold(Row(probe, x, axis, index, x.shape[axis]))
    )
    return result


def running(x: Tensor, axis: int, dtype: DType, fold: Fold = total) -> Content | None:
    """The content of a cumulative sum, or another fold, that includes each element."""
    if not (x.dtype.is_discrete and dtype.is_discrete):
        return None
    return derived(x.shape, dtype, [x], lambda probe, index: fold(Row(probe, x, axis, index, index[axis] + 1)))


def ranking(x: Tensor, count: Size, along: int | None = None) -> Content:
    """Positions in `0..count - 1` that the order of x's elements decides; distinct along an axis, if one is given."""
    what, token = f"a position chosen by the order of `{x.name}`", object()
    source = x.free.source if x.free and x.dtype.is_float and x.content is None else None

    def at(probe: Probe, index: Index) -> Size:
        if not (probe.witness and source):
            return data_symbol(what, 0, count - 1)
        # An input can be in any order, such as one that starts anywhere and goes round.
        first = data_symbol(what, 0, count - 1, key=token, source=(source,))
        place = first if along is None else first + index[along]
        return ite(place < count, place, place - count)

    return Formula(at)
