"""A valid node of each op that neither ONNX's node tests nor the refusal tests have one of, for the sweep."""

from tests.dialects.onnx.oracle import np
from tests.dialects.onnx.refusals import MICROSOFT, ML, Node, ints, of

NCHWC = {"domain": "com.microsoft.nchwc"}
SCALE, BYTE = np.float32(1), np.uint8(0)
BYTES, BYTE_IMAGE, BLOCKED = [of("uint8", 2, 2), SCALE, BYTE], [of("uint8", 1, 1, 2, 2), SCALE, BYTE], [1, 16, 2, 2]
SEQUENCE, WINDOW = (np.float32([1]), np.float32([2])), {"kernel_shape": [1, 1]}
LEAF = {f"nodes_{name}": [0] for name in ("treeids", "nodeids", "featureids", "truenodeids", "falsenodeids")}
LEAF |= {"nodes_modes": ["LEAF"], "nodes_values": [0.0], **ML}
LINEAR = {"kernel_params": [0.0, 0.0, 0.0], "rho": [0.0], **ML}


def leaf(prefix):
    return {f"{prefix}_{name}": [0] for name in ("treeids", "nodeids", "ids")} | {f"{prefix}_weights": [1.0]} | LEAF


NODES = [
    Node("ConcatFromSequence", [SEQUENCE], {"axis": 0}),
    Node("Optional", [[2]], {}),
    Node("RandomUniform", [], {"shape": [2]}),
    Node("RandomUniformLike", [[2]], {}),
    Node("SequenceAt", [SEQUENCE, np.int64(0)], {}),
    Node("SequenceConstruct", [[2], [2]], {}),
    Node("SequenceEmpty", [], {}),
    Node("SequenceErase", [SEQUENCE, np.int64(0)], {}),
    Node("SequenceLength", [SEQUENCE], {}),
    Node("SimplifiedLayerNormalization", [[2, 2], [2]], {}),
    Node("Imputer", [[1, 2]], {"imputed_value_floats": [0.0], **ML}),
    Node("LinearRegressor", [[1, 2]], {"coefficients": [1.0, 1.0], **ML}),
    Node("OneHotEncoder", [ints(0)], {"cats_int64s": [0, 1], **ML}),
    Node("SVMClassifier", [[1, 1]], {"coefficients": [1.0, 1.0], "classlabels_ints": [0, 1], "outputs": 2, **LINEAR}),
    Node("SVMRegressor", [[1, 2]], {"coefficients": [1.0, 1.0], "n_supports": 0, **LINEAR}),
    Node("TreeEnsembleClassifier", [[1, 2]], {"classlabels_int64s": [0, 1], "outputs": 2, **leaf("class")}),
    Node("TreeEnsembleRegressor", [[1, 2]], {"n_targets": 1, **leaf("target")}),
    Node("ZipMap", [[1, 2]], {"classlabels_int64s": [0, 1], **ML}),
    Node("DequantizeLinear", BYTES, MICROSOFT),
    Node("QuantizeLinear", [[2], SCALE, BYTE], MICROSOFT),
    Node("FastGelu", [[2, 2], [2]], MICROSOFT),
    Node("Gelu", [[2]], MICROSOFT),
    Node("QuickGelu", [[2]], MICROSOFT),
    Node("FusedConv", [[1, 1, 2, 2], [1, 1, 1, 1]], {"activation": "Relu", **MICROSOFT}),
    Node("FusedGemm", [[2, 2], [2, 2], [2]], {"activation": "Relu", **MICROSOFT}),
    Node("TransposeMatMul", [[2, 2], [2, 2]], MICROSOFT),
    Node("MatMulIntegerToFloat", [BYTES[0], BYTES[0], SCALE, SCALE, BYTE, BYTE], MICROSOFT),
    Node("NhwcMaxPool", BYTE_IMAGE[:1], WINDOW | MICROSOFT),
    Node("QGemm", BYTES * 2, MICROSOFT),
    Node("QLinearAveragePool", [*BYTE_IMAGE, SCALE, BYTE], WINDOW | MICROSOFT),
    Node("QLinearConcat", [SCALE, BYTE, *BYTES * 2], {"axis": 0, **MICROSOFT}),
    Node("QLinearConv", [*BYTE_IMAGE * 2, SCALE, BYTE], MICROSOFT),
    Node("QLinearLeakyRelu", [*BYTES, SCALE, BYTE], MICROSOFT),
    Node("QLinearMul", [*BYTES * 2, SCALE, BYTE], MICROSOFT),
    Node("QLinearSoftmax", [*BYTES, SCALE, BYTE], {"opset_": 13, **MICROSOFT}),
    Node("QLinearWhere", [of("bool", 2, 2), *BYTES * 2, SCALE, BYTE], MICROSOFT),
    Node("SkipSimplifiedLayerNormalization", [[1, 2, 2], [1, 2, 2], [2]], MICROSOFT),
    Node("AveragePool", [BLOCKED], WINDOW | NCHWC),
    Node("MaxPool", [BLOCKED], WINDOW | NCHWC),
    Node("GlobalAveragePool", [BLOCKED], NCHWC),
    Node("GlobalMaxPool", [BLOCKED], NCHWC),
    Node("Conv", [BLOCKED, [16, 16, 1, 1]], NCHWC),
    Node("ReorderInput", [BLOCKED], NCHWC),
    Node("ReorderOutput", [BLOCKED], {"channels": 16, **NCHWC}),
    Node("Upsample", [BLOCKED], {"scales": [1, 1, 2, 2], **NCHWC}),
]
