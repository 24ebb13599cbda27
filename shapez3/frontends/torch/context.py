"""The state of one call of a model on symbols, and how the tracer's signals pass through the model's code."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import wraps
from types import FrameType
from typing import Any, NoReturn, ParamSpec, TypeVar

import torch

from shapez3.dialects.registry import Op
from shapez3.frontends.torch.frames import Stack, is_ours, stack_of
from shapez3.frontends.torch.messages import tests_message
from shapez3.symbolic.terms import TooComplexError
from shapez3.trace.record import Node, Obligation
from shapez3.trace.tensor import Tensor
from shapez3.trace.walk import DeadPath, Retrace, Unsupported

P = ParamSpec("P")
R = TypeVar("R")


@dataclass(eq=False)
class Call:
    root: FrameType  # the frame that calls the model
    packages: frozenset[str]  # the installed packages that count as the model's own code
    module_paths: Mapping[int, str]  # by id
    declared_ops: Mapping[str, Op]
    globals: list[dict[str, Any]] = field(default_factory=list)  # of the files that define the model
    module: str = ""  # the path of the submodule that is running
    signal: BaseException | None = None  # one that is on its way out through the model's code
    depth: int = 0  # of the ops that are running as PyTorch's composition of others
    tokens: dict[int | float, object] = field(default_factory=dict)  # see `sym_node.Node.guard_int`
    # Real tensors: the value that stands for each, by storage and then by view; and when the call made a storage.
    lifted: dict[int, dict[object, tuple[torch.Tensor, Tensor]]] = field(default_factory=dict)
    births: dict[int, tuple[int, torch.Tensor]] = field(default_factory=dict)
    pieces: list[Any] | None = None  # where a caller takes results whose number is symbolic
    marks: dict[str, Any] = field(default_factory=dict)  # what a custom autograd function says of its results
    is_in_region: bool = False
    region_start: int = 0  # how many storages had been made when the innermost region began

    def stack(self) -> Stack:
        return stack_of(self.root, self.packages)

    def node_name(self, op: str) -> str:
        return f"{self.module}/{op}" if self.module else op

    def node(self, op: str, stack: Stack | None = None) -> Node:
        """A node to blame for what Python does here."""
        stack = stack or self.stack()
        return Node(
            self.node_name(op), op, stack.location, calls=stack.calls, module=self.module.__str__, is_anonymous=True
        )


CALL: ContextVar[Call | None] = ContextVar("call", default=None)
RUNNING: list[Call] = []  # in any thread


def current_call() -> Call:
    call = CALL.get()
    if call is None:
        for each in RUNNING:
            each.signal = each.signal or Unsupported("the model hands a tensor or a size to another thread")
        raise RuntimeError("a size or a tensor from a run of shapez3 is used after that run, or in another thread")
    return call


class Fault(BaseException):
    """Carries an error of the tracer's own past the model's `except` clauses."""

    def __init__(self, error: Exception) -> None:
        super().__init__(error)
        self.error = error


class _FromOp(Exception):
    """What an op raises where it fails inside a `try`. If nothing catches it, its obligations are recorded."""

    obligations: tuple[Obligation, ...] = ()

    def __str__(self) -> str:
        frame = sys._getframe(1)
        if CALL.get() and not is_ours(frame.f_code) and tests_message(frame.f_code, frame.f_lasti):
            unsupported("the code here looks at the words of PyTorch's error, which are not known")
        return super().__str__()


class OpError(_FromOp, RuntimeError):
    pass


class OpIndexError(_FromOp, IndexError):
    pass


def signal(error: BaseException) -> NoReturn:
    """Raise one of the tracer's signals, and note it, as the model's code may swallow it."""
    call = current_call()
    if isinstance(error, Unsupported) and error.node is None:
        error.node = call.node("python")
    call.signal = call.signal or error
    raise error


def unsupported(reason: str, hint: str | None = None) -> NoReturn:
    signal(Unsupported(reason, hint))


def entry(function: Callable[P, R]) -> Callable[P, R]:
    """For a function that the model's code calls, and that may raise one of the tracer's signals."""

    @wraps(function)
    def entered(*arguments: P.args, **keywords: P.kwargs) -> R:
        try:
            return function(*arguments, **keywords)
        except (DeadPath, Unsupported, Retrace, Fault) as stop:
            signal(stop)
        except TooComplexError as error:
            unsupported(str(error), "pin some dims with --dim")

    return entered
