"""What only a real process shows: terminals, pipes, signals and imports."""

import os
import re
import signal
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from shapez3_cli.app import main
from tests.cli.commands import spawn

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
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)  # Typer replaces it
    with pytest.raises(SystemExit) as stopped:
        main()
    assert stopped.value.code == 4
    assert "ZeroDivisionError" in capsys.readouterr().err
