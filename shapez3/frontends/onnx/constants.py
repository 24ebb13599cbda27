"""Initializers and constant attributes. Weights are never read; integer tables and a few floats are, when asked for."""

from __future__ import annotations

import os
import struct
from collections.abc import Iterator, Sequence
from functools import cached_property
from math import prod
from pathlib import Path
from typing import Any

from shapez3.dialects.onnx.external_data import EXTERNAL, Missing
from shapez3.dialects.onnx.proto import MalformedError, Proto, dtype_of
from shapez3.frontends.onnx.model_file import ModelFile
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Elements, Tensor
from shapez3.trace.tracer import HIGHEST_RANK
from shapez3.values.content import LISTED

_LONGEST_TABLE = 2**24
_FORMATS = {
    DType.BOOL: "B", DType.I8: "b", DType.U8: "B", DType.I16: "h", DType.U16: "H", DType.I32: "i", DType.U32: "I",
    DType.I64: "q", DType.U64: "Q", DType.F16: "e", DType.F32: "f", DType.F64: "d", DType.BF16: "H",
}  # fmt: skip
_HALVES = (DType.F16, DType.BF16)
_FIELDS = {
    DType.I64: "int64_data", DType.U32: "uint64_data", DType.U64: "uint64_data",
    DType.F32: "float_data", DType.F64: "double_data", DType.C64: "float_data", DType.C128: "double_data",
    DType.STRING: "string_data",
}  # fmt: skip


def require_whole(proto: Proto, name: str) -> None:
    """Refuse a TensorProto that has more or less data than its shape and its type call for."""
    dtype, count = dtype_of(proto.data_type), prod(_shape_of(proto, name))
    needed, unit = -(-count * dtype.bits // 8), "bytes"
    if proto.data_location == EXTERNAL:
        length = _entries(proto).get("length", "")
        held = int(length) or needed if length.isdecimal() and len(length) <= 20 else needed
    elif proto.HasField("raw_data") and dtype is not DType.STRING:
        held = len(proto.raw_data)
    else:
        held, unit = len(getattr(proto, _FIELDS.get(dtype, "int32_data"))), "values"
        needed = needed if dtype.bits in (2, 4) else count * (1 + dtype.is_complex)
    if held != needed:
        raise MalformedError(
            f"the constant `{name}` does not hold the {count} elements of its shape: it has {held} {unit}, not {needed}"
        )


def require_whole_sparse(proto: Proto, name: str) -> None:
    """The same for a SparseTensorProto, which needs a position for each value."""
    require_whole(proto.values, name)
    count, rank = prod(proto.values.dims), len(_shape_of(proto, name))
    if count or proto.HasField("indices"):
        require_whole(proto.indices, name)
        if list(proto.indices.dims) not in ([count], [count, rank]) or dtype_of(proto.indices.data_type).kind != "int":
            raise MalformedError(f"the sparse constant `{name}` does not have one index for each of its {count} values")
    if count and proto.indices.data_location != EXTERNAL:
        indices = _Items(proto.indices, None, dtype_of(proto.indices.data_type), prod(proto.indices.dims), name)
        _flat_places(indices.decoded, proto, name)


def _shape_of(proto: Proto, name: str) -> list[int]:
    shape: list[int] = proto.dims[:]
    if shape and min(shape) < 0:
        raise MalformedError(f"the constant `{name}` has a negative size")
    if len(shape) > HIGHEST_RANK:
        raise MalformedError(f"the constant `{name}` has more than the limit of {HIGHEST_RANK} axes")
    return shape


def _entries(proto: Proto) -> dict[str, str]:
    return {entry.key: os.fsdecode(entry.value) for entry in proto.external_data}


def _is_followed(dtype: DType, count: int) -> bool:
    return dtype in _FORMATS and count <= (_LONGEST_TABLE if dtype.is_discrete else LISTED)


def sparse_tensor(proto: Proto, source: ModelFile, name: str) -> Tensor:
    """The dense tensor that a SparseTensorProto stands for."""
    shape, dtype = _shape_of(proto, name), dtype_of(proto.values.data_type)
    tensor, count = Tensor(shape, dtype), prod(shape)
    tensor.name = name
    if not _is_followed(dtype, count):
        return tensor
    items: list[Any] = [0 if dtype.is_discrete else 0.0] * count
    if prod(proto.values.dims):
        values, indices = (constant_tensor(each, source, name).content for each in (proto.values, proto.indices))
        if not (isinstance(values, Elements) and isinstance(indices, Elements)):
            tensor.content = next((each for each in (values, indices) if isinstance(each, Missing)), None)
            return tensor
        for place, value in zip(_flat_places(indices.items, proto, name), values.items):
            items[place] = value
    tensor.content = Elements(items)
    return tensor


def _flat_places(indices: Sequence[int], sparse: Proto, name: str) -> list[int]:
    """A sparse constant gives each value either its place in row-major order, or an index for each axis."""
    limits = sparse.dims[:] if len(sparse.indices.dims) == 2 else [prod(sparse.dims)]
    places = [0] * sparse.indices.dims[0]
    for n, index in enumerate(indices):
        row, axis = divmod(n, len(limits))
        if not 0 <= index < limits[axis]:
            raise MalformedError(f"the sparse constant `{name}` has the index {index}, which is outside its shape")
        places[row] = places[row] * limits[axis] + index
    return places


def constant_tensor(proto: Proto, source: ModelFile, name: str) -> Tensor:
    """The tensor that a TensorProto holds, which has passed `require_whole`."""
    shape, dtype = proto.dims[:], dtype_of(proto.data_type)
    tensor, count = Tensor(shape, dtype), prod(shape)
    tensor.name = name
    if not _is_followed(dtype, count):
        return tensor
    if proto.data_location != EXTERNAL:
        items = _Items(proto, None, dtype, count, name)
        tensor.content = Elements(items.decoded if count <= LISTED else items)
        return tensor
    if stored := stored_at(proto, source):
        tensor.content = Elements(_Items(proto, stored, dtype, count, name))
    else:
        location = location_of(proto)
        what = f"the constant `{name}`, whose data in `{location}` is not in the model's folder"
        tensor.content = Missing(what, f"put `{location}` beside the model", dtype)
    return tensor


def location_of(proto: Proto) -> str:
    return _entries(proto).get("location", "")


def stored_at(proto: Proto, source: ModelFile) -> tuple[Path, int] | None:
    """The file and the offset of external data, if all of it is there."""
    entries, length = _entries(proto), -(-prod(proto.dims) * dtype_of(proto.data_type).bits // 8)
    offset, (path, size) = entries.get("offset", "0"), source.contents(entries.get("location", ""))
    if path is None or not offset.isdecimal() or len(offset) > 20 or size < int(offset) + length:
        return None
    return path, int(offset)


class _Items(Sequence[Any]):
    """The elements of a constant, decoded when the first is needed."""

    def __init__(self, proto: Proto, stored: tuple[Path, int] | None, dtype: DType, count: int, name: str) -> None:
        self._proto, self._stored, self._dtype, self._count, self._name = proto, stored, dtype, count, name

    @cached_property
    def decoded(self) -> Sequence[Any]:
        dtype, layout = self._dtype, f"<{self._count}{_FORMATS[self._dtype]}"
        if self._stored:
            with self._stored[0].open("rb") as stream:
                stream.seek(self._stored[1])
                data = stream.read(struct.calcsize(layout))
        elif not (data := self._proto.raw_data):
            listed = list(getattr(self._proto, _FIELDS.get(dtype, "int32_data")))
            if dtype not in _HALVES and len(listed) == self._count:
                return listed
            data = struct.pack(f"<{len(listed)}H", *(bits & 0xFFFF for bits in listed)) if dtype in _HALVES else b""
        if len(data) != struct.calcsize(layout):
            raise MalformedError(f"the constant `{self._name}` does not hold the {self._count} elements of its shape")
        items = struct.unpack(layout, data)
        if dtype is DType.BF16:  # the upper half of a float32
            return struct.unpack(f"<{len(items)}f", struct.pack(f"<{len(items)}I", *(bits << 16 for bits in items)))
        return items

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Any]:
        return iter(self.decoded)

    def __getitem__(self, place: Any) -> Any:
        return self.decoded[place]
