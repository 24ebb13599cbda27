"""ONNX's own tests of single nodes, as the installed package generates them.

Declared output shapes are removed, and inputs of up to 32 elements become initializers. Run as a module, this prints
the tally and each test that is not exact.
"""

import warnings
from collections import defaultdict

import pytest

from shapez3.analysis.check import check_of
from shapez3.analysis.session import Session
from shapez3.dialects.onnx.proto import DTYPES
from shapez3.symbolic import Expr
from shapez3.trace.clock import Clock
from shapez3.trace.diagnostics import InputError
from tests.dialects.onnx.programs import program_of

np = pytest.importorskip("numpy")
onnx = pytest.importorskip("onnx")

MOST_CONSTANT = 32
# Only these may give a size that is not a number.
SIZED_BY_DATA = {
    "Compress",
    "ImageDecoder",
    "NonMaxSuppression",
    "NonZero",
    "StringNormalizer",
    "StringSplit",
    "Unique",
}


def node_tests():
    from onnx.backend.test.case.node import collect_testcases

    with warnings.catch_warnings(action="ignore"):
        cases = collect_testcases()
    for case in cases:
        graph = case.model.graph
        has_tensors = all(each.type.HasField("tensor_type") for each in (*graph.input, *graph.output))
        if has_tensors and not any("preview" in each.domain for each in case.model.opset_import):
            yield case


def as_proto(value, name):
    proto = onnx.TensorProto()
    proto.CopyFrom(value if isinstance(value, onnx.TensorProto) else onnx.numpy_helper.from_array(np.asarray(value)))
    proto.name = name
    return proto


def shape_of(value):
    return tuple(value.dims) if isinstance(value, onnx.TensorProto) else np.shape(value)


def prepared(case):
    model = onnx.ModelProto()
    model.CopyFrom(case.model)
    graph = model.graph
    del graph.input[:], graph.value_info[:]
    for info, value in zip(case.model.graph.input, case.data_sets[0][0]):
        shape = shape_of(value)
        if np.prod(shape) <= MOST_CONSTANT:
            graph.initializer.append(as_proto(value, info.name))
        else:
            graph.input.append(onnx.helper.make_tensor_value_info(info.name, info.type.tensor_type.elem_type, shape))
    for info in graph.output:
        info.type.tensor_type.ClearField("shape")
    return model


def broken_costs(session):
    """A formula of FLOPs runs only when a cost is asked for, so `check` would not show that it is broken."""
    broken = []
    for node in (node for case in session.graph.paths for node in case.nodes if node.flops):
        try:
            flops = node.flops()
        except Exception as error:
            flops = error
        if type(flops) not in (int, Expr) or (flops < 0) is True:
            broken.append(f"the FLOPs of {node.op} are {flops!r}")
    return broken


def outcome_of(case):
    """One of "exact", "inexact", "wrong" and "refuted"; the verdict; and what was said."""
    try:
        session = Session(program_of(prepared(case), runtime="any"), Clock(20))
        result = check_of(session.program, session.clock, lambda: session)
    except InputError as error:
        return "refuted", "error", str(error)
    if broken := broken_costs(session):
        return "wrong", result.verdict, "; ".join(broken)
    said = "; ".join(finding.message for finding in result.findings)
    if result.verdict == "refuted":
        return "refuted", result.verdict, said
    by_data = any(each.op_type in SIZED_BY_DATA for each in case.model.graph.node)
    outcome = "exact"
    for info, value in zip(case.model.graph.output, case.data_sets[0][1]):
        found, shape = result.outputs.get(info.name), shape_of(value)
        if found is None or found.shape is None:
            outcome = "inexact"
        elif (
            len(found.shape) != len(shape)
            or found.dtype != DTYPES[info.type.tensor_type.elem_type].label
            or any(type(size) is int and size != real for size, real in zip(found.shape, shape))
        ):
            return "wrong", result.verdict, f"`{info.name}` is {found}, not {shape}"
        elif not by_data and any(type(size) is not int for size in found.shape):
            outcome = "inexact"
    return outcome, result.verdict, said


def tally():
    found = defaultdict(list)
    for case in node_tests():
        outcome, verdict, said = outcome_of(case)
        found[outcome].append(f"{case.name}: {said}")
        if outcome == "exact" and verdict != "proved":
            found["exact, not proved"].append(f"{case.name}: {said}")
    return found


def test_node_tests_get_exact_shapes():
    found = tally()
    assert found["wrong"] == found["refuted"] == []
    assert len(found["exact"]) >= 1000
    assert len(found["exact"]) >= 99 * len(found["inexact"]), found["inexact"]


if __name__ == "__main__":
    for outcome, names in tally().items():
        print(f"{outcome}: {len(names)}", *(() if outcome == "exact" else names), sep="\n  ")
