"""A contract takes any body: here, plain functions, and a body that is made of others."""

import pytest

from shapez3.analysis.check import check
from shapez3.analysis.shapes import shapes
from shapez3.contract.body import Call, Outcome, Signature
from shapez3.contract.boundary import resolve_claims
from shapez3.contract.contract import Contract
from shapez3.contract.document import read_document
from shapez3.language.resolver import Resolver
from shapez3.load import load
from shapez3.trace.tracer import require, run_node
from shapez3.trace.trials import RealCall


class FunctionBody:
    files_read, fix_style = (), "yaml"

    def __init__(self, function, confirm=None):
        self.function, self.confirm = function, confirm

    def is_exported(self, location):
        return False

    def signature(self, interface):
        return Signature()

    def link(self, interface, dims, ops):
        resolve_claims(interface, Resolver({"y", *dims}))
        return []

    def walk(self, call):
        outputs = {"y": self.function(call.inputs["x"])}
        return Outcome(outputs, outputs)


def contract(function, claims="", confirm=None):
    text = f"model: m\ndims: {{n: 1..9}}\ninputs: {{x: [n, 2]}}\n{claims}"
    return Contract(read_document(text.encode(), "c.yaml").interface, FunctionBody(function, confirm))


def at_most_six(x):
    def rule():
        require(x.shape[0] <= 6, "index", "there are {} rows", x.shape[0])
        return [x]

    return run_node("look_up", "look_up", None, [x], rule).outputs[0]


@pytest.mark.parametrize(
    ("claims", "counterexample"),
    [("outputs: {y: [n, 2]}", None), ("outputs: {y: [1, 2]}", {"n": 2}), ("assert: [numel(y) < 10]", {"n": 5})],
)
def test_the_claims_of_an_interface_are_proved_of_any_body(claims, counterexample):
    result = check(contract(lambda x: x, claims, confirm=lambda call, trial: RealCall("cpu", None)))
    assert (result.verdict, result.counterexample) == ("refuted" if counterexample else "proved", counterexample)


@pytest.mark.parametrize(
    ("real", "verdict"),
    [(RealCall("cpu", "IndexError"), "refuted"), (RealCall("cpu", None), "unknown"), (None, "refuted")],
)
def test_a_refutation_is_put_to_a_real_call(real, verdict):
    called = []

    def confirm(call, trial):
        called.append(tuple(call.inputs["x"].shape))
        return real

    result = check(contract(at_most_six, confirm=confirm))
    assert (result.verdict, called) == (verdict, [(7, 2)])
    assert result.confirmed == (real if verdict == "refuted" else None)
    assert ("at n=7, but a real call passes" in result.findings[0].message) == (verdict == "unknown")


def test_bodies_are_walked_on_given_tensors_under_a_prefix():
    parser = pytest.importorskip("onnx.parser")
    model = """<ir_version: 8, opset_import: ["": 17]>
        g (float[rows, 2] x) => (float[?, 2] y) { y = Concat<axis = 0>(x, x) }"""
    stages = {
        "first/": load(parser.parse_model(model)),
        "second/": load({"inputs": {"x": ["rows", 2]}, "params": {"w": [2, 5]}, "graph": {"y": "x @ w"}}),
    }

    def pipeline(x):
        for prefix, stage in stages.items():
            x = stage.body.walk(Call(stage.interface, {"x": x}, {"rows": x.shape[0]}, {}, prefix)).outputs["y"]
        return x

    found = {name: tensor.shape for name, tensor in shapes(contract(pipeline)).tensors.items()}
    assert found == {"x": ("n", 2), "first/y": ("2 * n", 2), "second/w": (2, 5), "second/y": ("2 * n", 5)}
