"""Faults that ONNX's own shape inference finds in a subgraph, so that ONNX Runtime refuses it even if it never runs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from typing import NamedTuple

from shapez3.dialects.onnx.external_data import EXTERNAL
from shapez3.dialects.onnx.node_order import name_of
from shapez3.dialects.onnx.proto import Proto
from shapez3.dialects.onnx.refusals import Refusal

_HINT = "it infers the shapes of every branch and body, even of one that never runs: mend the node, or remove it"


class InferenceFault(NamedTuple):
    within: Sequence[Proto]  # the graphs that the node lies in
    refusal: Refusal


def inference_faults(model: Proto) -> list[InferenceFault]:
    from onnx import checker, shape_inference  # slow to import, and needed only for a subgraph that fails

    bare = deepcopy(model)
    _undeclare(bare.graph)
    try:
        inferred = shape_inference.infer_shapes(bare.SerializeToString())
    except (shape_inference.InferenceError, checker.ValidationError, ValueError):
        return []
    opset = max((each.version for each in model.opset_import if each.domain in ("", "ai.onnx")), default=0)
    return list(_faults([model.graph], inferred.graph, opset, {}, {}))


def _subgraphs(node: Proto) -> list[Proto]:
    return [each.g for each in node.attribute if each.HasField("g")]


def _undeclare(graph: Proto) -> None:
    """ONNX Runtime drops a declaration that contradicts what it infers, so none may be the cause of a fault."""
    graph.ClearField("value_info")
    for info in graph.output:
        if info.type.HasField("tensor_type"):
            info.type.tensor_type.ClearField("shape")
    for node in graph.node:
        for inner in _subgraphs(node):
            _undeclare(inner)


def _faults(
    within: Sequence[Proto], inferred: Proto, opset: int, types: Mapping[str, Proto], constants: Mapping[str, Proto]
) -> Iterator[InferenceFault]:
    """`inferred` is the last graph of `within` with its values' types. `types` and `constants` are from outside it."""
    from onnx import helper

    weights = {each.name: each for each in inferred.initializer}
    infos = (*inferred.output, *inferred.value_info, *inferred.input)
    types = {
        **types,
        **{name: helper.make_tensor_type_proto(each.data_type, each.dims) for name, each in weights.items()},
        **{each.name: each.type for each in infos if each.type.WhichOneof("value")},
    }
    for node in inferred.node:
        if node.op_type == "Constant":
            weights |= {name: each.t for name in node.output for each in node.attribute if each.HasField("t")}
    inputs = {each.name for each in inferred.input}
    constants = {
        name: each
        for name, each in {**constants, **weights}.items()
        if name not in inputs and each.data_location != EXTERNAL and len(each.dims) <= 1
    }
    for node, twin in zip(within[-1].node, inferred.node):
        if subgraphs := _subgraphs(node):
            for graph, inner in zip(subgraphs, _subgraphs(twin)):
                yield from _faults([*within, graph], inner, opset, types, constants)
        elif len(within) > 1 and not node.domain and (error := _error_of(twin, opset, types, constants)):
            message = f"its shape inference fails here: {error}"
            yield InferenceFault(within, Refusal(name_of(node), node.op_type, message, _HINT))


def _error_of(node: Proto, opset: int, types: Mapping[str, Proto], constants: Mapping[str, Proto]) -> str | None:
    from onnx import checker, defs, shape_inference

    names = list(filter(None, node.input))
    if not all(name in types for name in names):
        return None
    data = {name: constants[name] for name in names if name in constants}
    try:
        shape_inference.infer_node_outputs(defs.get_schema(node.op_type, opset), node, dict(types), data)
    except shape_inference.InferenceError as error:
        return str(error).rpartition("Error] ")[2].strip()
    except (defs.SchemaError, checker.ValidationError, ValueError):
        return None  # a fault of its signature, which loading reports
    return None
