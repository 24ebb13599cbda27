"""The processes of `--jobs`, which end when this one does, however it ends."""

from __future__ import annotations

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from concurrent.futures import Executor

_MOST_ON_WINDOWS = 61  # a process pool takes no more there


@contextmanager
def processes(count: int) -> Iterator[Executor | None]:
    """None for one. Ctrl-C is for this process alone, which then ends the workers rather than wait for them."""
    if count <= 1:
        yield None
        return
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import active_children

    if sys.platform == "win32":
        count = min(count, _MOST_ON_WINDOWS)
    with ProcessPoolExecutor(count, initializer=_start_worker) as executor:
        try:
            yield executor
        except BaseException:
            for worker in active_children():
                worker.terminate()
            raise


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """The worker watches, as a parent that is killed has no chance to tell it."""
    from multiprocessing import parent_process

    parent = parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
