import pytest

from shapez3.trace.dtypes import DType
from tests.dialects.torch.drawing import floats, idle, perhaps, some_axes, tolerating, usual_float
from tests.dialects.torch.harness import Oracle, compare_all

torch = pytest.importorskip("torch")
F = torch.nn.functional


def parameters(r, x, shape, *names):
    dtype = r.pick(x.dtype, x.dtype, x.dtype, DType.F32)
    return {name: perhaps(r, floats(r, r.like(shape, 0.1), dtype), 0.6) for name in names}


def trailing(*names):
    def draw(r):
        x = r.tensor(r.shape(), usual_float(r))
        shape = x.shape[-r.pick(1, 1, 2) :]
        return dict(x=x, normalized_shape=perhaps(r, r.like(shape), 0.3), **parameters(r, x, shape, *names))

    return draw


def over_trailing(function):
    def kernel(x, normalized_shape, **given):
        shapes = [normalized_shape, *(each.shape for each in given.values() if each is not None), x.shape[-1:]]
        return function(x, next(shape for shape in shapes if shape is not None), **given)

    return kernel


def per_channel(r):
    x = r.tensor(r.shape(1, 4), usual_float(r))
    return dict(x=x, **parameters(r, x, x.shape[1:2], "weight", "bias"))


def batch_norm(r):
    drawn = per_channel(r)
    x = drawn["x"]
    dtype = (drawn["weight"] or drawn["bias"] or x).dtype
    mean, var = (floats(r, r.like(x.shape[1:2], 0.1), dtype) for _ in range(2))
    return dict(drawn, mean=mean, var=var, training=r.chance())


def real_batch_norm(x, mean, var, weight, bias, training):
    return F.batch_norm(x, mean, var, weight, bias, training)


def malformed_but_empty(code, arguments):
    return code in ("rank", "dtype") and 0 in arguments["x"].shape


def with_axes(name, **others):
    def draw(r):
        x = r.tensor(r.shape(), usual_float(r))
        return {"x": x, name: some_axes(r, len(x.shape)), **{key: r.choice(each) for key, each in others.items()}}

    return draw


def mean_variance_norm(x, axes):
    return (x - x.mean(axes, keepdim=True)) / x.std(axes, keepdim=True, correction=0)


ORACLES = [
    Oracle("layer_norm", trailing("weight", "bias"), over_trailing(F.layer_norm), draws=100),
    Oracle("rms_norm", trailing("weight"), over_trailing(F.rms_norm)),
    Oracle("batch_norm", batch_norm, real_batch_norm, draws=100, stricter=malformed_but_empty),
    Oracle(
        "group_norm",
        lambda r: dict(per_channel(r), groups=r.pick(1, 1, 2, r.int(-1, 4))),
        lambda x, groups, weight, bias: F.group_norm(x, groups, weight, bias),
        draws=100,
    ),
    Oracle(
        "instance_norm",
        per_channel,
        lambda x, weight, bias: F.instance_norm(x, None, None, weight, bias),
        stricter=malformed_but_empty,
    ),
    Oracle("lp_norm", with_axes("axis", p=[1, 2, 0.5]), lambda x, p, axis: F.normalize(x, p, axis)),
    Oracle("mean_variance_norm", with_axes("axes"), mean_variance_norm),
]
ORACLES = tolerating(idle, ORACLES)
test_against_kernel = compare_all(ORACLES)
