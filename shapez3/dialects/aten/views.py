"""Ops that give another view of a tensor's storage, and the copies that stand in for one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from shapez3.dialects.aten.layouts import ROW_MAJOR, channels_last_order, like_first, with_strides
from shapez3.dialects.aten.table import aten, inline, store
from shapez3.dialects.registry import Pieces, Sizes
from shapez3.shape_rules.axes import axes_of, axis_of, replaced, require_rank
from shapez3.shape_rules.broadcasting import broadcast_to
from shapez3.shape_rules.elements import converted, unchanged
from shapez3.shape_rules.reshaping import expanded, permuted, reshaped
from shapez3.shape_rules.slicing import clamped_span, position, sliced
from shapez3.shape_rules.views import Compaction, Reshape, Span
from shapez3.symbolic import Size
from shapez3.trace.dtypes import DType
from shapez3.trace.storage import dense_strides
from shapez3.trace.tensor import Tensor
from shapez3.trace.tracer import concrete, doubt, refuse, require


def plain(value: Size) -> int:
    """An axis, which the dims seldom decide."""
    return concrete(value, "an axis")


@aten("view", "_unsafe_view", moves="view")
def view(x: Tensor, size: Sizes) -> Any:
    if isinstance(size, DType):
        return NotImplemented
    result: Tensor = inline("reshape", x, size)
    assert isinstance(result.view, Reshape)
    hint = "use `.reshape(...)`, which copies where it must"
    if result.view.as_view is None:
        doubt("not-followed", f"the strides of `{x.name}` are not known, so neither is whether it can be viewed", hint)
    else:
        template = "{} cannot be viewed as {}, as its elements do not lie in that order in memory"
        require(result.view.as_view[0], "view", template, x, result.shape, hint=hint)
        result.view.as_view = True, result.view.as_view[1]
    return result


aten("view_as", moves="view")(lambda x, other: view(x, other.shape))
aten("reshape", moves="view")(lambda x, shape: inline("reshape", x, shape))
aten("reshape_as", moves="view")(lambda x, other: inline("reshape", x, other.shape))
aten("flatten", moves="view")(lambda x, start_dim=0, end_dim=-1: inline("flatten", x, start_dim, end_dim))
aten("unflatten", moves="view")(lambda x, dim, sizes: inline("unflatten", x, dim, sizes))
aten("permute", moves="view")(lambda x, dims: inline("permute", x, dims))
aten("transpose", "swapaxes", "swapdims", moves="view")(lambda x, a, b: inline("transpose", x, a, b))
aten("unsqueeze", moves="view")(lambda x, dim: inline("unsqueeze", x, dim))
aten("expand", "broadcast_to", moves="view")(lambda x, size, implicit=False: inline("expand", x, size))
aten("expand_as", moves="view")(lambda x, other: inline("expand", x, other.shape))
aten("unfold", moves="view")(lambda x, dimension, size, step: inline("unfold", x, dimension, size, step))
aten("alias", "lift_fresh", moves="view")(lambda x: unchanged(x))
aten("detach", moves="view", has_gradient=False)(lambda x: unchanged(x))
aten("numpy_T", moves="view")(lambda x: permuted(x, range(x.rank)[::-1]))


@aten(moves="view")
def t(x: Tensor) -> Tensor:
    require_rank(x, 0, 2)
    return permuted(x, range(x.rank)[::-1])


@aten(moves="view")
def squeeze(x: Tensor, dim: int | Sequence[int] | None = None) -> Any:
    return inline("squeeze", x, (dim,) if isinstance(dim, int) else dim)


@aten("movedim", "moveaxis", moves="view")
def movedim(x: Tensor, source: int | Sequence[int], destination: int | Sequence[int]) -> Tensor:
    sources, places = (
        axes_of([each] if isinstance(each, int) else each, max(x.rank, 1)) for each in (source, destination)
    )
    if len(sources) != len(places):
        refuse("axis", "{} axes are moved to {} places", len(sources), len(places))
    moved, rest = dict(zip(places, sources)), iter(axis for axis in range(x.rank) if axis not in sources)
    return permuted(x, [moved[place] if place in moved else next(rest) for place in range(x.rank)])


@aten("slice", moves="result", is_view=True)
def slice_(x: Tensor, dim: int = 0, start: Size | None = None, end: Size | None = None, step: Size = 1) -> Tensor:
    axis = axis_of(dim, x.rank)
    require(step >= 1, "slice", "the step of a slice must be positive, not {}", step)
    return sliced(x, {axis: clamped_span(x.shape[axis], start, end, step)})


@aten(moves="result", is_view=True)
def select(x: Tensor, dim: int, index: Size) -> Tensor:
    axis = axis_of(dim, x.rank)
    size = x.shape[axis]
    require((index >= -size) & (index < size), "index", "index {} is out of range for an axis of size {}", index, size)
    return reshaped(sliced(x, {axis: Span(position(index, size), 1)}), replaced(x.shape, axis))


@aten(moves="result", is_view=True)
def narrow(x: Tensor, dim: int, start: Size, length: Size) -> Any:
    return NotImplemented if isinstance(start, Tensor) else inline("narrow", x, dim, start, length)


@aten("split", "split_with_sizes", "unsafe_split", "unsafe_split_with_sizes", moves="result", is_view=True)
def split(x: Tensor, sizes: Size | Sizes, dim: int = 0) -> Pieces:
    return inline("split", x, sizes, dim)  # type: ignore[no-any-return]


aten("chunk", "unsafe_chunk", moves="result", is_view=True)(lambda x, chunks, dim=0: inline("chunk", x, chunks, dim))
aten("unbind", moves="result", is_view=True)(lambda x, dim=0: inline("unbind", x, dim))


def _order_of(x: Tensor, memory_format: str) -> Sequence[int] | None:
    if memory_format == "contiguous":
        return None
    rank = 4 if memory_format == "channels_last" else 5
    require_rank(x, rank, rank, f"a tensor in the format {memory_format}")
    return channels_last_order(rank)


@aten(moves="view")
def contiguous(x: Tensor, *, memory_format: str = "contiguous") -> Tensor:
    if memory_format == "preserve":
        refuse("argument", "`contiguous` needs a memory format")
    result = unchanged(x)
    result.view = Compaction(x, _order_of(x, memory_format))
    return result


def in_memory_format(result: Tensor, memory_format: str | None) -> Tensor:
    """A new tensor in the format that is asked for. With none, the rule's own layout holds."""
    if memory_format in (None, "preserve"):
        return result
    assert memory_format
    order = _order_of(result, memory_format)
    return with_strides(result, ROW_MAJOR if order is None else dense_strides(result.shape, order))


def _copied(x: Tensor, dtype: DType | None = None, memory_format: str | None = None) -> Tensor:
    source = x if dtype in (None, x.dtype) else inline("cast", x, dtype)
    copy = source.derive(content=source.content)
    copy.free = source.free
    return in_memory_format(copy, memory_format)


aten("clone", layout=like_first)(lambda x, memory_format=None: _copied(x, None, memory_format))
aten("_to_copy", layout=like_first)(lambda x, dtype=None, memory_format=None: _copied(x, dtype, memory_format))


@aten("to.dtype_layout", layout=like_first, is_view=True)
def to(x: Tensor, dtype: DType | None = None, copy: bool = False, memory_format: str | None = None) -> Tensor:
    if copy or dtype not in (None, x.dtype):
        return _copied(x, dtype, memory_format)
    return x if memory_format in (None, "preserve") else NotImplemented


@aten("to.dtype", "to.other", layout=like_first, is_view=True)
def to_dtype(
    x: Tensor, other: DType | Tensor, _: None = None, copy: bool = False, memory_format: str | None = None
) -> Tensor:
    return to(x, other if isinstance(other, DType) else other.dtype, copy, memory_format)


aten("to.device", layout=like_first, is_view=True)(lambda x, device, *more, **named: to_dtype(x, *more, **named))
aten("type_as", layout=like_first, is_view=True)(lambda x, other: to(x, other.dtype))


@aten("copy_", writes_itself=True)
def copy_(x: Tensor, source: Tensor, _: None = None) -> None:
    broadcast_to(source.shape, x.shape, "the source")
    store(x, converted(expanded(source, x.shape), x.dtype))
