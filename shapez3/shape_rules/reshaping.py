"""Moving elements about: reshape, permute, concatenate, expand."""

from __future__ import annotations

from collections.abc import Sequence

from shapez3.shape_rules.axes import agreed, replaced
from shapez3.shape_rules.views import Expansion, Permutation, Reshape
from shapez3.symbolic import Expr, Size, all_of, any_of, product, same
from shapez3.trace.tensor import Elements, Index, Item, Shape, Tensor, View
from shapez3.trace.tracer import branch, refuse, require
from shapez3.values.content import Probe, derived, rearranged
from shapez3.values.inputs import require_sizes
from shapez3.values.operators import either


def resolved_shape(source: Shape, target: Sequence[Size], hint: str | None = None) -> Shape:
    """The target of a reshape with its -1 worked out, checked against the number of elements."""
    inferred = [axis for axis, size in enumerate(target) if branch(size == -1)]
    if len(inferred) > 1:
        refuse("reshape", "only one size of {} may be -1", tuple(target))
    given = [size for axis, size in enumerate(target) if axis not in inferred]
    require_sizes(given)
    common, have, want = _cancelled(source, given)
    template = "cannot reshape {} to {}: {} elements "
    if not inferred:
        fits = any_of((*(size == 0 for size in common), have == want))
        template += "are not {}"
        require(fits, "reshape", template, source, tuple(target), product(source), product(given), hint=hint)
        return tuple(target)
    nonempty = all_of(size != 0 for size in given)
    require(nonempty, "reshape", "-1 beside a size of 0 could be anything, in {}", tuple(target))
    template += "are no multiple of {}"
    require(have % want == 0, "reshape", template, source, tuple(target), product(source), product(given), hint=hint)
    return replaced(target, inferred[0], have // want)


def _cancelled(source: Sequence[Size], target: Sequence[Size]) -> tuple[list[Size], Size, Size]:
    """The symbolic sizes that both have, and the product of what is left of each: a smaller problem for the solver."""
    common: list[Size] = []
    left, right = [], list(target)
    for size in source:
        twin = next((n for n, other in enumerate(right) if other is size), None) if isinstance(size, Expr) else None
        if twin is None:
            left.append(size)
        else:
            common.append(right.pop(twin))
    return common, product(left), product(right)


def view_of(x: Tensor, shape: Shape, view: View) -> Tensor:
    """A tensor whose elements are those of x that the view picks."""
    result = x.derive(shape, content=rearranged(shape, x, view.source_index))
    result.view = view
    return result


def reshaped(x: Tensor, shape: Sequence[Size]) -> Tensor:
    """The same elements in the same order, in a shape that is known to hold as many."""
    shape = tuple(shape)
    if isinstance(x.content, Elements) and all(type(size) is int for size in shape):
        result = x.derive(shape, content=x.content)
        result.view = Reshape(x, shape)
    else:
        result = view_of(x, shape, Reshape(x, shape))
    result.free = x.free
    return result


def permuted(x: Tensor, order: Sequence[int]) -> Tensor:
    """Axis n of the result is axis `order[n]` of x. The order must be a permutation, counted from the front."""
    result = view_of(x, tuple(x.shape[axis] for axis in order), Permutation(x, order))
    result.layout = "".join(x.layout[axis] for axis in order) if x.layout and len(x.layout) == x.rank else None
    result.free = x.free
    return result


def expanded(x: Tensor, shape: Shape) -> Tensor:
    """A tensor stretched to a shape that it is known to broadcast to."""
    result = view_of(x, shape, Expansion(x, shape))
    result.layout = x.layout if len(shape) == x.rank else None
    return result


def tiled(x: Tensor, repeats: Sequence[Size]) -> Tensor:
    """Whole copies of a tensor side by side, with a count for each of its axes."""
    for count in repeats:
        require(count >= 0, "negative-size", "a number of repeats is negative: {}", count)
    shape = tuple(size * count for size, count in zip(x.shape, repeats))

    def source(index: Index) -> Index:
        return tuple(i if same(count, 1) else i % size for i, size, count in zip(index, x.shape, repeats))

    return Tensor(shape, x.dtype, rearranged(shape, x, source), layout=x.layout)


def concatenated(parts: Sequence[Tensor], axis: int) -> Tensor:
    """Tensors of one dtype joined along an axis, which is counted from the front."""
    first = parts[0]
    sizes = list(first.shape)
    for part in parts[1:]:
        if part.rank != first.rank:
            refuse("concat", "ranks differ: {} and {}", first, part)
        sizes = [
            size + own if n == axis else agreed(size, own, "concat", "sizes differ on axis {}: {} and {}", n)
            for n, (size, own) in enumerate(zip(sizes, part.shape))
        ]
    shape = tuple(sizes)

    def at(probe: Probe, index: Index) -> Item:
        start: Size = 0
        choices = []
        for part in parts:
            inside = index[axis] < start + part.shape[axis]
            if inside is not False:
                choices.append((inside, probe.element(part, replaced(index, axis, index[axis] - start))))
            if inside is True:
                break
            start += part.shape[axis]
        result = choices.pop()[1] if choices else 0
        for inside, item in reversed(choices):
            result = either(first.dtype, inside, item, result)
        return result

    tracked = [part.content is not None for part in parts]
    followed = any(tracked) if first.dtype.is_discrete else all(tracked)
    return Tensor(shape, first.dtype, derived(shape, first.dtype, parts, at) if followed else None, layout=first.layout)
