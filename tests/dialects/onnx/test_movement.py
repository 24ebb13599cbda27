"""Reshaping, joining, cutting and padding, against ONNX Runtime."""

import itertools

import pytest

from tests.dialects.onnx.oracle import Departure, Input, agree, agree_op, mixed, node, np

END = 2**63 - 1


def ints(*values):
    return np.array(values, np.int64)


def offset_size(name, offset):
    """Nodes and inputs that make `name` a vector of one element: the dim of that name, plus the offset."""
    nodes = [node("Shape", f"{name}_in", f"{name}_0"), node("Add", f"{name}_0 {name}_by", f"{name}_is")]
    return nodes, {f"{name}_in": [name], f"{name}_by": ints(offset)}


@pytest.mark.parametrize("target", [(2, 3), (-1, 2), (0, -1), (0, 0), (-1,), (3, 0, -1), (), (0, 2, 1)])
def test_reshape(target):
    agree_op("Reshape", ["a", "b", 1], ints(*target))


@pytest.mark.parametrize("target", [(-1, -1), (-2, 1), (1, 1, 0)])
def test_reshape_to_no_shape(target):
    agree_op("Reshape", ["a", "b"], ints(*target), valid=False)


@pytest.mark.parametrize("allowzero", [0, 1])
@pytest.mark.parametrize("other", [2, -1])
def test_reshape_to_a_size_that_may_be_zero_or_inferred(allowzero, other):
    nodes, inputs = offset_size("k", -1)
    nodes += [node("Concat", "k_is other", "s", axis=0), node("Reshape", "x s", "y", allowzero=allowzero)]
    departs = [Departure("both a 0 and a -1", lambda a, b, k: allowzero and other == -1 and k == 1)]
    mixed(agree(nodes, {"x": ["a", "b"], "other": ints(other), **inputs}, departs=departs))


@pytest.mark.parametrize("axis", [-2, -1, 0, 1, 2])
def test_flatten(axis):
    agree_op("Flatten", ["a", "b"], axis=axis)


def test_squeeze():
    agree_op("Squeeze", ["a", "b", 1])
    mixed(agree_op("Squeeze", ["a", "b", 1], ints(0, -1)))
    mixed(agree_op("Squeeze", ["a", "b"], axes=[1], opset=11))
    agree_op("Squeeze", ["a", 1], ints(2), valid=False)
    agree_op("Squeeze", ["a", 1], ints(1, -1))


def test_unsqueeze():
    agree_op("Unsqueeze", ["a", "b"], ints(-1, 0))
    agree_op("Unsqueeze", ["a"], np.array(1))
    agree_op("Unsqueeze", ["a"], axes=[0, 2], opset=11)
    agree_op("Unsqueeze", ["a"], ints(0, 0), valid=False)
    agree_op("Unsqueeze", ["a"], ints(2), valid=False)


def test_transpose():
    agree_op("Transpose", ["a", "b", 2])
    agree_op("Transpose", ["a", "b", 2], perm=[1, 2, 0])
    agree_op("Transpose", ["a", "b"], perm=[1, 1], valid=False)
    agree_op("Transpose", ["a", "b"], perm=[-1, 0], valid=False)
    agree_op("Flatten", ["a"], axis=2, valid=False)


def test_expand():
    nodes, inputs = offset_size("k", -1)
    mixed(agree([*nodes, node("Expand", "x k_is", "y")], {"x": [2, "a"], **inputs}))
    mixed(agree_op("Expand", ["a", "b"], ints(2, 1, 3)))


def test_tile():
    nodes, inputs = offset_size("k", -1)
    mixed(agree([*nodes, node("Tile", "x k_is", "y")], {"x": ["a"], **inputs}))
    agree_op("Tile", ["a", "b"], ints(2, 3))
    agree_op("Tile", ["a", "b"], ints(2), valid=False)


def test_concat():
    departs = [Departure("an empty input whose other sizes", lambda a, b, c: a != c and 0 in (a, b, c))]
    mixed(agree_op("Concat", ["a", "b"], ["c", 2], axis=-1, departs=departs))
    agree_op("Concat", ["a"], [2], ["b"], axis=0)
    agree_op("Concat", ["a"], Input([2], "int64"), axis=0, valid=False)
    agree_op("Concat", ["a"], [2, 2], axis=0, valid=False)
    agree_op("Concat", [], [], axis=0, valid=False)


def test_split():
    dims = {"a": (0, 9)}
    mixed(agree_op("Split", ["a", 2], outputs=3, opset=13, dims=dims))
    mixed(agree_op("Split", ["a", 2], outputs=4, num_outputs=4, dims=dims))
    mixed(agree_op("Split", [2, "a"], ints(2, 0, 3), outputs=3, axis=-1, dims=dims))
    mixed(agree_op("Split", ["a"], split=[1, 2], outputs=2, opset=11))
    agree_op("Split", ["a"], ints(3, -1), outputs=2, valid=False)
    agree_op("Split", ["a"], ints(1, 1, 1), outputs=2, valid=False)


@pytest.mark.parametrize("step", [1, 2, -1, -2])
def test_slice_by_symbols(step):
    (start, first), (end, last) = offset_size("i", -4), offset_size("j", -4)
    nodes = [*start, *end, node("Slice", "x i_is j_is axis step", "y")]
    inputs = {"x": ["a"], "axis": ints(0), "step": ints(step), **first, **last}
    agree(nodes, inputs, dims={"i": (0, 7), "j": (0, 7), "a": (0, 2)})


def test_slice_ends_clamp():
    for start, end, step in itertools.product((1, -1, END), (10**9, 2**31 - 1, END, -END, -END - 1), (1, -2)):
        agree_op("Slice", [2, "a"], ints(start), ints(end), ints(-1), ints(step))


def test_slice_forms():
    agree_op("Slice", ["a", "b"], starts=[1], ends=[-1], axes=[1], opset=9)
    agree_op("Slice", ["a", "b"], ints(1, 0), ints(3, 2))
    agree_op("Slice", ["a"], ints(0), ints(1), ints(0), ints(0), valid=False)
    agree_op("Slice", ["a", "b"], ints(0, 0), ints(1, 1), ints(0, 0), valid=False)
    agree_op("Slice", ["a", "b"], ints(0, 0), ints(1), valid=False)


@pytest.mark.parametrize("mode", ["constant", "reflect", "edge", "wrap"])
def test_pad(mode):
    (before, first), (after, last) = offset_size("i", -2), offset_size("j", -2)
    nodes = [*before, *after, node("Concat", "i_is j_is", "p", axis=0), node("Pad", "x p _ axes", "y", mode=mode)]
    inputs = {"x": ["b", "a"], "axes": ints(-1), **first, **last}
    mixed(agree(nodes, inputs, dims={"i": (0, 5), "j": (0, 5), "b": (0, 1)}))


def test_pad_forms():
    mixed(agree_op("Pad", ["a", "b"], pads=[0, 2, 0, 1], mode="reflect", opset=10))
    agree_op("Pad", ["a", "b"], ints(1, 2, 3, 4), np.float32(1), opset=11)
    agree_op("Pad", ["a", "b"], ints(1, 2), valid=False)
