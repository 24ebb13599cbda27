import pytest

from shapez3.trace.tensor import Tensor
from tests.dialects.torch.drawing import spatial_values
from tests.dialects.torch.harness import Oracle, call, compare_all, verdict_at, walked

torch = pytest.importorskip("torch")
F = torch.nn.functional


def image(r, count):
    shape = [r.size(2), r.near(2), *(r.near(r.int(1, 7)) for _ in range(count))][r.chance(0.2) :]
    return r.tensor(r.like(shape, 0.05), r.dtype(other=0.15))


def pooling(count, maximum):
    def draw(r):
        arguments = dict(
            x=image(r, count),
            kernel_size=spatial_values(r, count, 1, 4),
            stride=r.pick(None, spatial_values(r, count, 1, 4)),
            padding=spatial_values(r, count, 0, r.pick(0, 1, 2)),
            ceil_mode=r.chance(),
        )
        if maximum:
            arguments.update(dilation=spatial_values(r, count, 1, r.pick(1, 3)), return_indices=r.chance(0.2))
        return arguments

    return draw


def adaptive(count):
    return lambda r: dict(x=image(r, count), output_size=spatial_values(r, count, 0, r.pick(1, 5)))


def kernel(name):
    def run(x, **rest):
        if len(rest.get("output_size", ())) == 1:
            rest["output_size"] = rest["output_size"][0]
        return getattr(F, name)(x, **{key: value for key, value in rest.items() if value is not None})

    return run


def global_avg_pool(x):
    if x.ndim < 3:
        raise ValueError
    return x.mean(tuple(range(2, x.ndim)), keepdim=True)


def channels_last(r):
    return dict(x=r.tensor([2, r.size(6), r.size(6), 3], layout="nhwc"), kernel_size=[2, 3])


def real_channels_last(x, kernel_size):
    return F.max_pool2d(x.permute(0, 3, 1, 2), kernel_size).permute(0, 2, 3, 1)


ORACLES = [
    *(Oracle(f"max_pool{n}d", pooling(n, True), kernel(f"max_pool{n}d"), draws=100) for n in (1, 2, 3)),
    *(Oracle(f"avg_pool{n}d", pooling(n, False), kernel(f"avg_pool{n}d"), draws=100) for n in (1, 2, 3)),
    *(Oracle(f"adaptive_avg_pool{n}d", adaptive(n), kernel(f"adaptive_avg_pool{n}d")) for n in (1, 2, 3)),
    Oracle("global_avg_pool", lambda r: dict(x=image(r, r.int(0, 3))), global_avg_pool),
    Oracle("max_pool2d", channels_last, real_channels_last, draws=20),
]
test_against_kernel = compare_all(ORACLES)


@pytest.mark.parametrize(("shape", "verdict"), [([0, 2, 2, 2], "valid"), ([1, 0, 2, 2, 2], "invalid")])
def test_adaptive_pooling_in_3d_may_have_an_empty_first_axis_only(shape, verdict):
    assert verdict_at(walked(lambda: call("adaptive_avg_pool3d", x=Tensor(shape), output_size=[2])))[0] == verdict
