"""Branches on sizes merge, and costs still follow them."""

import random
from itertools import product

import pytest

import shapez3

parser = pytest.importorskip("onnx.parser")


def branching(count, sides, dims=None):
    """Each If tests a dim of its own. `sides(n)` gives its two branches, which make `r` from `x` or from `big`."""
    inputs = ", ".join(f"float[d{n % (dims or count)}] x{n}" for n in range(count))
    nodes = "\n".join(
        f"""s{n} = Size(x{n}) c{n} = Greater(s{n}, limit{n % 2}) big{n} = Tile(x{n}, many)
        y{n} = If(c{n}) <then_branch = a () => (r) {{ {a} }}, else_branch = b () => (r) {{ {b} }}>"""
        for n in range(count)
        for a, b in [
            [side.replace("x", f"x{n}").replace("big", f"big{n}").replace(f"ax{n}is", "axis") for side in sides(n)]
        ]
    )
    joined = ", ".join(f"y{n}" for n in range(count))
    return parser.parse_model(f"""
        <ir_version: 10, opset_import: ["": 21]>
        g ({inputs}) => (y) <int64 limit0 = {{1}}, int64 limit1 = {{2}}, int64[1] many = {{50}}> {{
            {nodes}
            y = Concat<axis = 0>({joined})
        }}""")


def test_forty_conditions_do_not_double_the_paths():
    model = branching(40, lambda n: ("r = Concat<axis = 0>(x, x)", "r = Relu(x)"))
    dims = {f"d{n}": "1..64" for n in range(40)}
    assert shapez3.check(model, dims=dims).verdict == "proved"
    assert shapez3.check(model, dims=dims, asserts=["y39.shape[0] != 14"]).counterexample["d39"] == 7


SIDES = [
    "r = Relu(x)",
    "r = Concat<axis = 0>(x, x)",
    "t = Tile(big, many) u = ReduceSum(t) r = Add(x, u)",
    "u = ReduceSum(big) r = Add(x, u)",
    "r = Identity(big)",
]


@pytest.mark.parametrize("seed", range(12))
def test_the_costs_of_merged_branches_are_exact(seed):
    draw = random.Random(seed)
    model = branching(6, lambda n: draw.sample(SIDES, 2), dims=3)
    result = shapez3.cost(model, dims={f"d{n}": "1..3" for n in range(3)})
    assert result.exact
    points = [dict(zip(("d0", "d1", "d2"), sizes)) for sizes in product((1, 2, 3), repeat=3)]
    pinned = [shapez3.cost(model, dims=point).figures for point in points]
    for measure, figure in result.figures.items():
        assert [eval(figure.formula, dict(point)) for point in points] == [each[measure].max for each in pinned]
        assert figure.max == max(each[measure].max for each in pinned)


@pytest.mark.parametrize(
    "choice", ["relu(big) if n > 2 else x", "big if n > 2 else relu(x)", "x[None] if n > 2 else big"]
)
def test_the_peak_of_a_choice_in_a_spec_is_exact(choice):
    graph = {"big": "tile(x, [9])", "y": choice, "z": "sum(y) + sum(zeros([40]))"}
    spec = {"dims": {"n": "1..5"}, "inputs": {"x": ["n"]}, "graph": graph}
    peak = shapez3.cost(spec).peak_bytes
    assert not peak.formula_is_bound
    for n in range(1, 6):
        assert eval(peak.formula, {"n": n}) == shapez3.cost(spec, dims={"n": n}).peak_bytes.max


@pytest.mark.parametrize(
    ("view", "copied"),
    [
        ("x[1:]", 0),
        ("x.T", 0),
        ("x.T.reshape(-1)", 400),
        ("x.T.contiguous()", 400),
        ("x[:, :5].reshape(-1)", 200),
        ("x.reshape(-1)", 0),
    ],
)
def test_a_view_takes_no_memory_unless_its_strides_force_a_copy(view, copied):
    spec = {"inputs": {"x": [10, 10]}, "graph": {"y": view}, "outputs": ["x", "y"]}
    assert shapez3.cost(spec).peak_bytes.max == 400 + copied


def test_slices_of_data_merge():
    spec = {"dims": {"n": "1..9", "m": "1..5"}, "inputs": {"x": ["n"]}, "graph": {"y": "x[:n - 1] if m > 2 else x[:m]"}}
    (size,) = shapez3.check(spec).outputs["y"].shape
    assert [eval(size, {"n": 7, "m": m}) for m in (2, 3)] == [2, 6]


def test_an_empty_view_has_a_cost():
    assert shapez3.cost({"inputs": {"x": [3, 4]}, "graph": {"y": "x[:0].T.reshape(0, 2)"}}).peak_bytes.max == 48
