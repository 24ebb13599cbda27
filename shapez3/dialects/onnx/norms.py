"""Normalisations, Softmax and its like, gated units, and Dropout."""

from __future__ import annotations

from collections.abc import Sequence

from shapez3.dialects.onnx.checks import float_dtype, require_positive, require_shape, require_word
from shapez3.dialects.onnx.operands import item_in
from shapez3.dialects.onnx.proto import dtype_of
from shapez3.dialects.onnx.rule_table import per_output, rule
from shapez3.dialects.onnx.runtime import no_kernel_if, stricter_than_runtime
from shapez3.dialects.promotion import FLOATS, require_dtype
from shapez3.shape_rules.axes import agreed_shape, axes_of, axis_of, require_rank
from shapez3.shape_rules.broadcasting import broadcast_to
from shapez3.symbolic import all_of
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Tensor
from shapez3.trace.tracer import refuse, require


@rule("Softmax", "LogSoftmax", flops=per_output(5))
@rule("Hardmax", flops=per_output())
def softmax(x: Tensor, *, axis: int | None = None, opset: int) -> Tensor:
    axis_of((-1 if opset >= 13 else 1) if axis is None else axis, x.rank)
    return Tensor(x.shape, float_dtype(x))


@rule("LogCumSumExp", since=29, flops=per_output(5))
def log_cum_sum_exp(x: Tensor, *, axis: int = 0) -> Tensor:
    axis_of(axis, x.rank)
    return Tensor(x.shape, float_dtype(x))


@rule("SwiGLU", since=28, ignores="alpha", flops=per_output(9))
@rule("GeGLU", since=29, flops=per_output(9))
def gated_unit(gate: Tensor, value: Tensor, *, approximate: str = "none") -> Tensor:
    require_word(approximate, "none tanh", "approximate")
    return Tensor(agreed_shape(gate.shape, value.shape, "shape", "the gate and the value"), float_dtype(gate, value))


@rule("BatchNormalization", ignores="epsilon momentum", flops=per_output(5))
def batch_normalization(
    x: Tensor,
    scale: Tensor,
    bias: Tensor,
    mean: Tensor,
    variance: Tensor,
    *,
    spatial: int = 1,
    training_mode: int = 0,
    opset: int,
    outputs: int,
) -> list[Tensor]:
    require_rank(x, 1)
    float_dtype(scale, bias, x if opset < 15 else None)
    float_dtype(mean, variance, x if opset < 14 else None)
    shape = (x.shape[1:2] if spatial else x.shape[1:]) or (1,)
    for each, what in ((scale, "the scale"), (bias, "the bias"), (mean, "the mean"), (variance, "the variance")):
        require_shape(each, shape, what, "channels")
    if opset >= 14 and outputs != (3 if training_mode else 1):
        refuse("attribute", "there are three outputs in training and otherwise one, not {}", outputs)
    require(opset >= 14 or outputs in (1, 5), "attribute", "there are one or five outputs, not {}", outputs)
    return [Tensor(x.shape, float_dtype(x)), *[Tensor(mean.shape, mean.dtype)] * 4]


@rule("InstanceNormalization", ignores="epsilon", flops=per_output(7))
def instance_normalization(x: Tensor, scale: Tensor, bias: Tensor) -> Tensor:
    require_rank(x, 3)
    require_shape(scale, x.shape[1:2], "the scale", "channels")
    require_shape(bias, x.shape[1:2], "the bias", "channels")
    return Tensor(x.shape, float_dtype(x, scale, bias))


@rule("GroupNormalization", since=18, ignores="epsilon", flops=per_output(7))
def group_normalization(
    x: Tensor, scale: Tensor, bias: Tensor, *, num_groups: int, stash_type: int = 1, opset: int
) -> Tensor:
    require_dtype(dtype_of(stash_type), FLOATS, "`stash_type`")
    require_rank(x, 2)
    require_positive(num_groups, "num_groups")
    channels = x.shape[1]
    require(channels % num_groups == 0, "groups", "{} channels do not divide into {} groups", channels, num_groups)
    require(all_of(size >= 1 for size in x.shape), "empty", "the input is empty: {}", x)
    for each, what in ((scale, "the scale"), (bias, "the bias")):
        with stricter_than_runtime("broadcasts a single value"):
            require_shape(each, (channels if opset >= 21 else num_groups,), what, "channels")
    return Tensor(x.shape, float_dtype(x, scale, bias))


def normalized_statistics(x: Tensor, scale: Tensor, bias: Tensor | None, axis: int, stash_type: int) -> Tensor:
    """Check a norm over the axes from `axis` on, and give a tensor like its mean."""
    axis = axis_of(axis, x.rank)
    require(all_of(size >= 1 for size in x.shape[axis:]), "empty", "the axes to normalise are empty in {}", x)
    broadcast_to(scale.shape, x.shape, "the scale")
    if bias is not None:
        broadcast_to(bias.shape, x.shape, "the bias")
    return Tensor((*x.shape[:axis], *[1] * (x.rank - axis)), dtype_of(stash_type))


# ONNX Runtime had this op in the default domain before ONNX did, and its optimiser writes it at any opset.
@rule("LayerNormalization", ignores="epsilon", flops=per_output(7))
def layer_normalization(
    x: Tensor, scale: Tensor, bias: Tensor | None = None, *, axis: int = -1, stash_type: int = 1, opset: int
) -> list[Tensor]:
    float_dtype(x)
    dtype = float_dtype(scale, bias, x if opset >= 17 else None)
    no_kernel_if(opset < 10 and dtype is not x.dtype, "takes no scale of another dtype than the input's", at_load=True)
    statistics = normalized_statistics(x, scale, bias, axis, stash_type)
    return [Tensor(x.shape, dtype), statistics, statistics]


@rule("SimplifiedLayerNormalization", ignores="epsilon", flops=per_output(7))
def rms_normalization(x: Tensor, scale: Tensor, *, axis: int = -1, stash_type: int = 1) -> list[Tensor]:
    float_dtype(x)
    return [Tensor(x.shape, float_dtype(scale)), normalized_statistics(x, scale, None, axis, stash_type)]


@rule("RMSNormalization", since=23, ignores="epsilon", flops=per_output(7))
def standard_rms_normalization(x: Tensor, scale: Tensor, *, axis: int = -1, stash_type: int = 1) -> list[Tensor]:
    no_kernel_if(scale.dtype is not x.dtype, "takes no scale of another dtype than the input's", at_load=True)
    return rms_normalization(x, scale, axis=axis, stash_type=stash_type)


@rule("LpNormalization", flops=per_output(7))
def lp_normalization(x: Tensor, *, axis: int = -1, p: int = 2) -> Tensor:
    axis_of(axis, x.rank)
    require(p in (1, 2), "attribute", "`p` must be 1 or 2, not {}", p)
    return Tensor(x.shape, float_dtype(x))


@rule("MeanVarianceNormalization", since=9, ignores="epsilon", flops=per_output(7))
def mean_variance_normalization(x: Tensor, *, axes: Sequence[int] = (0, 2, 3)) -> Tensor:
    with stricter_than_runtime("ignores an axis that the input lacks"):
        axes_of(axes, x.rank)
    return Tensor(x.shape, float_dtype(x))


@rule("LRN", ignores="alpha beta bias", flops=per_output(7))
def local_response_normalization(x: Tensor, *, size: int) -> Tensor:
    require_rank(x, 3)
    require_positive(size, "size")
    no_kernel_if(size % 2 == 0, "takes only an odd `size`", at_load=True)
    no_kernel_if(x.rank != 4, "takes only an input of rank 4")
    return Tensor(x.shape, float_dtype(x))


@rule("Dropout", ignores="ratio seed", flops=per_output())
def dropout(x: Tensor, ratio: Tensor | None = None, training_mode: Tensor | None = None, *, opset: int) -> list[Tensor]:
    require(x.dtype.is_float, "dtype", "the input is {}, but must be a float", x.dtype.label)
    require_shape(ratio, (), "the ratio", "rank")
    if ratio is not None and isinstance(share := item_in(ratio, "the ratio"), float):
        require(0 <= share < 1, "argument", "the ratio is {}, but must be at least 0 and less than 1", f"{share:g}")
    require_shape(training_mode, (), "`training_mode`", "rank")
    if training_mode is not None:
        require_dtype(training_mode.dtype, [DType.BOOL], "`training_mode`")
    return [Tensor(x.shape, x.dtype), Tensor(x.shape, DType.BOOL if opset >= 10 else x.dtype)]
