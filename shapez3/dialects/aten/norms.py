"""Normalisations. That there is more than one value to normalise is checked in Python, and not by these kernels."""

from __future__ import annotations

from typing import Any

from shapez3.dialects.aten.images import as_suggested
from shapez3.dialects.aten.layouts import is_plain, row_major
from shapez3.dialects.aten.table import aten, count_flops, inline, store
from shapez3.dialects.promotion import FLOATS, require_dtype, same_dtype
from shapez3.dialects.registry import Scalar, Sizes
from shapez3.dialects.torch.norms import require_channel_groups, require_per_channel
from shapez3.shape_rules.axes import require_rank
from shapez3.shape_rules.elements import has_elements, like
from shapez3.symbolic import Size, all_of, implies, product
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Tensor
from shapez3.trace.tracer import limit, require

Parameter = Tensor | None


def _statistics(shape: Sizes, x: Tensor, *parameters: Parameter) -> tuple[Tensor, Tensor]:
    """The mean and the inverse deviation that a kernel saves for the backward pass."""
    dtype = next((each.dtype for each in parameters if each is not None), x.dtype)
    return Tensor(shape, dtype), Tensor(shape, dtype)


@aten(layout=row_major)
def layer_norm(x: Tensor, shape: Sizes, w: Parameter = None, b: Parameter = None, *options: Any) -> Any:
    return inline("layer_norm", x, w, b, normalized_shape=shape)


@aten(layout=row_major)
def native_layer_norm(x: Tensor, shape: Sizes, w: Parameter, b: Parameter, eps: Scalar) -> Any:
    result = layer_norm(x, shape, w, b)
    return result, *_statistics((*x.shape[: -len(shape)], *[1] * len(shape)), x, w, b)


@aten(layout=as_suggested)
def rms_norm(x: Tensor, shape: Sizes, w: Parameter = None, eps: Scalar | None = None) -> Any:
    return inline("rms_norm", x, w, normalized_shape=shape)


def _use_running(x: Tensor, mean: Parameter, var: Parameter, training: bool) -> None:
    for each in (mean, var):
        if each is None:
            template = "outside training, {} is normalised by running statistics, and there are none"
            require(training or x.numel == 0, "norm", template, x)
        elif training:
            store(each, like(each))


@aten(layout=as_suggested)
def batch_norm(
    x: Tensor, w: Parameter, b: Parameter, mean: Parameter, var: Parameter, training: bool, *options: Any
) -> Any:
    if x.dtype not in FLOATS or x.rank < 2:
        limit(x.numel >= 1, "not-followed", "an empty tensor may be normalised, which the kernel does not look at")
    result = inline("batch_norm", x, mean, var, w, b)
    _use_running(x, mean, var, training)
    return result


@aten("native_batch_norm", "_native_batch_norm_legit", layout=as_suggested)
def native_batch_norm(
    x: Tensor,
    w: Parameter,
    b: Parameter,
    mean: Parameter,
    var: Parameter,
    training: bool,
    momentum: Scalar,
    eps: Scalar,
) -> Any:
    require_rank(x, 2)
    fit = all_of(each.rank == 1 and each.numel == x.shape[1] for each in (w, b, mean, var) if each is not None)
    limit(fit & (x.numel >= 1), "not-followed", "the kernel does not check that the channels fit its parameters")
    result = batch_norm(x, w, b, mean, var, training)
    return result, *_statistics((x.shape[1] if training else 0,), x, w, b, mean, var)


aten("_native_batch_norm_legit.no_stats", layout=as_suggested)(
    lambda x, w, b, *options: native_batch_norm(x, w, b, None, None, *options)
)


@aten(layout=as_suggested)
def _batch_norm_with_update(x: Tensor, w: Parameter, b: Parameter, mean: Tensor, var: Tensor, *options: Any) -> Any:
    return *native_batch_norm(x, w, b, mean, var, True, *options), Tensor((0,), DType.U8)


@aten(layout=row_major)
def instance_norm(
    x: Tensor, w: Parameter, b: Parameter, mean: Parameter, var: Parameter, use_input_stats: bool, *options: Any
) -> Tensor:
    """A batch norm of one sample, whose channels are those of all the samples."""
    require_rank(x, 2)
    require(use_input_stats or None not in (mean, var), "norm", "there are no running statistics to normalise by")
    given = [each for each in (w, b, mean, var) if each is not None]
    if w is not None or b is not None:
        require(has_elements(x.shape[:2]), "empty", "there is no sample or no channel to scale in {}", x)
    fit = all_of(each.rank == 1 and each.numel == x.shape[1] for each in given)
    limit(
        implies(x.numel == 0, fit), "not-followed", "an empty tensor may be normalised with parameters that do not fit"
    )
    batch_norm(x, w, b, mean, var, use_input_stats)
    count_flops(lambda: 2 * x.numel)  # beyond a batch norm's, for the statistics
    return like(x)


@aten(layout=as_suggested)
def group_norm(x: Tensor, groups: Size, w: Parameter = None, b: Parameter = None, *options: Any) -> Tensor:
    require_rank(x, 2)
    require_channel_groups(x.shape[1], groups)
    require_per_channel(x, x.shape[1], weight=w, bias=b)
    count_flops(lambda: 7 * x.numel)
    return like(x)


@aten(layout=as_suggested)
def native_group_norm(
    x: Tensor, w: Parameter, b: Parameter, batch: Size, channels: Size, area: Size, groups: Size, eps: Scalar
) -> Any:
    require_rank(x, 2)
    is_described = (batch == x.shape[0]) & (channels == x.shape[1]) & (area == product(x.shape[2:]))
    limit(is_described & is_plain(x), "not-followed", "the input may not be a contiguous tensor of the sizes given")
    return group_norm(x, groups, w, b), *_statistics((batch, groups), x, w, b)


@aten()
def _weight_norm(v: Tensor, g: Tensor, dim: int = 0) -> Tensor:
    """The fused kernel reads one gain for each slice, and does not check that there are so many."""
    wanted = [size if axis == dim % v.rank else 1 for axis, size in enumerate(v.shape)] if dim != -1 else []
    fits = -v.rank <= dim < v.rank and g.rank == len(wanted) and all_of(a == b for a, b in zip(g.shape, wanted))
    limit(fits & (v.numel >= 1), "not-followed", "the gains of a weight norm may not be one for each slice")
    count_flops(lambda: 3 * v.numel)
    return like(v, require_dtype(same_dtype(v, g), FLOATS))
