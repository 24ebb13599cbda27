"""Runs of the model itself, by which an answer is checked."""

from __future__ import annotations

from contextvars import ContextVar

from shapez3.trace.diagnostics import Location

# The line of the model's own code that was running when the time limit passed.
STOPPED_AT: ContextVar[Location | None] = ContextVar("stopped_at", default=None)
