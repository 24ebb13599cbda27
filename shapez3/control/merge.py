"""Branches: both sides are walked, and one value stands for the two results."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from shapez3.control.containers import Maybe, TensorList
from shapez3.control.speculation import speculate
from shapez3.symbolic import Cond, Expr, Size, Truth, implies, ite, negate, same
from shapez3.trace.storage import Choice
from shapez3.trace.tensor import Index, Item, Tensor
from shapez3.trace.tracer import assuming, branch, known
from shapez3.trace.walk import DeadPath, Unsupported, current
from shapez3.values import operators
from shapez3.values.content import Probe, derived

V = TypeVar("V")

_FREE_FORKS = 3  # that a path may take before it has to merge


class CannotMergeError(Exception):
    """No one value stands for both without losing what is known of them."""


def either(condition: Truth, if_true: Callable[[], V], if_false: Callable[[], V], *, prefer_fork: bool = False) -> V:
    """The result of the work that a condition chooses. The path forks only if the two results cannot be merged.

    A fork keeps sizes short, but each one doubles the paths. With `prefer_fork`, the first few conditions on the dims
    along a path fork all the same.
    """
    walk = current()
    if isinstance(condition, bool):
        return if_true() if condition else if_false()
    by_data = bool(walk.graph.data_symbols_in(condition))
    if by_data or not prefer_fork or len(walk.decisions.taken) >= _FREE_FORKS:
        with speculate() as attempt:
            try:
                result = _both(condition, if_true, if_false, by_data)
            except (CannotMergeError, Unsupported):
                if by_data:
                    attempt.keep()
                    raise
            else:
                attempt.keep()
                return result
    return if_true() if branch(condition) else if_false()


def _both(condition: Cond, if_true: Callable[[], V], if_false: Callable[[], V], by_data: bool) -> V:
    first, second = assuming(condition, lambda: (if_true(),)), assuming(negate(condition), lambda: (if_false(),))
    if first and second:
        return chosen(condition, first[0], second[0]) if by_data else merged(condition, first[0], second[0])
    if not (survivor := first or second):
        raise DeadPath
    return survivor[0]


def chosen(condition: Truth, a: V, b: V) -> V:
    """`a` where the condition holds, and `b` elsewhere. Elements may be forgotten; if that is not enough, it forks."""
    if type(a) in (list, tuple) and isinstance(a, Sequence) and isinstance(b, Sequence) and len(a) == len(b):
        return type(a)(chosen(condition, *pair) for pair in zip(a, b))  # type: ignore[call-arg]
    try:
        return merged(condition, a, b, exactly=False)
    except CannotMergeError:
        return a if branch(condition) else b


def merged(condition: Truth, a: V, b: V, *, exactly: bool = True) -> V:
    """One value that is `a` where the condition holds, and `b` elsewhere. Raises `CannotMergeError` if there is none.

    Unless it must be so `exactly`, what is known of a tensor's elements may be lost.
    """
    if isinstance(condition, bool) or a is b:
        return b if condition is False else a
    result: Any
    if isinstance(a, (bool, Cond)) and isinstance(b, (bool, Cond)):
        result = (condition & a) | (negate(condition) & b)
    elif isinstance(a, (int, Expr)) and isinstance(b, (int, Expr)) and bool not in (type(a), type(b)):
        result = ite(condition, a, b)
    elif isinstance(a, (list, tuple)) and isinstance(b, (list, tuple)) and len(a) == len(b):
        result = type(a)(merged(condition, x, y, exactly=exactly) for x, y in zip(a, b))
    elif isinstance(a, Tensor) and isinstance(b, Tensor):
        result = merged_tensor(condition, a, b, exactly=exactly)
    elif isinstance(a, TensorList) and isinstance(b, TensorList) and a.dtype is b.dtype and not exactly:
        result = _merged_list(condition, a, b)
    elif isinstance(a, Maybe) and isinstance(b, Maybe) and not exactly:
        value = chosen(condition, a.value, b.value) if a.value and b.value else a.value or b.value
        result = Maybe(merged(condition, a.present, b.present), value)
    elif type(a) in (float, str) and type(a) is type(b) and a == b:
        result = a
    else:
        raise CannotMergeError
    return result  # type: ignore[no-any-return]


def merged_tensor(condition: Truth, a: Tensor, b: Tensor, *, exactly: bool = True) -> Tensor:
    if (a.rank, a.dtype) != (b.rank, b.dtype):
        raise CannotMergeError
    keeps_elements = a.dtype.is_discrete or a.content is b.content
    if exactly and not (keeps_elements and (a.layout, a.from_data, a.free) == (b.layout, b.from_data, b.free)):
        raise CannotMergeError
    shape = tuple(merged_size(condition, x, y) for x, y in zip(a.shape, b.shape))

    def at(probe: Probe, index: Index) -> Item:
        return operators.either(a.dtype, condition, probe.element(a, index), probe.element(b, index))

    if a.content is b.content and (same(a.shape, b.shape) or a.content is None):
        content = a.content
    else:
        content = derived(shape, a.dtype, [a, b], at) if a.dtype.is_discrete or (a.content and b.content) else None
    result = a.derive(shape, content=content)
    result.from_data = a.from_data and b.from_data
    result.layout, result.free = (a.layout, a.free) if (a.layout, a.free) == (b.layout, b.free) else (None, None)
    result.view = Choice(condition, a, b, is_by_dims=not current().graph.data_symbols_in(condition))
    return result


def merged_size(condition: Truth, a: Size, b: Size) -> Size:
    """One side often serves for both, as a size that is padded only if need be does."""
    if same(a, b):
        return a
    if not current().graph.data_symbols_in(condition):
        for size, other_side in ((b, condition), (a, negate(condition))):
            if known(implies(other_side, a == b)):
                return size
    return ite(condition, a, b)


def _merged_list(condition: Truth, a: TensorList, b: TensorList) -> TensorList:
    def item(place: Size) -> Tensor:
        if (place < a.length) is False:
            return b.item(place)
        if (place < b.length) is False or same(b.length, 0):
            return a.item(place)
        return b.item(place) if same(a.length, 0) else chosen(condition, a.item(place), b.item(place))

    return TensorList(ite(condition, a.length, b.length), item, a.dtype, 1 + max(a.depth, b.depth))
