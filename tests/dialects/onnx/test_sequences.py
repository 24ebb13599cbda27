"""Sequences and optionals, against ONNX Runtime."""

import pytest

from shapez3.analysis.check import check
from tests.control.test_onnx_control import CONSTANTS, checked, for_loop, graph, if_
from tests.dialects.onnx.oracle import agree, mixed, model_of, node, np, onnx
from tests.dialects.onnx.programs import program_of

PAIR = node("SequenceConstruct", "x z", "list")
INPUTS = {"x": ["n", 2], "z": [3, "m"]}
FILLED = {"n": (1, 4), "m": (1, 4)}


@pytest.mark.parametrize("attributes", [{"axis": 0}, {"axis": -1}, {"axis": 2, "new_axis": 1}])
def test_joining(attributes):
    mixed(agree([PAIR, node("ConcatFromSequence", "list", "y", **attributes)], INPUTS, dims=FILLED))


@pytest.mark.parametrize(
    "edit",
    [
        node("Identity", "list", "new"),
        node("SequenceInsert", "list w", "new"),
        node("SequenceInsert", "list w at", "new"),
        node("SequenceErase", "list", "new"),
        node("SequenceErase", "list at", "new"),
    ],
)
def test_editing_and_reading_at_positions_that_sizes_give(edit):
    places = [node("Size", "p", "i"), node("Size", "q", "j"), node("Sub", "i four", "at"), node("Sub", "j four", "to")]
    inputs = {"x": [1, 5], "z": [2], "w": [3, 4], "p": ["n"], "q": ["m"], "four": np.array(4)}
    nodes = [PAIR, *places, edit, node("SequenceAt", "new to", "y")]
    mixed(agree(nodes, inputs, dims={"n": (0, 7), "m": (0, 7)}, outputs=["y"]))


@pytest.mark.parametrize(("split", "keepdims"), [(None, 0), (None, 1), (np.array(3), 1), (np.array([2, 0, 3]), 1)])
def test_splitting_and_joining_again(split, keepdims):
    nodes = [
        node("SplitToSequence", "x" if split is None else "x split", "list", axis=1, keepdims=keepdims),
        node("SequenceAt", "list one", "second"),
        node("SequenceLength", "list", "length"),
        node("Range", "zero length one", "range"),
        node("ConcatFromSequence", "list", "y", axis=-1),
    ]
    inputs = {"x": [2, "n"], **CONSTANTS} | ({} if split is None else {"split": split})
    mixed(agree(nodes, inputs, dims={"n": (0, 11)}))


def collecting(*making, **joining):
    loop = for_loop("empty", "list", *making, node("SequenceInsert", "s item", "t"), takes="s", gives="t")
    return [node("SequenceEmpty", "", "empty"), *loop, node("ConcatFromSequence", "list", "y", **joining)]


RANGES = [node("Range", "zero i one", "r"), node("Cast", "r", "item", to=1)]


@pytest.mark.parametrize(
    ("nodes", "shape"),
    [
        (collecting(node("Relu", "x", "item"), axis=1, new_axis=1), [100, 100]),
        (collecting(node("Relu", "x", "item"), axis=0), [10000]),
        (collecting(*RANGES, axis=0), [4950]),
    ],
)
def test_a_loop_builds_a_sequence(nodes, shape):
    mixed(agree(nodes, {"x": ["n"], **CONSTANTS}, dims={"n": (0, 6)}, outputs=["y"]))
    result = checked(nodes, {"x": ["n"]}, n=(1, None))
    assert result.verdict == "proved"
    assert [eval(size, {"n": 100}) for size in result.outputs["y"].shape] == shape


def test_items_that_grow_cannot_be_stacked():
    assert checked(collecting(*RANGES, axis=0, new_axis=1), {"x": ["n"]}, n=(1, None)).counterexample == {"n": 2}


def test_mapping():
    body = graph("a:f b:f", "c:f", node("Add", "a b", "c"))
    nodes = [
        node("SplitToSequence", "x two", "list"),
        node("SequenceMap", "list z", "new", body=body),
        node("ConcatFromSequence", "new", "y", axis=0),
    ]
    mixed(agree(nodes, {"x": ["n"], "z": ["m"], **CONSTANTS}, dims={"n": (1, 7), "m": (1, 3)}, outputs=["y"]))


def test_an_optional_that_a_size_fills():
    kind = onnx.helper.make_tensor_type_proto(onnx.TensorProto.FLOAT, None)
    choice = if_("c", [node("Optional", "x", "a")], [node("Optional", "", "b", type=kind)])
    nodes = [node("Size", "x", "count"), node("Less", "count two", "c"), choice, node("OptionalGetElement", "y", "out")]
    mixed(agree(nodes, {"x": ["n"], **CONSTANTS}, outputs=["out"]))


@pytest.mark.parametrize(("guarded", "verdict"), [(True, "proved"), (False, "refuted")])
def test_an_optional_input_may_be_left_out(guarded, verdict):
    guard = [
        node("OptionalHasElement", "x", "c"),
        if_("c", [node("OptionalGetElement", "x", "a")], [node("Relu", "z", "b")]),
    ]
    model = model_of(guard if guarded else [node("OptionalGetElement", "x", "y")], {"x": ["n"], "z": ["n"]})
    kind = model.graph.input[0].type
    kind.CopyFrom(onnx.helper.make_optional_type_proto(kind))
    assert check(program_of(model, n=(1, 9))).verdict == verdict
