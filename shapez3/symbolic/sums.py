"""Sums of a size over all the values of a counter."""

from __future__ import annotations

from math import comb, factorial

from shapez3.symbolic.arithmetic import product
from shapez3.symbolic.evaluation import substitute
from shapez3.symbolic.terms import Atom, Size


def summed(size: Size, counter: Atom, count: Size) -> tuple[Size, int] | None:
    """The sum for `counter` in `0..count - 1`, as a numerator and the constant that divides it exactly.

    None unless the size is a polynomial in the counter.
    """
    if isinstance(size, int) or not size.mask & counter.mask:
        return size * count, 1
    if any(atom.mask & counter.mask and atom is not counter for atom in size.atoms()):
        return None
    degree = max(monomial.count(counter.serial) for monomial, _ in size.terms)
    values = [substitute(size, {counter: n}) for n in range(degree + 1)]
    # Newton's series: the sum is that of each kth forward difference at 0, times `count` choose k + 1.
    denominator = factorial(degree + 1)
    total: Size = 0
    for k in range(degree + 1):
        difference = sum((-1) ** (k - n) * comb(k, n) * values[n] for n in range(k + 1))
        total += difference * product(count - n for n in range(k + 1)) * (denominator // factorial(k + 1))
    return total, denominator
