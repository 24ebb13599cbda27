"""Slices, which clamp."""

from __future__ import annotations

from collections.abc import Mapping

from shapez3.shape_rules.reshaping import view_of
from shapez3.shape_rules.views import Slice, Span
from shapez3.symbolic import Size, ceildiv, ite, maximum, minimum
from shapez3.trace.tensor import Free, Tensor
from shapez3.trace.tracer import branch, require, settle

# No axis is this long, so an end beyond it, such as 2**63 - 1, only means "to the end".
_ENDLESS = 2**62


def clamped_span(size: Size, start: Size | None, stop: Size | None, step: Size = 1) -> Span:
    """The positions that `[start:stop:step]` takes, by Python's rules."""
    require(step != 0, "slice", "a slice has a step of 0")
    if branch(step > 0):
        first, end = _clamped(start, size, 0, size, 0), _clamped(stop, size, 0, size, size)
        return Span(first, settle(ceildiv(settle(maximum(end - first, 0)), step)), step)
    first, end = _clamped(start, size, -1, size - 1, size - 1), _clamped(stop, size, -1, size - 1, -1)
    return Span(first, settle(ceildiv(settle(maximum(first - end, 0)), -step)), step)


def _clamped(place: Size | None, size: Size, low: Size, high: Size, default: Size) -> Size:
    if place is None:
        return default
    if isinstance(place, int) and abs(place) >= _ENDLESS:
        return high if place > 0 else low
    return settle(ite(place < 0, maximum(place + size, low), minimum(place, high)))


def sliced(x: Tensor, spans: Mapping[int, Span]) -> Tensor:
    """The part of a tensor that lies in the spans, by axis."""
    shape = tuple(spans[axis].length if axis in spans else size for axis, size in enumerate(x.shape))
    result = view_of(x, shape, Slice(x, spans))
    result.layout, result.free = x.layout, x.free and Free(x.free.source, (x, *spans.items()))
    return result


def position(index: Size, size: Size) -> Size:
    """An index that may count from the end, counted from the front."""
    return ite(index < 0, index + size, index)
