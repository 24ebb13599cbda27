"""Linear quantisation: per tensor, per axis or per block."""

from __future__ import annotations

from shapez3.dialects.onnx.checks import require_shape
from shapez3.dialects.onnx.operands import require_single
from shapez3.dialects.onnx.proto import dtype_of
from shapez3.dialects.onnx.rule_table import per_output, rule
from shapez3.dialects.promotion import FLOATS, require_dtype, same_dtype
from shapez3.shape_rules.axes import axis_of, replaced, require_rank
from shapez3.symbolic import ceildiv
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Tensor
from shapez3.trace.tracer import provide, refuse, require

_QUANTIZED = frozenset(
    each for each in DType if (each.is_integer and each.bits <= 16) or (each.is_float and each.bits <= 8)
)


def require_granularity(x: Tensor, scale: Tensor, zero_point: Tensor | None, axis: int, block_size: int) -> None:
    require(block_size >= 0, "attribute", "`block_size` must not be negative, but is {}", block_size)
    if block_size:
        axis = axis_of(axis, x.rank)
        require_shape(scale, replaced(x.shape, axis, ceildiv(x.shape[axis], block_size)), "the scale of each block")
    elif scale.rank:
        require_rank(scale, 1, 1, "a scale with no `block_size`")
        (count,) = scale.shape
        if (count == 1) is not True:
            size = x.shape[axis] if -x.rank <= axis < x.rank else 1
            template = "there are {} scales for axis {} of {}"
            require((count == 1) | (count == size), "shape", template, count, axis, x)
    if zero_point is not None and not block_size and 0 in (scale.rank, zero_point.rank):
        require_single(scale, "the scale")
        require_single(zero_point, "the zero point")
    else:
        require_shape(zero_point, scale.shape, "the zero point")


def _scale_dtypes(opset: int) -> tuple[DType, ...]:
    return (DType.F32,) if opset < 19 else (DType.F32, DType.F16, DType.BF16)


@rule("QuantizeLinear", since=10, ignores="saturate precision", flops=per_output(2))
def quantize_linear(
    x: Tensor,
    scale: Tensor,
    zero_point: Tensor | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
    opset: int,
) -> Tensor:
    require_dtype(x.dtype, (*_scale_dtypes(opset), DType.I32))
    if 19 <= opset < 23:
        same_dtype(x, scale)
    elif opset < 19:
        require_dtype(scale.dtype, _scale_dtypes(opset), "the scale")
    require_granularity(x, scale, zero_point, axis, block_size)
    dtype = dtype_of(output_dtype) if output_dtype else DType.U8 if zero_point is None else zero_point.dtype
    if zero_point is not None and zero_point.dtype is not dtype:
        refuse("dtype", "the zero point is {}, but `output_dtype` is {}", zero_point.dtype.label, dtype.label)
    return Tensor(x.shape, require_dtype(dtype, _QUANTIZED, "the result"))


@rule("DequantizeLinear", since=10, flops=per_output(2))
def dequantize_linear(
    x: Tensor,
    scale: Tensor,
    zero_point: Tensor | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
    opset: int,
) -> Tensor:
    require_dtype(same_dtype(x, zero_point), (*_QUANTIZED, DType.I32))
    require_dtype(scale.dtype, (*_scale_dtypes(opset), *[DType.F8E8M0] * (opset >= 24)), "the scale")
    require_granularity(x, scale, zero_point, axis, block_size)
    if zero_point is not None and x.dtype.is_float:
        provide(f"the zero points of {x.dtype.label} are 0")
    return Tensor(x.shape, require_dtype(dtype_of(output_dtype) if output_dtype else scale.dtype, FLOATS, "the result"))


@rule("DynamicQuantizeLinear", since=11, flops=per_output(4))
def dynamic_quantize_linear(x: Tensor) -> list[Tensor]:
    require_dtype(x.dtype, [DType.F32])
    return [Tensor(x.shape, DType.U8), Tensor((), DType.F32), Tensor((), DType.U8)]
