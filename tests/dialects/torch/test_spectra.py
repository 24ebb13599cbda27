import pytest

from tests.dialects.torch.drawing import any_tensor, floats, idle, perhaps, tolerating
from tests.dialects.torch.harness import Oracle, compare_all

torch = pytest.importorskip("torch")


def diagonal(extra):
    def draw(r):
        x = any_tensor(r)
        rank = len(x.shape) + extra
        return dict(x=x, offset=r.int(-3, 3), dim1=r.axis(rank), dim2=r.axis(rank))

    return draw


def transform(r):
    x = floats(r, other=0.4)
    return dict(x=x, n=perhaps(r, r.int(-1, 6), 0.4), axis=r.axis(len(x.shape)))


def stft(r):
    n_fft = r.int(0, 8)
    length = perhaps(r, r.int(0, n_fft + 1), 0.3)
    return dict(
        x=floats(r, r.like([*r.shape(0, 1), r.size(14)], 0.1), other=0.2),
        n_fft=n_fft,
        hop_length=perhaps(r, r.int(0, 4), 0.7),
        win_length=length,
        window=perhaps(r, floats(r, r.like([n_fft if length is None else length]), other=0.2), 0.4),
        center=r.chance(0.7),
        pad_mode=r.pick("reflect", "reflect", "constant", "replicate", "circular"),
        onesided=r.pick(None, None, True, False),
        return_complex=r.chance(0.8),
    )


ORACLES = [
    Oracle(
        "svd",
        lambda r: dict(x=floats(r, r.shape(1, 3), other=0.4), full_matrices=r.chance()),
        lambda x, full_matrices: tuple(torch.linalg.svd(x, full_matrices)),
    ),
    Oracle("diagonal", diagonal(0), lambda x, **others: x.diagonal(**others), exact=True, draws=100),
    Oracle("diag_embed", diagonal(1), lambda x, **others: x.diag_embed(**others), exact=True, draws=100),
    *(
        Oracle(name, transform, lambda x, n, axis, name=name: getattr(torch.fft, name)(x, n, axis))
        for name in ("fft", "ifft", "rfft", "irfft")
    ),
    Oracle("stft", stft, lambda x, **others: torch.stft(x, **others), draws=200),
]
ORACLES = tolerating(idle, ORACLES)
test_against_kernel = compare_all(ORACLES)
