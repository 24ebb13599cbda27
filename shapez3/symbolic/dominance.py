"""Which of several polynomials can be the greatest."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from shapez3.symbolic.terms import Monomial, Size

Coefficients = dict[Monomial, int]


def undominated(sizes: Iterable[Size]) -> list[Size]:
    """Those that no other is plainly at least as large as. Their maximum is that of all."""
    kept: dict[Size, Coefficients | None] = {}
    for size in sizes:
        own = _above_least(size)
        if not any(_covers(other, own) for other in kept.values()):
            kept = {each: other for each, other in kept.items() if not _covers(own, other)} | {size: own}
    return list(kept)


def _covers(a: Coefficients | None, b: Coefficients | None) -> bool:
    return a is not None and b is not None and all(a.get(each, 0) >= b.get(each, 0) for each in (*b, *a))


def _above_least(size: Size) -> Coefficients | None:
    """The size as a polynomial in how far each atom is above its least value. None if one has no least."""
    if isinstance(size, int):
        return {(): size}
    total: Coefficients = defaultdict(int, {(): size.constant})
    for monomial, coefficient in size.terms:
        product: Coefficients = {(): coefficient}
        for serial in monomial:
            least = size.pool.atoms[serial].low
            if isinstance(least, float):
                return None
            grown: Coefficients = defaultdict(int)
            for factors, k in product.items():
                grown[*factors, serial] += k
                grown[factors] += k * least
            product = grown
        for factors, k in product.items():
            total[factors] += k
    return total
