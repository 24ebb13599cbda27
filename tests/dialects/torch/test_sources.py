import pytest

from shapez3.trace.dtypes import DType
from tests.dialects.torch.harness import Oracle, call, compare_all, walked

torch = pytest.importorskip("torch")


def shaped(r):
    return dict(shape=[-1 if r.chance(0.1) else size for size in r.shape()], dtype=r.dtype(DType.I64))


def scalar(r):
    return r.pick(0, 1, -3, 200, -200, 70000, True, 1.5, -0.5)


def full(r):
    dtype = r.pick(None, DType.BOOL, DType.I8, DType.U8, DType.I16, DType.I64, DType.F32)
    return dict(shape=[r.int(2, 3), r.int(-1, 3)], fill_value=scalar(r), dtype=dtype)


def constant(r):
    kind = r.pick(int, int, float, bool)

    def nested(shape):
        return [nested(r.like(shape[1:], 0.1)) for _ in range(shape[0])] if shape else kind(r.int(0, 5))

    return dict(value=nested([r.int(1, 3) for _ in r.shape()]), dtype=r.pick(None, None, DType.I32, DType.F16))


def real_constant(value, dtype):
    import numpy

    numpy.array(value)  # PyTorch lets some ragged lists through.
    return torch.tensor(value, dtype=dtype)


def arange(r):
    if r.chance(0.3):
        return dict(start=r.pick(0, 0.5, r.int(-2, 2)), stop=r.pick(1, 2.1, 3), step=r.pick(0.1, 0.5, 0.3, -0.25, 2.0))
    if r.chance(0.3):
        return dict(start=r.int(-1, 6), dtype=r.dtype(DType.I64))
    return dict(start=r.int(-4, 4), stop=r.int(-4, 9), step=r.int(-3, 3))


def real_arange(start, stop=None, step=1, dtype=None):
    return torch.arange(start, dtype=dtype) if stop is None else torch.arange(start, stop, step)


ORACLES = [
    Oracle("param", shaped, lambda shape, dtype: torch.empty(shape, dtype=dtype)),
    Oracle("zeros", shaped, lambda shape, dtype: torch.zeros(shape, dtype=dtype), exact=True),
    Oracle("ones", shaped, lambda shape, dtype: torch.ones(shape, dtype=dtype), exact=True),
    Oracle("full", full, lambda shape, fill_value, dtype: torch.full(shape, fill_value, dtype=dtype), exact=True),
    Oracle("constant", constant, real_constant, exact=True),
    Oracle(
        "shape_of",
        lambda r: dict(x=r.tensor(dtype=DType.I64)),
        lambda x: torch._shape_as_tensor(x),
        exact=True,
        total=True,
    ),
    Oracle("arange", arange, real_arange, draws=150, exact=True),
]
test_against_kernel = compare_all(ORACLES)


def test_a_param_is_unbounded_data():
    (node,) = walked(lambda: call("param", shape=[2, 3])).paths[0].nodes
    assert node.op == "param"
    assert node.outputs[0].from_data
