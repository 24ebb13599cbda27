"""Short formulas for sizes that are known as tables of values."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from itertools import pairwise

from shapez3.symbolic.arithmetic import ite
from shapez3.symbolic.logic import one_of
from shapez3.symbolic.printing import show
from shapez3.symbolic.terms import Expr, Size, Truth

_MOST_STAIRS = 40


def fitted(variable: Expr, table: Sequence[tuple[int, int]]) -> Size | None:
    """A size that has these values at these ascending values of a variable, if there is a short one."""
    forms = [each for each in (_as_line(variable, table), _as_stairs(variable, table)) if each is not None]
    return min(forms, key=lambda form: len(show(form)), default=None)


def _as_stairs(variable: Expr, table: Sequence[tuple[int, int]]) -> Size | None:
    stairs = [(n, value) for (n, value), (_, following) in pairwise(table) if value != following]
    if not table or len(stairs) > _MOST_STAIRS:
        return None
    result: Size = table[-1][1]
    for last, value in reversed(stairs):
        result = ite(variable <= last, value, result)
    return result


def _as_line(variable: Expr, table: Sequence[tuple[int, int]]) -> Size | None:
    """`(a * n + b) // c`, less or more at a few values: `int(n * 0.7)` is `7 * n // 10`, but for 90 and others."""
    if len(table) < 2:
        return None
    slope = Fraction(table[-1][1] - table[0][1], table[-1][0] - table[0][0])
    fits = []
    for a, c in dict.fromkeys(slope.limit_denominator(most).as_integer_ratio() for most in (1, 4, 10, 20, 100)):
        # The line gives a value if b is at least the residue there, and under c more.
        residues = Counter(value * c - a * n for n, value in table)
        for b, _ in residues.most_common(c + 1):
            fits.append((len(table) - sum(residues[b - less] for less in range(c)), c, a, b))
    misses, c, a, b = min(fits)
    if misses > len(table) // 8:
        return None
    errors: dict[int, list[int]] = {}
    for n, value in table:
        if error := value - (a * n + b) // c:
            errors.setdefault(error, []).append(n)
    return (a * variable + b) // c + sum(
        ite(_at(variable, places, table), error, 0) for error, places in errors.items()
    )


def _at(variable: Expr, places: Sequence[int], table: Sequence[tuple[int, int]]) -> Truth:
    """Where the variable has one of these values from the table. They often come at even steps."""
    step = places[1] - places[0] if len(places) > 2 else 0
    is_regular = step and places == [n for n, _ in table if n % step == places[0] % step]
    return variable % step == places[0] % step if is_regular else one_of(variable, places)
