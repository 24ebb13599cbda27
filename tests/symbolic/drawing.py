"""Random expressions, each as a function that works on plain integers and on symbols alike."""

import operator

from shapez3.symbolic import absolute, ceildiv, ite, maximum, minimum, negate, truncdiv

COMPARISONS = [operator.eq, operator.ne, operator.le, operator.lt, operator.ge, operator.gt]


def nonzero(size):
    return ite(size == 0, 1, size)


def draw_size(random, count, depth):
    if depth == 0 or random.random() < 0.1:
        which, constant = random.randrange(count), random.choice([-3, -1, 0, 1, 1, 2, 3, 4, 7])
        return (lambda dims: dims[which]) if random.random() < 0.75 else (lambda dims: constant)
    a, b = draw_size(random, count, depth - 1), draw_size(random, count, depth - 1)
    c, k = random.choice([2, 2, 3, 4, 7, -2, -3]), random.randint(-3, 3)
    if random.random() < 0.12:
        condition = draw_condition(random, count, depth - 1)
        return lambda dims: ite(condition(dims), a(dims), b(dims))
    combine = random.choice(
        [
            operator.add,
            operator.sub,
            operator.mul,
            minimum,
            maximum,
            lambda x, y: (x + k) // c,
            lambda x, y: (x + y) // c,
            lambda x, y: x % c,
            lambda x, y: x - c * ((x + k) // c) + y,
            lambda x, y: c * x + k,
            lambda x, y: x // nonzero(y),
            lambda x, y: x % nonzero(y),
            lambda x, y: (x * y + k * y) // nonzero(y),
            lambda x, y: ceildiv(x, nonzero(y)),
            lambda x, y: truncdiv(x, c),
            lambda x, y: absolute(x),
            lambda x, y: minimum(x, k) - x,
        ]
    )
    return lambda dims: combine(a(dims), b(dims))


def draw_condition(random, count, depth):
    if depth and random.random() < 0.35:
        a, b = draw_condition(random, count, depth - 1), draw_condition(random, count, depth - 1)
        join = random.choice([operator.and_, operator.or_, lambda x, y: negate(x) | y])
        return lambda dims: join(a(dims), b(dims))
    a, b = draw_size(random, count, depth), draw_size(random, count, max(depth - 1, 0))
    compare = random.choice(COMPARISONS)
    return lambda dims: compare(a(dims), b(dims))


def draw_ranges(random, count):
    lows = [random.choice([-4, 0, 0, 1, 1, 1, 3]) for _ in range(count)]
    return [(low, low + random.choice([1, 4, 9])) for low in lows]
