"""The shapes that a file declares in a subgraph, where ONNX Runtime relies on them."""

from __future__ import annotations

from collections.abc import Sequence

from shapez3.graph.tensor import Tensor
from shapez3.graph.tracer import require, warn_if
from shapez3.onnx.model_file import ModelFile
from shapez3.onnx.proto import Declared, DeclaredSize, Proto, declared
from shapez3.onnx.runtime import current_runtime
from shapez3.onnx.values import Value
from shapez3.symbolic import Truth, all_of, negate

_FROZEN = (
    "the export froze the size of the example that the model was traced with; "
    "clear that declaration, or export again with dynamic shapes"
)


def require_inputs(graph: Proto, values: Sequence[Value]) -> None:
    """For Scan, whose body must take what it declares."""
    for info, value in zip(graph.input, values):
        if isinstance(value, Tensor) and current_runtime() == "onnxruntime":
            _require(declared(info), value)


def require_results(graph: Proto, values: Sequence[Value], source: ModelFile, *, only_if_fixed: bool) -> None:
    """For If and Scan, whose results are allocated by what the subgraph declares before it has run.

    An If does so `only_if_fixed`, that is if every size is a number. A declaration that plainly contradicts what can
    be inferred from the file is dropped, and does no harm.
    """
    for place, (info, value) in enumerate(zip(graph.output, values)):
        said = declared(info)
        if not isinstance(value, Tensor) or current_runtime() == "any" or _fits(said, value) is True:
            continue
        shape = _merged(said.shape or (), source.inferred_result(graph, place))
        if shape is not None and (not only_if_fixed or all(isinstance(size, int) for size in shape)):
            _require(said, value)


def warn_of_frozen_state(infos: Sequence[Proto], values: Sequence[Value]) -> None:
    """For Loop, which runs whatever its body declares."""
    for said, value in zip(map(declared, infos), values):
        if isinstance(value, Tensor):
            template = "the loop's body declares `{}` as {}, but it can be {}"
            differs = negate(_fits(said, value))
            warn_if(differs, "declared-shape", template, said.name, said.written, value, hint=_FROZEN)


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
