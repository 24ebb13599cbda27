"""One process, timed from outside."""

import os
import subprocess
import sys
import sysconfig
import time
from pathlib import Path
from typing import NamedTuple

SHAPEZ3 = str(Path(sysconfig.get_path("scripts"), "shapez3"))


class Run(NamedTuple):
    seconds: float
    megabytes: float  # peak resident
    status: int
    output: str


def run_once(command):
    start = time.perf_counter()
    # A forked child's peak counts its parent's memory, so this process must stay small.
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
    output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    return Run(time.perf_counter() - start, usage.ru_maxrss / 1024, process.returncode, output)


def quickest(commands, runs):
    """The quickest run of each. They take turns, so that a busy moment falls on all alike."""
    return [min(column) for column in zip(*([run_once(command) for command in commands] for _ in range(runs)))]


def module(name, *arguments):
    return [sys.executable, "-m", f"benchmarks.{name}", *arguments]
