"""Gathers and scatters, and the ranges of the indices that reach them, against ONNX Runtime."""

import pytest

from shapez3.analysis.check import check
from tests.dialects.onnx.oracle import Departure, Input, agree, agree_op, mixed, model_of, node, np, runner
from tests.dialects.onnx.programs import program_of
from tests.dialects.onnx.test_movement import ints


def ids(*shape, values=(0, 1)):
    return Input(list(shape), "int64", values)


@pytest.mark.parametrize("axis", [0, -1])
def test_gather(axis):
    mixed(agree_op("Gather", ["a", "b"], ints(0, 2), axis=axis))
    mixed(agree_op("Gather", ["a", "b"], np.array(-2), axis=axis))
    mixed(agree_op("Gather", ["a", "b"], ids("c", 2, values=(-3, 1)), axis=axis))


def test_gather_refuses_other_operands():
    agree_op("Gather", ["a"], np.float32(0), valid=False)
    agree_op("Gather", [], np.array(0), valid=False)


def test_gather_elements():
    mixed(agree_op("GatherElements", ["a", "b"], ids("c", "d"), axis=1, dims=dict.fromkeys("abcd", (0, 2))))
    agree_op("GatherElements", ["a", "b"], ids(2), valid=False)


def test_gather_nd():
    departs = [Departure("out of range, where the result is empty", lambda a, b, c: c == 0 and (a < 2 or b < 3))]
    mixed(agree_op("GatherND", ["a", "b", "c"], ints([0, 2], [1, -1]), departs=departs))
    departs = [Departure("batch axes that differ", lambda a, b, c: a != c)]
    mixed(agree_op("GatherND", ["a", "b", 2], ids("c", 2, 1), batch_dims=1, departs=departs))
    mixed(agree_op("GatherND", [2, 2], ids("c", "k", values=(0, 0))))


@pytest.mark.parametrize(("op", "opset"), [("Scatter", 9), ("ScatterElements", 18)])
def test_scatter_elements(op, opset):
    dims = dict.fromkeys("abcd", (0, 2))
    mixed(agree_op(op, ["a", "b"], ids("c", 2), ["d", 2], axis=1, opset=opset, dims=dims))


def test_scatter_nd():
    mixed(agree_op("ScatterND", ["a", "b"], ints([0], [2]), [2, "c"]))
    mixed(agree_op("ScatterND", ["a", "b"], ids("c", 2, values=(1, 1)), ["c"], reduction="add"))
    agree_op("ScatterND", [2], ints([0, 0]), [1], valid=False)


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_one_hot(axis):
    agree_op("OneHot", ids("a", "b", values=(-9, 9)), np.array(3), np.float32([0, 1]), axis=axis)


def test_one_hot_operands():
    mixed(agree([node("Size", "x", "n"), node("OneHot", "i n v", "y")], {"x": ["a"], "i": ints(0), "v": ints(0, 1)}))
    agree_op("OneHot", ["a"], np.float32(2.7), np.float32([0, 1]))
    agree_op("OneHot", ids("a"), np.array(2), np.float32([0, 1, 2]), valid=False)


def test_trilu():
    agree_op("Trilu", ["a", "b"], np.array(1), upper=0)
    agree_op("Trilu", ["a"], valid=False)


def looked_up(nodes, inputs, most=12, longest=5):
    """The nodes make `i` from `r = arange(n)`. For tables of each length, the least n that fails must be found."""
    start = [node("Size", "x", "n_is"), node("Range", "zero n_is one", "r")]
    inputs = {"x": ["n"], "table": ["t"], "zero": np.array(0), "one": np.array(1), **inputs}
    model = model_of([*start, *nodes, node("Gather", "table i", "y")], inputs, outputs=["y"])
    run, verdicts = runner(model), set()
    data = {name: each for name, each in inputs.items() if isinstance(each, Input)}
    for t in range(1, most + 1):
        arrays = (
            {"x": np.zeros(n, "f"), "table": np.zeros(t, "f")} | {name: each.fill([n]) for name, each in data.items()}
            for n in range(1, longest + 1)
        )
        first = next((n for n, each in enumerate(arrays, 1) if isinstance(run(each), Exception)), None)
        result = check(program_of(model, {name: each.values for name, each in data.items()}, n=(1, longest), t=(t, t)))
        expected = ("refuted", {"n": first, "t": t}) if first else ("proved", None)
        assert (result.verdict, result.counterexample, result.unchecked_indices) == (*expected, ())
        verdicts.add(result.verdict)
    assert verdicts == {"proved", "refuted"}


def test_a_range_with_an_offset():
    looked_up([node("Add", "r two", "i")], {"two": np.array(2)})
    looked_up([node("Sub", "r n_is", "i")], {})


@pytest.mark.parametrize(("exclusive", "reverse"), [(0, 0), (1, 0), (1, 1)])
def test_a_running_sum_of_a_mask(exclusive, reverse):
    nodes = [
        node("Equal", "ids one", "pad"),
        node("Not", "pad", "kept"),
        node("Cast", "kept", "mask", to=6),
        node("CumSum", "mask zero", "sums", exclusive=exclusive, reverse=reverse),
        node("Mul", "sums mask", "places"),
        node("Cast", "places", "i", to=7),
    ]
    looked_up(nodes, {"ids": Input(["n"], "int64", (0, 9), lambda shape: np.full(shape, 9))}, 6)


def test_a_slice_of_a_long_constant():
    nodes = [node("Shape", "x", "end"), node("Slice", "places start end", "i")]
    looked_up(nodes, {"places": np.arange(100) * 2, "start": ints(0)})


def test_a_corner_of_a_table_of_distances():
    nodes = [node("Shape", "x", "s"), node("Concat", "s s", "end", axis=0), node("Slice", "places start end", "i")]
    looked_up(nodes, {"places": np.arange(20)[:, None] - np.arange(20) + 3, "start": ints(0, 0)})


def test_a_slice_of_an_irregular_constant():
    nodes = [node("Shape", "x", "end"), node("Slice", "places start end", "i")]
    looked_up(nodes, {"places": np.arange(100) // 3 + (np.arange(100) > 50), "start": ints(0)}, 4)


@pytest.mark.parametrize("op", ["ReduceMax", "ReduceSum", "ReduceProd", "ReduceL1", "ReduceSumSquare"])
def test_a_reduction_of_a_range(op):
    looked_up([node("Add", "r one", "from_one"), node(op, "from_one", "i")], {}, 15, 3)


def test_clamped_and_wrapped_ranges():
    looked_up([node("Clip", "r one top", "i")], {"top": np.array(3)}, 5)
    looked_up([node("Mod", "r top", "i")], {"top": np.array(3)}, 5)
    looked_up([node("Neg", "r", "m"), node("Div", "m two", "i")], {"two": np.array(2)}, 5)


def test_a_range_of_floats():
    nodes = [node("Cast", "n_is", "f", to=1), node("Range", "f0 f f1", "g"), node("Mul", "g by", "h")]
    inputs = {"f0": np.float32(0), "f1": np.float32(1), "by": np.float32(1.7)}
    looked_up([*nodes, node("Cast", "h", "i", to=7)], inputs, 8)


def test_logarithmic_buckets():
    nodes = [
        node("Less", "r near", "is_near"),
        node("Cast", "r", "f", to=1),
        node("Div", "f near_f", "ratio"),
        node("Log", "ratio", "log"),
        node("Mul", "log scale", "scaled"),
        node("Cast", "scaled", "whole", to=7),
        node("Add", "whole near", "far"),
        node("Min", "far last", "capped"),
        node("Where", "is_near r capped", "i"),
    ]
    inputs = {"near": np.array(2), "near_f": np.float32(2), "scale": np.float32(1.9), "last": np.array(5)}
    looked_up(nodes, inputs, 6, longest=14)


def checked(nodes, inputs, values=None, **dims):
    return check(program_of(model_of(nodes, inputs), values, **dims))


def test_only_an_index_from_unbounded_data_is_left_unchecked():
    inputs = {"ids": Input(["n"], "int64"), "table": [4]}
    result = checked([node("Gather", "table ids", "y")], inputs, n=(1, 9))
    assert (result.verdict, result.unchecked_indices) == ("proved", ("y",))
    # The shape of data is no data, even where what is computed from it is not followed.
    nodes = [
        node("Size", "ids", "s"),
        node("Cast", "s", "f", to=1),
        node("Tan", "f", "g"),
        node("Cast", "g", "i", to=7),
    ]
    result = checked([*nodes, node("Gather", "table i", "y")], inputs, n=(1, 9))
    assert (result.verdict, result.unchecked_indices) == ("unknown", ())


def test_a_bound_that_no_data_reaches_refutes_nothing():
    nodes = [node("Mul", "x zero", "flat"), node("ArgMax", "flat", "i"), node("Gather", "table i", "y")]
    assert checked(nodes, {"x": ["n"], "zero": np.float32(0), "table": [4]}, n=(1, 9)).verdict == "unknown"
    nodes = [node("ArgMax", "x", "i"), node("Gather", "table i", "y")]
    assert checked(nodes, {"x": ["n"], "table": [4]}, n=(1, 9)).counterexample == {"n": 5}


def test_a_running_sum_keeps_the_offset_of_its_terms():
    nodes = [node("Add", "mask two", "steps"), node("CumSum", "steps zero", "i"), node("Gather", "table i", "y")]
    inputs = {"mask": Input(["n"], "int64"), "two": np.array(2), "zero": np.array(0), "table": [60]}
    assert checked(nodes, inputs, {"mask": (0, 1)}, n=(1, 30)).counterexample == {"n": 20}


def test_a_table_with_no_pattern_has_the_range_that_can_be_reached():
    places = np.concatenate([np.random.default_rng(0).integers(0, 9, 500), [50]])
    nodes = [node("Shape", "x", "end"), node("Slice", "places start end", "i"), node("Gather", "table i", "y")]
    inputs = {"x": ["n"], "places": places, "start": ints(0), "table": [9]}
    assert checked(nodes, inputs, n=(1, 500)).verdict == "proved"
    assert checked(nodes, inputs, n=(1, 600)).counterexample == {"n": 501}


def test_a_reshape_that_froze_the_traced_size_says_so():
    (finding,) = checked([node("Reshape", "x s", "y")], {"x": ["n", 8], "s": ints(16, 2, 4)}, n=(1, 99)).findings
    assert "froze the size of the example that the model was traced with (n=16)" in finding.hint
    nodes = [node("Shape", "x", "s"), node("Reshape", "other s", "y")]
    (finding,) = checked(nodes, {"x": ["n", 8], "other": ["n", 4]}, n=(1, 99)).findings
    assert "froze" not in (finding.hint or "")


def test_a_shape_that_is_an_input_is_not_guessed():
    result = checked([node("Reshape", "x s", "y")], {"x": ["n"], "s": Input([4], "int64")}, n=(1, 9))
    assert result.verdict == "unknown"
    assert "give `s` a `value`" in result.findings[0].hint
