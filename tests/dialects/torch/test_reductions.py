import pytest

from shapez3.trace.dtypes import DType
from tests.dialects.torch.drawing import any_tensor, floats, idle, perhaps, some_axes, tolerating
from tests.dialects.torch.harness import Oracle, Skip, compare_all, in_numpy

torch = pytest.importorskip("torch")
numpy = pytest.importorskip("numpy", minversion="2")


def over(tensor=any_tensor, axes=some_axes):
    def draw(r):
        x = tensor(r, r.shape())
        return dict(x=x, axis=perhaps(r, axes(r, len(x.shape)), 0.8), keepdims=r.chance())

    return draw


def mostly_floats(r, shape):
    return floats(r, shape, other=0.4)


def one_axis(r, rank):
    return r.axis(rank)


def no_choice(code, arguments):
    return idle(code, arguments) or (code == "dtype" and 1 in arguments["x"].shape)


def by_method(name):
    return lambda x, axis, keepdims, **others: getattr(x, name)(dim=axis, keepdim=keepdims, **others)


def extreme(name):
    return lambda x, axis, keepdims: getattr(x, name)(axis or [], keepdims)


def prod(x, axis, keepdims):
    # PyTorch multiplies along one axis at a time.
    shape = torch.zeros(x.shape).sum(axis, keepdims).shape
    for each in axis or range(max(x.ndim, 1)):
        x = x.prod(each, keepdim=True)
    return x.reshape(shape)


def logsumexp(x, axis, keepdims):
    if not axis:
        raise Skip
    return x.logsumexp(axis, keepdims)


def some_of_numpy(name):
    def reduce(x, axis, keepdims):
        if axis == [] or not x.ndim:
            raise Skip  # There the two differ, and only dtypes follow NumPy.
        return getattr(numpy, name)(x, axis and tuple(axis), keepdims=keepdims)

    return Oracle(name, over(), in_numpy(reduce), promotion="numpy", draws=100)


ORACLES = [
    Oracle("sum", lambda r: dict(over()(r), dtype=perhaps(r, r.dtype(DType.I32, 0.7), 0.2)), by_method("sum")),
    Oracle("prod", over(), prod, draws=40),
    Oracle("sum_squares", over(), lambda x, axis, keepdims: (x * x).sum(axis, keepdims), draws=40),
    Oracle("logsumexp", over(mostly_floats), logsumexp, draws=40),
    *(Oracle(name, over(mostly_floats), by_method(name), draws=40) for name in ("mean", "var", "std")),
    *(Oracle(name, over(), extreme(name)) for name in ("amax", "amin")),
    *(
        Oracle(name, over(axes=one_axis), by_method(name), draws=40, stricter=no_choice)
        for name in ("argmax", "argmin")
    ),
    *(Oracle(name, over(), by_method(name)) for name in ("any", "all")),
    *map(some_of_numpy, ("sum", "mean", "var", "any")),
]
ORACLES = tolerating(idle, ORACLES)
test_against_kernel = compare_all(ORACLES)
