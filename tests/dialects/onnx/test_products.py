import pytest

from tests.dialects.onnx.oracle import Departure, Input, agree_op, mixed, np

SMALL = dict.fromkeys("abcd", (0, 2))
U8 = np.uint8(1)
SCALE = np.float32(0.5)


@pytest.mark.parametrize(
    ("left", "right"),
    [
        (["a", "b"], ["c", "d"]),
        (["a", 2, "b"], ["c", "d", 3]),
        (["a", "b"], ["c", "d", 2]),
        (["a", "d", "b"], ["c"]),
        (["a"], ["b", "c", "d"]),
    ],
)
def test_matmul(left, right):
    mixed(agree_op("MatMul", left, right, dims=SMALL))


def test_matmul_of_vectors_scalars_and_mixed_types():
    mixed(agree_op("MatMul", ["a"], ["b"]))
    agree_op("MatMul", [], ["b"], valid=False)
    agree_op("MatMul", [2], Input([2], "int64"), valid=False)


@pytest.mark.parametrize("flags", [{}, {"transA": 1}, {"transB": 1}])
@pytest.mark.parametrize("addend", [["d"], ["d", 1], None])
def test_gemm(flags, addend):
    mixed(agree_op("Gemm", ["a", "b"], ["c", 2], addend, **flags, dims=dict.fromkeys("abc", (0, 2))))


@pytest.mark.parametrize(
    ("equation", "shapes"),
    [
        ("ij,jk->ik", [["a", "b"], ["c", "d"]]),
        ("...ij,...jk", [["a", 2, "b"], ["c", "d", 2]]),
        ("ii->i", [["a", "b"]]),
        ("bi, bj, b -> ji", [["a", 2], ["b", 3], ["c"]]),
    ],
)
def test_einsum(equation, shapes):
    mixed(agree_op("Einsum", *shapes, equation=equation))


@pytest.mark.parametrize("equation", ["ijk,jk", "ij,jk->l", "ij", "...j,...jk->...k", "i1,jk"])
def test_einsum_refuses(equation):
    agree_op("Einsum", [2, 2], [2, 2, 2, 2] if "..." in equation else [2, 2], equation=equation, valid=False)


def bytes_of(*shape):
    return Input(list(shape), "uint8")


def test_quantized_products():
    mixed(agree_op("MatMulInteger", bytes_of(2, "a"), bytes_of(2, "b"), U8, bytes_of("c"), dims={"b": (1, 3)}))
    mixed(agree_op("MatMulInteger", bytes_of(2, 2), bytes_of(2, 2, 3), None, bytes_of("a", "b", "c")))
    inputs = bytes_of(2, "a"), SCALE, U8, bytes_of(2, 3), ["b"], bytes_of("c"), SCALE, U8
    departs = [Departure("a scale and a zero point of different shapes", lambda a, b, c: b != c)]
    mixed(agree_op("QLinearMatMul", *inputs, departs=departs))


def test_determinant():
    mixed(agree_op("Det", ["a", "b", "c"]))
    agree_op("Det", ["a"], valid=False)
