"""Inputs and weights: the nodes that a graph starts from."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod

from shapez3.symbolic import Size, same
from shapez3.trace.diagnostics import Location
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Content, Elements, Formula, Free, Index, Item, Shape, Tensor
from shapez3.trace.tracer import data_symbol, publish, require, run_node
from shapez3.values.content import Probe, is_listable

ValueRange = tuple[Size | None, Size | None]  # None for an open end


def require_sizes(shape: Sequence[Size]) -> None:
    for size in shape:
        require(size >= 0, "negative-size", "a size is negative: {} in {}", size, tuple(shape))


def declare_input(
    name: str,
    shape: Shape,
    dtype: DType,
    location: Location | None,
    *,
    values: ValueRange | None = None,
    value: Sequence[Item] | None = None,
    layout: str | None = None,
    op: str = "input",
) -> Tensor:
    """Record an input, or with `op="param"` a weight.

    `values` bounds an integer input. `value` gives its elements, flat: all of them, or one that fills it.
    """

    def rule() -> list[Tensor]:
        require_sizes(shape)
        tensor = Tensor(shape, dtype, layout=layout)
        low, high = values or ((0, 1) if dtype is DType.BOOL else (None, None))
        if value is not None:
            tensor.content = _given(shape, value)
            return [tensor]
        if dtype.is_discrete:
            tensor.content = _ranging(name, shape, dtype, low, high)
        tensor.from_data = values is None and dtype is not DType.BOOL
        can_be_zero = (low is None or (low <= 0) is True) and (high is None or (high >= 0) is True)
        if op == "input" and can_be_zero and (low is None or high is None or (low < high) is True):
            tensor.free = Free(name, name)
        return [tensor]

    node = run_node(name, op, location, (), rule)
    node.flops = int
    publish(name, node.outputs[0])
    return node.outputs[0]


def fill_of(name: str) -> Size:
    """Stands for the 0 or the 1 that an input with no `values` is filled with, so that a finding names that data."""
    return data_symbol(f"every element of `{name}`", 0, 1, key=("zero or one", name), source=(name,))


def _given(shape: Shape, items: Sequence[Item]) -> Content:
    if len(items) != 1:
        return Elements(items)
    if is_listable(shape):
        return Elements(list(items) * prod(shape))  # type: ignore[operator]
    return Formula(lambda probe, index: items[0])


def _ranging(name: str, shape: Shape, dtype: DType, low: Size | None, high: Size | None) -> Content:
    tainted = low is None or high is None
    hint = f"give `{name}` a `value`, or a range of `values`" if tainted else None
    single = is_listable(shape, 1)
    least, most = dtype.limits
    low = 0 if low is None and least == 0 else low

    def at(probe: Probe, index: Index) -> Size:
        if probe.fills is not None and high is None and (low is None or same(low, 0)):
            return probe.fill(name)
        if probe.witness or (single and not tainted):
            what = f"`{name}`" if single else f"every element of `{name}`"
            fill = data_symbol(what, low, high, key=("fill", at), source=(name,), hint=hint, tainted=tainted)
            if tainted and dtype.bits < 64:
                probe.conditions.append((fill >= least) & (fill <= most))
            return fill
        return data_symbol(
            f"an element of `{name}`", low, high, hint=hint, tainted=tainted, input=name if tainted else None
        )

    return Formula(at)
