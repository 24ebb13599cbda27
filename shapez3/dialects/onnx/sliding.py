"""The attributes that place a window on the spatial axes of `[N, C, ...]`, for convolutions and pools alike."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from shapez3.dialects.onnx.checks import per_spatial_axis, require_word
from shapez3.shape_rules.windows import require_window, window_count
from shapez3.symbolic import Size, ceildiv
from shapez3.trace.tracer import require

Integers = Sequence[int] | None


class Window(NamedTuple):
    """On one axis."""

    kernel: Size
    stride: int
    before: int
    after: int
    dilation: int
    is_same: bool  # padded as far as it takes to give a window for each stride

    def places(self, size: Size, ceil_mode: bool = False) -> Size:
        """How many times it is placed. Even with `ceil_mode` the first must fit the padded axis."""
        if self.is_same:
            require(size >= 1, "window", "a window of {} does not fit an axis of {}", self.kernel, size)
            return ceildiv(size, self.stride)
        count = window_count(size, *self[:5])
        return window_count(size, *self[:5], ceil_mode=True) if ceil_mode else count


def windows_of(
    kernel: Sequence[Size], strides: Integers, pads: Integers, dilations: Integers, auto_pad: str = "NOTSET"
) -> list[Window]:
    spatial, auto_pad = len(kernel), auto_pad or "NOTSET"
    require_word(auto_pad, "NOTSET VALID SAME_UPPER SAME_LOWER", "auto_pad")
    margins = per_spatial_axis(pads, 2 * spatial, 0, "pads")
    if auto_pad != "NOTSET":
        margins = (0,) * (2 * spatial)
    require(min(margins, default=0) >= 0, "pad", "`pads` must not be negative, but is {}", tuple(margins))
    steps, gaps = per_spatial_axis(strides, spatial, 1, "strides"), per_spatial_axis(dilations, spatial, 1, "dilations")
    for each in zip(kernel, steps, gaps):
        require_window(*each)
    axes = zip(kernel, steps, margins, margins[spatial:], gaps)
    return [Window(*axis, auto_pad.startswith("SAME")) for axis in axes]
