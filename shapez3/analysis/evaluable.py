"""Printed formulas that Python can evaluate at every size that they speak of.

A symbolic `a // 0` is 0, so the normal form may drop the test that kept a run from that division. Python would raise.
"""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from shapez3.analysis.valid.vocabulary import may_divide_by_zero
from shapez3.solver.search import GLANCE, Solver
from shapez3.symbolic import Size, Truth, absolute, ceil_log2, isqrt, ite, maximum, minimum, negate, one_of, product

_OPERATORS: Mapping[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Pow: lambda a, n: product([a] * n),
    ast.FloorDiv: operator.floordiv, ast.Mod: operator.mod,
    ast.Eq: operator.eq, ast.NotEq: operator.ne, ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}  # fmt: skip
_FUNCTIONS: Mapping[str, Callable[..., Size]] = {
    "min": minimum, "max": maximum, "abs": absolute, "isqrt": isqrt, "ceil_log2": ceil_log2,
}  # fmt: skip


def evaluable(text: str, value: Size | Truth, solver: Solver, where: Truth = True) -> str:
    """Add to a value's text a test of each divisor that can be 0 at dims that satisfy `where`."""
    if may_divide_by_zero(value):
        reader = _Reader(solver)
        with suppress(SyntaxError, RecursionError):  # more than Python can read
            tree = ast.parse(text, mode="eval")
            reader.value(tree.body, where)
            return ast.unparse(reader.visit(tree)) if reader.exposed else text
    return text


class _Reader(ast.NodeTransformer):
    def __init__(self, solver: Solver) -> None:
        self.solver = solver
        self.exposed: set[ast.BinOp] = set()

    def value(self, node: ast.expr, reached: Truth) -> Any:
        match node:
            case ast.Name(id=name):
                return self.solver.graph.sizes[name]
            case ast.UnaryOp(op=ast.Not()):
                return negate(self.value(node.operand, reached))
            case ast.UnaryOp():
                return -self.value(node.operand, reached)
            case ast.Call(func=ast.Name(id=name)):
                return _FUNCTIONS[name](*(self.value(each, reached) for each in node.args))
            case ast.IfExp():
                test = self.value(node.test, reached)
                return ite(test, self.value(node.body, reached & test), self.value(node.orelse, reached & negate(test)))
            case ast.BoolOp():
                turn: Callable[[Truth], Truth] = negate if isinstance(node.op, ast.Or) else lambda truth: truth
                goes_on: Truth = True
                for each in node.values:
                    goes_on &= turn(self.value(each, reached & goes_on))
                return turn(goes_on)
            case ast.Compare():
                return self._compared(node, reached)
            case ast.BinOp():
                return self._computed(node, reached)
        return ast.literal_eval(node)

    def _compared(self, node: ast.Compare, reached: Truth) -> Truth:
        holds: Truth = True
        left = self.value(node.left, reached)
        for relation, operand in zip(node.ops, node.comparators):
            right = self.value(operand, reached & holds)
            if isinstance(relation, (ast.In, ast.NotIn)):
                holds &= one_of(left, right) if isinstance(relation, ast.In) else negate(one_of(left, right))
            else:
                holds &= _OPERATORS[type(relation)](left, right)
            left = right
        return holds

    def _computed(self, node: ast.BinOp, reached: Truth) -> Any:
        a, b = self.value(node.left, reached), self.value(node.right, reached)
        if isinstance(node.op, (ast.FloorDiv, ast.Mod)) and (zero := b == 0) is not False:
            if not self.solver.example(reached & zero, GLANCE).impossible:
                self.exposed.add(node)
            if zero is True:
                return 0
        return _OPERATORS[type(node.op)](a, b)

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        self.generic_visit(node)
        zero = ast.Constant(0)
        return ast.IfExp(ast.Compare(node.right, [ast.NotEq()], [zero]), node, zero) if node in self.exposed else node
