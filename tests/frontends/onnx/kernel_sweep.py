"""Every op that ONNX Runtime knows, in each dtype and at several opsets: does the model load and run?

A valid node of each op comes from ONNX's node tests, the refusal tests or `sweep_samples`. Its inputs become
initializers, and one type variable at a time takes each dtype, allowed or not. Run as a module, this does the whole
sweep, or that of the ops that it is given, and prints the tally and each disagreement.
"""

import inspect
import multiprocessing
import re
import sys
import warnings
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path

from shapez3.analysis.check import check
from shapez3.dialects.onnx.rule_table import OLDEST_OPSET
from shapez3.frontends.onnx.own_ops import qualified
from shapez3.frontends.onnx.signatures import ELEMENT_TYPES, newest_opsets, parameter_at, signature_of, versions_of
from shapez3.trace.diagnostics import InputError
from tests.dialects.onnx.oracle import Input, _array, np, one_node, onnx, ort
from tests.dialects.onnx.programs import program_of
from tests.dialects.onnx.refusals import Node
from tests.frontends.onnx.sweep_samples import NODES

helper = onnx.helper
NEWEST = newest_opsets("onnxruntime")
TYPE_ATTRIBUTES = ("to", "dtype", "output_dtype", "output_datatype")
SECONDS_TO_RUN = 10
# For a refutation of a model that runs: a pattern of its message, and a phrase of its row in docs/onnx-runtime.md.
LISTED = {
    "the output .* but must be": "an output's type that the opset does not allow",
    r"\(Constant\) is malformed: it has 1 input": "a node that has an input",
    "ends the process if the result's zero point": "an empty name for the result's zero point",
    "pads a dilated window too little": "a pool runs it, but gives a shorter result",
}


@dataclass(frozen=True)
class Sample:
    """A node, and for each input an array, a list of them for a sequence, or None where it is left out."""

    node: object
    values: tuple
    opset: int
    change: str = ""

    @property
    def name(self):
        return qualified(self.node.domain, self.node.op_type)

    def __str__(self):
        return f"{self.name}-{self.opset} {self.change}"

    def model(self):
        nodes, weights = [], []
        for name, value in zip(self.node.input, self.values):
            if isinstance(value, list):
                names = [f"{name}.{n}" for n in range(len(value))]
                weights += map(onnx.numpy_helper.from_array, value, names)
                nodes.append(helper.make_node("SequenceConstruct", names, [name]))
            elif value is not None:
                weights.append(onnx.numpy_helper.from_array(value, name))
        outputs = [helper.make_empty_tensor_value_info(name) for name in self.node.output if name]
        graph = helper.make_graph([*nodes, self.node], "sweep", [], outputs, weights)
        opsets = [helper.make_opsetid(*each) for each in ({"": 21} | {self.node.domain: self.opset}).items()]
        return helper.make_model(graph, opset_imports=opsets, ir_version=10)


def _value(given):
    if isinstance(given, list):
        return [_value(each) for each in given]
    return onnx.numpy_helper.to_array(given) if isinstance(given, onnx.TensorProto) else np.asarray(given)


def _from_node_tests():
    from onnx.backend.test.case.node import collect_testcases

    with warnings.catch_warnings(action="ignore"):
        cases = collect_testcases()
    for case in cases:
        graph = case.model.graph
        given = dict(zip((each.name for each in graph.input), case.data_sets[0][0]))
        if len(graph.node) == 1 and graph.node[0].domain in NEWEST and not any(x is None for x in given.values()):
            (node,) = graph.node
            yield Sample(node, tuple(_value(given[name]) if name else None for name in node.input), 0)


def _from_refusal_tables():
    for path in sorted((Path(__file__).parents[2] / "dialects" / "onnx").glob("test_*.py")):
        if "refuse_all(" in path.read_text():
            for entry in import_module(f"tests.dialects.onnx.{path.stem}").__dict__.values():
                if inspect.isfunction(entry):
                    yield from map(_of_entry, getattr(entry, "nodes", ()))


def _of_entry(entry: Node):
    inputs, options = entry.arguments({})
    (node,), _ = one_node(entry.op, inputs, **{k: v for k, v in options.items() if k not in ("run", "says", "opset")})
    for attribute in node.attribute:
        attribute.name = attribute.name.removesuffix("_")
    return Sample(node, tuple(map(_filled, inputs)), 0)


def _filled(given):
    """A tuple of arrays is a sequence."""
    if given is None or isinstance(given, tuple):
        return given and list(given)
    if isinstance(given, (np.ndarray, np.generic)):
        return np.asarray(given)
    return _array(given if isinstance(given, Input) else Input(given), {})


def _at_opset(sample, opset):
    """The node with the inputs and attributes that the op has at this opset: many inputs were once attributes."""
    signature, latest = (signature_of(sample.name, each) for each in (opset, NEWEST[sample.node.domain]))
    if signature is None or latest is None:
        return None
    kept = [each for each in sample.node.attribute if each.name in signature.attributes]
    names, values = [], []
    for position, (name, value) in enumerate(zip(sample.node.input, sample.values)):
        parameter = parameter_at(latest.inputs, position).name.lower()
        if kind := signature.attributes.get(parameter):
            if value is not None and np.size(value):
                items = np.ravel(value).tolist()
                kept.append(helper.make_attribute(parameter, items if kind.endswith("S") else items[0]))
        elif len(names) < signature.input_counts[-1]:
            names.append(name)
            values.append(value)
    outputs = sample.node.output[: signature.output_counts[-1]]
    node = helper.make_node(sample.node.op_type, names, outputs, domain=sample.node.domain)
    node.attribute.extend(kept)
    return Sample(node, tuple(values), opset)


def _converted(value, code):
    if isinstance(value, list):
        return [_converted(each, code) for each in value]
    if code == onnx.TensorProto.STRING:
        return np.full(value.shape, "1", object)
    numbers = np.ones(value.shape) if value.dtype.kind in "OUS" else value.real.astype(np.float64)
    with np.errstate(all="ignore"):
        return numbers.astype(helper.tensor_dtype_to_np_dtype(code))


def variants(sample):
    """The sample, and it with each type variable of its inputs, and each attribute that is a type, in each dtype."""
    yield sample
    signature = signature_of(sample.name, sample.opset)
    variables = [parameter_at(signature.inputs, n).variable for n in range(len(sample.values))]
    for code, label in ELEMENT_TYPES.items():
        for variable in dict.fromkeys(name for name, value in zip(variables, sample.values) if value is not None):
            values = (
                _converted(value, code) if name == variable and value is not None else value
                for name, value in zip(variables, sample.values)
            )
            yield replace(sample, values=tuple(values), change=f"{variable}={label}")
        for name in TYPE_ATTRIBUTES:
            if signature.attributes.get(name) == "INT":
                node = helper.make_node(sample.node.op_type, sample.node.input, sample.node.output, **{name: code})
                node.domain = sample.node.domain
                node.attribute.extend(each for each in sample.node.attribute if each.name != name)
                yield replace(sample, node=node, change=f"{name}={label}")


def omissions(sample):
    """The sample with each input and output left out by an empty name, and with one fewer or one more of them."""
    for side in ("input", "output"):
        given = getattr(sample.node, side)[:]
        blanked = ([*given[:n], "", *given[n + 1 :]] for n in range(len(given)))
        for names in (*blanked, given[:-1], [*given, ""]):
            node = onnx.NodeProto()
            node.CopyFrom(sample.node)
            getattr(node, side)[:] = names
            values = tuple(value if name else None for name, value in zip(node.input, (*sample.values, None)))
            if any(node.output):
                yield replace(sample, node=node, values=values, change=f"{side}s={','.join(names)}")


def _serve(connection):
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    while model := connection.recv_bytes():
        try:
            ort.InferenceSession(model, options, ["CPUExecutionProvider"]).run_with_ort_values(None, {})
            connection.send("")
        except Exception as error:
            connection.send(" ".join(str(error).split()) or "refused")


class Runtime:
    """ONNX Runtime in a process of its own, as some models end the process."""

    def __enter__(self):
        context = multiprocessing.get_context("spawn")
        self._connection, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs,), daemon=True)
        self._process.start()
        theirs.close()
        return self

    def __exit__(self, *error):
        self._process.kill()
        self._process.join()

    def error(self, model):
        """Why the model does not load and run; empty if it does."""
        self._connection.send_bytes(model.SerializeToString())
        try:
            if self._connection.poll(SECONDS_TO_RUN):
                return self._connection.recv()
        except (EOFError, ConnectionError):
            pass
        self.__exit__()
        self.__enter__()
        return "it ends the process, or never returns"


def samples_by_op():
    """Smallest first."""
    found = defaultdict(list)
    for sample in (*_from_node_tests(), *_from_refusal_tables(), *map(_of_entry, NODES)):
        found[sample.name].append(sample)
    return {name: sorted(found[name], key=lambda each: each.model().ByteSize()) for name in sorted(found)}


def bases(samples, runtime):
    """For the oldest opset, the newest, and each at which the op changed: a sample that runs there, if any does."""
    name, domain = samples[0].name, samples[0].node.domain
    oldest = 1 if domain else OLDEST_OPSET
    opsets = {min(max(each, oldest), NEWEST[domain]) for each in (*versions_of(name), NEWEST[domain])}
    if any(signature_of(name, each).is_function for each in versions_of(name)):  # its body's ops change too
        opsets.update(range(min(opsets), NEWEST[domain]))
    for opset in sorted(opsets):
        adapted = [each for sample in samples if (each := _at_opset(sample, opset))]
        adapted.sort(key=lambda each: -len(each.values))
        if adapted:
            yield next((each for each in adapted if not runtime.error(each.model())), adapted[0])


def outcome_of(sample, runtime):
    """How the two answers compare, in words; and what the side that refuses the model says."""
    model = sample.model()
    error = runtime.error(model)
    try:
        result = check(program_of(model))
        verdict, said = result.verdict, "; ".join(each.message for each in result.findings)
    except InputError as refusal:
        verdict, said = "refuted", str(refusal)
    if verdict == "proved" and error and result.provisos:
        return "proved with a proviso that it breaks", error
    if verdict == "unknown":
        return "unknown", said
    if (verdict == "proved") != bool(error):
        return "agreed", said
    if error:
        return "wrongly proved", error
    row = next((row for phrase, row in LISTED.items() if re.search(phrase, said)), None)
    return ("refuted as documented", row) if row else ("refuted, but runs", said)


def main(names):
    tally, found = Counter(), samples_by_op()
    with Runtime() as runtime:
        for name in names or found:
            changes = defaultdict(list)
            for sample in (
                each for base in bases(found[name], runtime) for each in (*variants(base), *omissions(base))
            ):
                outcome, said = outcome_of(sample, runtime)
                tally[outcome] += 1
                if outcome not in ("agreed", "refuted as documented"):
                    changes[outcome, said[-150:]].append(f"{sample.opset}:{sample.change}")
            for (outcome, said), which in changes.items():
                print(f"{outcome}: {name} {' '.join(which)}: {said}", flush=True)
    print(f"{len(names or found)} ops:", dict(tally))


if __name__ == "__main__":
    main(sys.argv[1:])
