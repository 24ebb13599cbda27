"""Quantisation: per tensor, per axis or per block, laid out as ONNX's QuantizeLinear lays it out."""

from __future__ import annotations

from shapez3.dialects.promotion import FLOAT8, FLOATS, require_dtype
from shapez3.dialects.registry import ArgumentError, Operand, no_flops, op
from shapez3.dialects.torch.weights import own_weight
from shapez3.shape_rules.axes import agreed_shape, axis_of, replaced
from shapez3.shape_rules.filling import require_storable
from shapez3.symbolic import Size, all_of, ceildiv
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Formula, Shape, Tensor
from shapez3.trace.tracer import data_symbol, require

_NIBBLES = (DType.I4, DType.U4)
_QUANTISED = (*_NIBBLES, DType.I8, DType.U8, DType.I16, DType.U16, *FLOAT8)


def _flops(y: Tensor, zero_point: Operand | None, **arguments: object) -> Size:
    return y.numel * (1 if zero_point is None else 2)


@op(flops=_flops)
def quantize(
    x: Tensor,
    scale: Operand | None = None,
    zero_point: Operand | None = None,
    dtype: DType | None = None,
    *,
    axis: int | None = None,
    block_size: Size | None = None,
) -> Tensor:
    """`round(x / scale) + zero_point`, in a 4-, 8- or 16-bit integer or in f8: the zero point's dtype, or else i8.
    The scale and the zero point are single numbers; or with `axis`, vectors along it; or with `block_size`, shaped as
    x but with `ceildiv(size, block_size)` on that axis, the last by default. A scale that is left out is made, as a
    weight. The shape is kept, and an i4 counts as half a byte. It costs 1 FLOP an element, or 2 with a zero point."""
    require_dtype(x.dtype, FLOATS)
    dtype = dtype or (zero_point.dtype if isinstance(zero_point, Tensor) else DType.I8)
    require_dtype(dtype, _QUANTISED, "the result")
    _check_scaling(_scale_shape(x, axis, block_size), scale, zero_point, x.dtype, dtype)
    return Tensor(x.shape, dtype, _any_value(dtype), layout=x.layout)


@op(flops=_flops)
def dequantize(
    x: Tensor,
    scale: Operand | None = None,
    zero_point: Operand | None = None,
    dtype: DType | None = None,
    *,
    axis: int | None = None,
    block_size: Size | None = None,
) -> Tensor:
    """`(x - zero_point) * scale`, as floats: of the scale's dtype, or else f32. The arguments and the cost are those
    of `quantize`, and x may be i32 too."""
    require_dtype(x.dtype, (*_QUANTISED, DType.I32))
    dtype = dtype or (scale.dtype if isinstance(scale, Tensor) else DType.F32)
    require_dtype(dtype, FLOATS, "the result")
    _check_scaling(_scale_shape(x, axis, block_size), scale, zero_point, dtype, x.dtype)
    return Tensor(x.shape, dtype, layout=x.layout)


def _scale_shape(x: Tensor, axis: int | None, block_size: Size | None) -> Shape:
    if block_size is None:
        return () if axis is None else (x.shape[axis_of(axis, x.rank)],)
    axis = axis_of(-1 if axis is None else axis, x.rank)
    require(block_size >= 1, "argument", "the block size must be positive, not {}", block_size)
    return replaced(x.shape, axis, ceildiv(x.shape[axis], block_size))


def _check_scaling(shape: Shape, scale: Operand | None, zero_point: Operand | None, real: DType, held: DType) -> None:
    if scale is None:
        own_weight("scale", shape, real)
    for operand, what, dtypes in ((scale, "the scale", FLOATS), (zero_point, "the zero point", [held])):
        if not isinstance(operand, Tensor):
            continue
        require_dtype(operand.dtype, dtypes, what)
        if shape:
            agreed_shape(operand.shape, shape, "quantisation", f"{what} and the groups to be scaled")
        else:
            single = all_of((operand.rank <= 1, *(size == 1 for size in operand.shape)))
            require(single, "quantisation", "without `axis` or `block_size`, {} is one number, not {}", what, operand)
    if shape and scale is not None and not isinstance(scale, Tensor):
        raise ArgumentError("with `axis` or `block_size`, the scale is a tensor")
    require_storable(zero_point, held)


def _any_value(dtype: DType) -> Formula | None:
    return Formula(lambda probe, index: data_symbol("a quantised value", *dtype.limits)) if dtype.is_integer else None


@op(flops=no_flops, moves="view")
def pack_int4(x: Tensor, axis: int = -1) -> Tensor:
    """Store i4 or u4 elements two to a u8, which halves an axis of even size."""
    require_dtype(x.dtype, _NIBBLES)
    axis = axis_of(axis, x.rank)
    size = x.shape[axis]
    require(size % 2 == 0, "divisible", "an axis of {} cannot be packed in pairs", size)
    return Tensor(replaced(x.shape, axis, size // 2), DType.U8, _any_value(DType.U8), layout=x.layout)


@op(flops=no_flops, moves="view")
def unpack_int4(x: Tensor, axis: int = -1, dtype: DType = DType.I4) -> Tensor:
    """Read each u8 or i8 as two i4 or u4 elements, which doubles an axis."""
    require_dtype(x.dtype, (DType.U8, DType.I8))
    require_dtype(dtype, _NIBBLES, "the result")
    axis = axis_of(axis, x.rank)
    return Tensor(replaced(x.shape, axis, 2 * x.shape[axis]), dtype, _any_value(dtype), layout=x.layout)
