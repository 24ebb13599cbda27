"""The integer that a float rounds to, found by trying every point of a small range of the dims.

It is written as what exact arithmetic gives, with the points at which floats give something else as exceptions.
"""

from __future__ import annotations

import math
from collections import defaultdict
from itertools import product
from typing import cast

from shapez3.symbolic import Size, Truth, all_of, any_of, ceildiv, ite, same, symbols_in, truncdiv
from shapez3.symbolic.evaluation import Valuation
from shapez3.values.floats import Real

_MOST_POINTS = 2**13
_MOST_EXCEPTIONS = 128
_FINEST = 2**12  # a constant must be a whole number of such parts

Quotient = tuple[Size, Size]


def tabulated(rounded: Real) -> Size | None:
    """The integer as a formula of the dims. None if there are too many points, or too many exceptions."""
    symbols = symbols_in(*rounded.sizes)
    if math.prod(each.high - each.low + 1 for each in symbols) > _MOST_POINTS or not (exact := _quotient(rounded)):
        return None
    ideal = exact[0] // exact[1]
    exceptions: dict[int, list[Truth]] = defaultdict(list)  # by how far off the ideal is
    for point in product(*(range(int(each.low), int(each.high) + 1) for each in symbols)):
        value = Valuation(dict(zip(symbols, point)))
        numbers = {size: cast(int, value(size)) for size in rounded.sizes}
        ends = rounded.interval({size: (number, number) for size, number in numbers.items()})
        if ends is None or ends[0] != ends[1] or abs(ends[0]) >= 2**63:
            return None
        if excess := int(ends[0]) - value(ideal):
            exceptions[excess].append(all_of(each.expr == n for each, n in zip(symbols, point)))
            if sum(map(len, exceptions.values())) > _MOST_EXCEPTIONS:
                return None
    result = ideal
    for excess, points in exceptions.items():
        result = ite(any_of(points), ideal + excess, result)
    return result


def _quotient(value: Real | float | Size) -> Quotient | None:
    """The value if nothing were rounded and each divisor were positive. It is only a guess, which is then tried."""
    if isinstance(value, float):
        return value.as_integer_ratio() if (value * _FINEST).is_integer() else None
    if not isinstance(value, Real):
        return value, 1
    parts = [part for each in value.operands if (part := _quotient(each))]
    if len(parts) < len(value.operands) or not (result := _applied(value.op, *parts[0], *parts[-1])):
        return None
    above, below = result
    if same(below, 0):
        return None
    return (above // below, 1) if same(above % below, 0) else result


def _applied(op: str, a: Size, a_below: Size, b: Size, b_below: Size) -> Quotient | None:
    match op:
        case "cast":
            return a, a_below
        case "floor":
            return a // a_below, 1
        case "ceil":
            return ceildiv(a, a_below), 1
        case "trunc":
            return truncdiv(a, a_below), 1
        case "round":
            return (2 * a + a_below) // (2 * a_below), 1
        case "mul":
            return a * b, a_below * b_below
        case "div":
            return a * b_below, a_below * b
        case "add" | "sub":
            return a * b_below + (b if op == "add" else -b) * a_below, a_below * b_below
        case "min" | "max":
            is_first = a * b_below <= b * a_below if op == "min" else a * b_below >= b * a_below
            return ite(is_first, a, b), ite(is_first, a_below, b_below)
    return None
