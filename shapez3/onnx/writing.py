"""Storing shapes in a model, and saving it with its external data."""

from __future__ import annotations

import filecmp
import os
import shutil
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from shapez3.graph.source import InputError, Location
from shapez3.onnx.proto import DTYPES, DeclaredSize, Proto

Stored = tuple[str | None, Sequence[DeclaredSize]]  # a dtype's label, and a shape


def store_shapes(graph: Proto, tensors: Mapping[str, Stored], dims: Collection[str]) -> None:
    """A size of None keeps the file's name for it, unless that is one of the `dims`."""
    described = {info.name for info in (*graph.input, *graph.output, *graph.value_info)}
    for name in (output for node in graph.node for output in node.output):
        if name in tensors and name not in described and _element_type(tensors[name][0]):
            graph.value_info.add(name=name)
    for info in (*graph.input, *graph.output, *graph.value_info):
        if info.name in tensors and info.type.WhichOneof("value") in ("tensor_type", None):
            _store(info, *tensors[info.name], dims)


def _element_type(label: str | None) -> int | None:
    """None for a label that stands for several of ONNX's types, as those of f8 do."""
    codes = [code for code, dtype in DTYPES.items() if dtype.label == label]
    return codes[0] if len(codes) == 1 else None


def _store(info: Proto, label: str | None, sizes: Sequence[DeclaredSize], dims: Collection[str]) -> None:
    tensor = info.type.tensor_type
    if not (element_type := tensor.elem_type or _element_type(label)):
        return
    tensor.elem_type = element_type
    if len(tensor.shape.dim) != len(sizes):
        tensor.ClearField("shape")
        for _ in sizes:
            tensor.shape.dim.add()
    tensor.shape.SetInParent()  # a scalar has a shape too
    for axis, size in zip(tensor.shape.dim, sizes):
        if isinstance(size, int) and size < 2**63:
            axis.dim_value = size
        elif size is not None:
            axis.dim_param = str(size)
        elif not axis.dim_param or axis.dim_param in dims:
            axis.ClearField("value")


def external_files(model: Proto) -> list[str]:
    """Where the model says that its external data is, relative to its folder."""
    entries = (entry for tensor in _tensors_in(model) for entry in tensor.external_data)
    return sorted({entry.value for entry in entries if entry.key == "location"})


def _tensors_in(message: Proto) -> Iterator[Proto]:
    if message.DESCRIPTOR.name == "TensorProto":
        yield message
        return
    for field, value in message.ListFields():
        if field.message_type and field.message_type.name != "ValueInfoProto":
            for each in [value] if hasattr(value, "ListFields") else value:
                yield from _tensors_in(each)


def save(model: Proto, folder: Path, target: Path) -> list[str]:
    """Write a model that was read from `folder`. Gives the external files that could not be put beside it.

    ONNX allows external data only in or below the model's own folder, so in another one it has to be copied.
    """
    try:
        copies, left = _copies(external_files(model), folder.resolve(), target)
        for source, copy in copies:
            copy.parent.mkdir(parents=True, exist_ok=True)
            _replace(copy, partial(shutil.copyfile, source))
        _replace(target.resolve(), lambda draft: draft.write_bytes(model.SerializeToString()))
    except OSError as error:
        raise InputError(f"cannot write the model: {error.strerror}", Location(str(target))) from None
    return left


def _copies(locations: Sequence[str], folder: Path, target: Path) -> tuple[list[tuple[Path, Path]], list[str]]:
    home, copies, left = target.parent.resolve(), [], []
    for location in locations:
        if "\0" in location:
            left.append(location)
            continue
        source, copy = (folder / location).resolve(), (home / location).resolve()
        if target.resolve() in (source, copy):
            raise InputError("the model keeps its weights in this file", Location(str(target)), "choose another name")
        if source == copy:
            continue
        if not (source.is_relative_to(folder) and copy.is_relative_to(home) and source.is_file()):
            left.append(location)
        elif not copy.exists():
            copies.append((source, copy))
        elif not filecmp.cmp(source, copy, shallow=False):
            message = f"the model's weights would go in `{copy}`, which holds something else"
            raise InputError(message, Location(str(target)), "write it to another folder")
    return copies, left


def _replace(path: Path, write: Callable[[Path], object]) -> None:
    """All at once, so that a full disk or Ctrl-C leaves what was there."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        write(draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
