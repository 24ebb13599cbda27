"""Runs the command as a user does, or in this process where that is enough and quicker."""

import os
import subprocess
import sys

from typer.testing import CliRunner

from shapez3_cli.app import app

COMMAND = [sys.executable, "-m", "shapez3_cli"]


def invoke(*arguments, stdin=None):
    return CliRunner().invoke(app, [str(each) for each in arguments], input=stdin, prog_name="shapez3")


def environment(**changes):
    kept = {name: value for name, value in os.environ.items() if "COLOR" not in name and not name.startswith("TTY_")}
    return kept | {"TERM": "xterm"} | changes


def spawn(*arguments, env=None, **streams):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
    return subprocess.Popen([*COMMAND, *map(str, arguments)], env=environment(**env or {}), text=True, **streams)
