"""Forms that fit their op's signature, and that ONNX Runtime refuses all the same."""

import pytest

from shapez3.trace.diagnostics import InputError
from tests.frontends.onnx.test_loading import checked, parsed, runs

CONSTANTS = "<bool yes = {1}, int64 none = {0}, int64[1] far = {9}, int64[1] first = {0}, float[3] w = {1, 1, 1}>"
BRANCHES = "then_branch = a () => (t) {t = Neg(x)}, else_branch = b () => (e) {e = %s}"
BODY = "body = b (int64 i, bool c, float[2, 2] s) => (d, o) {d = Identity(c) e = %s o = Neg(s)}"


def assert_agrees(model, is_valid):
    assert runs(model, n=2) == is_valid
    assert checked(model).verdict == ("proved" if is_valid else "refuted")


@pytest.mark.parametrize(
    "holder",
    [
        f"y = If(yes) <{BRANCHES}>",
        f"y = Loop(none, yes, x) <{BODY}>",
        f"k = Size(z) m = Mul(k, k) r = Add(k, k) p = Add(r, k) q = Less(m, k) v = Not(q) y = If(v) <{BRANCHES}>",
    ],
)
@pytest.mark.parametrize(
    ("node", "is_valid"),
    [
        ("Softmax <axis = 7> (x)", False),
        ("Add(x, w)", False),
        ("Unsqueeze(x, far)", False),
        ("Softmax <axis = 1> (x)", True),
        ("Gather(x, far)", True),
        ("Reshape(x, far)", True),
    ],
)
def test_a_node_that_never_runs_must_pass_shape_inference(holder, node, is_valid):
    assert_agrees(parsed(f"(float[2, 2] x, float[n] z) => (y) {CONSTANTS} {{{holder % node}}}"), is_valid)


@pytest.mark.parametrize(("ratio", "is_valid"), [(0.0, True), (0.5, True), (1.0, False), (-0.5, False)])
def test_the_ratio_of_dropout(ratio, is_valid):
    assert_agrees(parsed(f"(float[n] x) => (y) <float r = {{{ratio}}}> {{y = Dropout(x, r)}}"), is_valid)


@pytest.mark.parametrize(("low", "is_valid"), [(1.0, True), (2.0, False)])
def test_the_limits_of_an_old_clip(low, is_valid):
    model = parsed(f"(float[n] x) => (y) {{y = Clip <min = {low}, max = 1.0> (x)}}")
    model.opset_import[0].version = 10
    assert_agrees(model, is_valid)


def test_a_plain_rnn_takes_any_clip():
    assert_agrees(
        parsed("(float[n, 1, 1] x, float[1, 1, 1] w) => (y) {y = RNN <hidden_size = 1, clip = -1.0> (x, w, w)}"), True
    )


def test_an_attribute_with_two_values_is_bad_input():
    model = parsed("(float[2] x) => (y) {y = Softmax <axis = 0> (x)}")
    model.graph.node[0].attribute[0].f = 0.0
    assert not runs(model)
    with pytest.raises(InputError, match="not the field of its type"):
        checked(model)


@pytest.mark.parametrize("reduction", ["none", "add", "mul", "min", "max"])
@pytest.mark.parametrize("code", [1, 8, 9, 10, 16], ids=["f32", "string", "bool", "f16", "bf16"])
@pytest.mark.parametrize(("op", "shape"), [("ScatterElements", "1"), ("ScatterND", "1, 1")])
def test_a_reduction_of_a_scatter_in_each_kind_of_dtype(op, shape, code, reduction):
    nodes = f'a = Cast <to = {code}> (x) b = Cast <to = {code}> (u) z = {op} <reduction = "{reduction}"> (a, i, b)'
    model = parsed(f"(float[n] x, float[1] u) => (y) <int64[{shape}] i = {{0}}> {{{nodes} y = Shape(z)}}")
    assert checked(model).verdict == ("proved" if runs(model, n=2) else "refuted")
    assert checked(model, "any").verdict == "proved"
