"""Expressions at given values of their symbols. Nothing here recurses, as a deep graph gives deep expressions."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Mapping
from typing import Any, TypeAlias, overload

from shapez3.symbolic import arithmetic, division, logic
from shapez3.symbolic.terms import Atom, Cond, Expr, Size, Truth

Term: TypeAlias = Atom | Expr | Cond


def parts(roots: Iterable[Term | int], known: Container[Term] = (), mask: int = -1) -> list[Term]:
    """List the terms in the roots, each after its parts. Skip those that are `known`, or have no symbol in `mask`."""
    found: dict[int, Term] = {}
    pending = list(roots)
    while pending:
        term = pending.pop()
        if isinstance(term, int) or term.serial in found or term in known or not term.mask & mask:
            continue
        found[term.serial] = term
        pending += term.atoms() if isinstance(term, Expr) else term.args
    return [found[serial] for serial in sorted(found)]


def symbols_in(*values: Size | Truth) -> list[Atom]:
    """The symbols that occur, oldest first."""
    mask, symbols, found = 0, [], []
    for value in values:
        if not isinstance(value, int):
            mask, symbols = mask | value.mask, value.pool.symbols
    while mask:
        found.append(symbols[(mask & -mask).bit_length() - 1])
        mask &= mask - 1
    return found


OPERATIONS: dict[str, Callable[..., Any]] = {
    "div": lambda a, b: division.floordiv(a, b),
    "mod": lambda a, b: division.mod(a, b),
    "min": lambda a, b: arithmetic.minimum(a, b),
    "max": lambda a, b: arithmetic.maximum(a, b),
    "ite": lambda condition, a, b: arithmetic.ite(condition, a, b),
    "isqrt": lambda a: arithmetic.isqrt(a),
    "log2": lambda a: arithmetic.ceil_log2(a),
    "ge": lambda a: a >= 0,
    "eq": lambda a: a == 0,
    "ne": lambda a: a != 0,
    "and": lambda *args: logic.all_of(args),
    "or": lambda *args: logic.any_of(args),
}


class Valuation:
    """Sizes put in place of some atoms, with a memory of all that has been worked out from them."""

    def __init__(self, values: Mapping[Atom, Size]) -> None:
        self._known: dict[Term, Any] = dict(values.items())
        self._mask = 0
        for atom in values:
            self._mask |= atom.mask

    @overload
    def __call__(self, value: Truth) -> Truth: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, value: Size) -> Size: ...
    def __call__(self, value: Size | Truth) -> Size | Truth:
        if isinstance(value, int):
            return value
        known = self._known
        if value not in known:
            for term in parts((value,), known, self._mask):
                if isinstance(term, Expr):
                    total: Size = term.constant
                    for monomial, coefficient in term.terms:
                        summand: Size = coefficient
                        for serial in monomial:
                            atom = term.pool.atoms[serial]
                            summand *= known.get(atom, atom.expr)
                        total += summand
                    known[term] = total
                elif isinstance(term, Atom) and term.op == "symbol":
                    known[term] = term.expr
                else:
                    args = [arg if isinstance(arg, int) else known.get(arg, arg) for arg in term.args]
                    known[term] = OPERATIONS[term.op](*args)
        result: Size | Truth = known.get(value, value)
        return result


@overload
def substitute(value: Truth, values: Mapping[Atom, Size]) -> Truth: ...  # type: ignore[overload-overlap]
@overload
def substitute(value: Size, values: Mapping[Atom, Size]) -> Size: ...
def substitute(value: Size | Truth, values: Mapping[Atom, Size]) -> Size | Truth:
    """The value with sizes in place of atoms. Each must lie in its atom's interval, which earlier rewrites used."""
    return Valuation(values)(value)


def supposing(condition: Truth, comparison: Cond, truth: bool) -> Truth:
    """A condition, given that one of its comparisons has this truth."""
    given: dict[Any, bool] = {comparison: truth, logic.negate(comparison): not truth}
    return Valuation({each: value for each, value in given.items() if isinstance(each, Cond)})(condition)  # type: ignore[misc]


def evaluate(value: Size | Truth, point: Mapping[str, int]) -> int:
    """The integer, or the truth, that the value has where its symbols are as named."""
    result = substitute(value, {symbol: point[symbol.name] for symbol in symbols_in(value)})
    assert isinstance(result, int)
    return result
