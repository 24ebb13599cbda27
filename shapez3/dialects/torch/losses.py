"""Losses. `reduction` is `mean` or `sum`, which give a scalar, or `none`."""

from __future__ import annotations

from shapez3.dialects.promotion import (
    BOOLS,
    FLOATS,
    INEXACT,
    NUMBERS,
    REALS,
    WIDE_UNSIGNED,
    accumulator_dtype,
    real_dtype,
    require_dtype,
    result_dtype,
    same_dtype,
)
from shapez3.dialects.registry import Scalar, op
from shapez3.dialects.torch.flops import per_input
from shapez3.dialects.torch.scalars import require_scalar
from shapez3.dialects.words import check_word
from shapez3.shape_rules.axes import agreed, agreed_shape, replaced, require_rank, sizes
from shapez3.shape_rules.broadcasting import broadcast, broadcast_to
from shapez3.shape_rules.elements import require_each
from shapez3.shape_rules.indices import leave_unchecked
from shapez3.symbolic import Size, Truth, all_of, ite, negate, product
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Shape, Tensor
from shapez3.trace.tracer import require, warn_if


def _loss(shape: Shape, dtype: DType, reduction: str) -> Tensor:
    check_word(reduction, ("mean", "sum", "none"), "reduction")
    return Tensor(shape if reduction == "none" else (), dtype)


def _alike(a: Shape, b: Shape) -> Truth:
    return len(a) == len(b) and all_of(x == y for x, y in zip(a, b))


def _differences(x: Tensor, target: Tensor) -> tuple[Shape, DType]:
    shape = broadcast(x.shape, target.shape)
    template = "the input is {} and the target {}, so the loss is taken over their broadcast"
    warn_if(negate(_alike(x.shape, target.shape)), "loss-broadcast", template, x, target, hint="give them one shape")
    # They are expanded before they are promoted, so a scalar counts as much as any tensor.
    return shape, result_dtype(Tensor(shape, x.dtype), Tensor(shape, target.dtype))


def _difference_flops(y: Tensor, x: Tensor, target: Tensor, reduction: str) -> Size:
    rank = max(x.rank, target.rank)
    pairs = zip(*((1,) * (rank - each.rank) + each.shape for each in (x, target)))
    return (2 if reduction == "none" else 3) * product(a if a is b else ite(a == 1, b, a) for a, b in pairs)


@op(flops=_difference_flops)
def mse_loss(x: Tensor, target: Tensor, reduction: str = "mean") -> Tensor:
    """Squared differences, with a `reduction` of `mean`, `sum` or `none`. Shapes that differ broadcast, with a warning.
    It costs 2 an element, and 1 more to reduce."""
    shape, dtype = _differences(x, target)
    return _loss(shape, require_dtype(dtype, FLOATS, "the operands' common dtype"), reduction)


@op(flops=_difference_flops)
def l1_loss(x: Tensor, target: Tensor, reduction: str = "mean") -> Tensor:
    """Absolute differences, otherwise as `mse_loss`."""
    shape, dtype = _differences(x, target)
    for each in (x, target):
        require_dtype(each.dtype, NUMBERS | WIDE_UNSIGNED, "an operand")
    require_dtype(dtype, INEXACT if reduction == "mean" else NUMBERS, "the operands' common dtype")
    return _loss(shape, real_dtype(accumulator_dtype(dtype) if reduction == "sum" else dtype), reduction)


def _classes(x: Tensor, weight: Tensor | None) -> tuple[Size, Shape]:
    """The number of classes, and the shape that is left without their axis."""
    require_rank(x, 1)
    require_dtype(x.dtype, FLOATS)
    axis = min(x.rank - 1, 1)
    if weight is not None:
        agreed(x.shape[axis], sizes(weight, 1, "the weight")[0], "classes", "there are {} classes, but {} weights")
    return x.shape[axis], replaced(x.shape, axis)


def _picked(x: Tensor, target: Tensor, weight: Tensor | None, ignore_index: Size, reduction: str) -> Tensor:
    classes, shape = _classes(x, weight)
    require_dtype(target.dtype, (DType.I64, DType.U8) if x.rank <= 2 else (DType.I64,), "the target")
    if x.rank == 3 or x.rank > 4:
        require((classes >= 1) | (product(shape) == 0), "classes", "there is no class in {}", x)
    wanted = (1,) if x.rank == target.rank == 1 else shape
    agreed_shape(target.shape, wanted, "target", "the target and the input without its classes")

    def is_class(label: Size) -> Truth:
        return (label == ignore_index) | ((label >= 0) & (label < classes))

    if not require_each(target, is_class, "index", "target {} is not one of {} classes", classes):
        leave_unchecked(target, classes)
    return _loss(shape, same_dtype(x, weight), reduction)


@op(flops=lambda y, target, **arguments: target.numel)
def nll_loss(
    x: Tensor, target: Tensor, weight: Tensor | None = None, *, ignore_index: Size = -100, reduction: str = "mean"
) -> Tensor:
    """Pick from log-probabilities `[batch, classes, ...]` by an i64 target `[batch, ...]`, or from `[classes]` by a
    scalar. Each target is a class or `ignore_index`. It costs 1 a target."""
    return _picked(x, target, weight, ignore_index, reduction)


def _entropy_flops(y: Tensor, x: Tensor, target: Tensor, **arguments: object) -> Size:
    return 5 * x.numel + target.numel * (2 if target.dtype.is_float else 1)


@op(flops=_entropy_flops)
def cross_entropy(
    x: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    *,
    ignore_index: Size = -100,
    reduction: str = "mean",
    label_smoothing: Scalar = 0.0,
) -> Tensor:
    """`nll_loss` of `log_softmax` over the classes, which are axis 1. A float target of x's own shape holds
    probabilities. It costs a softmax, and 1 for each class index or 2 for each probability."""
    require_scalar(label_smoothing, lambda over, under: over <= under, "label_smoothing", "at most 1")
    if not target.dtype.is_float:
        if x.rank == target.rank == 1:
            template = "a target of the input's own shape, {}, must hold float probabilities"
            require(x.shape[0] != target.shape[0], "dtype", template, x)
        return _picked(x, target, weight, ignore_index, reduction)
    _, shape = _classes(x, weight)
    agreed_shape(target.shape, x.shape, "target", "the probabilities and the input")
    require(
        ignore_index < 0, "argument", "probabilities have no class to ignore, but `ignore_index` is {}", ignore_index
    )
    return _loss(shape, result_dtype(*(each for each in (x, target, weight) if each is not None)), reduction)


@op(flops=per_input(8))
def binary_cross_entropy_with_logits(
    x: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    *,
    reduction: str = "mean",
    pos_weight: Tensor | None = None,
) -> Tensor:
    """The cross entropy of `sigmoid(x)` and a float target of exactly x's shape, to which the weights stretch. It costs
    8 an element."""
    shape = agreed_shape(target.shape, x.shape, "target", "the target and the input")
    require_dtype(x.dtype, FLOATS)
    dtype = require_dtype(target.dtype, INEXACT, "the target")
    for what, each, dtypes in (
        ("`weight`", weight, BOOLS | REALS | WIDE_UNSIGNED),
        ("`pos_weight`", pos_weight, REALS),
    ):
        if each is not None:
            broadcast_to(each.shape, shape, what)
            require_dtype(each.dtype, dtypes, what)
    return _loss(shape, dtype, reduction)
