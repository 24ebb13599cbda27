"""What becomes of text that is made from a size. In a message the size can stay a symbol; in a key it cannot."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from types import CodeType
from typing import Literal, TypeAlias

from shapez3.frontends.torch.frames import enclosing, syntax_of

Use: TypeAlias = Literal["shown", "decides", "returned"]

_SHOWS = re.compile(r"(?i)print|log|warn|debug|info|error|exception|assert|check|write|record_|range_push|trace")
_LOOKUPS = ("getattr", "hasattr", "get", "get_submodule", "int", "float", "eval", "len", "startswith", "endswith")
_MAKERS = ("str", "repr", "format", "join", "map", "list", "tuple", "append")  # that pass text on
_PROSE = re.compile(r"[A-Za-z]{2}[:,]? |  ?[A-Za-z]{2}")
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


def use_of_text(code: CodeType, offset: int) -> Use:
    """Of the text that an instruction makes, or gets from a call. With no source, it may decide something."""
    tree, nodes = syntax_of(code.co_filename), enclosing(code, offset)
    return _use((tree, *nodes), 3) if tree and nodes else "decides"


def tests_message(code: CodeType, offset: int) -> bool:
    """Whether an error's text decides something, other than whether memory or a GPU is at fault, as it never is."""
    statements = [each for each in enclosing(code, offset) or () if isinstance(each, ast.stmt)]
    test = ast.unparse(getattr(statements[-1], "test", statements[-1])) if statements else ""
    return use_of_text(code, offset) != "shown" and not re.search("(?i)memory|cuda|cudnn|cublas", test)


@lru_cache(1024)
def _use(nodes: tuple[ast.AST, ...], hops: int) -> Use:
    """The nodes lead from the file to the expression. It is followed through so many assignments."""
    start = max(n for n, each in enumerate(nodes) if isinstance(each, (ast.stmt, ast.Lambda, ast.Module)))
    statement, inner = nodes[start], nodes[start + 1 :]
    if isinstance(statement, ast.Raise) or (isinstance(statement, ast.Assert) and statement.msg in inner):
        return "shown"
    for node, part in reversed(list(zip(inner, [*inner[1:], None]))):
        name = ast.unparse(node.func) if isinstance(node, ast.Call) and part else ""
        is_key = isinstance(node, ast.Subscript) and part is node.slice
        if isinstance(node, ast.Compare) or is_key or name.rpartition(".")[2] in _LOOKUPS:
            return "decides"
        if _SHOWS.search(name):
            return "shown"
    texts = (each.value for each in ast.walk(inner[0]) if isinstance(each, ast.Constant)) if inner else ()
    if any(isinstance(each, str) and _PROSE.search(each) for each in texts):
        return "shown"
    callees = (ast.unparse(each.func) for each in inner[:-1] if isinstance(each, ast.Call))
    if not all(each.rpartition(".")[2] in _MAKERS for each in callees):
        return "decides"
    if isinstance(statement, (ast.Return, ast.Lambda)):
        return "returned"
    targets = _targets_of(statement)
    if not (hops and targets):
        return "decides"
    uses = {_use(read, hops - 1) for target in targets for read in _reads(target, nodes[:start])}
    return "decides" if "decides" in uses else "returned" if "returned" in uses else "shown"


def _targets_of(statement: ast.AST) -> Sequence[ast.Name | ast.Attribute]:
    """The variables and attributes that a statement puts its value in, if that is all that it does with it."""
    targets: list[ast.expr] = []
    match statement:
        case ast.Assign():
            targets = statement.targets
        case ast.AugAssign() | ast.AnnAssign():
            targets = [statement.target]
        case ast.Expr(ast.Call(ast.Attribute(holder, "append"))):
            targets = [holder]
    holders = [each.value if isinstance(each, ast.Subscript) else each for each in targets]
    named = [each for each in holders if isinstance(each, (ast.Name, ast.Attribute))]
    return named if len(named) == len(holders) else ()


def _reads(target: ast.Name | ast.Attribute, outer: tuple[ast.AST, ...]) -> Iterator[tuple[ast.AST, ...]]:
    """Each place where a variable is read in its function, or an attribute in its file, other than to add to it."""
    scopes = [n for n, each in enumerate(outer) if isinstance(each, _FUNCTIONS) and isinstance(target, ast.Name)]
    field = "id" if isinstance(target, ast.Name) else "attr"
    pending = [outer[: max(scopes, default=0) + 1]]
    while pending:
        *_, node = nodes = pending.pop()
        pending += [(*nodes, each) for each in ast.iter_child_nodes(node)]
        if getattr(node, field, None) == getattr(target, field) and isinstance(getattr(node, "ctx", None), ast.Load):
            is_stored = (
                isinstance(getattr(nodes[-2], "ctx", None), ast.Store) and getattr(nodes[-2], "value", 0) is node
            )
            if not is_stored and getattr(nodes[-2], "attr", None) != "append":
                yield nodes
