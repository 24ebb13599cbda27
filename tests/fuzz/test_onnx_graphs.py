"""Random ONNX graphs against ONNX Runtime, at every point of small ranges: verdicts, shapes, integers and `bounds`.

Some graphs are checked over wider ranges than they are run at. SHAPEZ3_DRAWS and SHAPEZ3_SEED are as in harness.py.
"""

import itertools
import random
from collections import Counter
from contextlib import closing
from functools import lru_cache, partial

import pytest

from shapez3.analysis.bounds import bounds
from shapez3.analysis.check import check
from shapez3.analysis.replay import replay
from shapez3.analysis.session import Session
from shapez3.symbolic import Expr, all_of, ceil_log2, evaluate, isqrt
from shapez3.trace.clock import Clock, OutOfTime
from shapez3.trace.walk import current
from shapez3.values.content import Probe, any_position
from tests.dialects.onnx.oracle import DEPARTURES, Input, model_of
from tests.dialects.onnx.programs import program_of
from tests.fuzz.harness import seeds
from tests.fuzz.onnx_graphs.runtime import Runtime, Unanswered
from tests.fuzz.onnx_graphs.steps import drawn_graph
from tests.programs import FunctionProgram

TIMEOUT = 5
FEW_DRAWS, MANY_DRAWS = 4, 600  # of the data; many only to find the failure that shapez3 tells of
LARGEST_RUN = 300
UNDEFINED_CAST = -(2**63)  # what a float that is too large gives; its negation overflows
READS_DATA = {"NonZero", "Compress", "ArgMax", "ArgMin", "TopK", "Greater"}


def _has_empty(finding):
    return any(0 in each.shape or not all(type(size) is int for size in each.shape) for each in finding.operands)


# What shapez3 refuses and ONNX Runtime may run, by a phrase from its row in the docs.
STRICTER = {
    "a window larger than its padded input": lambda f: "Pool" in f.op and f.code == "window",
    "an empty input whose other sizes": lambda f: f.code == "concat" and (_has_empty(f) or "Sequence" in f.op),
    "both a 0 and a -1": lambda f: f.op == "Reshape" and "-1 beside" in f.message,
    "an index out of range, where the result is empty": lambda f: f.op == "GatherND" and _has_empty(f),
    "an empty axis, where the result is empty too": lambda f: f.op in ("ArgMax", "ArgMin") and f.code == "empty",
}


_FUNCTIONS = {"isqrt": isqrt, "ceil_log2": ceil_log2}
_compiled = lru_cache(1000)(partial(compile, filename="<size>", mode="eval"))


def value_of(text, point):
    return eval(_compiled(text), _FUNCTIONS, point) if isinstance(text, str) else text


class Comparison:
    def __init__(self, seed, runtime):
        self.r = r = random.Random(seed)
        graph, self.runtime = drawn_graph(r), runtime
        self.names = [each.name for each in graph.made]
        self.proto = model_of(graph.nodes, graph.inputs, opset=graph.opset, outputs=self.names)
        self.inputs = {name: each for name, each in graph.inputs.items() if isinstance(each, Input)}
        self.is_wide, high = r.random() < 0.25, r.choice((None, 512, 4096))
        self.dims = {name: (low, high if self.is_wide else top) for name, (low, top) in graph.dims.items()}
        self.program = program_of(self.proto, {name: each.values for name, each in self.inputs.items()}, **self.dims)
        grid = itertools.product(*(range(low, top + 1) for low, top in graph.dims.values()))
        self.points = [dict(zip(graph.dims, values)) for values in sorted(grid, key=sum)]
        is_steered = any(each.dtype != "float32" for each in self.inputs.values())
        self.has_data = is_steered or any(op.lower() in name for op in READS_DATA for name in self.names)
        self.elements = {}

    def runs(self, points, draws):
        return self.runtime.runs(self.proto, self.inputs, points, draws if self.has_data else 1)

    def read_elements(self, **sizes):
        self.program.run(sizes)
        case = current().path
        for name, tensor in case.outputs.items():
            if tensor is not None and tensor.dtype.is_discrete and tensor.content is not None:
                place = any_position(tensor.shape)
                self.elements.setdefault(case, {})[name] = place, Probe().element(tensor, place)

    def confirm_failure(self, point, said):
        """Where shapez3 says that it fails, and the first draws of the data ran."""
        finding = replay(self.session, point)
        assert finding, f"{said} at {point}, where a replay passes"
        if not any(departs(finding) for departs in STRICTER.values()):
            (real,) = self.runs([point], MANY_DRAWS)
            assert isinstance(real, str), f"{said} at {point}, which runs: {finding.node} {finding.message}"

    def is_refused_in_subgraph(self, error):
        return "during initialization" in error and any(name.startswith(("if", "loop")) for name in self.names)

    def compare(self):
        """Gives the verdict."""
        found = self.runs(self.points, FEW_DRAWS)
        # Loading looks at nodes that never run, and its shape inference has faults of its own.
        if isinstance(found[0], str) and ("InferenceError" in found[0] or self.is_refused_in_subgraph(found[0])):
            raise Unanswered("not loaded")
        result, valid = check(self.program, TIMEOUT), bounds(self.program, TIMEOUT)
        self.session = Session(FunctionProgram(self.read_elements, **self.dims), Clock(TIMEOUT))
        first = result.counterexample
        if first and max(first.values()) <= LARGEST_RUN:
            self.confirm_failure(first, "refuted")
        passing = []
        for point, real in zip(self.points, found):
            is_allowed, fails = valid.allows(**point), evaluate(self.session.fails, point)
            assert value_of(valid.condition, point) == is_allowed, f"`{valid.condition}` misprints {point}"
            if isinstance(real, str):
                assert result.verdict != "proved", f"proved, but {point} fails: {real}"
                assert not is_allowed, f"`{valid.condition}` allows {point}: {real}"
                is_smaller = result.minimal and _order(point) < _order(first)
                assert not is_smaller, f"{point} is smaller than {first}: {real}"
            elif fails or (valid.exact and not is_allowed):
                self.confirm_failure(point, f"not `{valid.condition}`")
            else:
                self.compare_shapes(result.outputs, point, real.shapes)
                passing.append((point, real.samples))
            if is_allowed:
                _assert_within(valid.dims, point)
        for point, samples in self.r.sample(passing, min(len(passing), 6)):
            self.compare_elements(point, samples)
        return result.verdict, bool(passing)

    def compare_shapes(self, outputs, point, real):
        for n, name in enumerate(self.names):
            if name in outputs and outputs[name].shape is not None:
                shape = [value_of(size, point) for size in outputs[name].shape]
                for own in (shapes[n] for shapes in real):
                    fits = len(shape) == len(own) and all(a in (None, b) for a, b in zip(shape, own))
                    assert fits, f"`{name}` is {outputs[name].text}, but {own} at {point}"

    def compare_elements(self, point, samples):
        """An integer that is followed is the real one, or can be where data decides it."""
        graph = self.session.graph
        for case in graph.paths:
            elements = self.elements.get(case, {})
            if graph.data_symbols_in(case.path_condition) or not evaluate(case.path_condition, point):
                continue
            for name, sample in zip(self.names, samples):
                if name in elements and sample:
                    (place, item), (index, real) = elements[name], sample
                    at = point | {i.atom.name: n for i, n in zip(place, index) if isinstance(i, Expr)}
                    if all(each.symbol.name in at for each in graph.data_symbols_in(item)):
                        assert evaluate(item, at) == real, f"`{name}`{index} is {real} at {point}, not {item}"
                    elif self.r.random() < 0.3 and real != UNDEFINED_CAST:
                        pins = [*zip(place, index), *zip(graph.sizes.values(), point.values()), (item, real)]
                        answer = self.session.solver.example(all_of(a == b for a, b in pins))
                        assert not answer.impossible, f"`{name}`{index} is {real} at {point}, which {item} never is"


def _order(point):
    return sum(point.values()), *point.values()


def _assert_within(extents, point):
    for name, each in extents.items():
        size = point[name]
        assert each.min <= size <= (each.max or size) and (size - each.min) % each.step == 0, f"{each} lacks {point}"


def test_the_departures_are_documented():
    assert [row for row in STRICTER if row not in DEPARTURES.read_text()] == []


def test_random_graphs_agree_with_the_runtime():
    tally, faults = Counter(), []
    with closing(Runtime()) as runtime:
        for seed in seeds(100):
            try:
                verdict, runs = Comparison(seed, runtime).compare()
                tally[verdict if runs else f"{verdict}, never valid"] += 1
            except Unanswered as error:
                tally[f"no oracle: {error}"] += 1
            except OutOfTime:
                tally["out of time"] += 1
            except Exception as error:
                faults.append(f"graph {seed}: {error!r:.600}")
                print(faults[-1], flush=True)
    print(dict(tally))
    if faults:
        pytest.fail("\n".join(faults[:20]), pytrace=False)
    assert tally.total() < 100 or min(tally["proved"], tally["refuted"]) > tally.total() // 8, tally
