"""Specs aimed at what the analyses take for granted."""

from itertools import product

import pytest

from shapez3.analysis.bounds import bounds
from shapez3.analysis.cost import cost
from shapez3.analysis.shapes import shapes
from tests.analysis.drawing import value_of
from tests.frontends.spec.helpers import checked, loaded

DIVIDING = """
    dims: {a: 0..9, b: 0..9}
    graph:
      y: relu(zeros([a // b if b > 0 else 0]))
"""
POINTS = [dict(a=a, b=b) for a, b in product(range(10), repeat=2)]
QUOTIENTS = [point["a"] // point["b"] if point["b"] else 0 for point in POINTS]


def everywhere(formula):
    return [value_of(formula, point) for point in POINTS]


def test_python_can_evaluate_a_formula_where_a_divisor_is_zero():
    assert everywhere(shapes(loaded(DIVIDING)).tensors["y"].shape[0]) == QUOTIENTS
    assert everywhere(cost(loaded(DIVIDING)).flops.formula) == QUOTIENTS
    assert everywhere(bounds(loaded(DIVIDING, asserts=("numel(y) != 2",))).condition) == [n != 2 for n in QUOTIENTS]


def test_a_fix_keeps_the_valid_sizes_where_a_divisor_is_zero():
    fix = bounds(loaded(DIVIDING, asserts=("numel(y) != 2",))).fix
    fixed = bounds(loaded(DIVIDING, asserts=("numel(y) != 2",), assume=fix.assume))
    assert fixed.condition == "True" and fixed.allows(a=4, b=0)


def test_a_divisor_that_is_never_zero_at_valid_sizes_is_not_tested():
    assert shapes(loaded(DIVIDING.replace(" if b > 0 else 0", ""))).tensors["y"].shape == ("a // b",)


@pytest.mark.parametrize("claim", ["n / 10 >= 0.1", "n / 10 <= 0.3", "n / 10 != 0.3", "n / 3 > 1.0 / 3", "n < 2.5"])
def test_a_quotient_compares_with_a_float_as_in_python(claim):
    result = bounds(loaded("dims: {n: 1..9}\ngraph:\n  y: zeros([n])", asserts=(claim,)))
    assert [result.allows(n=n) for n in range(1, 10)] == [value_of(claim, {"n": n}) for n in range(1, 10)]


def test_an_input_holds_no_value_that_its_dtype_cannot():
    spec = """
        dims: {n: 1..20}
        inputs: {ids: {shape: [n], dtype: u8, values: 0..20 * n}}
        graph:
          y: embedding(param([256, 2]), cast(ids, i64))
    """
    assert checked(spec).verdict == "proved"
    assert checked(spec.replace("256", "255")).counterexample == {"n": 13}


def test_a_counterexample_too_large_to_replay_is_no_input_error():
    spec = """
        dims: {n: 1..}
        blocks: {step: {args: [x], index: i, assert: [i < 2000000], returns: x + 1}}
        graph:
          y: repeat(step, n, zeros([2]))
    """
    assert checked(spec).verdict == "unknown"


def test_either_side_of_a_choice_is_held_until_its_last_use():
    spec = """
        dims: {n: 1..2}
        inputs: {small: [1], large: [1000]}
        graph:
          a: relu(small)
          b: relu(large)
          chosen: a if n == 1 else b
          y: sum(zeros([2000])) + sum(chosen)
        assert: [cost.peak_bytes <= 10000]
    """
    assert checked(spec, dims=("n=2",)).verdict == "refuted"
    assert checked(spec).verdict != "proved"


def looping(rounds, graph, returns, outputs, folded=True):
    reading = "" if folded else "i >= 0"
    return loaded(f"""
        dims: {{n: 0..7}}
        params: {{weights: [100]}}
        inputs: {{x: [100]}}
        blocks:
          step: {{args: [u, v], index: i, graph: {{{graph}}}, returns: {returns}, assert: [{reading}]}}
        graph:
          p, q: repeat(step, {rounds}, x, weights)
          later: sum(zeros([150]))
        outputs: {outputs}
    """)


@pytest.mark.parametrize("outputs", ["[x, later]", "[p]", "[q]", "[later]"])
@pytest.mark.parametrize(
    ("graph", "returns"),
    [
        ("w: u + v", "[v, w]"),
        ("w: u + v", "[w, u]"),
        ("w: sum(u)", "[v, u]"),
        ("w: relu(v), t: 'tile(w, [9])'", "[w, v]"),
        ("t: 'tile(u, [9])', w: relu(u)", "[v, w]"),
        ("w: 'reshape(u, [100])', t: 'tile(v, [9])'", "[w, v]"),
        ("w: 'param([100])'", "[w, u]"),
    ],
)
def test_a_folded_loop_holds_what_its_rounds_do_one_by_one(graph, returns, outputs):
    general = cost(looping("n", graph, returns, outputs)).peak_bytes
    for rounds in (0, 1, 2, 3, 6, 7):
        real = cost(looping(rounds, graph, returns, outputs, folded=False)).peak_bytes.max
        folded = cost(looping(rounds, graph, returns, outputs)).peak_bytes
        assert folded.max == real if folded.kind == "exact" else folded.max >= real
        claimed = value_of(general.formula, {"n": rounds})
        assert claimed >= real if general.formula_is_bound else claimed == real


def test_at_least_never_counts_a_size_that_data_may_not_give():
    spec = """
        dims: {n: 1..64}
        ops: {mystery: {args: {x: [N]}, returns: [N]}}
        inputs: {x: [n]}
        graph:
          none: masked_select(x, x > amax(x))
          y: relu(tile(none, [100]))
          z: mystery(x)
    """
    flops = cost(loaded(spec)).flops
    assert (flops.kind, flops.max) == ("at least", 128)


def test_a_node_that_does_not_run_takes_nothing_from_the_peak():
    spec = """
        dims: {n: 1..9}
        inputs: {x: [100]}
        graph:
          y: relu(x)
          count: numel(y[:n - 5]) if n > 5 else 0
        outputs: [x]
    """
    assert value_of(cost(loaded(spec)).peak_bytes.formula, {"n": 1}) >= 800
