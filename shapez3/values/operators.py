"""Operators on single elements that every dialect has. Each gives None where the result is not known."""

from __future__ import annotations

from collections.abc import Callable

from shapez3.symbolic import Size, Truth, absolute, bounds, ite, maximum, minimum, same
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Item
from shapez3.trace.tracer import data_symbol
from shapez3.trace.walk import current
from shapez3.values.float_to_int import Rounding, integer_of, order_of
from shapez3.values.floats import Real, computed


def greater(dtype: DType, a: Item, b: Item) -> Item:
    return maximum(a, b) if dtype.is_discrete else computed("max", dtype, a, b)


def lesser(dtype: DType, a: Item, b: Item) -> Item:
    return minimum(a, b) if dtype.is_discrete else computed("min", dtype, a, b)


def squared(dtype: DType, item: Item) -> Item:
    return item * item if dtype.is_discrete else computed("mul", dtype, item, item)


def compared(relation: Callable[[Size, Size], Truth], dtype: DType, a: Item, b: Item) -> Item:
    """1 where the relation holds between two elements of this dtype, and 0 elsewhere."""
    if not dtype.is_discrete:
        a, b = order_of(a, b), 0
    return None if a is None else ite(relation(a, b), 1, 0)


def chosen(dtype: DType, flag: Size, a: Item, b: Item) -> Item:
    """a where the flag is not 0, and b elsewhere."""
    if isinstance(flag, int) or a is b:
        return b if same(flag, 0) else a
    return ite(flag != 0, a, b) if dtype.is_discrete else computed("choose", dtype, flag, a, b)


def either(dtype: DType, condition: Truth, a: Item, b: Item) -> Item:
    """a where the condition holds, and b elsewhere."""
    return ite(condition, a, b) if dtype.is_discrete else chosen(dtype, ite(condition, 1, 0), a, b)


def rounded(mode: Rounding, dtype: DType, item: Item, *, now: bool = False) -> Item:
    """An element rounded to a whole number of the same dtype. `now` is as for `integer_of`."""
    if dtype.is_discrete:
        return item
    integer = integer_of(item, mode, now=now) if isinstance(item, Real) else None
    # A symbol with no bounds may stand for an infinity or a NaN, which is no integer.
    if integer is not None and all(each.low is not None for each in current().graph.data_symbols_in(integer)):
        return computed("cast", dtype, integer)
    return computed(mode, dtype, item)


def bitwise_and(a: Size, b: Size) -> Size:
    """`a & b`: exact for constants, single bits and a mask of low bits, and otherwise a data symbol between bounds."""
    if isinstance(a, int) and isinstance(b, int):
        return a & b
    for value, mask in ((a, b), (b, a)):
        if isinstance(mask, int) and mask >= 0 and mask & (mask + 1) == 0:
            return value % (mask + 1)
    if all(bounds(each)[0] >= 0 and bounds(each)[1] <= 1 for each in (a, b)):
        return minimum(a, b)
    natural = [each for each in (a, b) if bounds(each)[0] >= 0]
    if natural:
        return data_symbol("a bitwise and", 0, minimum(*natural))
    return data_symbol("a bitwise and", -absolute(a) - absolute(b), maximum(a, b))


def bitwise_or(a: Size, b: Size) -> Size:
    return a + b - bitwise_and(a, b)


def bitwise_xor(a: Size, b: Size) -> Size:
    return a + b - 2 * bitwise_and(a, b)
