"""Floats that are computed from sizes, as in `int(H / 2)` or `log(distance) * 8`.

An element of a float tensor is a Python float, which is its exact value; a `Real`; or None, if nothing is known of it.
"""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from shapez3.symbolic import Expr, Size, Truth, absolute, all_of, bounds, ite, maximum, minimum, same
from shapez3.trace.dtypes import DType
from shapez3.values.float_intervals import PRECISION, Interval, enclosure

_SHORT = 2**12  # a constant with a longer mantissa, such as 0.7, makes nearly every product round
_MOST_STEPS = 40
_WIDEST = 2**64  # no integer element lies beyond this


class Ratio(NamedTuple):
    """Where it `holds`, the float is `numerator / denominator` but for rounding, and the denominator is positive."""

    numerator: Size
    denominator: Size
    holds: Truth

    def is_short(self, dtype: DType) -> Truth:
        """Where it holds, and rounding cannot carry the quotient across an integer or a half."""
        most: int = 2 ** (PRECISION[dtype] - 1)
        return self.holds & (self.numerator < most) & (self.numerator > -most)

    def is_exact(self, dtype: DType) -> Truth:
        """Where it holds, and the float is the quotient itself."""
        return self.is_short(dtype) & (self.is_binary or self.numerator % self.denominator == 0)

    @property
    def is_binary(self) -> bool:
        below = self.denominator
        return isinstance(below, int) and below <= 2**14 and not below & (below - 1)


@dataclass(frozen=True, slots=True, eq=False)
class Real:
    """One float op, on floats and on integers."""

    op: str
    dtype: DType
    operands: tuple[Real | float | Size, ...]
    sizes: tuple[Expr, ...]  # all that it is computed from
    ratio: Ratio | None
    steps: int
    key: Hashable  # equal for floats that are computed alike

    def interval(self, ranges: Mapping[Expr, tuple[int, int]]) -> Interval | None:
        """What it can be while its sizes lie in these ranges, or else in their own. None if it may be NaN."""
        return _interval(self.op, self.dtype, self.operands, ranges)


Float: TypeAlias = Real | float | None


def _interval(
    op: str, dtype: DType, operands: tuple[Real | float | Size, ...], ranges: Mapping[Expr, tuple[int, int]]
) -> Interval | None:
    intervals = []
    for operand in operands:
        if isinstance(operand, Real):
            if (inner := operand.interval(ranges)) is None:
                return None
            intervals.append(inner)
        elif isinstance(operand, Expr):
            low, high = ranges.get(operand) or range_of(operand)
            intervals.append((_near(low, -1), _near(high, 1)))
        else:
            intervals.append((_near(operand, -1), _near(operand, 1)))
    return enclosure(op, dtype, *intervals)


def _near(number: float, outward: int) -> float:
    return float(number) if float(number) == number else math.nextafter(number, outward * math.inf)


def range_of(size: Size) -> tuple[int, int]:
    low, high = bounds(size)
    return int(min(max(low, -_WIDEST), _WIDEST)), int(max(min(high, _WIDEST), -_WIDEST))


def computed(op: str, dtype: DType, *operands: Float | Size) -> Float:
    """The result of one of the ops in `float_intervals`. "cast" makes a float of an integer, or of another float."""
    given = tuple([each for each in operands if each is not None])
    if len(given) < len(operands) or dtype not in PRECISION:
        return None
    sizes: dict[Expr, None] = {}
    steps = 1
    for operand in given:
        if isinstance(operand, Real):
            sizes.update(dict.fromkeys(operand.sizes))
            steps += operand.steps
        elif isinstance(operand, Expr):
            sizes[operand] = None
    if steps > _MOST_STEPS:
        return None
    if not sizes:
        interval = _interval(op, dtype, given, {})
        if interval is None or interval[0] == interval[1]:
            return interval and interval[0]
    key = (op, dtype, *(each.key if isinstance(each, Real) else each for each in given))
    return Real(op, dtype, given, tuple(sizes), _ratio(op, dtype, given) if sizes else None, steps, key)


def exact_ratio(value: Real | float | Size, *, any_constant: bool = False) -> Ratio | None:
    """The value as a ratio of integers, which holds where no rounding has changed it."""
    if isinstance(value, Real):
        return value.ratio and value.ratio._replace(holds=value.ratio.is_exact(value.dtype))
    if not isinstance(value, float):
        return Ratio(value, 1, True)
    if not math.isfinite(value):
        return None
    above, below = value.as_integer_ratio()
    is_short = abs(above) < 2**23 if below == 1 else abs(above) <= _SHORT and below <= _SHORT
    return Ratio(above, below, True) if is_short or any_constant else None


def _ratio(op: str, dtype: DType, operands: tuple[Real | float | Size, ...]) -> Ratio | None:
    if op in ("add", "sub") and (shifted := _shifted_quotient(op, *operands)):
        return shifted
    ratios = [ratio for each in operands if (ratio := exact_ratio(each)) is not None]
    if len(ratios) < len(operands):
        return None
    # A quotient by anything but a power of two is exact only at some sizes, so no ratio is built on it.
    if not all(ratio.is_binary for ratio in ratios):
        return None
    holds = all_of(ratio.holds for ratio in ratios)
    if len(ratios) == 1:
        above, below, _ = ratios[0]
        if op in ("cast", "neg", "abs"):
            return Ratio(above if op == "cast" else -above if op == "neg" else absolute(above), below, holds)
        return None
    (a, a_below, _), (b, b_below, _) = ratios[-2:]
    if op == "progression":
        first, first_below, _ = ratios[0]
        below = maximum(first_below, a_below)
        first, offset = first * (below // first_below), a * b * (below // a_below)
        return _reduced(first + offset, below, all_of(Ratio(n, 1, holds).is_short(dtype) for n in (first, offset)))
    if op == "mul":
        return _reduced(a * b, a_below * b_below, holds)
    if op == "div":
        sign = -1 if (b < 0) is True else 1
        return _reduced(sign * a * b_below, sign * b * a_below, holds & (sign * b >= 1))
    below = maximum(a_below, b_below)
    a, b = a * (below // a_below), b * (below // b_below)
    if op == "choose":
        return Ratio(ite(ratios[0].numerator != 0, a, b), below, holds)
    if op in ("add", "sub"):
        return _reduced(a + b if op == "add" else a - b, below, holds)
    if op in ("min", "max"):
        return Ratio(minimum(a, b) if op == "min" else maximum(a, b), below, holds)
    if op == "floordiv" and not same(b, 0):
        return Ratio(a // b, 1, Ratio(4 * a, 1, holds & (b >= 1)).is_short(dtype))
    if op in ("mod", "fmod") and not same(b, 0):
        return Ratio(ite(op == "mod" or a >= 0, a % b, -(-a % b)), below, holds & (b >= 1))
    return None


def _shifted_quotient(op: str, a: Real | float | Size, b: Real | float | Size) -> Ratio | None:
    """The ratio of a quotient plus an integer, as in `(n - kernel) / stride + 1`. Its two roundings cost a bit."""
    sign = 1 if op == "add" else -1
    for quotient, other, own_sign, other_sign in ((a, b, 1, sign), (b, a, sign, 1)):
        if isinstance(quotient, Real) and quotient.op == "div" and quotient.ratio and not quotient.ratio.is_binary:
            whole, (above, below, holds) = exact_ratio(other), quotient.ratio
            if whole and same(whole.denominator, 1):
                total = own_sign * above + other_sign * whole.numerator * below
                short = all_of(Ratio(2 * each, 1, True).is_short(quotient.dtype) for each in (above, total))
                return Ratio(total, below, holds & whole.holds & short)
    return None


def _reduced(above: Size, below: Size, holds: Truth) -> Ratio | None:
    if holds is False:
        return None
    if not same(below, 1) and same(above % below, 0):
        return Ratio(above // below, 1, holds)
    return Ratio(above, below, holds)
