"""What Python needs as a plain value is worked out for each value of the sizes: in a table, or with a run for each."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from shapez3.frontends.torch import demands
from shapez3.frontends.torch.context import unsupported
from shapez3.symbolic import Expr, Size, bounds, show, symbols_in
from shapez3.symbolic.compiling import compile_values
from shapez3.symbolic.fitting import fitted
from shapez3.trace.tracer import branch, known, limit, settle
from shapez3.trace.walk import current

_MOST_VALUES = 512  # of a size that Python needs as a plain number, each of which gets a run of its own
_FIRST_VALUES = 32  # of one that has more
_LONGEST_TABLE = 4096
_MOST_STEPS = 60


class Recipe(NamedTuple):
    """How Python computes a number from the values of some sizes."""

    sizes: tuple[Expr, ...]
    at: Callable[[Mapping[Expr, int]], Any]
    steps: int = 0

    @staticmethod
    def of(number: Size | float) -> Recipe:
        if isinstance(number, Expr):
            return Recipe((number,), lambda values: values[number])
        return Recipe((), lambda values: number)


def applied(function: Callable[..., Any], *operands: Recipe | None) -> Recipe | None:
    recipes = [each for each in operands if each is not None]
    steps = 1 + sum(each.steps for each in recipes)
    if len(recipes) < len(operands) or steps > _MOST_STEPS:
        return None
    sizes = tuple(dict.fromkeys(size for each in recipes for size in each.sizes))
    return Recipe(sizes, lambda values: function(*(each.at(values) for each in recipes)), steps)


def plain_int(size: Size) -> int:
    """A size as a plain integer, with a run for each value that it can have."""
    size = settle(size)
    low, high = bounds(size)
    if high - low >= _MOST_VALUES:
        low = 0 if known(size >= 0) else low
        high = next(
            (
                top
                for top in (low + _FIRST_VALUES, low + _MOST_VALUES - 1)
                if top > -math.inf and known(size <= int(top))
            ),
            high,
        )
    if high - low >= _MOST_VALUES:
        reason = f"Python needs `{show(size)}` as a plain number, and it has too many values to try each"
        if isinstance(low, float) or current().graph.data_symbols_in(size):
            unsupported(reason)
        high = low + _FIRST_VALUES - 1
        with demands.blaming_python():
            limit(size <= high, "not-followed", reason, "narrow the dims in it, or pin them with --dim")
    least, most = int(low), int(high)
    while least < most:
        middle = (least + most) // 2
        least, most = (least, middle) if branch(size <= middle) else (middle + 1, most)
    return least


def plain_value(recipe: Recipe) -> Any:
    return recipe.at({size: plain_int(size) for size in recipe.sizes})


def has_few_values(recipe: Recipe) -> bool:
    return math.prod(map(_width, recipe.sizes)) <= _MOST_VALUES


def _width(size: Size) -> float:
    low, high = bounds(size)
    return high - low + 1


def tabulated(recipe: Recipe) -> Size | None:
    """A short formula for an integer that depends on one size with few values, if there is one."""
    symbols = symbols_in(*recipe.sizes)
    if len(symbols) == 1 and _width(symbols[0].expr) <= _LONGEST_TABLE:
        variable, sizes_at = symbols[0].expr, compile_values(recipe.sizes, symbols)
    elif len(recipe.sizes) == 1 and _width(recipe.sizes[0]) <= _LONGEST_TABLE:
        variable, sizes_at = recipe.sizes[0], lambda n: (n,)
    else:
        return None
    low, high = map(int, bounds(variable))
    table = []
    for n in range(low, high + 1):
        try:
            table.append((n, int(recipe.at(dict(zip(recipe.sizes, sizes_at(n)))))))
        except (ArithmeticError, ValueError, TypeError):
            if not known(variable != n):
                return None
    return fitted(variable, table)
