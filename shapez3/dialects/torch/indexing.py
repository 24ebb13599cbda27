"""Basic indexing, and lookups by a tensor of indices."""

from __future__ import annotations

from shapez3.dialects.promotion import BOOLS, NUMBERS, require_dtype
from shapez3.dialects.registry import ArgumentError, Operand, no_flops, op
from shapez3.shape_rules.axes import axis_of, require_rank
from shapez3.shape_rules.filling import require_storable
from shapez3.shape_rules.gathering import gathered, taken
from shapez3.shape_rules.indices import require_indices
from shapez3.shape_rules.reshaping import reshaped
from shapez3.shape_rules.slicing import clamped_span, position, sliced
from shapez3.shape_rules.views import Span
from shapez3.symbolic import Expr, Size, Truth, any_of, ite, maximum, negate
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Elements, Tensor
from shapez3.trace.tracer import branch, data_symbol, refuse, require
from shapez3.trace.walk import current
from shapez3.values.content import derived

_INDICES = (DType.I32, DType.I64)


@op(flops=no_flops, moves="result", is_view=True)
def index(x: Tensor, items: object) -> Tensor:
    """Basic indexing, written `x[0, 1:, ..., None]`. A slice clamps and steps forwards; an integer must be in range."""
    shape: list[Size] = []
    spans: dict[int, Span] = {}
    axis = 0
    for item in _spelled_out(x, items if isinstance(items, tuple) else (items,)):
        if item is None:
            shape.append(1)
            continue
        size = x.shape[axis]
        if not isinstance(item, slice):
            require(
                (item >= -size) & (item < size), "index", "index {} is out of range for an axis of size {}", item, size
            )
            spans[axis] = Span(position(item, size), 1)
        elif item.start is None and item.stop is None and item.step is None:
            shape.append(size)
        else:
            step = 1 if item.step is None else item.step
            require(step >= 1, "slice", "the step of a slice must be positive, not {}", step)
            spans[axis] = clamped_span(size, item.start, item.stop, step)
            shape.append(spans[axis].length)
        axis += 1
    if not spans:
        current().node.moves = "view"
    part = sliced(x, spans) if spans else x
    return part if _only_slices(items) else reshaped(part, shape)


def _only_slices(items: object) -> bool:
    return isinstance(items, tuple) and all(item is ... or isinstance(item, slice) for item in items)


def _spelled_out(x: Tensor, items: tuple[object, ...]) -> list[Size | slice | None]:
    """The items, with a whole slice for each axis that `...` stands for or that is left out."""
    plain: list[Size | slice | None] = []
    gaps = []
    for item in items:
        if item is ...:
            gaps.append(len(plain))
        elif item is None or isinstance(item, (int, Expr, slice)):
            plain.append(item)
        else:
            raise ArgumentError("an index is an integer, a slice, None or `...`", "for a tensor, use take or gather")
    if len(gaps) > 1:
        raise ArgumentError("an index may have only one `...`")
    used = sum(item is not None for item in plain)
    if used > x.rank:
        refuse("rank", "{} indices are too many for {}", used, x)
    gap = gaps[0] if gaps else len(plain)
    return [*plain[:gap], *[slice(None)] * (x.rank - used), *plain[gap:]]


@op(flops=no_flops, moves="result")
def take(x: Tensor, indices: Tensor, axis: int = 0) -> Tensor:
    """Look up positions along an axis, which the axes of `indices` replace. A negative index counts from the end."""
    axis = axis_of(axis, x.rank)
    require_dtype(indices.dtype, _INDICES, "the indices")
    require_indices(indices, x.shape[axis], negative=True)
    return taken(x, indices, axis)


@op(flops=no_flops, moves="result")
def embedding(table: Tensor, ids: Tensor) -> Tensor:
    """Look up the rows of a `[count, size]` table, giving `[*ids.shape, size]`. Each id is in `0..count - 1`."""
    require_rank(table, 2, 2, "the table")
    require_dtype(ids.dtype, _INDICES, "the ids")
    require_indices(ids, table.shape[0], negative=False)
    return taken(table, ids, 0)


@op(flops=no_flops, moves="result")
def gather(x: Tensor, axis: int, index: Tensor) -> Tensor:
    """Pick one element along an axis for each element of `index`, which has the rank of x and is no larger on the
    other axes. The result has the shape of `index`."""
    axis = _indexed_axis(x, axis, index)
    return gathered(x, index, axis) if x.rank == index.rank > 0 else Tensor(index.shape, x.dtype)


@op(flops=no_flops)
def scatter(x: Tensor, axis: int, index: Tensor, src: Operand) -> Tensor:
    """Write a scalar, or elements of `src`, into a copy of x where `gather` would read them. `index` is no larger
    than `src` on any axis."""
    _indexed_axis(x, axis, index)
    if isinstance(src, Tensor):
        require_dtype(src.dtype, [x.dtype], "the source")
        _require_within(index, src, "the source")
    else:
        require_storable(src, x.dtype, unless=_is_empty(index))
    return Tensor(x.shape, x.dtype, layout=x.layout)


def _is_empty(x: Tensor) -> Truth:
    return any_of(size == 0 for size in x.shape)


def _indexed_axis(x: Tensor, axis: int, index: Tensor) -> int:
    axis = axis_of(axis, max(x.rank, 1))
    require_dtype(x.dtype, BOOLS | NUMBERS)
    require_dtype(index.dtype, _INDICES, "the index")
    _require_within(index, x, "the input", but=axis)
    require_indices(index, (x.shape or (1,))[axis], negative=False)
    return axis


def _require_within(index: Tensor, other: Tensor, what: str, but: int | None = None) -> None:
    # The kernels take a scalar for a vector of one, and do not look at the shape of an empty index.
    own, room, empty = index.shape or (1,), other.shape or (1,), _is_empty(index)
    require(empty | (len(own) == len(room)), "rank", "the index and {} differ in rank: {} and {}", what, index, other)
    for axis, (size, most) in enumerate(zip(own, room)):
        if axis != but:
            template = "the index is larger than {} on axis {}: {} and {}"
            require(empty | (size <= most), "index-shape", template, what, axis, size, most)


@op(flops=no_flops)
def one_hot(x: Tensor, num_classes: Size = -1) -> Tensor:
    """Add a last axis that is 1 at each i64 class and 0 elsewhere. Without `num_classes`, the largest class decides
    its size."""
    require_dtype(x.dtype, [DType.I64], "the classes")
    if branch(num_classes == -1):
        require(negate(_is_empty(x)), "empty", "an empty input does not tell the number of classes")
        require_indices(x, DType.I64.limits[1], negative=False)
        num_classes = _class_count(x)
    else:
        require(num_classes >= 1, "argument", "the number of classes must be positive, not {}", num_classes)
        require_indices(x, num_classes, negative=False)
    shape = (*x.shape, num_classes)
    content = derived(shape, x.dtype, [x], lambda probe, at: ite(probe.element(x, at[:-1]) == at[-1], 1, 0))
    return Tensor(shape, x.dtype, content)


def _class_count(x: Tensor) -> Size:
    if isinstance(x.content, Elements):
        return maximum(*x.content.items) + 1
    return data_symbol(f"the number of classes in `{x.name}`", 1, None, key=("classes", x), hint="give `num_classes`")
