import os
import pickle
from math import gcd, prod
from random import Random

import pytest

from shapez3.analysis.bounds import bounds
from shapez3.results.data import Extent
from tests.analysis.drawing import draw_spec, every_run, value_of
from tests.frontends.spec.helpers import loaded


def asserting(condition, **dims):
    declared = ", ".join(f"{name}: {sizes}" for name, sizes in dims.items())
    return bounds(loaded(f"dims: {{{declared}}}\ninputs: {{x: [1]}}\ngraph: {{y: relu(x)}}\nassert:\n  - {condition}"))


@pytest.mark.parametrize("seed", range(int(os.environ.get("SHAPEZ3_DRAWS", 40))))
def test_the_answer_is_that_of_brute_force(seed):
    program = loaded(draw_spec(Random(seed)))
    result, runs = bounds(program), list(every_run(program))
    assert result.exact and result.tight
    assert [bool(value_of(result.condition, point)) for point, _ in runs] == [bool(run) for _, run in runs]
    assert [result.allows(**point) for point, _ in runs] == [bool(run) for _, run in runs]
    valid = [point for point, run in runs if run]
    assert result.any_valid == bool(valid)
    for name, reach in result.dims.items():
        values = sorted({point[name] for point in valid})
        step = gcd(*(value - values[0] for value in values)) or 1
        assert reach == Extent(values[0], values[-1], step, tuple(values) if len(values) <= 8 else None)
    if valid:
        inside = [
            run
            for point, run in runs
            if all(point[n] in range(e.min, e.max + 1, e.step) for n, e in result.dims.items())
        ]
        declared = {dim.name: dim.choices or range(dim.low, dim.high + 1, dim.step) for dim in program.dims}
        sides = [set(declared[n]) & set(range(e.min, e.max + 1, e.step)) for n, e in result.dims.items()]
        assert bool(result.assumed) == (len(inside) < prod(map(len, sides)))
        assert result.box == (all(inside) and not result.assumed)


@pytest.mark.parametrize("sizes", ["1..1024", "1..", "1..1000000000"])
@pytest.mark.parametrize(
    ("written", "short"),
    [
        ("2 * (n // 2) == n and n // 2 == 2 * (n // 4)", "n % 4 == 0"),
        ("(n + 3) // 4 == 8 * ((n + 31) // 32) or n < 5", "n <= 4 or (n - 1) % 32 >= 28"),
        ("min(n, 512) == n", "n <= 512"),
        ("n != 5 and n != 6 and n != 9", "n not in [5, 6, 9]"),
        ("n // 4 == 56 * (n // 224)", "n % 224 <= 3"),
        ("n % 8 == 0 and 100 < n < 900", "n % 8 == 0 and 104 <= n <= 896"),
    ],
)
def test_one_dim_gets_the_words_of_an_engineer(written, short, sizes):
    result = asserting(written, n=sizes)
    assert (result.condition, result.exact, result.tight) == (short, True, True)


@pytest.mark.parametrize(
    ("written", "short"),
    [
        ("min(a + b, 1024) - min(a, 1024) == b", "a + b <= 1024"),
        ("(a // 16) * (b // 16) + 1 == 197", "(a // 16) * (b // 16) == 196"),
        ("((a - 31) // 32) * ((b - 31) // 32) == 36", "((a - 31) // 32) * ((b - 31) // 32) == 36"),
        ("a * b == 49 * (a // 7) * (b // 7)", "a % 7 == 0 and b % 7 == 0"),
    ],
)
def test_coupled_dims_get_the_words_of_an_engineer(written, short):
    assert asserting(written, a="1..2000", b="1..2000").condition == short


def test_no_upper_limit_is_proved_and_a_far_one_is_found():
    assert asserting("n % 16 == 0", n="1..").dims["n"] == Extent(16, None, 16)
    assert asserting("n <= 2**50", n="1..").dims["n"] == Extent(1, 2**50, 1)
    tied = asserting("a == 3 * b", a="1..", b="1..")
    assert (tied.dims, tied.tight, tied.box) == ({"a": Extent(3, None, 3), "b": Extent(1, None, 1)}, True, False)


def test_a_divisor_that_may_be_zero_is_tested_first():
    condition = asserting("a % b == 0", a="1..40", b="0..40").condition
    assert [bool(value_of(condition, {"a": 6, "b": b})) for b in (0, 3, 4)] == [False, True, False]


def test_where_data_decides_the_condition_is_only_sufficient():
    spec = """
        dims: {n: 1..64}
        inputs: {x: [n]}
        graph:
          picked: masked_select(x, x > mean(x))
        assert:
          - numel(picked) <= 10
    """
    result = bounds(loaded(spec))
    assert (result.condition, result.exact) == ("n <= 10", False)
    assert result.findings


def test_each_clause_names_the_node_that_needs_it():
    spec = """
        dims: {n: 1..1000, m: 1..1000}
        inputs: {x: [n, m]}
        graph:
          pairs: reshape(x, [n, m // 2, 2])
          first: narrow(pairs, 0, 0, 5)
    """
    clauses = [(each.condition, each.node) for each in bounds(loaded(spec)).clauses]
    assert sorted(clauses) == [("m % 2 == 0", "pairs"), ("n >= 5", "first")]


def test_a_result_guards_sizes_after_a_journey_between_processes():
    result = pickle.loads(pickle.dumps(asserting("n % 16 == 0", n="1..1024", batch="1..8")))
    assert [result.allows(n=n) for n in (16, 17, 2048, 0)] == [True, False, False, False]
    assert not result.allows(n=16, batch=9)
    with pytest.raises(TypeError, match="no free dim `m`"):
        result.allows(m=1)
    with pytest.raises(TypeError, match="depends on n"):
        result.allows(batch=1)
