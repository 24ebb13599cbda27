"""A cost's formula, at a point, is the cost of the run that is pinned to that point."""

import random

import pytest

import shapez3

parser = pytest.importorskip("onnx.parser")

BODIES = ["Concat<axis = 0>(state, state)", "Concat<axis = 0>(state, row)", "Relu(state)", "Add(state, state)"]


def looping(draw):
    first, second = (draw.choice([16, 1000, 1_000_000]) for _ in range(2))
    tail = " ".join(f"t{n + 1} = Relu(t{n})" for n in range(draw.choice([1, 5, 12, 30])))
    return parser.parse_model(f"""
        <ir_version: 10, opset_import: ["": 21]>
        g (float[n] x, float[1] row) => (result, t1) <int64[1] a = {{{first}}}, int64[1] b = {{{second}}}> {{
            s = Shape(x)
            trips = Squeeze(s)
            outer = Expand(row, a)
            yes = Constant<value = bool {{1}}>()
            result = Loop(trips, yes, row) <body = step (int64 i, bool on, float[?] state) => (bool more, next) {{
                more = Identity(on)
                total = ReduceSum(outer)
                grown = {draw.choice(BODIES)}
                next = Add(grown, total)
            }}>
            other = Expand(row, b)
            small = Relu(row)
            sum = ReduceSum(other)
            t0 = Add(sum, small)
            {tail}
        }}""")


@pytest.mark.parametrize("seed", range(40))
def test_formulas_agree_with_pinned_runs(seed):
    model = looping(random.Random(seed))
    figures = shapez3.cost(model, dims={"n": "1..3"}).figures
    assert len(figures) == 4
    for n in (1, 2, 3):
        for measure, pinned in shapez3.cost(model, dims={"n": n}).figures.items():
            if figures[measure].formula is None:  # the peak of a state that grows is at one of its rounds
                assert measure == "peak_bytes"
                assert figures[measure].max == pinned.max if n == 3 else figures[measure].max >= pinned.max
                continue
            value = eval(figures[measure].formula, {"n": n})
            assert value >= pinned.max if figures[measure].formula_is_bound else value == pinned.max, (measure, n)


def test_a_round_holds_what_it_carries_on():
    model = parser.parse_model("""
        <ir_version: 10, opset_import: ["": 21]>
        g (float[k] steps, float[1000] x) => (y) <int64[1] ten = {10}, bool yes = {1}> {
            trips = Size(steps)
            y = Loop(trips, yes, x) <body = step (int64 i, bool on, float[1000] state) => (bool more, next) {
                more = Identity(on)
                next = Relu(state)
                large = Tile(state, ten)
                unused = ReduceSum(large)
            }>
        }""")
    general = shapez3.cost(model, dims={"k": "2..9"}).peak_bytes
    assert general.max == shapez3.cost(model, dims={"k": 9}).peak_bytes.max
