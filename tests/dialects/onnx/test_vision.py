import pytest

from tests.dialects.onnx.oracle import Input, agree_op, mixed, np


def test_depth_and_space():
    mixed(agree_op("DepthToSpace", ["n", "c", "h", 1], blocksize=2, mode="CRD", dims={"n": (0, 1), "c": (0, 8)}))
    mixed(agree_op("SpaceToDepth", [1, "c", "h", "w"], blocksize=2, dims={"c": (0, 1)}, opset=7))
    agree_op("DepthToSpace", [4, 2, "w"], blocksize=2, valid=False)


def test_center_crop_pad():
    agree_op("CenterCropPad", ["h", "w", 3], np.array([2, 1]), axes=[-2, 0])
    agree_op("CenterCropPad", ["h", "w"], np.array([2]), valid=False)


@pytest.mark.parametrize("opset", [16, 20])
def test_grid_sample(opset):
    dims = {"n": (0, 2), "h": (0, 1), "v": (0, 2), "p": (1, 3)}
    mixed(agree_op("GridSample", ["n", 2, "h", 2], [1, "v", 3, "p"], opset=opset, dims=dims))


def test_affine_grid():
    mixed(agree_op("AffineGrid", ["n", "r", "c"], np.array([2, 1, 3, 4]), dims={"n": (1, 2), "r": (2, 3), "c": (3, 4)}))
    agree_op("AffineGrid", [1, 3, 4], np.array([1, 1, 2, 3, 4]))


def test_regions():
    indices, dims = Input(["m"], "int64", (0, 1)), {"n": (0, 2), "r": (0, 2), "m": (0, 2), "c": (4, 5)}
    mixed(agree_op("RoiAlign", ["n", 2, 3, 3], ["r", "c"], indices, output_height=2, dims=dims))
    agree_op("RoiAlign", [1, "c", "h", 3], [1, 4], np.array([0]))
    mixed(agree_op("MaxRoiPool", ["n", 2, 3, 3], ["r", "c"], pooled_shape=[2, 1], dims={"c": (4, 5)}))


@pytest.mark.parametrize("rest", [(), (np.array([2]),), (np.int64(2), np.float32(0.5), np.float32(0.5))])
def test_non_max_suppression(rest):
    dims = {"n": (0, 2), "k": (0, 2), "c": (0, 2), "p": (3, 4)}
    mixed(agree_op("NonMaxSuppression", ["n", "b", "p"], [1, "c", "k"], *rest, dims=dims))


def test_an_overlap_is_a_fraction():
    agree_op("NonMaxSuppression", [1, 2, 4], [1, 1, 2], np.int64(2), np.float32(1.5), valid=False)
