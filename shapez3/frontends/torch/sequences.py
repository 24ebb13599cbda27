"""Python sequences whose length depends on the dims."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import accumulate, count, repeat, takewhile
from typing import Any, TypeAlias

import torch

from shapez3.control.containers import TensorList
from shapez3.frontends.torch import demands
from shapez3.frontends.torch.context import entry, unsupported
from shapez3.frontends.torch.numbers import is_symbolic, plain_int, unwrapped, wrapped
from shapez3.symbolic import Size, ceildiv, ite, maximum, minimum, same
from shapez3.trace.tensor import Tensor
from shapez3.trace.tracer import branch, known, limit, settle

Append: TypeAlias = Callable[["SymbolicList", torch.Tensor], None]

MOST_ROUNDS = 256  # that are run one by one, where the dims decide their number
_FIRST_ROUNDS = 32  # of a loop that may have more


class SymbolicSequence:
    """`length` items, each made when it is asked for. A `for` loop over it can be proved by induction."""

    def __init__(self, length: Size, item: Callable[[Any], Any], kind: type = tuple) -> None:
        self.length, self.item, self.kind = settle(length), item, kind

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return self.kind

    @entry
    def __len__(self) -> int:
        demands.ask_for_rewriting()
        return plain_int(self.length)

    def __length_hint__(self) -> int:
        return 0

    def __bool__(self) -> bool:
        return branch(self.length > 0)

    def __iter__(self) -> Iterator[Any]:
        for place in count():
            if not self._reaches(place):
                return
            yield self.item(place)

    @entry
    def _reaches(self, place: int) -> bool:
        if place == 0 and not isinstance(self.length, int):
            demands.ask_for_rewriting()
        if place == _FIRST_ROUNDS and not isinstance(self.length, int) and not known(self.length <= MOST_ROUNDS):
            reason = f"only {place} rounds of this loop are followed"
            with demands.blaming_python():
                limit(self.length <= place, "not-followed", reason, "narrow the dims that decide how many it runs")
        return branch(self.length > place)

    def __reversed__(self) -> SymbolicSequence:
        return SymbolicIterator(self.length, self[::-1].item, reversed)

    def __getitem__(self, place: Any) -> Any:
        length = wrapped(self.length)
        if isinstance(place, slice):
            return self._part(place)
        if not -length <= place < length:
            raise IndexError(f"{self.kind.__name__} index out of range")
        return self.item(place + length if place < 0 else place)

    def _part(self, part: slice) -> Any:
        step, length = 1 if part.step is None else part.step, self.length
        ends = [None if end is None else unwrapped(end) for end in (part.start, part.stop)]
        if step == -1 and ends[0] is None and ends[1] is None:
            return self._selected(length, lambda place: length - 1 - place)
        if step <= 0:
            return self.listed()[part]
        start, stop = (
            default if end is None else maximum(minimum(ite(end < 0, end + length, end), length), 0)
            for end, default in zip(ends, (0, length))
        )
        stride = unwrapped(step)
        return self._selected(maximum(ceildiv(stop - start, stride), 0), lambda place: start + place * stride)

    def _selected(self, length: Size, source: Callable[[Size], Size]) -> SymbolicSequence:
        item = self.item
        return SymbolicSequence(length, lambda place: item(wrapped(source(unwrapped(place)))), self.kind)

    def listed(self) -> Any:
        """As Python's own sequence, with a run for each length."""
        items = [each for each in self]  # noqa: C416 (`list` would ask for the length)
        return tuple(items) if self.kind is tuple else items

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or not hasattr(self.kind, name):
            raise AttributeError(name)
        return entry(lambda: unsupported(f"`.{name}` of a sequence whose length depends on the dims"))()

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, self.kind):
            return False
        return bool(self.listed() == (list(other) if isinstance(other, range) else other))

    def __add__(self, other: Any) -> Any:
        return self.listed() + other

    def __radd__(self, other: Any) -> Any:
        return other + self.listed()

    def __mul__(self, times: Any) -> Any:
        return self.listed() * times

    __rmul__ = __mul__
    __hash__ = None  # type: ignore[assignment]


class SymbolicIterator(SymbolicSequence):
    """What `zip`, `enumerate` or `reversed` gives: each item is seen once."""

    taken: Size = 0

    def __iter__(self) -> Iterator[Any]:
        return self

    def __next__(self) -> Any:
        if not isinstance(self.taken, int) or not self._reaches(self.taken):
            raise StopIteration
        self.taken += 1
        return self.item(self.taken - 1)

    def __bool__(self) -> bool:
        return True


class SymbolicRange(SymbolicSequence):
    def __init__(self, start: Any, stop: Any, step: Any) -> None:
        distance, stride = (stop - start, step) if step > 0 else (start - stop, -step)
        length = maximum(ceildiv(unwrapped(distance), unwrapped(stride)), 0)
        super().__init__(length, lambda place: start + place * step, range)
        self.start, self.stop, self.step = start, stop, step

    def __contains__(self, value: Any) -> bool:
        return is_in_range(value, self)

    def as_tensor(self) -> torch.Tensor:
        numbers: torch.Tensor = torch.arange(wrapped(self.length)) * self.step + self.start
        return numbers


def is_in_range(value: Any, numbers: Any) -> bool:
    if not isinstance(value, int):
        return any(each == value for each in numbers)
    is_between = numbers.start <= value < numbers.stop if numbers.step > 0 else numbers.stop < value <= numbers.start
    return bool(is_between and (value - numbers.start) % numbers.step == 0)


class SymbolicList(SymbolicSequence):
    """A list of tensors that a loop has filled. `wrap` makes one of the model's tensors of an item."""

    def __init__(self, tensors: TensorList, wrap: Callable[[Tensor], torch.Tensor], append: Append) -> None:
        super().__init__(tensors.length, lambda place: self.wrap(self.tensors.item(unwrapped(place))), list)
        self.tensors, self.wrap, self._append = tensors, wrap, append

    @entry
    def append(self, tensor: torch.Tensor) -> None:
        self._append(self, tensor)
        self.length = self.tensors.length

    def extend(self, tensors: Iterable[torch.Tensor]) -> SymbolicList:
        for each in list(tensors):
            self.append(each)
        return self

    __iadd__ = extend

    def pop(self) -> Any:
        last = self[-1]
        self.tensors = replace(self.tensors, length=self.tensors.length - 1)
        self.length = self.tensors.length
        return last

    def insert(self, place: int, tensor: torch.Tensor) -> None:
        if place != 0:
            unsupported("a list that a loop filled is given an item in its middle")
        self.reverse()
        self.append(tensor)
        self.reverse()

    def reverse(self) -> None:
        self.tensors = self[::-1].tensors

    def _selected(self, length: Size, source: Callable[[Size], Size]) -> SymbolicList:
        old = self.tensors
        tensors = replace(old, length=settle(length), item=lambda place: old.item(source(place)))
        return SymbolicList(tensors, self.wrap, self._append)


def symbolic_range(*arguments: Any) -> Any:
    numbers: list[Any] = [
        each.item() if isinstance(each, torch.Tensor) and not each.is_floating_point() else each for each in arguments
    ]
    if not (
        0 < len(numbers) <= 3 and all(isinstance(each, int) for each in numbers) and any(map(is_symbolic, numbers))
    ):
        return range(*numbers)
    start, stop, step = (0, numbers[0], 1) if len(numbers) == 1 else (*numbers, 1)[:3]
    if step == 0:
        raise ValueError("range() arg 3 must not be zero")
    return SymbolicRange(start, stop, step)


def counted(start: Any, stop: Any, step: Any) -> Any:
    """The values of `n` in `while n < stop: ...; n += step`."""
    if all(isinstance(each, int) for each in (start, stop, step)) and step > 0:
        return symbolic_range(start, stop, step)
    return takewhile(lambda n: n < stop, accumulate(repeat(step), operator.iadd, initial=start))


def listed(items: Any) -> Any:
    """`list(items)`. A range that is too long to run for each length stays one, for what takes it as a tensor."""
    if type(items) is not SymbolicRange or known(items.length <= MOST_ROUNDS):
        return items.listed() if type(items) is SymbolicRange else list(items)
    numbers = SymbolicRange(items.start, items.stop, items.step)
    numbers.kind = list
    return numbers


def as_sequence(items: Any) -> SymbolicSequence | None:
    """The items as a sequence that can be read at a symbolic place, if their number depends on the dims."""
    if isinstance(items, torch.Tensor) and items.ndim and is_symbolic(items.shape[0]):
        return SymbolicSequence(unwrapped(items.shape[0]), lambda place: items.unbind(0)[place])
    if type(items) is SymbolicIterator and not same(items.taken, 0):
        return None
    return items if isinstance(items, SymbolicSequence) else None


def enumerated(items: Any, start: Any = 0) -> Any:
    if (sequence := as_sequence(items)) is None:
        return (
            zip(count(), items)
            if not is_symbolic(start) and start == 0
            else ((start + n, x) for n, x in enumerate(items))
        )
    return SymbolicIterator(sequence.length, lambda place: (start + place, sequence.item(place)), enumerate)


def zipped(*parts: Any) -> Any:
    sequences = [each for each in map(as_sequence, parts) if each is not None]
    if len(sequences) < len(parts):
        return zip(*parts)
    length = minimum(*(each.length for each in sequences))
    return SymbolicIterator(length, lambda place: tuple(each.item(place) for each in sequences), zip)
