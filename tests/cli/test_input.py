"""Files and flags as people type them, through the command, in text and in JSON."""

import itertools
import json
import shlex
from pathlib import Path

import pytest
from onnx import helper

from tests.cli.commands import invoke

BOUNDARY = "dims:\n  n: 1..1024\ninputs:\n  x: {shape: [n, 4], dtype: f32}\nassert:\n  - numel(z) <= 256\n"
CLEAN = {
    "spec": BOUNDARY + "graph:\n  y: relu(x)\n  z: y + x\n",
    "contract": BOUNDARY + "model: mon mod\u00e8le.onnx\n",
}
FOLDER = Path("mes donn\u00e9es")
FILE = FOLDER / "premi\u00e8re version.YML"
both_kinds = pytest.mark.parametrize("kind", CLEAN)


def save_model(nodes, path=FOLDER / "mon mod\u00e8le.onnx", dim="n"):
    x, z = helper.make_tensor_value_info("x", 1, [dim, 4]), helper.make_empty_tensor_value_info("z")
    model = helper.make_model(helper.make_graph(nodes, "g", [x], [z]), opset_imports=[helper.make_opsetid("", 18)])
    Path(path).write_bytes(model.SerializeToString())


@pytest.fixture(autouse=True)
def model(specs):
    FOLDER.mkdir()
    save_model([helper.make_node("Add", ["y", "x"], ["z"]), helper.make_node("Relu", ["x"], ["y"])])


def run(content, flags="", target=FILE):
    """The exit status, the text report and the JSON record."""
    if content is not None:
        FILE.write_bytes(content if isinstance(content, bytes) else content.encode())
    text, as_json = (invoke("check", target, *shlex.split(flags), "--format", each) for each in ("text", "json"))
    assert text.exit_code == as_json.exit_code
    assert not (text.stdout if text.exit_code == 2 else text.stderr)
    return text.exit_code, text.output, json.loads(as_json.stdout)


def assert_as_clean(content, flags="", dim="n", target=FILE):
    status, text, record = run(content, flags, target)
    assert (status, record["counterexample"], record["warnings"]) == (1, {dim: 65}, []), text
    assert record["outputs"] == {"z": {"shape": [dim, 4], "dtype": "f32"}}
    assert f"{dim}=65" in text


def assert_refused(content, cause, cure, flags="", target=FILE):
    status, text, record = run(content, flags, target)
    [finding] = record["findings"]
    assert (status, record["verdict"]) == (2, "error"), text
    assert cause in finding["message"] and cause in text
    assert cure in (finding["hint"] or "") and cure in text


VARIANTS = {
    "clean": lambda text: text,
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "markers and comments": lambda text: "# caf\u00e9\n---\n" + text.replace("\n", "  # why\n\n"),
    "spaced range": lambda text: text.replace("1..1024", "1 .. 1_024"),
    "dtype": lambda text: text.replace("f32", "Float32"),
    "empty sections": lambda text: text + "params:\nassume:\nblocks:\noutputs:\nignore:\nops:\nname:\nversion:\n",
    "anchors": lambda text: text.replace("  n: 1..1024", "  top: &top 1024\n  n: {min: 1, max: *top}"),
}


@both_kinds
@pytest.mark.parametrize("variant", VARIANTS)
def test_a_variant_gives_the_clean_result(kind, variant):
    assert_as_clean(VARIANTS[variant](CLEAN[kind]))


@both_kinds
@pytest.mark.parametrize("name", ["on", "no", "gr\u00f6\u00dfe"])
def test_odd_names_of_dims(kind, name):
    assert_as_clean(CLEAN[kind].replace("  n:", f"  {name}:").replace("[n,", f"[{name},"), f"--dim {name}=2..99", name)


@both_kinds
def test_a_folder_gives_the_result_of_its_file(kind):
    if kind == "spec":
        (FOLDER / "mon mod\u00e8le.onnx").unlink()
    assert_as_clean(CLEAN[kind].encode("utf-16"), target=f"{FOLDER}/")


def test_a_chain_5000_deep_in_reverse():
    names = ["x", *(f"v{n}" for n in range(4999)), "z"]
    steps = list(itertools.pairwise(names))[::-1]
    save_model([helper.make_node("Relu", [a], [b]) for a, b in steps])
    assert_as_clean(CLEAN["contract"])
    assert_as_clean(BOUNDARY + "graph:\n" + "".join(f"  {b}: relu({a})\n" for a, b in steps))


@both_kinds
@pytest.mark.parametrize(
    "flags",
    [
        "--dim 'n = 1 .. 1_024'",
        "--dim 'n={min: 1, max: 99}'",
        "--assume ' n <= 1_000 '",
        "--assert 'z.dtype == Float32'",
        "--input 'x = [n, 4]'",
        "--input x=n,4",
        "--input 'x={shape: [n, 4], dtype: Float32}'",
    ],
)
def test_a_flag_gives_the_clean_result(kind, flags):
    assert_as_clean(CLEAN[kind], flags)


MISTYPED_RANGES = ["1-64", "1:64", "[1, 64]", "64..1"]


@both_kinds
@pytest.mark.parametrize(
    ("old", "new", "cause", "cure"),
    [
        ("  n:", "\tn:", "tab", "spaces"),
        *(("1..1024", typed, "range", "`1..64`") for typed in MISTYPED_RANGES),
        ("inputs:", "  n: 3\ninputs:", "`n` is repeated", "remove or rename"),
        ("inputs:", "input:", "unknown key `input`", "`inputs`?"),
        ("dtype", "dtpye", "unknown key `dtpye`", "`dtype`?"),
        ("numel(z)", "numel(zz)", "unknown name `zz`", "`z`?"),
        ("numel(z)", "nmel(z)", "`nmel`", "`numel`?"),
        ("inputs:", "assume: [n > 9, n < 5]\ninputs:", "`n > 9` and `n < 5`", "loosen or remove"),
        ("1..1024", "!!python/object/apply:os.mkdir [ran]", "tags", "remove the tag"),
        ("numel(z)", "__import__('os').mkdir('ran')", "`mkdir`", "never run"),
        ("numel(z)", "sum(open('ran', 'w') for _ in 'a')", "Python", "an expression has"),
    ],
)
def test_a_mistake_gets_its_cause_and_cure(kind, old, new, cause, cure):
    assert_refused(CLEAN[kind].replace(old, new), cause, cure)
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("new", "cause", "cure"),
    [
        ("rellu(x)", "`rellu`", "`relu`?"),
        ("softmax(x, axs=1)", "`axs`", "`axis`?"),
        ("relu(z)", "z -> y -> z", "a new name"),
        ("f(x)\nblocks:\n  f:\n    args: [a]\n    returns: f(a)\n    graph:\n    #", "f -> f", "`repeat`"),
    ],
)
def test_a_mistake_in_a_graph(new, cause, cure):
    assert_refused(BOUNDARY + f"graph:\n  z: y + x\n  y: {new}\n", cause, cure)


@both_kinds
@pytest.mark.parametrize(
    ("flags", "cause", "cure"),
    [
        *((f"--dim 'n={typed}'", "range", "`1..64`") for typed in (*MISTYPED_RANGES, "1,64")),
        ("--dim n", "NAME=VALUE", "--dim seq=1..512"),
        ("--dim n=", "no value", "1..64"),
        ("--dim nn=3", "no dim `nn`", "`n`?"),
        ("--input 'xx=[n, 4]'", "no input `xx`", "`x`?"),
        ("--input x=nx4", "shape", "["),
        ("--input x=1x4", "cannot read", "a shape is a list"),
        ("--assume 'N > 3'", "unknown name `N`", "`n`?"),
        ("--assume 'n\udce9 > 3'", "cannot read", ""),
        ("--assume n=3", "cannot read", "`==`"),
        ("--assume 'n > 2000'", "no sizes satisfy", "loosen or remove"),
        ("--assert 'numel(zz) > 3'", "unknown name `zz`", "`z`?"),
        ("--assert 'n => 3'", "cannot read", "`>=`"),
        ("--assert 'lambda: 1'", "Python", "an expression has"),
    ],
)
def test_a_mistake_in_a_flag(kind, flags, cause, cure):
    assert_refused(CLEAN[kind], cause, cure, flags)


def test_what_is_not_there():
    assert_refused(CLEAN["contract"].replace("mon ", "ton "), "ton mod\u00e8le.onnx`: No such file", "relative to")
    assert_refused(None, "No such file", "version.YML`?", target=FILE.with_suffix(".yml"))
    assert_refused(None, "No such file", "mon mod\u00e8le.onnx`?", target=FOLDER / "mon modele.onnx")
    Path("empty/inner").mkdir(parents=True)
    assert_refused(None, "no models", ".yaml, .yml and .json", target="empty")


def test_a_cycle_in_a_model_is_shown():
    save_model([helper.make_node("Add", ["z", "x"], ["y"]), helper.make_node("Relu", ["y"], ["z"])])
    assert_refused(CLEAN["contract"], "cycle: z -> y -> z", "export")


@pytest.mark.parametrize("command", ["shapes", "bounds", "cost", "smt"])
def test_a_folder_is_for_check(command):
    result = invoke(command, FOLDER)
    assert (result.exit_code, "`shapez3 check`" in result.stderr) == (2, True)


HOSTILE = "[red]{}%0A|(exit)\\\x1b[2J\u202e\u2028\r\n::error::forged ##[error]forged [a](b)"


@pytest.mark.parametrize("op", ["MatMul", HOSTILE], ids=["refuted", "unknown"])
@pytest.mark.parametrize("command", ["check", "shapes", "bounds", "cost --by node", "smt", "smt --steps", "init"])
def test_the_names_in_a_model_stay_text(command, op):
    nodes = [helper.make_node("Relu", ["x"], [HOSTILE]), helper.make_node(op, [HOSTILE, "x"], ["z"], HOSTILE, HOSTILE)]
    save_model(nodes, path := HOSTILE + ".onnx", HOSTILE)
    for output_format in [None] if command == "init" else ["text", "json", "github", "sarif"]:
        result = invoke(*command.split(), path, *(["--format", output_format] if output_format else []))
        lines = result.output.split("\n")[:-1]
        assert result.exit_code in (0, 1, 3), result.output
        assert all(line.isprintable() and not line.lstrip().startswith("::error::") for line in lines), lines
        if output_format == "github":
            assert all(line.startswith(("::error file=", "::warning file=")) for line in lines)
            assert all(line.count("%250A") == line.count("[red]") for line in lines)
        elif output_format == "sarif":
            messages = [each["message"]["text"] for each in json.loads(result.output)["runs"][0]["results"]]
            assert all("[a](b)" not in message and "\n::" not in message for message in messages)
        elif output_format == "text" and command.startswith("smt"):
            assert "|(exit)" not in result.output
