"""One architecture's line, worked out in a process of its own under limits of time and memory."""

from __future__ import annotations

import json
import os
import re
import resource
import signal
import threading
import time
from collections.abc import Iterator
from typing import Any

from benchmarks.atlas.catalogue import RANGES, Question, questions
from benchmarks.atlas.edges import Point, edge_points, outcome_at
from shapez3.analysis.bounds import bounds
from shapez3.results.data import BoundsResult
from shapez3.trace.diagnostics import InputError

# `status` is "exact", "unknown", "contradicted", or "unbuilt" if the library cannot build it from its defaults.
Line = dict[str, Any]

_MEMORY = 5 << 20  # KiB
_USUAL = {"batch": 1, "H": 224, "W": 224, "frames": 16, "seq": 8, "decoder_seq": 4, "samples": 16000}
_WALL_SECONDS = 1800  # the limit is on CPU time, so that a busy machine gives the same lines


def surveyed(name: str, seconds: float) -> Line:
    """The answer and the calls have so many CPU seconds each."""
    read, write = os.pipe()
    if (child := os.fork()) == 0:
        try:
            threading.Thread(target=_watch_memory, daemon=True).start()
            os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
            for news in _findings(name, seconds):
                os.write(write, json.dumps(news).encode() + b"\n")
        finally:
            os._exit(0)
    os.close(write)
    line: Line = {"name": name, "status": "unknown", "reason": f"no answer in {seconds:g} s of CPU"}
    with open(read) as pipe:
        for text in pipe:
            line |= json.loads(text)
    _, status, usage = os.wait4(child, 0)
    if os.WIFSIGNALED(status) and os.WTERMSIG(status) != signal.SIGPROF:
        line["reason"] = f"the process ended with {signal.Signals(os.WTERMSIG(status)).name}"
    if usage.ru_maxrss > _MEMORY:
        line["reason"] = f"it takes over {_MEMORY >> 20} GiB of memory"
    return line | {"seconds": round(usage.ru_utime + usage.ru_stime, 2)}


def _watch_memory() -> None:
    """The system's own limit would count the zeros that stand for weights, which take no memory."""
    while resource.getrusage(resource.RUSAGE_SELF).ru_maxrss <= _MEMORY:
        time.sleep(0.05)
    os._exit(1)


def _findings(name: str, seconds: float) -> Iterator[Line]:
    """Each adds to those before, so that what was found outlasts a process that is stopped."""
    signal.setitimer(signal.ITIMER_PROF, seconds)
    question = None
    try:
        for question in questions(name):
            yield {"is_cut": question.is_cut, "inputs": _inputs(question)}
            result = bounds(question.contract, _WALL_SECONDS)
            if result.any_valid:
                break
            yield _failing_everywhere(question)
        else:
            return
    except Exception as error:
        reason = error.message if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        is_unbuilt = question is None and not re.match(r"cannot tell the inputs|`[\w.]+` needs `", reason)
        yield {"status": "unbuilt" if is_unbuilt else "unknown", "reason": " ".join(reason.split())[:300]}
        return
    if not result.exact:
        yield {"reason": _cause(result), "place": _place(result), "sufficient": result.condition}
        return
    signal.setitimer(signal.ITIMER_PROF, seconds)
    yield from _confirmations(question, result)


def _failing_everywhere(question: Question) -> Line:
    """That is no answer about the architecture: it needs other inputs, or its default configuration is faulty."""
    point = {dim.name: _USUAL[dim.name] for dim in question.contract.dims}
    outcome, error = outcome_at(question.contract, point, False)
    if outcome == "contradicts":
        return {"status": "contradicted", "reason": f"a call at {_shown(point)} contradicts that no size is valid"}
    return {"reason": f"no size is valid with these inputs; a call raises {error}"}


def _confirmations(question: Question, result: BoundsResult) -> Iterator[Line]:
    points = sorted(edge_points(result, RANGES), key=lambda point: sum(point.values()))
    yield {
        "condition": result.condition,
        "edges": len(points),
        "reason": "no call could confirm the answer",
        "place": None,
    }
    confirmed, runs = 0, False
    for point in points:
        is_valid = result.allows(**point)
        outcome, error = outcome_at(question.contract, point, is_valid)
        if outcome == "contradicts":
            reason = f"a call at {_shown(point)} contradicts the answer: it {f'raises {error}' if error else 'passes'}"
            yield {"status": "contradicted", "reason": reason}
            return
        confirmed, runs = confirmed + (outcome == "agrees"), runs or (is_valid and outcome == "agrees")
        yield {"confirmed": confirmed} | ({"status": "exact", "reason": ""} if runs else {})
    yield from _stated_limits(question, result, next(each for each in points if result.allows(**each)))


def _stated_limits(question: Question, result: BoundsResult, base: Point) -> Iterator[Line]:
    """A limit counts as wrong only where a call shows it."""

    def square(side: int) -> Point:
        return base | {"H": side, "W": side}

    wrong = []
    for key, size in question.stated.items():
        point = square(size) if key.endswith("size") else base | {"seq": size}
        if point.keys() != base.keys() or max(point.values()) > RANGES["seq"]:
            continue
        if not result.allows(**point):
            outcome, error = outcome_at(question.contract, point, False)
            if outcome == "agrees":
                wrong.append({"key": key, "stated": size, "call": f"{_shown(point)} raises {error}"})
        if key == "min_size":
            least = next(side for side in range(1, RANGES["H"]) if result.allows(**square(side)))
            yield {"least_square": least, "min_size": size}
            if least < size and outcome_at(question.contract, square(least), True)[0] == "agrees":
                wrong.append({"key": key, "stated": size, "call": f"{_shown(square(least))} runs"})
        yield {"wrong_limits": wrong}


def _shown(point: Point) -> str:
    return ", ".join(f"{dim}={size}" for dim, size in point.items() if (dim, size) != ("batch", 1))


def _inputs(question: Question) -> list[str]:
    shapes = (each.shape for each in question.contract.interface.inputs if each.shape)
    return [f"[{', '.join(part.text for part in shape.parts)}]" for shape in shapes]


def _cause(result: BoundsResult) -> str:
    return " ".join(result.findings[0].message.split())[:300] if result.findings else "the solver could not decide"


def _place(result: BoundsResult) -> str | None:
    place = result.findings[0].location if result.findings else None
    return place and f"{os.path.basename(place.file)}:{place.line}"
