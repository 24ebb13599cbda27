"""Interval arithmetic that rounds as the runtime's floats do. A result that IEEE 754 fixes is a point."""

from __future__ import annotations

import math
from collections.abc import Callable
from itertools import product
from typing import TypeAlias

from shapez3.trace.dtypes import DType
from shapez3.values.float_scaling import to_float32

Interval: TypeAlias = tuple[float, float]

PRECISION = {DType.BF16: 8, DType.F16: 11, DType.F32: 24, DType.F64: 53}  # bits of mantissa
_LIBRARY_ERROR = 4  # in units of the last place: no standard fixes the last bits of log, exp or pow


def enclosure(op: str, dtype: DType, *operands: Interval) -> Interval | None:
    """An interval that holds the op's result for all operands in theirs. None if it may be NaN."""
    try:
        ends = _OPS[op](dtype, *operands)
    except (ArithmeticError, ValueError):
        return None
    if not ends or any(map(math.isnan, ends)):
        return None
    return _rounded(min(ends), dtype, -1), _rounded(max(ends), dtype, 1)


def _rounded(number: float, dtype: DType, outward: int) -> float:
    if dtype is DType.F64:
        return number
    if dtype is DType.F32:
        return to_float32(number)
    # A runtime may keep a 16-bit float in 32 bits between two nodes, so it lies on either side of the exact value.
    if dtype is DType.F16 and abs(number) > 65504:
        return number * math.inf if number * outward > 0 else math.copysign(65504, number)
    if math.isinf(number):
        return number
    unit = max(2.0 ** (math.frexp(number)[1] - PRECISION[dtype]), 2.0 ** (-24 if dtype is DType.F16 else -133))
    return outward * math.ceil(outward * number / unit) * unit


def _at_corners(function: Callable[..., float]) -> Callable[..., list[float]]:
    """The enclosure of a function that is monotonic in each operand: its values at the corners."""
    return lambda dtype, *operands: [function(*corner) for corner in product(*operands)]


def _to_integer(function: Callable[[float], int]) -> Callable[..., list[float]]:
    return _at_corners(lambda x: x if math.isinf(x) else float(function(x)))


def _blurred(number: float, dtype: DType) -> list[float]:
    if math.isinf(number):
        return [number]
    error = abs(number) * _LIBRARY_ERROR * 2.0 ** (1 - PRECISION[dtype])
    return [number - error, number + error]


def _has_zero(x: Interval) -> bool:
    return x[0] <= 0 <= x[1]


def _product(dtype: DType, a: Interval, b: Interval) -> list[float]:
    if (_has_zero(a) and any(map(math.isinf, b))) or (_has_zero(b) and any(map(math.isinf, a))):
        return []
    return [x * y for x in a for y in b]


def _quotient(dtype: DType, a: Interval, b: Interval) -> list[float]:
    return [] if _has_zero(b) else [x / y for x in a for y in b]


def _floor_quotient(dtype: DType, a: Interval, b: Interval) -> list[float]:
    """As Python's `//`: the floor of the exact quotient, until that is too long for the mantissa."""
    ends = [] if _has_zero(b) else [x // y for x in a for y in b]
    return [end for q in ends for end in ([q] if abs(q) < 2 ** (PRECISION[dtype] - 3) else _blurred(q, dtype))]


def _progression(dtype: DType, start: Interval, step: Interval, place: Interval) -> list[float]:
    """`start + step * place`. How a kernel rounds it depends on the width of its vectors, unless nothing rounds."""
    offsets = [x * y for x in step for y in place]
    if start[0] == start[1] and step[0] == step[1]:
        parts = max(each[0].as_integer_ratio()[1] for each in (start, step))
        if (abs(start[0]) + max(map(abs, offsets))) * parts < 2 ** PRECISION[dtype]:
            return [start[0] + offset for offset in offsets]
    firsts, offsets = ([end for each in term for end in _blurred(each, dtype)] for term in (start, offsets))
    return [min(firsts) + min(offsets), max(firsts) + max(offsets)]


def _reciprocal(dtype: DType, x: Interval) -> list[float]:
    exact = _quotient(dtype, (1.0, 1.0), x)
    return [end for y in exact for end in ([y] if abs(math.frexp(y)[0]) == 0.5 else _blurred(y, dtype))]


def _logarithm(dtype: DType, x: Interval) -> list[float]:
    return [end for each in x for end in _blurred(math.log(each) if each else -math.inf, dtype)]


def _binary_logarithm(dtype: DType, x: Interval) -> list[float]:
    """It is exact at a power of two."""
    logarithms = [(math.log2(each), math.frexp(each)[0] == 0.5) for each in x]
    return [end for each, is_exact in logarithms for end in ([each] if is_exact else _blurred(each, dtype))]


def _exponential(dtype: DType, x: Interval) -> list[float]:
    ends = [end for each in x for end in (_blurred(math.exp(each), dtype) if each else [1.0])]
    return [*ends, 0.0, 1e-30] if x[0] < -80 else ends


def _power(dtype: DType, base: Interval, exponent: Interval) -> list[float]:
    is_point = base[0] == base[1] and exponent[0] == exponent[1]
    if base[0] < 0 and not is_point:
        return []
    results = [math.pow(x, y) for x in base for y in exponent]
    # A whole power or a square root that is a small integer is exact in every library.
    x, y, result = base[0], exponent[0], results[0]
    is_whole = (x.is_integer() and y.is_integer() and y >= 0) or (y == 0.5 and result * result == x)
    if is_point and is_whole and result.is_integer() and abs(result) <= 2 ** PRECISION[dtype]:
        return results
    return [end for each in results for end in _blurred(each, dtype)]


def _remainder(function: Callable[[float, float], float]) -> Callable[..., list[float]]:
    def ends(dtype: DType, a: Interval, b: Interval) -> list[float]:
        if a[0] == a[1] and b[0] == b[1]:
            return [function(a[0], b[0])]
        reach = max(map(abs, b))
        return [] if _has_zero(b) or any(map(math.isinf, a)) else [0.0 if a[0] >= 0 and b[0] > 0 else -reach, reach]

    return ends


_OPS: dict[str, Callable[..., list[float]]] = {
    "cast": _at_corners(float),
    "add": _at_corners(lambda a, b: a + b),
    "sub": _at_corners(lambda a, b: a - b),
    "mul": _product,
    "div": _quotient,
    "floordiv": _floor_quotient,
    "progression": _progression,
    "either": lambda dtype, a, b: [*a, *b],
    "mod": _remainder(lambda a, b: a % b),
    "fmod": _remainder(math.fmod),
    "min": _at_corners(min),
    "max": _at_corners(max),
    "neg": _at_corners(lambda x: -x),
    "abs": lambda dtype, x: [*map(abs, x), *([0.0] if _has_zero(x) else [])],
    "sign": _at_corners(lambda x: float((x > 0) - (x < 0))),
    "floor": _to_integer(math.floor),
    "ceil": _to_integer(math.ceil),
    "round": _to_integer(round),
    "trunc": _to_integer(math.trunc),
    "sqrt": _at_corners(math.sqrt),
    "reciprocal": _reciprocal,
    "log": _logarithm,
    "log2": _binary_logarithm,
    "exp": _exponential,
    "pow": _power,
    "choose": lambda dtype, flag, a, b: [*(a if flag[1] else ()), *(() if flag[0] else b)],
}
