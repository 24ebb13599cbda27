"""The ops on quantised activations that ONNX Runtime's quantisers and optimisers write."""

from __future__ import annotations

from functools import partial
from typing import Any

from shapez3.dialects.onnx.convolution import qlinear_conv
from shapez3.dialects.onnx.operands import require_single
from shapez3.dialects.onnx.pooling import pooled
from shapez3.dialects.onnx.quantization import require_granularity
from shapez3.dialects.onnx.rule_table import free, per_input, per_output, rule
from shapez3.dialects.onnx.runtime import no_kernel_if
from shapez3.dialects.onnx.sliding import Integers
from shapez3.dialects.promotion import same_dtype
from shapez3.shape_rules.axes import axis_of, require_rank
from shapez3.shape_rules.broadcasting import broadcast
from shapez3.shape_rules.contractions import product_flops
from shapez3.shape_rules.reshaping import concatenated
from shapez3.symbolic import product
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Tensor
from shapez3.trace.tracer import refuse, require

microsoft = partial(rule, domain="com.microsoft")


@microsoft("QuantizeLinear", flops=per_output(2))
def quantize(x: Tensor, scale: Tensor, zero_point: Tensor | None = None, *, axis: int = 1) -> Tensor:
    require_granularity(x, scale, zero_point, axis, 0)
    return Tensor(x.shape, DType.U8 if zero_point is None else zero_point.dtype)


@microsoft("DequantizeLinear", flops=per_output(2))
def dequantize(x: Tensor, scale: Tensor, zero_point: Tensor | None = None, *, axis: int = 1) -> Tensor:
    require_granularity(x, scale, zero_point, axis, 0)
    return Tensor(x.shape, scale.dtype)


def require_per_tensor(*parameters: Tensor | None) -> None:
    for each in parameters:
        require_single(each, "a scale or a zero point")


def _require_scalars(*parameters: Tensor | None) -> None:
    """Some ops refuse at load a vector of one element, and a gap among their inputs."""
    for each in parameters:
        if each is None:
            refuse("argument", "only the last zero point may be left out")
        require_rank(each, 0, 0, "a scale or a zero point")


def _require_first(*parameters: Tensor | None) -> None:
    """Some kernels read the first element, and ignore the shape."""
    for each in filter(None, parameters):
        require(each.numel >= 1, "argument", "a scale or a zero point is {}, which is empty", each)


@microsoft("QLinearSigmoid", "QLinearLeakyRelu", ignores="alpha", flops=per_output())
def activation(x: Tensor, *parameters: Tensor | None) -> Tensor:
    require_per_tensor(*parameters)
    no_kernel_if(len(parameters) < 4, "ends the process if the result's zero point is not among the inputs")
    return Tensor(x.shape, x.dtype)


@microsoft("QLinearSoftmax", ignores="opset", flops=per_output(5))
def softmax(x: Tensor, *parameters: Tensor | None, axis: int = -1) -> Tensor:
    axis_of(axis, x.rank)
    require_per_tensor(*parameters[:1])
    _require_first(*parameters)
    return Tensor(x.shape, x.dtype)


@microsoft("QLinearAdd", "QLinearMul", flops=per_output())
def arithmetic(a: Tensor, scale: Tensor, zero_point: Tensor | None = None, *others: Tensor | None) -> Tensor:
    """The others are the second operand, its scale and zero point, and those of the result."""
    if not others or others[0] is None:
        refuse("shape", "the second operand is missing")
    _require_scalars(scale, zero_point, *others[1:4], *filter(None, others[4:]))
    return Tensor(broadcast(a.shape, others[0].shape), a.dtype)


@microsoft("QLinearWhere", flops=per_output())
def where(condition: Tensor, a: Tensor, scale: Tensor, zero_point: Tensor, b: Tensor, *parameters: Tensor) -> Tensor:
    _require_first(scale, zero_point, *parameters)
    return Tensor(broadcast(condition.shape, broadcast(a.shape, b.shape)), a.dtype)


@microsoft("QLinearConcat", flops=free)
def concat(scale: Tensor, zero_point: Tensor, first: Tensor, *others: Tensor, axis: int) -> Tensor:
    """Each part is followed by its scale and its zero point."""
    require(len(others) % 3 == 2, "argument", "each part must be followed by its scale and its zero point")
    parts, scales, zero_points = [first, *others[2::3]], others[0::3], others[1::3]
    _require_first(scale, zero_point, *scales, *zero_points)
    same_dtype(scale, *scales)
    return Tensor(concatenated(parts, axis_of(axis, first.rank)).shape, same_dtype(*parts, zero_point, *zero_points))


def _channels_first(x: Tensor, channels_last: int) -> Tensor:
    require_rank(x, 3)
    return Tensor((x.shape[0], x.shape[-1], *x.shape[1:-1]) if channels_last else x.shape, x.dtype)


def _channels_back(y: Tensor, channels_last: int, dtype: DType) -> Tensor:
    return Tensor((y.shape[0], *y.shape[2:], y.shape[1]) if channels_last else y.shape, dtype)


@microsoft("QLinearGlobalAveragePool", flops=per_input())
def global_average_pool(x: Tensor, *parameters: Tensor | None, channels_last: int = 0) -> Tensor:
    require_per_tensor(*parameters)
    batch, channels, *space = _channels_first(x, channels_last).shape
    require((product(space) >= 1) | (batch * channels == 0), "empty", "there is nothing to average in {}", x)
    return _channels_back(Tensor((batch, channels, *[1] * len(space))), channels_last, x.dtype)


@microsoft("QLinearAveragePool", ignores="count_include_pad", flops=per_input())
def average_pool(
    x: Tensor,
    *parameters: Tensor | None,
    kernel_shape: list[int],
    strides: Integers = None,
    pads: Integers = None,
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,
    channels_last: int = 0,
) -> Tensor:
    _require_scalars(*parameters[:3], *filter(None, parameters[3:]))
    no_kernel_if(len(kernel_shape) > 3, "pools at most three axes")
    y = pooled(_channels_first(x, channels_last), kernel_shape, strides, pads, None, auto_pad, ceil_mode)
    return _channels_back(y, channels_last, x.dtype)


@microsoft("NhwcMaxPool", flops=per_input())
def max_pool(
    x: Tensor,
    *,
    kernel_shape: list[int],
    strides: Integers = None,
    pads: Integers = None,
    dilations: Integers = None,
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,
) -> Tensor:
    y = pooled(_channels_first(x, 1), kernel_shape, strides, pads, dilations, auto_pad, ceil_mode)
    return _channels_back(y, 1, x.dtype)


@microsoft(
    "QLinearConv",
    flops=lambda y, *inputs, **_: product_flops(y.shape, product(inputs[3].shape[1:]), any(inputs[8:])),
)
def conv(
    x: Tensor,
    *others: Tensor | None,
    group: int = 1,
    kernel_shape: Integers = None,
    strides: Integers = None,
    pads: Integers = None,
    dilations: Integers = None,
    auto_pad: str = "NOTSET",
    channels_last: int = 0,
) -> Tensor:
    """The standard op, but for `channels_last`, which leaves the weight as it is."""
    operands: list[Any] = [_channels_first(x, channels_last), *others]
    placing: dict[str, Any] = {"strides": strides, "pads": pads, "dilations": dilations, "auto_pad": auto_pad}
    y = qlinear_conv(*operands, group=group, kernel_shape=kernel_shape, **placing)
    return _channels_back(y, channels_last, y.dtype)
