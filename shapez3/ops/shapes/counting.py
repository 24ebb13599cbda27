"""How many elements of a tensor are not zero, and where they are."""

from __future__ import annotations

from shapez3.graph.content import Elements, Index, Item, Probe, any_position
from shapez3.graph.tensor import Tensor
from shapez3.graph.tracer import known, unknown
from shapez3.ops.shapes.reshaping import unflat_index
from shapez3.symbolic import Expr, Size, ite


def nonzero_count(mask: Tensor) -> Size:
    """Exact where the elements are known; otherwise one symbol for all uses of the mask."""
    what = f"the number of elements that `{mask.name}` selects"
    if mask.free:
        return unknown(what, 0, mask.numel, key=("count", mask.free.key), source=(mask.free.source,))
    count = _known_count(mask)
    return unknown(what, 0, mask.numel, key=("count", mask.content or mask, mask.shape)) if count is None else count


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
    return unknown(f"a position in `{mask.name}`", 0, _chosen(mask.shape, axis) - 1)


def _chosen(sizes: Index, axis: Size) -> Size:
    result = sizes[-1] if sizes else 0
    for n, size in enumerate(sizes[:-1]):
        result = ite(axis == n, size, result)
    return result
