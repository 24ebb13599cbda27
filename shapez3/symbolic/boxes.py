"""Interval arithmetic over a box of the symbols' values, for branch and bound."""

from __future__ import annotations

from collections.abc import Sequence

from shapez3.symbolic.arithmetic import ceil_log2, isqrt
from shapez3.symbolic.division import quotient_bounds, remainder_bounds
from shapez3.symbolic.evaluation import parts
from shapez3.symbolic.terms import INFINITY, Atom, Bound, Cond, Expr, Size, Truth, interval_product, plus

Interval = tuple[Bound, Bound]


class BoxEvaluator:
    """Bounds values over boxes. A condition is (1, 1) if it holds all over one, and (0, 0) if nowhere in it."""

    def __init__(self, values: Sequence[Size | Truth], symbols: Sequence[Atom]) -> None:
        self._values, self._symbols = values, symbols
        self._terms = parts(values, set(symbols))

    def __call__(self, box: Sequence[Interval]) -> list[Interval]:
        known: dict[int, Interval] = {symbol.serial: side for symbol, side in zip(self._symbols, box)}
        for term in self._terms:
            if isinstance(term, Expr):
                low, high = _polynomial(term, known)
            else:
                args = [(arg, arg) if isinstance(arg, int) else known[arg.serial] for arg in term.args]
                if isinstance(term, Cond):
                    known[term.serial] = _condition(term.op, args)
                    continue
                low, high = _atom(term.op, args)
            known[term.serial] = max(low, term.low), min(high, term.high)
        return [(value, value) if isinstance(value, int) else known[value.serial] for value in self._values]


def _polynomial(expr: Expr, known: dict[int, Interval]) -> Interval:
    low: Bound = expr.constant
    high: Bound = expr.constant
    for monomial, coefficient in expr.terms:
        term: Interval = coefficient, coefficient
        for serial in monomial:
            term = interval_product(*term, *known[serial])
        low, high = plus(low, term[0]), plus(high, term[1])
    return low, high


def _atom(op: str, args: list[Interval]) -> Interval:
    if op == "div":
        return quotient_bounds(*args[0], *args[1])
    if op == "mod":
        return remainder_bounds(*args[0], *args[1])
    if op in ("min", "max"):
        pick = min if op == "min" else max
        return pick(args[0][0], args[1][0]), pick(args[0][1], args[1][1])
    if op == "ite":
        (always, sometimes), a, b = args
        return a if always else b if not sometimes else (min(a[0], b[0]), max(a[1], b[1]))
    if op == "symbol":
        return -INFINITY, INFINITY
    function = isqrt if op == "isqrt" else ceil_log2
    low, high = (end if isinstance(end, float) else function(end) for end in args[0])
    return low, high  # type: ignore[return-value]


def _condition(op: str, args: list[Interval]) -> Interval:
    if op in ("and", "or"):
        pick = min if op == "and" else max
        return pick(low for low, _ in args), pick(high for _, high in args)
    low, high = args[0]
    if op == "ge":
        return low >= 0, high >= 0
    always, sometimes = low == high == 0, low <= 0 <= high
    return (always, sometimes) if op == "eq" else (not sometimes, not always)
