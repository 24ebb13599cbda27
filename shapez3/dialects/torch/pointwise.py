"""What the ops whose operands broadcast have in common."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from shapez3.dialects.registry import ArgumentError, Operand
from shapez3.dialects.torch.scalars import number_of
from shapez3.shape_rules.broadcasting import broadcast
from shapez3.shape_rules.filling import filled
from shapez3.symbolic import Expr
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Item, Shape, Tensor
from shapez3.trace.tracer import require
from shapez3.trace.walk import current
from shapez3.values.mapping import cast_content, mapped, stored


def joint_shape(*operands: Operand) -> Shape:
    shapes = [each.shape for each in operands if isinstance(each, Tensor)]
    if not shapes:
        raise ArgumentError("one of the operands must be a tensor")
    return broadcast(*shapes)


def cast_to(x: Tensor, dtype: DType) -> Tensor:
    """x in another dtype. Integers wrap round, and floats are truncated."""
    if dtype is x.dtype:
        return x
    # Few floats ever become an index, so none is worked out before it is read.
    result = x.derive(dtype=dtype, content=cast_content(x, dtype, lazy=dtype.is_float and x.dtype.is_discrete))
    result.layout = x.layout
    if dtype is DType.BOOL or (x.dtype is DType.BOOL and dtype.is_integer):
        result.free = x.free
    return result


def in_dtype(operand: Operand, dtype: DType) -> Tensor | Item:
    """An operand as a kernel that computes in this dtype sees it: a scalar rounds or wraps round as an element does."""
    if isinstance(operand, Tensor):
        return cast_to(operand, dtype)
    item = stored(number_of(operand), dtype)
    return filled((), dtype, item) if dtype.is_discrete and (dtype is not DType.I64 or item is None) else item


def in_common(dtype: DType, *operands: Operand) -> Sequence[Tensor | Item]:
    """Each operand `in_dtype`. Most ops on floats read data, so that nothing is followed and nothing need be cast."""
    for each in () if dtype.is_discrete else operands:
        if isinstance(each, Tensor) and each.content is None and not each.dtype.is_discrete:
            return operands
    return [in_dtype(each, dtype) for each in operands]


def require_numpy_scalars(dtype: DType, *operands: Operand) -> None:
    """NumPy refuses an integer that the dtype of the arithmetic cannot hold."""
    if dtype.is_integer and dtype is not DType.I64 and current().promotion == "numpy":
        least, most = dtype.limits
        for each in operands:
            if isinstance(each, (int, Expr)):
                require((each >= least) & (each <= most), "dtype", "{} does not fit in {}", each, dtype.label)


def combined(shape: Shape, dtype: DType, function: Callable[..., Item] | None, *operands: Tensor | Item) -> Tensor:
    """The result, whose elements are `function` of the operands'. It has their layout if they agree on one."""
    layouts = {each.layout for each in operands if isinstance(each, Tensor) and each.rank == len(shape)} - {None}
    content = mapped(shape, dtype, function, *operands) if function else None
    return Tensor(shape, dtype, content, layout=layouts.pop() if len(layouts) == 1 else None)
