"""Reductions, scans and norms."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from math import inf
from typing import Any

from shapez3.dialects.aten.layouts import row_major
from shapez3.dialects.aten.table import aten, count_flops, inline
from shapez3.dialects.promotion import (
    BOOLS,
    FLOATS,
    INEXACT,
    NUMBERS,
    REALS,
    real_dtype,
    require_dtype,
    result_dtype,
    same_dtype,
)
from shapez3.dialects.registry import Scalar
from shapez3.dialects.torch.pointwise import cast_to
from shapez3.dialects.torch.reductions import reduced_axes
from shapez3.shape_rules.axes import axis_of, require_rank, sizes
from shapez3.shape_rules.broadcasting import broadcast
from shapez3.shape_rules.counting import is_mask, nonzero_count, shares
from shapez3.shape_rules.elements import has_elements
from shapez3.shape_rules.reducing import greatest, least, ranking, reduced, require_elements_along, running
from shapez3.symbolic import Size, Truth, all_of, ite, negate, same
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Elements, Formula, Index, Item, Tensor
from shapez3.trace.tracer import data_symbol, known, refuse, require
from shapez3.trace.walk import Unsupported, current
from shapez3.values.content import Probe, any_position, derived

Dims = int | Sequence[int] | None


def require_word(word: str | None, allowed: Collection[str], what: str) -> None:
    if word is not None and word not in allowed:
        refuse("argument", "the {} is `{}`, but must be one of {}", what, word, ", ".join(allowed))


def axes_in(dim: Dims) -> Sequence[int] | None:
    return (dim,) if isinstance(dim, int) else dim


def _register(name: str) -> None:
    aten(name, layout=row_major)(
        lambda x, dim=None, keepdim=False, **dtype: inline(name, x, axes_in(dim), keepdim, **dtype)
    )


for _name in ("mean", "prod", "amax", "amin"):
    _register(_name)


def _by_count(mask: Tensor, result: Tensor, of_count: Any) -> Tensor:
    """A reduction of a whole mask, in terms of the count that `nonzero` and `x[mask]` have too."""
    if not same(result.numel, 1) or not result.dtype.is_discrete or isinstance(mask.content, Elements):
        return result

    def at(probe: Probe, index: Index) -> Item:
        if probe.witness and mask.free:
            return of_count(nonzero_count(mask))
        folded = probe.element(result, index)
        return (
            of_count(nonzero_count(mask)) if not probe.witness and current().graph.data_symbols_in(folded) else folded
        )

    return Tensor(result.shape, result.dtype, derived(result.shape, result.dtype, [mask, result], at))


@aten("sum", layout=row_major)
def sum_(x: Tensor, dim: Dims = None, keepdim: bool = False, *, dtype: DType | None = None) -> Any:
    if dtype is DType.BOOL:
        return inline("any", cast_to(x, dtype), axes_in(dim) or None, keepdim)
    result = inline("sum", x, axes_in(dim), keepdim, dtype=dtype)
    if not is_mask(x):
        return result
    return (
        _by_shares(x, result) if result.rank == 1 and not same(result.numel, 1) else _by_count(x, result, lambda n: n)
    )


def _by_shares(mask: Tensor, sums: Tensor) -> Tensor:
    """Sums that divide up a mask whose count is known, as a router's tokens are divided among its experts."""
    if not (isinstance(mask.content, Formula) and mask.content.ones and sums.dtype is DType.I64):
        return sums
    if type(sums.numel) is not int or current().graph.data_symbols_in(total := mask.content.ones()):
        return sums
    what = f"a number of elements of `{mask.name}`"
    share = shares(what, sums.numel, total, lambda place: same(Probe().element(sums, (place,)), 0))

    def at(probe: Probe, index: Index) -> Item:
        folded = probe.element(sums, index)
        is_tied = type(index[0]) is int and not probe.witness and current().graph.data_symbols_in(folded)
        return share(index[0]) if is_tied else folded

    return Tensor(sums.shape, sums.dtype, derived(sums.shape, sums.dtype, [mask, sums], at))


@aten("any", layout=row_major)
def any_(x: Tensor, dim: Dims = None, keepdim: bool = False) -> Tensor:
    return _by_count(x, inline("any", x, axes_in(dim), keepdim), lambda count: ite(count >= 1, 1, 0))


@aten("all", layout=row_major)
def all_(x: Tensor, dim: Dims = None, keepdim: bool = False) -> Tensor:
    return _by_count(x, inline("all", x, axes_in(dim), keepdim), lambda count: ite(count == x.numel, 1, 0))


aten("_is_any_true")(lambda x: any_(x))
aten("_is_all_true")(lambda x: all_(x))


@aten(layout=row_major)
def count_nonzero(x: Tensor, dim: Dims = None) -> Tensor:
    return _by_count(x, inline("sum", cast_to(x, DType.BOOL), axes_in(dim)), lambda count: count)


@aten(layout=row_major)
def nansum(x: Tensor, dim: Dims = None, keepdim: bool = False, *, dtype: DType | None = None) -> Any:
    require_dtype(x.dtype, BOOLS | REALS)
    return sum_(x if x.dtype.is_discrete else x.derive(), dim, keepdim, dtype=dtype)


@aten(layout=row_major)
def nanmean(x: Tensor, dim: Dims = None, keepdim: bool = False, *, dtype: DType | None = None) -> Any:
    require_dtype(x.dtype, FLOATS)
    return inline("mean", x, axes_in(dim), keepdim, dtype=dtype)


@aten(layout=row_major)
def logsumexp(x: Tensor, dim: Dims, keepdim: bool = False) -> Any:
    if x.rank and not (axes_in(dim) or keepdim):
        require(negate(has_elements(x.shape)), "axis", "`logsumexp` needs at least one axis")
    return inline("logsumexp", x, axes_in(dim), keepdim)


def _register_spread(name: str) -> None:
    def spread(x: Tensor, dim: Dims = None, *, correction: Scalar | None = None, keepdim: bool = False) -> Any:
        return inline(name, x, axes_in(dim), keepdim)

    def with_mean(x: Tensor, dim: Dims = None, *, correction: Scalar | None = None, keepdim: bool = False) -> Any:
        return inline(name, x, axes_in(dim), keepdim), inline("mean", x, axes_in(dim), keepdim)

    aten(f"{name}.correction", layout=row_major)(spread)
    aten(f"{name}_mean.correction", layout=row_major)(with_mean)


def _register_extreme(name: str) -> None:
    def along(x: Tensor, dim: int, keepdim: bool = False) -> Any:
        values = inline(f"a{name}", x, (dim,), keepdim)
        return values, Tensor(values.shape, DType.I64, ranking(x, x.shape[dim] if x.rank else 1))

    def so_far(x: Tensor, dim: int) -> tuple[Tensor, Tensor]:
        axis, fold = axis_of(dim, max(x.rank, 1)), greatest if name == "max" else least
        if x.rank:
            require_dtype(x.dtype, BOOLS | REALS)
        count_flops(lambda: x.numel)
        what = f"a position chosen by the order of `{x.name}`"
        places = Formula(lambda probe, index: data_symbol(what, 0, index[axis] if index else 0))
        return Tensor(x.shape, x.dtype, running(x, axis, x.dtype, fold) if x.rank else x.content), Tensor(
            x.shape, DType.I64, places
        )

    aten(f"{name}.dim", f"{name}.dim_{name}", layout=row_major)(along)
    aten(f"{name}.", f"{name}.unary")(lambda x: inline(f"a{name}", x))
    aten(f"arg{name}", layout=row_major)(lambda x, dim=None, keepdim=False: inline(f"arg{name}", x, dim, keepdim))
    aten(f"cum{name}", layout=row_major)(so_far)


_register_spread("var")
_register_spread("std")
_register_extreme("max")
_register_extreme("min")


@aten(layout=row_major)
def aminmax(x: Tensor, *, dim: int | None = None, keepdim: bool = False) -> Any:
    return inline("amin", x, axes_in(dim), keepdim), inline("amax", x, axes_in(dim), keepdim)


def _register_scan(name: str, *others: str) -> None:
    aten(name, *others, layout=row_major)(lambda x, dim, dtype=None: inline(name, x, dim, dtype=dtype))


_register_scan("softmax", "_safe_softmax")
for _name in ("log_softmax", "cumsum", "cumprod"):
    _register_scan(_name)


@aten("_softmax", "_log_softmax", layout=row_major)
def _softmax(x: Tensor, dim: int, half_to_float: bool) -> Any:
    require(not half_to_float, "argument", "the CPU kernel does not take `half_to_float`")
    return inline("softmax", x, dim)


@aten(layout=row_major)
def logcumsumexp(x: Tensor, dim: int) -> Tensor:
    axis_of(dim, max(x.rank, 1))
    count_flops(lambda: x.numel)
    return Tensor(x.shape, require_dtype(x.dtype, INEXACT))


@aten()
def trace(x: Tensor) -> Tensor:
    sizes(x, 2)
    require_dtype(x.dtype, NUMBERS)
    return inline("sum", inline("diagonal", x))  # type: ignore[no-any-return]


def norm_dtype(x: Tensor, dtype: DType | None) -> DType:
    """A norm may be computed in a wider dtype of the same kind."""
    require_dtype(x.dtype, INEXACT)
    if dtype not in (None, x.dtype):
        assert dtype
        require_dtype(
            dtype, [each for each in INEXACT if each.kind == x.dtype.kind and each.bits > x.dtype.bits], "`dtype`"
        )
    return real_dtype(dtype or x.dtype)


@aten("linalg_vector_norm", "norm", layout=row_major)
def vector_norm(
    x: Tensor, order: Any = 2, dim: Dims = None, keepdim: bool = False, *, dtype: DType | None = None
) -> Tensor:
    axes = reduced_axes(x, axes_in(dim))
    if not isinstance(order, (int, float, type(None))):
        raise Unsupported("the order of a norm depends on the dims")
    if order is not None and (order < 0 or order == inf):
        require_elements_along(x.shape, axes)
    count_flops(lambda: x.numel)
    return reduced(x, axes, keepdim, norm_dtype(x, dtype))


@aten()
def dist(a: Tensor, b: Tensor, p: Any = 2) -> Tensor:
    if DType.BOOL in (a.dtype, b.dtype):
        refuse("dtype", "booleans cannot be subtracted")
    return vector_norm(Tensor(broadcast(a.shape, b.shape), result_dtype(a, b)), p)


@aten(layout=row_major)
def renorm(x: Tensor, p: Any, dim: int, maxnorm: Any) -> Tensor:
    require_rank(x, 2)
    require(p > 0 and maxnorm >= 0, "argument", "`p` must be positive, and `maxnorm` not negative")
    axis = axis_of(dim, x.rank)
    vector_norm(x, p, [each for each in range(x.rank) if each != axis])
    return Tensor(x.shape, x.dtype)


def _data_agrees(a: Tensor, b: Tensor, shape: Sequence[Size]) -> Truth:
    """Whether all elements are equal, once both are stretched to the shape."""
    if a.dtype.is_discrete and b.dtype.is_discrete:
        if isinstance(a.content, Elements) and isinstance(b.content, Elements) and same(a.shape, b.shape):
            return all_of(x == y for x, y in zip(a.content.items, b.content.items))
        probe, place = Probe(), any_position(tuple(shape), real=False)
        if known(probe.broadcast(a, tuple(shape), place) == probe.broadcast(b, tuple(shape), place)):
            return True
    return negate(has_elements(tuple(shape))) | (data_symbol(f"whether `{a.name}` equals `{b.name}`", 0, 1) == 1)


@aten(has_gradient=False)
def equal(a: Tensor, b: Tensor) -> Truth:
    is_alike = a.rank == b.rank and all_of(x == y for x, y in zip(a.shape, b.shape))
    return is_alike is not False and is_alike & _data_agrees(a, b, a.shape)


@aten(has_gradient=False)
def allclose(a: Tensor, b: Tensor, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> Truth:
    same_dtype(a, b)
    require(rtol >= 0 and atol >= 0, "argument", "a tolerance is negative")
    return _data_agrees(a.derive(dtype=DType.F32), b, broadcast(a.shape, b.shape))
