"""Ops that choose elements by their order, or at random."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from shapez3.dialects.aten.layouts import ROW_MAJOR, like_first, row_major
from shapez3.dialects.aten.reductions import require_word
from shapez3.dialects.aten.table import aten, count_flops, inline
from shapez3.dialects.promotion import BOOLS, FLOATS, NUMBERS, REALS, require_dtype, result_dtype, same_dtype
from shapez3.dialects.torch.reductions import reduced_axes
from shapez3.shape_rules.axes import agreed_shape, require_rank
from shapez3.shape_rules.elements import has_elements
from shapez3.shape_rules.indices import require_indices
from shapez3.shape_rules.reducing import Row, ranking, reduced, reduced_shape, require_elements_along
from shapez3.symbolic import Size, ceil_log2, implies, product
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Formula, Tensor
from shapez3.trace.tracer import data_symbol, known, provide, refuse, require

_MOST_EXACT = 2**24  # kernels that count in f32 take no more elements


@dataclass(slots=True, eq=False)
class _Distinct(Formula):
    """Along the axis it holds no position twice."""

    axis: int = 0


def is_distinct(index: Tensor, axis: int) -> bool:
    return isinstance(index.content, _Distinct) and index.content.axis == axis


def is_permutation(index: Tensor, axis: int, size: Size) -> bool:
    """Whether the indices name each position of an axis of this size, so that a write at them leaves nothing old."""
    return is_distinct(index, axis) and known(index.shape[axis] == size)


def between(what: str, low: Size, high: Size) -> Formula:
    return Formula(lambda probe, index: data_symbol(what, low, high))


@aten(layout=like_first)
def sort(x: Tensor, dim: int = -1, descending: bool = False, *, stable: bool | None = None) -> tuple[Tensor, Tensor]:
    return _ordered(inline("sort", x, dim), dim)


def _ordered(results: tuple[Tensor, Tensor], dim: int) -> tuple[Tensor, Tensor]:
    values, places = results
    if places.rank and isinstance(places.content, Formula):
        places.content = _Distinct(places.content.at, axis=dim % places.rank)
    return values, places


aten("argsort", layout=like_first)(lambda x, dim=-1, descending=False, stable=False: sort(x, dim)[1])
aten("topk", layout=row_major)(lambda x, k, dim=-1, largest=True, sorted=True: _ordered(inline("topk", x, k, dim), dim))


def _one_of_each_row(x: Tensor, dim: int, keepdim: bool, dtypes: frozenset[DType]) -> tuple[Tensor, Tensor]:
    axes = reduced_axes(x, [dim])
    require_elements_along(x.shape, axes)
    count_flops(lambda: x.numel)
    values = reduced(x, axes, keepdim, require_dtype(x.dtype, dtypes), Row.some)
    return values, Tensor(values.shape, DType.I64, ranking(x, product(x.shape[axis] for axis in axes)))


aten("mode", layout=row_major)(
    lambda x, dim=-1, keepdim=False: _one_of_each_row(x, dim, keepdim, BOOLS | (REALS if x.rank else NUMBERS))
)


@aten("median", "nanmedian", layout=row_major)
def median(x: Tensor, dim: int | None = None, keepdim: bool = False) -> Any:
    if dim is not None:
        return _one_of_each_row(x, dim, keepdim, REALS)
    count_flops(lambda: x.numel)
    fold = Row.some if known(has_elements(x.shape)) else None
    return reduced(x, range(x.rank), False, require_dtype(x.dtype, REALS), fold)


@aten(layout=row_major)
def kthvalue(x: Tensor, k: Size, dim: int = -1, keepdim: bool = False) -> tuple[Tensor, Tensor]:
    results = _one_of_each_row(x, dim, keepdim, REALS)
    size = x.shape[dim] if x.rank else 1
    require((k >= 1) & (k <= size), "topk", "an axis of size {} has no element number {}", size, k)
    return results


@aten("quantile", "nanquantile", layout=lambda result, inputs: None if inputs[1:] and inputs[1].rank else ROW_MAJOR)
def quantile(
    x: Tensor, q: Any, dim: int | None = None, keepdim: bool = False, *, interpolation: str = "linear"
) -> Tensor:
    require_word(interpolation, ("linear", "lower", "higher", "midpoint", "nearest"), "interpolation")
    require_dtype(x.dtype, (DType.F32, DType.F64))
    require(has_elements(x.shape), "empty", "{} has no elements, so no quantile", x)
    if isinstance(q, Tensor):
        require_rank(q, 0, 1, "`q`")
        same_dtype(x, q)
    if isinstance(q, (int, float)):
        require(0 <= q <= 1, "argument", "`q` is {}, but must be in 0..1", str(q))
    else:
        provide("each `q` of a quantile is in 0..1")
    axes = reduced_axes(x, None if dim is None else [dim])
    count = product(x.shape[axis] for axis in axes)
    require(count <= _MOST_EXACT, "shape", "a quantile takes at most 2**24 elements, not {}", count)
    count_flops(lambda: x.numel * ceil_log2(count))
    return Tensor((*(q.shape if isinstance(q, Tensor) else ()), *reduced_shape(x.shape, axes, keepdim)), x.dtype)


@aten(layout=row_major, has_gradient=False)
def multinomial(x: Tensor, count: Size, replacement: bool = False) -> Tensor:
    require_rank(x, 1, 2, "the probabilities")
    require_dtype(x.dtype, FLOATS, "the probabilities")
    classes = x.shape[-1]
    require(count >= 1, "argument", "at least one sample must be drawn, not {}", count)
    has_classes = implies(has_elements(x.shape[:-1]), classes >= 1)
    require(has_classes & (classes <= _MOST_EXACT), "classes", "there must be 1 to 2**24 classes, not {}", classes)
    if not replacement:
        require(
            count <= classes, "topk", "{} samples cannot be drawn from {} classes without replacement", count, classes
        )
    provide("`multinomial` is given valid probabilities")
    count_flops(lambda: x.numel)
    return Tensor((*x.shape[:-1], count), DType.I64, between("a class that is drawn", 0, classes - 1))


@aten(layout=row_major, has_gradient=False)
def searchsorted(
    edges: Tensor,
    x: Any,
    *,
    out_int32: bool = False,
    right: bool = False,
    side: str | None = None,
    sorter: Tensor | None = None,
) -> Tensor:
    require_word(side, ("left", "right"), "side")
    if right and side == "left":
        refuse("argument", "`right=True` contradicts `side='left'`")
    require_rank(edges, 1, None, "the sorted sequence")
    shape = x.shape if isinstance(x, Tensor) else ()
    if edges.rank > 1:
        agreed_shape(edges.shape[:-1], shape[:-1], "batch", "the sequences and the values that are looked for")
    require_dtype(result_dtype(edges, x), REALS, "the operands' common dtype")
    if sorter is not None:
        require_dtype(sorter.dtype, [DType.I64], "the sorter")
        agreed_shape(sorter.shape, edges.shape, "shape", "the sorter and the sequence")
        require_indices(sorter, edges.shape[-1], negative=False)
    count_flops(lambda: product(shape) * ceil_log2(edges.shape[-1] + 1))
    places = between(f"a place among `{edges.name}`", 0, edges.shape[-1])
    return Tensor(shape, DType.I32 if out_int32 else DType.I64, places)


@aten(layout=row_major, has_gradient=False)
def bucketize(x: Any, edges: Tensor, *, out_int32: bool = False, right: bool = False) -> Tensor:
    require_rank(edges, 1, 1, "the boundaries")
    return searchsorted(edges, x, out_int32=out_int32)


@aten(layout=row_major, has_gradient=False)
def isin(x: Any, tests: Any, *, assume_unique: bool = False, invert: bool = False) -> Tensor:
    for each in (x, tests):
        if isinstance(each, Tensor):
            require_dtype(each.dtype, REALS)
    return Tensor(x.shape if isinstance(x, Tensor) else (), DType.BOOL)
