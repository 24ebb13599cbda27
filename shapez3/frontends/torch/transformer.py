"""Changes the syntax of a function, so that its calls, lookups and loops pass through `hooks`."""

from __future__ import annotations

import ast
import copy
from collections.abc import Iterator, Sequence
from enum import IntEnum
from typing import Any

from shapez3.frontends.torch.variables import counter_of, growing_lists, read_first

HOOKS = "\0hooks"  # a constant that stands for the hooks until the function is compiled
BODY = "_shapez3_region"
SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)


class Level(IntEnum):
    NUMBERS = 1  # calls, lookups and `for` loops take symbolic numbers
    BRANCHES = 2  # the paths merge after each `if` and each round of a loop, too


def _hook(name: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(ast.Attribute(ast.Constant(HOOKS), name, ast.Load()), list(arguments), [])


def _within(nodes: Sequence[ast.AST], stop: tuple[type, ...] = SCOPES) -> Iterator[ast.AST]:
    """The nodes and their parts, but not the parts of one of these kinds."""
    for node in nodes:
        yield node
        if not isinstance(node, stop):
            children = [node.iter, *node.ifs] if isinstance(node, ast.comprehension) else ast.iter_child_nodes(node)
            yield from _within(list(children), stop)


def _assigned(statements: Sequence[ast.AST]) -> set[str]:
    names: set[str | None] = set()
    for node in _within(statements):
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            names.add(node.id)
        elif isinstance(node, ast.alias):
            names.add(node.asname or node.name.partition(".")[0])
        elif isinstance(node, (ast.FunctionDef, ast.ClassDef, ast.ExceptHandler, ast.MatchAs, ast.MatchStar)):
            names.add(node.name)
        elif isinstance(node, ast.Nonlocal):
            names.update(node.names)
    return {name for name in names if name and name != BODY}


class _CountedLoops(ast.NodeTransformer):
    """Makes a `for` loop of a `while` loop that only counts, so that it can be proved by induction."""

    def visit_While(self, node: ast.While) -> ast.AST:
        self.generic_visit(node)
        if (counter := counter_of(node)) is None:
            return node
        name, stop, step = counter
        items = _hook("counted", ast.Name(name, ast.Load()), stop, copy.deepcopy(step))
        loop = ast.For(ast.Name(name, ast.Store()), ast.copy_location(items, node.test), node.body, [])
        return ast.fix_missing_locations(ast.copy_location(loop, node))


class Rewriter(ast.NodeTransformer):
    def __init__(self, level: Level) -> None:
        self.level = level
        self.function: ast.FunctionDef | None = None  # None where statements cannot be made functions
        self.names: list[ast.Name] = []  # each use of a name in it
        self.updated: set[ast.expr] = set()  # what `+=` and its like both read and assign
        self.lists: dict[ast.For, tuple[tuple[str, ...], ...]] = {}  # see `growing_lists`

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        _CountedLoops().generic_visit(node)
        outer, parts = (self.function, self.names), list(_within(node.body))
        self.names = [each for each in ast.walk(node) if isinstance(each, ast.Name)]
        self.updated |= {each.target for each in ast.walk(node) if isinstance(each, ast.AugAssign)}
        is_plain = not any(isinstance(each, (ast.Global, ast.Nonlocal, ast.Yield, ast.YieldFrom)) for each in parts)
        self.function = node if is_plain and not {"locals", "vars"} & {each.id for each in self.names} else None
        self.lists |= {each: growing_lists(node, each) for each in parts if isinstance(each, ast.For)}
        assigned = sorted(_assigned(node.body)) if self.function else []
        node.body = self._statements(node.body)
        if assigned:  # what a region assigns must be a variable of the function
            node.body += ast.parse(f"if 0: {' = '.join(assigned)} = 0").body
            for each in ast.walk(node.body[-1]):
                ast.copy_location(each, node)
        self.function, self.names = outer
        return node

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        return node

    def _statements(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        holder = ast.Module(statements, [])
        self.generic_visit(holder)
        return holder.body

    def visit_ListComp(self, node: ast.ListComp) -> ast.AST:
        self.generic_visit(node)
        first = node.generators[0]
        if first.is_async or any(isinstance(each, (ast.NamedExpr, ast.Await)) for each in ast.walk(node)):
            return node
        items, first.iter = first.iter, ast.Tuple([ast.Name("_shapez3_item", ast.Load())], ast.Load())
        element = ast.Lambda(ast.arguments([], [ast.arg("_shapez3_item")], None, [], [], None, []), node)
        return ast.copy_location(_hook("comprehension", element, items, ast.Constant(self.level > 1)), node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        match node:
            case ast.Call(ast.Name("sum"), [ast.GeneratorExp(element, generators) as given, *_]):
                node.args[0] = ast.copy_location(ast.ListComp(element, generators), given)
            case ast.Call(ast.Name("len"), [given]) if items := _items_of_set(given):
                return ast.copy_location(_hook("count_distinct", self.visit(ast.copy_location(items, given))), node)
        self.generic_visit(node)
        if isinstance(node.func, ast.Name) and node.func.id == "super":
            if not node.args and self.function and self.function.args.args:  # a region has no `self` of its own
                node.args = [ast.Name("__class__", ast.Load()), ast.Name(self.function.args.args[0].arg, ast.Load())]
            return node
        node.func = ast.copy_location(_hook("callee", node.func), node.func)
        return node

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.ops[-1], (ast.In, ast.NotIn)):
            node.comparators[-1] = ast.copy_location(_hook("keyed", node.comparators[-1]), node)
        return node

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        self.generic_visit(node)
        if not isinstance(node.slice, (ast.Slice, ast.Constant)):
            node.value = ast.copy_location(_hook("keyed", node.value), node.value)
        return node

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        plain = ast.Assign([node.target], node.value) if node.value else ast.Pass()
        return self.generic_visit(ast.copy_location(plain, node))

    def visit_For(self, node: ast.For) -> Any:
        if node.orelse or not self._is_movable(node):
            return self.generic_visit(node)
        variables = self._private_to(node), *self.lists[node]
        may_break = any(isinstance(each, ast.Break) for each in _within(node.body, (*SCOPES, ast.For, ast.While)))
        self.generic_visit(node)
        # One round is a loop over one item, so that `continue` ends it. It says whether it met a `break`.
        items, node.iter = node.iter, ast.Tuple([ast.Name("_shapez3_item", ast.Load())], ast.Load())
        node.orelse = [ast.Return(ast.Constant(False))]
        options: Any = variables, may_break, self.level is Level.BRANCHES
        call = _hook("loop", ast.Name(BODY, ast.Load()), items, *map(ast.Constant, options))
        return _as_function([node, ast.Return(ast.Constant(True))], "_shapez3_item", call, items)

    def visit_If(self, node: ast.If | ast.While) -> Any:
        inner = _within([node] if isinstance(node, ast.If) else node.orelse, (*SCOPES, ast.For, ast.While))
        leaves_loop = any(isinstance(each, (ast.Break, ast.Continue)) for each in inner)
        is_region = self.level is Level.BRANCHES and not leaves_loop and self._is_movable(node)
        private: Any = self._private_to(node)
        self.generic_visit(node)
        call = _hook("statement", ast.Name(BODY, ast.Load()), ast.Constant(private))
        return _as_function([node], "", call, node.test) if is_region else node

    visit_While = visit_If

    def _is_movable(self, statement: ast.stmt) -> bool:
        parts = list(_within([statement]))
        raises_again = any(isinstance(each, ast.Raise) and each.exc is None for each in parts)
        return (
            self.function is not None and not raises_again and not any(isinstance(each, ast.Return) for each in parts)
        )

    def _private_to(self, statement: ast.stmt) -> tuple[str, ...]:
        """The variables that it assigns, and whose values nothing reads after it, not even its next run."""
        inside = set(ast.walk(statement))
        outside = (each for each in self.names if each not in inside)
        read = {each.id for each in outside if each in self.updated or not isinstance(each.ctx, ast.Store)}
        return tuple(sorted(_assigned([statement]) - read - read_first([statement], set())))


def _items_of_set(node: ast.expr) -> ast.expr | None:
    match node:
        case ast.Set(items):
            return ast.List(items, ast.Load())
        case ast.SetComp(element, generators):
            return ast.GeneratorExp(element, generators)
        case ast.Call(ast.Name("set"), [items]) if not isinstance(items, ast.Starred):
            return items
    return None


def _as_function(body: list[ast.stmt], parameter: str, call: ast.Call, place: ast.AST) -> list[ast.stmt]:
    definition: Any = ast.parse(f"def {BODY}({parameter}): pass").body[0]
    for each in ast.walk(definition):
        ast.copy_location(each, place)
    assigned = sorted(_assigned(body))
    definition.body = [*([ast.Nonlocal(assigned)] if assigned else []), *body]
    return [definition, ast.copy_location(ast.Expr(call), place)]
