"""Calls of the model itself, by which an answer is checked."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextvars import ContextVar
from typing import Literal, NamedTuple, TypeAlias

from shapez3.trace.diagnostics import Location
from shapez3.trace.dtypes import DType

Device = Literal["cpu", "meta"]
Observed: TypeAlias = tuple[tuple[int, ...], DType | None]  # a real tensor's shape and dtype


class Data(NamedTuple):
    """What the inputs of a call hold, where nothing else is said."""

    mean: float
    deviation: float
    integers: Literal["lowest", "highest", "random", "rising", "falling"]  # within their range

    def __str__(self) -> str:
        floats = f"random, with a deviation of {self.deviation:g}" if self.deviation else f"all {self.mean:g}"
        return f"float inputs are {floats}, and integer inputs are {self.integers} in their range"


ATTEMPTS = (
    Data(0, 1, "lowest"), Data(1, 0, "highest"), Data(0, 0, "random"), Data(-1, 0, "random"),
    Data(0, 1e4, "rising"), Data(1e4, 0, "falling"), Data(-1e4, 0, "random"), Data(0, 1e-3, "random"),
)  # fmt: skip

# The line of the model's own code that was running when the time limit passed.
STOPPED_AT: ContextVar[Location | None] = ContextVar("stopped_at", default=None)


class Trial(NamedTuple):
    """A call to make."""

    sizes: Mapping[str, int]  # of the free dims
    device: Device = "cpu"
    attempt: int = 0  # its place in `ATTEMPTS`
    fills: Mapping[str, int] = {}  # what every element of these inputs is to be
    watches_ops: bool = False


class RealOp(NamedTuple):
    op: str
    location: Location | None
    results: tuple[Observed, ...]


class RealCall(NamedTuple):
    """What happened when the model itself was run."""

    device: str
    error: str | None  # what it raised; None if it returned
    location: Location | None = None  # where, in its own code
    outputs: Mapping[str, Observed] = {}
    ops: Sequence[RealOp] = ()  # in order, if they were watched
