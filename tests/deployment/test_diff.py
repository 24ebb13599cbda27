import json
import re
import shutil
from random import Random

import pytest

import shapez3
from shapez3.deployment.reports import as_markdown
from shapez3.report.jsonl import as_json
from tests.deployment.drawing import SEEDS, draw_spec, spec_of
from tests.deployment.models import integers, pairs_model, saved


def graph_of(nodes, dims=None, inputs=None, **more):
    return {"dims": dims or {"n": "1..8"}, "inputs": inputs or {"x": ["n"]}, "graph": nodes, **more}


def with_names_rotated(spec):
    return json.loads(re.sub(r"\b[abc]\b", lambda name: {"a": "b", "b": "c", "c": "a"}[name[0]], json.dumps(spec)))


@pytest.mark.parametrize("seed", SEEDS)
def test_the_sizes_are_those_of_brute_force(seed):
    random = Random(seed)
    (old, before), (new, after) = draw_spec(random), draw_spec(random)
    assert shapez3.diff(old, with_names_rotated(old)).verdict == ("compatible" if before else "unknown")
    result = shapez3.diff(old, with_names_rotated(new))
    assert result.verdict == ("incompatible" if before - after else "compatible" if after else "unknown")
    for sizes, own, other, names in ((result.lost, before, after, "abc"), (result.gained, after, before, "bca")):
        assert (sizes is None) == (own <= other)
        if sizes:
            assert tuple(sizes.smallest[name] for name in names) == min(own - other, key=lambda p: (sum(p), p))
            functions = {"isqrt": lambda n: int(n**0.5)}
            found = {p for p in own if eval(sizes.condition, functions | dict(zip(names, p)))}
            assert sizes.exact and found == own - other


def test_dims_are_matched_through_what_is_derived_from_them():
    coarse = spec_of({"h": "1..4", "H": "32 * h"}, {"x": ["H"]})
    fine = spec_of({"h": "1..128"}, {"x": ["h"]}, ["h % 16 == 0"])
    result = shapez3.diff(coarse, fine)
    assert (result.verdict, result.gained.smallest) == ("compatible", {"h": 16})
    assert shapez3.diff(fine, coarse).lost.inputs == {"x": (16,)}


def test_axes_that_were_free_and_are_now_tied_lose_sizes():
    result = shapez3.diff(spec_of({}, {"x": ["H", "W"]}), spec_of({}, {"x": ["H", "H"]}))
    assert (result.lost.smallest, result.lost.needs) == ({"H": 1, "W": 2}, "H == W")


@pytest.mark.parametrize(
    ("nodes", "change"),
    [
        ({"y": "x[:5]"}, ("y", "f32[6]", "f32[5]", {"n": 6})),
        ({"y": "cast(x, f16)"}, ("y", "f32[1]", "f16[1]", {"n": 1})),
        ({"y": "squeeze(x)"}, ("y", "f32[1]", "f32[]", {"n": 1})),
        ({"y": "relu(x)", "z": "relu(x)"}, ("z", None, "f32[1]", {"n": 1})),
    ],
)
def test_a_changed_output_comes_with_a_size_that_shows_it(nodes, change):
    result = shapez3.diff(graph_of({"y": "relu(x)"}), graph_of(nodes))
    assert result.verdict == "incompatible"
    assert [(each.name, each.old, each.new, each.at) for each in result.outputs] == [change]


@pytest.mark.parametrize("inputs", [{"x": ["n", 1]}, {"x": {"shape": ["n"], "dtype": "f16"}}, {"x": ["n"], "z": ["n"]}])
def test_a_changed_input_is_incompatible(inputs):
    result = shapez3.diff(graph_of({"y": "zeros([n])"}), graph_of({"y": "zeros([n])"}, inputs=inputs))
    assert (result.verdict, len(result.inputs)) == ("incompatible", 1)


@pytest.mark.parametrize("declared", [{}, {"values": "0..9"}])
def test_a_smaller_table_is_incompatible(declared):
    def lookup(rows, more):
        return graph_of(
            {"y": f"embedding(param([{rows}, 4]), x)"}, inputs={"x": {"shape": ["n"], "dtype": "i64", **more}}
        )

    assert shapez3.diff(lookup(10, declared), lookup(9, {})).verdict == "incompatible"
    assert shapez3.diff(lookup(10, declared), lookup(9, {"values": "0..8"})).verdict == "incompatible"
    assert shapez3.diff(lookup(10, declared), lookup(11, {})).verdict == "compatible"


def test_sizes_that_data_decides_are_compared_by_their_bounds():
    selecting = graph_of({"y": "nonzero(x)"})
    assert shapez3.diff(selecting, graph_of({"y": "nonzero(-x)"})).verdict == "compatible"
    assert shapez3.diff(selecting, graph_of({"y": "nonzero(x[:4])"})).verdict == "unknown"
    assert shapez3.diff(graph_of({"y": "unsqueeze(arange(n), 1)"}), selecting).verdict == "unknown"


def test_a_dim_that_no_input_settles_is_not_guessed():
    old, new = (spec_of({"n": "1..8", name: "1..4"}, {"x": ["n"]}, [f"{name} <= n"]) for name in "kj")
    assert [shapez3.diff(old, each).verdict for each in (dict(old), new)] == ["compatible", "unknown"]


def test_an_op_with_no_rule_is_unknown_unless_the_files_are_the_same(tmp_path):
    known = saved(tmp_path / "known.onnx", "(float[n] x) => (float[n] y)", "y = Relu(x)")
    strange = saved(
        tmp_path / "strange.onnx", "(float[n] x) => (float[n] y)", "y = com.example.Strange(x)", domain="com.example"
    )
    verdicts = [shapez3.diff(*pair).verdict for pair in [(known, strange), (strange, known)]]
    assert verdicts == ["unknown", "unknown"]
    assert shapez3.diff(strange, shutil.copy(strange, tmp_path / "copy.onnx")).verdict == "compatible"


def test_a_range_goes_to_the_dim_in_the_same_place(tmp_path):
    old = saved(tmp_path / "old.onnx", "(float[a, b] x) => (float[a, b] y)", "y = Relu(x)")
    new = saved(tmp_path / "new.onnx", "(float[b, a] x) => (float[b, a] y)", "y = Relu(x)")
    result = shapez3.diff(old, new, dims={"a": "1..2", "b": "5..9"}, assume=["a + b < 10"])
    assert (result.verdict, result.gained, result.costs["flops"][0].max) == ("compatible", None, 14)
    with pytest.raises(shapez3.InputError, match="there is no dim `c`"):
        shapez3.diff(old, new, dims={"c": 1})
    with pytest.raises(shapez3.InputError, match="there is no input `z`"):
        shapez3.diff(old, new, inputs={"z": [1]})


@pytest.mark.parametrize(
    ("signature", "nodes"),
    [
        ("(float[batch, 6] x) => (float[batch, 3, 2] y)", integers("s", 0, -1, 2) + "y = Reshape(x, s)"),
        ("(float[batch, length] in) => (float[batch, 3, 2] y)", integers("s", 0, 3, 2) + "y = Reshape(in, s)"),
    ],
)
def test_an_export_that_froze_a_size_is_told_from_its_module(signature, nodes, tmp_path):
    pytest.importorskip("torch")
    options = dict(inputs={"x": ["batch", "n"]}, constants={"by": 2})

    def module(x, by):
        return x.reshape(x.shape[0], -1, by)

    assert shapez3.diff(module, pairs_model(tmp_path / "good.onnx"), **options).verdict == "compatible"
    result = shapez3.diff(module, saved(tmp_path / "m.onnx", signature, nodes), **options)
    assert (result.verdict, result.lost.smallest, result.lost.needs) == ("incompatible", {"batch": 1, "n": 2}, "n == 6")


def test_the_costs_are_compared_at_their_worst():
    result = shapez3.diff(
        *(graph_of({"y": f"linear(linear(x, out={k}), out=1)"}, inputs={"x": ["n", 4]}) for k in (2, 4))
    )
    assert [figure.max for figure in result.costs["parameters"]] == [13, 25]
    assert "parameters: 13 -> 25 (+92.3%)" in repr(result)
    assert json.loads(as_json(result))["costs"]["parameters"]["new"]["max"] == 25


def test_names_stay_text_in_markdown(tmp_path):
    new = pairs_model(tmp_path / "new.onnx", rename={"y": "``\n# <b>@all"})
    text = as_markdown(shapez3.diff(pairs_model(tmp_path / "old.onnx"), new))
    assert text.splitlines()[-1] == "  - ```` The output `y` is now ```\\n# <b>@all`. ````"


def test_a_size_that_comes_from_another_input_is_not_the_same(tmp_path):
    signature = "(float[1] x, int64[1] a, int64[1] b) => (float[?] y)"
    old, alike, other = (
        saved(tmp_path / f"{n}.onnx", signature, f"y = Expand(x, {each}) z{n} = Relu(x)")
        for n, each in enumerate("aab")
    )
    verdicts = [shapez3.diff(old, new, values={"a": "1..9", "b": "1..9"}).verdict for new in (alike, other)]
    assert verdicts == ["compatible", "unknown"]


def test_an_input_with_no_shape_is_not_taken_for_a_missing_one(tmp_path):
    old, new = (saved(tmp_path / f"{n}m.onnx", f"(float[{n}] x) => (float[{n}] y)", "y = Relu(x)") for n in ("n", ""))
    assert [shapez3.diff(old, new, **more).verdict for more in ({}, {"inputs": {"x": ["n"]}})] == [
        "unknown",
        "compatible",
    ]


def test_floats_that_hold_sizes_are_compared_as_sizes():
    old, alike, other = (
        graph_of({"y": "relu(x)"}, inputs={"x": ["n"], "size": {"shape": [1], "value": each}})
        for each in ("n", "n", "n + 1")
    )
    assert [shapez3.diff(old, new).verdict for new in (alike, other)] == ["compatible", "incompatible"]


def lookup_of(rows, index):
    return graph_of({"y": f"embedding(param([{rows}, 4]), {index})"}, inputs={"x": {"shape": ["n"], "dtype": "i64"}})


@pytest.mark.parametrize(
    ("rows", "index", "verdict"),
    [(10, "x // 2", "compatible"), (11, "x // 2", "compatible"), (5, "x // 2", "unknown"), (10, "x * 2", "unknown")],
)
def test_an_index_that_is_computed_from_data_must_need_no_more_than_before(rows, index, verdict):
    assert shapez3.diff(lookup_of(10, "x // 2"), lookup_of(rows, index)).verdict == verdict


def test_a_list_of_elements_does_not_replace_their_range():
    old, new = (
        graph_of({"y": "x + 1"}, inputs={"x": {"shape": [2], "dtype": "i64", **held}})
        for held in ({"values": "1..3"}, {"value": [1, 3]})
    )
    (change,) = shapez3.diff(old, new).inputs
    assert (change.old, change.new) == ("values in 1..3", "only [1, 3]")
    assert shapez3.diff(new, old).verdict == "compatible"


def test_another_layout_of_an_input_is_a_change():
    old, new = (graph_of({"y": "x + 1"}, inputs={"x": {"shape": [3, 3], "layout": each}}) for each in ("nc", "cn"))
    assert [each.new for each in shapez3.diff(old, new).inputs] == ["the layout cn"]


def test_another_order_of_the_inputs_is_noted():
    old, new = (graph_of({"y": "a + b"}, inputs={name: ["n"] for name in order}) for order in ("ab", "ba"))
    assert shapez3.diff(old, new).notes == ("The inputs come in another order.",)


def loop_of(dims, /, **loop):
    return graph_of({"y": "sum(x)"}, {"n": "1..8", **dims}, loop=loop)


def test_the_numbers_of_calls_of_two_loops_are_matched():
    old = loop_of({"steps": "1..20"}, calls="steps")
    assert shapez3.diff(old, loop_of({"t": "1..20"}, calls="t")).verdict == "compatible"
    assert shapez3.diff(old, loop_of({"t": "1..5"}, calls="t")).lost.smallest == {"n": 1, "steps": 6}
    assert shapez3.diff(old, loop_of({"t": "1..5"}, calls="t"), dims={"steps": "1..30"}).verdict == "compatible"
    assert shapez3.diff(old, loop_of({}, calls=5)).lost.smallest == {"n": 1, "steps": 1}


@pytest.mark.parametrize(
    ("later", "verdict"),
    [
        ({"dims": {"k": "1 .. 9"}, "inputs": {"x": ["k+n"]}}, "compatible"),
        ({"dims": {"k": "1..2"}, "inputs": {"x": ["k + n"]}}, "unknown"),
        ({"dims": {"k": "1..9"}, "inputs": {"x": ["k"]}}, "unknown"),
    ],
)
def test_the_later_calls_of_two_loops_must_take_the_same(later, verdict):
    old = loop_of({}, calls=9, dims={"k": "1..9"}, inputs={"x": ["k + n"]})
    assert shapez3.diff(old, loop_of({}, calls=9, **later)).verdict == verdict


def test_one_call_is_not_known_to_replace_a_loop():
    assert shapez3.diff(loop_of({}, calls=9, inputs={"x": [99]}), graph_of({"y": "sum(x)"})).verdict == "unknown"
