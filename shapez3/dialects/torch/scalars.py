"""Checks of scalar arguments, which may be real numbers that depend on the dims."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from shapez3.dialects.registry import Fraction, Scalar
from shapez3.symbolic import Truth, ite
from shapez3.trace.tracer import doubt, require


def require_scalar(value: Scalar, test: Callable[[Any, Any], Truth], name: str, wanted: str) -> None:
    """`test` gets the value as a numerator and a positive denominator."""
    if not isinstance(value, Fraction):
        shown = str(value) if isinstance(value, float) else value
        require(test(value, 1), "argument", "`{}` must be {}, but is {}", name, wanted, shown)
    elif value.ratio is None:
        doubt("argument", f"`{name}` must be {wanted}, and is a real number whose value is not followed")
    else:
        over, under = value.ratio
        sign = ite(under < 0, -1, 1)
        require(
            test(sign * over, sign * under), "argument", "`{}` must be {}, but is {} / {}", name, wanted, over, under
        )


def require_probability(value: Scalar, name: str) -> None:
    require_scalar(value, lambda over, under: (over >= 0) & (over <= under), name, "from 0 to 1")
