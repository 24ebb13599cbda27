"""The functions that give numbers, not tensors."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial, reduce
from typing import NamedTuple

from shapez3.dialects.registry import ArgumentError
from shapez3.language.arithmetic import Arithmetic, Value, as_scalar, is_real, mismatch, real_result
from shapez3.symbolic import Expr, Size, absolute, ceildiv, isqrt, ite, maximum, minimum
from shapez3.trace.tensor import Tensor
from shapez3.trace.tracer import concrete
from shapez3.trace.walk import DeadPath


class Function(NamedTuple):
    compute: Callable[..., Value]  # of an Arithmetic, then the arguments
    fewest: int = 1
    most: int | None = 1


def as_tensor(value: Value) -> Tensor:
    if not isinstance(value, Tensor):
        hint = "give each result a name: `a, b: ...`" if isinstance(value, tuple) else None
        raise mismatch("a tensor", value, hint)
    return value


def as_list(value: Value) -> tuple[Value, ...]:
    if not isinstance(value, tuple):
        raise mismatch("a list", value)
    return value


def item_at(arithmetic: Arithmetic, items: tuple[Value, ...], index: Value) -> Value:
    """An item of a shape or a list. A position out of range is a refutation, as a rank may depend on the dims."""
    position, count = arithmetic.size(index), len(items)
    within = (position >= -count) & (position < count)
    arithmetic.require(within, "axis", "position {} is out of range for a shape or list of {}", position, count)
    if within is False or not items:
        raise DeadPath
    if isinstance(position, int):
        return items[position]
    if not all(type(item) in (int, Expr) for item in items):
        return items[concrete(position % count, "a position in a list")]
    result: Size = items[-1]
    for at in range(count - 1):
        result = ite((position == at) | (position == at - count), items[at], result)
    return result


def _extreme(on_sizes: Callable[..., Size], on_reals: Callable[..., float]) -> Function:
    def compute(arithmetic: Arithmetic, *values: Value) -> Value:
        if any(isinstance(value, Tensor) for value in values):
            hint = "for tensors, use `amin` and `amax` along an axis, or `minimum` and `maximum` by element"
            raise ArgumentError("`min` and `max` take numbers", hint)
        if len(values) == 1 and not (values := as_list(values[0])):
            raise ArgumentError("an empty list has no least or greatest item")
        if any(map(is_real, values)):
            return real_result(lambda *reals: on_reals(reals), *map(as_scalar, values))
        return on_sizes(*map(arithmetic.size, values))

    return Function(compute, 1, None)


def _abs(arithmetic: Arithmetic, value: Value) -> Value:
    return real_result(abs, value) if is_real(value) else absolute(arithmetic.size(value))


def _ceildiv(arithmetic: Arithmetic, a: Value, b: Value) -> Size:
    dividend, divisor = arithmetic.size(a), arithmetic.size(b)
    arithmetic.require_divisor(divisor)
    return 0 if (divisor == 0) is True else ceildiv(dividend, divisor)


def _isqrt(arithmetic: Arithmetic, value: Value) -> Size:
    size = arithmetic.size(value)
    arithmetic.require(size >= 0, "negative-size", "the square root of a negative number: {}", size)
    return isqrt(size)


def _size(arithmetic: Arithmetic, x: Value, *axis: Value) -> Value:
    return item_at(arithmetic, as_tensor(x).shape, axis[0]) if axis else as_tensor(x).shape


def _len(arithmetic: Arithmetic, value: Value) -> Value:
    return _size(arithmetic, value, 0) if isinstance(value, Tensor) else len(as_list(value))


def _folding(symbol: str, start: int) -> Function:
    return Function(lambda arithmetic, items: reduce(partial(arithmetic.binary, symbol), as_list(items), start))


def _real(function: Callable[[float], float]) -> Function:
    return Function(lambda _, value: real_result(function, as_scalar(value)))


_RANK = Function(lambda _, x: as_tensor(x).rank)

FUNCTIONS = {
    "min": _extreme(minimum, min),
    "max": _extreme(maximum, max),
    "ceildiv": Function(_ceildiv, 2, 2),
    "isqrt": Function(_isqrt),
    "numel": Function(lambda _, x: as_tensor(x).numel),
    "rank": _RANK,
    "dim": _RANK,
    "size": Function(_size, 1, 2),
    "len": Function(_len),
}

# Ops that work on a number, or on a list of numbers, as well.
SCALAR_FORMS = {
    "abs": Function(_abs),
    "sum": _folding("+", 0),
    "prod": _folding("*", 1),
    "sqrt": _real(math.sqrt),
    "rsqrt": _real(lambda value: 1 / math.sqrt(value)),
    "exp": _real(math.exp),
    "log": _real(math.log),
}
