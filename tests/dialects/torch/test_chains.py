"""Random chains of spatial ops, as specs, against PyTorch at every size. SHAPEZ3_TEST_CHAINS sets their number."""

import os
import re
import warnings
from functools import cache
from itertools import product
from math import gcd, isqrt

import pytest

from shapez3.analysis.bounds import bounds
from shapez3.analysis.check import check
from shapez3.analysis.shapes import shapes
from shapez3.load import load
from tests.dialects.torch.harness import Draw

torch = pytest.importorskip("torch")

SEEDS = pytest.mark.parametrize("seed", range(int(os.environ.get("SHAPEZ3_TEST_CHAINS", "100"))))
POINTS = sorted(product(range(1, 10), repeat=2), key=lambda point: (sum(point), point))
# Each step is one text, which is both a node of a spec and Python over these names.
PYTORCH = {**vars(torch.nn.functional), "param": torch.zeros}


def pair(r, low, high):
    return [r.int(low, high), r.int(low, high)]


def convolution(r):
    padding = r.pick(pair(r, 0, 2), pair(r, 0, 1), 0, "same")
    stride = 1 if padding == "same" else pair(r, 1, 3)
    return f"conv2d(x, param({[2, 2, *pair(r, 1, 4)]}), stride={stride}, padding={padding!r}, dilation={pair(r, 1, 2)})"


def transposed_convolution(r):
    stride = pair(r, 1, 3)
    extra = [r.int(0, each - r.chance(0.95)) for each in stride]
    window = f"stride={stride}, padding={pair(r, 0, 2)}, output_padding={extra}, dilation={pair(r, 1, 2)}"
    return f"conv_transpose2d(x, param({[2, 2, *pair(r, 1, 3)]}), {window})"


def pooling(r):
    kernel = pair(r, 1, 4)
    padding = [r.int(0, each // 2 + r.chance(0.03)) for each in kernel]
    window = f"{kernel}, stride={pair(r, 1, 3)}, padding={padding}, ceil_mode={r.chance(0.6)}"
    return r.pick(f"avg_pool2d(x, {window})", f"max_pool2d(x, {window}, dilation={pair(r, 1, 2)})")


def padding(r):
    least = r.pick(0, -3)
    mode = r.pick("constant", "reflect", "replicate", "circular")
    return f"pad(x, {pair(r, least, 3) + pair(r, least, 3)}, mode={mode!r})"


def slicing(r):
    def span():
        return f"{r.pick('', r.int(-5, 4))}:{r.pick('', r.int(-4, 7))}:{r.pick('', 2, 3)}"

    return f"x[:, :, {span()}, {span()}]"


def interpolation(r):
    scales = [r.pick(0.3, 0.5, 0.7, 1.1, 1.5, 2.0, 1 / 3) for _ in range(2)]
    target = r.pick(f"scale_factor={scales}", f"scale_factor={scales[0]}", "size=[x.shape[3] - 1, x.shape[2] // 2]")
    return f"interpolate(x, {target}, mode={r.pick('nearest', 'bilinear', 'area')!r})"


def unfolding(r):
    return f"x.unfold({r.pick(2, 3, -1)}, {r.int(1, 4)}, {r.int(1, 3)}).flatten(3)"


def reshaping(r):
    size = r.int(1, 4)
    return f"x.reshape([1, 2, {r.pick(f'-1, {size}', f'{size}, -1', 'x.shape[3], -1', 'x.shape[2] // 2, -1', 'w, h')}])"


STEPS = (convolution, transposed_convolution, pooling, padding, padding, slicing, interpolation, unfolding, reshaping)


def run(steps, h, w):
    """The shape after each step, up to the first that fails."""
    x, found = torch.zeros(1, 2, h, w), []
    for step in steps:
        try:
            x = eval(step, PYTORCH, dict(x=x, h=h, w=w))
        except (RuntimeError, ValueError):
            break
        found.append(list(x.shape))
    return found


@cache
def chain(seed):
    """A spec, what PyTorch makes of it at each point, and the points where it runs."""
    r = Draw(f"chain {seed}")
    steps = [r.choice(STEPS)(r) for _ in range(r.int(1, 4))]
    # Which sizes oneDNN takes over depends on the build and on the number of threads.
    with warnings.catch_warnings(action="ignore"), torch.backends.mkldnn.flags(enabled=False):
        compiled = [compile(step, "<step>", "eval") for step in steps]
        runs = {point: run(compiled, *point) for point in POINTS}
    graph = {f"x{n + 1}": re.sub(r"\bx\b", f"x{n}", step) for n, step in enumerate(steps)}
    spec = {"dims": {"h": "1..9", "w": "1..9"}, "inputs": {"x0": [1, 2, "h", "w"]}, "graph": graph}
    return spec, runs, [point for point in POINTS if len(runs[point]) == len(steps)]


def value(formula, point):
    return eval(str(formula), {"isqrt": isqrt}, dict(zip("hw", point)))


@SEEDS
def test_verdict_and_smallest_counterexample(seed):
    spec, runs, valid = chain(seed)
    result = check(load(spec))
    smallest = next((point for point in POINTS if point not in valid), None)
    assert result.verdict == ("refuted" if smallest else "proved"), spec
    if smallest:
        assert (result.counterexample, result.minimal) == (dict(zip("hw", smallest)), True), spec
        assert result.findings[0].counterexample == result.counterexample, spec
    for finding in result.findings:
        assert finding.node == f"x{len(runs[tuple(finding.counterexample.values())]) + 1}", spec


@SEEDS
def test_shapes(seed):
    spec, runs, valid = chain(seed)
    result = shapes(load(spec))
    assert result.any_valid == bool(valid), spec
    for point in valid:
        found = [[value(size, point) for size in result.tensors[name].shape] for name in spec["graph"]]
        assert found == runs[point], (spec, point)


@SEEDS
def test_bounds(seed):
    spec, _, valid = chain(seed)
    result = bounds(load(spec))
    assert result.exact, spec
    assert [point for point in POINTS if value(result.condition, point)] == valid, (spec, result.condition)
    for name, values in zip("hw", zip(*valid)):
        dim, least = result.dims[name], min(values)
        assert (dim.min, dim.max) == (least, max(values)), (spec, name)
        assert dim.max == least or dim.step == gcd(*(each - least for each in values)), (spec, name)
