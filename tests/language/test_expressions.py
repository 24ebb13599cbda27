"""Expressions mean what they mean in Python, and what they need is proved."""

import random

import pytest

from shapez3.trace.program import Dim
from tests.frontends.spec.helpers import checked, first_failure, loaded, nodes, refusal, shapes_of


def asserting(*conditions, dims="{n: 0..9}"):
    return f"dims: {dims}\ninputs: {{x: [n, 3, 4]}}\nassert:\n" + "".join(f'  - "{each}"\n' for each in conditions)


def random_integer(rng, depth):
    if depth == 0:
        return rng.choice(["n", "n", "m", str(rng.randint(-3, 4))])
    a, b, c = (random_integer(rng, depth - 1) for _ in range(3))
    forms = [f"({a} {symbol} {b})" for symbol in ("+", "-", "*", "//", "%")]
    forms += [f"min({a}, {b})", f"abs({a})", f"({a}) ** 2", f"[{a}, {b}, 2][{c}]", f"({a} if {c} else {b})"]
    forms += [f"({a} if {a} < {b} <= {c} else 1)", f"({a} > 0 and {b} in [1, {c}] or not {c} != 2)"]
    return rng.choice(forms)


@pytest.mark.parametrize("seed", range(60))
def test_smallest_failure_is_pythons(seed):
    rng = random.Random(seed)
    condition = f"{random_integer(rng, 2)} != {rng.randint(0, 5)}"

    def holds(n, m):
        try:
            return eval(condition, {"n": n, "m": m})
        except (ZeroDivisionError, IndexError):
            return False

    failing = sorted((n + m, n, m) for n in range(7) for m in range(1, 5) if not holds(n, m))
    result = checked(asserting(condition, dims="{n: 0..6, m: 1..4}"))
    assert result.verdict == ("refuted" if failing else "proved"), condition
    assert result.counterexample == (dict(zip("nm", failing[0][1:])) if failing else None), condition


@pytest.mark.parametrize(
    "condition",
    [
        "x.shape == [n, 3, 4] and x.shape[1:] == (3, 4) and x.shape != [n, 3]",
        "[*x.shape[:-1], 2] == x.shape[:2] + [1 + 1] * 1",
        "numel(x) == prod(x.shape) == 12 * x.size(0) and rank(x) == x.ndim == len(x.shape) == 3",
        "x.dtype == f32 and x.dtype != 'Int64'",
        "x.T.shape == [4, 3, n] and x[:, None, -1, ::2].shape == [n, 1, 2]",
        "ceildiv(n, 4) == (n + 3) // 4 and isqrt(n) <= 3 and GiB == KiB * MiB",
        "n / 2 <= 4.5 and n / -2 >= -9 / 2 and n < 1e1",
        "n == 0 or 12 // n >= 1",
        "rank(x) > 3 and x.shape[3] > 0 or True",
        "(x * (1 / (n + 1)) / sqrt(n) * (n + 1) ** -0.5).shape == x.shape",
        "((x > 0) & ~(x >= n)).dtype == bool",
    ],
)
def test_proved(condition):
    assert checked(asserting(condition)).verdict == "proved"


@pytest.mark.parametrize(
    ("condition", "code", "n"),
    [
        ("12 // (n - 3) < 99", "division", 3),
        ("12 / (n - 3) < 99", "division", 3),
        ("zeros([n / 2 * 2]).shape[0] >= 0", "division", 1),
        ("x.shape[3] > 0", "axis", 0),
        ("x.shape[n] >= 0", "axis", 3),
        ("n < 5 or x.shape[3] > 0", "axis", 5),
        ("isqrt(7 - n) >= 0", "negative-size", 8),
        ("n / 2 < 2", "assert", 4),
    ],
)
def test_refuted(condition, code, n):
    assert first_failure(asserting("True", condition)) == ("assert[1]", code, {"n": n})


def test_float_of_a_dim_is_not_taken_for_a_decimal():
    assert checked(asserting("n * 0.7 <= 63", dims="{n: 1..90}")).verdict == "unknown"


def test_exponent_is_a_constant():
    assert "constant" in refusal(asserting("2 ** n > 0")).message


def test_choice_between_tensors():
    spec = "dims: {n: 1..9}\ninputs: {x: [n, 2]}\ngraph:\n  y: narrow(relu(x), 0, 0, 4) if n >= LIMIT else relu(x)\n"
    spec += "outputs: {y: [min(n, 4), 2]}"
    assert checked(spec.replace("LIMIT", "4")).verdict == "proved"
    assert first_failure(spec.replace("LIMIT", "3"))[::2] == ("y", {"n": 3})
    ranks = "dims: {n: 1..9}\ninputs: {x: [n, 2]}\ngraph:\n  y: x if n < 7 else x[0]\n  a, b: y.shape"
    assert first_failure(ranks) == ("a", "pieces", {"n": 7})


def test_dims_in_every_form():
    program = loaded("""
        dims:
          a: 0..2 * top
          b: {min: 3, max: 30, multiple_of: 4}
          c: {in: [12, 8, 8]}
          d: a - b
          top: "[8, 16][1]"
          e: 2..
        inputs: {x: [topp, a]}
    """)
    found = [Dim(dim.name, dim.low, dim.high, dim.step, dim.choices) for dim in program.dims]
    assert found == [Dim("a", 0, 32), Dim("b", 4, 28, 4), Dim("c", 8, 12, 1, (8, 12)), Dim("e", 2), Dim("topp")]
    assert [(each.code, each.hint) for each in program.notices][:-1] == [("undeclared-dim", "did you mean `top`?")]
    assert program.notices[-1].code == "no-graph"
    assert not loaded("inputs: {x: [n]}\ngraph: {y: relu(x)}").notices


def test_derived_division_is_proved_not_assumed():
    assert first_failure("dims: {k: 2..9, h: 12 / k}\nassume: [h >= 2]") == ("h", "division", {"k": 5})
    assert first_failure("dims: {k: 1..2, h: 12 / 7}\nassume: [h >= 1]") == ("h", "division", {"k": 1})


def test_assumption_excludes_its_own_division_by_zero():
    assert first_failure("dims: {k: 0..9}\nassume: [12 % k == 0]\nassert: [k > 1]")[2] == {"k": 1}


def test_overrides():
    spec = "dims: {n: 1..9, c: 4}\ninputs: {x: {shape: [n, c, free], dtype: i32}}\ngraph: {y: -x}\nignore: [a at y]"
    program = loaded(spec, dims=("n=7", "c=5", "free=2..3"), ignore=("b", "c@y"))
    assert [(dim.name, dim.low, dim.high) for dim in program.dims] == [("n", 7, 7), ("free", 2, 3)]
    assert {name: dim.high for name, dim in program.pinned.items()} == {"n": 9}
    assert list(program.ignored) == [("a", "y"), ("b", None), ("c", "y")]
    result = checked(spec, dims=("c={in: [2, 6]}",), inputs=("x=[c,n]",), assume=("n > 2",), asserts=("c < 5",))
    assert (result.counterexample, shapes_of(result)) == ({"n": 3, "c": 6}, {"y": ["c", "n"]})
    assert result.outputs["y"].dtype == "i32"
    assert "`free`?" in str(refusal(spec, dims=("fre=1",)))
    assert "`1..64`" in str(refusal(spec, dims=("n=1-64",)))
    assert refusal(spec, asserts=("n < cc",)).location.column == 5


def test_long_form_words_and_synonyms():
    result = checked("""
        inputs: {x: [1, 2, n, 5]}
        graph:
          a: {op: conv2d, inputs: [x, "param([4, 2, 3, 3])"], padding: same}
          b: {op: einsum, inputs: ["abcd,abce->de", a, a]}
          c: {op: sum, inputs: [a], dim: [1, 2], keepdim: true}
          d: pad(a, [1, 1, 0, 0], mode=reflect).cast(Float16).reshape(n, -1)
    """)
    assert shapes_of(result) == {"b": [5, 5], "c": [1, 1, 1, 5], "d": ["n", 28]}
    assert result.outputs["d"].dtype == "f16"


def test_nodes_run_as_written_after_what_they_need():
    spec = "inputs: {x: [2]}\ngraph: {a: d + c, b: -x, c: -x, d: -x}"
    assert [node.name for node in nodes(spec)] == ["c", "d", "a", "b"]


@pytest.mark.parametrize("declared", ["[n]", "[_, 2]", "{dtype: i64}"])
def test_output_is_proved(declared):
    spec = "inputs: {x: [n, 3]}\ngraph: {y: -x}\noutputs: {y: %s}"
    assert checked(spec % "{shape: [_, 3], dtype: f32}").verdict == "proved"
    assert first_failure(spec % declared) == ("y", "output", {"n": 1})


def test_values_bound_an_index():
    spec = "dims: {n: 1..20}\ninputs: {ids: {shape: [2], dtype: i64, %s}}\n"
    spec += "graph:\n  y: embedding(param([9, 2]), ids)"
    assert first_failure(spec % "values: 0..n")[2] == {"n": 9}
    assert first_failure(spec % "value: [0, 2 * n]")[2] == {"n": 5}


def test_too_few_pieces():
    assert first_failure("inputs: {x: [n]}\ngraph:\n  a, b: chunk(x, 2)") == ("a", "pieces", {"n": 1})


def test_an_op_may_take_any_keywords():
    text = 'dims: {k: 1..4}\ngraph:\n  y: rearrange(zeros([6]), "(x dim) -> dim x", x=k)'
    assert first_failure(text) == ("y", "rearrange", {"k": 4})
    assert "no axis `axis`" in refusal(text.replace("x=k", "axis=k")).message
