"""Merges what two runs of a region left in Python's objects."""

from __future__ import annotations

import enum
from collections.abc import Iterable
from types import (
    CellType,
    FunctionType,
    MethodType,
)
from typing import Any

import torch

from shapez3.control.merge import CannotMergeError, merged_size, merged_tensor
from shapez3.frontends.torch import internals, real
from shapez3.frontends.torch.heap import (
    UNBOUND,
    VALUES,
    Changes,
    Snapshot,
    State,
    held_by,
    kind_of,
    set_state,
    state_of,
)
from shapez3.frontends.torch.numbers import holds_number, is_symbolic, unwrapped, wrapped
from shapez3.frontends.torch.tensors import SymbolicTensor
from shapez3.symbolic import Truth


class Merger:
    """Makes one state of what two runs left: the first's where a condition holds, and elsewhere the second's.

    An object that the second run made takes the merged state, but only once all has been merged.
    """

    def __init__(self, condition: Truth, snapshot: Snapshot, dispensable: Iterable[CellType] = ()) -> None:
        """The `dispensable` variables are not read again, so they are left unbound if they cannot be merged."""
        self.condition, self.snapshot, self._dispensable = condition, snapshot, set(map(id, dispensable))
        self._merged: dict[tuple[int, int], Any] = {}
        self._paired: dict[int, int] = {}
        self._updates: list[tuple[Any, State]] = []

    def changes(self, a: Changes, b: Changes) -> Changes:
        result = {}
        for key in a | b:
            thing, before = self.snapshot.saved[key]
            try:
                result[key] = thing, self._state(*(each[key][1] if key in each else before for each in (a, b)))
            except CannotMergeError:
                if key not in self._dispensable:
                    raise
                result[key] = thing, {0: UNBOUND}
        return result

    def commit(self) -> None:
        for thing, state in self._updates:
            set_state(thing, state)

    def _state(self, a: State, b: State) -> State:
        if len(a) != len(b) or any(map(holds_number, a)) or not all(key in b for key in a):
            raise CannotMergeError
        return {key: self.value(value, b[key]) for key, value in a.items()}

    def value(self, a: Any, b: Any) -> Any:
        if a is b:
            return a
        if isinstance(a, int) and isinstance(b, int) and not (isinstance(a, _NO_SIZES) or isinstance(b, _NO_SIZES)):
            return wrapped(merged_size(self.condition, unwrapped(a), unwrapped(b)))
        if (key := (id(a), id(b))) not in self._merged:
            self._merged[key] = self._new(a, b)
        return self._merged[key]

    def _new(self, a: Any, b: Any) -> Any:
        if isinstance(a, torch.Tensor) and isinstance(b, torch.Tensor):
            return self._tensor(a, b)
        if isinstance(a, tuple) and isinstance(b, tuple) and a.__class__ is b.__class__ and len(a) == len(b):
            items = list(map(self.value, a, b))
            kind = next((type(each) for each in (a, b) if type(each) is not torch.Size), type(a))
            return _tuple_of(kind, items)
        if is_symbolic(a) and is_symbolic(b):
            keys = [getattr(each.node.value, "key", None) for each in (a, b)]
            return a if keys[0] == keys[1] else _cannot_merge()
        if type(a) is not type(b):
            raise CannotMergeError
        if isinstance(a, (*VALUES, MethodType)):
            return a if a == b else _cannot_merge()
        if isinstance(a, slice):
            return slice(*map(self.value, held_by(a), held_by(b)))
        if isinstance(a, FunctionType) and a.__code__ is b.__code__:
            self.value((a.__closure__, a.__defaults__), (b.__closure__, b.__defaults__))
            return b if a.__defaults__ == b.__defaults__ else _cannot_merge()
        return self._object(a, b)

    def _object(self, a: Any, b: Any) -> Any:
        """Two objects that the runs made. What shares one must share the other."""
        kind = kind_of(type(a))
        is_paired = self._paired.setdefault(id(a), id(b)) == id(b) and self._paired.setdefault(id(b), id(a)) == id(a)
        if (
            kind in ("fixed", "holder", "iterator", "class", "cache")
            or not is_paired
            or any(map(self.snapshot.is_older, (a, b)))
        ):
            raise CannotMergeError
        if kind == "set":
            return b if a == b else _cannot_merge()
        self._merged[id(a), id(b)] = b  # it may hold itself
        self._updates.append((b, self._state(state_of(a), state_of(b))))
        if hasattr(a, "__dict__"):
            self.value(vars(a), vars(b))
        return b

    def _tensor(self, a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
        if a.requires_grad != b.requires_grad:
            raise CannotMergeError
        if real.is_constant(a) and real.is_constant(b) and (a.dtype, a.stride()) == (b.dtype, b.stride()):
            with internals.no_dispatch():
                if not any(map(self.snapshot.is_older, (a, b))) and torch.equal(a, b):
                    return b
        first, second = real.as_symbolic(a), real.as_symbolic(b)
        if a.requires_grad and _standing(first) != _standing(second):
            raise CannotMergeError
        # Of the two, the one that autograd lets less be done with speaks for both.
        state = max(first.autograd, second.autograd, key=lambda each: (bool(each.restriction), each.is_leaf))
        return SymbolicTensor.of(
            merged_tensor(self.condition, first.stands_for, second.stands_for, exactly=False), state
        )


def _standing(tensor: SymbolicTensor) -> object:
    """What decides whether autograd lets it be changed in place."""
    base = tensor.autograd.base
    return tensor.autograd.restriction, (tensor if base is None else base).is_leaf


_NO_SIZES = (bool, enum.Enum)


def _tuple_of(kind: Any, items: list[Any]) -> Any:
    return kind._make(items) if hasattr(kind, "_make") else kind(items)


def _cannot_merge() -> Any:
    raise CannotMergeError
