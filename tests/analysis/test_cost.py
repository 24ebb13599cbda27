import os
from pathlib import Path
from random import Random

import pytest

from shapez3.analysis.bounds import bounds
from shapez3.analysis.cost import cost
from shapez3.load import load
from shapez3.trace.tracer import limit, refuse
from tests.analysis.drawing import draw_spec, every_run, measured, value_of
from tests.frontends.spec.helpers import checked, loaded, refusal
from tests.programs import FunctionProgram

SPECS = Path(__file__).parents[2] / "specs"


def worst(spec, **overrides):
    result = cost(loaded(spec, **overrides))
    assert result.exact
    return {name: figure.max for name, figure in result.figures.items()}


@pytest.mark.parametrize("seed", range(int(os.environ.get("SHAPEZ3_DRAWS", 30))))
def test_formulas_maxima_and_largest_fits_are_those_of_brute_force(seed):
    random = Random(seed + 1000)
    spec = draw_spec(random)
    result = cost(loaded(spec))
    runs = [(point, measured(run)) for point, run in every_run(loaded(spec)) if run]
    assert result.any_valid == result.exact == bool(runs)
    for name, figure in result.figures.items():
        assert [value_of(figure.formula, point) for point, _ in runs] == [costs[name] for _, costs in runs]
        assert figure.max == max(costs[name] for _, costs in runs)
        assert next(costs[name] for point, costs in runs if point == figure.at) == figure.max
    if runs:
        name = random.choice(["flops", "bytes_moved", "peak_bytes"])
        budget = random.choice(runs)[1][name]
        fitting = bounds(loaded(spec, asserts=(f"cost.{name} <= {budget}",)))
        assert fitting.exact
        assert [fitting.allows(**point) for point, _ in runs] == [costs[name] <= budget for _, costs in runs]
        assert fitting.dims["h"].max == max(point["h"] for point, costs in runs if costs[name] <= budget)


def test_a_convolution_by_hand():
    figures = worst("inputs: {x: [1, 3, 28, 28]}\nparams: {w: [16, 3, 5, 5]}\ngraph:\n  y: conv2d(x, w)")
    assert figures == {"flops": 2 * 16 * 24 * 24 * 75, "bytes_moved": 51_072, "parameters": 1200, "peak_bytes": 51_072}


def test_a_view_shares_bytes_and_a_result_is_freed_after_its_last_use():
    spec = """
        inputs: {x: [100]}
        graph:
          a: relu(x)
          v: reshape(a, [10, 10])
          b: tile(v, [3, 1])
          c: sum(b)
          d: c + v
    """
    figures = worst(spec)
    assert figures["peak_bytes"] == 400 + 1200 + 4
    assert figures["bytes_moved"] == 800 + 0 + 1600 + 1204 + 804


def test_a_folded_repeat_costs_what_its_rounds_do_one_by_one():
    start = """
        inputs: {x: [8]}
        blocks:
          layer:
            args: [a, mask]
            graph:
              wide: linear(a + mask, out=64)
              narrow: linear(wide, out=8)
            returns: narrow
        graph:
          mask: relu(x)
    """
    folded = worst(start + "      y: repeat(layer, 3, x, mask) + x")
    assert folded == worst(start + "      y: layer(layer(layer(x, mask), mask), mask) + x")


def test_the_worst_case_under_a_budget_of_tokens_is_at_no_corner():
    spec = """
        dims: {batch: 1..64, seq: 1..3000}
        assume: [batch * seq <= 8192]
        inputs: {x: [batch, seq, 8]}
        graph: {scores: x @ x.mT}
    """
    flops = cost(loaded(spec)).flops
    assert (flops.formula, flops.at) == ("16 * batch * seq**2", {"batch": 3, "seq": 2730})


def test_unbounded_is_an_answer_unless_validity_sets_a_limit():
    spec = "inputs: {x: [n]}\nparams: {table: [512]}\ngraph:\n  y: "
    assert worst(spec + "relu(x)") == {"flops": None, "bytes_moved": None, "parameters": 512, "peak_bytes": None}
    assert worst(spec + "x + table[:n]")["flops"] == 512


def test_an_op_with_no_known_cost_is_named_and_no_budget_is_proved():
    spec = "ops: {mystery: {args: {x: [N]}, returns: [N]}}\ninputs: {x: [4]}\ngraph: {y: relu(mystery(x))}"
    result = cost(loaded(spec))
    assert (result.flops.kind, result.flops.max, [each.op for each in result.findings]) == ("at least", 4, ["mystery"])
    assert checked(spec, asserts=("cost.flops <= 100",)).verdict == "unknown"
    assert checked(spec, asserts=("cost.flops <= 3",)).verdict == "refuted"


def test_a_budget_is_refuted_at_the_smallest_size_that_breaks_it():
    spec = "dims: {n: 1..}\ninputs: {x: [n, 256]}\ngraph: {y: relu(x)}\nassert: [cost.peak_bytes <= 1 * MiB]"
    assert checked(spec).counterexample == {"n": 513}


def test_a_cost_is_only_for_the_top_asserts():
    assert "cannot be used here" in refusal("inputs: {x: [4]}\ngraph: {y: x * cost.flops}").message
    assert "flops" in refusal("inputs: {x: [4]}\ngraph: {y: relu(x)}\nassert: [cost.flop < 3]").hint


@pytest.mark.parametrize("by", ["node", "op", "block"])
def test_the_shares_add_up(by):
    result = cost(load(SPECS / "bert-base.yaml"), by=by)
    assert sum(share.flops for share in result.shares) == result.flops.max
    assert result.peak.parameter_bytes + sum(size for _, size in result.peak.alive) == result.peak_bytes.max


@pytest.mark.parametrize("path", sorted(SPECS.glob("*.yaml")), ids=lambda path: path.stem)
def test_every_architecture_gets_exact_costs(path):
    assert cost(load(path)).exact


def test_the_flops_of_llama_fit_on_a_line():
    assert len(cost(load(SPECS / "llama-3-8b.yaml")).flops.formula) <= 80


def test_a_graph_that_no_run_gets_through_has_no_cost_even_where_its_failure_is_in_doubt():
    def doubted(n):
        limit(n > 9, "not-followed", "only large sizes are followed")
        refuse("shape", "never")

    result = cost(FunctionProgram(doubted, n=(1, 20)))
    assert (result.flops, result.exact, result.findings[0].code) == (None, False, "not-followed")
