import json
import re
from pathlib import Path

import pytest
import yaml
from jsonschema import Draft7Validator

from shapez3.contract import document, op_declarations
from tests.cli.commands import invoke
from tests.frontends.spec.helpers import loaded, refusal

ROOT = Path(__file__).parents[2]
BASE = "inputs: {x: [2]}\n"


@pytest.fixture(scope="module")
def validator():
    schema = json.loads(invoke("schema").stdout)
    Draft7Validator.check_schema(schema)
    return Draft7Validator(schema)


def complaints(validator, text):
    return [f"{error.json_path}: {error.message}" for error in validator.iter_errors(yaml.safe_load(text))]


@pytest.mark.parametrize("path", sorted(ROOT.glob("specs/**/*.yaml")), ids=lambda path: path.stem)
def test_the_specs_are_valid(validator, path):
    assert complaints(validator, path.read_text("utf-8")) == []


@pytest.mark.parametrize("page", ["spec-language.md", "own-ops.md"])
def test_the_manuals_examples_are_valid(validator, page):
    examples = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.DOTALL)
    assert examples
    assert [each for example in examples for each in complaints(validator, example)] == []


def test_it_has_the_keys_that_the_reader_has(validator):
    assert tuple(validator.schema["properties"]) == document.SECTIONS
    assert tuple(validator.schema["definitions"]["op"]["properties"]) == op_declarations.OP_KEYS


@pytest.mark.parametrize(
    "text",
    [
        BASE + "dims:\nassume: []\nblocks: []\npromotion: NumPy\nversion: 1",
        "dims: {a: 4, n: {max: min(a, 9)}, side: max(a, n)}\ninputs: {x: [n, max(a, n)], w: '[n, 2]'}",
        "inputs: {x: {shape: [], dtype: Float32, value: 0.5}, i: {shape: [2], dtype: long, values: {max: 9}}}",
        BASE + "ignore: [a@x, {code: b, node: x}]\noutputs: [x]\nassert: numel(x) == 2",
        BASE + "ops: {f: {args: {x: , w: {}}, attributes: [k], returns: [x.shape, [k]], flops: 0}}",
    ],
)
def test_what_the_reader_takes_is_valid(validator, text):
    loaded(text)
    assert complaints(validator, text) == []


@pytest.mark.parametrize(
    "text",
    [
        "- a list",
        BASE + "graphs: {y: x}",
        BASE + "version: 2",
        BASE + "promotion: jax",
        BASE + "dims: {n: [1, 64]}",
        BASE + "dims: {n: {maximum: 4}}",
        BASE + "dims: {n: {in: []}}",
        BASE + "dims: {n: {in: [1], max: 4}}",
        BASE + "graph: [relu(x)]",
        BASE + "graph: {y: {inputs: [x]}}",
        BASE + "blocks: {b: {args: [x]}}",
        BASE + "ignore: [{node: x}]",
        BASE + "outputs: {x: {values: 0..1}}",
        BASE + "ops: {f: {args: {x: [N]}}}",
        BASE + "ops: {f: {args: [x], returns: []}}",
        BASE + "ops: {f: {attributes: {k: 0.5}, returns: []}}",
        "inputs: {x: {shape: [2], dtype: f33}}",
        "inputs: {x: {shape: [2], type: f32}}",
        "inputs: {x: {shape: [2], dtype: i64, values: 5}}",
        "model: m.onnx\ngraph: {y: x}",
    ],
)
def test_what_the_reader_refuses_is_not(validator, text):
    refusal(text, loaded)
    assert complaints(validator, text)
