"""What strides allow: whether a tensor is contiguous, can be viewed in another shape, or overlaps itself."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from shapez3.symbolic import Size, Truth, all_of, any_of, implies, ite, negate, product, same
from shapez3.trace.storage import dense_strides
from shapez3.trace.tensor import Shape, Strides


def is_contiguous(shape: Shape, strides: Strides, order: Sequence[int] | None = None) -> Truth:
    """Whether it has no gaps and its axes lie in this order, the outermost first; or else row by row."""
    dense = zip(shape, strides, dense_strides(shape, order))
    return _is_empty(shape) | all_of((size == 1) | (stride == wanted) for size, stride, wanted in dense)


def is_expanded(shape: Shape, strides: Strides) -> Truth:
    """Whether several elements plainly lie in one place, so that it cannot be written to."""
    return negate(_is_empty(shape)) & any_of((stride == 0) & (size > 1) for size, stride in zip(shape, strides))


def viewed_strides(shape: Shape, strides: Strides, target: Shape) -> tuple[Truth, Strides]:
    """Where a tensor can be viewed in a shape that holds as many elements, and the view's strides there.

    A new axis may span several old ones only if each of those steps over exactly the next. Axes of size 1 do not count.
    """
    if all(map(same, strides, dense_strides(shape))):
        return True, dense_strides(target)
    fits: Truth = True
    result: list[Size] = []
    for old, new in _groups(shape, target):
        axes = [(shape[n], strides[n]) for n in old if not same(shape[n], 1)]
        sizes = [target[n] for n in new]
        spans = [product(sizes[n + 1 :]) for n in range(len(sizes))]
        fits &= _can_merge(axes, spans[:-1])
        result += [_stride_at(axes, span, n == len(spans) - 1) for n, span in enumerate(spans)]
    return fits | _is_empty(shape), tuple(result)


def _is_empty(shape: Shape) -> Truth:
    return any_of(size == 0 for size in shape)


def _groups(shape: Shape, target: Shape) -> Iterator[tuple[range, range]]:
    """Cuts both shapes into runs of axes, at each place where the two plainly have as many elements on one side."""
    if not shape or not target:
        yield range(len(shape)), range(len(target))
        return
    old_start = new_start = 0
    for old in range(1, len(shape)):
        for new in range(new_start + 1, len(target)):
            before, after = (shape[old_start:old], target[new_start:new]), (shape[old:], target[new:])
            if not same(shape[old - 1], 1) and any(same(product(a), product(b)) for a, b in (before, after)):
                yield range(old_start, old), range(new_start, new)
                old_start, new_start = old, new
                break
    yield range(old_start, len(shape)), range(new_start, len(target))


def _can_merge(axes: Sequence[tuple[Size, Size]], cuts: Sequence[Size]) -> Truth:
    """Each old axis steps over exactly the next whose size is not 1, unless a new axis ends between the two."""
    conditions = []
    for outer, (size, stride) in enumerate(axes):
        between: Truth = size != 1
        for inner in range(outer + 1, len(axes)):
            inner_size, inner_stride = axes[inner]
            is_cut = any_of(cut == product(each for each, _ in axes[inner:]) for cut in cuts)
            conditions.append(implies(between & (inner_size != 1), (stride == inner_size * inner_stride) | is_cut))
            between &= inner_size == 1
    return all_of(conditions)


def _stride_at(axes: Sequence[tuple[Size, Size]], span: Size, is_last: bool) -> Size:
    """The stride of a new axis, one step of which passes over `span` elements of the old axes."""
    if not axes:
        return span
    result: Size = 0
    for n, (size, stride) in enumerate(axes):
        inside = product(each for each, _ in axes[n + 1 :])
        # The innermost old axis that reaches beyond the span decides. The result is exact where the view is possible.
        own = stride if is_last or same(inside, 0) else stride * span // inside
        result = own if n == 0 else ite(size * inside > span, own, result)
    return result
