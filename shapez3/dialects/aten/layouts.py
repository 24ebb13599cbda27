"""How kernels lay out their results, which decides whether a later `.view` is possible.

Only the order of the axes whose size is above 1 has an effect, so that is all that is followed.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import dropwhile, pairwise
from typing import TypeAlias

from shapez3.shape_rules.views import Compaction, Expansion, Permutation, Reshape, Slice
from shapez3.symbolic import Atom, Expr, Size, Truth, all_of, any_of, implies, ite, negate, same, substitute
from shapez3.symbolic.evaluation import parts
from shapez3.symbolic.factors import exact_quotient
from shapez3.trace.storage import Alias, dense_strides, is_row_major, strides_of
from shapez3.trace.tensor import Shape, Strides, Tensor
from shapez3.trace.tracer import data_symbol, known

ROW_MAJOR: Strides = ()
# Of a result and the op's tensor operands: the result's strides, `ROW_MAJOR`, or None if they are not known.
Layout: TypeAlias = Callable[[Tensor, Sequence[Tensor]], Strides | None]
_MOST_CHOICES = 3


def lay_out(layout: Layout, result: Tensor, inputs: Sequence[Tensor]) -> Callable[[], Strides | None] | None:
    """What `Tensor.strides` is to be."""
    is_vector = sum(not same(size, 1) for size in result.shape) <= 1
    has_format = result.rank in (4, 5)  # kernels tell it by the strides of axes of size 1 too
    if (is_vector and not has_format) or (strides := layout(result, inputs)) is ROW_MAJOR:
        return None
    if is_vector:
        strides = dense_strides(result.shape)
    return None if not has_format and _is_plain(result.shape, strides) else lambda: strides


def with_strides(result: Tensor, strides: Strides | None) -> Tensor:
    """A copy of a rule's result that has these strides, whatever the rule's layout says."""
    copy = result.derive(content=result.content)
    copy.free, copy.strides = result.free, lambda: dense_strides(result.shape) if strides is ROW_MAJOR else strides
    return copy


def _is_plain(shape: Shape, strides: Strides | None) -> bool:
    return strides is not None and _agree(shape, strides, dense_strides(shape))


def _agree(shape: Shape, strides: Strides, others: Strides) -> bool:
    return all(same(size, 1) or same(a, b) for size, a, b in zip(shape, strides, others))


def is_plain(tensor: Tensor) -> bool:
    """Whether it is contiguous at every size."""
    return is_row_major(tensor) or _is_plain(tensor.shape, strides_of(tensor))


def row_major(result: Tensor, inputs: Sequence[Tensor]) -> Strides | None:
    """The kernel's result is contiguous, whatever it is given."""
    return ROW_MAJOR


def not_known(result: Tensor, inputs: Sequence[Tensor]) -> Strides | None:
    return None


def if_row_major(result: Tensor, inputs: Sequence[Tensor]) -> Strides | None:
    """Contiguous operands give a contiguous result. Of others nothing is claimed."""
    return ROW_MAJOR if all(map(is_plain, inputs)) else None


def if_first_is_row_major(result: Tensor, inputs: Sequence[Tensor]) -> Strides | None:
    return if_row_major(result, inputs[:1])


def elementwise(result: Tensor, inputs: Sequence[Tensor]) -> Strides | None:
    """The axes lie in the order of the operands', and an earlier operand has the first say."""
    if all(map(_is_in_order, inputs)):
        return ROW_MAJOR
    voters = list(dropwhile(lambda each: _has_no_say(each, result), inputs))
    if is_row_major(voters[0]) and voters[0].rank == result.rank and _is_whole(voters[0], result) is True:
        return ROW_MAJOR
    strides = _by_first(result, voters)
    return _by_all(result, inputs) if strides is None else strides


def like_first(result: Tensor, inputs: Sequence[Tensor]) -> Strides | None:
    """As `empty_like` of the first operand."""
    return elementwise(result, inputs[:1]) if inputs[0].rank == result.rank else if_row_major(result, inputs[:1])


def in_steps(result: Tensor, inputs: Sequence[Tensor]) -> Strides | None:
    """For a chain of elementwise kernels on one tensor. They keep its order, unless it is expanded."""
    if all(map(_is_in_order, inputs)):
        return ROW_MAJOR
    return _by_first(result, inputs[:1]) if inputs[0].rank == result.rank else None


def _is_in_order(tensor: Tensor) -> bool:
    """Whether it is a row-major tensor that has at most been cut, expanded, or given other axes of size 1."""
    if tensor.rank > 1 and _is_compacted(tensor):
        return False
    while tensor.rank > 1 and not is_row_major(tensor):
        view = tensor.view
        if isinstance(view, Reshape):
            if not same(*(tuple(n for n in each.shape if not same(n, 1)) for each in (tensor, view.source))):
                return False
        elif isinstance(view, Slice):
            if not all(same(span.step, 1) for span in view.spans.values()):
                return False
        elif not isinstance(view, (Alias, Expansion)):
            return False
        tensor = view.source
    return True


def _is_compacted(tensor: Tensor) -> bool:
    """Whether it is from `contiguous`, which hands on a tensor whose axes of size 1 have any strides."""
    return isinstance(tensor.view, Compaction) and not is_row_major(tensor.view.source)


def _has_no_say(tensor: Tensor, result: Tensor) -> bool:
    """A vector orders no two axes, and nor does one value for each channel."""
    long = [axis for axis, size in enumerate(tensor.shape) if not same(size, 1)]
    is_for_channels = long == [0] or (long == [1] and tensor.rank == result.rank)
    return tensor.rank <= 1 or (is_for_channels and is_row_major(tensor) and not _is_compacted(tensor))


def _is_whole(tensor: Tensor, result: Tensor) -> Truth:
    """Where it is not stretched."""
    own = (1,) * (result.rank - tensor.rank) + tensor.shape
    is_so = all_of(same(a, b) or a == b for a, b in zip(own, result.shape))
    return known(is_so) or is_so


def _by_first(result: Tensor, operands: Sequence[Tensor]) -> Strides | None:
    """An operand that steps along every axis decides alone."""
    first = operands[0]
    strides, is_whole = strides_of(first), _is_whole(first, result)
    if strides is None or is_whole is False or (first.rank < result.rank and not all(map(_is_in_order, operands[1:]))):
        return None

    def ordered(choice: Sequence[Strides]) -> Strides | None:
        is_expanded = any(not same(size, 1) and _may_be_zero(step) for size, step in zip(result.shape, choice[0]))
        return None if is_expanded else _ordered(result.shape, choice)

    found = _by_choices(result, [(*[0] * (result.rank - first.rank), *strides)], ordered)
    is_kept = is_whole is True and found is not None and _agree(result.shape, found, strides)
    # The other operands order an axis of size 1 with one that has the same stride.
    agree = (_is_in_order(each) or same(tuple(strides_of(each) or ()), tuple(strides)) for each in operands[1:])
    if is_kept and _has_exact_strides(first) and all(agree):
        return _Exact(strides)
    return _only_where(is_whole, result, found)


def _by_all(result: Tensor, inputs: Sequence[Tensor]) -> Strides | None:
    """Where no operand decides alone, the strides of axes of size 1 count too, and those are not followed."""
    is_followed = all_of(size != 1 for size in result.shape)
    operands = []
    for tensor in inputs:
        if (strides := strides_of(tensor)) is None:
            return None
        if any(map(_may_be_zero, strides)) and any(each.dtype is not tensor.dtype for each in inputs):
            return None  # it may be cast first, to a copy that is not expanded
        own = [0 if same(size, 1) else stride for size, stride in zip(tensor.shape, strides)]
        is_followed &= all_of(size != 1 for size in tensor.shape if not same(size, 1))
        operands.append((*[0] * (result.rank - tensor.rank), *own))

    def ordered(choice: Sequence[Strides]) -> Strides | None:
        is_open = any(_may_be_zero(step) and not same(step, 0) for strides in choice for step in strides)
        return None if is_open else _ordered(result.shape, choice)

    return None if is_followed is False else _only_where(is_followed, result, _by_choices(result, operands, ordered))


def _may_be_zero(stride: Size) -> bool:
    """As that of an expanded axis. A stride that is 0 only in an empty tensor does not count."""
    if isinstance(stride, int):
        return stride == 0
    return stride.low <= 0 and any(atom.op == "ite" for atom in stride.atoms())


def _only_where(condition: Truth, result: Tensor, strides: Strides | None) -> Strides | None:
    return strides if known(condition) else _either(condition, result, strides, None)


def _either(condition: Truth, result: Tensor, *sides: Strides | None) -> Strides | None:
    if all(side is None for side in sides):
        return None
    what = f"a stride of `{result.name}`"
    if_true, if_false = (side or [data_symbol(what, 1, None) for _ in result.shape] for side in sides)
    return tuple(ite(condition, a, b) for a, b in zip(if_true, if_false))


def _by_choices(
    result: Tensor, operands: Sequence[Strides], plain: Callable[[Sequence[Strides]], Strides | None], depth: int = 0
) -> Strides | None:
    """Where strides depend on a condition, as after a reshape that may copy, each side is worked out apart."""
    if (found := plain(operands)) is not None or depth == _MOST_CHOICES:
        return found
    terms = parts(stride for strides in operands for stride in strides)
    of_sizes = set(parts(result.shape))
    choices = [each for each in terms if isinstance(each, Atom) and each.op == "ite" and each not in of_sizes]
    if not choices:
        return None
    condition = choices[-1].args[0]
    sides = []
    for side in (1, 2):
        taken = {each: each.args[side] for each in choices if each.args[0] is condition}
        chosen = [tuple(substitute(n, taken) for n in each) for each in operands]
        sides.append(_by_choices(result, chosen, plain, depth + 1))
    return _either(condition, result, *sides)


class _NoOrderError(Exception):
    pass


def _comparison(a: Size, b: Size, are_long: Truth) -> int:
    """Above 0 if the first stride is the greater, wherever both axes are longer than 1."""
    if isinstance(a, int) and isinstance(b, int):
        return a - b
    for sign, (outer, inner) in ((1, (a, b)), (-1, (b, a))):
        quotient = exact_quotient(outer, inner) if isinstance(inner, Expr) else outer // inner
        if quotient is None or same(quotient, 1) or _may_be_zero(quotient):
            continue
        if same(quotient * inner, outer):
            return sign
    for sign, is_so in ((1, a > b), (-1, b > a)):
        if known(is_so) or known(implies(are_long, is_so)):
            return sign
    raise _NoOrderError


def _ordered(shape: Shape, operands: Sequence[Strides]) -> Strides | None:
    def compare(a: int, b: int) -> int:
        for strides in operands:
            if not (same(strides[a], 0) or same(strides[b], 0)):
                if (order := _comparison(strides[a], strides[b], (shape[a] > 1) & (shape[b] > 1))) == 0:
                    raise _NoOrderError
                return -order
        return 0

    axes = [axis for axis, size in enumerate(shape) if not same(size, 1)]
    try:
        # PyTorch's insertion sort, from the innermost axis out. An axis passes over those that nothing orders it with.
        order = axes[::-1]
        for place in range(1, len(order)):
            moving = place
            for other in reversed(range(place)):
                if (side := compare(order[other], order[moving])) < 0:
                    order[other], order[moving], moving = order[moving], order[other], other
                elif side > 0:
                    break
    except _NoOrderError:
        return None
    return dense_strides(shape, [*(axis for axis in range(len(shape)) if axis not in axes), *order[::-1]])


class _Exact(tuple[Size, ...]):
    """Strides that are the kernel's own on axes of size 1 too."""


def _has_exact_strides(tensor: Tensor) -> bool:
    view = tensor.view
    if isinstance(view, Permutation):
        return view.source.view is None and is_row_major(view.source)
    if isinstance(view, Compaction) and view.order:  # a copy, unless the source is already in that order
        return is_row_major(view.source) or _has_exact_strides(view.source)
    return isinstance(strides_of(tensor), _Exact)


def channels_last_order(rank: int) -> tuple[int, ...]:
    return (0, *range(2, rank), 1)


def _is_in_both_formats(shape: Shape) -> Truth:
    return (shape[1] == 1) | all_of(size == 1 for size in shape[2:])


def is_channels_last(tensor: Tensor, result: Tensor | None = None) -> Truth | None:
    """Whether kernels take it for channels-last, by its strides. None if those are not known.

    If the kernel's result is given, the answer need not be right where that lies alike in both formats.
    """
    if tensor.rank not in (4, 5):
        return False
    shape = tensor.shape
    if is_row_major(tensor):
        # With one channel or one pixel, `contiguous` hands on a tensor that is channels-last.
        if not _is_compacted(tensor):
            return False
        is_both = _is_in_both_formats(shape)
        if result and result.rank == tensor.rank and known(implies(is_both, _is_in_both_formats(result.shape))):
            return False
        return not known(negate(is_both)) and is_both & either_format(tensor)
    strides = strides_of(tensor)
    if strides is None:
        return None
    is_so: Truth = (shape[1] == 1) | (strides[1] != 0)
    is_sure = _has_exact_strides(tensor) and negate(_is_in_both_formats(shape))
    least = ite(shape[1] == 1, 0, strides[1] * shape[1])
    for axis in (*range(tensor.rank - 1, 1, -1), 0):
        is_so &= (shape[axis] == 1) | (strides[axis] >= least)
        least = ite(shape[axis] == 1, least, strides[axis] * shape[axis])
    # The stride of an axis of size 1 can rule it out, as that which a reshape gives to a batch of 1 does.
    order = channels_last_order(tensor.rank)
    is_sure &= all_of(strides[outer] >= strides[inner] * shape[inner] for outer, inner in pairwise(order))
    is_sure |= all_of(size != 1 for size in shape)
    if is_so is not False and not known(is_sure):
        is_so &= is_sure | either_format(tensor)
    return True if known(is_so) else False if known(negate(is_so)) else is_so


def either_format(tensor: Tensor) -> Truth:
    """Stands for whether it is channels-last, where that is not followed."""
    return data_symbol(f"the layout of `{tensor.name}`", 0, 1) == 1


def by_memory_format(count: int = 1) -> Layout:
    """Channels-last if one of the first so many operands is, as for a convolution and its weight; else contiguous."""

    def layout(result: Tensor, inputs: Sequence[Tensor]) -> Strides | None:
        formats = [is_channels_last(each, result) for each in inputs[:count]]
        if any(each is None for each in formats) or (
            result.rank not in (4, 5) and not all(map(is_plain, inputs[:count]))
        ):
            return None
        return in_format(result, any_of(each for each in formats if each is not None))

    return layout


def in_format(result: Tensor, is_last: Truth) -> Strides:
    if is_last is False or result.rank not in (4, 5):
        return ROW_MAJOR
    pairs = zip(dense_strides(result.shape, channels_last_order(result.rank)), dense_strides(result.shape))
    return _Exact(ite(is_last, a, b) for a, b in pairs)
