"""Ops that work on each element alone: arithmetic, comparisons, logic, activations."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from functools import partial, reduce

from shapez3.dialects.onnx.operands import item_in, require_kind
from shapez3.dialects.onnx.proto import MalformedError
from shapez3.dialects.onnx.rule_table import per_output, rule
from shapez3.dialects.onnx.runtime import stricter_than_runtime
from shapez3.dialects.promotion import same_dtype
from shapez3.shape_rules.broadcasting import broadcast, broadcast_to
from shapez3.shape_rules.counting import counted_from
from shapez3.shape_rules.elements import require_each
from shapez3.symbolic import Size, Truth, absolute, bounds, ite, maximum, minimum, same, truncdiv
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Free, Item, Tensor
from shapez3.values.float_to_int import Rounding
from shapez3.values.floats import computed
from shapez3.values.mapping import converted, is_listed, mapped
from shapez3.values.operators import bitwise_and, bitwise_or, bitwise_xor, chosen, compared, greater, lesser, rounded

NUMBERS = "int uint float"
INTEGERS = "int uint"
_HIGHEST_POWER = 8


def _mapped(function: Callable[..., Item], dtype: DType, *operands: Tensor) -> Tensor:
    shape = broadcast(*[each.shape for each in operands])
    return Tensor(shape, dtype, mapped(shape, dtype, function, *operands))


def _arithmetic(name: str, on_integers: Callable[..., Item], *operands: Tensor, kinds: str = NUMBERS) -> Tensor:
    """Apply `on_integers` to integers and booleans, and the float op called `name` to floats."""
    dtype = same_dtype(*operands)
    require_kind(operands[0], kinds)
    return _mapped(on_integers if dtype.is_discrete else partial(computed, name, dtype), dtype, *operands)


def _untracked(x: Tensor, kinds: str = "float") -> Tensor:
    require_kind(x, kinds)
    return Tensor(x.shape, x.dtype)


for _op, _ignored, _flops in (
    ("Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh Asinh Acosh Atanh Expm1 Log1p Sigmoid Softplus Softsign", "", 1),
    ("Elu Celu LeakyRelu ThresholdedRelu", "alpha", 1),
    ("HardSigmoid", "alpha beta", 1),
    ("Selu", "alpha gamma", 1),
    ("Gelu", "approximate", 8),
    ("Swish", "alpha", 8),
    ("Mish HardSwish", "", 8),
):
    rule(*_op.split(), ignores=_ignored, flops=per_output(_flops))(lambda x: _untracked(x))
rule("Erf", flops=per_output())(lambda x: _untracked(x, NUMBERS))
rule("Shrink", ignores="bias lambd", flops=per_output())(lambda x: _untracked(x, NUMBERS))


def _unary(op: str, on_integers: Callable[[Size], Size] | None = None, kinds: str = "float") -> None:
    rule(op, flops=per_output())(lambda x: _arithmetic(op.lower(), on_integers or int, x, kinds=kinds))


_unary("Abs", absolute, NUMBERS)
_unary("Neg", operator.neg, "int float")
_unary("Sign", lambda x: maximum(minimum(x, 1), -1), NUMBERS)
for _op in ("Sqrt", "Reciprocal", "Log", "Exp"):
    _unary(_op)


def _to_whole(mode: Rounding, x: Tensor) -> Tensor:
    require_kind(x, "float")
    return _mapped(partial(rounded, mode, x.dtype, now=is_listed(x)), x.dtype, x)


rule("Floor", flops=per_output())(lambda x: _to_whole("floor", x))
rule("Ceil", flops=per_output())(lambda x: _to_whole("ceil", x))
rule("Round", flops=per_output())(lambda x: _to_whole("round", x))
rule("Add", flops=per_output())(lambda a, b: _arithmetic("add", operator.add, a, b))
rule("Sub", flops=per_output())(lambda a, b: _arithmetic("sub", operator.sub, a, b))
rule("Mul", flops=per_output())(lambda a, b: _arithmetic("mul", operator.mul, a, b))


def _divided(name: str, on_integers: Callable[[Size, Size], Size], a: Tensor, b: Tensor) -> Tensor:
    result = _arithmetic(name, lambda x, y: 0 if same(y, 0) else on_integers(x, y), a, b)
    if b.dtype.is_integer:
        require_each(b, lambda divisor: divisor != 0, "division", "an integer is divided by {}", by_extremes=True)
    return result


@rule("Div", flops=per_output())
def div(a: Tensor, b: Tensor) -> Tensor:
    return _divided("div", truncdiv, a, b)


@rule("Mod", flops=per_output())
def mod(a: Tensor, b: Tensor, *, fmod: int = 0, opset: int) -> Tensor:
    if fmod:
        return _divided("fmod", lambda x, y: ite(x >= 0, x % absolute(y), -(-x % absolute(y))), a, b)
    require_kind(a, NUMBERS if opset >= 28 else INTEGERS, "without `fmod`, the input")
    return _divided("mod", operator.mod, a, b)


@rule("Pow", flops=per_output())
def power(base: Tensor, exponent: Tensor) -> Tensor:
    require_kind(base, "int float")
    require_kind(exponent, NUMBERS, "the exponent")

    def raised(x: Item, y: Item) -> Item:
        if isinstance(y, float) and y.is_integer():
            y = int(y)
        if base.dtype.is_float:
            return computed("mul", base.dtype, x, x) if same(y, 2) else computed("pow", base.dtype, x, y)
        # The kernel multiplies for a square or a cube, and otherwise computes in float64.
        most = min(2**53, base.dtype.limits[1])
        if type(y) is int and 0 <= y <= _HIGHEST_POWER and (y <= 3 or max(map(abs, bounds(x))) ** y <= most):
            return x**y
        real = computed("pow", DType.F64, computed("cast", DType.F64, x), y)
        return converted(real, DType.F64, base.dtype, now=is_listed(base, exponent))

    return _mapped(raised, base.dtype, base, exponent)


def _folded(name: str, on_integers: Callable[..., Item], operands: Sequence[Tensor], kinds: str = NUMBERS) -> Tensor:
    require_kind(operands[0], kinds)
    return reduce(lambda a, b: _arithmetic(name, on_integers, a, b), operands)


def _per_operand(result: Tensor, /, *operands: Tensor) -> Size:
    return (len(operands) - 1) * result.numel


rule("Max", flops=_per_operand)(lambda x, *others: _folded("max", maximum, (x, *others)))
rule("Min", flops=_per_operand)(lambda x, *others: _folded("min", minimum, (x, *others)))
rule("Sum", flops=_per_operand)(lambda x, *others: _folded("add", operator.add, (x, *others), "float"))


@rule("Mean", flops=lambda result, *operands: len(operands) * result.numel)
def mean(x: Tensor, *others: Tensor) -> Tensor:
    return _untracked(_folded("add", operator.add, (x, *others), "float"))


def _clamped(x: Tensor, low: Item, high: Item) -> Tensor:
    """Clamp x between two limits. One that is left out is `...`, because None is one that is not known."""

    def clamp(item: Item) -> Item:
        raised = item if low is ... else greater(x.dtype, item, low)
        return raised if high is ... else lesser(x.dtype, raised, high)

    return _mapped(clamp, x.dtype, x)


@rule("Relu", flops=per_output())
def relu(x: Tensor) -> Tensor:
    require_kind(x, "int float")
    return _clamped(x, 0, ...)


@rule("Clip", flops=per_output())
def clip_by_attributes(x: Tensor, *, min_: float | None = None, max_: float | None = None) -> Tensor:
    require_kind(x, "float")
    return _clamped(x, ... if min_ is None else min_, ... if max_ is None else max_)


@rule("Clip", since=11, flops=per_output())
def clip(x: Tensor, low: Tensor | None = None, high: Tensor | None = None) -> Tensor:
    require_kind(x, NUMBERS)
    same_dtype(x, low, high)
    return _clamped(x, *(... if end is None else item_in(end, "a limit") for end in (low, high)))


@rule("PRelu", flops=per_output())
def prelu(x: Tensor, slope: Tensor) -> Tensor:
    same_dtype(x, slope)
    with stricter_than_runtime("broadcasts the input to the slope where it can"):
        broadcast_to(slope.shape, x.shape, "the slope")
    return _untracked(x, NUMBERS)


@rule("IsNaN", "IsInf", ignores="detect_negative detect_positive", flops=per_output())
def is_not_finite(x: Tensor) -> Tensor:
    require_kind(x, "float")
    return _mapped(lambda item: 0 if type(item) is float and item - item == 0 else None, DType.BOOL, x)


def _compared(holds: Callable[[Size, Size], Truth], a: Tensor, b: Tensor) -> Tensor:
    same_dtype(a, b)
    if holds is not operator.eq:
        require_kind(a, NUMBERS)

    result = _mapped(partial(compared, holds, a.dtype), DType.BOOL, a, b)
    for data, other in ((a, b), (b, a)):
        if data.free and same(data.shape, result.shape) and is_listed(other) and same(other.numel, 1):
            (item,) = other.content.items  # type: ignore[union-attr]
            # A float input can lie on either side of a constant; any free tensor can be 0 or not.
            is_raw = data.dtype.is_float and data.content is None and type(item) is float and abs(item) < 2**15
            if is_raw or (holds is operator.eq and same(item, 0)):
                result.free = Free(data.free.source, (holds, data is a, data, item))
    return result


def _comparison(op: str, holds: Callable[[Size, Size], Truth]) -> None:
    rule(op, flops=per_output())(lambda a, b: _compared(holds, a, b))


_comparison("Equal", operator.eq)
_comparison("Less", operator.lt)
_comparison("Greater", operator.gt)
_comparison("LessOrEqual", operator.le)
_comparison("GreaterOrEqual", operator.ge)


def _connective(op: str, holds: Callable[[Size, Size], Truth]) -> None:
    rule(op, flops=per_output())(lambda a, b: _arithmetic("", lambda x, y: ite(holds(x, y), 1, 0), a, b, kinds="bool"))


_connective("And", lambda x, y: (x != 0) & (y != 0))
_connective("Or", lambda x, y: (x != 0) | (y != 0))
_connective("Xor", lambda x, y: (x != 0) & (y == 0) | (x == 0) & (y != 0))


@rule("Not", flops=per_output())
def logical_not(x: Tensor) -> Tensor:
    result = _arithmetic("", lambda item: ite(item == 0, 1, 0), x, kinds="bool")
    result.free = x.free and Free(x.free.source, ("not", x.free.key))
    return counted_from(x, result, lambda count: x.numel - count)


@rule("Where", flops=per_output())
def where(condition: Tensor, a: Tensor, b: Tensor) -> Tensor:
    require_kind(condition, "bool", "the condition")
    dtype = same_dtype(a, b)
    return _mapped(partial(chosen, dtype), dtype, condition, a, b)


def _bitwise(op: str, function: Callable[[Size, Size], Size]) -> None:
    rule(op, flops=per_output())(lambda a, b: _arithmetic("", function, a, b, kinds=INTEGERS))


_bitwise("BitwiseAnd", bitwise_and)
_bitwise("BitwiseOr", bitwise_or)
_bitwise("BitwiseXor", bitwise_xor)
rule("BitwiseNot", flops=per_output())(lambda x: _arithmetic("", lambda item: -1 - item, x, kinds=INTEGERS))


@rule("BitShift", flops=per_output())
def bit_shift(x: Tensor, amount: Tensor, *, direction: str) -> Tensor:
    if direction not in ("LEFT", "RIGHT"):
        raise MalformedError(f"`{direction}` is not a direction")

    def shifted(value: Size, places: Size) -> Item:
        if not (isinstance(places, int) and 0 <= places < x.dtype.bits):
            return None
        return value * 2**places if direction == "LEFT" else value // 2**places

    return _arithmetic("", shifted, x, amount, kinds=INTEGERS)
