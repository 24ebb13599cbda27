"""What a walk does with the faults of loading: it records them, and goes on as if they were mended."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from shapez3.control.containers import Value
from shapez3.dialects.onnx.proto import DTYPES, Proto
from shapez3.dialects.onnx.runtime import ELSEWHERE, current_runtime
from shapez3.frontends.onnx.conformance import Fault, Form, allowed_inputs
from shapez3.frontends.onnx.loading import Loader, judge
from shapez3.frontends.onnx.origins import module_of, origin_of
from shapez3.frontends.onnx.signatures import ELEMENT_CODES, newest_opsets, runtime_version, signature_of, type_of
from shapez3.trace.diagnostics import Location
from shapez3.trace.tensor import Tensor
from shapez3.trace.tracer import blaming, doubt, reject
from shapez3.trace.walk import current


def opsets_in_force(imported: Mapping[str, int]) -> Mapping[str, int]:
    """ONNX Runtime takes its newest opset for a domain of its own that the model does not import."""
    return {**newest_opsets("onnxruntime"), **imported} if current_runtime() == "onnxruntime" else imported


def judge_opsets(imported: Mapping[str, int], location: Location) -> None:
    known, loaded = newest_opsets("any"), newest_opsets(current_runtime())
    for domain, opset in imported.items():
        if opset > loaded.get(domain, opset) or (opset < 1 and not domain):
            which = f"the model imports opset {opset}{domain and f' of `{domain}`'}"
            hint = f"convert the model to an opset in 1..{loaded[domain]}"
            with blaming("opset_import", "model", location):
                if opset > known[domain]:
                    doubt("unknown-op", f"{which}, and the newest known is {known[domain]}", hint)
                elif opset < 1:
                    reject("opset", "{}, and the first is 1", which, hint=hint)
                else:
                    template = "{}, and ONNX Runtime {} loads none after {}"
                    reject("opset", template, which, runtime_version(), loaded[domain], hint=f"{hint}; {ELSEWHERE}")


def input_types(graph: Proto, scope: Mapping[str, Value]) -> dict[str, str | None]:
    """The file's types for the inputs in the scope, but for those to which a contract gives another dtype."""
    types = {each.name: type_of(each.type) for each in graph.input if each.name in scope}
    for name, label in types.items():
        value = scope[name]
        if isinstance(value, Tensor) and DTYPES.get(ELEMENT_CODES.get(label or "", 0)) is not value.dtype:
            types[name] = value.dtype.label
    return types


def record_fault(name: str, node: Proto, fault: Fault, location: Location) -> None:
    with blaming(name, node.op_type, location):
        blamed = current().node
        blamed.origin, blamed.module = partial(origin_of, node), partial(module_of, node)
        if fault.code == "not-followed":
            doubt(fault.code, fault.message, fault.hint)
        else:
            reject(fault.code, "{}", fault.message, hint=fault.hint)


def admitted(
    loader: Loader, name: str, node: Proto, form: Form, inputs: list[Any]
) -> tuple[list[Any], Sequence[str | None]] | None:
    """Judge a node by the dtypes that the walk has found, which loading may not have known.

    Gives the inputs for its rule, in dtypes that the op takes, so that the rule can still check their sizes; and the
    types that its outputs have if any input was changed. None if the rule cannot run.
    """
    judgement = judge(form)
    if judgement is None or judgement.fault is None:
        return inputs, ()
    if name not in loader.loaded.faults and (fault := loader.unless_expanded(node, form, judgement)):
        record_fault(name, node, fault, loader.location)
    signature = signature_of(form.name, form.opset)
    if signature is None or not judgement.is_well_formed:
        return None
    if judgement.fault.code != "dtype":
        return inputs, ()
    labels = allowed_inputs([each or "" for each in form.inputs], signature)
    if None in form.inputs or labels == list(form.inputs) or not ELEMENT_CODES.keys() >= set(labels):
        return None
    return [retyped(each, label) for each, label in zip(inputs, labels)], judgement.outputs


def retyped(value: Any, label: str | None) -> Any:
    """A tensor as another element type. Integers keep their values, as a shape may be among them."""
    if not isinstance(value, Tensor) or label not in ELEMENT_CODES or DTYPES[ELEMENT_CODES[label]] is value.dtype:
        return value
    dtype = DTYPES[ELEMENT_CODES[label]]
    keeps_values = value.dtype.is_integer and dtype.is_integer and dtype.bits >= value.dtype.bits
    tensor = Tensor(value.shape, dtype, value.content if keeps_values else None)
    tensor.name, tensor.from_data = value.name, value.from_data
    return tensor
