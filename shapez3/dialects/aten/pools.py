"""Pools, and the op that undoes a max pool."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from shapez3.dialects.aten.images import as_image
from shapez3.dialects.aten.layouts import ROW_MAJOR, is_channels_last, row_major
from shapez3.dialects.aten.table import aten, count_flops, inline
from shapez3.dialects.promotion import FLOATS, require_dtype, same_dtype
from shapez3.dialects.registry import Sizes
from shapez3.shape_rules.axes import agreed_shape, sizes
from shapez3.shape_rules.indices import require_indices
from shapez3.shape_rules.layouts import image_of, per_axis
from shapez3.shape_rules.windows import extent
from shapez3.symbolic import Size, all_of, minimum, negate, product, same
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Formula, Shape, Strides, Tensor
from shapez3.trace.tracer import data_symbol, doubt, limit, refuse, require
from shapez3.values.content import flat_index
from shapez3.values.inputs import require_sizes


def _require_one_each(values: Sizes, spatial: int, what: str) -> None:
    if len(values) != spatial:
        refuse("rank", "`{}` has {} values for {} spatial axes", what, len(values), spatial)


def _require_channels_first(x: Tensor) -> None:
    """The kernel takes a volume with no batch axis for a batch of images, and has no form for those channels-last."""
    if (is_last := is_channels_last(x)) is None:
        doubt("not-followed", "a volume whose strides are not known is pooled", "call `.contiguous()` first")
    else:
        template = "{} has no batch axis, and lies in memory as channels-last images do"
        require(negate(is_last), "layout", template, x, hint="call `.contiguous()` first")


def _with_indices(pooled: Tensor, last: Size) -> tuple[Tensor, Tensor]:
    """Indices count the positions of one channel, row by row. No window reaches beyond the last."""
    content = Formula(lambda probe, index: data_symbol("the position of a maximum", 0, last))
    return pooled, Tensor(pooled.shape, DType.I64, content)


def _last_position(space: Shape, counts: Shape, *window: Sizes) -> Size:
    axes = zip(space, counts, *(per_axis(each, len(space), "the window") for each in window))
    ends = [minimum(size, (n - 1) * step - margin + extent(k, gap)) - 1 for size, n, k, step, margin, gap in axes]
    return flat_index(tuple(ends), space)


def _register(spatial: int) -> None:
    # In three dimensions, only the plain max pool keeps channels last.
    layout = row_major if spatial == 3 else as_image(spatial)

    def as_averaged(result: Tensor, inputs: Sequence[Tensor]) -> Strides | None:
        return ROW_MAJOR if spatial == 1 and same(result.shape[-1], 1) else layout(result, inputs)

    @aten(f"max_pool{spatial}d", layout=as_image(spatial))
    def max_pool(
        x: Tensor,
        kernel: Sizes,
        stride: Sizes = (),
        padding: Sizes = (0,),
        dilation: Sizes = (1,),
        ceil_mode: bool = False,
        *,
        return_indices: bool = False,
    ) -> Any:
        if spatial == 3 and x.rank == 4:
            _require_channels_first(x)
        options = {"dilation": dilation, "return_indices": return_indices}
        return inline(f"max_pool{spatial}d", x, kernel, stride or None, padding, ceil_mode, **options)

    @aten(f"max_pool{spatial}d_with_indices", layout=as_image(spatial))
    def max_pool_with_indices(
        x: Tensor,
        kernel: Sizes,
        stride: Sizes = (),
        padding: Sizes = (0,),
        dilation: Sizes = (1,),
        ceil_mode: bool = False,
    ) -> tuple[Tensor, Tensor]:
        pooled, _ = max_pool(x, kernel, stride, padding, dilation, ceil_mode, return_indices=True)
        window = kernel, stride or kernel, padding, dilation
        # A dilated window may lie wholly in the padding, and its index is then of no position.
        if not all(same(gap, 1) for gap in dilation) and not all(same(margin, 0) for margin in padding):
            return pooled, Tensor(pooled.shape, DType.I64)
        return _with_indices(pooled, _last_position(x.shape[-spatial:], pooled.shape[-spatial:], *window))

    @aten(f"avg_pool{spatial}d", layout=layout)
    def avg_pool(
        x: Tensor,
        kernel: Sizes,
        stride: Sizes = (),
        padding: Sizes = (0,),
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        divisor: Size | None = None,
    ) -> Any:
        require(divisor is None or divisor != 0, "argument", "the divisor must not be 0")
        return inline(f"avg_pool{spatial}d", x, kernel, stride or None, padding, ceil_mode)

    @aten(f"adaptive_avg_pool{spatial}d", layout=as_averaged)
    def adaptive_avg_pool(x: Tensor, size: Sizes) -> Any:
        _require_one_each(size, spatial, "output_size")
        return inline(f"adaptive_avg_pool{spatial}d", x, size[:1] if all(same(n, 1) for n in size) else size)

    @aten(f"adaptive_max_pool{spatial}d", layout=layout)
    def adaptive_max_pool(x: Tensor, size: Sizes) -> tuple[Tensor, Tensor]:
        image = image_of(x, spatial)
        _require_one_each(size, spatial, "output_size")
        image.require_space()
        # With no batch axis, the channels are taken for one.
        if x.rank == spatial + 2:
            image.require_filled()
        require_sizes(size)
        count_flops(lambda: x.numel)
        return _with_indices(image.resized(size, require_dtype(x.dtype, FLOATS)), product(image.space) - 1)

    @aten(f"fractional_max_pool{spatial}d", layout=row_major)
    def fractional_max_pool(x: Tensor, kernel: Sizes, size: Sizes, samples: Tensor) -> tuple[Tensor, Tensor]:
        image = image_of(x, spatial)
        _require_one_each(kernel, spatial, "kernel_size")
        _require_one_each(size, spatial, "output_size")
        require(all_of(each >= 1 for each in x.shape[1:]), "empty", "only the batch may be empty in {}", x)
        is_usual = all_of(each >= 1 for each in (*kernel, *size, image.channels))
        limit(is_usual, "not-followed", "a fractional pool may have an empty input, kernel or result")
        for own, window, count in zip(image.space, kernel, size):
            template = "{} windows of {} do not fit an axis of {}"
            require(count + window - 1 + (spatial == 3) <= own, "window", template, count, window, own)
        batch, *rest = sizes(samples, 3, "the random samples")
        require(batch >= image.batch, "batch", "there are random samples for {} of {} images", batch, image.batch)
        agreed_shape(rest, (image.channels, spatial), "shape", "the random samples of an image and those that it needs")
        count_flops(lambda: x.numel)
        dtype = require_dtype(same_dtype(x, samples), FLOATS)
        return _with_indices(image.resized(size, dtype), product(image.space) - 1)

    @aten(f"max_unpool{spatial}d", layout=layout)
    def max_unpool(x: Tensor, indices: Tensor, size: Sizes, stride: Sizes = (1,), padding: Sizes = ()) -> Tensor:
        image = image_of(x, spatial)
        _require_one_each(size, spatial, "output_size")
        require_dtype(indices.dtype, (DType.I64,), "the indices")
        agreed_shape(x.shape, indices.shape, "index-shape", "the input and the indices")
        require(all_of(each >= 1 for each in x.shape[1:]), "empty", "only the batch may be empty in {}", x)
        require(all_of(each >= 1 for each in stride), "window", "strides must be positive, not {}", tuple(stride))
        require_sizes(size)
        limit(all_of(each >= 1 for each in size), "not-followed", "the result of an unpooling may be empty")
        require_indices(indices, product(size), negative=False)
        return image.resized(size, require_dtype(x.dtype, FLOATS))


for _spatial in (1, 2, 3):
    _register(_spatial)
