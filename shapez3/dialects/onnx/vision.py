"""Sampling and rearranging images, and choosing among detections."""

from __future__ import annotations

from collections.abc import Sequence

from shapez3.dialects.onnx.checks import (
    float_dtype,
    integer_list,
    is_input,
    require_positive,
    require_shape,
    require_word,
)
from shapez3.dialects.onnx.operands import item_in, require_single, size_in
from shapez3.dialects.onnx.rule_table import free, per_output, rule
from shapez3.dialects.onnx.runtime import stricter_than_runtime
from shapez3.dialects.promotion import require_dtype, same_dtype
from shapez3.shape_rules.axes import axes_of, require_rank, sizes
from shapez3.shape_rules.indices import require_indices
from shapez3.symbolic import Size, all_of, ceil_log2, ite, maximum, minimum
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Formula, Index, Item, Tensor
from shapez3.trace.tracer import concrete, data_symbol, require
from shapez3.values.content import Probe
from shapez3.values.inputs import require_sizes


@rule("DepthToSpace", flops=free)
def depth_to_space(x: Tensor, *, blocksize: int, mode: str = "DCR") -> Tensor:
    require_word(mode, "DCR CRD", "mode")
    require_positive(blocksize, "blocksize")
    (batch, channels, height, width), area = sizes(x, 4), blocksize**2
    require(channels % area == 0, "channels", "{} channels do not divide into blocks of {}", channels, area)
    return Tensor((batch, channels // area, height * blocksize, width * blocksize), x.dtype)


@rule("SpaceToDepth", flops=free)
def space_to_depth(x: Tensor, *, blocksize: int, mode: str = "DCR") -> Tensor:
    require_word(mode, "DCR CRD", "mode")
    require_positive(blocksize, "blocksize")
    batch, channels, height, width = sizes(x, 4)
    for size in (height, width):
        require(size % blocksize == 0, "window", "an axis of {} does not divide into blocks of {}", size, blocksize)
    return Tensor((batch, channels * blocksize**2, height // blocksize, width // blocksize), x.dtype)


@rule("CenterCropPad", since=18, flops=free)
def center_crop_pad(x: Tensor, shape: Tensor, *, axes: Sequence[int] | None = None) -> Tensor:
    chosen = axes_of(axes, x.rank) if axes else range(x.rank)
    target = dict(zip(chosen, integer_list(shape, len(chosen), "`shape`")))
    with stricter_than_runtime("lets some negative sizes through"):
        require_sizes(list(target.values()))
    return Tensor([target.get(axis, size) for axis, size in enumerate(x.shape)], x.dtype)


@rule("GridSample", since=16, ignores="align_corners", flops=per_output())
def grid_sample(x: Tensor, grid: Tensor, *, mode: str = "nearest", padding_mode: str = "zeros", opset: int) -> Tensor:
    require_word(mode, "nearest linear cubic" if opset >= 20 else "nearest bilinear bicubic", "mode")
    require_word(padding_mode, "zeros border reflection", "padding_mode")
    require_rank(x, *((3, None) if opset >= 20 else (4, 4)))
    float_dtype(grid)
    space = sizes(grid, x.rank, "the grid")[1:-1]
    require_shape(grid, (x.shape[0], *space, len(space)), "the grid")
    require(all_of(size >= 1 for size in x.shape[2:]), "empty", "there is nothing to sample in {}", x)
    return Tensor((*x.shape[:2], *space), x.dtype)


@rule("AffineGrid", since=20, ignores="align_corners", flops=lambda y, *_, **__: 2 * y.numel * (y.shape[-1] + 1))
def affine_grid(theta: Tensor, size: Tensor) -> Tensor:
    (rank,) = sizes(size, 1, "`size`")
    require((rank == 4) | (rank == 5), "rank", "`size` must have 4 or 5 elements, not {}", rank)
    batch, _, *space = integer_list(size, concrete(rank, "the length of `size`"), "`size`")
    require_sizes((batch, *space))
    require_shape(theta, (batch, len(space), len(space) + 1), "`theta`")
    return Tensor((batch, *space, len(space)), float_dtype(theta))


@rule("RoiAlign", since=10, ignores="coordinate_transformation_mode spatial_scale", flops=per_output())
def roi_align(
    x: Tensor,
    rois: Tensor,
    batch_indices: Tensor,
    *,
    output_height: int = 1,
    output_width: int = 1,
    mode: str = "avg",
    sampling_ratio: int = 0,
) -> Tensor:
    require_word(mode.lower(), "avg max", "mode")
    require(sampling_ratio >= 0, "attribute", "`sampling_ratio` must not be negative, but is {}", sampling_ratio)
    require_sizes((output_height, output_width))
    (batch, channels, _, _), count = sizes(x, 4), sizes(rois, 2, "`rois`")[0]
    require_shape(rois, (count, 4), "`rois`")
    require_shape(batch_indices, (count,), "`batch_indices`")
    require_indices(batch_indices, batch, negative=False)
    return Tensor((count, channels, output_height, output_width), float_dtype(x, rois))


@rule("MaxRoiPool", ignores="spatial_scale", flops=per_output())
def max_roi_pool(x: Tensor, rois: Tensor, *, pooled_shape: Sequence[int]) -> Tensor:
    fits = len(pooled_shape) == 2 and min(pooled_shape) >= 1
    require(fits, "attribute", "`pooled_shape` must be two positive sizes, not {}", tuple(pooled_shape))
    (batch, channels, _, _), count = sizes(x, 4), sizes(rois, 2, "`rois`")[0]
    require_shape(rois, (count, 5), "`rois`")
    require((count == 0) | (batch >= 1), "index", "there are {} regions, but no images", count)
    return Tensor((count, channels, *pooled_shape), float_dtype(x, rois))


def _suppression_flops(y: Tensor, boxes: Tensor, scores: Tensor, *rest: object, **attributes: object) -> Size:
    """The sort of each class's scores."""
    return scores.numel * ceil_log2(maximum(boxes.shape[1], 1))


@rule("NonMaxSuppression", since=10, flops=_suppression_flops)
def non_max_suppression(
    boxes: Tensor,
    scores: Tensor,
    most_per_class: Tensor | None = None,
    iou_threshold: Tensor | None = None,
    score_threshold: Tensor | None = None,
    *,
    center_point_box: int = 0,
) -> Tensor:
    require(center_point_box in (0, 1), "attribute", "`center_point_box` must be 0 or 1, not {}", center_point_box)
    require_dtype(same_dtype(boxes, scores, iou_threshold, score_threshold), [DType.F32])
    batch, classes, candidates = sizes(scores, 3, "the tensor of scores")
    require_shape(boxes, (batch, candidates, 4), "the tensor of boxes")
    overlap = iou_threshold and item_in(iou_threshold, "`iou_threshold`")
    if isinstance(overlap, float):
        require(0 <= overlap <= 1, "argument", "`iou_threshold` must be in 0..1, not {}", str(overlap))
    with stricter_than_runtime("reads the first of several"):
        require_single(score_threshold, "`score_threshold`")
    wanted = 0 if most_per_class is None else size_in(most_per_class, "`max_output_boxes_per_class`")
    each = minimum(maximum(wanted, 0), candidates)
    # The best box of a class is always kept, unless its score is too low.
    least = 0 if score_threshold else batch * classes * minimum(each, 1)
    # With boxes that are all apart, the scores alone decide how many pass.
    is_any = score_threshold is not None and boxes is not scores and is_input(boxes) and is_input(scores)
    count = data_symbol(
        f"the number of boxes that are kept of `{boxes.name}`",
        least,
        batch * classes * each,
        key=("kept", boxes, scores, most_per_class, iou_threshold, score_threshold, center_point_box),
        source=(scores.name,) if is_any else None,
    )

    def at(probe: Probe, index: Index) -> Item:
        size = ite(index[1] == 0, batch, ite(index[1] == 1, classes, candidates))
        return data_symbol("an index of a box that is kept", 0, size - 1)

    return Tensor((count, 3), DType.I64, Formula(at))


@rule("ImageDecoder", since=20, flops=free)
def image_decoder(stream: Tensor, *, pixel_format: str = "RGB") -> Tensor:
    require_word(pixel_format, "RGB BGR Grayscale", "pixel_format")
    require_dtype(stream.dtype, [DType.U8])
    require(sizes(stream, 1)[0] >= 1, "empty", "the encoded image is empty")
    space = [
        data_symbol(f"the {side} of the image in `{stream.name}`", 1, None, key=(side, stream))
        for side in ("height", "width")
    ]
    return Tensor((*space, 1 if pixel_format == "Grayscale" else 3), DType.U8)
