"""How many elements of a tensor are not zero, and where they are; and how many are distinct."""

from __future__ import annotations

from collections.abc import Callable
from typing import cast

from shapez3.shape_rules.axes import replaced
from shapez3.shape_rules.views import unflat_index
from shapez3.symbolic import Expr, Size, ite, maximum, minimum, product, same
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Elements, Formula, Index, Item, Shape, Tensor
from shapez3.trace.tracer import data_symbol, known
from shapez3.trace.walk import current
from shapez3.values.content import Probe, any_position, rearranged

_MOST_BINS = 512  # that are looked at one by one


def nonzero_count(mask: Tensor) -> Size:
    """Exact where the elements are known; otherwise one symbol for all uses of the mask."""
    if isinstance(mask.content, Formula) and mask.content.ones:
        return mask.content.ones()
    what = f"the number of elements that `{mask.name}` selects"
    if mask.free:
        return data_symbol(what, 0, mask.numel, key=("count", mask.free.key), source=(mask.free.source,))
    count = _known_count(mask)
    return data_symbol(what, 0, mask.numel, key=("count", mask.content or mask, mask.shape)) if count is None else count


def is_mask(x: Tensor) -> bool:
    return x.dtype is DType.BOOL or (isinstance(x.content, Formula) and x.content.ones is not None)


def counted_from(source: Tensor, result: Tensor, count: Callable[[Size], Size] = lambda n: n) -> Tensor:
    """A new result, marked so that it selects `count(n)` elements if it is made from a mask that selects n.

    `x[mask] = y[mask]` is valid only because each use of the mask agrees.
    """
    content = result.content
    if is_mask(source) and result.dtype.is_discrete and not isinstance(content, Elements):
        content = content or Formula(lambda probe, index: data_symbol(f"an element of `{source.name}`", 0, 1))
        result.content = Formula(content.at, content.depth + 1, lambda: count(nonzero_count(source)))
    return result


def copies_of(shape: Shape, stretched: Shape) -> Size:
    """How often broadcasting repeats each element."""
    own = (1,) * (len(stretched) - len(shape)) + shape
    return product(1 if same(size, full) else ite(size == 1, full, 1) for size, full in zip(own, stretched))


def _known_count(mask: Tensor) -> Size | None:
    if mask.content is None:
        return None
    if isinstance(mask.content, Elements):
        items = mask.content.items
        followed = all(isinstance(item, (int, float, Expr)) for item in items)
        return sum(ite(item != 0, 1, 0) for item in items) if followed else None
    item = Probe().element(mask, any_position(mask.shape, real=False))
    if not (mask.dtype.is_discrete or type(item) is float):
        return None
    if known(item != 0):
        return mask.numel
    return 0 if known(item == 0) else None


def nonzero_position(mask: Tensor, count: Size, probe: Probe, nth: Size, axis: Size) -> Item:
    """Where on an axis the nth nonzero element lies."""
    if isinstance(mask.content, Elements) and all(type(item) in (int, float) for item in mask.content.items):
        places = [place for place, item in enumerate(mask.content.items) if item]
        flat = probe.element(Tensor([len(places)], content=Elements(places)), (nth,))
        return _chosen(unflat_index(flat, mask.shape), axis)
    whole = count == mask.numel
    if probe.witness or whole is True:
        probe.conditions.append(whole)
        return _chosen(unflat_index(nth, mask.shape), axis)
    ends = _occupied(mask, axis) if type(axis) is int and mask.rank else (0, _chosen(mask.shape, axis) - 1)
    return data_symbol(f"a position in `{mask.name}`", *ends)


def _occupied(mask: Tensor, axis: int) -> tuple[Size, Size]:
    """The first and the last place on an axis where an element may be nonzero."""
    size = mask.shape[axis]
    if not (type(size) is int and mask.content is not None and mask.dtype.is_discrete):
        return 0, size - 1

    def is_zero_at(place: int) -> bool:
        index = replaced(any_position(mask.shape, real=False), axis, place)
        return same(Probe().element(mask, index), 0)

    first, last = 0, size - 1
    while first < min(last, _MOST_BINS) and is_zero_at(first):
        first += 1
    while last > max(first, size - _MOST_BINS) and is_zero_at(last):
        last -= 1
    return first, last


def shares(
    what: str, bins: Size, total: Size, is_empty: Callable[[int], bool] = lambda place: False
) -> Callable[[Size], Size]:
    """How many of a total lie in each bin. Each count is a step between running totals, so they sum to the total."""
    token = object()

    def share(place: Size) -> Size:
        if not (type(place) is int and type(bins) is int and 0 <= place < bins <= _MOST_BINS):
            return data_symbol(what, 0, total)
        used = [n for n in range(bins) if not is_empty(n)]
        if place not in used:
            return 0
        before = reached = cast("Size", 0)
        for n in used[: used.index(place) + 1]:
            before, reached = reached, total if n == used[-1] else data_symbol(what, reached, total, key=(token, n))
        return reached - before

    return share


def _chosen(sizes: Index, axis: Size) -> Size:
    result = sizes[-1] if sizes else 0
    for n, size in enumerate(sizes[:-1]):
        result = ite(axis == n, size, result)
    return result


def distinct(x: Tensor) -> Tensor:
    """The distinct elements of a tensor, in ascending order."""
    if isinstance(x.content, Elements) and all(type(item) in (int, float) for item in x.content.items):
        items = sorted(set(x.content.items))
        return Tensor([len(items)], x.dtype, Elements(items))
    variety, free = _variety(x)
    what, most = (
        f"the number of distinct elements in `{x.name}`",
        x.numel if variety is None else minimum(x.numel, variety),
    )
    count = data_symbol(what, minimum(x.numel, 1), most, key=("distinct", x), source=(x.name,) if free else None)
    return Tensor([count], x.dtype, rearranged((count,), x, lambda index: any_position(x.shape, real=False)))


def _variety(x: Tensor) -> tuple[Size | None, bool]:
    """How many values an element can have, and whether data can give each element any of them."""
    is_input = any(node.op == "input" and node.outputs[0] is x for node in current().path.nodes)
    if not x.dtype.is_discrete:
        return None, is_input and x.content is None
    least, most = x.dtype.limits
    variety: Size | None = most - least + 1 if x.dtype.bits < 64 else None
    if not is_input:
        return variety, False
    value = Probe(witness=True).element(x, (0,) * x.rank)
    record = current().graph.data_symbols.get(value.atom) if isinstance(value, Expr) and value.atom else None
    if record is None:
        return (variety, False) if isinstance(x.content, Elements) else (1, False)
    if record.low is None or record.high is None:
        return variety, variety is None or (record.low is None and record.high is None)
    return minimum(record.high, most) - maximum(record.low, least) + 1, True
