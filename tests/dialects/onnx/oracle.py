"""Compares the ONNX rules with ONNX Runtime, at every point of small ranges.

    agree_op("MatMul", ["n", "k"], ["j", 3])
    agree_op("Gather", ["n", 2], np.array([0, 2]), axis=0, dims={"n": (0, 5)})
    agree([node("Shape", "x", "s"), node("Reshape", "y s", "z")], {"x": ["a", "b"], "y": [6]}, opset=13)

An input is a shape (of f32), an `Input`, or a NumPy array, which becomes an initializer; for `agree_op`, None leaves
one out. A size is an integer, a dim, or an expression such as "2 * n". A dim ranges over 0..3 unless `dims` has it.
The outputs are the values that no node reads, unless `outputs` names them.

At each point shapez3 must agree with ONNX Runtime in validity, shapes and dtypes, first in a run on plain integers
and then in the symbolic record. A size that data decides must be able to take the real one. Where the two differ on
purpose, list a `Departure`. Each function returns the verdicts by point, and `mixed` asserts that both occurred.
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pytest

from shapez3.analysis.session import Session
from shapez3.dialects.onnx.proto import DTYPES
from shapez3.symbolic import evaluate
from shapez3.trace.clock import Clock
from shapez3.trace.diagnostics import InputError
from tests.dialects.onnx.programs import program_of, size_of
from tests.dialects.torch.harness import case_at, possible

np = pytest.importorskip("numpy")
onnx = pytest.importorskip("onnx")
ort = pytest.importorskip("onnxruntime")
ort.set_default_logger_severity(4)

OPSET = 21
DEPARTURES = Path(__file__).parents[3] / "docs" / "onnx-runtime.md"


@dataclass(frozen=True)
class Input:
    """`values` is the range `(low, high)` of an integer input, told to shapez3 too; the real one holds both ends."""

    shape: list
    dtype: str = "float32"
    values: tuple | None = None
    fill: Callable | None = None  # makes the real array from its shape


@dataclass(frozen=True)
class Departure:
    """At the points where `when(**point)`, ONNX Runtime is not run, and shapez3 must give `verdict`.

    `row` is a phrase from the row of docs/onnx-runtime.md that tells of it.
    """

    row: str
    when: Callable
    verdict: str = "invalid"  # or "valid", or "unknown"


def node(op, inputs, outputs, **attributes):
    """Inputs and outputs are names with spaces between; `_` leaves one out. `domain=` names the op's domain."""
    names = [["" if name == "_" else name for name in text.split()] for text in (inputs, outputs)]
    return onnx.helper.make_node(op, *names, **attributes)


def code_of(dtype):
    return onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def _specified(inputs):
    given = {name: each for name, each in inputs.items() if not isinstance(each, (np.ndarray, np.generic))}
    return {name: each if isinstance(each, Input) else Input(each) for name, each in given.items()}


def model_of(nodes, inputs, *, opset=OPSET, outputs=None, functions=(), domains=None):
    """`domains` gives the versions of other domains; one that a node uses and it lacks is imported at 1."""
    specified = _specified(inputs)
    read = {name for each in nodes for name in each.input}
    outputs = outputs or [name for each in nodes for name in each.output if name and name not in read]
    graph = onnx.helper.make_graph(
        nodes,
        "test",
        [onnx.helper.make_tensor_value_info(name, code_of(each.dtype), each.shape) for name, each in specified.items()],
        [onnx.helper.make_empty_tensor_value_info(name) for name in outputs],
        [onnx.numpy_helper.from_array(np.asarray(inputs[name]), name) for name in inputs if name not in specified],
    )
    versions = {each.domain: 1 for each in nodes} | {"": opset} | (domains or {})
    opsets = [onnx.helper.make_opsetid(*each) for each in versions.items()]
    return onnx.helper.make_model(graph, opset_imports=opsets, functions=functions, ir_version=10)


def _array(given, point):
    shape = [size_of(size, point) for size in given.shape]
    if given.fill:
        return np.asarray(given.fill(shape), given.dtype)
    if given.values:
        return np.resize(np.array(given.values[::-1], given.dtype), shape)
    random = np.random.default_rng(0).random(shape)
    if given.dtype == "bool":
        return np.asarray(random < 0.5)
    if given.dtype == "object":
        return np.full(shape, "a b", object)
    return np.asarray(random, given.dtype)  # integers are 0


def runner(proto):
    """A function from arrays by name to the outputs, or to the exception with which ONNX Runtime refuses them."""
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    try:
        session = ort.InferenceSession(proto.SerializeToString(), options, ["CPUExecutionProvider"])
    except Exception as error:
        if "NOT_IMPLEMENTED" in str(error) or "under development" in str(error):
            raise
        return lambda arrays, error=error: error

    def run(arrays):
        try:
            return session.run(None, arrays)
        except Exception as error:
            return error

    return run


def verdict_at(session, point):
    """ "valid", "invalid" or "unknown"."""
    if evaluate(session.fails, point):
        return "invalid"
    inexact = [each for each in session.failures if not each.is_exact]
    if any(True in possible(session.graph, point, each.real) for each in inexact):
        return "invalid"
    doubted = any(True in possible(session.graph, point, each.possible) for each in inexact)
    return "unknown" if doubted else "valid"


def _session(program, at=None):
    try:
        return Session(program, Clock(), at)
    except InputError as error:
        return error


def _fault(session, point, wanted, names, real):
    """What is wrong with a study's answer at a point, if anything."""
    verdict = "invalid" if isinstance(session, InputError) else verdict_at(session, point)
    if verdict != wanted:
        said = [session] if isinstance(session, InputError) else [each.obligation.template for each in session.failures]
        return f"shapez3 says {verdict} {said[-2:]}, not {wanted}: {str(real)[-300:] if wanted == 'invalid' else ''}"
    if not isinstance(real, list):
        return None
    for name, array in zip(names, real):
        if isinstance(array, np.ndarray):
            tensor = case_at(session.graph, point).outputs.get(name)
            if not (
                tensor is not None
                and (tensor.dtype, tensor.rank) == (DTYPES[code_of(array.dtype)], array.ndim)
                and all(n in possible(session.graph, point, size, [n]) for size, n in zip(tensor.shape, array.shape))
            ):
                return f"`{name}` is {tensor}, not {array.dtype}{list(array.shape)}"
    return None


def agree_model(proto, inputs, dims=None, departs=()):
    """Compare on a model whose inputs are as given. Gives the verdicts, by the values of the dims."""
    specified = _specified(inputs)
    texts = [size for each in specified.values() for size in each.shape if isinstance(size, str)]
    dims = {name: (0, 3) for text in texts for name in compile(text, "", "eval").co_names} | (dims or {})
    program = program_of(proto, {name: each.values for name, each in specified.items()}, **dims)
    for each in departs:
        assert each.row in DEPARTURES.read_text(), f"{DEPARTURES.name} does not tell of `{each.row}`"
    run, symbolic, names = runner(proto), _session(program), [each.name for each in proto.graph.output]
    verdicts, faults = {}, []
    for values in itertools.product(*(range(low, high + 1) for low, high in dims.values())):
        point = dict(zip(dims, values))
        if departure := next((each for each in departs if each.when(**point)), None):
            real, wanted = departure.row, departure.verdict
        else:
            real = run({name: _array(each, point) for name, each in specified.items()})
            wanted = "invalid" if isinstance(real, Exception) else "valid"
        verdicts[values] = wanted
        if fault := _fault(_session(program, point), point, wanted, names, real):
            faults.append(f"{point} on integers: {fault}")
        elif fault := _fault(symbolic, point, wanted, names, real):
            faults.append(f"{point} on symbols: {fault}")
    if faults:
        shown = faults[:: -(-len(faults) // 6)]
        pytest.fail(f"{len(faults)} of {len(verdicts)} points disagree:\n" + "\n".join(shown), pytrace=False)
    return verdicts


def agree(nodes, inputs, *, dims=None, departs=(), valid=True, **options):
    """Compare on these nodes; the options are `model_of`'s. Some point must be valid, or with `valid=False` none."""
    verdicts = agree_model(model_of(nodes, inputs, **options), inputs, dims, departs)
    assert ("valid" in verdicts.values()) == valid, "no point is valid" if valid else "some point is valid"
    return verdicts


def one_node(op, inputs, outputs=1, **attributes):
    """The nodes and the named inputs of a model of one op. `outputs` is their number, or their names."""
    names = " ".join("_" if each is None else f"x{n}" for n, each in enumerate(inputs))
    results = outputs if isinstance(outputs, str) else " ".join(f"y{n}" for n in range(outputs))
    return [node(op, names, results, **attributes)], {f"x{n}": x for n, x in enumerate(inputs) if x is not None}


def agree_op(op, *inputs, opset=OPSET, outputs=1, dims=None, departs=(), valid=True, **attributes):
    """Compare on one node."""
    return agree(*one_node(op, inputs, outputs, **attributes), opset=opset, dims=dims, departs=departs, valid=valid)


def mixed(verdicts):
    assert {"valid", "invalid"} <= set(verdicts.values()), f"every point is {set(verdicts.values())}"
