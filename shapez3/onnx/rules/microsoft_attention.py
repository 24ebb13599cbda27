"""ONNX Runtime's fused attention ops, and its rotary embedding."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

from shapez3.graph.dtypes import DType
from shapez3.graph.tensor import Tensor
from shapez3.graph.tracer import doubt, refuse, require, settle
from shapez3.onnx.operands import require_single, size_in
from shapez3.onnx.registry import per_output, rule
from shapez3.onnx.rules.checks import float_dtype, require_shape
from shapez3.ops.promotion import require_dtype
from shapez3.ops.shapes.attending import head_size, require_groups
from shapez3.ops.shapes.axes import require_rank, sizes
from shapez3.ops.shapes.broadcasting import broadcast_to
from shapez3.ops.shapes.products import inner_size
from shapez3.ops.shapes.slicing import Span, require_indices, sliced
from shapez3.symbolic import Size, Truth, all_of, implies, maximum, minimum, negate, one_of

microsoft = partial(rule, domain="com.microsoft")
_SCORING = "scale mask_filter_value unidirectional"


def _note_empty(*tensors: Tensor) -> None:
    filled = all_of(size >= 1 for tensor in tensors for size in tensor.shape)
    doubt("empty", "ONNX Runtime does not define its attention ops on empty inputs", "keep the dims above 0", filled)


def _require_mask(mask: Tensor | None, batch: Size, queries: Size, keys: Size, lengths: Sequence[Size]) -> None:
    """`lengths` are those that a mask of rank 1, which lists positions, may have."""
    if mask is None:
        return
    require_dtype(mask.dtype, [DType.I32], "the mask")
    require_rank(mask, 1, 3, "the mask")
    if mask.rank == 1:
        template = "a mask of positions must have one of the lengths {}, but is {}"
        require(one_of(mask.shape[0], lengths), "shape", template, tuple(lengths), mask)
    else:
        require_shape(mask, (batch, keys) if mask.rank == 2 else (batch, queries, keys), "the mask")


def _require_bias(bias: Tensor | None, batch: Size, heads: Size, queries: Size, keys: Size) -> None:
    if bias is not None:
        leading = sizes(bias, 4, "the attention bias")[:2]
        broadcast_to(leading, (batch, heads), "the attention bias")
        require_shape(bias, (*leading, queries, keys), "the attention bias")


def _past_length(key: Tensor | None, value: Tensor | None, batch: Size, heads: Size, *widths: Size) -> Size:
    if key is None and value is None:
        return 0
    if key is None or value is None:
        refuse("shape", "a past key and a past value must be given together")
    length = sizes(key, 4, "the past key")[2]
    require_shape(key, (batch, heads, length, widths[0]), "the past key")
    require_shape(value, (batch, heads, length, widths[-1]), "the past value")
    return length


def _note_shared_buffer() -> None:
    doubt("not-followed", "a past that shares its buffer with the present is not checked")


def _projected_flops(y: Tensor, x: Tensor, w: Tensor, past: Tensor | None) -> Size:
    batch, length, _ = x.shape
    keys = length + (0 if past is None else past.shape[3])
    return 2 * x.numel * w.shape[1] + batch * length * keys * (w.shape[1] + y.shape[2])


@microsoft(
    "Attention",
    ignores=f"{_SCORING} do_rotary rotary_embedding_dim",
    flops=lambda y, *inputs, **_: _projected_flops(y, inputs[0], inputs[1], inputs[4]),
)
def attention(
    x: Tensor,
    w: Tensor,
    b: Tensor | None = None,
    mask: Tensor | None = None,
    past: Tensor | None = None,
    bias: Tensor | None = None,
    past_length: Tensor | None = None,
    *,
    num_heads: int,
    qkv_hidden_sizes: Sequence[int] = (),
    past_present_share_buffer: int = 0,
) -> list[Tensor]:
    (batch, length, features), (takes, gives) = sizes(x, 3), sizes(w, 2, "the weight")
    inner_size(features, takes)
    require_shape(b, (gives,), "the bias", "bias")
    parts = tuple(qkv_hidden_sizes) or (gives // 3,) * 3
    fits = len(parts) == 3 and (sum(parts) == gives) & (parts[0] == parts[1])
    require(fits, "heads", "the weight's {} columns do not split into queries, keys and values of {}", gives, parts)
    width, value_width = head_size(parts[0], num_heads), head_size(parts[2], num_heads)
    total = length
    if past is not None:
        require(width == value_width, "heads", "a past needs keys and values of one size, not {}", parts[1:])
        total += sizes(past, 5, "the past")[3]
        require_shape(past, (2, batch, num_heads, past.shape[3], width), "the past")
    if past_present_share_buffer and past is not None:
        _note_shared_buffer()
        return [Tensor((batch, length, parts[2]), x.dtype), Tensor(past.shape, x.dtype)]
    if mask is not None and mask.rank == 2:
        # One column stands for no mask.
        rows, columns = mask.shape
        fits = ((rows == batch) & (columns == total)) | (one_of(rows, (1, batch)) & (columns == 1))
        require(fits, "shape", "the mask must be {}, but is {}", (batch, total), mask)
    else:
        _require_mask(mask, batch, length, total, (batch, 2 * batch, 3 * batch + 2))
    _require_bias(bias, batch, num_heads, length, total)
    _note_empty(x)
    return [Tensor((batch, length, parts[2]), x.dtype), Tensor((2, batch, num_heads, total, width), x.dtype)]


@microsoft(
    "QAttention",
    ignores=f"{_SCORING} do_rotary",
    flops=lambda y, *inputs, **_: _projected_flops(y, inputs[0], inputs[1], inputs[8]),
)
def quantized_attention(
    x: Tensor,
    w: Tensor,
    b: Tensor,
    x_scale: Tensor,
    w_scale: Tensor,
    mask: Tensor | None = None,
    x_zero_point: Tensor | None = None,
    w_zero_point: Tensor | None = None,
    past: Tensor | None = None,
    *,
    num_heads: int,
    past_present_share_buffer: int = 0,
) -> list[Tensor]:
    results = attention(x, w, b, mask, past, num_heads=num_heads, past_present_share_buffer=past_present_share_buffer)
    require_single(x_scale, "the input's scale")
    require_single(x_zero_point, "the input's zero point")
    for each in filter(None, (w_scale, w_zero_point)):
        broadcast_to(each.shape, w.shape[1:], "the weight's scale or zero point")
    return [Tensor(each.shape, float_dtype(b, past)) for each in results]


def _multi_head_flops(y: Tensor, q: Tensor, k: Tensor | None, *rest: Tensor | None, **_: Any) -> Size:
    past = rest[4]
    keys = (q.shape[1] if k is None else k.shape[2 if k.rank == 4 else 1]) + (0 if past is None else past.shape[2])
    return 2 * keys * (y.numel + (y if k is None else q).numel)


@microsoft("MultiHeadAttention", ignores=_SCORING, flops=_multi_head_flops)
def multi_head_attention(
    q: Tensor,
    k: Tensor | None = None,
    v: Tensor | None = None,
    b: Tensor | None = None,
    mask: Tensor | None = None,
    bias: Tensor | None = None,
    past_key: Tensor | None = None,
    past_value: Tensor | None = None,
    past_length: Tensor | None = None,
    beams: Tensor | None = None,
    *,
    num_heads: int,
) -> list[Tensor]:
    dtype = float_dtype(q, k, v, b, bias, past_key, past_value)
    batch, queries, keys, width, value_width = _multi_head_sizes(q, k, v, num_heads)
    require_shape(b, (num_heads * (2 * width + value_width),), "the bias", "bias")
    past = _past_length(past_key, past_value, batch, num_heads, width, value_width)
    if past_length is None and beams is None:
        total = past + keys
        _require_mask(mask, batch, queries, total, (batch, 3 * batch + 2))
        _require_bias(bias, batch, num_heads, queries, total)
    else:
        total = past
        _note_shared_buffer()
    _note_empty(q, k or q, v or q)
    present = [Tensor((batch, num_heads, total, last), dtype) for last in (width, value_width)]
    scores = Tensor((batch, num_heads, queries, total), dtype)
    return [Tensor((batch, queries, num_heads * value_width), dtype), *present, scores]


def _multi_head_sizes(q: Tensor, k: Tensor | None, v: Tensor | None, heads: int) -> tuple[Size, ...]:
    """The batch, the numbers of queries and of keys, and the head sizes of the keys and of the values."""
    if k is None:
        batch, length, *_, width = sizes(q, 5, "a query that holds the key and the value")
        require_shape(q, (batch, length, heads, 3, width), "a query that holds the key and the value")
        return batch, length, length, width, width
    batch, queries, hidden = sizes(q, 3, "the query")
    width = head_size(hidden, heads)
    if v is None:
        keys = sizes(k, 5, "a key that holds the value")[1]
        require_shape(k, (batch, keys, heads, 2, width), "a key that holds the value")
        return batch, queries, keys, width, width
    require_rank(k, 3, 4, "the key")
    keys, last = k.shape[-2], sizes(v, k.rank, "the value")[-1]
    leading = (batch, keys) if k.rank == 3 else (batch, heads, keys)
    require_shape(k, (*leading, hidden if k.rank == 3 else width), "the key")
    require_shape(v, (*leading, last), "the value")
    return batch, queries, keys, width, last if k.rank == 4 else head_size(last, heads, "the value's size")


@microsoft(
    "GroupQueryAttention",
    ignores="scale softcap causal local_window_size rotary_interleaved smooth_softmax qk_output "
    "qk_norm_epsilon q_norm_epsilon k_norm_epsilon",
    flops=lambda y, *inputs, **_: 4 * y.numel * (y.shape[1] + (0 if inputs[3] is None else inputs[3].shape[2])),
)
def group_query_attention(
    q: Tensor,
    k: Tensor | None = None,
    v: Tensor | None = None,
    past_key: Tensor | None = None,
    past_value: Tensor | None = None,
    last_positions: Tensor | None = None,
    total_length: Tensor | None = None,
    cos: Tensor | None = None,
    sin: Tensor | None = None,
    positions: Tensor | None = None,
    bias: Tensor | None = None,
    sink: Tensor | None = None,
    *others: Tensor | None,
    num_heads: int,
    kv_num_heads: int,
    do_rotary: int = 0,
) -> list[Tensor]:
    if last_positions is None or total_length is None or (k is None) != (v is None):
        refuse("shape", "`seqlens_k` and `total_sequence_length` are needed, and a key needs a value")
    if any(others):
        doubt("not-followed", "the inputs after `head_sink` are not checked")
    dtype, (batch, length, hidden) = float_dtype(q, k, v, cos, sin, bias), sizes(q, 3, "the query")
    require_groups(num_heads, kv_num_heads)
    width = head_size(hidden, num_heads + (2 * kv_num_heads if k is None else 0))
    multiple = 16 if cos else 8
    require(width % multiple == 0, "heads", "the head size must be a multiple of {}, not {}", multiple, width)
    for each, what in ((k, "the key"), (v, "the value")):
        require_shape(each, (batch, length, kv_num_heads * width), what)
    past = _past_length(past_key, past_value, batch, kv_num_heads, width)
    total = size_in(total_length, "`total_sequence_length`")
    require(total >= length, "shape", "a total length of {} is less than the {} new positions", total, length)
    template = "{} new positions after a past need a batch of 1, not {}"
    require(implies((length > 1) & (total != length), batch == 1), "batch", template, length, batch)
    template = "a total length of {} is not a past of {} and {} new positions, nor does it fit in that past"
    require((total == past + length) | (total <= past), "shape", template, total, past, length)
    room = settle(maximum(total, past))
    require(last_positions.numel == batch, "shape", "`seqlens_k` is {} for a batch of {}", last_positions, batch)
    require_indices(last_positions, room, negative=False)
    if do_rotary:
        _require_rotation(cos, sin, width, total)
        if positions is not None and cos is not None:
            require_shape(positions, (batch, length), "`position_ids`")
            _require_positions(positions, cos.shape[0], is_prompt=total == length)
    _require_bias(bias, batch, num_heads, length, total)
    require_shape(sink, (num_heads,), "`head_sink`")
    _note_empty(q)
    present = Tensor((batch, kv_num_heads, room, width), (past_key or q).dtype)
    scores = Tensor((batch, num_heads, length, total), dtype)
    return [Tensor((batch, length, num_heads * width), dtype), present, present, scores]


def _require_positions(positions: Tensor, rows: Size, is_prompt: Truth) -> None:
    """For a first prompt the kernel reads only the first position, and counts on from it."""
    batch, length = positions.shape
    require_indices(positions, rows, negative=False, only_if=negate(is_prompt))
    first = sliced(positions, {0: Span(0, minimum(batch, 1)), 1: Span(0, minimum(length, 1))})
    first.name, first.from_data = positions.name, positions.from_data
    require_indices(first, rows - length + 1, negative=False, only_if=is_prompt)


def _require_rotation(cos: Tensor | None, sin: Tensor | None, width: Size, total: Size) -> None:
    if cos is None or sin is None:
        refuse("attribute", "`do_rotary` needs the tables of cosines and sines")
    rows, half = sizes(cos, 2, "the table of cosines")
    require_shape(sin, cos.shape, "the table of sines")
    require((2 * half <= width) & (half % 8 == 0), "heads", "a table of {} does not fit heads of {}", cos, width)
    require(total <= rows, "index", "{} positions are more than the {} rows of the rotary tables", total, rows)


@microsoft("RotaryEmbedding", ignores="interleaved scale", flops=per_output(3))
def rotary_embedding(
    x: Tensor,
    positions: Tensor,
    cos: Tensor,
    sin: Tensor,
    *,
    num_heads: int = 0,
    rotary_embedding_dim: int = 0,
    is_packed_batching: int = 0,
) -> Tensor:
    require_rank(x, 3, 4)
    batch, length, (rows, half) = x.shape[0], x.shape[-2], sizes(cos, 2, "the table of cosines")
    require_shape(sin, cos.shape, "the table of sines")
    template = "tables of {} do not rotate the heads of {}"
    if rotary_embedding_dim:
        width = x.shape[3] if x.rank == 4 else head_size(x.shape[2], num_heads)
        fits = (rotary_embedding_dim <= width) & one_of(2 * half, (width, rotary_embedding_dim))
    else:
        fits = (half >= 1) & (x.shape[3] == 2 * half if x.rank == 4 else x.shape[2] % maximum(2 * half, 1) == 0)
    require(fits, "heads", template, cos, x)
    if not is_packed_batching:
        require(length <= rows, "index", "{} positions are more than the {} rows of the rotary tables", length, rows)
    require_dtype(positions.dtype, [DType.I64], "`position_ids`")
    if positions.rank < 2:
        require_single(positions, "the first position")
    else:
        require_shape(positions, (batch, length), "`position_ids`")
    require_indices(positions, rows if positions.rank == 2 else rows - length + 1, negative=False)
    return Tensor(x.shape, float_dtype(x, cos, sin))
