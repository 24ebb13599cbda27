"""Every op of the default domain, as the installed `onnx` defines it, has a rule that takes all of its signature."""

import pytest

from shapez3.analysis.check import check
from shapez3.dialects.onnx.rule_table import NEWEST_OPSET, OLDEST_OPSET, find_rule
from tests.dialects.onnx.oracle import model_of, one_node, onnx
from tests.dialects.onnx.programs import program_of

OPS = sorted({each.name for each in onnx.defs.get_all_schemas_with_history() if not each.domain})
OPSETS = range(OLDEST_OPSET, min(onnx.defs.onnx_opset_version(), NEWEST_OPSET) + 1)


def schemas():
    for op in OPS:
        for opset in OPSETS:
            if onnx.defs.has(op, opset):
                yield op, opset, onnx.defs.get_schema(op, opset)


def has_body(schema, opset):
    versions = (*schema.function_opset_versions, *schema.context_dependent_function_opset_versions)
    return any(version <= opset for version in versions)


def test_the_newest_opset_is_known():
    assert onnx.defs.onnx_opset_version() <= NEWEST_OPSET


def test_every_op_has_a_rule_or_a_body_at_every_opset():
    missing = [(op, n) for op, n, schema in schemas() if not (find_rule("", op, n) or has_body(schema, n))]
    assert missing == []


def test_every_rule_takes_each_input_and_attribute():
    faults = set()
    for op, opset, schema in schemas():
        if found := find_rule("", op, opset):
            signature, name = found.signature, f"{op}-{schema.since_version}"
            required = {signature.attributes.get(key) for key, each in schema.attributes.items() if each.required}
            faults |= {
                f"{name} lacks `{key}`" for key in set(schema.attributes) - {*signature.attributes, *found.ignores}
            }
            faults |= {f"{name} needs the optional `{key}`" for key in signature.required - required}
            if signature.least > schema.min_input or (signature.most is not None and signature.most < schema.max_input):
                faults.add(f"{name} takes {signature.least} to {signature.most} inputs")
    assert sorted(faults) == []


@pytest.mark.parametrize(("op", "verdict"), [("Relu", "proved"), ("Dropout", "unknown")])
def test_below_the_oldest_opset_only_ops_that_have_not_changed_are_known(op, verdict):
    assert check(program_of(model_of(*one_node(op, [["n"]]), opset=6), runtime="any", n=(0, 9))).verdict == verdict
