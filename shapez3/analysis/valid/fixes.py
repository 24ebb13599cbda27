"""What to declare so that only valid sizes are allowed."""

from __future__ import annotations

from contextlib import suppress

from shapez3.analysis.evaluable import evaluable
from shapez3.analysis.multiples import holds_in_steps
from shapez3.analysis.session import Session, declaration
from shapez3.analysis.valid.extents import Undecided, example, extent, restricted, within
from shapez3.analysis.valid.phrases import Phrase, conjoin
from shapez3.results.data import Fix
from shapez3.solver.search import GLANCE, Solver
from shapez3.symbolic import Expr, Truth, all_of, bounds, mask_of, negate, one_of, substitute, symbols_in
from shapez3.symbolic.closed_forms import cycle
from shapez3.trace.program import Dim

_LONGEST_ASSUMPTION = 170
_LONGEST_CYCLE = 2**16


def proved_fix(session: Session, valid: Phrase) -> Fix | None:
    """A declaration for each dim whose own clauses one can express, and an assumption for each other clause."""
    if isinstance(valid.truth, bool):
        return None
    solver = session.solver
    dims: dict[str, str] = {}
    left = list(valid.clauses)
    declared: Truth = True
    for dim in solver.graph.dims:
        size = solver.graph.sizes[dim.name]
        own = [clause for clause in left if isinstance(size, Expr) and mask_of(clause.truth) == size.mask]
        if own and (found := _declaration(session, all_of(clause.truth for clause in own), dim)):
            dims[dim.name], declared = found[0], declared & found[1]
            left = [clause for clause in left if clause not in own]
    # A new declaration replaces the old one, so it is not enough to prove this within the old domain.
    narrowed = declared & all_of(clause.truth for clause in left)
    if any(len(clause.text) > _LONGEST_ASSUMPTION for clause in left):
        return None
    if solver.example(narrowed).point is None or not solver.example(narrowed & negate(valid.truth)).impossible:
        return None
    return Fix(dims, tuple(evaluable(clause.text, clause.truth, solver, narrowed) for clause in left))


def _declaration(session: Session, condition: Truth, dim: Dim) -> tuple[str, Truth] | None:
    """Declare a dim anew, with exactly those of its values that satisfy the condition. None if no form can."""
    solver = restricted(session.solver, condition)
    size = solver.graph.sizes[dim.name]
    with suppress(Undecided):
        if (start := example(solver, condition)) is None:
            return None
        reach = extent(solver, condition, dim, start)
        is_series = not dim.choices and solver.example(within(size, reach) & negate(condition)).impossible
        if is_series and reach.min % reach.step == 0 and reach.min != reach.max:
            # A dim that reaches the horizon stays open, and is given the horizon again when it is checked.
            is_open = dim.name in session.open_dims and (reach.max is None or reach.max + reach.step > bounds(size)[1])
            return declaration(Dim(dim.name, reach.min, None if is_open else reach.max, reach.step)), within(
                size, reach
            )
        if reach.values:
            return declaration(Dim(dim.name, reach.min, reach.max, 1, reach.values)), one_of(size, reach.values)
    return None


def on_multiples(solver: Solver, valid: Phrase) -> Phrase | None:
    """A short condition that implies a long one: the dims of its periodic clauses are multiples of one number."""
    periodic = all_of(clause.truth for clause in valid.clauses if cycle(clause.truth) > 1)
    symbols, period = symbols_in(periodic), cycle(periodic)
    others = [clause for clause in valid.clauses if cycle(clause.truth) == 1]
    for step in (each for each in range(2, min(period, _LONGEST_CYCLE) + 1) if period % each == 0):
        least = {symbol: max(1, -(-int(symbol.low) // step)) * step for symbol in symbols}
        if any(value > symbol.high for symbol, value in least.items()):
            return None
        if substitute(periodic, least) is True and holds_in_steps(solver, periodic, least, dict.fromkeys(least, step)):
            multiples = [Phrase(f"{symbol.name} % {step} == 0", symbol.expr % step == 0) for symbol in symbols]
            positive = [Phrase(f"{symbol.name} >= 1", symbol.expr >= 1) for symbol in symbols]
            words = conjoin([*multiples, *positive])
            left = [each for each in others if not solver.example(words.truth & negate(each.truth)).impossible]
            return conjoin([words, *left])
    return None


def padding_multiples(solver: Solver, valid: Phrase) -> dict[str, int]:
    """For each dim with a periodic clause of its own, the least number whose multiples all satisfy such clauses."""
    multiples = {}
    for symbol in symbols_in(valid.truth):
        own = all_of(c.truth for c in valid.clauses if mask_of(c.truth) == symbol.mask and cycle(c.truth) > 1)
        period = cycle(own)
        for step in (each for each in range(2, min(period, _LONGEST_CYCLE) + 1) if period % each == 0):
            padded = (symbol.expr % step == 0) & (symbol.expr > 0)
            if solver.example(padded, GLANCE).point and solver.example(padded & negate(own), GLANCE).impossible:
                multiples[symbol.name] = step
                break
    return multiples
