"""Findings that name their cause: a size that the export froze, or the data that fails."""

import itertools

from shapez3.analysis.bounds import bounds
from shapez3.analysis.check import check
from shapez3.load import load
from tests.dialects.onnx.oracle import np, runner
from tests.flags import flags
from tests.frontends.onnx.test_loading import checked, parsed

WEIGHT = "float[1, 4, 1] w = {1, 1, 1, 1}"


def test_an_initial_state_is_named_as_frozen():
    nodes = '{y = LSTM <hidden_size = 1> (x, w, w, "", "", h, h)}'
    frozen = checked(parsed(f"(float[t, b, 1] x) => (y) <{WEIGHT}, float[1, 1, 1] h = {{0}}> {nodes}"))
    assert "froze the state's batch size at 1" in frozen.findings[0].hint
    given = checked(parsed(f"(float[t, b, 1] x, float[1, c, 1] h) => (y) <{WEIGHT}> {nodes}"))
    assert "froze" not in (given.findings[0].hint or "")


def test_the_target_of_a_resize_is_named_as_frozen_where_it_fails():
    text = '(float[1, 1, H, 8] x) => (y) <int64[4] s = {1, 1, 8, 8}> {[up] r = Resize(x, "", "", s) q = Relu(r) %s}'
    assert "froze the target of `up` at 8" in checked(parsed(text % "y = Concat <axis = 1> (q, x)")).findings[0].hint
    assert checked(parsed(text % "y = Neg(q)")).verdict == "proved"


def test_a_top_k_names_the_data_that_leaves_too_few():
    nodes = "{keep = Greater(x, zero) c = Compress(x, keep) y, i = TopK(c, k)}"
    (finding,) = checked(parsed(f"(float[n] x) => (y) <float zero = {{0}}, int64[1] k = {{3}}> {nodes}")).findings
    assert "the number of elements that `keep` selects is less than `k`" in finding.hint


def test_lengths_are_not_called_indices():
    model = parsed(f'(float[3, 1, 1] x, int32[1] l) => (y) <{WEIGHT}> {{y = LSTM <hidden_size = 1> (x, w, w, "", l)}}')
    (finding,) = check(load(model, flags(values=("l=0..4",)))).findings
    assert finding.message == "`sequence_lens` holds 4, but a length must be in 0..3, the number of steps"


def test_a_float_of_two_sizes_is_exact_over_small_ranges():
    """`int(a * (7 / b))` must be 7, which in float32 it is not quite wherever it would be on paper."""
    model = parsed(
        "(float[a] x, float[b] z, float[7] w) => (y) <float[1] side = {7}> {"
        "m = Shape(x) n = Shape(z) p = Cast <to = 1> (m) q = Cast <to = 1> (n) scale = Div(side, q) f = Mul(p, scale) "
        "size = Cast <to = 7> (f) zeros = ConstantOfShape(size) rows = Shape(w) y = Reshape(zeros, rows)}"
    )
    result, run = bounds(load(model, flags(dims=("a=30..65", "b=30..65")))), runner(model)
    failing_on_floats_alone = 0
    for a, b in itertools.product(range(30, 66), repeat=2):
        real = run({"x": np.ones(a, "f"), "z": np.ones(b, "f"), "w": np.ones(7, "f")})
        assert eval(result.condition, {"a": a, "b": b}) == isinstance(real, list), (a, b)
        failing_on_floats_alone += a == b and not isinstance(real, list)
    assert failing_on_floats_alone


def test_a_float_input_may_hold_sizes():
    model = parsed("(float[n] x, float[1] size) => (y) {s = Cast <to = 7> (size) y = Reshape(x, s)}")
    results = [check(load(model, flags(dims=("n=1..9",), values=(f"size=[{size}]",)))) for size in ("n", "n * n")]
    assert [(each.verdict, each.counterexample) for each in results] == [("proved", None), ("refuted", {"n": 2})]
