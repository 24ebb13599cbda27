import ast
import subprocess
import sys
from itertools import product
from random import Random

import pytest

import shapez3
from tests.deployment.drawing import SEEDS, SPECS, draw_spec, executed, spec_of
from tests.deployment.models import pairs_model, saved

UNET = SPECS / "broken/unet.yaml"


def passes(guard, **shapes):
    try:
        guard["check"](**shapes)
    except guard["ShapeError"]:
        return False
    return True


@pytest.mark.parametrize("seed", SEEDS)
def test_the_guard_is_that_of_brute_force(seed):
    random = Random(seed)
    spec, valid = draw_spec(random)
    if not valid:
        assert shapez3.emit("guard", spec).verdict == "nothing"
        return
    guard = executed("guard", spec)
    for a, b, c in [
        *random.sample(sorted(valid), min(len(valid), 30)),
        *random.sample([*product(range(14), repeat=3)], 60),
    ]:
        assert guard["accepts"](a=a, b=b, c=c) == passes(guard, x=(a, b), z=[a, c]) == ((a, b, c) in valid)
        assert not passes(guard, x=(a, b), z=(a + 1, c))
        above = [point for point in valid if all(map(int.__ge__, point, (a, b, c)))]
        if above:
            assert guard["pad_to"](a=a, b=b, c=c) == dict(zip("abc", min(above, key=lambda p: (sum(p), p))))
        else:
            with pytest.raises(guard["ShapeError"], match="no valid sizes"):
                guard["pad_to"](a=a, b=b, c=c)


def test_the_reason_names_the_size_and_the_node():
    guard = executed("guard", UNET)
    for shape, reason in [
        ((1, 3, 540, 768), r"H=540: the model needs H % 16 == 0, for `d1/decode/joined` \(concat\)"),
        ((33, 3, 16, 16), r"batch is 33, and must be in 1\.\.32"),
        ((1, 4, 16, 16), r"`images` is \[1, 4, 16, 16\], and must be \[batch, 3, H, W\]"),
        ((3, 16, 16), "must be"),
    ]:
        with pytest.raises(ValueError, match=reason):
            guard["check"](images=shape)


@pytest.mark.parametrize(
    "call", ["check()", "check(images=(1, 3, 16, 16), x=(1,))", "accepts(H=16.0, W=16)", "accepts(H=16)", "pad_to(h=1)"]
)
def test_a_wrong_call_is_a_type_error(call):
    with pytest.raises(TypeError):
        eval(call, executed("guard", UNET))


def test_dims_may_be_left_out_or_derived():
    assert executed("guard", UNET)["pad_to"](H=540) == {"H": 544}
    dims = {"past": "0..99", "seq": "1..99", "h": "1..", "total": "past + seq", "H": "32 * h"}
    guard = executed("guard", spec_of(dims, {"mask": ["total"], "x": ["H"]}, assume=["total <= 100"]))
    assert [passes(guard, mask=[total], x=[H]) for total, H in [(100, 64), (101, 64), (5, 65)]] == [True, False, False]
    assert guard["pad_to"](H=10**12 + 1) == {"h": 10**12 // 32 + 1, "H": 10**12 + 32}
    assert [guard["accepts"](seq=3, total=total) for total in (2, 3, 101)] == [False, True, False]
    with pytest.raises(TypeError, match="depends on past"):
        guard["pad_to"](seq=7)


def test_a_dim_that_no_shape_shows_is_asked_for_only_if_it_matters():
    guard = executed("guard", spec_of({"n": "1..9", "k": "1..4"}, {"x": ["n"]}, ["k <= n"]))
    assert [passes(guard, x=[4]), passes(guard, x=[2], k=2), passes(guard, x=[2], k=3)] == [True, True, False]
    with pytest.raises(TypeError, match="depends on k"):
        guard["check"](x=[2])


def test_far_sizes_are_reached_without_visiting_those_between():
    guard = executed("guard", spec_of({"a": "1..", "b": "1.."}, {"x": ["a", "b"]}, ["a == b", "a % 7 == 0"]))
    assert guard["pad_to"](a=5, b=10**6) == {"a": 1000006, "b": 1000006}


def test_a_size_that_the_file_fixes_is_not_widened(tmp_path):
    model = saved(tmp_path / "m.onnx", "(float[4, n] x) => (float[4, n] y)", "y = Relu(x)")
    guard = executed("guard", model, inputs={"x": ["batch", "n"]})
    assert [batch for batch in range(9) if passes(guard, x=(batch, 3))] == [4]


@pytest.mark.parametrize("name", ["class", 'a"b\\', "it's:0", "x\nimport os", "ñ\u2028\U0001f600", "batch", "self"])
def test_names_stay_text(name, tmp_path):
    guard = executed("guard", pairs_model(tmp_path / "coding=rot13\n1.onnx", rename={"x": name, "y": f"{name}'\n"}))
    assert [passes(guard, **{name: (1, n)}) for n in (2, 3)] == [True, False]


def test_it_imports_nothing_and_is_typed(tmp_path):
    text = shapez3.emit("guard", SPECS / "gpt2.yaml").text
    assert not [node for node in ast.walk(ast.parse(text)) if isinstance(node, (ast.Import, ast.ImportFrom))]
    (tmp_path / "guard.py").write_text(text)
    (tmp_path / "empty.py").write_text(shapez3.emit("guard", spec_of({}, {"x": []})).text)
    program = "import guard; print(guard.accepts(past=1000, seq=24), guard.accepts(past=1000, seq=25))"
    assert subprocess.check_output([sys.executable, "-S", "-c", program], cwd=tmp_path).split() == [b"True", b"False"]
    api = pytest.importorskip("mypy.api")
    options = ["--strict", "--config-file=", f"--cache-dir={tmp_path / 'cache'}"]
    report, _, status = api.run([*options, str(tmp_path / "guard.py"), str(tmp_path / "empty.py")])
    assert status == 0, report
