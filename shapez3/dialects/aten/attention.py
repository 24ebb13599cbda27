"""Attention, and the fused kernels that PyTorch's transformer layers call when no gradient is needed."""

from __future__ import annotations

from typing import Any

from shapez3.dialects.aten.images import laid_out
from shapez3.dialects.aten.layouts import ROW_MAJOR, is_plain, like_first, row_major
from shapez3.dialects.aten.table import aten, count_flops, inline
from shapez3.dialects.promotion import FLOATS, require_dtype, same_dtype
from shapez3.dialects.registry import Scalar
from shapez3.dialects.torch import products
from shapez3.shape_rules.attending import attention_flops, head_size
from shapez3.shape_rules.axes import agreed, agreed_shape, sizes
from shapez3.symbolic import Size, Truth, all_of, ite, negate
from shapez3.trace.dtypes import DType
from shapez3.trace.storage import dense_strides, strides_of
from shapez3.trace.tensor import Strides, Tensor
from shapez3.trace.tracer import data_symbol, known, limit


def _is_fused(q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None, dropout_p: Scalar, grouped: bool) -> Truth | None:
    """Where the CPU picks its flash kernel. None if that is not known."""
    if not isinstance(dropout_p, (int, float)):
        return None
    if dropout_p > 0 or not q.rank == k.rank == v.rank == 4 or (mask is not None and mask.rank not in (2, 4)):
        return False
    is_so = all_of(q.shape[axis] == each.shape[axis] for each in (k, v) for axis in (0, 3))
    is_so &= (k.shape[1] == v.shape[1]) & (grouped or q.shape[1] == k.shape[1])
    for each in (q, k, v):
        if (strides := strides_of(each)) is None:
            return None
        is_so &= (strides[3] == 1) | (each.shape[3] == 1)
    # It is passed over for a mask that needs a gradient, and for some strides of a head size of 1.
    is_sure = (mask is None or mask.dtype is DType.BOOL) & (q.shape[3] != 1)
    return is_so if known(is_sure) else is_so & (is_sure | (data_symbol("the kernel for attention", 0, 1) == 1))


@aten(layout=row_major)
def scaled_dot_product_attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    mask: Tensor | None = None,
    dropout_p: Scalar = 0.0,
    is_causal: bool = False,
    *,
    scale: Scalar | None = None,
    enable_gqa: bool = False,
    may_fuse: bool = True,
) -> Tensor:
    def layout(result: Tensor, inputs: Any) -> Strides | None:
        """The flash kernel's result lies as the queries do, and the other's is contiguous."""
        is_fused = False if is_plain(q) or not may_fuse else _is_fused(q, k, v, mask, dropout_p, enable_gqa)
        if is_fused is not None:
            is_fused &= v.numel >= 1
            if known(negate(is_fused)):
                return ROW_MAJOR
        strides = None if is_fused is None else like_first(q, [q])
        if is_fused is None or not strides or known(is_fused):
            return strides
        return tuple(ite(is_fused, *pair) for pair in zip(strides, dense_strides(result.shape)))

    result = inline("attention", q, k, v, mask, dropout_p=dropout_p, is_causal=is_causal, enable_gqa=enable_gqa)
    return laid_out(result, layout, q)


def _projected(x: Tensor, w: Tensor, b: Tensor) -> Tensor:
    result = products.linear(x, w, b)
    count_flops(lambda: 2 * result.numel * x.shape[-1])
    return result


@aten(layout=row_major)
def _native_multi_head_attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    width: Size,
    heads: Size,
    qkv_weight: Tensor,
    qkv_bias: Tensor,
    out_weight: Tensor,
    out_bias: Tensor,
    mask: Tensor | None = None,
    need_weights: bool = True,
    average_weights: bool = True,
    mask_type: int | None = None,
) -> tuple[Tensor, Tensor | None]:
    batch, length, own = sizes(q, 3, "the queries")
    agreed(own, width, "inner", "the queries have {} features, but the layer takes {}")
    for each in (k, v):
        agreed_shape(q.shape, each.shape, "shape", "the queries and the keys or values")
    agreed_shape(qkv_weight.shape, (3 * width, width), "inner", "the packed weight and the shape that the layer needs")
    size = head_size(width, heads)
    limit(q.numel >= 1, "not-followed", "the fused kernel for attention may be given an empty tensor")
    require_dtype(same_dtype(q, k, v), FLOATS)
    _projected(q, qkv_weight, qkv_bias)
    scores = (batch, heads, length, length)
    if mask is not None:
        limit(mask_type in (0, 1, 2), "not-followed", "the kind of the mask is not given")
        wanted = scores if mask.rank != 2 or mask_type == 2 else (batch if mask_type == 1 else length, length)
        agreed_shape(mask.shape, wanted, "shape", "the mask and the shape that attention needs")
    count_flops(lambda: attention_flops((batch, heads, length, size), length, size))
    weights = Tensor((batch, length, length) if average_weights else scores, q.dtype) if need_weights else None
    return _projected(q, out_weight, out_bias), weights


@aten(layout=row_major)
def _transformer_encoder_layer_fwd(x: Tensor, width: Size, heads: Size, *rest: Any) -> Tensor:
    projections, normalisations, perceptron = rest[:4], rest[7:11], rest[11:15]
    mask, mask_type = (*rest[15:], None, None)[:2]
    options: tuple[Any, ...] = (*projections, mask, False, True, mask_type)
    attended, _ = _native_multi_head_attention(x, x, x, width, heads, *options)
    result = _projected(_projected(x, *perceptron[:2]), *perceptron[2:])
    is_kept = all_of(each.shape[-1] == width for each in (attended, result))
    limit(is_kept, "not-followed", "a part of the layer may change the number of features")
    for weight, bias in (normalisations[:2], normalisations[2:]):
        inline("layer_norm", x, weight, bias, normalized_shape=(width,))
    return result
