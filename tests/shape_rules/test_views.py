"""Views, strides and writes in place, against PyTorch."""

import random
from itertools import product
from math import prod

import pytest

from shapez3.analysis.session import Session
from shapez3.shape_rules.filling import progression
from shapez3.shape_rules.reshaping import expanded, permuted, reshaped
from shapez3.shape_rules.slicing import clamped_span, sliced
from shapez3.shape_rules.strides import is_contiguous, is_expanded
from shapez3.symbolic import evaluate
from shapez3.trace.clock import Clock
from shapez3.trace.dtypes import DType
from shapez3.trace.storage import strides_of
from shapez3.values.content import Probe
from shapez3.values.writes import read, write
from tests.programs import FunctionProgram

torch = pytest.importorskip("torch")


def counting(shape, first=0):
    return reshaped(progression(first, prod(shape), 1, DType.I64), shape)


def regrouped(draw, shape):
    """Another shape of the same sizes, shuffled now and then, with some merged."""
    sizes = draw.sample(shape, len(shape)) if draw.random() < 0.3 else list(shape)
    cuts = sorted(draw.choices(range(len(sizes) + 1), k=draw.randint(0, 3)))
    return [prod(sizes[a:b]) for a, b in zip([0, *cuts], [*cuts, len(sizes)])]


def step(draw, x, may_expand):
    """The same drawn view of one of our tensors or of PyTorch's."""
    is_real, rank = isinstance(x, torch.Tensor), len(x.shape)
    kind = draw.choice(["permute", "slice", "reshape", "reshape", *["expand"] * may_expand])
    if kind == "permute":
        order = draw.sample(range(rank), rank)
        return x.permute(order) if is_real else permuted(x, order)
    if kind == "slice":
        axis, ends = draw.randrange(rank), (draw.choice([None, -2]), None, draw.choice([1, 2]))
        if is_real:
            return x[(*[slice(None)] * axis, slice(*ends))]
        return sliced(x, {axis: clamped_span(x.shape[axis], *ends)})
    if kind == "expand":
        return x.expand(2, *x.shape) if is_real else expanded(x, (2, *x.shape))
    shape = regrouped(draw, list(x.shape))
    return x.reshape(shape) if is_real else reshaped(x, shape)


def viewed(seed, x, may_expand):
    draw = random.Random(seed)
    for _ in range(draw.randint(1, 4)):
        x = step(draw, x, may_expand)
    return x


@pytest.mark.parametrize("seed", range(150))
def test_symbolic_strides_are_those_of_pytorch(seed):
    found = []

    def body(a, b):
        x = viewed(seed, counting([a, 2, b]), may_expand=True)
        strides = strides_of(x)
        found.append((x.shape, strides, is_contiguous(x.shape, strides), is_expanded(x.shape, strides)))

    Session(FunctionProgram(body, a=(1, 4), b=(1, 4)), Clock())
    ((shape, strides, contiguous, overlaps),) = found
    for a, b in product(range(1, 5), repeat=2):
        real, at = viewed(seed, torch.zeros(a, 2, b), may_expand=True), {"a": a, "b": b}
        ours = [(evaluate(n, at), evaluate(stride, at)) for n, stride in zip(shape, strides)]
        assert [each for each in ours if each[0] > 1] == [
            each for each in zip(real.shape, real.stride()) if each[0] > 1
        ]
        assert evaluate(contiguous, at) == real.is_contiguous()
        assert evaluate(overlaps, at) == (torch._debug_has_internal_overlap(real) == 1)


@pytest.mark.parametrize("seed", range(100))
def test_a_write_changes_what_its_aliases_hold(seed):
    shape = random.Random(seed).choices([1, 2, 3, 4], k=3)
    real = torch.arange(prod(shape)).view(shape)
    real_target, real_other = viewed(seed, real, False), viewed(-seed - 1, real, True)
    real_target.copy_(torch.arange(100, 100 + real_target.numel()).view(real_target.shape))
    found = []

    def body():
        base = counting(shape)
        target, other = viewed(seed, base, False), viewed(-seed - 1, base, True)
        write(target, counting(target.shape, 100))
        for x in (base, target, other):
            found.append([Probe().element(read(x), index) for index in product(*map(range, x.shape))])

    Session(FunctionProgram(body), Clock())
    assert found == [each.flatten().tolist() for each in (real, real_target, real_other)]
