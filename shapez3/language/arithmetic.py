"""What an expression can stand for, and arithmetic on everything but tensors."""

from __future__ import annotations

import fractions
import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

from shapez3.dialects.registry import ArgumentError, Fraction, Scalar
from shapez3.language import limits
from shapez3.symbolic import Cond, Expr, Size, Truth, all_of, any_of, ite, negate
from shapez3.trace.diagnostics import suggestion
from shapez3.trace.dtypes import DTYPE_NAMES, DType
from shapez3.trace.tensor import Tensor
from shapez3.trace.walk import Unsupported

# A Size, a Truth, a float, a Fraction, a str, a DType, None, `...`, a slice, a Tensor, or a tuple of values.
Value: TypeAlias = Any
Require: TypeAlias = Callable[..., None]  # as `tracer.require`

_SIMPLE_DENOMINATOR = 10**7
INTEGERS = (int, Expr, Cond)
NUMBERS = (*INTEGERS, float, Fraction)
_ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv,
    "//": operator.floordiv, "%": operator.mod, "**": operator.pow,
}  # fmt: skip
_ORDERINGS: dict[str, Callable[[Any, Any], Truth]] = {
    "==": operator.eq, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge,
}  # fmt: skip


@dataclass(frozen=True, slots=True, eq=False)
class Quotient(Fraction):
    """Integer arithmetic with a `/` in it, before its use shows whether an integer or a real number is wanted."""

    real: Scalar = 0.0
    whole: Size = 0  # its value, if none of the `divisions` leaves a remainder
    divisions: tuple[tuple[Size, Size], ...] = ()


def describe(value: Value) -> str:
    if isinstance(value, Tensor):
        return "a tensor"
    if isinstance(value, tuple):
        return "a list"
    if isinstance(value, (bool, Cond)):
        return "a condition"
    if isinstance(value, (int, Expr)):
        return f"the integer `{value}`"
    if isinstance(value, (float, Fraction)):
        return "a real number"
    return "a slice" if isinstance(value, slice) else "`...`" if value is ... else f"`{value}`"


def mismatch(wanted: str, value: Value, hint: str | None = None) -> ArgumentError:
    return ArgumentError(f"{wanted} is wanted here, not {describe(value)}", hint)


def as_truth(value: Value) -> Truth:
    if isinstance(value, (bool, Cond)):
        return value
    hint = "to choose by element, use `where`, `&` and `|`" if isinstance(value, Tensor) else "compare it: `n > 0`"
    raise mismatch("a condition on sizes", value, hint)


def as_dtype(value: Value) -> DType:
    if isinstance(value, DType):
        return value
    if not isinstance(value, str):
        raise mismatch("a dtype", value, "a shape is one list: `[2, 3]`")
    name = value.strip().lower().removeprefix("torch.")
    if name not in DTYPE_NAMES:
        labels = " ".join(dict.fromkeys(dtype.label for dtype in DTYPE_NAMES.values()))
        hint = suggestion(name.replace("fp", "f"), DTYPE_NAMES) or f"the dtypes are {labels}"
        raise ArgumentError(f"unknown dtype `{value}`", hint)
    return DTYPE_NAMES[name]


def as_scalar(value: Value) -> Scalar:
    if isinstance(value, Quotient):
        return value.real
    if isinstance(value, Cond):
        return ite(value, 1, 0)
    if isinstance(value, (int, Expr, float, Fraction)):
        return value
    raise mismatch("a number", value)


def limited_list(items: tuple[Value, ...], times: int = 1) -> tuple[Value, ...]:
    if _length(items) * times > limits.LIST_ITEMS:
        raise ArgumentError(f"the list is longer than the limit of {limits.LIST_ITEMS:,} items")
    return items * times if items and times > 0 else ()


def _length(items: tuple[Value, ...]) -> int:
    """With the items of the lists in it, as far as the limit."""
    length, pending = 0, [items]
    while pending and length <= limits.LIST_ITEMS:
        length += len(inner := pending.pop())
        pending += [item for item in inner if type(item) is tuple]
    return length


def floor_quotient(a: Size, b: Size) -> Size:
    """`a // b`, and 0 for a divisor of 0, as for symbols. An assumption is worked out even there."""
    return 0 if isinstance(b, int) and b == 0 else a // b


class Arithmetic:
    """Operators on numbers and lists. What they need to hold goes to `require`."""

    def __init__(self, require: Require) -> None:
        self.require = require

    def size(self, value: Value) -> Size:
        if type(value) is int or type(value) is Expr:
            return value
        if isinstance(value, (bool, Cond)):
            return ite(value, 1, 0)
        if isinstance(value, Quotient):
            for a, b in value.divisions:
                self.require_exact(a, b)
            return value.whole
        hint = None
        if isinstance(value, (float, Fraction)):
            hint = "keep to integers: `4`, not `4.0`; `n * 3 // 4`, not `n * 0.75`"
        elif isinstance(value, Tensor):
            hint = "a tensor's sizes are `x.shape[i]`"
        raise mismatch("an integer", value, hint)

    @staticmethod
    def remainder(a: Size, b: Size) -> Size:
        return 0 if isinstance(b, int) and b == 0 else a % b

    def require_exact(self, a: Size, b: Size) -> None:
        self.require(self.remainder(a, b) == 0, "division", "{} is not divisible by {}", a, b)

    def require_divisor(self, divisor: Size | float) -> None:
        self.require(divisor != 0, "division", "division by zero")

    def binary(self, symbol: str, a: Value, b: Value) -> Value:
        if isinstance(a, tuple) or isinstance(b, tuple):
            return self._on_lists(symbol, a, b)
        if symbol in ("&", "|") and isinstance(a, (bool, Cond)) and isinstance(b, (bool, Cond)):
            return (all_of if symbol == "&" else any_of)((a, b))
        if symbol not in _ARITHMETIC:
            hint = "a power is `**`" if symbol == "^" else None
            raise ArgumentError(f"`{symbol}` needs tensors, not {describe(a)} and {describe(b)}", hint)
        if not (isinstance(a, NUMBERS) and isinstance(b, NUMBERS)):
            raise mismatch("a number or a tensor", b if isinstance(a, NUMBERS) else a)
        if is_real(a) or is_real(b) or (symbol == "**" and isinstance(b, Quotient)):
            return self._on_reals(symbol, as_scalar(a), as_scalar(b))
        if symbol == "**":
            return self._power(a, self.size(b))
        if symbol in ("//", "%"):
            a, b = self.size(a), self.size(b)
            self.require_divisor(b)
            return floor_quotient(a, b) if symbol == "//" else self.remainder(a, b)
        if symbol == "/" or isinstance(a, Quotient) or isinstance(b, Quotient):
            return self._on_quotients(symbol, self._quotient(a), self._quotient(b))
        return _limited(_ARITHMETIC[symbol](self.size(a), self.size(b)))

    def _on_lists(self, symbol: str, a: Value, b: Value) -> Value:
        if symbol == "+" and isinstance(a, tuple) and isinstance(b, tuple):
            return limited_list(a + b)
        items, times = (a, b) if isinstance(a, tuple) else (b, a)
        if symbol == "*" and isinstance(times, int):
            return limited_list(items, times)
        hint = "lists are joined by `+`, and repeated by `*` with a constant"
        raise ArgumentError(f"`{symbol}` does not work on {describe(a)} and {describe(b)}", hint)

    def _on_reals(self, symbol: str, a: Scalar, b: Scalar) -> Scalar:
        if symbol in ("/", "//", "%") and not isinstance(b, Fraction):
            self.require_divisor(b)
        if symbol == "**" and isinstance(b, (int, float)) and b < 0 and not isinstance(a, Fraction):
            self.require_divisor(a)
        return real_result(_ARITHMETIC[symbol], a, b)

    def _power(self, base: Value, exponent: Size) -> Value:
        if not isinstance(exponent, int):
            raise ArgumentError(f"an exponent must be a constant, not `{exponent}`", "pin the dim with --dim")
        if exponent < 0:
            return self._on_reals("**", as_scalar(base), exponent)
        if isinstance(base, int):
            _limit_bits((abs(base).bit_length() - 1) * exponent)
            return _limited(base**exponent)
        if exponent > limits.EXPONENT:
            raise ArgumentError(f"the exponent is larger than the limit of {limits.EXPONENT}")
        result: Value = 1
        for _ in range(exponent):
            result = self.binary("*", result, base)
        return result

    def _quotient(self, value: Value) -> Quotient:
        if isinstance(value, Quotient):
            return value
        size = self.size(value)
        return Quotient((size, 1), real=size, whole=size)

    def _on_quotients(self, symbol: str, a: Quotient, b: Quotient) -> Quotient:
        assert a.ratio and b.ratio
        (p, q), (r, s) = a.ratio, b.ratio
        divisions = tuple({(id(x), id(y)): (x, y) for x, y in a.divisions + b.divisions}.values())
        real = real_result(_ARITHMETIC[symbol], a.real, b.real)
        if symbol == "/":
            self.require_divisor(r)
            if not divisions and isinstance(real, Fraction):
                real = Fraction((p, r))
            ratio, whole = (p * s, q * r), floor_quotient(a.whole, b.whole)
            divisions += ((a.whole, b.whole),)
        else:
            ratio = (p * r if symbol == "*" else _ARITHMETIC[symbol](p * s, r * q)), q * s
            whole = _ARITHMETIC[symbol](a.whole, b.whole)
        return Quotient((_limited(ratio[0]), _limited(ratio[1])), real, whole, divisions)

    def compare(self, symbol: str, a: Value, b: Value) -> Truth:
        if symbol in ("!=", "not in", "is not"):
            return negate(self.compare({"!=": "==", "not in": "in", "is not": "is"}[symbol], a, b))
        if symbol == "is":
            if a is not None and b is not None:
                raise ArgumentError("`is` compares with None only", "write `==`")
            return a is b
        if symbol == "in":
            if not isinstance(b, tuple):
                raise mismatch("a list", b)
            return any_of([self.compare("==", a, member) for member in b])
        if isinstance(a, NUMBERS) and isinstance(b, NUMBERS):
            return self._order(symbol, a, b)
        if symbol == "==":
            if isinstance(a, tuple) and isinstance(b, tuple):
                return len(a) == len(b) and all_of([self.compare("==", x, y) for x, y in zip(a, b)])
            if isinstance(a, DType) or isinstance(b, DType):
                return as_dtype(a) is as_dtype(b)
            if a is None or b is None or (isinstance(a, str) and isinstance(b, str)):
                return bool(a == b)
        raise ArgumentError(f"cannot compare {describe(a)} with {describe(b)} by `{symbol}`")

    def _order(self, symbol: str, a: Value, b: Value) -> Truth:
        if isinstance(a, INTEGERS) and isinstance(b, INTEGERS):
            return _ORDERINGS[symbol](self.size(a), self.size(b))
        (p, q), (r, s) = self._ratio(a), self._ratio(b)
        # p/q - r/s has the sign of (p*s - r*q) * q*s, and no denominator is zero.
        difference, denominator = p * s - r * q, q * s
        if symbol != "==" and (denominator >= 0) is not True:
            difference = ite(denominator >= 0, difference, -difference)
        return _ORDERINGS[symbol](difference, 0)

    def _ratio(self, value: Value) -> tuple[Size, Size]:
        if isinstance(value, float):
            # As in Python, `1 / 10 == 0.1`: a float stands for the simple fraction that rounds to it.
            simple = fractions.Fraction(value).limit_denominator(_SIMPLE_DENOMINATOR)
            return (simple if float(simple) == value else value).as_integer_ratio()
        if not isinstance(value, Fraction):
            return self.size(value), 1
        if value.ratio is None:
            raise Unsupported("a real number that depends on the dims is compared", "write `n * 7 / 10` for `n * 0.7`")
        return value.ratio


def is_real(value: Value) -> bool:
    return type(value) is float or type(value) is Fraction


def real_result(function: Callable[..., Any], *operands: Scalar) -> Scalar:
    """What Python's floats give; a number that is not followed if that is symbolic, complex or out of range."""
    if all(isinstance(operand, (int, float)) for operand in operands):
        try:
            result = function(*operands)
        except (ArithmeticError, ValueError):
            return Fraction()
        if isinstance(result, (int, float)) and math.isfinite(result):
            return float(result)
    return Fraction()


def _limited(size: Size) -> Size:
    if isinstance(size, int):
        _limit_bits(size.bit_length())
    return size


def _limit_bits(bits: int) -> None:
    if bits > limits.INTEGER_BITS:
        raise ArgumentError(f"the number is larger than the limit of 2**{limits.INTEGER_BITS}")
