"""Storage that tensors share: the plainest views, strides, and the record of a write in place."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from shapez3.symbolic import Size, Truth, any_of, ite, negate
from shapez3.trace.tensor import Index, Shape, Strides, Tensor, View


@dataclass(frozen=True, slots=True, eq=False)
class Write:
    """From here on, the storage of `owner` holds the elements of `value`."""

    owner: Tensor
    value: Tensor


class OfOne:
    """A view of one tensor."""

    source: Tensor

    @property
    def sources(self) -> Sequence[Tensor]:
        return (self.source,)

    def shared(self) -> Sequence[tuple[Truth, Tensor]]:
        return [(True, self.source)]

    @property
    def is_row_major(self) -> bool:
        return False


class SameElements:
    """A view that leaves each element where it is."""

    def source_index(self, index: Index) -> Index:
        return index

    def own_index(self, source_index: Index) -> tuple[Truth, Index] | None:
        return True, source_index


@dataclass(eq=False)
class Alias(OfOne, SameElements):
    """All of another tensor. One that `is_dense` is of a dialect that has no strides, and may have another shape."""

    source: Tensor
    is_dense: bool = False

    @cached_property
    def is_row_major(self) -> bool:
        return self.is_dense or is_row_major(self.source)

    def strides(self) -> Strides | None:
        return strides_of(self.source)


@dataclass(eq=False)
class Choice(SameElements):
    """One of two tensors, as after a branch."""

    condition: Truth
    if_true: Tensor
    if_false: Tensor
    is_by_dims: bool  # rather than by data
    is_recorded: bool = False  # whether a node returns it

    @property
    def sources(self) -> Sequence[Tensor]:
        return self.if_true, self.if_false

    @cached_property
    def is_row_major(self) -> bool:
        return is_row_major(self.if_true) and is_row_major(self.if_false)

    def shared(self) -> Sequence[tuple[Truth, Tensor]]:
        return [(self.condition, self.if_true), (negate(self.condition), self.if_false)]

    def strides(self) -> Strides | None:
        a, b = strides_of(self.if_true), strides_of(self.if_false)
        return None if a is None or b is None else tuple(ite(self.condition, *pair) for pair in zip(a, b))


def dense_strides(shape: Shape, order: Sequence[int] | None = None) -> Strides:
    """The strides of a tensor with no gaps, whose axes lie in this order, the outermost first; or else row by row."""
    strides: list[Size] = [1] * len(shape)
    step: Size = 1
    for axis in reversed(range(len(shape)) if order is None else order):
        strides[axis], step = step, step * shape[axis]
    return tuple(strides)


def is_row_major(tensor: Tensor) -> bool:
    """Whether it plainly lies row by row, so that its strides need not be looked at."""
    return tensor.strides is None if tensor.view is None else tensor.view.is_row_major


def strides_of(tensor: Tensor) -> Strides | None:
    """None if they are not known."""
    if is_row_major(tensor):
        return dense_strides(tensor.shape)
    if tensor.strides is None and tensor.view:
        strides = tensor.view.strides()
        tensor.strides = lambda: strides
    return tensor.strides() if tensor.strides else None


def where_shared(tensor: Tensor, base: Tensor) -> Truth:
    """Where a tensor is the base, or a view of it."""
    if tensor is base or tensor.view is None:
        return tensor is base
    return any_of(where & where_shared(source, base) for where, source in tensor.view.shared())


def view_through(result: Tensor, inputs: Sequence[Tensor]) -> View | None:
    """A view for what a rule returned, if that is one of its inputs or was made from one by views alone."""
    tensor = result
    while not any(tensor is each for each in inputs):
        if tensor.view is None:
            return None
        tensor = tensor.view.sources[0]
    return Alias(result) if tensor is result else result.view
