"""A JSON Schema for specs and contracts. It knows their structure, and nothing of what is inside an expression.

An editor reads YAML in the usual way, so here a scalar may be a number or a boolean, and whatever is empty is null.
"""

from __future__ import annotations

from typing import Any

from shapez3.contract.document import NOT_IN_A_CONTRACT, PROMOTIONS
from shapez3.dialects.registry import all_ops
from shapez3.trace.dtypes import DTYPE_NAMES
from shapez3.trace.program import RUNTIMES

Schema = dict[str, Any]

_SCALARS = ["string", "number", "boolean"]
_SCALAR: Schema = {"type": _SCALARS}
_EMPTY: Schema = {"type": "null"}


def json_schema() -> Schema:
    """Draft 7, which the YAML language server knows best."""
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "shapez3 spec or contract",
        **_record(_sections()),
        "minProperties": 1,
        "if": {"required": ["model"]},
        "then": {"properties": dict.fromkeys(NOT_IN_A_CONTRACT, _EMPTY)},
        "definitions": _definitions(),
    }


def _sections() -> dict[str, tuple[Schema, str]]:
    return {
        "version": ({"enum": [1, "1"]}, "The version of the spec language."),
        "name": (_SCALAR, "A label for the reader."),
        "promotion": (_word(PROMOTIONS), "How dtypes combine; `torch` unless given."),
        "runtime": (_word(RUNTIMES), "What must run a model: `onnxruntime`, on the CPU, unless given; or `any`."),
        "ignore": (_one_or_more(_ref("warning")), "Accepted warnings: `code`, or `code@node`."),
        "dims": (_table(_ref("dim")), "Each dim is a range (`1..64`, `1..`), a set, a constant or an expression."),
        "assume": (_ref("conditions"), "Conditions on the dims that are taken as given."),
        "inputs": (_table(_ref("input")), "The tensors that the graph starts from."),
        "params": (_table(_ref("input")), "Weights: inputs that count as parameters in `cost`."),
        "ops": (_table(_ref("op")), "Ops of your own. In a contract, an ONNX op is named `domain::Op`."),
        "blocks": (_table(_ref("block")), "Functions over tensors and integers, called like ops."),
        "graph": (_ref("graph"), "The nodes: a name, or several with commas between, for each expression."),
        "model": ({"type": "string"}, "In place of `graph`: an .onnx file, `file.py:Name` or `module:name`."),
        "models": (
            _table(_either({"type": "string"}, {"$ref": "#"})),
            "Models that the graph calls as ops: each a path, `file.py:Name`, `hf:NAME`, or a contract in place.",
        ),
        "loop": (_ref("loop"), "Calls the model again and again, each call fed by the one before."),
        "args": (_table({}), "The arguments that build a PyTorch model."),
        "constants": (_table({}), "The arguments of a PyTorch model's `forward` that are no tensors."),
        "training": ({"type": "boolean"}, "Whether a PyTorch model is called in training mode; not unless given."),
        "outputs": (
            _either(_ref("outputs"), _one_or_more(_either(_SCALAR, _ref("outputs")))),
            "Shapes to be proved, in which `_` matches any size; or a list of names.",
        ),
        "assert": (_ref("conditions"), "Conditions to be proved. They may use `cost.flops` and its like."),
    }


def _definitions() -> dict[str, Schema]:
    expression, shape = _ref("expression"), _ref("shape")
    ends = {"min": (expression, "The least value."), "max": (expression, "The greatest value.")}
    tensor = {
        "shape": (shape, "The sizes; `[]` for a scalar."),
        "dtype": (_ref("dtype"), "The type of the elements."),
        "layout": ({"type": "string", "pattern": "^[A-Za-z]+$"}, "One letter for each axis: `nchw`, `nhwc`."),
    }
    elements = {
        "values": (
            _either({"type": "string", "pattern": r"\.\."}, _record(ends)),
            "The range of an integer tensor's elements, such as `0..vocab - 1`.",
        ),
        "value": (expression, "The elements: one that fills the tensor, or a list of all."),
    }
    choices = {"in": (_one_or_more(_SCALAR) | {"minItems": 1}, "Every value that the dim can have.")}
    warning = {
        "code": ({"type": "string"}, "The warning's code."),
        "node": (_SCALAR, "The one node where it is accepted."),
    }
    return {
        "expression": {"type": [*_SCALARS, "array"], "items": expression},
        "conditions": _one_or_more(_SCALAR),
        "shape": {"type": ["array", "string"], "items": {"type": ["string", "integer", "boolean"]}},
        "dtype": _word(tuple(DTYPE_NAMES), prefix=r"(torch\.)?"),
        "dim": _either(
            {"type": ["string", "integer"]},
            _record(ends | {"multiple_of": (expression, "Only its multiples are allowed.")}),
            _record(choices, "in"),
        ),
        "input": _either(shape, _record(tensor | elements), _EMPTY),
        "outputs": _table(_either(shape, _record(tensor), _EMPTY)),
        "warning": _either({"type": "string"}, _record(warning, "code")),
        "graph": _table(_either(expression, _long_form())),
        "loop": _loop(),
        "block": _block(),
        "op": _op(tensor),
    }


def _long_form() -> Schema:
    names = sorted(name for name, op in all_ops().items() if not op.trusted)
    return {
        "type": "object",
        "required": ["op"],
        "properties": {"op": {"type": "string", "examples": names}, "inputs": _or_empty(_ref("expression"))},
        "additionalProperties": _or_empty(_ref("expression")),
    }


def _loop() -> Schema:
    feeds = _table({"type": "string"})
    fields = {
        "calls": (_SCALAR, "How many calls there are."),
        "index": (_SCALAR, "A name for the number of the call, from 0."),
        "model": ({"type": "string"}, "The model of the calls after the first, if that is another."),
        "dims": (_table(_ref("dim")), "Sizes that each later call has anew."),
        "inputs": (_table(_ref("input")), "The inputs that are declared anew from the second call on."),
        "feed": (feeds, "For an input, the output of the call before that it takes, or an expression over those."),
        "keep": (feeds, "For an input, the output of the first call that all later calls take."),
    }
    return _record(fields, "calls")


def _block() -> Schema:
    fields = {
        "args": (_one_or_more(_SCALAR), "The names of its arguments."),
        "index": (_SCALAR, "A name for the number of the round, under `repeat`."),
        "graph": (_ref("graph"), "Its nodes."),
        "assert": (_ref("conditions"), "Conditions to be proved at each call."),
        "returns": (_ref("expression"), "Its result, or a list of them."),
    }
    return _record(fields, "returns")


def _op(tensor: dict[str, tuple[Schema, str]]) -> Schema:
    shape, dtype = _ref("shape"), _either(_ref("dtype"), {"type": "string", "pattern": r"\.dtype$"})
    argument = {
        "shape": tensor["shape"],
        "dtype": (_one_or_more(dtype), "The dtypes that it may have; `x.dtype` is another argument's."),
        "optional": ({"enum": [True, False, "true", "false"]}, "Whether a call may leave it out."),
    }
    result = _either(shape, _record(tensor | {"dtype": (dtype, "The first argument's, unless given.")}, "shape"))
    default = {"type": ["integer", "string", "null"], "pattern": r"^(int|[+-]?[0-9]+)$"}
    fields = {
        "args": (
            _table(_either(shape, _record(argument), _EMPTY)),
            "The shape of each tensor argument. A call binds the bare names, and `...` is any leading axes.",
        ),
        "attributes": (
            _either(_one_or_more(_SCALAR), _table(default)),
            "Integer arguments: a list of names, or each name's default, with `int` for none.",
        ),
        "requires": (_ref("conditions"), "Conditions to be proved at each call."),
        "returns": (_either(result, {"type": "array", "items": result}), "The result's shape, or a list of results."),
        "flops": (_SCALAR, "The cost of a call."),
    }
    return _record(fields, "returns")


def _record(fields: dict[str, tuple[Schema, str]], *required: str) -> Schema:
    """A mapping with fixed keys, each with its description."""
    properties = {
        key: {"description": text, "anyOf": [value] if key in required else [value, _EMPTY]}
        for key, (value, text) in fields.items()
    }
    # YAML splits `{max: min(a, b)}` at the comma, which leaves the key `b)`.
    schema = {"type": "object", "properties": properties, "patternProperties": {r"\)": _EMPTY}}
    return schema | {"additionalProperties": False} | ({"required": list(required)} if required else {})


def _table(value: Schema) -> Schema:
    """A mapping from the user's names."""
    return {
        "type": ["object", "array"],
        "maxItems": 0,
        "patternProperties": {r"\)": _or_empty(value)},
        "additionalProperties": value,
    }


def _word(words: tuple[str, ...], prefix: str = "") -> Schema:
    """One of some words, in any letter case. The `enum` is what an editor offers."""
    spellings = ("".join(f"[{c}{c.upper()}]" if c.isalpha() else c for c in word) for word in words)
    return _either({"enum": list(words)}, {"type": "string", "pattern": f"^{prefix}({'|'.join(spellings)})$"})


def _one_or_more(item: Schema) -> Schema:
    return _either({"type": "array", "items": item}, item)


def _or_empty(schema: Schema) -> Schema:
    return _either(schema, _EMPTY)


def _either(*schemas: Schema) -> Schema:
    return {"anyOf": list(schemas)}


def _ref(name: str) -> Schema:
    return {"$ref": f"#/definitions/{name}"}
