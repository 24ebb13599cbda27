"""Comparisons and connectives. Negation is pushed down to the comparisons."""

from __future__ import annotations

from collections.abc import Iterable
from math import gcd
from typing import Literal

from shapez3.symbolic.factors import common_monomial, divided
from shapez3.symbolic.intervals import bounds
from shapez3.symbolic.terms import Atom, Cond, Expr, Size, Terms, Truth

# A min, max or ite is opened into cases only in a comparison this light, as each one doubles the text.
_LIGHT = 40


def nonnegative(size: Size) -> Truth:
    if isinstance(size, int):
        return size >= 0
    result: Truth | None = size.pool.rewrites.get(("ge", size))
    if result is None:
        result = size.pool.rewrites["ge", size] = _nonnegative(size)
    return result


def is_zero(size: Size) -> Truth:
    if isinstance(size, int):
        return size == 0
    if size.low > 0 or size.high < 0:
        return False
    result: Truth | None = size.pool.rewrites.get(("eq", size))
    if result is None:
        result = size.pool.rewrites["eq", size] = _is_zero(size)
    return result


def _nonnegative(size: Expr) -> Truth:
    low, high = bounds(size)
    if low >= 0 or high < 0:
        return low >= 0
    # g*x + k >= 0 iff x + k // g >= 0
    g = gcd(*(k for _, k in size.terms))
    if g > 1:
        return nonnegative(divided(size, (), g))
    # For f >= 1: f*x >= 0 iff x >= 0, and f*x >= 1 iff x >= 1.
    if size.constant in (0, -1):
        varying = size - size.constant
        positive = tuple(s for s in common_monomial(varying) if size.pool.atoms[s].low >= 1)
        if positive:
            return nonnegative(divided(varying, positive) + size.constant)
    atom = size.atom
    if atom and atom.op == "div" and type(atom.args[1]) is int:
        # x // c >= m iff x >= c*m; x // c <= m iff x < c*(m + 1)
        x, c = atom.args
        return nonnegative(x + c * size.constant if size.terms[0][1] > 0 else c * (size.constant + 1) - 1 - x)
    if found := _sole_choice(size):
        atom, k, first, second = found
        if atom.op == "ite":
            return either(atom.args[0], nonnegative(first), nonnegative(second))
        join = all_of if (atom.op == "min") == (k > 0) else any_of
        return join((nonnegative(first), nonnegative(second)))
    return size.pool.cond("ge", (size,))


def _is_zero(size: Expr) -> Truth:
    low, high = bounds(size)
    g = gcd(*(k for _, k in size.terms))
    if low > 0 or high < 0 or size.constant % g:
        return False
    if g > 1 or size.terms[0][1] < 0:
        return is_zero(divided(size, (), g if size.terms[0][1] > 0 else -g))
    factor = common_monomial(size)
    if factor and size.atom is None:
        atoms = size.pool.atoms
        return any_of((*(is_zero(atoms[s].expr) for s in factor), is_zero(divided(size, factor))))
    # At an end of its interval an equation is an inequality: `n != 1` and `n >= 2` get one form.
    if low == 0 or high == 0:
        return nonnegative(-size if low == 0 else size)
    atom = size.atom
    if atom and atom.op == "div" and type(atom.args[1]) is int:
        return nonnegative(size) & nonnegative(-size)
    if found := _sole_choice(size):
        atom, _, first, second = found
        if atom.op == "ite":
            return either(atom.args[0], is_zero(first), is_zero(second))
        if size.atom:
            return nonnegative(size) & nonnegative(-size)
    return size.pool.cond("eq", (size,))


def _sole_choice(size: Expr) -> tuple[Atom, int, Size, Size] | None:
    """For `rest + k * choice(a, b)` with no choice in the rest: the choice, k, and the sum with a and with b."""
    if not size.piecewise or size.weight > _LIGHT:
        return None
    atoms = size.pool.atoms
    terms = [(m, k) for m, k in size.terms if any(atoms[s].piecewise for s in m)]
    if len(terms) != 1 or len(terms[0][0]) != 1:
        return None
    atom, k = atoms[terms[0][0][0]], terms[0][1]
    if atom.op not in ("min", "max", "ite"):
        return None
    rest = size - k * atom.expr
    return atom, k, rest + k * atom.args[-2], rest + k * atom.args[-1]


def either(condition: Truth, if_true: Truth, if_false: Truth) -> Truth:
    if if_true is if_false:
        return if_true
    if if_true is True:
        return condition | if_false
    if if_false is True:
        return implies(condition, if_true)
    return (condition & if_true) | (negate(condition) & if_false)


def negate(condition: Truth) -> Truth:
    if isinstance(condition, bool):
        return not condition
    pool = condition.pool
    result: Truth | None = pool.rewrites.get(("not", condition))
    if result is None:
        if condition.op == "ge":
            result = nonnegative(-1 - condition.args[0])
        elif condition.op in ("eq", "ne"):
            result = pool.cond("ne" if condition.op == "eq" else "eq", condition.args)
        else:
            result = _join("or" if condition.op == "and" else "and", map(negate, condition.args))
        pool.rewrites["not", condition] = result
    return result


def all_of(conditions: Iterable[Truth]) -> Truth:
    return _join("and", conditions)


def any_of(conditions: Iterable[Truth]) -> Truth:
    return _join("or", conditions)


def implies(premise: Truth, conclusion: Truth) -> Truth:
    return True if conclusion is True else negate(premise) | conclusion


def one_of(size: Size, choices: Iterable[Size]) -> Truth:
    return any_of(size == choice for choice in choices)


def conjuncts(condition: Truth) -> tuple[Truth, ...]:
    if isinstance(condition, Cond) and condition.op == "and":
        return condition.args
    return () if condition is True else (condition,)


def _join(op: Literal["and", "or"], conditions: Iterable[Truth]) -> Truth:
    decisive = op == "or"
    given: dict[Cond, None] = {}
    for condition in conditions:
        if isinstance(condition, Cond):
            given[condition] = None
        elif condition is decisive:
            return decisive
    if len(given) < 2:
        return next(iter(given), not decisive)
    pool = next(iter(given)).pool
    key = (op, *given)
    result: Truth | None = pool.rewrites.get(key)
    if result is None:
        flat = dict.fromkeys(part for cond in given for part in (cond.args if cond.op == op else (cond,)))
        result = pool.rewrites[key] = _join_flat(op, flat)
    return result


def _join_flat(op: Literal["and", "or"], parts: dict[Cond, None]) -> Truth:
    decisive = op == "or"
    limits: dict[Terms, Cond] = {}  # the one inequality that matters for each linear form
    kept: list[Cond] = []
    for part in parts:
        if part.op == "ge":
            size = part.args[0]
            rival = limits.get(size.terms)
            if rival is None or (size.constant > rival.args[0].constant) == decisive:
                limits[size.terms] = part
        elif part.op == "eq" and part.pool.cond("ne", part.args) in parts:
            return decisive
        # a and (a or b) is a; a or (a and b) is a.
        elif part.op in ("eq", "ne") or not any(inner in parts for inner in part.args):
            kept.append(part)
    for terms, part in limits.items():
        # x + j >= 0 and k - x >= 0 never both hold if j + k < 0; one always does if j + k >= -1.
        opposite = limits.get(tuple((monomial, -k) for monomial, k in terms))
        if opposite is not None:
            room = part.args[0].constant + opposite.args[0].constant
            if room >= -1 if decisive else room < 0:
                return decisive
        kept.append(part)
    kept.sort(key=lambda cond: cond.serial)
    return kept[0] if len(kept) == 1 else kept[0].pool.cond(op, tuple(kept))
