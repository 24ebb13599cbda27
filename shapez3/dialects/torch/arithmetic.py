"""Arithmetic on operands that broadcast: sizes are aligned from the last, and are equal or 1."""

from __future__ import annotations

import operator
from collections.abc import Callable, Collection
from functools import partial

from shapez3.dialects.promotion import (
    BOOLS,
    FLOAT8,
    INTEGERS,
    NUMBERS,
    REALS,
    WIDE_UNSIGNED,
    multiplied_dtype,
    quotient_dtype,
    require_dtype,
    result_dtype,
)
from shapez3.dialects.registry import Operand, op
from shapez3.dialects.torch.flops import per_result
from shapez3.dialects.torch.pointwise import (
    combined,
    in_common,
    in_dtype,
    joint_shape,
    require_numpy_scalars,
)
from shapez3.dialects.torch.scalars import number_of
from shapez3.dialects.words import check_word
from shapez3.shape_rules.elements import has_elements, require_each
from shapez3.shape_rules.filling import require_storable
from shapez3.symbolic import Expr, Size, bounds, ite, maximum, minimum, product, truncdiv
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Item, Shape, Tensor
from shapez3.trace.tracer import data_symbol, refuse, require
from shapez3.values.content import reads_tainted_data
from shapez3.values.floats import computed
from shapez3.values.operators import bitwise_and, bitwise_or, bitwise_xor, rounded, squared

_HIGHEST_POWER = 64  # beyond it, every base but -1, 0 and 1 overflows
_ANY = BOOLS | NUMBERS


def _computed(
    a: Operand,
    b: Operand,
    dtypes: Collection[DType],
    on_integers: Callable[[Size, Size], Size],
    on_booleans: Callable[[Size, Size], Size] | None = None,
    on_floats: Callable[[DType, Item, Item], Item] | None = None,
    divides: bool = False,
) -> Tensor:
    shape = joint_shape(a, b)
    dtype = require_dtype(result_dtype(a, b), dtypes, "the operands' common dtype")
    require_numpy_scalars(dtype, a, b)
    a, b = in_common(dtype, a, b)
    if divides and dtype.is_integer:
        _require_divisor(b, shape)
    if not dtype.is_discrete:
        return combined(shape, dtype, on_floats and partial(on_floats, dtype), a, b)
    return combined(shape, dtype, on_booleans if dtype is DType.BOOL else on_integers, a, b)


def _require_divisor(divisor: Operand, shape: Shape) -> None:
    template = "integers are divided by {}"
    if isinstance(divisor, Tensor):
        require_each(divisor, lambda item: item != 0, "division", template, only_if=has_elements(shape))
    elif isinstance(divisor, (int, Expr)):
        require((divisor != 0) | (product(shape) == 0), "division", template, divisor)


def _unless_by_zero(divide: Callable[[Size, Size], Size]) -> Callable[[Size, Size], Size]:
    # Such an element is never reached: the node has failed.
    return lambda a, b: 0 if (b == 0) is True else divide(a, b)


@op(flops=per_result(1))
def add(a: Operand, b: Operand) -> Tensor:
    """`a + b`. The operands broadcast: from the last axis, sizes are equal or one is 1. Their dtypes are promoted."""
    return _computed(a, b, _ANY, operator.add, maximum, partial(computed, "add"))


@op("sub", "subtract", flops=per_result(1))
def sub(a: Operand, b: Operand) -> Tensor:
    """`a - b`, broadcast and promoted. Neither is boolean."""
    if any(isinstance(each, bool) or (isinstance(each, Tensor) and each.dtype is DType.BOOL) for each in (a, b)):
        refuse("dtype", "booleans cannot be subtracted: use `~mask`, or cast it")
    return _computed(a, b, NUMBERS, operator.sub, on_floats=partial(computed, "sub"))


@op("mul", "multiply", flops=per_result(1))
def mul(a: Operand, b: Operand) -> Tensor:
    """`a * b`, broadcast and promoted."""
    if isinstance(a, Tensor) and isinstance(b, Tensor) and a.dtype is b.dtype in FLOAT8:
        return combined(joint_shape(a, b), multiplied_dtype(a.dtype), None, a, b)
    return _computed(a, b, _ANY | WIDE_UNSIGNED, operator.mul, minimum, partial(computed, "mul"))


@op("div", "divide", "true_divide", flops=per_result(1))
def div(a: Operand, b: Operand, *, rounding_mode: str | None = None) -> Tensor:
    """`a / b`, broadcast and promoted. Integers give floats, unless `rounding_mode` is `floor` or `trunc`."""
    if rounding_mode is not None:
        check_word(rounding_mode, ("floor", "trunc"), "rounding mode")
        divide = truncdiv if rounding_mode == "trunc" else operator.floordiv
        on_floats = _truncated_quotient if rounding_mode == "trunc" else partial(computed, "floordiv")
        return _computed(a, b, REALS, _unless_by_zero(divide), on_floats=on_floats, divides=True)
    shape = joint_shape(a, b)
    dtype = require_dtype(quotient_dtype(result_dtype(a, b)), NUMBERS, "the operands' common dtype")
    divided = partial(computed, "div", dtype) if isinstance(a, Tensor) else partial(_scaled_reciprocal, dtype)
    return combined(shape, dtype, divided, *in_common(dtype, a, b))


def _truncated_quotient(dtype: DType, a: Item, b: Item) -> Item:
    return rounded("trunc", dtype, computed("div", dtype, a, b))


def _scaled_reciprocal(dtype: DType, a: Item, b: Item) -> Item:
    """PyTorch computes `scalar / x` as `x.reciprocal() * scalar`. The bounds on that hold the true quotient too."""
    return computed("mul", dtype, computed("reciprocal", dtype, b), a)


@op(flops=per_result(1))
def floor_divide(a: Operand, b: Operand) -> Tensor:
    """`a // b`, of real numbers, rounded down. An integer divisor is never 0."""
    return div(a, b, rounding_mode="floor")


@op("remainder", "mod", flops=per_result(1))
def remainder(a: Operand, b: Operand) -> Tensor:
    """`a % b`, of real numbers, with the sign of b. An integer divisor is never 0."""
    return _computed(a, b, REALS, _unless_by_zero(operator.mod), on_floats=partial(computed, "mod"), divides=True)


@op("pow", flops=per_result(1))
def power(a: Operand, b: Operand) -> Tensor:
    """`a ** b`. Integers stay integers, so a scalar exponent of an integer tensor is not negative."""
    if isinstance(a, Tensor) and a.dtype.is_discrete and isinstance(b, (int, Expr)):
        require(b >= 0, "argument", "integers cannot be raised to a negative power, {}", b)
        require_storable(b, result_dtype(a, b))

    def on_floats(dtype: DType, base: Item, exponent: Item) -> Item:
        if not isinstance(b, Tensor):
            # The kernel rounds a scalar exponent to the dtype for whole vectors of elements, and not for the rest.
            exponent = computed("either", DType.F64, exponent, number_of(b))
        if isinstance(exponent, float) and exponent == 2 and not isinstance(b, Tensor):
            return squared(dtype, base)
        return computed("pow", dtype, base, exponent)

    return _computed(a, b, NUMBERS, _integer_power, on_floats=on_floats)


def _integer_power(base: Size, exponent: Size) -> Size:
    if isinstance(base, int) and isinstance(exponent, int) and exponent >= 0:
        return (pow(base, exponent, 2**64) + 2**63) % 2**64 - 2**63
    low, high = bounds(exponent)
    symbolic = isinstance(base, Expr)
    if low >= 0 and high <= (4 if symbolic else _HIGHEST_POWER) and max(map(abs, bounds(base))) ** high < 2**63:
        result: Size = product([base] * int(high))
        for n in range(int(high) - 1, int(low) - 1, -1):
            result = ite(exponent <= n, product([base] * n), result)
        return result
    return data_symbol("an integer power", None, None, tainted=reads_tainted_data(base) or reads_tainted_data(exponent))


@op("maximum", flops=per_result(1))
def greater(a: Operand, b: Operand) -> Tensor:
    """The greater of two real operands, broadcast and promoted."""
    return _computed(a, b, BOOLS | REALS, maximum, maximum, partial(computed, "max"))


@op("minimum", flops=per_result(1))
def lesser(a: Operand, b: Operand) -> Tensor:
    """The lesser of two real operands, broadcast and promoted."""
    return _computed(a, b, BOOLS | REALS, minimum, minimum, partial(computed, "min"))


def _register_bitwise(
    name: str, symbol: str, on_integers: Callable[..., Size], on_booleans: Callable[..., Size]
) -> None:
    def bitwise(a: Operand, b: Operand) -> Tensor:
        return _computed(a, b, BOOLS | INTEGERS | WIDE_UNSIGNED, on_integers, on_booleans)

    def logical(a: Tensor, b: Tensor) -> Tensor:
        shape = joint_shape(a, b)
        dtype = require_dtype(result_dtype(a, b), _ANY, "the operands' common dtype")
        truths = [in_dtype(each, DType.BOOL) for each in in_common(dtype, a, b)]
        return combined(shape, DType.BOOL, on_booleans, *truths)

    bitwise.__doc__ = f"`a {symbol} b`, of integers or booleans, broadcast and promoted."
    logical.__doc__ = f"`(a != 0) {symbol} (b != 0)`, broadcast."
    op(f"bitwise_{name}", flops=per_result(1))(bitwise)
    op(f"logical_{name}", flops=per_result(1))(logical)


_register_bitwise("and", "&", bitwise_and, minimum)
_register_bitwise("or", "|", bitwise_or, maximum)
_register_bitwise("xor", "^", bitwise_xor, lambda a, b: ite(a == b, 0, 1))
