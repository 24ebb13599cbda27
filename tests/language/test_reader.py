"""Files as people save them give one result, and mistakes in them get a place, a cause and a cure."""

import io
import json
import time

import pytest

from shapez3.analysis.check import check
from shapez3.load import load
from tests.frontends.spec.helpers import checked, loaded, refusal, shapes_of

CLEAN = """\
dims:
  n: 1..1024
  m: 10
inputs:
  x: {shape: [n, max(m, 2)], dtype: f32}
graph:
  y: relu(x)
  z: y + x
assert:
  - numel(z) <= 640
"""
AS_DATA = {
    "dims": {"n": {"min": 1, "max": 1024}, "m": 10},
    "inputs": {"x": ["n", "max(m, 2)"]},
    "graph": {"y": {"op": "relu", "inputs": ["x"]}, "z": "y + x"},
    "assert": ["numel(z) <= 640"],
    "outputs": None,
}
VARIANTS = {
    "clean": CLEAN,
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16-be": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "markers": f"# caf\u00e9\n---\nversion: 1\n{CLEAN}...\n---\n",
    "spaced range": CLEAN.replace("1..1024", "1 .. 1_024"),
    "dtype": CLEAN.replace("f32", "Float32"),
    "empty sections": CLEAN + "params:\nassume: []\nblocks: {}\noutputs: ~\n",
    "anchors": CLEAN.replace("x: {", "w: &w {").replace("graph:", "  x: {<<: *w, dtype: f16}\ngraph:"),
    "any order": CLEAN.replace("  y: relu(x)\n  z: y + x\n", "  z: y + x\n  y: relu(x)\n"),
    "quoted shape": CLEAN.replace("[n, max(m, 2)]", '"[n, max(m, 2)]"'),
    "folded": CLEAN.replace("y + x", ">\n    y +\n    x"),
    "flow mapping": CLEAN.replace("\n  n: 1..1024\n  m: 10", " {m: max(1, min(10, 11), 2), n: 1..1024}"),
    "no-break space": CLEAN.replace("  y: relu", "\u00a0\u00a0y:\u00a0relu"),
    "json": json.dumps(AS_DATA, separators=(",", ":")),
    "json with escapes": json.dumps({"name": "\U0001f600 \\ud83d\\ude00", **AS_DATA}),
    "json with tabs": json.dumps(AS_DATA, indent="\t").encode(),
}


def assert_as_clean(program):
    result = check(program)
    assert (result.counterexample, shapes_of(result)) == ({"n": 65}, {"z": ["n", 10]})


@pytest.mark.parametrize("variant", VARIANTS)
def test_variant_reads_as_clean(variant):
    assert_as_clean(loaded(VARIANTS[variant], name="mon mod\u00e8le.YML"))


def test_mapping_and_standard_input(monkeypatch):
    assert_as_clean(load(AS_DATA))
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode())))
    assert_as_clean(load("-"))
    assert "`set`" in refusal({"dims": {"n": {1, 2}}}, load).message


@pytest.mark.parametrize("name", ["on", "no", "gr\u00f6\u00dfe", "\u00b5", "null"])
def test_odd_dim_names(name):
    result = checked(f"dims:\n  {name}: 1..9\ninputs:\n  x: [2 * {name}]\nassert:\n  - x.shape[0] < 2 + {name}\n")
    assert result.counterexample == {name: 2}


@pytest.mark.parametrize(
    ("old", "new", "place", "words"),
    [
        ("  m: 10", "\tm: 10", (3, 1), "indent with spaces"),
        *[("1..1024", typed, (2, 6), "`1..64`") for typed in ("1-64", "1:64", "[1, 64]", "1 to 64", "1...64", "64..1")],
        ("1..1024", "1..1,024", (2, 6), "1..1_024"),
        ("1..1024", "{2, 4}", (2, 6), "{in: [2, 4]}"),
        ("1..1024", "{min: 1, max: 7, multiple_of: 8}", (2, 6), "no multiple of 8"),
        ("m: 10", "m: 1..n", (3, 9), "`n` is not a constant"),
        ("m: 10", "m: 0.5", (3, 6), "an integer is wanted"),
        ("m: 10", "n: 10", (3, 3), "first on line 2"),
        ("m: 10", "in: 10", (3, 3), "reserved"),
        ("inputs:", "input:", (4, 1), "`inputs`?"),
        ("dtype", "dtpye", (5, 30), "`dtype`?"),
        ("f32", "flaot32", (5, 37), "`float32`?"),
        ("relu(x)", "rellu(x)", (7, 6), "`relu`?"),
        ("relu(x)", "softmax(x, axs=1)", (7, 17), "`axis`?"),
        ("relu(x)", "relu(xx)", (7, 11), "`x`?"),
        ("relu(x)", "'einsum(\"\u00e9\", xx)'", (7, 19), "`x`?"),
        ("relu(x)", ">\n    x +\n    xx", (9, 5), "`x`?"),
        ("relu(x)", "x if n > 0 else relu(x, 1, 2, 3)", (7, 30), "at most"),
        ("relu(x)", "relu(n)", (7, 11), "a tensor is wanted"),
        ("relu(x)", "relu(z)", (7, 3), "y -> z -> y"),
        ("y: relu", "x: relu", (7, 3), "already defined"),
        ("relu(x)", "x[1: n]", (7, 9), 'y: "x[1: n]"'),
        ("{shape: [n, max(m, 2)], dtype: f32}", "[w.shape[0], 3]", (5, 14), 'x: "[w.shape[0], 3]"'),
        ("{shape: [n, max(m, 2)], dtype: f32}", "[*s, 3]", (5, 7), 'x: "[*s, 3]"'),
        ("max(m, 2)", "w.shape[0]", (5, 25), 'x: {shape: "[n, w.shape[0]]", dtype: f32}'),
        ("max(m, 2)", "max(m, 2", (5, 18), "never closed"),
        ("relu(x)", "!!python/object/apply:os.getcwd []", (7, 6), "tags"),
        ("relu(x)", "__import__('os').getcwd()", (7, 6), "unknown op"),
        ("relu(x)", "relu([a for a in x])", (7, 11), "does not allow"),
        ("<= 640", "= 640", (10, 14), "`==`"),
        ("dims:", "```yaml\ndims:", (1, 1), "Markdown fence"),
        ("dims:", "version: 2\ndims:", (1, 10), "version `2`"),
        ("graph:", "---\ngraph:", (7, 1), "second document"),
        ("graph:", "blocks:\n  f: {args: [a], returns: f(a)}\ngraph:", (7, 3), "f -> f"),
        ("graph:", "blocks:\n  f: {args: [a], returns: a + x}\ngraph:", (7, 31), "pass it as an argument"),
        ("graph:", "assume: [numel(x) > 2]\ngraph:", (6, 16), "under `assert`"),
    ],
)
def test_mistake(old, new, place, words):
    error = refusal(CLEAN.replace(old, new))
    assert words in str(error)
    assert (error.location.line, error.location.column) == place


def test_unreadable_files(tmp_path):
    assert "cannot read" in refusal(tmp_path / "missing.yaml", load).message
    assert "empty" in refusal("# nothing\n").message
    assert refusal("dims:\n  caf\u00e9: 1\n".encode("latin-1")).location.line == 2
    assert "U+0001" in refusal(b"dims: \x01").message


BOMB = "".join(f"  a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 30))
DOUBLING = "".join(f"  b{n}: {{args: [x], returns: b{n - 1}(b{n - 1}(x))}}\n" for n in range(1, 30))
ONE_NODE = "inputs: {x: [2]}\ngraph:\n  y: "


@pytest.mark.parametrize(
    "spec",
    [
        "graph:\n  a0: &a0 [1]\n" + BOMB,
        "dims: " + "[" * 100_000,
        "dims: {n: 9 ** 9 ** 9}",
        "dims: {n: " + "9" * 5000 + "}",
        "dims: {n: 1..4, m: n ** 1000}",
        ONE_NODE + "(" * 40_000 + "x" + ")" * 40_000,
        ONE_NODE + "-" * 90_000 + "x",
        ONE_NODE + "x+" * 40_000 + "x",
        ONE_NODE + "x+" * 100_000 + "x",
        ONE_NODE + "zeros([1] * 10**12)",
        ONE_NODE + "b29(x)\nblocks:\n  b0: {args: [x], returns: x}\n" + DOUBLING,
        ONE_NODE + "repeat(f, 10**9, x)\nblocks:\n  f: {args: [x], index: i, returns: x + i}",
        ONE_NODE + "repeat(f, 10**9, 0)\nblocks:\n  f: {args: [k], returns: k + 1}",
    ],
    ids=lambda spec: f"{spec[-24:]!r}",
)
def test_limit_is_named_quickly(spec):
    start = time.process_time()
    assert "limit" in refusal(spec).message
    assert time.process_time() - start < 2


def test_deep_chain_in_reverse():
    chain = "".join(f"  x{n}: relu(x{n - 1})\n" for n in range(5000, 0, -1))
    assert shapes_of(checked("inputs: {x0: [n]}\ngraph:\n" + chain)) == {"x5000": ["n"]}
