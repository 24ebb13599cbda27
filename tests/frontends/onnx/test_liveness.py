"""The peak of memory in nested branches."""

import shapez3
from tests.frontends.onnx.test_loading import parsed


def test_a_branch_holds_an_outer_tensor_only_where_it_is_read():
    # The first conditions on dims fork the walk; those after them are merged.
    forks = " ".join(
        f"k{i} = Size(z{i}) c{i} = Greater(k{i}, one) "
        f"f{i} = If(c{i}) <then_branch = a () => (t) {{t = Neg(one)}}, else_branch = b () => (t) {{t = Abs(one)}}>"
        for i in range(4)
    )
    inner = (
        "If(c) <then_branch = p () => (u) {u = Neg(x)}, else_branch = q () => (u) {s = ReduceSum(big) u = Add(x, s)}>"
    )
    outer = f"then_branch = a () => (t) {{v = {inner} t = Concat <axis = 0> (v, v, v)}}, "
    outer += "else_branch = b () => (t) {t = Neg(x)}"
    model = parsed(
        f"(float[n] x, float[4] w, {', '.join(f'float[m{i}] z{i}' for i in range(4))}) => (y) "
        f"<int64 one = {{1}}, int64 many = {{100}}, bool yes = {{1}}> "
        f"{{{forks} big = Neg(w) k = Size(x) c = Greater(k, many) y = If(yes) <{outer}>}}"
    )
    free = shapez3.cost(model, dims={"n": "100..101"} | {f"m{i}": "1..2" for i in range(4)}).peak_bytes
    point = {"n": 101} | {f"m{i}": 2 for i in range(4)}
    assert not free.formula_is_bound
    assert eval(free.formula, point.copy()) == shapez3.cost(model, dims=point).peak_bytes.max
