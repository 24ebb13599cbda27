"""Contracts and bare models: what a file declares, and what a contract or the command line makes of it."""

import json
from pathlib import Path

import pytest

from shapez3.analysis.check import check
from shapez3.load import load
from shapez3.trace.diagnostics import InputError
from tests.cli.commands import invoke
from tests.dialects.onnx.oracle import Input, model_of, node, np, onnx
from tests.flags import flags
from tests.frontends.spec.helpers import shapes_of

ADD = [node("Add", "x z", "y")]
RELU = [node("Relu", "x", "y")]


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(nodes, inputs, path="m.onnx", **options):
    onnx.save(model_of(nodes, inputs, **options), path)


def bare(**overrides):
    return check(load("m.onnx", flags(**overrides)))


def contracted(text="", **overrides):
    Path("c.yaml").write_text(f"model: m.onnx\n{text}")
    return check(load("c.yaml", flags(**overrides)))


def answer(*arguments):
    return json.loads(invoke(*arguments, "--format", "json").stdout)


def test_the_model_is_found_beside_the_contract():
    Path("a/b").mkdir(parents=True)
    saved(RELU, {"x": ["n"]}, "a/m.onnx")
    Path("a/b/c.yaml").write_text("model: ../m.onnx\n")
    assert check(load("a/b/c.yaml")).verdict == "proved"
    with pytest.raises(InputError, match="relative to the contract") as caught:
        contracted()
    assert caught.value.location.line == 1


def test_inputs_that_a_contract_leaves_out_keep_their_dims():
    saved([node("Concat", "x z", "y", axis=0)], {"x": ["a", 2], "z": ["b", 2]})
    result = contracted("dims: {n: 1..4, b: 2..3}\ninputs: {x: [2 * n, 2]}")
    assert (result.verdict, result.domain) == ("proved", ("n in 1..4", "b in 2..3"))
    assert eval(shapes_of(result)["y"][0], {"n": 4, "b": 3}) == 11


def test_the_command_line_sets_dims_and_inputs():
    saved(ADD, {"x": ["n"], "z": ["m"]})
    assert bare().counterexample == {"n": 2, "m": 3}
    assert bare(dims=("n=5",)).counterexample == {"n": 5, "m": 2}
    for overrides in ({"dims": ("m=n",)}, {"inputs": ("z=[n]",)}, {"assume": ("n == m",)}):
        assert bare(**overrides).verdict == "proved"


def test_a_value_steers_shapes():
    saved([node("Reshape", "x to", "y")], {"x": ["n", 6], "to": Input([2], "int64")})
    assert bare().verdict == "unknown"
    result = contracted("inputs: {to: {shape: [2], dtype: i64, value: [-1, 3]}}")
    assert (result.verdict, shapes_of(result)) == ("proved", {"y": ["2 * n", 3]})


def test_values_make_an_index_an_obligation():
    saved([node("Gather", "table ids", "y", name="lookup")], {"table": np.ones(10, "f"), "ids": Input(["n"], "int64")})
    assert (bare().verdict, bare().unchecked_indices) == ("proved", ("lookup",))
    assert contracted("inputs: {ids: {values: 0..9}}").unchecked_indices == ()
    assert contracted("inputs: {ids: {values: 0..10}}").findings[0].node == "lookup"


@pytest.mark.parametrize("size", [None, -1, "?", ""])
def test_each_dim_with_no_name_is_its_own(size):
    saved(ADD, {"x": [size], "z": [size]})
    assert bare().counterexample == {"x_0": 2, "z_0": 3}


def test_a_name_that_is_no_identifier_gets_one():
    saved(RELU, {"x": ["input.1", "batch-size", "lambda", "input_1"]})
    names = {"input_1_": "input.1", "batch_size": "batch-size", "lambda_": "lambda"}
    assert answer("check", "m.onnx")["names"] == answer("shapes", "m.onnx")["names"] == names
    assert shapes_of(bare(dims=("input.1=7", "batch_size=2"))) == {"y": [7, 2, "lambda_", "input_1"]}


def test_a_name_that_is_an_expression_is_read_as_one():
    nodes = [node("Concat", "old new", "x", axis=0), *ADD]
    saved(nodes, {"z": ["past + seq"], "old": ["past"], "new": ["seq"]})
    result = bare()
    assert (result.verdict, len(result.domain), result.names) == ("proved", 2, {})


def test_a_declared_shape_is_never_assumed():
    model = model_of([node("Concat", "x x", "y", axis=0), node("Add", "y z", "sum")], {"x": ["n"], "z": ["2 * n"]})
    model.graph.value_info.append(onnx.helper.make_tensor_value_info("y", 1, ["n"]))
    model.graph.output[0].CopyFrom(onnx.helper.make_tensor_value_info("sum", 1, [2]))
    result = check(load(model))
    assert (result.verdict, shapes_of(result)) == ("proved", {"sum": ["2 * n"]})
    assert {(each.code, each.node) for each in result.warnings} == {("declared-shape", "y"), ("declared-shape", "sum")}


def test_an_op_with_no_rule_is_unknown_and_the_rest_is_checked():
    strange = [node("Rope", "x", "r", domain="com.example"), node("Relu", "r", "after")]
    saved([*strange, *ADD], {"x": ["n"], "z": [3]})
    assert bare().counterexample == {"n": 2}
    result = bare(dims=("n=3",))
    assert (result.verdict, shapes_of(result)) == ("unknown", {"after": None, "y": [3]})
    assert "com.example::Rope" in result.findings[0].message


def test_outputs_and_asserts_are_proved():
    saved([node("Concat", "x x", "y.0", axis=0)], {"x": ["n", 2]})
    assert contracted("outputs: {y.0: [2 * n, _]}").verdict == "proved"
    assert contracted("outputs: {y.0: [n, 2]}").findings[0].node == "y.0"
    assert contracted("assert: ['numel(y_0) <= 100']").counterexample == {"n": 26}


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("inputs: {xx: [n]}", "did you mean `x`"),
        ("inputs: {x: [n, 2]}", "has 1 axes, not 2"),
        ("inputs: {x: {shape: [n], dtype: i64}}", "is f32"),
        ("outputs: {w: [n]}", "no tensor `w`"),
        ("graph: {y: relu(x)}", "graph"),
    ],
)
def test_mistakes(text, said):
    saved(RELU, {"x": ["n"]})
    with pytest.raises(InputError, match=said):
        contracted(text)


def test_a_contract_that_misses_the_file_is_warned_of():
    saved(RELU, {"x": ["sequence", 3]})
    assert "unused-dim" in {each.code for each in contracted("dims: {seq: 1..9}").warnings}
    assert [each.code for each in contracted("inputs: {x: [n, c]}").warnings] == ["fixed-input-size"]


def test_an_input_with_no_shape_needs_one():
    model = model_of(RELU, {"x": ["n"]})
    model.graph.input[0].type.tensor_type.ClearField("shape")
    onnx.save(model, "m.onnx")
    assert "--input" in bare().findings[0].hint
    assert bare(inputs=("x=[a, b]",)).verdict == "proved"
    Path("c.yaml").write_text(invoke("init", "m.onnx").stdout)
    assert check(load("c.yaml")).verdict == "unknown"


DECODER = [node("Concat", "old new", "keys", axis=1), node("Add", "keys mask", "y"), node("MatMul", "w y", "out")]
UNTIED = {"mask": ["b", "total"], "old": ["c", "past"], "new": ["d.0", "seq"], "w": [2, "k"]}


def test_check_says_how_to_tie_the_dims():
    saved(DECODER, UNTIED)
    ties = answer("check", "m.onnx")["ties"]
    assert ties == {"total": "past + seq", "c": "b", "d_0": "b", "k": "b"}
    assert "--dim 'total=past + seq' --dim c=b" in invoke("check", "m.onnx").stdout
    assert bare(dims=tuple(f"{name}={size}" for name, size in ties.items())).verdict == "proved"


def test_a_dim_that_need_not_be_tied_is_not():
    nodes = [node("Shape", "x", "n"), node("Slice", "z zero n", "cut"), node("Add", "x cut", "y")]
    saved(nodes, {"x": ["n"], "z": ["m"], "zero": np.array([0])})
    assert (bare().verdict, bare().ties) == ("refuted", {})


def test_ties_that_the_assumptions_forbid_are_not_offered():
    saved(ADD, {"x": ["n"], "z": ["m"]})
    assert bare(assume=("n < m",)).ties == {}


def test_init_prints_a_contract_that_is_proved():
    odd = {"a: b #": Input(["max(past, seq)", "width"], "int64"), "on": Input([], "int64")}
    saved([*DECODER, node("Cast", "a", "f", to=1), node("MatMul", "f table", "g")], UNTIED | odd | {"table": [5, 2]})
    model = onnx.load("m.onnx")
    model.graph.node[3].input[0] = "a: b #"
    onnx.save(model, "m.onnx")
    printed = invoke("init", "m.onnx")
    assert printed.exit_code == 0
    assert all(line in printed.stdout for line in ("total: past + seq", "width: 5", '"d.0" in the model'))
    Path("c.yaml").write_text(printed.stdout)
    result = check(load("c.yaml"))
    assert (result.verdict, result.warnings) == ("proved", ())


def test_init_refuses_what_is_no_model():
    Path("m.onnx").write_text("")
    printed = invoke("init", "m.onnx")
    assert (printed.exit_code, printed.stdout) == (2, "")
    assert "empty" in printed.stderr
