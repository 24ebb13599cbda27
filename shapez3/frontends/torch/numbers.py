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
from itertools import count
from typing import Any, TypeVar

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
from shapez3.frontends.torch.internals import ARGUMENT_PARSER
from shapez3.symbolic import Cond, Expr, Truth, absolute, ceil_log2, ite, negate, show
from shapez3.trace.tracer import branch, known
from shapez3.trace.walk import current
from shapez3.values.float_to_int import Rounding
from shapez3.values.floats import Float, Real

__all__ = ["float_result", "holds_number", "is_symbolic", "operand", "plain_int", "unwrapped", "wrapped"]

N = TypeVar("N", int, float)
_TOKENS = count(2**61 + 2**59)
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
        return SymbolicInt(Node(value))
    if isinstance(value, (Real, Computed)):
        return SymbolicFloat(Node(Computed(value) if isinstance(value, Real) else value))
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


class SymbolicInt(_Number, torch.SymInt):  # type: ignore[misc]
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


class SymbolicFloat(_Number, torch.SymFloat):  # type: ignore[misc]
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

    __floor__, __ceil__, __trunc__, _nearest = map(_rounding, ("floor", "ceil", "trunc", "round"))

    def __round__(self, digits: int | None = None) -> Any:
        if digits is None:
            return self._nearest()
        return wrapped(float_of("digits", partial(round, ndigits=digits), operand(self)))

    def is_integer(self) -> bool:
        return bool(self == math.floor(self))

    def hex(self) -> str:
        return float(self).hex()


def _node_arithmetic(name: str) -> Callable[[Node, Node], Node]:
    return entry(lambda a, b: Node(arithmetic(name, a.value, b.value)))


def _node_comparison(relation: Callable[[Any, Any], Truth]) -> Callable[[Node, Node], Node]:
    return entry(lambda a, b: Node(compared(relation, a.value, b.value)))


class Node:
    """What C++ sees of a symbolic number: PyTorch's `SymNode` protocol."""

    def __init__(self, value: Any) -> None:
        self.value, self.is_real = value, isinstance(value, (float, Computed))

    def is_float(self) -> bool:
        return self.is_real

    def is_bool(self) -> bool:
        return isinstance(self.value, (bool, Cond))

    def is_int(self) -> bool:
        return not (self.is_real or self.is_bool())

    def is_nested_int(self) -> bool:
        return False

    def has_hint(self) -> bool:
        return True

    def is_constant(self) -> bool:
        return isinstance(self.value, (int, float))

    def is_symbolic(self) -> bool:
        return not self.is_constant()

    def maybe_as_int(self) -> int | None:
        return self.value if type(self.value) is int else None

    def clone(self) -> Node:
        return self

    def wrap_int(self, number: Any) -> Node:
        return Node(number)

    wrap_float = wrap_bool = wrap_int

    add, sub, mul, mod = map(_node_arithmetic, ("add", "sub", "mul", "mod"))
    floordiv = int_floordiv = _node_arithmetic("floordiv")
    truediv = int_truediv = float_truediv = _node_arithmetic("truediv")
    pow = float_pow = pow_by_natural = _node_arithmetic("pow")
    eq, ne, lt, le, gt, ge = (
        _node_comparison(getattr(operator, name)) for name in ("eq", "ne", "lt", "le", "gt", "ge")
    )

    def neg(self) -> Node:
        return self.mul(Node(-1))

    def sym_min(self, other: Node) -> Node:
        return Node(extreme("min", self.value, other.value))

    def sym_max(self, other: Node) -> Node:
        return Node(extreme("max", self.value, other.value))

    def sym_and(self, other: Node) -> Node:
        return Node(self.value & other.value)

    def sym_or(self, other: Node) -> Node:
        return Node(self.value | other.value)

    and_, or_ = sym_and, sym_or

    def sym_not(self) -> Node:
        return Node(negate(self.value))

    def sym_ite(self, if_true: Node, if_false: Node) -> Node:
        return if_true if self.bool_() else if_false

    def sym_float(self) -> Node:
        return Node(float_of("cast", float, self.value))

    @entry
    def floor(self) -> Node:
        return Node(rounded(self.value, "floor"))

    @entry
    def ceil(self) -> Node:
        return Node(rounded(self.value, "ceil"))

    @entry
    def trunc(self) -> Node:
        return Node(rounded(self.value, "trunc"))

    sym_int = trunc

    @entry
    def bool_(self, *place: object) -> bool:
        return branch(self.value if self.is_bool() else compared(operator.ne, self.value, 0))

    guard_bool = guard_or_false = guard_or_true = guard_size_oblivious = expect_true = statically_known_true = bool_

    @entry
    def int_(self) -> int:
        return plain_int(self.value)

    def guard_int(self, file: str = "", line: int = 0) -> int:
        """Some ops take only plain numbers. Their parser is given a token, which the mode exchanges for the size."""
        return self._token(int) if self._is_for_an_op(file) else self.int_()

    @entry
    def guard_float(self, file: str = "", line: int = 0) -> float:
        return (
            self._token(lambda n: math.ldexp(n - 2**61, 700)) if self._is_for_an_op(file) else float(plain(self.value))
        )

    def _is_for_an_op(self, file: str) -> bool:
        return file.endswith(ARGUMENT_PARSER) and not self.is_constant() and not current_call().depth

    def _token(self, convert: Callable[[int], N]) -> N:
        token = convert(next(_TOKENS) * 1024 % 2**59 + 2**61 + 2**59)
        number = SymbolicFloat(self) if self.is_real else SymbolicInt(self)
        current_call().tokens[token] = number
        return token

    def _graph_repr(self) -> str:
        if not self.is_real:
            return show(self.value)
        return repr(self.value) if isinstance(self.value, float) else "<a float>"

    str = _graph_repr
