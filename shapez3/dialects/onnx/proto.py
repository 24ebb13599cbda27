"""ONNX's protobuf classes, and what they declare of a value."""

from __future__ import annotations

import sys
from dataclasses import dataclass
from functools import cache
from importlib import import_module, util
from pathlib import Path
from typing import Any, TypeAlias

from shapez3.trace.dtypes import DType

Proto: TypeAlias = Any

NEWEST_IR = 14

# By TensorProto.DataType.
DTYPES: dict[int, DType] = {
    1: DType.F32, 2: DType.U8, 3: DType.I8, 4: DType.U16, 5: DType.I16, 6: DType.I32, 7: DType.I64,
    8: DType.STRING, 9: DType.BOOL, 10: DType.F16, 11: DType.F64, 12: DType.U32, 13: DType.U64,
    14: DType.C64, 15: DType.C128, 16: DType.BF16, 17: DType.F8E4M3, 18: DType.F8E4M3, 19: DType.F8E5M2,
    20: DType.F8E5M2, 21: DType.U4, 22: DType.I4, 23: DType.F4, 24: DType.F8E8M0, 25: DType.U2, 26: DType.I2,
    27: DType.F6, 28: DType.F6,
}  # fmt: skip


EXPORT_AGAIN = "export or download the model again"


class MalformedError(Exception):
    """The model breaks ONNX's format, whatever the sizes: bad input, not a finding."""


def dtype_of(code: int) -> DType:
    if code not in DTYPES:
        raise MalformedError(f"{code} is not an element type")
    return DTYPES[code]


DeclaredSize = int | str | None  # a number, a name, or neither


@dataclass(frozen=True, slots=True)
class Declared:
    """What the file says of an input or a result."""

    name: str
    dtype: DType | None  # None if it is not a tensor
    shape: tuple[DeclaredSize, ...] | None

    @property
    def is_fixed(self) -> bool:
        return self.shape is not None and all(isinstance(size, int) for size in self.shape)

    @property
    def written(self) -> str:
        return f"[{', '.join('?' if size is None else str(size) for size in self.shape or ())}]"


def declared(info: Proto) -> Declared:
    kind = info.type.optional_type.elem_type if info.type.HasField("optional_type") else info.type
    tensor = kind.tensor_type
    sizes = (
        size.dim_param or None if size.dim_value < 0 or not size.HasField("dim_value") else size.dim_value
        for size in tensor.shape.dim
    )
    return Declared(info.name, DTYPES.get(tensor.elem_type), tuple(sizes) if tensor.HasField("shape") else None)


@cache
def classes() -> Any:
    """The generated module alone. Importing its package would take a second, for NumPy and more that is not needed."""
    if "onnx" in sys.modules:
        return import_module("onnx")  # which waits, if another thread is still importing it
    package = util.find_spec("onnx")
    assert package and package.origin, "onnx is a dependency"
    spec = util.spec_from_file_location(
        "shapez3.frontends.onnx._classes", Path(package.origin).with_name("onnx_ml_pb2.py")
    )
    assert spec and spec.loader
    module = util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
