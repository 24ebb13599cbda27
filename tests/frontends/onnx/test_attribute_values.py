"""Attributes that decide no shape, on values that ONNX Runtime takes and on those that it refuses."""

import pytest

from tests.frontends.onnx.test_loading import checked, parsed, runs

WEIGHTS = ", ".join(f"float[1, {n}, 1] w{n} = {{{', '.join('1' * n)}}}" for n in (1, 3, 4))
CONSTANTS = f"<int64 axis = {{0}}, float[4] two = {{1, 1, 2, 2}}, {WEIGHTS}>"
RESIZE = 'Resize <%s> (x, "", two)'
GRAMS = 'TfIdfVectorizer <mode = "TF", min_gram_length = 1, max_skip_count = 0, ngram_indexes = [0, 1, 2], %s> (ids)'
SCAN = "Scan <num_scan_inputs = 1, %s, body = b (e) => (o) {o = Neg(e)}> (x)"


def recurrent(op, gates):
    return f"{op} <hidden_size = 1, %s> (steps, w{gates}, w{gates})"


@pytest.mark.parametrize(
    ("node", "good", "bad"),
    [
        ("CumSum <%s> (x, axis)", "reverse = 1", "reverse = 2"),
        ("Mod <%s> (ids, ids)", "fmod = 1", "fmod = -1"),
        ("MaxPool <kernel_shape = [1, 1], %s> (x)", "storage_order = 1", "storage_order = 2"),
        ("Gelu <%s> (x)", 'approximate = "tanh"', 'approximate = "tan"'),
        ("Cast <saturate = %s> (x)", "1, to = 7", "0, to = 7"),
        ("LRN <size = 1, %s> (x)", "beta = 0.5", "beta = 0.0"),
        (SCAN, "scan_input_directions = [1]", "scan_input_directions = [2]"),
        (RESIZE, 'antialias = 1, mode = "linear"', "antialias = 1"),
        (RESIZE, 'exclude_outside = 1, mode = "cubic"', 'exclude_outside = 1, mode = "linear"'),
        (RESIZE, 'exclude_outside = 1, mode = "linear", antialias = 1', "exclude_outside = 1"),
        (RESIZE, 'nearest_mode = "up", mode = "linear"', 'nearest_mode = "up"'),
        (RESIZE, 'coordinate_transformation_mode = "asymmetric"', 'coordinate_transformation_mode = "half"'),
        (recurrent("RNN", 1), 'activations = ["Relu", "Tanh"]', 'activations = ["relu"]'),
        (recurrent("GRU", 3), 'activations = ["relu", "Tanh"]', 'activations = ["Relu", "Gelu"]'),
        (recurrent("LSTM", 4), 'activations = ["Relu", "Tanh", "Tanh"]', 'activations = ["Relu", "Tanh"]'),
        (recurrent("LSTM", 4), "clip = 1.0", "clip = 0.0"),
        (
            GRAMS % "ngram_counts = [0, 2], pool_int64s = [1, 2, 1, 2], %s",
            "max_gram_length = 2",
            "max_gram_length = 3",
        ),
        (
            GRAMS % "ngram_counts = [0, 2], max_gram_length = 2, %s",
            "pool_int64s = [1, 2, 1, 1]",
            "pool_int64s = [1, 1, 1, 2]",
        ),
    ],
)
def test_a_value_is_refuted_if_the_runtime_refuses_it(node, good, bad):
    inputs = "(float[1, 1, 2, 2] x, float[2, 1, 1] steps, int64[3] ids)"
    for attributes, is_valid in ((good, True), (bad, False)):
        model = parsed(f"{inputs} => (y) {CONSTANTS} {{y = {node % attributes}}}")
        assert runs(model) == is_valid
        assert checked(model).verdict == ("proved" if is_valid else "refuted")


def test_under_any_runtime_only_what_the_spec_forbids_is_refuted():
    verdicts = [
        checked(parsed(f"(int64[2] x) => (y) {{y = {node}}}"), "any").verdict
        for node in ("Mod <fmod = 2> (x, x)", "Cast <to = 1, saturate = 0> (x)")
    ]
    assert verdicts == ["refuted", "proved"]
