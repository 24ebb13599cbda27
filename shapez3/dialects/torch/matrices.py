"""Decompositions and diagonals."""

from __future__ import annotations

from shapez3.dialects.promotion import COMPLEX, averaging_dtype, real_dtype, require_dtype
from shapez3.dialects.registry import no_flops, op
from shapez3.shape_rules.axes import axes_of, require_rank
from shapez3.symbolic import Size, absolute, ite, maximum, minimum, product
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Index, Item, Tensor
from shapez3.trace.tracer import settle
from shapez3.values.content import Probe, derived, rearranged


def _svd_flops(y: Tensor, x: Tensor, full_matrices: bool) -> Size:
    m, n = maximum(*x.shape[-2:]), minimum(*x.shape[-2:])
    each = 4 * m * m * n + 8 * m * n * n + 9 * n * n * n if full_matrices else 14 * m * n * n + 8 * n * n * n
    return product(x.shape[:-2]) * each


@op(flops=_svd_flops)
def svd(x: Tensor, full_matrices: bool = True) -> tuple[Tensor, Tensor, Tensor]:
    """U `[..., M, M]`, a real S `[..., K]` and Vh `[..., N, N]` of `[..., M, N]`, where `K = min(M, N)`. Without
    `full_matrices`, U is `[..., M, K]` and Vh `[..., K, N]`. With L the greater of M and N, it costs what the
    Golub-Reinsch method does: `4*L*L*K + 8*L*K*K + 9*K**3`, or `14*L*K*K + 8*K**3` without `full_matrices`."""
    require_rank(x, 2)
    dtype = require_dtype(averaging_dtype(x.dtype), (DType.F32, DType.F64, *COMPLEX))
    *batch, rows, columns = x.shape
    count = minimum(rows, columns)
    return (
        Tensor((*batch, rows, rows if full_matrices else count), dtype),
        Tensor((*batch, count), real_dtype(dtype)),
        Tensor((*batch, columns if full_matrices else count, columns), dtype),
    )


def _corner(offset: Size) -> tuple[Size, Size]:
    """The row and the column at which a diagonal starts."""
    return maximum(-offset, 0), maximum(offset, 0)


def _with_pair(others: Index, axes: list[int], pair: tuple[Size, Size]) -> Index:
    merged = list(others)
    for axis, value in sorted(zip(axes, pair), key=lambda each: each[0]):
        merged.insert(axis, value)
    return tuple(merged)


def _without(values: Index, axes: list[int]) -> Index:
    return tuple(value for axis, value in enumerate(values) if axis not in axes)


@op(flops=no_flops, moves="view")
def diagonal(x: Tensor, offset: Size = 0, dim1: int = 0, dim2: int = 1) -> Tensor:
    """Replace two distinct axes by their diagonal, which comes last. One that lies outside them is empty."""
    axes, (row, column) = axes_of([dim1, dim2], x.rank), _corner(offset)
    length = settle(maximum(minimum(x.shape[axes[0]] - row, x.shape[axes[1]] - column), 0))
    shape = (*_without(x.shape, axes), length)
    content = rearranged(shape, x, lambda index: _with_pair(index[:-1], axes, (index[-1] + row, index[-1] + column)))
    return Tensor(shape, x.dtype, content)


@op(flops=no_flops)
def diag_embed(x: Tensor, offset: Size = 0, dim1: int = -2, dim2: int = -1) -> Tensor:
    """Lay the last axis on a diagonal of square matrices of zeros, whose side is its size plus `abs(offset)`."""
    require_rank(x, 1)
    axes, side = axes_of([dim1, dim2], x.rank + 1), x.shape[-1] + absolute(offset)
    shape = _with_pair(x.shape[:-1], axes, (side, side))

    def at(probe: Probe, index: Index) -> Item:
        row, column = index[axes[0]], index[axes[1]]
        return ite(column - row == offset, probe.element(x, (*_without(index, axes), minimum(row, column))), 0)

    return Tensor(shape, x.dtype, derived(shape, x.dtype, [x], at) if x.dtype.is_discrete else None)
