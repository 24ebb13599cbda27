"""Cases part the sizes, and within each a size or a condition keeps its value."""

from itertools import product

from shapez3.symbolic import Pool, evaluate, ite
from shapez3.symbolic.cases import cases_of


def test_one_case_holds_at_each_point_and_decides_the_conditions():
    pool = Pool()
    a, b = pool.symbol("a", 1, 9), pool.symbol("b", 0, 9)
    conditions = [(a == 1) | ((a >= 2) & (b == 0)), (a >= 2) & (b >= 1), b == 5]
    size = 3 * a * ite(conditions[0], b, ite(conditions[2], 1, a * a)) + ite(a + b >= 7, 2, 0) + 4
    cases = cases_of(conditions)
    for point in ({"a": i, "b": j} for i, j in product(range(1, 10), range(10))):
        [case] = [each for each in cases if evaluate(each.condition, point)]
        assert [case.truth(each) for each in conditions] == [evaluate(each, point) for each in conditions]
        assert evaluate(case.size(size), point) == evaluate(size, point)


def test_too_many_cases_are_not_split():
    pool = Pool()
    [case] = cases_of([pool.symbol(name, 0, 9) >= 5 for name in "abcd"])
    assert case.condition is True
