"""The standard streams, made safe to write to: they may be closed, full, or in a narrow encoding."""

import errno
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TextIO

from .status import Status

_READER_LEFT = (errno.EPIPE, errno.EINVAL) if sys.platform == "win32" else (errno.EPIPE,)


def prepare() -> None:
    """Replace the streams in `sys`, so that Typer's help and errors are covered too."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        stream: Any = getattr(sys, name) or open(os.devnull, mode)  # noqa: SIM115 (it is never closed)
        setattr(sys, name, _Output(stream, is_report=name == "stdout") if mode == "w" else stream)


def seal() -> None:
    """End the report. A model's exit handlers may still print, and that is no part of it."""
    if "torch" in sys.modules:
        sys.stdout.flush()
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)


class _Output:
    def __init__(self, stream: TextIO, is_report: bool) -> None:
        self._stream, self._is_report = stream, is_report
        if isinstance(stream, io.TextIOWrapper):
            # A file or a pipe would get the locale's encoding, which on Windows is not UTF-8.
            chosen = stream.isatty() or os.environ.get("PYTHONIOENCODING")
            stream.reconfigure(encoding=None if chosen else "utf-8", errors="backslashreplace")

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        with self._guarded():
            self._stream.write(text)
        return len(text)

    def flush(self) -> None:
        with self._guarded():
            self._stream.flush()

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        """A reader that has seen enough leaves the exit status to the verdict. A report that is lost is an error."""
        try:
            yield
        except OSError as error:
            os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())
            if self._is_report and error.errno not in _READER_LEFT:
                print(f"error: cannot write to standard output: {error.strerror}", file=sys.stderr)
                sys.exit(Status.BAD_INPUT)
