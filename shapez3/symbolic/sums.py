"""Sums of a size over all the values of a counter."""

from __future__ import annotations

from math import comb, factorial, lcm

from shapez3.symbolic.arithmetic import maximum, minimum, product
from shapez3.symbolic.evaluation import parts, substitute
from shapez3.symbolic.terms import Atom, Cond, Size, Truth

_MOST_SPLITS = 5


def summed(size: Size, counter: Atom, count: Size) -> tuple[Size, int] | None:
    """The sum for `counter` in `0..count - 1`, as a numerator and the constant that divides it exactly.

    None unless the size is a polynomial in the counter on each of a few stretches, as under a sliding window.
    """
    whole = _polynomial_sum(size, counter, count)
    return whole or _sum_between(size, counter, 0, count, _MOST_SPLITS)


def _sum_between(size: Size, counter: Atom, start: Size, end: Size, splits: int) -> tuple[Size, int] | None:
    """For `counter` in `start..end - 1`. The stretch is cut where the innermost choice changes sides."""
    choice = next(
        (each for each in parts((size,)) if isinstance(each, Atom) and each.args and each.mask & counter.mask), None
    )
    if choice is None:
        upper, lower = (_polynomial_sum(size, counter, count) for count in (end, start))
        return upper and lower and (upper[0] - lower[0], upper[1])
    if choice.op not in ("min", "max", "ite") or not splits:
        return None
    a, b = choice.args[-2:]
    stretches = _stretches(choice.args[0] if choice.op == "ite" else a <= b if choice.op == "min" else a >= b, counter)
    total: Size = 0
    denominator = 1
    for cut, is_first in stretches or ():
        stop = end if cut is None else minimum(maximum(cut, start), end)
        found = _sum_between(substitute(size, {choice: a if is_first else b}), counter, start, stop, splits - 1)
        if found is None:
            return None
        common = lcm(denominator, found[1])
        total = total * (common // denominator) + found[0] * (common // found[1])
        denominator, start = common, stop
    return (total, denominator) if stretches else None


def _stretches(condition: Truth, counter: Atom) -> list[tuple[Size | None, bool]] | None:
    """In order, where each run of the counter's values ends, and the condition's truth there. None unless linear."""
    if not isinstance(condition, Cond):
        return [(None, condition)]
    if condition.op not in ("ge", "eq", "ne"):
        return None
    side = condition.args[0]
    offset = substitute(side, {counter: 0})
    slope = substitute(side, {counter: 1}) - offset
    if not isinstance(slope, int) or not slope or (side == offset + slope * counter.expr) is not True:
        return None
    if condition.op == "ge":
        return (
            [(-(offset // slope), False), (None, True)] if slope > 0 else [(offset // -slope + 1, True), (None, False)]
        )
    root, is_equality = -offset * slope, condition.op == "eq"
    return [(root, not is_equality), (root + 1, is_equality), (None, not is_equality)] if abs(slope) == 1 else None


def _polynomial_sum(size: Size, counter: Atom, count: Size) -> tuple[Size, int] | None:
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
