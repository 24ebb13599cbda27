import pytest

from tests.dialects.onnx.oracle import Departure, agree, agree_op, mixed, node, np


def floats(*items):
    return np.array(items, "float32")


@pytest.mark.parametrize("scale", [2, 0.5, 0.7, 1 / 3, 1.1])
def test_scales_round_in_float32(scale):
    agree_op("Resize", [1, "w"], None, floats(1, scale), dims={"w": (0, 100)})


def test_the_forms_of_each_opset():
    x, scales = [1, 1, "h", "w"], floats(1, 1, 2, 1.5)
    agree_op("Upsample", x, scales=scales.tolist(), opset=7)
    agree_op("Upsample", x, scales, opset=9)
    agree_op("Upsample", x, floats(1, 1, 0.5, 1), opset=9, valid=False)
    agree_op("Resize", x, scales, opset=10, mode="linear")
    agree_op("Resize", x, floats(), scales, opset=11)
    mixed(agree_op("Resize", x, floats(), floats(), np.array([1, 1, 4, 5]), opset=11))
    agree_op("Resize", x, None, floats(3, 2), axes=[-1, 2], opset=18)


def test_bad_scales_and_sizes():
    agree_op("Resize", [1, "w"], None, floats(1, 0), valid=False)
    agree_op("Resize", [1, "w"], None, floats(2), valid=False)
    agree_op("Resize", [1, "w"], None, floats(1, 2), np.array([1, 2]), valid=False)
    agree_op("Resize", [1, "w"], None, None, np.array([1, -2]), valid=False)
    agree_op("Resize", [1, "w"], valid=False)


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
def test_sizes_from_another_tensor(mode):
    nodes = [node("Shape", "like", "s"), node("Resize", "x _ _ s", "y", mode=mode)]
    dims = {"n": (0, 2), "c": (1, 2), "h": (0, 2), "v": (0, 2), "w": (2, 3)}
    mixed(agree(nodes, {"x": ["n", "c", "h", 2], "like": [1, 1, "v", "w"]}, dims=dims))


@pytest.mark.parametrize("policy", ["not_larger", "not_smaller"])
def test_keeping_the_aspect_ratio(policy):
    attributes = {"axes": [1, 2], "keep_aspect_ratio_policy": policy}
    agree_op("Resize", [1, "h", "w"], None, None, np.array([3, 5]), dims={"h": (0, 7), "w": (0, 7)}, **attributes)


def test_cropping():
    mode = {"coordinate_transformation_mode": "tf_crop_and_resize"}
    agree_op("Resize", [2, "w"], floats(0, 0.25, 1, 0.75), floats(1, 2), mode="linear", **mode)
    mixed(agree_op("Resize", [2, "w"], floats(0, 0.25, 1, 0.75), None, np.array([2, 3]), mode="linear", **mode))


def test_scales_that_are_data_are_never_proved():
    departs = [Departure("scales that are input data", lambda: True, "unknown")]
    agree_op("Resize", [1, 2], None, [2], departs=departs, valid=False)


@pytest.mark.parametrize("mode", ["nearest", "linear"])
def test_scales_computed_from_sizes(mode):
    """As exporters wrote `interpolate(x, size=...)` before opset 11. The product may round down."""
    nodes = [
        *(node("Shape", name, f"{name}_shape") for name in ("x", "like")),
        *(node("Cast", f"{name}_shape", f"{name}_sizes", to=1) for name in ("x", "like")),
        node("Div", "like_sizes x_sizes", "scales"),
        node("Resize", "x _ scales", "y", mode=mode),
    ]
    agree(nodes, {"x": [1, 1, 2, "w"], "like": [1, 1, 2, 7]}, dims={"w": (1, 50)})


@pytest.mark.parametrize("antialias", [0, 1])
def test_cubic_with_the_channels_last(antialias):
    sizes = np.array([1, 2, 2, 3])
    mixed(agree_op("Resize", [1, "h", 2, "c"], None, None, sizes, mode="cubic", antialias=antialias))
