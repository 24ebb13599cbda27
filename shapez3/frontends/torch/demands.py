"""What the model's code is doing with a symbolic number, when Python asks for more than a symbol can give."""

from __future__ import annotations

import ast
import dis
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise

from shapez3.frontends.torch.context import CALL, current_call, signal
from shapez3.frontends.torch.frames import caller, enclosing, frames_up_to, is_pytorchs, is_the_models
from shapez3.frontends.torch.rewriting import Level, rewrite
from shapez3.trace.walk import Retrace, current

_CALLS = {code for name, code in dis.opmap.items() if "CALL" in name}
_LOOKUPS = ("getattr", "hasattr", "get", "get_submodule", "int", "float", "eval", "len", "startswith", "endswith")


def ask_for_rewriting() -> None:
    """Start again with the calling function rewritten to keep its numbers symbolic, unless it is already or cannot be.

    The function that called that one comes next, as `numpy.prod(shape)` or a cache is best replaced whole.
    """
    call = current_call()
    frames = list(frames_up_to(call.root))
    own = next((n for n, frame in enumerate(frames) if is_the_models(frame, call.packages)), 0)
    if any([rewrite(frame, Level.NUMBERS) for frame in frames[: own + 1][:4]]):  # noqa: C419 (each is to be rewritten)
        signal(Retrace())


def is_in_builtin() -> bool:
    """Whether it is a function written in C that compares a number, as `max` does."""
    frame = caller()
    return frame.f_code.co_code[frame.f_lasti] in _CALLS and not is_pytorchs(frame.f_code)


def text_decides() -> bool:
    """Whether the text that a number is being made into is compared, or used as a key. Most is only a message."""
    if CALL.get() is None:
        return False
    frame = caller()
    nodes = enclosing(frame.f_code, frame.f_lasti) or []
    if _uses_text(nodes):
        return True
    statement = next((each for each in reversed(nodes) if isinstance(each, ast.stmt)), None)
    function = next((each for each in reversed(nodes) if isinstance(each, ast.FunctionDef)), None)
    if not (isinstance(statement, ast.Assign) and function):
        return False
    names = {each.id for each in statement.targets if isinstance(each, ast.Name)}
    uses = ([parent, child] for parent in ast.walk(function) for child in ast.iter_child_nodes(parent))
    return any(isinstance(use[1], ast.Name) and use[1].id in names and _uses_text(use) for use in uses)


def _uses_text(nodes: list[ast.AST]) -> bool:
    for node, inner in pairwise(nodes):
        if isinstance(node, (ast.Compare, ast.Match)) and not isinstance(inner, ast.match_case | ast.stmt):
            return True
        if isinstance(node, ast.Subscript) and inner is node.slice:
            return True
        if isinstance(node, ast.Call) and ast.unparse(node.func).rpartition(".")[2] in _LOOKUPS:
            return True
    return False


@contextmanager
def blaming_python() -> Iterator[None]:
    """What is recorded inside points at the line that is running."""
    walk = current()
    outer, walk.node = walk.node, current_call().node("python")
    try:
        yield
    finally:
        walk.node = outer
