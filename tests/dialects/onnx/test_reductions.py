"""Reductions and selections, against ONNX Runtime."""

import pytest

from tests.dialects.onnx.oracle import Departure, Input, agree, agree_op, mixed, node, np
from tests.dialects.onnx.test_movement import ints, offset_size

KINDS = ["Sum", "Prod", "Max", "Min", "Mean", "L1", "L2", "LogSum", "LogSumExp", "SumSquare"]


@pytest.mark.parametrize("kind", KINDS)
def test_reduce(kind):
    op, dims = f"Reduce{kind}", dict.fromkeys("ab", (0, 2))
    agree_op(op, ["a", "b"], ints(-1), keepdims=0, dims=dims)
    agree_op(op, ["a", "b"], dims=dims)
    agree_op(op, ["a", "b"], noop_with_empty_axes=1, dims=dims)
    agree_op(op, ["a", "b", 2], axes=[0, 2], keepdims=0, opset=11, dims=dims)
    agree_op(op, [])
    agree_op(op, ["a"], ints(1), valid=False)


@pytest.mark.parametrize("op", ["ArgMax", "ArgMin"])
def test_position_of_an_extreme(op):
    departs = [Departure("an empty axis, where the result is empty too", lambda a, b: a == b == 0)]
    mixed(agree_op(op, ["a", "b"], axis=-1, keepdims=0, departs=departs))
    mixed(agree_op(op, ["a", "b"], select_last_index=1, departs=departs))


@pytest.mark.parametrize(("op", "opset"), [("CumSum", 14), ("CumProd", 26)])
def test_running(op, opset):
    agree_op(op, ["a", "b"], np.array(-1), opset=opset)
    agree_op(op, [2], np.array(1), opset=opset, valid=False)


def test_top_k():
    nodes, inputs = offset_size("k", -1)
    mixed(agree([*nodes, node("TopK", "x k_is", "values places", axis=0)], {"x": ["a", "b"], **inputs}))
    mixed(agree_op("TopK", ["a", "b"], k=2, outputs=2, opset=9))


def test_nonzero():
    agree_op("NonZero", Input(["a", "b"], "bool"))
    agree_op("NonZero", ints([0, 3], [4, 0]))
    agree_op("NonZero", Input([], "bool"))


@pytest.mark.parametrize("axis", [{}, {"axis": -1}])
def test_compress(axis):
    agree_op("Compress", ["a", "b"], Input(["c"], "bool"), **axis)
    agree_op("Compress", ["a", "b"], np.array([True, False, True]), **axis)


@pytest.mark.parametrize("axis", [{}, {"axis": 0}])
def test_unique(axis):
    agree_op("Unique", ["a", "b"], outputs=4, dims={"b": (1, 3)} if axis else None, **axis)
    agree_op("Unique", ints(3, 1, 3), outputs=4, sorted=0, **axis)


@pytest.mark.parametrize("op", ["Identity", "Tanh"])
def test_the_uses_of_a_mask_select_as_many(op):
    nodes = [
        node(op, "x", "scores"),
        node("Greater", "scores half", "mask"),
        node("Unsqueeze", "mask last", "column"),
        node("Expand", "column pairs", "wide"),
        node("NonZero", "wide", "places"),
        node("Not", "mask", "others"),
        node("Cast", "others", "ones", to=7),
        node("ReduceSum", "ones", "left_out"),
        node("Shape", "x", "all"),
        node("Sub", "all left_out", "kept"),
        node("Concat", "kept four", "shape", axis=0),
        node("Reshape", "places shape", "y", allowzero=1),
    ]
    inputs = {"x": ["a"], "half": np.float32(0.5), "last": ints(1), "pairs": ints(1, 2), "four": ints(4)}
    assert set(agree(nodes, inputs).values()) == {"valid"}
