"""Where in the model's source the call is, and which exceptions would be caught there."""

from __future__ import annotations

import ast
import builtins
import dis
import linecache
import os
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from itertools import islice, pairwise
from types import CodeType, FrameType, TracebackType
from typing import Any, NamedTuple

import torch

from shapez3.trace.diagnostics import Location

OUR_FOLDER = os.path.dirname(os.path.dirname(os.path.dirname(__file__))) + os.sep
_TORCH_FOLDER = os.path.dirname(torch.__file__) + os.sep
_LIBRARIES = (
    os.path.dirname(os.path.dirname(torch.__file__)),
    *(sysconfig.get_path(each) for each in ("stdlib", "purelib")),
)
REGION = "<region>"  # the name of a function that `rewriting` makes of a statement


class Stack(NamedTuple):
    location: Location | None  # the innermost in the model's own code
    calls: tuple[Location, ...]  # the others there, from the inside out
    caught: tuple[type[BaseException], ...]  # what some `except` clause on the way out would catch


def is_ours(code: CodeType) -> bool:
    return code.co_filename.startswith(OUR_FOLDER)


def is_pytorchs(code: CodeType) -> bool:
    return code.co_filename.startswith(_TORCH_FOLDER)


def caller() -> FrameType:
    """The innermost frame that is not the tracer's."""
    frame = sys._getframe(1)
    while is_ours(frame.f_code) and frame.f_back:
        frame = frame.f_back
    return frame


def frames_up_to(root: FrameType) -> Iterator[FrameType]:
    """From the inside out, less the tracer's own."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and frame is not root:
        if not is_ours(frame.f_code):
            yield frame
        frame = frame.f_back


def stack_of(root: FrameType, packages: frozenset[str]) -> Stack:
    frames = [(frame, frame.f_lasti) for frame in frames_up_to(root)]
    caught = tuple(kind for frame, _ in frames for kind in _caught_in(frame))
    return Stack(*_places(frames, packages), caught)


def stack_of_error(error: BaseException, root: FrameType, packages: frozenset[str]) -> Stack:
    """Where an exception that has reached the present frame was raised."""
    raised = []
    traceback: TracebackType | None = error.__traceback__
    while traceback:
        if not is_ours(traceback.tb_frame.f_code):
            raised.append((traceback.tb_frame, traceback.tb_lasti))
        traceback = traceback.tb_next
    return Stack(*_places([*raised[::-1], *((each, each.f_lasti) for each in frames_up_to(root))], packages), ())


def _places(
    frames: list[tuple[FrameType, int]], packages: frozenset[str]
) -> tuple[Location | None, tuple[Location, ...]]:
    own: list[Location] = []
    is_inside_statement = False
    for frame, offset in frames:
        if is_the_models(frame, packages) and not is_inside_statement:
            own.append(location_at(frame.f_code, offset))
        is_inside_statement = frame.f_code.co_name == REGION
    if not own and frames:
        return location_at(frames[0][0].f_code, frames[0][1]), ()
    return own[0] if own else None, tuple(own[1:])


def is_the_models(frame: FrameType, packages: frozenset[str]) -> bool:
    file = frame.f_code.co_filename
    if file.startswith((*_LIBRARIES, "<frozen")):
        return frame.f_globals.get("__name__", "").partition(".")[0] in packages
    return True


def position_at(code: CodeType, offset: int) -> tuple[int, int, int, int]:
    """The first line and column of an instruction's expression, then its last. Columns count bytes from 0."""
    line, last, column, end = next(islice(code.co_positions(), max(offset, 0) // 2, None))
    return line or code.co_firstlineno, column or 0, last or line or code.co_firstlineno, end or 0


_LOCATIONS: dict[tuple[int, int], tuple[CodeType, Location]] = {}


def location_at(code: CodeType, offset: int) -> Location:
    key = id(code), offset  # hashing a code object reads all of it
    if key not in _LOCATIONS:
        line, column, last, end = position_at(code, offset)
        text = linecache.getline(code.co_filename, line).rstrip()
        start, stop = (len(text.encode()[:n].decode(errors="ignore")) for n in (column, end if last == line else None))
        _LOCATIONS[key] = code, Location(_shown(code.co_filename), line, start + 1, max(stop - start, 1), text)
    return _LOCATIONS[key][1]


def _shown(file: str) -> str:
    return os.path.relpath(file) if os.path.isabs(file) and file.startswith(os.getcwd() + os.sep) else file


def syntax_of(file: str) -> ast.Module | None:
    """None if there is no source."""
    return _parsed("".join(linecache.getlines(file)))


@lru_cache(64)
def _parsed(source: str) -> ast.Module | None:
    try:
        return ast.parse(source) if source else None
    except SyntaxError:
        return None


def enclosing(code: CodeType, offset: int) -> list[ast.AST] | None:
    """The syntax round an instruction, from the outside in. None if there is no source."""
    node: ast.AST | None = syntax_of(code.co_filename)
    if node is None:
        return None
    position, found = position_at(code, offset), []
    while node := next((each for each in _children(node) if _holds(each, position)), None):
        found.append(node)
    return found


def _children(node: ast.AST) -> Iterator[ast.AST]:
    for child in ast.iter_child_nodes(node):
        yield from [child] if hasattr(child, "lineno") else _children(child)


def _holds(node: Any, position: tuple[int, int, int, int]) -> bool:
    return (node.lineno, node.col_offset) <= position[:2] and position[2:] <= (node.end_lineno, node.end_col_offset)


_HANDLERS: dict[tuple[int, int], tuple[CodeType, list[ast.expr | None]]] = {}


def _caught_in(frame: FrameType) -> Iterable[type[BaseException]]:
    code = frame.f_code
    if not code.co_exceptiontable or (code.co_name in ("_call_impl", "inner") and is_pytorchs(code)):
        return ()
    key = id(code), frame.f_lasti
    if key not in _HANDLERS:
        _HANDLERS[key] = code, _handlers_at(code, frame.f_lasti)
    return [kind for clause in _HANDLERS[key][1] for kind in _classes(clause, frame.f_globals)]


@cache
def _protected(code: CodeType) -> list[range]:
    return [range(each.start, each.end) for each in dis.Bytecode(code).exception_entries]  # type: ignore[attr-defined]


def _handlers_at(code: CodeType, offset: int) -> list[ast.expr | None]:
    """What the clauses round an instruction name, with None for one that catches anything."""
    if not any(offset in each for each in _protected(code)):
        return []
    nodes = enclosing(code, offset)
    if nodes is None:
        return [None]
    found: list[ast.expr | None] = []
    for node, inner in pairwise(nodes):
        if isinstance(node, (ast.FunctionDef, ast.Lambda)):
            found = []
        elif isinstance(node, ast.Try) and inner in node.body:
            found += [each.type for each in node.handlers if not _raises_again(each)]
            found += [None] * any(isinstance(each, ast.Return) for each in node.finalbody)
        elif isinstance(node, ast.With):
            calls = [each.context_expr for each in node.items if isinstance(each.context_expr, ast.Call)]
            found += [kind for call in calls if ast.unparse(call.func).endswith("suppress") for kind in call.args]
    return found


def _raises_again(handler: ast.ExceptHandler) -> bool:
    leaves = any(isinstance(each, (ast.Return, ast.Break, ast.Continue)) for each in ast.walk(handler))
    last = handler.body[-1]
    return isinstance(last, ast.Raise) and last.exc is None and not leaves


def _classes(clause: ast.expr | None, names: dict[str, Any]) -> list[type[BaseException]]:
    if isinstance(clause, ast.Tuple):
        return [kind for each in clause.elts for kind in _classes(each, names)]
    kind = names.get(clause.id, getattr(builtins, clause.id, None)) if isinstance(clause, ast.Name) else None
    return [kind if isinstance(kind, type) and issubclass(kind, BaseException) else BaseException]
