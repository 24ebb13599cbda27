"""Convolutions, and the ops that gather or scatter their windows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from shapez3.dialects.aten.layouts import ROW_MAJOR, by_memory_format, channels_last_order, row_major
from shapez3.dialects.aten.table import aten, count_flops, inline
from shapez3.dialects.promotion import BOOLS, FLOATS, INEXACT, require_dtype, same_dtype
from shapez3.dialects.registry import Padding, Sizes
from shapez3.shape_rules.axes import agreed, require_rank, sizes
from shapez3.shape_rules.elements import has_elements
from shapez3.shape_rules.layouts import image_of
from shapez3.shape_rules.windows import window_count
from shapez3.symbolic import Size, all_of, ite, negate, product
from shapez3.trace.dtypes import DType
from shapez3.trace.storage import dense_strides, is_row_major
from shapez3.trace.tensor import Strides, Tensor
from shapez3.trace.tracer import data_symbol, known, limit, refuse, require


def _as_convolved(result: Tensor, inputs: Sequence[Tensor]) -> Strides | None:
    """Only in two dimensions do all backends agree to keep channels last."""
    x, w = inputs[:2]
    if x.dtype.is_complex or x.rank != w.rank:
        return ROW_MAJOR if is_row_major(x) and is_row_major(w) else None
    if x.rank == 3:
        return _as_convolved_in_a_line(result, x) if is_row_major(w) else None
    strides = by_memory_format(2)(result, inputs)
    return strides if strides is ROW_MAJOR or (x.rank == 4 and x.dtype is DType.F32) else None


def _as_convolved_in_a_line(result: Tensor, x: Tensor) -> Strides:
    """The input is made contiguous, which leaves one channel or one position channels-last if it was."""
    is_both = (x.shape[1] == 1) | (x.shape[2] == 1)
    if is_row_major(x) or known(negate(is_both)):
        return ROW_MAJOR
    is_last = is_both & (data_symbol(f"the layout of `{x.name}`", 0, 1) == 1)
    pairs = zip(dense_strides(result.shape, channels_last_order(3)), dense_strides(result.shape))
    return tuple(ite(is_last, *pair) for pair in pairs)


def _convolved(name: str, x: Tensor, w: Tensor, b: Tensor | None, *options: Any) -> Tensor:
    result: Tensor = inline(name, x, w, b, *options)
    if b is not None:
        count_flops(lambda: -result.numel)  # PyTorch's counter leaves the bias out
    return result


def _register(spatial: int) -> None:
    @aten(f"conv{spatial}d", layout=_as_convolved)
    def forward(
        x: Tensor,
        w: Tensor,
        b: Tensor | None = None,
        stride: Sizes = (1,),
        padding: Padding = (0,),
        dilation: Sizes = (1,),
        groups: Size = 1,
    ) -> Tensor:
        if isinstance(padding, str) and padding not in ("same", "valid"):
            refuse("argument", "the padding must be `same` or `valid`, not `{}`", padding)
        return _convolved(f"conv{spatial}d", x, w, b, stride, padding, dilation, groups)

    @aten(f"conv_transpose{spatial}d", layout=_as_convolved)
    def transposed(x: Tensor, w: Tensor, b: Tensor | None = None, *options: Any) -> Tensor:
        return _convolved(f"conv_transpose{spatial}d", x, w, b, *options)


for _spatial in (1, 2, 3):
    _register(_spatial)


@aten("convolution", "_convolution", layout=_as_convolved)
def convolution(
    x: Tensor,
    w: Tensor,
    b: Tensor | None,
    stride: Sizes,
    padding: Sizes,
    dilation: Sizes,
    transposed: bool,
    output_padding: Sizes,
    groups: Size,
    *backend_options: bool,
) -> Any:
    require_rank(w, 3, what="the weight")
    require_rank(x, w.rank, w.rank)
    if w.rank > 5 or x.dtype.is_complex:
        return NotImplemented
    if transposed:
        return _convolved(f"conv_transpose{w.rank - 2}d", x, w, b, stride, padding, output_padding, groups, dilation)
    is_idle = all_of(each == 0 for each in output_padding)
    limit(is_idle, "not-followed", "a convolution that is not transposed has an output padding")
    return _convolved(f"conv{w.rank - 2}d", x, w, b, stride, padding, dilation, groups)


@aten(layout=row_major)
def conv_tbc(x: Tensor, w: Tensor, b: Tensor, pad: Size = 0) -> Tensor:
    (steps, batch, channels), (kernel, takes, gives) = sizes(x, 3), sizes(w, 3, "the weight")
    agreed(channels, takes, "channels", "the input has {} channels, but the weight takes {}")
    agreed(sizes(b, 1, "the bias")[0], gives, "bias", "the bias has {} elements for {} output channels")
    is_usual = (pad >= 0) & (steps + 2 * pad >= kernel) & has_elements((*x.shape, *w.shape))
    limit(is_usual, "not-followed", "`conv_tbc` may have an empty operand or result")
    result = Tensor((steps + 2 * pad - kernel + 1, batch, gives), require_dtype(same_dtype(x, w, b), FLOATS))
    count_flops(lambda: 2 * result.numel * kernel * takes)
    return result


def _windows(space: Sizes, kernel: Sizes, dilation: Sizes, padding: Sizes, stride: Sizes) -> Size:
    for name, values in zip(
        ("size", "kernel_size", "dilation", "padding", "stride"), (space, kernel, dilation, padding, stride)
    ):
        if len(values) != 2:
            refuse("rank", "`{}` has {} values for 2 spatial axes", name, len(values))
    for margin in padding:
        require(margin >= 0, "pad", "`padding` must not be negative, but is {}", margin)
    return product(map(window_count, space, kernel, stride, padding, padding, dilation))


@aten(layout=row_major)
def im2col(x: Tensor, kernel: Sizes, dilation: Sizes, padding: Sizes, stride: Sizes) -> Tensor:
    image = image_of(x, 2)
    image.require_filled()
    count = _windows(image.space, kernel, dilation, padding, stride)
    return Tensor((*x.shape[:-3], image.channels * product(kernel), count), require_dtype(x.dtype, BOOLS | INEXACT))


@aten(layout=row_major)
def col2im(x: Tensor, space: Sizes, kernel: Sizes, dilation: Sizes, padding: Sizes, stride: Sizes) -> Tensor:
    require_rank(x, 2, 3)
    *batch, rows, columns = x.shape
    require(has_elements((rows, columns)), "empty", "only the batch may be empty in {}", x)
    count, area = _windows(space, kernel, dilation, padding, stride), product(kernel)
    require(rows % area == 0, "channels", "{} rows are no multiple of the kernel's {} elements", rows, area)
    agreed(columns, count, "window", "the input holds {} windows, but the result has room for {}")
    limit(has_elements(tuple(space)), "not-followed", "windows may be folded into an empty image")
    count_flops(lambda: x.numel)
    return Tensor((*batch, rows // area, *space), require_dtype(x.dtype, BOOLS | INEXACT))
