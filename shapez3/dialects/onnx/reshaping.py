"""Ops that give the same elements another shape, or repeat them."""

from __future__ import annotations

from collections.abc import Sequence

from shapez3.dialects.onnx.operands import axes_in, sizes_in
from shapez3.dialects.onnx.rule_table import free, rule
from shapez3.dialects.onnx.runtime import lets_through
from shapez3.shape_rules.axes import axes_of, axis_of
from shapez3.shape_rules.broadcasting import broadcast
from shapez3.shape_rules.counting import copies_of, counted_from
from shapez3.shape_rules.reshaping import expanded, permuted, reshaped, resolved_shape, tiled
from shapez3.symbolic import Cond, Expr, Size, any_of, ite, negate, product, same, symbols_in
from shapez3.trace.tensor import Tensor, show_shape
from shapez3.trace.tracer import branch, data_symbol, doubt, refuse, require, settle
from shapez3.trace.walk import current
from shapez3.values.inputs import require_sizes


def _reshaped(x: Tensor, shape: Sequence[Size]) -> Tensor:
    return counted_from(x, reshaped(x, shape))


@rule("Reshape", flops=free, moves="view")
def reshape(x: Tensor, shape: Tensor, *, allowzero: int = 0) -> Tensor:
    target = sizes_in(shape)
    if hidden := _hidden_in(target):
        doubt("reshape", f"the shape that this gives depends on {hidden[0]}", hidden[1])
        return Tensor([_any_size(x, shape, axis, size) for axis, size in enumerate(target)], x.dtype)
    if allowzero:
        is_ambiguous = any_of(size == 0 for size in target) & any_of(size == -1 for size in target)
        template, hint = "with `allowzero`, {} cannot have both a 0 and a -1", lets_through("picks a size for the -1")
        require(negate(is_ambiguous), "reshape", template, tuple(target), hint=hint)
    else:
        for axis, size in enumerate(target):
            if axis >= x.rank:
                require(size != 0, "reshape", "the 0 in {} copies an axis that {} lacks", tuple(target), x)
            elif (copies := size == 0) is not False:
                target[axis] = settle(ite(copies, x.shape[axis], size))
    return _reshaped(x, resolved_shape(x.shape, target, _frozen_hint(x, target)))


def _hidden_in(target: Sequence[Size]) -> tuple[str, str | None] | None:
    """What decides a size that could be anything, -1 included. Forking the path on it would teach nothing."""
    for size in target:
        if isinstance(size, Expr) and size.low < -(2**30):
            for each in current().graph.data_symbols_in(size):
                if each.symbol.low < -(2**30):
                    return each.what, each.hint
    return None


def _any_size(x: Tensor, shape: Tensor, axis: int, size: Size) -> Size:
    if (size >= 1) is True:
        return size
    return data_symbol(f"the size that `{shape.name}` gives axis {axis} of `{x.name}`", 0, None)


def _frozen_hint(x: Tensor, target: Sequence[Size]) -> str | None:
    """An exporter that traces a model writes `int(x.shape[1])` down as the number that it had in the example."""
    kept = 0
    for size in target:
        kept |= getattr(size, "mask", 0)
    lost = [size for size in x.shape if isinstance(size, Expr) and size.mask & ~kept]
    if not lost or not any(type(size) is int and size > 0 for size in target):
        return None
    names = [symbol.name for symbol in symbols_in(*lost) if not symbol.mask & kept and "?" not in symbol.name]
    if not names:
        return None
    has_rest = any(same(size, -1) for size in target)
    given = product(size for size in target if not same(size, -1))
    if has_rest and (same(given, 0) or same(x.numel % given, 0)):
        return None
    said = f"the target {show_shape(target)} does not follow {' or '.join(f'`{name}`' for name in names)}"
    advice = "compute it from `x.shape` without `int()`, and export again with dynamic shapes"
    if has_rest:
        return f"{said} but for its -1; if the export froze a size of the example that it traced, {advice}"
    fits = x.numel == product(target)
    form = fits.args[0] if isinstance(fits, Cond) and fits.op == "eq" else None
    example = f" ({form.atom.name}={-form.constant})" if form is not None and form.atom and form.atom.name else ""
    return f"{said}: the export froze the size of the example that the model was traced with{example}; {advice}"


@rule("Flatten", flops=free, moves="view")
def flatten(x: Tensor, *, axis: int = 1) -> Tensor:
    axis = axis if axis == x.rank else axis_of(axis, x.rank)
    return _reshaped(x, (product(x.shape[:axis]), product(x.shape[axis:])))


@rule("Squeeze", flops=free, moves="view")
def squeeze_by_attribute(x: Tensor, *, axes: Sequence[int] = ()) -> Tensor:
    if not axes:
        return _reshaped(x, [size for size in x.shape if not branch(size == 1)])
    dropped = {axis_of(axis, x.rank) for axis in axes}
    for axis in sorted(dropped):
        require(x.shape[axis] == 1, "squeeze", "axis {} has size {}, and cannot be squeezed", axis, x.shape[axis])
    return _reshaped(x, [size for axis, size in enumerate(x.shape) if axis not in dropped])


@rule("Squeeze", since=13, flops=free, moves="view")
def squeeze(x: Tensor, axes: Tensor | None = None) -> Tensor:
    return squeeze_by_attribute(x, axes=() if axes is None else axes_in(axes))


@rule("Unsqueeze", flops=free, moves="view")
def unsqueeze_by_attribute(x: Tensor, *, axes: Sequence[int]) -> Tensor:
    rank, sizes = x.rank + len(axes), iter(x.shape)
    added = axes_of(axes, rank)
    return _reshaped(x, [1 if axis in added else next(sizes) for axis in range(rank)])


@rule("Unsqueeze", since=13, flops=free, moves="view")
def unsqueeze(x: Tensor, axes: Tensor) -> Tensor:
    return unsqueeze_by_attribute(x, axes=axes_in(axes))


@rule("Transpose", flops=free, moves="view")
def transpose(x: Tensor, *, perm: Sequence[int] | None = None) -> Tensor:
    order = list(range(x.rank))[::-1] if perm is None else perm
    if sorted(order) != list(range(x.rank)):
        refuse("axis", "{} is no permutation of the axes of {}", tuple(order), x)
    return counted_from(x, permuted(x, order))


@rule("Expand", flops=free, moves="view")
def expand(x: Tensor, shape: Tensor) -> Tensor:
    target = sizes_in(shape)
    require_sizes(target)
    full = broadcast(x.shape, target)
    return counted_from(x, expanded(x, full), lambda count: count * copies_of(x.shape, full))


@rule("Tile", flops=free)
def tile(x: Tensor, repeats: Tensor) -> Tensor:
    counts = sizes_in(repeats, "the repeats")
    if len(counts) != x.rank:
        refuse("rank", "there are {} repeats for {}", len(counts), x)
    return tiled(x, counts)
