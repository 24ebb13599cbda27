"""Constants, shapes as tensors, ranges and casts."""

from __future__ import annotations

from collections.abc import Sequence

from shapez3.control.containers import Value
from shapez3.dialects.onnx.operands import item_in, require_kind, sizes_in
from shapez3.dialects.onnx.proto import MalformedError, dtype_of
from shapez3.dialects.onnx.rule_table import free, rule
from shapez3.dialects.onnx.runtime import no_kernel_if
from shapez3.dialects.promotion import same_dtype
from shapez3.shape_rules.counting import counted_from
from shapez3.shape_rules.filling import filled, progression
from shapez3.symbolic import Size, ceildiv, ite, maximum, same
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Elements, Index, Item, Tensor
from shapez3.trace.tracer import data_symbol, known, refuse, require, settle
from shapez3.values.content import Probe, derived
from shapez3.values.float_intervals import PRECISION
from shapez3.values.float_to_int import integer_of, order_of
from shapez3.values.floats import Float, computed, exact_ratio
from shapez3.values.mapping import cast_content, is_listed

_ZERO_STEP = "a range has a step of 0"


@rule("Constant", flops=free, moves="result")
def constant(
    *,
    value: Tensor | None = None,
    sparse_value: Tensor | None = None,
    value_int: int | None = None,
    value_ints: list[int] | None = None,
    value_float: float | None = None,
    value_floats: list[float] | None = None,
    value_string: str | None = None,
    value_strings: list[str] | None = None,
) -> Tensor:
    tensor = value or sparse_value
    if tensor is not None:
        return tensor
    for dtype, one, several in (
        (DType.I64, value_int, value_ints),
        (DType.F32, value_float, value_floats),
        (DType.STRING, value_string, value_strings),
    ):
        if one is not None or several is not None:
            items: Sequence[Item] = [one] if several is None else several
            content = None if dtype is DType.STRING else Elements(items)
            return Tensor([] if several is None else [len(items)], dtype, content)
    raise MalformedError("it has no value")


@rule("Identity", flops=free, moves="view", any_values=True)
def identity(x: Value) -> Value:
    return x


@rule("Shape", flops=free, moves="result")
def shape_of(x: Tensor, *, start: int = 0, end: int | None = None) -> Tensor:
    sizes = x.shape[start:end]
    return Tensor([len(sizes)], DType.I64, Elements(sizes))


@rule("Size", flops=free, moves="result")
def size_of(x: Tensor) -> Tensor:
    return Tensor([], DType.I64, Elements([x.numel]))


@rule("ConstantOfShape", flops=free)
def constant_of_shape(shape: Tensor, *, value: Tensor | None = None) -> Tensor:
    if value is None:
        return filled(sizes_in(shape), DType.F32, 0.0)
    return filled(sizes_in(shape), value.dtype, item_in(value, "the value"))


@rule("Range", ignores="stash_type", flops=free)
def arange(start: Tensor, limit: Tensor, delta: Tensor) -> Tensor:
    dtype = same_dtype(start, limit, delta)
    require_kind(start, "int float")
    first, end, step = item_in(start, "the start"), item_in(limit, "the limit"), item_in(delta, "the step")
    if dtype.is_float:
        return _float_range(first, end, step, dtype)
    require(step != 0, "range", _ZERO_STEP)
    length = ite(step > 0, ceildiv(end - first, maximum(step, 1)), ceildiv(first - end, maximum(-step, 1)))
    return progression(first, settle(maximum(length, 0)), step, dtype)


def _float_range(first: Float, end: Float, step: Float, dtype: DType) -> Tensor:
    sign = order_of(step, 0.0)
    require((data_symbol("the step of a range", None, None) if sign is None else sign) != 0, "range", _ZERO_STEP)
    steps = computed("div", DType.F64, computed("sub", DType.F64, end, first), step)
    count = integer_of(steps, "ceil", now=True)
    length = data_symbol("the length of a range of floats", 0, None) if count is None else settle(maximum(count, 0))
    # The kernel adds the step again and again, so only elements that never round are known.
    origin, stride = (None if each is None else exact_ratio(each) for each in (first, step))
    if not (origin and stride and same(origin.denominator, 1) and same(stride.denominator, 1) and dtype in PRECISION):
        return Tensor([length], dtype)
    last, most = origin.numerator + length * stride.numerator, 2 ** PRECISION[dtype]
    if not known(origin.holds & stride.holds & (last <= most) & (last >= -most) & (abs(origin.numerator) <= most)):
        return Tensor([length], dtype)

    def at(probe: Probe, index: Index) -> Item:
        return computed("cast", dtype, origin.numerator + index[0] * stride.numerator)

    return Tensor([length], dtype, derived((length,), dtype, [], at))


def _cast(x: Tensor, dtype: DType) -> Tensor:
    if dtype is x.dtype:
        return x
    if x.dtype.is_complex or dtype.is_complex:
        refuse("dtype", "there is no cast from {} to {}", x.dtype.label, dtype.label)
    if x.dtype.is_integer and dtype is DType.I64 and x.dtype is not DType.U64:
        return Tensor(x.shape, dtype, x.content, free=x.free)
    content = cast_content(x, dtype, now=is_listed(x))
    # Nothing that is not zero becomes zero.
    keeps_zeros = DType.BOOL in (x.dtype, dtype) or (x.dtype.is_integer and dtype in PRECISION)
    return counted_from(x, Tensor(x.shape, dtype, content, free=x.free if keeps_zeros and content else None))


def _cast_flops(y: Tensor, x: Tensor, /, *like: Tensor, **attributes: object) -> Size:
    return 0 if y.dtype is x.dtype else y.numel


@rule("Cast", ignores="saturate round_mode", flops=_cast_flops)
def cast(x: Tensor, *, to: int) -> Tensor:
    return _cast(x, dtype_of(to))


@rule("CastLike", ignores="round_mode", flops=_cast_flops, reads=1)
def cast_like(x: Tensor, like: Tensor, *, saturate: int = 1) -> Tensor:
    is_float8 = like.dtype.is_float and like.dtype.bits == 8
    no_kernel_if(not saturate and not is_float8, "takes `saturate=0` only for an 8-bit float", at_load=True)
    return _cast(x, like.dtype)


@rule("BitCast", flops=free, moves="view")
def bit_cast(x: Tensor, *, to: int) -> Tensor:
    dtype = dtype_of(to)
    if dtype.bits != x.dtype.bits or DType.STRING in (dtype, x.dtype):
        refuse("dtype", "the bits of {} cannot be read as {}", x.dtype.label, dtype.label)
    return _cast(x, dtype) if dtype.is_integer and x.dtype.is_integer else Tensor(x.shape, dtype)
