"""Ops that make a tensor from numbers, or from the shape of another."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from shapez3.dialects.aten.layouts import like_first, row_major
from shapez3.dialects.aten.table import aten, inline, store
from shapez3.dialects.aten.views import in_memory_format
from shapez3.dialects.promotion import INEXACT, require_dtype
from shapez3.dialects.registry import Operand, Scalar, Sizes
from shapez3.shape_rules.axes import require_rank
from shapez3.shape_rules.elements import converted
from shapez3.shape_rules.filling import filled
from shapez3.shape_rules.reshaping import expanded
from shapez3.symbolic import Size
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Tensor
from shapez3.trace.tracer import require
from shapez3.values.writes import write


def _register(name: str, make: Callable[[Sizes, DType], Tensor]) -> None:
    """`zeros`, `zeros_like` and `new_zeros`, or their like."""

    def plain(size: Sizes, dtype: DType | None = None, memory_format: str | None = None) -> Tensor:
        return in_memory_format(make(size, dtype or DType.F32), memory_format)

    def alike(x: Tensor, dtype: DType | None = None, memory_format: str | None = None) -> Tensor:
        return plain(x.shape, dtype or x.dtype, memory_format)

    aten(name, layout=row_major, has_gradient=False)(plain)
    aten(f"{name}_like", layout=like_first, has_gradient=False, moves="result")(alike)
    aten(f"new_{name}", layout=row_major, has_gradient=False, moves="result")(
        lambda x, size, dtype=None: plain(size, dtype or x.dtype)
    )


_register("zeros", lambda size, dtype: inline("zeros", size, dtype))
_register("ones", lambda size, dtype: inline("ones", size, dtype))
_register("empty", lambda size, dtype: filled(size, dtype, None))
for _name in ("rand", "randn"):
    _register(_name, lambda size, dtype: filled(size, require_dtype(dtype, INEXACT), None))

aten("full", layout=row_major)(lambda size, value, dtype=None: inline("full", size, value, dtype))
aten("scalar_tensor")(lambda value, dtype=None: inline("full", (), value, dtype or DType.F32))
aten("new_full", layout=row_major, has_gradient=False)(
    lambda x, size, value, dtype=None: inline("full", size, value, dtype or x.dtype)
)
aten("arange")(lambda *ends, dtype=None: inline("arange", *ends, dtype=dtype))
aten("__tensor__", layout=row_major)(lambda data, dtype: inline("constant", data, dtype))


@aten(layout=like_first, has_gradient=False)
def full_like(x: Tensor, value: Scalar, dtype: DType | None = None, memory_format: str | None = None) -> Tensor:
    return in_memory_format(inline("full", x.shape, value, dtype or x.dtype), memory_format)


@aten()
def linspace(start: Operand, end: Operand, steps: Size, dtype: DType | None = None) -> Any:
    if isinstance(start, (Tensor, complex)) or isinstance(end, (Tensor, complex)):
        return NotImplemented
    require(steps >= 0, "negative-size", "the number of steps is negative: {}", steps)
    return Tensor([steps], dtype or DType.F32)


@aten("fill_", "zero_", writes_itself=True)
def fill_(x: Tensor, value: Operand = 0) -> None:
    if isinstance(value, Tensor):
        require_rank(value, 0, 0, "the value")
        return write(x, converted(expanded(value, x.shape), x.dtype))
    return write(x, inline("full", x.shape, value, x.dtype))


@aten("uniform_", "normal_", writes_itself=True)
def uniform_(x: Tensor, first: Scalar = 0, second: Scalar = 1) -> None:
    store(x, Tensor(x.shape, require_dtype(x.dtype, INEXACT)))
