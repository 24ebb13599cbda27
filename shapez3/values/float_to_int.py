"""The integer that a float rounds to: exactly, or as a symbol between bounds, never as if it were a decimal."""

from __future__ import annotations

import math
from fractions import Fraction
from typing import Literal, TypeAlias

from shapez3.symbolic import Expr, Size, Truth, all_of, any_of, ceildiv, implies, isqrt, ite, maximum, minimum, truncdiv
from shapez3.trace.dtypes import DType
from shapez3.trace.tracer import data_symbol, known, limit
from shapez3.trace.walk import current
from shapez3.values.content import unless_tainted, where_tainted
from shapez3.values.float_intervals import PRECISION
from shapez3.values.float_scaling import scaled_size
from shapez3.values.float_tables import tabulated
from shapez3.values.floats import Float, Ratio, Real, computed, exact_ratio, range_of

Rounding: TypeAlias = Literal["floor", "ceil", "trunc", "round", "sign"]
Ends: TypeAlias = tuple[int | None, int | None]  # None where the float may be NaN, or beyond any integer

_LONGEST_TABLE = 2**13
_SMALL = 2**10
_MOST_STAIRS = 40
_MOST_INTERVALS = 1500
_WHAT = "how a float that is computed from sizes rounds"
_HINT = "give the dims in that size an upper limit"


def integer_of(value: Float | Size, mode: Rounding, *, now: bool = False) -> Size | None:
    """The integer that a float rounds to, or None if nothing is known of it.

    A rule that needs the value `now`, and not in a formula, may have the walk limited to sizes where floats are exact.
    """
    if isinstance(value, Expr):
        value = computed("cast", DType.F64, value)
    rounded = computed(mode, DType.F64, value)
    if not isinstance(rounded, Real):
        return int(rounded) if rounded is not None and abs(rounded) < 2**63 else None
    assert isinstance(value, Real)
    if (tainted := any_of(map(where_tainted, value.sizes))) is not False:
        return unless_tainted(tainted, lambda: _between((None, None)))
    exact = _closed_form(value, mode)
    if exact is not None and _may_rely_on(exact[1], value, now):
        return exact[0]
    if now and (scaled := _scaled(value, mode)) is not None:
        return scaled
    memory = current().memory
    if rounded.key not in memory:
        if exact is not None:
            memory[rounded.key] = ite(exact[1], exact[0], _between(_ends(rounded.interval({}))))
        else:
            memory[rounded.key] = _searched(rounded, now)
    return memory[rounded.key]  # type: ignore[no-any-return]


def order_of(a: Float, b: Float) -> Size | None:
    """An integer with the sign of `a - b`. None if one of them is not known, or may be NaN."""
    if a is None or b is None:
        return None
    if isinstance(a, float) and isinstance(b, float):
        return None if math.isnan(a) or math.isnan(b) else (a > b) - (a < b)
    left, right = exact_ratio(a, any_constant=True), exact_ratio(b, any_constant=True)
    if left and right and known(left.holds & right.holds):
        return left.numerator * right.denominator - right.numerator * left.denominator
    difference = computed("sub", DType.F64, a, b)
    if difference is None or (isinstance(difference, Real) and difference.interval({}) is None):
        return None
    return integer_of(difference, "sign")


def _may_rely_on(condition: Truth, value: Real, now: bool) -> bool:
    """Whether the condition is known, or the walk has now been limited to where it holds.

    A limit may leave out only large sizes, because the shapes that follow are shown as if they held for all.
    """
    if known(condition):
        return True
    is_small = all_of((size >= -_SMALL) & (size <= _SMALL) for size in value.sizes)
    if now and condition is not False and known(implies(is_small, condition)):
        limit(condition, "float-scale", "a size is computed in floats, which are not followed where they round", _HINT)
        return True
    return False


def _closed_form(value: Real, mode: Rounding) -> tuple[Size, Truth] | None:
    """A formula for the rounded integer, and the condition under which it is right."""
    if value.ratio is not None:
        return _rounded_ratio(value.ratio, mode), value.ratio.is_short(value.dtype)
    is_root = value.op == "sqrt" or (
        value.op == "pow" and type(value.operands[1]) is float and value.operands[1] == 0.5
    )
    if is_root and mode in ("floor", "trunc") and (whole := _whole(value.operands[0])):
        # The root of k * k - 1 is 1 / (2 * k) short of k, which is several units in the last place.
        size = whole.numerator
        return isqrt(size), whole.holds & (size >= 0) & (size < 2 ** (PRECISION[value.dtype] - 4))
    return None


def _whole(value: Real | float | Size) -> Ratio | None:
    ratio = exact_ratio(value)
    return ratio if ratio and type(ratio.denominator) is int and ratio.denominator == 1 else None


def _rounded_ratio(ratio: Ratio, mode: Rounding) -> Size:
    above, below, _ = ratio
    if mode == "sign":
        return maximum(minimum(above, 1), -1)
    if mode == "round":
        nearest = (2 * above + below) // (2 * below)
        return nearest - ite((2 * above + below) % (2 * below) == 0, nearest % 2, 0)
    return above // below if mode == "floor" else ceildiv(above, below) if mode == "ceil" else truncdiv(above, below)


def _scaled(value: Real, mode: Rounding) -> Size | None:
    """The floor of a size times a constant such as 0.7, or None if the value is not such a product."""
    if value.op != "mul" or mode not in ("floor", "trunc") or value.dtype.bits < 32:
        return None
    for size, scale in (value.operands, value.operands[::-1]):
        if not (type(scale) is float and 0 < scale < math.inf and (whole := _whole(size))):
            continue
        if known(whole.numerator >= 0) and _may_rely_on(whole.holds, value, now=True):
            return scaled_size(whole.numerator, scale, value.dtype.bits)
    return None


def _searched(rounded: Real, now: bool) -> Size | None:
    """Find an integer that has no closed form by evaluating the float over the range of its sizes."""
    if len(rounded.sizes) != 1:
        if now and (table := tabulated(rounded)) is not None:
            return table
        ends = _ends(rounded.interval({}))
        return None if ends == (None, None) else _between(ends)
    (size,) = rounded.sizes
    low, high = range_of(size)
    top = min(high, low + _LONGEST_TABLE)
    if top == high and (line := _fitted_line(rounded, size, low, top)) is not None:
        return line
    stairs = _stairs(rounded, size, low, high)
    least, most = stairs[-1][1]
    is_coarse = least is None or least != most
    if now and is_coarse and (table := tabulated(rounded)) is not None:
        return table
    line = _fitted_line(rounded, size, low, top) if now and is_coarse and top < high else None
    if line is not None and _may_rely_on(size <= top, rounded, now):
        return line
    result = _between(stairs[-1][1])
    for last, ends in reversed(stairs[:-1]):
        result = ite(size <= last, _between(ends), result)
    return result


def _fitted_line(rounded: Real, size: Expr, low: int, high: int) -> Size | None:
    """`(a * size + b) // c`, if that is the integer at each size in the range."""

    def at(n: int) -> int | None:
        least, most = _ends(rounded.interval({size: (n, n)}))
        return least if least == most else None

    inner = rounded.operands[0]
    assert isinstance(inner, Real)
    first, last = inner.interval({size: (low, low)}), inner.interval({size: (high, high)})
    if first is None or last is None or not math.isfinite(last[0] - first[0]):
        return None
    a, c = Fraction((last[0] - first[0]) / (high - low)).limit_denominator(1000).as_integer_ratio()
    lowest, highest = -math.inf, math.inf
    for n in range(low, high + 1):
        if (value := at(n)) is None:
            return None
        lowest, highest = max(lowest, value * c - a * n), min(highest, value * c + c - 1 - a * n)
        if lowest > highest:
            return None
    return (a * size + int(lowest)) // c


def _stairs(rounded: Real, size: Expr, low: int, high: int) -> list[tuple[int, Ends]]:
    """Runs of sizes, each as its last size and the bounds on the integer there. The early runs are the finest."""
    stairs: list[tuple[int, Ends]] = []
    pending, budget = [(low, high)], _MOST_INTERVALS
    while pending:
        first, last = pending.pop()
        if budget <= 0 or len(stairs) >= _MOST_STAIRS:
            return [*stairs, (high, _ends(rounded.interval({size: (first, high)})))]
        budget -= 1
        least, most = ends = _ends(rounded.interval({size: (first, last)}))
        is_undefined = least is None and all(rounded.interval({size: (n, n)}) is None for n in (first, last))
        if first < last and (least is None or least != most) and (first < 0 <= last or not is_undefined):
            # Small sizes matter most, so a long range is cut near its start.
            middle = -1 if first < 0 <= last else min((first + last) // 2, 2 * abs(first) + 1)
            pending += [(middle + 1, last), (first, middle)]
        elif stairs and stairs[-1][1] == ends and least == most:
            stairs[-1] = (last, ends)
        else:
            stairs.append((last, ends))
    return stairs


def _ends(interval: tuple[float, float] | None) -> Ends:
    if interval is None or not -(2**63) <= interval[0] <= interval[1] < 2**63:
        return None, None
    return int(interval[0]), int(interval[1])


def _between(ends: Ends) -> Size:
    return data_symbol(_WHAT, *ends, hint=_HINT if None in ends else None)
