"""Products of vectors, matrices and tensors. As `FlopCounterMode` does, their FLOPs leave out what is added."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from shapez3.dialects.aten.indexing import laid_out
from shapez3.dialects.aten.layouts import if_row_major, is_plain, row_major
from shapez3.dialects.aten.table import aten, count_flops, inline
from shapez3.dialects.promotion import FLOATS, INEXACT, NUMBERS, require_dtype, result_dtype, same_dtype
from shapez3.dialects.registry import Scalar
from shapez3.dialects.torch import products
from shapez3.shape_rules.axes import agreed, axes_of, axis_of, replaced, require_rank, sizes
from shapez3.shape_rules.broadcasting import broadcast, broadcast_to
from shapez3.shape_rules.contractions import inner_size, product_flops
from shapez3.symbolic import ceildiv, ite, maximum, negate, product
from shapez3.trace.dtypes import DType
from shapez3.trace.storage import dense_strides, is_row_major, strides_of
from shapez3.trace.tensor import Tensor
from shapez3.trace.tracer import branch, doubt, limit, refuse, require

_ALIGNMENT = 128  # in bits, of the rows of a grouped product

aten("matmul", "linalg_matmul", layout=row_major)(lambda a, b: inline("matmul", a, b))
aten("outer", "ger", layout=row_major)(lambda a, b: inline("outer", a, b))


@aten(layout=row_major)
def linear(x: Tensor, w: Tensor, b: Tensor | None = None) -> Any:
    result = products.linear(x, w, b)
    if b is not None and (w.rank != 2 or (b.rank > 1 and x.rank != 2)):
        reason = "whether `linear` takes this bias depends on the route that PyTorch takes"
        doubt("bias", reason, "add the bias afterwards", unless=w.rank == b.rank == 2 and b.shape[0] == 1)
    count_flops(lambda: product_flops(result.shape, x.shape[-1]))
    return result


def _register(name: str, added: str | None, left: int, right: int) -> None:
    def multiply(a: Tensor, b: Tensor) -> Any:
        require_rank(a, left, left, "the left operand")
        require_rank(b, right, right, "the right operand")
        return inline("bmm" if left == 3 else "matmul", a, b)

    def add(c: Tensor, a: Tensor, b: Tensor, *, beta: Scalar = 1, alpha: Scalar = 1, use_gelu: bool = False) -> Any:
        result = _plus(multiply(a, b), c)
        if result.rank == 1:
            limit((result.numel >= 1) | (c.numel == 0), "not-followed", "`addmv` may not stretch its addend to nothing")
        return result

    aten(f"{name}.", layout=row_major)(multiply)
    if added:
        aten(f"{added}.", layout=row_major)(add)


def _plus(result: Tensor, addend: Tensor) -> Tensor:
    broadcast_to(addend.shape, result.shape, "the addend")
    return Tensor(result.shape, same_dtype(result, addend))


_register("mm", "addmm", 2, 2)
_register("mm", "_addmm_activation", 2, 2)
_register("bmm", "baddbmm", 3, 3)
_register("mv", "addmv", 2, 1)
_register("dot", None, 1, 1)
_register("vdot", None, 1, 1)


@aten(layout=row_major)
def addbmm(c: Tensor, a: Tensor, b: Tensor, *, beta: Scalar = 1, alpha: Scalar = 1) -> Tensor:
    each = inline("bmm", a, b)
    return _plus(Tensor(each.shape[1:], each.dtype), c)


@aten()
def addr(c: Tensor, a: Tensor, b: Tensor, *, beta: Scalar = 1, alpha: Scalar = 1) -> Tensor:
    shape = inline("outer", a, b).shape
    broadcast_to(c.shape, shape, "the addend")
    dtype = result_dtype(Tensor(shape, c.dtype), a, b)
    if dtype.is_discrete and any(isinstance(each, float) for each in (alpha, beta)):
        refuse("dtype", "integers cannot be scaled by a float")
    return Tensor(shape, dtype)


@aten(layout=row_major)
def _int_mm(a: Tensor, b: Tensor) -> Tensor:
    require_dtype(same_dtype(a, b), [DType.I8])
    return Tensor(inline("gemm", a, b).shape, DType.I32)


@aten(layout=row_major)
def tensordot(a: Tensor, b: Tensor, left: Sequence[int], right: Sequence[int]) -> Tensor:
    if len(left) != len(right):
        refuse("axis", "{} axes are paired with {}", len(left), len(right))
    dtype = require_dtype(same_dtype(a, b), NUMBERS)
    left, right = axes_of(left, a.rank), axes_of(right, b.rank)
    pairs = [(a.shape[i], b.shape[j]) for i, j in zip(left, right)]
    for x, y in pairs:
        require((x == y) | (x == 1) | (y == 1), "inner", "the inner sizes of the product differ: {} and {}", x, y)
    shape = tuple(size for x, axes in ((a, left), (b, right)) for axis, size in enumerate(x.shape) if axis not in axes)
    count_flops(lambda: product_flops(shape, product(ite(x == y, x, 1) for x, y in pairs)))
    return Tensor(shape, dtype)


@aten(layout=row_major)
def inner(a: Tensor, b: Tensor) -> Any:
    if not (a.rank and b.rank):
        return NotImplemented
    inner_size(a.shape[-1], b.shape[-1])
    return tensordot(a, b, [-1], [-1])


@aten(layout=row_major)
def kron(a: Tensor, b: Tensor) -> Tensor:
    rank = max(a.rank, b.rank)
    left, right = ((1,) * (rank - each.rank) + each.shape for each in (a, b))
    if not (is_plain(a) and is_plain(b)):
        doubt("view", "`kron` can fail on an operand that is not contiguous", "call `.contiguous()` on it")
    count_flops(lambda: a.numel * b.numel)
    dtype = result_dtype(*(Tensor([1], each.dtype) for each in (a, b)))
    return Tensor([x * y for x, y in zip(left, right)], dtype)


@aten("linalg_multi_dot", layout=row_major)
def multi_dot(operands: Sequence[Tensor]) -> Any:
    """Its FLOPs are those of multiplying from the left, which PyTorch may better."""
    if len(operands) < 2:
        return NotImplemented
    result = operands[0]
    require_rank(result, 1, 2, "the first operand")
    for n, each in enumerate(operands[1:], 2):
        require_rank(each, 1 if n == len(operands) else 2, 2, "an operand")
        result = inline("matmul", result, each)
    return result


@aten("chain_matmul", layout=if_row_major)
def chain_matmul(operands: Sequence[Tensor]) -> Any:
    for each in operands:
        require_rank(each, 2, 2, "an operand")
    return operands[0].derive() if len(operands) == 1 else multi_dot(operands)


@aten(layout=row_major)
def linalg_vecdot(a: Tensor, b: Tensor, *, dim: int = -1) -> Tensor:
    if a.rank == b.rank == 1:
        inner_size(a.shape[0], b.shape[0])
    shape = broadcast(a.shape, b.shape)
    count_flops(lambda: 2 * product(shape))
    return Tensor(replaced(shape, axis_of(dim, max(len(shape), 1))), require_dtype(same_dtype(a, b), INEXACT))


@aten(layout=row_major)
def linalg_cross(a: Tensor, b: Tensor, *, dim: int = -1) -> Tensor:
    require_rank(b, a.rank, a.rank, "the right operand")
    axis = axis_of(dim, a.rank)
    for each in (a, b):
        require(each.shape[axis] == 3, "shape", "a cross product takes vectors of 3, not of {}", each.shape[axis])
    shape = broadcast(a.shape, b.shape)
    count_flops(lambda: 3 * product(shape))
    return Tensor(shape, require_dtype(same_dtype(a, b), NUMBERS))


@aten(layout=row_major)
def cross(a: Tensor, b: Tensor, dim: int | None = None) -> Tensor:
    if dim is None and (dim := next((n for n, size in enumerate(a.shape) if branch(size == 3)), None)) is None:
        refuse("shape", "a cross product needs an axis of size 3, but {} has none", a)
    return linalg_cross(a, b, dim=dim)


@aten(layout=row_major)
def cdist(a: Tensor, b: Tensor, p: Any = 2.0, compute_mode: int | None = None) -> Tensor:
    require_rank(a, 2)
    require_rank(b, 2)
    require(p >= 0 and compute_mode in (None, 0, 1, 2), "argument", "`p` is negative, or the mode is not known")
    width = agreed(a.shape[-1], b.shape[-1], "inner", "the points have {} and {} coordinates")
    dtype = require_dtype(same_dtype(a, b), FLOATS)
    if dtype.bits < 32:
        doubt("dtype", "only some routes of `cdist` take half precision", "cast the points to f32")
    shape = (*broadcast(a.shape[:-2], b.shape[:-2]), a.shape[-2], b.shape[-2])
    count_flops(lambda: product_flops(shape, width))
    return Tensor(shape, dtype)


def _require_aligned(x: Tensor, step: int) -> None:
    """Its matrices lie by rows or by columns, which start at multiples of 16 bytes."""
    if (strides := strides_of(x)) is None:
        return doubt("not-followed", f"the strides of `{x.name}` are not known", "call `.contiguous()` on it")
    (rows, columns), (down, across) = x.shape[-2:], strides[-2:]
    by_columns = (down == 1) & (across >= maximum(rows, 1))
    by_rows = (across == 1) & (down >= maximum(columns, 1))
    fits = (by_columns & (across % step == 0)) | (negate(by_columns) & by_rows & (down % step == 0))
    # The stride of an axis of size 1 is followed only in a tensor that is plainly contiguous.
    reason = "the alignment of a matrix with one row or column is not followed"
    doubt("not-followed", reason, unless=is_row_major(x) or (rows > 1) & (columns > 1))
    return require(fits, "layout", "the rows or the columns of {} must lie a multiple of 16 bytes apart", x)


@aten(layout=row_major)
def _grouped_mm(
    a: Tensor, b: Tensor, offsets: Tensor | None = None, bias: Tensor | None = None, dtype: DType | None = None
) -> Tensor:
    """Offsets cut a matrix into a group for each matrix of the other operand. The cuts clamp, so any offsets do."""
    step = _ALIGNMENT // require_dtype(same_dtype(a, b), FLOATS - {DType.F64}).bits
    for each in (a, b):
        require_rank(each, 2, 3, "an operand")
        _require_aligned(each, step)
    if bias is not None or dtype not in (None, a.dtype) or (offsets is None) != (a.rank == b.rank == 3):
        refuse("argument", "it takes no bias and no other dtype, and offsets just if an operand is one matrix")
    groups = [each.shape[0] for each in (a, b) if each.rank == 3]
    if offsets is not None:
        require_dtype(offsets.dtype, [DType.I32], "the offsets")
        groups += sizes(offsets, 1, "the offsets")
    agreed(groups[0], groups[-1], "batch", "the operands have {} and {} groups")
    if a.rank == b.rank == 2:
        limit(a.shape[-1] == b.shape[-2], "not-followed", "the offsets decide whether inner sizes that differ fit")
    shape = (*groups[: a.rank == b.rank], a.shape[-2], b.shape[-1])
    count_flops(lambda: product_flops(shape[-2:] if offsets else shape, a.shape[-1]))
    inner_size(a.shape[-1], b.shape[-2])
    return laid_out(Tensor(shape, a.dtype), dense_strides((*shape[:-1], ceildiv(shape[-1], step) * step)))
