"""Linear systems, and functions of a matrix: its determinant, rank, norms and powers."""

from __future__ import annotations

from collections.abc import Sequence
from math import inf
from typing import Any

from shapez3.dialects.aten.factorisations import (
    LAPACK_DTYPES,
    by_columns,
    lapack,
    matrices,
    register_checked,
    require_pivots,
    side_of,
    squares,
)
from shapez3.dialects.aten.indexing import laid_out
from shapez3.dialects.aten.layouts import not_known, row_major
from shapez3.dialects.aten.reductions import Dims, axes_in, norm_dtype, require_word, vector_norm
from shapez3.dialects.aten.sorting import between
from shapez3.dialects.aten.table import aten, count_flops
from shapez3.dialects.promotion import (
    FLOATS,
    INEXACT,
    INTEGERS,
    NUMBERS,
    REALS,
    accumulator_dtype,
    quotient_dtype,
    real_dtype,
    require_dtype,
    same_dtype,
)
from shapez3.shape_rules.axes import agreed, agreed_shape, axes_of, require_rank
from shapez3.shape_rules.broadcasting import broadcast
from shapez3.shape_rules.contractions import inner_size
from shapez3.shape_rules.elements import has_elements
from shapez3.shape_rules.reducing import reduced, require_elements_along
from shapez3.symbolic import Size, all_of, implies, minimum, product
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Shape, Tensor
from shapez3.trace.tracer import branch, doubt, limit, provide, refuse, require

_NORMS = (1, -1, 2, -2, inf, -inf, "fro", "nuc")


def _solution_shape(a: Tensor, b: Tensor, left: bool = True) -> Shape:
    """Of X in `A @ X = B`, or else in `X @ A = B`."""
    batch, side = squares(a)
    require_rank(b, 2, None, "the right-hand side")
    same_dtype(a, b)
    inner_size(side, b.shape[-2 if left else -1])
    return (*broadcast(batch, b.shape[:-2]), *b.shape[-2:])


def _is_vectors(a: Tensor, b: Tensor) -> bool:
    """Whether a right-hand side is read as a vector for each matrix."""
    return b.rank == 1 or (b.rank == a.rank - 1 and branch(all_of(x == y for x, y in zip(a.shape, b.shape))))


def _solve(a: Tensor, b: Tensor, *, left: bool = True) -> tuple[Tensor]:
    if not _is_vectors(a, b):
        shape = _solution_shape(a, b, left)
        return (by_columns(shape, a.dtype) if left else Tensor(shape, a.dtype),)
    require(left, "argument", "`left=False` takes no vector")
    return (laid_out(Tensor(_solution_shape(a, b.derive((*b.shape, 1)))[:-1], a.dtype), None),)


register_checked("linalg_solve", "invertible", _solve)


@aten(layout=not_known, moves="unknown")
def linalg_solve_triangular(a: Tensor, b: Tensor, *, left: bool = True, **options: bool) -> Tensor:
    return Tensor(_solution_shape(a, b, left), a.dtype)


@lapack()
def triangular_solve(b: Tensor, a: Tensor, *options: bool) -> tuple[Tensor, Tensor]:
    shape = _solution_shape(a, b)
    return by_columns(shape, a.dtype), by_columns((*shape[:-2], *a.shape[-2:]), a.dtype)


lapack("cholesky_solve")(lambda b, factor, upper=False: by_columns(_solution_shape(factor, b), b.dtype))


@lapack()
def linalg_lu_solve(factors: Tensor, pivots: Tensor, b: Tensor, *, left: bool = True, adjoint: bool = False) -> Tensor:
    shape = _solution_shape(factors, b, left)
    require_pivots(factors, pivots, only_if=has_elements(shape))
    return by_columns(shape, b.dtype) if left else Tensor(shape, b.dtype)


@lapack()
def linalg_ldl_solve(factors: Tensor, pivots: Tensor, b: Tensor, *, hermitian: bool = False) -> Tensor:
    shape = _solution_shape(factors, b)
    require_dtype(pivots.dtype, INTEGERS, "the pivots")
    agreed_shape(pivots.shape, factors.shape[:-1], "shape", "the pivots and the factors")
    if pivots.content is None or pivots.from_data:
        provide(f"`{pivots.name}` holds the pivots of a factorisation")
    else:
        doubt("index", "whether the pivots are those of a factorisation is not followed")
    return by_columns(shape, b.dtype)


@aten(layout=not_known, moves="unknown")
def linalg_lstsq(a: Tensor, b: Tensor, rcond: Any = None, *, driver: str | None = None) -> tuple[Tensor, ...]:
    driver = (driver or "gelsy").lower()
    require_word(driver, ("gels", "gelsy", "gelsd", "gelss"), "driver")
    batch, rows, columns = matrices(a)
    require_rank(b, a.rank - 1, a.rank, "the right-hand side")
    is_vectors = b.rank < a.rank
    if is_vectors:
        agreed_shape(a.shape[:-1], b.shape, "shape", "the matrices and the vectors")
    *others, height, count = (*b.shape, 1) if is_vectors else b.shape
    inner_size(rows, height)
    joint, dtype = broadcast(batch, others), same_dtype(a, b)
    limit(has_elements((*a.shape, *b.shape)), "not-followed", "what `lstsq` gives for an empty system is not followed")
    residuals: Shape = (0,)
    if driver != "gelsy" and branch(rows > columns):
        provide("`linalg.lstsq` is given full-rank matrices")
        residuals = (*joint, count)
    return (
        Tensor((*joint, columns) if is_vectors else (*joint, columns, count), dtype),
        Tensor(residuals, real_dtype(dtype)),
        Tensor([0] if driver == "gels" else batch, DType.I64),
        Tensor((*batch, minimum(rows, columns)) if driver in ("gelsd", "gelss") else [0], real_dtype(dtype)),
    )


@aten(layout=not_known, moves="unknown")
def linalg_tensorinv(x: Tensor, ind: int = 2) -> Tensor:
    require(0 < ind <= x.rank, "axis", "`ind` is {}, but must be in 1..{}", ind, x.rank)
    squares(x.derive((product(x.shape[:ind]), product(x.shape[ind:]))))
    provide("`linalg.tensorinv` is given an invertible tensor")
    return Tensor((*x.shape[ind:], *x.shape[:ind]), x.dtype)


@lapack()
def linalg_tensorsolve(a: Tensor, b: Tensor, dims: Sequence[int] | None = None) -> Tensor:
    require_rank(a, b.rank, None, "the coefficients")
    moved = axes_of(dims or (), a.rank)
    shape = [a.shape[axis] for axis in (*(axis for axis in range(a.rank) if axis not in moved), *moved)]
    _solution_shape(a.derive((product(shape[: b.rank]), product(shape[b.rank :]))), b.derive((b.numel, 1)))
    provide("`linalg.tensorsolve` is given an invertible tensor")
    return Tensor(shape[b.rank :], a.dtype)


lapack("linalg_det", "logdet")(lambda x: Tensor(squares(x)[0], x.dtype))
lapack("linalg_slogdet")(lambda x: (Tensor(squares(x)[0], x.dtype), Tensor(x.shape[:-2], real_dtype(x.dtype))))


def _with_tolerances(x: Tensor, options: Sequence[Any]) -> tuple[Shape, Size, Size]:
    """Of the options, a tensor is a tolerance for each matrix, and True says that the matrices are Hermitian."""
    batch, rows, columns = matrices(x)
    if any(each is True for each in options):
        is_square = implies(has_elements(x.shape), rows == columns)
        require(is_square, "shape", "a Hermitian matrix must be square, but this is {} by {}", rows, columns)
    for each in options:
        if isinstance(each, Tensor):
            require_dtype(each.dtype, REALS, "a tolerance")
            is_fit = each.rank <= len(batch) and all_of(
                (a == b) | (a == 1) for a, b in zip(each.shape[::-1], batch[::-1])
            )
            limit(is_fit, "not-followed", "a tolerance that does not stretch to the batch is not followed")
    return batch, rows, columns


@aten("linalg_pinv", layout=not_known, moves="unknown")
def linalg_pinv(x: Tensor, *options: Any, **named: Any) -> Tensor:
    batch, rows, columns = _with_tolerances(x, [*options, *named.values()])
    return Tensor((*batch, columns, rows), x.dtype)


@aten(layout=row_major, moves="unknown", has_gradient=False)
def linalg_matrix_rank(x: Tensor, *options: Any, **named: Any) -> Tensor:
    batch, rows, columns = _with_tolerances(x, [*options, *named.values()])
    return Tensor(batch, DType.I64, between(f"the rank of `{x.name}`", 0, minimum(rows, columns)))


@aten(moves="unknown")
def linalg_matrix_exp(x: Tensor) -> Tensor:
    side_of(x)
    return Tensor(x.shape, require_dtype(x.dtype, INEXACT))


@lapack()
def linalg_matrix_power(x: Tensor, n: int) -> Tensor:
    side_of(x)
    if n < 0:
        matrices(x)
        provide("a matrix that is raised to a negative power is invertible")
    if n > 1:
        require_dtype(x.dtype, NUMBERS)
    return by_columns(x.shape, x.dtype) if n == -1 else Tensor(x.shape, x.dtype)


def _require_order(order: Any) -> None:
    if order not in _NORMS:
        refuse("argument", "a matrix has no norm of order {}", str(order))


@aten(layout=row_major)
def linalg_matrix_norm(
    x: Tensor, order: Any = "fro", dim: Sequence[int] = (-2, -1), keepdim: bool = False, *, dtype: DType | None = None
) -> Tensor:
    _require_order(order)
    require_rank(x, 2, None, "the matrix")
    require(len(dim) == 2, "axis", "a matrix has two axes, not {}", len(dim))
    axes = axes_of(dim, x.rank)
    if order in (2, -2, "nuc"):
        matrices(x)
    # The least of no sums or singular values has no value, while the greatest is 0.
    require_elements_along(x.shape, {-1: axes[1:], -2: axes, -inf: axes[:1]}.get(order, ()))
    count_flops(lambda: x.numel)
    return reduced(x, axes, keepdim, norm_dtype(x, dtype))


@aten(layout=row_major)
def linalg_norm(
    x: Tensor, order: Any = None, dim: Dims = None, keepdim: bool = False, *, dtype: DType | None = None
) -> Tensor:
    axes = axes_in(dim)
    count = x.rank if axes is None else len(axes)
    if (axes is not None or order is not None) and count not in (1, 2):
        refuse("axis", "a norm is over one axis or two, not {}", count)
    if isinstance(order, str) or (order is not None and count == 2):
        return linalg_matrix_norm(x, order, axes or (0, 1), keepdim, dtype=dtype)
    return vector_norm(x, order, axes, keepdim, dtype=dtype)


aten("frobenius_norm", layout=row_major)(lambda x, dim, keepdim=False: linalg_norm(x, None, dim or None, keepdim))
aten("nuclear_norm.dim", layout=row_major)(lambda x, dim, keepdim=False: linalg_matrix_norm(x, "nuc", dim, keepdim))
aten("nuclear_norm.", layout=row_major)(lambda x, keepdim=False: linalg_norm(x, "nuc", None, keepdim))


@lapack()
def linalg_cond(x: Tensor, order: Any = None) -> Tensor:
    _require_order(2 if order is None else order)
    batch, rows, columns = matrices(x)
    if order not in (None, 2, -2):
        is_square = implies(has_elements(x.shape), rows == columns)
        require(is_square, "shape", "the matrix must be square, but is {} by {}", rows, columns)
    return Tensor(batch, real_dtype(x.dtype))


@aten(layout=not_known)
def linalg_vander(x: Tensor, *, N: Size | None = None) -> Tensor:
    shape = x.shape or (1,)
    count = shape[-1] if N is None else N
    require(count > 1, "argument", "there must be at least two powers, not {}", count)
    dtype = accumulator_dtype(require_dtype(x.dtype, NUMBERS - {DType.F16, DType.BF16}))
    count_flops(lambda: x.numel * count)
    return Tensor((*shape, count), dtype)


@aten(layout=row_major)
def cov(x: Tensor, *, correction: int = 1, fweights: Tensor | None = None, aweights: Tensor | None = None) -> Tensor:
    require_rank(x, 0, 2)
    dtype = quotient_dtype(require_dtype(x.dtype, NUMBERS))
    variables, observations = (1, 1, *x.shape)[-2:]
    for weights, dtypes in ((fweights, INTEGERS), (aweights, FLOATS)):
        if weights is not None:
            require_rank(weights, 0, 1, "the weights")
            require_dtype(weights.dtype, dtypes, "the weights")
            agreed(weights.numel, observations, "shape", "there are {} weights for {} observations")
            is_followed = (
                (observations >= 1)
                & (x.dtype in LAPACK_DTYPES)
                & (weights.dtype.is_integer or weights.dtype is real_dtype(dtype))
            )
            limit(
                is_followed, "not-followed", "`cov` with weights is followed only for observations of their precision"
            )
            provide("the weights of `cov` are not negative, nor all zero")
    count_flops(lambda: 2 * variables * variables * observations)
    return Tensor(() if branch(variables == 1) else (variables, variables), dtype)


aten("corrcoef", layout=row_major)(lambda x: cov(x))
