"""The Python objects that a region can change: saving their state, and putting it back."""

from __future__ import annotations

import enum
import gc
import operator
import pickle
import random
import sys
from collections import OrderedDict, deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from contextvars import ContextVar
from functools import _lru_cache_wrapper, cache, partial
from types import (
    BuiltinFunctionType,
    CellType,
    CodeType,
    FunctionType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any, TypeVar

import torch

from shapez3.frontends.torch.frames import is_ours, is_pytorchs, is_users, is_users_file
from shapez3.frontends.torch.sequences import SymbolicList
from shapez3.frontends.torch.tensors import SymbolicTensor

T = TypeVar("T")
State = dict[Any, Any]  # an object's parts, by key, place or name
Changes = dict[int, tuple[Any, State]]  # by the object's id

UNBOUND = object()
VALUES = (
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
_FIXED = (*VALUES, ModuleType, BuiltinFunctionType, torch.SymInt, torch.SymFloat)
_SCALARS = frozenset({str, int, float, bool, type(None)})
_CONTAINERS = (dict, list, set, deque)
_KINDS: dict[str, Any] = {
    "fixed": _FIXED,
    "dict": dict,
    "list": (list, deque),
    "set": set,
    "cell": CellType,
    "class": type,
    "cache": _lru_cache_wrapper,
    "object": SimpleNamespace,
}
_HEAP_TYPE = 1 << 9
_LARGEST_ARRAY = 2**16  # in bytes, whose changes are looked for


def _by_class(function: Callable[[type], T]) -> Callable[[type], T]:
    """`cache`, with a type that lets a class be the key."""
    return cache(function)


@_by_class
def kind_of(kind: type) -> str:
    """How the objects of a class are treated."""
    for name, bases in _KINDS.items():
        if issubclass(kind, bases):
            return name
    if kind is random.Random or (kind.__module__, kind.__name__) == ("numpy.random._generator", "Generator"):
        return "random"
    if (kind.__module__, kind.__name__) == ("numpy", "ndarray"):
        return "array"
    if issubclass(
        kind, (tuple, frozenset, MethodType, FunctionType, partial, ContextVar, slice, staticmethod, classmethod)
    ):
        return "holder"
    if issubclass(kind, torch.Tensor):
        return "object" if issubclass(kind, SymbolicTensor) else "fixed"
    if issubclass(kind, Iterator):
        return "iterator"
    if kind.__module__.partition(".")[0] in ("logging", "threading", "shapez3") and kind is not SymbolicList:
        return "fixed"
    return "object" if kind.__flags__ & _HEAP_TYPE else "fixed"


def is_random(thing: object) -> bool:
    """Whether it is a generator of random numbers."""
    return kind_of(type(thing)) == "random"


def position_of(iterator: Any) -> object:
    """What changes when most iterators advance."""
    return repr(iterator), operator.length_hint(iterator), [id(each) for each in gc.get_referents(iterator)]


@_by_class
def _is_users_class(kind: type) -> bool:
    """Only such a class is expected to hold state. Its methods say where it is from, if its module has no file."""
    codes = [each.__code__ for each in vars(kind).values() if isinstance(each, FunctionType)]
    file = getattr(sys.modules.get(kind.__module__), "__file__", None)
    if not kind.__flags__ & _HEAP_TYPE or issubclass(kind, enum.Enum):
        return False
    return is_users_file(file) if file else kind.__module__ not in sys.stdlib_module_names and all(map(is_users, codes))


@_by_class
def _slots_of(kind: type) -> list[Any]:
    slotted = (base for base in kind.__mro__ if "__slots__" in vars(base))
    return [each for base in slotted for each in vars(base).values() if isinstance(each, MemberDescriptorType)]


def state_of(thing: Any) -> State:
    kind = kind_of(type(thing))
    if kind == "dict":
        return dict(OrderedDict.items(thing) if isinstance(thing, OrderedDict) else dict.items(thing))
    if kind in ("list", "set"):
        return dict(enumerate(thing))
    if kind == "cell":
        with suppress(ValueError):
            return {0: thing.cell_contents}
        return {0: UNBOUND}
    if kind == "class":
        return {key: value for key, value in vars(thing).items() if not key.startswith("__")}
    if kind == "array":
        return {0: thing.tobytes()} if thing.nbytes <= _LARGEST_ARRAY and not thing.dtype.hasobject else {}
    if kind == "random":
        return {0: pickle.dumps(thing.getstate() if isinstance(thing, random.Random) else thing.bit_generator.state)}
    state: State = {type: type(thing)}
    for slot in _slots_of(type(thing)):
        with suppress(AttributeError):
            state[slot] = slot.__get__(thing)
    return state


def set_state(thing: Any, state: State) -> None:
    kind = kind_of(type(thing))
    if kind == "dict":
        base: Any = OrderedDict if isinstance(thing, OrderedDict) else dict
        if "__builtins__" in state:  # other threads may be reading a module's names
            for key in thing.keys() - state.keys():
                del thing[key]
        else:
            base.clear(thing)
        for key, value in state.items():
            base.__setitem__(thing, key, value)
    elif kind in ("list", "set"):
        thing.clear()
        (thing.update if kind == "set" else thing.extend)(state.values())
    elif kind == "cell":
        thing.cell_contents = state[0]
        if state[0] is UNBOUND:
            del thing.cell_contents
    elif kind == "class":
        for key in state_of(thing).keys() - state.keys():
            delattr(thing, key)
        for key, value in state.items():
            setattr(thing, key, value)
    elif kind == "array":
        thing.flat = sys.modules["numpy"].frombuffer(state[0], thing.dtype)
    elif isinstance(thing, random.Random):
        thing.setstate(pickle.loads(state[0]))
    elif kind == "random":
        thing.bit_generator.state = pickle.loads(state[0])
    else:
        if type(thing) is not state[type]:
            object.__setattr__(thing, "__class__", state[type])
        for slot in _slots_of(type(thing)):
            if slot in state:
                slot.__set__(thing, state[slot])


def _is_same(a: State, b: State) -> bool:
    if len(a) == len(b) == 1 and type(a.get(0)) is bytes:
        return a == b
    return len(a) == len(b) and all(map(operator.is_, a.values(), b.values())) and _has_same_keys(a, b)


def _has_same_keys(a: State, b: State) -> bool:
    return all(map(operator.is_, a, b)) or all(key in b for key in a)


@cache
def _names_in(code: CodeType) -> frozenset[str]:
    return frozenset(code.co_names).union(*(_names_in(each) for each in code.co_consts if isinstance(each, CodeType)))


def held_by(thing: Any) -> Iterable[Any]:
    """The parts of something that does not change itself."""
    if isinstance(thing, FunctionType):
        code = thing.__code__
        if is_ours(code) or (is_pytorchs(code) and not thing.__closure__):
            return vars(thing).get("calls", ())  # type: ignore[no-any-return]
        own = [*(thing.__closure__ or ()), *(thing.__defaults__ or ())]
        if is_users(code):
            return [*own, vars(thing), *map(thing.__globals__.get, _names_in(code))]
        named = map(thing.__globals__.get, code.co_names)
        return [*own, *(each for each in named if isinstance(each, (*_CONTAINERS, ContextVar)))]
    if isinstance(thing, (staticmethod, classmethod)):
        return (thing.__func__,)
    if isinstance(thing, MethodType):
        return thing.__self__, thing.__func__
    if isinstance(thing, partial):
        return thing.func, thing.args, thing.keywords
    if isinstance(thing, slice):
        return thing.start, thing.stop, thing.step
    return [thing.get(None)] if isinstance(thing, ContextVar) else thing


class Snapshot:
    """The state of all that can be reached from some objects, and of the names of some Python modules."""

    def __init__(self, roots: Iterable[Any], namespaces: Iterable[dict[str, Any]] = ()) -> None:
        self.saved: Changes = {}
        self.iterators: list[Any] = []  # whose state cannot be saved
        self._caches: list[tuple[Any, int]] = []  # with how often each had missed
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
            elif (treatment := kind_of(kind)) == "holder":
                pending += held_by(thing)
            elif treatment == "iterator":
                self.iterators.append(thing)
            elif treatment == "cache":
                self._caches.append((thing, thing.cache_info().misses))
            elif treatment == "class":
                if _is_users_class(thing):
                    saved[id(thing)] = thing, (state := state_of(thing))
                    pending += (*state.values(), *thing.__bases__, vars(thing).get("__call__"))
            elif treatment != "fixed":
                state = state_of(thing)
                saved[id(thing)] = thing, state
                pending += state.values()
                if kind not in _CONTAINERS and type(names := getattr(thing, "__dict__", None)) is dict:
                    pending += names, kind

    def is_older(self, thing: object) -> bool:
        return id(thing) in self._seen

    def changes(self) -> Changes:
        """The state now of each object that has changed."""
        for thing in self._empty:
            if thing:
                self.saved.setdefault(id(thing), (thing, {}))
        states = ((key, thing, state_of(thing), old) for key, (thing, old) in self.saved.items())
        return {key: (thing, state) for key, thing, state, old in states if not _is_same(state, old)}

    def restore(self) -> Changes:
        """Gives what is undone. A cache that has grown may hold symbols, and can only be emptied."""
        changes = self.changes()
        for key in changes:
            set_state(*self.saved[key])
        for function, misses in self._caches:
            if function.cache_info().misses != misses:
                function.cache_clear()
        return changes
