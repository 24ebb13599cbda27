"""FLOPs, against PyTorch's counter and against figures worked out by hand."""

import pytest

from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Tensor
from tests.dialects.torch.harness import call, walked


def T(*shape, dtype=DType.F32):
    return Tensor(shape, dtype)


def nodes_of(op, **arguments):
    (case,) = walked(lambda: call(op, **arguments)).paths
    assert case.complete
    return case.nodes


def flops(op, **arguments):
    return nodes_of(op, **arguments)[-1].flops()


def counted(function, *shapes):
    torch = pytest.importorskip("torch")
    from torch.nn.attention import SDPBackend, sdpa_kernel
    from torch.utils.flop_counter import FlopCounterMode

    # The counter has no formula for the CPU's fused attention.
    with sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
        function(torch, torch.nn.functional, *map(torch.zeros, shapes))
    return counter.get_total_flops()


@pytest.mark.parametrize(
    ("a", "b"), [((2, 3), (3, 4)), ((5, 2, 3), (3, 4)), ((7, 1, 2, 3), (5, 3, 4)), ((3,), (3, 4)), ((2, 3), (5, 3, 4))]
)
def test_matmul(a, b):
    assert flops("matmul", a=T(*a), b=T(*b)) == counted(lambda torch, F, a, b: a @ b, a, b)


def test_linear_adds_its_bias():
    plain = counted(lambda torch, F, x, w: F.linear(x, w), (5, 2, 3), (4, 3))
    assert flops("linear", x=T(5, 2, 3), w=T(4, 3)) == flops("linear", x=T(5, 2, 3), out=4, bias=False) == plain
    assert flops("linear", x=T(5, 2, 3), w=T(4, 3), b=T(4)) == flops("linear", x=T(5, 2, 3), out=4) == plain + 40


@pytest.mark.parametrize(
    ("equation", "shapes"),
    [
        ("bij,bjk->bik", [(5, 2, 3), (5, 3, 4)]),
        ("...i,ij", [(5, 2, 3), (3, 4)]),
        ("ij,jk,kl", [(2, 3), (3, 4), (4, 5)]),
    ],
)
def test_einsum(equation, shapes):
    expected = counted(lambda torch, F, *operands: torch.ops.aten.einsum(equation, operands), *shapes)
    assert flops("einsum", equation=equation, operands=[T(*shape) for shape in shapes]) == expected


@pytest.mark.parametrize("op", ["conv2d", "conv_transpose2d"])
@pytest.mark.parametrize("groups", [1, 2])
def test_convolution(op, groups):
    x, w = (2, 4, 9, 8), (6, 4 // groups, 3, 2) if op == "conv2d" else (4, 3, 3, 2)
    expected = counted(lambda torch, F, x, w: getattr(F, op)(x, w, stride=2, padding=1, groups=groups), x, w)
    assert flops(op, x=T(*x), w=T(*w), stride=[2], padding=[1], groups=groups) == expected


@pytest.mark.parametrize("shared", [4, 2, 1])
def test_attention(shared):
    q, k, v = (2, 4, 5, 8), (2, shared, 6, 8), (2, shared, 6, 3)
    expected = counted(lambda torch, F, *qkv: F.scaled_dot_product_attention(*qkv, enable_gqa=True), q, k, v)
    assert flops("grouped_query_attention", q=T(*q), k=T(*k), v=T(*v)) == expected
    assert flops("attention", q=T(*q), k=T(2, 4, 6, 8), v=T(2, 4, 6, 3)) == expected
    joined = dict(q=T(2, 5, 32), k=T(2, 6, 8 * shared), v=T(2, 6, 3 * shared))
    assert flops("multi_head_attention", **joined, heads=4, kv_heads=shared) == expected
    assert flops("grad_attention", grad=T(2, 4, 5, 3), q=T(*q), k=T(*k), v=T(*v), enable_gqa=True) == 2 * expected


@pytest.mark.parametrize(
    ("op", "arguments", "expected"),
    [
        ("matmul", dict(a=T(2, 3), b=T(3, 4)), 48),
        ("conv2d", dict(x=T(1, 3, 28, 28), w=T(16, 3, 3, 3), stride=[2], padding=[1]), 169_344),
        ("gemm", dict(a=T(3, 2), b=T(3, 4), c=T(4), trans_a=True), 48 + 8),
        ("rnn_cell", dict(x=T(2, 3), h=T(2, 5)), 2 * 2 * 8 * 5),
        ("gru_cell", dict(x=T(2, 3), h=T(2, 5)), 6 * 2 * 8 * 5),
        ("lstm_cell", dict(x=T(2, 3), h=T(2, 5), c=T(2, 5)), 8 * 2 * 8 * 5),
        ("add", dict(a=T(2, 1), b=T(3)), 6),
        ("sum", dict(x=T(2, 3), axis=[1]), 6),
        ("softmax", dict(x=T(2, 3)), 30),
        ("batch_norm", dict(x=T(2, 3)), 30),
        ("layer_norm", dict(x=T(2, 3)), 42),
        ("gelu", dict(x=T(2, 3)), 48),
        ("fft", dict(x=T(2, 9)), 5 * 18 * 4),
        ("rfft", dict(x=T(2, 8)), 5 * 16 * 3),
        ("irfft", dict(x=T(2, 5)), 5 * 16 * 3),
    ],
)
def test_figures(op, arguments, expected):
    assert flops(op, **arguments) == expected


@pytest.mark.parametrize(
    ("op", "arguments", "shapes"),
    [
        ("linear", dict(x=T(2, 3), out=4), [(4, 3), (4,)]),
        ("layer_norm", dict(x=T(2, 3), affine=True), [(3,), (3,)]),
        ("rms_norm", dict(x=T(2, 3), affine=True), [(3,)]),
        ("group_norm", dict(x=T(2, 4, 5), groups=2, affine=True), [(4,), (4,)]),
        ("gru_cell", dict(x=T(2, 3), h=T(2, 5)), [(15, 3), (15,), (15, 5), (15,)]),
        ("rnn_cell", dict(x=T(2, 3), h=T(2, 5), bias=False), [(5, 3), (5, 5)]),
    ],
)
def test_own_weights_are_parameters(op, arguments, shapes):
    assert [node.outputs[0].shape for node in nodes_of(op, **arguments) if node.op == "param"] == shapes
