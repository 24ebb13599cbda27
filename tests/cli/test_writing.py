"""No command loses a file."""

import json
import os
from pathlib import Path

import onnx
import pytest

from shapez3.report.html import missing_libraries
from shapez3.trace.diagnostics import InputError
from shapez3.writing import PAGE, Destination
from tests.cli.commands import invoke
from tests.cli.test_write import assert_runs_alike, saved, stored, written

COMMANDS = {"shapes": "--write", "init": "-o"} | ({} if missing_libraries() else {"report": "-o"})
each_command = pytest.mark.parametrize("command", COMMANDS)


@pytest.fixture(autouse=True)
def model(specs):
    saved(save_as_external_data=True, location="weights.html")


def write(command, target, *flags, source="model.onnx"):
    return invoke(command, source, COMMANDS[command], target, *flags).exit_code


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@each_command
def test_what_is_read_is_not_replaced_even_by_force(command):
    Path("soft").symlink_to("weights.html")
    os.link("weights.html", "hard")
    Path("c.yaml").write_text("model: model.onnx")
    before = contents()
    for target in ("weights.html", "soft", "hard", *["model.onnx"] * (command != "shapes")):
        assert write(command, target, "--force") == 2
    if command != "init":
        assert write(command, "c.yaml", "--force", source="c.yaml") == 2
    assert contents() == before


@each_command
def test_another_kind_of_file_needs_force_and_keeps_its_mode(command):
    for name in ("notes.onnx", "notes.html"):
        Path(name).write_text("my notes")
        Path(name).chmod(0o640)
        assert (write(command, name), Path(name).read_text()) == (2, "my notes")
    assert write(command, name, "--force") == 0
    assert (Path(name).read_bytes() != b"my notes", Path(name).stat().st_mode & 0o777) == (True, 0o640)
    assert write(command, name) == (2 if command == "init" else 0)  # a contract may have been edited since


@each_command
def test_a_link_is_replaced_and_what_it_led_to_is_kept(command):
    Path("blob").write_text("shared")
    Path("link").symlink_to("blob")
    assert write(command, "link", "--force") == 0
    assert (Path("blob").read_text(), Path("link").is_symlink()) == ("shared", False)


def test_a_write_that_fails_leaves_the_old_file_and_no_draft(monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    Path("page.html").write_text("<!DOCTYPE html>old")
    before = contents()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match="cannot write the page: No space"):
        Destination("page.html", PAGE, [], force=False).write(b"new")
    assert contents() == before


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_written_to_and_not_replaced():
    os.mkfifo("pipe")
    reader = os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)
    Destination("pipe", PAGE, [], force=False).write(b"page")
    assert (os.read(reader, 10), Path("pipe").is_fifo()) == (b"page", True)
    os.close(reader)


@pytest.mark.parametrize("target", ["out.onnx", "repo/snapshots/1/out.onnx", "repo/snapshots/1/model.onnx"])
def test_the_copy_of_a_model_in_a_cache_has_its_weights(target):
    snapshot, blobs = Path("repo/snapshots/1"), Path("repo/blobs")
    snapshot.mkdir(parents=True)
    blobs.mkdir()
    for name, blob in (("model.onnx", "a1"), ("weights.html", "b2")):
        Path(name).rename(blobs / blob)
        (snapshot / name).symlink_to(f"../../blobs/{blob}")
    before = contents()
    saved(path="plain.onnx")
    assert written(snapshot / "model.onnx", "--write", target, "--force") == []
    assert all(blob.read_bytes() == before[blob] for blob in blobs.iterdir())
    assert "y" in stored(target)
    assert onnx.load(target).graph.initializer[0].raw_data == before[blobs / "b2"]
    assert_runs_alike("plain.onnx", target)


@pytest.mark.parametrize("target", ["c.yaml", "deep/down/c.yaml", "linked/c.yaml"])
def test_init_names_the_model_from_where_the_contract_is(target):
    Path("deep/down").mkdir(parents=True)
    Path("linked").symlink_to("deep/down")
    assert write("init", target, "--dim", "H=2..9") == 0
    result = json.loads(invoke("check", target, "--format", "json").stdout)
    assert result["verdict"] == "proved"
    assert "H in 2..9" in result["domain"]
