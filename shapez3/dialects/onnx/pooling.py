"""Pools over the spatial axes of `[N, C, ...]`."""

from __future__ import annotations

from collections.abc import Sequence

from shapez3.dialects.onnx.checks import BYTES, between, float_dtype, integer_list, require_shape
from shapez3.dialects.onnx.rule_table import free, per_input, rule
from shapez3.dialects.onnx.runtime import no_kernel_if
from shapez3.dialects.onnx.sliding import Integers, windows_of
from shapez3.dialects.promotion import FLOATS, require_dtype
from shapez3.shape_rules.axes import require_rank, sizes
from shapez3.shape_rules.indices import require_indices
from shapez3.shape_rules.windows import transposed_size
from shapez3.symbolic import all_of, product
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Tensor
from shapez3.trace.tracer import require
from shapez3.values.inputs import require_sizes


def _require_filled(x: Tensor) -> None:
    filled = (x.shape[0] == 0) | all_of(size >= 1 for size in x.shape[1:])
    require(filled, "empty", "only the batch may be empty in {}", x)


def pooled(
    x: Tensor,
    kernel_shape: Sequence[int],
    strides: Integers,
    pads: Integers,
    dilations: Integers,
    auto_pad: str,
    ceil_mode: int,
) -> Tensor:
    space = sizes(x, len(kernel_shape) + 2)[2:]
    windows = windows_of(kernel_shape, strides, pads, dilations, auto_pad)
    for window in windows:
        margin = max(window.before, window.after)
        require(
            margin < window.kernel, "pad", "a padding of {} must be less than the kernel, {}", margin, window.kernel
        )
    no_kernel_if(any(each.is_same and each.dilation > 1 for each in windows), "pads a dilated window too little")
    counts = [window.places(size, ceil_mode == 1) for window, size in zip(windows, space)]
    _require_filled(x)
    return Tensor((*x.shape[:2], *counts), x.dtype)


def _require_reach(x: Tensor, y: Tensor, kernel_shape: Sequence[int], strides: Integers, auto_pad: str) -> None:
    """ONNX Runtime's plainest kernel refuses the negative padding that would leave the last positions out."""
    if x.dtype in (DType.F32, DType.F16) and strides and auto_pad.startswith("SAME"):
        for size, count, kernel, stride in zip(x.shape[2:], y.shape[2:], kernel_shape, strides):
            template = "windows of {} with a stride of {} do not reach the end of an axis of {}"
            reach = kernel >= stride or transposed_size(count, kernel, stride, 0, 1, 0) >= size
            require(reach, "pad", template, kernel, stride, size)


@rule("LpPool", ignores="p", flops=per_input())
def lp_pool(
    x: Tensor,
    *,
    kernel_shape: Sequence[int],
    strides: Integers = None,
    pads: Integers = None,
    dilations: Integers = None,
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,
) -> Tensor:
    float_dtype(x)
    return pooled(x, kernel_shape, strides, pads, dilations, auto_pad, ceil_mode)


@rule("AveragePool", flops=per_input())
def average_pool(
    x: Tensor,
    *,
    kernel_shape: Sequence[int],
    strides: Integers = None,
    pads: Integers = None,
    dilations: Integers = None,
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,
    count_include_pad: int = 0,
    opset: int,
) -> Tensor:
    float_dtype(x)
    y = pooled(x, kernel_shape, strides, pads, dilations, auto_pad, ceil_mode)
    if opset < 19 and not (ceil_mode and count_include_pad):
        _require_reach(x, y, kernel_shape, strides, auto_pad)
    return y


@rule("MaxPool", flops=per_input())
def max_pool(
    x: Tensor,
    *,
    kernel_shape: Sequence[int],
    strides: Integers = None,
    pads: Integers = None,
    dilations: Integers = None,
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,
    storage_order: int = 0,
    opset: int,
    outputs: int,
) -> tuple[Tensor, Tensor]:
    require_dtype(x.dtype, (*FLOATS, *BYTES) if opset >= 12 else FLOATS)
    y = pooled(x, kernel_shape, strides, pads, dilations, auto_pad, ceil_mode)
    if outputs == 1 and not storage_order and max(dilations or [1]) == 1:
        _require_reach(x, y, kernel_shape, strides, auto_pad)
    return y, Tensor(y.shape, DType.I64, between("the position of a maximum", 0, x.numel - 1))


@rule("GlobalAveragePool", "GlobalMaxPool", "GlobalLpPool", ignores="p", flops=per_input())
def global_pool(x: Tensor) -> Tensor:
    require_rank(x, 3)
    _require_filled(x)
    return Tensor((*x.shape[:2], *[1] * (x.rank - 2)), float_dtype(x))


@rule("MaxUnpool", since=9, flops=free)
def max_unpool(
    x: Tensor,
    indices: Tensor,
    output_shape: Tensor | None = None,
    *,
    kernel_shape: Sequence[int],
    strides: Integers = None,
    pads: Integers = None,
) -> Tensor:
    space = sizes(x, len(kernel_shape) + 2)[2:]
    require_shape(indices, x.shape, "the tensor of indices")
    spread = (
        transposed_size(size, each.kernel, each.stride, each.before + each.after, 1, 0)
        for each, size in zip(windows_of(kernel_shape, strides, pads, None), space)
    )
    shape = least = [*x.shape[:2], *spread]
    require(all_of(size >= 1 for size in least[2:]), "window", "the result would be {}", tuple(least))
    if output_shape is not None:
        shape = integer_list(output_shape, x.rank, "`output_shape`")
        require_sizes(shape)
        template = "`output_shape` is {}, which holds less than {}"
        require(product(shape) >= product(least), "shape", template, tuple(shape), tuple(least))
    require_indices(indices, product(shape), negative=False)
    return Tensor(shape, float_dtype(x))
