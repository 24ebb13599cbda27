"""Indexing, reductions, products and linear algebra, in forms and at sizes that PyTorch's own samples leave out."""

import random
import warnings

import pytest

torch = pytest.importorskip("torch")

from torch.utils.flop_counter import FlopCounterMode  # noqa: E402

from shapez3.analysis.check import check  # noqa: E402
from shapez3.analysis.session import Session  # noqa: E402
from shapez3.trace.clock import Clock  # noqa: E402
from tests.dialects.aten.samples import Case, compare  # noqa: E402
from tests.programs import FunctionProgram  # noqa: E402


def case_of(call, operands, least=0, seed=None):
    """An operand is its sizes, a letter or a digit each, then `:` and its greatest value if it holds integers.

    It lies in memory row by row, or with a seed in a drawn order.
    """
    specs = [each.partition(":") for each in operands.split()]
    shapes = [[int(size) if size.isdigit() else size for size in sizes.strip("-")] for sizes, _, _ in specs]
    tensors = [
        torch.tensor([0, int(most)]) if most.isdigit() else torch.zeros(1, dtype=getattr(torch, most or "float32"))
        for _, _, most in specs
    ]
    names = "xyzw"[: len(specs)]
    function = eval(f"lambda {', '.join(names)}: {call}", globals() | {"F": torch.nn.functional, "L": torch.linalg})
    case, draw = Case(function, tensors, {}, random.Random(0)), random.Random(seed)
    case.shapes = dict(enumerate(shapes))
    case.orders = {
        n: list(range(len(each))) if seed is None else draw.sample(range(len(each)), len(each))
        for n, each in enumerate(shapes)
    }
    case.dims = {size: (least, 3) for shape in shapes for size in shape if isinstance(size, str)}
    return case


def put(x, index, value):
    x = x.clone()
    x[index] = value
    return x


EXACT = [
    ("x[y]", "ab3 2b:1"),
    ("x[:, y]", "3ab 22:1"),
    ("x[y, :, z]", "a32 b:1 21:1"),
    ("x[None, y, ..., 0]", "a3b 2:1"),
    ("x[:, y, z]", "2a33 b2:1 2:2"),
    ("x[y, 1:]", "ab -:1"),
    ("x[True, [0, -2]]", "ab"),
    ("x[:, y].sum(1)", "2ab a3:bool"),
    ("put(x, y, z)", "a3 b:1 11b3"),
    ("put(x, (slice(None), y), 2)", "2a b:bool"),
    ("put(x, (0, slice(1, None)), y)", "2a 1b"),
    ("x.index_select(1, y)", "ab 2:1"),
    ("x.index_add(1, y, z)", "ab 2:1 a2"),
    ("x.index_add(0, y, z)", "ab 2:1 2b"),
    ("x.index_add(1, y, z)", "ab2 2:1 a22"),
    ("x.index_copy(1, y, z)", "ab 2:1 a2"),
    ("x.index_fill(1, y, 1.0)", "ab 2:1"),
    ("x.index_reduce(1, y, z, 'amax')", "ab 2:1 a2"),
    ("x.scatter_add(1, y, z)", "ab 22:1 a2"),
    ("x.take(y)", "ab a:2"),
    ("x.put(y, z)", "a2 b:2 2"),
    ("x.take_along_dim(y, 1)", "ab 2a:2"),
    ("F.embedding(y, x, max_norm=1.0)", "ab b:1"),
    ("F.embedding_bag(y, x)", "a2 2b:1"),
    ("torch.searchsorted(x, y)", "ab 2a"),
    ("x.bincount(minlength=3)", "a:2"),
    ("x.histc(4)", "ab"),
    ("x.multinomial(1)", "ab"),
    ("x.multinomial(2, True)", "ab"),
    ("(x.mode(1), x.median(), x.kthvalue(2, 1), x.cummax(0))", "ab"),
    ("(x.median(0), x.sort(1), x.topk(2, 1))", "ab2"),
    ("x.logsumexp(())", "ab"),
    ("x.index_reduce(0, y, z, 'prod')", "a:bool 2:0 2:bool"),
    ("x.trace()", "ab:bfloat16"),
    ("x.aminmax(dim=1)", "ab"),
    ("x.quantile(0.5, 1)", "ab"),
    ("x.norm(float('inf'), 1)", "ab"),
    ("x.norm(-1)", "ab"),
    ("x.renorm(2, 0, 1)", "ab2"),
    ("x.diff(2, prepend=y)", "ab 2b"),
    ("torch.einsum('bhqd,bhkd->bhqk', x, y)", "a2b3 a2c3"),
    ("torch.einsum('bhqk,bkhd->bqhd', x, y)", "a2bc ac23"),
    ("torch.einsum('bhwc,hkc->bhwk', x, y)", "ab23 bc3"),
    ("torch.einsum('bij,bjk->bki', x, y)", "ab2 a2c"),
    ("torch.einsum('ij,bjk->kbi', x, y)", "a2 b2c"),
    ("torch.einsum('ij,bjk->bki', x, y)", "a2 c2b"),
    ("torch.einsum('i,j->ji', x, y)", "a b"),
    ("torch.einsum('...ij->j...i', x)", "ab2"),
    ("torch.einsum('ij,jk->ii', x, y)", "ab b2"),
    ("torch.tensordot(x, y, ([0], [1]))", "a2 3b"),
    ("x @ y", "a2 b23"),
    ("F.linear(x, y, z)", "2ab 3b c"),
    ("F.linear(x, y, z)", "a3 33 b3"),
    ("x.baddbmm(y, z)", "c2 a23 b32"),
    ("x.addbmm(y, z)", "c2 a23 b32"),
    ("torch.cdist(x, y)", "a2b 3c"),
    ("torch._grouped_mm(x.repeat(1, 4), y.repeat(1, 4, 1), z.int())", "ab 2b4 c:3"),
    ("torch._grouped_mm(x, y.mT, z.int())", "a4 b44 2:3"),
    ("torch.einsum('bi,jb->bij', x, y)", "ab ca"),
    ("torch.fft.rfft2(x, (2, 3))", "abc"),
    ("torch.fft.irfft2(x)", "abc:complex64"),
    ("torch.fft.hfftn(x, dim=(0, 2))", "abc:complex64"),
    ("torch.fft.fftshift(x)", "ab"),
    ("torch.istft(x, 4, 2)", "abc:complex64"),
    ("torch.istft(x, 3, 1, length=5, center=False)", "ab:complex64"),
    ("x.stft(2, 1, return_complex=False, center=False)", "ab"),
    *((f"L.matrix_norm(x, {order})", "cab") for order in ("1", "-1", "2", "-2", "'nuc'", "torch.inf", "-torch.inf")),
    ("L.cond(x)", "cab"),
    ("L.cond(x, 1)", "cab"),
    ("L.solve(x, y)", "abb cb"),
    ("L.lu_solve(*L.lu_factor(x), y)", "ab c2"),
    ("torch.lu_unpack(*L.lu_factor(x))", "2ab"),
    ("L.matrix_power(x, -2)", "2ab"),
    ("torch.svd(x, compute_uv=False)", "2ab"),
    ("torch.cov(x)", "ab"),
]


@pytest.mark.parametrize(("call", "operands"), EXACT)
def test_agrees_with_the_kernel(call, operands):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        assert compare(case_of(call, operands)) == ("exact", "")
        drawn = compare(case_of(call, operands, least=1, seed=call))
    assert drawn.mark != "wrong", drawn.detail


def routed(ids, rows):
    """As a mixture of experts sorts its tokens by expert, and puts them back."""
    experts, order = ids.sort()
    back = torch.empty_like(order)
    back[order] = torch.arange(order.shape[0])
    pieces = rows[order].split(experts.bincount(minlength=4).tolist())
    return torch.cat([piece * 2 for piece in pieces])[back]


def zeroed_above(ids, most):
    ids[ids > most] = 0
    return ids


def written_through_copy(ids, rows):
    """What a tensor of indices picks is a copy, so the write leaves the ids alone."""
    ids[:, rows].fill_(9)
    return ids


ELEMENTS = [
    ("x[written_through_copy(y * 1, z)]", "4 a2:3 2:1", "proved"),
    ("routed(x, y)", "a:3 a2", "proved"),
    ("x[x > 0].view((x > 0).sum().item())", "ab", "proved"),
    ("x[y].view(y.count_nonzero().item())", "a a:bool", "proved"),
    ("x[y].max() if y.any() else x", "a a:bool", "proved"),
    ("x[y].max()", "a a:bool", "refuted"),
    ("x[y] + x if y.all() else x", "a a:bool", "proved"),
    ("x.masked_scatter(y, z)", "a a:bool a", "proved"),
    ("x.masked_scatter(y, z)", "a a:bool 2", "refuted"),
    ("x[y.sort().values.gather(0, z.argsort())]", "4 a:3 a", "proved"),
    ("x[torch.empty_like(y).scatter_(1, z.argsort(1), y)]", "4 ab:3 ab", "proved"),
    ("x[torch.empty_like(y).scatter_(0, y * 0, y)]", "4 a:3", "unknown"),
    ("x[torch.zeros(2).long().scatter_add(0, y, torch.ones_like(y))]", "4 a:1", "proved"),
    ("x[torch.zeros(2).long().scatter_add(0, y, torch.ones_like(y))]", "3 a:1", "unknown"),
    ("x[zeroed_above(y * 1, 1)]", "2 a:3", "proved"),
    ("x[zeroed_above(y * 1, 2)]", "2 a:3", "refuted"),
    ("x[y.histc(2).long()]", "4 a", "proved"),
    ("x[torch.bucketize(y, z)]", "4 a 3", "proved"),
    ("x[torch.bucketize(y, z)]", "3 a 3", "unknown"),
    ("x[y.topk(1).indices]", "2 a", "refuted"),
    ("x if torch.equal(y, y + 0) else x[9]", "2 a:3", "proved"),
    ("x if torch.equal(y, y.flip(0)) else x[9]", "2 a:3", "unknown"),
]


@pytest.mark.parametrize(("call", "operands", "verdict"), ELEMENTS)
def test_elements_are_followed(call, operands, verdict):
    case = case_of(call, operands, least=1)
    assert check(FunctionProgram(case.walk, **case.dims), 20).verdict == verdict


@pytest.mark.parametrize(
    ("call", "operands"),
    [
        ("F.linear(x, y, z)", "234 54 5"),
        ("x.addmm(y, z)", "5 34 45"),
        ("x.baddbmm(y, z)", "5 234 245"),
        ("x @ y", "2134 345"),
        ("torch.einsum('bhqd,bhkd->bhqk', x, y)", "2345 2365"),
        ("torch.tensordot(x, y)", "234 345"),
    ],
)
def test_flops_are_those_that_pytorch_counts(call, operands):
    case = case_of(call, operands)
    with FlopCounterMode(display=False) as counter:
        case.call(**{f"x{n}": torch.ones(shape) for n, shape in case.shapes.items()})
    (path,) = Session(FunctionProgram(case.walk), Clock()).graph.paths
    assert sum(node.flops() for node in path.nodes) == counter.get_total_flops() > 0
