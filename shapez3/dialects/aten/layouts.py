"""How kernels lay out their results, which decides whether a later `.view` is possible.

Only the order of the axes whose size is above 1 has an effect, so that is all that is followed.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeAlias

from shapez3.symbolic import Atom, Expr, Size, Truth, any_of, ite, negate, product, same, substitute
from shapez3.symbolic.evaluation import parts
from shapez3.symbolic.factors import exact_quotient
from shapez3.trace.storage import dense_strides, is_row_major, strides_of
from shapez3.trace.tensor import Shape, Strides, Tensor
from shapez3.trace.tracer import data_symbol, known

ROW_MAJOR: Strides = ()
# Of a result and the op's tensor operands: the result's strides, `ROW_MAJOR`, or None if they are not known.
Layout: TypeAlias = Callable[[Tensor, Sequence[Tensor]], Strides | None]
_MOST_CHOICES = 3


def lay_out(layout: Layout, result: Tensor, inputs: Sequence[Tensor]) -> Callable[[], Strides | None] | None:
    """What `Tensor.strides` is to be."""
    if sum(not same(size, 1) for size in result.shape) <= 1:
        return None
    strides = layout(result, inputs)
    return None if strides is ROW_MAJOR or _is_plain(result.shape, strides) else lambda: strides


def with_strides(result: Tensor, strides: Strides | None) -> Tensor:
    """A copy of a rule's result that has these strides, whatever the rule's layout says."""
    copy = result.derive(content=result.content)
    copy.free, copy.strides = result.free, lambda: dense_strides(result.shape) if strides is ROW_MAJOR else strides
    return copy


def _is_plain(shape: Shape, strides: Strides | None) -> bool:
    pairs = zip(shape, strides or (), dense_strides(shape))
    return strides is not None and all(same(size, 1) or same(a, b) for size, a, b in pairs)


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


def elementwise(result: Tensor, inputs: Sequence[Tensor]) -> Strides | None:
    """The axes lie in the order of the operands', and an earlier operand has the first say."""
    if all(map(is_row_major, inputs)):
        return ROW_MAJOR
    operands = []
    for tensor in inputs:
        if (strides := strides_of(tensor)) is None:
            return None
        own = [0 if same(size, 1) else stride for size, stride in zip(tensor.shape, strides)]
        operands.append((*[0] * (result.rank - tensor.rank), *own))
        if all(map(_is_positive_or_idle, operands[-1], result.shape)) and _is_never_stretched(tensor, result):
            break
    return _by_choices(operands, lambda plain: _ordered(result.shape, plain))


def like_first(result: Tensor, inputs: Sequence[Tensor]) -> Strides | None:
    """As `empty_like` of the first operand."""
    return elementwise(result, inputs[:1]) if inputs[0].rank == result.rank else if_row_major(result, inputs[:1])


def _is_positive_or_idle(stride: Size, size: Size) -> bool:
    return same(size, 1) or not (same(stride, 0) or (isinstance(stride, Expr) and stride.piecewise and stride.low <= 0))


def _is_never_stretched(tensor: Tensor, result: Tensor) -> bool:
    own = (1,) * (result.rank - tensor.rank) + tensor.shape
    return all(same(a, b) or known(a == b) for a, b in zip(own, result.shape))


def _by_choices(
    operands: Sequence[Strides], plain: Callable[[Sequence[Strides]], Strides | None], depth: int = 0
) -> Strides | None:
    """Where strides depend on a condition, as after a reshape that may copy, each side is worked out apart."""
    if (result := plain(operands)) is not None or depth == _MOST_CHOICES:
        return result
    terms = parts(stride for strides in operands for stride in strides)
    choices = [each for each in terms if isinstance(each, Atom) and each.op == "ite"]
    if not choices:
        return None
    condition = choices[-1].args[0]
    sides = []
    for side in (1, 2):
        taken = {each: each.args[side] for each in choices if each.args[0] is condition}
        sides.append(_by_choices([tuple(substitute(n, taken) for n in each) for each in operands], plain, depth + 1))
    if sides[0] is None or sides[1] is None:
        return None
    return tuple(ite(condition, a, b) for a, b in zip(sides[0], sides[1]))


class _NoOrderError(Exception):
    pass


def _comparison(a: Size, b: Size) -> int:
    """Above 0 if the first stride is the greater, wherever both axes are longer than 1."""
    if isinstance(a, int) and isinstance(b, int):
        return a - b
    for sign, (outer, inner) in ((1, (a, b)), (-1, (b, a))):
        quotient = exact_quotient(outer, inner) if isinstance(inner, Expr) else outer // inner
        is_multiple = quotient is not None and same(quotient * inner, outer) and not same(quotient, 1)
        if is_multiple and not (
            isinstance(quotient, Expr) and quotient.atom and quotient.atom.op == "ite" and quotient.low <= 0
        ):
            return sign
    if known(a > b) or known(b > a):
        return 1 if known(a > b) else -1
    raise _NoOrderError


def _ordered(shape: Shape, operands: Sequence[Strides]) -> Strides | None:
    def compare(a: int, b: int) -> int:
        for strides in operands:
            if not (same(strides[a], 0) or same(strides[b], 0)):
                if (order := _comparison(strides[a], strides[b])) == 0:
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


def channels_last_order(rank: int) -> tuple[int, ...]:
    return (0, *range(2, rank), 1)


def is_channels_last(tensor: Tensor) -> Truth | None:
    """Whether kernels take it for channels-last, by its strides. None if those are not known."""
    if tensor.rank not in (4, 5) or is_row_major(tensor):
        return False
    strides = strides_of(tensor)
    if strides is None:
        return None
    shape, least = tensor.shape, strides[1]
    is_so: Truth = (shape[1] == 1) | (least != 0)
    least = ite(shape[1] == 1, 0, least * shape[1])
    for axis in (*range(tensor.rank - 1, 1, -1), 0):
        is_so &= (shape[axis] == 1) | (strides[axis] >= least)
        least = ite(shape[axis] == 1, least, strides[axis] * shape[axis])
    # With one channel or one pixel it is both that and contiguous, and strides that are not followed decide.
    is_both = (shape[1] == 1) | (product(shape[2:]) == 1)
    if is_so is not False and is_both is not False:
        is_so &= negate(is_both) | (data_symbol(f"the layout of `{tensor.name}`", 0, 1) == 1)
    return True if known(is_so) else False if known(negate(is_so)) else is_so


def by_memory_format(count: int = 1) -> Layout:
    """Channels-last if one of the first so many operands is, as for a convolution and its weight; else contiguous."""

    def layout(result: Tensor, inputs: Sequence[Tensor]) -> Strides | None:
        formats = [is_channels_last(each) for each in inputs[:count]]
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
    return tuple(ite(is_last, a, b) for a, b in pairs)
