"""What C++ calls to compute with a symbolic number."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from itertools import count
from typing import Any, TypeVar

from shapez3.frontends.torch.arithmetic import (
    Computed,
    arithmetic,
    compared,
    extreme,
    float_of,
    plain,
    rounded,
)
from shapez3.frontends.torch.context import current_call, entry
from shapez3.frontends.torch.enumeration import plain_int
from shapez3.frontends.torch.internals import ARGUMENT_PARSER
from shapez3.symbolic import Cond, Truth, negate, show
from shapez3.trace.tracer import branch

N = TypeVar("N", int, float)
_TOKENS = count(2**61 + 2**59)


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
        current_call().tokens[token] = self.value
        return token

    def _graph_repr(self) -> str:
        if not self.is_real:
            return show(self.value)
        return repr(self.value) if isinstance(self.value, float) else "<a float>"

    str = _graph_repr
