from random import Random

from shapez3.symbolic import Pool, evaluate, ite, maximum, minimum
from shapez3.symbolic.sums import summed


def test_a_sum_over_stretches_is_the_sum_of_its_terms():
    random, found = Random(0), 0
    for _ in range(60):
        pool = Pool()
        k, n, p = pool.symbol("k", 0, 99), pool.symbol("n", 0, 99), pool.symbol("p", 0, 9)
        a, b = (random.choice([-2, -1, 1, 3]) * k + random.choice([p, -p, 0]) + random.randint(-6, 6) for _ in "ab")
        size = random.choice(
            [minimum(a, 4), maximum(a, b), ite(a == 0, b, p), ite(a != 2, 1, k), maximum(minimum(a, 5), 0)]
        )
        size = size * (size + k)
        if result := summed(size, k.atom, n):
            found += 1
            for point in ({"n": count, "p": value} for count in (0, 1, 2, 5, 13) for value in (0, 3, 9)):
                expected = sum(evaluate(size, point | {"k": at}) for at in range(point["n"]))
                assert evaluate(result[0], point) == expected * result[1]
    assert found >= 45
