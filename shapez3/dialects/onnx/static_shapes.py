"""The shapes that a file declares in a subgraph, where ONNX Runtime relies on them."""

from __future__ import annotations

from collections.abc import Sequence

from shapez3.control.containers import Value
from shapez3.dialects.onnx.buffers import require_room
from shapez3.dialects.onnx.node_order import maker_of
from shapez3.dialects.onnx.proto import Declared, DeclaredSize, Proto, declared
from shapez3.dialects.onnx.region import Region
from shapez3.dialects.onnx.runtime import current_runtime
from shapez3.symbolic import Truth, all_of, negate
from shapez3.trace.record import Node
from shapez3.trace.tensor import Tensor
from shapez3.trace.tracer import blaming, require, warn_if

_FROZEN = (
    "the export froze the size of the example that the model was traced with; "
    "clear that declaration, or export again with dynamic shapes"
)


def require_inputs(graph: Proto, values: Sequence[Value]) -> None:
    """For Scan, whose body must take what it declares."""
    for info, value in zip(graph.input, values):
        if isinstance(value, Tensor) and current_runtime() == "onnxruntime":
            _require(declared(info), value)


def require_results(body: Region, values: Sequence[Value], *, only_if_fixed: bool) -> None:
    """For If and Scan, whose results are allocated by what the subgraph declares before it has run.

    An If does so `only_if_fixed`, that is if every size is a number. A declaration that plainly contradicts what can
    be inferred from the file is dropped, and does no harm.
    """
    for said, value in zip(map(declared, body.graph.output), values):
        if not isinstance(value, Tensor) or current_runtime() == "any" or _fits(said, value) is True:
            continue
        inferred = body.inferred_shapes().get(said.name)
        shape = _merged(said.shape or (), inferred.shape if inferred else None)
        if shape is not None and (not only_if_fixed or _is_fixed(shape)):
            with blaming(*maker_of(body.graph, said.name), body.location):
                _require(said, value)


def check_state(body: Region, state: Sequence[Value], next_state: Sequence[Value], nodes: Sequence[Node]) -> None:
    """For a round of a Loop, which takes a state of any shape, but plans its body's memory by the declared one."""
    is_as_declared = True
    for said, *values in zip(map(declared, body.graph.input[2:]), state, next_state):
        for value in values:
            if isinstance(value, Tensor) and (fits := _fits(said, value)) is not True:
                is_as_declared = False
                template = "the loop's body declares `{}` as {}, but it can be {}"
                warn_if(negate(fits), "declared-shape", template, said.name, said.written, value, hint=_FROZEN)
    if not is_as_declared and current_runtime() == "onnxruntime":
        planned, results = body.inferred_shapes(), {each.name for each in body.graph.output}
        tensors = {
            tensor.name: (tensor, plan.written)
            for node in nodes
            for tensor in node.outputs
            if (plan := planned.get(tensor.name)) and plan.is_fixed and tensor.name not in results
        }
        require_room(body.graph, tensors, body.location, f"the loop's body declares its state so: {_FROZEN}")


def _is_fixed(shape: Sequence[DeclaredSize]) -> bool:
    return all(isinstance(size, int) for size in shape)


def _require(said: Declared, tensor: Tensor) -> None:
    template = "the subgraph declares `{}` as {}, but it is {}"
    require(_fits(said, tensor), "frozen-size", template, said.name, said.written, tensor, hint=_FROZEN)


def _fits(said: Declared, tensor: Tensor) -> Truth:
    if said.shape is None:
        return True
    fixed = ((size, claim) for size, claim in zip(tensor.shape, said.shape) if isinstance(claim, int))
    return len(said.shape) == tensor.rank and all_of(size == claim for size, claim in fixed)


def _merged(said: Sequence[DeclaredSize], inferred: Sequence[DeclaredSize] | None) -> Sequence[DeclaredSize] | None:
    """None if they contradict each other."""
    if inferred is None:
        return said
    pairs = list(zip(said, inferred))
    if len(said) != len(inferred) or any(isinstance(a, int) and isinstance(b, int) and a != b for a, b in pairs):
        return None
    return [b if isinstance(b, int) else a for a, b in pairs]
