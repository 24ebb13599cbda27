"""Guesses at what a loop carries after any number of rounds, made from its state before and after one.

Each size, and each element of a small integer tensor, is guessed to change by a fixed step. A guess proves nothing:
`induction` has it confirmed by induction, and it grows weaker each time that fails.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Protocol, TypeAlias

from shapez3.control.containers import Maybe, TensorList
from shapez3.control.merge import chosen
from shapez3.symbolic import Expr, Size, Truth, all_of, implies, same
from shapez3.trace.tensor import Content, Elements, Formula, Tensor
from shapez3.trace.tracer import data_symbol, known
from shapez3.trace.walk import current
from shapez3.values.content import any_position, integers, is_listable

Value: TypeAlias = Any  # a tensor, a size, a tuple, a `TensorList`, a `Maybe`, or a constant of a front end


class NoInvariantError(Exception):
    """What the loop carries follows no rule that can be guessed."""


class Invariant(Protocol):
    def after(self, steps: Size) -> Value:
        """The value this many rounds after those that were walked."""

    def confirm(self, given: Value, result: Value, steps: Size, age: int) -> bool:
        """Whether a round that was `given` the guess before has the guess after `steps` as its result.

        If not, the guess is weakened. Unknowns made since `age` are the round's own data.
        """


def age_now() -> int:
    """A mark that tells the unknowns made so far from later ones."""
    return current().symbol_count


def is_newer(age: int, *values: Size | Truth) -> bool:
    """Whether an unknown that was made after the mark occurs in the values."""
    walk = current()
    return any(walk.births.get(each.symbol, 0) > age for each in walk.graph.data_symbols_in(*values))


def unfollowed(tensor: Tensor) -> Content | None:
    """Content that says nothing of the elements, and never passes for input data, which a caller could choose."""
    if not tensor.dtype.is_integer:
        return None
    what = f"an element of `{tensor.name}`, which changes from round to round"
    return Formula(lambda probe, index: data_symbol(what, None, None))


def like(model: Tensor, shape: Sequence[Size], content: Content | None = None) -> Tensor:
    return model.derive(shape, content=content or unfollowed(model))


def is_unchanged(before: Value, after: Value) -> bool:
    """Whether no round can tell the two values apart."""
    if before is after:
        return True
    if isinstance(before, Tensor) and isinstance(after, Tensor):
        traits = [(each.dtype, each.layout, each.from_data, each.free) for each in (before, after)]
        return before.content is after.content and traits[0] == traits[1] and is_unchanged(before.shape, after.shape)
    if isinstance(before, (tuple, list)) and isinstance(after, (tuple, list)):
        return len(before) == len(after) and all(map(is_unchanged, before, after))
    if type(before) in (int, Expr) and type(after) in (int, Expr):
        return known(before == after)
    return type(before) in (float, str) and type(after) is type(before) and before == after


def carried_on(before: Value, after: Value) -> Value:
    """What stands after a round that changed nothing, but may not run. Sizes that hold only if it does are left out."""
    return after if isinstance(after, Tensor) and same(before.shape, after.shape) else before


def invariant_of(first: Value, second: Value, age: int) -> Invariant:
    """`second` is what a round made of `first`; the unknowns made since `age` are that round's."""
    if first is second:
        return Unchanged(first)
    if isinstance(first, (int, Expr)) and type(second) in (int, Expr) and not is_newer(age, second):
        return _SizeInvariant(first, second - first)
    if isinstance(first, tuple) and isinstance(second, tuple) and len(first) == len(second):
        return _TupleInvariant([invariant_of(a, b, age) for a, b in zip(first, second)])
    if isinstance(first, Tensor):
        return _TensorInvariant(first, _alike(first, second), age)
    if isinstance(first, TensorList) and isinstance(second, TensorList):
        return _ListInvariant(first, second, age)
    if isinstance(first, Maybe) and first.value:
        return _Present(invariant_of(_held(first), _held(second), age))
    if is_unchanged(first, second):
        return Unchanged(first)
    raise NoInvariantError


def _alike(model: Tensor, value: Value) -> Tensor:
    if not isinstance(value, Tensor) or (value.rank, value.dtype) != (model.rank, model.dtype):
        raise NoInvariantError
    return value


def _held(value: Value) -> Tensor | TensorList:
    if not isinstance(value, Maybe) or value.value is None or not known(value.present):
        raise NoInvariantError
    return value.value


def _steps(first: Sequence[Size], second: Sequence[Size], age: int) -> list[Size | None]:
    return [None if is_newer(age, b) else b - a for a, b in zip(first, second)]


class Unchanged:
    def __init__(self, value: Value) -> None:
        self._value = value

    def after(self, steps: Size) -> Value:
        return self._value

    def confirm(self, given: Value, result: Value, steps: Size, age: int) -> bool:
        if not is_unchanged(given, result):
            raise NoInvariantError
        return True


class _SizeInvariant:
    def __init__(self, first: Size, step: Size) -> None:
        self._first, self._step = first, step

    def after(self, steps: Size) -> Value:
        return self._first + steps * self._step

    def confirm(self, given: Value, result: Value, steps: Size, age: int) -> bool:
        if not (type(result) in (int, Expr) and known(result == self.after(steps))):
            raise NoInvariantError
        return True


class _TupleInvariant:
    def __init__(self, parts: Sequence[Invariant]) -> None:
        self._parts = parts

    def after(self, steps: Size) -> Value:
        return tuple(part.after(steps) for part in self._parts)

    def confirm(self, given: Value, result: Value, steps: Size, age: int) -> bool:
        if not (isinstance(result, tuple) and len(result) == len(self._parts)):
            raise NoInvariantError
        confirmed = [
            part.confirm(a, b, steps, age) for part, a, b in zip(self._parts, given, result)
        ]  # each may be weakened
        return all(confirmed)


class _Present:
    def __init__(self, inner: Invariant) -> None:
        self._inner = inner

    def after(self, steps: Size) -> Value:
        return Maybe(True, self._inner.after(steps))

    def confirm(self, given: Value, result: Value, steps: Size, age: int) -> bool:
        return self._inner.confirm(_held(given), _held(result), steps, age)


class _TensorInvariant:
    """A step of None stands for a number that is not followed."""

    def __init__(self, first: Tensor, second: Tensor, age: int) -> None:
        self._first, self._model = first, second if first.from_data else first
        self._size_steps = _steps(first.shape, second.shape, age)
        fixed = same(first.shape, second.shape)
        self._keeps_content = fixed and first.content is not None and first.content is second.content
        self._items: list[Size] = []
        self._item_steps: list[Size | None] = []
        if fixed and first.dtype.is_discrete and is_listable(first.shape) and not self._keeps_content:
            self._items = integers(first)
            self._item_steps = _steps(self._items, integers(second), age)

    def after(self, steps: Size) -> Tensor:
        first = self._first
        shape = [
            data_symbol(f"axis {axis} of `{first.name}` after some rounds", 0, None)
            if step is None
            else size + steps * step
            for axis, (size, step) in enumerate(zip(first.shape, self._size_steps))
        ]
        content = first.content if self._keeps_content else None
        if self._items and not any(step is None for step in self._item_steps):
            content = Elements([item + steps * step for item, step in zip(self._items, self._item_steps)])  # type: ignore[operator]
        tensor = like(self._model, shape, content)
        tensor.layout = first.layout
        return tensor

    def confirm(self, given: Value, result: Value, steps: Size, age: int) -> bool:
        result, holds = _alike(self._first, result), True
        if result.layout != self._first.layout:
            raise NoInvariantError
        for axis, (size, step) in enumerate(zip(self._first.shape, self._size_steps)):
            if step is not None and not known(result.shape[axis] == size + steps * step):
                if not is_newer(age, result.shape[axis]):
                    raise NoInvariantError
                self._size_steps[axis], self._items, self._keeps_content, holds = None, [], False, False
        if self._model.from_data and not result.from_data:
            self._model, holds = result, False
        if self._keeps_content and result.content is not self._first.content:
            self._keeps_content = holds = False
        if self._items and not any(step is None for step in self._item_steps):
            guessed = integers(self.after(steps))
            if not is_listable(result.shape) or not known(all_of(a == b for a, b in zip(integers(result), guessed))):
                self._items, holds = [], False
        return holds


class _ListInvariant:
    """The items of the first round keep their shapes. Those added later are alike, or grow one after another."""

    def __init__(self, first: TensorList, second: TensorList, age: int) -> None:
        self._first, self._step = first, second.length - first.length
        if is_newer(age, self._step) or not isinstance(self._step, int):
            raise NoInvariantError
        self._added = second.item(first.length) if self._step > 0 else None
        if self._added and is_newer(age, *self._added.shape):
            raise NoInvariantError
        self._growth: list[Size] | None = None
        if self._added and self._step == 1 and known(first.length >= 1):
            last = first.item(first.length - 1)
            if last.rank == self._added.rank and not same(last.shape, self._added.shape):
                self._growth = [b - a for a, b in zip(last.shape, self._added.shape)]

    def after(self, steps: Size) -> TensorList:
        first, added, growth = self._first, self._added, self._growth

        def item(place: Size) -> Tensor:
            is_old = added is None or (not same(first.length, 0) and place < first.length)
            old = None if is_old is False else first.item(place)
            old = old and like(old, old.shape)
            if added is None or is_old is True:
                return old  # type: ignore[return-value]
            steps = growth or [0] * added.rank
            new = like(added, [size + (place - first.length) * step for size, step in zip(added.shape, steps)])
            return chosen(is_old, old, new) if old else new

        return TensorList(first.length + steps * self._step, item, first.dtype)

    def confirm(self, given: Value, result: Value, steps: Size, age: int) -> bool:
        guess = self.after(steps)
        if not isinstance(result, TensorList) or not known(result.length == guess.length):
            raise NoInvariantError
        if same(guess.length, 0):
            return True
        (place,) = any_position((guess.length,))
        guessed = guess.item(place)
        sizes = zip(_alike(guessed, result.item(place)).shape, guessed.shape)
        if known(implies(guess.length >= 1, all_of(a == b for a, b in sizes))):
            return True
        if self._growth is None:
            raise NoInvariantError
        self._growth = None
        return False
