"""Rewrites a function of the model, for as long as the model is being traced, so that it can be followed further.

Python gives no way to keep `int(size)` or `range(size)` symbolic, or to run one statement twice. So a function that
needs that is compiled again from its source, with such places passing through `hooks`. On real numbers it does just
what it did. A function with no source is left as it is, and is followed by trying each value of a size.
"""

from __future__ import annotations

import ast
import copy
import dis
import gc
import inspect
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from types import CodeType, FrameType, FunctionType
from typing import Any

from shapez3.frontends.torch.context import current_call
from shapez3.frontends.torch.frames import REGION, enclosing, is_ours
from shapez3.frontends.torch.transformer import BODY, HOOKS, SCOPES, Level, Rewriter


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
    """Rewrite the function that a frame is in, from the next trace on. False if that changes nothing.

    A comprehension, or a function that its caller has just defined, is rewritten as a part of that caller.
    """
    outer, root = frame.f_back if id(frame.f_code) not in _FUNCTIONS else None, current_call().root
    while outer is not None and outer is not root:
        is_inner = any(each is frame.f_code for each in _with_inner(outer.f_code)[1:])
        if is_inner and outer.f_code.co_name != "<module>":
            frame = outer
        outer = outer.f_back
    return _rewrite(frame.f_code, frame.f_lasti, frame.f_globals, level)


def rewrite_tests_of_types(namespaces: Iterable[dict[str, Any]]) -> bool:
    """A symbol cannot tell when `type(size) is int` is asked of it, so such functions are rewritten beforehand."""
    is_changed = False
    for names in namespaces:
        own = (each for each in names.values() if type(each) is type and each.__module__ == names.get("__name__"))
        for each in [*names.values(), *(member for kind in own for member in vars(kind).values())]:
            if type(each) is FunctionType and each.__globals__ is names and "type" in each.__code__.co_names:
                offset = _test_of_type(each.__code__)
                is_changed |= offset is not None and _rewrite(each.__code__, offset, names, Level.NUMBERS)
    return is_changed


@cache
def _test_of_type(code: CodeType) -> int | None:
    steps = list(dis.get_instructions(code))
    for n, step in enumerate(steps):
        is_type = (step.opname, step.argval) == ("LOAD_GLOBAL", "type")
        if is_type and any(each.opname in ("IS_OP", "COMPARE_OP", "CONTAINS_OP") for each in steps[n : n + 12]):
            return step.offset
    return None


def _rewrite(code: CodeType, offset: int, names: dict[str, Any], level: Level) -> bool:
    if id(code) not in _FUNCTIONS:
        _FUNCTIONS[id(code)] = code, None if is_ours(code) else _function_of(code, offset, names)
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


def _function_of(code: CodeType, offset: int, names: dict[str, Any]) -> _Function | None:
    scopes = [each for each in enclosing(code, offset) or () if isinstance(each, SCOPES)]
    while scopes and getattr(scopes[-1], "name", None) != code.co_name:
        scopes.pop()
    function = _Function(code, scopes, _objects_of(code, names)) if scopes else None
    # The file may have changed since it was imported. Pytest's asserts are compiled from the same source.
    plain = function and _compiled(function, None)
    if not plain or not (_traits(plain) == _traits(code) or "@pytest_ar" in code.co_names):
        return None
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
        Rewriter(level).visit(definition)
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
        _linked(each) if isinstance(each, CodeType) else _ACTIVE[-1] if type(each) is str and each == HOOKS else each
        for each in code.co_consts
    ]
    return code.replace(co_consts=tuple(constants), co_name=REGION if code.co_name == BODY else code.co_name)
