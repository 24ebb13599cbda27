"""`shapes --write`: a copy of an ONNX model that holds its inferred shapes."""

from __future__ import annotations

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

from shapez3.analysis.results import ShapesResult
from shapez3.analysis.shapes import shapes
from shapez3.graph.program import Program
from shapez3.graph.source import InputError, Location, Notice
from shapez3.onnx.writing import Stored, save, store_shapes
from shapez3.spec.contract import Contract


def write_shapes(program: Program, timeout: float | None, *, target: str, force: bool = False) -> ShapesResult:
    """As `shapes`, and saves the model at `target`. With `force` that may be the model itself."""
    if not isinstance(program, Contract):
        raise InputError("--write needs an ONNX model, and this is a spec", Location(program.file))
    _check_target(Path(target), program, force)
    result = shapes(program, timeout)
    notices = [each for each in _write(program, result, target) if (each.code, None) not in program.ignored]
    return replace(result, warnings=(*result.warnings, *notices))


def _check_target(target: Path, contract: Contract, force: bool) -> None:
    place = Location(str(target))
    try:
        if not target.parent.is_dir():
            raise InputError(f"there is no folder `{target.parent}`", place)
        if not target.exists():
            return
    except OSError as error:
        raise InputError(f"cannot write the model: {error.strerror}", place) from None
    if not target.is_file():
        raise InputError("--write takes the name of a file", place, "as in `--write out.onnx`")
    if target.samefile(contract.model.file):
        if not force:
            raise InputError("this is the model that is being read", place, "choose another name, or add --force")
    elif Path(contract.file).exists() and target.samefile(contract.file):
        raise InputError("this is the contract that is being read", place, "choose another name")


def _write(contract: Contract, result: ShapesResult, target: str) -> Iterator[Notice]:
    place = Location(target)
    if not (result.any_valid and result.tensors):
        yield Notice("not-written", "there are no shapes to store, so the file was not written", None, place)
        return
    tensors: dict[str, Stored] = {
        name: (each.dtype, [contract.names.get(size, size) if isinstance(size, str) else size for size in each.shape])
        for name, each in result.tensors.items()
        if each.shape is not None
    }
    model = deepcopy(contract.model.proto)
    store_shapes(model.graph, tensors, {contract.names.get(dim.name, dim.name) for dim in contract.dims})
    for location in save(model, Path(contract.model.file).parent, Path(target)):
        message = f"`{location}` is not a file in the model's folder, so it was not copied"
        yield Notice("external-data", message, None, place, "put it beside the new model")
    # Past an op with no rule nothing is stored. Any other doubt may be over sizes at which a stored shape is wrong.
    if contract.is_narrowed or any(finding.code != "unknown-op" for finding in result.findings):
        message = "the stored shapes are proved only for some of the inputs that the file accepts"
        yield Notice("narrowed-shapes", message, None, place, "a runtime relies on them: give this copy no others")
