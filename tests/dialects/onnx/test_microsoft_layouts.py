"""Files that ONNX Runtime saves after optimising, and the ops of `com.microsoft.nchwc` in them."""

from functools import partial

import pytest

from shapez3.analysis.check import check
from tests.dialects.onnx.oracle import Input, agree_model, mixed, model_of, node, np, onnx, ort
from tests.dialects.onnx.programs import program_of

blocked = partial(node, domain="com.microsoft.nchwc")
DIMS = {"h": (2, 7), "w": (3, 4)}


def optimised(model, folder):
    options = ort.SessionOptions()
    options.optimized_model_filepath = str(folder / "optimised.onnx")
    ort.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
    return onnx.load(options.optimized_model_filepath)


def test_an_optimised_network(tmp_path):
    nodes = [
        node("Conv", "x first", "a", pads=[1] * 4),
        node("Relu", "a", "b"),
        node("MaxPool", "b", "c", kernel_shape=[2, 2], strides=[2, 2]),
        node("Conv", "c depthwise", "d", group=32),
        node("Resize", "d _ scales", "e", coordinate_transformation_mode="asymmetric", nearest_mode="floor"),
        node("Concat", "e b", "f", axis=1),
        node("Conv", "f last", "y"),
    ]
    weights = {"first": (32, 20, 3, 3), "depthwise": (32, 1, 1, 1), "last": (5, 64, 1, 1)}
    inputs = {"x": [1, 20, "h", "w"], "scales": np.float32([1, 1, 2, 2])}
    inputs |= {name: np.ones(shape, "f") for name, shape in weights.items()}
    model = optimised(model_of(nodes, inputs), tmp_path)
    if "ReorderInput" not in {each.op_type for each in model.graph.node}:
        pytest.skip("this CPU has no blocked layout")
    mixed(agree_model(model, inputs, DIMS))


def test_a_quantised_network(tmp_path):
    nodes = [
        node("QLinearConv", "x s z weight s z s z", "a"),
        node("MaxPool", "a", "b", kernel_shape=[1, 2], strides=[1, 2]),
        node("QLinearConv", "b s z weight s z s z", "y"),
    ]
    inputs = {"x": Input([1, 2, "h", "w"], "uint8"), "weight": np.ones((2, 2, 3, 1), "uint8")}
    inputs |= {"s": np.float32(1), "z": np.uint8(0)}
    model = optimised(model_of(nodes, inputs), tmp_path)
    assert ("com.microsoft", "QLinearConv") in {(each.domain, each.op_type) for each in model.graph.node}
    mixed(agree_model(model, inputs, DIMS))


@pytest.mark.parametrize(
    ("takes", "gives", "verdict", "block"),
    [(24, 24, "proved", 8), (32, 32, "proved", 16), (24, 32, "refuted", None), (32, 24, "refuted", None)],
)
def test_one_block_must_suit_every_node(takes, gives, verdict, block):
    nodes = [blocked("ReorderInput", "x", "a"), blocked("Conv", "a w", "b")]
    nodes.append(blocked("ReorderOutput", "b", "y", channels=20))
    result = check(program_of(model_of(nodes, {"x": [1, 20, 2, 2], "w": [gives, takes, 1, 1]})))
    assert result.verdict == verdict
    assert block is None or f"the CPU keeps channels in blocks of {block} " in str(result)


def test_only_a_reordered_input_is_padded():
    model = model_of([blocked("Conv", "x w", "y")], {"x": [1, 24, 2, 2], "w": [32, 32, 1, 1]})
    assert check(program_of(model)).verdict == "refuted"
