"""Ops and forms that ONNX Runtime does not run, against what the spec says of them. The node tests have valid ones."""

import itertools

import pytest

from shapez3.analysis.check import check
from shapez3.analysis.session import Session
from shapez3.symbolic import evaluate
from shapez3.trace.clock import Clock
from tests.dialects.onnx.oracle import Input, model_of, np, one_node, verdict_at
from tests.dialects.onnx.programs import program_of


def program(op, inputs, opset=29, runtime="any", **attributes):
    return program_of(model_of(*one_node(op, inputs, **attributes), opset=opset), None, runtime, a=(0, 6), b=(0, 6))


def codes(*shape):
    return Input(list(shape), "uint8")


# The op, its inputs and attributes, and its first output's shape at `a` and `b`, or False where they are invalid.
CASES = [
    ("Gemm", [[2, "a", 3], ["b", 4], [4]], {"transA": 1}, lambda a, b: a == b and [2, 3, 4]),
    ("Gemm", [["a"], [4, 2], ["b"]], {"transA": 1, "transB": 1}, lambda a, b: a == 2 and b in (1, 4) and [4]),
    ("GeGLU", [["a", 2], ["b", 2]], {}, lambda a, b: a == b and [a, 2]),
    ("SwiGLU", [["a"], ["b"]], {}, lambda a, b: a == b and [a]),
    ("LogCumSumExp", [["a", "b"]], {"axis": -2}, lambda a, b: [a, b]),
    ("LogCumSumExp", [["a", "b"]], {"axis": 2}, lambda a, b: False),
    ("HammingWindow", [np.int64(0)], {}, lambda a, b: False),
    ("GroupedMatMul", [["a", 2], [3, "b", 5], Input([4, 2], "int64")], {}, lambda a, b: (a, b) == (4, 2) and [4, 2, 5]),
    ("GroupedMatMul", [[1, 2], ["a", "b", 2], np.array([[2]])], {"transB": 1}, lambda a, b: a > 2 and [1, 1, b]),
    ("Pack", [codes("a", "b")], {"bits": 3}, lambda a, b: [a, -(-3 * b // 8)]),
    ("Pack", [codes("a")], {"radix": 3, "group_size": 5}, lambda a, b: [-(-a // 5)]),
    ("Pack", [codes("a")], {"bits": 3, "radix": 3}, lambda a, b: False),
    ("Unpack", [codes("a", "b"), np.int64(7)], {"bits": 5, "axis": 0}, lambda a, b: a == 5 and [7, b]),
    ("DequantizePacked", [codes("6 * a")], {"format": "gguf:q4_0", "shape": [2, 32]}, lambda a, b: a == 6 and [2, 32]),
    ("DequantizePacked", [codes("6 * a")], {"format": "gguf:q4_0", "shape": [4, 16]}, lambda a, b: False),
    (
        "CausalConvWithState",
        [[1, 2, 5], [2, 1, "a"], None, [1, 2, "b"]],
        {"dilation": 2, "outputs": 2},
        lambda a, b: b == 2 * (a - 1) and [1, 2, 5],
    ),
    (
        "LinearAttention",
        [[1, 3, 4], [1, 3, 4], [1, 3, "2 * a"], [1, 4, 2, "b"]],
        {"q_num_heads": 2, "kv_num_heads": 2, "v_num_heads": 4, "update_rule": "linear", "outputs": 2},
        lambda a, b: a == 2 * b > 0 and [1, 3, 2 * a],
    ),
    (
        "RNN",
        [["a", 5, 3], [1, 2, 3], [1, 2, 2], None, None, ["b", 1, 2]],
        {"layout": 1},
        lambda a, b: a == b and [a, 5, 1, 2],
    ),
    ("MatMulInteger", [codes("a", 2), codes(2, 3), codes("b")], {}, lambda a, b: b in (1, a) and [a, 3]),
]


@pytest.mark.parametrize(("op", "inputs", "attributes", "expected"), CASES, ids=[each[0] for each in CASES])
def test_validity_and_shape(op, inputs, attributes, expected):
    session = Session(program(op, inputs, **attributes), Clock())
    for a, b in itertools.product(range(7), repeat=2):
        point = {"a": a, "b": b}
        is_valid = verdict_at(session, point) == "valid"
        found = is_valid and [evaluate(size, point) for size in session.graph.paths[0].outputs["y0"].shape]
        assert found == expected(a, b), point


@pytest.mark.parametrize(
    ("op", "inputs", "attributes"),
    [
        ("Conv", [[1, 1, 5], [1, 1, 2]], {"dilations": [2], "auto_pad": "SAME_UPPER"}),
        ("MaxPool", [[1, 1, 5]], {"kernel_shape": [2], "dilations": [2], "auto_pad": "SAME_LOWER"}),
        ("Resize", [[2], None, np.float32([2])], {"mode": "linear"}),
        ("ConvTranspose", [[1, 1, 5], [1, 1, 2]], {"dilations": [2], "output_padding": [1]}),
        ("LRN", [[1, 2, 3]], {"size": 3}),
        ("LRN", [[1, 2, 3, 3]], {"size": 2}),
        ("STFT", [[1, 4, 1], np.int64(1)], {}),
    ],
)
def test_a_form_that_only_the_spec_takes_has_no_kernel(op, inputs, attributes):
    (finding,) = check(program(op, inputs, 21, "onnxruntime", **attributes)).findings
    assert finding.code == "no-kernel" and "--runtime any" in finding.hint
    result = check(program(op, inputs, 21, "any", **attributes))
    assert (result.verdict, result.warnings) == ("proved", ())


def test_a_form_that_only_the_runtime_takes_is_a_warning():
    result = check(program("STFT", [[1, 4], np.int64(1), [2]], 21, "onnxruntime"))
    assert (result.verdict, [each.code for each in result.warnings]) == ("proved", ["runtime-only"])
