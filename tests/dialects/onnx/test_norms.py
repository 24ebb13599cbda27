import pytest

from tests.dialects.onnx.oracle import Departure, agree_op, mixed, np

SMALL = dict.fromkeys("abc", (0, 2))


@pytest.mark.parametrize("op", ["Softmax", "LogSoftmax", "Hardmax"])
@pytest.mark.parametrize("opset", [11, 13])
def test_softmax(op, opset):
    agree_op(op, ["a", "b"], opset=opset)
    agree_op(op, ["a"], opset=opset, valid=opset >= 13)
    agree_op(op, ["a", 2], axis=-3, opset=opset, valid=False)


@pytest.mark.parametrize("opset", [7, 9, 14, 15])
def test_batch_normalization(opset):
    mixed(agree_op("BatchNormalization", ["a", "b", "c"], ["b"], [2], ["b"], ["b"], opset=opset, dims=SMALL))


def test_batch_normalization_forms():
    mixed(agree_op("BatchNormalization", ["a"], *[["b"]] * 4))
    mixed(agree_op("BatchNormalization", [2, "a", "b"], *[[2, 2]] * 4, spatial=0, opset=7))
    mixed(agree_op("BatchNormalization", ["a", "b", 2], *[[2]] * 4, training_mode=1, outputs=3))
    agree_op("BatchNormalization", ["a", 2], *[[2]] * 4, training_mode=1, valid=False)


def test_instance_and_group_normalization():
    mixed(agree_op("InstanceNormalization", ["a", "b", "c"], [2], ["b"], dims=SMALL))
    agree_op("InstanceNormalization", ["a", 2], [2], [2], valid=False)
    dims = {"a": (0, 2), "b": (0, 4), "c": (1, 4)}
    departs = [Departure("one scale for all channels", lambda c, **_: c == 1)]
    mixed(agree_op("GroupNormalization", ["a", "b", 2], ["c"], ["c"], num_groups=2, dims=dims, departs=departs))


@pytest.mark.parametrize("axis", [-1, 1])
@pytest.mark.parametrize("scale", [["s"], [2, "s"], ["s", 1, 2]])
def test_layer_normalization(axis, scale):
    mixed(agree_op("LayerNormalization", ["a", "b", "c"], scale, scale, axis=axis, outputs=3, dims=SMALL))


def test_rms_normalization():
    mixed(agree_op("RMSNormalization", ["a", "b"], ["c"], opset=23))
    mixed(agree_op("SimplifiedLayerNormalization", ["a", "b"], ["c"], opset=14, outputs=2))


def test_other_norms():
    agree_op("LpNormalization", ["a", "b"], axis=0)
    agree_op("LpNormalization", ["a", 2], axis=2, valid=False)
    agree_op("MeanVarianceNormalization", ["a", "b", 2, "c"], dims=SMALL)
    departs = [Departure("an axis that the input lacks", lambda a: True)]
    agree_op("MeanVarianceNormalization", ["a", 2], valid=False, departs=departs)
    agree_op("LRN", ["a", "b", "c", 2], size=3, dims=SMALL)


def test_dropout():
    agree_op("Dropout", ["a", "b"], opset=7, ratio=0.3)
    agree_op("Dropout", ["a", "b"], opset=10, outputs=2)
    agree_op("Dropout", ["a"], np.float32(0.5), np.bool_(True), outputs=2)
    agree_op("Dropout", ["a"], ["b"], valid=False)
