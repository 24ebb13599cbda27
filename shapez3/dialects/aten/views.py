"""Ops that give another view of a tensor's storage, and their `_copy` forms."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from shapez3.dialects.aten.casts import copied
from shapez3.dialects.aten.layouts import row_major
from shapez3.dialects.aten.table import aten, inline, rule_of
from shapez3.dialects.promotion import INTEGERS, require_dtype, same_dtype
from shapez3.dialects.registry import Pieces, Sizes
from shapez3.shape_rules.axes import axes_of, axis_of, replaced, require_rank
from shapez3.shape_rules.broadcasting import broadcast
from shapez3.shape_rules.counting import copies_of, counted_from
from shapez3.shape_rules.elements import unchanged
from shapez3.shape_rules.reshaping import expanded, permuted, reshaped
from shapez3.shape_rules.slicing import clamped_span, position, sliced
from shapez3.shape_rules.strides import viewed_strides
from shapez3.shape_rules.views import Reshape, Span
from shapez3.symbolic import Size, ite, minimum
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Tensor
from shapez3.trace.tracer import concrete, data_symbol, doubt, refuse, require
from shapez3.values.content import integers


def plain(value: Size) -> int:
    """An axis, which the dims seldom decide."""
    return concrete(value, "an axis")


def _moved(name: str, x: Tensor, *arguments: Any) -> Tensor:
    """The same elements in other places, so that a mask selects as many."""
    return counted_from(x, inline(name, x, *arguments))


def _stretched(x: Tensor, size: Sizes) -> Tensor:
    result = inline("expand", x, size)
    return counted_from(x, result, lambda count: count * copies_of(x.shape, result.shape))


@aten("view", "_unsafe_view", moves="view")
def view(x: Tensor, size: Sizes) -> Tensor:
    result = _moved("reshape", x, size)
    assert isinstance(result.view, Reshape)
    hint = "use `.reshape(...)`, which copies where it must"
    if result.view.as_view is None:
        # Axes can be split whatever the strides are.
        anyhow = tuple(data_symbol(f"a stride of `{x.name}`", 0, None) for _ in x.shape)
        reason = f"the strides of `{x.name}` are not known, so neither is whether it can be viewed"
        doubt("not-followed", reason, hint, unless=viewed_strides(x.shape, anyhow, result.shape)[0])
    else:
        template = "{} cannot be viewed as {}, as its elements do not lie in that order in memory"
        require(result.view.as_view[0], "view", template, x, result.shape, hint=hint)
        result.view.as_view = True, result.view.as_view[1]
    return result


aten("view_as", moves="view")(lambda x, other: view(x, other.shape))
aten("reshape", moves="view")(lambda x, shape: _moved("reshape", x, shape))
aten("reshape_as", moves="view")(lambda x, other: _moved("reshape", x, other.shape))
aten("flatten", moves="view")(lambda x, start_dim=0, end_dim=-1: _moved("flatten", x, start_dim, end_dim))
aten("unflatten", moves="view")(lambda x, dim, sizes: _moved("unflatten", x, dim, sizes))
aten("permute", moves="view")(lambda x, dims: _moved("permute", x, dims))
aten("transpose", "swapaxes", "swapdims", moves="view")(lambda x, a, b: _moved("transpose", x, a, b))
aten("unsqueeze", moves="view")(lambda x, dim: _moved("unsqueeze", x, dim))
aten("expand", "broadcast_to", moves="view")(lambda x, size, implicit=False: _stretched(x, size))
aten("expand_as", moves="view")(lambda x, other: _stretched(x, other.shape))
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
    return _moved("squeeze", x, (dim,) if isinstance(dim, int) else dim)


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
def narrow(x: Tensor, dim: int, start: Size | Tensor, length: Size) -> Any:
    if isinstance(start, Tensor):
        require_rank(start, 0, 0, "the start")
        require_dtype(start.dtype, INTEGERS, "the start")
        (start,) = integers(start)
    return inline("narrow", x, dim, start, length)


@aten("split", "split_with_sizes", "unsafe_split", "unsafe_split_with_sizes", moves="result", is_view=True)
def split(x: Tensor, sizes: Size | Sizes, dim: int = 0) -> Pieces:
    return inline("split", x, sizes, dim)  # type: ignore[no-any-return]


aten("chunk", "unsafe_chunk", moves="result", is_view=True)(lambda x, chunks, dim=0: inline("chunk", x, chunks, dim))
aten("unbind", moves="result", is_view=True)(lambda x, dim=0: inline("unbind", x, dim))


@aten("tensor_split", moves="result", is_view=True)
def tensor_split(x: Tensor, cuts: Size | Sizes | Tensor, dim: int = 0) -> Pieces:
    require_rank(x, 1)
    axis = axis_of(dim, x.rank)
    size = x.shape[axis]
    if isinstance(cuts, Tensor):
        require_rank(cuts, 0, 1, "the places to cut at")
        require_dtype(cuts.dtype, (DType.I64,), "the places to cut at")
        cuts = integers(cuts) if cuts.rank else integers(cuts)[0]
    if isinstance(cuts, Sequence):
        ends = [0, *cuts, None]
        return Pieces(len(cuts) + 1, lambda n: slice_(x, axis, ends[n], ends[n + 1]))
    require(cuts >= 1, "split", "the number of pieces must be positive, not {}", cuts)
    least, longer = size // cuts, size % cuts
    return Pieces(
        cuts, lambda n: sliced(x, {axis: Span(n * least + minimum(n, longer), least + ite(n < longer, 1, 0))})
    )


def _split_evenly(x: Tensor, cuts: Size | Sizes, axis: int, rank: int) -> Pieces:
    require_rank(x, rank)
    pieces = tensor_split(x, cuts, axis)
    if not isinstance(cuts, Sequence):
        size = x.shape[axis]
        require(size % cuts == 0, "split", "an axis of {} cannot be cut into {} equal pieces", size, cuts)
    return pieces


aten("hsplit", moves="result", is_view=True)(lambda x, cuts: _split_evenly(x, cuts, int(x.rank > 1), 1))
aten("vsplit", moves="result", is_view=True)(lambda x, cuts: _split_evenly(x, cuts, 0, 2))
aten("dsplit", moves="result", is_view=True)(lambda x, cuts: _split_evenly(x, cuts, 2, 3))


@aten(moves="view")
def broadcast_tensors(tensors: Sequence[Tensor]) -> list[Tensor]:
    shape = broadcast(*(each.shape for each in tensors))
    return [_stretched(each, shape) for each in tensors]


@aten(moves="view")
def meshgrid(tensors: Sequence[Tensor], indexing: str = "ij") -> list[Tensor]:
    if not tensors or indexing not in ("ij", "xy"):
        refuse("argument", "`meshgrid` needs at least one tensor, and an `indexing` of `ij` or `xy`")
    same_dtype(*tensors)
    for each in tensors:
        require_rank(each, 0, 1, "each tensor")
    axes = list(range(len(tensors)))
    if indexing == "xy":
        axes[:2] = axes[:2][::-1]
    shape = tuple(tensors[axis].numel for axis in axes)
    ones = (1,) * len(shape)
    return [expanded(reshaped(each, replaced(ones, axis, each.numel)), shape) for each, axis in zip(tensors, axes)]


def _register_copy(name: str) -> None:
    function = rule_of(name).function

    def copy(*arguments: Any) -> Any:
        result = function(*arguments)
        return Pieces(result.count, lambda n: copied(result.piece(n))) if isinstance(result, Pieces) else copied(result)

    aten(f"{name}_copy", layout=row_major, moves="result")(copy)


for _name in ("alias", "detach", "lift_fresh", "expand", "permute", "t", "transpose", "squeeze", "unsqueeze", "unfold"):
    _register_copy(_name)
for _name in ("slice", "select", "narrow", "split", "split_with_sizes", "unbind"):
    _register_copy(_name)
aten("view_copy", layout=row_major)(lambda x, size: copied(_moved("reshape", x, size)))
