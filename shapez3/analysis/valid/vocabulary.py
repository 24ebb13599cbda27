"""The comparisons from which a condition on several dims may be built."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import combinations

from shapez3.analysis.valid.phrases import Phrase, spoken
from shapez3.symbolic import Atom, Cond, Size, Truth, bounds, negate
from shapez3.symbolic.evaluation import parts

_HEAVIEST = 60
_MOST = 160


def comparisons(condition: Cond, symbols: Sequence[Atom]) -> list[Phrase]:
    """The comparisons in the condition, their variants, and those of one dim with another. Shortest first."""
    truths: dict[Truth, None] = {}
    for form in _compared_with_zero(condition, symbols):
        for truth in (form == 0, form >= 0, form <= 0):
            truths |= {truth: None, negate(truth): None}
    phrases = [spoken(truth) for truth in truths if isinstance(truth, Cond) and not may_divide_by_zero(truth)]
    return sorted(phrases, key=lambda phrase: len(phrase.text))[:_MOST]


def _compared_with_zero(condition: Cond, symbols: Sequence[Atom]) -> Iterator[Size]:
    for term in parts([condition]):
        if term.weight > _HEAVIEST:
            continue
        if isinstance(term, Cond) and term.op in ("ge", "eq", "ne"):
            yield term.args[0]
        elif isinstance(term, Atom) and term.op in ("min", "max"):
            yield term.args[0] - term.args[1]
    for symbol in symbols:
        yield from (symbol.expr - value for value in {int(symbol.low), 1, 2})
    for a, b in combinations(symbols, 2):
        yield a.expr - b.expr


def may_divide_by_zero(value: Size | Truth) -> bool:
    """Whether some divisor's interval holds 0, so that the printed value could raise in Python."""
    divisors = (term.args[1] for term in parts([value]) if isinstance(term, Atom) and term.op in ("div", "mod"))
    return any(bounds(divisor)[0] <= 0 <= bounds(divisor)[1] for divisor in divisors)
