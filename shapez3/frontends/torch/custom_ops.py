"""Ops that a user has registered with PyTorch, whose rules they declare under `ops:` or with `@op`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from shapez3.dialects.aten.table import Rule, inline
from shapez3.dialects.registry import REQUIRED, ArgumentError, Op, registered_op
from shapez3.frontends.torch.internals import Schema
from shapez3.trace.tensor import Tensor


def rule_for(schema: Schema, declared: Mapping[str, Op]) -> Rule | None:
    """Tensors go to the rule's tensor parameters in order, and other arguments to the others by name."""
    name = f"{schema.namespace}::{schema.name}"
    op = declared.get(name) or registered_op(name)
    if op is None or schema.written:
        return None

    def rule(*arguments: Any, **keywords: Any) -> Any:
        given = dict(zip(schema.arguments, arguments)) | keywords
        tensors = iter([each for each in given.values() if isinstance(each, Tensor)])
        values = {}
        for each in op.parameters:
            value = next(tensors, each.default) if each.kind == "Tensor" else given.get(each.name, each.default)
            if value is REQUIRED:
                raise ArgumentError(f"it has no argument `{each.name}`")
            values[each.name] = value
        return inline(op, **values)

    return Rule(rule)
