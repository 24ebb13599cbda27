"""What the ops whose operands broadcast have in common."""

from __future__ import annotations

from collections.abc import Callable

from shapez3.dialects.registry import ArgumentError, Operand
from shapez3.shape_rules.broadcasting import broadcast
from shapez3.shape_rules.elements import converted
from shapez3.shape_rules.filling import filled, stored
from shapez3.symbolic import Expr, Size
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Shape, Tensor
from shapez3.trace.tracer import require
from shapez3.trace.walk import current
from shapez3.values.content import mapped


def joint_shape(*operands: Operand) -> Shape:
    shapes = [each.shape for each in operands if isinstance(each, Tensor)]
    if not shapes:
        raise ArgumentError("one of the operands must be a tensor")
    return broadcast(*shapes)


def in_dtype(operand: Operand, dtype: DType) -> Operand:
    """An operand as a kernel that computes in this dtype sees it: a scalar wraps round as an element does."""
    if not dtype.is_discrete:
        return operand
    if isinstance(operand, Tensor):
        return converted(operand, dtype)
    return (
        operand
        if dtype is DType.I64 and isinstance(operand, (int, Expr))
        else filled((), dtype, stored(operand, dtype))
    )


def require_numpy_scalars(dtype: DType, *operands: Operand) -> None:
    """NumPy refuses an integer that the dtype of the arithmetic cannot hold."""
    if dtype.is_integer and dtype is not DType.I64 and current().promotion == "numpy":
        least, most = dtype.limits
        for each in operands:
            if isinstance(each, (int, Expr)):
                require((each >= least) & (each <= most), "dtype", "{} does not fit in {}", each, dtype.label)


def combined(shape: Shape, dtype: DType, function: Callable[..., Size] | None, *operands: Operand) -> Tensor:
    """The result, whose integer elements are `function` of the operands'. It has their layout if they agree on one."""
    layouts = {each.layout for each in operands if isinstance(each, Tensor) and each.rank == len(shape)} - {None}
    content = mapped(shape, dtype, function, *operands) if function else None
    return Tensor(shape, dtype, content, layout=layouts.pop() if len(layouts) == 1 else None)
