"""Rewrites a function of the model, for as long as the model is being traced, so that it can be followed further.

Python gives no way to keep `int(size)` or `range(size)` symbolic, or to run one statement twice. So a function that
needs that is compiled again from its source, with such places passing through `hooks`. On real numbers it does just
what it did. A function with no source is left as it is, and is followed by trying each value of a size.
"""

from __future__ import annotations

import ast
import copy
import gc
import inspect
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from enum import IntEnum
from types import CodeType, FrameType, FunctionType
from typing import Any

from shapez3.frontends.torch.frames import REGION, enclosing, is_ours

_HOOKS = "\0hooks"  # a constant that stands for the hooks until the function is compiled
_BODY = "_shapez3_region"
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)


class Level(IntEnum):
    NUMBERS = 1  # calls, lookups and `for` loops take symbolic numbers
    BRANCHES = 2  # the paths merge after each `if` and each round of a loop, too


@dataclass(eq=False)
class _Function:
    original: CodeType
    syntax: Sequence[ast.AST]  # the definitions that it is in, then its own
    objects: list[FunctionType]
    level: int = 0
    code: CodeType | None = None


_FUNCTIONS: dict[int, tuple[CodeType, _Function | None]] = {}  # by the id of each code object, original or rewritten
_ACTIVE: list[object] = []  # the hooks, while rewritten code is in place


@contextmanager
def rewritten_code(hooks: object) -> Iterator[None]:
    """Inside, the functions that have been rewritten so far run their new code."""
    _ACTIVE.append(hooks)
    try:
        _install(rewritten=True)
        yield
    finally:
        _ACTIVE.pop()
        _install(rewritten=False)


def _install(rewritten: bool) -> None:
    for function in {each for _, each in _FUNCTIONS.values() if each and each.code}:
        for each in function.objects:
            if each.__code__ is (function.original if rewritten else function.code) or not rewritten:
                each.__code__ = function.code if rewritten and function.code else function.original


def rewrite(frame: FrameType, level: Level) -> bool:
    """Rewrite the function that a frame is in, from the next trace on. False if that changes nothing."""
    code = frame.f_code
    if id(code) not in _FUNCTIONS:
        _FUNCTIONS[id(code)] = code, None if is_ours(code) else _function_of(frame)
    function = _FUNCTIONS[id(code)][1]
    if function is None or function.level >= level:
        return False
    function.level = level
    if (new := _compiled(function, level)) is None:
        return False
    function.code = new
    _FUNCTIONS.update((id(each), (each, function)) for each in _with_inner(new))
    return True


def _with_inner(code: CodeType) -> list[CodeType]:
    return [code, *(inner for each in code.co_consts if isinstance(each, CodeType) for inner in _with_inner(each))]


def _function_of(frame: FrameType) -> _Function | None:
    """A comprehension, or a function that its caller has just defined, is rewritten as a part of that caller."""
    outer = frame.f_back
    while outer is not None:
        if any(each is frame.f_code for each in _with_inner(outer.f_code)[1:]) and outer.f_code.co_name != "<module>":
            frame = outer
        outer = outer.f_back
    code = frame.f_code
    if id(code) in _FUNCTIONS:
        return _FUNCTIONS[id(code)][1]
    scopes = [each for each in enclosing(code, frame.f_lasti) or () if isinstance(each, _SCOPES)]
    while scopes and getattr(scopes[-1], "name", None) != code.co_name:
        scopes.pop()
    function = _Function(code, scopes, _objects_of(code, frame.f_globals)) if scopes else None
    # The file may have changed since it was imported. Pytest's asserts are compiled from the same source.
    plain = function and _compiled(function, None)
    if not plain or not (_traits(plain) == _traits(code) or "@pytest_ar" in code.co_names):
        function = None
    _FUNCTIONS[id(code)] = code, function
    return function


def _traits(code: CodeType) -> object:
    """What a function does. The bytecode will not serve, as it depends on what the file imports."""
    constants = [_traits(each) if isinstance(each, CodeType) else each for each in code.co_consts]
    return constants, code.co_names, code.co_varnames, list(code.co_lines())[-1][2]


def _objects_of(code: CodeType, names: dict[str, Any]) -> list[FunctionType]:
    found: Any = names
    for part in code.co_qualname.split("."):
        found = (found if isinstance(found, dict) else getattr(found, "__dict__", {})).get(part)
    found = inspect.unwrap(getattr(found, "__func__", found))
    if isinstance(found, FunctionType) and found.__code__ is code:
        return [found]
    return [each for each in gc.get_referrers(code) if isinstance(each, FunctionType)]


def _compiled(function: _Function, level: Level | None) -> CodeType | None:
    original = function.original
    definition: Any = copy.deepcopy(function.syntax[-1])
    definition.decorator_list = []
    if level:
        _Rewriter(level).visit(definition)
    # It is compiled inside a function that has its free variables, and a class that mangles its private names.
    owner = next((each.name for each in reversed(function.syntax) if isinstance(each, ast.ClassDef)), None)
    free = [name for name in original.co_freevars if name != "__class__"]
    outside = owner or definition.name
    lines = [f"def outer({', '.join(free)}):", f" global {outside}" if outside not in free else " pass"]
    module: Any = ast.parse("\n".join([*lines, f" class {owner}: pass" if owner else " pass"]))
    (module.body[0].body[-1] if owner else module.body[0]).body[-1] = definition
    try:
        flags = original.co_flags & 0x1000000  # `from __future__ import annotations`
        code = compile(ast.fix_missing_locations(module), original.co_filename, "exec", flags, dont_inherit=True)
    except (SyntaxError, ValueError):
        return None
    code = next(each for each in _with_inner(code)[2:] if each.co_name == original.co_name)
    return _linked(code) if code.co_freevars == original.co_freevars else None


def _linked(code: CodeType) -> CodeType:
    constants = [
        _linked(each) if isinstance(each, CodeType) else _ACTIVE[-1] if type(each) is str and each == _HOOKS else each
        for each in code.co_consts
    ]
    return code.replace(co_consts=tuple(constants), co_name=REGION if code.co_name == _BODY else code.co_name)


def _hook(name: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(ast.Attribute(ast.Constant(_HOOKS), name, ast.Load()), list(arguments), [])


def _within(nodes: Sequence[ast.AST], stop: tuple[type, ...] = _SCOPES) -> Iterator[ast.AST]:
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
    return {name for name in names if name and name != _BODY}


class _Rewriter(ast.NodeTransformer):
    def __init__(self, level: Level) -> None:
        self.level = level
        self.function: ast.FunctionDef | None = None  # None where statements cannot be made functions
        self.names: list[ast.Name] = []  # each use of a name in it

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        outer, parts = (self.function, self.names), list(_within(node.body))
        self.names = [each for each in ast.walk(node) if isinstance(each, ast.Name)]
        is_plain = not any(isinstance(each, (ast.Global, ast.Nonlocal, ast.Yield, ast.YieldFrom)) for each in parts)
        self.function = node if is_plain and not {"locals", "vars"} & {each.id for each in self.names} else None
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

    def visit_Call(self, node: ast.Call) -> ast.AST:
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
        private, appended = self._private_to(node), _appended_in(node)
        may_break = any(isinstance(each, ast.Break) for each in _within(node.body, (*_SCOPES, ast.For, ast.While)))
        self.generic_visit(node)
        # One round is a loop over one item, so that `continue` ends it. It says whether it met a `break`.
        items, node.iter = node.iter, ast.Tuple([ast.Name("_shapez3_item", ast.Load())], ast.Load())
        node.orelse = [ast.Return(ast.Constant(False))]
        options = map(ast.Constant, (private, appended, may_break, self.level is Level.BRANCHES))
        call = _hook("loop", ast.Name(_BODY, ast.Load()), items, *options)
        return _as_function([node, ast.Return(ast.Constant(True))], "_shapez3_item", call, items)

    def visit_If(self, node: ast.If | ast.While) -> Any:
        inner = _within([node] if isinstance(node, ast.If) else node.orelse, (*_SCOPES, ast.For, ast.While))
        leaves_loop = any(isinstance(each, (ast.Break, ast.Continue)) for each in inner)
        is_region = self.level is Level.BRANCHES and not leaves_loop and self._is_movable(node)
        private = self._private_to(node)
        self.generic_visit(node)
        call = _hook("statement", ast.Name(_BODY, ast.Load()), ast.Constant(private))
        return _as_function([node], "", call, node.test) if is_region else node

    visit_While = visit_If

    def _is_movable(self, statement: ast.stmt) -> bool:
        parts = list(_within([statement]))
        raises_again = any(isinstance(each, ast.Raise) and each.exc is None for each in parts)
        return (
            self.function is not None and not raises_again and not any(isinstance(each, ast.Return) for each in parts)
        )

    def _private_to(self, statement: ast.stmt) -> tuple[str, ...]:
        """The variables that it assigns, and that nothing outside it reads."""
        inside = set(ast.walk(statement))
        read = {each.id for each in self.names if each not in inside and not isinstance(each.ctx, ast.Store)}
        return tuple(sorted(_assigned([statement]) - read))


def _appended_in(loop: ast.For) -> tuple[str, ...]:
    methods = (each for each in ast.walk(loop) if isinstance(each, ast.Attribute) and each.attr == "append")
    return tuple(sorted({each.value.id for each in methods if isinstance(each.value, ast.Name)}))


def _as_function(body: list[ast.stmt], parameter: str, call: ast.Call, place: ast.AST) -> list[ast.stmt]:
    definition: Any = ast.parse(f"def {_BODY}({parameter}): pass").body[0]
    for each in ast.walk(definition):
        ast.copy_location(each, place)
    assigned = sorted(_assigned(body))
    definition.body = [*([ast.Nonlocal(assigned)] if assigned else []), *body]
    return [definition, ast.copy_location(ast.Expr(call), place)]
