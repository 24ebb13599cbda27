"""The results of a loop's last call, from those of the call that stood for any."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import Any

from shapez3.contract.body import Outcome
from shapez3.control.merge import chosen
from shapez3.language.arithmetic import Value
from shapez3.symbolic import Atom, Cond, Expr, Size, Truth, substitute, symbols_in
from shapez3.trace.storage import Alias, is_row_major
from shapez3.trace.tensor import Content, Elements, Formula, Index, Tensor
from shapez3.trace.tracer import data_symbol, known, settle
from shapez3.trace.walk import current
from shapez3.values.content import Probe


def of_last_call(first: Outcome, later: Outcome, number: Size, count: Size) -> Outcome:
    """`later` is of the call with this `number`, which is 1 plus a symbol."""
    at_last = _AtLast(dict.fromkeys(symbols_in(number), count - 2))
    has_later = known(count >= 2) or count >= 2

    @cache
    def merged(a: Tensor, b: Tensor) -> Tensor:
        return chosen(has_later, at_last.tensor(b), a)

    def last(a: Value, b: Value) -> Value:
        if isinstance(a, Tensor) and isinstance(b, Tensor):
            return merged(a, b)
        return chosen(has_later, at_last.value(b), a)

    # What only one of two models gives is an output only where the dims say which of them is called last.
    if has_later is True:
        first = later
    outputs = {
        name: tensor and first.outputs[name] and last(first.outputs[name], tensor)
        for name, tensor in later.outputs.items()
        if name in first.outputs
    }
    return Outcome(outputs, _Named(first.named, later.named, last), later.blocks)


class _AtLast:
    """Puts the last call's number in place of the symbol for any."""

    def __init__(self, values: dict[Atom, Size]) -> None:
        self._values = values

    def size(self, size: Size | Truth) -> Any:
        """An unknown whose range moves with the call gets a new symbol."""
        for unknown in current().graph.data_symbols_in(size) if self._values else ():
            ends = [end for end in (unknown.low, unknown.high) if end is not None]
            if unknown.symbol not in self._values and any(each in self._values for each in symbols_in(*ends)):
                low, high = (None if end is None else self.size(end) for end in (unknown.low, unknown.high))
                fresh = data_symbol(unknown.what, low, high, hint=unknown.hint, tainted=unknown.tainted)
                self._values[unknown.symbol] = fresh
        return substitute(size, self._values)

    def value(self, value: Value) -> Value:
        if isinstance(value, tuple):
            return tuple(map(self.value, value))
        if isinstance(value, Tensor):
            return self.tensor(value)
        return self.size(value) if isinstance(value, (Expr, Cond)) else value

    def tensor(self, tensor: Tensor) -> Tensor:
        def element(probe: Probe, index: Index) -> Size:
            start = len(probe.conditions)
            value = self.size(probe.element(tensor, index))
            probe.conditions[start:] = map(self.size, probe.conditions[start:])
            return value  # type: ignore[no-any-return]

        content: Content | None = None
        if tensor.dtype.is_discrete and isinstance(tensor.content, Elements):
            content = Elements(list(map(self.size, tensor.content.items)))
        elif tensor.dtype.is_discrete and isinstance(tensor.content, Formula):
            content = Formula(element, tensor.content.depth + 1)
        result = tensor.derive([settle(self.size(size)) for size in tensor.shape], content=content)
        result.layout, result.view = tensor.layout, Alias(tensor)
        result.strides = None if is_row_major(tensor) else lambda: None
        return result


class _Named(Mapping[str, Value]):
    """A model has thousands of tensors, so only those that are asked for are worked out."""

    def __init__(
        self, first: Mapping[str, Value], later: Mapping[str, Value], last: Callable[[Value, Value], Value]
    ) -> None:
        self._first, self._later, self._last = first, later, last

    def __getitem__(self, name: str) -> Value:
        return self._last(self._first[name], self._later[name])

    def __iter__(self) -> Iterator[str]:
        return (name for name in self._later if name in self._first)

    def __len__(self) -> int:
        return sum(1 for _ in self)
