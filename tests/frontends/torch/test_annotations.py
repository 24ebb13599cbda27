"""jaxtyping's annotations, as inputs and as obligations."""

# ruff: noqa: F722, F821

import functools
import inspect
import itertools
import random
import sys

import pytest

import shapez3

torch = pytest.importorskip("torch")
jaxtyping = pytest.importorskip("jaxtyping")
Tensor, Float, Int, Bool = torch.Tensor, jaxtyping.Float, jaxtyping.Int, jaxtyping.Bool


def typechecker(function):
    """Checks as typeguard or beartype would, for annotations that are classes."""
    signature = inspect.signature(function)

    @functools.wraps(function)
    def checked(*arguments, **keywords):
        values = signature.bind(*arguments, **keywords).arguments
        kinds = {name: each.annotation for name, each in signature.parameters.items()}
        for name in (*values, "return"):
            kind = kinds.get(name, signature.return_annotation)
            value = function(*arguments, **keywords) if name == "return" else values[name]
            if isinstance(kind, type) and issubclass(kind, jaxtyping.AbstractArray) and not isinstance(value, kind):
                raise TypeError(name)
        return value

    return checked


def halves(x: Float[Tensor, "*batch n"]) -> tuple[Float[Tensor, "*batch n//2"], Float[Tensor, "*batch n//2"]]:
    middle = x.shape[-1] // 2
    return x[..., :middle], x[..., middle:]


class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.width, self.table = 8, torch.nn.Embedding(20, 8)

    def forward(
        self, x: Float[Tensor, "batch seq {self.width}"], mask: Bool[Tensor, "batch seq"] | None = None
    ) -> "Float[Tensor, 'batch seq 4']":
        return halves(x if mask is None else x * mask[..., None])[0]


def test_forward_declares_its_inputs():
    result = shapez3.shapes(Net())
    assert {name: (each.dtype, each.shape) for name, each in result.tensors.items() if "output" not in name} == {
        "x": ("f32", ("batch", "seq", 8)),
        "mask": ("bool", ("batch", "seq")),
    }
    assert shapez3.check(Net()).verdict == "proved"
    assert "mask" not in shapez3.shapes(Net(), constants={"mask": None}).tensors


def test_an_input_that_is_given_must_match_too():
    result = shapez3.check(Net(), inputs={"mask": ["batch", 1]})
    assert (result.findings[0].code, result.counterexample) == ("annotation", {"batch": 1, "seq": 2})
    assert result.findings[0].message == "axis 1 of `mask` is 1, but is annotated as `seq`, which is 2 in `x`"


def test_the_result_of_a_plain_function_is_checked():
    def model(x):
        return halves(x)[0]

    result = shapez3.check(model, inputs={"x": ["b", 3, "n"]}, dims={"n": "2..99"})
    (finding,) = result.findings
    assert finding.message == "axis 2 of the result[1] is 2, but is annotated as `n//2`, which is 1"
    assert finding.location.text.startswith("def halves") and finding.calls[0].text.strip() == "return halves(x)[0]"
    assert (result.verdict, result.advice.condition) == ("refuted", "n % 2 == 0")


def test_dims_are_local_to_a_call():
    def model(x, y):
        return halves(x), halves(y)

    assert shapez3.check(model, inputs={"x": ["2 * n"], "y": ["b", "2 * m"]}).verdict == "proved"


@pytest.mark.parametrize("wrap", [lambda f: f, *(jaxtyping.jaxtyped(typechecker=each) for each in (None, typechecker))])
def test_with_or_without_a_typechecker(wrap):
    @wrap
    def pad(x: Float[Tensor, "n"], y: Float[Tensor, "n"], extra: int) -> Float[Tensor, "n+{extra}"]:
        return torch.cat([x, y[:extra]])

    def model(x, y):
        return pad(x, y, 3)

    inputs, dims = {"x": ["a"], "y": ["b"]}, {"a": "1..9", "b": "1..9"}
    result = shapez3.check(model, inputs=inputs, dims=dims)
    assert (result.verdict, [each.code for each in result.findings]) == ("refuted", ["annotation", "annotation"]), (
        result
    )
    valid = shapez3.bounds(model, inputs=inputs, dims=dims)
    assert all(valid.allows(a=a, b=b) == (a == b >= 3) for a in range(1, 10) for b in range(1, 10))


def test_dtypes_ranks_and_items():
    def ids(x: Int[Tensor, "..."]): ...
    def matrix(x: Float[Tensor, "_ _"]): ...
    def nothing(x) -> Float[Tensor, "n"]: ...
    def either(x: Float[Tensor, "n n"] | Float[Tensor, "n"]): ...
    def many(*xs: Float[Tensor, "n"]): ...
    def listed(xs: list[Float[Tensor, "n"]]): ...

    def message(call):
        result = shapez3.check(lambda x: call(x), inputs={"x": ["n"]})
        return result.findings[0].message if result.verdict != "proved" else None

    assert message(ids) == "`x` is float32, but is annotated as `Int`"
    assert message(matrix) == '`x` has rank 1, but its annotation "_ _" has rank 2'
    assert message(nothing) == "the result is None, which its annotation does not allow"
    assert message(either) is None
    assert message(lambda x: many(x, x)) is None
    assert "`xs[1]` is 1" in message(lambda x: many(x, x[:1]))
    assert "`xs[1]` is 1" in message(lambda x: listed([x, x[:1]]))


class Rows(torch.nn.Module):
    @staticmethod
    def rows(x: Float[Tensor, "n 2"]):
        yield x
        x = x.T
        yield x

    def forward(self, x: Float[Tensor, "n 2"]) -> Float[Tensor, "n 2"]:
        first, _ = self.rows(x)
        total = first[0]
        for n in range(x.size(0)):
            total = total + x[n]
        return total.expand(min(x.size(0), 500), 2)


def test_methods_generators_and_loops_over_a_size():
    assert shapez3.bounds(Rows()).condition == "n <= 500"


def test_a_union_takes_the_member_that_the_sizes_match():
    def pair(x: Float[Tensor, "n n"] | Float[Tensor, "n 3"]): ...

    valid = shapez3.bounds(lambda x: pair(x), inputs={"x": ["a", "b"]}, dims={"a": "1..5", "b": "1..5"})
    assert all(valid.allows(a=a, b=b) == (b in (a, 3)) for a in range(1, 6) for b in range(1, 6))


def test_an_annotation_that_cannot_be_read_is_not_passed_over():
    def model(x) -> "Missing[Tensor, 'n']":
        return x

    result = shapez3.check(model, inputs={"x": ["n"]})
    assert (result.verdict, result.findings[0].code) == ("unknown", "annotation")


def test_a_function_that_raises_has_no_result_to_check_and_the_hook_is_put_back():
    def refuse(x) -> Float[Tensor, "7"]:
        raise KeyError

    def model(x):
        try:
            return refuse(x)
        except KeyError:
            return x

    hook = sys.gettrace()
    assert shapez3.check(model, inputs={"x": ["n"]}).verdict == "proved"
    assert sys.gettrace() is hook


@pytest.mark.parametrize("seed", range(40))
def test_the_valid_sizes_are_those_that_jaxtyping_accepts(seed):
    draw = random.Random(seed)
    shapes = [[draw.choice(["a", "b", "a", 1]) for _ in range(draw.choice([2, 2, 2, 3]))] for _ in range(3)]
    shapes[0][0], shapes[1][0] = "a", "b"

    def annotation(shape, words):
        axes = [draw.choice(words) for _ in shape]
        if draw.random() < 0.6:
            axes[: draw.randint(1, 2)] = [draw.choice(["*v", "#*v", "*#v", "..."])]
        return Float[Tensor, " ".join(axes)]

    def model(x, y, z): ...

    words = ["n", "#n", "#m", "m", "_", "rows=2", "#2", "_any"]
    kinds = [annotation(each, words + ["n+1", "#max(n,2)"] * (n == 2)) for n, each in enumerate(shapes)]
    kinds[0] = Float[Tensor, "... n"] if "n+1" in kinds[2].dim_str or "max" in kinds[2].dim_str else kinds[0]
    model.__annotations__ = dict(zip("xyz", kinds))
    valid = shapez3.bounds(
        lambda x, y, z: model(x, y, z), inputs=dict(zip("xyz", shapes)), dims={"a": "1..3", "b": "1..3"}
    )
    assert valid.exact
    for a, b in itertools.product([1, 2, 3], repeat=2):
        tensors = [torch.zeros([{"a": a, "b": b}.get(size, size) for size in shape]) for shape in shapes]
        with jaxtyping.jaxtyped("context"):
            assert valid.allows(a=a, b=b) == all(map(isinstance, tensors, kinds)), (shapes, kinds, a, b)
