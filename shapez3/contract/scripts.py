"""What a body may offer to those who write scripts about its model. The scripts run without shapez3."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from shapez3.symbolic import Valuation
from shapez3.trace.dtypes import DType
from shapez3.trace.record import Obligation, Path


@dataclass(frozen=True, slots=True)
class Feed:
    """An input of a failing call."""

    name: str
    shape: tuple[int, ...]
    dtype: DType
    elements: Sequence[float] | None  # all of them, flat, or one that fills it; None if they may be anything
    low: int  # of the integers that it may hold
    high: int


@dataclass(frozen=True, slots=True)
class Claim:
    """What the interface says of an output, and the model does not keep to."""

    name: str
    shape: tuple[int | None, ...] | None
    dtype: DType | None


@dataclass(frozen=True, slots=True, eq=False)
class FailingCall:
    feeds: Sequence[Feed]
    needs_data: bool  # whether other data may pass
    claim: Claim | None  # if the call itself returns
    path: Path  # of a walk at its sizes
    failed: Obligation
    value: Valuation  # of what data decides in that walk


@runtime_checkable
class Reproduces(Protocol):
    def reproducer(self, call: FailingCall) -> str:
        """A Python script that makes the call in the real runtime, and fails."""


@runtime_checkable
class TakesArguments(Protocol):
    def nested_arguments(self, inputs: Mapping[str, object]) -> Mapping[str, object]:
        """The arguments of a call, with these things in the places of the inputs."""


def literal(value: object) -> str:
    """Plain data as Python, in ASCII."""
    if isinstance(value, float) and (value != value or abs(value) == float("inf")):
        return f'float("{value}")'
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{literal(key)}: {literal(each)}" for key, each in value.items()) + "}"
    if isinstance(value, (list, tuple)):
        items = ", ".join(map(literal, value))
        return f"[{items}]" if isinstance(value, list) else f"({items}{',' * (len(value) == 1)})"
    if not isinstance(value, (str, int, float, type(None))):
        raise TypeError(f"a script cannot hold a `{type(value).__name__}`")
    text = ascii(value)
    return f'"{text[1:-1]}"' if isinstance(value, str) and not {"'", '"'} & set(value) else text


def claim_check(claim: Claim, tensor: str, dtype: str | None) -> list[str]:
    """Lines that fail unless the expression `tensor` is as claimed. `dtype` is the claimed one, as an expression."""
    lines = [f"result = {tensor}"]
    if claim.shape is not None:
        lines += [
            f"declared, shape = {literal(list(claim.shape))}, list(result.shape)",
            "fits = len(shape) == len(declared) and all(a in (None, b) for a, b in zip(declared, shape))",
            'assert fits, f"the shape is {shape}, but is declared as {declared}"',
        ]
    if dtype:
        lines.append(
            f'assert result.dtype == {dtype}, f"the dtype is {{result.dtype}}, but is declared as {claim.dtype}"'
        )
    return lines
