"""Indices that are computed from an input with no `values`."""

import pytest

import shapez3

numpy = pytest.importorskip("numpy")
onnxruntime = pytest.importorskip("onnxruntime")
parser = pytest.importorskip("onnx.parser")
ERRORS = onnxruntime.capi.onnxruntime_pybind11_state


def model(inputs, body):
    return parser.parse_model(f"""
        <ir_version: 10, opset_import: ["": 21]>
        g (float[8, 4] table, {inputs}) => (y) <int64 zero = {{0}}, int64 one = {{1}}, int64 far = {{100}}> {{
            {body}
            y = Gather(table, index)
        }}""")


def runs(proto, **feed):
    options = onnxruntime.SessionOptions()  # its optimiser makes a Slice, which clamps, of some Gathers of a Range
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    try:
        onnxruntime.InferenceSession(proto.SerializeToString(), options).run(
            None, {"table": numpy.zeros((8, 4), "f"), **feed}
        )
    except (ERRORS.InvalidArgument, ERRORS.Fail):
        return False
    return True


@pytest.mark.parametrize("dtype", ["int64", "int32", "uint8"])
def test_positions_from_a_mask_of_ones(dtype):
    proto = model(
        f"{dtype}[b, n] mask",
        "m = Cast<to = 7>(mask) count = CumSum(m, one) kept = Mul(count, m) index = Add(kept, one)",
    )
    result = shapez3.check(proto)
    assert result.counterexample == {"b": 1, "n": 7}
    assert result.findings[0].data == ("every element of `mask` is 1",)
    assert [runs(proto, mask=numpy.ones((1, n), dtype)) for n in (6, 7)] == [True, False]
    valid = shapez3.bounds(proto)
    assert (valid.condition, valid.exact) == ("n <= 6", True)
    assert shapez3.check(proto, dims={"n": "20..30"}).verdict == "refuted"
    assert shapez3.check(proto, dims={"n": "1..6"}).provisos == ("the indices made from mask are in range",)


LENGTH = "s = Shape(x) n = Gather(s, zero)"


@pytest.mark.parametrize(
    "body", ["r = Range(zero, n, one) index = Add(r, past)", "end = Add(past, n) index = Range(past, end, one)"]
)
def test_positions_after_an_offset(body):
    proto = model("float[n] x, int64 past", f"{LENGTH} {body}")
    result = shapez3.check(proto)
    assert result.verdict == "refuted"
    past = int(result.findings[0].data[0][-1])
    assert not runs(proto, x=numpy.zeros(result.counterexample["n"], "f"), past=numpy.array(past))
    assert shapez3.check(proto, dims={"n": "1..4"}).provisos == ("past is in 0..8 - n",)


def test_positions_that_no_offset_fits():
    proto = model("float[n] x, int64 past", f"{LENGTH} r = Range(zero, n, one) p = Add(r, past) index = Add(p, far)")
    assert shapez3.check(proto).counterexample == {"n": 17}
    for n, possible in ((16, True), (17, False)):
        assert any(runs(proto, x=numpy.zeros(n, "f"), past=numpy.array(p)) for p in range(-110, -105)) == possible


def test_a_proof_says_what_it_needs_of_raw_indices():
    result = shapez3.check(model("int64[n] ids", "index = Identity(ids)"))
    assert (result.verdict, result.provisos, result.unchecked_indices) == ("proved", ("ids is in 0..7",), ("y",))
    assert "provided   that ids is in 0..7" in str(result)


def test_positions_from_a_float_mask_of_ones():
    proto = model("float[1, n] mask", "count = CumSum(mask, one) index = Cast<to = 7>(count)")
    result = shapez3.check(proto)
    assert (result.verdict, result.counterexample) == ("refuted", {"n": 8})
    assert result.findings[0].data == ("every element of `mask` is 1",)
    assert "valid exactly" not in str(result)
    assert [runs(proto, mask=numpy.ones((1, n), "f")) for n in (7, 8)] == [True, False]
    assert shapez3.check(proto, dims={"n": "1..7"}).verdict == "proved"


def test_indices_that_a_loop_moves_on_are_not_left_to_the_caller():
    body = "b (int64 i, bool c, int64[?] v) => (d, w) {d = Identity(c) e = Gather(table, v) w = Add(v, one)}"
    proto = model(
        "int64[n] ids",
        f"n = Size(ids) yes = Less(zero, one) last = Loop(n, yes, ids) <body = {body}> index = Identity(zero)",
    )
    assert [runs(proto, ids=numpy.full(n, -8)) for n in (16, 17)] == [True, False]
    assert shapez3.check(proto).verdict != "proved"


def test_a_top_k_that_data_can_fail_is_not_called_valid_nowhere():
    proto = model(
        "float[n] x",
        "k = Constant<value_ints = [3]>() at = NonZero(x) top, places = TopK(at, k) index = Identity(zero)",
    )
    assert [runs(proto, x=numpy.full(3, fill, "f")) for fill in (1, 0)] == [True, False]
    assert "fails for some data at every allowed size" in str(shapez3.bounds(proto))
