"""Scalar arguments, which may be real numbers that depend on the dims: their values, and checks of them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from shapez3.dialects.registry import Fraction, Scalar
from shapez3.symbolic import Size, Truth, bounds, ite, same
from shapez3.trace.dtypes import DType
from shapez3.trace.tracer import doubt, limit, require
from shapez3.values.floats import Float, Real, computed


def number_of(scalar: Scalar) -> Size | Float:
    """A scalar as an integer or a float64, or None if its value is not followed."""
    if not isinstance(scalar, Fraction):
        return scalar
    return computed("div", DType.F64, *scalar.ratio) if scalar.ratio else scalar.real


def ratio_of(number: Fraction) -> tuple[Size, Size] | None:
    """The numerator and the denominator that it is the quotient of, but for rounding."""
    real = number.real
    if real is None or real.ratio is None:
        return number.ratio
    limit(real.ratio.is_short(real.dtype), "float-scale", "an argument is a float whose rounding is not followed")
    return real.ratio.numerator, real.ratio.denominator


def whole(number: Scalar) -> Scalar:
    """A float as an integer, if it is one."""
    if isinstance(number, Fraction) and (ratio := ratio_of(number)) and same(ratio[1], 1):
        return ratio[0]
    return int(number) if isinstance(number, float) and number.is_integer() else number


def interval_of(scalar: Scalar) -> tuple[float, float] | None:
    """The least and the greatest value that it can have. None if it may be anything."""
    number = number_of(scalar)
    if isinstance(number, Real):
        return number.interval({})
    return None if number is None else (number, number) if isinstance(number, float) else bounds(number)


def require_scalar(value: Scalar, test: Callable[[Any, Any], Truth], name: str, wanted: str) -> None:
    """Require a scalar to pass a test, which gets it as a numerator and a positive denominator."""
    if not isinstance(value, Fraction):
        shown = str(value) if isinstance(value, float) else value
        require(test(value, 1), "argument", "`{}` must be {}, but is {}", name, wanted, shown)
    elif value.real and (ends := interval_of(value)) and not ends[0] < 0 < ends[1] and all(test(n, 1) for n in ends):
        return  # on either side of 0, each test is for a range
    elif (ratio := ratio_of(value)) is None:
        doubt("argument", f"`{name}` must be {wanted}, and is a real number whose value is not followed")
    else:
        over, under = ratio
        sign = ite(under < 0, -1, 1)
        require(
            test(sign * over, sign * under), "argument", "`{}` must be {}, but is {} / {}", name, wanted, over, under
        )


def require_probability(value: Scalar, name: str) -> None:
    require_scalar(value, lambda over, under: (over >= 0) & (over <= under), name, "from 0 to 1")
