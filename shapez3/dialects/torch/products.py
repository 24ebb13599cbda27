"""Matrix products. Their operands have one dtype, unless the promotion is NumPy's."""

from __future__ import annotations

from collections.abc import Sequence

from shapez3.dialects.promotion import (
    BOOLS,
    FLOAT8,
    INEXACT,
    NUMBERS,
    accumulator_dtype,
    multiplied_dtype,
    require_dtype,
    result_dtype,
    same_dtype,
)
from shapez3.dialects.registry import ArgumentError, Scalar, op
from shapez3.dialects.torch.weights import own_weight
from shapez3.dialects.words import check_word
from shapez3.shape_rules.axes import agreed, require_rank, sizes
from shapez3.shape_rules.broadcasting import broadcast_to
from shapez3.shape_rules.contractions import Contraction, contraction, gemm_shape, matmul_shape, product_flops
from shapez3.symbolic import Size, all_of
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Tensor
from shapez3.trace.tracer import limit
from shapez3.trace.walk import current


def _dtype(first: Tensor, *others: Tensor | None, plain: bool = False) -> DType:
    """Only a `plain` product, of one matrix by another, has a kernel for f8."""
    if current().promotion == "numpy":
        return require_dtype(result_dtype(first, *(each for each in others if each is not None)), BOOLS | NUMBERS)
    return require_dtype(same_dtype(first, *others), NUMBERS | FLOAT8 if plain else NUMBERS)


def _matmul_flops(y: Tensor, a: Tensor, b: Tensor) -> Size:
    return product_flops(y.shape, a.shape[-1])


@op(flops=_matmul_flops)
def matmul(a: Tensor, b: Tensor) -> Tensor:
    """`a @ b`: `[..., M, K]` by `[..., K, N]`. The leading axes broadcast. A vector is a row on the left and a column
    on the right, and the result loses that axis."""
    return Tensor(matmul_shape(a.shape, b.shape), _dtype(a, b, plain=b.rank == 2))


@op(flops=_matmul_flops)
def bmm(a: Tensor, b: Tensor) -> Tensor:
    """`[B, M, K]` by `[B, K, N]`, without broadcasting."""
    agreed(sizes(a, 3)[0], sizes(b, 3)[0], "batch", "the stacks have {} and {} matrices")
    return matmul(a, b)


@op(flops=_matmul_flops)
def sparse_matmul(a: Tensor, b: Tensor) -> Tensor:
    """A sparse `[M, K]` by a dense `[K, N]`, as `torch.sparse.mm`. Its cost is the worst case, a dense product's."""
    return Tensor(gemm_shape(a.shape, b.shape, None), _dtype(a, b))


@op(flops=lambda y, a, b: y.numel)
def outer(a: Tensor, b: Tensor) -> Tensor:
    """`[M]` by `[N]`, giving `[M, N]`. The dtypes are promoted."""
    return Tensor((*sizes(a, 1), *sizes(b, 1)), multiplied_dtype(result_dtype(a, b)))


def _linear_flops(y: Tensor, x: Tensor, w: Tensor | None, b: Tensor | None, bias: bool, **arguments: object) -> Size:
    return product_flops(y.shape, x.shape[-1], b is not None or (w is None and bias))


@op(flops=_linear_flops)
def linear(
    x: Tensor,
    w: Tensor | None = None,
    b: Tensor | None = None,
    *,
    out: Size | None = None,
    bias: bool = True,
    weight_layout: str = "out_in",
) -> Tensor:
    """`x @ w.T + b`, for x `[..., in]` and w `[out, in]`; with `weight_layout="in_out"`, w is `[in, out]`. Given `out`
    in place of w, it makes its own weight, and a bias unless `bias=False`."""
    check_word(weight_layout, ("out_in", "in_out"), "weight layout")
    if (w is None) == (out is None):
        raise ArgumentError("`linear` takes either a weight or `out`", "`linear(x, out=64)` makes its own weight")
    require_rank(x, 1)
    if w is None:
        assert out is not None
        w = own_weight("weight", (out, x.shape[-1])[:: 1 if weight_layout == "out_in" else -1], x.dtype)
        if bias and b is None:
            b = own_weight("bias", (out,), x.dtype)
    require_rank(w, 1, 2, "the weight")
    *gives, takes = w.shape if weight_layout == "out_in" else w.shape[::-1]
    agreed(x.shape[-1], takes, "inner", "the input has {} features, but the weight takes {}")
    shape = (*x.shape[:-1], *gives)
    if b is not None:
        broadcast_to(b.shape, shape, "the bias")
    return Tensor(shape, _dtype(x, w, b, plain=w.rank == 2))


def _gemm_flops(y: Tensor, a: Tensor, c: Tensor | None, trans_a: bool, **arguments: object) -> Size:
    return product_flops(y.shape, a.shape[0 if trans_a else 1], c is not None)


@op(flops=_gemm_flops)
def gemm(
    a: Tensor,
    b: Tensor,
    c: Tensor | None = None,
    *,
    alpha: Scalar = 1,
    beta: Scalar = 1,
    trans_a: bool = False,
    trans_b: bool = False,
) -> Tensor:
    """`alpha * a @ b + beta * c`, for two matrices, each perhaps transposed first. c stretches to `[M, N]`."""
    return Tensor(
        gemm_shape(a.shape, b.shape, None if c is None else c.shape, trans_a, trans_b), _dtype(a, b, c, plain=True)
    )


def _einsum_flops(y: Tensor, equation: str, operands: Sequence[Tensor]) -> Size:
    return contraction(equation, [each.shape for each in operands], check=False).flops


@op(flops=_einsum_flops)
def einsum(equation: str, *operands: Tensor) -> Tensor:
    """An Einstein sum, such as `"...ij,...jk->...ik"`. A letter's sizes are equal or 1 between operands, and equal
    within one. Without `->` the result has `...`, then the letters that occur once, in order. The cost is that of
    contracting in pairs from the left."""
    plan = contraction(equation, [each.shape for each in operands])
    return Tensor(plan.shape, _einsum_dtype(plan, operands))


def _einsum_dtype(plan: Contraction, operands: Sequence[Tensor]) -> DType:
    """PyTorch's is that of the sums, elementwise products and matrix products that it is made of."""
    first, summed = operands[0], [label for label in plan.sizes if label not in plan.result]
    if len(operands) == 1 and not summed:
        return first.dtype
    if current().promotion == "numpy":
        return _dtype(*operands)
    if len(operands) == 1:
        return require_dtype(accumulator_dtype(first.dtype), NUMBERS)
    dtype = result_dtype(*(Tensor([1], each.dtype) for each in operands))
    if not summed:
        return multiplied_dtype(dtype)
    if dtype in INEXACT | {DType.I64} and all(each.dtype is dtype for each in operands):
        return dtype
    # Where each summed axis is long in both of two operands, they go straight into a matrix product.
    lengths = [dict(zip(labels, each.shape)) for labels, each in zip(plan.operands, operands)]
    direct = len(operands) == 2 and all_of(own.get(label, 1) != 1 for own in lengths for label in summed)
    reason = "with such dtypes, PyTorch's result depends on the order of its sums and on which sizes are 1"
    limit(direct, "dtype", reason, "cast the operands to one float dtype")
    return _dtype(*operands)
