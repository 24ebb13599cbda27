"""Which runtime a model is judged for, and what a rule says where ONNX Runtime departs from the spec."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from shapez3.symbolic import Truth, negate
from shapez3.trace.program import Runtime
from shapez3.trace.record import Obligation
from shapez3.trace.tracer import reject
from shapez3.trace.walk import current

ELSEWHERE = "if you deploy on another runtime or device, check with --runtime any"


def lets_through(what_it_does: str) -> str:
    """The hint for a fault that the spec forbids and ONNX Runtime does not refuse."""
    return f"the ONNX spec forbids this, though ONNX Runtime {what_it_does}"


@contextmanager
def stricter_than_runtime(what_it_does: str) -> Iterator[None]:
    """Give the checks made inside the hint of `lets_through`."""
    walk = current()
    records = [(each, len(each)) for each in (walk.path.obligations, walk.graph.obligations)]
    try:
        yield
    finally:
        made = walk.path.obligations[records[0][1] :]
        noted = {each: replace(each, hint=each.hint or lets_through(what_it_does)) for each in made}
        for obligations, start in records:
            obligations[start:] = [noted.get(each, each) for each in obligations[start:]]


def current_runtime() -> Runtime:
    """`onnxruntime` for its CPU kernels, or `any` for the ONNX spec alone."""
    return current().runtime


def no_kernel_if(condition: Truth, lack: str, *, at_load: bool = False) -> None:
    """Refute a form of an op that the spec allows and ONNX Runtime lacks. `lack` follows the runtime's name.

    The rule goes on with the shapes that the spec gives, so that later faults are found too. `at_load` is for a form
    that the attributes alone decide, and that is refused even in a branch that never runs.
    """
    walk = current()
    if condition is False or walk.runtime == "any":
        return
    template = "ONNX Runtime on the CPU {}"
    if at_load and condition is True:
        reject("no-kernel", template, lack, hint=ELSEWHERE)
    else:
        holds = negate(condition)
        walk.record(
            Obligation(walk.node, "no-kernel", walk.path_condition, holds, condition, template, (lack,), hint=ELSEWHERE)
        )
