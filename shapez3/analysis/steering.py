"""Refutations by a value of an input that steers the graph, such as a sample rate, and that nothing bounds."""

from __future__ import annotations

from dataclasses import replace

from shapez3.analysis.counterexamples import first_failure
from shapez3.analysis.repairs import input_shapes
from shapez3.analysis.session import Session
from shapez3.results.data import Finding
from shapez3.symbolic import show
from shapez3.trace.program import Variant
from shapez3.trace.tensor import Elements, Tensor

_LONGEST_MASK = 2**20  # that is tried, as sums of float32 round in longer ones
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


def failure_by_float_mask(session: Session) -> Finding | None:
    """A failure of a run in which the float inputs that indices are made from are all ones, if small sizes work."""
    shapes = input_shapes(session)
    names = [name for name in _float_masks(session) if name in shapes]
    filled = {name: {"shape": list(map(show, shapes[name])), "value": 1} for name in names}
    steered = session.program.with_inputs(filled) if names else None
    if steered is None:
        return None
    dims = [replace(dim, high=dim.low + _LONGEST_MASK * dim.step) if dim.high is None else dim for dim in steered.dims]
    found = first_failure(Session(Variant(steered, dims), session.clock))[0]
    sizes = (found and found.counterexample) or {}
    if not found or not any(sizes.get(dim.name, 0) > max(dim.low, 1) for dim in dims):
        return None
    data = (*(f"every element of `{name}` is 1" for name in names), *found.data)
    return replace(found, data=data, hint="it fails for a mask of all ones, which works at smaller sizes")


def _float_masks(session: Session) -> list[str]:
    """The float inputs that reach unchecked indices with no weights on the way."""
    masks: dict[str, None] = {}
    for path in session.graph.paths:
        sources: dict[Tensor, dict[str, None]] = {}
        for node in path.nodes:
            reached = {name: None for each in node.inputs for name in sources.get(each, ())}
            if node.op == "input" and node.outputs[0].dtype.is_float and node.outputs[0].content is None:
                reached = {node.name: None}
            elif node.name in path.unchecked_indices:
                masks |= {name: None for each in node.inputs if each.dtype.is_integer for name in sources.get(each, ())}
                continue
            elif not all(each in sources or each.content is not None for each in node.inputs):
                continue
            sources |= {each: reached for each in node.outputs if reached and not isinstance(each.content, Elements)}
    return list(masks)


def _may_hold_sizes(tensor: Tensor) -> bool:
    is_small = all(isinstance(size, int) for size in tensor.shape) and (tensor.numel <= _MOST_ELEMENTS) is True
    return tensor.dtype.is_float and tensor.from_data and is_small
