import pytest

from shapez3.analysis.cost import cost
from tests.frontends.spec.helpers import checked, first_failure, loaded, nodes, shapes_of

BLOCKS = """
dims: {n: 1..40, depth: DEPTH}
inputs: {x: [n, 4]}
params: {w: [4, 4]}
blocks:
  keep: {args: [t], graph: {y: relu(linear(t, w))}, returns: y}
  grow: {args: [t, by], graph: {y: "pad(t, [0, by])"}, returns: y}
  pick: {args: [t], index: i, graph: {row: "t[i]"}, returns: t + row}
  swap: {args: [a, b], returns: [b, a]}
  drop: {args: [t], graph: {y: "t[1:]"}, assert: ["y.shape[0] > 0"], returns: y}
graph:
"""


def spec(*graph, depth="1"):
    return BLOCKS.replace("DEPTH", depth) + "".join(f"  {node}\n" for node in graph)


@pytest.mark.parametrize("rounds", [0, 1, 2, 7, 10**12])
def test_kept_shapes_fold(rounds):
    recorded = nodes(spec(f"y: repeat(keep, {rounds}, x)"))
    assert len(recorded) <= 6
    assert sum(node.times for node in recorded) == 2 * rounds


def test_rounds_may_be_an_unbounded_dim():
    result = checked(spec("y: repeat(keep, depth, x)", depth="0.."))
    assert (result.verdict, shapes_of(result)) == ("proved", {"y": ["n", 4]})


def test_zero_rounds_check_nothing():
    assert first_failure(spec("y: repeat(keep, depth, x.T)", depth="0.."))[::2] == ("y/keep[0]/y", {"n": 1, "depth": 1})


def test_negative_rounds():
    assert first_failure(spec("y: repeat(keep, 3 - n, x)")) == ("y", "repeat", {"n": 4})


def test_changing_shapes_over_a_short_range():
    text = spec("y: repeat(grow, depth, x, by=2)", depth="0..5") + "outputs: {y: [n, 4 + 2 * depth]}"
    assert checked(text).verdict == "proved"
    assert first_failure(text, asserts=("y.shape[1] != 12",))[2] == {"n": 1, "depth": 4}


def test_changing_shapes_over_a_long_range():
    text = spec("y: repeat(grow, depth, x, 1)", depth="0..")
    assert first_failure(text, asserts=("y.shape[1] < 1000",))[2] == {"n": 1, "depth": 996}
    assert shapes_of(checked(text)) == {"y": ["n", "depth + 4"]}


def test_index_is_followed():
    text = spec("y: repeat(pick, depth, x)", depth="0..50")
    assert first_failure(text, assume=("n >= 5",))[::2] == ("y/pick[5]/row", {"n": 5, "depth": 6})
    assert checked(text, assume=("depth <= n",)).verdict == "proved"


@pytest.mark.parametrize("depth", ["0..5000", "0.."])
def test_index_is_followed_over_a_long_range(depth):
    text = spec("y: repeat(pick, depth, zeros([rows, 4]))", depth=depth)
    assert checked(text.replace("rows", "depth")).verdict == "proved"
    assert first_failure(text.replace("rows", "700"))[::2] == ("y/pick[700]/row", {"n": 1, "depth": 701})


def one_block(body):
    return (
        f"dims: {{n: 0..}}\nblocks: {{step: {{args: [t], index: i, {body}}}}}\ngraph:\n  y: repeat(step, n, zeros([3]))"
    )


def test_a_failure_in_one_late_round_is_found():
    assert first_failure(one_block('assert: ["i != 400"], returns: t')) == (
        "y/step[400]/assert[0]",
        "assert",
        {"n": 401},
    )


@pytest.mark.parametrize(
    "result", ["zeros([3 + i // 400])", "t[None] if i == 400 else t", "t * min(2**i, 1) if i < 200 else t"]
)
def test_a_change_in_one_late_round_is_not_missed(result):
    assert checked(one_block(f'returns: "{result}"'), asserts=("y.shape[0] == 3",)).verdict == "unknown"


def test_a_cost_that_changes_with_the_round_is_summed():
    text = one_block('returns: "t + sum(zeros([i, 3]), 0)"')
    formula = cost(loaded(text)).flops.formula
    assert all(eval(formula, {"n": n}) == sum(3 * i + 3 for i in range(n)) for n in (0, 1, 15, 16, 17, 18, 500))


def test_tracked_elements_are_not_folded():
    text = """
        blocks: {step: {args: [ids], returns: ids + 1}}
        graph:
          y: embedding(param([10, 2]), repeat(step, 5, arange(n)))
        dims: {n: 1..9}
    """
    assert first_failure(text)[2] == {"n": 6}


@pytest.mark.parametrize(("rounds", "first"), [(0, ["n", 4]), (3, [4, 4]), (4, ["n", 4])])
def test_several_results_feed_back(rounds, first):
    assert shapes_of(checked(spec(f"a, b: repeat(swap, {rounds}, x, w)")))["a"] == first


def test_block_assert_has_a_path():
    assert first_failure(spec("y: repeat(drop, 4, x)"), assume=("n > 2",))[::2] == ("y/drop[2]/assert[0]", {"n": 3})
    assert first_failure(spec("y: x.drop()"))[0] == "y/drop/assert[0]"
