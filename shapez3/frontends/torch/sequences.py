"""Python sequences whose length depends on the dims."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import count
from typing import Any

import torch

from shapez3.control.containers import TensorList
from shapez3.frontends.torch import demands
from shapez3.frontends.torch.context import entry, unsupported
from shapez3.frontends.torch.numbers import is_symbolic, plain_int, unwrapped, wrapped
from shapez3.symbolic import Size, ceildiv, maximum, minimum
from shapez3.trace.tracer import branch, limit, settle

MOST_ROUNDS = 256  # that are run one by one, where the dims decide their number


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
        if place == MOST_ROUNDS and not isinstance(self.length, int):
            reason = f"only {MOST_ROUNDS} rounds of this loop are followed"
            with demands.blaming_python():
                limit(self.length <= place, "not-followed", reason, "narrow the dims that decide how many it runs")
        return branch(self.length > place)

    def __reversed__(self) -> SymbolicSequence:
        return SymbolicSequence(self.length, lambda place: self.item(wrapped(self.length) - 1 - place), reversed)

    def __getitem__(self, place: Any) -> Any:
        length = wrapped(self.length)
        if isinstance(place, slice):
            return self.kind(self)[place] if self.kind in (list, tuple) else [*self][place]
        if not -length <= place < length:
            raise IndexError(f"{self.kind.__name__} index out of range")
        return self.item(place + length if place < 0 else place)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or not hasattr(self.kind, name):
            raise AttributeError(name)
        return entry(lambda: unsupported(f"`.{name}` of a sequence whose length depends on the dims"))()

    def __eq__(self, other: object) -> bool:
        return bool(self.kind(iter(self)) == other) if self.kind in (list, tuple) else other is self

    def __add__(self, other: Any) -> Any:
        return self.kind(iter(self)) + other

    def __radd__(self, other: Any) -> Any:
        return other + self.kind(iter(self))

    __hash__ = None  # type: ignore[assignment]


class SymbolicList(SymbolicSequence):
    """A list of tensors that a loop has filled."""

    def __init__(
        self, tensors: TensorList, wrap: Callable[[Any], torch.Tensor], append: Callable[..., TensorList]
    ) -> None:
        super().__init__(tensors.length, lambda place: wrap(self.tensors.item(unwrapped(place))), list)
        self.tensors, self._append = tensors, append

    @entry
    def append(self, tensor: torch.Tensor) -> None:
        self.tensors = self._append(self.tensors, tensor)
        self.length = self.tensors.length


def symbolic_range(*arguments: Any) -> Any:
    numbers = [
        each.item() if isinstance(each, torch.Tensor) and not each.is_floating_point() else each for each in arguments
    ]
    if not (
        0 < len(numbers) <= 3 and all(isinstance(each, int) for each in numbers) and any(map(is_symbolic, numbers))
    ):
        return range(*numbers)
    start, stop, step = (0, numbers[0], 1) if len(numbers) == 1 else (*numbers, 1)[:3]
    if step == 0:
        raise ValueError("range() arg 3 must not be zero")
    distance, stride = (stop - start, step) if step > 0 else (start - stop, -step)
    length = maximum(ceildiv(unwrapped(distance), unwrapped(stride)), 0)
    return SymbolicSequence(length, lambda place: start + place * step, range)


def as_sequence(items: Any) -> SymbolicSequence | None:
    """The items as a sequence that can be read at a symbolic place, if their number depends on the dims."""
    if isinstance(items, torch.Tensor) and items.ndim and is_symbolic(items.shape[0]):
        return SymbolicSequence(unwrapped(items.shape[0]), lambda place: items.unbind(0)[place])
    return items if isinstance(items, SymbolicSequence) else None


def enumerated(items: Any, start: Any = 0) -> Any:
    if (sequence := as_sequence(items)) is None:
        return (
            zip(count(), items)
            if not is_symbolic(start) and start == 0
            else ((start + n, x) for n, x in enumerate(items))
        )
    return SymbolicSequence(sequence.length, lambda place: (start + place, sequence.item(place)), enumerate)


def zipped(*parts: Any) -> Any:
    sequences = [each for each in map(as_sequence, parts) if each is not None]
    if len(sequences) < len(parts):
        return zip(*parts)
    length = minimum(*(each.length for each in sequences))
    return SymbolicSequence(length, lambda place: tuple(each.item(place) for each in sequences), zip)
