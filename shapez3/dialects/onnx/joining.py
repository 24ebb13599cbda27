"""Ops that join, cut or pad along axes."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate

from shapez3.dialects.onnx.operands import axes_in, item_in, sizes_in
from shapez3.dialects.onnx.proto import MalformedError
from shapez3.dialects.onnx.rule_table import free, rule
from shapez3.dialects.onnx.runtime import lets_through, no_kernel_if
from shapez3.dialects.promotion import same_dtype
from shapez3.shape_rules.axes import axes_of, axis_of, require_rank
from shapez3.shape_rules.pads import Border, Margins, padded_from_itself, padded_shape, padded_with
from shapez3.shape_rules.reshaping import concatenated
from shapez3.shape_rules.slicing import clamped_span, sliced
from shapez3.shape_rules.views import Span
from shapez3.symbolic import Size, all_of, any_of, ceildiv, implies, ite, maximum, minimum, negate, one_of, same
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Elements, Item, Tensor
from shapez3.trace.tracer import known, refuse, require, settle
from shapez3.trace.walk import current
from shapez3.values.content import has_constant_beyond
from shapez3.values.inputs import require_sizes

_BORDERS: dict[str, Border] = {"reflect": "reflect", "edge": "replicate", "wrap": "circular"}
_LARGEST = (2**31 - 1, 2**63 - 1)


@rule("Concat", flops=free)
def concat(first: Tensor, *others: Tensor, axis: int) -> Tensor:
    same_dtype(first, *others)
    parts, axis = [first, *others], axis_of(axis, first.rank)
    if empty := [each for each in parts if each.rank == first.rank and any(same(size, 0) for size in each.shape)]:
        parts = [each for each in parts if each not in empty or not _is_stack_of_nothing(each, axis)] or parts
        _require_fitting([each for each in empty if each in parts], parts, axis)
    return concatenated(parts, axis)


def _is_stack_of_nothing(x: Tensor, axis: int) -> bool:
    """As a loop of no rounds gives. The spec leaves its other sizes open, and ONNX Runtime does not look at them."""
    return same(x.shape[axis], 0) and any(current().graph.data_symbols_in(size) for size in x.shape)


def _require_fitting(empty: Sequence[Tensor], parts: Sequence[Tensor], axis: int) -> None:
    filled = next((each for each in parts if each not in empty), parts[0])
    for each in empty:
        for n, (size, own) in enumerate(zip(filled.shape, each.shape) if each.rank == filled.rank else ()):
            sizes = (size, own) if parts.index(filled) < parts.index(each) else (own, size)
            hint = lets_through("skips an empty operand")
            require(n == axis or size == own, "concat", "sizes differ on axis {}: {} and {}", n, *sizes, hint=hint)


def _pieces(x: Tensor, axis: int, sizes: Sequence[Size], outputs: int) -> list[Tensor]:
    if len(sizes) != outputs:
        refuse("split", "there are {} sizes for {} outputs", len(sizes), outputs)
    require_sizes(sizes)
    starts: list[Size] = [0, *accumulate(sizes)]
    template = "the sizes {} add up to {}, but the axis has {}"
    require(starts[-1] == x.shape[axis], "split", template, tuple(sizes), starts[-1], x.shape[axis])
    return [sliced(x, {axis: Span(start, size)}) for start, size in zip(starts, sizes)]


@rule("Split", flops=free, moves="result")
def split_by_attribute(x: Tensor, *, axis: int = 0, split: Sequence[Size] = (), outputs: int) -> list[Tensor]:
    axis = axis_of(axis, x.rank)
    if not split:
        whole = x.shape[axis]
        require(whole % outputs == 0, "split", "an axis of {} cannot be cut into {} equal pieces", whole, outputs)
        split = [whole // outputs] * outputs
    return _pieces(x, axis, split, outputs)


@rule("Split", since=13, flops=free, moves="result")
def split(
    x: Tensor, sizes: Tensor | None = None, *, axis: int = 0, num_outputs: int | None = None, outputs: int, opset: int
) -> list[Tensor]:
    if opset >= 18 and (sizes is None) == (num_outputs is None):
        raise MalformedError("it must have either sizes or `num_outputs`")
    if num_outputs is None:
        listed = () if sizes is None else sizes_in(sizes, "the sizes", per_axis=False)
        return split_by_attribute(x, axis=axis, split=listed, outputs=outputs)
    if num_outputs != outputs:
        raise MalformedError(f"it has {outputs} outputs, and `num_outputs` is {num_outputs}")
    axis = axis_of(axis, x.rank)
    whole = x.shape[axis]
    step = whole // outputs if known(whole % outputs == 0) else ceildiv(whole, outputs)
    last = whole - step * (outputs - 1)
    require(last >= 0, "split", "an axis of {} gives fewer than {} pieces of {}", whole, outputs, step)
    return _pieces(x, axis, [*[step] * (outputs - 1), last], outputs)


def _slice(
    x: Tensor, starts: Sequence[Size], ends: Sequence[Size], axes: Sequence[int] | None, steps: Sequence[Size] | None
) -> Tensor:
    axes = range(len(starts)) if axes is None else axes
    steps = [1] * len(starts) if steps is None else steps
    if not len(starts) == len(ends) == len(axes) == len(steps):
        template = "there are {} starts, {} ends, {} axes and {} steps"
        refuse("slice", template, len(starts), len(ends), len(axes), len(steps))
    require_rank(x, 1)
    spans = {}
    for axis, start, end, step in zip(axes_of(axes, x.rank), starts, ends, steps):
        size = x.shape[axis]
        # ONNX Runtime reads the largest integers as "to the end", whichever way the slice runs.
        stop = None if type(end) is int and end in _LARGEST else end
        if (step > 0) is not True:
            if type(end) is not int and has_constant_beyond(end, 2**30):
                stop = ite((step < 0) & one_of(end, _LARGEST), -size - 1, end)
            # Unlike Python's, a backward slice that starts before the axis starts at its first element.
            start = ite(step < 0, maximum(start, -maximum(size, 1)), start)
        span = clamped_span(size, start, stop, step)
        if not (same(span.length, size) and same(step, 1)):
            spans[axis] = span
    return sliced(x, spans) if spans else x


@rule("Slice", flops=free, moves="result")
def slice_by_attributes(x: Tensor, *, starts: list[int], ends: list[int], axes: list[int] | None = None) -> Tensor:
    return _slice(x, starts, ends, axes, None)


@rule("Slice", since=10, flops=free, moves="result")
def slice_by_inputs(
    x: Tensor, starts: Tensor, ends: Tensor, axes: Tensor | None = None, steps: Tensor | None = None
) -> Tensor:
    same_dtype(starts, ends, axes, steps)
    if axes is not None:
        require_rank(axes, 1, 1, "the axes")
    return _slice(
        x,
        sizes_in(starts, "the starts"),
        sizes_in(ends, "the ends"),
        None if axes is None else axes_in(axes),
        None if steps is None else sizes_in(steps, "the steps"),
    )


def _pad(x: Tensor, pads: Sequence[Size], axes: Sequence[int], mode: str, fill: Item) -> Tensor:
    if mode != "constant" and mode not in _BORDERS:
        raise MalformedError(f"`{mode}` is not a padding mode")
    require_rank(x, 1)
    if len(pads) != 2 * len(axes):
        refuse("pad", "there are {} pads for {} axes", len(pads), len(axes))
    pairs = zip(axes_of(axes, x.rank), zip(pads, pads[len(axes) :]))
    margins = {axis: pair for axis, pair in pairs if not same(pair, (0, 0))}
    shape = padded_shape(x.shape, margins)
    for axis, (before, after) in margins.items():
        require(shape[axis] >= 0, "pad", "pads of {} and {} crop more than an axis of {}", before, after, x.shape[axis])
    if mode == "constant":
        return padded_with(x, margins, fill)
    _require_borders(x, margins, mode)
    if known(all_of(each >= 0 for pair in margins.values() for each in pair)):
        return padded_from_itself(x, margins, _BORDERS[mode])
    return Tensor(shape, x.dtype)


def _require_borders(x: Tensor, margins: Margins, mode: str) -> None:
    """A margin is copied from what the negative pads leave of its axis."""
    is_empty = any_of(size == 0 for size in x.shape)
    shape = padded_shape(x.shape, margins)
    works = negate(is_empty)
    if mode == "wrap":
        require(works, "empty", "an empty tensor cannot be wrapped round: {}", x)
    for axis, (before, after) in margins.items():
        size = x.shape[axis]
        template = "an empty axis has nothing to pad by {} and {} with"
        require(implies(is_empty, (size >= 1) | (shape[axis] == 0)), "pad", template, before, after)
        left = settle(size + minimum(before, 0) + minimum(after, 0))
        template = "pads of {} and {} leave nothing of an axis of {} to copy"
        require(implies(works, left >= 1), "pad", template, before, after, size)
        if mode == "reflect":
            template = "reflected pads of {} and {} must be narrower than the axis, which has {}"
            require(implies(works, (before < left) & (after < left)), "pad", template, before, after, left)


@rule("Pad", ignores="value", flops=free)
def pad_by_attributes(x: Tensor, *, pads: list[int], mode: str = "constant") -> Tensor:
    return _pad(x, pads, range(x.rank), mode, None)


@rule("Pad", since=11, flops=free)
def pad(
    x: Tensor, pads: Tensor, value: Tensor | None = None, axes: Tensor | None = None, *, mode: str = "constant"
) -> Tensor:
    same_dtype(x, value)
    if axes is not None:
        no_kernel_if(axes.dtype is DType.I32 and isinstance(axes.content, Elements), "takes no constant `axes` of i32")
    fill = 0 if value is None or mode != "constant" else item_in(value, "the padding value")
    return _pad(x, sizes_in(pads, "the pads"), range(x.rank) if axes is None else axes_in(axes), mode, fill)
