"""The checks of ranks, dtypes and attributes in `com.microsoft` and `ai.onnx.ml`."""

from tests.dialects.onnx.oracle import np, onnx
from tests.dialects.onnx.refusals import MICROSOFT, ML, Node, ints, of, refuse_all

SPEC = {"run": False}
BYTE, TWO_HEADS = of("uint8"), {"num_heads": 2, **MICROSOFT}
IDS, PACKED = of("int32", 1, 3), {"K": 16, "N": 2, "block_size": 16, **MICROSOFT}
GROUPED = [[1, 2, 32], [1, 2, 16], [1, 2, 16], None, None, np.int32([1]), np.int32(2)]
STUMP = dict(
    nodes_featureids=[0],
    nodes_modes=onnx.numpy_helper.from_array(np.uint8([0])),
    nodes_splits=onnx.numpy_helper.from_array(np.float32([0])),
    leaf_weights=onnx.numpy_helper.from_array(np.float32([1, 2])),
    leaf_targetids=[0, 0],
    nodes_truenodeids=[0],
    nodes_falsenodeids=[1],
    nodes_trueleafs=[1],
    nodes_falseleafs=[1],
    tree_roots=[0],
    n_targets=1,
)

ATTENTION = [
    Node(
        "Attention",
        [[1, 3, 4], [4, 12], [12], of("int32", 1)],
        TWO_HEADS,
        {2: [11]},
        {3: of("int64", 1)},
        {3: of("int32"), "says": "must have rank"},
    ),
    Node(
        "Attention",
        [[1, 3, 4], [4, 12], [12], None, [2, 1, 2, 1, 2]],
        {"outputs": 2, **TWO_HEADS},
        {1: [4, 16], 2: [16], "qkv_hidden_sizes": [4, 4, 8]},
    ),
    Node(
        "QAttention",
        [of("uint8", 1, 3, 4), of("uint8", 4, 12), [12], [], [], None, BYTE],
        TWO_HEADS,
        {3: [2]},
        {6: of("uint8", 2)},
    ),
    Node(
        "MultiHeadAttention",
        [[1, 3, 4]] * 3,
        TWO_HEADS,
        {6: [1, 2, 1, 2]},
        {1: [3, 4], 2: [3, 4], "says": "must have rank"},
    ),
    Node(
        "GroupQueryAttention",
        GROUPED,
        {"kv_num_heads": 1, "outputs": 3, **TWO_HEADS},
        {2: None},
        {"kv_num_heads": 3, 1: [1, 2, 48], 2: [1, 2, 48]},
        {5: np.int32([1, 1])},
        {5: np.int32([2])},
        {11: [3]},
        {"do_rotary": 1},
    ),
    Node(
        "GroupQueryAttention",
        [*GROUPED, [4, 8], [4, 8], np.array([[2, 9]])],
        {"kv_num_heads": 1, "do_rotary": 1, "outputs": 3, **TWO_HEADS},
        {8: [4, 16]},
        {7: [4, 16], 8: [4, 16]},
        {9: np.array([[0]])},
        {9: np.array([[3, 0]])},
    ),
    Node(
        "GroupQueryAttention",
        [*GROUPED[:3], [1, 1, 1, 16], [1, 1, 1, 16], np.int32([2]), np.int32(3), [4, 8], [4, 8], np.array([[3, 0]])],
        {"kv_num_heads": 1, "do_rotary": 1, "outputs": 3, **TWO_HEADS},
        {9: np.array([[0, 4]])},
    ),
    Node(
        "RotaryEmbedding",
        [[1, 2, 8], ints(0), [4, 2], [4, 2]],
        MICROSOFT,
        {0: [2, 8]},
        {3: [3, 2]},
        {2: [4, 3], 3: [4, 3]},
        {1: np.int32([0])},
        {1: ints(0, 0)},
    ),
]
FUSIONS = [
    Node("BiasGelu", [[1], [1]], MICROSOFT, {0: [], 1: []}),
    Node(
        "SkipLayerNormalization",
        [[1, 2, 4], [1, 2, 4], [4]],
        MICROSOFT,
        {0: [1, 1, 2, 4]},
        {1: [4], "says": "must have rank"},
    ),
    Node(
        "EmbedLayerNormalization",
        [IDS, IDS, [5, 4], [3, 4], [2, 4], [4], [4]],
        {"outputs": 2, **MICROSOFT},
        {4: None, **SPEC},
        {1: of("int32", 1, 2)},
        {3: [3, 5]},
        {5: [5]},
        {0: of("int64", 1, 3)},
    ),
    Node("FusedMatMul", [[2, 2, 2]] * 2, {"transBatchA": 1, **MICROSOFT}, {0: [2, 2], 1: [2, 2]}, {1: [2, 2]}),
]
QUANTIZED = [
    Node(
        "QLinearAdd",
        [of("uint8", 2), [], BYTE] * 2 + [[], BYTE],
        MICROSOFT,
        {1: [2]},
        {3: None},
        dict.fromkeys((0, 3), of("int32")),
    ),
    Node(
        "QLinearGlobalAveragePool",
        [of("uint8", 1, 2, 2), [], BYTE, [], BYTE],
        MICROSOFT,
        {0: of("uint8", 2), "channels_last": 1, "says": "at least 3, but is [2]"},
    ),
    Node(
        "DynamicQuantizeLSTM",
        [[1, 1, 1], *[of("uint8", 1, 1, 4)] * 2, *[None] * 5, *[[1, 4], np.uint8([[2, 2, 2, 2]])] * 2],
        {"hidden_size": 1, **MICROSOFT},
        {11: np.uint8([[2, 2, 2, 3]])},
        {**dict.fromkeys((1, 2), of("int8", 1, 1, 4)), **dict.fromkeys((9, 11), np.int8([[2, 2, 2, 2]]))},
        {"clip": 0.0},
    ),
    Node("DynamicQuantizeMatMul", [[1, 2], of("uint8", 2, 3), [], None, [3]], MICROSOFT, {1: [2, 3]}, {4: [2]}),
    Node(
        "MatMulNBits",
        [[1, 16], of("uint8", 2, 1, 8), [2]],
        PACKED,
        {"block_size": 0},
        {1: of("uint8", 2, 1, 4)},
        {2: [1, 2]},
        {3: of("uint8", 1, 2)},
        {4: np.ones(16, np.int32)},
        {5: [3]},
    ),
    Node(
        "MatMulBnb4",
        [[1, 16], of("uint8", 16), [2]],
        {"quant_type": 1, **PACKED},
        {"block_size": 0, **SPEC},
        {2: [1], **SPEC},
    ),
    Node(
        "GatherBlockQuantized",
        [of("uint8", 2, 8), ints(0), [2, 1]],
        {"block_size": 16, **MICROSOFT},
        {"block_size": -16, "says": "a power of two"},
        {1: np.uint8([0])},
    ),
]
CLASSICAL = [
    Node("Normalizer", [[2]], {"norm": "L1", **ML}, {0: [1, 1, 2]}, {0: of("bool", 2)}),
    Node("ArrayFeatureExtractor", [[2], ints(0)], ML, {0: []}, {1: np.int32([0])}),
    Node("Binarizer", [[2]], ML, {0: of("bool", 2)}),
    Node("Scaler", [[2]], {"offset": [0.0], "scale": [1.0], **ML}, {0: []}, {0: of("bool", 2)}),
    Node("CategoryMapper", [of("int64", 2)], {"cats_int64s": [0], "cats_strings": ["a"], **ML}, {0: [2]}),
    Node("FeatureVectorizer", [[1, 2]], {"inputdimensions": [2], **ML}, {"inputdimensions": [2, 2]}),
    Node(
        "LinearClassifier",
        [[1, 1]],
        {"coefficients": [1.0], "intercepts": [0.0], "classlabels_ints": [0, 1], "outputs": 2, **ML},
        {"intercepts": None, "says": "intercepts"},
    ),
    Node("TreeEnsemble", [[1, 1]], STUMP | ML, {0: of("int32", 1, 1)}),
]

test_refused = refuse_all([*ATTENTION, *FUSIONS, *QUANTIZED, *CLASSICAL])
