"""One value for two that a condition chooses between."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from shapez3.control.containers import Maybe, TensorList, Value
from shapez3.symbolic import Size, Truth, ite, negate, same
from shapez3.trace.tensor import Tensor
from shapez3.trace.tracer import assuming, branch, refuse, require
from shapez3.trace.walk import DeadPath, current
from shapez3.values.content import Index, Item, Probe, derived, integers

V = TypeVar("V", bound=Value)


def scalar_of(tensor: Tensor, what: str) -> Size:
    """The one element of an integer or boolean tensor."""
    if not tensor.dtype.is_discrete:
        refuse("dtype", "{} cannot be {}", what, tensor.dtype.label)
    require(tensor.numel == 1, "scalar", "{} must have one element, but is {}", what, tensor)
    if not all(same(size, 1) for size in tensor.shape):
        return Probe().element(tensor, (0,) * tensor.rank)  # type: ignore[no-any-return]
    return integers(tensor)[0]


def either(
    condition: Truth, if_true: Callable[[], Sequence[Value]], if_false: Callable[[], Sequence[Value]]
) -> Sequence[Value]:
    """The results of the work that a condition chooses.

    One over the dims splits the cases, which keeps sizes short. One that data or a loop's round decides does not, as
    each such condition would double them: both sides are walked, and their results are merged.
    """
    if not current().graph.data_symbols_in(condition):
        return if_true() if branch(condition) else if_false()
    first, second = assuming(condition, if_true), assuming(negate(condition), if_false)
    if first is not None and second is not None:
        return [chosen(condition, a, b) for a, b in zip(first, second)]
    survivor = second if first is None else first
    if survivor is None:
        raise DeadPath
    return survivor


def chosen(condition: Truth, a: V, b: V) -> V:
    """`a` where the condition holds, and `b` elsewhere. The cases are split only if no one value can be both."""
    if isinstance(condition, bool) or a is b:
        return b if condition is False else a
    merged: Any = None
    if isinstance(a, Tensor) and isinstance(b, Tensor) and (a.rank, a.dtype) == (b.rank, b.dtype):
        merged = _chosen_tensor(condition, a, b)
    elif isinstance(a, TensorList) and isinstance(b, TensorList) and a.dtype is b.dtype:
        merged = _chosen_list(condition, a, b)
    elif isinstance(a, Maybe) and isinstance(b, Maybe):
        value = chosen(condition, a.value, b.value) if a.value and b.value else a.value or b.value
        merged = Maybe((condition & a.present) | (negate(condition) & b.present), value)
    return merged or (a if branch(condition) else b)


def _chosen_tensor(condition: Truth, a: Tensor, b: Tensor) -> Tensor:
    shape = tuple(x if same(x, y) else ite(condition, x, y) for x, y in zip(a.shape, b.shape))

    def at(probe: Probe, index: Index) -> Item:
        return ite(condition, probe.element(a, index), probe.element(b, index))

    merged = Tensor(shape, a.dtype, derived(shape, a.dtype, [a, b], at) if a.dtype.is_discrete else None)
    merged.name, merged.from_data = a.name, a.from_data and b.from_data
    return merged


def _chosen_list(condition: Truth, a: TensorList, b: TensorList) -> TensorList:
    def item(place: Size) -> Tensor:
        if (place < a.length) is False:
            return b.item(place)
        if (place < b.length) is False or same(b.length, 0):
            return a.item(place)
        return b.item(place) if same(a.length, 0) else chosen(condition, a.item(place), b.item(place))

    return TensorList(ite(condition, a.length, b.length), item, a.dtype, 1 + max(a.depth, b.depth))
