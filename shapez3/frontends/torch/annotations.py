"""Makes obligations of the jaxtyping annotations of each function that the walk enters.

A plain function can be seen only through the interpreter's trace hook. A hook that raises is removed, so this one
records a failure and lets the function go on, as it would without a type checker.
"""

from __future__ import annotations

import gc
import inspect
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from opcode import opname
from types import CodeType, FrameType, FunctionType, GenericAlias
from typing import Any

from shapez3.frontends.torch import real
from shapez3.frontends.torch.annotation_checks import Demand, Scope, UnreadableError
from shapez3.frontends.torch.context import current_call
from shapez3.frontends.torch.frames import frames_up_to, is_ours, is_pytorchs, is_the_models
from shapez3.frontends.torch.type_hints import Hint, Unresolved, definition_of, hints_of, is_annotated, uses_jaxtyping
from shapez3.trace.diagnostics import Location
from shapez3.trace.record import Node, Obligation
from shapez3.trace.tracer import doubt, require
from shapez3.trace.walk import DeadPath, Retrace, Unsupported, current

_SUSPENDS = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR


@contextmanager
def checked_annotations() -> Iterator[None]:
    if not uses_jaxtyping():
        yield
        return
    outer, hook = sys.gettrace(), _Watcher().entered
    sys.settrace(hook)
    try:
        yield
    finally:
        if sys.gettrace() is not hook:
            doubt("not-followed", "the interpreter's trace hook was taken away, so some annotations were not checked")
        sys.settrace(outer)


class _Watcher:
    def __init__(self) -> None:
        self._is_watched: dict[str, bool] = {}  # by file

    def entered(self, frame: FrameType, event: str, argument: object) -> Any:
        code = frame.f_code
        is_watched = self._is_watched.get(code.co_filename)
        if is_watched is None:
            package = frame.f_globals.get("__name__", "").partition(".")[0]
            is_standard = package in sys.stdlib_module_names and package not in current_call().packages
            is_watched = self._is_watched[code.co_filename] = not (is_ours(code) or is_pytorchs(code) or is_standard)
        if not is_watched or code.co_name.startswith("<"):
            return None
        if frame.f_globals.get("__name__", "").startswith("jaxtyping."):
            return _before_typechecker(frame) if code.co_name == "wrapped_fn" else None
        is_resumed = code.co_flags & _SUSPENDS and code.co_code[frame.f_lasti + 1]  # the argument of RESUME
        hints = {} if is_resumed else _hints_at(frame)
        if not hints:
            return None
        inside = int(is_the_models(frame, current_call().packages))
        scope = _check_arguments(hints, dict(frame.f_locals), code, inside)
        if "return" not in hints or code.co_flags & _SUSPENDS:
            return None

        def left(frame: FrameType, event: str, result: object) -> Any:
            if event == "return" and opname[code.co_code[frame.f_lasti]].startswith("RETURN"):  # else it has raised
                _check(scope, "return", result, hints["return"], _calls()[inside:])
            return left

        frame.f_trace_lines = False
        return left


def _before_typechecker(frame: FrameType) -> None:
    """`@jaxtyped` checks the arguments before the function is entered. Checking them first gives a better finding."""
    with suppress(KeyError, TypeError):
        function, arguments, keywords = (frame.f_locals[name] for name in ("fn", "args", "kwargs"))
        if isinstance(function := inspect.unwrap(function), FunctionType):
            bound = inspect.signature(function).bind(*arguments, **keywords)
            bound.apply_defaults()
            _check_arguments(hints_of(function), bound.arguments, function.__code__, 0)


def _check_arguments(hints: Mapping[str, Hint], arguments: Mapping[str, Any], code: CodeType, inside: int) -> Scope:
    """`inside` is the number of frames of the model's code, 0 or 1, that are the function's own."""
    scope, gathered = Scope(arguments), inspect.getargs(code)
    for name, hint in hints.items():
        if name in arguments:
            kind = hint.annotation
            if name in (gathered.varargs, gathered.varkw) and not isinstance(kind, Unresolved):
                kind = GenericAlias(tuple, (kind, ...)) if name == gathered.varargs else GenericAlias(dict, (str, kind))
            _check(scope, name, arguments[name], hint._replace(annotation=kind), _calls()[inside:])
    return scope


def _calls() -> tuple[Location, ...]:
    call = current_call()
    frames = (each for each in frames_up_to(call.root) if is_the_models(each, call.packages))
    stack = call.stack()
    return (stack.location, *stack.calls) if stack.location and any(frames) else ()


def _check(scope: Scope, name: str, value: object, hint: Hint, calls: tuple[Location, ...]) -> None:
    call, walk = current_call(), current()
    signal = call.signal
    node = Node(call.node_name("annotation"), "annotation", hint.location, calls=calls, is_anonymous=True)
    outer, walk.node = walk.node, node
    try:
        if isinstance(hint.annotation, Unresolved):
            raise UnreadableError(hint.annotation.reason)
        for demand in scope.demands(name, value, hint.annotation):
            _record(demand, node)
    except (UnreadableError, Unsupported, Retrace, DeadPath) as error:
        call.signal, walk.node = signal, node
        doubt("annotation", f"this annotation cannot be checked: {error}")
    finally:
        walk.node = outer


def _record(demand: Demand, node: Node) -> None:
    if demand.condition is True:
        return
    walk, tensors = current(), dict(demand.tensors)
    labels = tuple(
        name.replace("return", "result", 1) if name.partition("[")[0] == "return" else name for name in tensors
    )
    walk.node = replace(node, inputs=tuple(map(real.value_of, tensors.values())), labels=labels)
    if demand.condition is False:
        walk.record(
            Obligation(walk.node, "annotation", walk.path_condition, False, True, demand.template, demand.arguments)
        )
    else:
        require(demand.condition, "annotation", demand.template, *demand.arguments)


_HINTS: dict[int, tuple[CodeType, dict[str, Hint]]] = {}  # by the id of the code


def _hints_at(frame: FrameType) -> Mapping[str, Hint]:
    code = frame.f_code
    # A function that is defined inside another is made anew each time, and so are its annotations.
    if code.co_flags & inspect.CO_NESTED and frame.f_back:
        for each in frame.f_back.f_locals.values():
            if type(each) is FunctionType and each.__code__ is code:
                return hints_of(each)
    if id(code) not in _HINTS:
        function = _function_of(frame)
        _HINTS[id(code)] = code, hints_of(function) if function else {}
    return _HINTS[id(code)][1]


def _function_of(frame: FrameType) -> FunctionType | None:
    """A frame does not know its function. The collector does, but asking it is slow."""
    code = frame.f_code
    found: Any = frame.f_globals
    for part in code.co_qualname.split("."):
        found = (found if isinstance(found, dict) else getattr(found, "__dict__", {})).get(part)
    found = inspect.unwrap(getattr(found, "__func__", None) or getattr(found, "fget", found))
    if isinstance(found, FunctionType) and found.__code__ is code:
        return found
    if (definition := definition_of(code)) and not is_annotated(definition):
        return None
    return next((each for each in gc.get_referrers(code) if isinstance(each, FunctionType)), None)
