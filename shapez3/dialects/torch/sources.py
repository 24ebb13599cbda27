"""Ops that make a tensor from numbers."""

from __future__ import annotations

import math
from collections.abc import Sequence

from shapez3.dialects.promotion import FLOATS, INTEGERS, require_dtype
from shapez3.dialects.registry import ArgumentError, Fraction, Scalar, Sizes, no_flops, op
from shapez3.dialects.torch.scalars import number_of, ratio_of
from shapez3.dialects.torch.weights import weight
from shapez3.shape_rules.filling import filled, progression, require_storable
from shapez3.symbolic import Expr, Size, ceildiv, maximum
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Elements, Formula, Tensor
from shapez3.trace.tracer import data_symbol, require, settle
from shapez3.trace.walk import Unsupported, current
from shapez3.values.floats import computed
from shapez3.values.mapping import stored

_EXACT = 2**12  # sizes are added and divided without rounding by floats whose denominators are at most this


@op(flops=no_flops)
def param(shape: Sizes, dtype: DType = DType.F32, *, layout: str | None = None) -> Tensor:
    """A new weight at each use. It counts as parameters in `cost`."""
    if layout is not None and len(layout) != len(shape):
        raise ArgumentError(f"the layout `{layout}` does not have one letter for each of {len(shape)} axes")
    return weight(shape, dtype, layout and layout.lower())


@op(flops=no_flops)
def zeros(shape: Sizes, dtype: DType = DType.F32) -> Tensor:
    """A tensor of zeros."""
    return full(shape, 0, dtype)


@op(flops=no_flops)
def ones(shape: Sizes, dtype: DType = DType.F32) -> Tensor:
    """A tensor of ones."""
    return full(shape, 1, dtype)


@op(flops=no_flops)
def full(shape: Sizes, fill_value: Scalar, dtype: DType | None = None) -> Tensor:
    """A tensor of one value. Unless it is given, the dtype is the value's: bool, i64 or f32."""
    dtype = dtype or _dtype_of([fill_value])
    require_storable(fill_value, dtype)
    return filled(shape, dtype, stored(number_of(fill_value), dtype))


@op(flops=no_flops)
def constant(value: object, dtype: DType | None = None) -> Tensor:
    """A tensor written out, as a number or as nested lists. Unless it is given, the dtype is bool, i64 or f32."""
    shape, scalars = [], [value]
    while scalars and isinstance(scalars[0], (list, tuple)):
        shape.append(len(scalars[0]))
        rows = [row for row in scalars if isinstance(row, (list, tuple)) and len(row) == shape[-1]]
        if len(rows) < len(scalars):
            raise ArgumentError("the lists of a constant differ in length")
        scalars = [item for row in rows for item in row]
    numbers = [number_of(scalar) for scalar in scalars if isinstance(scalar, (int, float, Expr, Fraction))]
    if len(numbers) < len(scalars):
        raise ArgumentError("a constant is a number, or lists of numbers that are nested to one depth")
    dtype = dtype or _dtype_of(scalars)
    for scalar in scalars:
        require_storable(scalar, dtype)
    items = [stored(number, dtype) for number in numbers]
    if any(item is None for item in items):
        return Tensor(shape, dtype)
    if dtype.kind == "uint":
        items = [item % 2**dtype.bits for item in items]
    return Tensor(shape, dtype, Elements(items))


def _dtype_of(scalars: Sequence[object]) -> DType:
    if not scalars or not all(isinstance(scalar, (int, Expr)) for scalar in scalars):
        return DType.F32
    return DType.BOOL if all(isinstance(scalar, bool) for scalar in scalars) else DType.I64


@op(flops=no_flops, moves="result")
def shape_of(x: Tensor) -> Tensor:
    """The sizes of a tensor, as a vector of i64."""
    return Tensor([x.rank], DType.I64, Elements(x.shape))


@op(flops=no_flops)
def arange(start: Scalar, stop: Scalar | None = None, step: Scalar = 1, *, dtype: DType | None = None) -> Tensor:
    """The numbers from `start` up to `stop`, or from 0 up to the only argument. The step must lead towards `stop`."""
    if stop is None:
        start, stop = 0, start
    dtype = dtype or (DType.F32 if _dtype_of([start, stop, step]) is DType.F32 else DType.I64)
    require_dtype(dtype, (*INTEGERS, *FLOATS), "a range")
    if isinstance(start, (int, Expr)) and isinstance(stop, (int, Expr)) and isinstance(step, (int, Expr)):
        length = _steps(stop - start, step)
        if dtype.is_integer:
            return progression(start, length, step, dtype)
    elif dtype.is_integer:
        raise ArgumentError("a range of integers has a bound or a step that is not an integer", "use `//`")
    else:
        length = _float_steps(start, stop, step)
    first, stride = number_of(start), number_of(step)
    # NumPy steps by `(start + step) - start`, whose rounding is not followed.
    if current().promotion == "numpy" and not (isinstance(first, (int, float)) and first == 0):
        return Tensor([length], dtype)
    return Tensor([length], dtype, Formula(lambda probe, index: computed("progression", dtype, first, stride, *index)))


def _steps(distance: Size, step: Size) -> Size:
    require(step != 0, "range", "the step of a range is 0")
    towards = ((step > 0) & (distance >= 0)) | ((step < 0) & (distance <= 0))
    require(towards, "range", "the step of a range leads away from its end")
    return settle(maximum(ceildiv(distance, step), 0))


def _float_steps(start: Scalar, stop: Scalar, step: Scalar) -> Size:
    """The length of a range that is worked out in float64."""
    (a, b), (c, d), (e, f) = map(_ratio, (start, stop, step))
    exact = _steps((c * b - a * d) * f, e * b * d)
    if isinstance(start, (int, float)) and isinstance(stop, (int, float)) and isinstance(step, (int, float)):
        return math.ceil((stop - start) / step)
    if all(isinstance(under, int) and 0 < under <= _EXACT and _EXACT % under == 0 for under in (b, d, f)):
        return exact
    hint = "make a range of integers, and scale it"
    return data_symbol(
        "the length of a range of floats", maximum(exact - 1, 0), exact + 1, key=(a, b, c, d, e, f), hint=hint
    )


def _ratio(number: Scalar) -> tuple[Size, Size]:
    if isinstance(number, Fraction):
        if (ratio := ratio_of(number)) is None:
            raise Unsupported("a range depends on a real number that is not followed", "use integers")
        return ratio
    if isinstance(number, float) and not math.isfinite(number):
        raise ArgumentError("a range must be finite")
    return number.as_integer_ratio() if isinstance(number, float) else (number, 1)
