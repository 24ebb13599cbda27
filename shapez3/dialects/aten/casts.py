"""Copies of a tensor, in another dtype or memory format."""

from __future__ import annotations

from collections.abc import Sequence

from shapez3.dialects.aten.layouts import (
    channels_last_order,
    either_format,
    if_first_is_row_major,
    in_format,
    is_channels_last,
    like_first,
    with_strides,
)
from shapez3.dialects.aten.overlap import require_apart
from shapez3.dialects.aten.table import aten, inline, store
from shapez3.dialects.torch.pointwise import cast_to
from shapez3.shape_rules.axes import require_rank
from shapez3.shape_rules.broadcasting import broadcast_to
from shapez3.shape_rules.counting import counted_from
from shapez3.shape_rules.elements import unchanged
from shapez3.shape_rules.reshaping import expanded, reshaped
from shapez3.shape_rules.views import Compaction
from shapez3.symbolic import Truth, negate
from shapez3.trace.dtypes import DType
from shapez3.trace.storage import Choice
from shapez3.trace.tensor import Tensor
from shapez3.trace.walk import Unsupported, current


def _order_of(x: Tensor, memory_format: str) -> Sequence[int] | None:
    if memory_format == "contiguous":
        return None
    rank = 4 if memory_format == "channels_last" else 5
    require_rank(x, rank, rank, f"a tensor in the format {memory_format}")
    return channels_last_order(rank)


@aten(moves="view")
def contiguous(x: Tensor, *, memory_format: str = "contiguous") -> Tensor:
    if memory_format == "preserve":
        raise Unsupported("`contiguous` is given `preserve_format`", "name the format that it is to have")
    result = unchanged(x)
    result.view = Compaction(x, _order_of(x, memory_format))
    return result


def in_memory_format(result: Tensor, memory_format: str | None) -> Tensor:
    """A new tensor in the format that is asked for. With none, the rule's own layout holds."""
    if memory_format in (None, "preserve"):
        return result
    assert memory_format
    return with_strides(result, in_format(result, _order_of(result, memory_format) is not None))


def copied(x: Tensor, dtype: DType | None = None, memory_format: str | None = None) -> Tensor:
    source = x if dtype in (None, x.dtype) else inline("cast", x, dtype)
    copy = source.derive(content=source.content)
    copy.free = source.free
    return in_memory_format(counted_from(x, copy), memory_format)


aten("clone", layout=like_first)(lambda x, memory_format=None: copied(x, None, memory_format))
aten("_to_copy", layout=like_first)(lambda x, dtype=None, memory_format=None: copied(x, dtype, memory_format))


def _passes_for(x: Tensor, memory_format: str | None) -> Truth:
    """`to` takes every tensor that is not channels-last for contiguous, even one that is transposed."""
    if memory_format in (None, "preserve"):
        return True
    if (is_last := is_channels_last(x)) is None:
        is_last = either_format(x)
    if memory_format == "contiguous":
        return negate(is_last)
    return x.rank == (4 if memory_format == "channels_last" else 5) and is_last


@aten("to.dtype_layout", layout=like_first, is_view=True)
def to(x: Tensor, dtype: DType | None = None, copy: bool = False, memory_format: str | None = None) -> Tensor:
    is_kept = not copy and dtype in (None, x.dtype) and _passes_for(x, memory_format)
    if isinstance(is_kept, bool):
        return x if is_kept else copied(x, dtype, memory_format)
    result = unchanged(x)
    is_by_dims = not current().graph.data_symbols_in(is_kept)
    result.view = Choice(is_kept, x, copied(x, dtype, memory_format), is_by_dims)
    return result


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
    store(x, cast_to(expanded(source, x.shape), x.dtype), is_idle=require_apart(x, [source]))


@aten(layout=if_first_is_row_major)
def copy(x: Tensor, source: Tensor, _: None = None) -> Tensor:
    broadcast_to(source.shape, x.shape, "the source")
    return copied(expanded(source, x.shape), x.dtype)


aten("ravel", moves="view")(lambda x: counted_from(x, reshaped(contiguous(x), [x.numel])))
