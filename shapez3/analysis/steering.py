"""Refutations by a value of an input that steers the graph, such as a sample rate, and that nothing bounds."""

from __future__ import annotations

from dataclasses import replace

from shapez3.analysis.counterexamples import first_failure
from shapez3.analysis.repairs import input_shapes
from shapez3.analysis.session import Session
from shapez3.results.data import Finding
from shapez3.symbolic import show
from shapez3.trace.tensor import Tensor

_MOST_ELEMENTS = 8  # of a float input that may hold sizes or scales


def failure_by_value(session: Session) -> Finding | None:
    """A failure of a run in which the unbounded inputs that the doubts turn on hold one value."""
    program, shapes = session.program, input_shapes(session)
    unknowns = session.graph.data_symbols_in(*(doubt.possible for doubt in session.doubts))
    unbounded = {each.input for each in unknowns if each.low is None and each.high is None}
    names = [name for name in shapes if name in unbounded]
    if not names and any(each.tainted for each in unknowns):
        inputs = (node for node in session.graph.paths[0].nodes if node.op == "input")
        names = [node.name for node in inputs if _may_hold_sizes(node.outputs[0])]
    if not names:
        return None
    are_floats = all(node.outputs[0].dtype.is_float for node in session.graph.paths[0].nodes if node.name in names)
    for fill in (1, 0, -1) if are_floats else (1, 0):
        filled = {name: {"shape": list(map(show, shapes[name])), "value": fill} for name in names}
        steered = program.with_inputs(filled)
        found = first_failure(Session(steered, session.clock))[0] if steered else None
        if found:
            data = (*(f"every element of `{name}` is {fill}" for name in names), *found.data)
            flags = " ".join(f"--value {name}=N" for name in names)
            hint = f"say what the inputs that steer the graph hold, as a value or as LOW..HIGH: {flags}"
            return replace(found, data=data, hint="\n\n".join(filter(None, (found.hint, hint))))
    return None


def _may_hold_sizes(tensor: Tensor) -> bool:
    is_small = all(isinstance(size, int) for size in tensor.shape) and (tensor.numel <= _MOST_ELEMENTS) is True
    return tensor.dtype.is_float and tensor.from_data and is_small
