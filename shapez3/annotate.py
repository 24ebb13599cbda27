"""`shapes --write`: a copy of an ONNX model that holds its inferred shapes."""

from __future__ import annotations

import filecmp
import os
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

from shapez3.analysis.shapes import shapes
from shapez3.batch import Afterwards
from shapez3.contract.contract import Contract
from shapez3.dialects.onnx.proto import Proto
from shapez3.frontends.onnx.body import OnnxBody
from shapez3.frontends.onnx.model import Model
from shapez3.frontends.onnx.model_file import ModelFile
from shapez3.frontends.onnx.reading import read_model
from shapez3.frontends.onnx.saving import Stored, move_external, serialized, store_shapes
from shapez3.results.data import ShapesResult
from shapez3.trace.diagnostics import InputError, Location, Notice
from shapez3.trace.program import Program, Unread
from shapez3.writing import Destination, Kind, same_file


def _is_model(path: Path) -> bool:
    try:
        read_model(str(path))
    except InputError:
        return False
    return True


MODEL = Kind("model", _is_model)


def write_shapes(
    program: Program, timeout: float | None, *, target: str, force: bool = False
) -> ShapesResult | Afterwards[ShapesResult]:
    """As `shapes`, and saves the model at `target`. With `force` that may be the model itself."""
    if isinstance(program, Unread):
        return replace(shapes(program, timeout), warnings=(_not_written(target),))
    if not (isinstance(program, Contract) and isinstance(program.body, OnnxBody)):
        raise InputError("--write needs an ONNX model, and this is not one", Location(program.file))
    model = program.body.model
    destination = Destination(target, MODEL, program.files_read, force, original=model.file)
    if destination.is_stream:
        raise InputError("--write takes the name of a file", Location(target), "as in `--write out.onnx`")
    result = shapes(program, timeout)
    # A runtime folds a stored size into the graph, so none may rest on a default that a caller can override.
    stored = shapes(program.with_body(OnnxBody(model.with_defaults_fed())), timeout) if model.relied_on else result

    def write() -> ShapesResult:
        written = _write(program, model, stored, destination)
        notices = [each for each in written if (each.code, None) not in program.ignored]
        return replace(result, warnings=(*result.warnings, *notices))

    return Afterwards(write)


def _not_written(target: str) -> Notice:
    return Notice("not-written", "there are no shapes to store, so the file was not written", None, Location(target))


def _write(contract: Contract, original: Model, result: ShapesResult, destination: Destination) -> Iterator[Notice]:
    place = Location(str(destination.path))
    if not (result.any_valid and result.tensors):
        yield _not_written(place.file)
        return
    tensors: dict[str, Stored] = {
        name: (each.dtype, [contract.names.get(size, size) if isinstance(size, str) else size for size in each.shape])
        for name, each in result.tensors.items()
        if each.shape is not None
    }
    model = deepcopy(original.proto)
    store_shapes(model.graph, tensors, {contract.names.get(dim.name, dim.name) for dim in contract.dims})
    with destination.reporting():
        copies, left = _weights(model, original.source, destination.path)
    for name, source in copies.items():
        destination.copy_beside(source, name)
    destination.write(serialized(model, destination.path))
    for location in left:
        message = f"`{location}` is not a file in the model's folder, so it was not copied"
        yield Notice("external-data", message, None, place, "put it beside the new model")
    # Past an op with no rule nothing is stored. Any other doubt may be over sizes at which a stored shape is wrong.
    if _is_narrowed(contract) or any(finding.code != "unknown-op" for finding in result.findings):
        message = "the stored shapes are proved only for some of the inputs that the file accepts"
        yield Notice("narrowed-shapes", message, None, place, "a runtime relies on them: give this copy no others")


def _is_narrowed(contract: Contract) -> bool:
    """Whether anything is said of the inputs that their shapes alone do not say."""
    interface = contract.interface
    return bool(
        any(dim.low != dim.high and (dim.low > 1 or dim.high or dim.step > 1) for dim in contract.dims)
        or any(each.value or each.values for each in interface.inputs)
        or any(each.shape for each in interface.outputs)
        or interface.assume
        or interface.asserts
    )


def _weights(model: Proto, original: ModelFile, target: Path) -> tuple[dict[str, Path], list[str]]:
    """The weights to copy beside `target`, by their names there; and the locations that lead to no file.

    A runtime takes external data only from within the model's own folder. Where the name there is a link, as in a
    cache, the copy gets a name of its own, and `model` is pointed at that.
    """
    copies, left, home = {}, [], os.path.realpath(target.parent)
    for location in original.locations:
        if (source := original.weights_file(location)) is None:
            left.append(location)
            continue
        name = os.path.normpath(location)
        if os.path.realpath(Path(home, name)) != os.path.join(home, name):
            name = f"{target.stem}.{name.replace(os.sep, '.')}"
            move_external(model, location, name)
        copy = target.parent / name
        if name == target.name:
            raise InputError("the model keeps its weights in this file", Location(str(target)), "choose another name")
        if not os.path.lexists(copy):
            copies[name] = source
        elif copy.is_symlink() or not (same_file(source, copy) or filecmp.cmp(source, copy, shallow=False)):
            message = f"the model's weights would go in `{copy}`, which holds something else"
            raise InputError(message, Location(str(target)), "write it to another folder")
    return copies, left
