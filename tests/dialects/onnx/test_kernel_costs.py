import pytest

from shapez3.analysis.session import Session
from shapez3.trace.clock import Clock
from tests.dialects.onnx.oracle import Input, model_of, np, one_node
from tests.dialects.onnx.programs import program_of

SIGNAL = [2, 16, 4, 1]
CASES = [
    ("MatMul", [[2, 3], [3, 4]], {}, 48),
    ("MatMul", [[5, 2, 3], [3]], {}, 60),
    ("Gemm", [[3, 2], [4, 3], [4]], {"transA": 1, "transB": 1}, 48 + 8),
    ("Einsum", [[5, 2, 3], [3, 4]], {"equation": "bij,jk->bik"}, 5 * 48),
    ("MatMulInteger", [Input([2, 3], "uint8"), Input([3, 4], "uint8")], {}, 48),
    ("Conv", [[1, 3, 28, 28], [16, 3, 3, 3]], {"strides": [2, 2], "pads": [1] * 4}, 169_344),
    ("Conv", [[1, 4, 5], [6, 2, 3], [6]], {"group": 2}, 2 * 18 * 2 * 3 + 18),
    ("ConvTranspose", [[1, 4, 5], [4, 3, 2]], {"strides": [2]}, 2 * 20 * 3 * 2),
    ("MaxPool", [[1, 2, 6]], {"kernel_shape": [2]}, 12),
    ("Softmax", [[2, 3]], {}, 30),
    ("LayerNormalization", [[2, 3], [3]], {}, 42),
    ("LSTM", [[5, 2, 3], [1, 16, 3], [1, 16, 4]], {"hidden_size": 4}, 5 * 8 * 2 * (3 + 4) * 4),
    ("Attention", [[2, 4, 3, 8], [2, 2, 5, 8], [2, 2, 5, 6]], {}, 2 * 2 * 4 * 3 * 5 * (8 + 6)),
    ("DFT", [SIGNAL], {}, 5 * 128 * 2),
    ("DFT", [SIGNAL, None, np.int64(1)], {"onesided": 1}, 5 * 128 * 4),
    ("DFT", [SIGNAL, np.int64(8)], {"onesided": 1}, 5 * 256 * 3),
    ("STFT", [[1, 16, 1], np.int64(8), [8]], {}, 5 * 16 * 3),
    ("STFT", [[1, 9, 1], np.int64(8), [9]], {}, 5 * 9 * 4),
    ("DepthToSpace", [[1, 4, 2, 2]], {"blocksize": 2}, 0),
]


@pytest.mark.parametrize(("op", "inputs", "attributes", "flops"), CASES, ids=[each[0] for each in CASES])
def test_flops(op, inputs, attributes, flops):
    session = Session(program_of(model_of(*one_node(op, inputs, **attributes), opset=23)), Clock())
    assert [each.flops() for each in session.graph.paths[0].nodes if each.op == op] == [flops]
