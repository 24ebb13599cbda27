"""Graphs aimed at what following values takes for granted: where data ends, and what integers can hold."""

import pytest

from shapez3.analysis.check import check
from tests.dialects.onnx.oracle import Input, agree_model, mixed, np, onnx, runner
from tests.dialects.onnx.programs import program_of

# `count` is the length of `x`, and `places` counts up to it.
PRELUDE = """
    zero = Constant<value_int=0>()  one = Constant<value_int=1>()  two = Constant<value_int=2>()
    yes = Constant<value=bool{1}>()  first = Constant<value_ints=[0]>()  table = Constant<value=float[5]{1,2,3,4,5}>()
    count = Size(x)  places = Range(zero, count, one)
"""
SIZES = {"n": (0, 7)}


def parsed(body, *inputs):
    declared = ", ".join(("float[n] x", *inputs))
    return onnx.parser.parse_model(
        f'<ir_version: 10, opset_import: ["": 21]> g ({declared}) => (y) {{{PRELUDE}{body}}}'
    )


def agree_text(body):
    return agree_model(parsed(body), {"x": Input(["n"])}, SIZES)


def checked(body, *inputs, n=(1, None)):
    return check(program_of(parsed(body, *inputs), n=n))


@pytest.mark.parametrize(
    "indices",
    [
        "i = Concat<axis=0>(ids, places)",
        "i = Where(mask, ids, places)",
        "j = Concat<axis=0>(ids, places)  i = Cast<to=6>(j)",
        "j = Mod(ids, two)  k = Add(j, places)  i = Sub(k, one)",
    ],
)
def test_indices_beside_unbounded_data_are_checked(indices):
    result = checked(f"{indices}  y = Gather(table, i)", "int64[n] ids", "bool[n] mask")
    assert (result.verdict, result.counterexample) == ("refuted", {"n": 6})


def test_only_the_unbounded_part_of_an_index_is_left_out():
    body = "i = Concat<axis=0>(ids, places)  y = Gather(table, i)"
    result = checked(body, "int64[n] ids", n=(1, 5))
    assert (result.verdict, result.unchecked_indices) == ("proved", ("y",))
    body = "j = Concat<axis=0>(ids, places)  f = Cast<to=1>(j)  i = Cast<to=7>(f)  y = Gather(table, i)"
    assert checked(body, "int64[n] ids").verdict != "proved"


@pytest.mark.parametrize(
    "floats",
    [
        "f = CastLike(places, x)",
        """s, f = Loop<body = b(int64 i, bool go, float[] a) => (bool on, float[] c, float e) {
            on = Identity(go)  c = Relu(a)  e = Cast<to=1>(i)
        }>(count, yes, x)""",
        """start = Constant<value_float=0.0>()
        s, f = Loop<body = b(int64 i, bool go, float[] a, float k) => (bool on, float[] c, float e) {
            on = Identity(go)  c = Relu(a)  e = Cast<to=1>(i)
        }>(count, yes, x, start)""",
        """sum = ReduceSum<keepdims=0>(x)  flag = Cast<to=9>(sum)
        f = If<then_branch = a() => (float[] u) {u = Cast<to=1>(places)},
               else_branch = b() => (float[] v) {v = Cast<to=1>(places)}>(flag)""",
    ],
)
def test_what_only_stands_beside_data_is_not_taken_for_data(floats):
    body = f"{floats}  g = Softplus(f)  j = Cast<to=7>(g)  y = Gather(table, j)"
    assert isinstance(runner(parsed(body))({"x": np.ones(7, "f")}), Exception)
    assert checked(body).verdict == "unknown"


def test_data_that_a_loop_carries_is_still_data():
    body = """s = Loop<body = b(int64 i, bool go, float[] a) => (bool on, float[] c) {
        on = Identity(go)  c = Relu(a)
    }>(count, yes, x)  j = Cast<to=7>(s)  y = Gather(table, j)"""
    assert checked(body).unchecked_indices == ("y",)


@pytest.mark.parametrize(
    "indices",
    [
        "low = Constant<value_int=-9>()  i = Clip(wide, low, two)",
        "a = Constant<value_int=1000>()  b = Constant<value_int=100>()  j = Mod(wide, a)  i = Div(j, b)",
    ],
)
def test_no_counterexample_needs_data_that_the_type_cannot_hold(indices):
    assert checked(f"wide = Cast<to=7>(ids)  {indices}  y = Gather(table, i)", "uint8[n] ids").verdict != "refuted"


@pytest.mark.parametrize(
    "size",
    [
        "most = Constant<value_int=9223372036854775807>()  s = Add(count, most)",
        "most = ReduceMax<keepdims=0>(places)  s = Sub(most, one)",
        "least = ReduceMin<keepdims=0>(places)  s = Mul(least, two)",
    ],
)
def test_vast_constants_wrap_round(size):
    agree_text(f"{size}  end = Unsqueeze(s, first)  y = Slice(table, first, end)")


def test_a_hash_wraps_round():
    body = """factor = Constant<value_int=6364136223846793005>()  nine = Constant<value_int=9>()
        product = Mul(places, factor)  rest = Mod<fmod=1>(product, nine)  twice = Mul(rest, two)
        i = Min(twice, zero)  y = Gather(table, i)"""
    mixed(agree_text(body))


@pytest.mark.parametrize("op", ["ReduceSum", "ReduceL1", "ReduceSumSquare", "ReduceProd"])
def test_reductions_of_int32_stop_at_its_ends(op):
    agree_text(f"""counted = Add(places, one)  narrow = Cast<to=6>(counted)  unit = Constant<value=int32{{300000000}}>()
        large = Mul(narrow, unit)  all = {op}<keepdims=0>(large)  units = Div(all, unit)
        wide = Cast<to=7>(units)  y = Range(zero, wide, one)""")


def test_a_sum_that_float64_cannot_hold_is_not_known():
    body = """vast = Constant<value_int=9007199254740993>()  terms = Add(places, vast)
        sum = ReduceSum<keepdims=0>(terms)  rest = Mod(sum, two)  y = Range(zero, rest, one)"""
    assert checked(body, n=(1, 7)).outputs["y"].shape == (None,)


def test_a_chosen_end_of_a_backward_slice():
    agree_text("""most = Constant<value_int=9223372036854775807>()  back = Constant<value_ints=[-1]>()
        long = Greater(count, two)  e = Where(long, most, zero)  end = Unsqueeze(e, first)
        y = Slice(x, back, end, first, back)""")


def test_a_cast_to_four_bits_need_not_truncate():
    agree_text("""f = Cast<to=1>(count)  scale = Constant<value_float=0.7>()  g = Mul(f, scale)
        tiny = Cast<to=22>(g)  wide = Cast<to=7>(tiny)  y = Range(zero, wide, one)""")


def test_a_high_power_of_int32_does_not_wrap_round():
    body = """square = Mul(count, count)  narrow = Cast<to=6>(square)  seven = Constant<value=int32{7}>()
        power = Pow(narrow, seven)  wide = Cast<to=7>(power)  rest = Mod(wide, two)  y = Range(zero, rest, one)"""
    assert runner(parsed(body))({"x": np.ones(5, "f")})[0].shape == (0,)
    assert checked(body, n=(5, 5)).outputs["y"].shape == (None,)


@pytest.mark.parametrize("split", ["one", "two"])
def test_unbinding_as_pytorch_exports_it(split):
    mixed(agree_text(f"list = SplitToSequence<keepdims=0>(x, {split})  y = SequenceAt(list, zero)"))


def test_a_formula_that_holds_only_at_a_few_sizes_is_not_shown():
    body = """half = Cast<to=10>(count)  scale = Constant<value_float=1.1>()  divisor = Cast<to=10>(scale)
        quotient = Div(half, divisor)  wide = Cast<to=7>(quotient)
        many = Greater(wide, two)  end = Where(many, one, two)  y = Range(zero, end, one)"""
    result = checked(body)
    (size,) = result.outputs["y"].shape
    assert result.verdict == "proved"
    assert size is None or [eval(str(size), {"n": n}) for n in (1, 9)] == [2, 1]


def test_a_reshape_to_a_zero_beside_a_size_to_infer():
    body = "target = Constant<value_ints=[0, -1, 2]>()  y = Reshape<allowzero=1>(x, target)"
    assert checked(body).findings[0].code == "reshape"
