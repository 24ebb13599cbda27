"""Telling a model from other files, by its name and its first bytes."""

from __future__ import annotations

import re
from pathlib import Path

# By suffix, the names that `onnx.load` has for the forms of a model that are text.
TEXT_FORMATS = {
    **dict.fromkeys((".textproto", ".prototxt", ".txtpb", ".pbtxt"), "textproto"),
    **dict.fromkeys((".onnxtxt", ".onnxtext"), "onnxtxt"),
    **dict.fromkeys((".onnxjson", ".json"), "json"),
}
_ONLY_MODELS = (".onnx", ".onnxtxt", ".onnxtext", ".onnxjson")
MODEL_SUFFIXES = (".onnx", ".pb", *(suffix for suffix in TEXT_FORMATS if suffix != ".json"))

_CONVERT = "export it to ONNX, and check that"
# What a file is, and what to do about it.
_OTHER_FORMATS = {
    ".ort": ("a model in ONNX Runtime's own format", "check the `.onnx` file that it was converted from"),
    **dict.fromkeys((".pt", ".pth", ".pt2", ".ckpt"), ("a PyTorch file", "export the model with `torch.onnx.export`")),
    **dict.fromkeys((".safetensors", ".gguf", ".npz"), ("a file of weights, with no graph", _CONVERT)),
    **dict.fromkeys((".onnx_data", ".data"), ("a model's external data", "name the `.onnx` file beside it")),
    **dict.fromkeys((".h5", ".keras"), ("a Keras model", _CONVERT)),
    **dict.fromkeys((".engine", ".plan"), ("a TensorRT engine", "check the `.onnx` file that it was built from")),
    ".tflite": ("a TensorFlow Lite model", _CONVERT),
    ".mlmodel": ("a Core ML model", _CONVERT),
}
_HEAD_BYTES = 4096
# A model starts with `ir_version`, then one of its own fields. A tensor starts with a size, then more or its type.
_BINARY_START = re.compile(rb"\x08[\x00-\x7f][\x12\x1a\x22\x28\x32\x3a\x42]")
_TEXT_START = re.compile(rb'^\s*\{?\s*"?ir(_v|V)ersion"?\s*:', re.MULTILINE)


def is_model(path: Path) -> bool:
    """Whether a file that is met in a folder is an ONNX model. TensorFlow, Caffe and Triton share some suffixes."""
    suffix = path.suffix.lower()
    if suffix in _ONLY_MODELS or suffix not in (*MODEL_SUFFIXES, *TEXT_FORMATS):
        return suffix in _ONLY_MODELS
    try:
        with path.open("rb") as stream:
            return starts_as_model(path, stream.read(_HEAD_BYTES))
    except OSError:
        return False


def starts_as_model(path: Path, data: bytes) -> bool:
    if path.suffix.lower() in TEXT_FORMATS:
        return bool(_TEXT_START.search(data[:_HEAD_BYTES]))
    # TensorFlow's SavedModel starts with a version of 1, which no ONNX model of today has.
    return bool(_BINARY_START.match(data)) and data[1] != 1


def other_format(path: Path, data: bytes) -> tuple[str, str] | None:
    """What a binary file that is no ONNX model is, and what to do about it, if that can be told."""
    return _OTHER_FORMATS.get(".ort" if data[4:8] == b"ORTM" else path.suffix.lower())
