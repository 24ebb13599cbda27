"""What `check` and `shapes` return: plain, frozen data, with every size already printed."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from shapez3.graph.source import Location, Notice

Verdict = Literal["proved", "refuted", "unknown"]
PrintedSize = int | str | None  # an integer, an expression over the free dims, or None where data decides it


@dataclass(frozen=True, slots=True)
class TensorShape:
    shape: tuple[PrintedSize, ...] | None  # None where even the rank varies, or is not known
    dtype: str | None
    text: str  # for people: `[batch, n?]`


@dataclass(frozen=True, slots=True)
class Operand:
    """An input of the node that fails."""

    name: str
    shape: tuple[PrintedSize, ...]  # at the counterexample
    formula: tuple[str, ...] | None  # at every size; None if it is not known
    dtype: str


@dataclass(frozen=True, slots=True)
class Finding:
    """A way to fail, with its counterexample; or, with none, something that could not be decided."""

    code: str
    node: str | None
    op: str | None
    message: str
    location: Location | None = None
    counterexample: Mapping[str, int] | None = None
    operands: tuple[Operand, ...] = ()
    data: tuple[str, ...] = ()  # what the data must be like for it to fail
    hint: str | None = None
    origin: str | None = None  # the module and source line that an exporter recorded


@dataclass(frozen=True, slots=True)
class CheckResult:
    file: str
    verdict: Verdict
    counterexample: Mapping[str, int] | None = None
    minimal: bool = False
    findings: tuple[Finding, ...] = ()
    warnings: tuple[Notice, ...] = ()
    unchecked_indices: tuple[str, ...] = ()
    outputs: Mapping[str, TensorShape] = field(default_factory=dict)
    domain: tuple[str, ...] = ()  # the sizes that the verdict is about: `batch in 1..64`, then the assumptions
    nodes: int = 0
    seconds: float = 0.0


@dataclass(frozen=True, slots=True)
class ShapesResult:
    file: str
    tensors: Mapping[str, TensorShape]
    exact: bool  # whether every tensor's shape is known, sizes that data decides aside
    any_valid: bool  # False if it is proved that no allowed value is valid
    findings: tuple[Finding, ...] = ()  # why it is not exact, or why nothing is valid
    warnings: tuple[Notice, ...] = ()
    unknowns: Mapping[str, str] = field(default_factory=dict)  # `n?`: what it is, and its range
