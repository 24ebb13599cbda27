"""ONNX Runtime's Attention and MultiHeadAttention, and the checks that its attention ops share."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from shapez3.dialects.onnx.checks import float_dtype, require_shape
from shapez3.dialects.onnx.operands import require_single, size_in
from shapez3.dialects.onnx.rule_table import rule
from shapez3.dialects.onnx.runtime import no_kernel_if
from shapez3.shape_rules.attending import head_size
from shapez3.shape_rules.axes import require_rank, sizes
from shapez3.shape_rules.broadcasting import broadcast_to
from shapez3.shape_rules.contractions import inner_size
from shapez3.shape_rules.elements import require_each
from shapez3.symbolic import Size, Truth, all_of, one_of
from shapez3.trace.tensor import Tensor
from shapez3.trace.tracer import doubt, provide, refuse, require, warn

microsoft = partial(rule, domain="com.microsoft")
_SCORING = "scale mask_filter_value unidirectional"


def require_data(x: Tensor, test: Callable[[Size], Truth], need: str, *sizes: Size, only_if: Truth = True) -> None:
    """Require each element to pass a test. Where it is data that nothing bounds, a proof states the need."""
    if not require_each(
        x, test, "index", f"an element is {{}}, and the op needs one that {need}", *sizes, only_if=only_if
    ):
        provide(f"each element of {x.name} {need.format(*sizes)}")


def _require_mask(mask: Tensor | None, batch: Size, queries: Size, keys: Size, lengths: Sequence[Size]) -> None:
    """`lengths` are those that a mask of rank 1, which lists positions, may have."""
    if mask is None:
        return
    require_rank(mask, 1, 3, "the mask")
    if mask.rank == 1:
        template = "a mask of positions must have one of the lengths {}, but is {}"
        require(one_of(mask.shape[0], lengths), "shape", template, tuple(lengths), mask)
    else:
        require_shape(mask, (batch, keys) if mask.rank == 2 else (batch, queries, keys), "the mask")


def require_bias(bias: Tensor | None, batch: Size, heads: Size, queries: Size, keys: Size) -> None:
    if bias is not None:
        leading = sizes(bias, 4, "the attention bias")[:2]
        broadcast_to(leading, (batch, heads), "the attention bias")
        require_shape(bias, (*leading, queries, keys), "the attention bias")


def past_length_of(key: Tensor | None, value: Tensor | None, batch: Size, heads: Size, width: Size) -> Size:
    if key is None and value is None:
        return 0
    if key is None or value is None:
        refuse("shape", "a past key and a past value must be given together")
    length = sizes(key, 4, "the past key")[2]
    require_shape(key, (batch, heads, length, width), "the past key")
    require_shape(value, (batch, heads, length, width), "the past value")
    return length


def _projected_flops(y: Tensor, x: Tensor, w: Tensor, past: Tensor | None) -> Size:
    batch, length, _ = x.shape
    keys = length + (0 if past is None else past.shape[3])
    return 2 * x.numel * w.shape[1] + batch * length * keys * (w.shape[1] + y.shape[2])


@microsoft(
    "Attention",
    ignores=f"{_SCORING} rotary_embedding_dim",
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
    do_rotary: int = 0,
    wanted: Sequence[bool],
) -> list[Tensor]:
    no_kernel_if(do_rotary == 1, "has no `do_rotary` in Attention; use RotaryEmbedding and MultiHeadAttention")
    (batch, length, features), (takes, gives) = sizes(x, 3), sizes(w, 2, "the weight")
    inner_size(features, takes)
    require_shape(b, (gives,), "the bias", "bias")
    parts = tuple(qkv_hidden_sizes) or (gives // 3,) * 3
    fits = len(parts) == 3 and (sum(parts) == gives) & (parts[0] == parts[1])
    require(fits, "heads", "the weight's {} columns do not split into queries, keys and values of {}", gives, parts)
    require(all_of(part >= 1 for part in parts), "heads", "queries, keys and values of {} are empty", parts)
    width, value_width = head_size(parts[0], num_heads), head_size(parts[2], num_heads)
    total = length
    if past is not None:
        require(width == value_width, "heads", "a past needs keys and values of one size, not {}", parts[1:])
        total += sizes(past, 5, "the past")[3]
        require_shape(past, (2, batch, num_heads, past.shape[3], width), "the past")
        require(any(wanted[1:]), "argument", "a node with a past must have the output `present`")
        require(bias is None, "argument", "a past and an attention bias cannot be given together")
        if past_present_share_buffer:
            no_kernel_if(True, "has no `past_present_share_buffer` in Attention")
            doubt("not-followed", "a past that shares its buffer with the present is not checked")
            return [Tensor((batch, length, parts[2]), x.dtype), Tensor(past.shape, x.dtype)]
    if mask is not None and mask.rank == 2:
        # One column stands for no mask.
        rows, columns = mask.shape
        fits = ((rows == batch) & (columns == total)) | (one_of(rows, (1, batch)) & (columns == 1))
        require(fits, "shape", "the mask must be {}, but is {}", (batch, total), mask)
    else:
        _require_mask(mask, batch, length, total, (batch, 2 * batch, 3 * batch + 2))
        if mask is not None and mask.rank == 1:
            require_data(mask, lambda position: position >= 0, "is not negative")
    require_bias(bias, batch, num_heads, length, total)
    return [Tensor((batch, length, parts[2]), x.dtype), Tensor((2, batch, num_heads, total, value_width), x.dtype)]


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
    wanted: Sequence[bool],
) -> list[Tensor]:
    shared = past_present_share_buffer
    results = attention(x, w, b, mask, past, num_heads=num_heads, past_present_share_buffer=shared, wanted=wanted)
    no_kernel_if(x.shape[0] == 0, "ends the process on an empty batch")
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
    wanted: Sequence[bool],
) -> list[Tensor]:
    dtype = float_dtype(q, k, v, b, bias, past_key, past_value)
    batch, queries, keys, width, value_width = _multi_head_sizes(q, k, v, num_heads)
    require_shape(b, (num_heads * (2 * width + value_width),), "the bias", "bias")
    past = past_length_of(past_key, past_value, batch, num_heads, width)
    total = room = past + keys
    if beams is not None:
        entries, each, steps = sizes(beams, 3, "`cache_indirection`")
        fits = (each >= 1) & (entries * each == batch) & ((past == 0) | (steps == past))
        require(fits, "shape", "`cache_indirection` is {}, for a batch of {} and a past of {}", beams, batch, past)
    if past_key is not None and past_length is not None:
        # The past is a buffer of a fixed length, of which a part is in use.
        require(sum(wanted[1:3]) == 2, "argument", "`past_sequence_length` needs the present key and value")
        used = size_in(past_length, "`past_sequence_length`")
        total, room = used + keys, past
        template = "a buffer of {} positions does not hold a past of {} and {} new ones"
        require((used >= 0) & (used < room) & (total <= room), "shape", template, room, used, keys)
        if beams is not None:
            doubt("not-followed", "a beam search in a shared buffer is not checked")
    if past_key is not None:
        template = "a past needs keys and values of one head size, not {} and {}"
        require(width == value_width, "heads", template, width, value_width)
        if sum(wanted[1:3]) < 2:
            warn("runtime-only", "with a past but not both present outputs, ONNX Runtime reads beyond the new keys")
            no_kernel_if(keys == 0, "ends the process on a past with no new keys and no present")
    _require_mask(mask, batch, queries, total, (batch, 3 * batch + 2))
    require_bias(bias, batch, num_heads, queries, total)
    present = [Tensor((batch, num_heads, room, last), dtype) for last in (width, value_width)]
    scores = Tensor((batch, num_heads, queries, total), dtype)
    return [Tensor((batch, queries, num_heads * value_width), dtype), *present, scores]


def _multi_head_sizes(q: Tensor, k: Tensor | None, v: Tensor | None, heads: int) -> tuple[Size, ...]:
    """The batch, the numbers of queries and of keys, and the head sizes of the keys and of the values."""
    if k is None:
        batch, length, *_, width = sizes(q, 5, "a query that holds the key and the value")
        require_shape(q, (batch, length, heads, 3, width), "a query that holds the key and the value")
        no_kernel_if(True, "takes no query that holds the key and the value")
        return batch, length, length, width, width
    batch, queries, hidden = sizes(q, 3, "the query")
    width = head_size(hidden, heads)
    if v is None:
        keys = sizes(k, 5, "a key that holds the value")[1]
        require_shape(k, (batch, keys, heads, 2, width), "a key that holds the value")
        no_kernel_if(True, "takes no key that holds the value")
        return batch, queries, keys, width, width
    require_rank(k, 3, 4, "the key")
    keys, last = k.shape[-2], sizes(v, k.rank, "the value")[-1]
    leading = (batch, keys) if k.rank == 3 else (batch, heads, keys)
    require_shape(k, (*leading, hidden if k.rank == 3 else width), "the key")
    require_shape(v, (*leading, last if k.rank == 3 else width), "the value")
    return batch, queries, keys, width, last if k.rank == 4 else head_size(last, heads, "the value's size")
