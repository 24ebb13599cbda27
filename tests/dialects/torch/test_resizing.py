import pytest

from shapez3.dialects.registry import Fraction
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Tensor
from shapez3.trace.tracer import data_symbol
from tests.dialects.torch.harness import Oracle, call, case_at, compare_all, possible, walked

torch = pytest.importorskip("torch")
F = torch.nn.functional
MODES = {1: ["linear"], 2: ["bilinear", "bicubic"], 3: ["trilinear"]}


def interpolate(r):
    count = r.int(1, 3)
    x = r.tensor(r.like([r.size(2), r.near(2), *(r.near(r.int(1, 9)) for _ in range(count))], 0.1), r.dtype(other=0.15))
    mode = r.pick("nearest", "nearest-exact", "area", *MODES[count] * 2, r.pick("linear", "cubic"))
    arguments = dict(x=x, mode=mode, align_corners=r.pick(*[None] * 5, True), antialias=r.chance(0.05))
    given = range(r.pick(1, count) + r.chance(0.03))
    if r.chance(0.4):
        return dict(arguments, size=[r.size(9) - r.chance(0.03) for _ in given])
    return dict(arguments, scale_factor=[r.pick(2, 3, 0.5, 1.5, 0.7, 1 / 3, 1.1, r.pick(0, -1.0, 2.0)) for _ in given])


def real_interpolate(x, **rest):
    return F.interpolate(x, **{key: v[0] if isinstance(v, list) and len(v) == 1 else v for key, v in rest.items()})


def shuffle(inverse, layout=None):
    def draw(r):
        n = r.int(1, 3)
        scales = (1, n, n) if inverse else (n * n, 1, 1)
        shape = [r.near(r.size(2) * scale) for scale in scales]
        shape = [2, *shape[1:], shape[0]] if layout else r.like([*r.shape(0, 2, 2), *shape], 0.1)
        return dict(x=r.tensor(shape, DType.I64, (0, 96), layout), r=r.near(n))

    return draw


def last(kernel):
    return lambda x, r: kernel(x.permute(0, 3, 1, 2), r).permute(0, 2, 3, 1)


ORACLES = [
    Oracle("interpolate", interpolate, real_interpolate, draws=200),
    Oracle("pixel_shuffle", shuffle(False), lambda x, r: F.pixel_shuffle(x, r), exact=True),
    Oracle("pixel_unshuffle", shuffle(True), lambda x, r: F.pixel_unshuffle(x, r), exact=True),
    Oracle("pixel_shuffle", shuffle(False, "nhwc"), last(F.pixel_shuffle), draws=30, exact=True),
]
test_against_kernel = compare_all(ORACLES)


def scaled_length(n, scale):
    return F.interpolate(torch.zeros(1, 1, n), scale_factor=scale).shape[-1]


@pytest.mark.parametrize("most", [400, None])
@pytest.mark.parametrize("scale", [0.7, 0.1, 0.29, 1 / 3, 2 / 3, 1.1, 1.15, 0.57, 2.3, 0.75, 2**0.5, 1 / 49])
def test_a_float_scale_rounds_as_in_pytorch(scale, most):
    graph = walked(lambda n: call("interpolate", x=Tensor([1, 1, n]), scale_factor=[scale]), n=(50, most))
    size = graph.paths[0].nodes[0].outputs[0].shape[-1]
    for n in range(50, 401):
        assert possible(graph, dict(n=n), size) == {scaled_length(n, scale)}


@pytest.mark.parametrize(("most", "exact"), [(50, True), (120, False)])
def test_a_scale_that_depends_on_a_dim(most, exact):
    def body(n, k):
        call("interpolate", x=Tensor([1, 1, n]), scale_factor=[Fraction((1, k))])

    graph = walked(body, n=(98, 150), k=(47, most))
    for point in (dict(n=n, k=k) for n in (98, 99, 100, 141, 147) for k in range(47, 51)):
        sizes = possible(graph, point, case_at(graph, point).nodes[0].outputs[0].shape[-1])
        assert scaled_length(point["n"], 1 / point["k"]) in sizes
        assert len(sizes) == (1 if exact or point["n"] % point["k"] else 2)


def scale_beyond_float64():
    size = data_symbol("a size", 2**41, 2**42)
    call("interpolate", x=Tensor([1, 1, size]), scale_factor=[0.7])


NEGATIVE = {"float-scale": scale_beyond_float64}
