"""What the model's code is doing with a symbolic number, when Python asks for more than a symbol can give."""

from __future__ import annotations

import ast
import dis
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

from shapez3.frontends.torch.context import CALL, current_call, signal
from shapez3.frontends.torch.frames import caller, enclosing, frames_up_to, is_ours, is_pytorchs, is_the_models
from shapez3.frontends.torch.messages import use_of_text
from shapez3.frontends.torch.rewriting import rewrite
from shapez3.frontends.torch.transformer import Level
from shapez3.trace.walk import Retrace, current

_CALLS = {code for name, code in dis.opmap.items() if "CALL" in name}
_FORMATTERS = ("__format__", "__repr__", "__str__")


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
    """Whether it may matter what the text is that a number is being made into. Most is only a message."""
    if (call := CALL.get()) is None:
        return False
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and frame.f_code.co_name in _FORMATTERS and is_ours(frame.f_code):
        frame = frame.f_back
    if frame is None or is_ours(frame.f_code):
        return False
    for each in frames_up_to(call.root):
        if each.f_globals.get("__name__", "").partition(".")[0] in ("logging", "warnings", "traceback"):
            return False
        if (use := use_of_text(each.f_code, each.f_lasti)) != "returned":
            return use == "decides"
    return False


def is_printed() -> bool:
    """Whether a number is being put into a message with `%`, which takes no symbol."""
    frame = caller()
    if CALL.get() is None or frame.f_code.co_code[frame.f_lasti] != dis.opmap["BINARY_OP"]:
        return False
    node = next(reversed(enclosing(frame.f_code, frame.f_lasti) or []), None)
    is_text = isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mod) and isinstance(node.left, ast.Constant)
    return is_text and use_of_text(frame.f_code, frame.f_lasti) == "shown"


@contextmanager
def blaming_python() -> Iterator[None]:
    """What is recorded inside points at the line that is running."""
    walk = current()
    outer, walk.node = walk.node, current_call().node("python")
    try:
        yield
    finally:
        walk.node = outer
