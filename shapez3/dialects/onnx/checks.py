"""Checks of operands and attributes that the rules of many kernels share."""

from __future__ import annotations

from collections.abc import Sequence

from shapez3.dialects.onnx.operands import sizes_in
from shapez3.dialects.promotion import FLOATS, require_dtype, same_dtype
from shapez3.symbolic import Size, all_of
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Formula, Tensor
from shapez3.trace.tracer import data_symbol, refuse, require

BYTES = (DType.I8, DType.U8)


def float_dtype(first: Tensor, *others: Tensor | None) -> DType:
    """The one float dtype of all these operands."""
    return require_dtype(same_dtype(first, *others), FLOATS)


def require_shape(tensor: Tensor | None, shape: Sequence[Size], what: str, code: str = "shape") -> None:
    """Require that an operand, if it is given, has this shape."""
    if tensor is not None:
        fits = tensor.rank == len(shape) and all_of(own == size for own, size in zip(tensor.shape, shape))
        require(fits, code, "{} must be {}, but is {}", what, tuple(shape), tensor)


def integer_list(tensor: Tensor, count: int, what: str) -> list[Size]:
    """The elements of a vector that must have this many."""
    require_shape(tensor, (count,), what, "rank")
    return sizes_in(tensor, what)


def require_word(word: str, allowed: str, what: str) -> None:
    """`allowed` has spaces between its words."""
    if word not in allowed.split():
        refuse("attribute", "`{}` is `{}`, but must be one of {}", what, word, allowed.replace(" ", ", "))


def require_positive(value: Size, what: str) -> None:
    require(value >= 1, "attribute", "`{}` must be positive, not {}", what, value)


def per_spatial_axis(values: Sequence[int] | None, count: int, default: int, what: str) -> Sequence[int]:
    """An attribute that has this many values, or none."""
    if not values:
        return (default,) * count
    if len(values) != count:
        refuse("rank", "`{}` has {} values, but needs {}", what, len(values), count)
    return values


def between(what: str, low: Size, high: Size) -> Formula:
    """The content of an integer result of which only a range is known."""
    return Formula(lambda probe, index: data_symbol(what, low, high))


def is_input(tensor: Tensor) -> bool:
    """Whether the tensor is an input of the model, whose elements can be anything."""
    return tensor.free is not None and tensor.free.source == tensor.name and tensor.content is None
