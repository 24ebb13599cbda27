import pytest

from shapez3.dialects.registry import all_ops
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Tensor
from tests.dialects.torch.harness import Oracle, compare_all, verdict_at, walked

torch = pytest.importorskip("torch")


def numbered(r, shape, mixed=0):
    return r.tensor(shape, r.dtype(DType.I64, mixed), (0, 96))


def concat(r):
    shape = r.shape()
    axis = r.axis(len(shape))
    shapes = [[r.size() if axis in (n, n - len(shape)) else size for n, size in enumerate(shape)] for _ in range(3)]
    parts = [numbered(r, [0] if r.chance(0.1) else r.like(each, 0.1), 0.15) for each in shapes]
    return dict(tensors=parts[: r.int(1, 3)], axis=axis)


def stack(r):
    shape = r.shape()
    return dict(tensors=[numbered(r, r.like(shape), 0.15) for _ in range(r.int(1, 3))], axis=r.axis(len(shape) + 1))


def along(**others):
    def draw(r):
        x = numbered(r, r.shape(0, 2, 7))
        return dict(x=x, axis=r.axis(len(x.shape)), **{name: r.int(*limits) for name, limits in others.items()})

    return draw


def split(r):
    sizes = [r.int(0, 3) - r.chance(0.05) for _ in range(r.int(1, 3))]
    x = numbered(r, [r.size(), r.near(max(sum(sizes), 0), 0.2)])
    return dict(x=x, sizes=r.pick(sizes, r.int(-1, 4)), axis=r.pick(-1, 1, r.axis(2)))


def narrow(x, axis, start, length):
    return x.narrow(axis, start, length)


ORACLES = [
    Oracle("concat", concat, lambda tensors, axis: torch.cat(tensors, axis), draws=100, exact=True),
    Oracle("stack", stack, lambda tensors, axis: torch.stack(tensors, axis), exact=True),
    Oracle("split", split, lambda x, sizes, axis: x.split(sizes, axis), exact=True, undecided=True),
    Oracle("chunk", along(n=(0, 5)), lambda x, n, axis: x.chunk(n, axis), exact=True, undecided=True),
    Oracle("unbind", along(), lambda x, axis: x.unbind(axis), exact=True),
    Oracle("narrow", along(start=(-4, 3), length=(-1, 3)), narrow, draws=100, exact=True),
]
test_against_kernel = compare_all(ORACLES)


def chunk_into(names, size):
    return all_ops()["chunk"].apply("pieces", None, dict(x=Tensor([size]), n=names), wanted=names)


NEGATIVE = {"pieces": lambda: chunk_into(4, 5)}


@pytest.mark.parametrize("names", [2, 3, 4, 20])
def test_chunk_fails_where_it_gives_fewer_pieces_than_names(names):
    graph = walked(lambda n: chunk_into(names, n), n=(0, 60))
    for n in range(61):
        assert (verdict_at(graph, n=n)[0] == "valid") == (len(torch.zeros(n).chunk(names)) == names)
