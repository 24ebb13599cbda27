import pytest

from tests.dialects.onnx.oracle import Departure, Input, agree_op, mixed, np

LOSSES = ["NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss"]


@pytest.mark.parametrize("op", LOSSES)
@pytest.mark.parametrize("reduction", ["none", "mean"])
def test_shapes_and_classes(op, reduction):
    dims = {"n": (1, 3), "c": (1, 3), "w": (2, 3)}
    departs = [Departure("a target smaller than the input", lambda n, c, w: n > 2 or w != c)]
    mixed(
        agree_op(
            op, ["n", "c", 2], Input([2, 2], "int64", (0, 1)), ["w"], reduction=reduction, dims=dims, departs=departs
        )
    )


@pytest.mark.parametrize("op", LOSSES)
def test_an_ignored_label_need_not_be_a_class(op):
    verdicts = agree_op(op, [3, "c"], np.array([0, -100, 1]), ignore_index=-100)
    assert [verdicts[(classes,)] for classes in (1, 2)] == ["invalid", "valid"]


def test_log_probabilities():
    agree_op("SoftmaxCrossEntropyLoss", ["n", 3], Input(["n"], "int64", (0, 2)), outputs=2)
