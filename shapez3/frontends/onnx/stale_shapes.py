"""ONNX Runtime's inference at load, which builds on the shapes that a file declares, and fails on some wrong ones.

It drops a declared size that contradicts an inferred number, and believes any other. Importing this module is slow,
so that is left until a declaration is seen to be wrong.
"""

from __future__ import annotations

from collections.abc import Iterator
from math import prod

from onnx import checker, defs, helper, shape_inference

from shapez3.dialects.onnx.external_data import EXTERNAL
from shapez3.dialects.onnx.node_order import name_of
from shapez3.dialects.onnx.proto import DeclaredSize, Proto, declared
from shapez3.dialects.onnx.refusals import Refusal
from shapez3.frontends.onnx.functions import opsets_of
from shapez3.values.content import LISTED


def refusal_of_declared_shapes(model: Proto, hint: str) -> Refusal | None:
    """The first node whose inference fails with the declared shapes, and not without them."""
    anyway = {place for place, _ in _failures(model, {})}
    said = {each.name: each for each in (*model.graph.value_info, *model.graph.output)}
    for place, error in _failures(model, said):
        if place not in anyway:
            node = model.graph.node[place]
            message = f"this node does not fit the shapes that the file declares before it ({error})"
            return Refusal(name_of(node), node.op_type, message, hint)
    return None


def _failures(model: Proto, said: dict[str, Proto]) -> Iterator[tuple[int, str]]:
    graph, opsets = model.graph, opsets_of(model)
    types = {each.name: helper.make_tensor_type_proto(each.data_type, each.dims[:]) for each in graph.initializer}
    inputs = {each.name: each.type for each in graph.input}
    types |= inputs
    data = {each.name: each for each in graph.initializer if each.name not in inputs}
    for place, node in enumerate(graph.node):
        results: dict[str, Proto] = {}
        if node.op_type == "Constant" and node.attribute and node.attribute[0].HasField("t"):
            data[node.output[0]] = node.attribute[0].t
        read = [name for name in node.input if name]
        if all(name in types for name in read) and not any(each.HasField("g") for each in node.attribute):
            small = {name: data[name] for name in read if name in data and _is_at_hand(data[name])}
            try:
                schema = defs.get_schema(node.op_type, opsets.get(node.domain, 0), node.domain)
                given = {name: types[name] for name in read}
                results = shape_inference.infer_node_outputs(schema, node, given, small, None, model.opset_import)
            except shape_inference.InferenceError as error:
                yield place, str(error).rpartition("Error] ")[2].strip()
            except (defs.SchemaError, checker.ValidationError):
                pass  # an op that ONNX does not know, or a fault that is reported as itself
        for name in node.output:
            if (kind := _merged(results.get(name), said.get(name))) is not None:
                types[name] = kind


def _is_at_hand(constant: Proto) -> bool:
    return bool(constant.data_location != EXTERNAL and prod(constant.dims) <= LISTED)


def _merged(inferred: Proto | None, info: Proto | None) -> Proto | None:
    if info is None or (claimed := declared(info).shape) is None:
        return inferred
    if inferred is None:
        return info.type
    code, found = inferred.tensor_type.elem_type, declared(helper.make_value_info("", inferred)).shape
    shape: list[DeclaredSize] | None = list(claimed)
    if found is not None:
        pairs = list(zip(found, claimed))
        if len(found) != len(claimed):
            shape = None
        elif any(isinstance(a, int) and isinstance(b, int) and a != b for a, b in pairs):
            shape = [a if a == b else None for a, b in pairs]
        else:
            shape = [a if isinstance(a, int) else b for a, b in pairs]
    return helper.make_tensor_type_proto(code, shape) if code else inferred
