"""The values of small tensors, made visible as a shape and compared with ONNX Runtime's."""

import pytest

from shapez3.analysis.session import Session
from shapez3.symbolic import evaluate
from shapez3.trace.clock import Clock
from tests.dialects.onnx.oracle import agree, model_of, node, np, onnx, runner
from tests.dialects.onnx.programs import program_of
from tests.dialects.onnx.test_movement import ints

CONSTANTS = {
    **{f"i{n}": ints(n) for n in range(8)},
    **{"m1": ints(-1), "m3": ints(-3), "end": ints(2**63 - 1), "offset": ints(150), "pair": ints(-1, 2)},
    **{"axis": np.array(0), "one": np.array(1), "flags": np.array([True, False])},
}


def same_values(*nodes, most=7, **constants):
    """The nodes make `v` from `n`, a vector of one size, and `d`, which is `n - 3`. Each element becomes a size."""
    start = [node("Shape", "x", "n"), node("Sub", "n i3", "d")]
    shown = [
        node("Reshape", "v m1", "flat"),
        node("Add", "flat offset", "sizes"),
        node("Concat", "i0 sizes", "s", axis=0),
    ]
    every = [*start, *nodes, *shown, node("ConstantOfShape", "s", "y")]
    used = {name: value for name, value in (CONSTANTS | constants).items() if any(name in each.input for each in every)}
    verdicts = agree(every, {"x": ["a"], **used}, dims={"a": (0, most)}, outputs=["y"])
    assert set(verdicts.values()) == {"valid"}


@pytest.mark.parametrize(
    "step",
    [
        *(node(op, f"d {other}", "v") for op in ("Div", "Mod") for other in ("i2", "m3")),
        node("Mod", "d m3", "v", fmod=1),
        *(node(op, "d n", "v") for op in ("Add", "Sub", "Mul", "Min", "Max")),
        *(node(op, "d", "v") for op in ("Abs", "Neg", "Sign", "BitwiseNot")),
        node("Pow", "d i3", "v"),
        node("Pow", "i2 n", "v"),
        node("BitwiseAnd", "d i3", "v"),
        node("Clip", "d axis one", "v"),
        node("Tile", "d i3", "v"),
        node("Expand", "d i2", "v"),
    ],
    ids=lambda step: step.op_type,
)
def test_integer_arithmetic(step):
    same_values(step)


@pytest.mark.parametrize("op", ["Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual"])
@pytest.mark.parametrize("connective", ["And", "Or", "Xor"])
def test_conditions(op, connective):
    same_values(node(op, "d m1", "c"), node(connective, "c flags", "e"), node("Where", "e n pair", "v"), most=4)


def test_a_narrow_integer_wraps_round():
    same_values(node("Cast", "d", "byte", to=2), node("Cast", "byte", "v", to=7))
    same_values(node("Cast", "d", "flag", to=9), node("Cast", "flag", "v", to=7))


@pytest.mark.parametrize(
    "step",
    [
        node("Gather", "w pair", "v"),
        node("Gather", "w d", "v"),
        node("GatherElements", "w pair", "v"),
        node("GatherND", "w i1", "v"),
        node("Slice", "w m1 m3 i0 m1", "v"),
        node("Slice", "w i1 end", "v"),
        node("ScatterElements", "w i2 n", "v"),
        node("ScatterND", "w column n", "v"),
        node("Pad", "w margins one", "v"),
        node("Pad", "w margins", "v", mode="reflect"),
        node("Pad", "w margins", "v", mode="edge"),
        node("Pad", "w margins", "v", mode="wrap"),
        node("CumSum", "w axis", "v", reverse=1, exclusive=1),
        node("OneHot", "d i3 pair", "v"),
        node("Compress", "w flags", "v"),
        *(node(f"Reduce{kind}", "w", "v") for kind in ("Sum", "Prod", "Min", "Max", "L1")),
    ],
    ids=lambda step: step.op_type,
)
def test_a_vector_of_sizes(step):
    same_values(node("Concat", "n d pair", "w", axis=0), step, most=5, column=ints([-1]), margins=ints(2, 1))


def test_the_pads_that_pytorch_exports():
    same_values(
        node("ConstantOfShape", "i2", "zeros", value=onnx.numpy_helper.from_array(ints(0))),
        node("Concat", "n d zeros", "listed", axis=0),
        node("Reshape", "listed pair", "pairs"),
        node("Slice", "pairs m1 far i0 m1", "reversed"),
        node("Transpose", "reversed", "v"),
        far=ints(1 - 2**63),
    )


def test_a_triangle():
    same_values(node("Expand", "n square", "full"), node("Trilu", "full d", "v"), square=ints(2, 3))


def through_floats(*steps, dtype="float32", source="n", most=24, **constants):
    """The steps make `g` from `f`, which is a size as a float."""
    code = onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    floats = {name: np.array(value, dtype) for name, value in constants.items()}
    same_values(node("Cast", source, "f", to=code), *steps, node("Cast", "g", "v", to=7), most=most, **floats)


@pytest.mark.parametrize("rounding", ["Floor", "Ceil", "Round", "Identity"])
@pytest.mark.parametrize(
    ("op", "by"), [("Div", 2), ("Div", -7), ("Mul", 1.5), ("Mul", 0.7), ("Div", 0.3), ("Add", 0.1)]
)
def test_a_rounded_float(rounding, op, by):
    through_floats(node(op, "f by", "h"), node(rounding, "h", "g"), source="d", most=14, by=by)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_scale_is_not_the_decimal_that_it_looks_like(dtype):
    through_floats(node("Mul", "f by", "g"), dtype=dtype, most=91, by=0.7)


def test_a_quotient_multiplied_back():
    through_floats(node("Div", "f by", "h"), node("Mul", "h by", "g"), most=50, by=41)


def test_roots():
    through_floats(node("Sqrt", "f", "g"))
    through_floats(node("Pow", "f half", "g"), half=0.5)


def test_choices_between_floats():
    through_floats(node("Less", "f end_f", "c"), node("Where", "c f other", "g"), most=6, end_f=3.3, other=-2.5)
    through_floats(node("Clip", "f low high", "g"), most=6, low=1.5, high=4)
    through_floats(node("Mod", "f by", "g", fmod=1), source="d", most=9, by=2.5)


@pytest.mark.parametrize("step", [1, 0.5, 0.1, 0.3, -2])
def test_the_length_of_a_range_of_floats(step):
    nodes = [node("Cast", "d", "f", to=1), node("Squeeze", "f", "top"), node("Range", "start top step", "r")]
    same_values(*nodes, node("Shape", "r", "v"), most=12, start=np.float32(1), step=np.float32(step))


@pytest.mark.parametrize(("op", "operands"), [("ReduceSum", "f"), ("ReduceMax", "f"), ("CumSum", "f axis")])
def test_whole_floats_are_summed_exactly(op, operands):
    nodes = [node("Size", "x", "size"), node("Add", "size two", "top"), node("Range", "axis top one", "r")]
    nodes += [node("Cast", "r", "f", to=1), node(op, operands, "g"), node("Gather", "g m1", "h")]
    nodes += [node("Cast", "h", "v", to=7), node("ConstantOfShape", "v", "y")]
    inputs = {"x": ["a"], "two": np.array(2), **{name: CONSTANTS[name] for name in ("axis", "one", "m1")}}
    model = model_of(nodes, inputs)
    size = Session(program_of(model, a=(0, 99)), Clock()).graph.paths[0].outputs["y"].shape[0]
    for a in (0, 5, 99):
        assert (evaluate(size, {"a": a}),) == runner(model)({"x": np.zeros(a, "f")})[0].shape
