"""If, Loop and Scan, against ONNX Runtime."""

import pytest

from shapez3.analysis.check import check
from shapez3.analysis.cost import cost
from tests.dialects.onnx.oracle import Departure, Input, agree, mixed, model_of, node, np, onnx
from tests.dialects.onnx.programs import program_of

CONSTANTS = {
    "zero": np.array(0),
    "one": np.array(1),
    "two": np.array(2),
    "endless": np.array(2**63 - 1),
    "yes": np.array(True),
    "half": np.array(0.5, "f"),
    "first": np.array([0]),
}
CODES = {"f": onnx.TensorProto.FLOAT, "i": onnx.TensorProto.INT64, "b": onnx.TensorProto.BOOL}
MANY = {"n": (1, 7), "m": (1, 7)}


def graph(inputs, outputs, *nodes):
    """Inputs and outputs are `name`, or `name:f` for a tensor of floats; `:i` and `:b` are scalars."""

    def info(text):
        name, _, kind = text.partition(":")
        if not kind:
            return onnx.helper.make_empty_tensor_value_info(name)
        return onnx.helper.make_tensor_value_info(name, CODES[kind], None if kind == "f" else [])

    return onnx.helper.make_graph(nodes, "body", [*map(info, inputs.split())], [*map(info, outputs.split())])


def for_loop(state, results, *nodes, takes="", gives=""):
    """A loop with a round for each element of `x`. Its body sees the round's number as `i`."""
    body = graph(f"i:i go:b {takes}", f"on:b {gives}", node("Identity", "go", "on"), *nodes)
    return [node("Size", "x", "count"), node("Loop", f"count yes {state}", results, body=body)]


def checked(nodes, inputs, **dims):
    return check(program_of(model_of(nodes, inputs | CONSTANTS), **dims))


def if_(condition, then, otherwise):
    branches = {"then_branch": graph("", "a", *then), "else_branch": graph("", "b", *otherwise)}
    return node("If", condition, "y", **branches)


def test_a_shape_chooses_the_branch_and_the_rank():
    choice = if_("single", [node("Squeeze", "x first", "a")], [node("Add", "x z", "b")])
    nodes = [node("Size", "x", "count"), node("Equal", "count one", "single"), choice]
    mixed(agree(nodes, {"x": ["n"], "z": ["m"], **CONSTANTS}, outputs=["y"]))


@pytest.mark.parametrize(("values", "verdict"), [((1, 1), "proved"), ((2, 2), "refuted"), ((1, 2), "refuted")])
def test_an_input_chooses_the_branch(values, verdict):
    nodes = [node("Equal", "k one", "c"), if_("c", [node("Relu", "x", "a")], [node("Add", "x z", "b")])]
    model = model_of(nodes, {"x": ["n"], "z": [3], "k": Input([], "int64"), **CONSTANTS}, outputs=["y"])
    result = check(program_of(model, {"k": values}, n=(1, 9)))
    assert (result.verdict, result.counterexample) == (verdict, {"n": 2} if verdict == "refuted" else None)


def by_data(then, otherwise):
    return [node("ReduceSum", "x", "sum", keepdims=0), node("Less", "sum half", "c"), if_("c", then, otherwise)]


def test_branches_that_data_chooses_are_both_checked_but_refute_nothing():
    nodes = by_data([node("Relu", "x", "a")], [node("Add", "x z", "b")])
    proved = checked(nodes, {"x": ["n"], "z": ["n"]}, n=(1, None))
    assert (proved.verdict, proved.outputs["y"].shape) == ("proved", ("n",))
    assert checked(nodes, {"x": ["n"], "z": [3]}, n=(1, None)).verdict == "unknown"


def test_data_that_chooses_between_shapes_leaves_them_open():
    longer = checked(by_data([node("Relu", "x", "a")], [node("Concat", "x x", "b", axis=0)]), {"x": ["n", 2]}, n=(1, 9))
    assert (longer.verdict, longer.outputs["y"].shape) == ("proved", (None, 2))
    higher = checked(by_data([node("Relu", "x", "a")], [node("Unsqueeze", "x first", "b")]), {"x": ["n"]}, n=(1, 9))
    assert (higher.verdict, higher.outputs["y"].shape) == ("proved", None)


def test_many_choices_by_data_make_one_case():
    nodes = []
    for n in range(20):
        branches = {
            key: graph("", f"{key}{n}", node("Relu", "x", f"{key}{n}")) for key in ("then_branch", "else_branch")
        }
        nodes += [node("ReduceSum", "x", f"s{n}"), node("Less", f"s{n} half", f"c{n}")]
        nodes.append(node("If", f"c{n}", f"y{n}", **branches))
    assert checked(nodes, {"x": ["n"]}, n=(1, None)).verdict == "proved"


LOOKUP = for_loop("", "y", node("Gather", "z i", "row"), gives="row:f")
GROWING = for_loop("x", "y", node("Concat", "s z", "t", axis=0), takes="s:f", gives="t:f")
COUNTING = for_loop(
    "zero", "k y", node("Add", "j two", "next"), node("Gather", "z j", "row"), takes="j:i", gives="next:i row:f"
)
DOUBLING = for_loop("z", "y", node("Concat", "s s", "t", axis=0), takes="s:f", gives="t:f")
SQUARING = for_loop(
    "one", "k y", node("Mul", "j two", "next"), node("Gather", "z j", "row"), takes="j:i", gives="next:i row:f"
)
RAGGED = for_loop("", "y", node("Range", "zero i one", "r"), node("Cast", "r", "row", to=1), gives="row:f")
BRANCHING = for_loop(
    "",
    "w",
    node("Less", "i two", "c"),
    if_("c", [node("Gather", "z zero", "a")], [node("Gather", "z i", "b")]),
    gives="y:f",
)


@pytest.mark.parametrize("nodes", [LOOKUP, GROWING, COUNTING, DOUBLING, RAGGED, BRANCHING])
def test_a_loop_over_a_size(nodes):
    agree(nodes, {"x": ["n"], "z": ["m"], **CONSTANTS}, dims=MANY, outputs=list(nodes[-1].output))


def test_a_loop_of_no_rounds_gives_its_initial_state():
    agree(GROWING, {"x": ["n"], "z": ["m"], **CONSTANTS}, outputs=["y"])


def test_induction_covers_every_trip_count():
    grown = checked(GROWING, {"x": ["n"], "z": [3]}, n=(1, None))
    assert (grown.verdict, grown.outputs["y"].shape) == ("proved", ("4 * n",))
    for nodes, least in ((LOOKUP, 1001), (COUNTING, 501), (BRANCHING, 1001)):
        result = checked(nodes, {"x": ["n"], "z": [1000]}, n=(1, None))
        assert (result.verdict, result.counterexample, result.minimal) == ("refuted", {"n": least}, True)
        assert checked(nodes, {"x": ["n"], "z": [1000]}, n=(1, least - 1)).verdict == "proved"


def test_what_follows_no_fixed_step_is_never_proved_for_all_rounds():
    assert checked(DOUBLING, {"x": ["n"], "z": [3]}, n=(1, None)).verdict == "unknown"
    assert checked(SQUARING, {"x": ["n"], "z": [100]}, n=(1, 50)).verdict != "proved"


def test_a_step_that_changes_late_is_not_taken_for_fixed():
    body = [node("Less", "i late", "c"), if_("c", [node("Relu", "s", "a")], [node("Concat", "s s", "b", axis=0)])]
    nodes = [*for_loop("z", "w", *body, takes="s:f", gives="y:f"), node("Add", "w z", "sum")]
    inputs = {"x": ["n"], "z": [3], "late": np.array(100)}
    assert checked(nodes, inputs, n=(1, 100)).verdict == "proved"
    assert checked(nodes, inputs, n=(1, 101)).verdict != "proved"


def while_loop(*condition):
    steps = [node("Add", "j two", "next"), node("Gather", "z j", "row"), *condition]
    body = graph("i:i go:b j:i", "on:b next:i row:f", *steps)
    return [node("Size", "x", "count"), node("Loop", "endless yes zero", "k y", body=body)]


@pytest.mark.parametrize("comparison", ["Less", "LessOrEqual"])
def test_a_while_loop_over_a_counter(comparison):
    nodes = while_loop(node(comparison, "next count", "on"))
    mixed(agree(nodes, {"x": ["n"], "z": ["m"], **CONSTANTS}, dims=MANY, outputs=["y"]))
    assert checked(nodes, {"x": ["n"], "z": ["n + 1"]}, n=(1, None)).verdict == "proved"


def test_a_loop_that_data_may_stop_early():
    stop = [node("Less", "next count", "room"), node("Less", "row half", "more"), node("And", "room more", "on")]
    result = checked(while_loop(*stop), {"x": ["n"], "z": ["n"]}, n=(1, None))
    assert (result.verdict, result.outputs["y"].shape) == ("proved", (None,))
    assert checked(while_loop(*stop), {"x": ["n"], "z": [50]}, n=(1, None)).verdict == "unknown"


def test_a_state_that_data_shrinks():
    body = [node("Less", "s half", "keep"), node("Compress", "s keep", "t", axis=0)]
    result = checked(for_loop("z", "y", *body, takes="s:f", gives="t:f"), {"x": ["n"], "z": [9]}, n=(1, None))
    assert (result.verdict, result.outputs["y"].shape) == ("proved", (None,))


def test_nested_loops():
    inner = graph("k:i go2:b s2:f", "go2:b t2:f", node("Gather", "z k", "row"), node("Add", "s2 row", "t2"))
    nodes = for_loop("half", "y", node("Loop", "i yes s", "t", body=inner), takes="s:f", gives="t:f")
    assert checked(nodes, {"x": ["n"], "z": [100]}, n=(1, 101)).verdict == "proved"
    assert checked(nodes, {"x": ["n"], "z": [100]}, n=(1, None)).counterexample == {"n": 102}


def test_a_condition_that_onnx_ignores_and_onnx_runtime_obeys():
    body = graph("i:i go:b s:f", "on:b t:f", node("Less", "i one", "on"), node("Concat", "s z", "t", axis=0))
    nodes = [node("Size", "x", "count"), node("Loop", "count _ z", "y", body=body)]
    departure = Departure("no condition input", lambda n: n > 1, "unknown")
    agree(nodes, {"x": ["n"], "z": [2], **CONSTANTS}, outputs=["y"], departs=[departure])


@pytest.mark.parametrize(
    "attributes",
    [{}, {"scan_input_axes": [-2, 0], "scan_output_axes": [1]}, {"scan_input_directions": [1, 0]}],
)
def test_scan(attributes):
    body = graph("s:f a:f b:f", "t:f out:f", node("Add", "s a", "t"), node("Concat", "t b", "out", axis=0))
    nodes = [node("Scan", "s0 x z", "last y", body=body, num_scan_inputs=2, **attributes)]
    dims = {"n": (0, 4), "m": (1, 3), "k": (1, 2)}
    grows = Departure("a state that changes its shape", lambda n, m, k: k == 1)
    mixed(agree(nodes, {"s0": ["k"], "x": ["n", 2], "z": ["m", 3]}, dims=dims, departs=[grows]))


def test_scan_with_a_batch():
    body = graph("s:f a:f", "t:f out:f", node("Add", "s a", "t"), node("Relu", "t", "out"))
    nodes = [node("Scan", "_ s0 x", "last y", body=body, num_scan_inputs=1)]
    mixed(agree(nodes, {"s0": ["k", 2], "x": ["m", "n", 2]}, dims=dict.fromkeys("kmn", (1, 3)), opset=8))


def test_a_loop_costs_its_body_for_each_round():
    nodes = for_loop("z", "y", node("MatMul", "s z", "t"), takes="s:f", gives="t:f")
    figure = cost(program_of(model_of(nodes, {"x": ["n"], "z": [3, 3], **CONSTANTS}), n=(1, 1000))).flops
    assert (figure.formula, figure.max) == ("54 * n", 54_000)
