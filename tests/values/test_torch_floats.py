"""The floats that PyTorch's rules follow, against its CPU kernels."""

import math
from itertools import product

import pytest

from shapez3.dialects.registry import Fraction, all_ops
from shapez3.symbolic import evaluate, substitute
from shapez3.trace.dtypes import DType
from shapez3.values.content import Probe
from shapez3.values.float_scaling import to_float32
from shapez3.values.floats import Real
from tests.dialects.torch.harness import call, possible, to_torch, walked

torch = pytest.importorskip("torch")
COUNT = 150  # several whole vectors of elements, and a rest


class Rules:
    """Calls the rules as `Kernels` calls PyTorch."""

    def __getattr__(self, op):
        names = [each.name for each in all_ops()[op].parameters]
        return lambda *values, **named: call(op, **dict(zip(names, values)), **named)

    def ratio(self, a, b):
        return Fraction((a, b))


class Kernels:
    def __getattr__(self, op):
        function = {"cast": torch.Tensor.to, "ratio": lambda a, b: a / b}.get(op) or getattr(torch, op)
        if op == "full":
            return lambda shape, value, dtype: torch.full(shape, value, dtype=to_torch(dtype))
        return lambda *values, **named: function(*map(to_torch, values), **{k: to_torch(v) for k, v in named.items()})


def buckets(t, x, n):
    """T5's buckets of relative positions."""
    far = t.add(t.trunc(t.mul(t.div(t.log(t.div(t.add(x, 1), 8)), math.log(16)), 8)), 8)
    return t.where(t.lt(x, 7), x, t.clamp(far, None, 15))


# Each gives floats from `x`, which is 0, 1, ..., n - 1, and says whether the integers that they are cast to are exact.
PROGRAMS = {
    "half": (lambda t, x, n: t.mul(x, 0.5), True),
    "tenths": (lambda t, x, n: t.mul(x, 0.7), True),
    "sum": (lambda t, x, n: t.sub(t.add(x, 0.25), t.mul(x, 3)), True),
    "quotient": (lambda t, x, n: t.div(x, 3), True),
    "by a size": (lambda t, x, n: t.div(t.mul(x, 7), n), True),
    "by a ratio": (lambda t, x, n: t.mul(x, t.ratio(49, n)), False),
    "of a scalar": (lambda t, x, n: t.div(147, t.add(x, 1)), False),
    "floor quotient": (lambda t, x, n: t.floor_divide(t.sub(x, 70), 2.5), True),
    "floor quotient that rounds": (lambda t, x, n: t.floor_divide(x, 0.1), True),
    "truncated quotient": (lambda t, x, n: t.div(t.sub(x, 70), 4, rounding_mode="trunc"), True),
    "remainder": (lambda t, x, n: t.remainder(t.sub(x, 70), 2.5), True),
    "floor": (lambda t, x, n: t.floor(t.div(t.neg(x), 4)), True),
    "ceil": (lambda t, x, n: t.ceil(t.div(x, 3)), True),
    "round": (lambda t, x, n: t.round(t.mul(x, 0.5)), True),
    "abs and sign": (lambda t, x, n: t.mul(t.abs(t.sub(x, 9.5)), t.sign(t.sub(x, 20))), False),
    "root": (lambda t, x, n: t.sqrt(x), True),
    "root as a power": (lambda t, x, n: t.pow(x, t.full([n], 0.5, x.dtype)), False),
    "inverse root": (lambda t, x, n: t.mul(t.rsqrt(t.add(x, 1)), 60), False),
    "square": (lambda t, x, n: t.pow(t.sub(x, 5), 2), True),
    "cube": (lambda t, x, n: t.pow(x, 3), False),
    "power": (lambda t, x, n: t.pow(x, 1.3), False),
    "of two": (lambda t, x, n: t.pow(2, t.remainder(x, 15)), False),
    "exp": (lambda t, x, n: t.exp(t.div(x, 16)), False),
    "extremes": (lambda t, x, n: t.maximum(t.minimum(x, t.full([n], 40.5, x.dtype)), t.relu(t.sub(9, x))), True),
    "clamp": (lambda t, x, n: t.clamp(t.mul(x, 1.5), 3.5, n), True),
    "comparison": (lambda t, x, n: t.cast(t.le(t.mul(x, 0.1), 0.3), x.dtype), True),
    "masked": (lambda t, x, n: t.masked_fill(x, t.gt(x, 30.5), -2.5), True),
    "narrowed": (lambda t, x, n: t.cast(t.mul(x, 33.3), DType.F16), False),
    "triangle": (lambda t, x, n: t.flatten(t.tril(t.unsqueeze(x, 0), 9)), True),
    "range of quarters": (lambda t, x, n: t.arange(-2.5, n, 0.25, dtype=x.dtype), True),
    "range of tenths": (lambda t, x, n: t.arange(-3, COUNT / 10, 0.1, dtype=x.dtype), False),
    "buckets": (buckets, False),
}


def interval_at(graph, item, point):
    if not isinstance(item, Real):
        return item, item
    values = {size: possible(graph, point, size) for size in item.sizes}
    return item.interval({size: (min(each), max(each)) for size, each in values.items()})


CASES = [
    *product(PROGRAMS, [DType.F32, DType.F64]),
    *product(["tenths", "sum", "floor quotient", "comparison", "range of quarters"], [DType.F16, DType.BF16]),
]


@pytest.mark.parametrize(("name", "dtype"), CASES, ids=str)
def test_floats_and_the_integers_they_are_cast_to(name, dtype):
    (program, is_exact), read, symbols = PROGRAMS[name], {}, {}

    def run(t, n):
        floats = program(t, t.cast(t.arange(n), dtype), n)
        return floats, t.cast(floats, DType.I64)

    real_floats, real_integers = (each.tolist() for each in run(Kernels(), COUNT))

    def body(n, i):
        results = run(Rules(), n)
        read.update({at: [Probe().element(each, (at,)) for each in results] for at in range(0, COUNT, 7)})
        symbols.update(n=n.atom, i=i.atom)
        read["any"] = [Probe().element(each, (i,)) for each in results]

    graph = walked(body, n=(1, COUNT), i=(0, COUNT - 1))
    for at in (*range(0, COUNT, 7), COUNT - 2, COUNT - 1):
        point = {"n": COUNT, "i": at}
        for item, integer in [read[key] for key in (at, "any") if key in read]:
            assert item is not None, at
            ends = interval_at(graph, item, point)
            assert ends[0] <= real_floats[at] <= ends[1] if ends else dtype.bits == 16, at
            if math.isfinite(real_floats[at]):
                here = substitute(integer, {symbols[dim]: value for dim, value in point.items()})
                assert real_integers[at] in possible(graph, point, here, [real_integers[at]]), at
    if is_exact and dtype.bits > 16:
        assert all(evaluate(read[at][1], {"n": COUNT}) == real_integers[at] for at in range(0, COUNT, 7))


def test_the_largest_float32_is_not_an_infinity():
    largest = torch.finfo(torch.float32).max
    assert (to_float32(-largest), to_float32(largest * 1.001)) == (-largest, math.inf)
