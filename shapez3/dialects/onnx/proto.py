"""ONNX's protobuf classes, and files read into them."""

from __future__ import annotations

import re
import sys
import warnings
from dataclasses import dataclass
from functools import cache
from importlib import import_module, util
from pathlib import Path
from typing import Any, TypeAlias

from shapez3.frontends.onnx.formats import TEXT_FORMATS, other_format
from shapez3.trace.diagnostics import InputError, Location, nearest_file
from shapez3.trace.dtypes import DType

Proto: TypeAlias = Any

MOST_BYTES = 2**31 - 1  # protobuf's own limit
NEWEST_IR = 14
LFS_POINTER = b"version https://git-lfs"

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


def read_model(path: str, named_at: Location | None = None) -> Proto:
    """Parse a model, leaving its external data where it is. `named_at` is the line of a contract that names it."""
    place = Location(path)
    try:
        if Path(path).stat().st_size > MOST_BYTES:
            raise InputError(
                "the file is over 2 GiB, more than ONNX allows", place, "save its weights as external data"
            )
        data = Path(path).read_bytes()
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        hints = ["the path is relative to the contract" if named_at else None, nearest_file(path)]
        hint = "; ".join(filter(None, hints)) or None
        raise InputError(f"cannot read the model `{path}`: {cause}", named_at or place, hint) from None
    if not data:
        raise InputError("the file is empty", place, EXPORT_AGAIN)
    if data.startswith(LFS_POINTER):
        raise InputError("this is a Git LFS pointer, not the model", place, "fetch the model with `git lfs pull`")
    if text_format := TEXT_FORMATS.get(Path(path).suffix.lower()):
        model = _parsed_text(data, text_format, place)
    else:
        model = _parsed_binary(data, place)
    if model is None or not model.HasField("graph") or not model.opset_import:
        if other := other_format(Path(path), data):
            raise InputError(f"this is {other[0]}, which shapez3 does not read", place, other[1])
        is_shared = Path(path).suffix.lower() == ".pb"
        hint = "tensors and TensorFlow graphs end in `.pb` too; convert a graph to ONNX" if is_shared else EXPORT_AGAIN
        raise InputError("the file is truncated, or is not an ONNX model", place, hint)
    return model


def _parsed_binary(data: bytes, place: Location) -> Proto | None:
    from google.protobuf.message import DecodeError

    try:
        return classes().ModelProto.FromString(data)
    except DecodeError as error:
        if "MaxDepth" in str(error):
            raise InputError("subgraphs are nested deeper than protobuf's limit of about 30", place) from None
        return None


def _parsed_text(data: bytes, text_format: str, place: Location) -> Proto:
    import onnx

    try:
        with warnings.catch_warnings(action="ignore"):  # that the format is experimental
            return onnx.load_model_from_string(data, text_format)
    except Exception as error:  # each format's parser has errors of its own
        said = error.args[0].decode(errors="replace") if error.args and isinstance(error.args[0], bytes) else str(error)
        found = re.search(r"^(\d+):(\d+) :|line:? (\d+) column:? (\d+)", said)
        line, column = (int(each) for each in found.groups() if each) if found else (0, 0)
        at = Location(place.file, line, column)
        message = f"this is not an ONNX model in the `{text_format}` format: {' '.join(said.split())[:200]}"
        raise InputError(message, at, "the suffix decides the format; a binary model ends in `.onnx`") from None
