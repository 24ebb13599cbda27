"""Windows that slide along an axis: convolution, pooling, unfolding."""

from __future__ import annotations

from shapez3.symbolic import Size, ceildiv, ite
from shapez3.trace.tracer import require


def extent(kernel: Size, dilation: Size = 1) -> Size:
    """How many positions a dilated kernel spans."""
    return dilation * (kernel - 1) + 1


def require_window(kernel: Size, stride: Size, dilation: Size) -> None:
    require(kernel >= 1, "window", "a kernel size must be positive, not {}", kernel)
    require(stride >= 1, "window", "a stride must be positive, not {}", stride)
    require(dilation >= 1, "window", "a dilation must be positive, not {}", dilation)


def window_count(
    size: Size,
    kernel: Size,
    stride: Size = 1,
    before: Size = 0,
    after: Size = 0,
    dilation: Size = 1,
    *,
    ceil_mode: bool = False,
) -> Size:
    """The number of windows on a padded axis, which must be at least 1."""
    require_window(kernel, stride, dilation)
    padded, span = size + before + after, extent(kernel, dilation)
    template = "a window of {} does not fit an axis of {}, padding included"
    if not ceil_mode:
        require(padded >= span, "window", template, span, padded)
        return (padded - span) // stride + 1
    # The last window may hang over the end, but must not start in the padding after it.
    last = ceildiv(padded - span, stride)
    count = last + 1 - ite(last * stride >= size + before, 1, 0)
    require(count >= 1, "window", template, span, padded)
    return count


def transposed_size(size: Size, kernel: Size, stride: Size, padding: Size, dilation: Size, extra: Size) -> Size:
    """The size of a transposed convolution's result. `padding` is both sides together."""
    return (size - 1) * stride + extent(kernel, dilation) - padding + extra
