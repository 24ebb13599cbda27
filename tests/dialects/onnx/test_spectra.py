import pytest

from tests.dialects.onnx.oracle import Departure, agree_op, mixed, np


def complex_and_one_sided(onesided):
    return [Departure("a one-sided transform of a complex signal", lambda p, **_: onesided and p == 2)]


@pytest.mark.parametrize("inverse", [0, 1])
@pytest.mark.parametrize("onesided", [0, 1])
@pytest.mark.parametrize("length", [None, np.int64(4)])
def test_dft(inverse, onesided, length):
    dims = {"n": (0, 1), "t": (0, 5)}
    departs = complex_and_one_sided(onesided and not inverse)
    mixed(agree_op("DFT", ["n", "t", "p"], length, inverse=inverse, onesided=onesided, dims=dims, departs=departs))


def test_the_axis_of_dft():
    x, dims = [1, "a", "b", 1], {"a": (1, 4), "b": (1, 4)}
    agree_op("DFT", x, onesided=1, opset=17, dims=dims)
    agree_op("DFT", x, onesided=1, axis=2, opset=17, dims=dims)
    agree_op("DFT", x, onesided=1, dims=dims)
    agree_op("DFT", x, None, np.int64(-3), onesided=1, dims=dims)
    agree_op("DFT", x, None, np.int64(-1), dims=dims, valid=False)


@pytest.mark.parametrize("onesided", [0, 1])
def test_stft(onesided):
    dims = {"t": (0, 8), "w": (3, 4), "p": (1, 3)}
    departs = complex_and_one_sided(onesided)
    mixed(
        agree_op("STFT", [1, "t", "p"], np.int64(2), ["w"], np.int64(4), onesided=onesided, dims=dims, departs=departs)
    )


def test_stft_forms():
    mixed(agree_op("STFT", ["n", "t"], np.int64(3), None, np.int64(2), dims={"t": (0, 6)}))
    mixed(
        agree_op(
            "STFT", [1, "t", 1], np.int64(1), ["w"], departs=[Departure("a window of size 0", lambda t, w: w == 0)]
        )
    )
    agree_op("STFT", [1, "t", 1], np.int64(0), None, np.int64(2), valid=False)


@pytest.mark.parametrize("op", ["HannWindow", "HammingWindow", "BlackmanWindow"])
def test_windows(op):
    agree_op(op, np.int64(5), output_datatype=11)
    agree_op(op, np.int32(0), valid=False)
    agree_op(op, np.int64(-1), valid=False)


@pytest.mark.parametrize(("length", "upper", "valid"), [(17, 4000, True), (16, 4096, True), (16, 5000, False)])
def test_mel_weight_matrix(length, upper, valid):
    edges = np.float32(0), np.float32(upper)
    agree_op("MelWeightMatrix", np.int64(3), np.int64(length), np.int64(8192), *edges, valid=valid)
