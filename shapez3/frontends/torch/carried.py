"""The Python values that a loop carries from round to round, in the form that invariants take, and back."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch

from shapez3.control.containers import TensorList
from shapez3.control.invariants import NoInvariantError, is_newer, like
from shapez3.control.merge import chosen
from shapez3.frontends.torch import autograd, real
from shapez3.frontends.torch.numbers import float_result, unwrapped, wrapped
from shapez3.frontends.torch.sequences import SymbolicList
from shapez3.frontends.torch.tensors import Autograd, SymbolicTensor
from shapez3.symbolic import Expr, Size, all_of, bounds, same, substitute
from shapez3.trace.storage import is_row_major
from shapez3.trace.tensor import Elements, Formula, Tensor
from shapez3.trace.tracer import data_symbol, known
from shapez3.trace.walk import Unsupported
from shapez3.values.content import Probe, any_position

_ANY = (-math.inf, math.inf)
_ANY_FLOAT = "a float"


@dataclass(frozen=True)
class Traits:
    """What invariants do not look at in a tensor."""

    requires_grad: bool
    is_row_major: bool
    is_own: bool  # whether nothing that is older than its round shares its storage, and autograd lets it be changed
    values: tuple[float, float]  # bounds on its elements

    @staticmethod
    def of(tensors: Sequence[torch.Tensor], made: Collection[Tensor]) -> Traits:
        values = list(map(real.value_of, tensors))
        is_free = not any(isinstance(each, SymbolicTensor) and each.autograd.restriction for each in tensors)
        is_own = is_free and all(owner in made for each in values for owner in _owners(each))
        if len({each.requires_grad for each in tensors}) > 1:  # then what autograd refuses is not known
            is_own = False
        lows, highs = zip(*map(_bounds_of, values))
        requires_grad = any(each.requires_grad for each in tensors)
        return Traits(requires_grad, all(map(is_row_major, values)), is_own, (min(lows), max(highs)))

    def __and__(self, other: Traits) -> Traits:
        is_own = self.is_own and other.is_own and self.requires_grad == other.requires_grad
        values = min(self.values[0], other.values[0]), max(self.values[1], other.values[1])
        is_row_major = self.is_row_major and other.is_row_major
        return Traits(self.requires_grad or other.requires_grad, is_row_major, is_own, values)

    def tensor(self, value: Tensor) -> torch.Tensor:
        if self.values != _ANY and not isinstance(value.content, Elements):
            what, (low, high) = (
                f"an element of `{value.name}`, which changes from round to round",
                map(int, self.values),
            )
            value = value.derive(content=Formula(lambda probe, index: data_symbol(what, low, high)))
        if not self.is_row_major:
            value = value.derive(content=value.content)
            value.strides = lambda: None
        restriction = None if self.is_own else autograd.AFTER_ROUNDS
        return SymbolicTensor.of(value, Autograd(self.requires_grad, not self.requires_grad, None, restriction))


def _bounds_of(tensor: Tensor) -> tuple[float, float]:
    if not tensor.dtype.is_integer or tensor.content is None:
        return _ANY
    low, high = bounds(Probe().element(tensor, any_position(tensor.shape)))
    return (low, high) if high - low < math.inf else _ANY


def _owners(tensor: Tensor) -> Iterator[Tensor]:
    seen, pending = {tensor}, [tensor]
    while pending:
        if view := (tensor := pending.pop()).view:
            pending += [each for each in view.sources if each not in seen]
            seen.update(view.sources)
        else:
            yield tensor


class Carried:
    """One variable, attribute or item, as it is after the first round. A list that `grows` has a symbolic length."""

    def __init__(self, first: Any, made: Collection[Tensor], grows: bool = False) -> None:
        self._first, self._grows, self._changes = first, grows, 0
        is_several = type(first) in (tuple, list) and not grows
        self._parts = [Carried(each, made) for each in first] if is_several else None
        self._traits = self._traits_of(first, made)

    def _traits_of(self, value: Any, made: Collection[Tensor]) -> Traits | None:
        if self._grows:
            return _traits_of_list(value, made)
        return Traits.of([value], made) if isinstance(value, torch.Tensor) else None

    @property
    def is_lossy(self) -> bool:
        """Whether running each round would tell more of it."""
        if self._parts is not None:
            return any(each.is_lossy for each in self._parts)
        if self._traits:
            return has_indices(self._first) or not (self._grows or (self._traits.is_row_major and self._traits.is_own))
        return isinstance(self._first, float)

    def packed(self, value: Any, made: Collection[Tensor]) -> Any:
        """Raises `NoInvariantError` if the value is of another kind than the first."""
        if self._parts is not None:
            if type(value) is not type(self._first) or len(value) != len(self._parts):
                raise NoInvariantError
            return tuple(part.packed(each, made) for part, each in zip(self._parts, value))
        traits = self._traits_of(value, made)
        if traits and self._traits:
            if self._traits & traits != self._traits:
                self._traits, self._changes = self._traits & traits, self._changes + 1
                if self._changes > 1:  # a counter's bounds would grow with each try
                    self._traits = replace(self._traits, values=_ANY)
                raise Weakened
            return listed(value) if self._grows else real.value_of(value)
        if traits or self._traits:
            raise NoInvariantError
        if isinstance(value, float):
            return _ANY_FLOAT
        return unwrapped(value) if isinstance(value, int) and not isinstance(value, bool) else value

    def unpacked(self, value: Any) -> Any:
        if self._parts is not None:
            return type(self._first)(part.unpacked(each) for part, each in zip(self._parts, value))
        if self._traits and self._grows:
            return SymbolicList(value, _Items(self._traits), _appended)
        if self._traits:
            return self._first if value is real.value_of(self._first) else self._traits.tensor(value)
        return float_result(None) if value is _ANY_FLOAT else wrapped(value)


def has_indices(value: Any) -> bool:
    """Whether a tensor, or a list of them, has elements that are followed but that an invariant may forget."""
    items = value if type(value) is list else [value]
    return any(isinstance(each, torch.Tensor) and real.value_of(each).dtype.is_discrete for each in items)


class Weakened(Exception):
    """A round gave a tensor of which less is known than was assumed. The assumption has been changed."""


@dataclass(frozen=True)
class _Items:
    traits: Traits

    def __call__(self, value: Tensor) -> torch.Tensor:
        return self.traits.tensor(value)


def _traits_of_list(items: Any, made: Collection[Tensor]) -> Traits:
    """An item is never taken to be a list's own, as each look at it gives another tensor."""
    if type(items) is SymbolicList and isinstance(items.wrap, _Items):
        return items.wrap.traits
    if type(items) is not list or not items or not all(isinstance(each, torch.Tensor) for each in items):
        raise NoInvariantError
    return Traits.of(items, ())


def listed(items: Any) -> TensorList:
    if type(items) is SymbolicList:
        return items.tensors
    values = list(map(real.value_of, items))
    if any(each.dtype is not values[0].dtype or each.rank != values[0].rank for each in values):
        raise NoInvariantError
    tensors = TensorList(1, lambda place: values[0], values[0].dtype)
    for each in values[1:]:
        tensors = _with_last(tensors, each)
    return tensors


def _appended(items: SymbolicList, tensor: torch.Tensor) -> None:
    if not isinstance(tensor, torch.Tensor) or (new := real.value_of(tensor)).dtype is not items.tensors.dtype:
        raise Unsupported("a list of tensors that a loop filled is given an item of another kind")
    items.wrap = _Items(_traits_of_list(items, ()) & Traits.of([tensor], ()))
    items.tensors = _with_last(items.tensors, new)


def _with_last(tensors: TensorList, new: Tensor) -> TensorList:
    def item(place: Size) -> Tensor:
        is_old = not same(tensors.length, 0) and place < tensors.length
        return new if is_old is False else chosen(is_old, tensors.item(place), new)

    return TensorList(tensors.length + 1, item, tensors.dtype, tensors.depth + 1)


def collected(first: Any, added: Sequence[Any], number: Size, rounds: Size, age: int) -> SymbolicList:
    """A list that a loop only adds to: what it holds after the first round, then what each later one adds.

    `added` is from the round of this `number`, which stands for any. Unknowns made since `age` are that round's.
    """
    traits, old, new = _traits_of_list(first, ()) & _traits_of_list(added, ()), listed(first), listed(added)
    each_round, start = len(added), old.length
    counter = steps.atom if isinstance(steps := number - 1, Expr) else None
    if old.dtype is not new.dtype or any(is_newer(age, *real.value_of(each).shape) for each in added):
        raise NoInvariantError

    def later(place: Size) -> Tensor:
        model = new.item((place - start) % each_round)
        values = {counter: (place - start) // each_round} if counter else {}
        return like(model, [substitute(size, values) for size in model.shape])

    if old.item(0).rank != later(start).rank:
        raise NoInvariantError
    is_alike = same(start, 1) and known(all_of(a == b for a, b in zip(old.item(0).shape, later(0).shape)))

    def item(place: Size) -> Tensor:
        is_old = not is_alike and place < start
        return later(place) if is_old is False else chosen(is_old, old.item(place), later(place))

    tensors = TensorList(start + (rounds - 1) * each_round, item, old.dtype, old.depth + 1)
    return SymbolicList(tensors, _Items(traits), _appended)
