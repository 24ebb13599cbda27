import math

import pytest

from shapez3.trace.dtypes import DType
from tests.dialects.torch.harness import Oracle, Skip, compare_all

torch = pytest.importorskip("torch")


def numbered(r, least=0, most=4):
    return r.tensor(r.shape(least, most), DType.I64, (0, 96))


def regrouped(r, shape):
    """Mostly as many elements in another shape, perhaps with a -1."""
    sizes = r.sample(list(shape), len(shape))
    if len(sizes) > 1 and r.chance():
        sizes[:2] = [sizes[0] * sizes[1]]
    if sizes and r.chance():
        sizes[:1] = [2, sizes[0] // 2]
    sizes = r.like(sizes)
    for _ in range(r.pick(0, 0, 1, 1, 1, 2) if sizes else 0):
        sizes[r.randrange(len(sizes))] = -1 - r.chance(0.05)
    return sizes


def reshape(r):
    x = numbered(r)
    return dict(x=x, shape=regrouped(r, x.shape))


def unflatten(r):
    x = numbered(r)
    axis = r.axis(len(x.shape))
    return dict(x=x, axis=axis, sizes=regrouped(r, [x.shape[axis % len(x.shape)]] if x.shape else [1]))


def with_axes(*names, extra=0, **others):
    def draw(r):
        x = numbered(r)
        axes = {name: r.axis(len(x.shape) + extra) for name in names}
        return dict(x=x, **axes, **{name: r.int(*limits) for name, limits in others.items()})

    return draw


def permute(r):
    x = numbered(r)
    rank = len(x.shape)
    return dict(x=x, perm=r.like([axis - r.pick(0, rank) for axis in r.sample(range(rank), rank)]))


def squeeze(r):
    x = numbered(r)
    return dict(x=x, axis=r.pick(None, *([r.axis(len(x.shape)) for _ in range(count)] for count in (0, 1, 1, 2))))


def expand(r):
    shape = r.shape(0, 4)
    x = r.tensor(r.stretchable(shape), DType.I64, (0, 96))
    return dict(x=x, shape=[r.pick(-1, -1, -2) if r.chance(0.2) else size for size in shape])


def real_expand(x, shape):
    result = x.expand(shape)
    if min(result.shape, default=0) < 0:
        raise Skip  # Beside a size of 0, PyTorch makes a broken tensor with a negative size.
    return result


def repeat_interleave(r):
    x = numbered(r)
    return dict(x=x, n=r.int(-1, 3), axis=r.pick(None, r.axis(len(x.shape)), r.axis(len(x.shape))))


RULES = [
    ("reshape", reshape, lambda x, shape: x.reshape(shape)),
    ("flatten", with_axes("start_dim", "end_dim"), lambda x, start_dim, end_dim: x.flatten(start_dim, end_dim)),
    ("unflatten", unflatten, lambda x, axis, sizes: x.unflatten(axis, sizes)),
    ("flatten_leading", with_axes(), lambda x: x.reshape(math.prod(x.shape[:-1]), x.shape[-1])),
    ("permute", permute, lambda x, perm: x.permute(perm)),
    ("transpose", with_axes("a", "b"), lambda x, a, b: x.transpose(a, b)),
    ("squeeze", squeeze, lambda x, axis: x.squeeze() if axis is None else x.squeeze(axis)),
    ("unsqueeze", with_axes("axis", extra=1), lambda x, axis: x.unsqueeze(axis)),
    ("expand", expand, real_expand),
    ("tile", lambda r: dict(x=numbered(r), reps=[r.int(-1, 3) for _ in r.shape()]), lambda x, reps: x.tile(reps)),
    ("repeat_interleave", repeat_interleave, lambda x, n, axis: x.repeat_interleave(n, axis)),
    ("unfold", with_axes("axis", size=(-1, 3), step=(0, 3)), lambda x, axis, size, step: x.unfold(axis, size, step)),
]
ORACLES = [Oracle(*rule, exact=True) for rule in RULES]
test_against_kernel = compare_all(ORACLES)
