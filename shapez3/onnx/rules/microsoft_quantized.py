"""The ops that ONNX Runtime's quantisers write."""

from __future__ import annotations

from functools import partial

from shapez3.graph.dtypes import DType
from shapez3.graph.tensor import Tensor
from shapez3.graph.tracer import refuse, require
from shapez3.onnx.operands import INDICES, require_single
from shapez3.onnx.registry import free, per_input, per_output, rule
from shapez3.onnx.rules.checks import BYTES, float_dtype, require_positive, require_shape
from shapez3.onnx.rules.pooling import global_pool, pooled
from shapez3.onnx.rules.quantization import dequantize_linear, quantize_linear
from shapez3.onnx.rules.recurrent import lstm
from shapez3.onnx.rules.sliding import Integers
from shapez3.ops.promotion import require_dtype, same_dtype
from shapez3.ops.shapes.axes import axis_of, replaced, require_rank, sizes
from shapez3.ops.shapes.broadcasting import broadcast, broadcast_to
from shapez3.ops.shapes.products import gemm_shape, matmul_shape, product_flops
from shapez3.ops.shapes.reshaping import concatenated, permuted
from shapez3.ops.shapes.slicing import require_indices
from shapez3.symbolic import Size, ceildiv

microsoft = partial(rule, domain="com.microsoft")
microsoft("QuantizeLinear", flops=per_output(2))(quantize_linear)
microsoft("DequantizeLinear", flops=per_output(2))(dequantize_linear)


def _per_tensor(x: Tensor, *parameters: Tensor | None) -> DType:
    """The dtype of an operand that has one scale and one zero point, as its result has."""
    for each in parameters:
        require_single(each, "a scale or a zero point")
    return require_dtype(x.dtype, BYTES)


def _require_per_column(b: Tensor, *parameters: Tensor | None) -> None:
    for each in filter(None, parameters):
        broadcast_to(each.shape, (*b.shape[:-2], 1, b.shape[-1]), "the weight's scale or zero point")


def _product_flops(y: Tensor, a: Tensor, *rest: Tensor | None, **attributes: int) -> Size:
    return product_flops(y.shape, a.shape[0 if attributes.get("transA") else -1])


@microsoft("QLinearSigmoid", "QLinearLeakyRelu", ignores="alpha", flops=per_output())
def activation(x: Tensor, *parameters: Tensor | None) -> Tensor:
    return Tensor(x.shape, _per_tensor(x, *parameters))


@microsoft("QLinearSoftmax", ignores="opset", flops=per_output(5))
def softmax(x: Tensor, *parameters: Tensor | None, axis: int = -1) -> Tensor:
    axis_of(axis, x.rank)
    return activation(x, *parameters)


@microsoft("QLinearAdd", "QLinearMul", flops=per_output())
def arithmetic(
    a: Tensor, scale: Tensor, zero_point: Tensor | None = None, b: Tensor | None = None, *parameters: Tensor | None
) -> Tensor:
    if b is None:
        refuse("shape", "the second operand is missing")
    _per_tensor(a, scale, zero_point, *parameters)
    return Tensor(broadcast(a.shape, b.shape), same_dtype(a, b))


@microsoft("QLinearWhere", flops=per_output())
def where(condition: Tensor, a: Tensor, scale: Tensor, zero_point: Tensor, b: Tensor, *parameters: Tensor) -> Tensor:
    both = arithmetic(a, scale, zero_point, b, *parameters)
    return Tensor(broadcast(condition.shape, both.shape), both.dtype)


@microsoft("QLinearConcat", flops=free)
def concat(scale: Tensor, zero_point: Tensor, first: Tensor, *others: Tensor, axis: int) -> Tensor:
    """Each part is followed by its scale and its zero point."""
    parts = [first, *others[2::3]]
    _per_tensor(first, scale, zero_point, *others[0::3], *others[1::3])
    return Tensor(concatenated(parts, axis_of(axis, first.rank)).shape, same_dtype(*parts))


def _channels_first(x: Tensor, channels_last: int) -> Tensor:
    require_rank(x, 3)
    return permuted(Tensor(x.shape), [0, x.rank - 1, *range(1, x.rank - 1)] if channels_last else range(x.rank))


def _channels_back(y: Tensor, channels_last: int, dtype: DType) -> Tensor:
    return Tensor((y.shape[0], *y.shape[2:], y.shape[1]) if channels_last else y.shape, dtype)


@microsoft("QLinearGlobalAveragePool", flops=per_input())
def global_average_pool(x: Tensor, *parameters: Tensor | None, channels_last: int = 0) -> Tensor:
    return _channels_back(global_pool(_channels_first(x, channels_last)), channels_last, _per_tensor(x, *parameters))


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
    y = pooled(_channels_first(x, channels_last), kernel_shape, strides, pads, None, auto_pad, ceil_mode)
    return _channels_back(y, channels_last, _per_tensor(x, *parameters))


@microsoft("QGemm", ignores="alpha", flops=_product_flops)
def gemm(
    a: Tensor,
    a_scale: Tensor,
    a_zero_point: Tensor,
    b: Tensor,
    b_scale: Tensor,
    b_zero_point: Tensor,
    c: Tensor | None = None,
    y_scale: Tensor | None = None,
    y_zero_point: Tensor | None = None,
    *,
    transA: int = 0,
    transB: int = 0,
) -> Tensor:
    _per_tensor(a, a_scale, a_zero_point, y_scale, y_zero_point)
    y = Tensor(gemm_shape(a.shape, b.shape, None if c is None else c.shape, bool(transA), bool(transB)))
    _require_per_column(y, b_scale, b_zero_point)
    return y if y_zero_point is None else Tensor(y.shape, y_zero_point.dtype)


@microsoft("DynamicQuantizeMatMul", flops=_product_flops)
def dynamic_matmul(
    a: Tensor, b: Tensor, b_scale: Tensor, b_zero_point: Tensor | None = None, bias: Tensor | None = None
) -> Tensor:
    shape = matmul_shape(a.shape, b.shape)
    require_dtype(b.dtype, BYTES, "the weight")
    _require_per_column(b, b_scale, b_zero_point)
    require_shape(bias, b.shape[-1:], "the bias", "bias")
    return Tensor(shape, float_dtype(b_scale, bias))


@microsoft("MatMulIntegerToFloat", flops=_product_flops)
def integer_matmul(
    a: Tensor,
    b: Tensor,
    a_scale: Tensor,
    b_scale: Tensor,
    a_zero_point: Tensor | None = None,
    b_zero_point: Tensor | None = None,
    bias: Tensor | None = None,
) -> Tensor:
    _per_tensor(a, a_zero_point)
    y = dynamic_matmul(a, b, b_scale, b_zero_point, bias)
    broadcast_to(a_scale.shape, y.shape, "the input's scale")
    return y


def _require_by_row(tensor: Tensor | None, rows: Size, each: Size, what: str) -> None:
    """As a matrix, or flat."""
    require_shape(tensor, (rows * each,) if tensor and tensor.rank == 1 else (rows, each), what)


def _require_count(tensor: Tensor | None, count: Size, what: str) -> None:
    if tensor is not None:
        require(tensor.numel == count, "shape", "{} must have {} elements, but is {}", what, count, tensor)


@microsoft("MatMulNBits", ignores="accuracy_level", flops=_product_flops)
def packed_matmul(
    a: Tensor,
    b: Tensor,
    scales: Tensor,
    zero_points: Tensor | None = None,
    groups: Tensor | None = None,
    bias: Tensor | None = None,
    *,
    K: int,
    N: int,
    block_size: int,
    bits: int = 4,
) -> Tensor:
    require_positive(block_size, "block_size")
    shape, blocks = matmul_shape(a.shape, (K, N)), ceildiv(K, block_size)
    require_shape(b, (N, blocks, block_size * bits // 8), "the packed weight")
    _require_by_row(scales, N, blocks, "the scales")
    is_packed = zero_points is not None and zero_points.dtype is DType.U8
    _require_by_row(zero_points, N, ceildiv(blocks * bits, 8) if is_packed else blocks, "the zero points")
    if groups is not None:
        require_indices(groups, blocks, negative=False)
    require_shape(bias, (N,), "the bias", "bias")
    return Tensor(shape, float_dtype(a, scales, bias))


@microsoft("MatMulBnb4", ignores="quant_type training_mode", flops=_product_flops)
def bnb_matmul(a: Tensor, b: Tensor, maxima: Tensor, *, K: int, N: int, block_size: int, transB: int = 1) -> Tensor:
    require_positive(block_size, "block_size")
    _require_count(b, ceildiv(N * K, 2), "the packed weight")
    _require_count(maxima, ceildiv(N * K, block_size), "the maxima of the blocks")
    return Tensor(matmul_shape(a.shape, (K, N) if transB else (N, K)), float_dtype(a, maxima))


@microsoft("GatherBlockQuantized", flops=per_output(2), moves="result")
def gather_blocks(
    table: Tensor,
    indices: Tensor,
    scales: Tensor,
    zero_points: Tensor | None = None,
    *,
    gather_axis: int = 0,
    quantize_axis: int = 1,
    block_size: int = 128,
    bits: int = 4,
) -> Tensor:
    require_positive(min(block_size, bits), "block_size")
    axis, blocked = axis_of(gather_axis, table.rank), axis_of(quantize_axis, table.rank)
    shape = (*table.shape[:-1], table.shape[-1] * (8 // bits if table.dtype is DType.U8 else 1))
    blocks = replaced(shape, blocked, ceildiv(shape[blocked], block_size))
    if table.dtype.is_float:
        broadcast_to(scales.shape, blocks, "the scales")
    else:
        require_shape(scales, blocks, "the scales")
    require_dtype(indices.dtype, INDICES, "the indices")
    require_indices(indices, shape[axis], negative=True)
    return Tensor(replaced(shape, axis, *indices.shape), float_dtype(scales))


@microsoft(
    "DynamicQuantizeLSTM",
    ignores="activations activation_alpha activation_beta clip input_forget",
    flops=lambda y, x, w, r, *_, **__: product_flops(x.shape[:2], w.numel + r.numel),
)
def dynamic_lstm(
    x: Tensor, w: Tensor, r: Tensor, *others: Tensor | None, hidden_size: int | None = None, direction: str = "forward"
) -> list[Tensor]:
    """An LSTM whose weights are bytes, and transposed."""
    weights = [Tensor((a, c, b), x.dtype) for a, b, c in (sizes(each, 3, "a weight") for each in (w, r))]
    return lstm(x, *weights, *others[:5], hidden_size=hidden_size, direction=direction)
