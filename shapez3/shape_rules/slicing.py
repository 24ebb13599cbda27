"""Slices, which clamp."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from shapez3.shape_rules.indices import require_indices as require_indices
from shapez3.symbolic import Size, ceildiv, ite, maximum, minimum
from shapez3.trace.tensor import Free, Tensor
from shapez3.trace.tracer import branch, require, settle
from shapez3.values.content import Index, rearranged

# No axis is this long, so an end beyond it, such as 2**63 - 1, only means "to the end".
_ENDLESS = 2**62


class Span(NamedTuple):
    """The positions `first, first + step, ...` along an axis."""

    first: Size
    length: Size
    step: Size = 1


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

    def source(index: Index) -> Index:
        return tuple(spans[axis].first + i * spans[axis].step if axis in spans else i for axis, i in enumerate(index))

    free = x.free and Free(x.free.source, (x, *spans.items()))
    return Tensor(shape, x.dtype, rearranged(shape, x, source), layout=x.layout, free=free)


def position(index: Size, size: Size) -> Size:
    """An index that may count from the end, counted from the front."""
    return ite(index < 0, index + size, index)
