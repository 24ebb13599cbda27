import pytest

from shapez3.dialects.promotion import FLOAT8
from shapez3.trace.dtypes import DType
from tests.dialects.torch.drawing import any_tensor, floats, idle, perhaps, tolerating
from tests.dialects.torch.harness import Oracle, compare_all, in_numpy

torch = pytest.importorskip("torch")
numpy = pytest.importorskip("numpy", minversion="2")

EQUATIONS = [
    "ij,jk->ik", "bij,bjk->bik", "...ij,...jk->...ik", "i...,i...->...", "...i,...i->", "ii->i", "ii", "ij->", "ji",
    "i,j", "bA,ab", "ij,jk,kl->il", "a...b,b...", "ij,ij->ij", ",i->i", "iij,j->i", "i j -> j i", "ij->k", "ij->ii",
    "i..j", "i1", "ij->...j", "...i...",
]  # fmt: skip


def operands(r, *shapes, mixed=0.05):
    dtype = r.dtype(DType.F32, 0.3)
    return [floats(r, r.like(shape, 0.1), dtype, mixed) for shape in shapes]


def matmul(mixed):
    def draw(r):
        batch, m, k, n = r.shape(0, 2), r.size(), r.size(), r.size()
        left, right = [*r.stretchable(batch), m, k], [*r.stretchable(batch), k, n]
        a, b = operands(r, [k] if r.chance(0.2) else left, [k] if r.chance(0.2) else right, mixed=mixed)
        return dict(a=a, b=b)

    return draw


def batched_f8(code, arguments):
    """PyTorch has no batched product of f8, but folds some batches into a plain one."""
    return idle(code, arguments) or (code == "dtype" and arguments["a"].dtype in FLOAT8)


def matrices(batch_rank):
    def draw(r):
        batch, k = r.shape(batch_rank, batch_rank), r.size()
        return dict(zip("ab", operands(r, [*batch, r.size(), k], [*batch, k, r.size()])))

    return draw


def sparse_matmul(a, b):
    assert a.ndim == b.ndim == 2
    return torch.sparse.mm(a.to_sparse(), b)


def linear(r):
    batch, takes, gives, layout = r.shape(0, 2), r.size(), r.size(), r.pick("out_in", "in_out")
    x, w, b = operands(r, [*batch, takes], [gives, takes] if layout == "out_in" else [takes, gives], [gives])
    return dict(x=x, w=w, b=perhaps(r, b), weight_layout=layout)


def real_linear(x, w, b, weight_layout):
    return torch.nn.functional.linear(x, w if weight_layout == "out_in" else w.t().contiguous(), b)


def own_linear(x, out, bias):
    return torch.nn.Linear(x.shape[-1], out, bias)(x)


def gemm(r):
    m, k, n, trans_a, trans_b = r.size(), r.size(), r.size(), r.chance(), r.chance()
    a, b, c = operands(r, [k, m] if trans_a else [m, k], [n, k] if trans_b else [k, n], r.stretchable([m, n]))
    return dict(a=a, b=b, c=perhaps(r, c), trans_a=trans_a, trans_b=trans_b)


def real_gemm(a, b, c, trans_a, trans_b):
    a, b = a.t() if trans_a else a, b.t() if trans_b else b
    return a.mm(b) if c is None else c.addmm(a, b)


def einsum(r):
    equation, batch = r.choice(EQUATIONS), r.shape(0, 2)
    sizes = {letter: r.size() for letter in equation}
    shapes = []
    for term in equation.replace(" ", "").split("->")[0].split(","):
        before, dots, after = term.partition("...")
        lettered = [[1 if r.chance(0.1) else sizes[letter] for letter in part] for part in (before, after)]
        shapes.append([*lettered[0], *(r.stretchable(batch) if dots else []), *lettered[1]])
    return dict(equation=equation, operands=operands(r, *shapes, *[[2]] * r.chance(0.03)))


ORACLES = [
    Oracle("matmul", matmul(0.05), lambda a, b: a @ b, draws=150, stricter=batched_f8),
    Oracle("matmul", matmul(1), in_numpy(numpy.matmul), promotion="numpy"),
    Oracle("bmm", matrices(1), lambda a, b: a.bmm(b)),
    Oracle("sparse_matmul", matrices(0), sparse_matmul),
    Oracle("outer", lambda r: {name: any_tensor(r, r.like([r.size()])) for name in "ab"}, lambda a, b: a.outer(b)),
    Oracle("linear", linear, real_linear, draws=120),
    Oracle("linear", lambda r: dict(x=r.tensor(), out=r.int(-1, 4), bias=r.chance()), own_linear, draws=30),
    Oracle("gemm", gemm, real_gemm),
    Oracle("einsum", einsum, lambda equation, operands: torch.einsum(equation, *operands), draws=200, undecided=True),
]
ORACLES = tolerating(idle, ORACLES)
test_against_kernel = compare_all(ORACLES)
