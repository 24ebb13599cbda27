"""What only a real process shows: terminals, pipes, signals and imports."""

import os
import re
import signal
import subprocess
import sys
from contextlib import nullcontext, suppress
from pathlib import Path
from types import SimpleNamespace

import pytest

from shapez3_cli.app import main
from shapez3_cli.workers import processes
from tests.cli.commands import spawn
from tests.cli.test_write import saved

pty = pytest.importorskip("pty")
COLOUR = re.compile(r"\x1b\[[\d;]*m")


def on_terminal(*arguments, **env):
    screen, terminal = pty.openpty()
    shown = b""
    with spawn(*arguments, env=env, stdout=terminal), suppress(OSError):  # Linux ends a terminal with EIO
        os.close(terminal)
        while piece := os.read(screen, 4096):
            shown += piece
    os.close(screen)
    return shown.decode()


def words(report):
    return re.sub(r"[\d.]+ s\)", "", report).split()


def test_a_terminal_gets_the_same_text_in_colour_unless_it_asks_for_none():
    coloured, bare = on_terminal("check", "refuted.yaml"), on_terminal("check", "refuted.yaml", NO_COLOR="1")
    assert COLOUR.search(coloured)
    assert "\x1b" not in bare
    assert "w[:n]" in bare
    assert words(COLOUR.sub("", coloured)) == words(bare)


def test_a_pipe_gets_no_colour_and_loads_nothing_heavy():
    out, imports = spawn("check", "refuted.yaml", env={"PYTHONPROFILEIMPORTTIME": "1"}).communicate()
    loaded = set(re.findall(r"\| +(\w+)", imports))
    assert "error[broadcast]" in out
    assert "\x1b" not in out
    assert "typer" in loaded
    assert not loaded & {"rich", "numpy", "onnx", "torch"}


@pytest.mark.parametrize(("file", "status"), [("proved.yaml", 0), ("refuted.yaml", 1)])
def test_a_closed_pipe_is_quiet_and_keeps_the_status(file, status):
    reader, writer = os.pipe()
    os.close(reader)
    process = spawn("check", file, file, stdout=writer)
    os.close(writer)
    assert (process.communicate()[1], process.returncode) == ("", status)


def test_ctrl_c_is_130():
    Path("hard.yaml").write_text(
        "dims: {a: 1.., b: 1.., c: 1..}\ninputs: {x: [a, b, c]}\ngraph: {y: x + x}\nassert: [a**3 + b**3 != c**3]\n"
    )
    process = spawn("check", "proved.yaml", *["hard.yaml"] * 100)
    assert process.stdout.readline().startswith("proved")
    process.send_signal(signal.SIGINT)
    _, errors = process.communicate(timeout=20)
    assert (process.returncode, errors.strip()) == (130, "")


def test_a_name_that_the_terminal_cannot_show_is_escaped():
    Path("proved.yaml").rename("größe.yaml")
    process = spawn("check", "größe.yaml", env={"PYTHONIOENCODING": "ascii"})
    assert r"gr\xf6\xdfe.yaml" in process.communicate()[0]
    assert process.returncode == 0


def test_a_crash_in_the_report_is_4(monkeypatch, capsys):
    monkeypatch.setattr("shapez3_cli.output.plain", lambda lines: 1 // 0)
    monkeypatch.setattr(sys, "argv", ["shapez3", "check", "proved.yaml"])
    for replaced in ("excepthook", "stdout", "stderr"):
        monkeypatch.setattr(sys, replaced, getattr(sys, replaced))
    with pytest.raises(SystemExit) as stopped:
        main()
    assert stopped.value.code == 4
    assert "ZeroDivisionError" in capsys.readouterr().err


@pytest.mark.parametrize("arguments", [["init", "model.onnx"], ["--help"], ["--version"]])
def test_a_closed_pipe_is_no_failure_of_any_command(arguments):
    saved()
    reader, writer = os.pipe()
    os.close(reader)
    process = spawn(*arguments, stdout=writer)
    os.close(writer)
    assert (process.communicate()[1], process.returncode) == ("", 0)


def test_a_closed_output_keeps_the_status():
    process = spawn("check", "refuted.yaml", preexec_fn=lambda: os.close(1))
    assert (process.communicate()[1], process.returncode) == ("", 1)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("arguments", [["check", "proved.yaml", "proved.yaml", "-j2"], ["--help"]])
def test_a_full_output_is_an_error_in_words(arguments):
    with open("/dev/full", "w") as full:
        process = spawn(*arguments, stdout=full)
    assert process.communicate()[1] == "error: cannot write to standard output: No space left on device\n"
    assert process.returncode == 2


def test_redirected_output_is_utf8_in_any_locale():
    Path("wide.yaml").write_text("inputs: {x: [größe]}\ngraph: {y: x + x}", "utf-8")
    process = spawn("check", "wide.yaml", env={"LC_ALL": "C", "PYTHONUTF8": "0"}, encoding="utf-8")
    assert "größe in 1.." in process.communicate()[0]


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_workers_end_with_the_command(ending):
    Path("hard.yaml").write_text("inputs: {x: [a, b, c]}\ngraph: {y: x + x}\nassert: [a**5 + b**5 != c**5]\n")
    process = spawn("check", "proved.yaml", *["hard.yaml"] * 20, "--jobs", 3)
    assert process.stdout.readline().startswith("proved")
    process.send_signal(ending)
    process.communicate(timeout=60)  # the workers hold the pipes open while they live
    assert process.returncode == -ending


def test_windows_gets_no_more_workers_than_it_takes(monkeypatch):
    monkeypatch.setattr("concurrent.futures.ProcessPoolExecutor", lambda count, initializer: nullcontext(count))
    monkeypatch.setattr("shapez3_cli.workers.sys", SimpleNamespace(platform="win32"))
    with processes(200) as count:
        assert count == 61


def test_pyyaml_needs_no_libyaml():
    Path("unclosed.yaml").write_text("inputs: {x: [n}\n")
    Path("tabs.json").write_text('{\n\t"inputs": {"x": [2]},\n\t"graph": {"y": "x + x"}\n}')
    script = "import sys; sys.modules['yaml._yaml'] = None; import yaml; assert not yaml.__with_libyaml__\n"
    command = [sys.executable, "-c", script + "import shapez3_cli.__main__", "check", "tabs.json", "unclosed.yaml"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.stdout.endswith("2 files: 1 proved, 1 with bad input\n")
    assert "unclosed.yaml:1:" in done.stderr
