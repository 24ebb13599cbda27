"""Shorter ways to write a long size, which hold wherever the model is valid."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from shapez3.solver.search import GLANCE, Solver
from shapez3.symbolic import (
    Atom,
    Expr,
    Size,
    Truth,
    Valuation,
    all_of,
    ceil_log2,
    mask_of,
    maximum,
    show,
    symbols_in,
)
from shapez3.symbolic.compiling import compile_values
from shapez3.symbolic.fitting import fitted
from shapez3.symbolic.logic import conjuncts
from shapez3.symbolic.printing import printable

_SHORT = 60  # characters
_MOST_POINTS = 2**13


def plainest(solver: Solver, size: Size, valid: Truth) -> Size:
    """The first guess that is shorter and is proved equal to the size where `valid` holds, or else the size."""
    if isinstance(size, int) or solver.graph.data_symbols_in(size):
        return size
    length = len(show(size)) if printable(size) else None
    for guess in () if length and length <= _SHORT else _guesses(solver, size, valid):
        is_shorter = length is None or len(show(guess)) < length
        if is_shorter and solver.example(valid & (size != guess), 10 * GLANCE).impossible:
            return guess
    return size


def _guesses(solver: Solver, size: Expr, valid: Truth) -> Iterator[Size]:
    if (point := solver.example(valid, GLANCE).point) is None:
        return
    at, symbols = {dim.name: dim.low for dim in solver.graph.dims} | dict(point), symbols_in(size)
    value = Valuation({each: at[each.name] for each in symbols})(size)
    assert isinstance(value, int)
    yield value
    yield from (value // at[each.name] * each.expr for each in symbols if at[each.name] and value % at[each.name] == 0)
    if (choice := size.atom) is not None and choice.op == "ite":
        yield choice.args[1]
    if len(symbols) == 1 and symbols[0].high - symbols[0].low < _MOST_POINTS:
        yield from _fitted(symbols[0].expr, _table(size, symbols[0], valid))


def _table(size: Expr, x: Atom, valid: Truth) -> list[tuple[int, int]]:
    """Each value of x that may be valid, with the size there."""
    function = compile_values([size, all_of(each for each in conjuncts(valid) if mask_of(each) == x.mask)], [x])
    rows = ((n, *function(n)) for n in range(int(x.low), int(x.high) + 1))
    return [(n, value) for n, value, is_valid in rows if is_valid]


def _fitted(x: Expr, table: Sequence[tuple[int, int]]) -> Iterator[Size]:
    if len(table) >= 2:
        (low, first), (high, last) = table[0], table[-1]
        if low >= 1:
            yield maximum(first, ceil_log2(x) + last - ceil_log2(high))
        if (form := fitted(x, table)) is not None:
            yield form
