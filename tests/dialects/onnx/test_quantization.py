import pytest

from tests.dialects.onnx.oracle import Input, agree_op, mixed, np


def operands(op, x, scale, zero_point):
    return Input(x, "float32" if op == "QuantizeLinear" else "int8"), scale, Input(zero_point, "int8")


@pytest.mark.parametrize("op", ["QuantizeLinear", "DequantizeLinear"])
class TestGranularity:
    @pytest.mark.parametrize("opset", [10, 13, 21])
    def test_per_tensor(self, op, opset):
        mixed(agree_op(op, *operands(op, ["a"], [], ["z"]), opset=opset))

    @pytest.mark.parametrize("axis", [0, -1])
    def test_per_axis(self, op, axis):
        mixed(agree_op(op, *operands(op, ["a", 2], ["s"], ["z"]), axis=axis))

    def test_per_block(self, op):
        dims = {"a": (1, 5), "s": (1, 3), "r": (1, 2)}
        mixed(agree_op(op, *operands(op, [2, "a"], ["r", "s"], ["r", "s"]), block_size=2, dims=dims))


def test_result_types():
    agree_op("QuantizeLinear", ["a"], np.float32(1))
    agree_op("QuantizeLinear", ["a"], np.float32(1), output_dtype=5)
    agree_op("QuantizeLinear", ["a"], np.float32(1), np.uint8(0), output_dtype=3, valid=False)
    agree_op("DequantizeLinear", Input(["a"], "int8"), np.float16(1))
    agree_op("DequantizeLinear", Input(["a"], "int8"), np.float32(1), np.uint8(0), valid=False)
    agree_op("DynamicQuantizeLinear", ["a", "b"], outputs=3)
