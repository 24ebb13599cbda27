"""Ops that change an image's resolution."""

from __future__ import annotations

import math

from shapez3.dialects.promotion import BOOLS, FLOATS, NUMBERS, require_dtype
from shapez3.dialects.registry import ArgumentError, Fraction, Scalar, Scalars, Sizes, no_flops, op
from shapez3.dialects.torch.pooling import adaptively_pooled
from shapez3.dialects.words import check_word
from shapez3.shape_rules.axes import require_rank
from shapez3.shape_rules.layouts import image_of, per_axis
from shapez3.shape_rules.reshaping import permuted, reshaped
from shapez3.symbolic import Size, any_of, bounds, ceildiv
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Tensor
from shapez3.trace.tracer import MOST_VALUES, branch, concrete, data_symbol, refuse, require
from shapez3.values.float_scaling import scaled_size

# The input elements that go into one result, along each axis, and the number of spatial axes if only one will do.
_MODES: dict[str, tuple[int, int | None]] = {
    "nearest": (0, None),
    "nearest-exact": (0, None),
    "area": (0, None),
    "linear": (2, 1),
    "bilinear": (2, 2),
    "bicubic": (4, 2),
    "trilinear": (2, 3),
}


def _interpolation_flops(y: Tensor, x: Tensor, mode: str, **arguments: object) -> Size:
    taps, spatial = _MODES[mode]
    return x.numel if mode == "area" else 2 * int(taps ** (spatial or 1)) * y.numel


@op(flops=_interpolation_flops)
def interpolate(
    x: Tensor,
    size: Sizes | None = None,
    scale_factor: Scalars | None = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    *,
    antialias: bool = False,
) -> Tensor:
    """Resize the 1 to 3 spatial axes of `[N, C, ...]` to `size`, or to `floor(size * scale_factor)` as float64 rounds
    it. It costs 2 FLOPs for each element that is blended into a result, and none in the nearest modes."""
    check_word(mode, _MODES, "mode of interpolation")
    needed = _MODES[mode][1]
    if align_corners is not None and needed is None:
        raise ArgumentError(f"the mode `{mode}` takes no `align_corners`")
    if antialias and needed != 2:
        raise ArgumentError("only the modes `bilinear` and `bicubic` take `antialias`")
    require_rank(x, (needed or 1) + 2, (needed or 3) + 2)
    spatial = x.rank - 2
    image = image_of(x, spatial)
    if size is not None and scale_factor is None:
        space = per_axis(size, spatial, "size")
    elif size is None and scale_factor is not None:
        space = list(map(_scaled, image.space, per_axis(scale_factor, spatial, "scale_factor")))
    else:
        raise ArgumentError("interpolate takes either `size` or `scale_factor`")
    if mode == "area":
        return adaptively_pooled(x, spatial, space)
    require_dtype(x.dtype, FLOATS if needed in (1, 3) else (DType.U8, *FLOATS))
    image.require_filled()
    for each in space:
        require(each >= 1, "empty", "resizing {} gives {}, which is empty", image.space, tuple(space))
    return image.resized(space, x.dtype)


def _scaled(size: Size, scale: Scalar) -> Size:
    if isinstance(scale, Fraction):
        return _scaled_by_ratio(size, scale)
    if not isinstance(scale, float):
        return size * scale
    if not 0 <= scale < math.inf:
        refuse("argument", "a scale must be finite and not negative, but is {}", str(scale))
    return scaled_size(size, scale, 64) if scale else 0


def _scaled_by_ratio(size: Size, scale: Fraction) -> Size:
    what, hint = "a size scaled by a float that depends on the dims", "give `size` instead"
    if scale.ratio is None:
        return data_symbol(what, 0, None, hint=hint)
    above, below = scale.ratio
    if math.prod(high - low + 1 for low, high in map(bounds, scale.ratio)) <= MOST_VALUES:
        return _scaled(size, concrete(above, "a scale") / concrete(below, "a scale"))
    # Rounding can take one off a product that is whole, and does nothing to the others.
    return data_symbol(
        what, ceildiv(size * above, below) - 1, size * above // below, key=(size, above, below), hint=hint
    )


@op(flops=no_flops)
def pixel_shuffle(x: Tensor, r: Size) -> Tensor:
    """Trade channels for resolution: `[..., C * r * r, H, W]` becomes `[..., C, H * r, W * r]`."""
    planes = _planes(x, r)
    channels, height, width = planes.shape[-3:]
    require(channels % (r * r) == 0, "channels", "{} channels are no multiple of {} squared", channels, r)
    depth = channels // (r * r)
    return _shuffled(x, planes, (depth, r, r, height, width), (0, 3, 1, 4, 2), (depth, height * r, width * r))


@op(flops=no_flops)
def pixel_unshuffle(x: Tensor, r: Size) -> Tensor:
    """Trade resolution for channels: `[..., C, H * r, W * r]` becomes `[..., C * r * r, H, W]`. PyTorch's CPU
    kernel gives an empty tensor back as it is."""
    planes = _planes(x, r)
    channels, height, width = planes.shape[-3:]
    for size in (height, width):
        require(size % r == 0, "divisible", "a spatial size of {} is no multiple of {}", size, r)
    if branch(any_of(size == 0 for size in x.shape)):
        return x
    rows, columns = height // r, width // r
    return _shuffled(x, planes, (channels, rows, r, columns, r), (0, 2, 4, 1, 3), (channels * r * r, rows, columns))


def _planes(x: Tensor, r: Size) -> Tensor:
    """The tensor as `[..., C, H, W]`."""
    require_rank(x, 3)
    require_dtype(x.dtype, BOOLS | NUMBERS)
    require(r >= 1, "argument", "the factor must be positive, not {}", r)
    return permuted(x, image_of(x, 2).order) if x.layout else x


def _shuffled(x: Tensor, planes: Tensor, parted: Sizes, order: tuple[int, ...], merged: Sizes) -> Tensor:
    """Part the last three axes of `planes`, reorder and merge them, and go back to the layout of x."""
    leading, skipped = planes.shape[:-3], planes.rank - 3
    moved = permuted(reshaped(planes, (*leading, *parted)), [*range(skipped), *(skipped + axis for axis in order)])
    y = reshaped(moved, (*leading, *merged))
    if x.layout:
        y = permuted(y, [image_of(x, 2).order.index(axis) for axis in range(x.rank)])
    return Tensor(y.shape, y.dtype, y.content, layout=x.layout, free=y.free)
