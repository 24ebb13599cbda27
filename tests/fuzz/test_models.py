"""ONNX files: ONNX's own node tests with bytes or structure changed, and a drawn node for every rule."""

from functools import cache

from onnx import helper

from shapez3.dialects.onnx import rule_table as registry
from tests.frontends.onnx.test_node_tests import node_tests, prepared
from tests.fuzz import mutations
from tests.fuzz.harness import assert_reaches, fuzz, mutated_bytes


@cache
def seeds():
    """Grouped by their ops, so that an op with many tests gets no more draws than one with few."""
    groups = {}
    for case in node_tests():
        if len(case.model.graph.node) < 20:
            groups.setdefault(frozenset(each.op_type for each in case.model.graph.node), []).append(case)
    return list(groups.values())


def seed(r):
    return prepared(r.choice(r.choice(seeds())))


def test_changed_bytes(tmp_path):
    tally = fuzz(lambda r: mutated_bytes(r, seed(r).SerializeToString()), "m.onnx", tmp_path, 150)
    assert_reaches(tally, "error", "proved", "unknown")


def test_changed_structure(tmp_path):
    tally = fuzz(lambda r: mutations.mutated_model(r, seed(r)), "m.onnx", tmp_path, 200)
    assert_reaches(tally, "error", "proved", "refuted", "unknown")


@cache
def rules():
    for domain in ("", "ai.onnx.ml", "com.microsoft"):
        registry.find_rule(domain, "", 1)
    return sorted((*key, since) for key, versions in registry._RULES.items() for since in versions)


def drawn_node(r):
    domain, op_type, since = r.choice(rules())
    opset = r.randint(max(since, registry.OLDEST_OPSET), registry.NEWEST_OPSET) if r.random() < 0.5 else max(since, 7)
    signature = registry.find_rule(domain, op_type, opset).signature
    graph = helper.make_graph([], "g", [], [helper.make_empty_tensor_value_info("y0")])
    node = graph.node.add(op_type=op_type, domain=domain, output=[f"y{n}" for n in range(r.choice((1, 1, 1, 2, 3)))])
    for n in range(r.randint(signature.least, signature.most or signature.least + 4)):
        way = r.random()
        name = "" if way < 0.1 and n >= signature.least else r.choice(node.input) if n and way < 0.3 else f"x{n}"
        node.input.append(name)
        if name == f"x{n}" and way < 0.8:
            graph.input.append(mutations.declared(r, name))
        elif name == f"x{n}":
            graph.initializer.append(mutations.constant(r, name))
    for name, parameter in signature.attributes.items():
        if parameter in signature.required or r.random() < 0.25:
            node.attribute.append(mutations.attribute(r, name, signature.kinds[name]))
    versions = {"": registry.NEWEST_OPSET, domain: opset}
    opsets = [helper.make_opsetid(*each) for each in versions.items()]
    return helper.make_model(graph, opset_imports=opsets).SerializeToString()


def test_drawn_nodes(tmp_path):
    assert_reaches(fuzz(drawn_node, "m.onnx", tmp_path, 200), "error", "proved", "refuted")
