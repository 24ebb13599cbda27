"""The bodies of ops that ONNX defines in terms of others."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

from shapez3.graph.tensor import Tensor
from shapez3.onnx.proto import DTYPES, Proto
from shapez3.onnx.values import Value


@cache
def is_unchanged(op_type: str, opset: int, later: int) -> bool:
    """Whether an op of the default domain is at this opset what it is at a later one."""
    import onnx

    return onnx.defs.has(op_type, later) and onnx.defs.get_schema(op_type, later).since_version <= opset


def standard_body(node: Proto, domain: str, opset: int, inputs: Sequence[Value | None]) -> Proto | None:
    """The function that the installed `onnx` gives for a node, with its attributes' defaults, if it has one."""
    if domain and not domain.startswith("ai.onnx"):
        return None
    import onnx

    try:
        schema = onnx.defs.get_schema(node.op_type, opset, domain)
    except onnx.defs.SchemaError:
        return None
    codes = {dtype: code for code, dtype in reversed(DTYPES.items())}
    types = [
        onnx.helper.make_tensor_type_proto(codes[each.dtype], [n if type(n) is int else None for n in each.shape])
        if isinstance(each, Tensor)
        else onnx.TypeProto()
        for each in inputs
    ]
    if versions := [each for each in schema.function_opset_versions if each <= opset]:  # type: ignore[attr-defined]
        data = schema.get_function_with_opset_version(max(versions))  # type: ignore[attr-defined]
    elif versions := [each for each in schema.context_dependent_function_opset_versions if each <= opset]:  # type: ignore[attr-defined]
        described = [each.SerializeToString() for each in types]
        data = schema.get_context_dependent_function_with_opset_version(  # type: ignore[attr-defined]
            max(versions), node.SerializeToString(), described
        )
    else:
        return None
    body = onnx.FunctionProto.FromString(data)
    body.attribute_proto.extend(each.default_value for each in schema.attributes.values() if each.default_value.name)
    return body if body.node else None
