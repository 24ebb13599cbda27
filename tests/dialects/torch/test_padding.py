from itertools import product

import pytest

from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Tensor
from tests.dialects.torch.harness import Oracle, call, compare_all, verdict_at, walked

torch = pytest.importorskip("torch")
F = torch.nn.functional


def padding(mode, least):
    def draw(r):
        count = r.pick(1, 1, 2, 2, 3, 0)
        rank = count + r.pick(1, 1, 2, 2, r.int(-1, 3))
        x = r.tensor(r.shape(rank, rank, 5), r.dtype(DType.I64, 0.1), (0, 96))
        pads = [r.pick(0, 1, r.int(least, 5)) for _ in range(2 * count + r.chance(0.03))]
        return dict(x=x, pad=pads, mode=mode, value=r.pick(None, 7, -2, 300) if r.chance(0.2) else None)

    return draw


def real_pad(x, pad, mode, value):
    y = F.pad(x, pad, mode, value)
    assert min(y.shape, default=0) >= 0  # With an empty batch, one kernel returns a negative size.
    return y


def pad_to_match(r):
    x = r.tensor(dtype=DType.I64)
    return dict(x=x, reference=r.tensor(r.like([r.size(6) for _ in x.shape])), axis=r.axis(len(x.shape)))


def real_pad_to_match(x, reference, axis):
    missing = list(x.shape)
    missing[axis] = reference.shape[axis] - x.shape[axis]
    assert x.ndim == reference.ndim
    return torch.cat([x, x.new_zeros(missing)], axis)


ORACLES = [
    *(
        Oracle("pad", padding(mode, -5), real_pad, draws=120, exact=True)
        for mode in ("constant", "reflect", "replicate")
    ),
    Oracle("pad", padding("circular", 0), real_pad),
    Oracle("pad", padding("circular", -5), real_pad, draws=120),
    Oracle("pad_to_match", pad_to_match, real_pad_to_match, exact=True),
]
test_against_kernel = compare_all(ORACLES)


@pytest.mark.parametrize("channels", [1, 2])
def test_circular_pads_that_also_crop(channels):
    def body(n, before, after):
        call("pad", x=Tensor([1, channels, n]), pad=[before, after], mode="circular")

    graph = walked(body, n=(0, 5), before=(-7, 6), after=(-7, 6))
    for n, before, after in product(range(6), range(-7, 7), range(-7, 7)):
        try:
            F.pad(torch.zeros(1, channels, n), [before, after], "circular")
            expected = "valid"
        except RuntimeError:
            expected = "invalid"
        assert verdict_at(graph, n=n, before=before, after=after)[0] == expected, (n, before, after)
