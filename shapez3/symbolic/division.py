"""Floor division and remainder, with Python's signs."""

from __future__ import annotations

from math import gcd

from shapez3.symbolic.factors import common_monomial, content, divided, exact_quotient
from shapez3.symbolic.intervals import bounds
from shapez3.symbolic.terms import INFINITY, Bound, Expr, Size


def floordiv(a: Size, b: Size) -> Size:
    if isinstance(b, Expr):
        pool = b.pool
    elif b == 0:
        return 0
    elif isinstance(a, int):
        return a // b
    elif b == 1:
        return a
    else:
        pool = a.pool
    result: Size | None = pool.rewrites.get(("div", a, b))
    if result is None:
        if isinstance(b, Expr):
            result = _by_expression(a, b)
        elif b > 0:
            result = _by_constant(a, b)
        else:
            result = _by_constant(-a, -b)
        pool.rewrites["div", a, b] = result
    return result


def mod(a: Size, b: Size) -> Size:
    if isinstance(b, int):
        return a - b * floordiv(a, b) if b else 0
    result: Size | None = b.pool.rewrites.get(("mod", a, b))
    if result is None:
        result = b.pool.rewrites["mod", a, b] = _remainder_by_expression(a, b)
    return result


def _by_constant(a: Size, c: int) -> Size:
    if isinstance(a, int) or c == 1:
        return a // c
    low, high = (floor_bound(bound, c) for bound in bounds(a))
    if low == high:
        return int(low)
    # (c*q + r) // c == q + r // c
    whole = a.pool.polynomial({m: k // c for m, k in a.terms if k % c == 0}, a.constant // c)
    if not (isinstance(whole, int) and whole == 0):
        return whole + floordiv(a - c * whole, c)
    # -x // c == -((x + c - 1) // c)
    if a.terms[0][1] < 0:
        return -floordiv(c - 1 - a, c)
    # (g*x + k) // (g*d) == (x + k // g) // d
    g = gcd(c, *(k for _, k in a.terms))
    if g > 1:
        return floordiv(divided(a, (), g), c // g)
    # (x // d + k) // c == (x + k*d) // (c*d)
    inner = a.atom
    if inner and inner.op == "div" and a.terms[0][1] == 1 and type(inner.args[1]) is int:
        x, d = inner.args
        return floordiv(x + a.constant * d, c * d)
    return a.pool.atom("div", (a, c), low, high)


def _by_expression(a: Size, b: Expr) -> Size:
    # (q*b) // b == q, and (g*x) // (g*y) == x // y, wherever the divisor is not 0.
    quotient = exact_quotient(a, b)
    if quotient is not None:
        return quotient
    factor, g = common_monomial(a, b), gcd(content(a), content(b))
    if factor or g > 1:
        return floordiv(divided(a, factor, g), divided(b, factor, g))
    if bounds(a)[0] >= 0 and bounds(b - a)[0] >= 1:
        return 0
    return b.pool.atom("div", (a, b), *quotient_bounds(*bounds(a), *bounds(b)))


def _remainder_by_expression(a: Size, b: Expr) -> Size:
    if exact_quotient(a, b) is not None:
        return 0
    # (g*x) % (g*y) == g * (x % y)
    factor, g = common_monomial(a, b), gcd(content(a), content(b))
    if factor or g > 1:
        return b.pool.polynomial({factor: g}) * mod(divided(a, factor, g), divided(b, factor, g))
    if bounds(a)[0] >= 0 and bounds(b - a)[0] >= 1:
        return a
    return b.pool.atom("mod", (a, b), *remainder_bounds(*bounds(a), *bounds(b)))


def floor_bound(bound: Bound, c: int) -> Bound:
    return bound if isinstance(bound, float) else bound // c


def quotient_bounds(low: Bound, high: Bound, divisor_low: Bound, divisor_high: Bound) -> tuple[Bound, Bound]:
    if divisor_low < 0:
        reach = max(abs(low), abs(high))
        return -reach, reach
    if divisor_high == 0:
        return 0, 0
    least = max(int(divisor_low), 1)
    if divisor_high == INFINITY:
        far = (0 if low >= 0 else -1, 0 if high >= 0 else -1)
        corners = [floor_bound(low, least), floor_bound(high, least), *far]
    else:
        corners = [floor_bound(bound, c) for bound in (low, high) for c in (least, int(divisor_high))]
    if divisor_low == 0:
        corners.append(0)
    return min(corners), max(corners)


def remainder_bounds(low: Bound, high: Bound, divisor_low: Bound, divisor_high: Bound) -> tuple[Bound, Bound]:
    top = max(divisor_high - 1, 0)
    return min(divisor_low + 1, 0), min(top, high) if low >= 0 else top
