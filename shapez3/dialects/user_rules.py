"""Runs a rule that a user wrote in Python.

The tracer's own sizes hash and compare by identity, which is right for its tables and wrong for a rule:
`n in {1, 2}` would be false at every n. So a rule gets stand-ins, on which each operator either means what it does for
an integer, or raises. What is raised is also noted, as the rule may catch it.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from contextvars import ContextVar
from functools import wraps
from numbers import Integral, Number
from typing import Any, NoReturn

from shapez3.symbolic import Cond, Expr, Pool, Size, Truth, UndecidedError, ite, negate, show
from shapez3.symbolic.terms import TooComplexError
from shapez3.trace import tracer
from shapez3.trace.tensor import Tensor
from shapez3.trace.walk import DeadPath, Unsupported, current


class _Call:
    """One call of a user's function."""

    def __init__(self, pool: Pool | None) -> None:
        self.pool = pool
        self.signals: list[BaseException] = []


_CALL: ContextVar[_Call] = ContextVar("call")


def _signal(error: BaseException) -> NoReturn:
    if call := _CALL.get(None):
        call.signals.append(error)
    raise error


def _arithmetic(operation: Callable[[Any, Any], Size], reflected: bool = False) -> Callable[..., Any]:
    def method(self: SymbolicSize, other: object) -> Any:
        if not isinstance(other, Integral):
            self.refuse(f"arithmetic with `{other!r}`") if isinstance(other, Number) else None
            return NotImplemented
        a, b = (_size(other), _size(self)) if reflected else (_size(self), _size(other))
        if operation in (operator.floordiv, operator.mod):
            require(b != 0, "division", "{} is divided by 0", a)
        if operation is operator.pow and not (isinstance(b, int) and b >= 0):
            self.refuse("a power")
        try:
            return _wrapped(operation(a, b))
        except TooComplexError as error:
            _signal(error)

    return method


def _comparison(operation: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    def method(self: SymbolicSize, other: Any) -> Any:
        if isinstance(other, Integral):
            return _wrapped(operation(_size(self), _size(other)))
        if not isinstance(other, Number):
            return self.refuse("a comparison with an array") if hasattr(other, "shape") else NotImplemented
        if isinstance(other, complex):
            self.refuse("a comparison with a complex number")
        if not math.isfinite(other):  # type: ignore[arg-type]
            return operation(0, other)
        numerator, denominator = other.as_integer_ratio()  # type: ignore[attr-defined]
        return _wrapped(operation(_size(self) * denominator, numerator))

    return method


def _connective(operation: Callable[[Truth, Truth], Truth]) -> Callable[..., Any]:
    def method(self: SymbolicSize, other: object) -> Any:
        if not (isinstance(self, bool) and isinstance(other, bool)):
            self.refuse("a bitwise operation")
        return _wrapped(operation(_truth(self), _truth(other)))

    return method


def _refused(what: str) -> Callable[..., NoReturn]:
    return lambda self, *others: self.refuse(what)


class SymbolicSize:
    """A size or a condition that depends on the dims, as a user's rule sees it. It passes for an `int` or a `bool`."""

    __slots__ = ("_value",)
    __array_ufunc__ = None  # NumPy's scalars then leave each operator to this class

    def __init__(self, value: Expr | Cond) -> None:
        self._value = value

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return bool if isinstance(self._value, Cond) else int

    def refuse(self, what: str) -> NoReturn:
        _signal(UndecidedError(f"{what} cannot be worked out for `{self}`, which depends on the dims"))

    def __getattr__(self, name: str) -> Any:
        if hasattr(int, name) and not name.startswith("__"):
            self.refuse(f"`.{name}`")
        raise AttributeError(name)

    def __repr__(self) -> str:
        return show(self._value)

    def __format__(self, spec: str) -> str:
        return repr(self)

    def __deepcopy__(self, memo: object = None) -> SymbolicSize:
        return self

    __copy__ = __pos__ = __floor__ = __ceil__ = __trunc__ = __deepcopy__

    def __neg__(self) -> Any:
        return _wrapped(-_size(self))

    def __invert__(self) -> Any:
        if isinstance(self, bool):
            self.refuse("`~`, which does not negate a Python bool,")
        return _wrapped(-1 - _size(self))

    def __abs__(self) -> Any:
        return _wrapped(abs(_size(self)))

    def __bool__(self) -> NoReturn:
        _signal(UndecidedError(f"the truth of `{self}` depends on the dims"))

    __add__ = __radd__ = _arithmetic(operator.add)
    __mul__ = __rmul__ = _arithmetic(operator.mul)
    __sub__, __rsub__ = _arithmetic(operator.sub), _arithmetic(operator.sub, reflected=True)
    __floordiv__, __rfloordiv__ = _arithmetic(operator.floordiv), _arithmetic(operator.floordiv, reflected=True)
    __mod__, __rmod__ = _arithmetic(operator.mod), _arithmetic(operator.mod, reflected=True)
    __pow__, __rpow__ = _arithmetic(operator.pow), _refused("a power")
    __eq__, __ne__ = _comparison(operator.eq), _comparison(operator.ne)
    __lt__, __le__ = _comparison(operator.lt), _comparison(operator.le)
    __gt__, __ge__ = _comparison(operator.gt), _comparison(operator.ge)
    __and__ = __rand__ = _connective(operator.and_)
    __or__ = __ror__ = _connective(operator.or_)
    __xor__ = __rxor__ = _connective(lambda a, b: (a & negate(b)) | (negate(a) & b))
    __hash__ = _refused("a place in a set or a dict")
    __index__ = __int__ = __float__ = __round__ = __reduce_ex__ = _refused("a plain number")
    __truediv__ = __rtruediv__ = __divmod__ = __rdivmod__ = _refused("a division other than `//` and `%`")
    __lshift__ = __rlshift__ = __rshift__ = __rrshift__ = _refused("a shift")


def _wrapped(value: Any) -> Any:
    """What a user's function is given for one of the tracer's values."""
    if isinstance(value, (Expr, Cond)):
        return SymbolicSize(value)
    return _rebuilt(value, _wrapped)


def _unwrapped(value: Any) -> Any:
    if type(value) is SymbolicSize:
        call = _CALL.get(None)
        if call and call.pool not in (None, value._value.pool):
            _signal(
                Unsupported(f"a rule uses `{value}`, a size that it kept from an earlier run", "keep no state in it")
            )
        return value._value
    return int(value) if isinstance(value, Integral) and not isinstance(value, int) else _rebuilt(value, _unwrapped)


def _rebuilt(value: Any, convert: Callable[[Any], Any]) -> Any:
    if isinstance(value, Tensor):
        copy = Tensor(map(convert, value.shape), value.dtype, value.content, layout=value.layout, free=value.free)
        copy.name = value.name
        return copy
    return type(value)(map(convert, value)) if type(value) in (list, tuple) else value


def _size(value: object) -> Size:
    plain = _unwrapped(value)
    return ite(plain, 1, 0) if isinstance(plain, (bool, Cond)) else plain


def _truth(value: object) -> Truth:
    plain = _unwrapped(value)
    return plain if isinstance(plain, Cond) else plain != 0 if isinstance(plain, Expr) else bool(plain)


def require(condition: Truth, code: str, template: str, *arguments: object, hint: str | None = None) -> None:
    """The op fails unless the condition holds. Each `{}` in the template takes an argument."""
    try:
        tracer.require(_truth(condition), code, template, *_unwrapped(arguments), hint=hint)
    except DeadPath as halt:
        _signal(halt)


def guarded(function: Callable[..., Any]) -> Callable[..., Any]:
    """A user's rule or count of FLOPs, as a function of the tracer's own values."""

    @wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        walk = current(None)
        token = _CALL.set(state := _Call(walk.graph.pool if walk else None))
        try:
            result = _unwrapped(function(*_wrapped(arguments), **{k: _wrapped(v) for k, v in keywords.items()}))
        except ZeroDivisionError:
            tracer.refuse("division", "a size is divided by 0")
        finally:
            _CALL.reset(token)
        for signal in state.signals[:1]:
            if not isinstance(signal, UndecidedError):
                raise signal
            raise Unsupported(
                f"`{function.__name__}` caught an error that it must not: {signal}", "remove its `except`"
            )
        return result

    return call
