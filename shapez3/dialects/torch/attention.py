"""Scaled dot-product attention and its variants."""

from __future__ import annotations

from shapez3.dialects.promotion import FLOATS, require_dtype, same_dtype
from shapez3.dialects.registry import ArgumentError, Operand, Scalar, op
from shapez3.dialects.torch.scalars import require_probability
from shapez3.shape_rules.attending import attention_flops, attention_shape, head_size, require_groups
from shapez3.shape_rules.axes import agreed, agreed_shape, require_rank, sizes
from shapez3.shape_rules.elements import has_elements, require_each
from shapez3.shape_rules.indices import leave_unchecked, require_indices
from shapez3.symbolic import Expr, Size, Truth, all_of, ite, negate, same
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Shape, Tensor
from shapez3.trace.tracer import assuming, branch, require

_INDICES = (DType.I32, DType.I64)


def _dtype(q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None = None) -> DType:
    dtype = require_dtype(same_dtype(q, k, v), FLOATS)
    if mask is not None:
        require_dtype(mask.dtype, (DType.BOOL, DType.F32, dtype), "the mask")
    return dtype


def _attended(q: Shape, k: Shape, v: Shape, mask: Tensor | None, is_causal: bool, grouped: bool) -> Shape:
    if is_causal and mask is not None:
        raise ArgumentError("attention takes a mask or `is_causal`, but not both", "put the triangle into the mask")

    def checked() -> Shape:
        if mask is not None and mask.rank < 2 and len(q) == len(k) == len(v) == 4:
            fused = all_of(q[axis] == other[axis] for other in (k, v) for axis in range(1 if grouped else 2))
            if grouped:
                fused &= k[1] == v[1]
            require(negate(fused), "rank", "the mask must have rank 2 or more, but is {}", mask)
        return attention_shape(q, k, v, None if mask is None else mask.shape, grouped=grouped)

    filled = has_elements((*v, *q[-2:-1]))
    if filled is True or min(len(q), len(k), len(v)) < 2:
        return checked()
    # If there are no queries or no values, PyTorch compares no sizes and gives zeros.
    shape, zeros = assuming(filled, checked), (*q[:-1], v[-1])
    if shape is None:
        return zeros
    if len(shape) != len(zeros):
        return shape if branch(filled) else zeros
    return tuple(ite(filled, *pair) for pair in zip(shape, zeros))


def _flops(y: Tensor, q: Tensor, k: Tensor, **arguments: object) -> Size:
    return attention_flops(y.shape, k.shape[-2], q.shape[-1])


@op("attention", "scaled_dot_product_attention", "flash_attention", "cross_attention", flops=_flops)
def attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    mask: Tensor | None = None,
    *,
    dropout_p: Scalar = 0.0,
    is_causal: bool = False,
    scale: Scalar | None = None,
    enable_gqa: bool = False,
) -> Tensor:
    """Queries `[..., heads, S_q, D]`, keys `[..., heads, S_k, D]` and values `[..., heads, S_k, D_v]` give
    `[..., heads, S_q, D_v]`. The leading axes broadcast. A boolean or float mask stretches to
    `[..., heads, S_q, S_k]`. With `enable_gqa` it is `grouped_query_attention`."""
    dtype = _dtype(q, k, v, mask)
    require_probability(dropout_p, "dropout_p")
    return Tensor(_attended(q.shape, k.shape, v.shape, mask, is_causal, enable_gqa), dtype)


@op("grouped_query_attention", "multi_query_attention", flops=_flops)
def grouped_query_attention(
    q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None = None, *, is_causal: bool = False, scale: Scalar | None = None
) -> Tensor:
    """`attention` in which the number of query heads is a multiple of the key heads and of the value heads."""
    return attention(q, k, v, mask, is_causal=is_causal, enable_gqa=True)


@op(flops=_flops)
def sliding_window_attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    window: Size,
    mask: Tensor | None = None,
    *,
    is_causal: bool = False,
    scale: Scalar | None = None,
    enable_gqa: bool = False,
) -> Tensor:
    """`attention` in which a query sees only the keys within a positive `window` of it. The window is a mask, so the
    cost is that of `attention`."""
    require(window >= 1, "window", "the window must be positive, not {}", window)
    return attention(q, k, v, mask, is_causal=is_causal, enable_gqa=enable_gqa)


def _in_heads(x: Tensor, heads: Size, what: str) -> Shape:
    require_rank(x, 2, 3, what)
    return (*x.shape[:-2], heads, x.shape[-2], head_size(x.shape[-1], heads, f"the hidden size of {what}"))


@op(flops=_flops)
def multi_head_attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    heads: Size,
    mask: Tensor | None = None,
    *,
    kv_heads: Size | None = None,
    is_causal: bool = False,
    scale: Scalar | None = None,
) -> Tensor:
    """Split the last axis of `[batch, seq, hidden]` operands into heads, apply `attention`, and join the heads again.
    It has no projections. The mask stretches to `[batch, heads, S_q, S_k]`. Keys and values may have fewer heads,
    `kv_heads`."""
    dtype = _dtype(q, k, v, mask)
    shared = heads if kv_heads is None else kv_heads
    split = _in_heads(q, heads, "the queries"), _in_heads(k, shared, "the keys"), _in_heads(v, shared, "the values")
    *batch, count, length, size = _attended(*split, mask, is_causal, kv_heads is not None)
    return Tensor((*batch, length, v.shape[-1] if kv_heads is None and same(count, heads) else count * size), dtype)


def _paged_flops(y: Tensor, q: Tensor, k_cache: Tensor, block_table: Tensor, context: object, **rest: object) -> Size:
    keys = context if isinstance(context, (int, Expr)) else block_table.shape[1] * k_cache.shape[1]
    return attention_flops(y.shape, keys, q.shape[-1])


@op(flops=_paged_flops)
def paged_attention(
    q: Tensor, k_cache: Tensor, v_cache: Tensor, block_table: Tensor, context: Operand, *, scale: Scalar | None = None
) -> Tensor:
    """Attention over a cache that is kept in blocks. q is `[batch, heads, S_q, D]`, or `[batch, heads, D]` for one
    token; the caches are `[blocks, block_size, kv_heads, D]`; the integer `block_table` is `[batch, table_size]` and
    holds numbers of blocks. `context` is the number of keys, an integer or a `[batch]` tensor of them, and is at most
    `table_size * block_size`. For a tensor the cost is that of a full table."""
    dtype = _dtype(q, k_cache, v_cache)
    require_rank(q, 3, 4, "the queries")
    blocks, block_size, kv_heads, key_size = sizes(k_cache, 4, "the key cache")
    value_size = sizes(v_cache, 4, "the value cache")[-1]
    agreed_shape(k_cache.shape[:-1], v_cache.shape[:-1], "cache", "the key cache and the value cache")
    require_groups(q.shape[1], kv_heads)
    agreed(q.shape[-1], key_size, "inner", "the queries and the keys differ in head size: {} and {}")
    rows, table_size = sizes(block_table, 2, "the block table")
    agreed(q.shape[0], rows, "batch", "there are {} sequences, but the block table has {} rows")
    require_dtype(block_table.dtype, _INDICES, "the block table")
    require_indices(block_table, blocks, negative=False)
    _require_covered(context, rows, table_size, block_size)
    return Tensor((*q.shape[:-1], value_size), dtype)


def _require_covered(context: Operand, batch: Size, table_size: Size, block_size: Size) -> None:
    def fits(length: Size) -> Truth:
        return (length >= 0) & (length <= table_size * block_size)

    template = "a context of {} is not covered by a table of {} blocks of {}"
    if isinstance(context, (int, Expr)):
        require(fits(context), "block-table", template, context, table_size, block_size)
        return
    if not isinstance(context, Tensor):
        raise ArgumentError("`context` is an integer or a tensor of integers")
    require_dtype(context.dtype, _INDICES, "`context`")
    agreed(batch, sizes(context, 1, "`context`")[0], "batch", "there are {} sequences, but {} context lengths")
    if not require_each(context, fits, "block-table", template, table_size, block_size):
        leave_unchecked(context, None)
