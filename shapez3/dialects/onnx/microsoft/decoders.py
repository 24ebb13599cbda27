"""The ops of ONNX Runtime's decoders: GroupQueryAttention, with its cache of keys and values, and RotaryEmbedding."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from shapez3.dialects.onnx.checks import BYTES, float_dtype, require_shape, require_word
from shapez3.dialects.onnx.microsoft.attention import past_length_of, require_bias, require_data
from shapez3.dialects.onnx.operands import require_single, size_in
from shapez3.dialects.onnx.rule_table import per_output, rule
from shapez3.dialects.onnx.runtime import no_kernel_if
from shapez3.dialects.promotion import require_dtype
from shapez3.shape_rules.attending import head_size, require_groups
from shapez3.shape_rules.axes import require_rank, sizes
from shapez3.shape_rules.indices import require_indices
from shapez3.shape_rules.reshaping import reshaped
from shapez3.shape_rules.slicing import sliced
from shapez3.shape_rules.views import Span
from shapez3.symbolic import Size, Truth, all_of, maximum, minimum, negate, one_of
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Formula, Tensor
from shapez3.trace.tracer import refuse, require, settle

microsoft = partial(rule, domain="com.microsoft")
_TOO_FEW_ROWS = "{} positions are more than the {} rows of the rotary tables"


@microsoft(
    "GroupQueryAttention",
    ignores="scale softcap rotary_interleaved smooth_softmax qk_norm_epsilon q_norm_epsilon k_norm_epsilon",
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
    k_scale: Tensor | None = None,
    v_scale: Tensor | None = None,
    q_norm: Tensor | None = None,
    k_norm: Tensor | None = None,
    query_lengths: Tensor | None = None,
    *,
    num_heads: int,
    kv_num_heads: int,
    do_rotary: int = 0,
    causal: int = 1,
    local_window_size: int = -1,
    sliding_window_cache: int = 0,
    qk_output: int = 0,
    k_quant_type: str = "NONE",
    v_quant_type: str = "NONE",
    kv_cache_bit_width: int = 0,
    wanted: Sequence[bool],
) -> list[Tensor]:
    if last_positions is None or total_length is None:
        refuse("shape", "`seqlens_k` and `total_sequence_length` are needed")
    slides, bits = sliding_window_cache == 1, kv_cache_bit_width
    _require_modes(causal, local_window_size, slides, qk_output, wanted)
    dtype, (batch, length, _) = float_dtype(q, k, v, cos, sin, bias), sizes(q, 3, "the query")
    require(length >= 1, "empty", "the query {} has no positions", q)
    no_kernel_if(batch == 0, "ends the process on an empty batch")
    width, new = _heads(q, k, v, num_heads, kv_num_heads, multiple=16 if cos else 8)
    _require_quantization((k_quant_type, v_quant_type), (k_scale, v_scale), bits, kv_num_heads * width)
    require(not bits or any(wanted[1:3]), "argument", "a quantised cache needs the present key and value")
    stored, cache_dtype = width // 2 if bits == 4 else width, (past_key or q).dtype
    require_dtype(cache_dtype, BYTES if bits else [dtype], "the cache")
    past = past_length_of(past_key, past_value, batch, kv_num_heads, stored)
    # With no new keys, the cache is another layer's.
    may_share = past_key is not None and not slides and query_lengths is None
    require((new == length) | (may_share and new == 0), "shape", "there are {} keys for {} queries", new, length)

    total = size_in(total_length, "`total_sequence_length`")
    require(total >= 1, "shape", "the total length must be positive, not {}", total)
    require_rank(last_positions, 1, what="`seqlens_k`")
    fits = (last_positions.numel == batch) & all_of(one_of(size, (1, batch)) for size in last_positions.shape)
    require(fits, "shape", "`seqlens_k` is {} for a batch of {}", last_positions, batch)
    if slides:
        _require_window(past_key, local_window_size, width, bits)
    else:
        require(total >= new, "shape", "a total length of {} is less than the {} new positions", total, new)
    room = past if slides else settle(maximum(total, past))
    is_prompt = query_lengths is None and total == length
    if query_lengths is None:
        if not slides:
            template = "a total length of {} is not a past of {} and {} new positions, nor does it fit in that past"
            require((total == past + new) | (total <= past), "shape", template, total, past, new)
        template = "{} new positions after a past need a batch of 1, not {}"
        require(is_prompt | (length <= 1) | (batch == 1), "batch", template, length, batch)
    else:
        require(causal == 1 and past_key is not None, "argument", "`query_seqlens` needs a past, and `causal=1`")
        require(any(wanted[1:3]), "argument", "`query_seqlens` needs the present key and value")
    _require_rotation(cos, sin, width, total)
    if positions is not None:
        rows, columns = sizes(positions, 2, "`position_ids`")
        template = "`position_ids` must be at least {}, with as many rows, but is {}"
        require((rows == batch) & (columns >= length), "shape", template, (batch, length), positions)
    require_bias(bias, batch, num_heads, length, total)
    require_shape(sink, (num_heads,), "`head_sink`")
    _require_norms(q_norm, k_norm, width)

    if query_lengths is not None:
        _require_chunks(query_lengths, last_positions, length, total, None if slides else (past, room))
    else:
        if not slides:
            require_indices(last_positions, room, negative=False)
        has_past = slides or negate(is_prompt)
        require_data(last_positions, lambda last: last >= length - 1, "is at least {}", length - 1, only_if=has_past)
    if do_rotary == 1:
        if cos is None:
            refuse("attribute", "`do_rotary` needs the tables of cosines and sines")
        require_indices(last_positions, cos.shape[0], negative=False)
        if positions is not None:
            _require_positions(positions, cos.shape[0], length, is_prompt)
    present = Tensor((batch, kv_num_heads, room, stored), cache_dtype)
    scores = Tensor((batch, num_heads, length, total), dtype)
    return [Tensor((batch, length, num_heads * width), dtype), present, present, scores]


def _require_modes(causal: int, window: int, slides: bool, qk_output: int, wanted: Sequence[bool]) -> None:
    require(causal in (0, 1), "attribute", "`causal` must be 0 or 1, not {}", causal)
    require(causal == 1 or window == -1, "attribute", "`local_window_size` needs `causal=1`")
    require(qk_output in (0, 1, 2), "attribute", "`qk_output` must be 0, 1 or 2, not {}", qk_output)
    require(bool(qk_output) == any(wanted[3:]), "attribute", "`qk_output` and the fourth output go together")
    require(sum(wanted[1:3]) != 1, "argument", "the present key and the present value go together")
    if slides:
        require(window >= 1, "attribute", "`sliding_window_cache` needs a positive `local_window_size`")
        require(any(wanted[1:3]), "argument", "`sliding_window_cache` needs the present key and value")
        no_kernel_if(qk_output != 0, "has no `qk_output` with `sliding_window_cache`")


def _heads(q: Tensor, k: Tensor | None, v: Tensor | None, heads: int, shared: int, multiple: int) -> tuple[Size, Size]:
    """The head size, and the number of new keys. With no key, the query holds the key and the value."""
    require((k is None) == (v is None), "shape", "a key and a value must be given together")
    require_groups(heads, shared)
    width = head_size(q.shape[2], heads + (2 * shared if k is None else 0))
    fits = (width % multiple == 0) & (width >= 1)
    require(fits, "heads", "the head size must be a positive multiple of {}, not {}", multiple, width)
    new = sizes(k or q, 3, "the key")[1]
    for each, what in ((k, "the key"), (v, "the value")):
        require_shape(each, (q.shape[0], new, shared * width), what)
    return width, new


def _require_quantization(kinds: Sequence[str], scales: Sequence[Tensor | None], bits: int, channels: Size) -> None:
    """The kinds and the scales are those of the cached keys and values."""
    no_kernel_if(kinds[0].upper() != kinds[1].upper(), "quantises the cached keys and values in one way only")
    for kind, scale in zip(map(str.upper, kinds), scales):
        require_word(kind, "NONE PER_TENSOR PER_CHANNEL", "k_quant_type` or `v_quant_type")
        if kind != "NONE":
            if scale is None:
                refuse("argument", "a quantised cache needs `k_scale` and `v_scale`")
            count = 1 if kind == "PER_TENSOR" else channels
            require(scale.numel == count, "shape", "a scale of the cache must have {} elements: {}", count, scale)
    allowed = (0,) if {*map(str.upper, kinds)} == {"NONE"} else (4, 8)
    require(bits in allowed, "attribute", "`kv_cache_bit_width` must be one of {} here, not {}", allowed, bits)


def _require_window(past_key: Tensor | None, window: int, width: Size, bits: int) -> None:
    if past_key is None:
        refuse("argument", "`sliding_window_cache` needs a past")
    capacity = past_key.shape[2]
    require(capacity >= window, "shape", "a cache of {} positions cannot hold a window of {}", capacity, window)
    if bits:
        template = "a sliding cache of {} bits needs a head size that is a multiple of {}, not {}"
        require(width % (128 // bits) == 0, "heads", template, bits, 128 // bits, width)


def _require_chunks(
    counts: Tensor, last_positions: Tensor, length: Size, total: Size, cache: tuple[Size, Size] | None
) -> None:
    """Each row has `counts` real queries, then padding. `cache` is the past and present lengths, unless it slides."""
    require_shape(counts, (last_positions.numel,), "`query_seqlens`")
    require_indices(last_positions, total, negative=False)
    require_indices(counts, length + 1, negative=False)
    ends = reshaped(last_positions, counts.shape)
    cached = Tensor(counts.shape, DType.I32, Formula(lambda p, at: p.element(ends, at) + 1 - p.element(counts, at)))
    cached.name, cached.from_data = "seqlens_k + 1 - query_seqlens", counts.from_data or last_positions.from_data
    require_data(cached, lambda count: count >= 0, "is not negative")
    if cache is not None:
        most = minimum(cache[0], cache[1] - length)
        require_data(cached, lambda count: count <= most, "is at most {}", most)


def _require_norms(q_norm: Tensor | None, k_norm: Tensor | None, width: Size) -> None:
    require((q_norm is None) == (k_norm is None), "argument", "`q_norm_weight` and `k_norm_weight` go together")
    for each in (q_norm, k_norm):
        require_shape(each, (width,), "the weight of a head's norm")
    no_kernel_if(q_norm is not None, "has no `q_norm_weight` or `k_norm_weight`")


def _require_positions(positions: Tensor, rows: Size, length: Size, is_prompt: Truth) -> None:
    """For a first prompt the kernel reads only the first position, and counts on from it."""
    require_indices(positions, rows, negative=False, only_if=negate(is_prompt))
    first = sliced(positions, {0: Span(0, minimum(positions.shape[0], 1)), 1: Span(0, minimum(length, 1))})
    first = positions.derive(first.shape, content=first.content)
    require_indices(first, rows - length + 1, negative=False, only_if=is_prompt)


def _require_rotation(cos: Tensor | None, sin: Tensor | None, width: Size, total: Size) -> None:
    require((cos is None) == (sin is None), "argument", "the tables of cosines and sines must be given together")
    if cos is not None:
        rows, half = sizes(cos, 2, "the table of cosines")
        require_shape(sin, cos.shape, "the table of sines")
        require((2 * half <= width) & (half % 8 == 0), "heads", "a table of {} does not fit heads of {}", cos, width)
        require(total <= rows, "index", _TOO_FEW_ROWS, total, rows)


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
    rotated = rotary_embedding_dim
    require(min(num_heads, rotated) >= 0, "attribute", "`num_heads` and `rotary_embedding_dim` must not be negative")
    require(num_heads > 0 or not rotated, "attribute", "`rotary_embedding_dim` needs `num_heads`")
    require_rank(x, 3, 4)
    batch, length, (rows, half) = x.shape[0], x.shape[-2], sizes(cos, 2, "the table of cosines")
    require_shape(sin, cos.shape, "the table of sines")
    if x.rank == 4 or num_heads:
        width = x.shape[3] if x.rank == 4 else head_size(x.shape[2], num_heads)
        fits = (rotated <= width) & one_of(half, (width // 2, rotated // 2) if rotated else (width // 2,))
    else:
        fits = (half >= 1) & (x.shape[2] % maximum(2 * half, 1) == 0)
    require(fits, "heads", "tables of {} do not rotate the heads of {}", cos, x)
    if is_packed_batching != 1:
        require(length <= rows, "index", _TOO_FEW_ROWS, length, rows)
    if positions.rank < 2:
        require_single(positions, "the first position")
    else:
        require_shape(positions, (batch, length), "`position_ids`")
    require_indices(positions, rows if positions.rank == 2 else rows - length + 1, negative=False)
    return Tensor(x.shape, float_dtype(x, cos, sin))
