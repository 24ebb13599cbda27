"""Folders, --jobs, and the formats for CI."""

import json
import os
import pty
import signal
import time
from contextlib import suppress

import pytest
from onnx import helper

from tests.cli.commands import invoke, spawn

GOOD = "inputs: {x: [n]}\ngraph: {y: relu(x)}\n"
BAD = "dims: {n: 1..9}\ninputs: {x: [n]}\ngraph:\n  y: narrow(x, 0, 0, 2)\n"
HARD = "inputs: {x: [a, b, c]}\ngraph: {y: relu(x)}\nassert: [a**5 + b**5 != c**5]\n"


@pytest.fixture
def zoo(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    x, y = (helper.make_tensor_value_info(name, 1, ["n"]) for name in "xy")
    graph = helper.make_graph([helper.make_node("Relu", ["x"], ["y"])], "g", [x], [y])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)]).SerializeToString()
    files = {"a.yaml": GOOD, "b/c.YML": BAD, "b/d.yaml": "graph: [", ".hidden/e.yaml": BAD, "notes.txt": ""}
    files |= {"m/contract.yaml": "model: covered.onnx", "m/covered.onnx": model, "m/bare.onnx": model}
    for name, content in files.items():
        (path := tmp_path / "zoo" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return tmp_path / "zoo"


@pytest.mark.parametrize("jobs", [1, 3])
def test_a_folder_is_checked_in_a_stable_order(zoo, jobs):
    process = spawn("check", "zoo", "--jobs", jobs, "--format", "json")
    records = [json.loads(line) for line in process.communicate()[0].splitlines()]
    assert [(each["file"], each["verdict"]) for each in records] == [
        ("zoo/a.yaml", "proved"),
        ("zoo/b/c.YML", "refuted"),
        ("zoo/b/d.yaml", "error"),
        ("zoo/m/bare.onnx", "proved"),
        ("zoo/m/contract.yaml", "proved"),
    ]
    assert process.returncode == 2


def test_a_folder_with_no_models_is_bad_input(tmp_path):
    (tmp_path / "empty").mkdir()
    result = invoke("check", tmp_path / "empty")
    assert (result.exit_code, "the folder has no models" in result.output) == (2, True)


def test_a_slow_file_does_not_stop_the_others(zoo):
    (zoo / "hard.yaml").write_text(HARD)
    result = invoke("check", "zoo/hard.yaml", "zoo/a.yaml", "--timeout", "0.5")
    assert (result.exit_code, result.output.splitlines()[-1]) == (3, "2 files: 1 proved, 1 unknown")


def test_a_terminal_gets_a_progress_bar_and_ctrl_c_ends_the_workers(zoo):
    (zoo / "hard.yaml").write_text(HARD)
    screen, terminal = pty.openpty()
    process = spawn("check", *["zoo/hard.yaml"] * 40, "--jobs", 2, stderr=terminal)
    os.close(terminal)
    shown, give_up = b"", time.monotonic() + 60
    while b"/40" not in shown and time.monotonic() < give_up:
        shown += os.read(screen, 4096)
    process.send_signal(signal.SIGINT)
    with suppress(OSError):  # a terminal that nobody reads fills up and blocks; this one ends when the command does
        while os.read(screen, 4096) and time.monotonic() < give_up + 60:
            pass
    process.communicate(timeout=60)
    os.close(screen)
    assert (b"/40" in shown, process.returncode) == (True, 130)


def test_github_annotations_keep_names_as_text(zoo):
    os.rename("zoo/b/c.YML", "a,b::c%.yaml")
    result = invoke("check", "a,b::c%.yaml", "zoo/a.yaml", "--format", "github")
    [line] = result.output.splitlines()
    assert line.startswith("::error file=a%2Cb%3A%3Ac%25.yaml,line=4,col=6,endColumn=23,title=shapez3%3A ")
    assert "::y fails at n=1: " in line and line.endswith("%0Avalid exactly when n >= 2")
    assert result.exit_code == 1


def test_sarif_is_one_document_for_all_files(zoo):
    document = json.loads(invoke("check", "zoo", "--format", "sarif").output)
    [run] = document["runs"]
    places = [each["locations"][0]["physicalLocation"] for each in run["results"]]
    assert document["version"] == "2.1.0"
    assert [place["artifactLocation"]["uri"] for place in places] == ["zoo/b/c.YML", "zoo/b/d.yaml"]
    assert places[0]["region"] == {"startLine": 4, "startColumn": 6, "endColumn": 24}
    assert [each["ruleId"] for each in run["results"]] == [rule["id"] for rule in run["tool"]["driver"]["rules"]]
