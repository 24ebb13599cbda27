"""Resize and Upsample."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial, reduce

from shapez3.dialects.onnx.checks import integer_list, require_shape, require_word
from shapez3.dialects.onnx.external_data import Missing
from shapez3.dialects.onnx.operands import frozen_hint
from shapez3.dialects.onnx.rule_table import per_output, rule
from shapez3.dialects.onnx.runtime import no_kernel_if
from shapez3.dialects.promotion import require_dtype
from shapez3.shape_rules.axes import axes_of, require_rank
from shapez3.symbolic import Size, all_of, implies
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Elements, Item, Tensor
from shapez3.trace.tracer import branch, data_symbol, doubt, refuse, require
from shapez3.trace.walk import current
from shapez3.values.content import Probe
from shapez3.values.float_scaling import scaled_size
from shapez3.values.float_to_int import integer_of, order_of
from shapez3.values.floats import Float, computed
from shapez3.values.inputs import require_sizes

_SAMPLING = "cubic_coeff_a exclude_outside extrapolation_value nearest_mode"


def _is_given(operand: Tensor | None) -> bool:
    """Before opset 13 an input could be left out only by giving an empty tensor."""
    return operand is not None and branch(operand.numel != 0)


def _require_interpolable(mode: str, excess: Sequence[Size], x: Tensor, shape: Sequence[Size], antialias: int) -> None:
    """ONNX Runtime interpolates no image along its batch or its channels, which come second or last."""
    require_word(mode, "nearest linear cubic", "mode")
    kept = [each == 0 for each in excess]
    if mode != "nearest" and x.rank not in ((2, 4) if mode == "cubic" else (2, 3, 4, 5)):
        no_kernel_if(True, f"has no {mode} interpolation of rank {x.rank}")
    elif mode != "nearest" and x.rank >= 4:
        channels_last = x.rank == 4 and kept[3] & (
            mode == "linear" or bool(antialias) or all_of(each >= 0 for each in excess)
        )
        holds = kept[0] & (kept[1] | channels_last)
        template = "{} interpolation must keep the batch and channels: {} to {}"
        require(holds, "resize", template, mode, x, tuple(shape), hint=dict(current().node.froze).get(0))


def _scales_in(scales: Tensor, count: int) -> list[Item]:
    require_dtype(scales.dtype, [DType.F32], "`scales`")
    require_shape(scales, (count,), "`scales`", "rank")
    items = [scales.content and Probe().element(scales, (n,)) for n in range(count)]
    if any(item is None for item in items):
        if isinstance(scales.content, Missing):
            doubt("not-followed", f"the scales are {scales.content.what}", scales.content.hint)
        else:
            hint = "if it is an input, give it a `value`"
            doubt("float-scale", f"the scales in `{scales.name}` are not known", hint)
    return items


def _scaled_by_formula(x: Tensor, axis: int, scale: Float, least: float) -> tuple[Size, Size]:
    """The new size, and the sign of the scale less 1, for a scale that is computed from sizes or is not known."""
    what = f"the size that `{x.name}` is scaled to on axis {axis}"
    size = integer_of(computed("mul", DType.F32, computed("cast", DType.F32, x.shape[axis]), scale), "floor", now=True)
    sign, excess = order_of(scale, 0.0), order_of(scale, 1.0)
    if size is None or sign is None or excess is None:
        if scale is not None:
            doubt("float-scale", f"{what} is computed from a scale that may not be a number")
        return data_symbol(what, 0, None), 0
    require(excess >= 0 if least else sign > 0, "resize", "the scale of axis {} is too small", axis)
    return size, excess


def _scaled(x: Tensor, scales: dict[int, Item], mode: str, antialias: int = 0, least: float = 0) -> Tensor:
    shape = list(x.shape)
    excess: list[Size] = [0] * x.rank  # has the sign of the scale less 1
    for axis, scale in scales.items():
        if type(scale) not in (int, float):
            shape[axis], excess[axis] = _scaled_by_formula(x, axis, scale, least)
        elif not (0 < scale < math.inf and scale >= least):
            refuse("resize", "a scale of {} must be {}", str(scale), "at least 1" if least else "positive")
        elif scale != 1:
            shape[axis], excess[axis] = scaled_size(shape[axis], float(scale), 32), 1 if scale > 1 else -1
    _require_interpolable(mode, excess, x, shape, antialias)
    return Tensor(shape, x.dtype)


def _in_proportion(old: Sequence[Size], bound: Sequence[Size], policy: str) -> list[Size]:
    """Sizes scaled alike until they just fit in the bound, or just cover it."""
    floats = [computed("cast", DType.F32, size) for size in old]
    ratios = [
        1.0 if branch(size == 0) else computed("div", DType.F32, computed("cast", DType.F32, new), own)
        for size, new, own in zip(old, bound, floats)
    ]
    scale = reduce(partial(computed, "min" if policy == "not_larger" else "max", DType.F32), ratios)
    halves_up = (computed("add", DType.F64, computed("mul", DType.F32, scale, own), 0.5) for own in floats)
    found = (integer_of(each, "floor", now=True) for each in halves_up)
    return [data_symbol("a size that keeps an aspect ratio", 0, None) if size is None else size for size in found]


def _sized(x: Tensor, axes: Sequence[int], target: Sequence[Size], mode: str, antialias: int, policy: str) -> Tensor:
    require_word(policy, "stretch not_larger not_smaller", "keep_aspect_ratio_policy")
    require_sizes(target)
    old = [x.shape[axis] for axis in axes]
    for size, new in zip(old, target):
        holds = implies(size == 0, new == 0) & implies(new == 0, size == 0)
        require(holds, "empty", "an axis of {} cannot be resized to {}", size, new)
    if policy != "stretch":
        target = _in_proportion(old, target, policy)
    shape = list(x.shape)
    for axis, size in zip(axes, target):
        shape[axis] = size
    node, cure = current().node, "compute it from a `.shape` without `int()`, and export again"
    hints = (frozen_hint(f"the target of `{node.name}`", new, size, cure) for size, new in zip(x.shape, shape))
    node.froze = tuple((axis, hint) for axis, hint in enumerate(hints) if hint)
    _require_interpolable(mode, [new - size for size, new in zip(x.shape, shape)], x, shape, antialias)
    return Tensor(shape, x.dtype)


@rule("Resize", since=11, ignores=_SAMPLING, flops=per_output())
def resize(
    x: Tensor,
    roi: Tensor | None = None,
    scales: Tensor | None = None,
    sizes: Tensor | None = None,
    *,
    mode: str = "nearest",
    antialias: int = 0,
    axes: Sequence[int] | None = None,
    coordinate_transformation_mode: str = "half_pixel",
    keep_aspect_ratio_policy: str = "stretch",
) -> Tensor:
    require_rank(x, 1)
    chosen = axes_of(axes, x.rank) if axes else range(x.rank)
    if coordinate_transformation_mode == "tf_crop_and_resize":
        require_shape(roi, (2 * len(chosen),), "`roi`", "rank")
    if _is_given(scales) == _is_given(sizes):
        refuse("resize", "exactly one of `scales` and `sizes` must be given")
    if scales is not None and _is_given(scales):
        return _scaled(x, dict(zip(chosen, _scales_in(scales, len(chosen)))), mode, antialias)
    assert sizes is not None
    return _sized(x, chosen, integer_list(sizes, len(chosen), "`sizes`"), mode, antialias, keep_aspect_ratio_policy)


@rule("Resize", since=10, flops=per_output())
def resize_by_scales(x: Tensor, scales: Tensor, *, mode: str = "nearest") -> Tensor:
    return _scaled(x, dict(enumerate(_scales_in(scales, x.rank))), mode)


@rule("Upsample", since=9, flops=per_output())
def upsample(x: Tensor, scales: Tensor, *, mode: str = "nearest") -> Tensor:
    return _scaled(x, dict(enumerate(_scales_in(scales, x.rank))), mode, least=1)


@rule("Upsample", since=7, flops=per_output())
def upsample_by_attribute(x: Tensor, *, scales: Sequence[float], mode: str = "nearest") -> Tensor:
    return upsample(x, Tensor([len(scales)], DType.F32, Elements(scales)), mode=mode)
