"""Inputs that would unfold without end get their answer from the real command under limits of 8 s of CPU and 500 MB."""

import itertools
import json
import resource
from pathlib import Path

import pytest
from onnx import TensorProto, helper

from tests.cli.commands import spawn
from tests.language.test_reader import BOMB

HUGE = 4 * 10**9
INT, BOOL, FLOAT = TensorProto.INT64, TensorProto.BOOL, TensorProto.FLOAT


def cap():
    resource.setrlimit(resource.RLIMIT_CPU, (8, 8))
    resource.setrlimit(resource.RLIMIT_DATA, (500 * 2**20,) * 2)


def answer(name, content, command="check"):
    """The exit status and the first message."""
    Path(name).write_bytes(content)
    with spawn(command, name, "--format", "json", preexec_fn=cap) as process:
        printed = process.stdout.read()
    return process.returncode, "".join(each["message"] for each in json.loads(printed)["findings"][:1])


def chain(step, count=40, dims="{n: 1..9}"):
    """Nodes that each apply a step to the one before, which is `@`."""
    first, then = step
    nodes = "".join(f"  a{n + 1}: '{then.replace('@', f'a{n}')}'\n" for n in range(count))
    return f"dims: {dims}\ninputs: {{x: [n]}}\ngraph:\n  a0: '{first}'\n{nodes}"


def one_node(expression):
    return chain((expression, ""), 0)


SPECS = {
    "an alias bomb": "graph:\n  a0: &a0 [1]\n" + BOMB,
    "9 ** 9 ** 9": "dims: {n: 9 ** 9 ** 9}",
    "nested brackets": "dims: " + "[" * 100_000,
    "file size": "# " + "x" * 2**25,
    "nested block lists": "dims:\n" + "- " * 100_000 + "x",
    "merged aliases": "dims:\n  a0: &a0 {k: 1}\n"
    + "".join(f"  a{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}, *a{n}]}}\n" for n in range(40)),
    "squared integers": chain(("3", "@ * @")),
    "squared dims": chain(("n + 1", "@ * @")),
    "coefficients": chain(("n", "@ * 2**255"), 400) + "assert: [a400 < 0]",
    "squared sizes": chain(("zeros([3])", "flatten(@[:, None] * @)")),
    "squared symbolic sizes": chain(("x", "flatten(@[:, None] * @)")),
    "squared elements": chain(("ones([1], dtype=i64) * 3", "@ * @")) + "  y: take(x, a40)",
    "lists in lists": chain(("[1, 2]", "[@, @]")) + "assert: [a40 == a40]",
    "doubled lists": chain(("[1, 2]", "@ + @")),
    "a count of many digits": one_node("relu(zeros([2**255] * 64))"),
    "a bound of many digits": chain(("zeros([n**64])", ""), 0, "{n: 2**254..2**255}") + "assert: [numel(a0) < 9]",
    "many terms in a cost": "inputs: {x: [" + ", ".join(f"d{n} + 1" for n in range(30)) + "]}\ngraph: {y: relu(x)}",
    "rank": chain(("x", "@[None]"), 70),
    "rank of a reshape": one_node("reshape(x, [n] * 100000)"),
    "a scale past all floats": one_node("interpolate(zeros([1, 1, 9]), scale_factor=1e308)"),
    "pieces": one_node(f"chunk(zeros([{HUGE}]), {HUGE})"),
    "a long concat": one_node("concat([concat([x] * 10000)] * 10000)"),
    "a huge table": one_node(f"take(x, tile(arange({HUGE}), [{HUGE}]))"),
    "nested repeats": one_node("repeat(f3, 999, x)")
    + "blocks:\n  f0: {args: [x], index: i, returns: x + i}\n"
    + "".join(f"  f{n + 1}: {{args: [x], index: i, returns: 'repeat(f{n}, 999, x) + i'}}\n" for n in range(3)),
    "nested folded repeats": one_node("repeat(f30, 999, x)")
    + "blocks:\n  f0: {args: [x], returns: x + 1}\n"
    + "".join(f"  f{n + 1}: {{args: [x], returns: 'repeat(f{n}, 999, x)'}}\n" for n in range(30)),
    "a wide block": one_node("repeat(f, 90000, x)")
    + f"blocks:\n  f: {{args: [x], index: i, returns: '{' + '.join('x' * 100)} + i'}}",
}


# These need no unfolding, or stop at a limit with `unknown`. All the others are refused.
ANSWERED = {
    "squared elements": 1, "a long concat": 0, "a huge table": 1, "a scale past all floats": 3,
    "ConstantOfShape": 0, "Range": 1, "Tile": 0, "Expand": 0, "a constant with no data": 2,
    "doubled constants": 3, "a sequence of billions": 0, "a sequence edited again and again": 3, "nested Ifs": 0,
    "a Loop that adds": 0, "a Loop that doubles": 3, "a Loop that adds more each round": 3,
}  # fmt: skip


def assert_expected(name, status, message):
    assert status == ANSWERED.get(name, 2), message
    assert "limit" in message or name in ANSWERED


@pytest.mark.parametrize("name", SPECS)
def test_spec(name):
    assert_expected(name, *answer("m.yaml", SPECS[name].encode(), "cost" if "cost" in name else "check"))


def node(op, inputs, outputs, **attributes):
    return helper.make_node(op, inputs.split(), outputs.split(), **attributes)


def graph(nodes, inputs, outputs, constants=()):
    names = [[helper.make_empty_tensor_value_info(name) for name in each.split()] for each in (inputs, outputs)]
    return helper.make_graph(nodes, "g", *names, constants)


def model(*nodes, functions=(), constants=()):
    scalars = {"zero": 0, "one": 1, "two": 2, "huge": HUGE}
    constants = [
        *(helper.make_tensor(name, INT, [], [value]) for name, value in scalars.items()),
        *(helper.make_tensor(f"{name}s", INT, [1], [value]) for name, value in scalars.items()),
        helper.make_tensor("yes", BOOL, [], [1]),
        *constants,
    ]
    whole = graph(nodes, "", nodes[-1].output[0], constants)
    whole.input.append(helper.make_tensor_value_info("x", FLOAT, ["n"]))
    whole.input.append(helper.make_tensor_value_info("data", BOOL, []))
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("local", 1)]
    return helper.make_model(whole, opset_imports=opsets, functions=functions)


def indexing(*nodes, **options):
    """A model that looks up `at`, so that its elements are asked for."""
    return model(*nodes, node("Gather", "x at", "y"), **options)


def loop(trips, start, end, *nodes):
    """The nodes take `s` to `t`."""
    body = graph(nodes, "i go s", "go t")
    for scalar, dtype in zip(body.input, (INT, BOOL)):
        scalar.CopyFrom(helper.make_tensor_value_info(scalar.name, dtype, []))
    return node("Loop", f"{trips} yes {start}", end, body=body)


def nested(depth, wrap, inner):
    for _ in range(depth):
        inner = wrap(inner)
    return inner


def nested_loops(depth, trips):
    inner = nested(depth - 1, lambda inner: loop(trips, "s", "t", inner), node("Relu", "s", "t"))
    return model(loop(trips, "x", "y", inner))


def nested_ifs(depth):
    whole = model(node("Relu", "x", "y"))
    inner = whole.graph.node[0]
    for _ in range(depth):
        other = graph([node("Relu", "x", "y")], "", "y")
        inner.CopyFrom(node("If", "data", "y", else_branch=other, then_branch=graph([], "", "y")))
        inner = inner.attribute[1].g.node.add(op_type="Relu", input=["x"], output=["y"])
    return whole


def doubling_functions(depth, *innermost):
    bodies = [
        innermost,
        *([node(f"F{n}", "a", "h", domain="local"), node(f"F{n}", "h", "b", domain="local")] for n in range(depth)),
    ]
    functions = [helper.make_function("local", f"F{n}", ["a"], ["b"], body, []) for n, body in enumerate(bodies)]
    return model(node(f"F{depth}", "x", "y", domain="local"), functions=functions)


def doubled(op, first, count=40, **attributes):
    names = [first, *(f"v{n}" for n in range(count - 1)), "at"]
    return [node(op, f"{a} {a}", b, **attributes) for a, b in itertools.pairwise(names)]


ZERO = helper.make_tensor("", INT, [1], [0])
MODELS = {
    "ConstantOfShape": indexing(node("ConstantOfShape", "huges", "at", value=ZERO)),
    "Range": indexing(node("Range", "zero huge one", "at")),
    "Tile": indexing(node("Tile", "zeros huges", "at")),
    "Expand": indexing(node("Expand", "zero huges", "at")),
    "a shape of billions": model(node("Expand", "one huges", "to"), node("Reshape", "x to", "y")),
    "a constant with no data": indexing(constants=[TensorProto(name="at", data_type=INT, dims=[HUGE])]),
    "a constant of many axes": indexing(constants=[TensorProto(name="at", data_type=INT, dims=[HUGE] * 100_000)]),
    "doubled constants": indexing(*doubled("Concat", "zeros", axis=0)),
    "a sequence of billions": model(
        node("Range", "zero huge one", "r"),
        node("SplitToSequence", "r", "s"),
        node("ConcatFromSequence", "s", "y", axis=0),
    ),
    "a sequence edited again and again": model(
        node("SplitToSequence", "x", "s0"),
        *(node("SequenceInsert", f"s{n} x", f"s{n + 1}") for n in range(2000)),
        node("SequenceAt", "s2000 zero", "y"),
    ),
    "a shape of many axes": model(
        node("Reshape", "x to", "y"), constants=[helper.make_tensor("to", INT, [100_000], [HUGE] * 100_000)]
    ),
    "a permutation of many axes": model(node("Transpose", "x", "y", perm=range(100_000))),
    "many new axes": model(
        node("Unsqueeze", "x to", "y"), constants=[helper.make_tensor("to", INT, [100_000], range(100_000))]
    ),
    "a Loop that adds": model(loop("huge", "x", "y", node("Concat", "s x", "t", axis=0))),
    "a Loop that doubles": model(loop("huge", "x", "y", node("Concat", "s s", "t", axis=0))),
    "a Loop that adds more each round": model(
        loop("huge", "zeros", "y", node("Range", "zero i one", "r"), node("Concat", "s r", "t", axis=0))
    ),
    "a Loop that adds axes": model(loop("huge", "x", "y", node("Unsqueeze", "s zeros", "t"))),
    "nested long Loops": nested_loops(20, "huge"),
    "nested Ifs": nested_ifs(30),
    "Ifs past protobuf's depth": nested_ifs(200),
    "functions that double": doubling_functions(35, node("Relu", "a", "b")),
}


@pytest.mark.parametrize("name", MODELS)
def test_model(name):
    assert_expected(name, *answer("m.onnx", MODELS[name].SerializeToString()))
