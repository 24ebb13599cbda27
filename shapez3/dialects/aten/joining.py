"""Ops that join, repeat or reorder the elements of tensors."""

from __future__ import annotations

from collections.abc import Sequence
from math import factorial
from typing import Any

from shapez3.control.containers import TensorList
from shapez3.dialects.aten.casts import copied
from shapez3.dialects.aten.layouts import (
    ROW_MAJOR,
    in_format,
    is_channels_last,
    is_plain,
    like_first,
    not_known,
    row_major,
    with_strides,
)
from shapez3.dialects.aten.table import aten, inline
from shapez3.dialects.aten.views import meshgrid
from shapez3.dialects.promotion import require_dtype
from shapez3.dialects.registry import Sizes
from shapez3.shape_rules.axes import agreed_shape, axes_of, axis_of, replaced, require_rank, sizes
from shapez3.shape_rules.elements import require_each
from shapez3.shape_rules.reshaping import expanded, reshaped
from shapez3.symbolic import Size, all_of, ite, maximum, product, same, substitute
from shapez3.symbolic.sums import summed
from shapez3.trace.dtypes import DType
from shapez3.trace.storage import strides_of
from shapez3.trace.tensor import Formula, Index, Item, Strides, Tensor
from shapez3.trace.tracer import concrete, data_symbol, doubt, refuse, require, settle
from shapez3.trace.walk import Unsupported, current
from shapez3.values.content import Probe, any_position, derived, integers, reads_tainted_data

_COUNTS = (DType.I32, DType.I64)


def _shared_format(result: Tensor, inputs: Sequence[Tensor]) -> Strides | None:
    """Channels-last if all the operands are."""
    formats = [is_channels_last(each, result) for each in inputs]
    if any(each is False for each in formats):
        return ROW_MAJOR
    return None if any(each is None for each in formats) else in_format(result, all_of(formats))  # type: ignore[arg-type]


def _unless_channels_last(result: Tensor, inputs: Sequence[Tensor]) -> Strides | None:
    return ROW_MAJOR if is_channels_last(inputs[0], result) is False else None


@aten("cat", "concat", "concatenate", layout=_shared_format)
def cat(tensors: Sequence[Tensor], dim: int = 0) -> Any:
    if not tensors:
        refuse("concat", "there are no tensors to join")
    return inline("concat", tensors, dim)


@aten(layout=not_known)
def stack(tensors: Sequence[Tensor], dim: int = 0) -> Any:
    """Along a new last axis it is contiguous. Along another it is a view of what `cat` gives."""
    if not tensors:
        refuse("stack", "there are no tensors to join")
    result = inline("stack", tensors, dim)
    axis, first = dim % result.rank, tensors[0]
    if axis == first.rank:
        return with_strides(result, ROW_MAJOR)
    size = first.shape[axis]
    strides = _shared_format(Tensor(replaced(first.shape, axis, size * len(tensors))), tensors)
    return with_strides(result, strides and replaced(strides, axis, strides[axis] * size, strides[axis]))


@aten("__join__")
def join(tensors: TensorList, dim: int, is_stack: bool) -> Tensor:
    """`stack` or `cat` of a list whose length is symbolic."""
    code = "stack" if is_stack else "concat"
    require(tensors.length >= 1, code, "there are no tensors to join")
    (place,) = any_position((tensors.length,))
    first, some = tensors.item(0), tensors.item(place)
    axis = axis_of(dim, first.rank + is_stack)
    if is_stack:
        agreed_shape(first.shape, some.shape, code, "the tensors")
        return _laid_out_as(first.derive((*first.shape[:axis], tensors.length, *first.shape[axis:])), first, some)
    agreed_shape(replaced(first.shape, axis), replaced(some.shape, axis), code, "the tensors")
    result = first.derive(replaced(first.shape, axis, _total_size(tensors, axis, place, settle(some.shape[axis]))))
    return _laid_out_as(result, first, some)


def _total_size(tensors: TensorList, axis: int, place: Size, size: Size) -> Size:
    """The sum of the size over all places."""
    walk, counter, last = current(), getattr(place, "atom", None), tensors.length - 1
    if counter is None:
        return size
    if all(each.symbol is counter for each in walk.graph.data_symbols_in(size)):
        if (total := summed(size, counter, tensors.length)) is not None:
            return total[0] // total[1]
        with walk.scoped(place < last):  # the pieces of a split are alike, but for the last
            usual = settle(size)
        if not walk.graph.data_symbols_in(usual):
            return last * usual + settle(substitute(size, {counter: last}))
    raise Unsupported("the sizes of the tensors that a loop made have no sum in closed form")


def _laid_out_as(result: Tensor, *parts: Tensor) -> Tensor:
    """Parts that lie channels-last give a result that does."""
    return with_strides(result, ROW_MAJOR if result.rank not in (4, 5) or all(map(is_plain, parts)) else None)


@aten(layout=row_major)
def repeat(x: Tensor, repeats: Sizes) -> Any:
    if len(repeats) < x.rank:
        refuse("rank", "{} repeats are too few for {}", tuple(repeats), x)
    return inline("tile", x, repeats)


aten("tile", layout=row_major)(lambda x, dims: inline("tile", x, dims))
aten("flip", layout=like_first)(lambda x, dims: inline("flip", x, dims))
aten("roll", layout=_unless_channels_last)(lambda x, shifts, dims=(): inline("roll", x, shifts, dims))
aten("tril", layout=row_major)(lambda x, diagonal=0: inline("tril", x, diagonal))
aten("triu", layout=row_major)(lambda x, diagonal=0: inline("triu", x, diagonal))


@aten(layout=not_known)
def rot90(x: Tensor, k: Size = 1, dims: Sequence[int] = (0, 1)) -> Any:
    require_rank(x, 2)
    if len(dims) != 2:
        refuse("axis", "a rotation needs two axes, not {}", tuple(dims))
    a, b = axes_of(dims, x.rank)
    turns = concrete(k % 4, "the number of turns")
    if turns == 0:
        return with_strides(copied(x), ROW_MAJOR)
    flipped = inline("flip", x, {1: [b], 2: [a, b], 3: [a]}[turns])
    flipped = with_strides(flipped, like_first(flipped, [x]))
    result = flipped if turns == 2 else inline("transpose", flipped, a, b)
    return with_strides(result, strides_of(result))


@aten("repeat_interleave.self_int", "repeat_interleave.self_Tensor", layout=row_major)
def repeat_interleave(
    x: Tensor, repeats: Size | Tensor, dim: int | None = None, output_size: Size | None = None
) -> Any:
    source, axis = (reshaped(x, [x.numel]), 0) if dim is None else (x, axis_of(dim, x.rank))
    if isinstance(repeats, Tensor):
        require_rank(repeats, 0, 1, "the repeats")
        if not same(repeats.numel, 1):
            size, count = source.shape[axis], repeats.numel
            require((count == size) | (count == 1), "shape", "there are {} repeats for an axis of {}", count, size)
            return _taken(source, axis, repeated_positions(expanded(repeats, (size,)), output_size))
        require_dtype(repeats.dtype, _COUNTS, "the repeats")
        repeats = ite(source.shape[axis] == 0, 0, _as_count(integers(repeats)[0], repeats))
    result = inline("repeat_interleave", source, repeats, axis)
    _require_total(result.shape[axis], output_size)
    return result


@aten("repeat_interleave.Tensor", has_gradient=False)
def repeated_positions(repeats: Tensor, output_size: Size | None = None) -> Tensor:
    """Each position of a vector, as often as the vector says there."""
    (size,) = sizes(repeats, 1, "the repeats")
    require_dtype(repeats.dtype, _COUNTS, "the repeats")
    require_each(repeats, lambda item: item >= 0, "negative-size", "a number of repeats is negative: {}")
    total = _as_count(integers(inline("sum", repeats))[0], repeats)
    if output_size is not None:
        _require_total(ite(size == 0, output_size, total), output_size)
    shape = (ite(size == 0, 0, total),)
    return Tensor(shape, repeats.dtype, Formula(lambda probe, index: data_symbol("a repeated position", 0, size - 1)))


def _as_count(count: Size, repeats: Tensor) -> Size:
    if reads_tainted_data(count):
        doubt("not-followed", f"`{repeats.name}` says how often to repeat, and may be negative", "give it `values`")
        return data_symbol("a number of repeats", 0, None)
    return count


def _require_total(total: Size, given: Size | None) -> None:
    if given is not None:
        require(total == given, "shape", "the repeats give {} elements, but `output_size` is {}", total, given)


def _taken(x: Tensor, axis: int, places: Tensor) -> Tensor:
    shape = replaced(x.shape, axis, *places.shape)

    def at(probe: Probe, index: Index) -> Item:
        return probe.element(x, replaced(index, axis, probe.element(places, (index[axis],))))

    return x.derive(shape, content=x.content and derived(shape, x.dtype, [x, places], at))


@aten(layout=row_major)
def cartesian_prod(tensors: Sequence[Tensor]) -> Any:
    for each in tensors:
        require_rank(each, 1, 1, "each tensor")
    if len(tensors) == 1:
        return NotImplemented
    return inline("stack", [reshaped(each, [each.numel]) for each in meshgrid(tensors)], 1)


@aten(layout=row_major)
def combinations(x: Tensor, r: Size = 2, with_replacement: bool = False) -> Tensor:
    (size,) = sizes(x, 1)
    require(r >= 0, "argument", "`r` must not be negative, but is {}", r)
    count = concrete(r, "`r`")
    rows = product(size + n if with_replacement else maximum(size - n, 0) for n in range(count)) // factorial(count)
    return x.derive((rows, count) if count else (0,))
