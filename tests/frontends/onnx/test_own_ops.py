import re
from pathlib import Path

import onnx
import pytest

import shapez3

PAGE = Path(__file__).parents[3] / "docs" / "own-ops.md"
(CONTRACT,) = re.findall(r"```yaml\n(model: .*?)```", PAGE.read_text("utf-8"), re.DOTALL)
CALL = "y = com.example.Rope <heads = 4, theta = 0.5> (x, table)"


@pytest.fixture
def checked(tmp_path):
    def check(body=CALL, contract=CONTRACT, functions="", **options):
        model = onnx.parser.parse_model(f"""
            <ir_version: 10, opset_import: ["": 21, "com.example": 1]>
            g (float[batch, seq, 64] x, float[512, 8] table, bool c) => (z) {{ {body} z = Relu(y) }}
            {functions}
        """)
        onnx.save(model, tmp_path / "decoder.onnx")
        (tmp_path / "contract.yaml").write_text(contract)
        return shapez3.check(tmp_path / "contract.yaml", **options)

    return check


def test_a_declaration_settles_an_unknown_op(checked):
    assert checked(contract="model: decoder.onnx").verdict == "unknown"
    result = checked(dims={"seq": "1..512"})
    assert (result.verdict, result.trusted_ops, result.warnings) == ("proved", ("com.example::Rope",), ())
    assert result.outputs["z"].shape == ("batch", "seq", 64)
    result = checked()
    assert (result.counterexample, result.findings[0].node) == ({"batch": 1, "seq": 513}, "y")


def test_attributes_are_the_nodes(checked):
    assert checked(CALL.replace("4", "2")).findings[0].code == "argument"


def test_it_holds_in_subgraphs_and_functions(checked):
    branch = "y = If (c) <then_branch = t () => (float[] u) { u = com.example.Rope <heads = 4> (x, table) }, "
    branch += "else_branch = e () => (float[] v) { v = Identity(x) }>"
    function = """<domain: "com.example", opset_import: ["com.example": 1]>
        Layer <h> (a, b) => (r) { r = com.example.Rope <heads: int = @h> (a, b) }"""
    for result in (checked(branch), checked("y = com.example.Layer <h = 4> (x, table)", functions=function)):
        assert (result.counterexample, result.warnings) == ({"batch": 1, "seq": 513}, ())


def test_optional_inputs_several_outputs_and_dims(checked):
    contract = """
model: decoder.onnx
dims: {width: 64}
ops:
  com.example::Rope:
    args: {x: [..., D], mask: {optional: true}, table: [T, _]}
    requires: [mask is None, D == width]
    returns: [[T], {shape: [...], dtype: f16}, [1]]
"""
    result = checked('u, y = com.example.Rope (x, "", table)', contract)
    assert (result.verdict, result.outputs["z"].shape, result.outputs["z"].dtype) == ("proved", ("batch", "seq"), "f16")


def test_it_replaces_a_built_in_rule(checked):
    result = checked("y = Neg(x)", "model: decoder.onnx\nops: {'ai.onnx::Relu': {args: {x: {}}, returns: [7]}}")
    assert (result.outputs["z"].shape, result.trusted_ops) == ((7,), ("Relu",))


def test_nothing_is_proved_behind_an_op_with_no_rule(checked):
    result = checked("w = com.example.Other (x) " + CALL.replace("(x,", "(w,"))
    assert (result.verdict, result.outputs["z"].shape) == ("unknown", None)


def test_a_name_without_its_domain_is_pointed_out(checked):
    result = checked(contract=CONTRACT.replace("com.example::", ""))
    assert result.verdict == "unknown"
    assert [(each.code, each.hint) for each in result.warnings] == [("unused-op", "did you mean `com.example::Rope`?")]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("y = com.example.Rope (x, table)", "it has no attribute `heads`"),
        ("y = com.example.Rope <heads = 4.0> (x, table)", "`heads` is not an integer"),
        ("y = com.example.Rope <heads = 4> (x)", "it has no input `table`"),
        ("y = com.example.Rope <heads = 4> (x, table, x)", "it has 3 inputs, and the op takes 2"),
        ("y, more = com.example.Rope <heads = 4> (x, table)", "it has 2 outputs, and the op returns 1"),
        ("s = SequenceConstruct(x) y = com.example.Rope <heads = 4> (s, table)", "a sequence"),
    ],
)
def test_a_node_that_does_not_fit(checked, body, message):
    with pytest.raises(shapez3.InputError, match=message):
        checked(body)
