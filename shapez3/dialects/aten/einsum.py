"""Einstein sums, and how PyTorch lays out their results."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from shapez3.dialects.aten.indexing import laid_out
from shapez3.dialects.aten.layouts import ROW_MAJOR, elementwise, row_major
from shapez3.dialects.aten.table import aten, inline
from shapez3.dialects.registry import ArgumentError
from shapez3.shape_rules.contractions import Contraction, contraction
from shapez3.shape_rules.reshaping import permuted, reshaped
from shapez3.symbolic import Size, Truth, all_of, any_of, ite, negate
from shapez3.trace.storage import dense_strides
from shapez3.trace.tensor import Strides, Tensor
from shapez3.trace.tracer import data_symbol, known, refuse


@aten(layout=row_major, is_view=True)
def einsum(equation: str, operands: Sequence[Tensor], *, path: Any = None) -> Any:
    try:
        plan = contraction(equation, [each.shape for each in operands])
    except ArgumentError as error:
        refuse("einsum", "{}", str(error))
    labels = plan.operands[0]
    if len(operands) == 1 and set(labels) == set(plan.result):
        is_diagonal = len(labels) > len(plan.result)
        return NotImplemented if is_diagonal else permuted(operands[0], [labels.index(each) for each in plan.result])
    result = inline("einsum", equation, *operands)
    return laid_out(
        result, ROW_MAJOR if len(operands) == 1 else _pair_strides(plan, operands) if len(operands) == 2 else None
    )


def _pair_strides(plan: Contraction, operands: Sequence[Tensor]) -> Strides | None:
    """Two operands go into a batched matrix product; or into an elementwise one, if no summed axis is long in both."""
    left, right = (dict(zip(labels, each.shape)) for labels, each in zip(plan.operands, operands))
    summed = [label for label in plan.sizes if label not in plan.result]
    if not summed:
        return _elementwise_strides(plan, operands)
    long = [[own.get(label, 1) != 1 for label in plan.result] for own in (left, right)]
    shared = [known(left.get(label, 1) == right.get(label, 1)) for label in plan.result]
    strides = _matrix_strides(plan.shape, long[0], long[1], shared)
    is_elementwise = all_of((left.get(label, 1) == 1) | (right.get(label, 1) == 1) for label in summed)
    if strides is None or known(negate(is_elementwise)):
        return strides
    # There the strides of the summed axes, of size 1, have a say, and those are not followed.
    return tuple(ite(is_elementwise, data_symbol("a stride of the result of `einsum`", 1, None), n) for n in strides)


def _matrix_strides(
    shape: Sequence[Size], left: Sequence[Truth], right: Sequence[Truth], shared: Sequence[bool]
) -> Strides | None:
    """The axes that are long in both operands come first, then those of the left, then all others.

    The last two groups swap places if that puts them in order. An axis of size 1 is among the others, so it has a say.
    """
    axes = range(len(shape))
    if any(a is not False and b is not False and not is_shared for a, b, is_shared in zip(left, right, shared)):
        return None  # an axis may be stretched, which moves it to another group
    batch = [axis for axis in axes if shared[axis]]
    rows = [axis for axis in axes if not shared[axis] and left[axis] is not False]
    columns = [axis for axis in axes if axis not in batch + rows]
    is_other = [True if axis in columns else negate(left[axis]) for axis in axes]
    is_swapped = negate(any_of(left[row] & is_other[axis] for row in rows for axis in axes[row + 1 :]))
    plain, swapped = (dense_strides(tuple(shape), batch + order) for order in (rows + columns, columns + rows))
    if not rows or not columns or rows[-1] < columns[0]:
        return plain
    return tuple(ite(is_swapped, a, b) for a, b in zip(swapped, plain))


def _elementwise_strides(plan: Contraction, operands: Sequence[Tensor]) -> Strides | None:
    aligned = []
    for labels, operand in zip(plan.operands, operands):
        order = [labels.index(label) for label in plan.result if label in labels]
        if len(order) < len(labels):
            return None  # a diagonal
        shape = [operand.shape[labels.index(label)] if label in labels else 1 for label in plan.result]
        aligned.append(reshaped(operand if order == sorted(order) else permuted(operand, order), shape))
    return elementwise(Tensor(plan.shape), aligned)
