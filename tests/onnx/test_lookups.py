"""Gathers and scatters, and the ranges of the indices that reach them, against ONNX Runtime."""

import pytest

from tests.onnx.oracle import Departure, Input, agree, agree_op, mixed, node, np
from tests.onnx.test_movement import ints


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
    mixed(agree_op("GatherND", ["a", "b", 2], ids("c", 2, 1), batch_dims=1))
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


def looked_up(nodes, inputs, most=12, **options):
    """Whether `i`, made from `r = arange(n)` and the inputs, fits a table of t rows, for each n and t."""
    start = [node("Size", "x", "n_is"), node("Range", "zero n_is one", "r")]
    inputs = {"x": ["n"], "table": ["t"], "zero": np.array(0), "one": np.array(1), **inputs}
    dims = {"n": (1, 5), "t": (1, most)} | options.pop("dims", {})
    mixed(agree([*start, *nodes, node("Gather", "table i", "y")], inputs, dims=dims, **options))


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
    looked_up([node("Add", "r one", "from_one"), node(op, "from_one", "i")], {})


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
    looked_up(nodes, inputs, 6, dims={"n": (1, 14)})
