"""From a file to a model's protobuf message."""

from __future__ import annotations

import re
import warnings
from pathlib import Path

from shapez3.dialects.onnx.proto import EXPORT_AGAIN, Proto, classes
from shapez3.frontends.onnx.formats import TEXT_FORMATS, other_format
from shapez3.trace.diagnostics import InputError, Location, nearest_file

MOST_BYTES = 2**31 - 1  # protobuf's own limit
LFS_POINTER = b"version https://git-lfs"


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
