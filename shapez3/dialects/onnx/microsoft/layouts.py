"""`com.microsoft.nchwc`: the ops on channels in blocks, which ONNX Runtime writes at its highest level of optimisation.

A tensor keeps the shape `[N, C, H, W]`, with its channels padded to whole blocks. A block has 8 or 16 channels, by the
CPU, and a file does not say which it was made for. It is valid if one of the two suits all its nodes,
and where only one does, a proof says so.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from shapez3.dialects.onnx.checks import require_positive, require_word
from shapez3.dialects.onnx.microsoft.fusions import fused_conv, fused_conv_flops
from shapez3.dialects.onnx.pooling import global_pool, pooled
from shapez3.dialects.onnx.rule_table import free, per_input, per_output, rule
from shapez3.dialects.onnx.sliding import Integers
from shapez3.shape_rules.axes import replaced, sizes
from shapez3.symbolic import Size, Truth, ceildiv
from shapez3.trace.tensor import Tensor
from shapez3.trace.tracer import provide, require
from shapez3.trace.walk import current

nchwc = partial(rule, domain="com.microsoft.nchwc")
_CPUS = {8: "x86-64 without AVX-512", 16: "AVX-512"}


def _padded(channels: Size, block: int) -> Size:
    return block * ceildiv(channels, block)


def _require_block(suits: Callable[[int], Truth], template: str, *arguments: object) -> int:
    """Require a condition on the block, and give the smallest block that has suited every node so far."""
    memory = current().memory
    before = memory.get("channel blocks", tuple(_CPUS))
    blocks = memory["channel blocks"] = tuple(block for block in before if suits(block) is not False) or before
    require(suits(blocks[0]), "channels", f"{template}, in blocks of {{}}", *arguments, blocks[0])
    if len(blocks) == 1:
        provide(f"the CPU keeps channels in blocks of {blocks[0]} ({_CPUS[blocks[0]]})")
    return int(blocks[0])


def _require_blocked(x: Tensor) -> None:
    channels = sizes(x, 4)[1]
    _require_block(lambda block: channels % block == 0, "{} channels do not fit", channels)


@nchwc("ReorderInput", flops=free)
def reorder_input(x: Tensor, *, channels_last: int = 0) -> Tensor:
    batch, *rest = sizes(x, 4)
    channels = rest.pop(-1 if channels_last else 0)
    require(channels % 4 == 0, "channels", "the {} channels must be a multiple of 4", channels)
    block = current().memory.get("channel blocks", tuple(_CPUS))[0]
    return Tensor((batch, _padded(channels, block), *rest), x.dtype)


@nchwc("ReorderOutput", flops=free)
def reorder_output(x: Tensor, *, channels: int = 0, channels_last: int = 0) -> Tensor:
    batch, padded, *space = sizes(x, 4)
    require_positive(channels, "channels")
    _require_block(lambda block: padded == _padded(channels, block), "{} channels are not {}", padded, channels)
    return Tensor((batch, *space, channels) if channels_last else (batch, channels, *space), x.dtype)


def _is_reordered(x: Tensor) -> bool:
    return any(node.op == "ReorderInput" and node.outputs[0] is x for node in current().path.nodes if node.outputs)


@nchwc("Conv", flops=fused_conv_flops)
def conv(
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
    channels, (filters, each, *_) = sizes(x, 4)[1], sizes(w, 4, "the weight")
    takes = each * group
    require(filters * each >= 1, "empty", "the weight {} has no channels", w)
    if (channels == takes) is False and _is_reordered(x):
        # How far the input was padded shows only now, from the weight.
        _require_block(lambda block: _padded(channels, block) == takes, "{} channels are not {}", channels, takes)
        x = Tensor(replaced(x.shape, 1, takes), x.dtype)

    def suits(block: int) -> Truth:
        # A first layer reads its few channels as they are, and a depthwise one has one to a group.
        by_group = (each % block == 0) & (filters % (block * max(group, 1)) == 0)
        depthwise = (each == 1) & (filters == group)
        return (filters % block == 0) & (by_group | depthwise | (group == 1 and each < block))

    _require_block(suits, "a weight of {} in {} groups does not fit", w, group)
    placing: dict[str, Any] = {"strides": strides, "pads": pads, "dilations": dilations, "auto_pad": auto_pad}
    placing |= {"activation": activation, "activation_params": activation_params}
    return fused_conv(x, w, b, addend, group=group, kernel_shape=kernel_shape, **placing)


@nchwc("MaxPool", "AveragePool", ignores="storage_order count_include_pad", flops=per_input())
def pool(
    x: Tensor,
    *,
    kernel_shape: Sequence[int],
    strides: Integers = None,
    pads: Integers = None,
    dilations: Integers = None,
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,
) -> Tensor:
    _require_blocked(x)
    return pooled(x, kernel_shape, strides, pads, dilations, auto_pad, ceil_mode)


@nchwc("GlobalMaxPool", "GlobalAveragePool", flops=per_input())
def blocked_global_pool(x: Tensor) -> Tensor:
    _require_blocked(x)
    require(x.shape[2] * x.shape[3] >= 1, "empty", "there is nothing to pool in {}", x)
    return global_pool(x)


@nchwc("Upsample", flops=per_output())
def upsample(
    x: Tensor, *, scales: Sequence[int], mode: str = "nearest", coordinate_transformation_mode: str = "asymmetric"
) -> Tensor:
    _require_blocked(x)
    fits = len(scales) == 4 and tuple(scales[:2]) == (1, 1) and min(scales) >= 1
    require(fits, "attribute", "`scales` must be 1, 1 and two positive integers, not {}", tuple(scales))
    require_word(mode, "nearest linear", "mode")
    allowed = "asymmetric" if mode == "nearest" else "asymmetric align_corners half_pixel"
    require_word(coordinate_transformation_mode, allowed, "coordinate_transformation_mode")
    return Tensor([size * scale for size, scale in zip(x.shape, scales)], x.dtype)
