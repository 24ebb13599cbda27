"""Factoring of polynomials, as far as shapes need it."""

from __future__ import annotations

from collections import Counter
from math import gcd

from shapez3.symbolic.terms import Expr, Monomial, Size


def content(size: Size) -> int:
    """The greatest integer that divides every coefficient and the constant."""
    return abs(size) if isinstance(size, int) else gcd(size.constant, *(k for _, k in size.terms))


def common_monomial(*sizes: Size) -> Monomial:
    """The greatest monomial that divides every term of every size."""
    common: Counter[int] | None = None
    for size in sizes:
        if isinstance(size, int) or size.constant:
            return ()
        for monomial, _ in size.terms:
            common = Counter(monomial) if common is None else common & Counter(monomial)
            if not common:
                return ()
    return tuple(sorted(common.elements())) if common else ()


def without(monomial: Monomial, factor: Monomial) -> Monomial | None:
    """`monomial / factor`, if that is a monomial."""
    left = list(monomial)
    for serial in factor:
        if serial not in left:
            return None
        left.remove(serial)
    return tuple(left)


def divided(size: Size, factor: Monomial, integer: int = 1) -> Size:
    """The size over `integer * factor`, which must divide each of its terms; the constant rounds down."""
    if isinstance(size, int):
        return size // integer
    terms = {without(monomial, factor) or (): k // integer for monomial, k in size.terms}
    return size.pool.polynomial(terms, size.constant // integer)


def exact_quotient(dividend: Size, divisor: Expr) -> Size | None:
    """The polynomial q with `dividend == q * divisor`, by long division, if there is one."""
    lead, lead_coefficient = _leading(divisor)
    quotient: Size = 0
    while isinstance(dividend, Expr):
        monomial, coefficient = _leading(dividend)
        ratio = without(monomial, lead)
        if ratio is None or coefficient % lead_coefficient:
            return None
        step = divisor.pool.polynomial({ratio: coefficient // lead_coefficient})
        quotient, dividend = quotient + step, dividend - step * divisor
    return None if dividend else quotient


def _leading(size: Expr) -> tuple[Monomial, int]:
    return max(size.terms, key=lambda term: (len(term[0]), term[0][::-1]))
