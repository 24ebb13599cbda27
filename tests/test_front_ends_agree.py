"""One program gets one answer, whether it is written as a spec or as ONNX, and that answer is the runtime's."""

from dataclasses import dataclass, field

import pytest

import shapez3
from tests.dialects.onnx.oracle import Input, model_of, node, np, onnx

onnxruntime = pytest.importorskip("onnxruntime")
MOST = 40
FLOAT, INT, BOOL = onnx.TensorProto.FLOAT, onnx.TensorProto.INT64, onnx.TensorProto.BOOL
CONSTANTS = {
    **{str(n): np.array(n) for n in (0, 1, 2, 3, 5, 8, 15)},
    **{str(x): np.array(x, "f") for x in (0.0, 0.5, 0.7, 3.0, 8.0, 9.5)},
    **{f"[{n}]": np.array([n]) for n in (0, 1)},
    "yes": np.array(True),
    "row": np.zeros([1, 4], "f"),
    "rows": np.zeros([12, 4], "f"),
}


@dataclass
class Program:
    """Both forms make `y` from `x`, f32[n, 4], and `mask`, bool[n]. The nodes may read `n` and `i = arange(n)`."""

    spec: str
    nodes: list
    first_failure: int | None = None
    block: str | None = None  # what the spec's block `step` makes of its argument `s`
    constants: dict = field(default_factory=dict)


def steps(text):
    """Nodes written as `result = Op operands`. `Float` and `Int` are casts."""
    nodes = []
    for line in text.split(";"):
        result, _, op, *operands = line.split()
        attributes = {"Float": {"to": FLOAT}, "Int": {"to": INT}, "Concat": {"axis": 0}}.get(op, {})
        nodes.append(node("Cast" if "to" in attributes else op, " ".join(operands), result, **attributes))
    return nodes


def subgraph(inputs, outputs, text):
    def info(name):
        scalar = {"round": INT, "go": BOOL, "on": BOOL}.get(name)
        return onnx.helper.make_tensor_value_info(name, scalar or FLOAT, [] if scalar else None)

    return onnx.helper.make_graph(steps(text), "body", [*map(info, inputs.split())], [*map(info, outputs.split())])


def lookup(index, text, rows, first_failure=None):
    """Indices, which the ONNX nodes call `k`, into a table of so many rows."""
    table = {"table": np.zeros([rows, 4], "f")}
    return Program(
        f"embedding(param([{rows}, 4]), {index})", steps(f"{text}; y = Gather table k"), first_failure, None, table
    )


def choice(condition, then, otherwise, result="y"):
    branches = {"then_branch": subgraph("", "a", then), "else_branch": subgraph("", "b", otherwise)}
    return [*steps(condition), node("If", "c", result, **branches)]


def loop(first, text, result="y"):
    return [node("Loop", f"n yes {first}", result, body=subgraph("round go s", "on t", f"on = Identity go; {text}"))]


APPEND = "cat([s, zeros([1, 4])], 0)"
HALVED = "cast(arange(n) * 0.5, i64)", "f = Float i; g = Mul f 0.5; k = Int g"
ODD = "arange(n) | 1", "k = BitwiseOr i 1"
PROGRAMS = {
    "a loop appends a row": Program("repeat(step, n, x)", loop("x", "t = Concat s row"), block=APPEND),
    "a loop's rows must fit": Program(
        "repeat(step, n, x) + param([12, 4])",
        loop("x", "t = Concat s row", "z") + steps("y = Add z rows"),
        1,
        APPEND,
    ),
    "a loop keeps its shape": Program("repeat(step, n, x)", loop("x", "t = Add s s"), block="s + s"),
    "a loop adds to a constant": Program(
        "repeat(step, n, zeros([1, 4]))", loop("row", "t = Add s 0.5"), block="s + 0.5"
    ),
    "branches differ in size": Program(
        "cat([x, x], 0) if n > 5 else x", choice("c = Greater n 5", "a = Concat x x", "b = Identity x")
    ),
    "a branch fails": Program(
        "x + param([12, 4]) if n > 8 else x", choice("c = Greater n 8", "a = Add x rows", "b = Identity x"), 9
    ),
    "a branch guards a lookup": Program(
        "embedding(param([12, 4]), arange(n)) if n < 8 else x",
        choice("c = Less n 8", "a = Gather rows i", "b = Identity x"),
    ),
    "halved indices fit": lookup(*HALVED, 20),
    "halved indices overrun": lookup(*HALVED, 19, 39),
    "odd indices fit": lookup(*ODD, 40),
    "odd indices overrun": lookup(*ODD, 39, 39),
    "flipped bits": lookup("arange(n) ^ 3", "k = BitwiseXor i 3", 38, 37),
    "a scale that rounds": lookup("cast(arange(n) * 0.7, i64)", "f = Float i; g = Mul f 0.7; k = Int g", 21, 31),
    "a ceiling": lookup("cast(ceil(arange(n) / 3), i64)", "f = Float i; g = Div f 3.0; h = Ceil g; k = Int h", 13, 38),
    "a square root": lookup("cast(sqrt(arange(n)), i64)", "f = Float i; g = Sqrt f; k = Int g", 5, 26),
    "a logarithm": lookup(
        "cast(log(arange(n) + 1) * 3, i64)",
        "j = Add i 1; f = Float j; g = Log f; h = Mul g 3.0; k = Int h",
        9,
        21,
    ),
    "clamped floats": lookup("cast(clamp(arange(n), 0.5, 9.5), i64)", "f = Float i; g = Clip f 0.5 9.5; k = Int g", 10),
    "a comparison of floats": lookup(
        "where(arange(n) * 0.5 < 9.5, arange(n), 0)",
        "f = Float i; g = Mul f 0.5; c = Less g 9.5; k = Where c i 0",
        18,
        19,
    ),
    "positions from a mask": lookup("cumsum(mask, 0)", "m = Int mask; k = CumSum m 0", 30, 30),
    "a mask as floats": lookup("cast(cast(mask, f32) * 9.5, i64)", "f = Float mask; g = Mul f 9.5; k = Int g", 10),
    "a table of indices": lookup(
        "take(constant([0, 2, 4, 6, 8]), arange(n) % 5, 0)", "j = Mod i 5; e = Range 0 15 2; k = Gather e j", 7, 5
    ),
}
# Where an index does not grow with its position, `bounds` proves only some of the valid sizes: those up to this one.
PROVED_UP_TO = {"flipped bits": 0, "a comparison of floats": 18, "a table of indices": 0}


def as_spec(program):
    spec = {"inputs": {"x": ["n", 4], "mask": {"shape": ["n"], "dtype": "bool"}}, "graph": {"y": program.spec}}
    if program.block:
        spec["blocks"] = {"step": {"args": ["s"], "graph": {"t": program.block}, "returns": "t"}}
    return spec


def as_onnx(program):
    start = steps("shape = Shape x; n = Gather shape 0; i = Range 0 n 1")
    inputs = {"x": ["n", 4], "mask": Input(["n"], "bool"), **CONSTANTS, **program.constants}
    return model_of(start + program.nodes, inputs, outputs=["y"])


def real_shapes(model):
    """The shape of `y` at each n for which ONNX Runtime runs the model."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    session, shapes = onnxruntime.InferenceSession(model.SerializeToString(), options), {}
    errors = onnxruntime.capi.onnxruntime_pybind11_state
    for n in range(1, MOST + 1):
        try:
            shapes[n] = session.run(["y"], {"x": np.zeros([n, 4], "f"), "mask": np.ones([n], bool)})[0].shape
        except (errors.Fail, errors.InvalidArgument, errors.RuntimeException):
            continue
    return shapes


@pytest.mark.parametrize("write", [as_spec, as_onnx])
@pytest.mark.parametrize("name", PROGRAMS)
def test_the_answers_are_those_of_a_real_run(name, write):
    program, dims, sizes = PROGRAMS[name], {"n": f"1..{MOST}"}, range(1, MOST + 1)
    real, source = real_shapes(as_onnx(program)), write(program)
    assert next((n for n in sizes if n not in real), None) == program.first_failure

    result = shapez3.check(source, dims=dims)
    expected = ("refuted", {"n": program.first_failure}) if program.first_failure else ("proved", None)
    assert (result.verdict, result.counterexample) == expected, result

    valid = shapez3.bounds(source, dims=dims)
    assert valid.exact == (name not in PROVED_UP_TO), valid
    assert [n for n in sizes if valid.allows(n=n)] == [n for n in real if n <= PROVED_UP_TO.get(name, MOST)]

    shape = shapez3.shapes(source, dims=dims).tensors["y"].shape
    assert {n: tuple(eval(str(size), {"n": n}) for size in shape) for n in real} == real
