"""Expressions as Python functions, for visiting many points. The source is generated: no user's text is in it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from shapez3.symbolic.arithmetic import ceil_log2, isqrt
from shapez3.symbolic.evaluation import Term, parts
from shapez3.symbolic.logic import conjuncts
from shapez3.symbolic.terms import Atom, Expr, Size, Truth

_TEMPLATES = {
    "div": "{0} // {1} if {1} else 0",
    "mod": "{0} % {1} if {1} else 0",
    "min": "{0} if {0} < {1} else {1}",
    "max": "{0} if {0} > {1} else {1}",
    "ite": "{1} if {0} else {2}",
    "isqrt": "isqrt({0})",
    "log2": "ceil_log2({0})",
    "ge": "{0} >= 0",
    "eq": "{0} == 0",
    "ne": "{0} != 0",
}


def compile_test(condition: Truth, symbols: Sequence[Atom]) -> Callable[..., bool]:
    """A function of the symbols' values that tells whether the condition holds. It returns as soon as it can."""
    is_disjunction = not isinstance(condition, bool) and condition.op == "or"
    steps = condition.args if is_disjunction and not isinstance(condition, bool) else conjuncts(condition)
    done: set[Term] = set(symbols)
    lines = []
    for step in steps:
        lines += _assignments([step], done)
        lines.append(f"if {'' if is_disjunction else 'not '}{_name(step)}: return {is_disjunction}")
    return _function(symbols, [*lines, f"return {not is_disjunction}"])


def compile_values(values: Sequence[Size | Truth], symbols: Sequence[Atom]) -> Callable[..., tuple[int, ...]]:
    """A function of the symbols' values that gives all the values."""
    results = "".join(f"{_name(value)}, " for value in values)
    return _function(symbols, [*_assignments(values, set(symbols)), f"return ({results})"])


def _function(symbols: Sequence[Atom], lines: list[str]) -> Callable[..., Any]:
    scope: dict[str, Any] = {"isqrt": isqrt, "ceil_log2": ceil_log2, "__builtins__": {"sum": sum}}
    exec(f"def compiled({', '.join(map(_name, symbols))}):\n " + "\n ".join(lines), scope)
    function: Callable[..., Any] = scope["compiled"]
    return function


def _name(term: Term | int) -> str:
    if isinstance(term, int):
        return f"({term:#x})"
    atom = term.atom if isinstance(term, Expr) else None
    return f"t{atom.serial if atom and atom.expr is term else term.serial}"


def _assignments(values: Sequence[Size | Truth], done: set[Term]) -> list[str]:
    lines = []
    for term in parts(values, done):
        done.add(term)
        if isinstance(term, Expr):
            if _name(term) != f"t{term.serial}":
                continue
            summands = ["*".join([_name(k)] * (k != 1) + [f"t{s}" for s in monomial]) for monomial, k in term.terms]
            summands += [_name(term.constant)] * (term.constant != 0)
            # Python's compiler recurses on a long chain of `+`.
            source = " + ".join(summands) if len(summands) < 50 else f"sum([{', '.join(summands)}])"
        elif term.op in ("and", "or"):
            source = f" {term.op} ".join(map(_name, term.args))
        elif term.op == "div" and isinstance(term.args[1], int):
            source = " // ".join(map(_name, term.args))
        else:
            source = _TEMPLATES[term.op].format(*map(_name, term.args))
        lines.append(f"t{term.serial} = {source}")
    return lines
