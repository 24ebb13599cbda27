"""Whether ONNX Runtime has a CPU kernel for a node."""

from __future__ import annotations

from collections.abc import Container
from math import inf

from shapez3.dialects.onnx.runtime import ELSEWHERE
from shapez3.frontends.onnx.conformance import Fault, Form, opsets_where, typed_values
from shapez3.frontends.onnx.signatures import Constraints, Signature, parameter_at, show_types, signature_of

# By the type of its first input, the last opset at which an op loads and then fails when it is run.
_FAILING = {("GRU", "f64"): inf, ("LSTM", "f64"): inf, ("AffineGrid", "f16"): 20}

# Kernels that take an empty name for an input that is there: the positions of those that must be dropped instead.
_NO_EMPTY_NAME: dict[str, Container[int]] = {
    "DFT": (2,),
    "MaxUnpool": (2,),
    "Squeeze": (1,),
    "com.microsoft::QLinearAdd": (7,),
    "com.microsoft::QLinearMul": (7,),
    "com.microsoft::QLinearAveragePool": (4,),
    "com.microsoft::QLinearConcat": range(2**31),
}


def empty_name_fault(form: Form) -> Fault | None:
    """The spec lets an empty name stand for any optional value that is left out. Some kernels do not."""
    if form.name in ("If", "Loop", "Scan", "SequenceMap", "Split") and "" in form.outputs:
        return Fault("no-kernel", f"ONNX Runtime needs a name for each output of {form.name}", f"name it; {ELSEWHERE}")
    for position, label in enumerate(form.inputs):
        if label == "" and position in _NO_EMPTY_NAME.get(form.name, ()):
            message = f"ONNX Runtime on the CPU takes no empty name for input {position} of {form.name}"
            return Fault("no-kernel", message, f"remove it from the node's inputs; {ELSEWHERE}")
    return None


def fails_when_run(form: Form) -> bool:
    return bool(form.inputs) and form.opset <= _FAILING.get((form.name, form.inputs[0] or ""), -1)


def has_kernel(form: Form, signature: Signature) -> bool:
    """Whether the node is known to load. One that is not may still do so as the body of its function."""
    if fails_when_run(form):
        return False
    if form.name == "CastLike":  # its function is a Cast
        cast = form._replace(name="Cast", inputs=form.inputs[:1])
        return has_kernel(cast, signature_of(cast.name, cast.opset) or signature)
    if form.name == "SequenceMap":  # its function is a Loop
        return True
    if form.name == "LayerNormalization" and 10 <= form.opset < 17 and form.inputs[1] != "bf16":
        return form.inputs[0] != "bf16" or form.opset >= 13  # by a function that ONNX Runtime does not publish
    if any(_serves(kernel, form, signature) for kernel in signature.kernels):
        return True
    first = next(iter(form.inputs), None) or "f32"
    if form.opset in signature.expands.get(first, ()) and {first, "i64", "bool", "", None}.issuperset(form.inputs):
        return True
    return not signature.is_function and runs_between_casts(form, signature)


def runs_between_casts(form: Form, signature: Signature) -> bool:
    """A node that has a float16 input, and neither a kernel nor a function, runs in float32."""
    return "f16" in form.inputs and has_kernel(_retyped(form, "f16", "f32"), signature)


def _serves(kernel: Constraints, form: Form, signature: Signature) -> bool:
    """A kernel names each constraint by a type variable, or else by a parameter."""
    for _, parameter, label in typed_values(form, signature):
        allowed = kernel.get(parameter.variable) or kernel.get(parameter.name)
        if allowed and label not in allowed:
            return False
    return True


def _retyped(form: Form, old: str, new: str) -> Form:
    inputs, outputs = (tuple(new if each == old else each for each in side) for side in (form.inputs, form.outputs))
    return form._replace(inputs=inputs, outputs=outputs)


def _with_variable(form: Form, signature: Signature, variable: str, new: str) -> Form:
    inputs, outputs = (
        tuple(
            new if label and parameter_at(parameters, position).variable == variable else label
            for position, label in enumerate(labels)
        )
        for labels, parameters in ((form.inputs, signature.inputs), (form.outputs, signature.outputs))
    )
    return form._replace(inputs=inputs, outputs=outputs)


def missing_kernel(form: Form, signature: Signature) -> Fault:
    """The fault of a node that has no kernel, with the types or the opsets that have one."""
    lack = f"ONNX Runtime on the CPU has no {form.name} kernel"
    opsets = opsets_where(form, lambda each: has_kernel(form._replace(opset=each.since), each))
    hint = f"it has one at opset {opsets}; {ELSEWHERE}" if opsets else ELSEWHERE
    values = {parameter.variable: (parameter.name, label) for _, parameter, label in typed_values(form, signature)}
    for variable, (name, label) in values.items():
        served = {
            each
            for each in signature.types[variable]
            if has_kernel(_with_variable(form, signature, variable, each), signature)
        }
        if served:
            where = f" as `{name}`" if sum(len(signature.types[each]) > 1 for each in values) > 1 else ""
            return Fault("no-kernel", f"{lack} for {label}{where}; it has one for {show_types(served)}", hint)
    if not signature.kernels:
        return Fault("no-kernel", f"{lack} at opset {form.opset}" if opsets else lack, hint)
    given, offered = [], []
    for variable, (name, label) in values.items():
        if served := {each for kernel in signature.kernels for each in kernel.get(variable, ())}:
            given.append(f"{label} as `{name}`")
            offered.append(f"{show_types(served)} as `{name}`")
    return Fault("no-kernel", f"{lack} for {' with '.join(given)}; its kernels take {'; '.join(offered)}", hint)
