"""Specs that could be misread, or proved with nothing checked."""

import pytest

from tests.frontends.spec.helpers import checked, refusal

RELU = "graph: {y: relu(x)}\n"


@pytest.mark.parametrize(
    ("spec", "overrides", "hint"),
    [
        ("inputs: {x: [b, 1,024]}\n" + RELU, {}, "`1_024`"),
        ("inputs: {x: [b, 50,000]}\n" + RELU, {}, "`50_000`"),
        ("inputs: {x: '[b, 50,000]'}\n" + RELU, {}, "`50_000`"),
        ("inputs: {x: [010]}\n" + RELU, {}, "`10`"),
        ("inputs: {x: [8]}\ngraph:\n  y: reshape(x, [-1, 2,048])", {}, "`2_048`"),
        ("inputs: {x: [8]}\ngraph:\n  y: x * 1,000.5", {}, "`1_000`"),
        ("dims: {n: {in: [512, 1,024]}}\ninputs: {x: [n]}\n" + RELU, {}, "`1_024`"),
        ("dims: {n: {max: 1,024}}\ninputs: {x: [n]}\n" + RELU, {}, "`1_024`"),
        ("dims: {n: 1..1,024}\ninputs: {x: [n]}\n" + RELU, {}, "`1_024`"),
        ("inputs: {x: [n]}\n" + RELU, {"inputs": ("x=[b,1,024]",)}, "`1_024`"),
        ("inputs: {x: [n]}\n" + RELU, {"dims": ("n=01..08",)}, "`1`"),
        ("inputs: {x: [n]}\n" + RELU, {"assume": ("n in [4,096]",)}, "`4_096`"),
        ("inputs: {x: {shape: [2], dtype: i64}}\n" + RELU, {"values": ("x=16,000",)}, "`16_000`"),
    ],
)
def test_a_leading_zero_is_an_error(spec, overrides, hint):
    error = refusal(spec, **overrides)
    assert "leading zero" in error.message or "comma" in error.message
    assert hint in error.hint
    assert error.location.column


def test_other_zeros_are_numbers():
    assert checked("inputs: {x: [0x10,100,0]}\ngraph: {y: x * 0.05 + 1e-05 + 1_000}").outputs["y"].shape == (16, 100, 0)


@pytest.mark.parametrize("rest", ["graph:", "graph: {}", "graph: []\noutputs: [x]"])
def test_a_spec_with_nothing_to_check_is_bad_input(rest):
    assert "nothing to check" in refusal("dims: {n: 1..8}\ninputs: {x: [n]}\n" + rest).message


def test_a_spec_with_no_graph_is_warned_of():
    assert [each.code for each in checked("inputs: {x: [n]}").warnings] == ["no-graph"]


def test_a_claim_needs_no_graph():
    assert checked("dims: {n: 1..8}\ngraph:\nassert: [n < 8]").counterexample == {"n": 8}
    assert checked("dims: {n: 1..8}", asserts=("n < 9",)).verdict == "proved"
    assert checked("dims: {n: 1..8, half: n / 2}").counterexample == {"n": 1}


def test_a_block_that_nothing_calls_is_warned_of():
    spec = """
        inputs: {x: [4]}
        blocks:
          inner: {args: [x], returns: relu(x)}
          outer: {args: [x], returns: inner(x)}
          helper: {args: [x], returns: relu(x)}
          forgotten: {args: [x], returns: helper(x)}
        graph:
          y: repeat(outer, 2, x)
    """
    warnings = checked(spec).warnings
    assert [(each.code, each.message.split("`")[1]) for each in warnings] == [
        ("unused-block", "helper"),
        ("unused-block", "forgotten"),
    ]
    assert not checked(spec, ignore=("unused-block",)).warnings


def test_a_comment_above_json_is_named_as_the_cause():
    error = refusal('// exported\n{\n  "inputs": {"x": [2]},\n  "graph": {"y": "x"}\n}')
    assert ("`//` comment" in error.message, error.location.line) == (True, 1)
