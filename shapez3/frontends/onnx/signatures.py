"""Each op's signature and CPU kernels, read from the table that `tools/generate_operators.py` writes.

The table's first line has the versions that it was made from, the newest opsets, and the sets of types, to which the
rest refers by position. Each other line has an op's name and its signatures, and is parsed when a model first uses it.
A type is written `f32`, `seq(f32)`, `optional(seq(f32))` or `map(string,f32)`.
"""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from shapez3.dialects.onnx.proto import DTYPES, Proto
from shapez3.trace.program import Runtime

TABLE = Path(__file__).with_name("operators.jsonl")

# By TensorProto.DataType. Formats that share a `DType` differ in their kernels.
ELEMENT_TYPES = {code: dtype.label for code, dtype in DTYPES.items()} | {
    18: "f8e4m3fnuz", 20: "f8e5m2fnuz", 27: "f6e2m3", 28: "f6e3m2",
}  # fmt: skip
ELEMENT_CODES = {dtype.label: code for code, dtype in DTYPES.items()} | {b: a for a, b in ELEMENT_TYPES.items()}

Constraints = Mapping[str, frozenset[str]]  # the types that each type variable may have


class Parameter(NamedTuple):
    name: str
    variable: str
    option: str  # single, optional, variadic, or mixed for a variadic one whose values may differ in type


class Signature(NamedTuple):
    since: int
    inputs: Sequence[Parameter]
    outputs: Sequence[Parameter]
    input_counts: range
    output_counts: range
    types: Constraints
    attributes: Mapping[str, str]  # the type of each, by ONNX's name for it
    required: Sequence[str]
    takes_any_attribute: bool
    deprecated: Sequence[Runtime]
    kernels: Sequence[Constraints]
    is_function: bool  # whether ONNX defines it in terms of other ops
    expands: Mapping[str, Sequence[int]]  # by the first input's type, opsets at which it is known to run as a function


@cache
def _table() -> tuple[dict[str, Any], dict[bytes, bytes]]:
    header, *lines = TABLE.read_bytes().splitlines()
    return json.loads(header), {line[2 : line.index(b'"', 2)]: line for line in lines}


@cache
def _constraint(position: int) -> frozenset[str]:
    return frozenset(_table()[0]["type_sets"][position].split())


def runtime_version() -> str:
    """The release of ONNX Runtime that the table describes, as `1.32`."""
    return ".".join(_table()[0]["onnxruntime"].split(".")[:2])


def newest_opsets(runtime: Runtime) -> Mapping[str, int]:
    """For each domain that the table covers."""
    return _table()[0]["newest"][runtime]  # type: ignore[no-any-return]


@cache
def _entries(name: str) -> list[dict[str, Any]]:
    line = _table()[1].get(name.encode())
    return json.loads(line)[1] if line else []


def versions_of(name: str) -> list[int]:
    """The opsets at which an op changed. `name` has its domain, as in `com.microsoft::Gelu`."""
    return [entry["since"] for entry in _entries(name)]


@cache
def signature_of(name: str, opset: int) -> Signature | None:
    entry = next((each for each in reversed(_entries(name)) if each["since"] <= opset), None)
    if entry is None:
        return None
    fewest_inputs, most_inputs, fewest_outputs, most_outputs = entry["counts"]
    types, *kernels = (
        {variable: _constraint(position) for variable, position in each.items()}
        for each in (entry.get("types", {}), *entry.get("kernels", ()))
    )
    return Signature(
        entry["since"],
        [Parameter(*each) for each in entry.get("inputs", ())],
        [Parameter(*each) for each in entry.get("outputs", ())],
        range(fewest_inputs, most_inputs + 1),
        range(fewest_outputs, most_outputs + 1),
        types,
        entry.get("attributes", {}),
        entry.get("required", ()),
        entry.get("takes_any_attribute", False),
        entry.get("deprecated", ()),
        kernels,
        entry.get("is_function", False),
        entry.get("expands", {}),
    )


def parameter_at(parameters: Sequence[Parameter], position: int) -> Parameter:
    """The last parameter takes all the values from its own position on."""
    return parameters[min(position, len(parameters) - 1)]


def type_of(proto: Proto) -> str | None:
    """A TypeProto as the table writes it. None if any part of it is not given."""
    kind = proto.WhichOneof("value")
    if kind == "tensor_type":
        return ELEMENT_TYPES.get(proto.tensor_type.elem_type)
    if kind == "map_type":
        key, value = ELEMENT_TYPES.get(proto.map_type.key_type), type_of(proto.map_type.value_type)
        return key and value and f"map({key},{value})"
    if kind in ("sequence_type", "optional_type"):
        return wrapped("seq" if kind == "sequence_type" else "optional", type_of(getattr(proto, kind).elem_type))
    return None


def wrapped(container: str, element: str | None) -> str | None:
    return element and f"{container}({element})"


def unwrapped(container: str, label: str | None) -> str | None:
    """The type of what a container holds. Any other type is given back as it is."""
    return label[len(container) + 1 : -1] if label and label.startswith(f"{container}(") else label


def show_types(labels: frozenset[str] | set[str]) -> str:
    """Tensors' types if there are any, as those of sequences and optionals are many and follow from them."""
    plain = [each for each in dict.fromkeys(_SHOWN_FIRST + tuple(ELEMENT_TYPES.values())) if each in labels]
    return ", ".join(plain or sorted(labels))


_SHOWN_FIRST = ("f16", "bf16", "f32", "f64", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64")
