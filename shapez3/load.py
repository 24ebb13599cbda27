"""From a spec or a contract, in YAML or JSON, or from a model alone, to an interface with its body."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable, Mapping
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, TypeAlias

from shapez3.contract.contract import Contract, collector_paused
from shapez3.contract.document import read_document
from shapez3.contract.interface import Interface
from shapez3.contract.overrides import Overrides
from shapez3.contract.setup import Setup
from shapez3.frontends.onnx.formats import MODEL_SUFFIXES, is_model, other_format, starts_as_model
from shapez3.frontends.spec.body import SpecBody
from shapez3.frontends.torch.naming import Target, likely_name, target_of
from shapez3.frontends.torch.versions import blaming_version
from shapez3.language import limits
from shapez3.trace.diagnostics import InputError, Location, nearest_file

if TYPE_CHECKING:
    from onnx import ModelProto

__all__ = ["MODEL_SUFFIXES", "Loadable", "is_model", "load", "load_model", "model_named_by", "name_of", "target_of"]

Loadable: TypeAlias = "str | os.PathLike[str] | Mapping[str, Any] | ModelProto | Callable[..., Any]"

_NO_OVERRIDES = Overrides()


def load(source: Loadable, overrides: Overrides = _NO_OVERRIDES) -> Contract:
    """Read a path, standard input if that is `-`, a mapping with a file's structure, or a model in memory."""
    given = os.fspath(source) if isinstance(source, os.PathLike) else source
    if callable(given) or hasattr(given, "opset_import"):
        return load_model(given, overrides)
    if isinstance(given, str) and (given.lower().endswith(MODEL_SUFFIXES) or target_of(given)):
        return load_model(given, overrides)
    if not isinstance(given, (str, Mapping)):
        raise TypeError(
            f"give a path, a mapping, a torch.nn.Module or an onnx.ModelProto, not a {type(given).__name__}"
        )
    file, data = _read(given) if isinstance(given, str) else ("<spec>", _as_json(given))
    if given == file and (starts_as_model(Path(file), data) or (b"\0" in data and other_format(Path(file), data))):
        return load_model(file, overrides)
    with collector_paused():
        document = read_document(data, file)
        interface = replace(document.interface, overrides=overrides)
        named = document.model and target_of(document.model.text.strip(), Path(file).parent, document.model.location)
        if named is None:
            interface.setup.overridden(overrides).refuse()
        if document.model is None:
            return Contract(interface, SpecBody(document))
    if named:
        if not overrides.run_code:
            hint = "if you trust it, add --run-code (in Python, `run_code=True`)"
            raise InputError("this contract names Python code, which checking it would run", named.location, hint)
        return _python_contract(named, interface)
    from shapez3.frontends.onnx.body import read_body

    path = Path(file).parent / document.model.text.strip()
    return Contract(interface, read_body(str(path), document.model.location))


def load_model(source: object, overrides: Overrides) -> Contract:
    """A model with no contract, from its name or as it is in memory."""
    if callable(source):
        return _python_contract(source, Interface(name_of(source), overrides=overrides))
    if isinstance(source, str) and (named := target_of(source)):
        return _python_contract(named, Interface(source, overrides=overrides))
    Setup().overridden(overrides).refuse()
    from shapez3.frontends.onnx.body import read_body

    body = read_body(source)
    return Contract(Interface(body.model.file, overrides=overrides), body)


def _python_contract(source: Target | Callable[..., Any], interface: Interface) -> Contract:
    place = source.location if isinstance(source, Target) else Location(interface.file)
    if isinstance(source, Target) and not source.name:
        hint = f"put its name after a colon, as in `{source.source}:{likely_name(source)}`"
        raise InputError("say which model is meant", place, hint)
    try:
        torch = _imported_whole("torch")
    except ImportError as error:
        hint = 'install the `torch` extra: `pip install "shapez3[torch]"`, or in a clone `pip install ".[torch]"`'
        raise InputError(f"this model needs PyTorch, which cannot be imported: {error}", place, hint) from None
    with blaming_version(torch.__version__, place):
        from shapez3.frontends.torch.body import read_body
    return Contract(interface, read_body(source, interface))


def _imported_whole(name: str) -> ModuleType:
    """Import in another thread, where the time limit cannot strike: a library that is half imported stays broken."""
    if name in sys.modules:
        return import_module(name)
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(1) as executor:
        return executor.submit(import_module, name).result()


def name_of(source: object) -> str:
    """What a result calls its source."""
    if isinstance(source, (str, os.PathLike)):
        return os.fspath(source)
    return f"<{getattr(source, '__name__', type(source).__name__).strip('<>')}>" if callable(source) else "<memory>"


def model_named_by(path: Path) -> Path | None:
    """The file of a contract's model; None if there is none."""
    file, data = _read(str(path))
    model = read_document(data, file).model
    if model and (named := target_of(model.text.strip(), path.parent)):
        return named.file and named.file.resolve()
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
