"""Ops that read or write at the positions that a tensor holds: gathers, scatters and embeddings."""

from __future__ import annotations

from typing import Any

from shapez3.dialects.aten.indexing import INDEX_DTYPES, Indices, added_to, doubt_overlap, index, index_put, overwritten
from shapez3.dialects.aten.layouts import like_first, row_major
from shapez3.dialects.aten.reductions import require_word
from shapez3.dialects.aten.sorting import is_distinct, is_permutation
from shapez3.dialects.aten.table import aten, count_flops, inline
from shapez3.dialects.aten.views import view
from shapez3.dialects.promotion import BOOLS, FLOATS, NUMBERS, REALS, require_dtype, same_dtype
from shapez3.dialects.registry import Operand, Scalar
from shapez3.dialects.torch.pointwise import cast_to
from shapez3.shape_rules.axes import agreed, agreed_shape, axis_of, replaced, require_rank, sizes
from shapez3.shape_rules.broadcasting import broadcast
from shapez3.shape_rules.counting import copies_of, nonzero_count
from shapez3.shape_rules.elements import has_elements
from shapez3.shape_rules.gathering import gathered, taken
from shapez3.shape_rules.indices import require_indices
from shapez3.shape_rules.reshaping import expanded, reshaped
from shapez3.symbolic import Size, Truth, implies, maximum, negate, same
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Formula, Index, Item, Tensor
from shapez3.trace.tracer import data_symbol, doubt, limit, provide, refuse, require
from shapez3.values.content import Probe, any_position, reads_tainted_data
from shapez3.values.mapping import converted
from shapez3.values.writes import write

_LONG = (DType.I64,)
_REDUCED_DTYPES = {"mean": NUMBERS, **dict.fromkeys(("amax", "amin", "max", "min"), BOOLS | REALS)}
_SUM, _MAX = 0, 2  # modes of `embedding_bag`

aten("embedding", layout=row_major, moves="result")(lambda table, ids, *options: inline("embedding", table, ids))


@aten(layout=row_major)
def one_hot(x: Tensor, num_classes: Size = -1) -> Tensor:
    result: Tensor = inline("one_hot", x, num_classes)
    if isinstance(content := result.content, Formula):
        result.content = Formula(content.at, content.depth, lambda: x.numel)
    return result


def flat(x: Tensor) -> Tensor:
    return x if x.rank == 1 else reshaped(x, [x.numel])


def _as_tensor(value: Operand, dtype: DType) -> Tensor:
    return cast_to(value, dtype) if isinstance(value, Tensor) else inline("full", (), value, dtype)


def _as_index(index: Tensor) -> Tensor:
    """The gather and scatter kernels do not look at the dtype of an empty index."""
    if index.dtype in INDEX_DTYPES:
        return index
    require(negate(has_elements(index.shape)), "dtype", "the index is {}, but must be i32 or i64", index.dtype.label)
    return cast_to(index, DType.I64)


@aten(layout=row_major, moves="result")
def gather(x: Tensor, dim: int, index: Tensor, *, sparse_grad: bool = False) -> Any:
    return inline("gather", x, dim, _as_index(index))


def _along(x: Tensor, dim: int, index: Tensor, dtypes: tuple[DType, ...] = INDEX_DTYPES) -> tuple[int, Size]:
    """The axis that a vector of indices is for, and its size. A scalar counts as a vector of one."""
    require_rank(index, 0, 1, "the index")
    require_dtype(index.dtype, dtypes, "the index")
    axis = axis_of(dim, max(x.rank, 1))
    return axis, (x.shape or (1,))[axis]


@aten(layout=row_major, moves="result")
def index_select(x: Tensor, dim: int, index: Tensor) -> Tensor:
    axis, size = _along(x, dim, index)
    require_indices(index, size, negative=False)
    if x.rank:
        return taken(x, flat(index), axis)
    require(index.numel == 1, "index-shape", "a scalar takes one index, not {}", index.numel)
    return x.derive(content=x.content)


def _require_slices(x: Tensor, dim: int, index: Tensor, source: Tensor, read: Truth) -> None:
    """The source has a slice of x for each index. The kernel looks at the indices only where they are `read`."""
    axis, size = _along(x, dim, index)
    same_dtype(x, source)
    wanted = replaced(x.shape, axis, index.numel) if x.rank else ()
    agreed_shape(source.shape, wanted, "index-shape", "the source and the places that the index names")
    require(bool(x.rank) or index.numel == 1, "index-shape", "a scalar takes one index, not {}", index.numel)
    require_indices(index, size, negative=False, only_if=read)


@aten(layout=row_major)
def index_add(x: Tensor, dim: int, index: Tensor, source: Tensor, *, alpha: Scalar = 1) -> Tensor:
    _require_slices(x, dim, index, source, x.rank <= 1 or has_elements(x.shape))
    count_flops(lambda: source.numel)
    return added_to(x, source, index.numel) if same(alpha, 1) else x.derive()


@aten(layout=row_major)
def index_reduce(
    x: Tensor, dim: int, index: Tensor, source: Tensor, reduce: str, *, include_self: bool = True
) -> Tensor:
    require_word(reduce, ("prod", "mean", "amax", "amin"), "reduction")
    require_dtype(x.dtype, _REDUCED_DTYPES.get(reduce, NUMBERS))
    _require_slices(x, dim, index, source, True)
    count_flops(lambda: source.numel)
    return overwritten(x, source) if reduce in ("amax", "amin") else x.derive()


@aten(layout=row_major)
def index_copy(x: Tensor, dim: int, index: Tensor, source: Tensor) -> Tensor:
    require_dtype(index.dtype, _LONG, "the index")
    _require_slices(
        x if x.rank else flat(x), dim, index, source if source.rank else flat(source), has_elements(source.shape)
    )
    return overwritten(x, source)


@aten(layout=like_first)
def index_fill(x: Tensor, dim: int, index: Tensor, value: Operand) -> Tensor:
    axis, size = _along(x, dim, index, _LONG)
    if isinstance(value, Tensor):
        require_rank(value, 0, 0, "the value")
    require_indices(index, size, negative=True, only_if=has_elements(replaced(x.shape, axis)))
    return overwritten(x, _as_tensor(value, x.dtype))


@aten(writes_itself=True)
def index_fill_(x: Tensor, dim: int, index: Tensor, value: Operand) -> None:
    """Unlike most kernels, it writes to an expanded tensor."""
    doubt_overlap(x, index)
    write(x, index_fill(x, dim, index, value))


def _is_filled(x: Tensor, value: int) -> bool:
    item = x.content and Probe().element(x, any_position(x.shape, real=False))
    return isinstance(item, (int, float)) and item == value


def _mask_of(x: Tensor, ones: Size) -> Tensor:
    """A tensor like x that holds so many ones, and zeros elsewhere."""

    def at(probe: Probe, index: Index) -> Item:
        return converted(data_symbol(f"an element of `{x.name}`", 0, 1), DType.I64, x.dtype)

    return x.derive(content=Formula(at, ones=lambda: ones))


def _scattered(x: Tensor, dim: int, index: Tensor, source: Operand, reduce: str | None) -> Tensor:
    inline("scatter", x, dim, _as_index(index), source)
    axis, values = axis_of(dim, max(x.rank, 1)), _as_tensor(source, x.dtype)
    if reduce is None and is_distinct(index, axis) and _is_filled(x, 0) and _is_filled(values, 1):
        return _mask_of(x, index.numel)
    if reduce is None:
        is_whole = bool(x.rank) and same(index.shape, x.shape) and is_permutation(index, axis, x.shape[axis])
        return overwritten(x, values, wholly=is_whole)
    count_flops(lambda: index.numel)
    if reduce in ("add", "sum"):
        return added_to(x, values, index.shape[axis] if index.rank > axis else 1)
    return overwritten(x, values) if reduce in ("amax", "amin") else x.derive()


@aten(layout=row_major)
def scatter(x: Tensor, dim: int, index: Tensor, source: Operand, *, reduce: str | None = None) -> Tensor:
    require_word(reduce, ("add", "multiply"), "reduction")
    return _scattered(x, dim, index, source, reduce)


aten("scatter_add", layout=row_major)(lambda x, dim, index, source: _scattered(x, dim, index, source, "add"))


@aten(layout=row_major)
def scatter_reduce(
    x: Tensor, dim: int, index: Tensor, source: Tensor, reduce: str, *, include_self: bool = True
) -> Tensor:
    require_word(reduce, ("sum", "prod", "mean", "amax", "amin", "max", "min", "add", "multiply"), "reduction")
    require_dtype(x.dtype, _REDUCED_DTYPES.get(reduce, BOOLS | NUMBERS))
    start = x if include_self or reduce not in ("sum", "add") else overwritten(x, _as_tensor(0, x.dtype))
    return _scattered(start, dim, index, source, reduce)


@aten(layout=row_major, moves="result")
def take(x: Tensor, index: Tensor) -> Tensor:
    require_dtype(index.dtype, _LONG, "the index")
    require_indices(index, x.numel, negative=True)
    return taken(flat(x), index, 0)


@aten(layout=like_first)
def put(x: Tensor, index: Tensor, source: Tensor, accumulate: bool = False) -> Tensor:
    require_dtype(index.dtype, _LONG, "the index")
    same_dtype(x, source)
    agreed(index.numel, source.numel, "index-shape", "there are {} indices for {} values")
    require_indices(index, x.numel, negative=True)
    return added_to(x, source, index.numel) if accumulate else overwritten(x, source)


@aten(layout=row_major, moves="result")
def take_along_dim(x: Tensor, index: Tensor, dim: int | None = None) -> Tensor:
    require_dtype(index.dtype, _LONG, "the index")
    if dim is None:
        return inline("gather", view(x, [-1]), 0, view(index, [-1]))  # type: ignore[no-any-return]
    require_rank(index, x.rank, x.rank, "the index")
    axis = axis_of(dim, x.rank)
    others = broadcast(replaced(x.shape, axis, 1), replaced(index.shape, axis, 1))
    x, index = (expanded(each, replaced(others, axis, each.shape[axis])) for each in (x, index))
    # Each index is taken modulo the size.
    require(
        implies(has_elements(index.shape), x.shape[axis] >= 1), "index", "an axis of size 0 has no position to index"
    )
    return gathered(x, inline("remainder", index, maximum(x.shape[axis], 1)), axis)


def _clamped(x: Tensor, indices: Indices) -> Indices:
    return [each and inline("clamp", each, -size, size - 1) for each, size in zip(indices, x.shape)]


@aten(moves="result")
def _unsafe_masked_index(x: Tensor, mask: Tensor, indices: Indices, fill: Scalar) -> Any:
    limit(has_elements(x.shape), "not-followed", "a masked lookup in an empty tensor is not followed")
    return inline("masked_fill", index(x, _clamped(x, indices)), inline("logical_not", mask), fill)


@aten(layout=like_first)
def _unsafe_masked_index_put_accumulate(x: Tensor, mask: Tensor, indices: Indices, values: Tensor) -> Tensor:
    limit(has_elements(x.shape), "not-followed", "a masked write to an empty tensor is not followed")
    return index_put(x, _clamped(x, indices), inline("masked_fill", values, inline("logical_not", mask), 0), True)


aten("masked_select", layout=row_major)(lambda x, mask: inline("masked_select", x, mask))


@aten(layout=row_major)
def masked_scatter(x: Tensor, mask: Tensor, source: Tensor) -> Tensor:
    require_dtype(mask.dtype, BOOLS, "the mask")
    same_dtype(x, source)
    shape = broadcast(x.shape, mask.shape)
    count = nonzero_count(mask) * copies_of(mask.shape, shape)
    require(
        count <= source.numel, "index-shape", "the mask selects {} elements, but the source has {}", count, source.numel
    )
    return overwritten(expanded(x, shape), source)


@aten(writes_itself=True)
def embedding_renorm_(table: Tensor, ids: Tensor, max_norm: Scalar, norm_type: Scalar) -> None:
    require_dtype(table.dtype, FLOATS, "the table")
    require_dtype(ids.dtype, INDEX_DTYPES, "the ids")
    require_indices(ids, sizes(table, 2, "the table")[0], negative=True)
    write(table, table.derive())


def _require_offsets(offsets: Tensor, count: Size, ends_with_count: bool) -> None:
    """They start at 0, never fall, and stay within the ids."""
    probe, (length,) = Probe(), offsets.shape
    limit(length >= 1 + ends_with_count, "not-followed", "what `embedding_bag` does with no bags is not followed")
    (place,) = any_position((length - 1,), real=False)
    first, last, here, following = (probe.element(offsets, (n,)) for n in (0, length - 1, place, place + 1))
    if reads_tainted_data(here):
        return provide(f"the offsets in `{offsets.name}` rise from 0, and stay within the ids")
    require(first == 0, "index", "the first offset must be 0, not {}", first)
    require(last <= count, "index", "the last offset is {}, but there are {} ids", last, count)
    is_regular: Truth = ((length == 1) | (here <= following)) & implies(ends_with_count, last == count)
    return doubt("index", "the offsets may fall, or leave ids out of every bag", unless=is_regular)


@aten("embedding_bag", layout=row_major, moves="result")
def embedding_bag(
    table: Tensor,
    ids: Tensor,
    offsets: Tensor,
    scale_grad_by_freq: bool = False,
    mode: int = _SUM,
    sparse: bool = False,
    weights: Tensor | None = None,
    include_last_offset: bool = False,
    padding_idx: int | None = None,
) -> tuple[Tensor, ...]:
    rows, width = sizes(table, 2, "the table")
    (count,), (length,) = sizes(ids, 1, "the ids"), sizes(offsets, 1, "the offsets")
    require_dtype(table.dtype, FLOATS, "the table")
    dtype = max((require_dtype(each.dtype, INDEX_DTYPES, "an index") for each in (ids, offsets)), key=lambda t: t.bits)
    if padding_idx is not None:
        template = "`padding_idx` is {}, but the table has {} rows"
        require((padding_idx >= -rows) & (padding_idx < rows), "index", template, padding_idx, rows)
    if weights is not None:
        if mode != _SUM:
            refuse("argument", "only the mode `sum` takes weights")
        same_dtype(table, weights)
        agreed_shape(weights.shape, ids.shape, "shape", "the weights and the ids")
    _require_offsets(offsets, count, include_last_offset)
    limit(width >= 1, "not-followed", "what `embedding_bag` checks of a table with no columns is not followed")
    require_indices(ids, rows, negative=False)
    count_flops(lambda: count * width)
    bags = length - include_last_offset
    # The other results are for the backward pass, and their lengths depend on the route that the kernel takes.
    lengths = [
        data_symbol("the length of a tensor that `embedding_bag` keeps", 0, most) for most in (count, length, length)
    ]
    chosen = (bags, width) if mode == _MAX else lengths[2:]
    return (
        Tensor((bags, width), table.dtype),
        Tensor(lengths[:1], dtype),
        Tensor(lengths[1:2], dtype),
        Tensor(chosen, dtype),
    )
