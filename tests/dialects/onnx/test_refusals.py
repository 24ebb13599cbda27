"""The checks of ranks, dtypes and attributes in the default domain, which no sweep over sizes makes fail."""

import pytest

from shapez3.analysis.check import check
from tests.control.test_onnx_control import checked, for_loop, graph, if_
from tests.dialects.onnx.oracle import agree, mixed, model_of, node, np
from tests.dialects.onnx.programs import program_of
from tests.dialects.onnx.refusals import Node, ints, of, refuse_all

SPEC = {"run": False}
BYTE, TEXT, IMAGE, HEADS = of("uint8"), of("object", 2), [1, 4, 4, 4], [1, 2, 3, 4]
QUANTIZED = [[], BYTE]  # a scale and a zero point

ELEMENTWISE = [
    Node("Pow", [[2], [2]], {}, {0: of("uint8", 2)}),
    Node("Max", [[2]], {}, {0: of("bool", 2)}),
    Node("Clip", [[2]], {"opset": 10}, {0: of("int32", 2)}),
    Node("Less", [[2], [2]], {}, {0: of("bool", 2), 1: of("bool", 2)}),
    Node("Cast", [[2]], {"to": 11}, {"to": 14}),
    Node("Softmax", [[2]], {}, {0: of("int32", 2)}),
    Node("Dropout", [[2], [], of("bool")], {}, {0: of("int32", 2)}, {2: of("bool", 2)}, {2: of("int32")}),
    Node("GeGLU", [[2], [2]], {"opset": 29, **SPEC}, {"approximate": "erf"}),
    Node("ReduceSum", [[2], ints(0)], {}, {0: of("bool", 2)}, {1: np.array([[0]])}),
    Node("ArgMax", [[2]], {}, {0: of("bool", 2)}),
    Node("CumSum", [[2], np.int64(0)], {}, {0: of("bool", 2)}, {1: ints(0, 0)}, {1: np.array([[0]])}),
    Node("TopK", [[3], ints(2)], {"outputs": 2}, {0: of("bool", 3)}, {1: np.int64(2)}),
    Node("Compress", [[2], of("bool", 2)], {}, {1: of("int32", 2)}, {1: of("bool", 2, 1), **SPEC}),
]
SOURCES = [
    Node("RandomNormal", [], {"shape": [2]}, {"dtype": 6, **SPEC}),
    Node("RandomNormalLike", [[2]], {}, {"dtype": 6, **SPEC}),
    Node("Multinomial", [[1, 2]], {}, {"sample_size": 0}, {"dtype": 1}),
    Node(
        "Range",
        [np.float32(0), np.float32(3), np.float32(1)],
        {},
        {2: np.float32(0)},
        dict.fromkeys(range(3), np.uint8(1)),
    ),
    Node("ConstantOfShape", [ints(2)], {}, {0: np.array([[2]]), **SPEC}, {0: np.uint8([2])}),
]
MOVEMENT = [
    Node("Split", [[4]], {"opset": 11, "outputs": 2}, {0: [5], "says": "equal pieces"}),
    Node("Split", [[7]], {"outputs": 4, "num_outputs": 4}, {0: [5], "says": "fewer than"}),
    Node("Slice", [[3], ints(0), ints(2), ints(0)], {}, {0: [], 1: ints(), 2: ints(), 3: None}, {3: np.int64(0)}),
    Node("Pad", [[3], ints(1, 1)], {}, {0: [], 1: ints()}),
    Node("GatherElements", [[3], ints(0)], {}, {1: np.uint8([0])}),
    Node(
        "GatherND",
        [[3, 2], ints(0)],
        {},
        {1: np.uint8([0])},
        {0: [], 1: ints()},
        {1: np.int64(0)},
        {"batch_dims": -1, "says": "negative"},
    ),
    Node("GatherND", [[3, 2], np.int32([0])], {"opset": 29, **SPEC}, {1: np.uint8([0])}),
    Node("OneHot", [ints(0), np.int64(3), [2]], {}, {0: of("bool", 1)}, {1: np.bool_(True)}, {2: [2, 1]}),
    Node("ReverseSequence", [[2, 2], ints(1, 1)], {}, {"batch_axis": 0}, {0: [2]}, {1: np.int32([1, 1])}),
    Node("DepthToSpace", [IMAGE], {"blocksize": 2}, {"mode": "RDC"}, {"blocksize": -2}),
    Node("SpaceToDepth", [IMAGE], {"blocksize": 2}, {"mode": "RDC"}, {"blocksize": -2}),
    Node("CenterCropPad", [[3], ints(2)], {}, {1: np.uint8([2])}, {1: ints(-1), **SPEC}),
    Node(
        "TensorScatter",
        [[2, 3, 4], [2, 3, 4], ints(0, 0)],
        {"opset": 24},
        {"mode": "ring"},
        {"axis": 0},
        {2: np.int32([0, 0])},
    ),
    Node(
        "SplitToSequence",
        [[4], np.int64(2)],
        {},
        {1: np.int64(-1)},
        {1: np.array([[2, 2]]), **SPEC},
        {1: ints(5, -1)},
        {1: np.float32(2), "says": "must be one of i32, i64"},
    ),
]
PRODUCTS = [
    Node("MatMul", [[2], [2]], {}, {0: of("int8", 2), 1: of("int8", 2)}),
    Node("Gemm", [[2, 2], [2, 2]], {}, {0: of("int8", 2, 2), 1: of("int8", 2, 2)}),
    Node("Gemm", [[2], [2, 2]], {"opset": 29, **SPEC}, {0: of("int8", 2), 1: of("int8", 2, 2)}),
    Node("Einsum", [[2]], {"equation": "i->"}, {0: of("bool", 2)}),
    Node(
        "GroupedMatMul",
        [[1, 2], [3, 2, 4], np.array([[0]]), [3, 4]],
        {"opset": 29, **SPEC},
        {2: np.uint8([[0]])},
        {3: [3, 5]},
    ),
    Node(
        "Conv",
        [[1, 2, 3], [2, 2, 1]],
        {},
        {0: [1, 2], 1: [2, 2]},
        {"group": -1, "says": "must be positive"},
        {"auto_pad": "SAME"},
        {"strides": [-1], "auto_pad": "SAME_UPPER"},
    ),
    Node(
        "DeformConv",
        [[1, 2, 1, 1], [1, 2, 1, 1], [1, 2, 1, 1]],
        {},
        {"offset_group": -1, "says": "must be positive"},
        {"offset_group": 3, 2: [1, 6, 1, 1]},
    ),
    Node("Col2Im", [[1, 1, 4], ints(2, 2), ints(1, 1)], {}, {1: ints(0, 2), "pads": [1, 0, 1, 0]}),
    Node(
        "RNN",
        [[2, 1, 3], [1, 2, 3], [1, 2, 2], None, np.int32([2])],
        {"hidden_size": 2},
        {"direction": "both"},
        {4: ints(2)},
    ),
    Node("RNN", [[2, 1, 3], [1, 0, 3], [1, 0, 0]], {"hidden_size": 0}),
    Node("GRU", [[2, 1, 3], [1, 3, 3], [1, 3, 1]], {"hidden_size": 1}, {"hidden_size": 0, 1: [1, 0, 3], 2: [1, 0, 0]}),
]
QUANTIZATION = [
    Node("MatMulInteger", [of("uint8", 2), of("uint8", 2), BYTE], {}, {0: [2], 2: None}, {1: [2]}, {2: of("uint8", 3)}),
    Node(
        "QLinearMatMul",
        [of("uint8", 2, 2), *QUANTIZED] * 2 + QUANTIZED,
        {},
        {7: of("int32")},
        {6: [2]},
        {7: of("uint8", 2)},
    ),
    Node("ConvInteger", [of("uint8", 1, 1, 2)] * 2, {}, {0: [1, 1, 2]}, {1: [1, 1, 2]}),
    Node(
        "QLinearConv",
        [of("uint8", 1, 1, 2), *QUANTIZED] * 2 + QUANTIZED,
        {},
        dict.fromkeys((1, 4, 6), of("float64")),
        {1: [2]},
        {6: [2]},
        {7: of("uint8", 2)},
        {8: [1]},
        {7: of("int32")},
    ),
    Node(
        "QuantizeLinear",
        [[2, 3], *QUANTIZED],
        {},
        {0: of("int64", 2, 3)},
        {2: of("int64")},
        {1: [3]},
        {1: [3, 1], 2: None},
        {"block_size": -1, "says": "negative"},
    ),
    Node("DequantizeLinear", [of("uint8", 2), []], {}, {0: [2]}, {1: of("int32")}),
    Node("DynamicQuantizeLinear", [[2]], {"outputs": 3}, {0: of("float64", 2)}),
    Node("Pack", [of("uint8", 8)], {"bits": 4, "opset": 29, **SPEC}, {0: [8]}, {"output_type": 1}),
    Node("Unpack", [of("uint8", 0), np.int64(0)], {"bits": 4, "opset": 29, **SPEC}, {1: np.int64(-1)}),
    Node(
        "DequantizePacked",
        [of("uint8", 18)],
        {"format": "gguf:q4_0", "shape": [32], "opset": 29, **SPEC},
        {0: [18]},
        {"format": "gguf:q9"},
        {"shape": [-1, -32]},
        {"output_dtype": 6},
    ),
]
NORMS = [
    Node("BatchNormalization", [[1]] * 5, {}, {0: []}),
    Node("InstanceNormalization", [[1, 2, 3], [2], [2]], {}, {2: [3]}),
    Node("GroupNormalization", [[1, 2, 3], [2], [2]], {"num_groups": 2}, {0: [2]}, {"num_groups": -2}),
    Node("LpNormalization", [[2]], {}, {"p": 3}),
    Node("LRN", [IMAGE], {"size": 3}, {0: [1, 4]}, {"size": -1}),
    Node(
        "NegativeLogLikelihoodLoss", [[1, 2], ints(0)], {}, {"reduction": "max", **SPEC}, {0: [2]}, {1: np.uint8([0])}
    ),
]
SIGNALS = [
    Node("MaxPool", [[1, 1, 2]], {"kernel_shape": [1]}, {0: of("int32", 1, 1, 2)}),
    Node(
        "MaxUnpool",
        [[1, 1, 1], np.array([[[0]]]), ints(1, 1, 2)],
        {"kernel_shape": [2]},
        {1: np.int32([[[0]]])},
        {2: ints(-1, -1, 2)},
    ),
    Node(
        "Resize",
        [[2], None, np.float32([2])],
        {},
        {"mode": "area"},
        {2: np.float64([2])},
        {2: np.float32([2, 2])},
        {0: [], 2: None, 3: ints(), "says": "must have rank"},
    ),
    Node("Resize", [[2], None, None, ints(4)], {}, {"keep_aspect_ratio_policy": "fit"}),
    Node(
        "Resize",
        [[2], None, None, ints(4)],
        {"coordinate_transformation_mode": "tf_crop_and_resize"},
        {1: np.float32([0])},
    ),
    Node("DFT", [[1, 4, 1]], {}, {0: [1], "says": "must have rank"}),
    Node("STFT", [[1, 4, 1], np.int64(1), [2]], {}, {0: [1, 4, 1, 1]}),
    Node(
        "GridSample", [IMAGE, [1, 2, 2, 2]], {}, {"mode": "bilinear"}, {"padding_mode": "wrap"}, {0: [1, 4], 1: [1, 0]}
    ),
    Node("AffineGrid", [[1, 2, 3], ints(1, 1, 2, 2)], {}, {0: [1, 1, 2], 1: ints(1, 1, 2)}, {1: ints(1, 1, -2, 2)}),
    Node(
        "RoiAlign",
        [IMAGE, [1, 4], ints(0)],
        {},
        {"mode": "min"},
        {"sampling_ratio": -1},
        {"output_height": -1},
        {2: np.int32([0])},
    ),
    Node("MaxRoiPool", [IMAGE, np.zeros((1, 5), np.float32)], {"pooled_shape": [1, 1]}, {"pooled_shape": [1, 0]}),
    Node(
        "NonMaxSuppression",
        [[1, 2, 4], [1, 1, 2], ints(1), np.float32([0.5]), [1]],
        {},
        {"center_point_box": 2},
        {0: of("float64", 1, 2, 4), 1: of("float64", 1, 1, 2), 3: None, 4: None},
        {4: [2], **SPEC},
    ),
    Node("ImageDecoder", [of("uint8", 99)], SPEC, {"pixel_format": "CMYK"}, {0: [99]}, {0: of("uint8", 0)}),
]
STRINGS = [
    Node("StringConcat", [TEXT, TEXT], {}, {0: [2], 1: [2]}),
    Node("RegexFullMatch", [TEXT], {"pattern": "a"}, {0: [2]}),
    Node("StringSplit", [TEXT], {"outputs": 2}, {0: [2]}),
    Node(
        "StringNormalizer",
        [TEXT],
        {"is_case_sensitive": 1, "locale": "C"},
        {0: [2]},
        {"case_change_action": "TITLE"},
        {0: of("object"), "says": "rank"},
    ),
    Node(
        "TfIdfVectorizer",
        [of("int64", 2)],
        dict(
            mode="TF",
            ngram_indexes=[0],
            ngram_counts=[0],
            pool_int64s=[1],
            min_gram_length=1,
            max_gram_length=1,
            max_skip_count=0,
        ),
        {0: [2]},
        {"mode": "BM25"},
        {"max_skip_count": -1},
        {0: of("int64", 1, 1, 2)},
    ),
]
ATTENTION = [
    Node(
        "Attention",
        [HEADS] * 3,
        {"opset": 24},
        {0: [1, 3, 8], "q_num_heads": 2},
        {"q_num_heads": 4},
        {3: [3]},
        dict.fromkeys(range(3), (3, 4)) | {"says": "must have rank"},
        dict.fromkeys((1, 2), (1, 0, 3, 4)) | {"says": "cannot share", **SPEC},
    ),
    Node("Attention", [[1, 3, 8]] * 3, {"opset": 24, "q_num_heads": 2, "kv_num_heads": 2}, {"q_num_heads": None}),
    Node("Attention", [HEADS] * 3 + [None, HEADS, HEADS], {"opset": 24, "outputs": 3}, {4: [1, 2, 3, 5]}, {6: ints(1)}),
    Node(
        "RotaryEmbedding",
        [HEADS, [5, 2], [5, 2], np.array([[0, 1, 2]])],
        {"opset": 23},
        {3: np.int32([[0, 1, 2]])},
        {3: np.array([[0, 1, 5]])},
        {2: [4, 2]},
    ),
    Node(
        "CausalConvWithState",
        [[1, 2, 5], [2, 1, 3], [2]],
        {"opset": 29, "outputs": 2, **SPEC},
        {"activation": "relu"},
        {"dilation": 0},
        {1: [3, 1, 3]},
        {2: [3]},
    ),
    Node(
        "LinearAttention",
        [[1, 3, 4]] * 3 + [None, [1, 3, 2]],
        {"opset": 29, "outputs": 2, "q_num_heads": 2, "kv_num_heads": 2, "update_rule": "gated", **SPEC},
        {"update_rule": "gated_sum"},
        {4: None},
        {4: [1, 4, 2]},
        {2: [1, 4, 4]},
        {0: [1, 3, 8], "q_num_heads": 4, "v_num_heads": 2},
    ),
]

test_refused = refuse_all(
    [*ELEMENTWISE, *SOURCES, *MOVEMENT, *PRODUCTS, *QUANTIZATION, *NORMS, *SIGNALS, *STRINGS, *ATTENTION]
)

CHOICE = if_("c", [node("Relu", "x", "a")], [node("Neg", "x", "b")])
SUMMING = graph("s:f a:f", "t:f", node("Add", "s a", "t"))
EMPTY = node("SequenceEmpty", "", "list")


@pytest.mark.parametrize(
    ("nodes", "inputs", "opset", "says"),
    [
        ([CHOICE], {"x": [2], "c": np.int64(1)}, 21, "must be bool"),
        ([CHOICE], {"x": [2], "c": np.array([True, True])}, 21, "one element"),
        ([node("Scan", "s0 x", "y", body=SUMMING, num_scan_inputs=1)], {"s0": [2], "x": [0, 2]}, 21, "nothing to scan"),
        ([node("Scan", "_ s0 x", "y", body=SUMMING, num_scan_inputs=1)], {"s0": [], "x": [1, 2]}, 8, "must have rank"),
        ([EMPTY, node("SequenceInsert", "list x", "y")], {"x": ints(1)}, 21, "cannot hold"),
        ([EMPTY, node("SequenceErase", "list", "y")], {}, 21, "nothing to erase"),
        ([EMPTY, node("ConcatFromSequence", "list", "y", axis=0)], {}, 21, "nothing to join"),
    ],
)
def test_a_fault_in_control_flow_or_a_sequence(nodes, inputs, opset, says):
    agree(nodes, inputs, opset=opset, valid=False)
    assert says in str(check(program_of(model_of(nodes, inputs, opset=opset))))


def test_a_loop_whose_rounds_give_different_dtypes():
    rounds = for_loop(
        "z", "last y", node("Cast", "s", "t", to=7), node("Identity", "s", "row"), takes="s", gives="t row"
    )
    result = checked(rounds, {"x": [2], "z": [1]})
    assert (result.verdict, "starts as f32, and becomes i64" in str(result)) == ("refuted", True)


def test_a_scale_that_is_computed_from_a_size_must_be_positive():
    nodes = [node("Shape", "z", "size"), node("Cast", "size", "scales", to=1), node("Resize", "x _ scales", "y")]
    mixed(agree(nodes, {"x": [2], "z": ["n"]}))
    assert checked(nodes, {"x": [2], "z": ["n"]}, n=(0, None)).counterexample == {"n": 0}
