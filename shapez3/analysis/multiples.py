"""Proofs for dims that go in steps."""

from __future__ import annotations

from collections.abc import Mapping

from shapez3.solver.search import GLANCE, Solver
from shapez3.symbolic import INFINITY, Atom, Size, Truth, negate, substitute


def holds_in_steps(solver: Solver, condition: Truth, least: Mapping[Atom, int], steps: Mapping[Atom, int]) -> bool:
    """Whether the condition is proved where each of these dims is `least + step * k`.

    In that form, a dim's divisions work out in the normal form, where Z3 would have to multiply them.
    """
    sizes: dict[Atom, Size] = {}
    for symbol, step in steps.items():
        most = INFINITY if symbol.high == INFINITY else (int(symbol.high) - least[symbol]) // step
        sizes[symbol] = least[symbol] + step * solver.graph.pool.symbol(f"{symbol.name}/{step}?", 0, most)
    return solver.example(negate(substitute(condition, sizes)), GLANCE).impossible
