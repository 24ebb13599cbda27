"""Storing shapes in a model, and making it ready to be saved."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

from shapez3.dialects.onnx.proto import DTYPES, DeclaredSize, Proto
from shapez3.frontends.onnx.formats import TEXT_FORMATS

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


def serialized(model: Proto, path: Path) -> bytes:
    """The model in the form that `onnx.load` expects of a file with this name."""
    if text_format := TEXT_FORMATS.get(path.suffix.lower()):
        from onnx.serialization import registry

        return bytes(registry.get(text_format).serialize_proto(model))
    return bytes(model.SerializeToString())


def move_external(model: Proto, old: str, new: str) -> None:
    """Point the tensors whose data is at one location to another."""
    for entry in (entry for tensor in _tensors_in(model) for entry in tensor.external_data):
        if (entry.key, entry.value) == ("location", old):
            entry.value = new


def _tensors_in(message: Proto) -> Iterator[Proto]:
    if message.DESCRIPTOR.name == "TensorProto":
        yield message
        return
    for field, value in message.ListFields():
        if field.message_type and field.message_type.name != "ValueInfoProto":
            for each in [value] if hasattr(value, "ListFields") else value:
                yield from _tensors_in(each)
