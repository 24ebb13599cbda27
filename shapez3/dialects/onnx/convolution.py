"""Convolutions of `[N, C, ...]`, plain, transposed, deformable and quantised."""

from __future__ import annotations

from collections.abc import Sequence

from shapez3.dialects.onnx.checks import (
    BYTES,
    float_dtype,
    integer_list,
    per_spatial_axis,
    require_positive,
    require_shape,
)
from shapez3.dialects.onnx.operands import require_single
from shapez3.dialects.onnx.rule_table import per_input, rule
from shapez3.dialects.onnx.runtime import no_kernel_if
from shapez3.dialects.onnx.sliding import Integers, Window, windows_of
from shapez3.dialects.promotion import require_dtype, same_dtype
from shapez3.shape_rules.axes import agreed_shape, require_rank, sizes
from shapez3.shape_rules.windows import transposed_size
from shapez3.symbolic import Size, minimum, product
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Shape, Tensor
from shapez3.trace.tracer import concrete, require


def _multiply_adds(positions: Tensor, y: Tensor, w: Tensor, b: Tensor | None) -> Size:
    return 2 * positions.numel * product(w.shape[1:]) + (0 if b is None else y.numel)


def _kernel_of(x: Tensor, w: Tensor, kernel_shape: Integers, group: int) -> Shape:
    require_rank(x, 3)
    require_rank(w, x.rank, x.rank, "the weight")
    require(group >= 1, "groups", "the number of groups must be positive, not {}", group)
    require(
        w.shape[0] % group == 0, "groups", "the weight's {} filters do not divide into {} groups", w.shape[0], group
    )
    if not kernel_shape:
        return w.shape[2:]
    return agreed_shape(w.shape[2:], kernel_shape, "window", "the weight's kernel and `kernel_shape`")


def _require_channels(x: Tensor, takes: Size, b: Tensor | None, gives: Size) -> None:
    channels = x.shape[1]
    require(channels == takes, "channels", "the input has {} channels, but the weight takes {}", channels, takes)
    require_shape(b, (gives,), "the bias", "bias")


def convolved_shape(
    x: Tensor,
    w: Tensor,
    b: Tensor | None,
    group: int,
    kernel_shape: Integers,
    strides: Integers,
    pads: Integers,
    dilations: Integers,
    auto_pad: str,
) -> Shape:
    windows = windows_of(_kernel_of(x, w, kernel_shape, group), strides, pads, dilations, auto_pad)
    no_kernel_if(any(each.is_same and each.dilation > 1 for each in windows), "cannot dilate with `auto_pad`")
    _require_channels(x, w.shape[1] * group, b, w.shape[0])
    return (x.shape[0], w.shape[0], *(window.places(size) for window, size in zip(windows, x.shape[2:])))


@rule("Conv", flops=lambda y, x, w, b, **_: _multiply_adds(y, y, w, b))
def conv(
    x: Tensor,
    w: Tensor,
    b: Tensor | None = None,
    *,
    group: int = 1,
    kernel_shape: Integers = None,
    strides: Integers = None,
    pads: Integers = None,
    dilations: Integers = None,
    auto_pad: str = "NOTSET",
) -> Tensor:
    dtype = float_dtype(x, w, b)
    return Tensor(convolved_shape(x, w, b, group, kernel_shape, strides, pads, dilations, auto_pad), dtype)


def _require_per_filter(parameter: Tensor | None, w: Tensor, what: str) -> None:
    if parameter is not None and parameter.rank:
        (length,), count = sizes(parameter, 1, what), w.shape[0]
        require((length == 1) | (length == count), "shape", "{} has {} elements for {} filters", what, length, count)


def _require_zero_points(x: Tensor, x_zero_point: Tensor | None, w: Tensor, w_zero_point: Tensor | None) -> None:
    require_dtype(same_dtype(x, x_zero_point), BYTES)
    require_dtype(same_dtype(w, w_zero_point), BYTES, "the weight")
    require_single(x_zero_point, "the input's zero point")
    _require_per_filter(w_zero_point, w, "the weight's zero point")


@rule("ConvInteger", since=10, flops=lambda y, x, w, *_, **__: _multiply_adds(y, y, w, None))
def conv_integer(
    x: Tensor,
    w: Tensor,
    x_zero_point: Tensor | None = None,
    w_zero_point: Tensor | None = None,
    *,
    group: int = 1,
    kernel_shape: Integers = None,
    strides: Integers = None,
    pads: Integers = None,
    dilations: Integers = None,
    auto_pad: str = "NOTSET",
) -> Tensor:
    shape = convolved_shape(x, w, None, group, kernel_shape, strides, pads, dilations, auto_pad)
    _require_zero_points(x, x_zero_point, w, w_zero_point)
    if w_zero_point is not None:
        no_kernel_if(w_zero_point.numel != 1, "takes no zero point for each filter")
    return Tensor(shape, DType.I32)


@rule("QLinearConv", since=10, flops=lambda y, *inputs, **_: _multiply_adds(y, y, inputs[3], inputs[8]))
def qlinear_conv(
    x: Tensor,
    x_scale: Tensor,
    x_zero_point: Tensor,
    w: Tensor,
    w_scale: Tensor,
    w_zero_point: Tensor,
    y_scale: Tensor,
    y_zero_point: Tensor,
    b: Tensor | None = None,
    *,
    group: int = 1,
    kernel_shape: Integers = None,
    strides: Integers = None,
    pads: Integers = None,
    dilations: Integers = None,
    auto_pad: str = "NOTSET",
) -> Tensor:
    shape = convolved_shape(x, w, b, group, kernel_shape, strides, pads, dilations, auto_pad)
    _require_zero_points(x, x_zero_point, w, w_zero_point)
    require_dtype(same_dtype(x_scale, w_scale, y_scale), [DType.F32], "a scale")
    require_single(x_scale, "the input's scale")
    _require_per_filter(w_scale, w, "the weight's scale")
    require_single(y_scale, "the result's scale")
    require_single(y_zero_point, "the result's zero point")
    if b is not None:
        require_dtype(b.dtype, [DType.I32], "the bias")
    return Tensor(shape, require_dtype(y_zero_point.dtype, BYTES, "the result's zero point"))


@rule("ConvTranspose", flops=lambda y, x, w, b, **_: _multiply_adds(x, y, w, b))
def conv_transpose(
    x: Tensor,
    w: Tensor,
    b: Tensor | None = None,
    *,
    group: int = 1,
    kernel_shape: Integers = None,
    strides: Integers = None,
    pads: Integers = None,
    dilations: Integers = None,
    auto_pad: str = "NOTSET",
    output_padding: Integers = None,
    output_shape: Integers = None,
) -> Tensor:
    dtype = float_dtype(x, w, b)
    windows = windows_of(_kernel_of(x, w, kernel_shape, group), strides, pads, dilations, auto_pad)
    channels = w.shape[1] * group
    _require_channels(x, w.shape[0], b, channels)
    extras = per_spatial_axis(output_padding, len(windows), 0, "output_padding")
    targets: Sequence[int | None] = [None] * len(windows)
    if output_shape:
        # Older exporters wrote the batch and the channels too.
        spatial = output_shape[2:] if len(output_shape) == x.rank else output_shape
        targets = per_spatial_axis(spatial, len(windows), 0, "output_shape")
    return Tensor((x.shape[0], channels, *map(_spread, x.shape[2:], windows, extras, targets)), dtype)


def _spread(size: Size, window: Window, extra: int, target: int | None) -> Size:
    kernel, stride, before, after, dilation, is_same = window
    template = "an output padding of {} must be less than the stride, {}, or the dilation, {}"
    require(0 <= extra < max(stride, dilation), "pad", template, extra, stride, dilation)
    whole = transposed_size(size, kernel, stride, 0, dilation, extra)
    if target is not None:
        template = "`output_shape` asks for {}, but an axis of {} gives at most {}"
        most = whole - extra + stride - 1
        require(target <= most, "window", template, target, size, most)
    if extra or target is not None:
        require(size >= 1, "empty", "the input is empty: a spatial size is {}", size)
    no_kernel_if(extra >= stride, "takes no output padding that is as large as the stride")
    result = target if target is not None else minimum(size * stride, whole) if is_same else whole - before - after
    require(result >= 1, "window", "the padding leaves a result of size {}", result)
    return result


@rule("DeformConv", since=19, flops=lambda y, x, w, offset, b, mask, **_: _multiply_adds(y, y, w, b))
def deform_conv(
    x: Tensor,
    w: Tensor,
    offset: Tensor,
    b: Tensor | None = None,
    mask: Tensor | None = None,
    *,
    group: int = 1,
    offset_group: int = 1,
    kernel_shape: Integers = None,
    strides: Integers = None,
    pads: Integers = None,
    dilations: Integers = None,
) -> Tensor:
    dtype = float_dtype(x, w, offset, b, mask)
    batch, _, *space = shape = convolved_shape(x, w, b, group, kernel_shape, strides, pads, dilations, "NOTSET")
    require_positive(offset_group, "offset_group")
    template = "{} channels do not divide into {} groups of offsets"
    require(x.shape[1] % offset_group == 0, "groups", template, x.shape[1], offset_group)
    samples = offset_group * product(w.shape[2:])
    require_shape(offset, (batch, samples * len(space), *space), "the offset")
    require_shape(mask, (batch, samples, *space), "the mask")
    return Tensor(shape, dtype)


@rule("Col2Im", since=18, flops=per_input())
def col2im(
    x: Tensor,
    image_shape: Tensor,
    block_shape: Tensor,
    *,
    strides: Integers = None,
    pads: Integers = None,
    dilations: Integers = None,
) -> Tensor:
    batch, rows, columns = sizes(x, 3)
    spatial = concrete(sizes(image_shape, 1, "`image_shape`")[0], "the length of `image_shape`")
    space, block = (
        integer_list(image_shape, spatial, "`image_shape`"),
        integer_list(block_shape, spatial, "`block_shape`"),
    )
    for size in space:
        require(size >= 1, "empty", "the image is empty: its sizes are {}", tuple(space))
    count = product(window.places(size) for window, size in zip(windows_of(block, strides, pads, dilations), space))
    require(columns == count, "shape", "the input has {} blocks, but the image holds {}", columns, count)
    each = product(block)
    require(rows % each == 0, "channels", "{} rows do not divide into blocks of {}", rows, each)
    return Tensor((batch, rows // each, *space), x.dtype)
