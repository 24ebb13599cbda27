"""What ONNX Runtime asks of a model's functions as they are written, whether or not anything calls them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from shapez3.dialects.onnx.proto import Proto
from shapez3.frontends.onnx.conformance import Fault, Form, count_flaw
from shapez3.frontends.onnx.functions import opsets_of
from shapez3.frontends.onnx.own_ops import qualified
from shapez3.frontends.onnx.signatures import signature_of


def function_faults(function: Proto) -> Iterator[tuple[Proto, Fault]]:
    """Each with the node at fault. A node must fit the function's own opsets, though it will run at the model's."""
    opsets = opsets_of(function)
    for node in _nodes_in(function.node):
        domain = "" if node.domain == "ai.onnx" else node.domain
        name = qualified(domain, node.op_type)
        if domain not in opsets:
            message = f"the function `{function.name}` does not import the domain `{domain or 'ai.onnx'}`"
            yield node, Fault("opset", message, "add it to the function's `opset_import`")
        elif signature := signature_of(name, opsets[domain]):
            inputs, outputs = (None,) * len(node.input), (None,) * len(node.output)
            if flaw := count_flaw(Form(domain, name, opsets[domain], inputs, outputs, (), "onnxruntime"), signature):
                yield node, Fault("opset", f"at opset {opsets[domain]}, which `{function.name}` imports, {flaw}")


def call_fault(function: Proto, node: Proto) -> Fault | None:
    """Of a call that the spec allows and ONNX Runtime does not load."""
    if len(node.output) < len(function.output):
        message = f"ONNX Runtime needs all {len(function.output)} outputs of the function, not {len(node.output)}"
        return Fault("not-loaded", message, "give the node a name for each")
    if passed := set(function.input) & set(function.output):
        message = f"ONNX Runtime takes no function whose input `{min(passed)}` is also its output"
        return Fault("not-loaded", message, "put an Identity between them")
    return None


def _nodes_in(nodes: Sequence[Proto]) -> Iterator[Proto]:
    for node in nodes:
        yield node
        for attribute in node.attribute:
            yield from _nodes_in(attribute.g.node)
