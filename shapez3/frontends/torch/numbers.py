"""Python numbers that depend on the dims.

They pass for `int` and `float`, and PyTorch takes them as its own symbolic numbers. A comparison is decided at once,
by forking the path, so the model's code only ever sees real booleans.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from itertools import count
from numbers import Integral
from numbers import Real as RealNumber
from typing import Any

import torch

from shapez3.frontends.torch import demands
from shapez3.frontends.torch.context import current_call, entry, unsupported
from shapez3.frontends.torch.internals import ARGUMENT_PARSER
from shapez3.symbolic import Cond, Expr, Size, Truth, absolute, bounds, ite, maximum, minimum, negate, product, show
from shapez3.trace.dtypes import DType
from shapez3.trace.tracer import branch, data_symbol, known, limit, settle
from shapez3.trace.walk import current
from shapez3.values.float_to_int import Rounding, integer_of, order_of
from shapez3.values.floats import Float, Real, computed

_MOST_VALUES = 512  # of a size that Python needs as a plain number, each of which gets a run of its own
_FIRST_VALUES = 32  # of one that has more
_HIGHEST_POWER = 62
_TOKENS = count(2**61 + 2**59)


def wrapped(value: Any) -> Any:
    """What the model's code is given for a size, or for a float that is known."""
    if isinstance(value, Expr):
        return SymbolicInt(Node(value))
    return SymbolicFloat(Node(value, is_real=True)) if isinstance(value, Real) else value


def unknown_float() -> SymbolicFloat:
    return SymbolicFloat(Node(None, is_real=True))


def is_symbolic(value: object) -> bool:
    return isinstance(value, (torch.SymInt, torch.SymFloat, torch.SymBool))


def unwrapped(number: Any) -> Any:
    """A size, a condition or a `Float`."""
    if not is_symbolic(number):
        return int(number) if isinstance(number, Integral) else float(number)
    value = number.node.value
    if isinstance(value, (Expr, Cond)) and value.pool is not current().graph.pool:
        unsupported(f"`{show(value)}` is a size that was kept from an earlier run")
    return value


def plain_int(size: Size) -> int:
    """A size as a plain integer, with a run for each value that it can have."""
    size = settle(size)
    low, high = bounds(size)
    if high - low >= _MOST_VALUES:
        low = 0 if known(size >= 0) else low
        high = next((top for top in (low + _FIRST_VALUES, low + _MOST_VALUES - 1) if known(size <= top)), high)
    if high - low >= _MOST_VALUES:
        reason = f"Python needs `{show(size)}` as a plain number, and it has too many values to try each"
        if isinstance(low, float) or current().graph.data_symbols_in(size):
            unsupported(reason)
        high = low + _FIRST_VALUES - 1
        with demands.blaming_python():
            limit(size <= high, "not-followed", reason, "narrow the dims in it, or pin them with --dim")
    least, most = int(low), int(high)
    while least < most:
        middle = (least + most) // 2
        least, most = (least, middle) if branch(size <= middle) else (middle + 1, most)
    return least


def plain_float(value: Float) -> float:
    if isinstance(value, Real):
        ends = value.interval({size: (n, n) for size in value.sizes for n in [plain_int(size)]})
        value = ends[0] if ends and ends[0] == ends[1] else None
    if value is None:
        unsupported("Python needs the value of a float that is not followed")
    return value


def rounded(value: Float, mode: Rounding) -> Size:
    with demands.blaming_python():
        size = integer_of(value, mode, now=True)
    if size is None:
        unsupported("a float whose value is not followed is made an integer")
    is_loose = isinstance(value, Real) and len(current().graph.data_symbols_in(size)) > 0
    if is_loose and isinstance(value, Real) and math.prod(_width(each) for each in value.sizes) <= _MOST_VALUES:
        ends = value.interval({each: (n, n) for each in value.sizes for n in [plain_int(each)]})
        exact = integer_of(ends[0], mode) if ends and ends[0] == ends[1] else None
        return size if exact is None else exact
    return settle(size)


def _width(size: Size) -> float:
    low, high = bounds(size)
    return high - low + 1


def as_float(value: Size | Float) -> Float:
    return computed("cast", DType.F64, value) if isinstance(value, (int, Expr)) else value


def float_result(value: Float) -> Any:
    return unknown_float() if value is None else wrapped(value)


def compared(relation: Callable[[Any, Any], Truth], a: Size | Float, b: Size | Float) -> Truth:
    if isinstance(a, (int, Expr)) and isinstance(b, (int, Expr)):
        return relation(a, b)
    for size, number, is_first in ((a, b, True), (b, a, False)):
        if isinstance(size, Expr) and isinstance(number, float):  # Python compares these exactly
            over, under = number.as_integer_ratio() if math.isfinite(number) else (number, 0)
            sides = (size * under, over)
            return relation(*(sides if is_first else sides[::-1]))
    order = order_of(as_float(a), as_float(b))
    return data_symbol("a comparison of floats", 0, 1) == 1 if order is None else relation(order, 0)


def _integer_power(base: Size, exponent: Size) -> Size:
    if isinstance(exponent, int):
        return product([base] * exponent)
    if not known(exponent <= _HIGHEST_POWER):
        return _integer_power(base, plain_int(exponent))
    low, high = bounds(exponent)
    result = _integer_power(base, int(min(high, _HIGHEST_POWER)))
    for n in range(int(min(high, _HIGHEST_POWER)) - 1, int(max(low, 0)) - 1, -1):
        result = ite(exponent <= n, _integer_power(base, n), result)
    return result


def arithmetic(name: str, a: Size | Float, b: Size | Float) -> Any:
    """What Python's operator gives, by its name in `operator`."""
    if name in ("truediv", "floordiv", "mod") and b is not None and branch(compared(operator.eq, b, 0)):
        raise ZeroDivisionError("division by zero")
    if isinstance(a, (int, Expr)) and isinstance(b, (int, Expr)) and name != "truediv":
        if name != "pow":
            return wrapped(getattr(operator, name)(a, b))
        if branch(b >= 0):
            return wrapped(_integer_power(a, b))
    if name == "pow" and isinstance(a, (int, Expr)) and known(a >= 1) is False and branch(compared(operator.le, a, 0)):
        return operator.pow(plain_int(a), plain_float(as_float(b)))
    x, y = as_float(a), as_float(b)
    if name == "floordiv":  # this is not the floor of the rounded quotient, unless both are whole
        whole = [each if isinstance(each, (int, Expr)) else int(each) if _is_whole(each) else None for each in (a, b)]
        return float_result(None if None in map(_or_none, whole) else as_float(whole[0] // whole[1]))  # type: ignore[operator]
    return float_result(computed("div" if name == "truediv" else name, DType.F64, x, y))


def _is_whole(value: object) -> bool:
    return isinstance(value, float) and value.is_integer()


def _or_none(value: object) -> bool | None:
    return None if value is None else True


def _is_number(value: object) -> bool:
    return is_symbolic(value) or isinstance(value, RealNumber)


def _operand(number: object) -> Size | Float:
    value = unwrapped(number)
    return ite(value, 1, 0) if isinstance(value, (bool, Cond)) else value  # type: ignore[no-any-return]


def _binary(name: str, reflected: bool = False) -> Callable[..., Any]:
    @entry
    def method(self: Any, other: Any) -> Any:
        if not _is_number(other):
            if name == "mul" and isinstance(other, (list, tuple, str)):
                return other * operator.index(self)
            return NotImplemented
        return arithmetic(name, *map(_operand, (other, self) if reflected else (self, other)))

    return method


def _comparison(relation: Callable[[Any, Any], Truth]) -> Callable[..., Any]:
    @entry
    def method(self: Any, other: Any) -> Any:
        if not _is_number(other):
            return NotImplemented
        condition = compared(relation, _operand(self), _operand(other))
        if (
            isinstance(condition, Cond)
            and demands.is_in_builtin()
            and not known(condition)
            and not known(negate(condition))
        ):
            demands.ask_for_rewriting()  # `min` and `max` need no fork
        return branch(condition)

    return method


def _on_plain(operation: Callable[[Any, Any], Any], reflected: bool = False) -> Callable[..., Any]:
    return lambda self, other: operation(other, int(self)) if reflected else operation(int(self), other)


class _Number:
    node: Any

    __add__, __radd__ = _binary("add"), _binary("add", True)
    __sub__, __rsub__ = _binary("sub"), _binary("sub", True)
    __mul__, __rmul__ = _binary("mul"), _binary("mul", True)
    __truediv__, __rtruediv__ = _binary("truediv"), _binary("truediv", True)
    __floordiv__, __rfloordiv__ = _binary("floordiv"), _binary("floordiv", True)
    __mod__, __rmod__ = _binary("mod"), _binary("mod", True)
    __pow__, __rpow__ = _binary("pow"), _binary("pow", True)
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

    __copy__ = __pos__ = item = __deepcopy__

    @entry
    def __float__(self) -> float:
        demands.ask_for_rewriting()
        return plain_float(as_float(unwrapped(self)))

    @entry
    def __format__(self, spec: str = "") -> str:
        if demands.text_decides():
            return format(float(self) if isinstance(self, float) else int(self), spec)
        return self.node.str()  # type: ignore[no-any-return]

    __str__ = __repr__ = __format__


class SymbolicInt(_Number, torch.SymInt):  # type: ignore[misc]
    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return int

    @entry
    def __index__(self) -> int:
        demands.ask_for_rewriting()
        return plain_int(unwrapped(self))

    __int__ = __index__

    def __hash__(self) -> int:
        return hash(int(self))

    def __abs__(self) -> Any:
        return wrapped(absolute(unwrapped(self)))

    def __invert__(self) -> Any:
        return -1 - self

    def __round__(self, digits: int | None = None) -> Any:
        return self if digits is None or digits >= 0 else round(int(self), digits)

    __floor__ = __ceil__ = __trunc__ = __round__

    def __lshift__(self, places: Any) -> Any:
        return self * 2**places if places >= 0 else int(self) << places

    def __rlshift__(self, value: Any) -> Any:
        return value * 2**self if self >= 0 else value << int(self)

    def __rshift__(self, places: Any) -> Any:
        return self // 2**places if places >= 0 else int(self) >> places

    def __and__(self, mask: Any) -> Any:
        return self % (mask + 1) if type(mask) is int and mask >= 0 and not mask & (mask + 1) else int(self) & mask

    __rand__ = __and__
    __or__ = __ror__ = _on_plain(operator.or_)
    __xor__ = __rxor__ = _on_plain(operator.xor)
    __rrshift__ = _on_plain(operator.rshift, True)

    def bit_length(self) -> Any:
        from shapez3.symbolic import ceil_log2

        return wrapped(ceil_log2(absolute(unwrapped(self)) + 1))


class SymbolicFloat(_Number, torch.SymFloat):  # type: ignore[misc]
    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return float

    def __hash__(self) -> int:
        return hash(float(self))

    def __abs__(self) -> Any:
        return float_result(computed("abs", DType.F64, unwrapped(self)))

    @entry
    def __int__(self) -> int:
        demands.ask_for_rewriting()
        return plain_int(rounded(unwrapped(self), "trunc"))

    @entry
    def __floor__(self) -> Any:
        return wrapped(rounded(unwrapped(self), "floor"))

    @entry
    def __ceil__(self) -> Any:
        return wrapped(rounded(unwrapped(self), "ceil"))

    @entry
    def __trunc__(self) -> Any:
        return wrapped(rounded(unwrapped(self), "trunc"))

    @entry
    def __round__(self, digits: int | None = None) -> Any:
        return wrapped(rounded(unwrapped(self), "round")) if digits is None else unknown_float()

    def is_integer(self) -> bool:
        return self == math.floor(self)  # type: ignore[no-any-return]


def _node_arithmetic(name: str) -> Callable[[Node, Node], Node]:
    return entry(lambda a, b: Node.of(arithmetic(name, a.value, b.value)))


def _node_comparison(relation: Callable[[Any, Any], Truth]) -> Callable[[Node, Node], Node]:
    return entry(lambda a, b: Node(compared(relation, a.value, b.value)))


class Node:
    """What C++ sees of a symbolic number: PyTorch's `SymNode` protocol."""

    def __init__(self, value: Any, is_real: bool = False) -> None:
        self.value, self.is_real = value, is_real

    @staticmethod
    def of(number: Any) -> Node:
        return number.node if is_symbolic(number) else Node(number, isinstance(number, float))  # type: ignore[no-any-return]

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
        return Node.of(number)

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
        return Node.of(extreme("min", self.value, other.value))

    def sym_max(self, other: Node) -> Node:
        return Node.of(extreme("max", self.value, other.value))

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
        return Node(as_float(self.value), is_real=True)

    @entry
    def floor(self) -> Node:
        return Node(rounded(as_float(self.value), "floor"))

    @entry
    def ceil(self) -> Node:
        return Node(rounded(as_float(self.value), "ceil"))

    @entry
    def trunc(self) -> Node:
        return Node(rounded(as_float(self.value), "trunc"))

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
            self._token(lambda n: math.ldexp(n - 2**61, 700)) if self._is_for_an_op(file) else plain_float(self.value)
        )

    def _is_for_an_op(self, file: str) -> bool:
        return file.endswith(ARGUMENT_PARSER) and not self.is_constant() and not current_call().depth

    def _token(self, convert: Callable[[int], Any]) -> Any:
        token = convert(next(_TOKENS) * 1024 % 2**59 + 2**61 + 2**59)
        number = SymbolicFloat(self) if self.is_real else SymbolicInt(self)
        current_call().tokens[token] = number
        return token

    def str(self) -> str:
        if not self.is_real:
            return show(self.value)
        return repr(self.value) if isinstance(self.value, float) else "<a float>"

    _graph_repr = str


def extreme(name: str, a: Size | Float, b: Size | Float) -> Any:
    """The `min` or the `max` of two numbers of one kind."""
    if isinstance(a, (int, Expr)) and isinstance(b, (int, Expr)):
        return wrapped((minimum if name == "min" else maximum)(a, b))
    return float_result(computed(name, DType.F64, as_float(a), as_float(b)))
