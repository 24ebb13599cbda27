"""Ops that join, repeat or reorder the elements of tensors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from shapez3.control.containers import TensorList
from shapez3.dialects.aten.layouts import ROW_MAJOR, in_format, is_channels_last, like_first, row_major
from shapez3.dialects.aten.table import aten, inline
from shapez3.dialects.registry import Sizes
from shapez3.shape_rules.axes import agreed_shape, axis_of, replaced
from shapez3.symbolic import all_of
from shapez3.symbolic.sums import summed
from shapez3.trace.tensor import Strides, Tensor
from shapez3.trace.tracer import refuse, require, settle
from shapez3.trace.walk import Unsupported, current
from shapez3.values.content import any_position


def _shared_format(result: Tensor, inputs: Sequence[Tensor]) -> Strides | None:
    """Channels-last if all the operands are."""
    formats = [is_channels_last(each) for each in inputs]
    if any(each is False for each in formats):
        return ROW_MAJOR
    return None if any(each is None for each in formats) else in_format(result, all_of(formats))  # type: ignore[arg-type]


@aten("cat", layout=_shared_format)
def cat(tensors: Sequence[Tensor], dim: int = 0) -> Any:
    if not tensors:
        refuse("concat", "there are no tensors to join")
    return inline("concat", tensors, dim)


@aten()
def stack(tensors: Sequence[Tensor], dim: int = 0) -> Any:
    if not tensors:
        refuse("stack", "there are no tensors to join")
    return inline("stack", tensors, dim)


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
        return first.derive((*first.shape[:axis], tensors.length, *first.shape[axis:]))
    agreed_shape(replaced(first.shape, axis), replaced(some.shape, axis), code, "the tensors")
    size = settle(some.shape[axis])
    counter = getattr(place, "atom", None)
    total = summed(size, counter, tensors.length) if counter else (size, 1)
    if total is None or any(each.symbol is not counter for each in current().graph.data_symbols_in(size)):
        raise Unsupported("the sizes of the tensors that a loop made have no sum in closed form")
    return first.derive(replaced(first.shape, axis, total[0] // total[1]))


@aten(layout=row_major)
def repeat(x: Tensor, repeats: Sizes) -> Any:
    if len(repeats) < x.rank:
        refuse("rank", "{} repeats are too few for {}", tuple(repeats), x)
    return inline("tile", x, repeats)


aten("tile", layout=row_major)(lambda x, dims: inline("tile", x, dims))
aten("flip", layout=like_first)(lambda x, dims: inline("flip", x, dims))
aten("roll")(lambda x, shifts, dims=(): inline("roll", x, shifts, dims))
aten("tril", layout=row_major)(lambda x, diagonal=0: inline("tril", x, diagonal))
aten("triu", layout=row_major)(lambda x, diagonal=0: inline("triu", x, diagonal))
aten("repeat_interleave.self_int", layout=row_major)(lambda x, n, dim=None: inline("repeat_interleave", x, n, dim))
