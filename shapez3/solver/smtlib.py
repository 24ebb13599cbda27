"""Expressions as SMT-LIB 2 text. Names are generated, so nothing that a user wrote can be read as syntax."""

from __future__ import annotations

from collections.abc import Iterable

from shapez3.symbolic import Atom, Expr, Size, Truth, bounds
from shapez3.symbolic.evaluation import Term, parts

_LONGEST_LOG = 128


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
        elif not isinstance(term, Atom):
            args = " ".join(map(name, term.args))
            forms = {"ge": f"(>= {args} 0)", "eq": f"(= {args} 0)", "ne": f"(not (= {args} 0))"}
            lines.append(f"(define-fun {name(term)} () Bool {forms.get(term.op, f'({term.op} {args})')})")
        elif term.op in ("symbol", "isqrt", "log2"):
            lines.append(f"(declare-const {name(term)} Int)")
            lines += [f"(assert {fact})" for fact in _facts(term)]
        else:
            lines.append(f"(define-fun {name(term)} () Int {_atom(term)})")
    return lines


def _polynomial(expr: Expr) -> str:
    products = [[name(k)] * (k != 1) + [f"t{serial}" for serial in monomial] for monomial, k in expr.terms]
    return _applied("+", [_applied("*", factors) for factors in products] + [name(expr.constant)] * bool(expr.constant))


def _applied(operator: str, args: list[str]) -> str:
    return args[0] if len(args) == 1 else f"({operator} {' '.join(args)})"


def _atom(atom: Atom) -> str:
    if atom.op == "ite":
        return f"(ite {' '.join(map(name, atom.args))})"
    a, b = map(name, atom.args)
    if atom.op in ("min", "max"):
        return f"(ite ({'<=' if atom.op == 'min' else '>='} {a} {b}) {a} {b})"
    # SMT-LIB rounds as Python does for a positive divisor only, and leaves division by 0 open.
    positive = f"({atom.op} {a} {b})"
    least = bounds(atom.args[1])[0]
    if least > 0:
        return positive
    negative = f"(div (- {a}) (- {b}))" if atom.op == "div" else f"(- (mod (- {a}) (- {b})))"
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
