"""The table of the inputs' dtypes, against the signatures that `onnx` and ONNX Runtime publish."""

from shapez3.graph.dtypes import DType
from shapez3.graph.tensor import Tensor
from shapez3.onnx.input_types import require_input_types
from shapez3.onnx.proto import DTYPES
from tests.onnx.oracle import np, onnx, ort
from tests.onnx.refusals import MICROSOFT, Node, ints, of, refuse_all
from tests.onnx.test_coverage import schemas
from tests.onnx.test_refusals_in_other_domains import BYTE, GROUPED, TWO_HEADS
from tests.ops.harness import verdict_at, walked

BY_NAME = {f"tensor({onnx.TensorProto.DataType.Name(code).lower()})": dtype for code, dtype in DTYPES.items()}


def takes(domain, op, opset, place, dtype):
    inputs = [*[None] * place, Tensor([1], dtype)]
    return verdict_at(walked(lambda: require_input_types(domain, op, opset, inputs)))[0] == "valid"


def test_no_dtype_of_a_signature_is_refused():
    fused = [each for each in ort.capi._pybind_state.get_all_operator_schema() if each.domain == MICROSOFT["domain"]]
    newest = {(op, schema.since_version): (op, opset, schema) for op, opset, schema in schemas()}
    assert fused
    for op, opset, schema in (*newest.values(), *((each.name, 1, each) for each in fused)):
        for place, each in enumerate(schema.inputs):
            for name in set(each.types) & BY_NAME.keys():
                assert takes(schema.domain, op, opset, place, BY_NAME[name]), (op, opset, place, name)


def test_an_input_that_is_only_int64_takes_no_int32():
    for op, opset, schema in schemas():
        for place, each in enumerate(schema.inputs):
            if set(each.types) == {"tensor(int64)"}:
                assert not takes("", op, opset, place, DType.I32), (op, opset, place)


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
