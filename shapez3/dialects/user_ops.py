"""Registering an op that a user wrote in Python. Its rule is guarded, and a verdict says that it trusts it."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from shapez3.dialects.registry import KINDS, Op, Rule, all_ops, register
from shapez3.dialects.user_rules import guarded
from shapez3.symbolic import Size
from shapez3.trace.record import Moves


def op(
    name: str | None = None, *aliases: str, flops: Callable[..., Size] | None = None, moves: Moves = "all"
) -> Callable[[Rule], Rule]:
    """Register a rule, under its function's name unless one is given. An ONNX op's name is `domain::Op`.

    `flops` takes the first result, then the rule's arguments by name.
    """
    if callable(name):
        raise TypeError("call the decorator: `@op()`")

    def decorate(rule: Rule) -> Rule:
        entry = Op(name or rule.__name__, guarded(rule), flops and guarded(flops), moves, trusted=True)
        _vet(entry, aliases)
        register(entry, aliases)
        return rule

    return decorate


def _vet(entry: Op, aliases: Sequence[str]) -> None:
    """A user's op may replace an earlier one of theirs, as when a notebook's cell is run again."""
    for name in (entry.name, *aliases):
        if (taken := all_ops().get(name)) and not taken.trusted:
            raise ValueError(f"`{name}` is a built-in op; give yours another name")
    for each in entry.parameters:
        if each.kind not in KINDS:
            raise TypeError(f"annotate `{each.name}` of `{entry.name}` with one of {', '.join(KINDS)}")
