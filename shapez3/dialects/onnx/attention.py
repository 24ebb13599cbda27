"""Attention, rotary embeddings and the ops that keep a decoder's state."""

from __future__ import annotations

from shapez3.dialects.onnx.checks import float_dtype, require_shape, require_word
from shapez3.dialects.onnx.rule_table import free, per_output, rule
from shapez3.dialects.onnx.runtime import lets_through, no_kernel_if
from shapez3.dialects.promotion import same_dtype
from shapez3.shape_rules.axes import agreed, axis_of, replaced, require_rank, sizes
from shapez3.shape_rules.broadcasting import broadcast_to
from shapez3.shape_rules.indices import require_indices
from shapez3.shape_rules.windows import extent, require_window
from shapez3.symbolic import Size, all_of
from shapez3.trace.tensor import Shape, Tensor
from shapez3.trace.tracer import refuse, require


def _by_head(x: Tensor, heads: int, what: str) -> Shape:
    """`[batch, heads, length, head size]`, of a tensor that is so already or has its heads packed in the last axis."""
    require_rank(x, 3, 4, what)
    if x.rank == 4:
        return x.shape
    batch, length, hidden = x.shape
    require(heads >= 1, "heads", "{} has rank 3, so its number of heads must be given", what)
    require(hidden % heads == 0, "heads", "{} has {} features, which do not divide into {} heads", what, hidden, heads)
    return batch, heads, length, hidden // heads


def _require_shared(heads: Size, shared: Size) -> None:
    template = "{} heads cannot share {} heads of the keys"
    require(shared >= 1, "heads", template, heads, shared)
    require(heads % shared == 0, "heads", template, heads, shared)


def _require_mask(mask: Tensor, scores: Shape, has_lengths: bool, opset: int) -> None:
    """The spec stretches a mask over the queries and pads it over the keys. ONNX Runtime does so from opset 25."""
    require_rank(mask, 1 if opset >= 25 else 2, 4, "the mask")
    broadcast_to(mask.shape[:-1], scores[:-1], "the mask")
    template = "the mask covers {} {}, but there are {}"
    covered, keys = mask.shape[-1], scores[-1]
    if opset >= 25 or has_lengths:
        hint = lets_through("cuts the mask") if opset >= 25 else None
        require(covered <= keys, "broadcast", template, covered, "keys", keys, hint=hint)
        no_kernel_if(opset < 25 and covered < keys, "takes no mask that is shorter than a padded cache")
    else:
        require(covered == keys, "broadcast", template, covered, "keys", keys)
    if opset < 25:
        require(mask.shape[-2] == scores[-2], "broadcast", template, mask.shape[-2], "queries", scores[-2])


def _attention_flops(y: Tensor, q: Tensor, k: Tensor, v: Tensor, *rest: Tensor | None, **attributes: int) -> Size:
    past = rest[1]
    return 2 * (q.numel + y.numel) * (k.shape[-2] + (0 if past is None else past.shape[2]))


@rule(
    "Attention",
    since=23,
    ignores="is_causal scale softcap softmax_precision qk_matmul_output_mode left_window_size right_window_size",
    flops=_attention_flops,
)
def attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    mask: Tensor | None = None,
    past_key: Tensor | None = None,
    past_value: Tensor | None = None,
    lengths: Tensor | None = None,
    *,
    q_num_heads: int = 0,
    kv_num_heads: int = 0,
    opset: int,
    wanted: list[bool],
) -> list[Tensor]:
    float_dtype(q, k, past_key)
    drops_present = past_key is not None and wanted[1:3] != [True, True]
    no_kernel_if(opset < 25 and drops_present, "needs both present outputs when it is given a past")
    float_dtype(v, past_value)
    if not q.rank == k.rank == v.rank:
        refuse("rank", "the query, the key and the value differ in rank: {}, {} and {}", q, k, v)
    batch, heads, queries, width = _by_head(q, q_num_heads, "the query")
    key_batch, shared, keys, key_width = _by_head(k, kv_num_heads, "the key")
    for own, given in ((heads, q_num_heads), (shared, kv_num_heads)):
        require(not given or own == given, "heads", "an attribute names {} heads, but there are {}", given, own)
    *leading, value_width = _by_head(v, kv_num_heads, "the value")
    batch = agreed(batch, key_batch, "batch", "the query and the key have batches of {} and {}")
    width = agreed(width, key_width, "inner", "the heads of the query and the key have sizes {} and {}")
    matches = all_of(own == size for own, size in zip(leading, (batch, shared, keys)))
    require(matches, "shape", "the key and the value differ in batch, heads or length: {} and {}", k, v)
    _require_shared(heads, shared)
    filled = all_of(size >= 1 for size in (batch, heads, queries, keys, width, value_width))
    require(filled, "empty", "the query, the key and the value must not be empty: {}, {} and {}", q, k, v)
    total = keys
    if past_key is not None and past_value is not None:
        past = sizes(past_key, 4, "the past key")[2]
        require_shape(past_key, (batch, shared, past, width), "the past key")
        require_shape(past_value, (batch, shared, past, value_width), "the past value")
        total += past
    elif past_key or past_value:
        refuse("shape", "a past key and a past value must be given together")
    if lengths is not None:
        require(past_key is None, "shape", "`nonpad_kv_seqlen` cannot be given with a past")
        require_shape(lengths, (batch,), "`nonpad_kv_seqlen`")
        require_indices(lengths, total + 1, negative=False)
    if mask is not None:
        _require_mask(mask, (batch, heads, queries, total), lengths is not None, opset)
    return [
        Tensor((batch, heads, queries, value_width) if q.rank == 4 else (batch, queries, heads * value_width), q.dtype),
        Tensor((batch, shared, total, width), k.dtype),
        Tensor((batch, shared, total, value_width), v.dtype),
        Tensor((batch, heads, queries, total), q.dtype),
    ]


@rule("RotaryEmbedding", since=23, ignores="interleaved", flops=per_output(3))
def rotary_embedding(
    x: Tensor,
    cos: Tensor,
    sin: Tensor,
    positions: Tensor | None = None,
    *,
    num_heads: int = 0,
    rotary_embedding_dim: int = 0,
) -> Tensor:
    batch, _, length, width = _by_head(x, num_heads, "the input")
    rotated = rotary_embedding_dim or width
    template = "{} features cannot be rotated in pairs, in a head of {}"
    require((rotated >= 0) & (rotated <= width), "heads", template, rotated, width)
    require(rotated % 2 == 0, "heads", template, rotated, width, hint=lets_through("leaves the last feature out"))
    if positions is None:
        require_shape(cos, (batch, length, rotated // 2), "the table of cosines")
    else:
        rows = sizes(cos, 2, "the table of cosines")[0]
        require_shape(cos, (rows, rotated // 2), "the table of cosines")
        require_shape(positions, (batch, length), "`position_ids`")
        require_indices(positions, rows, negative=False)
        require(length <= rows, "index", "there are {} positions, but the tables have {} rows", length, rows)
    require_shape(sin, cos.shape, "the table of sines")
    return Tensor(x.shape, float_dtype(x, cos, sin))


@rule("TensorScatter", since=24, flops=free)
def tensor_scatter(
    cache: Tensor, update: Tensor, starts: Tensor | None = None, *, axis: int = -2, mode: str = "linear"
) -> Tensor:
    require_word(mode, "linear circular", "mode")
    axis = axis_of(axis, cache.rank)
    require(axis != 0, "axis", "the sequence axis cannot be the batch axis")
    room, length = cache.shape[axis], sizes(update, cache.rank, "the update")[axis]
    require_shape(update, replaced(cache.shape, axis, length), "the update")
    require(length <= room, "index", "an update of {} positions does not fit a cache of {}", length, room)
    if starts is not None:
        require_shape(starts, cache.shape[:1], "`write_indices`")
        require_indices(starts, room - length + 1 if mode == "linear" else 2**63, negative=False)
    return Tensor(cache.shape, same_dtype(cache, update))


def _causal_flops(y: Tensor, x: Tensor, w: Tensor, b: Tensor | None, *rest: object, **attributes: object) -> Size:
    return y.numel * (2 * w.shape[2] + (b is not None))


@rule("CausalConvWithState", since=27, flops=_causal_flops)
def causal_conv_with_state(
    x: Tensor,
    w: Tensor,
    b: Tensor | None = None,
    past: Tensor | None = None,
    *,
    dilation: int = 1,
    activation: str = "none",
) -> list[Tensor]:
    require_word(activation, "none silu swish", "activation")
    dtype, (batch, channels, _), kernel = float_dtype(x, w, b, past), sizes(x, 3), sizes(w, 3, "the weight")[2]
    require_window(kernel, 1, dilation)
    require_shape(w, (channels, 1, kernel), "the weight", "channels")
    require_shape(b, (channels,), "the bias", "bias")
    state = batch, channels, extent(kernel, dilation) - 1
    require_shape(past, state, "the past state")
    return [Tensor(x.shape, dtype), Tensor(state, dtype)]


def _require_gate(gate: Tensor | None, is_used: bool, steps: Shape, widths: tuple[Size, Size], what: str) -> None:
    require(
        (gate is not None) == is_used, "attribute", "the update rule {} {}", "needs" if is_used else "takes no", what
    )
    if gate is not None:
        width = sizes(gate, 3, what)[2]
        require_shape(gate, (*steps, width), what)
        template = "{} has {} features, but needs {} or {}"
        require((width == widths[0]) | (width == widths[1]), "shape", template, what, width, *widths)


def _linear_flops(y: Tensor, q: Tensor, k: Tensor, v: Tensor, *rest: object, **attributes: int) -> Size:
    """Each step updates the state and reads it."""
    return 2 * (v.numel + y.numel) * (k.shape[2] // attributes["kv_num_heads"])


@rule("LinearAttention", since=27, ignores="scale chunk_size", flops=_linear_flops)
def linear_attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    past: Tensor | None = None,
    decay: Tensor | None = None,
    beta: Tensor | None = None,
    *,
    q_num_heads: int,
    kv_num_heads: int,
    v_num_heads: int = 0,
    update_rule: str = "gated_delta",
) -> list[Tensor]:
    require_word(update_rule, "linear gated delta gated_delta", "update_rule")
    dtype, steps, heads = float_dtype(q, k, v, decay, beta), sizes(q, 3, "the query")[:2], v_num_heads or kv_num_heads
    require_shape(v, (*steps, sizes(v, 3, "the value")[2]), "the value")
    width, value_width = _by_head(q, q_num_heads, "the query")[3], _by_head(v, heads, "the value")[3]
    require_shape(k, (*steps, kv_num_heads * width), "the key")
    require((width >= 1) & (value_width >= 1), "empty", "the heads are empty in {} or {}", q, v)
    _require_shared(v_num_heads or q_num_heads, kv_num_heads)
    template = "with `v_num_heads`, the query and the key need equally many heads, not {} and {}"
    require(not v_num_heads or q_num_heads == kv_num_heads, "heads", template, q_num_heads, kv_num_heads)
    _require_gate(decay, "gated" in update_rule, steps, (heads, heads * width), "`decay`")
    _require_gate(beta, "delta" in update_rule, steps, (heads, 1), "`beta`")
    state, kept = (heads, width, value_width), float_dtype(past or q)
    require_shape(past, (steps[0], *state), "the past state")
    y = Tensor((*steps, (v_num_heads or q_num_heads) * value_width), dtype)
    return [y, Tensor((steps[0], *state), kept), Tensor((*steps, *state), kept)]
