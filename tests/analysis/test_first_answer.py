"""What a model with no contract is told: how far a proof reaches, and the sizes that work."""

import json
import pickle
import shlex
from pathlib import Path

import pytest

import shapez3
from shapez3.report.jsonl import as_json
from shapez3.symbolic import Pool, evaluate, negate, one_of, show
from tests.cli.commands import invoke
from tests.dialects.onnx.oracle import Input, model_of, node, np, onnx

INT32, INT64 = 6, 7
ONE = np.array([1])


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(nodes, inputs):
    onnx.save(model_of(nodes, inputs), "m.onnx")
    return "m.onnx"


def pasted(result):
    lines = [line.removeprefix("    | ") for line in str(result).splitlines() if line.startswith("    | ")]
    return shlex.split(" ".join(line.removesuffix("\\") for line in lines))


def through_int32(shape, factor=1):
    """Flattens x to a count that is multiplied by `factor` in 32 bits, and divided again in 64."""
    nodes = [
        node("Size", "x", "count"),
        node("Cast", "count", "narrow", to=INT32),
        node("Mul", "narrow k", "scaled"),
        node("Cast", "scaled", "wide", to=INT64),
        node("Div", "wide divisor", "target"),
        node("Reshape", "x target", "y"),
    ]
    return saved(nodes, {"x": shape, "k": np.array([factor], np.int32), "divisor": np.array([factor])})


def test_an_open_dim_is_proved_up_to_where_it_wraps_round():
    result = shapez3.check(through_int32(["n"]))
    assert (result.verdict, result.domain, result.outputs["y"].shape) == ("proved", ("n in 1..2147483647",), ("n",))
    assert json.loads(as_json(result))["horizon"] == ["n <= 2147483647"]
    assert "up to    n <= 2147483647" in str(result)
    bounds = pickle.loads(pickle.dumps(shapez3.bounds("m.onnx")))
    assert (bounds.allows(n=2**31 - 1), bounds.allows(n=2**31)) == (True, False)
    assert shapez3.check("m.onnx", audit=True).audit.unfinished == ()


def test_a_product_is_limited_as_a_product():
    result = shapez3.check(through_int32(["batch", "seq"]))
    assert result.verdict == "proved"
    assert "batch * seq <= 2147483647" in result.horizon
    allows = shapez3.bounds("m.onnx").allows
    assert (allows(batch=1, seq=10**9), allows(batch=2**16, seq=2**15)) == (True, False)


def test_a_large_batch_does_not_cut_the_length_of_a_small_one():
    allows = shapez3.bounds(through_int32(["batch", "seq", 768]), dims={"batch": "1..4096"}).allows
    assert (allows(batch=1, seq=10**6), allows(batch=4096, seq=682), allows(batch=4096, seq=683)) == (True, True, False)


def test_a_range_that_was_given_is_not_cut():
    result = shapez3.check(through_int32(["n"]), dims={"n": "1..3000000000"})
    assert (result.verdict, result.counterexample, result.horizon) == ("refuted", {"n": 2**31}, ())


def test_an_overflow_at_a_real_size_is_refuted():
    result = shapez3.check(through_int32(["n"], 10**6))
    assert (result.counterexample, result.advice.condition) == ({"n": 2148}, "n <= 2147")


def test_a_tensor_of_too_many_elements_is_out_of_reach():
    result = shapez3.check(through_int32(["batch", "seq", 768]))
    assert (result.verdict, result.horizon[-1]) == ("proved", "batch * seq <= 2796202")


def test_a_limit_that_is_asserted_is_not_taken_for_granted():
    result = shapez3.check(through_int32(["n"]), asserts=["n <= 100000000"])
    assert result.counterexample == {"n": 100_000_001}


def test_a_graph_that_never_fails_keeps_its_dims_open():
    ends = np.array([2**31 - 1])
    result = shapez3.check(saved([node("Slice", "x one ends", "y")], {"x": ["n"], "one": ONE, "ends": ends}))
    assert (result.verdict, result.domain, result.horizon) == ("proved", ("n in 1..",), ())


def test_the_limit_of_float32_stays_out_of_the_advice():
    nodes = [
        node("MaxPool", "x", "small", kernel_shape=[32], strides=[32]),
        onnx.helper.make_node("Resize", ["small", "", "scales"], ["large"]),
        node("Concat", "x large", "y", axis=1),
    ]
    result = shapez3.check(saved(nodes, {"x": [1, 1, "n"], "scales": np.array([1, 1, 32], np.float32)}))
    assert result.advice.condition == "n % 32 == 0"
    assert pasted(result) == ["--dim", "n={min: 32, multiple_of: 32}"]
    assert invoke("check", "m.onnx", *pasted(result)).exit_code == 0


def decoder(mask, *masking):
    nodes = [
        node("Gather", "table ids", "words"),
        node("Relu", "words", "new"),
        node("Concat", "old new", "keys", axis=1),
        *(masking or [node("Add", "keys mask", "y")]),
    ]
    inputs = {"ids": Input(["b", "seq"], "int64"), "old": ["b", "past"], "mask": ["b", mask]}
    return saved(nodes, inputs | {"table": np.zeros(50, np.float32), "zeros": np.array([0, 0])})


CUT_MASK = node("Shape", "keys", "ends"), node("Slice", "mask zeros ends", "cut"), node("Add", "keys cut", "y")


@pytest.mark.parametrize("masking", [(), CUT_MASK], ids=["equal", "may be longer"])
def test_a_decoder_is_given_its_first_call_and_its_total(masking):
    result = shapez3.check(decoder("total", *masking))
    assert pasted(result) == ["--dim", "total=seq + past", "--dim", "past=0.."]
    assert invoke("check", "m.onnx", *pasted(result)).exit_code == 0
    text = invoke("init", "m.onnx").stdout
    assert all(line in text for line in ("past: 0..\n", "seq: 1..\n", "total: seq + past", "values: 0..49"))
    Path("c.yaml").write_text(text)
    assert shapez3.check("c.yaml").verdict == "proved"


def test_a_cache_keeps_the_range_that_it_was_given():
    assert shapez3.check(decoder("total"), dims={"past": "1..9"}).advice.fix.dims == {"total": "seq + past"}


def test_one_name_for_two_sizes_is_told_apart():
    result = shapez3.check(decoder("seq"))
    assert "one name stands for sizes that differ, in mask" in str(result)
    assert pasted(result) == ["--input", "mask=[b, seq_2]", "--dim", "seq_2=seq + past", "--dim", "past=0.."]
    assert invoke("check", "m.onnx", *pasted(result)).exit_code == 0
    Path("c.yaml").write_text(invoke("init", "m.onnx").stdout)
    assert shapez3.check("c.yaml").verdict == "proved"


def test_an_input_that_steers_the_graph_is_named_with_the_value_that_fails():
    nodes = [node("Slice", "x zero end", "cut"), node("MatMul", "cut x", "y")]
    model = saved(nodes, {"x": [6], "zero": ONE - 1, "end": Input([1], "int64")})
    result = shapez3.check(model)
    assert result.verdict == "refuted"
    assert "--value end=N" in str(result)
    assert invoke("check", model, "--value", "end=6").exit_code == 0


def test_a_long_condition_gives_way_to_multiples():
    graph = {"f0": "reshape(x, [H * W])"}
    for level in range(1, 7):
        k = 2**level
        graph[f"f{level}"] = f"reshape(f0, [{k * k} * ((H + {k - 1}) // {k}) * ((W + {k - 1}) // {k})])"
    spec = {"dims": {"H": "1..", "W": "1.."}, "inputs": {"x": "[H, W]"}, "graph": graph}
    fix = shapez3.check(spec).advice.fix
    assert fix.dims == dict.fromkeys("HW", "{min: 64, multiple_of: 64}")
    assert shapez3.check(spec, dims=fix.dims).verdict == "proved"


def independent(count):
    letters = [a + b for a in "abcdefghjk" for b in "klmnopqrtu"][:count]
    return {
        "dims": {f"n{name}": "1..64" for name in letters},
        "inputs": {f"x{name}": f"[n{name}]" for name in letters},
        "graph": {f"y{name}": f"reshape(x{name}, [-1, 4])" for name in letters},
    }


def test_findings_that_are_not_listed_are_counted():
    result = shapez3.check(independent(11))
    assert (len(result.findings), json.loads(as_json(result))["omitted"]) == (8, 3)
    assert "and 3 more findings" in str(result)


def test_independent_dims_each_get_their_extent_and_their_node():
    result = shapez3.bounds(independent(40))
    assert {(each.min, each.max, each.step) for each in result.dims.values()} == {(4, 64, 4)}
    assert (result.box, result.tight, len(result.clauses)) == (True, True, 40)
    assert all(clause.node[1:] == clause.condition[1:3] for clause in result.clauses)


def test_a_long_size_has_its_common_factor_taken_out():
    pool = Pool()
    h, w = pool.symbol("H", 1), pool.symbol("W", 1)
    anchors = sum(9 * ((h + k - 1) // k) * ((w + k - 1) // k) for k in (8, 16, 32, 64, 128))
    text, point = show(anchors), {"H": 601, "W": 333}
    assert (text[:5], text.count("9")) == ("9 * (", 1)
    assert eval(text, dict(point)) == evaluate(anchors, point)


def test_many_values_of_one_size_are_printed_as_a_list():
    n = Pool().symbol("n", 1)
    among = one_of(n, [3, 7, 23, 90])
    assert (show(among), show(negate(among))) == ("n in [3, 7, 23, 90]", "n not in [3, 7, 23, 90]")
