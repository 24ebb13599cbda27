"""Mistakes that shape-inference engines are known to make, each as a spec."""

import pytest

from shapez3.symbolic import show
from tests.frontends.spec.helpers import checked, first_failure, nodes, refusal, shapes_of


def spec(dims, inputs, node):
    return f"dims: {{{dims}}}\ninputs: {{{inputs}}}\ngraph:\n  y: {node}\n"


def proved_shape(text):
    result = checked(text)
    assert result.verdict == "proved", result
    return shapes_of(result)["y"]


def test_a_dynamic_size_broadcasts_only_if_equal_or_1():
    assert first_failure(spec("n: 1..9", "a: [n], b: [4]", "a + b")) == ("y", "broadcast", {"n": 2})
    assert first_failure(spec("n: 1.., m: 1..", "a: [n], b: [m]", "a + b")) == ("y", "broadcast", {"n": 2, "m": 3})


def test_0_broadcast_with_1_gives_0():
    (size,) = proved_shape(spec("n: 0..1, m: 0..1", "a: [n], b: [m]", "a + b"))
    assert [eval(size, {"n": n, "m": m}) for n in (0, 1) for m in (0, 1)] == [0, 0, 0, 1]


@pytest.mark.parametrize("node", ["a @ b", "linear(a, b.T)", "hlo.dot_general(a, b, contracting=[[1], [0]])"])
def test_symbolic_inner_sizes_are_refuted_or_proved(node):
    text = spec("k: 2..9, j: 2..9", "a: [3, k], b: [j, 5]", node)
    assert first_failure(text) == ("y", "inner", {"k": 2, "j": 3})
    assert proved_shape(text + "assume: [j <= k < j + 1]") == [3, 5]


def test_concat_keeps_a_static_part_and_checks_the_other_axes():
    assert proved_shape(spec("n: 1..", "a: [5, 2], b: [n, 2]", "concat([a, b])")) == ["n + 5", 2]
    assert first_failure(spec("n: 2..", "a: [5, 2], b: [1, n]", "concat([a, b])")) == ("y", "concat", {"n": 3})


def test_reshape_counts_elements_and_divides_exactly():
    assert first_failure(spec("n: 2..", "x: [n, 3]", "reshape(x, [3, 2])")) == ("y", "reshape", {"n": 3})
    assert first_failure(spec("n: 2..", "x: [n, 3]", "reshape(x, [2, -1])")) == ("y", "reshape", {"n": 3})
    assert proved_shape(spec("n: 1..", "x: [n, 6]", "reshape(x, [2, -1])")) == [2, "3 * n"]


def test_convolution_checks_its_window_and_its_channels():
    node = "conv1d(x, param([4, 3, 7]), stride=4)"
    assert first_failure(spec("n: 6..", "x: [1, 3, n]", node)) == ("y", "window", {"n": 6})
    assert first_failure(spec("c: 3..", "x: [1, c, 9]", node)) == ("y", "channels", {"c": 4})


@pytest.mark.parametrize("node", ["narrow(x, 0, 0, n)", "hlo.slice(x, [0], [n])"])
def test_a_slice_that_does_not_clamp_fails_past_the_end(node):
    assert first_failure(spec("m: 6.., n: 1..", "x: [m]", node)) == ("y", "slice", {"m": 6, "n": 7})


def test_a_slice_that_clamps_is_proved():
    assert proved_shape(spec("n: 1..", "x: [n]", "x[:6]")) == ["min(n, 6)"]


def test_a_lookup_along_a_later_axis_keeps_the_leading_ones():
    inputs = "x: [a, b, 9, 4], ids: {shape: [c, 2], dtype: i64, values: 0..8}"
    assert proved_shape(spec("a: 1.., b: 1.., c: 1..", inputs, "take(x, ids, axis=2)")) == ["a", "b", "c", 2, 4]


def test_a_static_size_is_not_a_range_that_contains_it():
    assert first_failure(spec("n: 4..16", "a: [4], b: [n]", "stack([a, b])")) == ("y", "stack", {"n": 5})


@pytest.mark.parametrize(
    ("node", "shape"),
    [
        ("reshape(x, [n, 30])", ["n", 30]),
        ("concat([x, x], axis=2)", ["n", 2, 10, 3]),
        ("topk(x, 2)[0]", ["n", 2, 5, 2]),
        ("svd(x)[1]", ["n", 2, 3]),
        ("adaptive_avg_pool2d(x, [7, 1])", ["n", 2, 7, 1]),
        ("attention(x, x, zeros([n, 2, 5, 8]))", ["n", 2, 5, 8]),
    ],
)
def test_a_result_has_its_own_shape_and_not_the_first_operands(node, shape):
    assert proved_shape(spec("n: 1..", "x: [n, 2, 5, 3]", node)) == shape


def test_an_unknown_op_is_not_skipped():
    assert "unknown op or block `frobnicate`" in refusal(spec("n: 1..", "x: [n]", "frobnicate(x)")).message


def test_flops_keep_a_symbolic_batch():
    (node,) = nodes(spec("batch: 1..", "a: [batch, 2, 3], b: [3, 4]", "a @ b"))
    assert show(node.flops()) == "48 * batch"
