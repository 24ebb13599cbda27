"""ONNX Runtime's fusions of norms, activations and products."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from shapez3.dialects.onnx.checks import between, float_dtype, require_shape, require_word
from shapez3.dialects.onnx.convolution import convolved_shape
from shapez3.dialects.onnx.operands import require_single
from shapez3.dialects.onnx.rule_table import per_output, rule
from shapez3.dialects.onnx.sliding import Integers
from shapez3.shape_rules.axes import require_rank, sizes
from shapez3.shape_rules.broadcasting import broadcast, broadcast_to
from shapez3.shape_rules.contractions import gemm_shape, matmul_shape, product_flops
from shapez3.shape_rules.indices import require_indices
from shapez3.symbolic import Size, product
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Shape, Tensor
from shapez3.trace.tracer import refuse, require

microsoft = partial(rule, domain="com.microsoft")

# The attributes that each needs.
_GEMM_ACTIVATIONS = {
    **dict.fromkeys(("Relu", "Sigmoid", "Softplus", "Softsign", "Tanh"), ""),
    **dict.fromkeys(("Celu", "Elu", "LeakyRelu", "ThresholdedRelu"), "alpha"),
    **dict.fromkeys(("HardSigmoid", "ParametricSoftplus", "ScaledTanh"), "alpha beta"),
    "Selu": "alpha gamma",
}
# How many `activation_params` each takes.
_CONV_ACTIVATIONS = {"Relu": 0, "Tanh": 0, "Sigmoid": 0, "HardSwish": 0, "LeakyRelu": 1, "Clip": 2, "HardSigmoid": 2}


@microsoft("Gelu", "QuickGelu", ignores="alpha", flops=per_output(8))
def gelu(x: Tensor) -> Tensor:
    return Tensor(x.shape, float_dtype(x))


@microsoft("BiasGelu", flops=per_output(8))
def bias_gelu(x: Tensor, bias: Tensor | None = None) -> Tensor:
    require_rank(x, 1)
    require_shape(bias, x.shape[-1:], "the bias", "bias")
    return Tensor(x.shape, float_dtype(x, bias))


@microsoft("FastGelu", flops=per_output(8))
def fast_gelu(x: Tensor, bias: Tensor | None = None) -> Tensor:
    """For want of a kernel, other floats than float32 run as the op's function, whose bias broadcasts."""
    if x.dtype is DType.F32:
        return bias_gelu(x, bias)
    return Tensor(broadcast(x.shape, (bias or x).shape), float_dtype(x, bias))


def _require_norm(hidden: Size, epsilon: float) -> None:
    require(epsilon >= 0, "attribute", "`epsilon` must not be negative")
    require(hidden >= 1, "empty", "the hidden size must be positive, not {}", hidden)


@microsoft("SkipLayerNormalization", flops=per_output(8))
def skip_layer_normalization(
    x: Tensor,
    skip: Tensor,
    scale: Tensor,
    shift: Tensor | None = None,
    bias: Tensor | None = None,
    *,
    epsilon: float = 0,
) -> list[Tensor]:
    require_rank(x, 2, 3)
    _require_norm(x.shape[-1], epsilon)
    require_rank(skip, 2, x.rank, "the skip connection")
    broadcast_to(skip.shape[:-2], x.shape[:-2], "the skip connection")
    require_shape(skip, (*skip.shape[:-2], *x.shape[-2:]), "the skip connection")
    for each, what in ((scale, "the scale"), (shift, "the shift"), (bias, "the bias")):
        require_shape(each, x.shape[-1:], what, "channels")
    y, statistics = Tensor(x.shape, float_dtype(x, skip, scale, shift, bias)), Tensor((*x.shape[:-1], 1))
    return [y, statistics, statistics, y]


@microsoft("SkipSimplifiedLayerNormalization", flops=per_output(8))
def skip_rms_normalization(
    x: Tensor, skip: Tensor, scale: Tensor, bias: Tensor | None = None, *, epsilon: float = 0
) -> list[Tensor]:
    return skip_layer_normalization(x, skip, scale, None, bias, epsilon=epsilon)


@microsoft("EmbedLayerNormalization", flops=per_output(9))
def embed_layer_normalization(
    ids: Tensor,
    segments: Tensor | None = None,
    word_table: Tensor | None = None,
    position_table: Tensor | None = None,
    segment_table: Tensor | None = None,
    scale: Tensor | None = None,
    shift: Tensor | None = None,
    mask: Tensor | None = None,
    positions: Tensor | None = None,
    *,
    epsilon: float = 0,
    mask_index_type: int = 1,
    outputs: int,
) -> list[Tensor]:
    template = "the node must have the output `mask_index`, unless `mask_index_type` is 0"
    require(outputs > 1 or mask_index_type <= 0, "argument", template)
    if word_table is None or position_table is None or scale is None or (segments and not segment_table):
        refuse("shape", "an embedding table or the scale is missing")
    (batch, length), hidden = sizes(ids, 2, "the ids"), sizes(word_table, 2, "the word table")[1]
    _require_norm(hidden, epsilon)
    require_shape(segments, ids.shape, "the segment ids")
    require_shape(mask, ids.shape, "the mask")
    for table in filter(None, (position_table, segment_table)):
        require_shape(table, (sizes(table, 2, "an embedding table")[0], hidden), "an embedding table")
    for each, what in ((scale, "the scale"), (shift, "the shift")):
        require_shape(each, (hidden,), what, "channels")
    if positions is None:
        rows, template = position_table.shape[0], "{} positions are more than the {} rows of the position table"
        require((length <= rows) | (batch == 0), "index", template, length, rows)
    else:
        require_shape(positions, (sizes(positions, 2, "the position ids")[0], length), "the position ids")
        broadcast_to(positions.shape, ids.shape, "the position ids")
    for indices, source in ((ids, word_table), (positions, position_table), (segments, segment_table)):
        if indices is not None and source is not None:
            require_indices(indices, source.shape[0], negative=False, only_if=batch >= 1)
    y = Tensor((batch, length, hidden), word_table.dtype)
    return [y, Tensor((batch,), DType.I32, between("the length of a masked row", 0, length)), y]


@microsoft("QEmbedLayerNormalization", flops=per_output(9))
def quantized_embed_layer_normalization(ids: Tensor, *others: Tensor | None, epsilon: float = 0) -> list[Tensor]:
    """After the inputs of the plain op come five scales and five zero points; the third of each is for the segments."""
    y, lengths, _ = embed_layer_normalization(ids, *others[:7], epsilon=epsilon, outputs=2)
    for each in others[7:]:
        require_single(each, "a scale or a zero point")
    given = {each is None for each in (others[0], *others[3:4], *others[9::5])}
    require(len(given) == 1, "argument", "the segment ids, their table, its scale and its zero point go together")
    return [Tensor(y.shape), lengths]


def _turned(x: Tensor, transposed: int, batch_transposed: int) -> Shape:
    shape = x.shape
    if batch_transposed:
        require_rank(x, 3, what="an operand with its batch axes transposed")
        shape = (*shape[1:-1], shape[0], shape[-1])
    return (*shape[:-2], *shape[:-3:-1]) if transposed else shape


def _fused_flops(y: Tensor, a: Tensor, *rest: Tensor | None, **attributes: int) -> Size:
    first, last = (0 if attributes.get("transBatchA") else -2), a.shape[-1]
    return product_flops(y.shape, a.shape[first] if attributes.get("transA") and a.rank > 1 else last)


@microsoft("FusedMatMul", "TransposeMatMul", ignores="alpha", flops=_fused_flops)
def fused_matmul(
    a: Tensor, b: Tensor, *, transA: int = 0, transB: int = 0, transBatchA: int = 0, transBatchB: int = 0
) -> Tensor:
    if transBatchA or transBatchB:
        require_rank(b, a.rank, a.rank, "the second operand")
    return Tensor(matmul_shape(_turned(a, transA, transBatchA), _turned(b, transB, transBatchB)), float_dtype(a, b))


@microsoft("FusedGemm", ignores="alpha beta", flops=_fused_flops)
def fused_gemm(
    a: Tensor,
    b: Tensor,
    c: Tensor | None = None,
    *,
    transA: int = 0,
    transB: int = 0,
    activation: str = "",
    activation_alpha: float | None = None,
    activation_beta: float | None = None,
    activation_gamma: float | None = None,
) -> Tensor:
    require_word(activation, " ".join(_GEMM_ACTIVATIONS), "activation")
    given = {"alpha": activation_alpha, "beta": activation_beta, "gamma": activation_gamma}
    for name in _GEMM_ACTIVATIONS[activation].split():
        require(given[name] is not None, "attribute", "{} needs `activation_{}`", activation, name)
    shape = gemm_shape(a.shape, b.shape, None if c is None else c.shape, bool(transA), bool(transB))
    return Tensor(shape, float_dtype(a, b, c))


def fused_conv_flops(y: Tensor, x: Tensor, w: Tensor, b: Tensor | None, *_: Tensor | None, **__: object) -> Size:
    return product_flops(y.shape, product(w.shape[1:]), b is not None)


@microsoft("FusedConv", flops=fused_conv_flops)
def fused_conv(
    x: Tensor,
    w: Tensor,
    b: Tensor | None = None,
    addend: Tensor | None = None,
    *,
    group: int = 1,
    kernel_shape: Integers = None,
    strides: Integers = None,
    pads: Integers = None,
    dilations: Integers = None,
    auto_pad: str = "NOTSET",
    activation: str | None = None,
    activation_params: Sequence[float] = (),
) -> Tensor:
    if activation is not None:
        require_word(activation, " ".join(_CONV_ACTIVATIONS), "activation")
        count, template = _CONV_ACTIVATIONS[activation], "{} takes {} `activation_params`, not {}"
        require(count in (0, len(activation_params)), "attribute", template, activation, count, len(activation_params))
    shape = convolved_shape(x, w, b, group, kernel_shape, strides, pads, dilations, auto_pad)
    require_shape(addend, shape, "the addend")
    return Tensor(shape, float_dtype(x, w, b, addend))
