"""ONNX Runtime's mixtures of experts, with plain and with quantised weights."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from shapez3.dialects.onnx.checks import float_dtype, require_positive, require_shape, require_word
from shapez3.dialects.onnx.microsoft.weights import require_bits, require_block_size
from shapez3.dialects.onnx.rule_table import rule
from shapez3.dialects.onnx.runtime import no_kernel_if
from shapez3.shape_rules.axes import require_rank, sizes
from shapez3.symbolic import Size, ceildiv, maximum, product
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Tensor
from shapez3.trace.tracer import branch, doubt, refuse, require

microsoft = partial(rule, domain="com.microsoft")
_FP4 = ("fp4", "nvfp4")
_ARITHMETIC = "activation_alpha activation_beta swiglu_limit normalize_routing_weights"


class Layer(NamedTuple):
    """One projection, for all the experts."""

    weight: Tensor | None
    bias: Tensor | None
    scales: Tensor | None = None
    zero_points: Tensor | None = None
    bits: int = 8  # of a weight, of which each element holds 8 bits' worth


class Mixing(NamedTuple):
    k: int
    activation: str
    fusion: int
    is_sparse: bool
    limits_after: bool
    block_size: int = 0


def _require_mixing(mixing: Mixing) -> None:
    require_positive(mixing.k, "k")
    require_word(mixing.activation, "relu gelu silu identity swiglu", "activation_type")
    require(not mixing.is_sparse or mixing.k == 2, "attribute", "`use_sparse_mixer` needs `k=2`")
    is_apart = mixing.activation == "swiglu" and mixing.fusion != 1
    no_kernel_if(is_apart, "has SwiGLU only with `swiglu_fusion=1`", at_load=True)
    no_kernel_if(mixing.limits_after, "has no `swiglu_limit_after_activation`", at_load=True)


def _require_layer(layer: Layer, shape: Sequence[Size], is_turned: bool, block_size: int, name: str) -> None:
    """`shape` is the experts, the features that the layer gives, and those that it takes."""
    experts, gives, takes = shape
    rows, packed = (takes, gives) if is_turned else (gives, takes)
    require(packed * layer.bits % 8 == 0, "shape", "{} weights of {} bits do not fill bytes", packed, layer.bits)
    require_shape(layer.weight, (experts, rows, packed * layer.bits // 8), f"the weight of {name}")
    require_shape(layer.bias, (experts, gives), f"the bias of {name}", "bias")
    grid = (experts, gives, ceildiv(takes, block_size)) if block_size > 0 else (experts, gives)
    has_one_block = block_size <= 0 and layer.scales is not None and layer.scales.rank == 3
    require_shape(layer.scales, (*grid, 1) if has_one_block else grid, f"the scales of {name}")
    require_shape(layer.zero_points, (*grid[:-1], ceildiv(grid[-1] * layer.bits, 8)), f"the zero points of {name}")


def _mixed(x: Tensor, router: Tensor, up: Layer, down: Layer, gate: Layer, mixing: Mixing) -> Tensor:
    if up.weight is None or down.weight is None:
        refuse("argument", "the weights of fc1 and fc2 are needed")
    require_rank(x, 2, 3)
    hidden, experts = x.shape[-1], sizes(router, 2, "the router's scores")[1]
    require_shape(router, (product(x.shape[:-1]), experts), "the router's scores")
    require(mixing.k <= experts, "attribute", "`k` is {}, but there are {} experts", mixing.k, experts)
    require(hidden >= 1, "empty", "the hidden size must be positive, not {}", hidden)
    up_rows = sizes(up.weight, 3, "the weight of fc1")[1]
    _, rows, columns = sizes(down.weight, 3, "the weight of fc2")
    require(rows * columns >= 1, "empty", "the weight of fc2 is {}, which is empty", down.weight)
    is_fused = mixing.activation == "swiglu" and mixing.fusion != 0
    # Older files list the last two axes of each weight the other way round.
    is_turned = branch((rows != hidden) | (is_fused and (columns * 8 == hidden * down.bits) & (up_rows == hidden)))
    inner = rows if is_turned else columns * 8 // down.bits
    _require_layer(up, (experts, 2 * inner if is_fused else inner, hidden), is_turned, mixing.block_size, "fc1")
    _require_layer(down, (experts, hidden, inner), is_turned, mixing.block_size, "fc2")
    _require_layer(gate, (experts, inner, hidden), is_turned, mixing.block_size, "fc3")
    require(gate.weight is not None or not any(gate[:4]), "argument", "the other inputs of fc3 need its weight")
    no_kernel_if(gate.weight is not None, "has no fc3; fuse it into fc1, with `swiglu_fusion=1`")
    return Tensor(x.shape, float_dtype(x, router))


def _prepacked(x: Tensor, router: Tensor, up: Layer, down: Layer, gate: Layer, mixing: Mixing) -> Tensor:
    """Weights in the tiles of a GPU, which the CPU reads in fewer forms."""
    is_plain = mixing.activation == "swiglu" and not mixing.is_sparse and mixing.block_size in (32, 64, 128)
    no_kernel_if(not is_plain, "takes prepacked weights only for SwiGLU, in blocks of 32, 64 or 128", at_load=True)
    y = _mixed(x, router, up, down, gate, mixing)
    for layer in (up, down):
        if is_plain and layer.weight is not None and layer.scales is not None:
            takes = layer.weight.numel * 8 // (layer.bits * maximum(product(layer.scales.shape[:2]), 1))
            tile = max(64, mixing.block_size)
            no_kernel_if(takes % tile != 0, f"takes prepacked weights only with features in multiples of {tile}")
    return y


def _flops(y: Tensor, weights: Sequence[Tensor | None], k: int, bits: int = 8) -> Size:
    return 2 * product(y.shape[:-1]) * k * sum(product(each.shape[1:]) * 8 // bits for each in weights if each)


def _quantized_flops(y: Tensor, *inputs: Tensor | None, k: int = 1, expert_weight_bits: int = 4, **_: Any) -> Size:
    return _flops(y, inputs[2:9:3], k, expert_weight_bits)


@microsoft("MoE", ignores=_ARITHMETIC, flops=lambda y, *inputs, k=1, **_: _flops(y, inputs[2::2], k))
def mixture(
    x: Tensor,
    router: Tensor,
    *others: Tensor | None,
    k: int = 1,
    activation_type: str = "relu",
    swiglu_fusion: int = 0,
    use_sparse_mixer: int = 0,
    swiglu_limit_after_activation: int = 0,
) -> Tensor:
    """The others are a weight and a bias for each of three layers."""
    given = [*others, *[None] * 6]
    up, down, gate = (Layer(given[n], given[n + 1]) for n in (0, 2, 4))
    mixing = Mixing(k, activation_type, swiglu_fusion, use_sparse_mixer == 1, bool(swiglu_limit_after_activation))
    _require_mixing(mixing)
    return _mixed(x, router, up, down, gate, mixing)


@microsoft("QMoE", ignores=f"{_ARITHMETIC} accuracy_level", flops=_quantized_flops)
def quantized_mixture(
    x: Tensor,
    router: Tensor,
    *others: Tensor | None,
    k: int = 1,
    activation_type: str = "relu",
    swiglu_fusion: int = 0,
    use_sparse_mixer: int = 0,
    swiglu_limit_after_activation: int = 0,
    block_size: int = 0,
    expert_weight_bits: int = 4,
    fc1_expert_weight_bits: int | None = None,
    fc2_expert_weight_bits: int | None = None,
    fc3_expert_weight_bits: int | None = None,
    quant_type: str = "int",
    weights_prepacked: int = -1,
) -> Tensor:
    """The others are a weight, scales and a bias for each of three layers, their zero points, and `router_weights`."""
    given, own = [*others, *[None] * 13], (fc1_expert_weight_bits, fc2_expert_weight_bits, fc3_expert_weight_bits)
    bits = [expert_weight_bits if each is None else each for each in own]
    for each in (expert_weight_bits, *bits):
        require_bits(each, 2, 3, 4, 8)
    flags = use_sparse_mixer == 1, bool(swiglu_limit_after_activation)
    mixing = Mixing(k, activation_type, swiglu_fusion, *flags, block_size)
    _require_mixing(mixing)
    require(weights_prepacked in (-1, 0, 1), "attribute", "`weights_prepacked` must be -1, 0 or 1")
    is_prepacked = weights_prepacked == 1
    has_floats = any(each.dtype.is_float for each in given[0:7:3] if each) or (is_prepacked and quant_type in _FP4)
    has_own_scales = any(each.dtype is not x.dtype for each in given[1:8:3] if each)
    no_kernel_if(has_own_scales and not has_floats, "takes scales of 8 bits only for prepacked weights of float4")
    if 3 in bits:
        is_allowed = quant_type == "int" and weights_prepacked == 0 and x.dtype is not DType.F32
        require(is_allowed, "attribute", "3 bits need integers, `weights_prepacked=0`, and an input of f16 or bf16")
    if has_floats or has_own_scales or 3 in bits:
        doubt("not-followed", "experts that are quantised to floats or to 3 bits are not checked")
        return Tensor(x.shape, x.dtype)
    no_kernel_if({*bits} != {expert_weight_bits}, "takes no layers that differ in their bits")
    if block_size:
        require_block_size(block_size)
    up, down, gate = (Layer(given[3 * n], given[3 * n + 2], given[3 * n + 1], given[9 + n], bits[n]) for n in range(3))
    require(all(each.scales for each in (up, down, gate) if each.weight), "argument", "each weight needs its scales")
    require_shape(given[12], router.shape, "`router_weights`")
    if is_prepacked and quant_type == "int" and expert_weight_bits < 8:
        no_kernel_if(any(given[9:12] + given[13:]), "takes no zero points or further scales with prepacked weights")
        return _prepacked(x, router, up, down, gate, mixing)
    no_kernel_if(x.dtype is DType.BF16, "takes bf16 only with prepacked weights")
    return _mixed(x, router, up, down, gate, mixing)
