"""Ops that make a tensor from numbers, or from the shape of another."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from shapez3.dialects.aten.casts import copied, in_memory_format
from shapez3.dialects.aten.layouts import like_first, row_major, with_strides
from shapez3.dialects.aten.table import aten, inline
from shapez3.dialects.promotion import COMPLEX, INEXACT, NUMBERS, require_dtype
from shapez3.dialects.registry import Operand, Scalar, Sizes
from shapez3.dialects.torch.pointwise import cast_to
from shapez3.dialects.torch.scalars import whole
from shapez3.shape_rules.axes import require_rank
from shapez3.shape_rules.filling import filled
from shapez3.shape_rules.reshaping import expanded
from shapez3.symbolic import Size, all_of, ite, maximum
from shapez3.trace.dtypes import DType
from shapez3.trace.storage import dense_strides
from shapez3.trace.tensor import Formula, Index, Tensor
from shapez3.trace.tracer import data_symbol, limit, refuse, require
from shapez3.values.content import Probe, derived
from shapez3.values.inputs import require_sizes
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


@aten(layout=row_major)
def full(size: Sizes, value: Scalar | complex, dtype: DType | None = None) -> Any:
    if isinstance(value, complex):
        if value.imag and dtype and not dtype.is_complex and dtype is not DType.BOOL:
            refuse("dtype", "a complex number does not fit in {}", dtype.label)
        return filled(size, dtype or DType.C64, None)
    return inline("full", size, value, dtype)


aten("scalar_tensor")(lambda value, dtype=None: full((), value, dtype or DType.F32))
aten("new_full", layout=row_major, has_gradient=False, moves="result")(
    lambda x, size, value, dtype=None: full(size, value, dtype or x.dtype)
)
aten("__tensor__", layout=row_major)(lambda data, dtype: inline("constant", data, dtype))


@aten()
def arange(*ends: Scalar, dtype: DType | None = None) -> Any:
    return inline("arange", *(map(whole, ends) if dtype and dtype.is_integer else ends), dtype=dtype)


@aten(layout=like_first, has_gradient=False, moves="result")
def full_like(x: Tensor, value: Scalar, dtype: DType | None = None, memory_format: str | None = None) -> Tensor:
    return in_memory_format(full(x.shape, value, dtype or x.dtype), memory_format)


@aten(layout=like_first)
def fill(x: Tensor, value: Operand = 0) -> Any:
    if isinstance(value, Tensor):
        require_rank(value, 0, 0, "the value")
        return copied(expanded(cast_to(value, x.dtype), x.shape))
    return full(x.shape, value, x.dtype)


aten("zero", layout=like_first)(fill)
aten("fill_", "zero_", writes_itself=True)(lambda x, value=0: write(x, fill(x, value)))


@aten()
def empty_strided(size: Sizes, stride: Sizes, dtype: DType | None = None) -> Tensor:
    if len(size) != len(stride):
        refuse("rank", "there are {} strides for {} sizes", len(stride), len(size))
    limit(all_of(step >= 0 for step in stride), "not-followed", "a stride may be negative")
    return with_strides(filled(size, dtype or DType.F32, None), tuple(stride))


aten("new_empty_strided", has_gradient=False, moves="result")(
    lambda x, size, stride, dtype=None: empty_strided(size, stride, dtype or x.dtype)
)


@aten()
def empty_permuted(size: Sizes, order: Sequence[int], dtype: DType | None = None) -> Tensor:
    if sorted(order) != list(range(len(size))):
        refuse("axis", "{} does not name each of {} axes once", tuple(order), len(size))
    return with_strides(filled(size, dtype or DType.F32, None), dense_strides(tuple(size), order))


@aten(layout=row_major)
def eye(n: Size, m: Size | None = None, dtype: DType | None = None) -> Tensor:
    shape, dtype = (n, n if m is None else m), dtype or DType.F32
    require_sizes(shape)
    content = derived(shape, dtype, [], lambda probe, at: ite(at[0] == at[1], 1, 0)) if dtype.is_discrete else None
    return Tensor(shape, dtype, content)


@aten("linspace", "logspace", has_gradient=False)
def linspace(start: Any, end: Any, steps: Size, base: Scalar = 10.0, dtype: DType | None = None) -> Any:
    for each in (start, end):
        if isinstance(each, Tensor):
            require_rank(each, 0, 0, "each end")
    if any(isinstance(each, complex) or (isinstance(each, Tensor) and each.dtype.is_complex) for each in (start, end)):
        dtype = require_dtype(dtype or DType.C64, COMPLEX, "a range of complex numbers")
    require(steps >= 0, "negative-size", "the number of steps is negative: {}", steps)
    dtype = dtype or DType.F32
    require((steps <= 1) | (dtype in NUMBERS), "dtype", "there is no range of {}", dtype.label)
    return Tensor([steps], dtype)


@aten("hann_window", "hamming_window", "bartlett_window", "blackman_window", "kaiser_window")
def window(length: Size, *options: Any, dtype: DType | None = None) -> Any:
    if dtype not in (None, DType.F32, DType.F64):
        return NotImplemented
    return filled([length], dtype or DType.F32, None)


def _below_diagonal(rows: Size, columns: Size, offset: Size) -> Size:
    """The number of elements of a matrix with `column - row <= offset`."""

    def triangle(side: Size) -> Size:
        return maximum(side, 0) * (maximum(side, 0) + 1)

    reach = rows + offset
    return (triangle(reach) - triangle(reach - rows) - triangle(reach - columns) + triangle(offset - columns)) // 2


def _register_triangle(name: str, count: Callable[[Size, Size, Size], Size]) -> None:
    def rule(rows: Size, columns: Size, offset: Size = 0, dtype: DType | None = None) -> Any:
        if dtype not in (None, DType.I32, DType.I64):
            return NotImplemented
        require_sizes((rows, columns))

        def at(probe: Probe, index: Index) -> Size:
            return ite(index[0] == 0, data_symbol("a row", 0, rows - 1), data_symbol("a column", 0, columns - 1))

        return Tensor((2, count(rows, columns, offset)), dtype or DType.I64, Formula(at))

    aten(name, layout=row_major)(rule)


_register_triangle("tril_indices", _below_diagonal)
_register_triangle("triu_indices", lambda rows, columns, offset: _below_diagonal(columns, rows, -offset))
