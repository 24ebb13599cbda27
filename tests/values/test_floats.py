"""Random float arithmetic on sizes: the integer that comes out is ONNX Runtime's, or a range that holds it."""

from random import Random

import pytest

from shapez3.analysis.check import check
from shapez3.analysis.replay import at_point
from shapez3.analysis.session import Session
from shapez3.symbolic import bounds, evaluate, symbols_in
from shapez3.trace.clock import Clock
from tests.dialects.onnx.oracle import model_of, node, np, runner
from tests.dialects.onnx.programs import program_of
from tests.dialects.onnx.test_movement import ints

UNARY = "Floor Ceil Round Sqrt Log Exp Abs Neg Reciprocal Sign"
BINARY = "Add Sub Mul Div Div Mul Min Max Pow Mod Range Less"
NUMBERS = (0.1, 0.5, 0.7, 1, 2, 3, 7, 14, -3, 1 / 3, 160, 1.5)
MOST = 2**20


def sized_by(steps, constants, code=1):
    """A model whose output has the size `MOST + int(g)`. The steps make `g` from `f`, which is a size as a float."""
    start = [node("Shape", "x", "n"), node("Cast", "n", "f", to=code)]
    end = [node("Cast", "g", "i", to=7), node("Clip", "i low high", "c"), node("Add", "c high", "s")]
    end += [node("Concat", "none s", "shape", axis=0), node("ConstantOfShape", "shape", "y")]
    inputs = {"x": ["a"], "low": np.array(-MOST), "high": np.array(MOST), "none": ints(0), **constants}
    return model_of([*start, *steps, *end], inputs, outputs=["y"])


def drawn(random):
    code, dtype = random.choice([(1, "float32")] * 3 + [(11, "float64"), (10, "float16")])
    steps, constants, last = [], {}, "f"
    for n in range(random.randint(1, 4)):
        op, result = random.choice((UNARY if random.random() < 0.3 else BINARY).split()), f"h{n}"
        constants[f"k{n}"], constants[f"j{n}"] = (np.array([random.choice(NUMBERS)], dtype) for _ in range(2))
        operands = " ".join(random.sample([last, "f" if random.random() < 0.15 else f"k{n}"], 2))
        if op == "Less":
            steps += [node(op, operands, f"c{n}"), node("Where", f"c{n} {last} j{n}", result)]
        elif op == "Range" and n == 0 and code != 10:
            steps += [node("Mul", "f j0", "top"), node(op, "j0 top k0", "r"), node("Shape", "r", "length")]
            steps += [node("Cast", "length", result, to=code)]
        elif op in BINARY:
            steps.append(node(op.replace("Range", "Div"), operands, result, **({"fmod": 1} if op == "Mod" else {})))
        else:
            steps.append(node(op, last, result))
        last = result
    return sized_by([*steps, node("Identity", last, "g")], constants, code)


@pytest.mark.parametrize("seed", range(60))
def test_a_size_through_floats_is_never_wrong(seed):
    model = drawn(Random(seed))
    run, graph = runner(model), Session(program_of(model, a=(0, 120)), Clock()).graph
    for a in range(121):
        (real,), value = run({"x": np.zeros(a, "f")}), at_point(graph, {"a": a})
        for case in graph.paths:
            if value(case.path_condition) is True:
                low, high = bounds(value(case.outputs["y"].shape[1]))
                assert low <= real.shape[1] <= high, f"at {a}"


def size_for(steps, high, **constants):
    model = sized_by(steps, {name: np.float32(value) for name, value in constants.items()})
    return model, Session(program_of(model, a=(0, high)), Clock()).graph.paths[0].outputs["y"].shape[1]


def test_a_count_of_frames_is_exact_over_a_long_range():
    steps = [node("Sub", "f kernel", "h"), node("Div", "h stride", "q"), node("Add", "q one", "g")]
    model, size = size_for(steps, 10**6, kernel=400, stride=160, one=1)
    assert [symbol.name for symbol in symbols_in(size)] == ["a"]
    assert check(program_of(model, a=(0, 10**6))).verdict == "proved"
    run = runner(model)
    for a in (0, 239, 240, 399, 400, 999_919, 999_920):
        assert evaluate(size, {"a": a}) == run({"x": np.zeros(a, "f")})[0].shape[1]


def test_sizes_that_a_float_cannot_hold_are_not_proved():
    model, _ = size_for([node("Div", "f two", "g")], 9, two=2)
    assert check(program_of(model, a=(0, 2**22))).verdict == "proved"
    result = check(program_of(model, a=(0, 2**25)))
    assert (result.verdict, result.findings[0].code) == ("unknown", "float-scale")
