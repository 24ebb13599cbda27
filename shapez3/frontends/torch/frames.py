"""Where in the model's source the call is, and which exceptions would be caught there."""

from __future__ import annotations

import ast
import builtins
import dis
import linecache
import os
import sys
import sysconfig
from collections.abc import Iterator, Sequence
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
_PLAIN_MANAGERS = ("_grad", "autocast", "sdpa_kernel", "record_function", "nullcontext", "catch_warnings")
REGION = "<region>"  # the name of a function that `rewriting` makes of a statement


class Stack(NamedTuple):
    location: Location | None  # the innermost in the model's own code
    calls: tuple[Location, ...]  # the others there, from the inside out
    caught: tuple[type[BaseException], ...]  # what some `except` clause on the way out would catch


def is_ours(code: CodeType) -> bool:
    return code.co_filename.startswith(OUR_FOLDER)


def is_pytorchs(code: CodeType) -> bool:
    return code.co_filename.startswith(_TORCH_FOLDER)


def is_users(code: CodeType) -> bool:
    return is_users_file(code.co_filename)


def is_users_file(file: str) -> bool:
    """Whether it is in no installed package."""
    return not file.startswith((OUR_FOLDER, *_LIBRARIES, "<frozen"))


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


class _Site(NamedTuple):
    """What is known of one instruction."""

    code: CodeType  # kept, so that its id stays its own
    package: str | None  # the installed one that it is in
    caught: tuple[type[BaseException], ...]
    is_region: bool
    location: Location


_SITES: dict[tuple[int, int], _Site] = {}  # by the id of the code, as hashing it reads all of it, and the offset


def _site(frame: FrameType, offset: int) -> _Site:
    code = frame.f_code
    package = None if is_users(code) else frame.f_globals.get("__name__", "").partition(".")[0]
    is_plain = not code.co_exceptiontable or (code.co_name in ("_call_impl", "inner") and is_pytorchs(code))
    clauses = () if is_plain else _handlers_at(code, offset)
    caught = tuple(kind for clause in clauses for kind in _classes(clause, frame.f_globals))
    site = _SITES[id(code), offset] = _Site(code, package, caught, code.co_name == REGION, location_at(code, offset))
    return site


def _sites_up_to(root: FrameType) -> list[_Site]:
    """This runs for each op, over all the frames of a deep model."""
    sites = []
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and frame is not root:
        if id(code := frame.f_code) not in _OURS:
            if site := _SITES.get((id(code), frame.f_lasti)):
                sites.append(site)
            elif is_ours(code):
                _OURS[id(code)] = code
            else:
                sites.append(_site(frame, frame.f_lasti))
        frame = frame.f_back
    return sites


_OURS: dict[int, CodeType] = {}


def stack_of(root: FrameType, packages: frozenset[str]) -> Stack:
    sites = _sites_up_to(root)
    return Stack(*_places(sites, packages), tuple([kind for site in sites for kind in site.caught]))


def stack_of_error(error: BaseException, root: FrameType, packages: frozenset[str]) -> Stack:
    """Where an exception that has reached the present frame was raised."""
    raised = []
    traceback: TracebackType | None = error.__traceback__
    while traceback:
        if not is_ours(traceback.tb_frame.f_code):
            raised.append(_site(traceback.tb_frame, traceback.tb_lasti))
        traceback = traceback.tb_next
    return Stack(*_places([*raised[::-1], *_sites_up_to(root)], packages), ())


def _places(sites: list[_Site], packages: frozenset[str]) -> tuple[Location | None, tuple[Location, ...]]:
    own: list[Location] = []
    is_inside_statement = False
    for _, package, _, is_region, location in sites:
        if (package is None or package in packages) and not is_inside_statement:
            own.append(location)
        is_inside_statement = is_region
    if not own and sites:
        return sites[0].location, ()
    return own[0] if own else None, tuple(own[1:])


def is_the_models(frame: FrameType, packages: frozenset[str]) -> bool:
    return is_users(frame.f_code) or frame.f_globals.get("__name__", "").partition(".")[0] in packages


def position_at(code: CodeType, offset: int) -> tuple[int, int, int, int]:
    """The first line and column of an instruction's expression, then its last. Columns count bytes from 0."""
    line, last, column, end = next(islice(code.co_positions(), max(offset, 0) // 2, None))
    return line or code.co_firstlineno, column or 0, last or line or code.co_firstlineno, end or 0


def location_at(code: CodeType, offset: int) -> Location:
    line, column, last, end = position_at(code, offset)
    if code.co_code[offset] == dis.opmap["RAISE_VARARGS"]:  # an `assert` raises at the last comparison in it
        for each in enclosing(code, offset) or ():
            if isinstance(each, ast.Assert):
                line, column, last, end = each.lineno, each.col_offset, each.end_lineno or 0, each.end_col_offset or 0
    text = linecache.getline(code.co_filename, line).rstrip()
    start, stop = (len(text.encode()[:n].decode(errors="ignore")) for n in (column, end if last == line else None))
    return Location(_shown(code.co_filename), line, start + 1, max(stop - start, 1), text)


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
    tree = syntax_of(code.co_filename)
    return _round(tree, position_at(code, offset)) if tree else None


@lru_cache(4096)
def _round(tree: ast.AST, position: tuple[int, int, int, int]) -> list[ast.AST]:
    node: ast.AST | None = tree
    found = []
    while node and (node := next((each for each in _children(node) if _holds(each, position)), None)):
        found.append(node)
    return found


def _children(node: ast.AST) -> Iterator[ast.AST]:
    for child in ast.iter_child_nodes(node):
        yield from [child] if hasattr(child, "lineno") else _children(child)


def _holds(node: Any, position: tuple[int, int, int, int]) -> bool:
    return (node.lineno, node.col_offset) <= position[:2] and position[2:] <= (node.end_lineno, node.end_col_offset)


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
            found += [kind for each in node.items for kind in _swallowed_by(each.context_expr, code)]
    return found


def _swallowed_by(manager: ast.expr, code: CodeType) -> Sequence[ast.expr | None]:
    """A context manager that is not known may swallow any exception."""
    name = ast.unparse(manager.func if isinstance(manager, ast.Call) else manager)
    if isinstance(manager, ast.Call) and name.endswith("suppress"):
        return manager.args
    return () if is_pytorchs(code) or name.startswith("torch.") or name.endswith(_PLAIN_MANAGERS) else [None]


def _raises_again(handler: ast.ExceptHandler) -> bool:
    leaves = any(isinstance(each, (ast.Return, ast.Break, ast.Continue)) for each in ast.walk(handler))
    last = handler.body[-1]
    return isinstance(last, ast.Raise) and last.exc is None and not leaves


def _classes(clause: ast.expr | None, names: dict[str, Any]) -> list[type[BaseException]]:
    if isinstance(clause, ast.Tuple):
        return [kind for each in clause.elts for kind in _classes(each, names)]
    kind = names.get(clause.id, getattr(builtins, clause.id, None)) if isinstance(clause, ast.Name) else None
    return [kind if isinstance(kind, type) and issubclass(kind, BaseException) else BaseException]
