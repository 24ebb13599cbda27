"""Bounds that see through terms which share a symbol, as in `H - 7 * (H // 7)` or `min(seq, 512) - seq`."""

from __future__ import annotations

from shapez3.symbolic.terms import Atom, Bound, Expr, Size

# Each min, max or ite doubles the work, so the search is cut off.
_STEPS = 24


def bounds(size: Size) -> tuple[Bound, Bound]:
    """An interval that holds the size for all values of its symbols."""
    return _narrowed(size, _STEPS)


def _narrowed(size: Size, steps: int) -> tuple[Bound, Bound]:
    if isinstance(size, int):
        return size, size
    if not size.tight and steps > 0:
        size.tight = steps == _STEPS
        if found := _entangled_term(size):
            low, high = _eliminate(size, *found, steps)
            size.low, size.high = max(size.low, low), min(size.high, high)
    return size.low, size.high


def _entangled_term(size: Expr) -> tuple[Atom, int] | None:
    """The newest term `k * atom` that can be opened and shares a symbol with another term."""
    atoms = size.pool.atoms
    for monomial, coefficient in reversed(size.terms):
        atom = atoms[monomial[0]]
        opens = atom.op in ("min", "max", "ite", "mod") or (atom.op == "div" and type(atom.args[1]) is int)
        if (
            opens
            and len(monomial) == 1
            and any(atoms[s].mask & atom.mask for other, _ in size.terms if other is not monomial for s in other)
        ):
            return atom, coefficient
    return None


def _eliminate(size: Expr, atom: Atom, k: int, steps: int) -> tuple[Bound, Bound]:
    rest = size - k * atom.expr
    if atom.op == "div":
        # x // c is (x - r) / c for some r in 0..c-1.
        x, c = atom.args
        low, high = _narrowed(c * rest + k * x, steps - 1)
        slack = k * (c - 1)
        return (
            low if isinstance(low, float) else -((max(slack, 0) - low) // c),
            high if isinstance(high, float) else (high - min(slack, 0)) // c,
        )
    if atom.op == "mod":
        # x % y lies in 0..y-1 for a positive y.
        if bounds(atom.args[1])[0] < 1:
            return size.low, size.high
        branches: tuple[Size, ...] = (0, atom.args[1] - 1)
    else:
        branches = atom.args[-2:]
    (low, high), (other_low, other_high) = (_narrowed(rest + k * branch, steps // 2 - 1) for branch in branches)
    if atom.op in ("ite", "mod"):
        return min(low, other_low), max(high, other_high)
    pick = min if (atom.op == "min") == (k > 0) else max
    return pick(low, other_low), pick(high, other_high)
