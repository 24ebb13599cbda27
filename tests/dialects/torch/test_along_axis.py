import pytest

from shapez3.trace.dtypes import DType
from tests.dialects.torch.drawing import any_tensor, floats, idle, perhaps, some_axes, tolerating
from tests.dialects.torch.harness import Oracle, compare_all

torch = pytest.importorskip("torch")


def along(tensor=any_tensor, **others):
    def draw(r):
        x = tensor(r)
        return dict(x=x, axis=r.axis(len(x.shape)), **{name: pick(r) for name, pick in others.items()})

    return draw


def mostly_floats(r):
    return floats(r, other=0.4)


def cast_to(r):
    return perhaps(r, r.dtype(DType.I32, 0.7), 0.25)


def hardmax(x, axis):
    # PyTorch lacks it. It takes what softmax takes.
    return torch.zeros_like(x.softmax(axis))


def flip(r):
    x = any_tensor(r)
    return dict(x=x, axes=some_axes(r, len(x.shape)))


def roll(r):
    x = any_tensor(r)
    axes = some_axes(r, len(x.shape))
    return dict(x=x, shifts=[r.int(-5, 5) for _ in range(r.near(max(len(axes), 1)))], axes=axes)


def triangle(r):
    return dict(x=any_tensor(r, r.shape(1, 3)), diagonal=r.int(-3, 3))


ORACLES = [
    Oracle("softmax", along(mostly_floats, dtype=cast_to), lambda x, axis, dtype: x.softmax(axis, dtype=dtype)),
    Oracle("log_softmax", along(mostly_floats), lambda x, axis: x.log_softmax(axis), draws=30),
    Oracle("hardmax", along(mostly_floats), hardmax, draws=30),
    Oracle("cumsum", along(dtype=cast_to), lambda x, axis, dtype: x.cumsum(axis, dtype=dtype)),
    Oracle("cumprod", along(), lambda x, axis: x.cumprod(axis), draws=30),
    Oracle("flip", flip, lambda x, axes: x.flip(axes), exact=True, stricter=lambda code, _: code == "dtype"),
    Oracle("roll", roll, lambda x, shifts, axes: x.roll(shifts, axes), exact=True),
    Oracle("sort", along(), lambda x, axis: tuple(x.sort(axis))),
    Oracle("argsort", along(), lambda x, axis: x.argsort(axis), draws=30),
    Oracle("topk", along(k=lambda r: r.int(-1, 3)), lambda x, k, axis: tuple(x.topk(k, axis))),
    Oracle("tril", triangle, lambda x, diagonal: x.tril(diagonal), exact=True),
    Oracle("triu", triangle, lambda x, diagonal: x.triu(diagonal), exact=True),
]
ORACLES = tolerating(idle, ORACLES)
test_against_kernel = compare_all(ORACLES)
