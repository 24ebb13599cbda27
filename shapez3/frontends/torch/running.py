"""What surrounds every run of the user's code: it prints no report, ends no process, and stops when time is up."""

from __future__ import annotations

import ctypes
import math
import os
import random
import signal
import sys
import sysconfig
import threading
import warnings
from collections.abc import Callable, Container, Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from types import FrameType
from typing import Any, NoReturn, TextIO

import torch

from shapez3.frontends.torch.frames import is_ours, is_pytorchs, is_the_models, location_at
from shapez3.frontends.torch.tracing import LOCK
from shapez3.frontends.torch.versions import blaming_version
from shapez3.trace.clock import Clock, OutOfTime
from shapez3.trace.diagnostics import InputError, Location
from shapez3.trace.trials import STOPPED_AT

_STANDARD_LIBRARY = sysconfig.get_path("stdlib")
_LONGEST_ALARM = 1e8  # seconds
_PATIENCE = 0.8  # seconds; the clock's own interrupt comes first


@contextmanager
def users_code(packages: Container[str], *, is_heard: bool = False) -> Iterator[None]:
    """What the code prints goes to standard error if it `is_heard`, and else nowhere."""
    with LOCK, blaming_version(torch.__version__), _diverted(is_heard), _exits_raising(), _interruptible():
        try:
            yield
        except OutOfTime as stop:
            STOPPED_AT.set(next(iter(places_of(stop, packages)), None))
            raise


@contextmanager
def settings_kept() -> Iterator[None]:
    """Put back the random generators, and the settings of PyTorch's that a model may change."""
    settings: list[tuple[Callable[[], Any], Callable[[Any], object]]] = [
        (torch.get_rng_state, torch.set_rng_state),
        (torch.get_default_dtype, torch.set_default_dtype),
        (torch.is_grad_enabled, torch.set_grad_enabled),
        (random.getstate, random.setstate),
    ]
    if numpy := sys.modules.get("numpy"):
        settings.append((numpy.random.get_state, numpy.random.set_state))
    with ExitStack() as stack:
        for get, put in settings:
            stack.callback(put, get())
        stack.enter_context(warnings.catch_warnings(action="ignore"))
        yield


def places_of(error: BaseException, packages: Container[str]) -> list[Location]:
    """The lines of the model's own code that an exception passed through, from the inside out."""
    places, traceback = [], error.__traceback__
    while traceback:
        frame = traceback.tb_frame
        if not is_ours(frame.f_code) and is_the_models(frame, packages):  # type: ignore[arg-type]
            places.append(location_at(frame.f_code, traceback.tb_lasti))
        traceback = traceback.tb_next
    return places[::-1]


def described(error: BaseException) -> str:
    line = str(error).strip().partition("\n")[0][:300]
    return type(error).__name__ + f": {line}" * bool(line)


def bad_input(error: BaseException, doing: str, packages: Container[str], otherwise: Location) -> InputError:
    """An exception of the user's code, at its line."""
    places, hint = places_of(error, packages), None
    if isinstance(error, SyntaxError) and error.filename and error.lineno:
        places.insert(0, Location(error.filename, error.lineno, error.offset or 1, 1, (error.text or "").rstrip()))
    message = f"{doing} raises {described(error)}"
    if isinstance(error, SystemExit):
        message = f"{doing} exits the program" + f" ({error.code})" * (error.code is not None)
        hint = 'put what a script does under `if __name__ == "__main__":`' if doing.startswith("import") else None
    return InputError(message, places[0] if places else otherwise, hint)


@contextmanager
def _diverted(is_heard: bool) -> Iterator[None]:
    """C code and child processes write to the descriptor, so that leads to standard error meanwhile."""
    with ExitStack() as stack:
        _flush()
        with suppress(OSError):  # a descriptor may be closed
            saved = os.dup(1)
            stack.callback(os.close, saved)
            stack.callback(os.dup2, saved, 1)
            os.dup2(2, 1)
        stack.callback(_flush)
        stack.enter_context(redirect_stdout(_Diverted(sys.stderr if is_heard else _NOWHERE)))
        yield


class _Diverted:
    """Stands for standard output. What other threads print is not the model's, and must not be lost."""

    def __init__(self, stream: TextIO) -> None:
        self._streams, self._usual = {threading.get_ident(): stream}, sys.stdout

    def __getattr__(self, name: str) -> Any:
        return getattr(self._streams.get(threading.get_ident(), self._usual), name)


_NOWHERE = open(os.devnull, "w", encoding="utf-8", errors="replace")  # noqa: SIM115 (a model may keep hold of it)
_C_LIBRARY = ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None)


def _flush() -> None:
    for stream in filter(None, (sys.stdout, sys.__stdout__)):
        with suppress(OSError, ValueError):
            stream.flush()
    _C_LIBRARY.fflush(None)


@contextmanager
def _exits_raising() -> Iterator[None]:
    """`os._exit(0)` would read as a proof."""
    exit_at_once, caller = os._exit, (os.getpid(), threading.get_ident())

    def leave(status: int) -> NoReturn:
        if (os.getpid(), threading.get_ident()) != caller:
            exit_at_once(status)
        raise SystemExit(status)

    os._exit = leave
    try:
        yield
    finally:
        os._exit = exit_at_once


@contextmanager
def _interruptible() -> Iterator[None]:
    """Only a signal ends a sleep or a wait. A program that has an alarm of its own keeps it."""
    left = Clock(math.inf).left
    if (
        sys.platform == "win32"
        or left > _LONGEST_ALARM
        or threading.current_thread() is not threading.main_thread()
        or signal.getsignal(signal.SIGALRM) is not signal.SIG_DFL
    ):
        yield
        return
    tracer = sys.gettrace()
    signal.signal(signal.SIGALRM, _interrupt)
    try:
        signal.setitimer(signal.ITIMER_REAL, max(left, 0) + _PATIENCE, _PATIENCE)
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        if sys.gettrace() is not tracer:
            sys.settrace(tracer)


def _interrupt(number: int, frame: FrameType | None) -> NoReturn:
    """The next line of the user's code raises again, so that a bare `except:` round a loop's body is left too."""

    def stop(frame: FrameType, event: str, argument: object) -> Any:
        if event == "line":
            raise OutOfTime
        return stop

    while frame and frame.f_globals.get("__name__") != "shapez3.frontends.torch.body":
        if not (is_ours(code := frame.f_code) or is_pytorchs(code) or code.co_filename.startswith(_STANDARD_LIBRARY)):
            frame.f_trace = stop
        frame = frame.f_back
    sys.settrace(lambda *event: None)
    raise OutOfTime
