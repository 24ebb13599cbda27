"""The Python objects that a region can change: saving their state, putting it back, and merging two states."""

from __future__ import annotations

import enum
from collections import OrderedDict, deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from contextvars import ContextVar
from functools import cache, partial
from types import BuiltinFunctionType, CellType, FunctionType, MemberDescriptorType, MethodType, ModuleType
from typing import Any

import torch

from shapez3.control.merge import CannotMergeError, merged_size, merged_tensor
from shapez3.frontends.torch import internals, real
from shapez3.frontends.torch.frames import is_ours, is_pytorchs
from shapez3.frontends.torch.numbers import is_symbolic, unwrapped, wrapped
from shapez3.frontends.torch.sequences import SymbolicList
from shapez3.frontends.torch.tensors import SymbolicTensor
from shapez3.symbolic import Truth

State = dict[Any, Any]  # an object's parts, by key, place or name
Changes = dict[int, tuple[Any, State]]  # by the object's id

UNBOUND = object()
_VALUES = (
    str,
    bytes,
    int,
    float,
    complex,
    type(None),
    range,
    enum.Enum,
    torch.dtype,
    torch.device,
    torch.memory_format,
)
_FIXED = (*_VALUES, type, ModuleType, BuiltinFunctionType, torch.SymInt, torch.SymFloat)
_SCALARS = frozenset({str, int, float, bool, type(None)})
_CONTAINERS = (dict, list, set, deque)
_HEAP_TYPE = 1 << 9


@cache
def _kind_of(kind: type) -> str:
    """How the objects of a class are treated."""
    for name, bases in (("fixed", _FIXED), ("dict", dict), ("list", (list, deque)), ("set", set), ("cell", CellType)):
        if issubclass(kind, bases):
            return name
    if issubclass(kind, (tuple, frozenset, MethodType, FunctionType, partial, ContextVar, slice)):
        return "holder"
    if issubclass(kind, torch.Tensor):
        return "object" if issubclass(kind, SymbolicTensor) else "fixed"
    if issubclass(kind, Iterator):
        return "iterator"
    if kind.__module__.partition(".")[0] in ("logging", "threading", "shapez3") and kind is not SymbolicList:
        return "fixed"
    return "object" if kind.__flags__ & _HEAP_TYPE else "fixed"


@cache
def _slots_of(kind: type) -> list[Any]:
    slotted = (base for base in kind.__mro__ if "__slots__" in vars(base))
    return [each for base in slotted for each in vars(base).values() if isinstance(each, MemberDescriptorType)]


def state_of(thing: Any) -> State:
    kind = _kind_of(type(thing))
    if kind == "dict":
        return dict(OrderedDict.items(thing) if isinstance(thing, OrderedDict) else dict.items(thing))
    if kind in ("list", "set"):
        return dict(enumerate(thing))
    if kind == "cell":
        with suppress(ValueError):
            return {0: thing.cell_contents}
        return {0: UNBOUND}
    state: State = {type: type(thing)}
    for slot in _slots_of(type(thing)):
        with suppress(AttributeError):
            state[slot] = slot.__get__(thing)
    return state


def set_state(thing: Any, state: State) -> None:
    kind = _kind_of(type(thing))
    if kind == "dict":
        base: Any = OrderedDict if isinstance(thing, OrderedDict) else dict
        if "__builtins__" not in state or len(state) < len(thing):  # other threads may be reading a module's names
            for key in [key for key in base.keys(thing) if key not in state or "__builtins__" not in state]:
                base.__delitem__(thing, key)
        for key, value in state.items():
            base.__setitem__(thing, key, value)
    elif kind in ("list", "set"):
        thing.clear()
        (thing.update if kind == "set" else thing.extend)(state.values())
    elif kind == "cell":
        thing.cell_contents = state[0]
        if state[0] is UNBOUND:
            del thing.cell_contents
    else:
        if type(thing) is not state[type]:
            object.__setattr__(thing, "__class__", state[type])
        for slot in _slots_of(type(thing)):
            if slot in state:
                slot.__set__(thing, state[slot])


def _is_same(a: State, b: State) -> bool:
    return len(a) == len(b) and all(b.get(key, UNBOUND) is value for key, value in a.items())


def _held_by(thing: Any) -> Iterable[Any]:
    """The parts of something that does not change itself."""
    if isinstance(thing, FunctionType):
        code = thing.__code__
        if is_ours(code) or (is_pytorchs(code) and not thing.__closure__):
            return ()
        named = (thing.__globals__.get(name) for name in code.co_names)
        shared = [each for each in named if isinstance(each, (*_CONTAINERS, ContextVar))]
        return [*(thing.__closure__ or ()), *(thing.__defaults__ or ()), *shared]
    if isinstance(thing, MethodType):
        return thing.__self__, thing.__func__
    if isinstance(thing, partial):
        return thing.func, thing.args, thing.keywords
    if isinstance(thing, slice):
        return thing.start, thing.stop, thing.step
    return [thing.get(None)] if isinstance(thing, ContextVar) else thing  # type: ignore[no-any-return]


class Snapshot:
    """The state of all that can be reached from some objects, and of the names of some Python modules."""

    def __init__(self, roots: Iterable[Any], namespaces: Iterable[dict[str, Any]] = ()) -> None:
        self.saved: Changes = {}
        self.has_iterator = False  # whose state cannot be saved
        self._empty: list[Any] = []  # most of a module's tables are, and stay so
        self._seen: set[int] = set()
        self._visit(list(roots))
        for names in namespaces:
            # A file's tables may reach all of a library, so what they hold is not looked into.
            tables = (each for key, each in names.items() if type(each) in _CONTAINERS and not key.startswith("__"))
            for table in (names, *tables):
                if id(table) not in self._seen:
                    self._seen.add(id(table))
                    self.saved[id(table)] = table, state_of(table)

    def _visit(self, pending: list[Any]) -> None:
        seen, saved = self._seen, self.saved
        while pending:
            thing = pending.pop()
            if (kind := type(thing)) in _SCALARS or id(thing) in seen:
                continue
            seen.add(id(thing))
            if kind in (OrderedDict, dict, set, list) and not thing:
                self._empty.append(thing)
            elif (treatment := _kind_of(kind)) == "holder":
                pending += _held_by(thing)
            elif treatment == "iterator":
                self.has_iterator = True
            elif treatment != "fixed":
                state = state_of(thing)
                saved[id(thing)] = thing, state
                pending += state.values()
                if kind not in _CONTAINERS and type(names := getattr(thing, "__dict__", None)) is dict:
                    pending.append(names)

    def is_older(self, thing: object) -> bool:
        return id(thing) in self._seen

    def changes(self) -> Changes:
        """The state now of each object that has changed."""
        for thing in self._empty:
            if thing:
                self.saved.setdefault(id(thing), (thing, {}))
        states = ((key, thing, state_of(thing), old) for key, (thing, old) in self.saved.items())
        return {key: (thing, state) for key, thing, state, old in states if not _is_same(state, old)}

    def restore(self) -> None:
        for key in self.changes():
            set_state(*self.saved[key])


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
        if len(a) != len(b) or not all(key in b for key in a):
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
        if isinstance(a, (*_VALUES, MethodType)):
            return a if a == b else _cannot_merge()
        if isinstance(a, slice):
            return slice(*map(self.value, _held_by(a), _held_by(b)))
        if isinstance(a, FunctionType) and a.__code__ is b.__code__:
            self.value((a.__closure__, a.__defaults__), (b.__closure__, b.__defaults__))
            return b if a.__defaults__ == b.__defaults__ else _cannot_merge()
        return self._object(a, b)

    def _object(self, a: Any, b: Any) -> Any:
        """Two objects that the runs made. What shares one must share the other."""
        kind = _kind_of(type(a))
        is_paired = self._paired.setdefault(id(a), id(b)) == id(b) and self._paired.setdefault(id(b), id(a)) == id(a)
        if kind in ("fixed", "holder", "iterator") or not is_paired or any(map(self.snapshot.is_older, (a, b))):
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
        # Of the two, the one that autograd lets less be done with speaks for both.
        state = max(first.autograd, second.autograd, key=lambda each: (bool(each.restriction), each.is_leaf))
        return SymbolicTensor.of(
            merged_tensor(self.condition, first.stands_for, second.stands_for, exactly=False), state
        )


_NO_SIZES = (bool, enum.Enum)


def _tuple_of(kind: Any, items: list[Any]) -> Any:
    return kind._make(items) if hasattr(kind, "_make") else kind(items)


def _cannot_merge() -> Any:
    raise CannotMergeError
