"""Elementwise results, and checks of a tensor's integer elements."""

from __future__ import annotations

from collections.abc import Callable

from shapez3.symbolic import Size, Truth, Valuation, all_of, implies, negate
from shapez3.symbolic.dependence import independence
from shapez3.trace.dtypes import DType
from shapez3.trace.storage import Alias
from shapez3.trace.tensor import Content, Elements, Shape, Tensor
from shapez3.trace.tracer import require, require_between
from shapez3.trace.walk import current
from shapez3.values.content import Probe, position_in, where_tainted


def like(x: Tensor, dtype: DType | None = None, content: Content | None = None) -> Tensor:
    """A tensor with the shape and the layout of x, and other elements."""
    return Tensor(x.shape, dtype or x.dtype, content, layout=x.layout)


def unchanged(x: Tensor) -> Tensor:
    result = Tensor(x.shape, x.dtype, x.content, layout=x.layout, free=x.free)
    result.view = Alias(x)
    return result


def has_elements(shape: Shape) -> Truth:
    return all_of(size >= 1 for size in shape)


def require_each(
    x: Tensor,
    test: Callable[[Size], Truth],
    code: str,
    template: str,
    *arguments: object,
    only_if: Truth = True,
    by_extremes: bool = False,
) -> bool:
    """Require every element to pass a test. The template takes the element, then the arguments.

    `by_extremes` says that the test is for a range or for 0, so three elements of a table of integers decide it.
    False if some elements are left out, because they are input data that nothing bounds.
    """
    read = only_if & has_elements(x.shape)
    if read is False:
        return True
    if by_extremes and isinstance(x.content, Elements) and all(type(item) is int for item in x.content.items):
        items = sorted(set(x.content.items))
        for item in items if len(items) <= 2 else (items[-1], items[0], min(items, key=abs)):
            require(implies(read, test(item)), code, template, item, *arguments)
        return True
    place = position_in(x)
    value = Probe().element(x, place)
    tainted = where_tainted(value)
    holds = tainted is True or implies(read & negate(tainted), test(value))
    if holds is not True:
        probe = Probe(witness=True)
        real = _without_bounded(probe.element(x, place), probe)
        is_checked = tainted is False or negate(where_tainted(real))
        fails = all_of((read, is_checked, *probe.conditions, negate(test(real))))
        require_between(holds, fails, code, template, real, *arguments)
    return tainted is False


def _without_bounded(value: Size, probe: Probe) -> Size:
    """Restrict a witness to where the value reads no symbol that has only bounds, as those prove no failure."""
    bounded = [each.symbol for each in current().graph.data_symbols_in(value) if each.source is None]
    avoided = independence(value, bounded) if bounded else False
    if avoided is False:
        return value
    stand_ins = Valuation({symbol: int(min(max(0, symbol.low), symbol.high)) for symbol in bounded})
    probe.conditions.append(stand_ins(avoided))
    return stand_ins(value)
