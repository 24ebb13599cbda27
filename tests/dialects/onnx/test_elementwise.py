"""Elementwise ops, constants and casts, against ONNX Runtime."""

import pytest

from tests.dialects.onnx.oracle import Departure, Input, agree, agree_op, mixed, node, np, onnx
from tests.dialects.onnx.test_movement import ints, offset_size

UNARY = (
    "Abs Neg Sign Sqrt Reciprocal Log Exp Floor Ceil Round Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh Asinh Acosh "
    "Atanh Sigmoid Softplus Softsign Elu Celu LeakyRelu ThresholdedRelu HardSigmoid Selu Gelu Mish HardSwish Erf "
    "Shrink Relu IsNaN IsInf Clip "
)
BINARY = {
    "float32": "Add Sub Mul Div Pow Max Min Sum Mean Equal Less Greater LessOrEqual GreaterOrEqual",
    "bool": "And Or Xor",
    "int32": "BitwiseAnd BitwiseOr BitwiseXor",
}


@pytest.mark.parametrize("op", UNARY.split())
def test_unary(op):
    agree_op(op, ["a", 2], dims={"a": (0, 1)})
    agree_op(op, Input([2], "bool"), valid=False)


@pytest.mark.parametrize(("op", "dtype"), [(op, dtype) for dtype, ops in BINARY.items() for op in ops.split()])
def test_binary(op, dtype):
    mixed(agree_op(op, Input([2, "a"], dtype), Input(["b"], dtype)))
    agree_op(op, Input([2], dtype), Input([2], "object"), valid=False)


def test_three_operands():
    mixed(agree_op("Where", Input(["a"], "bool"), ["b", 1], ["c"]))
    mixed(agree_op("Max", ["a"], ["b", 1], ["c"]))
    agree_op("Where", [2], [2], [2], valid=False)


def test_a_slope_stretches_to_the_input():
    mixed(agree_op("PRelu", [2, "a"], ["b"], departs=[Departure("a slope larger", lambda a, b: a == 1 != b)]))


def test_limits_are_single_values():
    mixed(agree_op("Clip", [2], ["a"]))
    agree_op("Clip", ["a"], None, np.float32(1))
    agree_op("Clip", ["a"], min=0.0, opset=7)


@pytest.mark.parametrize("op", ["Div", "Mod"])
def test_an_integer_divisor_is_not_zero(op):
    nodes, inputs = offset_size("k", -1)
    mixed(agree([*nodes, node(op, "x k_is", "y")], {"x": Input(["a"], "int64"), **inputs}))
    agree_op(op, Input(["a", 1], "int64"), ints(1, 0), valid=False)


def test_a_remainder_of_floats_needs_fmod():
    agree_op("Mod", ["a"], [1], fmod=1)
    agree_op("Mod", ["a"], [1], valid=False)


def test_casts():
    agree_op("Cast", ["a"], to=9)
    agree_op("Cast", Input(["a"], "int64"), to=8)
    agree_op("CastLike", ["a"], Input(["b"], "float16"))
    agree_op("BitCast", ["a"], to=6, opset=26)
    agree_op("BitCast", ["a"], to=7, opset=26, valid=False)


@pytest.mark.parametrize(
    "value",
    [{"value_int": 0}, {"value_ints": [1, 2]}, {"value_float": 0.5}, {"value_floats": [1.0]}, {"value_strings": ["a"]}],
)
def test_constants(value):
    agree([node("Constant", "", "y", **value)], {})


def test_shape_and_size():
    for ends in ({}, {"start": -2}, {"start": 1, "end": 9}, {"start": 2, "end": 1}):
        agree([node("Shape", "x", "s", **ends), node("ConstantOfShape", "s", "y")], {"x": ["a", 2, "b"]})
    nodes, inputs = offset_size("k", -1)
    value = onnx.numpy_helper.from_array(ints(7))
    mixed(agree([*nodes, node("ConstantOfShape", "k_is", "y", value=value)], inputs))


def test_range():
    (limit, first), (step, last) = offset_size("i", -4), offset_size("j", -2)
    nodes = [*limit, *step, node("Squeeze", "i_is", "end"), node("Squeeze", "j_is", "by")]
    inputs = {"one": np.array(1), **first, **last}
    mixed(agree([*nodes, node("Range", "one end by", "y")], inputs, dims={"i": (0, 9), "j": (0, 4)}))
