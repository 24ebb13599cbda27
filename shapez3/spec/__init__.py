"""From a spec, in YAML or JSON, to a program."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Mapping
from typing import Any

from shapez3.graph.program import Overrides, Program
from shapez3.graph.source import InputError, Location
from shapez3.spec import limits
from shapez3.spec.document import read_document
from shapez3.spec.program import Spec, collector_paused

__all__ = ["load"]

_NO_OVERRIDES = Overrides()


def load(source: str | os.PathLike[str] | Mapping[str, Any], overrides: Overrides = _NO_OVERRIDES) -> Program:
    """Read a spec from a path, from standard input if that is `-`, or from a mapping with a file's structure."""
    file, data = ("<spec>", _as_json(source)) if isinstance(source, Mapping) else _read(os.fspath(source))
    with collector_paused():
        return Spec(read_document(data, file, overrides))


def _read(path: str) -> tuple[str, bytes]:
    if path == "-":
        return "<stdin>", sys.stdin.buffer.read(limits.FILE_BYTES + 1)
    try:
        with open(path, "rb") as stream:
            return path, stream.read(limits.FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read the file: {error.strerror}", Location(path)) from None


def _as_json(spec: Mapping[str, Any]) -> bytes:
    """A mapping goes the way of a file, so that it gets the same checks, and errors get a line to show."""

    def plain(value: object) -> dict[Any, Any]:
        if not isinstance(value, Mapping):
            raise TypeError(f"it holds a `{type(value).__name__}`")
        return dict(value)

    try:
        return json.dumps(spec, indent=1, ensure_ascii=False, default=plain).encode()
    except (TypeError, ValueError, RecursionError) as error:
        hint = "a spec is made of mappings, lists, strings and numbers"
        raise InputError(f"cannot read the spec: {error}", Location("<spec>"), hint) from None
