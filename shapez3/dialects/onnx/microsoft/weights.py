"""ONNX Runtime's products and lookups with quantised weights."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from shapez3.dialects.onnx.checks import float_dtype, require_positive, require_shape
from shapez3.dialects.onnx.microsoft.attention import require_data
from shapez3.dialects.onnx.microsoft.quantized import require_per_tensor
from shapez3.dialects.onnx.recurrent import lstm
from shapez3.dialects.onnx.rule_table import per_output, rule
from shapez3.dialects.onnx.runtime import no_kernel_if
from shapez3.shape_rules.axes import axis_of, replaced, sizes
from shapez3.shape_rules.broadcasting import broadcast_to
from shapez3.shape_rules.contractions import gemm_shape, matmul_shape, product_flops
from shapez3.shape_rules.indices import require_indices
from shapez3.symbolic import Size, Truth, all_of, any_of, ceildiv, ite, minimum, negate
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Shape, Tensor
from shapez3.trace.tracer import assuming, branch, require
from shapez3.values.content import Probe

microsoft = partial(rule, domain="com.microsoft")


def _product_flops(y: Tensor, a: Tensor, *rest: Tensor | None, **attributes: int) -> Size:
    return product_flops(y.shape, a.shape[0 if attributes.get("transA") else -1])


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
    require_per_tensor(a_scale, a_zero_point, y_scale, y_zero_point)
    shape = gemm_shape(a.shape, b.shape, None if c is None else c.shape, bool(transA), bool(transB))
    broadcast_to(b_scale.shape, shape[1:], "the weight's scale")
    require_shape(b_zero_point, b_scale.shape, "the weight's zero point")
    return Tensor(shape, DType.F32 if y_zero_point is None else y_zero_point.dtype)


def _has_shape(tensor: Tensor, *shapes: Shape) -> Truth:
    alike = [shape for shape in shapes if len(shape) == tensor.rank]
    return any_of(all_of(own == size for own, size in zip(tensor.shape, shape)) for shape in alike)


def _require_one_of(tensor: Tensor | None, shapes: Sequence[Shape], what: str) -> None:
    if tensor is not None:
        template = "{} must be " + " or ".join(["{}"] * len(shapes)) + ", but is {}"
        require(_has_shape(tensor, *shapes), "shape", template, what, *shapes, tensor)


def _per_column(b: Tensor) -> list[Shape]:
    """The shapes of a parameter of a weight: one value, or one for each column."""
    by_matrix = [(*b.shape[:-2], 1, b.shape[-1])] if b.rank >= 2 else []
    return [(), (1,), *([b.shape[1:]] if b.rank == 2 else []), *by_matrix]


def _require_scale(scale: Tensor, b: Tensor, result: Shape) -> None:
    """The kernel multiplies its result by a scale that is not one for each column."""
    is_folded = (scale.numel == 1) | _has_shape(scale, *_per_column(b))
    assuming(negate(is_folded), lambda: broadcast_to(scale.shape, result, "the scale"))


@microsoft("DynamicQuantizeMatMul", flops=_product_flops)
def dynamic_matmul(
    a: Tensor, b: Tensor, b_scale: Tensor, b_zero_point: Tensor | None = None, bias: Tensor | None = None
) -> Tensor:
    shape = matmul_shape(a.shape, b.shape)
    _require_scale(b_scale, b, shape)
    _require_one_of(b_zero_point, _per_column(b), "the weight's zero point")
    if any(each.rank > 1 for each in (b_scale, b_zero_point) if each):
        no_kernel_if(b.numel == 0, "can end the process on an empty weight with a scale for each column")
    if bias is not None:
        columns = b.shape[-1] if b.rank > 1 else 1
        require(bias.numel == columns, "bias", "the bias is {}, for {} columns", bias, columns)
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
    require_per_tensor(a_zero_point)
    y = dynamic_matmul(a, b, b_scale, b_zero_point, bias)
    _require_scale(a_scale, b, y.shape)
    return y


def require_block_size(block_size: int) -> None:
    is_allowed = block_size >= 16 and block_size.bit_count() == 1
    require(is_allowed, "attribute", "`block_size` must be a power of two, at least 16, not {}", block_size)


def require_bits(bits: int, *allowed: int) -> None:
    require(bits in allowed, "attribute", "the number of bits must be one of {}, not {}", allowed, bits)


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
    weight_prepacked: int = 0,
) -> Tensor:
    require_block_size(block_size)
    require_bits(bits, 2, 4, 8)
    is_packed = zero_points is None or zero_points.dtype is DType.U8
    no_kernel_if(bits == 2 and block_size > 256, "takes no blocks of more than 256 weights of 2 bits", at_load=True)
    no_kernel_if(bits == 8 and not is_packed, "takes no float zero points for weights of 8 bits", at_load=True)
    no_kernel_if(groups is not None and block_size > 256, "takes no `g_idx` with blocks over 256", at_load=True)
    y = Tensor(matmul_shape(a.shape, (K, N)), float_dtype(a, scales, bias, None if is_packed else zero_points))
    require_shape(bias, (N,), "the bias", "bias")
    blocks = ceildiv(K, block_size)
    layout: Shape = (N, blocks, block_size * bits // 8)
    if branch(b.numel == 0):
        # An empty weight stands for one of zeros.
        require(weight_prepacked == 0, "attribute", "an empty weight cannot be `weight_prepacked`")
        layout = tuple(ite(own == 0, 0, size) for own, size in zip(sizes(b, 3, "the packed weight"), layout))
        require_shape(b, layout, "the packed weight")
        return y
    require_shape(b, layout, "the packed weight")
    each = ceildiv(blocks * bits, 8) if is_packed else blocks
    _require_one_of(scales, [(N, blocks), (N * blocks,)], "the scales")
    _require_one_of(zero_points, [(N, each), (N * each,)], "the zero points")
    if groups is not None:
        _require_one_of(groups, [(K,), (blocks * block_size,)], "`g_idx`")
        require_indices(groups, blocks, negative=False)
        is_lacking = bits == 8 or (bits == 2 and not is_packed)
        no_kernel_if(is_lacking and y.numel > 0, "takes no `g_idx` with these bits and zero points")
    return y


@microsoft("MatMulBnb4", ignores="training_mode", flops=_product_flops)
def bnb_matmul(
    a: Tensor, b: Tensor, maxima: Tensor, *, K: int, N: int, block_size: int, quant_type: int, transB: int = 1
) -> Tensor:
    require_block_size(block_size)
    no_kernel_if(block_size > 256, "takes no blocks of more than 256 weights")
    require(quant_type in (0, 1), "attribute", "`quant_type` must be 0 or 1, not {}", quant_type)
    require_positive(K, "K")
    require_positive(N, "N")
    for tensor, each, what in ((b, 2, "the packed weight"), (maxima, block_size, "the maxima of the blocks")):
        count = ceildiv(N * K, each)
        require(tensor.numel >= count, "shape", "{} must have {} elements, but is {}", what, count, tensor)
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
    axis, blocked, per_byte = axis_of(gather_axis, table.rank), axis_of(quantize_axis, table.rank), 1
    if block_size or not table.dtype.is_float:
        require_block_size(block_size)
    if table.dtype is DType.U8:
        require_bits(bits, 2, 4, 8)
        template = "a table of bytes must be gathered on its first axis, and quantised on another, its last"
        require(axis == 0 < blocked == table.rank - 1, "axis", template)
        per_byte = 8 // bits
    elif table.dtype.is_integer:
        require_bits(bits, 4)
    shape = (*table.shape[:-1], table.shape[-1] * per_byte)
    blocks = replaced(shape, blocked, ceildiv(shape[blocked], block_size) if block_size else minimum(shape[blocked], 1))
    if table.dtype.is_float:
        require(zero_points is None, "argument", "a table of floats takes no zero points")
        # One scale may serve for all of any other axis.
        own = sizes(scales, table.rank, "the scales")
        blocks = replaced(tuple(ite(a == 1, 1, b) for a, b in zip(own, blocks)), blocked, blocks[blocked])
    require_shape(scales, blocks, "the scales")
    require_shape(zero_points, replaced(blocks, blocked, ceildiv(blocks[blocked], per_byte)), "the zero points")
    require_indices(indices, shape[axis], negative=True)
    return Tensor(replaced(shape, axis, *indices.shape), float_dtype(scales))


def _require_one_zero_point(zero_points: Tensor) -> None:
    """A zero point for each column of an LSTM's weight must be the same for all, and 0 if it is signed."""
    first = Probe().element(zero_points, (0, 0)) if zero_points.dtype is DType.U8 else 0
    require_data(zero_points, lambda each: each == first, "is {}", first)


@microsoft(
    "DynamicQuantizeLSTM",
    ignores="activations activation_alpha activation_beta input_forget",
    flops=lambda y, x, w, r, *_, **__: product_flops(x.shape[:2], w.numel + r.numel),
)
def dynamic_lstm(
    x: Tensor,
    w: Tensor,
    r: Tensor,
    *others: Tensor | None,
    hidden_size: int,
    direction: str = "forward",
    clip: float = 1,
) -> list[Tensor]:
    """An LSTM whose weights are bytes, and transposed."""
    weights = [Tensor((a, c, b), x.dtype) for a, b, c in (sizes(each, 3, "a weight") for each in (w, r))]
    require(clip > 0, "attribute", "`clip` must be positive")
    shapes = [w.shape[:1], (w.shape[0], 4 * hidden_size)]
    for each in others[5:]:
        _require_one_of(each, shapes, "a weight's scale or zero point")
    for each in filter(None, others[6::2]):
        if each.rank == 2:
            _require_one_zero_point(each)
    return lstm(x, *weights, *others[:5], hidden_size=hidden_size, direction=direction)
