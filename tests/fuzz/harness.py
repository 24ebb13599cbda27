"""Puts drawn inputs through every command's analysis and report. Anything but an answer or an input error is a fault.

SHAPEZ3_DRAWS sets the number of inputs for each test, and SHAPEZ3_SEED the number of the first. An input depends on its
number alone, so `SHAPEZ3_SEED=1234 SHAPEZ3_DRAWS=1` repeats one.
"""

import json
import os
import random
import signal
import traceback
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import pytest

from shapez3.analysis.bounds import bounds
from shapez3.analysis.check import check
from shapez3.analysis.cost import cost
from shapez3.analysis.shapes import shapes
from shapez3.load import load
from shapez3.report.annotations import as_github, as_sarif
from shapez3.report.jsonl import as_json
from shapez3.results.lines import plain
from shapez3.results.problem import problem_of
from shapez3.results.text import as_lines
from shapez3.trace.diagnostics import InputError
from shapez3_cli.flags import Flags

TIMEOUT = 1  # as given to --timeout
HANG = 5  # seconds of CPU, in one analysis, that show that the timeout is not heeded
NO_OVERRIDES = Flags()


class Hang(BaseException):
    pass


@contextmanager
def watched():
    def stop(*_):
        raise Hang

    before = signal.signal(signal.SIGPROF, stop)
    signal.setitimer(signal.ITIMER_PROF, HANG)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, before)


def outcome_of(path, overrides=NO_OVERRIDES):
    """The verdict of `check`, once every analysis has answered in every format."""
    verdicts = []
    for analysis in (check, shapes, bounds, cost):
        with watched():
            try:
                result = analysis(load(path, overrides.parsed()), TIMEOUT)
            except InputError as error:
                result = problem_of(error, str(path))
            json.loads(as_json(result)), json.loads(as_sarif([result]))
            for line in (*plain(as_lines(result)).split("\n"), *as_github(result)):
                assert line.isprintable(), line
        verdicts.append(getattr(result, "verdict", None))
        if verdicts[0] == "error":
            break
    return verdicts[0]


def seeds(usual):
    first = int(os.environ.get("SHAPEZ3_SEED", 0))
    return range(first, first + int(os.environ.get("SHAPEZ3_DRAWS", usual)))


def fuzz(draw, name, folder, usual):
    """`draw(random)` gives a file's bytes, or those and overrides. Gives the tally of verdicts."""
    path, tally, faults = Path(folder, name), Counter(), {}
    for seed in seeds(usual):
        drawn = draw(random.Random(seed))
        data, overrides = drawn if isinstance(drawn, tuple) else (drawn, NO_OVERRIDES)
        path.write_bytes(data)
        try:
            tally[outcome_of(path, overrides)] += 1
        except (Exception, Hang) as error:
            tally["fault"] += 1
            frames = [each for each in traceback.extract_tb(error.__traceback__) if each.filename != __file__]
            places = " < ".join(f"{Path(each.filename).name}:{each.lineno}" for each in frames[:-6:-1])
            kept = path.rename(path.with_stem(str(seed)))
            given = "" if overrides is NO_OVERRIDES else overrides
            faults.setdefault((type(error), places), f"{kept} {given}: {error!r:.120}\n    {places}")
    print(dict(tally))
    if faults:
        pytest.fail("\n".join(faults.values()), pytrace=False)
    return tally


def assert_reaches(tally, *verdicts):
    """A fuzzer whose inputs are all refused at the door tests little."""
    assert tally.total() < 100 or all(tally[verdict] for verdict in verdicts), tally


def mutated_bytes(r, data):
    data = bytearray(data)
    for _ in range(r.choice((1, 1, 1, 2, 5))):
        at, other = r.randrange(len(data)), r.randrange(len(data))
        way = r.random()
        if way < 0.35:
            data[at] ^= 1 << r.randrange(8)
        elif way < 0.85:
            data[at] = r.choice((0, 1, 2, 3, 127, 128, 255, r.randrange(256), data[other]))
        else:
            data[at : at + r.randrange(4)] = data[other : other + r.randrange(1, 9)]
    return bytes(data)
