import pytest

from tests.dialects.onnx.oracle import agree_op, mixed


@pytest.mark.parametrize("op", ["RandomNormal", "RandomUniform"])
def test_random_tensors(op):
    agree_op(op, shape=[2, 0, 3], dtype=11)
    agree_op(op, shape=[-1], valid=False)
    agree_op(f"{op}Like", ["a", 2])
    agree_op(f"{op}Like", ["a"], dtype=11)


def test_draws():
    agree_op("Bernoulli", ["a", 2], dtype=9)
    mixed(agree_op("Multinomial", ["n", "c"], sample_size=2))


def test_eye_like():
    agree_op("EyeLike", ["a", "b"], k=1, dtype=7)
    agree_op("EyeLike", ["a"], valid=False)
