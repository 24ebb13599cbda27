import json

import pytest

from shapez3.analysis.cost import cost
from shapez3.report.jsonl import as_json
from shapez3.results.lines import plain
from shapez3.results.text import as_lines
from tests.frontends.spec.helpers import checked, first_failure, loaded, refusal, shapes_of

ROPE = """
dims: {batch: 1..4, seq: 1..512, size: 64}
inputs: {q: [batch, 8, seq, size]}
params: {angles: [512, 32]}
ops:
  rope:
    args: {x: [B, H, S, D], table: [T, D // 2]}
    requires: [S <= T, D % 2 == 0]
    returns: [B, H, S, D]
    flops: 6 * B * H * S * D
  spare: {returns: [1]}
graph:
  y: rope(q, angles)
"""


def spec(op, call="f(a)", names="y"):
    inputs = "{a: [n, 3, m], b: [m, 3], ids: {shape: [n], dtype: i64}, half: {shape: [n, 3, m], dtype: f16}}"
    return f"dims: {{n: 1..6, m: 1..6, width: 3}}\ninputs: {inputs}\nops:\n  f: {op}\ngraph:\n  {names}: {call}\n"


def test_a_verdict_names_the_ops_that_it_trusted_and_no_others():
    for dims, verdict in [((), "proved"), (("seq=1..600",), "refuted")]:
        result = checked(ROPE, dims=dims)
        assert (result.verdict, json.loads(as_json(result))["trusted_ops"]) == (verdict, ["rope"])
        assert "trusting  rope" in plain(as_lines(result))
    plain_spec = checked("inputs: {x: [2]}\ngraph: {y: relu(x)}")
    assert plain_spec.trusted_ops == ()
    assert "trusting" not in plain(as_lines(plain_spec))


@pytest.mark.parametrize(
    ("dim", "code", "sizes", "message"),
    [
        ("seq=1..", "requires", {"seq": 513}, "`S <= T` is false: the sides are 513 and 512"),
        ("size=65", "requires", {"seq": 1}, "`D % 2 == 0` is false: the sides are 1 and 0"),
        ("size=66", "argument", {"seq": 1}, "axis 1 of `table` is 32, but must be `D // 2`, which is 33"),
    ],
)
def test_a_call_is_refuted_where_it_stands(dim, code, sizes, message):
    finding = checked(ROPE, dims=(dim,)).findings[0]
    assert (finding.node, finding.op, finding.code, finding.message) == ("y", "rope", code, message)
    assert (finding.counterexample, finding.location.text) == ({"batch": 1, **sizes}, "  y: rope(q, angles)")


@pytest.mark.parametrize(
    ("op", "call", "shape"),
    [
        ("{args: {x: [..., D]}, returns: [..., 2 * D]}", "f(a)", ["n", 3, "2 * m"]),
        ("{args: {x: [..., A, B]}, returns: [..., B]}", "f(b)", [3]),
        ("{args: {x: [A, ..., B]}, returns: [..., A * B]}", "a.f()", [3, "n * m"]),
        ('{args: {x: [..., D]}, returns: "[prod([...]), D]"}', "f(a)", ["3 * n", "m"]),
        ('{args: {x: "[*p, K]", w: "[K, *q]"}, returns: "[*p, *q]"}', "f(a, b)", ["n", 3, 3]),
        ("{args: {x: [2 * K, _], w: [K, _]}, returns: [K]}", "f(concat([b, b]), w=b)", ["m"]),
        ("{args: {x: {}}, returns: x.shape}", "f(b)", ["m", 3]),
        ("{args: {x: [_, _, _]}, returns: []}", "f(a)", ()),
        ("{args: {x: [m, n]}, returns: [n, m]}", "f(b)", [3, "m"]),
        ("{args: {x: [N, D]}, requires: D == width, returns: [N, n]}", "f(b)", ["m", "n"]),
        ("{args: {x: [N, D]}, attributes: [k], returns: [N, k * D]}", "f(b, k=n)", ["m", "3 * n"]),
        ("{args: {x: [N, D]}, attributes: {k: int, j: -1}, returns: [k + j]}", "f(b, 5)", [4]),
        ("{args: {x: [N, D], w: {shape: [K], optional: true}}, returns: [N if w is None else K]}", "f(b)", ["m"]),
        ("{args: {x: [N, D], w: {shape: [K], optional: true}}, returns: [N if w is None else K]}", "f(b, ids)", ["n"]),
    ],
)
def test_results(op, call, shape):
    result = checked(spec(op, call))
    assert (result.verdict, shapes_of(result)) == ("proved", {"y": shape})


@pytest.mark.parametrize(
    ("op", "call", "code", "n", "m"),
    [
        ("{args: {x: [N, 3, N]}, returns: []}", "f(a)", "argument", 1, 2),
        ("{args: {x: [N, _, _], w: [N, _]}, returns: []}", "f(a, b)", "argument", 1, 2),
        ("{args: {x: [..., 3, _], w: [..., 3]}, returns: []}", "f(a, b)", "argument", 1, 2),
        ("{args: {x: [...], w: [...]}, returns: []}", "f(a, b)", "argument", 1, 1),
        ("{args: {x: [N, 4]}, returns: []}", "f(b)", "argument", 1, 1),
        ("{args: {x: [k, _]}, attributes: {k: 1}, returns: []}", "f(b)", "argument", 1, 2),
        ("{args: {x: [N, D]}, returns: []}", "f(a)", "rank", 1, 1),
        ("{args: {x: [..., N, D]}, returns: []}", "f(ids)", "rank", 1, 1),
        ("{args: {x: {dtype: [f16, bf16]}}, returns: []}", "f(a)", "dtype", 1, 1),
        ("{args: {x: {}, w: {dtype: x.dtype}}, returns: []}", "f(a, half)", "dtype", 1, 1),
        ("{args: {x: [N]}, returns: [3 - N]}", "f(ids)", "negative-size", 4, 1),
        ("{args: {x: [N]}, returns: [12 / N]}", "f(ids)", "division", 5, 1),
    ],
)
def test_refutations(op, call, code, n, m):
    assert first_failure(spec(op, call)) == ("y", code, {"n": n, "m": m})


def test_several_results_and_their_dtypes():
    op = "{args: {x: [N, ...], w: {}}, returns: [[N], {shape: [...], dtype: i32}, {shape: [], dtype: w.dtype}]}"
    outputs = checked(spec(op, "f(half, ids)", "p, q, r")).outputs
    assert [(each.shape, each.dtype) for each in outputs.values()] == [(("n",), "f16"), ((3, "m"), "i32"), ((), "i64")]
    assert first_failure(spec(op, "f(half, ids)", "p, q"))[1] == "pieces"
    for returns in ("[x.shape, x.shape]", '"[[N], x.shape]"'):
        result = checked(spec(f"{{args: {{x: [N]}}, returns: {returns}}}", "f(ids)", "p, q"))
        assert shapes_of(result) == {"p": ["n"], "q": ["n"]}


def test_a_result_has_the_layout_that_is_declared():
    op = "{args: {x: [N, C, L]}, returns: {shape: [N, 8, 8, C], layout: nhwc}}"
    assert shapes_of(checked(spec(op, "max_pool2d(f(a), 2)"))) == {"y": ["n", 4, 4, 3]}


def test_elements_are_not_handed_on():
    text = spec("{args: {x: [N]}, returns: [N]}", "take(a, f(arange(n)))")
    assert checked(text).verdict == "unknown"


def test_an_op_hides_a_built_in_one_and_is_seen_in_blocks():
    text = """
    inputs: {x: [n]}
    ops: {relu: {args: {x: [N]}, returns: [N + 1]}}
    blocks: {grow: {args: [x], returns: relu(x)}}
    graph: {y: "repeat(grow, 3, x)"}
    """
    result = checked(text)
    assert (shapes_of(result), result.trusted_ops) == ({"y": ["n + 3"]}, ("relu",))
    assert checked("inputs: {x: [n]}\ngraph: {y: relu(x)}").trusted_ops == ()


def test_flops_are_counted_and_decide_no_verdict():
    assert cost(loaded(ROPE)).flops.max == 6 * 4 * 8 * 512 * 64
    halved = spec("{args: {x: [N]}, returns: [N], flops: N / 2}", "f(ids)")
    assert (checked(halved).verdict, cost(loaded(halved)).flops.max) == ("proved", 3)
    for flops in ("", ", flops: 6 // (N - 1)", ', flops: "x.shape[4]"'):
        text = spec(f"{{args: {{x: [N]}}, returns: [N]{flops}}}", "f(ids)")
        assert checked(text).verdict == "proved"
        assert checked(text, asserts=("cost.flops <= 1000",)).verdict == "unknown"


@pytest.mark.parametrize(
    ("op", "call", "message"),
    [
        ("{args: {x: [N]}}", "a", "returns nothing"),
        ("{args: {x: [N]}, return: [N]}", "a", "unknown key `return`"),
        ("{args: [x], returns: [1]}", "a", "each argument of an op has a shape"),
        ("{args: {k: int}, returns: [1]}", "a", "is not a list"),
        ("{args: {x: [N]}, returns: [K]}", "a", "unknown name `K`"),
        ("{args: {x: [2 * K]}, returns: [1]}", "a", "unknown name `K`"),
        ("{args: {x: [N]}, returns: [..., N]}", "a", "`...` cannot be used here"),
        ("{args: {x: [_]}, returns: [_]}", "a", "`_` cannot be used here"),
        ("{args: {x: [..., N, ...]}, returns: [N]}", "a", "one `...` at most"),
        ('{args: {x: [N], w: "[*N]"}, returns: [N]}', "a", "`N` is a size, so it cannot be a run of axes"),
        ("{args: {x: [x]}, returns: [1]}", "a", "`x` is an argument"),
        ("{args: {x: [N]}, attributes: [x], returns: [1]}", "a", "already defined"),
        ("{args: {x: [N]}, attributes: {eps: 0.1}, returns: [1]}", "a", "cannot be the default"),
        ("{args: {x: [N]}, returns: (x + x).shape}", "a", "`x` is a tensor"),
        ("{args: {x: [N]}, returns: a.shape}", "a", "unknown name `a`"),
        ("{args: {x: {dtype: f33}}, returns: [1]}", "a", "unknown dtype"),
        ("{args: {x: [N]}, returns: {shape: [N], dtype: w.dtype}}", "a", "there is no argument `w`"),
        ("{args: {x: {optional: maybe}}, returns: [1]}", "a", "`true` or `false`"),
        ("{args: {x: {shape: [n], optional: true}}, returns: [n]}", "f()", "leaves out the argument that binds it"),
        ("{args: {x: [N]}, attributes: [k], returns: [1]}", "f(ids)", "`f` needs `k`"),
        ("{args: {x: [N]}, returns: [1]}", "f(3)", "a tensor is wanted"),
    ],
)
def test_mistakes_are_input_errors_with_a_place(op, call, message):
    error = refusal(spec(op, call))
    assert message in error.message
    assert error.location.line in (4, 6)


@pytest.mark.parametrize(
    ("name", "message"), [("min", "a function"), ("g", "both an op and a block"), ("com.example::F", "in a spec")]
)
def test_names_that_are_taken(name, message):
    text = f"inputs: {{x: [2]}}\nblocks: {{g: {{args: [x], returns: x}}}}\nops:\n  {name}: {{returns: [1]}}\n"
    assert message in refusal(text).message


def test_a_misspelt_call_gets_a_suggestion():
    assert refusal(ROPE.replace("y: rope", "y: roppe")).hint == "did you mean `rope`?"
