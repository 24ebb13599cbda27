"""What a rewritten function calls. Each hook does what Python would, unless a symbolic number takes part."""

from __future__ import annotations

import math
import operator
import sys
from collections import OrderedDict
from collections.abc import Callable, Iterable
from functools import _lru_cache_wrapper, partial, reduce
from types import BuiltinMethodType
from typing import Any

import torch

from shapez3.frontends.torch.arithmetic import extreme, float_of, gcd, math_function
from shapez3.frontends.torch.context import CALL, entry, unsupported
from shapez3.frontends.torch.loops import comprehension, loop, statement, total
from shapez3.frontends.torch.numbers import holds_number, is_symbolic, operand, unwrapped, wrapped
from shapez3.frontends.torch.sequences import (
    SymbolicSequence,
    counted,
    enumerated,
    is_in_range,
    listed,
    symbolic_range,
    zipped,
)
from shapez3.frontends.torch.tensors import Shape, SymbolicTensor
from shapez3.symbolic import all_of, isqrt, ite

__all__ = ["callee", "comprehension", "count_distinct", "counted", "keyed", "loop", "statement"]


def _holds_symbol(value: object) -> bool:
    if isinstance(value, SymbolicSequence):
        return True
    if isinstance(value, (tuple, list)):
        return any(map(_holds_symbol, value))
    return is_symbolic(value) or isinstance(value, SymbolicTensor)


def _int(number: Any) -> Any:
    return math.trunc(number.item() if isinstance(number, SymbolicTensor) else number)


def _float(number: Any) -> Any:
    number = number.item() if isinstance(number, SymbolicTensor) else number
    return wrapped(float_of("cast", float, operand(number))) if is_symbolic(number) else float(number)


def _len(items: Any) -> Any:
    if isinstance(items, SymbolicTensor) and items.ndim:
        return items.shape[0]
    return wrapped(items.length) if isinstance(items, SymbolicSequence) else len(items)


def _extreme(builtin: Callable[..., Any], *values: Any) -> Any:
    numbers = list(values[0]) if len(values) == 1 else list(values)
    for kind in (int, float):
        if numbers and all(isinstance(each, kind) and not isinstance(each, bool) for each in numbers):
            return reduce(lambda a, b: wrapped(extreme(builtin.__name__, operand(a), operand(b))), numbers)
    return builtin(numbers)


def _function(name: str, number: Any) -> Any:
    return wrapped(math_function(name, operand(_float(number))))


def _logarithm(number: Any, base: Any = None) -> Any:
    return _function("log", number) if base is None else _function("log", number) / _function("log", base)


def _power(base: Any, exponent: Any) -> Any:
    if base < 0 and not _float(exponent).is_integer():
        raise ValueError("math domain error")
    return _float(base) ** _float(exponent)


def _gcd(*numbers: Any) -> Any:
    if not all(isinstance(each, int) for each in numbers):
        return math.gcd(*numbers)
    return abs(wrapped(reduce(gcd, map(unwrapped, numbers))))


def _size(sizes: Any) -> Any:
    return Shape(sizes) if all(isinstance(each, int) for each in sizes) else torch.Size(sizes)


def _sum(items: Any, *start: Any) -> Any:
    return (total if isinstance(items, SymbolicSequence) else sum)(items, *start)


def count_distinct(items: Iterable[Any]) -> Any:
    """`len(set(items))`"""
    items = list(items)
    if not any(map(is_symbolic, items)) or not all(isinstance(each, int) for each in items):
        return len(set(items))
    sizes = list(map(unwrapped, items))
    return wrapped(sum(ite(all_of(size != each for each in sizes[:n]), 1, 0) for n, size in enumerate(sizes)))


def _isqrt(number: Any) -> Any:
    return wrapped(isqrt(unwrapped(number))) if isinstance(number, int) and number >= 0 else math.isqrt(number)


def _type(value: object) -> type:
    if isinstance(value, SymbolicTensor):
        return torch.nn.Parameter if isinstance(value, torch.nn.Parameter) else torch.Tensor
    return value.__class__ if is_symbolic(value) or isinstance(value, (Shape, SymbolicSequence)) else type(value)


_FUNCTIONS = ("sqrt", "exp", "log2", "log10", "sin", "cos", "tan", "tanh", "atan", "erf")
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
    sum: _sum,
    list: listed,
    map: lambda function, *items: map(callee(function), *items),
    torch.Size: _size,
    **{getattr(math, name): partial(_function, name) for name in _FUNCTIONS},
    math.log: _logarithm,
    math.gcd: _gcd,
    math.fabs: lambda x: abs(_float(x)),
    math.pow: _power,
    math.isqrt: _isqrt,
    math.floor: lambda x: math.floor(_float(x) if isinstance(x, SymbolicTensor) else x),
    math.ceil: lambda x: math.ceil(_float(x) if isinstance(x, SymbolicTensor) else x),
}
_ON_ITERABLES = (min, max)
_TABLES = (dict, OrderedDict)


def callee(function: Any) -> Any:
    """What is called in place of a function."""
    kind = type(function)
    if CALL.get() is None:
        return function
    if kind is _lru_cache_wrapper:
        return partial(_call, function, function.__wrapped__)
    if kind in (type, BuiltinMethodType) and function in _REPLACEMENTS:
        return partial(_call, function, _REPLACEMENTS[function])
    if kind is BuiltinMethodType:
        if type(function.__self__) in _TABLES and function.__name__ in ("get", "pop", "setdefault"):
            return partial(_Keyed(function.__self__).call, function)
        if (function.__module__ or "").startswith("torch"):
            return partial(_with_lists, function)
    if function is getattr(sys.modules.get("numpy"), "prod", _call):
        return partial(_call, function, partial(_product, function))
    return function


def _with_lists(function: Any, /, *arguments: Any, **keywords: Any) -> Any:
    """C++ takes only Python's own sequences."""
    return function(*(each.listed() if isinstance(each, SymbolicSequence) else each for each in arguments), **keywords)


def _product(function: Any, items: Any, *more: Any) -> Any:
    is_plain = not more and isinstance(items, (tuple, list)) and all(isinstance(each, int) for each in items)
    return math.prod(items) if is_plain else function(items, *more)


@entry
def _call(function: Any, replacement: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
    if function in _ON_ITERABLES and len(arguments) == 1 and isinstance(arguments[0], Iterable):
        arguments = (list(arguments[0]),)
    if type(function) is _lru_cache_wrapper:
        if not _holds_symbol((*arguments, *keywords.values())):
            return function(*arguments, **keywords)
        if isinstance(result := replacement(*arguments, **keywords), (list, dict, set)):
            unsupported("a cache that is keyed by a size gives a container, and who else changes that is not followed")
        return result
    is_replaced = not keywords and _holds_symbol(arguments) and (function not in (int, type) or len(arguments) == 1)
    return (replacement if is_replaced else function)(*arguments, **keywords)


def keyed(container: Any) -> Any:
    """What is searched or subscripted in place of a container."""
    return _Keyed(container) if type(container) in (*_TABLES, set, frozenset, range) and CALL.get() else container


class _Keyed:
    """A dict, a set or a range, in which a key with a symbolic number is found by comparing it with each there."""

    def __init__(self, container: Any) -> None:
        self._container = container

    def _stored(self, key: object) -> object:
        """The equal key that is in the container, or else one that is not."""
        if type(self._container) is range:
            return key
        if holds_number(key):
            return next((each for each in self._container if each == key), _SymbolicKey(key))
        return next((each for each in self._container if type(each) is _SymbolicKey and each == key), key)

    def __contains__(self, key: object) -> bool:
        if type(self._container) is range and is_symbolic(key):
            return is_in_range(key, self._container)
        return self._stored(key) in self._container

    def __getitem__(self, key: object) -> Any:
        if type(stored := self._stored(key)) is _SymbolicKey and stored not in self._container:
            raise KeyError(key)
        return self._container[stored]

    def __setitem__(self, key: object, value: object) -> None:
        self._container[self._stored(key)] = value

    def __delitem__(self, key: object) -> None:
        del self._container[self._stored(key)]

    def call(self, method: Any, /, key: object, *more: object, **keywords: object) -> Any:
        return method(self._stored(key), *more, **keywords)


class _SymbolicKey:
    """Stands in a dict for a key that has no hash yet."""

    def __init__(self, key: object) -> None:
        self.key = key

    def __eq__(self, other: object) -> bool:
        return other is self or bool(self.key == (other.key if isinstance(other, _SymbolicKey) else other))

    __hash__ = object.__hash__
