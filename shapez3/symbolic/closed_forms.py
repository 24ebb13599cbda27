"""Short forms for sizes of one dim: `H - H // 2` is `(H + 1) // 2`."""

from __future__ import annotations

from math import lcm

from shapez3.symbolic.compiling import compile_values
from shapez3.symbolic.evaluation import parts, substitute, symbols_in
from shapez3.symbolic.terms import Atom, Expr, Size, Truth

_MOST_POINTS = 4096
_MOST_SMALL_VALUES = 64


def cycle(value: Size | Truth) -> int:
    """A multiple of what each chain of divisions by constants in the value divides by."""
    periods: dict[object, int] = {}
    for term in parts((value,)):
        if isinstance(term, Expr):
            periods[term] = lcm(*(periods[atom] for atom in term.atoms()))
        elif term.op == "div" and isinstance(term.args[1], int):
            periods[term] = periods[term.args[0]] * term.args[1]
        else:
            periods[term] = lcm(*(periods[arg] for arg in term.args if not isinstance(arg, int)))
    return 1 if isinstance(value, int) else periods[value]


def period(value: Size | Truth) -> int | None:
    """A p such that adding p to any symbol adds a constant to every sum in the value, choices aside.

    None if the value multiplies or divides by a symbol.
    """
    for term in parts((value,)):
        if isinstance(term, Expr):
            if any(len(monomial) > 1 for monomial, _ in term.terms):
                return None
        elif term.op in ("mod", "isqrt", "log2") or (term.op == "div" and not isinstance(term.args[1], int)):
            return None
    return cycle(value)


def refit(size: Size) -> Size:
    """The size as `k * ((x + a) // c) + e`, if it is that at every value of its one symbol x; else as it is."""
    if isinstance(size, int) or size.mask & (size.mask - 1) or _is_one_step(size):
        return size
    result: Size | None = size.pool.rewrites.get(("refit", size))
    if result is None:
        result = size.pool.rewrites["refit", size] = _refit(size, symbols_in(size)[0])
    return result


def straighten(size: Size) -> Size:
    """The size without its choices between small values of one symbol, if the side for large values fits them all.

    A loop whose first rounds were followed one by one costs `(1 if n >= 2 else 0) + ...`, which adds up to `n - 1`.
    """
    choices = [atom for atom in size.atoms() if atom.op == "ite"] if isinstance(size, Expr) else []
    forms = [choice.args[0].args[0] if choice.args[0].op == "ge" else None for choice in choices]
    x = forms[0].atom if forms and forms[0] is not None else None
    if x is None or x.op != "symbol" or any(form is None or not isinstance(form - x.expr, int) for form in forms):
        return size
    last = max(-form.constant for form in forms if form is not None)
    if last - x.low > _MOST_SMALL_VALUES:
        return size
    straight = substitute(size, {choice: choice.args[1] for choice in choices})
    fits = all((substitute(size - straight, {x: value}) == 0) is True for value in range(int(x.low), last))
    return straight if fits else size


def _is_one_step(size: Expr) -> bool:
    atom = size.atom
    return atom is not None and (atom.op == "symbol" or (atom.weight <= 4 and atom.op in ("div", "min", "max")))


def _refit(size: Expr, x: Atom) -> Size:
    if isinstance(x.low, float) or size.weight > 2000:
        return size
    # Two periods show all of a size that has no choices in it; any other is followed over its whole range.
    repeat = None if size.piecewise else period(size)
    count = min(x.high - x.low + 1, 2 * repeat + 1 if repeat else _MOST_POINTS + 1)
    if count > _MOST_POINTS:
        return size
    function = compile_values([size], [x])
    (first,) = function(x.low)
    changes: list[int] = []  # the first two places where the value changes
    jump = stride = 0
    for offset in range(1, int(count)):
        (value,) = function(x.low + offset)
        steps = len(changes) if len(changes) < 2 else (offset - changes[0]) // stride + 1
        if value == first + jump * steps:
            continue
        if len(changes) == 2 or (changes and value != first + 2 * jump):
            return size
        changes.append(offset)
        jump, stride = jump or value - first, offset - changes[0]
    if not changes:
        return first
    if len(changes) < 2 or changes[0] > stride or (repeat and repeat % stride):
        return size
    return first + jump * ((x.expr - x.low - changes[0]) // stride + 1)
