"""Takes a node that is valid, and spoils one thing at a time: a rank, a dtype, a size or an attribute.

    Node("TopK", [[3], ints(2)], {"outputs": 2}, {0: of("bool", 3)}, {1: np.int64(2)}, {"axis": 1})

The third argument is as for `agree_op`. Each fault replaces inputs, by position, and attributes, by name; None leaves
one out. ONNX Runtime and shapez3 must take the node and refuse each fault. A fault's `says` is a phrase of the finding,
for a check that a later one would stand in for. With `run: False`, on a node or a fault, the spec alone decides: ONNX
Runtime lacks the op, ends the process, or does not look (docs/onnx-runtime.md).
"""

import pytest

from shapez3.analysis.check import check
from tests.dialects.onnx.oracle import OPSET, Input, agree_model, model_of, np, one_node
from tests.dialects.onnx.programs import program_of

MICROSOFT, ML = {"domain": "com.microsoft"}, {"domain": "ai.onnx.ml"}


def of(dtype, *shape):
    return Input(list(shape), dtype)


def ints(*items):
    return np.array(items, np.int64)


class Node:
    def __init__(self, op, inputs, options, *faults):
        self.op, self.parts, self.faults = op, dict(enumerate(inputs)) | options, faults

    def arguments(self, fault):
        parts = self.parts | fault
        inputs = [parts.get(n) for n in range(1 + max((key for key in parts if type(key) is int), default=-1))]
        return inputs, {key: value for key, value in parts.items() if type(key) is str and value is not None}

    def compare(self, wanted, fault):
        inputs, options = self.arguments(fault)
        run, says, opset = options.pop("run", True), options.pop("says", ""), options.pop("opset", OPSET)
        nodes, named = one_node(self.op, inputs, **options)
        model = model_of(nodes, named, opset=opset, domains={ML["domain"]: 5 if self.op == "TreeEnsemble" else 1})
        if run:
            assert agree_model(model, named) == {(): wanted}, fault
        if says or not run:
            result = check(program_of(model, runtime="onnxruntime" if run else "any"))
            assert result.verdict == ("proved" if wanted == "valid" else "refuted"), fault
            assert says in str(result), fault


def refuse_all(nodes):
    """The test of a table of Nodes."""

    @pytest.mark.parametrize("node", nodes, ids=lambda node: node.op)
    def test(node):
        node.compare("valid", {})
        for fault in node.faults:
            node.compare("invalid", fault)

    test.nodes = nodes  # the sweep over dtypes starts from them
    return test
