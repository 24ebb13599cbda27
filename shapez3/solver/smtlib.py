"""Expressions as SMT-LIB 2 text. Names are generated, so nothing that a user wrote can be read as syntax."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from shapez3.symbolic import Atom, Expr, Size, Truth, bounds
from shapez3.symbolic.evaluation import Term, parts

_LONGEST_LOG = 128
_SIGNS = {"add": "+", "sub": "-", "mul": "*"}


def name(term: Term | int) -> str:
    if isinstance(term, bool):
        return "true" if term else "false"
    if isinstance(term, int):
        return str(term) if term >= 0 else f"(- {-term})"
    atom = term.atom if isinstance(term, Expr) else None
    return f"t{atom.serial if atom and atom.expr is term else term.serial}"


def definitions(values: Iterable[Size | Truth]) -> list[str]:
    """Commands that declare the symbols in the values, with their intervals, and define every part by `name`."""
    lines = []
    for term in parts(values):
        if isinstance(term, Expr):
            if name(term) == f"t{term.serial}":
                lines.append(f"(define-fun {name(term)} () Int {_polynomial(term)})")
        elif isinstance(term, Atom) and term.op in ("symbol", "isqrt", "log2"):
            lines.append(f"(declare-const {name(term)} Int)")
            lines += [f"(assert {fact})" for fact in _facts(term)]
        else:
            sort = "Int" if isinstance(term, Atom) else "Bool"
            lines.append(f"(define-fun {name(term)} () {sort} {operation(term.op, term.args)})")
    return lines


def is_linear(values: Iterable[Size | Truth]) -> bool:
    return not any(
        any(len(monomial) > 1 for monomial, _ in term.terms)
        if isinstance(term, Expr)
        else term.op in ("mod", "isqrt") or (term.op == "div" and not isinstance(term.args[1], int))
        for term in parts(values)
    )


def _polynomial(expr: Expr) -> str:
    products = [[name(k)] * (k != 1) + [f"t{serial}" for serial in monomial] for monomial, k in expr.terms]
    return _applied("+", [_applied("*", factors) for factors in products] + [name(expr.constant)] * bool(expr.constant))


def _applied(operator: str, args: list[str]) -> str:
    return args[0] if len(args) == 1 else f"({operator} {' '.join(args)})"


def operation(op: str, args: Sequence[Size | Truth], trust_intervals: bool = True) -> str:
    """One step of an expression, with no simplification."""
    names = [name(arg) for arg in args]
    if op in ("ite", "and", "or", "not"):
        return f"({op} {' '.join(names)})"
    if op in ("ge", "eq", "ne"):
        return f"({ {'ge': '>=', 'eq': '=', 'ne': 'distinct'}[op] } {names[0]} 0)"
    a, b = names
    if op in _SIGNS:
        return f"({_SIGNS[op]} {a} {b})"
    if op in ("min", "max"):
        return f"(ite ({'<=' if op == 'min' else '>='} {a} {b}) {a} {b})"
    # SMT-LIB rounds as Python does for a positive divisor only, and leaves division by 0 open.
    positive = f"({op} {a} {b})"
    least = bounds(args[1])[0] if trust_intervals or isinstance(args[1], int) else -1  # type: ignore[arg-type]
    if least > 0:
        return positive
    negative = f"(div (- {a}) (- {b}))" if op == "div" else f"(- (mod (- {a}) (- {b})))"
    return f"(ite (> {b} 0) {positive} {'0' if least == 0 else f'(ite (= {b} 0) 0 {negative})'})"


def _facts(atom: Atom) -> list[str]:
    own = name(atom)
    facts = [f"({op} {own} {name(end)})" for op, end in ((">=", atom.low), ("<=", atom.high)) if isinstance(end, int)]
    if atom.op == "isqrt":
        x = name(atom.args[0])
        facts += [f"(or (= {own} 0) (<= (* {own} {own}) {x}))", f"(< {x} (* (+ {own} 1) (+ {own} 1)))"]
    elif atom.op == "log2":
        # Beyond the last power this admits too much, which is safe: every model is checked by evaluation.
        powers = range(int(min(atom.high, _LONGEST_LOG)) + 1)
        facts += [f"(= (<= {own} {k}) (<= {name(atom.args[0])} {2**k}))" for k in powers]
    return facts
