"""Factorisations of matrices, in `torch.linalg` and under their older names.

LAPACK leaves a matrix column by column. Whether one is singular is a matter of its numbers, and so is a proviso.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from shapez3.dialects.aten.indexing import laid_out
from shapez3.dialects.aten.layouts import row_major
from shapez3.dialects.aten.reductions import require_word
from shapez3.dialects.aten.sorting import between
from shapez3.dialects.aten.table import Function, aten, inline
from shapez3.dialects.promotion import COMPLEX, complex_dtype, real_dtype, require_dtype, same_dtype
from shapez3.shape_rules.axes import agreed, agreed_shape, require_rank
from shapez3.shape_rules.contractions import inner_size
from shapez3.shape_rules.elements import has_elements, require_each
from shapez3.symbolic import Size, Truth, all_of, minimum, negate
from shapez3.trace.dtypes import DType
from shapez3.trace.storage import dense_strides
from shapez3.trace.tensor import Shape, Tensor
from shapez3.trace.tracer import branch, limit, provide, require

LAPACK_DTYPES = COMPLEX | {DType.F32, DType.F64}


def lapack(*names: str) -> Callable[[Function], Function]:
    """Register a rule whose results are contiguous unless it says otherwise, and whose FLOPs are not counted."""
    return aten(*names, layout=row_major, moves="unknown")


def by_columns(shape: Sequence[Size], dtype: DType) -> Tensor:
    rank = len(shape)
    return laid_out(Tensor(shape, dtype), dense_strides(tuple(shape), [*range(rank - 2), rank - 1, rank - 2]))


def matrices(x: Tensor) -> tuple[Shape, Size, Size]:
    """The batch, the rows and the columns."""
    require_rank(x, 2, None, "the matrix")
    require_dtype(x.dtype, LAPACK_DTYPES, "the matrix")
    return x.shape[:-2], x.shape[-2], x.shape[-1]


def side_of(x: Tensor) -> Size:
    require_rank(x, 2, None, "the matrix")
    return agreed(x.shape[-2], x.shape[-1], "shape", "the matrix must be square, but is {} by {}")


def squares(x: Tensor) -> tuple[Shape, Size]:
    return matrices(x)[0], side_of(x)


def register_checked(name: str, what: str, rule: Callable[..., tuple[Tensor, ...]]) -> None:
    """`name` raises unless its first operand is `what`; `name_ex` gives a status for each matrix instead."""

    def checked(x: Tensor, *more: Any, **options: Any) -> Any:
        results = rule(x, *more, **options)
        provide(f"`{name.replace('_', '.', 1)}` is given {what} matrices")
        return results if len(results) > 1 else results[0]

    def with_status(x: Tensor, *more: Any, check_errors: bool = False, **options: Any) -> Any:
        if check_errors:
            checked(x, *more, **options)
        return *rule(x, *more, **options), Tensor(x.shape[:-2], DType.I32)

    lapack(name)(checked)
    lapack(f"{name}_ex")(with_status)


def _square_like(x: Tensor, **options: Any) -> tuple[Tensor]:
    squares(x)
    return (by_columns(x.shape, x.dtype),)


def _lu_factor(x: Tensor, *, pivot: bool = True) -> tuple[Tensor, Tensor]:
    batch, rows, columns = matrices(x)
    require(pivot, "argument", "the CPU has no LU factorisation without pivots")
    return by_columns(x.shape, x.dtype), Tensor(
        (*batch, minimum(rows, columns)), DType.I32, between("a pivot", 1, rows)
    )


register_checked("linalg_cholesky", "positive-definite", _square_like)
register_checked("linalg_inv", "invertible", _square_like)
register_checked("linalg_lu_factor", "full-rank", _lu_factor)
register_checked(
    "linalg_ldl_factor", "invertible", lambda x, hermitian=False: (*_square_like(x), Tensor(x.shape[:-1], DType.I32))
)
lapack("_lu_with_info")(
    lambda x, pivot=True, check_errors=True: (*_lu_factor(x, pivot=pivot), Tensor(x.shape[:-2], DType.I32))
)


@lapack()
def cholesky(x: Tensor, upper: bool = False) -> Tensor:
    if branch(negate(has_elements(x.shape))):  # it returns before any check
        return x.derive()
    provide("`cholesky` is given positive-definite matrices")
    return _square_like(x)[0]


@lapack()
def cholesky_inverse(x: Tensor, upper: bool = False) -> Tensor:
    provide("`cholesky_inverse` is given invertible matrices")
    return _square_like(x)[0]


def _lu_parts(x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    *batch, rows, columns = x.shape
    count = minimum(rows, columns)
    return (
        Tensor((*batch, rows, rows), x.dtype),
        Tensor((*batch, rows, count), x.dtype),
        Tensor((*batch, count, columns), x.dtype),
    )


@lapack()
def linalg_lu(x: Tensor, *, pivot: bool = True) -> tuple[Tensor, Tensor, Tensor]:
    _lu_factor(x, pivot=pivot)
    return _lu_parts(x)


def require_pivots(factors: Tensor, pivots: Tensor, only_if: Truth = True) -> None:
    """They are as `lu_factor` gives them: rows, counted from 1."""
    *batch, rows, columns = factors.shape
    require_dtype(pivots.dtype, [DType.I32], "the pivots")
    agreed_shape(pivots.shape, (*batch, minimum(rows, columns)), "shape", "the pivots and the factors")
    template = "pivot {} is not in 1..{}"
    if not require_each(pivots, lambda row: (row >= 1) & (row <= rows), "index", template, rows, only_if=only_if):
        provide(f"`{pivots.name}` holds the pivots of a factorisation")


@lapack()
def lu_unpack(x: Tensor, pivots: Tensor, unpack_data: bool = True, unpack_pivots: bool = True) -> tuple[Tensor, ...]:
    require_rank(x, 2, None, "the factors")
    if unpack_pivots:
        shape = (*x.shape[:-2], minimum(*x.shape[-2:]))
        fits = pivots.rank == len(shape) and all_of(a == b for a, b in zip(pivots.shape, shape))
        limit(fits, "shape", "`lu_unpack` does not check that the pivots fit the factors, and may crash")
        require_pivots(x, pivots)
    wanted = (unpack_pivots, unpack_data, unpack_data)
    return tuple(part if is_wanted else Tensor([0], x.dtype) for part, is_wanted in zip(_lu_parts(x), wanted))


@lapack()
def linalg_qr(x: Tensor, mode: str = "reduced") -> tuple[Tensor, Tensor]:
    require_word(mode, ("reduced", "complete", "r"), "mode")
    batch, rows, columns = matrices(x)
    count = rows if mode == "complete" else minimum(rows, columns)
    q = Tensor([0], x.dtype) if mode == "r" else by_columns((*batch, rows, count), x.dtype)
    return q, by_columns((*batch, count, columns), x.dtype)


@lapack()
def geqrf(x: Tensor) -> tuple[Tensor, Tensor]:
    batch, rows, columns = matrices(x)
    return by_columns(x.shape, x.dtype), Tensor((*batch, minimum(rows, columns)), x.dtype)


def _reflector_count(x: Tensor, scales: Tensor) -> Size:
    require_rank(scales, x.rank - 1, x.rank - 1, "`tau`")
    agreed_shape(matrices(x)[0], scales.shape[:-1], "batch", "the reflectors and `tau`")
    same_dtype(x, scales)
    return scales.shape[-1]


@lapack()
def linalg_householder_product(x: Tensor, scales: Tensor) -> Tensor:
    _, rows, columns = matrices(x)
    count = _reflector_count(x, scales)
    template = "rows, columns and reflectors must not grow in number, but are {}, {} and {}"
    require((rows >= columns) & (columns >= count), "shape", template, rows, columns, count)
    return by_columns(x.shape, x.dtype)


@lapack()
def ormqr(x: Tensor, scales: Tensor, other: Tensor, left: bool = True, transpose: bool = False) -> Tensor:
    batch, rows, columns = matrices(x)
    agreed_shape(batch, matrices(other)[0], "batch", "the reflectors and the matrices")
    inner_size(rows, other.shape[-2 if left else -1])
    agreed(_reflector_count(x, scales), minimum(rows, columns), "shape", "`tau` has {} scales for {} reflectors")
    return by_columns(other.shape, same_dtype(x, other))


@aten(layout=row_major)
def linalg_svd(x: Tensor, full_matrices: bool = True, *, driver: str | None = None) -> tuple[Tensor, Tensor, Tensor]:
    require(driver is None, "argument", "only CUDA takes a `driver`")
    u, s, vh = inline("svd", x, full_matrices)
    return by_columns(u.shape, u.dtype), s, by_columns(vh.shape, vh.dtype)


lapack("linalg_svdvals")(lambda x, driver=None: linalg_svd(x, False, driver=driver)[1])


@aten(layout=row_major)
def svd(x: Tensor, some: bool = True, compute_uv: bool = True) -> tuple[Tensor, Tensor, Tensor]:
    u, s, vh = linalg_svd(x, not (some and compute_uv))
    if not compute_uv:
        return u.derive(), s, vh
    return u, s, Tensor((*vh.shape[:-2], vh.shape[-1], vh.shape[-2]), vh.dtype)


@lapack()
def linalg_eig(x: Tensor) -> tuple[Tensor, Tensor]:
    squares(x)
    return Tensor(x.shape[:-1], complex_dtype(x.dtype)), by_columns(x.shape, complex_dtype(x.dtype))


@lapack()
def linalg_eigh(x: Tensor, triangle: str = "L") -> tuple[Tensor, Tensor]:
    require_word(triangle.upper(), ("L", "U"), "triangle")
    return Tensor(x.shape[:-1], real_dtype(x.dtype)), _square_like(x)[0]


lapack("linalg_eigvals")(lambda x: linalg_eig(x)[0])
lapack("linalg_eigvalsh")(lambda x, triangle="L": linalg_eigh(x, triangle)[0])
