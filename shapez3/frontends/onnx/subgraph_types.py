"""The types that pass into and out of the subgraphs of If, Loop, Scan and SequenceMap."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from shapez3.dialects.onnx.proto import MalformedError, Proto
from shapez3.frontends.onnx.conformance import Fault, Form, Types
from shapez3.frontends.onnx.signatures import unwrapped, wrapped

LoadSubgraph = Callable[[Proto, Types], Types]  # checks a graph on inputs of these types, and gives its outputs'
Typed = tuple[Types, Fault | None]


def _differing(first: Types, second: Types, template: str) -> Fault | None:
    pairs = (each for each in zip(first, second) if all(each) and each[0] != each[1])
    return next((Fault("dtype", template.format(*each)) for each in pairs), None)


def _if(form: Form, attributes: Mapping[str, Proto], load: LoadSubgraph) -> Typed:
    first, second = load(attributes["then_branch"].g, ()), load(attributes["else_branch"].g, ())
    if not len(first) == len(second) == len(form.outputs):
        raise MalformedError(f"its branches do not both give its {len(form.outputs)} outputs")
    fault = _differing(first, second, "one branch gives {} where the other gives {}")
    return tuple(a or b for a, b in zip(first, second)), fault


def _loop(form: Form, attributes: Mapping[str, Proto], load: LoadSubgraph) -> Typed:
    body, carried = attributes["body"].g, form.inputs[2:]
    if len(body.output) <= len(carried):
        raise MalformedError(f"its body must give a condition and the {len(carried)} values that it carries")
    condition, *rest = load(body, ("i64", "bool", *carried))
    results = _all_named(tuple(rest), form)
    before, after = (tuple(unwrapped("optional", each) for each in side) for side in (carried, results))
    fault = _differing((condition,), ("bool",), "the body's condition is {}, but must be {}")
    fault = fault or _differing(before, after, "a value that the loop carries starts as {}, and becomes {}")
    if form.runtime == "onnxruntime" and not all(each.type.tensor_type.HasField("shape") for each in body.input[:2]):
        message = "ONNX Runtime needs the body to declare the shapes of the round's number and the condition"
        fault = fault or Fault("not-loaded", message, "declare them as scalars")
    return results, fault


def _scan(form: Form, attributes: Mapping[str, Proto], load: LoadSubgraph) -> Typed:
    inputs = form.inputs[1:] if form.opset < 9 else form.inputs
    body, carried = attributes["body"].g, len(inputs) - attributes["num_scan_inputs"].i
    if not 0 <= carried < len(inputs) or len(body.output) < carried:
        raise MalformedError("`num_scan_inputs` does not fit its inputs and its body")
    results = _all_named(load(body, inputs), form)
    return results, _differing(inputs[:carried], results, "a state starts as {}, and becomes {}")


def _sequence_map(form: Form, attributes: Mapping[str, Proto], load: LoadSubgraph) -> Typed:
    results = load(attributes["body"].g, tuple(unwrapped("seq", each) for each in form.inputs))
    return tuple(wrapped("seq", each) for each in _all_named(results, form)), None


def _all_named(results: Types, form: Form) -> Types:
    if len(results) != len(form.outputs):
        raise MalformedError(f"it has {len(form.outputs)} outputs, and its body gives {len(results)}")
    return results


CONTROL_FLOW = {"If": _if, "Loop": _loop, "Scan": _scan, "SequenceMap": _sequence_map}
