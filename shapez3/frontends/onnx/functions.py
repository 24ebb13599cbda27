"""Functions: those of a model, and the bodies of ops that ONNX defines in terms of others."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from shapez3.control.containers import Value
from shapez3.dialects.onnx.proto import MalformedError, Proto
from shapez3.frontends.onnx.own_ops import qualified
from shapez3.frontends.onnx.signatures import ELEMENT_CODES, signature_of, unwrapped, versions_of
from shapez3.trace.program import Runtime
from shapez3.trace.tensor import Tensor

Functions = Mapping[tuple[str, str, str], Proto]  # by domain, name and overload


def opsets_of(proto: Proto) -> dict[str, int]:
    """What a model or a function imports. Of two imports of one domain, the last counts."""
    return {"" if each.domain == "ai.onnx" else each.domain: each.version for each in proto.opset_import}


def body_opsets(function: Proto, outer: Mapping[str, int], runtime: Runtime) -> Mapping[str, int]:
    """ONNX Runtime moves a body's nodes into the model, where they get the model's opsets."""
    return outer if runtime == "onnxruntime" else {**outer, **opsets_of(function)}


def attributes_of(node: Proto, arguments: Mapping[str, Proto] | None) -> dict[str, Proto]:
    """A node's attributes. In a function, one may stand for one of the `arguments` that it was called with."""
    if arguments is None:
        return {each.name: each for each in node.attribute[:]}
    found = {each.name: arguments.get(each.ref_attr_name) if each.ref_attr_name else each for each in node.attribute}
    return {key: attribute for key, attribute in found.items() if attribute is not None}


def function_for(node: Proto, domain: str, opset: int, functions: Functions, runtime: Runtime) -> Proto | None:
    """The model's function that a node calls. An op of the same name that the runtime knows comes first."""
    function = functions.get((domain, node.op_type, node.overload))
    if function is None or (domain and runtime == "any"):
        return function
    if not domain and runtime == "onnxruntime":  # its checker takes only ONNX's own ops there
        return None
    return None if signature_of(qualified(domain, node.op_type), opset) else function


def is_unchanged(name: str, opset: int, later: int) -> bool:
    """Whether an op is at this opset what it is at a later one."""
    return 0 < max((each for each in versions_of(name) if each <= later), default=0) <= opset


def standard_body(node: Proto, domain: str, opset: int, inputs: Sequence[Value | None]) -> Proto | None:
    """The function that the installed `onnx` gives for a node, with its attributes' defaults, if it has one."""
    if domain and not domain.startswith("ai.onnx"):
        return None
    import onnx

    types = [
        onnx.helper.make_tensor_type_proto(
            ELEMENT_CODES[each.dtype.label], [n if type(n) is int else None for n in each.shape]
        )
        if isinstance(each, Tensor)
        else onnx.TypeProto()
        for each in inputs
    ]
    return _body(node, domain, opset, types)[0]


def runtime_body(
    node: Proto, attributes: Mapping[str, Proto], opset: int, inputs: Sequence[str | None]
) -> Proto | None:
    """The body that ONNX Runtime puts in the place of a node of the default domain, given its inputs' types."""
    import onnx

    def type_proto(label: str | None) -> Proto:
        if label and label.startswith("seq("):
            return onnx.helper.make_sequence_type_proto(type_proto(unwrapped("seq", label)))
        return (
            onnx.helper.make_tensor_type_proto(ELEMENT_CODES[label], None)
            if label in ELEMENT_CODES
            else onnx.TypeProto()
        )

    resolved = onnx.helper.make_node(node.op_type, node.input, node.output)
    for name, attribute in attributes.items():
        resolved.attribute.add().MergeFromString(attribute.SerializeToString())
        resolved.attribute[-1].name = name
    body, written_for = _body(resolved, "", opset, [type_proto(each) for each in inputs])
    # It drops a fixed body once any op in it has had a new version.
    if body is None or not all(is_unchanged(each.op_type, written_for, opset) for each in body.node):
        return None
    return body


def _body(node: Proto, domain: str, opset: int, types: Sequence[Proto]) -> tuple[Proto | None, int]:
    """The function, and the opset that it is for: this one, if it is made for the node."""
    import onnx

    try:
        schema: Proto = onnx.defs.get_schema(node.op_type, opset, domain)
    except onnx.defs.SchemaError:
        return None, opset
    if versions := [each for each in schema.function_opset_versions if each <= opset]:
        data, opset = schema.get_function_with_opset_version(max(versions)), max(versions)
    elif versions := [each for each in schema.context_dependent_function_opset_versions if each <= opset]:
        described = [each.SerializeToString() for each in types]
        try:
            data = schema.get_context_dependent_function_with_opset_version(
                max(versions), node.SerializeToString(), described
            )
        except (ValueError, RuntimeError, onnx.shape_inference.InferenceError) as error:
            raise MalformedError(f"ONNX has no definition for it: {error}") from None
    else:
        return None, opset
    body = onnx.FunctionProto.FromString(data)
    body.attribute_proto.extend(each.default_value for each in schema.attributes.values() if each.default_value.name)
    return (body if body.node else None), opset
