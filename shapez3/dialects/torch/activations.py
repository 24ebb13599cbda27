"""Activation functions. Each keeps the shape and the dtype, but `glu`."""

from __future__ import annotations

from collections.abc import Collection
from functools import partial

from shapez3.dialects.promotion import FLOATS, INEXACT, NUMBERS, REALS, quotient_dtype, require_dtype
from shapez3.dialects.registry import Scalar, op
from shapez3.dialects.torch.flops import per_result
from shapez3.dialects.torch.scalars import require_scalar
from shapez3.dialects.words import check_word
from shapez3.shape_rules.axes import axis_of, replaced, require_rank
from shapez3.shape_rules.elements import like
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Tensor
from shapez3.trace.tracer import require
from shapez3.values.mapping import mapped
from shapez3.values.operators import greater, lesser


def _activated(x: Tensor, dtypes: Collection[DType] = FLOATS) -> Tensor:
    return like(x, require_dtype(x.dtype, dtypes))


@op(flops=per_result(1))
def relu(x: Tensor) -> Tensor:
    """`max(x, 0)`, of floats or integers."""
    return like(x, require_dtype(x.dtype, REALS), mapped(x.shape, x.dtype, partial(greater, x.dtype), x, 0))


@op(flops=per_result(1))
def relu6(x: Tensor) -> Tensor:
    """`min(max(x, 0), 6)`, of floats or integers."""
    content = mapped(x.shape, x.dtype, lambda item: lesser(x.dtype, greater(x.dtype, item, 0), 6), x)
    return like(x, require_dtype(x.dtype, REALS), content)


@op(flops=per_result(1))
def leaky_relu(x: Tensor, negative_slope: Scalar = 0.01) -> Tensor:
    """A float x where it is positive, and `negative_slope * x` elsewhere."""
    return _activated(x)


@op(flops=per_result(1))
def elu(x: Tensor, alpha: Scalar = 1.0) -> Tensor:
    """A float x where it is positive, and `alpha * (exp(x) - 1)` elsewhere."""
    return _activated(x)


@op(flops=per_result(1))
def celu(x: Tensor, alpha: Scalar = 1.0) -> Tensor:
    """A float x where it is positive, and `alpha * (exp(x / alpha) - 1)` elsewhere. `alpha` is not 0."""
    require_scalar(alpha, lambda over, under: over != 0, "alpha", "other than 0")
    return _activated(x)


@op(flops=per_result(1))
def selu(x: Tensor) -> Tensor:
    """The self-normalising multiple of `elu`, of floats."""
    return _activated(x)


@op(flops=per_result(8))
def gelu(x: Tensor, approximate: str = "none") -> Tensor:
    """A float x times the normal distribution function of x. `approximate` is `none` or `tanh`."""
    check_word(approximate, ("none", "tanh"), "way to approximate gelu")
    return _activated(x)


@op("silu", "swish", flops=per_result(8))
def silu(x: Tensor) -> Tensor:
    """`x * sigmoid(x)`, of floats or complex numbers."""
    return _activated(x, INEXACT)


@op(flops=per_result(8))
def mish(x: Tensor) -> Tensor:
    """`x * tanh(softplus(x))`, of floats."""
    return _activated(x)


@op(flops=per_result(1))
def hardsigmoid(x: Tensor) -> Tensor:
    """`clamp(x / 6 + 1 / 2, 0, 1)`, of floats."""
    return _activated(x)


@op(flops=per_result(8))
def hardswish(x: Tensor) -> Tensor:
    """`x * hardsigmoid(x)`, of floats."""
    return _activated(x)


@op(flops=per_result(1))
def softplus(x: Tensor, beta: Scalar = 1.0, threshold: Scalar = 20.0) -> Tensor:
    """`log(1 + exp(beta * x)) / beta`, of floats."""
    return _activated(x)


@op(flops=per_result(1))
def softsign(x: Tensor) -> Tensor:
    """`x / (1 + abs(x))`. Integers give floats."""
    return like(x, quotient_dtype(require_dtype(x.dtype, NUMBERS)))


@op(flops=per_result(1))
def thresholded_relu(x: Tensor, alpha: Scalar = 1.0) -> Tensor:
    """A float x where it is above `alpha`, and 0 elsewhere."""
    return _activated(x)


@op("shrink", "softshrink", flops=per_result(1))
def shrink(x: Tensor, lambd: Scalar = 0.5, bias: Scalar = 0.0) -> Tensor:
    """0 where a float is within `lambd` of 0; elsewhere it moves towards 0 by `bias`. `lambd` is not negative."""
    require_scalar(lambd, lambda over, under: over >= 0, "lambd", "0 or more")
    return _activated(x)


@op(flops=per_result(2))
def glu(x: Tensor, axis: int = -1) -> Tensor:
    """The first half of an axis of even size, times the sigmoid of the second. It costs 2 for each result."""
    require_rank(x, 1)
    axis = axis_of(axis, x.rank)
    size = x.shape[axis]
    require(size % 2 == 0, "split", "axis {} has an odd size, {}, and cannot be halved", axis, size)
    return Tensor(replaced(x.shape, axis, size // 2), require_dtype(x.dtype, FLOATS), layout=x.layout)
