"""What `emit` and `diff` return."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from shapez3.results.data import Figure, Finding
from shapez3.trace.diagnostics import Notice

Kind = Literal["guard", "tensorrt", "triton", "torch-export", "repro"]
Verdict = Literal["emitted", "nothing", "unknown"]  # nothing: no size is valid; or for `repro`, none fails


class _Printed:
    """Prints as its report."""

    __slots__ = ()

    def __repr__(self) -> str:
        from shapez3.deployment.reports import as_text

        return as_text(self)


@dataclass(frozen=True, slots=True, repr=False)
class EmitResult(_Printed):
    file: str
    kind: Kind
    verdict: Verdict
    text: str | None = None
    needs_guard: bool = False  # whether the text lets in sizes that are not proved, as a comment in it says
    findings: tuple[Finding, ...] = ()
    warnings: tuple[Notice, ...] = ()


@dataclass(frozen=True, slots=True)
class Sizes:
    """The sizes that one model accepts and the other does not, over the dims of the first."""

    smallest: Mapping[str, int]
    inputs: Mapping[str, tuple[int, ...]]  # their shapes there
    condition: str  # among the first model's allowed values
    exact: bool  # if not, there may be others
    needs: str | None = None  # what the other model needs of the dims, if that is short
    reason: Finding | None = None  # how the other model fails at the smallest


@dataclass(frozen=True, slots=True)
class Change:
    """An input or an output that is not as it was."""

    name: str
    old: str | None  # `f32[1, 10]`, or a range of values; None if there is no such tensor
    new: str | None
    at: Mapping[str, int] | None = None  # sizes of the old model that show it


@dataclass(frozen=True, slots=True, repr=False)
class DiffResult(_Printed):
    old: str
    new: str
    verdict: Literal["compatible", "incompatible", "unknown"]
    lost: Sizes | None = None
    gained: Sizes | None = None
    inputs: tuple[Change, ...] = ()
    outputs: tuple[Change, ...] = ()
    costs: Mapping[str, tuple[Figure, Figure]] = field(default_factory=dict)  # each at its own worst
    notes: tuple[str, ...] = ()
    domain: tuple[str, ...] = ()  # the sizes that the old model allows
    findings: tuple[Finding, ...] = ()  # what is undecided
    warnings: tuple[Notice, ...] = ()

    @property
    def file(self) -> str:
        return self.new
