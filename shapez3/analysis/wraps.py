"""Finds the quotients by which an integer wraps round, as in `n - 2**32 * ((n + 2**31) // 2**32)`."""

from __future__ import annotations

from shapez3.symbolic import Atom, Size, Truth, all_of, substitute, symbols_in
from shapez3.symbolic.evaluation import Term, parts

_NARROWEST, _SHORT, _UNSIGNED = 2**8, 2**16, 2**32


def wrap_period(term: Term) -> int:
    """The divisor, if the term is such a quotient, or else 0. It may be smaller than 2**32, as factors cancel."""
    if not isinstance(term, Atom) or term.op != "div" or not isinstance(period := term.args[1], int):
        return 0
    if period < _NARROWEST or period.bit_count() > 1:
        return 0
    slack = period // 4 if period >= _SHORT else 1  # a stride may be as short as the period of a byte
    return period if period == _UNSIGNED or abs(term.args[0].constant - period // 2) <= slack else 0


def at_least_sizes(value: Size) -> Size:
    return substitute(value, {symbol: int(symbol.low) for symbol in symbols_in(value)})


def before_wrapping(condition: Truth) -> Truth:
    """Narrow a condition to the sizes at which none of its integers has wrapped round yet."""
    values: dict[Atom, Size] = {}
    limits: list[Truth] = []
    for term in parts([condition]):
        if isinstance(term, Atom) and (period := wrap_period(term)):
            size, value = substitute(term.args[0], values), at_least_sizes(term.expr)
            limits += [size >= value * period, size < (value + 1) * period]
            values[term] = value
    return all_of((*limits, substitute(condition, values))) if values else condition
