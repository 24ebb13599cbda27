"""Mutated specs and contracts, drawn expressions in every place that takes one, and drawn flags."""

import json
import re
from pathlib import Path

import pytest

from shapez3.language.functions import FUNCTIONS, SCALAR_FORMS
from shapez3_cli.flags import Flags
from tests.fuzz.harness import assert_reaches, fuzz, mutated_bytes

ROOT = Path(__file__).parents[2]
EXAMPLES = [
    *(
        block
        for page in ("spec-language", "own-ops")
        for block in re.findall(r"```yaml\n(.*?)```", (ROOT / f"docs/{page}.md").read_text("utf-8"), re.DOTALL)
    ),
    *(path.read_text("utf-8") for path in sorted(ROOT.glob("specs/broken/*.yaml"))),
    """\
version: 1
promotion: numpy
ignore: [undeclared-dim, {code: stretch, node: y}]
dims: {n: 1..9, m: {in: [2, 4]}, k: n // m}
inputs:
  w: &w {shape: [n, max(m, 2)], dtype: f32}
  x: {<<: *w, dtype: f16}
  at: {shape: [2], dtype: i64, value: [0, 1]}
  image: {shape: [1, n, n, 3], layout: nhwc}
blocks:
  f: {args: [a, j], index: i, returns: ['a[:, i:] * (1 / j)', j + 1]}
graph:
  y, _: repeat(f, 2, x, n)
  z: y.reshape(*x.shape[:1], -1) if n > m else take(x.T, at)
assert: [cost.flops < 1 * GiB]
""",
]
CONTRACT = """\
model: m.onnx
dims: {batch: 1..4, n: 1..9}
assume: [n != 5]
inputs:
  x: [batch, 2 * n]
  to: {shape: [2], dtype: i64, value: [-1, 2]}
ops:
  my::Halve: {args: {a: [r, c]}, returns: [r, c // 2]}
outputs: {y: [_, 2], z: {shape: [batch * n, 1], dtype: f32}}
assert: [numel(y) < 99, cost.peak_bytes < 1 * MiB]
"""
PIECES = [
    *"[]{}(),:*&!|>'\"#-.\t\n =/%@_01nx\\?~`\u00e9\u00b2\u0663\u2028\x1b\0",
    *("..", "None", "null", "...", "0.5", "**", "[0]", "[]", "{}", "-1", "<<:", "*w", "&w", "---"),
    *("2**63", "2**255", "1e308", "1..0", "0.."),
    *(": ", "- ", " if ", '"\\ud800"', '"\\0"', '"\\e[2J"', "%YAML 1.1\n", "%TAG ! x\n", "? ", "''", "\n  "),
]


def mutated_text(r, text):
    for _ in range(r.choice((1, 1, 1, 2, 3))):
        way = r.random()
        if way < 0.25:
            at = r.randrange(len(text) + 1)
            text = text[:at] + r.choice(PIECES) + text[at + r.randrange(3) :]
            continue
        pattern = r.choice((r"\w+", r"\w+", r"\b\d+", r"(?<=: ).+", r"\[[^][]*\]", r".*\n"))
        if spans := list(re.finditer(pattern, text)):
            old = r.choice(spans)
            new = r.choice(("", r.choice(PIECES), str(r.randrange(4)), *(r.choice(spans)[0] for _ in range(3))))
            text = text[: old.start()] + new + text[old.end() :]
    return text


def mutated_file(r, text):
    text = re.sub(r" *#.*", "", text)
    if r.random() < 0.1:
        return mutated_bytes(r, text.encode(r.choice(("utf-8", "utf-8", "utf-16", "utf-32"))))
    return mutated_text(r, text).encode()


def test_mutated_specs(tmp_path):
    tally = fuzz(lambda r: mutated_file(r, r.choice(EXAMPLES)), "m.yaml", tmp_path, 150)
    assert_reaches(tally, "error", "proved", "refuted")


def test_mutated_contracts(tmp_path):
    helper = pytest.importorskip("onnx.helper")
    nodes = [helper.make_node("Reshape", ["x", "to"], ["y"]), helper.make_node("Halve", ["y"], ["z"], domain="my")]
    inputs = [helper.make_tensor_value_info("x", 1, ["batch", None]), helper.make_tensor_value_info("to", 7, [2])]
    graph = helper.make_graph(nodes, "g", inputs, [helper.make_empty_tensor_value_info("z")])
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("my", 1)]
    (tmp_path / "m.onnx").write_bytes(helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString())
    assert_reaches(fuzz(lambda r: mutated_file(r, CONTRACT), "c.yaml", tmp_path, 200), "error", "proved")


NUMBERS = ["n", "m", "k", "n", "m", "0", "1", "2", "3", "-1", "64", "2**63", "2**255", "0.5", "1e308", "0.0", "True"]
OTHERS = ["x", "ids", "x.shape", "x.dtype", "[]", "[n, 2]", "None", "...", "f16", "'same'", "''", "_", "cost.flops"]
ARITHMETIC = ["+", "-", "*", "/", "//", "%", "**"]
BINARY = [*ARITHMETIC, "@", "&", "|", "^", "==", "!=", "<", "<=", ">", ">=", "and", "or", "in", "is"]


def expression(r, depth=3):
    if depth == 0 or r.random() < 0.2:
        return r.choice(NUMBERS if r.random() < 0.8 else OTHERS)
    a, b, c = (expression(r, r.randrange(depth)) for _ in range(3))
    if r.random() < 0.5:
        return f"({a} {r.choice(ARITHMETIC if r.random() < 0.6 else BINARY)} {b})"
    if r.random() < 0.3:
        return f"{r.choice([*FUNCTIONS, *SCALAR_FORMS])}({', '.join([a, b, c][: r.choice((0, 1, 1, 1, 2, 2, 3))])})"
    subject = r.choice(("x", "x.shape", f"[{b}, {c}]", f"({c})"))
    return r.choice(
        (
            *(f"({sign}{a})" for sign in ("-", "+", "~", "not ")),
            *(f"{subject}[{key}]" for key in (a, f"{a}:{b}", f"::{a}", f"{a}, {b}", f"..., {a}, None", "()")),
            *(f"({a} if {b} > {c} else {b})", f"({a} if n > 2 else {b})", f"({a} < {b} <= {c})"),
            *(f"[{a}, {b}]", f"[*{a}, {b}]", f"({a}).{r.choice(('T', 'mT', 'shape', 'ndim', 'dtype'))}"),
            *(f"f({a}, {b})", f"repeat(f, {a}, {b}, {c})", f"repeat(g, {a}, {b})", f"zeros([{a}, {b}])"),
        )
    )


def plain_spec():
    return {
        "dims": {"n": "0..5", "m": "1..", "k": "n + 1"},
        "inputs": {"x": ["n", "m"], "ids": {"shape": ["n"], "dtype": "i64", "values": "0..m"}},
        "blocks": {
            "f": {"args": ["a", "b"], "returns": ["b", "a"]},
            "g": {"args": ["a"], "index": "i", "returns": "a + i"},
        },
        "graph": {"y": "x + x"},
    }


def spec_with_expression(r):
    spec, e, other = plain_spec(), expression(r), expression(r, 1)
    section, value = r.choice(
        [("graph", {"z": e})] * 6
        + [("graph", {"z": f"x * {e}"}), ("graph", {"z": f"ids + {e}"}), ("graph", {"p, q": e})]
        + [("assert", [e]), ("assert", [f"{e} >= {other}"]), ("assume", [e]), ("assume", [f"{e} >= {other}"])]
        + [("dims", {"k": form}) for form in (e, f"{other}..{e}", {"in": [e, 2]}, {"max": other, "multiple_of": e})]
        + [("inputs", {"x": form}) for form in (e, [e, other], {"shape": [2], "value": e})]
        + [("inputs", {"ids": {"shape": [2], "dtype": "i8", key: f"{lead}{e}"}}) for key, lead in VALUE_KEYS]
        + [("outputs", {"y": e}), ("outputs", {"y": [e, "_"]})]
    )
    spec[section] = spec.get(section, {}) | value if isinstance(value, dict) else value
    return json.dumps(spec, indent=1).encode()


VALUE_KEYS = [("value", ""), ("values", "0.."), ("values", "")]


def test_expressions(tmp_path):
    assert_reaches(fuzz(spec_with_expression, "m.yaml", tmp_path, 200), "error", "proved", "refuted")


def flags(r):
    field, typed = r.choice(
        [
            ("dims", r.choice(("n=7", "n=1..512", "m={min: 2, max: 8, multiple_of: 2}", "k={in: [1, 2]}"))),
            ("dims", f"{r.choice('nmk')}={expression(r, 2)}"),
            ("inputs", r.choice(("x=[n,3,H]", "ids={shape: [n], dtype: i32, values: 0..3}"))),
            ("assume", "n * 2 <= m"),
            ("asserts", "numel(y) <= 4 * KiB"),
            ("ignore", "undeclared-dim@y"),
        ]
    )
    # A byte that is not UTF-8 reaches Python as a lone surrogate.
    typed = r.choice((typed, mutated_text(r, typed), mutated_text(r, typed), typed.replace("n", "\udcff", 1)))
    return json.dumps(plain_spec()).encode(), Flags(**{field: (typed,)})


def test_flags(tmp_path):
    assert_reaches(fuzz(flags, "m.yaml", tmp_path, 100), "error", "proved")
