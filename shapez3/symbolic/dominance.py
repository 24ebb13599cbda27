"""Which of several polynomials can be the greatest."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from fractions import Fraction
from typing import NamedTuple

from shapez3.symbolic.terms import Atom, Monomial, Size

# A polynomial in how far each of some atoms is above its least value, so in variables that are never negative.
Coefficients = dict[Monomial, int | Fraction]


class _Forms(NamedTuple):
    exact: Coefficients | None
    below: Coefficients | None  # with each rounded quotient of a dim bounded by a line
    above: Coefficients | None

    def covers(self, other: _Forms) -> bool:
        return _at_least(self.exact, other.exact) or _at_least(self.below, other.above)


def undominated(sizes: Iterable[Size]) -> list[Size]:
    """Drop each size that is plainly never above some other. The maximum stays the same."""
    kept: dict[Size, _Forms] = {}
    for size in sizes:
        exact = _expanded(size, lambda atom, _: _shifted(atom))
        if any(_at_least(other.exact, exact) for other in kept.values()):
            continue
        own = _Forms(exact, _expanded(size, lambda atom, up: _line(atom, not up)), _expanded(size, _line))
        if not any(other.covers(own) for other in kept.values()):
            kept = {each: other for each, other in kept.items() if not own.covers(other)} | {size: own}
    return list(kept)


def _at_least(a: Coefficients | None, b: Coefficients | None) -> bool:
    return a is not None and b is not None and all(a.get(each, 0) >= b.get(each, 0) for each in (*b, *a))


def _shifted(atom: Atom) -> Coefficients | None:
    return None if atom.low < 0 else {(atom.serial,): 1, (): int(atom.low)}


def _line(atom: Atom, from_above: bool) -> Coefficients | None:
    """For `(x + k) // c`, a bound that is linear in x and never negative; for any other atom, the atom."""
    numerator, divisor = atom.args if atom.op == "div" else (0, 0)
    inner = None if isinstance(numerator, int) or not isinstance(divisor, int) else numerator.atom
    if inner is None or inner.low < 0 or numerator.terms[0][1] != 1:
        return _shifted(atom)
    least = numerator.constant + int(inner.low) - (0 if from_above else divisor - 1)
    return {(inner.serial,): Fraction(1, divisor), (): Fraction(least, divisor)} if least >= 0 else _shifted(atom)


def _expanded(size: Size, factor_of: Callable[[Atom, bool], Coefficients | None]) -> Coefficients | None:
    """Multiply out a size, with `factor_of(atom, whether its term is added)` in place of each atom."""
    if isinstance(size, int):
        return {(): size}
    total: Coefficients = defaultdict(int, {(): size.constant})
    for monomial, coefficient in size.terms:
        product: Coefficients = {(): coefficient}
        for serial in monomial:
            factor = factor_of(size.pool.atoms[serial], coefficient > 0)
            if factor is None:
                return None
            grown: Coefficients = defaultdict(int)
            for left, j in product.items():
                for right, k in factor.items():
                    grown[tuple(sorted(left + right))] += j * k
            product = grown
        for factors, k in product.items():
            total[factors] += k
    return total
