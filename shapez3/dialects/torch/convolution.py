"""Convolutions. A weight is `[out, in / groups, *kernel]`, unless its layout names the axes `o` and `i`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from shapez3.dialects.promotion import COMPLEX, FLOATS, NUMBERS, require_dtype
from shapez3.dialects.registry import ArgumentError, Padding, Sizes, no_flops, op
from shapez3.dialects.torch.weights import own_weight
from shapez3.dialects.words import check_word
from shapez3.shape_rules.axes import require_rank, sizes
from shapez3.shape_rules.layouts import Image, axes_in_order, image_of, per_axis
from shapez3.shape_rules.windows import extent, require_window, transposed_size, window_count
from shapez3.symbolic import Size, all_of, implies, ite, product
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Shape, Tensor
from shapez3.trace.tracer import doubt, require

_DILATED_DTYPES = (DType.I64, *FLOATS, *COMPLEX)


class _Filters(NamedTuple):
    """A weight's sizes. Transposed, `number` is the input channels and `depth` the output channels of a group."""

    number: Size
    depth: Size
    kernel: Shape


def _filters_of(w: Tensor, transposed: bool) -> _Filters:
    # A weight may also be laid out as an image is, as PyTorch's channels-last weights are.
    letters = ("io" if transposed else "oi") if w.layout and "o" in w.layout else "nc"
    count, depth, *kernel = (w.shape[axis] for axis in axes_in_order(w, letters))
    return _Filters(count, depth, tuple(kernel))


def _flops(
    y: Tensor, x: Tensor, w: Tensor | None, b: Tensor | None, spatial: int, transposed: bool, **rest: Any
) -> Size:
    if w is None:
        depth = (rest["out"] if transposed else image_of(x, spatial).channels) // rest["groups"]
        each: Size = depth * product(per_axis(rest["kernel_size"], spatial, "kernel_size"))
    else:
        filters = _filters_of(w, transposed)
        each = filters.depth * product(filters.kernel)
    biased = b is not None or (w is None and rest["bias"])
    return 2 * (x if transposed else y).numel * each + (y.numel if biased else 0)


def _cost(spatial: int, transposed: bool = False) -> Callable[..., Size]:
    return lambda y, **arguments: _flops(y, spatial=spatial, transposed=transposed, **arguments)


class _Wanted(NamedTuple):
    """What a call says of the weights that it wants made."""

    out: Size | None
    kernel: Sizes | None
    bias: bool


def _checked_filters(
    x: Tensor, image: Image, w: Tensor | None, b: Tensor | None, groups: Size, wanted: _Wanted, transposed: bool
) -> _Filters:
    require(groups >= 1, "groups", "the number of groups must be positive, not {}", groups)
    if w is None:
        w = _own_weights(x, image, b, groups, wanted, transposed)
    elif wanted.out is not None or wanted.kernel is not None:
        raise ArgumentError("a convolution takes a weight, or `out` and `kernel`, but not both")
    require_rank(w, len(image.space) + 2, len(image.space) + 2, "the weight")
    require_dtype(w.dtype, [x.dtype], "the weight")
    count, depth, _ = filters = _filters_of(w, transposed)
    template = "the weight's {} filters do not divide into {} groups"
    require((count >= groups) & (count % groups == 0), "groups", template, count, groups)
    takes, gives = (count, depth * groups) if transposed else (depth * groups, count)
    require(
        image.channels == takes, "channels", "the input has {} channels, but the weight takes {}", image.channels, takes
    )
    if b is not None:
        if transposed and len(image.space) < 3 and b.dtype is not x.dtype:
            reason = f"the bias is {b.dtype} and the input {x.dtype}, which only some of PyTorch's kernels take"
            doubt("dtype", reason, f"cast the bias to {x.dtype}")
        else:
            require_dtype(b.dtype, [x.dtype], "the bias")
        (length,) = sizes(b, 1, "the bias")
        require(length == gives, "bias", "the bias has {} elements for {} output channels", length, gives)
    empty = (image.batch == 0) | (image.channels == 0)
    require(
        empty | all_of(size >= 1 for size in image.space),
        "empty",
        "the input is empty: its spatial sizes are {}",
        image.space,
    )
    return filters


def _own_weights(x: Tensor, image: Image, b: Tensor | None, groups: Size, wanted: _Wanted, transposed: bool) -> Tensor:
    out, kernel, bias = wanted
    if out is None or kernel is None:
        raise ArgumentError("a convolution needs a weight", "pass one, or give `out` and `kernel` to have one made")
    for channels in (image.channels, out):
        require(channels % groups == 0, "groups", "{} channels do not divide into {} groups", channels, groups)
    count, depth = (image.channels, out) if transposed else (out, image.channels)
    w = own_weight("weight", (count, depth // groups, *per_axis(kernel, len(image.space), "kernel_size")), x.dtype)
    if bias and b is None:
        own_weight("bias", (out,), x.dtype)
    return w


def _margins(padding: Sizes, spatial: int, what: str = "padding") -> Sequence[Size]:
    for each in padding:
        require(each >= 0, "pad", "`{}` must not be negative, but is {}", what, each)
    return per_axis(padding, spatial, what)


def _convolved(
    spatial: int,
    x: Tensor,
    w: Tensor | None,
    b: Tensor | None,
    stride: Sizes,
    padding: Padding,
    dilation: Sizes,
    groups: Size,
    wanted: _Wanted,
) -> Tensor:
    image = image_of(x, spatial)
    filters = _checked_filters(x, image, w, b, groups, wanted, transposed=False)
    strides, dilations = per_axis(stride, spatial, "stride"), per_axis(dilation, spatial, "dilation")
    require_dtype(x.dtype, NUMBERS)
    if x.dtype not in _DILATED_DTYPES:
        require(
            all_of(each == 1 for each in dilations), "dtype", "there is no dilated convolution of {}", x.dtype.label
        )
    if not isinstance(padding, str):
        margins = [2 * each for each in _margins(padding, spatial)]
    else:
        check_word(padding, ("same", "valid"), "padding")
        margins = [extent(k, d) - 1 if padding == "same" else 0 for k, d in zip(filters.kernel, dilations)]
        if padding == "same":
            require(all_of(each == 1 for each in strides), "pad", "`same` needs a stride of 1, not {}", tuple(strides))
    axes = zip(image.space, filters.kernel, strides, margins, dilations)
    space = [window_count(size, kernel, step, 0, margin, gap) for size, kernel, step, margin, gap in axes]
    # PyTorch gives an input without channels a result without any.
    return image.resized(space, x.dtype, ite(image.channels == 0, 0, filters.number))


def _register_convolution(name: str, spatial: int, usual_dilation: int, doc: str) -> None:
    def rule(
        x: Tensor,
        w: Tensor | None = None,
        b: Tensor | None = None,
        stride: Sizes = (1,),
        padding: Padding = (0,),
        dilation: Sizes = (usual_dilation,),
        groups: Size = 1,
        *,
        out: Size | None = None,
        kernel_size: Sizes | None = None,
        bias: bool = True,
    ) -> Tensor:
        return _convolved(spatial, x, w, b, stride, padding, dilation, groups, _Wanted(out, kernel_size, bias))

    rule.__doc__ = doc
    op(name, flops=_cost(spatial))(rule)


def _register_transposed(spatial: int, doc: str) -> None:
    def rule(
        x: Tensor,
        w: Tensor | None = None,
        b: Tensor | None = None,
        stride: Sizes = (1,),
        padding: Sizes = (0,),
        output_padding: Sizes = (0,),
        groups: Size = 1,
        dilation: Sizes = (1,),
        *,
        out: Size | None = None,
        kernel_size: Sizes | None = None,
        bias: bool = True,
    ) -> Tensor:
        image = image_of(x, spatial)
        filters = _checked_filters(x, image, w, b, groups, _Wanted(out, kernel_size, bias), transposed=True)
        require_dtype(x.dtype, _DILATED_DTYPES)
        require(filters.depth >= 1, "empty", "the weight has no output channels")
        axes = zip(
            image.space,
            filters.kernel,
            per_axis(stride, spatial, "stride"),
            _margins(padding, spatial),
            per_axis(dilation, spatial, "dilation"),
            _margins(output_padding, spatial, "output_padding"),
        )
        return image.resized([_spread(image, *axis) for axis in axes], x.dtype, filters.depth * groups)

    rule.__doc__ = doc
    op(f"conv_transpose{spatial}d", flops=_cost(spatial, transposed=True))(rule)


def _spread(image: Image, size: Size, kernel: Size, stride: Size, padding: Size, dilation: Size, extra: Size) -> Size:
    require_window(kernel, stride, dilation)
    # An empty batch never reaches the kernel, which makes the stricter checks. oneDNN lets a result of size 0 through,
    # but whether PyTorch picks it depends on the build and on the number of threads, so that is not relied on.
    runs = image.batch >= 1
    template = "an output padding of {} must be less than the stride, {}, or the dilation, {}"
    require(implies(runs, (extra < stride) | (extra < dilation)), "pad", template, extra, stride, dilation)
    result = transposed_size(size, kernel, stride, 2 * padding, dilation, extra)
    require(result >= ite(runs, 1, 0), "window", "a padding of {} leaves a result of size {}", padding, result)
    return result


_OWN = "Given `out` and `kernel` in place of w, it makes its own weight, and a bias unless `bias=False`."
for _spatial, _space in enumerate(("L", "H, W", "D, H, W"), 1):
    _register_convolution(
        f"conv{_spatial}d",
        _spatial,
        1,
        f"Convolve `[N, C, {_space}]`, where N is optional, with a weight `[out, C / groups, *kernel]` that must fit "
        f"the padded input; `padding` may be `same` or `valid`. {_OWN}",
    )
    _register_transposed(
        _spatial,
        f"The transposed convolution of `[N, C, {_space}]` with a weight `[C, out / groups, *kernel]`: a size becomes "
        f"`(size - 1) * stride - 2 * padding + dilation * (kernel - 1) + output_padding + 1`. {_OWN}",
    )
_register_convolution("dilated_conv2d", 2, 2, "`conv2d` with a dilation of 2 unless one is given.")


def _depthwise_flops(y: Tensor, x: Tensor, **arguments: Any) -> Size:
    return _flops(y, x, spatial=2, transposed=False, groups=image_of(x, 2).channels, **arguments)


@op(flops=_depthwise_flops)
def depthwise_conv2d(
    x: Tensor,
    w: Tensor | None = None,
    b: Tensor | None = None,
    stride: Sizes = (1,),
    padding: Padding = (0,),
    dilation: Sizes = (1,),
    *,
    out: Size | None = None,
    kernel_size: Sizes | None = None,
    bias: bool = True,
) -> Tensor:
    """`conv2d` with a group for each channel, so the weight is `[a multiple of C, 1, *kernel]`. Given `kernel` in place
    of w it makes its own weights, with C output channels unless `out` is given."""
    channels = image_of(x, 2).channels
    wanted = _Wanted(channels if out is None and w is None else out, kernel_size, bias)
    return _convolved(2, x, w, b, stride, padding, dilation, channels, wanted)


@op(flops=no_flops)
def im2col(
    x: Tensor, kernel_size: Sizes, stride: Sizes = (1,), padding: Sizes = (0,), dilation: Sizes = (1,)
) -> Tensor:
    """The windows of a 2-D convolution as the rows of a matrix, `[N * H_out * W_out, C * kH * kW]`."""
    image, kernel = image_of(x, 2), per_axis(kernel_size, 2, "kernel_size")
    require_dtype(x.dtype, (DType.BOOL, *FLOATS, *COMPLEX))
    image.require_filled()
    axes = zip(
        image.space, kernel, per_axis(stride, 2, "stride"), _margins(padding, 2), per_axis(dilation, 2, "dilation")
    )
    windows = product(window_count(size, k, step, margin, margin, gap) for size, k, step, margin, gap in axes)
    return Tensor([image.batch * windows, image.channels * product(kernel)], x.dtype)
