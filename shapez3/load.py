"""From a spec or a contract, in YAML or JSON, or from a model alone, to an interface with its body."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, TypeAlias

from shapez3.contract.body import Body
from shapez3.contract.contract import Contract, collector_paused
from shapez3.contract.document import Document, document_of, read_document
from shapez3.contract.interface import Interface, runtime_named
from shapez3.contract.overrides import Overrides, option_text
from shapez3.contract.setup import Setup
from shapez3.frontends.onnx.formats import MODEL_SUFFIXES, is_model, other_format, starts_as_model
from shapez3.frontends.spec.body import SpecBody
from shapez3.frontends.torch.naming import Target, likely_name, target_of
from shapez3.frontends.torch.versions import blaming_version
from shapez3.language import limits
from shapez3.language.blocks import Stage
from shapez3.language.nodes import Node, Table, Text, entries_of, is_empty, text_of
from shapez3.language.syntax import name_of as name_of_text
from shapez3.trace.diagnostics import InputError, Location, nearest_file
from shapez3.trace.program import Runtime

if TYPE_CHECKING:
    from onnx import ModelProto

__all__ = ["MODEL_SUFFIXES", "Loadable", "is_model", "load", "load_model", "models_named_by", "name_of", "target_of"]

Loadable: TypeAlias = "str | os.PathLike[str] | Mapping[str, Any] | ModelProto | Callable[..., Any]"

DOCUMENT_SUFFIXES = (".yaml", ".yml", ".json")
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
    return load_text(data, file, overrides)


def load_text(data: bytes, file: str, overrides: Overrides = _NO_OVERRIDES) -> Contract:
    with collector_paused():
        document = read_document(data, file)
    return _contract_of(document, overrides, (Path(file).resolve(),))


def _contract_of(document: Document, overrides: Overrides, callers: tuple[Path, ...]) -> Contract:
    """`callers` are its own file and those that lead to it."""
    interface, model = replace(document.interface, overrides=overrides), document.model
    if model is None or not target_of(model.text.strip(), Path(interface.file).parent):
        interface.setup.overridden(overrides).refuse()
    loop_key, loop_section = document.entries.get("loop", (None, None))
    is_loop = loop_section is not None and not is_empty(loop_section)
    if model is None:
        _, models = document.entries.get("models", (None, None))
        stages = [_stage(key, node, interface, callers) for key, node in entries_of(models, "`models`")]
        with collector_paused():
            body: Body = SpecBody(document, stages)
    else:
        body = _body_named(model, interface, callers if is_loop else None)
    if loop_key and loop_section and is_loop:
        from shapez3.contract.loop_section import read_loop
        from shapez3.frontends.pipeline.loop import LoopBody

        loop = read_loop(loop_key, loop_section)
        later = _body_named(loop.model, interface, callers) if loop.model else body
        body = LoopBody(loop, (body, later), (_title(model), _title(loop.model or model)))
    with collector_paused():
        return Contract(interface, body)


def _title(model: Text | None) -> str:
    """What the names of a loop's nodes call its model."""
    if model is None:
        return "graph"
    named = target_of(model.text.strip())
    return Path(named.name).name if named else Path(model.text.strip()).stem


def _body_named(model: Text, interface: Interface, callers: tuple[Path, ...] | None) -> Body:
    """With `callers`, the model may be a spec or a contract."""
    folder = Path(interface.file).parent
    if named := target_of(model.text.strip(), folder, model.location):
        if not interface.overrides.run_code:
            hint = "if you trust it, add --run-code (in Python, `run_code=True`)"
            raise InputError("this contract names Python code, which checking it would run", named.location, hint)
        return _python_body(named, interface)
    path = folder / model.text.strip()
    if callers and _is_document(path):
        from shapez3.frontends.pipeline.stages import ContractBody

        return ContractBody(_nested(model, interface, callers))
    from shapez3.frontends.onnx.body import read_body

    return read_body(str(path), model.location)


def _stage(key: Text, node: Node, outer: Interface, callers: tuple[Path, ...]) -> Stage:
    from shapez3.frontends.pipeline.stages import ContractStage, ModelStage

    name_of_text(key, "the name of a model")
    if isinstance(node, Table):
        document = document_of(node, outer.file)
        document.interface = document.interface.within(outer)
        return ContractStage(key, _called(document, outer, callers))
    model = text_of(node, "the path of the model")
    if _is_document(Path(outer.file).parent / model.text.strip()):
        return ContractStage(key, _nested(model, outer, callers))
    overrides = Overrides(run_code=outer.overrides.run_code)
    interface = Interface(outer.file, is_stage=True, runtime=_runtime(outer), overrides=overrides)
    return ModelStage(key, interface, _body_named(model, interface, None))


def _is_document(path: Path) -> bool:
    return path.suffix.lower() in DOCUMENT_SUFFIXES and not is_model(path)


def _nested(named: Text, outer: Interface, callers: tuple[Path, ...]) -> Contract:
    path = Path(outer.file).parent / named.text.strip()
    file, data = _read(str(path), named.location)
    if path.resolve() in callers:
        hint = "a model cannot be one of its own stages; to call one again and again, use `loop` or `repeat`"
        raise InputError(f"`{named.text.strip()}` calls itself", named.location, hint)
    if len(callers) > limits.BLOCK_DEPTH:
        raise InputError(f"stages are nested deeper than the limit of {limits.BLOCK_DEPTH}", named.location)
    return _called(read_document(data, file), outer, (*callers, path.resolve()))


def _called(document: Document, outer: Interface, callers: tuple[Path, ...]) -> Contract:
    """Of what is said outside, a stage takes only the runtime and the leave to run code."""
    runtime = outer.overrides.runtime or (None if "runtime" in document.entries else outer.runtime)
    return _contract_of(document, Overrides(runtime=runtime, run_code=outer.overrides.run_code), callers)


def _runtime(interface: Interface) -> Runtime:
    given = interface.overrides.runtime
    return interface.runtime if given is None else runtime_named(option_text("--runtime", given))


def load_model(source: object, overrides: Overrides) -> Contract:
    """A model with no contract, from its name or as it is in memory."""
    if callable(source):
        interface = Interface(name_of(source), overrides=overrides)
        return Contract(interface, _python_body(source, interface))
    if isinstance(source, str) and (named := target_of(source)):
        interface = Interface(source, overrides=overrides)
        return Contract(interface, _python_body(named, interface))
    Setup().overridden(overrides).refuse()
    from shapez3.frontends.onnx.body import read_body

    body = read_body(source)
    return Contract(Interface(body.model.file, overrides=overrides), body)


def _python_body(source: Target | Callable[..., Any], interface: Interface) -> Body:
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
    return read_body(source, interface)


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


def models_named_by(path: Path) -> set[Path]:
    """The files of the models that a contract or a pipeline names, directly or through others."""
    found: set[Path] = set()
    pending = [path]
    while pending:
        file, data = _read(str(named_in := pending.pop()))
        for model in _models_in(read_document(data, file)):
            named = target_of(model.text.strip(), named_in.parent)
            each = named.file if named else named_in.parent / model.text.strip()
            if each and each.resolve() not in found:
                found.add(each.resolve())
                pending += [each] if _is_document(each) else []
    return found


def _models_in(document: Document) -> Iterator[Text]:
    (_, loop), (_, models) = (document.entries.get(name, (None, None)) for name in ("loop", "models"))
    later = [node for key, node in entries_of(loop, "`loop`") if key.text == "model"]
    for node in (document.model, *later, *(node for _, node in entries_of(models, "`models`"))):
        if isinstance(node, Table):
            yield from _models_in(document_of(node, document.interface.file))
        elif isinstance(node, Text):
            yield node


def _read(path: str, named_at: Location | None = None) -> tuple[str, bytes]:
    if path == "-":
        return "<stdin>", sys.stdin.buffer.read(limits.FILE_BYTES + 1)
    try:
        with open(path, "rb") as stream:
            return path, stream.read(limits.FILE_BYTES + 1)
    except IsADirectoryError:
        hint = "name one file in it; only `shapez3 check` takes a folder"
        raise InputError("this is a folder", named_at or Location(path), hint) from None
    except ValueError:
        raise InputError("a path cannot hold a null character", named_at or Location(path)) from None
    except OSError as error:
        raise InputError(
            f"cannot read the file: {error.strerror}", named_at or Location(path), nearest_file(path)
        ) from None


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
