"""Reductions. The axes are in range and distinct; with none given, all are reduced."""

from __future__ import annotations

from collections.abc import Collection
from functools import partial

from shapez3.dialects.promotion import (
    BOOLS,
    FLOAT8,
    INEXACT,
    NUMBERS,
    REALS,
    WIDE_UNSIGNED,
    accumulator_dtype,
    averaging_dtype,
    inexact_dtype,
    real_dtype,
    require_dtype,
    truth_dtype,
)
from shapez3.dialects.registry import Ints, Scalar, op
from shapez3.dialects.torch.flops import per_input
from shapez3.dialects.torch.pointwise import cast_to
from shapez3.shape_rules.axes import axes_of
from shapez3.shape_rules.reducing import (
    Fold,
    Row,
    as_floats,
    as_integers,
    greatest,
    least,
    multiplied,
    ranking,
    reduced,
    reduced_shape,
    require_elements_along,
    total,
)
from shapez3.symbolic import Size, ite, product
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Tensor
from shapez3.values.mapping import mapped
from shapez3.values.operators import squared


def reduced_axes(x: Tensor, axis: Ints | None) -> Collection[int]:
    """The axes to reduce. As in PyTorch, an empty list means every axis, and a scalar has the axes 0 and -1."""
    if not axis:
        return range(x.rank)
    return sorted(axes_of(axis, max(x.rank, 1)))[: x.rank]


def _accumulated(x: Tensor, axis: Ints | None, keepdims: bool, dtype: DType | None, fold: Fold) -> Tensor:
    axes = reduced_axes(x, axis)
    dtype = require_dtype(dtype or accumulator_dtype(x.dtype), NUMBERS)
    x = cast_to(x, dtype)
    if fold is total and (whole := as_integers(x, axes)):
        whole.layout = x.layout
        return as_floats(reduced(whole, axes, keepdims, DType.I64, fold), dtype)
    return reduced(x, axes, keepdims, dtype, fold)


@op("sum", flops=per_input(1))
def summed(x: Tensor, axis: Ints | None = None, keepdims: bool = False, *, dtype: DType | None = None) -> Tensor:
    """The sum over distinct axes, or over all. Integers and booleans give i64, unless `dtype` is given."""
    return _accumulated(x, axis, keepdims, dtype, total)


@op(flops=per_input(1))
def prod(x: Tensor, axis: Ints | None = None, keepdims: bool = False, *, dtype: DType | None = None) -> Tensor:
    """The product over distinct axes, or over all, with the dtypes of `sum`."""
    return _accumulated(x, axis, keepdims, dtype, multiplied)


@op(flops=per_input(1))
def sum_squares(x: Tensor, axis: Ints | None = None, keepdims: bool = False) -> Tensor:
    """`sum(x * x)`."""
    squares = x.derive(content=mapped(x.shape, x.dtype, partial(squared, x.dtype), x))
    squares.layout = x.layout
    return summed(squares, axis, keepdims)


@op(flops=per_input(1))
def mean(x: Tensor, axis: Ints | None = None, keepdims: bool = False, *, dtype: DType | None = None) -> Tensor:
    """The mean of floats or complex numbers over distinct axes, or over all. NumPy's promotion takes integers too."""
    return reduced(x, reduced_axes(x, axis), keepdims, require_dtype(dtype or averaging_dtype(x.dtype), INEXACT))


@op(flops=per_input(1))
def logsumexp(x: Tensor, axis: Ints, keepdims: bool = False) -> Tensor:
    """`log(sum(exp(x)))` over distinct axes. Integers give floats."""
    return reduced(x, reduced_axes(x, axis), keepdims, require_dtype(inexact_dtype(x.dtype), INEXACT))


def _register_spread(name: str, what: str) -> None:
    def rule(
        x: Tensor, axis: Ints | None = None, keepdims: bool = False, *, correction: Scalar = 1, unbiased: bool = True
    ) -> Tensor:
        dtype = require_dtype(averaging_dtype(x.dtype), INEXACT)
        return reduced(x, reduced_axes(x, axis), keepdims, real_dtype(dtype))

    rule.__doc__ = f"The {what} over distinct axes, or over all. It takes the dtypes of `mean`, and is real."
    op(name, flops=per_input(1))(rule)


def _register_extreme(name: str, what: str, fold: Fold) -> None:
    def value(x: Tensor, axis: Ints | None = None, keepdims: bool = False) -> Tensor:
        axes = reduced_axes(x, axis)
        require_elements_along(x.shape, axes)
        return reduced(x, axes, keepdims, require_dtype(x.dtype, BOOLS | REALS), fold)

    def position(x: Tensor, axis: int | None = None, keepdims: bool = False) -> Tensor:
        axes = reduced_axes(x, None if axis is None else [axis])
        require_elements_along(x.shape, axes)
        require_dtype(x.dtype, REALS)
        count = product(x.shape[each] for each in axes)
        return Tensor(reduced_shape(x.shape, axes, keepdims), DType.I64, ranking(x, count))

    value.__doc__ = f"The {what} real element over distinct axes, or over all. None of them is empty."
    position.__doc__ = f"The i64 position of the {what} element along an axis that is not empty, or in the flat tensor."
    op(f"a{name}", flops=per_input(1))(value)
    op(f"arg{name}", flops=per_input(1))(position)


def _register_quantifier(name: str, what: str, of_none: int, fold: Fold) -> None:
    def of_row(row: Row) -> Size:
        return ite(row.count == 0, of_none, fold(row))

    def rule(x: Tensor, axis: Ints | None = None, keepdims: bool = False) -> Tensor:
        axes = () if axis is not None and not axis else reduced_axes(x, axis)
        require_dtype(x.dtype, BOOLS | NUMBERS | WIDE_UNSIGNED | FLOAT8)
        return reduced(cast_to(x, DType.BOOL), axes, keepdims, truth_dtype(x.dtype), of_row)

    rule.__doc__ = f"Whether {what} element is other than zero, over distinct axes or over all."
    op(name, flops=per_input(1))(rule)


_register_spread("var", "variance")
_register_spread("std", "standard deviation")
_register_extreme("max", "greatest", greatest)
_register_extreme("min", "least", least)
_register_quantifier("any", "some", 0, greatest)
_register_quantifier("all", "every", 1, least)
