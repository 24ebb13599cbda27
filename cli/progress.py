"""A progress bar on a terminal, for work that lasts."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import rich.progress

_PATIENCE = 1.0  # seconds


class Progress:
    def __init__(self, total: int) -> None:
        self._total, self._done = total, 0
        self._bar: rich.progress.Progress | None = None
        self._lock = threading.Lock()
        self._timer = threading.Timer(_PATIENCE, self._appear)

    def __enter__(self) -> Progress:
        if sys.stderr.isatty():
            self._timer.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._timer.cancel()
        if self._timer.is_alive():
            self._timer.join()
        if self._bar is not None:
            self._bar.stop()

    @contextmanager
    def step(self) -> Iterator[None]:
        """Count one file, with the bar out of the way of its report."""
        with self._lock:
            self._done += 1
            if self._bar is not None:
                self._bar.update(self._bar.task_ids[0], completed=self._done)
                self._bar.stop()
            yield
            if self._bar is not None:
                self._bar.start()

    def _appear(self) -> None:
        from rich import progress
        from rich.console import Console

        console = Console(stderr=True, no_color=bool(os.environ.get("NO_COLOR")))
        columns = [
            progress.BarColumn(),
            progress.TimeElapsedColumn(),
            *[progress.MofNCompleteColumn()] * (self._total > 1),
        ]
        with self._lock:
            self._bar = progress.Progress(
                *columns, console=console, transient=True, redirect_stdout=False, redirect_stderr=False
            )
            self._bar.add_task("", total=self._total if self._total > 1 else None, completed=self._done)
            self._bar.start()
