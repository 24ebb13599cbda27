"""Python numbers that depend on the dims.

They pass for `int` and `float`, and PyTorch takes them as its own symbolic numbers. A comparison is decided at once,
by forking the path, so the model's code only ever sees real booleans.
"""

from __future__ import annotations

import math
import numbers
import operator
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import torch

from shapez3.frontends.torch import demands
from shapez3.frontends.torch.arithmetic import (
    Computed,
    Number,
    arithmetic,
    bitwise_and,
    compared,
    extreme,
    float_of,
    integer_function,
    plain,
    rounded,
)
from shapez3.frontends.torch.context import CALL, current_call, entry, unsupported
from shapez3.frontends.torch.enumeration import plain_int
from shapez3.frontends.torch.frames import is_ours
from shapez3.frontends.torch.sym_node import Node
from shapez3.symbolic import Cond, Expr, Truth, absolute, ceil_log2, ite, negate, show
from shapez3.trace.tracer import branch, known
from shapez3.trace.walk import current
from shapez3.values.float_to_int import Rounding
from shapez3.values.floats import Float, Real

__all__ = ["float_result", "holds_number", "is_symbolic", "operand", "plain_int", "unwrapped", "wrapped"]

_UFUNCS: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "floor_divide": operator.floordiv,
    "remainder": operator.mod,
    "equal": operator.eq,
    "not_equal": operator.ne,
    "less": operator.lt,
    "less_equal": operator.le,
    "greater": operator.gt,
    "greater_equal": operator.ge,
}


def wrapped(value: Any) -> Any:
    """What the model's code is given for a size, or for a float that is known."""
    if isinstance(value, Expr):
        return SymbolicInt(Node(value))  # type: ignore[no-untyped-call]
    if isinstance(value, (Real, Computed)):
        node = Node(Computed(value) if isinstance(value, Real) else value)
        return SymbolicFloat(node)  # type: ignore[no-untyped-call]
    return value


def float_result(value: Float) -> Any:
    return wrapped(Computed() if value is None else value)


def is_symbolic(value: object) -> bool:
    return isinstance(value, (torch.SymInt, torch.SymFloat, torch.SymBool))


def holds_number(key: object) -> bool:
    """Whether a key of a table has a symbolic number in it."""
    return any(map(holds_number, key)) if isinstance(key, tuple) else is_symbolic(key)


def unwrapped(number: Any) -> Any:
    """A size, a condition or a `Float`."""
    value = _value_of(number)
    return value.real if isinstance(value, Computed) else value


def operand(number: object) -> Number:
    value = _value_of(number)
    return ite(value, 1, 0) if isinstance(value, (bool, Cond)) else value


def _value_of(number: Any) -> Any:
    if not is_symbolic(number):
        return int(number) if isinstance(number, numbers.Integral) else float(number)
    value = number.node.value
    current_call()  # which no other thread has
    if isinstance(value, (Expr, Cond)) and value.pool is not current().graph.pool:
        unsupported(f"`{show(value)}` is a size that was kept from an earlier run")
    return value


@entry
def as_plain(value: Any) -> Any:
    """Anything but a symbolic number is left as it is."""
    return plain(operand(value)) if is_symbolic(value) else value


def _is_followed(value: object) -> bool:
    """Whether it computes as Python's own numbers do. A `Fraction` does not, nor does one of NumPy's narrow types."""
    return is_symbolic(value) or isinstance(value, (int, float)) or type(value).__name__ == "int64"


def _binary(name: str, step: int = 1) -> Callable[..., Any]:
    @entry
    def method(self: Any, other: Any, *modulus: Any) -> Any:
        if modulus:
            return pow(*map(as_plain, (self, other, *modulus)))
        if not _is_followed(other) or (hasattr(other, "dtype") and other == 0):  # NumPy divides by zero
            is_known = isinstance(other, numbers.Number) or (name == "mul" and isinstance(other, (list, tuple, str)))
            return getattr(operator, name)(*(as_plain(self), other)[::step]) if is_known else NotImplemented
        return wrapped(arithmetic(name, *map(operand, (self, other)[::step])))

    return method


def _comparison(relation: Callable[[Any, Any], Truth]) -> Callable[..., Any]:
    @entry
    def method(self: Any, other: Any) -> Any:
        if not _is_followed(other):
            return relation(as_plain(self), other) if isinstance(other, numbers.Number) else NotImplemented
        condition = compared(relation, operand(self), operand(other))
        if (
            isinstance(condition, Cond)
            and demands.is_in_builtin()
            and not (known(condition) or known(negate(condition)))
        ):
            demands.ask_for_rewriting()  # `min` and `max` need no fork
        return branch(condition)

    return method


def _bitwise(shared: int) -> Callable[..., Any]:
    """`a | b` is `a + b - (a & b)`, and `a ^ b` has the shared bits taken away twice. With none, it is `a & b`."""

    @entry
    def method(self: Any, other: Any) -> Any:
        if not isinstance(other, numbers.Integral):
            return NotImplemented
        a, b = unwrapped(self), unwrapped(other)
        return wrapped(a + b - shared * bitwise_and(a, b) if shared else bitwise_and(a, b))

    return method


def _rounding(mode: Rounding) -> Callable[..., Any]:
    return entry(lambda self: wrapped(rounded(operand(self), mode)))


class _Number:
    node: Any

    __add__, __radd__ = _binary("add"), _binary("add", -1)
    __sub__, __rsub__ = _binary("sub"), _binary("sub", -1)
    __mul__, __rmul__ = _binary("mul"), _binary("mul", -1)
    __truediv__, __rtruediv__ = _binary("truediv"), _binary("truediv", -1)
    __floordiv__, __rfloordiv__ = _binary("floordiv"), _binary("floordiv", -1)
    __mod__, __rmod__ = _binary("mod"), _binary("mod", -1)
    __pow__, __rpow__ = _binary("pow"), _binary("pow", -1)
    __eq__, __ne__ = _comparison(operator.eq), _comparison(operator.ne)
    __lt__, __le__ = _comparison(operator.lt), _comparison(operator.le)
    __gt__, __ge__ = _comparison(operator.gt), _comparison(operator.ge)

    def __sym_min__(self, other: Any) -> Any:
        return wrapped(extreme("min", operand(self), operand(other)))

    def __sym_max__(self, other: Any) -> Any:
        return wrapped(extreme("max", operand(self), operand(other)))

    def __divmod__(self, other: Any) -> Any:
        return self // other, self % other

    def __rdivmod__(self, other: Any) -> Any:
        return other // self, other % self

    def __neg__(self) -> Any:
        return self * -1

    def __bool__(self) -> bool:
        return self != 0  # type: ignore[no-any-return]

    def __deepcopy__(self, memo: object = None) -> Any:
        return self

    __copy__ = __pos__ = item = conjugate = __deepcopy__
    real, imag = property(__pos__), property(lambda self: self * 0)

    @entry
    def _demanded(self) -> Any:
        if demands.is_printed():
            return 0
        demands.ask_for_rewriting()
        return as_plain(self)

    def __float__(self) -> float:
        return float(self._demanded())

    def __hash__(self) -> int:
        """The tracer copies the model's tables between runs, when it may not fork, and takes a value that was seen."""
        seen: list[Any] = vars(self).setdefault("_seen", [])
        if seen and is_ours(sys._getframe(1).f_code):
            size = self.node.value if CALL.get() and self.node.is_int() else None
            return hash(next((each for each in seen if size is not None and known(size == each)), seen[-1]))
        if (value := self._demanded()) not in seen:
            seen.append(value)
        return hash(value)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(self.__class__, name):
            raise AttributeError(f"{self.__class__.__name__!r} object has no attribute {name!r}")
        return getattr(as_plain(self), name)

    def as_integer_ratio(self) -> Any:
        return as_plain(self).as_integer_ratio()

    def __format__(self, spec: str = "") -> str:
        return format(as_plain(self), spec) if demands.text_decides() else str(self.node.str())

    __str__ = __repr__ = __format__

    def __array__(self, dtype: object = None, copy: object = None) -> Any:
        return sys.modules["numpy"].array(self._demanded(), dtype)

    @entry
    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **keywords: Any) -> Any:
        name, x = ufunc.__name__, inputs[-1]
        if method == "__call__" and not keywords and all(map(_is_followed, inputs)):
            if name in _UFUNCS and not (name.endswith(("divide", "remainder")) and x == 0):
                return _UFUNCS[name](*(wrapped(operand(each)) for each in inputs))
            if name in ("ceil", "floor"):  # which gives a float for an integer before NumPy 2.1
                return getattr(math, name)(x) * ufunc(x.__class__(1)).item()
            if name in ("sqrt", "log", "log2", "log10") and x > 0:
                return wrapped(float_of(name, ufunc, operand(x)))
            if name in ("minimum", "maximum") and isinstance(x, int) and isinstance(inputs[0], int):
                return wrapped(extreme(name[:3], *map(operand, inputs)))
        return getattr(ufunc, method)(*map(as_plain, inputs), **keywords)


class SymbolicInt(_Number, torch.SymInt):
    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return int

    def __index__(self) -> int:
        return int(self._demanded())

    __int__ = __index__
    numerator, denominator = property(_Number.__pos__), 1

    def __abs__(self) -> Any:
        return wrapped(absolute(unwrapped(self)))

    def __invert__(self) -> Any:
        return -1 - self

    @entry
    def __round__(self, digits: int | None = None) -> Any:
        if digits is None or digits >= 0:
            return self
        return wrapped(integer_function(round, unwrapped(self), unwrapped(digits)))

    __floor__ = __ceil__ = __trunc__ = __round__

    def __lshift__(self, places: Any) -> Any:
        return self * _shifted(places)

    def __rlshift__(self, value: Any) -> Any:
        return value * _shifted(self)

    def __rshift__(self, places: Any) -> Any:
        return self // _shifted(places)

    def __rrshift__(self, value: Any) -> Any:
        return value // _shifted(self)

    __and__ = __rand__ = _bitwise(0)
    __or__ = __ror__ = _bitwise(1)
    __xor__ = __rxor__ = _bitwise(2)

    def bit_length(self) -> Any:
        return wrapped(ceil_log2(absolute(unwrapped(self)) + 1))


def _shifted(places: Any) -> Any:
    if places < 0:
        raise ValueError("negative shift count")
    return 2**places


class SymbolicFloat(_Number, torch.SymFloat):
    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return float

    def __abs__(self) -> Any:
        return wrapped(float_of("abs", abs, operand(self)))

    @entry
    def __int__(self) -> int:
        if demands.is_printed():
            return 0
        demands.ask_for_rewriting()
        return plain_int(rounded(operand(self), "trunc"))

    __floor__, __ceil__ = _rounding("floor"), _rounding("ceil")
    __trunc__, _nearest = _rounding("trunc"), _rounding("round")

    def __round__(self, digits: int | None = None) -> Any:
        if digits is None:
            return self._nearest()
        return wrapped(float_of("digits", partial(round, ndigits=digits), operand(self)))

    def is_integer(self) -> bool:
        return bool(self == math.floor(self))

    def hex(self) -> str:
        return float(self).hex()
