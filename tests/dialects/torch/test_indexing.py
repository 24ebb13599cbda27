import pytest

from shapez3.trace.dtypes import DType
from tests.dialects.torch.harness import Oracle, Skip, compare_all

torch = pytest.importorskip("torch")
F = torch.nn.functional
I64 = DType.I64


def item(r):
    def end():
        return r.pick(None, r.int(-6, 6), r.int(-2, 2))

    return r.pick(r.int(-3, 2), slice(None), slice(end(), end(), r.pick(None, None, 1, 2, 3, r.int(-1, 1))), None)


def index(r):
    x = r.tensor(r.shape(0, 4, 5), I64, (0, 50))
    items = [item(r) for _ in range(r.int(0, len(x.shape) + 1))]
    if r.chance(0.4):
        items.insert(r.int(0, len(items)), ...)
    return dict(x=x, items=tuple(items))


def indices(r, shape, size, least=0):
    return r.tensor(shape, r.dtype(I64, 0.15), (least - r.chance(0.1), size - r.chance(0.85)))


def take(r):
    x = r.tensor(r.shape(1, 3), I64, (0, 50))
    axis = r.axis(len(x.shape))
    size = x.shape[axis % len(x.shape)]
    return dict(x=x, indices=indices(r, r.shape(0, 2), size, -size), axis=axis)


def real_take(x, indices, axis):
    size = x.shape[axis]
    flat = indices.flatten()
    if flat.dtype not in (torch.int32, torch.int64) or (size == 0 and len(flat)):
        raise IndexError
    positions = torch.arange(size)[flat]
    return x.index_select(axis, positions).reshape((*x.shape[:axis], *indices.shape, *x.shape[axis:][1:]))


def embedding(r):
    table = r.tensor(r.like([r.size(), r.int(1, 3)]), r.dtype(I64))
    return dict(table=table, ids=indices(r, r.shape(), (table.shape or [1])[0]))


def gather(r):
    x = r.tensor(r.shape(), r.dtype(I64, 0.15), (0, 50))
    axis = r.axis(len(x.shape))
    size = x.shape[axis % len(x.shape)] if x.shape else 1
    return dict(x=x, axis=axis, index=indices(r, r.like([r.pick(n, n, min(n, 1)) for n in x.shape], 0.4), size))


def scatter(r):
    arguments = gather(r)
    source = r.tensor(r.like(arguments["index"].shape, 0.3), r.dtype(arguments["x"].dtype, 0.1))
    return dict(arguments, src=r.pick(source, source, 1, 300))


def on_usual_dtypes(kernel):
    def run(x, axis, index, **rest):
        # The kernels do not look at dtypes when there is nothing to move.
        usual = x.dtype == index.dtype == torch.int64
        if not index.numel() and not usual:
            raise Skip
        return kernel(x, axis, index, *rest.values())

    return run


def one_hot(r):
    return dict(x=r.tensor(dtype=r.dtype(I64, 0.1), values=(-r.chance(0.1), 3)), num_classes=r.int(-2, 6))


ORACLES = [
    Oracle("index", index, lambda x, items: x[items], draws=200, exact=True),
    Oracle("take", take, real_take, exact=True),
    Oracle("embedding", embedding, lambda table, ids: F.embedding(ids, table), exact=True),
    Oracle("gather", gather, on_usual_dtypes(torch.gather), draws=100),
    Oracle("scatter", scatter, on_usual_dtypes(torch.scatter), draws=100),
    Oracle("one_hot", one_hot, lambda x, num_classes: F.one_hot(x, num_classes), exact=True),
]
test_against_kernel = compare_all(ORACLES)
