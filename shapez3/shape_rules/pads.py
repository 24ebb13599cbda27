"""Padding, and the cropping that a negative pad does."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal

from shapez3.symbolic import Size, absolute, all_of, maximum, minimum
from shapez3.trace.tensor import Index, Item, Shape, Tensor
from shapez3.values.content import Probe, derived, rearranged
from shapez3.values.operators import either

Margins = Mapping[int, tuple[Size, Size]]  # before and after, by axis
Border = Literal["reflect", "replicate", "circular"]


def padded_shape(shape: Shape, margins: Margins) -> Shape:
    return tuple(size + sum(margins[axis]) if axis in margins else size for axis, size in enumerate(shape))


def padded_with(x: Tensor, margins: Margins, fill: Item) -> Tensor:
    """A tensor with margins of one value, which is None if it is not known. The caller checks the sizes."""
    shape = padded_shape(x.shape, margins)
    if fill is None or not (x.dtype.is_discrete or (x.dtype.is_float and x.content)):
        return Tensor(shape, x.dtype, layout=x.layout)
    if x.dtype.is_float and type(fill) is int:
        fill = float(fill)

    def at(probe: Probe, index: Index) -> Item:
        own = tuple(i - margins[axis][0] if axis in margins else i for axis, i in enumerate(index))
        inside = all_of((own[axis] >= 0) & (own[axis] < x.shape[axis]) for axis in margins)
        return fill if inside is False else either(x.dtype, inside, probe.element(x, own), fill)

    return Tensor(shape, x.dtype, derived(shape, x.dtype, [x], at), layout=x.layout)


def padded_from_itself(x: Tensor, margins: Margins, border: Border) -> Tensor:
    """A tensor with margins of its own elements. The caller checks the sizes, and that a reflection is a single one."""
    shape = padded_shape(x.shape, margins)

    def place(i: Size, size: Size) -> Size:
        if border == "reflect":
            return size - 1 - absolute(size - 1 - absolute(i))
        return i % size if border == "circular" else minimum(maximum(i, 0), size - 1)

    def source(index: Index) -> Index:
        return tuple(place(i - margins[n][0], x.shape[n]) if n in margins else i for n, i in enumerate(index))

    return Tensor(shape, x.dtype, rearranged(shape, x, source), layout=x.layout)
