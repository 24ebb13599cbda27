"""Diagonals, and copies of a tensor with a part replaced."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

from shapez3.dialects.aten.casts import copied
from shapez3.dialects.aten.layouts import if_first_is_row_major, row_major
from shapez3.dialects.aten.table import aten, inline
from shapez3.dialects.aten.views import select, slice_
from shapez3.dialects.promotion import promoted
from shapez3.dialects.registry import Scalar
from shapez3.dialects.torch.pointwise import cast_to
from shapez3.shape_rules.axes import agreed_shape, axes_of, require_rank
from shapez3.shape_rules.reshaping import reshaped
from shapez3.symbolic import Size, Truth, all_of, maximum, minimum
from shapez3.trace.storage import OfOne, strides_of
from shapez3.trace.tensor import Index, Strides, Tensor
from shapez3.trace.tracer import require
from shapez3.values.writes import read, write


@dataclass(eq=False)
class Diagonal(OfOne):
    """The elements with `column - row == offset` on two axes. They lie along a new last axis."""

    source: Tensor
    row: int
    column: int
    offset: Size

    def _others(self, values: Sequence[Size]) -> Index:
        return tuple(value for axis, value in enumerate(values) if axis not in (self.row, self.column))

    def strides(self) -> Strides | None:
        strides = strides_of(self.source)
        return None if strides is None else (*self._others(strides), strides[self.row] + strides[self.column])

    def source_index(self, index: Index) -> Index:
        others = iter(index)
        pair = {self.row: index[-1] + maximum(-self.offset, 0), self.column: index[-1] + maximum(self.offset, 0)}
        return tuple(pair[axis] if axis in pair else next(others) for axis in range(self.source.rank))

    def own_index(self, source_index: Index) -> tuple[Truth, Index] | None:
        row, column = source_index[self.row], source_index[self.column]
        return column - row == self.offset, (*self._others(source_index), minimum(row, column))


@aten(moves="view")
def diagonal(x: Tensor, offset: Size = 0, dim1: int = 0, dim2: int = 1) -> Tensor:
    result: Tensor = inline("diagonal", x, offset, dim1, dim2)
    row, column = axes_of([dim1, dim2], x.rank)
    result.view = Diagonal(x, row, column, offset)
    return result


aten("linalg_diagonal", moves="view")(lambda x, offset=0, dim1=-2, dim2=-1: diagonal(x, offset, dim1, dim2))
aten("diagonal_copy", layout=row_major, moves="result")(lambda *arguments: copied(diagonal(*arguments)))
aten("diag_embed", layout=row_major)(lambda *arguments: inline("diag_embed", *arguments))
aten("diagflat", layout=row_major)(lambda x, offset=0: inline("diag_embed", reshaped(x, [x.numel]), offset))


@aten(layout=row_major)
def diag(x: Tensor, offset: Size = 0) -> Any:
    require_rank(x, 1, 2)
    return inline("diag_embed", x, offset) if x.rank == 1 else copied(diagonal(x, offset))


@aten(layout=row_major)
def block_diag(tensors: Sequence[Tensor]) -> Tensor:
    if not tensors:
        return Tensor((1, 0))
    for each in tensors:
        require_rank(each, 0, 2, "each tensor")
    rows, columns = zip(*((1, 1, *each.shape)[-2:] for each in tensors))
    return Tensor((sum(rows), sum(columns)), reduce(promoted, (each.dtype for each in tensors)))


@aten("fill_diagonal_", writes_itself=True)
def fill_diagonal_(x: Tensor, value: Scalar, wrap: bool = False) -> None:
    require_rank(x, 2)
    if x.rank > 2:
        require(all_of(size == x.shape[0] for size in x.shape), "shape", "the sizes of {} must all be equal", x)
    part = diagonal(x) if x.rank == 2 and not wrap else x
    filling = inline("full", part.shape, value, x.dtype)
    write(part, filling if part is not x else x.derive())


def _register_scatter(name: str, part_of: Callable[..., Tensor]) -> None:
    def rule(x: Tensor, source: Tensor, *arguments: Any) -> Tensor:
        whole = copied(x)
        part = part_of(whole, *arguments)
        agreed_shape(source.shape, part.shape, "shape", "the source and the part that it replaces")
        write(part, cast_to(source, x.dtype))
        return x.derive(content=read(whole).content)

    aten(name, layout=if_first_is_row_major)(rule)


_register_scatter("slice_scatter", slice_)
_register_scatter("select_scatter", select)
_register_scatter("diagonal_scatter", diagonal)
