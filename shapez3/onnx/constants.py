"""Initializers and constant attributes. Weights are never read; integer tables and a few floats are, when asked for."""

from __future__ import annotations

import os
import struct
from collections.abc import Iterator, Sequence
from functools import cached_property
from math import prod
from pathlib import Path
from typing import Any

from shapez3.graph.content import LISTED, Elements, Formula
from shapez3.graph.dtypes import DType
from shapez3.graph.tensor import Tensor
from shapez3.graph.tracer import HIGHEST_RANK, unknown
from shapez3.onnx.proto import MalformedError, Proto, dtype_of

_EXTERNAL = 1
_LONGEST_TABLE = 2**24
_FORMATS = {
    DType.BOOL: "B", DType.I8: "b", DType.U8: "B", DType.I16: "h", DType.U16: "H", DType.I32: "i", DType.U32: "I",
    DType.I64: "q", DType.U64: "Q", DType.F16: "e", DType.F32: "f", DType.F64: "d", DType.BF16: "H",
}  # fmt: skip
_HALVES = (DType.F16, DType.BF16)
_FIELDS = {
    DType.I64: "int64_data", DType.U32: "uint64_data", DType.U64: "uint64_data",
    DType.F32: "float_data", DType.F64: "double_data",
}  # fmt: skip


def constant_tensor(proto: Proto, folder: Path | None, name: str) -> Tensor:
    """The tensor that a TensorProto holds. External data is looked for only inside `folder`."""
    shape, dtype = tuple(proto.dims), dtype_of(proto.data_type)
    if shape and min(shape) < 0:
        raise MalformedError(f"the constant `{name}` has a negative size")
    if len(shape) > HIGHEST_RANK:
        raise MalformedError(f"the constant `{name}` has more than the limit of {HIGHEST_RANK} axes")
    tensor, count = Tensor(shape, dtype), prod(shape)
    tensor.name = name
    if dtype not in _FORMATS or count > (_LONGEST_TABLE if dtype.is_discrete else LISTED):
        return tensor
    if proto.data_location != _EXTERNAL:
        items = _Items(proto, None, dtype, count, name)
        tensor.content = Elements(items.decoded if count <= LISTED else items)
        return tensor
    entries = {entry.key: os.fsdecode(entry.value) for entry in proto.external_data}
    location = entries.get("location", "")
    stored = _external(folder, location, entries.get("offset", "0"), count * dtype.bits // 8)
    if stored:
        tensor.content = Elements(_Items(proto, stored, dtype, count, name))
    else:
        what = f"the constant `{name}`, whose data in `{location}` is not in the model's folder"
        tensor.content = Missing(what, f"put `{location}` beside the model", dtype)
    return tensor


class Missing(Formula):
    """The content of a constant whose external data cannot be read."""

    def __init__(self, what: str, hint: str, dtype: DType) -> None:
        super().__init__(lambda probe, index: unknown(what, *dtype.limits, hint=hint) if dtype.is_discrete else None)
        self.what, self.hint = what, hint


def _external(folder: Path | None, location: str, offset: str, length: int) -> tuple[Path, int] | None:
    """The file and the offset of external data, if all of it is there."""
    if folder is None or not offset.isdecimal() or len(offset) > 20 or "\0" in location:
        return None
    path = folder / location
    try:
        if not (path.resolve().is_relative_to(folder.resolve()) and path.is_file()):
            return None
        with path.open("rb") as stream:
            is_pointer = stream.read(23) == b"version https://git-lfs"
        return None if is_pointer or path.stat().st_size < int(offset) + length else (path, int(offset))
    except OSError:
        return None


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
