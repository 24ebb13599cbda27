"""The time limit of a run."""

from __future__ import annotations

import ctypes
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from shapez3.symbolic import INFINITY

DEFAULT_SECONDS = 300.0
_GRACE = 0.5  # seconds, for the work to see the time for itself, and then to put together what it has learnt
_ENFORCED_END: ContextVar[float] = ContextVar("enforced_end", default=INFINITY)


class OutOfTime(BaseException):
    """The time limit has passed. It is no `Exception`, so that users' code does not catch it."""


class Clock:
    """The time that `--timeout` allows. One that is made while another is enforced ends no later than that."""

    def __init__(self, seconds: float | None = None) -> None:
        self.seconds = DEFAULT_SECONDS if seconds is None else seconds
        self._end = min(time.monotonic() + self.seconds, _ENFORCED_END.get())

    @property
    def left(self) -> float:
        return self._end - time.monotonic()

    def tick(self) -> None:
        if time.monotonic() >= self._end:
            raise OutOfTime

    @contextmanager
    def enforced(self) -> Iterator[None]:
        """Raise `OutOfTime` in this thread once the time is up, even in code that never calls `tick`."""
        worker, done, lock = ctypes.c_ulong(threading.get_ident()), threading.Event(), threading.Lock()

        def watch() -> None:
            wait = min(self.left + _GRACE, threading.TIMEOUT_MAX)
            while not done.wait(wait):
                with lock:
                    if not done.is_set():
                        ctypes.pythonapi.PyThreadState_SetAsyncExc(worker, ctypes.py_object(OutOfTime))
                wait = 2 * _GRACE

        watchdog = threading.Thread(target=watch, daemon=True)
        watchdog.start()
        token = _ENFORCED_END.set(self._end)
        try:
            yield
        finally:
            try:
                with lock:
                    done.set()
            finally:
                done.set()  # the last interrupt may have arrived in the lines above
                _ENFORCED_END.reset(token)
                watchdog.join()
