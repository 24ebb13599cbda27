import pytest

from tests.dialects.onnx.oracle import Departure, Input, agree_op, mixed, np

U8 = np.uint8(1)
SCALE = np.float32(0.5)


def ones(*shape, dtype="float32"):
    return np.ones(shape, dtype)


@pytest.mark.parametrize("opset", [7, 22])
def test_conv_channels_groups_and_bias(opset):
    dims = {"n": (0, 1), "c": (1, 4), "m": (1, 4), "b": (2, 4)}
    mixed(agree_op("Conv", ["n", "c", 3], ["m", 2, 2], ["b"], group=2, dims=dims, opset=opset))


@pytest.mark.parametrize(
    "attributes",
    [
        {},
        {"strides": [2], "pads": [1, 0]},
        {"strides": [3], "dilations": [2], "pads": [0, 2]},
        {"strides": [2], "auto_pad": "SAME_UPPER"},
        {"strides": [3], "auto_pad": "SAME_LOWER"},
        {"strides": [2], "auto_pad": "VALID"},
        {"kernel_shape": [2]},
    ],
)
def test_conv_windows(attributes):
    mixed(agree_op("Conv", [1, 2, "w"], [3, 2, "k"], dims={"w": (0, 7), "k": (1, 3)}, **attributes))


def test_conv_ranks():
    mixed(agree_op("Conv", ["n", 1, "h", "w"], ones(2, 1, 2, 3), pads=[0, 1, 0, 0], strides=[1, 2]))
    mixed(agree_op("Conv", [1, 1, "d", 2, "w"], ones(2, 1, 2, 1, 2)))
    agree_op("Conv", [1, 1, "w"], ones(2, 1, 1, 1), valid=False)
    agree_op("Conv", [1, 1, "w"], ones(2, 1, 1), strides=[1, 1], valid=False)
    agree_op("Conv", [1, 1, "w"], ones(2, 1, 1), pads=[-1, 0], valid=False)
    agree_op("Conv", [1, 1, "w"], ones(2, 1, 1, dtype="float64"), valid=False)


def test_conv_with_empty_axes():
    departs = [Departure("a kernel of size 0", lambda k, **_: k == 0)]
    agree_op("Conv", ["n", "c", 2], ["m", "c", "k"], dims=dict.fromkeys("ncmk", (0, 1)), departs=departs)


@pytest.mark.parametrize(
    "attributes",
    [
        {},
        {"strides": [2], "pads": [2, 1]},
        {"strides": [3], "output_padding": [2], "dilations": [2], "pads": [3, 3]},
        {"strides": [2], "auto_pad": "SAME_UPPER"},
        {"strides": [3], "auto_pad": "SAME_LOWER"},
        {"strides": [2], "auto_pad": "VALID"},
        {"strides": [3], "output_padding": [2]},
        {"strides": [2], "output_shape": [6]},
        {"strides": [3], "output_shape": [8], "output_padding": [1]},
    ],
)
def test_conv_transpose_windows(attributes):
    mixed(agree_op("ConvTranspose", [1, 2, "w"], [2, 3, "k"], dims={"w": (0, 5), "k": (1, 4)}, **attributes))


def test_conv_transpose_channels():
    dims = {"n": (0, 1), "c": (0, 4), "m": (2, 4), "b": (1, 2)}
    mixed(agree_op("ConvTranspose", ["n", "c", 2, 2], ["m", 1, 2, 2], ["b"], group=2, dims=dims))
    agree_op("ConvTranspose", [1, 1, "w"], ones(1, 1, 2), strides=[2], output_padding=[2], valid=False)


def test_quantized_convolutions():
    x, w, dims = Input([1, "c", "h", 3], "uint8"), ones(2, 2, 2, 2, dtype="uint8"), {"c": (1, 2)}
    mixed(agree_op("ConvInteger", x, w, Input(["z"], "uint8"), U8, dims=dims))
    scale, zero, bias = ["s"], Input(["s"], "uint8"), Input(["b"], "int32")
    dims |= {"h": (1, 2), "b": (1, 2)}
    mixed(agree_op("QLinearConv", x, SCALE, U8, w, scale, zero, SCALE, U8, bias, dims=dims))


def test_deform_conv():
    dims = {"h": (1, 3), "o": (7, 8), "m": (3, 4), "r": (1, 2)}
    mixed(agree_op("DeformConv", [1, 1, "h", 3], ones(2, 1, 2, 2), [1, "o", "r", 2], None, [1, "m", "r", 2], dims=dims))


def test_col2im():
    image, block = np.array([3, 4]), np.array([2, 2])
    mixed(agree_op("Col2Im", [1, "r", "c"], image, block, strides=[1, 2], dims={"r": (3, 8), "c": (3, 5)}))
