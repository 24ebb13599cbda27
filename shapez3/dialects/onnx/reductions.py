"""Reductions and running sums."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce

from shapez3.dialects.onnx.operands import axes_in, fixed, require_kind, size_in
from shapez3.dialects.onnx.rule_table import per_input, rule
from shapez3.dialects.onnx.runtime import no_kernel_if
from shapez3.shape_rules.axes import axis_of
from shapez3.shape_rules.counting import is_mask, nonzero_count
from shapez3.shape_rules.reducing import (
    Fold,
    Row,
    as_floats,
    as_integers,
    greatest,
    least,
    multiplied,
    ranking,
    reduced,
    reduced_shape,
    require_elements_along,
    total,
)
from shapez3.shape_rules.slicing import sliced
from shapez3.shape_rules.views import Span
from shapez3.symbolic import Size, absolute, ite, maximum, minimum, same
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Elements, Index, Item, Tensor
from shapez3.trace.tracer import data_symbol, known
from shapez3.values.content import Probe, can_overflow, derived, unless_tainted, where_tainted
from shapez3.values.floats import computed
from shapez3.values.mapping import is_listed, mapped

_NUMBERS = "int uint float"
_ROUNDED = "a sum or a product of integers that is too large for float64 to hold"
Reduction = Callable[[Tensor, set[int], bool], Tensor]


def _register(op: str, reduction: Reduction, axes_are_an_input_since: int = 18, kinds: str = _NUMBERS) -> None:
    def by_attribute(x: Tensor, *, axes: Sequence[int] = (), keepdims: int = 1) -> Tensor:
        require_kind(x, kinds)
        return reduction(x, {axis_of(axis, x.rank) for axis in axes or range(x.rank)}, bool(keepdims))

    def by_input(x: Tensor, axes: Tensor | None = None, *, keepdims: int = 1, noop_with_empty_axes: int = 0) -> Tensor:
        listed = [] if axes is None else axes_in(axes)
        if noop_with_empty_axes and not listed:
            return reduction(x, set(), True)
        return by_attribute(x, axes=listed, keepdims=keepdims)

    rule(op, flops=per_input())(by_attribute)
    rule(op, since=axes_are_an_input_since, flops=per_input())(by_input)


def _accumulated(x: Tensor, axes: set[int], keepdims: bool, dtype: DType, fold: Fold) -> Tensor:
    """ONNX Runtime adds and multiplies integers in float64, and stops at the ends of their type's range."""
    if not dtype.is_integer:
        return reduced(x, axes, keepdims, dtype)

    def in_floats(row: Row) -> Size:
        value = fold(row)
        if not can_overflow(value, -(2**53), 2**53):
            return value
        if dtype.bits < 64:
            return clamped(value)
        return unless_tainted(
            where_tainted(value), lambda: ite(abs(value) <= 2**53, value, data_symbol(_ROUNDED, None, None))
        )

    def clamped(value: Size) -> Size:
        return ite(where_tainted(value), value, minimum(maximum(value, dtype.limits[0]), dtype.limits[1]))

    wide = reduced(x, axes, keepdims, DType.I64, in_floats)
    return Tensor(wide.shape, dtype, wide.content if dtype.bits == 64 else mapped(wide.shape, dtype, clamped, wide))


def _folding(fold: Fold | None, on_floats: str | None = None) -> Reduction:
    def reduction(x: Tensor, axes: set[int], keepdims: bool) -> Tensor:
        if on_floats in ("add", "min", "max") and (whole := as_integers(x, axes)):
            return as_floats(reduced(whole, axes, keepdims, DType.I64, fold), x.dtype)
        if fold and on_floats in ("add", "mul"):
            result = _accumulated(x, axes, keepdims, x.dtype, fold)
        else:
            result = reduced(x, axes, keepdims, x.dtype, fold)
        if fold is total and x.dtype.is_integer and x.dtype.bits >= 32 and is_mask(x) and same(result.numel, 1):
            result.content = derived(result.shape, x.dtype, [x], lambda probe, index: nonzero_count(x))
        items = x.content.items if x.dtype.is_float and isinstance(x.content, Elements) else ()
        # The order of a longer sum or product is the kernel's own, and changes how it rounds.
        if on_floats and 1 <= len(items) <= (16 if on_floats in ("min", "max") else 2) and same(result.numel, 1):
            result.content = Elements([reduce(lambda a, b: computed(on_floats, x.dtype, a, b), items)])
        return result

    return reduction


def _extreme(fold: Fold, on_floats: str, end: int) -> Reduction:
    def reduction(x: Tensor, axes: set[int], keepdims: bool) -> Tensor:
        def or_limit(row: Row) -> Size:
            """With no elements, it is an end of the dtype's range."""
            if known(row.count >= 1) or not x.dtype.is_discrete:
                return fold(row)
            return x.dtype.limits[end] if same(row.count, 0) else ite(row.count >= 1, fold(row), x.dtype.limits[end])

        if x.dtype is DType.BOOL:
            no_kernel_if(x.numel == 0, "cannot reduce an empty tensor of bool")
        return _folding(or_limit, on_floats)(x, axes, keepdims)

    return reduction


def _sum_of(function: Callable[[Size], Size]) -> Reduction:
    def reduction(x: Tensor, axes: set[int], keepdims: bool) -> Tensor:
        def term(item: Size) -> Size:
            value = function(item)
            return minimum(value, 2**54) if can_overflow(value, 0, 2**54) else value

        terms = x.derive(dtype=DType.I64, content=mapped(x.shape, DType.I64, term, x) if x.dtype.is_integer else None)
        return _accumulated(terms, axes, keepdims, x.dtype, total)

    return reduction


_register("ReduceSum", _folding(total, "add"), 13)
_register("ReduceProd", _folding(multiplied, "mul"))
_register("ReduceMax", _extreme(greatest, "max", 0), kinds=f"{_NUMBERS} bool")
_register("ReduceMin", _extreme(least, "min", 1), kinds=f"{_NUMBERS} bool")
_register("ReduceL1", _sum_of(absolute))
_register("ReduceSumSquare", _sum_of(lambda item: item * item))
for _op in ("ReduceMean", "ReduceL2", "ReduceLogSum", "ReduceLogSumExp"):
    _register(_op, _folding(None))


def _position_of(pick: Callable[..., int], x: Tensor, axis: int, keepdims: int, last: int) -> Tensor:
    require_kind(x, _NUMBERS)
    axis = axis_of(axis, x.rank)
    require_elements_along(x.shape, [axis])
    shape = reduced_shape(x.shape, [axis], bool(keepdims))
    if isinstance(x.content, Elements) and is_listed(x) and all(type(item) in (int, float) for item in x.content.items):
        places = range(fixed(x.shape[axis], "a size"))[:: -1 if last else 1]

        def at(probe: Probe, index: Index) -> Item:
            before, after = index[:axis], index[axis + bool(keepdims) :]
            return pick(places, key=lambda place: probe.element(x, (*before, place, *after)))

        return Tensor(shape, DType.I64, derived(shape, DType.I64, [x], at))
    return Tensor(shape, DType.I64, ranking(x, x.shape[axis]))


@rule("ArgMax", flops=per_input())
def argmax(x: Tensor, *, axis: int = 0, keepdims: int = 1, select_last_index: int = 0) -> Tensor:
    return _position_of(max, x, axis, keepdims, select_last_index)


@rule("ArgMin", flops=per_input())
def argmin(x: Tensor, *, axis: int = 0, keepdims: int = 1, select_last_index: int = 0) -> Tensor:
    return _position_of(min, x, axis, keepdims, select_last_index)


def _running(fold: Fold, x: Tensor, along: Tensor, exclusive: int, reverse: int) -> Tensor:
    require_kind(x, _NUMBERS)
    axis = axis_of(fixed(size_in(along, "the axis"), "the axis"), x.rank)
    if fold is total and (whole := as_integers(x, [axis])):
        return as_floats(_running(fold, whole, along, exclusive, reverse), x.dtype)
    if not x.dtype.is_integer:
        return Tensor(x.shape, x.dtype)
    size = x.shape[axis]
    backward = sliced(x, {axis: Span(size - 1, size, -1)})
    backward = x.derive(content=backward.content)

    def at(probe: Probe, index: Index) -> Item:
        before = size - 1 - index[axis] if reverse else index[axis]
        return fold(Row(probe, backward if reverse else x, axis, index, before + (0 if exclusive else 1)))

    return Tensor(x.shape, x.dtype, derived(x.shape, x.dtype, [x], at))


@rule("CumSum", flops=per_input())
def cumsum(x: Tensor, axis: Tensor, *, exclusive: int = 0, reverse: int = 0) -> Tensor:
    return _running(total, x, axis, exclusive, reverse)


@rule("CumProd", flops=per_input())
def cumprod(x: Tensor, axis: Tensor, *, exclusive: int = 0, reverse: int = 0) -> Tensor:
    return _running(multiplied, x, axis, exclusive, reverse)
