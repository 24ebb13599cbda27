"""The views that share a tensor's storage: where each element is, and what strides that gives."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from shapez3.shape_rules.strides import is_contiguous, viewed_strides
from shapez3.symbolic import Size, Truth, all_of, ite, same
from shapez3.trace.storage import OfOne, SameElements, dense_strides, is_row_major, strides_of
from shapez3.trace.tensor import Index, Shape, Strides, Tensor
from shapez3.values.content import flat_index


class Span(NamedTuple):
    """The positions `first, first + step, ...` along an axis."""

    first: Size
    length: Size
    step: Size = 1


def unflat_index(place: Size, shape: Shape) -> Index:
    """The position of the element that is at this place in row-major order."""
    reverse = []
    for size in shape[:0:-1]:
        place, rest = (0, 0) if same(size, 0) else (place // size, place % size)
        reverse.append(rest)
    return (place, *reversed(reverse))[: len(shape)]


def reshaped_index(index: Index, shape: Shape, other: Shape) -> Index:
    """Where the element at this index is, once the same elements have the other shape."""
    kept = [(i, size) for i, size in zip(index, shape) if not same(size, 1)]
    if same(tuple(size for _, size in kept), tuple(size for size in other if not same(size, 1))):
        places = (i for i, _ in kept)
        return tuple(0 if same(size, 1) else next(places) for size in other)
    return unflat_index(flat_index(index, shape), other)


@dataclass(eq=False)
class _Restrided(OfOne, ABC):
    source: Tensor

    def strides(self) -> Strides | None:
        strides = strides_of(self.source)
        return None if strides is None else self.restrided(strides)

    @abstractmethod
    def restrided(self, strides: Strides) -> Strides:
        """The view's strides, given the source's."""

    def own_index(self, source_index: Index) -> tuple[Truth, Index] | None:
        return None


@dataclass(eq=False)
class Slice(_Restrided):
    spans: Mapping[int, Span]

    def restrided(self, strides: Strides) -> Strides:
        return tuple(stride * self.spans[n].step if n in self.spans else stride for n, stride in enumerate(strides))

    def source_index(self, index: Index) -> Index:
        spans = self.spans
        return tuple(spans[n].first + i * spans[n].step if n in spans else i for n, i in enumerate(index))

    def own_index(self, source_index: Index) -> tuple[Truth, Index] | None:
        index, inside = list(source_index), []
        for axis, (first, length, step) in self.spans.items():
            offset = index[axis] - first
            index[axis] = offset // step
            inside += [offset % step == 0, index[axis] >= 0, index[axis] < length]
        return all_of(inside), tuple(index)


@dataclass(eq=False)
class Permutation(_Restrided):
    order: Sequence[int]

    def restrided(self, strides: Strides) -> Strides:
        return tuple(strides[axis] for axis in self.order)

    def source_index(self, index: Index) -> Index:
        return tuple(index[self.order.index(axis)] for axis in range(len(index)))

    def own_index(self, source_index: Index) -> tuple[Truth, Index] | None:
        return True, tuple(source_index[axis] for axis in self.order)


@dataclass(eq=False)
class Expansion(_Restrided):
    """Axes of size 1 are stretched, and have a stride of 0."""

    shape: Shape

    def restrided(self, strides: Strides) -> Strides:
        added = len(self.shape) - len(strides)
        own = zip(strides, self.source.shape, self.shape[added:])
        return (*[0] * added, *(step if same(size, full) else ite(size == full, step, 0) for step, size, full in own))

    def source_index(self, index: Index) -> Index:
        added = len(self.shape) - self.source.rank
        own = zip(self.source.shape, self.shape[added:], index[added:])
        return tuple(i if same(size, full) else ite(size == 1, 0, i) for size, full, i in own)


@dataclass(eq=False)
class Windows(_Restrided):
    """An axis counts windows that are `step` apart, and a new last axis runs along each."""

    axis: int
    step: Size

    def restrided(self, strides: Strides) -> Strides:
        along = strides[self.axis] if strides else 1
        return (*(stride * self.step if n == self.axis else stride for n, stride in enumerate(strides)), along)

    def source_index(self, index: Index) -> Index:
        return tuple(i * self.step + index[-1] if n == self.axis else i for n, i in enumerate(index[:-1]))


@dataclass(eq=False)
class Reshape(OfOne):
    """The same elements in the same order. It is a view where the strides allow one, and elsewhere a copy."""

    source: Tensor
    shape: Shape

    @cached_property
    def is_row_major(self) -> bool:
        return is_row_major(self.source)

    @cached_property
    def as_view(self) -> tuple[Truth, Strides] | None:
        """Where it is a view, and its strides there. None if the source's strides are not known."""
        if is_row_major(self.source):
            return True, dense_strides(self.shape)
        strides = strides_of(self.source)
        return None if strides is None else viewed_strides(self.source.shape, strides, self.shape)

    def shared(self) -> Sequence[tuple[Truth, Tensor]]:
        where = True if self.as_view is None else self.as_view[0]
        return [] if where is False else [(where, self.source)]

    def strides(self) -> Strides | None:
        if self.as_view is None:
            return None
        where, strides = self.as_view
        return tuple(ite(where, *pair) for pair in zip(strides, dense_strides(self.shape)))

    def source_index(self, index: Index) -> Index:
        return reshaped_index(index, self.shape, self.source.shape)

    def own_index(self, source_index: Index) -> tuple[Truth, Index] | None:
        return True, reshaped_index(source_index, self.source.shape, self.shape)


@dataclass(eq=False)
class Compaction(OfOne, SameElements):
    """The tensor itself where it has no gaps and its axes lie in this order, and elsewhere a copy that does."""

    source: Tensor
    order: Sequence[int] | None = None

    @property
    def is_row_major(self) -> bool:
        return self.order is None

    @cached_property
    def is_view(self) -> Truth:
        if self.order is None and is_row_major(self.source):
            return True
        strides = strides_of(self.source)
        return strides is not None and is_contiguous(self.source.shape, strides, self.order)

    def shared(self) -> Sequence[tuple[Truth, Tensor]]:
        return [] if self.is_view is False else [(self.is_view, self.source)]

    def strides(self) -> Strides | None:
        return dense_strides(self.source.shape, self.order)
