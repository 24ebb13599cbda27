"""Python's arithmetic on sizes, and on the floats that come from them, with the exceptions that it raises."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, TypeAlias

from shapez3.frontends.torch import demands
from shapez3.frontends.torch.context import unsupported
from shapez3.frontends.torch.enumeration import Recipe, applied, has_few_values, plain_int, plain_value, tabulated
from shapez3.symbolic import (
    Expr,
    Size,
    Truth,
    absolute,
    bounds,
    isqrt,
    ite,
    maximum,
    minimum,
    one_of,
    product,
    same,
    weight,
)
from shapez3.trace.dtypes import DType
from shapez3.trace.tracer import branch, data_symbol, known, settle
from shapez3.trace.walk import current
from shapez3.values.float_to_int import Rounding, integer_of, order_of
from shapez3.values.floats import Float, Real, computed

_HIGHEST_POWER = 62
_LIGHT = 24  # the weight of a formula that needs no shorter form
_LARGEST_EXPONENT = 709.782712893384  # whose exponential is a float
_ROUNDINGS: dict[str, Callable[[float], int]] = {
    "floor": math.floor,
    "ceil": math.ceil,
    "trunc": math.trunc,
    "round": round,
}
_OF_POSITIVES = ("sqrt", "log", "log2", "pow")
_FOLLOWED = ("add", "sub", "mul", "div", "mod", "pow", "abs", "min", "max", "sqrt", "exp", "log", "log2")


@dataclass(frozen=True, eq=False)
class Computed:
    """A float that is no constant. With neither part, nothing is known of it."""

    real: Real | None = None  # as rules take it
    recipe: Recipe | None = None

    @property
    def key(self) -> Hashable:
        """Equal for floats of which the same is known."""
        return self.real.key if self.real else self.recipe


Number: TypeAlias = Size | float | Computed


def as_float(number: Number) -> Float:
    if isinstance(number, Computed):
        return number.real
    return number if isinstance(number, float) else computed("cast", DType.F64, number)


def recipe_of(number: Number) -> Recipe | None:
    return number.recipe if isinstance(number, Computed) else Recipe.of(number)


def float_of(name: str, function: Callable[..., Any], *operands: Number) -> Number:
    """The float that a function gives. Rules can follow it too if `values.floats` has an op of that name."""
    if all(isinstance(each, (int, float)) for each in operands):
        return float(function(*operands))
    floats = [as_float(_positive(each) if name in _OF_POSITIVES else each) for each in operands]
    real = floats[0] if name == "cast" else computed(name, DType.F64, *floats) if name in _FOLLOWED else None
    return real if isinstance(real, float) else Computed(real, applied(function, *map(recipe_of, operands)))


def _positive(number: Number) -> Number:
    """Rules bound a float by the ranges of its sizes alone, and would see a root of -1 where the path rules it out."""
    size = _whole(number)
    return maximum(size, 1) if isinstance(size, Expr) and bounds(size)[0] < 1 and known(size >= 1) else number


def plain(number: Number) -> Any:
    """A number as Python's own, with a run for each value of the sizes in it."""
    if (recipe := recipe_of(number)) is not None:
        return plain_value(recipe)
    real = as_float(number)
    ends = real.interval({size: (n, n) for size in real.sizes for n in [plain_int(size)]}) if type(real) is Real else ()
    if not ends or ends[0] != ends[1]:
        unsupported("Python needs the value of a float that is not followed")
    return ends[0]


def _is_loose(size: Size | Truth, recipe: Recipe) -> bool:
    graph = current().graph
    return len(graph.data_symbols_in(size, *recipe.sizes)) > len(graph.data_symbols_in(*recipe.sizes))


def _improved(size: Size | None, recipe: Recipe | None) -> Size | None:
    """A size that is unknown, loose or long, as Python computes it at each value."""
    if recipe is None:
        return size
    is_loose = size is None or _is_loose(size, recipe)
    if size is None or is_loose or weight(size) > _LIGHT:
        table = tabulated(recipe)
        if table is not None and (size is None or is_loose or weight(table) < weight(size)):
            return table
    return int(plain_value(recipe)) if is_loose and has_few_values(recipe) else size


def _operands_of(number: Number, *ops: str) -> list[Any]:
    """Of a float that one of these ops made, with the size in place of each that is only a size."""
    real = as_float(number)
    if not isinstance(real, Real) or real.op not in ops or real.dtype is not DType.F64:
        return []
    return [each.operands[0] if isinstance(each, Real) and each.op == "cast" else each for each in real.operands]


def _rounded_root(number: Number, mode: Rounding) -> Size | None:
    match _operands_of(number, "sqrt", "pow"):
        case [Expr() as size] | [Expr() as size, float(0.5)] if mode in ("ceil", "round") and known(size < 2**40):
            return (isqrt(4 * size) + 1) // 2 if mode == "round" else ite(size >= 1, isqrt(size - 1) + 1, 0)
    return None


def _quotient_less(number: Number, constant: Number) -> Size | None:
    """An integer with the sign of `a / b - 1.7`. Unequal fractions that are short lie too far apart to round alike."""
    match _operands_of(number, "div"), constant:
        case [Expr() as a, Expr() as b], int(c) | float(c) if abs(c) < 2**10 and known((b >= 1) & (b < 2**26)):
            over, under = Fraction(c).limit_denominator(2**14).as_integer_ratio()
            return a * under - b * over if over / under == c and known(absolute(a) < 2**53) else None
    return None


def rounded(number: Number, mode: Rounding) -> Size:
    if (root := _rounded_root(number, mode)) is not None:
        return settle(root)
    with demands.blaming_python():
        size = integer_of(as_float(number), mode, now=True)
    size = _improved(size, applied(_ROUNDINGS[mode], recipe_of(number)))
    if size is None:
        unsupported("a float whose value is not followed is made an integer")
    return settle(size)


def compared(relation: Callable[[Any, Any], Truth], a: Number, b: Number) -> Truth:
    if isinstance(a, (int, Expr)) and isinstance(b, (int, Expr)):
        return relation(a, b)
    for size, number, step in ((a, b, 1), (b, a, -1)):
        if isinstance(size, Expr) and isinstance(number, float):  # Python compares these exactly
            over, under = number.as_integer_ratio() if math.isfinite(number) else (number, 0)
            return relation(*(size * under, over)[::step])
        if (sign := _quotient_less(size, number)) is not None:
            return relation(step * sign, 0)
    order, recipe = order_of(as_float(a), as_float(b)), applied(relation, recipe_of(a), recipe_of(b))
    if order is not None and (recipe is None or not _is_loose(order, recipe)):
        return relation(order, 0)
    if (flag := _improved(None, recipe)) is not None:
        return flag == 1
    if order is not None:
        return relation(order, 0)
    return data_symbol("a comparison of floats", 0, 1, key=(relation, a, b)) == 1


def _is(relation: Callable[[Any, Any], Truth], a: Number, b: Number) -> bool:
    return branch(compared(relation, a, b))


def arithmetic(name: str, a: Number, b: Number) -> Number:
    """What Python's operator gives, by its name in `operator`."""
    if name == "pow":
        return _power(a, b)
    if name in ("truediv", "floordiv", "mod") and _is(operator.eq, b, 0):
        raise ZeroDivisionError("division by zero")
    function = getattr(operator, name)
    if isinstance(a, (int, Expr)) and isinstance(b, (int, Expr)) and name != "truediv":
        return function(a, b)  # type: ignore[no-any-return]
    # This is not the floor of the rounded quotient, unless both are whole.
    if name == "floordiv" and (x := _whole(a)) is not None and (y := _whole(b)) is not None:
        return float_of("cast", float, x // y)
    return float_of("div" if name == "truediv" else name, function, a, b)


def _whole(number: Number) -> Size | None:
    if isinstance(number, float):
        return int(number) if number.is_integer() else None
    if isinstance(number, Computed):
        real = number.real
        return real.operands[0] if real and real.op == "cast" and isinstance(real.operands[0], Expr) else None
    return number


def _power(base: Number, exponent: Number) -> Number:
    if isinstance(base, (int, Expr)) and isinstance(exponent, (int, Expr)) and branch(exponent >= 0):
        return _integer_power(base, exponent)
    if _is(operator.eq, base, 0) and _is(operator.lt, exponent, 0):
        raise ZeroDivisionError("0.0 cannot be raised to a negative power")
    if _whole(exponent) is None and _is(operator.lt, base, 0):
        unsupported("a negative number is raised to a power that may not be whole")
    return float_of("pow", operator.pow, base, exponent)


def _integer_power(base: Size, exponent: Size) -> Size:
    if isinstance(exponent, int):
        return base**exponent if isinstance(base, int) else product([base] * exponent)
    if not known(exponent <= _HIGHEST_POWER):
        return _integer_power(base, plain_int(exponent))
    low, high = bounds(exponent)
    result = _integer_power(base, int(min(high, _HIGHEST_POWER)))
    for n in range(int(min(high, _HIGHEST_POWER)) - 1, int(max(low, 0)) - 1, -1):
        result = ite(exponent <= n, _integer_power(base, n), result)
    shorter = _improved(result, applied(operator.pow, Recipe.of(base), Recipe.of(exponent)))
    return result if shorter is None else shorter


def extreme(name: str, a: Number, b: Number) -> Number:
    """The `min` or the `max` of two numbers of one kind."""
    if isinstance(a, (int, Expr)) and isinstance(b, (int, Expr)):
        return (minimum if name == "min" else maximum)(a, b)
    return float_of(name, min if name == "min" else max, a, b)


def math_function(name: str, x: Number) -> Number:
    """One of `math`'s functions of one float."""
    if (name == "sqrt" and _is(operator.lt, x, 0)) or (name.startswith("log") and _is(operator.le, x, 0)):
        raise ValueError("math domain error")
    if name == "exp" and _is(operator.gt, x, _LARGEST_EXPONENT):
        raise OverflowError("math range error")
    return float_of(name, getattr(math, name), x)


def integer_function(function: Callable[..., int], *sizes: Size) -> Size:
    """Any function of integers."""
    recipe = applied(function, *map(Recipe.of, sizes))
    assert recipe
    table = tabulated(recipe)
    return plain_value(recipe) if table is None else table


def bitwise_and(a: Size, b: Size) -> Size:
    for size, mask in ((a, b), (b, a)):
        if isinstance(mask, int):
            return _masked(size, mask) if mask >= 0 else size - _masked(size, ~mask)
        if same(mask, size - 1) and known(size >= 1) and (high := bounds(size)[1]) < 2**_HIGHEST_POWER:
            # The test for a power of two: the lowest bit that is set is cleared.
            powers = [2**n for n in range(int(high).bit_length())]
            lowest: Size = powers[-1]
            for power in reversed(powers[:-1]):
                lowest = ite(size % (2 * power) != 0, power, lowest)
            return ite(one_of(size, powers), 0, maximum(size - lowest, 1))
    return integer_function(operator.and_, a, b)


def _masked(size: Size, mask: int) -> Size:
    """Each run of ones in the mask is the difference of two remainders."""
    result: Size = 0
    while mask:
        start = mask & -mask
        end = (mask + start) & -(mask + start)
        result, mask = result + size % end - size % start, mask - (end - start)
    return result


def gcd(a: Size, b: Size) -> Size:
    size, constant = (a, b) if isinstance(b, int) else (b, a)
    if not isinstance(constant, int) or not 0 < constant <= 2**16:
        return absolute(a) if same(a, b) else integer_function(math.gcd, a, b)
    result: Size = 1
    for divisor in range(2, constant + 1):
        result = result if constant % divisor else ite(size % divisor == 0, divisor, result)
    return result
