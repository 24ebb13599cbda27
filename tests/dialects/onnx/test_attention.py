import pytest

from tests.dialects.onnx.oracle import Departure, Input, agree_op, mixed


def ranges(names, low, high):
    return dict.fromkeys(names, (low, high))


def test_heads_and_sizes():
    mixed(
        agree_op(
            "Attention",
            ["n", "h", 2, "d"],
            [1, "g", 3, 2],
            [1, "g", "s", 4],
            opset=23,
            dims=ranges("nd", 1, 2) | ranges("hg", 1, 4) | {"s": (2, 3)},
        )
    )


def test_empty_axes():
    agree_op(
        "Attention", ["n", 1, "q", "d"], ["n", 1, "s", "d"], ["n", 1, "s", "e"], opset=23, dims=ranges("nqsde", 0, 1)
    )


def test_packed_heads():
    heads = {"q_num_heads": 4, "kv_num_heads": 2}
    mixed(agree_op("Attention", [1, 2, "2 * a"], [1, 3, "b"], [1, 3, "c"], opset=23, dims=ranges("abc", 1, 4), **heads))


@pytest.mark.parametrize("opset", [23, 24, 25])
@pytest.mark.parametrize("mask", [["a", "b"], [2, "a", "b"], ["a", 2, 2, "b"]])
def test_masks(opset, mask):
    x = [2, 2, 2, 2]
    departs = [Departure("a mask longer than the keys", lambda a, b: b > 2)] if opset >= 25 else ()
    mixed(agree_op("Attention", x, x, x, Input(mask, "bool"), opset=opset, departs=departs))


def test_the_past():
    x, dims = [1, 1, 2, 2], {"p": (0, 2), "r": (0, 2), "m": (2, 4)}
    mixed(agree_op("Attention", x, x, x, [2, "m"], [1, 1, "p", 2], [1, 1, "r", 2], outputs=4, opset=23, dims=dims))
    agree_op("Attention", x, x, x, None, [1, 1, "p", 2], outputs=3, opset=23, valid=False)


def test_the_lengths_of_a_padded_cache():
    cache, lengths = [2, 1, "s", 2], Input(["n"], "int64", (1, 2))
    inputs = [2, 1, 1, 2], cache, cache, [1, "m"], None, None, lengths
    departs = [Departure("a mask shorter than a padded cache", lambda s, n, m: n == 2 and m < s)]
    mixed(agree_op("Attention", *inputs, opset=24, dims=ranges("snm", 1, 3), departs=departs))


def test_rotary_embedding():
    positions, table = Input(["n", "s"], "int64", (0, 1)), ["r", "h"]
    dims = ranges("ns", 1, 2) | {"r": (1, 3), "h": (1, 2), "d": (2, 5)}
    odd = [Departure("an odd number of features", lambda d, **_: d % 2)]
    mixed(agree_op("RotaryEmbedding", [2, 1, 2, "d"], table, table, positions, opset=23, dims=dims, departs=odd))
    table, dims = ["n", "s", "h"], ranges("nsh", 1, 2) | {"d": (2, 6)}
    mixed(
        agree_op("RotaryEmbedding", [2, 2, "d"], table, table, num_heads=2, rotary_embedding_dim=2, opset=23, dims=dims)
    )


def test_rotary_tables_must_be_as_long_as_the_input():
    positions = Input([1, "s"], "int64", (0, 1))
    mixed(agree_op("RotaryEmbedding", [1, 1, "s", 2], [2, 1], [2, 1], positions, opset=23))


@pytest.mark.parametrize("mode", ["linear", "circular"])
def test_tensor_scatter(mode):
    starts = Input(["n"], "int64", (0, 1))
    mixed(agree_op("TensorScatter", [2, "r", 2], [2, "s", "d"], starts, mode=mode, opset=24, dims=ranges("nd", 1, 2)))


@pytest.mark.parametrize(("update_rule", "gates"), [("linear", []), ("gated_delta", [[1, 2, "g"], [1, 2, "b"]])])
def test_linear_attention(update_rule, gates):
    attributes = {"q_num_heads": 4, "kv_num_heads": 2, "update_rule": update_rule}
    inputs = [1, 2, 8], [1, 2, "2 * k"], [1, 2, "v"], [1, 2, 2, "s"], *gates
    dims = {"k": (2, 3), "v": (5, 6), "s": (2, 3)} | ({"g": (2, 4), "b": (1, 3)} if gates else {})
    mixed(agree_op("LinearAttention", *inputs, outputs=2, opset=27, dims=dims, **attributes))
