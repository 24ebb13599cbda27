"""The ops of `com.microsoft`, against ONNX Runtime."""

from functools import partial

import pytest

import shapez3
from shapez3.analysis.cost import cost
from tests.dialects.onnx.oracle import Departure, Input, agree, agree_op, mixed, model_of, node, np, one_node, onnx
from tests.dialects.onnx.programs import program_of

agree_ms = partial(agree_op, domain="com.microsoft")
SCALE, ZERO = np.array(0.5, "f"), np.array(1, "uint8")


def filled(names, most=3):
    return dict.fromkeys(names, (1, most))


def ones(*shape, dtype="f"):
    return np.ones(shape, dtype)


def mask(*shape):
    return Input(list(shape), "int32", (1, 1))


def data(*shape):
    return Input(list(shape), "uint8")


@pytest.mark.parametrize("given", [mask("m"), mask("m", "t"), mask("m", "s", "t"), mask("b", "m", "t")])
def test_attention_masks(given):
    dims = filled("bsmt") | {"m": (1, 5)}
    dims = {name: dims[name] for name in ("b", "s", *given.shape)}
    mixed(agree_ms("Attention", ["b", "s", 4], ones(4, 12), ones(12), given, num_heads=2, dims=dims))


def test_attention_with_a_past_and_a_bias():
    inputs = ["b", "s", 4], ones(4, 12), ones(12), None, [2, "c", 2, "p", 2]
    mixed(agree_ms("Attention", *inputs, num_heads=2, outputs=2, dims=filled("bsc", 2)))
    inputs = [2, "s", 4], ones(4, 12), ones(12), None, None, ["b", "h", "q", 2]
    mixed(agree_ms("Attention", *inputs, num_heads=2, dims=filled("bshq")))


def test_attention_weights():
    mixed(agree_ms("Attention", [1, 2, "k"], [2, "n"], ["n"], num_heads=2, dims={"k": (1, 3), "n": (5, 13)}))
    sizes = {"num_heads": 2, "qkv_hidden_sizes": [2, 2, 4]}
    mixed(agree_ms("Attention", [1, 2, 3], [3, "n"], ["n"], dims={"n": (7, 9)}, **sizes))


def test_quantized_attention():
    inputs = data("b", "s", 4), ones(4, 12, dtype="uint8"), ones(12), SCALE, SCALE, mask("m", "t"), ZERO, ZERO
    mixed(agree_ms("QAttention", *inputs, num_heads=2, dims=filled("bsmt")))


@pytest.mark.parametrize(
    ("inputs", "outputs"),
    [
        ((["b", "s", 4], ["c", "t", 4], [2, "u", 6]), 1),
        (([1, 2, "2 * h"], [1, 3, "2 * k"], [1, 3, "2 * v"], ["2 * n + 4"]), 1),
        ((["b", 2, 4], ["c", "h", "t", 2], ["c", "h", "u", 2]), 1),
        ((["b", "s", 4], ["b", 2, 4], ["b", 2, 4], None, mask("m", "t")), 1),
        (([2, "s", 4], [2, 2, 4], [2, 2, 4], None, None, ["b", "h", "q", 2]), 1),
        (([2, 1, 4], [2, 1, 4], [2, 1, 4], None, mask(2, "t"), None, ["b", 2, "p", 2], [2, 2, "r", 2]), 3),
    ],
)
def test_multi_head_attention(inputs, outputs):
    sizes = [size for each in inputs if each for size in getattr(each, "shape", each) if isinstance(size, str)]
    names = {letter for size in sizes for letter in size if letter.isalpha()}
    mixed(agree_ms("MultiHeadAttention", *inputs, num_heads=2, outputs=outputs, dims=filled(sorted(names))))


@pytest.mark.parametrize("packed", [False, True])
def test_group_query_attention_as_a_decoder_has_it(packed):
    nodes = [
        node("Shape", "mask", "shape"),
        node("Gather", "shape one", "width"),
        node("Cast", "width", "total", to=6),
        node("ReduceSum", "mask axes", "sum", keepdims=0),
        node("Sub", "sum one", "last"),
        node("Cast", "last", "lengths", to=6),
        node(
            "GroupQueryAttention",
            f"{'qkv _ _' if packed else 'q k k'} past past lengths total cos cos",
            "y key value",
            domain="com.microsoft",
            num_heads=2,
            kv_num_heads=1,
            do_rotary=1,
        ),
    ]
    inputs = {"qkv": ["b", "s", 64]} if packed else {"q": ["b", "s", 32], "k": ["b", "s", 16]}
    inputs |= {"past": ["b", 1, "p", 16], "mask": Input(["b", "t"], "int64", (1, 1)), "cos": ones(4, 8)}
    inputs |= {"one": np.array(1), "axes": np.array([1])}
    mixed(agree(nodes, inputs, dims={"b": (1, 2), "s": (1, 3), "p": (0, 3), "t": (1, 5)}))


def test_group_query_attention_heads():
    inputs = [1, 2, "4 * n"], [1, 2, "4 * k"], [1, 2, "4 * k"], None, None, ones(1, dtype="i"), np.array(2, "i")
    mixed(agree_ms("GroupQueryAttention", *inputs, num_heads=2, kv_num_heads=1, outputs=3, dims=filled("nk", 8)))


@pytest.mark.parametrize(
    ("x", "positions", "attributes"),
    [
        ([2, "s", 8], Input(["b", "t"], "int64", (0, 1)), {}),
        ([2, 3, "s", 4], Input([2, "s"], "int64", (2, 2)), {}),
        ([2, "s", 12], np.array([1]), {"num_heads": 2, "rotary_embedding_dim": 4}),
    ],
)
def test_rotary_embedding(x, positions, attributes):
    dims = filled("sr", 4) | (filled("bt") if "b" in positions.shape else {})
    mixed(agree_ms("RotaryEmbedding", x, positions, ["r", 2], ["r", 2], dims=dims, **attributes))


def test_embed_layer_normalization():
    tables = ones(5, 4), ["r", 4], ones(2, 4), ones(4), ones(4)
    inputs = mask("b", "s"), mask("b", "s"), *tables, mask("b", "t")
    mixed(agree_ms("EmbedLayerNormalization", *inputs, outputs=3, dims=filled("bsrt")))
    inputs = mask(2, "s"), mask(2, "s"), *tables, None, mask("b", "t")
    mixed(agree_ms("EmbedLayerNormalization", *inputs, outputs=2, dims=filled("bsrt")))


@pytest.mark.parametrize("op", ["SkipLayerNormalization", "SkipSimplifiedLayerNormalization"])
@pytest.mark.parametrize("skip", [["c", "t", 2], ["t", "c"]])
def test_skip_normalization(op, skip):
    other = Departure("a skip connection of another batch size", lambda b, s, c, t: len(skip) == 3 and c not in (1, b))
    inputs = ["b", "s", 2], skip, ones(2), ones(2)
    mixed(agree_ms(op, *inputs, outputs="y _ _ sum", dims=filled("bsct"), departs=[other]))
    mixed(agree_ms(op, [2, "h"], [2, "h"], ["g"], dims=filled("hg")))


def test_activations():
    for op in ("Gelu", "QuickGelu", "FastGelu"):
        agree_ms(op, ["n", "k"])
    for op in ("BiasGelu", "FastGelu"):
        mixed(agree_ms(op, ["n", "k"], ["j"], dims=filled("kj")))


@pytest.mark.parametrize("flags", ["", "transA", "transB", "transBatchA", "transA transBatchA transBatchB"])
def test_fused_matmul(flags):
    attributes = dict.fromkeys(flags.split(), 1)
    mixed(agree_ms("FusedMatMul", ["b", "m", "k"], [2, 2, "n"], dims=filled("bmkn"), **attributes))


def test_fused_gemm_and_convolution():
    mixed(agree_ms("FusedGemm", ["k", "m"], [2, 3], ["c"], transA=1, activation="Relu", dims=filled("kmc")))
    inputs = [1, "c", "h", 4], ones(3, 2, 2, 2), ones(3), [1, 3, "z", 3]
    mixed(agree_ms("FusedConv", *inputs, activation="Relu", dims=filled("chz")))


def test_quantized_elementwise_ops():
    q = SCALE, ZERO
    for op in ("QLinearAdd", "QLinearMul"):
        mixed(agree_ms(op, data("n", 2), *q, data("m", 1), *q, *q))
    mixed(agree_ms("QLinearWhere", Input(["k"], "bool"), data("n"), *q, data(1), *q, *q, dims=filled("kn")))
    mixed(agree_ms("QLinearConcat", *q, data("n", 2), *q, data("m", "k"), *q, axis=0, dims=filled("nmk")))
    for op in ("QLinearSigmoid", "QLinearLeakyRelu"):
        agree_ms(op, data("n", 2), *q, *q)
    softmax = node("QLinearSoftmax", "x s z s z", "y", domain="com.microsoft", opset=13)
    agree([softmax], {"x": data("n", 2), "s": SCALE, "z": ZERO})
    agree_ms("QuantizeLinear", ["n", 2], *q)
    agree_ms("DequantizeLinear", data("n", 2), *q)


@pytest.mark.parametrize("last", [0, 1])
def test_quantized_pools(last):
    inputs, dims = (data(1, "a", 4, "b"), SCALE, ZERO, SCALE, ZERO), dict.fromkeys("ab", (2, 5))
    agree_ms("QLinearGlobalAveragePool", *inputs, channels_last=last, dims=dims)
    agree_ms("QLinearAveragePool", *inputs, channels_last=last, kernel_shape=[2, 2], strides=[2, 2], dims=dims)


def test_quantized_products():
    weight, dims = ones(2, 3, dtype="uint8"), filled("mk")
    mixed(agree_ms("QGemm", data("m", "k"), SCALE, ZERO, weight, SCALE, ZERO, dims=dims))
    mixed(agree_ms("QGemm", data("m", "k"), SCALE, ZERO, weight, SCALE, ZERO, None, SCALE, ZERO, transB=1, dims=dims))
    mixed(agree_ms("DynamicQuantizeMatMul", [2, "m", "k"], weight, ones(3), None, ones(3), dims=dims))
    mixed(agree_ms("MatMulIntegerToFloat", data(2, "m", "k"), weight, SCALE, SCALE, ZERO, ZERO, dims=dims))


def test_packed_weights():
    sizes = {"K": 32, "N": 3, "block_size": 16}
    inputs = ["m", "16 * k"], ones(3, 2, 8, dtype="uint8"), ["3 * n"]
    mixed(agree_ms("MatMulNBits", *inputs, dims=filled("kn"), **sizes))
    mixed(agree_ms("MatMulBnb4", inputs[0], ones(48, dtype="uint8"), ones(6), quant_type=1, dims=filled("mk"), **sizes))
    table, ids = data("r", 16), Input(["n"], "int64", (0, 1))
    beyond = Departure("GatherBlockQuantized", lambda r, n, k: r < 2)
    mixed(agree_ms("GatherBlockQuantized", table, ids, ["r", "k"], block_size=16, dims=filled("rnk"), departs=[beyond]))


def test_quantized_lstm():
    weights, q = (ones(1, 2, 12, dtype="uint8"), ones(1, 3, 12, dtype="uint8")), (ones(1), ones(1, dtype="uint8"))
    inputs = ["s", "b", 2], *weights, None, None, [1, "c", 3], None, None, *q, *q
    mixed(agree_ms("DynamicQuantizeLSTM", *inputs, hidden_size=3, outputs=3, dims=filled("sbc")))


def test_quantized_embedding():
    tables = [ones(*shape, dtype="uint8") for shape in ((5, 4), (2, 4), (2, 4), (4,), (4,))]
    inputs = mask("b", "s"), mask("b", "s"), *tables, mask("b", "t"), *[SCALE] * 5, *[ZERO] * 5
    mixed(agree_ms("QEmbedLayerNormalization", *inputs, outputs=2, dims=filled("bst")))


@pytest.mark.parametrize(
    ("op", "inputs", "attributes", "flops"),
    [
        ("Attention", [[1, 3, 4], ones(4, 12)], {"num_heads": 2}, 2 * 3 * 4 * 12 + 2 * 2 * 3 * 3 * (2 + 2)),
        ("MultiHeadAttention", [[1, 3, 4], [1, 5, 4], [1, 5, 6]], {"num_heads": 2}, 2 * 2 * 3 * 5 * (2 + 3)),
        ("FusedMatMul", [[3, 2], [3, 4]], {"transA": 1}, 48),
    ],
)
def test_flops(op, inputs, attributes, flops):
    model = model_of(*one_node(op, inputs, domain="com.microsoft", **attributes))
    assert cost(program_of(model)).flops.max == flops


def test_flops_of_experts_count_only_those_that_are_chosen():
    inputs = [[5, 4], [5, 3], ones(3, 8, 4), None, ones(3, 4, 8)]
    model = model_of(*one_node("MoE", inputs, domain="com.microsoft", k=2))
    assert cost(program_of(model)).flops.max == 5 * 2 * (2 * 4 * 8 + 2 * 8 * 4)


def test_experts_route_each_token():
    inputs = ["b", "s", 4], ["r", "e"], ["e", 8, 4], None, ["e", 4, 8]
    mixed(agree_ms("MoE", *inputs, k=2, dims=filled("bsre")))


def test_a_sliding_cache_holds_its_window():
    new, past = [1, "s", 8], [1, 1, "p", 8]
    inputs = new, new, new, past, past, np.int32([2]), np.int32(5)
    window = {"local_window_size": 2, "sliding_window_cache": 1}
    mixed(
        agree_ms("GroupQueryAttention", *inputs, num_heads=1, kv_num_heads=1, outputs=3, dims=filled("sp", 4), **window)
    )


def test_padded_chunks_fit_the_cache():
    new, past = [2, "s", 8], [2, 1, "p", 8]
    inputs = new, new, new, past, past, np.int32([3, 1]), np.int32(5), *[None] * 9, np.int32([2, 1])
    mixed(agree_ms("GroupQueryAttention", *inputs, num_heads=1, kv_num_heads=1, outputs=3, dims=filled("sp", 6)))


@pytest.mark.parametrize("inputs", [[[1, 3, 2, 3, 2]], [[1, 3, 4], [1, 3, 2, 2, 2]]])
def test_packed_heads_are_for_other_runtimes(inputs, tmp_path):
    def answer(inputs, **options):
        onnx.save(model_of(*one_node("MultiHeadAttention", inputs, domain="com.microsoft", num_heads=2)), path)
        return shapez3.check(path, **options)

    path = tmp_path / "model.onnx"
    assert [each.code for each in answer(inputs).findings] == ["no-kernel"]
    assert answer(inputs, runtime="any").verdict == "proved"
    assert answer([*inputs[:-1], [1, 3, 2, 4, 2]], runtime="any").verdict == "refuted"
