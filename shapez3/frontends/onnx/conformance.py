"""Whether a node fits its op's signature: its counts of inputs and outputs, its attributes and its types."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from shapez3.dialects.onnx.proto import MalformedError, classes
from shapez3.dialects.onnx.rule_table import OLDEST_OPSET
from shapez3.dialects.onnx.runtime import lets_through
from shapez3.frontends.onnx.signatures import (
    Parameter,
    Signature,
    newest_opsets,
    parameter_at,
    show_types,
    signature_of,
    versions_of,
)
from shapez3.trace.program import Runtime

Types = tuple[str | None, ...]  # "" for a value that is left out, and None for one whose type is not known


# The options of parameters whose values cannot be left out.
_NEEDED = {"input": ("single", "variadic"), "output": ("single",)}


class Form(NamedTuple):
    """All of a node that decides whether it loads. Many nodes of a model have the same."""

    domain: str
    name: str  # of the op, with its domain
    opset: int
    inputs: Types
    outputs: Types
    attributes: tuple[tuple[str, int], ...]  # each one's name and AttributeProto.AttributeType
    runtime: Runtime


class Fault(NamedTuple):
    """Why a node does not load; or, with the code `not-followed`, why that cannot be told."""

    code: str
    message: str
    hint: str | None = None


def opsets_where(form: Form, holds: Callable[[Signature], object]) -> str:
    """The opsets at which the op's signature passes a test, as `1..10, 13..29`."""
    runs: list[list[int]] = []
    for opset in range(1 if form.domain else OLDEST_OPSET, newest_opsets(form.runtime)[form.domain] + 1):
        signature = signature_of(form.name, opset)
        if signature and form.runtime not in signature.deprecated and holds(signature):
            if runs and runs[-1][-1] == opset - 1:
                runs[-1][1:] = [opset]
            else:
                runs.append([opset])
    return ", ".join("..".join(map(str, run)) for run in runs)


def _other_opsets(form: Form, holds: Callable[[Signature], object]) -> str | None:
    opsets = opsets_where(form, holds)
    return f"that is valid at opset {opsets}: export the model again, or use onnx.version_converter" if opsets else None


def absence(form: Form) -> Fault | None:
    """The fault of a node whose op is in other opsets than the model's."""
    signature = signature_of(form.name, form.opset)
    if signature is None:
        message = f"opset {form.opset} has no {form.name}, which came in opset {versions_of(form.name)[0]}"
    elif form.runtime in signature.deprecated:
        message = f"{form.name} is deprecated from opset {signature.since}, and the model imports opset {form.opset}"
    else:
        return None
    return Fault("opset", message, _other_opsets(form, lambda each: True))


def structure_fault(form: Form, signature: Signature) -> Fault | None:
    """The fault of a node whose inputs, outputs or attributes are not the op's at this opset.

    Raises `MalformedError` if they are not the op's at any opset.
    """
    if flaw := _flaw(form, signature):
        if hint := _other_opsets(form, lambda each: not _flaw(form, each) and not _strange_attribute(form, each)):
            return Fault("opset", f"at opset {form.opset}, {flaw}", hint)
        raise MalformedError(flaw)
    if name := _strange_attribute(form, signature):
        message = f"{form.name} has no attribute `{name}` at opset {form.opset}"
        if any(name == each.name for each in signature.inputs):
            message += ", where that is an input"
        hint = _other_opsets(form, lambda each: name in each.attributes)
        return Fault("opset" if hint else "attribute", message, hint or "remove it")
    return None


def count_flaw(form: Form, signature: Signature) -> str | None:
    """What is wrong with the number of a node's inputs or outputs, or with those that it leaves out."""
    for what, values, counts, parameters in (
        ("input", form.inputs, signature.input_counts, signature.inputs),
        ("output", form.outputs, signature.output_counts, signature.outputs),
    ):
        if len(values) not in counts:
            return f"it has {len(values)} {what}{'s' * (len(values) != 1)}, and the op has {_show_counts(counts)}"
        for position, value in enumerate(values):
            if value == "" and (parameter := parameter_at(parameters, position)).option in _NEEDED[what]:
                return f"its {what} `{parameter.name}` is left out, and is not optional"
    return None


def _flaw(form: Form, signature: Signature) -> str | None:
    if flaw := count_flaw(form, signature):
        return flaw
    given: dict[str, str] = {}
    for name, code in form.attributes:
        if name in given:
            return f"it has the attribute `{name}` twice"
        kind = given[name] = classes().AttributeProto.AttributeType.Name(code)
        if kind != signature.attributes.get(name, kind):
            return f"its attribute `{name}` has the type {kind}, not {signature.attributes[name]}"
    return next((f"it has no attribute `{name}`" for name in signature.required if name not in given), None)


def _show_counts(counts: range) -> str:
    if len(counts) == 1:
        return str(counts[0])
    return f"{counts[0]} or more" if len(counts) > 2**30 else f"{counts[0]} to {counts[-1]}"


def _strange_attribute(form: Form, signature: Signature) -> str | None:
    """ONNX leaves names that start with two underscores to tools."""
    names = () if signature.takes_any_attribute else (name for name, _ in form.attributes)
    return next((name for name in names if name not in signature.attributes and not name.startswith("__")), None)


def typed_values(form: Form, signature: Signature) -> Iterator[tuple[str, Parameter, str]]:
    """For each input and output whose type is known: which of those it is, its parameter, and its type."""
    for what, values, parameters in (
        ("input", form.inputs, signature.inputs),
        ("output", form.outputs, signature.outputs),
    ):
        for position, label in enumerate(values if parameters else ()):
            if label:
                yield what, parameter_at(parameters, position), label


def type_fault(form: Form, signature: Signature) -> Fault | None:
    bound: dict[str, tuple[str, str]] = {}
    for what, parameter, label in typed_values(form, signature):
        allowed = signature.types[parameter.variable]
        if label not in allowed:
            wanted = f"one of {show_types(allowed)}" if len(allowed) > 1 else show_types(allowed)
            opsets = opsets_where(form, lambda each: _takes_types(form, each))
            hint = f"{form.name} takes that at opset {opsets}" if opsets else None
            if what == "output" and form.runtime == "onnxruntime":
                hint = "; ".join(filter(None, (lets_through("runs it if a kernel happens to give that type"), hint)))
            return Fault("dtype", f"the {what} `{parameter.name}` is {label}, but must be {wanted}", hint)
        name, first = bound.setdefault(parameter.variable, (parameter.name, label))
        if first != label and parameter.option != "mixed":
            which = f"`{name}` and `{parameter.name}`" if name != parameter.name else f"the {what}s"
            return Fault("dtype", f"{which} must have one dtype, not {first} and {label}", "put a Cast before one")
    return None


def _takes_types(form: Form, signature: Signature) -> bool:
    return all(label in signature.types[each.variable] for _, each, label in typed_values(form, signature))


def inferred_outputs(form: Form, signature: Signature) -> Types:
    """The outputs' types, with those filled in that the signature ties to an input's or allows only one of."""
    bound: dict[str, str] = {}
    for _, parameter, label in typed_values(form, signature):
        bound.setdefault(parameter.variable, label)

    def inferred(parameter: Parameter) -> str | None:
        allowed = signature.types[parameter.variable]
        if len(allowed) == 1:
            return min(allowed)
        return None if parameter.option == "mixed" else bound.get(parameter.variable)

    return tuple(
        inferred(parameter_at(signature.outputs, position)) if label is None else label
        for position, label in enumerate(form.outputs)
    )


def allowed_inputs(inputs: Sequence[str], signature: Signature) -> list[str]:
    """Types for a node's inputs that its signature allows, with as many of the given ones as can stay."""
    chosen: dict[str, str] = {}
    variables = [parameter_at(signature.inputs, position).variable for position in range(len(inputs))]
    for variable, label in zip(variables, inputs):
        if label in signature.types[variable]:
            chosen.setdefault(variable, label)
    for variable, label in zip(variables, inputs):
        allowed = signature.types[variable]
        preferred = ("i64", "i32", "f32") if label.startswith(("i", "u")) else ("f32", "i64")
        chosen.setdefault(variable, next((each for each in preferred if each in allowed), min(allowed)))
    return [chosen[variable] for variable in variables]
