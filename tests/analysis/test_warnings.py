import pytest

from tests.frontends.spec.helpers import checked

START = "dims: {B: 1..8, C: 2..9}\ninputs: {row: [B], column: [B, 1], other: [C], wide: [B, C]}\ngraph:\n  y: "


def codes(spec, **overrides):
    return [warning.code for warning in checked(spec, **overrides).warnings]


@pytest.mark.parametrize("node", ["row - column", "(column * 2) - row", "linear(wide, out=1) - row", "column + other"])
def test_a_broadcast_that_stretches_both_operands_warns(node):
    result = checked(START + node)
    assert (result.verdict, [warning.code for warning in result.warnings]) == ("proved", ["broadcast-both"])


@pytest.mark.parametrize(
    "node",
    [
        "row[:, None] * row[None]",
        "row[:, None] * other",
        "relu(unsqueeze(row, 1)) - row",
        "column * wide",
        "column < arange(C)",
    ],
)
def test_a_broadcast_that_is_plainly_meant_does_not(node):
    assert codes(START + node) == []


def test_a_broadcast_that_holds_by_a_size_of_one_warns():
    spec = "dims: {n: {in: [1, 4]}}\ninputs: {a: [n], b: [4]}\ngraph: {y: a + b}"
    assert (checked(spec).verdict, codes(spec)) == ("proved", ["broadcast-by-one"])
    assert codes(spec, assume=("n == 4",)) == codes(spec, ignore=("broadcast-by-one@y",)) == []
    assert codes(spec, ignore=("broadcast-by-one@z",)) == ["broadcast-by-one"]


def test_a_count_past_64_bits_warns_only_within_finite_ranges():
    spec = "inputs: {x: [n, n, n]}\ngraph: {y: relu(x)}"
    assert codes(spec, dims=("n=1..2**21",)) == ["overflow"]
    assert codes(spec, dims=("n=1..2**20",)) == codes(spec) == []
