"""Losses, distances, and the layers that gate or multiply their inputs."""

from __future__ import annotations

from typing import Any

from shapez3.dialects.aten.layouts import elementwise, row_major
from shapez3.dialects.aten.table import aten, count_flops, inline
from shapez3.dialects.promotion import FLOATS, require_dtype, result_dtype, same_dtype
from shapez3.dialects.registry import Scalar, Sizes
from shapez3.dialects.torch.scalars import require_scalar
from shapez3.shape_rules.axes import agreed, agreed_shape, require_rank, sizes
from shapez3.shape_rules.broadcasting import broadcast, broadcast_to
from shapez3.shape_rules.elements import require_each
from shapez3.shape_rules.indices import leave_unchecked, require_indices
from shapez3.symbolic import Size, all_of, product
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Tensor
from shapez3.trace.tracer import limit, provide, require

_REDUCTIONS = ("none", "mean", "sum")
_NONE, _MEAN = 0, 1
Weight = Tensor | None


def reduced(shape: Sizes, dtype: DType, reduction: int, flops: Size) -> Tensor:
    """The result of a loss that has a term for each element of this shape, at so many FLOPs each."""
    count_flops(lambda: (flops + (reduction != _NONE)) * product(shape))
    return Tensor(shape if reduction == _NONE else (), dtype)


def _limit_to_one_shape(x: Tensor, target: Tensor) -> None:
    is_alike = x.rank == target.rank and all_of(a == b for a, b in zip(x.shape, target.shape))
    limit(is_alike, "not-followed", "the input and the target of a loss may differ in shape")


@aten(layout=elementwise)
def mse_loss(x: Tensor, target: Tensor, reduction: int = _MEAN) -> Tensor:
    dtype = require_dtype(result_dtype(x, target), FLOATS, "the operands' common dtype")
    return reduced(broadcast(x.shape, target.shape), dtype, reduction, 2)


@aten(layout=elementwise)
def smooth_l1_loss(x: Tensor, target: Tensor, reduction: int = _MEAN, beta: Scalar = 1.0) -> Tensor:
    require_scalar(beta, lambda over, under: over >= 0, "beta", "0 or more")
    return mse_loss(x, target, reduction)


@aten()
def huber_loss(x: Tensor, target: Tensor, reduction: int = _MEAN, delta: Scalar = 1.0) -> Tensor:
    require_scalar(delta, lambda over, under: over > 0, "delta", "positive")
    limit(x.dtype is target.dtype, "not-followed", "the input and the target of `huber_loss` differ in dtype")
    return mse_loss(x, target, reduction)


@aten()
def soft_margin_loss(x: Tensor, target: Tensor, reduction: int = _MEAN) -> Tensor:
    broadcast_to(target.shape, x.shape, "the target")
    limit(not target.dtype.is_complex, "not-followed", "the target is complex")
    return reduced(x.shape, require_dtype(x.dtype, FLOATS), reduction, 4)


@aten()
def binary_cross_entropy(x: Tensor, target: Tensor, weight: Weight = None, reduction: int = _MEAN) -> Tensor:
    _limit_to_one_shape(x, target)
    if weight is not None:
        broadcast_to(weight.shape, x.shape, "the weight")
        limit(not weight.dtype.is_complex, "not-followed", "the weight is complex")
    provide("the operands of `binary_cross_entropy` lie between 0 and 1")
    return reduced(x.shape, require_dtype(same_dtype(x, target), FLOATS), reduction, 6)


@aten()
def binary_cross_entropy_with_logits(
    x: Tensor, target: Tensor, weight: Weight = None, pos_weight: Weight = None, reduction: int = _MEAN
) -> Any:
    _limit_to_one_shape(x, target)
    name = "binary_cross_entropy_with_logits"
    return inline(name, x, target, weight, reduction=_REDUCTIONS[reduction], pos_weight=pos_weight)


@aten(layout=row_major)
def nll_loss_nd(x: Tensor, target: Tensor, weight: Weight = None, reduction: int = _MEAN, ignored: Size = -100) -> Any:
    return inline("nll_loss", x, target, weight, ignore_index=ignored, reduction=_REDUCTIONS[reduction])


@aten()
def cross_entropy_loss(
    x: Tensor,
    target: Tensor,
    weight: Weight = None,
    reduction: int = _MEAN,
    ignored: Size = -100,
    smoothing: Scalar = 0.0,
) -> Any:
    word = _REDUCTIONS[reduction]
    return inline("cross_entropy", x, target, weight, ignore_index=ignored, reduction=word, label_smoothing=smoothing)


def _samples_and_classes(x: Tensor, target: Tensor) -> tuple[Size, Size]:
    require_rank(x, 0, 2)
    samples, classes = (1, 1, *x.shape)[-2:]
    require(classes >= 1, "classes", "there is no class in {}", x)
    limit(samples >= 1, "not-followed", "a margin loss may be given an empty batch")
    require_dtype(x.dtype, (DType.F32, DType.F64))
    require_dtype(target.dtype, (DType.I64,), "the target")
    return samples, classes


@aten(layout=row_major)
def multi_margin_loss(
    x: Tensor, target: Tensor, p: Scalar = 1, margin: Scalar = 1, weight: Weight = None, reduction: int = _MEAN
) -> Tensor:
    limit(isinstance(p, (int, float)) and p in (1, 2), "not-followed", "`p` is neither 1 nor 2")
    samples, classes = _samples_and_classes(x, target)
    require_rank(target, 0, 1, "the target")
    agreed(samples, target.numel, "target", "there are {} samples, but {} targets")
    if weight is not None:
        require_rank(weight, 0, 1, "the weight")
        agreed(classes, weight.numel, "classes", "there are {} classes, but {} weights")
    require_indices(target, classes, negative=False)
    return reduced(target.shape, same_dtype(x, weight), reduction, 3 * classes)


@aten(layout=row_major)
def multilabel_margin_loss(x: Tensor, target: Tensor, reduction: int = _MEAN) -> Tensor:
    _, classes = _samples_and_classes(x, target)
    if x.rank == 2:
        agreed_shape(target.shape, x.shape, "target", "the target and the input")
    else:
        require_rank(target, 0, 1, "the target")
        agreed(classes, target.numel, "target", "there are {} classes, but {} targets")
    template = "target {} is neither -1 nor one of {} classes"
    if not require_each(target, lambda label: (label >= -1) & (label < classes), "index", template, classes):
        leave_unchecked(target, classes)
    return reduced(x.shape[:-1], x.dtype, reduction, 3 * classes * classes)


@aten("pdist", layout=row_major)
def pdist(x: Tensor, p: Scalar = 2.0) -> Tensor:
    points, features = sizes(x, 2)
    require_scalar(p, lambda over, under: over >= 0, "p", "0 or more")
    require_dtype(x.dtype, FLOATS)
    limit(x.dtype in (DType.F32, DType.F64), "not-followed", "only some routes of `pdist` take half precision")
    result = Tensor((points * (points - 1) // 2,), x.dtype)
    count_flops(lambda: 3 * result.numel * features)
    return result


aten("glu")(lambda x, dim=-1: inline("glu", x, dim))


@aten(layout=row_major)
def bilinear(a: Tensor, b: Tensor, w: Tensor, bias: Weight = None) -> Tensor:
    require_rank(a, 1)
    require_rank(b, a.rank, a.rank, "the second input")
    batch = agreed_shape(a.shape[:-1], b.shape[:-1], "batch", "the two inputs")
    gives, *takes = sizes(w, 3, "the weight")
    for each, size in zip((a, b), takes):
        agreed(each.shape[-1], size, "inner", "an input has {} features, but the weight takes {}")
    is_usual = (w.numel >= 1) & (a.dtype in FLOATS and a.dtype is b.dtype is w.dtype)
    if bias is not None:
        is_usual &= bias.rank == 1 and bias.dtype is a.dtype
    limit(is_usual, "not-followed", "`bilinear` may have an empty weight, or operands of an unusual rank or dtype")
    if bias is not None:
        agreed(bias.numel, gives, "bias", "the bias has {} elements for {} output features")
    count_flops(lambda: 2 * product(batch) * (w.numel + gives * takes[1]))
    return Tensor((*batch, gives), a.dtype)
