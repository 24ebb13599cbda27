"""What a rewritten function calls. Each hook does what Python would, unless a symbolic number takes part."""

from __future__ import annotations

import math
import operator
import sys
from collections.abc import Callable, Iterable
from functools import _lru_cache_wrapper, partial, reduce
from types import BuiltinMethodType
from typing import Any

from shapez3.frontends.torch.context import CALL, entry
from shapez3.frontends.torch.loops import loop, statement
from shapez3.frontends.torch.numbers import extreme, float_result, is_symbolic, unwrapped, wrapped
from shapez3.frontends.torch.sequences import SymbolicSequence, enumerated, symbolic_range, zipped
from shapez3.frontends.torch.tensors import SymbolicTensor
from shapez3.symbolic import isqrt
from shapez3.trace.dtypes import DType
from shapez3.values.floats import computed

__all__ = ["callee", "keyed", "loop", "statement"]


def _holds_symbol(value: object) -> bool:
    if isinstance(value, (tuple, list)):
        return any(map(_holds_symbol, value))
    return is_symbolic(value) or isinstance(value, (SymbolicTensor, SymbolicSequence))


def _int(number: Any) -> Any:
    return math.trunc(number.item() if isinstance(number, SymbolicTensor) else number)


def _float(number: Any) -> Any:
    return (number.item() if isinstance(number, SymbolicTensor) else number) * 1.0


def _len(items: Any) -> Any:
    if isinstance(items, SymbolicTensor) and items.ndim:
        return items.shape[0]
    return wrapped(items.length) if isinstance(items, SymbolicSequence) else len(items)


def _extreme(builtin: Callable[..., Any], *values: Any) -> Any:
    numbers = list(values[0]) if len(values) == 1 else list(values)
    for kind in (int, float):
        if numbers and all(isinstance(each, kind) and not isinstance(each, bool) for each in numbers):
            return reduce(lambda a, b: extreme(builtin.__name__, unwrapped(a), unwrapped(b)), numbers)
    return builtin(numbers)


def _function(name: str, has_domain: Callable[[Any], bool] | None = None) -> Callable[..., Any]:
    def function(number: Any) -> Any:
        number = _float(number)
        if has_domain and not has_domain(number):
            raise ValueError("math domain error")
        return float_result(computed(name, DType.F64, unwrapped(number)))

    return function


_logarithm = _function("log", lambda x: x > 0)


def _isqrt(number: Any) -> Any:
    return wrapped(isqrt(unwrapped(number))) if isinstance(number, int) and number >= 0 else math.isqrt(number)


def _type(value: object) -> type:
    return value.__class__ if is_symbolic(value) else type(value)


_REPLACEMENTS: dict[object, Callable[..., Any]] = {
    int: _int,
    float: _float,
    len: _len,
    type: _type,
    min: partial(_extreme, min),
    max: partial(_extreme, max),
    range: symbolic_range,
    enumerate: enumerated,
    zip: zipped,
    operator.index: lambda number: number if isinstance(number, int) else operator.index(number),
    math.sqrt: _function("sqrt", lambda x: x >= 0),
    math.exp: _function("exp"),
    math.log: lambda x, base=None: _logarithm(x) if base is None else _logarithm(x) / _logarithm(base),
    math.log2: _function("log2", lambda x: x > 0),
    math.fabs: lambda x: abs(_float(x)),
    math.pow: lambda x, y: _float(x) ** _float(y),
    math.isqrt: _isqrt,
    math.floor: lambda x: math.floor(_float(x) if isinstance(x, SymbolicTensor) else x),
    math.ceil: lambda x: math.ceil(_float(x) if isinstance(x, SymbolicTensor) else x),
}
_ON_ITERABLES = (min, max)


def callee(function: Any) -> Any:
    """What is called in place of a function."""
    kind = type(function)
    if CALL.get() is None:
        return function
    if kind is _lru_cache_wrapper:
        return partial(_call, function, function.__wrapped__)
    if kind is BuiltinMethodType and type(function.__self__) is dict and function.__name__ == "get":
        return _Keyed(function.__self__).get
    if kind in (type, BuiltinMethodType) and function in _REPLACEMENTS:
        return partial(_call, function, _REPLACEMENTS[function])
    numpy = sys.modules.get("numpy")
    if numpy and kind is numpy.ufunc and function.__name__ in ("sqrt", "ceil", "floor", "log", "log2", "exp"):
        return partial(_call, function, lambda x: _on_scalar(function, x))
    return function


def _on_scalar(function: Any, number: Any) -> Any:
    """One of NumPy's functions, which gives a float, and no error."""
    name = function.__name__
    if not is_symbolic(number):
        return function(number)
    if name in ("ceil", "floor"):
        return number if isinstance(number, int) else getattr(math, name)(number) * 1.0
    return float_result(computed(name, DType.F64, unwrapped(_float(number))))


@entry
def _call(function: Any, replacement: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
    if function in _ON_ITERABLES and len(arguments) == 1 and isinstance(arguments[0], Iterable):
        arguments = (list(arguments[0]),)
    if type(function) is _lru_cache_wrapper:
        is_replaced = _holds_symbol((*arguments, *keywords.values()))
    else:
        is_replaced = not keywords and _holds_symbol(arguments) and (function not in (int, type) or len(arguments) == 1)
    return (replacement if is_replaced else function)(*arguments, **keywords)


def keyed(container: Any) -> Any:
    """What is searched or subscripted in place of a container."""
    return _Keyed(container) if type(container) in (dict, set, frozenset) and CALL.get() else container


class _Keyed:
    """A dict or a set, in which a key with a symbolic number is found by comparing it with each key that is there."""

    def __init__(self, container: Any) -> None:
        self._container = container

    def _stored(self, key: object) -> object:
        """The equal key that is in the container, or else one that is not."""
        if _holds_number(key):
            return next((each for each in self._container if each == key), _SymbolicKey(key))
        return next((each for each in self._container if type(each) is _SymbolicKey and each == key), key)

    def __contains__(self, key: object) -> bool:
        return self._stored(key) in self._container

    def __getitem__(self, key: object) -> Any:
        if (stored := self._stored(key)) not in self._container and type(self._container) is dict:
            raise KeyError(key)
        return self._container[stored]

    def __setitem__(self, key: object, value: object) -> None:
        self._container[self._stored(key)] = value

    def __delitem__(self, key: object) -> None:
        del self._container[self._stored(key)]

    def get(self, key: object, default: object = None) -> Any:
        return self._container.get(self._stored(key), default)


def _holds_number(key: object) -> bool:
    return any(map(_holds_number, key)) if isinstance(key, tuple) else is_symbolic(key)


class _SymbolicKey:
    """Stands in a dict for a key that has no hash yet."""

    def __init__(self, key: object) -> None:
        self.key = key

    def __eq__(self, other: object) -> bool:
        return other is self or bool(self.key == (other.key if isinstance(other, _SymbolicKey) else other))

    __hash__ = object.__hash__
