"""Random arithmetic on dims, in wide and endless ranges, against Python. SHAPEZ3_DRAWS sets the number of specs."""

import os
from functools import cache
from itertools import product
from random import Random

import pytest

from shapez3.analysis.bounds import bounds
from shapez3.analysis.check import check
from shapez3.analysis.cost import cost
from shapez3.analysis.shapes import shapes
from shapez3.load import load
from tests.analysis.drawing import FUNCTIONS

SEEN = 40  # each range is compared up to here
SECONDS = 2
RANGES = (
    ("0..40", range(41)),
    ("1..40", range(1, 41)),
    ("0..", range(41)),
    ("2..100000", range(2, 41)),
    ({"min": 4, "max": 40, "multiple_of": 4}, range(4, 41, 4)),
)
SIZES = """{0} + {1} | {0} - {1} | {0} * {1} | {0} // {1} | {0} % {1} | {0} // {k} | {0} % {k} | {0} // -{k} | {k} * {0}
    | min({0}, {1}) | max({0}, {1}) | abs({0}) | isqrt({0}) | {0} if {test} else {1}
    | {0} // {divisor} if {divisor} else 0"""
TESTS = "{0} <= {1} | {0} == {1} | {0} != {1} | {0} % {k} == 0 | {k} < {0} < {1} | {0} in [{k}, 12, {1}]"


def size(r, depth):
    if depth == 0 or r.random() < 0.15:
        return r.choice(["a", "b", "a", "b", str(r.randint(0, 20))])
    template = r.choice(SIZES.split("|")).strip()
    words = dict(k=r.randint(2, 8), test=condition(r, depth - 1), divisor=r.choice(["b", "(a - b)", "(a - 3)"]))
    return f"({template.format(size(r, depth - 1), size(r, depth - 1), **words)})"


def condition(r, depth):
    if depth and r.random() < 0.3:
        return f"({condition(r, depth - 1)} {r.choice(['and', 'or', 'or not'])} {condition(r, depth - 1)})"
    return r.choice(TESTS.split(" | ")).format(size(r, depth), size(r, depth // 2), k=r.randint(2, 8))


@cache
def function(text):
    return eval(f"lambda a, b: {text}", dict(FUNCTIONS))


def passes(text, point):
    try:
        return function(text)(*point)
    except (ZeroDivisionError, ValueError):
        return False


@pytest.mark.parametrize("seed", range(int(os.environ.get("SHAPEZ3_DRAWS", "30"))))
def test_every_answer_is_that_of_python(seed):
    r = Random(seed)
    (a, a_values), (b, b_values) = r.choice(RANGES), r.choice(RANGES)
    length, claim = size(r, r.randint(1, 3)), condition(r, r.randint(0, 2))
    spec = {"dims": {"a": a, "b": b}, "graph": {"y": f"relu(zeros([{length}]))"}, "assert": [claim]}
    program, is_valid = load(spec), f"{length} >= 0 and {claim}"
    points = sorted(product(a_values, b_values), key=lambda point: (sum(point), point))
    valid = [point for point in points if passes(is_valid, point)]
    invalid = [point for point in points if not passes(is_valid, point)]

    result = check(program, SECONDS)
    assert result.verdict != "proved" or not invalid, spec
    if result.counterexample:
        found = tuple(result.counterexample.values())
        assert not passes(is_valid, found), spec
        assert not (result.minimal and invalid) or (sum(found), found) <= (sum(invalid[0]), invalid[0]), spec

    result = bounds(program, SECONDS)
    allowed = [point for point in points if function(result.condition)(*point)]
    assert allowed == valid if result.exact else set(allowed) <= set(valid), (spec, result.condition)
    for reach, values in zip(result.dims.values(), zip(*allowed)):
        assert set(values) <= set(range(reach.min, 1 + (SEEN if reach.max is None else reach.max), reach.step)), spec

    if valid:
        lengths = [function(length)(*point) for point in valid]
        told, flops = shapes(program, SECONDS).tensors.get("y"), cost(program, SECONDS).flops
        for formula in filter(None, [told and told.shape[0], flops and flops.formula]):
            assert [function(formula)(*point) for point in valid] == lengths, (spec, formula)
        if flops and flops.max is not None:
            assert flops.max >= max(lengths), spec
        if flops and flops.at and flops.kind == "exact":
            point = tuple(flops.at.values())
            assert passes(is_valid, point) and function(length)(*point) == flops.max, spec
