import json
import re
import shlex
from itertools import combinations
from pathlib import Path

import onnx.parser
import pytest

from shapez3 import __version__
from shapez3_cli.app import app
from shapez3_cli.status import Status, gravest
from tests.cli.commands import invoke

ROOT = Path(__file__).parents[2]


def records(*arguments, **keywords):
    result = invoke(*arguments, "--format", "json", **keywords)
    assert not result.stderr
    return result.exit_code, [json.loads(line) for line in result.stdout.splitlines()]


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("check proved.yaml", 0),
        ("check refuted.yaml", 1),
        ("check bad.yaml", 2),
        ("check missing.yaml", 2),
        ("check proved.yaml --timeout 1e-9", 3),
        ("check refuted.yaml --dim n=5", 0),
        ("check refuted.yaml --dim n=1..5", 0),
        ("check refuted.yaml --assume 'n <= 5'", 0),
        ("check refuted.yaml --input 'w=[8,4]'", 0),
        ("check proved.yaml --assert 'numel(y) <= 32'", 0),
        ("check proved.yaml --assert 'numel(y) < 32'", 1),
        ("check warned.yaml", 0),
        ("check warned.yaml --strict", 1),
        ("check warned.yaml --strict --ignore undeclared-dim", 0),
        ("check proved.yaml --strict", 0),
        ("check proved.yaml refuted.yaml", 1),
        ("check bad.yaml refuted.yaml", 2),
        ("shapes proved.yaml", 0),
        ("shapes refuted.yaml", 0),
        ("shapes never.yaml", 1),
        ("shapes bad.yaml", 2),
        ("shapes proved.yaml --timeout 1e-9", 3),
        ("shapes warned.yaml --strict", 1),
    ],
)
@pytest.mark.parametrize("output_format", ["text", "json"])
def test_exit_status(line, status, output_format):
    result = invoke(*shlex.split(line), "--format", output_format)
    assert result.exit_code == status, result.output
    assert result.output.strip()
    assert "Traceback" not in result.output
    assert result.exception is None or isinstance(result.exception, SystemExit)


@pytest.mark.parametrize(
    "line",
    [
        "check",
        "chek proved.yaml",
        "check proved.yaml --nothing",
        "check proved.yaml --format xml",
        "check proved.yaml --timeout 0",
        "check proved.yaml --timeout nan",
        "check proved.yaml --dim n",
        "check proved.yaml --dim m=3",
        "shapes proved.yaml refuted.yaml",
    ],
)
def test_misuse_is_told_on_standard_error(line):
    result = invoke(*line.split())
    assert (result.exit_code, result.stdout) == (2, "")
    assert "error" in result.stderr.lower()


def test_the_gravest_status_wins():
    for graver, milder in combinations(map(Status, (4, 2, 1, 3, 0)), 2):
        assert gravest([graver, milder]) is gravest([milder, graver]) is graver


def test_json_is_one_line_for_each_file_in_order():
    status, (refuted, bad, proved) = records("check", "refuted.yaml", "bad.yaml", "proved.yaml")
    assert status == 2
    assert refuted.keys() == bad.keys() == proved.keys()
    assert [each["verdict"] for each in (refuted, bad, proved)] == ["refuted", "error", "proved"]
    assert (refuted["version"], refuted["counterexample"], refuted["minimal"]) == (1, {"n": 6}, True)
    finding = {"code": "broadcast", "node": "y", "op": "add", "line": 4, "column": 6, "counterexample": {"n": 6}}
    assert finding.items() <= refuted["findings"][0].items()
    assert {"code": "input", "line": 3, "column": 6}.items() <= bad["findings"][0].items()
    assert (proved["file"], proved["counterexample"]) == ("proved.yaml", None)
    assert proved["outputs"] == {"y": {"shape": ["n", 4], "dtype": "f32"}}


def test_shapes_lists_every_tensor():
    _, [record] = records("shapes", "proved.yaml")
    assert record["tensors"] == {name: {"shape": ["n", 4], "dtype": "f32"} for name in "xy"}


def test_a_dash_reads_standard_input():
    status, [record] = records("check", "-", stdin=Path("refuted.yaml").read_text())
    assert (status, record["file"]) == (1, "<stdin>")


def test_several_files_end_with_a_summary():
    result = invoke("check", "proved.yaml", "bad.yaml", "refuted.yaml", "never.yaml")
    assert result.stdout.endswith("\n4 files: 1 proved, 2 failed, 1 with bad input\n")


def test_a_crash_is_no_refutation_and_stops_no_other_file(monkeypatch):
    from shapez3.analysis import check as module

    real = module.check
    monkeypatch.setattr(module, "check", lambda p, *a, **k: 1 // 0 if p.file == "refuted.yaml" else real(p, *a, **k))
    status, (crashed, proved) = records("check", "refuted.yaml", "proved.yaml")
    assert (status, crashed["verdict"], proved["verdict"]) == (4, "error", "proved")
    assert crashed["findings"][0]["code"] == "internal"
    assert "ZeroDivisionError" in crashed["findings"][0]["traceback"]
    text = invoke("check", "refuted.yaml")
    assert (text.exit_code, text.stdout) == (4, "")
    assert "internal error: ZeroDivisionError" in text.stderr


def test_version():
    assert invoke("--version").stdout == f"shapez3 {__version__}\n"


@pytest.mark.parametrize("command", [each.callback.__name__ for each in app.registered_commands])
def test_help_has_examples_that_run(command):
    if command == "report":
        pytest.importorskip("pygraphviz")
    Path("specs").symlink_to(ROOT / "specs")
    signature = "g (float[batch, 4] x) => (float[batch, 4] y) { y = Relu(x) }"
    onnx.save(onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": 21]> {signature}'), "model.onnx")
    examples = re.findall(rf"^ +shapez3 ({command}\b.*)$", invoke(command, "--help").stdout, re.MULTILINE)
    assert examples
    for example in sorted(examples, key=lambda each: "torch.nn:" in each):
        if "torch.nn:" in example:
            pytest.importorskip("torch")
        words = shlex.split(re.split(" [>|] ", example)[0])
        assert invoke(*words).exit_code in (Status.PROVED, Status.REFUTED)
