"""Inputs of a dtype that the op's signature does not allow."""

from tests.dialects.onnx.oracle import np
from tests.dialects.onnx.refusals import MICROSOFT, Node, ints, of, refuse_all
from tests.dialects.onnx.test_refusals_in_other_domains import BYTE, GROUPED, TWO_HEADS

test_refused = refuse_all(
    [
        Node("Reshape", [[2], ints(2)], {}, {1: np.int32([2])}),
        Node("Dropout", [[2], []], {}, {1: of("int64")}),
        Node("QuantizeLinear", [[2], []], {}, {1: of("int64")}),
        Node("QuantizeLinear", [[2], []], {"opset": 13}, {0: of("float16", 2)}, {1: of("float16")}),
        Node("QuantizeLinear", [[2], []], {"opset": 21}, {1: of("float16")}, {0: of("int32", 2)}),
        Node("DequantizeLinear", [of("uint8", 2), []], {"opset": 13}, {1: of("float16")}),
        Node(
            "DequantizeLinear",
            [of("uint8", 2), []],
            {"opset": 23, "output_dtype": 1},
            {1: of("int64")},
            {"output_dtype": 7, "run": False},
        ),
        Node("Attention", [[1, 3, 4], [4, 12], [12]], TWO_HEADS, {1: of("int64", 4, 12)}),
        Node("GroupQueryAttention", GROUPED, {"kv_num_heads": 1, "outputs": 3, **TWO_HEADS}, {5: np.float32([1])}),
        Node("QLinearSigmoid", [of("uint8", 2), [], BYTE, [], BYTE], MICROSOFT, {1: BYTE}, {2: []}),
    ]
)
