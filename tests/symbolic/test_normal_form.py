import math
from itertools import product
from random import Random

import pytest

from shapez3.solver.backend import Z3
from shapez3.solver.rewrites import claims
from shapez3.symbolic import (
    INFINITY,
    Pool,
    UndecidedError,
    bounds,
    ceil_log2,
    evaluate,
    isqrt,
    ite,
    maximum,
    minimum,
    show,
)
from shapez3.symbolic.boxes import BoxEvaluator
from shapez3.symbolic.closed_forms import refit
from shapez3.symbolic.compiling import compile_values
from shapez3.trace.clock import Clock
from tests.symbolic.drawing import draw_condition, draw_ranges, draw_size


@pytest.mark.parametrize("seed", range(8))
def test_every_reading_of_an_expression_agrees_with_plain_integers(seed):
    random = Random(seed)
    for _ in range(80):
        ranges, pool, unbounded = draw_ranges(random, 2), Pool(), random.random() < 0.3
        dims = [pool.symbol(name, low, INFINITY if unbounded else high) for name, (low, high) in zip("xy", ranges)]
        is_size = random.random() < 0.6
        function = (draw_size if is_size else draw_condition)(random, 2, 3 if is_size else 2)
        value = refit(function(dims)) if is_size else function(dims)
        atoms, text = [dim.atom for dim in dims], show(value)
        compiled, printed = compile_values([value], atoms), None if text[0] == "<" else compile(text, "", "eval")
        ((box_low, box_high),) = BoxEvaluator([value], atoms)(ranges)
        low, high = bounds(value) if is_size else (0, 1)
        for point in product(*(range(low, high + 1) for low, high in ranges)):
            expected, named = function(point), dict(zip("xy", point))
            assert evaluate(value, named) == compiled(*point)[0] == expected, (text, point)
            assert printed is None or eval(printed, {"min": min, "max": max}, named) == expected, (text, point)
            assert max(low, box_low) <= expected <= min(high, box_high), (text, point)


@pytest.mark.parametrize("seed", range(4))
def test_z3_proves_each_rewrite(seed):
    random, z3, outcomes = Random(seed), Z3(Clock()), []
    for _ in range(14):
        pool = Pool()
        dims = [
            pool.symbol(name, low, random.choice([high, 1000, INFINITY]))
            for name, (low, high) in zip("xy", draw_ranges(random, 2))
        ]
        refit(draw_size(random, 2, 2)(dims))
        draw_condition(random, 2, 1)(dims)
        for claim in claims(pool):
            outcomes.append(z3.ask(claim.script, [], 100_000)[0])
            assert outcomes[-1] != "sat", claim.text
    assert outcomes.count("unsat") > 0.9 * len(outcomes) > 100


def test_z3_catches_a_wrong_rewrite():
    pool = Pool()
    x = pool.symbol("x", 0, 9)
    pool.rewrites["div", x, 2] = (x + 1) // 2
    assert "sat" in [Z3(Clock()).ask(claim.script, [], 100_000)[0] for claim in claims(pool)]


@pytest.mark.parametrize(
    ("build", "text"),
    [
        (lambda h, n: h + (7 - h % 7) % 7, "7 * ((H + 6) // 7)"),
        (lambda h, n: ((h + 1) // 2 + 1) // 2, "(H + 3) // 4"),
        (lambda h, n: refit(h - h // 2), "(H + 1) // 2"),
        (lambda h, n: 16 * (h // 16) == h, "H % 16 == 0"),
        (lambda h, n: h // 16 == 14, "224 <= H <= 239"),
        (lambda h, n: minimum(n, 512) == n, "n <= 512"),
        (lambda h, n: minimum(h, h + -h % 7), "H"),
        (lambda h, n: ite(n == 1, minimum(n, 512), n), "n"),
        (lambda h, n: (h * n + n) // n, "H + 1"),
        (lambda h, n: (h // 16) * (n // 16) == 196, "(H // 16) * (n // 16) == 196"),
        (lambda h, n: 1024 - h - n >= 0, "H + n <= 1024"),
        (lambda h, n: maximum(n - 400, 0), "max(n - 400, 0)"),
    ],
)
def test_sizes_print_as_a_person_writes_them(build, text):
    pool = Pool()
    assert show(build(pool.symbol("H", 1, 1024), pool.symbol("n", 1, INFINITY))) == text


def test_roots_and_logarithms():
    n = Pool().symbol("n", 1, 300)
    for value in range(1, 301):
        assert evaluate(isqrt(n), {"n": value}) == math.isqrt(value)
        assert evaluate(ceil_log2(n), {"n": value}) == math.ceil(math.log2(value))


def test_an_undecided_condition_has_no_truth_value():
    pool = Pool()
    with pytest.raises(UndecidedError):
        bool(pool.symbol("a", 1, 9) == pool.symbol("b", 1, 9))


def test_a_deep_expression_needs_no_recursion():
    pool = Pool()
    size, other, expected = pool.symbol("a", 1, 10**6), pool.symbol("b", 1, 10**6), 77
    for step in range(3000):
        size, expected = (size + other + step) // 2, (expected + 5 + step) // 2
    assert evaluate(size, {"a": 77, "b": 5}) == expected
    assert show(size) == "<a long expression in a, b>"
