"""Ops that count elements: those that are not zero, those that are distinct, and those in each bin."""

from __future__ import annotations

from collections.abc import Sequence
from math import isfinite
from typing import Any

from shapez3.dialects.aten.indexing import laid_out, positions_of
from shapez3.dialects.aten.layouts import not_known, row_major
from shapez3.dialects.aten.lookups import flat
from shapez3.dialects.aten.sorting import between
from shapez3.dialects.aten.table import aten, count_flops, inline
from shapez3.dialects.promotion import BOOLS, FLOATS, INTEGERS, REALS, require_dtype, same_dtype
from shapez3.shape_rules.axes import agreed, agreed_shape, axis_of, replaced, require_rank, sizes
from shapez3.shape_rules.counting import shares
from shapez3.shape_rules.elements import has_elements, require_each
from shapez3.symbolic import Size, bounds, ite, maximum, minimum
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Elements, Formula, Tensor
from shapez3.trace.tracer import branch, data_symbol, known, provide, require
from shapez3.values.content import Probe, any_position, position_in, rearranged
from shapez3.values.floats import computed

aten("where", "nonzero_numpy", has_gradient=False)(lambda mask: positions_of(mask if mask.rank else flat(mask)))


@aten("nonzero", "argwhere", layout=row_major, has_gradient=False)
def nonzero(x: Tensor) -> Tensor:
    result = inline("nonzero", x)
    return laid_out(result, (1, result.shape[0]))


@aten(layout=not_known, has_gradient=False)
def nonzero_static(x: Tensor, *, size: Size, fill_value: int = -1) -> Tensor:
    require(size >= 0, "negative-size", "a size is negative: {}", size)
    places = between(f"a position in `{x.name}`", min(fill_value, 0), maximum(fill_value, 0, *(n - 1 for n in x.shape)))
    return Tensor((size, x.rank), DType.I64, places)


def _some_of(x: Tensor, shape: Sequence[Size]) -> Tensor:
    return Tensor(shape, x.dtype, rearranged(tuple(shape), x, lambda index: any_position(x.shape, real=False)))


def _with_places_and_counts(
    values: Tensor, count: Size, places: Sequence[Size] | None, total: Size | None
) -> tuple[Tensor, Tensor, Tensor]:
    """A result that is not asked for is empty."""
    inverse = Tensor(
        [0] if places is None else places, DType.I64, between("a place among distinct elements", 0, count - 1)
    )
    counts = (
        Tensor([0], DType.I64)
        if total is None
        else Tensor([count], DType.I64, between("a count of equal elements", 1, total))
    )
    return values, inverse, counts


@aten(layout=row_major)
def _unique2(x: Tensor, sorted: bool = True, return_inverse: bool = False, return_counts: bool = False) -> Any:
    values = inline("unique", x)
    places = x.shape if return_inverse or return_counts else None
    return _with_places_and_counts(values, values.shape[0], places, x.numel if return_counts else None)


aten("_unique", layout=row_major)(lambda x, sorted=True, return_inverse=False: _unique2(x, sorted, return_inverse)[:2])


@aten(layout=not_known)
def unique_dim(x: Tensor, dim: int, *options: bool) -> tuple[Tensor, Tensor, Tensor]:
    axis = axis_of(dim, x.rank)
    require_dtype(x.dtype, BOOLS | REALS)
    require(has_elements(replaced(x.shape, axis)), "empty", "only the axis that is searched may be empty, in {}", x)
    size = x.shape[axis]
    count = data_symbol(f"the number of distinct slices of `{x.name}`", minimum(size, 1), size)
    return _with_places_and_counts(_some_of(x, replaced(x.shape, axis, count)), count, [size], size)


aten("unique_dim_consecutive", layout=not_known)(unique_dim)


@aten(layout=not_known)
def unique_consecutive(
    x: Tensor, return_inverse: bool = False, return_counts: bool = False, dim: int | None = None
) -> Any:
    if dim is not None and not (dim == 0 and x.rank == 1):
        return unique_dim(x, dim)
    require_dtype(x.dtype, BOOLS | REALS)
    count = data_symbol(f"the number of runs in `{x.name}`", minimum(x.numel, 1), x.numel, key=("runs", x))
    places = x.shape if return_inverse else None
    return _with_places_and_counts(_some_of(x, [count]), count, places, x.numel if return_counts else None)


def _counts(x: Tensor, bins: Size, dtype: DType, total: Size) -> Formula:
    """How many elements lie in each bin."""
    share = shares(f"a number of elements of `{x.name}`", bins, total)
    return Formula(lambda probe, index: share(*index) if dtype.is_discrete else computed("cast", dtype, share(*index)))


@aten(has_gradient=False)
def bincount(x: Tensor, weights: Tensor | None = None, minlength: Size = 0) -> Tensor:
    (count,) = sizes(x, 1)
    require_dtype(x.dtype, INTEGERS)
    require(minlength >= 0, "argument", "`minlength` is negative: {}", minlength)
    if not require_each(
        x, lambda item: item >= 0, "index", "the value {} is negative, so has no bin", by_extremes=True
    ):
        provide(f"no element of `{x.name}` is negative")
    bins, dtype = _bin_count(x, minlength), DType.I64
    count_flops(lambda: count)
    if weights is None:
        return Tensor([bins], dtype, _counts(x, bins, dtype, count))
    agreed_shape(weights.shape, x.shape, "shape", "the weights and the input")
    if not branch(count == 0):  # with nothing to count, the weights are passed over
        dtype = DType.F32 if weights.dtype is DType.F32 else DType.F64
    return Tensor([bins], dtype)


def _bin_count(x: Tensor, least: Size) -> Size:
    if isinstance(x.content, Elements):
        return maximum(least, 0, *(item + 1 for item in x.content.items))
    item = Probe().element(x, position_in(x))
    if known(item < least):
        return least
    high = bounds(item)[1]
    most = maximum(least, high + 1) if isinstance(high, int) else None
    bins = data_symbol(f"the number of bins for `{x.name}`", maximum(least, 1), most, key=("bins", x, least))
    return ite(x.numel == 0, least, bins)


def _require_bins(bins: Size, ends: Sequence[Any]) -> None:
    require(bins >= 1, "argument", "there must be at least one bin, not {}", bins)
    if all(isinstance(end, (int, float)) for end in ends):
        require(
            all(map(isfinite, ends)) and ends[0] <= ends[1], "argument", "the range must be finite, and not reversed"
        )
    else:
        require(ends[0] <= ends[1], "argument", "the range is reversed")


@aten(has_gradient=False)
def histc(x: Tensor, bins: Size = 100, low: Any = 0, high: Any = 0) -> Tensor:
    _require_bins(bins, (low, high))
    count_flops(lambda: x.numel)
    inside = data_symbol(f"the number of elements of `{x.name}` in the range", 0, x.numel)
    return Tensor([bins], require_dtype(x.dtype, FLOATS), _counts(x, bins, x.dtype, inside))


@aten(has_gradient=False)
def histogram(
    x: Tensor, bins: Size | Tensor = 100, *, range: Any = None, weight: Tensor | None = None, density: bool = False
) -> tuple[Tensor, Tensor]:
    if isinstance(bins, Tensor):
        same_dtype(x, bins)
        bins = sizes(bins, 1, "the edges")[0] - 1
    require(range is None or len(range) == 2, "argument", "a range has two ends")
    _require_bins(bins, range or (0, 0))
    if weight is not None:
        require(weight.numel == x.numel, "shape", "there are {} weights for {} elements", weight.numel, x.numel)
    dtype = require_dtype(same_dtype(x, weight), (DType.F32, DType.F64))
    count_flops(lambda: x.numel)
    return Tensor([bins], dtype), Tensor([bins + 1], dtype)


@aten("_histogramdd_from_bin_cts", "_histogramdd_from_bin_tensors", layout=row_major, has_gradient=False)
def _histogramdd(
    x: Tensor, bins: Sequence[Size | Tensor], *, range: Any = None, weight: Tensor | None = None, density: bool = False
) -> Tensor:
    require_rank(x, 2, None, "the points")
    agreed(x.shape[-1], len(bins), "shape", "the points have {} coordinates, but there are bins for {}")
    require(range is None or len(range) == 2 * len(bins), "argument", "a range has two ends for each coordinate")
    if weight is not None:
        agreed_shape(weight.shape or (1,), x.shape[:-1], "shape", "the weights and the points")
    counts = (histogram(x, each, range=range and range[2 * n : 2 * n + 2])[0] for n, each in enumerate(bins))
    return Tensor([each.numel for each in counts], same_dtype(x, weight))


@aten(has_gradient=False)
def _histogramdd_bin_edges(x: Tensor, bins: Sequence[Size], **options: Any) -> list[Tensor]:
    return [Tensor([count + 1], x.dtype) for count in _histogramdd(x, bins, **options).shape]
