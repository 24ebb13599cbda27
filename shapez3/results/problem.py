"""What stands in a result's place when a file gets no answer."""

from __future__ import annotations

from dataclasses import dataclass

from shapez3.results.data import Reportable
from shapez3.trace.diagnostics import InputError, Location


@dataclass(frozen=True, slots=True, repr=False)
class Problem(Reportable):
    """Bad input; or, with a traceback, a fault in shapez3. Plain data, like a result."""

    file: str
    message: str
    location: Location | None = None
    hint: str | None = None
    also: tuple[Location, ...] = ()
    traceback: str | None = None

    @property
    def verdict(self) -> str:
        return "error"

    @property
    def is_crash(self) -> bool:
        return self.traceback is not None

    @property
    def code(self) -> str:
        return "internal" if self.is_crash else "input"


def problem_of(error: Exception, file: str) -> Problem:
    if isinstance(error, InputError):
        return Problem(file, error.message, error.location, error.hint, error.also)
    from traceback import format_exception

    hint = "this is a fault in shapez3 and says nothing about the model: please report it, with the traceback"
    message = f"{type(error).__name__}: {error}"
    return Problem(file, message, Location(file), hint, traceback="".join(format_exception(error)))
