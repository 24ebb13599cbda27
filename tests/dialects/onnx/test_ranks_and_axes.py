"""Operands of the wrong rank or length, and axes that do not exist: the checks that rules leave to shared helpers."""

from tests.dialects.onnx.oracle import np
from tests.dialects.onnx.refusals import Node, ints, of, refuse_all

SPEC = {"run": False}
NEWEST = {"opset": 29, **SPEC}
IMAGE, HEADS, ONE, ZERO = [1, 4, 4, 4], [1, 2, 3, 4], np.int64(1), np.int64(0)

AXES = [
    Node("Split", [[4]], {"opset": 11, "outputs": 2}, {"axis": 1}),
    Node("Split", [[4]], {"outputs": 2, "num_outputs": 2}, {"axis": 1}),
    Node("Pad", [[3], ints(1, 1), None, ints(0)], {}, {3: ints(1)}, {2: [2]}, {3: np.array([[0]])}),
    Node("GatherElements", [[3], ints(0)], {}, {"axis": 1}),
    Node("OneHot", [ints(0), np.int64(3), [2]], {}, {"axis": 2}, {1: ints(3, 3)}),
    Node("LayerNormalization", [[2], [2]], {}, {"axis": 1}, {1: [3]}),
    Node("ArgMax", [[2]], {}, {"axis": 1}),
    Node("TopK", [[3], ints(2)], {"outputs": 2}, {"axis": 1}),
    Node("Compress", [[2], of("bool", 2)], {"axis": 0}, {"axis": 1}),
    Node("Unique", [[2]], {"axis": 0}, {"axis": 1}),
    Node("SplitToSequence", [[4]], {}, {"axis": 1}),
    Node("QuantizeLinear", [[2, 3], [3], of("uint8", 3)], {}, {"axis": 3}),
    Node("Resize", [[2, 2], None, None, ints(4)], {"axes": [0]}, {"axes": [2]}, {3: ints(4, 4)}),
    Node("CenterCropPad", [[3], ints(2)], {"axes": [0]}, {"axes": [1]}),
    Node("DFT", [[1, 4, 1], np.int64(4), ONE], {}, {2: np.int64(4)}, {1: ints(4, 4)}, {2: ints(1, 1)}),
    Node("TensorScatter", [[2, 3, 4], [2, 3, 4]], {"opset": 24}, {"axis": 4}, {1: [2, 3]}),
    Node("Pack", [of("uint8", 8)], {"bits": 4, **NEWEST}, {"axis": 1}),
    Node("Unpack", [of("uint8", 0), ZERO], {"bits": 4, **NEWEST}, {"axis": 1}, {1: ints(0, 0)}),
]
RANKS = [
    Node("Multinomial", [[1, 2]], {}, {0: [2]}),
    Node("SpaceToDepth", [IMAGE], {"blocksize": 2}, {0: [4, 4, 4]}),
    Node("GridSample", [IMAGE, [1, 2, 2, 2]], {}, {1: [1, 2, 2]}),
    Node("AffineGrid", [[1, 2, 3], ints(1, 1, 2, 2)], {}, {1: np.array([[1, 1, 2, 2]])}),
    Node("RoiAlign", [IMAGE, [1, 4], ints(0)], {}, {1: [4]}),
    Node("MaxRoiPool", [IMAGE, np.zeros((1, 5), np.float32)], {"pooled_shape": [1, 1]}, {1: np.zeros(5, np.float32)}),
    Node("NonMaxSuppression", [[1, 2, 4], [1, 1, 2]], {}, {1: [1, 2]}),
    Node("ImageDecoder", [of("uint8", 99)], SPEC, {0: of("uint8", 1, 99)}),
    Node("RNN", [[2, 1, 3], [1, 2, 3], [1, 2, 2]], {"hidden_size": 2}, {0: [2, 3]}, {1: [2, 3]}),
    Node(
        "Col2Im",
        [[1, 1, 4], ints(2, 2), ints(1, 1)],
        {},
        {0: [1, 4]},
        {1: np.array([[2, 2]])},
        {2: ints(1)},
        {"strides": [1]},
    ),
    Node(
        "ConvTranspose",
        [[1, 2, 3], [2, 2, 1]],
        {},
        {"strides": [1, 1]},
        {"output_padding": [0, 0]},
        {"output_shape": [3, 3]},
    ),
    Node(
        "MaxUnpool",
        [[1, 1, 1], np.array([[[0]]]), ints(1, 1, 2)],
        {"kernel_shape": [2]},
        {"kernel_shape": [2, 2]},
        {"strides": [1, 1]},
        {2: ints(1, 2)},
    ),
    Node("STFT", [[1, 4, 1], ONE, [2], np.int64(2)], {}, {2: [2, 1]}, {1: ints(1, 1)}, {3: ints(2, 2)}),
    Node("Attention", [HEADS] * 3 + [None, HEADS, HEADS], {"opset": 24, "outputs": 3}, {4: [1, 3, 8]}),
    Node("RotaryEmbedding", [HEADS, [5, 2], [5, 2], np.array([[0, 1, 2]])], {"opset": 23}, {1: [5, 2, 1]}),
    Node("Gemm", [[2], [2, 2]], NEWEST, {1: [2]}),
    Node("GroupedMatMul", [[1, 2], [3, 2, 4], np.array([[0]])], NEWEST, {0: [2]}, {2: ints(0)}),
    Node("CausalConvWithState", [[1, 2, 5], [2, 1, 3]], {"outputs": 2, **NEWEST}, {0: [2, 5]}),
    Node(
        "LinearAttention",
        [[1, 3, 4]] * 3 + [None, [1, 3, 2]],
        {"outputs": 2, "q_num_heads": 2, "kv_num_heads": 2, "update_rule": "gated", **NEWEST},
        {0: [3, 4]},
        {2: [3, 4]},
        {4: [3, 2]},
    ),
]
LISTS_AND_SCALARS = [
    Node("Trilu", [[2, 2], ZERO], {}, {1: ints(0, 0)}),
    Node("Range", [ZERO, np.int64(3), ONE], {}, {1: ints(3, 3)}),
    Node("ConstantOfShape", [ints(2)], {}, {0: ints(-2)}),
    Node("HannWindow", [np.int64(4)], {}, {0: ints(4, 4)}),
    Node("Reshape", [[2, 3], ints(3, 2)], {}, {1: np.array([[3, 2]])}),
    Node(
        "Slice",
        [[3], ints(0), ints(2), ints(0), ints(1)],
        {},
        {1: np.array([[0]])},
        {2: np.array([[2]])},
        {4: np.array([[1]])},
    ),
    Node("Tile", [[2], ints(2)], {}, {1: np.array([[2]])}),
    Node("Squeeze", [[1, 2], ints(0)], {}, {1: np.array([[0]])}),
    Node("Unsqueeze", [[2], ints(0)], {}, {1: np.array([[0]])}),
    Node("Einsum", [[2], [2]], {"equation": "i,i->"}, {1: [3]}),
]

test_refused = refuse_all([*AXES, *RANKS, *LISTS_AND_SCALARS])
