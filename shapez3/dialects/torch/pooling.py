"""Pooling."""

from __future__ import annotations

from shapez3.dialects.promotion import FLOATS, INEXACT, INTEGERS, require_dtype
from shapez3.dialects.registry import Sizes, op
from shapez3.shape_rules.axes import require_rank
from shapez3.shape_rules.layouts import image_of, per_axis
from shapez3.shape_rules.windows import window_count
from shapez3.symbolic import Size, all_of, any_of, ite
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Tensor
from shapez3.trace.tracer import branch, require
from shapez3.values.inputs import require_sizes


def _per_input_element(y: Tensor, x: Tensor, **arguments: object) -> Size:
    return x.numel


def _pooled(
    x: Tensor, spatial: int, kernel_size: Sizes, stride: Sizes | None, padding: Sizes, dilation: Sizes, ceil_mode: bool
) -> Tensor:
    image = image_of(x, spatial)
    image.require_filled()
    space = []
    for size, kernel, step, margin, gap in zip(
        image.space,
        per_axis(kernel_size, spatial, "kernel_size"),
        per_axis(stride or kernel_size, spatial, "stride"),
        per_axis(padding, spatial, "padding"),
        per_axis(dilation, spatial, "dilation"),
    ):
        space.append(window_count(size, kernel, step, margin, margin, gap, ceil_mode=ceil_mode))
        template = "a padding of {} must be between 0 and half the kernel, {}"
        require((margin >= 0) & (2 * margin <= kernel), "pad", template, margin, kernel)
    return image.resized(space, x.dtype)


def adaptively_pooled(x: Tensor, spatial: int, output_size: Sizes) -> Tensor:
    space = per_axis(output_size, spatial, "output_size")
    require_sizes(space)
    # A result of one position is a mean, which takes more than the kernel does.
    mean = all_of(size == 1 for size in space)
    # With no channel axis, PyTorch takes one size for all the axes, but not a list of them.
    is_odd_rank = (x.rank == spatial and len(output_size) == 1) or x.rank > spatial + 2
    if spatial > 1 and x.layout is None and is_odd_rank and branch(mean):
        return Tensor((*x.shape[:-spatial], *space), require_dtype(x.dtype, INEXACT))
    image = image_of(x, spatial)
    idle = spatial < 3 and any_of(size == 0 for size in (image.batch, image.channels, *space))
    takes = ite(mean, int(x.dtype in INEXACT), ite(idle, 1, int(x.dtype in FLOATS))) == 1
    require(takes, "dtype", "{} cannot be averaged to {}", x.dtype.label, tuple(space))
    filled = all_of(size >= 1 for size in image.space) & (x.rank < 5 or image.channels >= 1)
    require(mean | filled, "empty", "only the batch may be empty in {}", x)
    return image.resized(space, x.dtype)


def _register(spatial: int, space: str) -> None:
    def max_pool(
        x: Tensor,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        padding: Sizes = (0,),
        ceil_mode: bool = False,
        *,
        dilation: Sizes = (1,),
        return_indices: bool = False,
    ) -> Tensor | tuple[Tensor, Tensor]:
        require_dtype(x.dtype, FLOATS if spatial == 1 and not return_indices else (*INTEGERS, *FLOATS))
        y = _pooled(x, spatial, kernel_size, stride, padding, dilation, ceil_mode)
        return (y, Tensor(y.shape, DType.I64, layout=y.layout)) if return_indices else y

    def avg_pool(
        x: Tensor,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        padding: Sizes = (0,),
        ceil_mode: bool = False,
        *,
        count_include_pad: bool = True,
    ) -> Tensor:
        require_dtype(x.dtype, (DType.I64, DType.F32, DType.F64) if spatial == 3 else (DType.I64, *FLOATS))
        if spatial == 3:
            for size, kernel in zip(image_of(x, 3).space, per_axis(kernel_size, 3, "kernel_size")):
                require(size >= kernel, "window", "a window of {} does not fit an axis of {}", kernel, size)
        return _pooled(x, spatial, kernel_size, stride, padding, (1,), ceil_mode)

    def adaptive_avg_pool(x: Tensor, output_size: Sizes) -> Tensor:
        return adaptively_pooled(x, spatial, output_size)

    image = f"`[N, C, {space}]`, where N is optional"
    windows = "The stride is the kernel size unless it is given, and the padding is at most half the kernel."
    max_pool.__doc__ = f"The maximum of each window of {image}. {windows}"
    avg_pool.__doc__ = f"The mean of each window of {image}. {windows}"
    adaptive_avg_pool.__doc__ = f"Average {image}, down or up to the given spatial sizes."
    for rule in (max_pool, avg_pool, adaptive_avg_pool):
        op(f"{rule.__name__}{spatial}d", flops=_per_input_element)(rule)


_register(1, "L")
_register(2, "H, W")
_register(3, "D, H, W")


@op(flops=_per_input_element)
def global_avg_pool(x: Tensor) -> Tensor:
    """The mean over all spatial axes of `[N, C, ...]`, each of which is kept with a size of 1."""
    require_rank(x, 3)
    return adaptively_pooled(x, x.rank - 2, (1,))
