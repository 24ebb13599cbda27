"""Backward passes. The incoming gradient has the forward result's shape and dtype; the results have the operands'."""

from __future__ import annotations

from shapez3.dialects.promotion import FLOATS, require_dtype, same_dtype
from shapez3.dialects.registry import Scalar, Sizes, op
from shapez3.dialects.torch.activations import gelu, relu
from shapez3.dialects.torch.along_axis import softmax
from shapez3.dialects.torch.attention import attention
from shapez3.dialects.torch.flops import per_result
from shapez3.dialects.torch.norms import layer_norm
from shapez3.shape_rules.attending import attention_flops
from shapez3.shape_rules.axes import agreed_shape
from shapez3.shape_rules.elements import like
from shapez3.symbolic import Size
from shapez3.trace.tensor import Tensor


def _require_gradient(grad: Tensor, result: Tensor) -> None:
    agreed_shape(grad.shape, result.shape, "gradient", "the gradient and the forward result")
    require_dtype(same_dtype(grad, result), FLOATS)


@op(flops=per_result(1))
def grad_relu(grad: Tensor, x: Tensor) -> Tensor:
    """The gradient for x, given that for `relu(x)`, which has x's shape and dtype."""
    _require_gradient(grad, relu(x))
    return like(x)


@op(flops=per_result(16))
def grad_gelu(grad: Tensor, x: Tensor, approximate: str = "none") -> Tensor:
    """The gradient for x, given that for `gelu(x)`. It costs twice the forward pass."""
    _require_gradient(grad, gelu(x, approximate))
    return like(x)


@op(flops=per_result(4))
def grad_softmax(grad: Tensor, y: Tensor, axis: int = -1) -> Tensor:
    """The gradient for x, given that for `y = softmax(x, axis)`. `y * (grad - sum(grad * y))` costs 4 an element."""
    _require_gradient(grad, softmax(y, axis))
    return like(y)


@op(flops=per_result(14))
def grad_layer_norm(
    grad: Tensor,
    x: Tensor,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    *,
    normalized_shape: Sizes | None = None,
) -> Tensor | tuple[Tensor, ...]:
    """The gradient for x, then for the weight and the bias if they are given. It costs twice the forward pass."""
    _require_gradient(grad, layer_norm(x, weight, bias, normalized_shape=normalized_shape))
    if weight is None:
        same_dtype(x, bias)
    results = tuple(like(each) for each in (x, weight, bias) if each is not None)
    return results if len(results) > 1 else results[0]


def _attention_flops(y: Tensor, grad: Tensor, q: Tensor, k: Tensor, **arguments: object) -> Size:
    return 2 * attention_flops(grad.shape, k.shape[-2], q.shape[-1])


@op(flops=_attention_flops)
def grad_attention(
    grad: Tensor,
    q: Tensor,
    k: Tensor,
    v: Tensor,
    mask: Tensor | None = None,
    *,
    is_causal: bool = False,
    scale: Scalar | None = None,
    enable_gqa: bool = False,
) -> tuple[Tensor, Tensor, Tensor]:
    """The gradients for q, k and v, given that for `attention(q, k, v, mask)`. It costs twice the forward pass."""
    _require_gradient(grad, attention(q, k, v, mask, is_causal=is_causal, enable_gqa=enable_gqa))
    return like(q), like(k), like(v)
