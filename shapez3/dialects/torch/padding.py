"""Ops that add margins."""

from __future__ import annotations

from shapez3.dialects.promotion import NUMBERS, require_dtype
from shapez3.dialects.registry import ArgumentError, Scalar, Sizes, no_flops, op
from shapez3.dialects.torch.scalars import number_of
from shapez3.dialects.words import check_word
from shapez3.shape_rules.axes import axis_of, require_rank
from shapez3.shape_rules.filling import require_storable
from shapez3.shape_rules.pads import Border, Margins, padded_from_itself, padded_shape, padded_with
from shapez3.shape_rules.slicing import clamped_span
from shapez3.symbolic import Size, all_of, any_of, implies, maximum, minimum, same
from shapez3.trace.tensor import Shape, Tensor
from shapez3.trace.tracer import known, refuse, require
from shapez3.values.mapping import stored

_TOO_SHORT = "pads of {} and {} leave nothing of an axis of {}"


@op(flops=no_flops)
def pad(x: Tensor, pad: Sizes, mode: str = "constant", value: Scalar | None = None) -> Tensor:
    """Add margins, listed as before and after from the last axis backwards; a negative one crops. The modes `reflect`
    (narrower than the axis), `replicate` and `circular` (no wider than it) pad all but one or two leading axes."""
    check_word(mode, ("constant", "reflect", "replicate", "circular"), "padding mode")
    if len(pad) % 2:
        raise ArgumentError("`pad` lists a pair for each axis: [last_before, last_after, ...]")
    count = len(pad) // 2
    require_rank(x, count)
    margins = {x.rank - 1 - n: (pad[2 * n], pad[2 * n + 1]) for n in range(count)}
    if mode == "constant":
        return _constant_pad(x, margins, 0 if value is None else value)
    if not (value is None or same(value, 0) or (isinstance(value, float) and value == 0)):
        raise ArgumentError(f"the mode `{mode}` takes no `value`")
    if not 1 <= count <= 3:
        refuse("rank", "the mode `{}` pads 1 to 3 axes, not {}", mode, count)
    require_rank(x, count + 1, count + 2)
    if mode == "circular":
        return _circular_pad(x, margins)
    return _edge_pad(x, margins, "reflect" if mode == "reflect" else "replicate")


def _constant_pad(x: Tensor, margins: Margins, value: Scalar) -> Tensor:
    for axis, (before, after) in margins.items():
        _require_crop(x.shape[axis], before, after)
    require_storable(value, x.dtype, unless=all_of(each <= 0 for pair in margins.values() for each in pair))
    return padded_with(x, margins, stored(number_of(value), x.dtype))


def _require_crop(size: Size, before: Size, after: Size) -> None:
    left = size + minimum(before, 0) + minimum(after, 0)
    require(left >= 0, "pad", "pads of {} and {} crop more than an axis of {}", before, after, size)


def _edge_pad(x: Tensor, margins: Margins, border: Border) -> Tensor:
    require_dtype(x.dtype, NUMBERS)
    for size in x.shape[-len(margins) - 1 :]:
        require(size >= 1, "empty", "only the batch may be empty in {}", x)
    shape = padded_shape(x.shape, margins)
    for axis, (before, after) in margins.items():
        size = x.shape[axis]
        if border == "reflect":
            template = "reflected pads of {} and {} must be narrower than the axis, which has {}"
            require((before < size) & (after < size), "pad", template, before, after, size)
        require(shape[axis] >= 0, "pad", _TOO_SHORT, before, after, size)
    left = any_of(shape[axis] >= 1 for axis in margins)
    if border == "reflect" and len(margins) == 2:  # this one kernel makes the check only when it has work to do
        left |= any_of(size == 0 for size in x.shape)
    require(left, "pad", "the pads leave nothing of {}", x)
    return padded_from_itself(x, margins, border)


def _circular_pad(x: Tensor, margins: Margins) -> Tensor:
    for axis, (before, after) in margins.items():
        size = x.shape[axis]
        template = "circular pads of {} and {} must be no wider than the axis, which has {}"
        require((before <= size) & (after <= size), "pad", template, before, after, size)
        require(size + before + after >= 0, "pad", _TOO_SHORT, before, after, size)
    if known(all_of(each >= 0 for pair in margins.values() for each in pair)):
        return padded_from_itself(x, margins, "circular")
    shape = padded_shape(x.shape, margins)
    for axis, (before, after) in margins.items():
        _require_wrap(shape, axis, x.shape[axis], before, after)
    return Tensor(shape, x.dtype, layout=x.layout)


def _require_wrap(shape: Shape, axis: int, size: Size, before: Size, after: Size) -> None:
    """PyTorch copies a slice of the input into the result, then fills each margin with a slice of the result."""
    template = "circular pads of {} and {} crop what they would wrap round, in an axis of {}"
    full, start, end = shape[axis], maximum(before, 0), shape[axis] - maximum(after, 0)
    # It sees that two slices overlap only where each is one stretch of memory.
    sees_overlap = all_of(size == 1 for size in shape[:axis]) & all_of(size >= 1 for size in shape)
    kept = clamped_span(size, maximum(-before, 0), size - maximum(-after, 0)).length
    require((kept == clamped_span(full, start, end).length) | (kept == 1), "pad", template, before, after, size)
    for width, target, source in (
        (before, clamped_span(full, 0, before), clamped_span(full, end - before, end)),
        (after, clamped_span(full, full - after, full), clamped_span(full, start, start + after)),
    ):
        alike = source.length == target.length
        apart = (source.first >= target.first + target.length) | (target.first >= source.first + source.length)
        safe = implies(sees_overlap, apart | (alike & (source.first == target.first)))
        require(implies(width >= 1, (alike | (source.length == 1)) & safe), "pad", template, before, after, size)


@op(flops=no_flops)
def pad_to_match(x: Tensor, reference: Tensor, axis: int) -> Tensor:
    """Add zeros at the end of an axis, up to the size that `reference`, of the same rank, has there."""
    require_rank(reference, x.rank, x.rank, "the reference")
    axis = axis_of(axis, x.rank)
    size, wanted = x.shape[axis], reference.shape[axis]
    require(size <= wanted, "pad", "an axis of {} cannot be padded to {}", size, wanted)
    return padded_with(x, {axis: (0, wanted - size)}, 0)
