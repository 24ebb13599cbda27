"""Rules from Python. This module's annotations are evaluated, as those of most users' are."""

import re
from contextlib import suppress
from fractions import Fraction
from pathlib import Path

import pytest

import shapez3
from shapez3 import DType, Size, Sizes, Tensor, op
from shapez3.dialects import registry

PAGE = Path(__file__).parents[2] / "docs" / "own-ops.md"


@pytest.fixture(autouse=True)
def forgotten_afterwards():
    before = set(registry.all_ops())
    yield
    for name in set(registry.all_ops()) - before:
        del registry._OPS[name]


def checked(call):
    return shapez3.check({"dims": {"n": "1..9"}, "inputs": {"x": ["n"]}, "graph": {"y": call}})


def test_the_manuals_example():
    (example,) = re.findall(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)
    exec(example, {})
    spec = {"inputs": {"x": [3, 8]}, "graph": {"y": "window_sum(x)"}}
    assert shapez3.shapes(spec).tensors["y"].shape == (3, 4)
    assert shapez3.cost(spec).flops.max == 24


def test_each_kind_of_parameter():
    @op("mine")
    def rule(x: Tensor, extra: Sizes, w: Tensor | None = None, *, k: "Size | None" = None, to: DType = DType.F32):
        assert w is None
        return Tensor([*x.shape, *extra, k], to)

    result = checked("mine(x, 2, k=n + 1, to=i8)")
    assert (result.outputs["y"].shape, result.outputs["y"].dtype) == (("n", 2, "n + 1"), "i8")
    assert result.trusted_ops == ("mine",)


def test_a_negative_size_is_refuted_and_a_rule_can_be_replaced():
    for cut, verdict in [(2, "refuted"), (1, "proved")]:

        @op()
        def shorten(x: Tensor, by: int = cut):
            return Tensor([x.shape[0] - by])

        assert checked("shorten(x)").verdict == verdict


def test_mistakes_are_refused_at_once():
    def relu(x: Tensor):
        return x

    with pytest.raises(ValueError, match="`relu` is a built-in op"):
        op()(relu)
    with pytest.raises(TypeError, match="annotate `x` of `mine`"):
        op("mine")(lambda x: x)
    with pytest.raises(TypeError, match="call the decorator"):
        op(relu)
    assert not any(each.trusted for each in registry.all_ops().values())


def test_an_onnx_op():
    parser = pytest.importorskip("onnx.parser")
    model = parser.parse_model("""
        <ir_version: 10, opset_import: ["": 21, "com.example": 1]>
        g (float[n] a, float[m] b) => (float[] y) { y = com.example.Join <extra = [2, 3], mode = "sum"> (a, b) }
    """)
    assert shapez3.check(model).verdict == "unknown"

    @op("com.example::Join")
    def join(*parts: Tensor, extra: Sizes, mode: str):
        assert mode == "sum"
        return Tensor([sum(part.shape[0] for part in parts), *extra])

    result = shapez3.check(model)
    assert (result.verdict, result.trusted_ops) == ("proved", ("com.example::Join",))
    assert result.outputs["y"].shape == ("n + m", 2, 3)


def verdict_with(condition, span="1..9"):
    @op("mine")
    def rule(x: Tensor):
        shapez3.require(condition(x.shape[0]), "mine", "{} will not do", x.shape[0])
        return x

    return shapez3.check({"dims": {"n": span}, "inputs": {"x": ["n"]}, "graph": {"y": "mine(x)"}})


@pytest.mark.parametrize(
    "condition",
    [
        lambda n: (n > 2) != (n > 6),
        lambda n: (n > 2) == (n > 6),
        lambda n: (n > 2) ^ (n < 5),
        lambda n: (n > 6) == False,  # noqa: E712
        lambda n: (n > 2) + (n > 4) < 2,
        lambda n: (n > 2) <= (n > 4),
        lambda n: n != 8 / 2,
        lambda n: 8 / 2 != n,
        lambda n: n != 4.5,
        lambda n: n < 6.5,
        lambda n: n < float("inf"),
        lambda n: n != Fraction(6, 2),
        lambda n: n != "3",
        lambda n: n % 5,
        lambda n: ~n > -8,
        lambda n: 12 // (n - 3) < 99,
        lambda n: n < 5 if isinstance(n, int) else True,
    ],
)
def test_an_operator_means_what_it_does_for_an_integer(condition):
    def passes(n):
        try:
            return condition(n)
        except ZeroDivisionError:
            return False

    first = next((n for n in range(1, 10) if not passes(n)), None)
    result = verdict_with(condition)
    assert (result.verdict, result.counterexample) == (("refuted", {"n": first}) if first else ("proved", None))


UNDECIDED = [
    lambda n: n not in {1, 2},
    lambda n: n not in (1, 2),
    lambda n: {1: False}.get(n, True),
    lambda n: (n > 2) in {True},
    lambda n: n / 2 > 1,
    lambda n: n * 0.5 > 1,
    lambda n: int(n) > 1,
    lambda n: n.bit_length() > 1,
    lambda n: n & 1,
    lambda n: ~(n == 4),
    lambda n: 2**n > 2,
    lambda n: len(range(n)) > 1,
]


@pytest.mark.parametrize("condition", UNDECIDED)
def test_any_other_operator_raises(condition):
    with pytest.raises(TypeError, match="depends on the dims"):
        verdict_with(condition)


@pytest.mark.parametrize("condition", UNDECIDED)
def test_a_rule_that_catches_that_proves_nothing(condition):
    def swallowing(n):
        try:
            return condition(n)
        except Exception:
            return True

    result = verdict_with(swallowing)
    assert result.verdict == "unknown"
    assert "caught an error" in result.findings[0].message


def test_a_failure_that_a_rule_catches_still_counts():
    def swallowing(n):
        with suppress(BaseException):
            shapez3.require(False, "mine", "never")
        return True

    assert verdict_with(swallowing).verdict == "refuted"


def test_a_size_from_an_earlier_run_proves_nothing():
    kept = []

    def remembering(n):
        kept.append(n)
        return kept[0] >= 5

    assert verdict_with(remembering, "5..9").verdict == "proved"
    result = verdict_with(remembering, "1..9")
    assert result.verdict == "unknown"
    assert "earlier run" in result.findings[0].message
