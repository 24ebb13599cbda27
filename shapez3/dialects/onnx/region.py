"""A graph that a node holds, as the rules of If, Loop, Scan and SequenceMap see it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Protocol

from shapez3.control.containers import Value
from shapez3.dialects.onnx.proto import Declared, Proto
from shapez3.trace.diagnostics import Location


class Region(Protocol):
    @property
    def graph(self) -> Proto: ...

    @property
    def depth(self) -> int:
        """How many regions and functions it lies in, itself included."""

    @property
    def location(self) -> Location: ...

    def inferred_shapes(self) -> Mapping[str, Declared]:
        """Those that a runtime works out for its values from the file alone."""

    def skip(self, *inputs: Value) -> None:
        """It does not run. Record only the faults that keep the model from loading all the same."""

    def __call__(self, *inputs: Value) -> list[Value]:
        """Walk it once, and give its results."""
