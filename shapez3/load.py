"""From a spec or a contract, in YAML or JSON, or from an ONNX model alone, to an interface with its body."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from shapez3.contract.contract import Contract, collector_paused
from shapez3.contract.document import read_document
from shapez3.contract.interface import Interface
from shapez3.contract.overrides import Overrides
from shapez3.frontends.onnx.formats import MODEL_SUFFIXES, is_model, other_format, starts_as_model
from shapez3.frontends.spec.body import SpecBody
from shapez3.language import limits
from shapez3.trace.diagnostics import InputError, Location, nearest_file

if TYPE_CHECKING:
    from onnx import ModelProto

__all__ = ["MODEL_SUFFIXES", "Loadable", "is_model", "load", "load_model", "model_named_by"]

Loadable: TypeAlias = "str | os.PathLike[str] | Mapping[str, Any] | ModelProto"

_NO_OVERRIDES = Overrides()


def load(source: Loadable, overrides: Overrides = _NO_OVERRIDES) -> Contract:
    """Read a path, standard input if that is `-`, a mapping with a file's structure, or a model in memory."""
    given = os.fspath(source) if isinstance(source, os.PathLike) else source
    if hasattr(given, "opset_import") or (isinstance(given, str) and given.lower().endswith(MODEL_SUFFIXES)):
        return load_model(given, overrides)
    if not isinstance(given, (str, Mapping)):
        raise TypeError(f"give a path, a mapping or an onnx.ModelProto, not a {type(given).__name__}")
    file, data = _read(given) if isinstance(given, str) else ("<spec>", _as_json(given))
    if given == file and (starts_as_model(Path(file), data) or (b"\0" in data and other_format(Path(file), data))):
        return load_model(file, overrides)
    with collector_paused():
        document = read_document(data, file)
        interface = replace(document.interface, overrides=overrides)
        if document.model is None:
            return Contract(interface, SpecBody(document))
    from shapez3.frontends.onnx.body import read_body

    path = Path(file).parent / document.model.text.strip()
    return Contract(interface, read_body(str(path), document.model.location))


def load_model(source: object, overrides: Overrides) -> Contract:
    """An ONNX model with no contract, from its path or as it is in memory."""
    from shapez3.frontends.onnx.body import read_body

    body = read_body(source)
    return Contract(Interface(body.model.file, overrides=overrides), body)


def model_named_by(path: Path) -> Path | None:
    """The model of a contract; None for a spec."""
    file, data = _read(str(path))
    model = read_document(data, file).model
    return None if model is None else (path.parent / model.text).resolve()


def _read(path: str) -> tuple[str, bytes]:
    if path == "-":
        return "<stdin>", sys.stdin.buffer.read(limits.FILE_BYTES + 1)
    try:
        with open(path, "rb") as stream:
            return path, stream.read(limits.FILE_BYTES + 1)
    except IsADirectoryError:
        hint = "name one file in it; only `shapez3 check` takes a folder"
        raise InputError("this is a folder", Location(path), hint) from None
    except OSError as error:
        raise InputError(f"cannot read the file: {error.strerror}", Location(path), nearest_file(path)) from None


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
