"""Ops that work along an axis and keep the rank. As in PyTorch, a scalar has the axes 0 and -1."""

from __future__ import annotations

from shapez3.dialects.promotion import BOOLS, FLOATS, NUMBERS, REALS, WIDE_UNSIGNED, accumulator_dtype, require_dtype
from shapez3.dialects.registry import Ints, Sizes, no_flops, op
from shapez3.dialects.torch.flops import per_result
from shapez3.dialects.torch.pointwise import cast_to
from shapez3.shape_rules.axes import axes_of, axis_of, replaced, require_rank
from shapez3.shape_rules.elements import like, unchanged
from shapez3.shape_rules.reducing import Fold, as_floats, as_integers, multiplied, ranking, running, total
from shapez3.shape_rules.reshaping import reshaped
from shapez3.symbolic import Size, ceil_log2, ite, maximum
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Content, Index, Item, Tensor
from shapez3.trace.tracer import refuse, require
from shapez3.values.content import Probe, any_position, derived, rearranged
from shapez3.values.mapping import stored
from shapez3.values.operators import chosen


def _axis(x: Tensor, axis: int) -> int:
    return axis_of(axis, max(x.rank, 1))


def _normalised(x: Tensor, axis: int, dtype: DType | None = None) -> Tensor:
    _axis(x, axis)
    return like(x, require_dtype(dtype or x.dtype, FLOATS))


@op(flops=per_result(5))
def softmax(x: Tensor, axis: int = -1, *, dtype: DType | None = None) -> Tensor:
    """Exponentials of floats that sum to 1 along an axis. With `dtype`, the input is cast first."""
    return _normalised(x, axis, dtype)


@op(flops=per_result(5))
def log_softmax(x: Tensor, axis: int = -1, *, dtype: DType | None = None) -> Tensor:
    """The logarithm of `softmax`."""
    return _normalised(x, axis, dtype)


@op(flops=per_result(1))
def hardmax(x: Tensor, axis: int = -1) -> Tensor:
    """1 for the first greatest float along an axis, and 0 for the others."""
    return _normalised(x, axis)


def _accumulated(x: Tensor, axis: int, dtype: DType | None, fold: Fold) -> Tensor:
    axis = _axis(x, axis)
    x = cast_to(x, require_dtype(dtype or accumulator_dtype(x.dtype), NUMBERS))
    if not x.rank:
        return unchanged(x)
    if fold is total and (whole := as_integers(x, [axis], in_double=x.dtype.bits >= 32)):
        return like(x, content=as_floats(like(whole, content=running(whole, axis, DType.I64)), x.dtype).content)
    return like(x, content=running(x, axis, x.dtype, fold))


@op(flops=per_result(1))
def cumsum(x: Tensor, axis: int, *, dtype: DType | None = None) -> Tensor:
    """The running sum along an axis. Integers and booleans give i64, unless `dtype` is given."""
    return _accumulated(x, axis, dtype, total)


@op(flops=per_result(1))
def cumprod(x: Tensor, axis: int, *, dtype: DType | None = None) -> Tensor:
    """The running product along an axis, with the dtypes of `cumsum`."""
    return _accumulated(x, axis, dtype, multiplied)


@op(flops=no_flops)
def flip(x: Tensor, axes: Ints) -> Tensor:
    """Reverse the order along distinct axes."""
    flipped = axes_of(axes, max(x.rank, 1))
    require_dtype(x.dtype, BOOLS | NUMBERS)

    def source(index: Index) -> Index:
        return tuple(x.shape[axis] - 1 - i if axis in flipped else i for axis, i in enumerate(index))

    return Tensor(x.shape, x.dtype, rearranged(x.shape, x, source), layout=x.layout, free=x.free)


@op(flops=no_flops)
def roll(x: Tensor, shifts: Sizes, axes: Ints = ()) -> Tensor:
    """Shift elements round, with one shift for each axis. With no axes, the tensor is rolled as if it were flat."""
    if len(shifts) != max(len(axes), 1):
        refuse("rank", "there are {} shifts for {} axes", len(shifts), len(axes))
    if not axes:
        return like(x, content=reshaped(roll(reshaped(x, [x.numel]), shifts, [0]), x.shape).content)
    if x.rank and not all(-x.rank <= axis < x.rank for axis in axes):
        # PyTorch returns an empty tensor before it looks at the axes.
        require(x.numel == 0, "axis", "a tensor of rank {} does not have all the axes {}", x.rank, tuple(axes))
        return unchanged(x)
    moves = [(axis_of(axis, x.rank), shift) for axis, shift in zip(axes, shifts)]

    def source(index: Index) -> Index:
        for axis, shift in moves:
            index = replaced(index, axis, (index[axis] - shift) % maximum(x.shape[axis], 1))
        return index

    return Tensor(x.shape, x.dtype, rearranged(x.shape, x, source), layout=x.layout, free=x.free)


def _ordered(x: Tensor, axis: int, count: Size | None = None) -> tuple[Tensor, Tensor]:
    """The values and the positions of `count` elements along an axis, in an order that the data decides."""
    if not x.rank:
        return unchanged(x), Tensor((), DType.I64, ranking(x, 1))
    size = x.shape[axis]
    shape = replaced(x.shape, axis, size if count is None else count)
    content = None
    if x.dtype.is_discrete:
        # Every element is in the row, but which is where is not followed.
        content = derived(
            shape, x.dtype, [x], lambda probe, at: probe.element(x, replaced(at, axis, *any_position((size,), False)))
        )
    return Tensor(shape, x.dtype, content, layout=x.layout), Tensor(shape, DType.I64, ranking(x, size, axis))


def _sorting_flops(y: Tensor, x: Tensor, axis: int, **arguments: object) -> Size:
    return x.numel * maximum(ceil_log2(y.shape[axis]), 1) if x.rank else 0


@op(flops=_sorting_flops)
def sort(x: Tensor, axis: int = -1, descending: bool = False, *, stable: bool = False) -> tuple[Tensor, Tensor]:
    """Real values in order along an axis, and their i64 positions. For n of them it costs `ceil(log2 n)` each."""
    require_dtype(x.dtype, BOOLS | REALS | WIDE_UNSIGNED)
    return _ordered(x, _axis(x, axis))


@op(flops=_sorting_flops)
def argsort(x: Tensor, axis: int = -1, descending: bool = False, *, stable: bool = False) -> Tensor:
    """The positions that `sort` gives."""
    return sort(x, axis)[1]


@op(flops=_sorting_flops)
def topk(x: Tensor, k: Size, axis: int = -1, largest: bool = True, sorted: bool = True) -> tuple[Tensor, Tensor]:
    """The k greatest values along an axis that has at least k, and their i64 positions. It costs `ceil(log2 k)` for
    each element of the input, and at least 1."""
    axis = _axis(x, axis)
    size = (x.shape or (1,))[axis]
    require((k >= 0) & (k <= size), "topk", "{} elements cannot be taken from an axis of size {}", k, size)
    require_dtype(x.dtype, REALS)
    return _ordered(x, axis, k)


def _triangle(x: Tensor, diagonal: Size, side: int) -> Tensor:
    require_rank(x, 2)
    require_dtype(x.dtype, BOOLS | NUMBERS)

    def at(probe: Probe, index: Index) -> Item:
        kept = side * (index[-1] - index[-2] - diagonal) >= 0
        if x.dtype.is_discrete:
            return ite(kept, probe.element(x, index), 0)
        return chosen(x.dtype, ite(kept, 1, 0), probe.element(x, index), stored(0, x.dtype))

    content: Content | None = derived(x.shape, x.dtype, [x], at) if x.content or x.dtype.is_discrete else None
    return like(x, content=content)


@op(flops=no_flops)
def tril(x: Tensor, diagonal: Size = 0) -> Tensor:
    """Zero what lies above a diagonal of the last two axes."""
    return _triangle(x, diagonal, -1)


@op(flops=no_flops)
def triu(x: Tensor, diagonal: Size = 0) -> Tensor:
    """Zero what lies below a diagonal of the last two axes."""
    return _triangle(x, diagonal, 1)
