"""Calls of the model itself, by which an answer is checked."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

from shapez3.trace.diagnostics import Location
from shapez3.trace.dtypes import DType

Device = Literal["cpu", "meta"]
Observed: TypeAlias = tuple[tuple[int, ...], DType | None]  # a real tensor's shape and dtype
ATTEMPTS = 8  # so many kinds of data can be tried at one size

# The line of the model's own code that was running when the time limit passed.
STOPPED_AT: ContextVar[Location | None] = ContextVar("stopped_at", default=None)


@dataclass(frozen=True, slots=True)
class Trial:
    """A call to make."""

    sizes: Mapping[str, int]  # of the free dims
    device: Device = "cpu"
    attempt: int = 0  # each gives the inputs other data
    fills: Mapping[str, int] = field(default_factory=dict)  # what every element of these inputs is to be
    watches_ops: bool = False


class RealOp(NamedTuple):
    op: str
    location: Location | None
    results: tuple[Observed, ...]


@dataclass(frozen=True, slots=True)
class RealCall:
    """What happened when the model itself was run."""

    device: str
    error: str | None  # what it raised; None if it returned
    location: Location | None = None  # where, in its own code
    outputs: Mapping[str, Observed] = field(default_factory=dict)
    ops: Sequence[RealOp] = ()  # in order, if they were watched
