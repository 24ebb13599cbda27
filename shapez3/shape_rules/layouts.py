"""Which axes of a tensor are its batch, its channels and its space."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

from shapez3.shape_rules.axes import require_rank
from shapez3.symbolic import Size
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Shape, Tensor
from shapez3.trace.tracer import refuse, require

T = TypeVar("T")


class Image(NamedTuple):
    """A tensor read as `[batch, channels, *space]`, whatever its layout. With no batch axis, `batch` is 1."""

    batch: Size
    channels: Size
    space: Shape
    order: Sequence[int]  # the tensor's axes: its batch if it has one, its channels, its space
    layout: str | None

    def resized(self, space: Sequence[Size], dtype: DType, channels: Size | None = None) -> Tensor:
        """A tensor in the same layout, with other sizes."""
        sizes = (self.batch, self.channels if channels is None else channels, *space)[-len(self.order) :]
        return Tensor([sizes[self.order.index(axis)] for axis in range(len(sizes))], dtype, layout=self.layout)

    def require_space(self) -> None:
        for size in self.space:
            require(size >= 1, "empty", "the input is empty: its spatial sizes are {}", self.space)

    def require_filled(self) -> None:
        """Most kernels take an empty batch, but no other empty axis."""
        require(self.channels >= 1, "empty", "the input has no channels")
        self.require_space()


def image_of(x: Tensor, spatial: int) -> Image:
    """Read a tensor that has this many spatial axes, channels, and perhaps a batch."""
    require_rank(x, spatial + 1, spatial + 2)
    order = axes_in_order(x, "nc"[spatial - x.rank :])
    batch, channels, *space = (1, *(x.shape[axis] for axis in order))[-spatial - 2 :]
    return Image(batch, channels, tuple(space), order, x.layout)


def axes_in_order(x: Tensor, letters: str) -> Sequence[int]:
    """The axes that the layout names with these letters, then the others. Without a layout, they come first."""
    layout = x.layout
    if layout is None:
        return range(x.rank)
    if len(layout) != x.rank or any(layout.count(letter) != 1 for letter in letters):
        template = "the layout `{}` of {} must have a letter for each axis, and name `{}`"
        refuse("layout", template, layout, x, "` and `".join(letters))
    named = [layout.index(letter) for letter in letters]
    return named + [axis for axis in range(x.rank) if axis not in named]


def per_axis(values: Sequence[T], count: int, what: str) -> Sequence[T]:
    """A spatial argument, which is one value for all axes or one for each."""
    if len(values) not in (1, count):
        refuse("rank", "`{}` has {} values for {} spatial axes", what, len(values), count)
    return values if len(values) == count else [values[0]] * count
