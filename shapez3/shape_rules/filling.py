"""Tensors made from numbers alone: one value throughout, or a range."""

from __future__ import annotations

from collections.abc import Sequence

from shapez3.symbolic import Expr, Size, Truth
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Item, Tensor
from shapez3.trace.tracer import require
from shapez3.values.content import derived
from shapez3.values.inputs import require_sizes


def filled(shape: Sequence[Size], dtype: DType, item: Item) -> Tensor:
    """A tensor each of whose elements is the item, or is not known if that is None."""
    require_sizes(shape)
    return Tensor(shape, dtype, None if item is None else derived(tuple(shape), dtype, [], lambda probe, index: item))


def progression(first: Size, length: Size, step: Size, dtype: DType) -> Tensor:
    """The vector `first, first + step, ...`."""
    if not dtype.is_integer:
        return Tensor([length], dtype)
    return Tensor([length], dtype, derived((length,), dtype, [], lambda probe, index: first + index[0] * step))


def require_storable(value: object, dtype: DType, unless: Truth = False) -> None:
    """PyTorch refuses a scalar that overflows an integer type, but lets a negative one wrap into an unsigned one."""
    if dtype.is_integer and isinstance(value, (int, float, Expr)):
        least, most = dtype.limits
        if isinstance(value, float):
            fits: Truth = least <= value <= most
        else:
            # A size is an i64 already.
            fits = (dtype is DType.I64 and isinstance(value, Expr)) or (value >= (least or -most)) & (value <= most)
        shown = str(value) if isinstance(value, float) else value
        require(unless | fits, "dtype", "{} does not fit in {}", shown, dtype.label)
