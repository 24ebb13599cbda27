import pytest

from shapez3.graph.dtypes import DType
from tests.ops.harness import Oracle, compare_all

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
    return F.pad(x, pad, mode, value)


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
