"""Changes to an ONNX model that leave it a well-formed protobuf."""

import math

from onnx import AttributeProto, ModelProto, helper

from shapez3.dialects.onnx.rule_table import NEWEST_OPSET, find_rule

INTEGERS = [0, 0, 1, 1, 2, 3, 4, -1, -1, -2, 7, 65, 2**31, 10**10, 2**63 - 1, -(2**63)]
REALS = [0.0, 1.0, 0.5, 2.0, -1.0, 1e30, 1e-40, math.inf, -math.inf, math.nan]
WORDS = ["", "NOTSET", "SAME_UPPER", "linear", "reflect", "none", "ij,jk", "...->...", "{}", "\x1b[2J\n", b"\xff"]
NAMES = ["n", "n", "n", "m", "", "n + 1", "2 * n", "n // 0", "a.b", "9" * 90, "007", "\u00b2", "min()", "n\n", "_"]


def some(r, choices):
    return [r.choice(choices) for _ in range(r.choice((0, 1, 1, 2, 2, 3, 4, 6)))]


def constant(r, name, code=None, shape=None):
    code = code or r.choice((7, 7, 7, 1, 1, 6, 9, 11))
    shape = r.choice(([], [0], [1], [1], [2], [3], [4], [2, 2], [1, 1], [2, 0])) if shape is None else shape
    choices = {7: INTEGERS, 6: INTEGERS[:12], 9: [0, 1]}.get(code, REALS)
    return helper.make_tensor(name, code, shape, [r.choice(choices) for _ in range(math.prod(shape))])


def declared(r, name, code=None):
    shape = [r.choice((0, 1, 2, 2, 2, 4, 4, "n", "n", 10**10)) for _ in range(r.randrange(6))]
    return helper.make_tensor_value_info(name, code or r.choice((1, 1, 1, 7, r.randrange(1, 27))), shape)


def attribute(r, name, kind=None):
    kind = kind or r.choice(("INT", "INT", "INT", "INTS", "INTS", "FLOAT", "FLOATS", "STRING", "STRINGS", "TENSOR"))
    choices = {"INT": INTEGERS, "FLOAT": REALS, "STRING": WORDS}.get(kind.removesuffix("S"))
    if not choices and kind != "TENSOR":
        return AttributeProto(name=name, type=kind)
    value = constant(r, "") if not choices else some(r, choices) if kind.endswith("S") else r.choice(choices)
    return helper.make_attribute(name, value, attr_type=AttributeProto.AttributeType.Value(kind))


def attribute_names(model, node):
    opset = next((each.version for each in model.opset_import if each.domain == node.domain), 1)
    rule = find_rule(node.domain, node.op_type, opset)
    return list(rule.signature.attributes) if rule else []


def change_a_list(r, items, choices):
    at, way = r.randrange(len(items) + 1), r.random()
    if way < 0.1:
        del items[:]
    elif at == len(items):
        items.append(r.choice(choices))
    elif way < 0.35:
        del items[at]
    else:
        items[at] = r.choice(choices)


def change_inputs(r, model, graph, node):
    if r.random() < 0.5:
        names = [each.name for each in (*graph.input, *graph.initializer)]
        return change_a_list(r, node.input, ["", *names, *r.choice(graph.node).output])
    name = f"new{r.randrange(10**6)}"
    model.graph.initializer.append(constant(r, name)) if r.random() < 0.5 else model.graph.input.append(
        declared(r, name)
    )
    change_a_list(r, node.input, [name])


def change_outputs(r, model, graph, node):
    change_a_list(r, node.output, ["", "extra", *node.input])
    if r.random() < 0.7:
        made = {name for each in graph.node for name in each.output}
        for lost in [each for each in graph.output if each.name not in made]:
            graph.output.remove(lost)


def change_an_attribute(r, model, graph, node):
    if not node.attribute or r.random() < 0.4:
        return node.attribute.append(attribute(r, r.choice(attribute_names(model, node) or ["axis"])))
    old, way = r.choice(node.attribute), r.random()
    if way < 0.1:
        node.attribute.remove(old)
    elif way < 0.2:
        old.type = r.choice(AttributeProto.AttributeType.values())
    elif old.ints and way < 0.8:
        change_a_list(r, old.ints, INTEGERS)
    else:
        old.CopyFrom(attribute(r, old.name, AttributeProto.AttributeType.Name(old.type)))


def change_a_declaration(r, model, graph, node):
    if not graph.input:
        return
    tensor, way = (
        r.choice(graph.input if r.random() < 0.9 else graph.output or graph.input).type.tensor_type,
        r.random(),
    )
    sizes = tensor.shape.dim
    if way < 0.15:
        tensor.elem_type = r.randrange(31)
    elif way < 0.25 or not sizes:
        sizes.add(dim_value=r.choice((0, 1, 2)))
    elif way < 0.45:
        del sizes[r.choice((0, -1, slice(None), slice(1, None)))]
    elif way < 0.7:
        r.choice(sizes).dim_value = r.choice(INTEGERS)
    else:
        r.choice(sizes).dim_param = r.choice(NAMES)


def change_a_constant(r, model, graph, node):
    constants = [*graph.initializer, *(each.t for each in node.attribute if each.HasField("t"))]
    if not constants:
        return change_a_declaration(r, model, graph, node)
    old, way = r.choice(constants), r.random()
    if way < 0.35 and old.data_type in (1, 6, 7, 9, 11) and all(0 <= n < 9 for n in old.dims) and len(old.dims) < 4:
        old.CopyFrom(constant(r, old.name, old.data_type, list(old.dims)))
    elif way < 0.55:
        old.CopyFrom(constant(r, old.name))
    elif way < 0.8 and old in graph.initializer and graph is model.graph:
        info = helper.make_tensor_value_info(old.name, old.data_type, [r.choice((n, n, "n")) for n in old.dims])
        graph.input.append(r.choice((info, info, declared(r, old.name, old.data_type))))
        graph.initializer.remove(old)
    elif way < 0.87:
        change_a_list(r, old.dims, INTEGERS)
    elif way < 0.95:
        old.data_type = r.randrange(31)
    else:
        old.data_location = old.EXTERNAL
        old.external_data.add(key="location", value=r.choice(("m.onnx", "missing", "", ".", "x" * 300)))
        old.external_data.add(key="offset", value=r.choice(("0", "-1", "\u0663", "9" * 5000)))


def change_the_version(r, model, graph, node):
    r.choice(model.opset_import).version = r.choice((r.randrange(NEWEST_OPSET + 2),) * 9 + (-1, 2**40))


def change_the_op(r, model, graph, node):
    node.op_type = r.choice(
        (*(each.op_type for each in graph.node), "Loop", "Identity", "SequenceConstruct", "Optional")
    )


def use_as_an_index(r, model, graph, node):
    """Elements are worked out only when they index something or give a size."""
    if node.output:
        model.graph.initializer.append(constant(r, "table", 1, [3]))
        graph.node.append(helper.make_node("Cast", [node.output[0]], ["index"], to=7))
        graph.node.append(helper.make_node(r.choice(("Gather", "Gather", "Expand")), ["table", "index"], ["found"]))


CHANGES = [change_inputs, change_an_attribute, change_a_declaration, change_a_constant] * 4
CHANGES += [change_outputs, change_the_version, change_the_op, use_as_an_index, use_as_an_index]


def graphs_in(graph):
    inner = [each.g for node in graph.node for each in node.attribute if each.g.node]
    return [graph, *(nested for each in inner for nested in graphs_in(each))]


def mutated_model(r, seed):
    model = ModelProto()
    model.CopyFrom(seed)
    for _ in range(r.choice((1, 1, 2, 2, 3))):
        graph = r.choice(graphs_in(model.graph))
        r.choice(CHANGES)(r, model, graph, r.choice(graph.node))
    return model.SerializeToString()
