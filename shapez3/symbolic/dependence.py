"""Where a size is decided without some of its symbols, because they stand only on sides of choices not taken."""

from __future__ import annotations

from collections.abc import Collection

from shapez3.symbolic.evaluation import Term, parts
from shapez3.symbolic.logic import all_of, either
from shapez3.symbolic.terms import Atom, Expr, Size, Truth


def independence(size: Size, symbols: Collection[Atom]) -> Truth:
    """A condition under which the size does not depend on the symbols. Where it holds, nor does the condition."""
    mask = sum(symbol.mask for symbol in symbols)
    free: dict[Term, Truth] = {}

    def of(term: Term | int) -> Truth:
        return True if isinstance(term, int) else free.get(term, True)

    for term in parts((size,), mask=mask):
        if isinstance(term, Expr):
            free[term] = all_of(map(of, term.atoms()))
        elif term.op == "ite":
            condition, if_true, if_false = term.args
            free[term] = of(condition) & either(condition, of(if_true), of(if_false))
        else:
            free[term] = term.op != "symbol" and all_of(map(of, term.args))
    return of(size)
