"""The functions of sizes that Python has no operator for."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from functools import reduce
from typing import Literal

from shapez3.symbolic import evaluation
from shapez3.symbolic.intervals import bounds
from shapez3.symbolic.terms import Cond, Expr, Size, Truth


def product(sizes: Iterable[Size]) -> Size:
    constant = 1
    symbolic: Size = 1
    for size in sizes:
        if isinstance(size, int):
            constant *= size
        else:
            symbolic = size * symbolic
    return symbolic * constant


def ceildiv(a: Size, b: Size) -> Size:
    return (a + b - 1) // b if bounds(b)[0] >= 0 else -(-a // b)


def truncdiv(a: Size, b: Size) -> Size:
    """Division that rounds towards zero, as in C."""
    return ite((a >= 0) & (b >= 0) | (a <= 0) & (b <= 0), a // b, -(-a // b))


def absolute(size: Size) -> Size:
    result = maximum(size, -size)
    return maximum(result, 0) if bounds(result)[0] < 0 else result


def minimum(*sizes: Size) -> Size:
    return reduce(lambda a, b: _extreme("min", a, b), sizes)


def maximum(*sizes: Size) -> Size:
    return reduce(lambda a, b: _extreme("max", a, b), sizes)


def _extreme(op: Literal["min", "max"], a: Size, b: Size) -> Size:
    pick = min if op == "min" else max
    if isinstance(a, int):
        if isinstance(b, int):
            return pick(a, b)
        a, b = b, a
    if isinstance(b, Expr) and b.serial < a.serial:
        a, b = b, a
    result: Size | None = a.pool.rewrites.get((op, a, b))
    if result is None:
        (a_low, a_high), (b_low, b_high) = bounds(a), bounds(b)
        inner = a.atom
        if (a <= b) is True:
            result = a if op == "min" else b
        elif (b <= a) is True:
            result = b if op == "min" else a
        elif isinstance(b, int) and inner and inner.op == op and a.terms[0][1] == 1 and type(inner.args[1]) is int:
            # min(min(x, j) + k, b) == min(x + k, min(j + k, b))
            result = _extreme(op, inner.args[0] + a.constant, pick(inner.args[1] + a.constant, b))
        else:
            low, high = pick(a_low, b_low), pick(a_high, b_high)
            if isinstance(total := a + b, int):
                # The greater of two sizes is at least their mean, so max(x, -x) is never negative.
                low, high = (max(low, -(-total // 2)), high) if op == "max" else (low, min(high, total // 2))
            result = a.pool.atom(op, (a, b), low, high)
        a.pool.rewrites[op, a, b] = result
    return result


def ite(condition: Truth, if_true: Size, if_false: Size) -> Size:
    """`if_true if condition else if_false`."""
    if isinstance(condition, bool):
        return if_true if condition else if_false
    key = ("ite", condition, if_true, if_false)
    result: Size | None = condition.pool.rewrites.get(key)
    if result is None:
        result = condition.pool.rewrites[key] = _ite(condition, if_true, if_false)
    return result


def _ite(condition: Cond, if_true: Size, if_false: Size) -> Size:
    from shapez3.symbolic.logic import negate

    difference = if_true - if_false
    agree = difference == 0
    opposite = negate(condition)
    if agree is True or agree is condition or _vanishes_under(condition, difference):
        return if_false
    if agree is opposite or _vanishes_under(opposite, difference):
        return if_true
    if condition is (difference >= 0) or condition is (difference > 0):
        return maximum(if_true, if_false)
    if condition is (difference <= 0) or condition is (difference < 0):
        return minimum(if_true, if_false)
    (low, high), (other_low, other_high) = bounds(if_true), bounds(if_false)
    return condition.pool.atom("ite", (condition, if_true, if_false), min(low, other_low), max(high, other_high))


def _vanishes_under(condition: Truth, size: Size) -> bool:
    """Whether the condition leaves a symbol one value, and the size is 0 there."""
    if isinstance(condition, bool) or isinstance(size, int) or condition.op not in ("ge", "eq") or size.weight > 200:
        return False
    form: Expr = condition.args[0]
    symbol = form.atom
    if symbol is None or symbol.op != "symbol" or (condition.op == "ge" and form.high > 0):
        return False
    value = -form.constant * form.terms[0][1]
    return (evaluation.substitute(size, {symbol: value}) == 0) is True


def isqrt(size: Size) -> Size:
    """The integer square root; 0 for a negative size."""
    return _monotone("isqrt", lambda n: math.isqrt(max(n, 0)), size)


def ceil_log2(size: Size) -> Size:
    """The least k with `2**k >= size`."""
    return _monotone("log2", lambda n: max(n - 1, 0).bit_length(), size)


def _monotone(op: Literal["isqrt", "log2"], function: Callable[[int], int], size: Size) -> Size:
    if isinstance(size, int):
        return function(size)
    low, high = bounds(size)
    top = high if isinstance(high, float) else function(high)
    return size.pool.atom(op, (size,), function(int(max(low, 0))), top)
