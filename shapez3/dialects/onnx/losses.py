"""Losses over classes."""

from __future__ import annotations

from shapez3.dialects.onnx.checks import float_dtype, require_shape, require_word
from shapez3.dialects.onnx.operands import INDICES
from shapez3.dialects.onnx.rule_table import per_input, rule
from shapez3.dialects.onnx.runtime import stricter_than_runtime
from shapez3.dialects.promotion import require_dtype
from shapez3.shape_rules.axes import replaced, require_rank
from shapez3.shape_rules.indices import require_indices
from shapez3.symbolic import ite
from shapez3.trace.tensor import Tensor
from shapez3.trace.tracer import require
from shapez3.values.mapping import mapped


@rule("NegativeLogLikelihoodLoss", since=12, flops=lambda y, x, target, *_, **__: target.numel)
def likelihood_loss(
    x: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    *,
    reduction: str = "mean",
    ignore_index: int | None = None,
) -> Tensor:
    with stricter_than_runtime("lets another word through"):
        require_word(reduction, "none sum mean", "reduction")
    require_rank(x, 2)
    dtype, classes = float_dtype(x, weight), x.shape[1]
    require_dtype(target.dtype, INDICES, "the target")
    with stricter_than_runtime("takes a target that is smaller than the input"):
        require_shape(target, replaced(x.shape, 1), "the target")
    with stricter_than_runtime("uses the weights that it needs, if they are there"):
        require_shape(weight, (classes,), "the weight")
    if ignore_index is not None:
        counted = mapped(target.shape, target.dtype, lambda label: ite(label == ignore_index, 0, label), target)
        target = Tensor(target.shape, target.dtype, counted)
    require_indices(target, classes, negative=False)
    return Tensor(target.shape if reduction == "none" else (), dtype)


@rule("SoftmaxCrossEntropyLoss", since=12, flops=per_input(5))
def cross_entropy_loss(
    x: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    *,
    reduction: str = "mean",
    ignore_index: int | None = None,
) -> list[Tensor]:
    loss = likelihood_loss(x, target, weight, reduction=reduction, ignore_index=ignore_index)
    require((x.shape[0] >= 1) & (x.shape[1] >= 1), "empty", "the batch or the classes are empty in {}", x)
    return [loss, Tensor(x.shape, x.dtype)]
