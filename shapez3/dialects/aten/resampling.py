"""Ops that change the resolution of an image, sample it on a grid, or shuffle its channels."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

from shapez3.dialects.aten.images import as_image, as_suggested
from shapez3.dialects.aten.layouts import row_major
from shapez3.dialects.aten.table import aten, count_flops, inline
from shapez3.dialects.promotion import BOOLS, FLOATS, NUMBERS, require_dtype, same_dtype
from shapez3.dialects.registry import Fraction, Scalar, Scalars, Sizes
from shapez3.dialects.torch.norms import require_channel_groups
from shapez3.shape_rules.axes import agreed, agreed_shape, require_rank
from shapez3.shape_rules.elements import has_elements, like
from shapez3.shape_rules.layouts import image_of
from shapez3.symbolic import Size
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Tensor
from shapez3.trace.tracer import data_symbol, limit, refuse
from shapez3.values.float_scaling import scaled_size
from shapez3.values.float_to_int import integer_of
from shapez3.values.floats import computed

# The mode of `interpolate` that makes the same checks, and the number of spatial axes.
_UPSAMPLINGS = {
    **{f"upsample_nearest{n}d": ("nearest", n) for n in (1, 2, 3)},
    **{f"_upsample_nearest_exact{n}d": ("nearest-exact", n) for n in (1, 2, 3)},
    "upsample_linear1d": ("linear", 1),
    "upsample_bilinear2d": ("bilinear", 2),
    "upsample_bicubic2d": ("bicubic", 2),
    "upsample_trilinear3d": ("trilinear", 3),
    "_upsample_bilinear2d_aa": ("bilinear", 2),
    "_upsample_bicubic2d_aa": ("bicubic", 2),
    "_upsample_lanczos2d_aa": ("bicubic", 2),
}


def _scaled(size: Size, scale: Scalar) -> Size:
    """The product in float64, cut to an integer."""
    if isinstance(scale, float):
        if not 0 < scale < math.inf:
            refuse("argument", "a scale must be finite and positive, but is {}", str(scale))
        return scaled_size(size, scale, 64)
    if not isinstance(scale, Fraction):
        return size * scale
    scaled = integer_of(computed("mul", DType.F64, computed("cast", DType.F64, size), scale.real), "trunc", now=True)
    what = "a size scaled by a float that is not followed"
    return data_symbol(what, None, None, hint="give `size` instead") if scaled is None else scaled


def _register_upsampling(name: str, mode: str, spatial: int) -> None:
    @aten(name, layout=as_suggested)
    def to_size(x: Tensor, size: Sizes, *options: Any) -> Any:
        require_rank(x, spatial + 2, spatial + 2)
        if len(size) != spatial:
            refuse("rank", "`size` has {} values for {} spatial axes", len(size), spatial)
        return inline("interpolate", x, size, mode=mode)

    @aten(f"{name}.vec", layout=as_suggested)
    def to_size_or_by_scale(x: Tensor, size: Sizes | None, *options: Any) -> Any:
        scales: Scalars | None = options[-1]
        if size is not None and scales is None:
            return to_size(x, size)
        if size is not None or scales is None or len(scales) != x.rank - 2:
            refuse("argument", "resizing {} takes either a size or a scale for each spatial axis", x)
        return to_size(x, list(map(_scaled, x.shape[2:], scales)))


for _name, (_mode, _spatial) in _UPSAMPLINGS.items():
    _register_upsampling(_name, _mode, _spatial)


@aten(layout=as_image(2))
def pixel_shuffle(x: Tensor, factor: Size) -> Any:
    return _copy(inline("pixel_shuffle", x, factor))


@aten(layout=as_image(2))
def pixel_unshuffle(x: Tensor, factor: Size) -> Any:
    return _copy(inline("pixel_unshuffle", x, factor))


def _copy(x: Tensor) -> Tensor:
    return like(x, content=x.content)


@aten(layout=as_suggested)
def channel_shuffle(x: Tensor, groups: Size) -> Tensor:
    require_rank(x, 3)
    require_channel_groups(x.shape[1], groups)
    return like(x, require_dtype(x.dtype, BOOLS | NUMBERS))


def _sampled(least: int, most: int, x: Tensor, grid: Tensor, interpolation: int, *options: Any) -> Tensor:
    require_rank(x, least, most)
    require_rank(grid, x.rank, x.rank, "the grid")
    image = image_of(x, x.rank - 2)
    batch = agreed(image.batch, grid.shape[0], "batch", "the input has a batch of {}, but the grid one of {}")
    agreed(grid.shape[-1], x.rank - 2, "shape", "the grid holds {} coordinates for {} spatial axes")
    image.require_space()
    limit(interpolation in (0, 1) or (interpolation == 2 and x.rank == 4), "not-followed", "this mode is not followed")
    result = Tensor((batch, image.channels, *grid.shape[1:-1]), x.dtype)
    if x.dtype not in FLOATS or grid.dtype is not x.dtype:
        limit(result.numel >= 1, "not-followed", "the dtypes may not be looked at, as the result may be empty")
    require_dtype(same_dtype(x, grid), FLOATS)
    count_flops(lambda: 2 * (2, 0, 4)[interpolation] ** (x.rank - 2) * result.numel)
    return result


for _name, _ranks in {"grid_sampler": (4, 5), "grid_sampler_2d": (4, 4), "grid_sampler_3d": (5, 5)}.items():
    aten(_name, layout=row_major)(partial(_sampled, *_ranks))


@aten(layout=row_major)
def affine_grid_generator(theta: Tensor, size: Sizes, align_corners: bool) -> Tensor:
    if len(size) not in (4, 5):
        refuse("rank", "an affine grid is for a size of 4 or 5 axes, not {}", tuple(size))
    spatial = len(size) - 2
    limit(has_elements((size[0], *size[2:])), "not-followed", "an affine grid may be empty")
    agreed_shape(theta.shape, (size[0], spatial, spatial + 1), "shape", "`theta` and the matrices that the size needs")
    result = Tensor((size[0], *size[2:], spatial), require_dtype(theta.dtype, FLOATS))
    count_flops(lambda: 2 * result.numel * (spatial + 1))
    return result
