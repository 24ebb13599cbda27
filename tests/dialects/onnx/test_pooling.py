import pytest

from tests.dialects.onnx.oracle import Departure, Input, agree_op, mixed, np


def oversized(span, padding=0):
    return [Departure("a window larger than its padded input", lambda w, **_: w + padding < span)]


@pytest.mark.parametrize("op", ["MaxPool", "AveragePool", "LpPool"])
@pytest.mark.parametrize("ceil_mode", [0, 1])
@pytest.mark.parametrize(
    ("kernel", "stride", "pads", "dilation"),
    [(3, 2, [0, 0], 1), (2, 3, [1, 1], 1), (3, 2, [1, 2], 2), (1, 2, [0, 0], 1)],
)
def test_windows(op, ceil_mode, kernel, stride, pads, dilation):
    attributes = {"kernel_shape": [kernel], "strides": [stride], "pads": pads, "dilations": [dilation]}
    departs = oversized(dilation * (kernel - 1) + 1, sum(pads))
    mixed(agree_op(op, [1, 2, "w"], ceil_mode=ceil_mode, dims={"w": (0, 9)}, departs=departs, **attributes))


@pytest.mark.parametrize("op", ["MaxPool", "AveragePool"])
@pytest.mark.parametrize("auto_pad", ["SAME_UPPER", "SAME_LOWER", "VALID"])
@pytest.mark.parametrize("ceil_mode", [0, 1])
def test_auto_pad(op, auto_pad, ceil_mode):
    departs = oversized(3) if auto_pad == "VALID" else ()
    attributes = {"kernel_shape": [3], "strides": [2], "auto_pad": auto_pad, "ceil_mode": ceil_mode}
    mixed(agree_op(op, [1, 2, "w"], dims={"w": (0, 8)}, departs=departs, **attributes))


@pytest.mark.parametrize(("opset", "outputs"), [(7, 1), (8, 2), (22, 2)])
def test_only_the_batch_may_be_empty(opset, outputs):
    mixed(agree_op("MaxPool", ["n", "c", "w", 2], kernel_shape=[2, 1], pads=[1, 0, 1, 0], opset=opset, outputs=outputs))


def test_bad_attributes():
    agree_op("MaxPool", [1, 1, "w"], kernel_shape=[2], pads=[2, 0], valid=False)
    agree_op("MaxPool", [1, 1, "w"], kernel_shape=[1, 1], valid=False)


@pytest.mark.parametrize("op", ["GlobalAveragePool", "GlobalMaxPool", "GlobalLpPool"])
def test_global_pools(op):
    mixed(agree_op(op, ["n", "c", "h", 2], dims={"n": (0, 1), "c": (0, 2), "h": (0, 2)}))
    agree_op(op, ["n", 2], valid=False)


def test_max_unpool():
    indices = Input([1, 1, "v"], "int64", values=(0, 3))
    mixed(agree_op("MaxUnpool", [1, 1, "w"], indices, kernel_shape=[2], strides=[2]))
    mixed(agree_op("MaxUnpool", [1, 1, "v"], indices, np.array([1, 1, 5]), kernel_shape=[2], strides=[2]))


@pytest.mark.parametrize("outputs", [1, 2])
@pytest.mark.parametrize("kernel", [1, 2])
def test_a_stride_longer_than_the_kernel(outputs, kernel):
    attributes = {"kernel_shape": [kernel], "strides": [3], "auto_pad": "SAME_UPPER"}
    mixed(agree_op("MaxPool", [1, 1, "w"], dims={"w": (0, 7)}, outputs=outputs, **attributes))


@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize(
    ("op", "opset", "others"),
    [
        ("MaxPool", 22, {}),
        ("LpPool", 18, {}),
        ("AveragePool", 19, {}),
        ("AveragePool", 18, {"ceil_mode": 1}),
        ("AveragePool", 18, {"ceil_mode": 1, "count_include_pad": 1}),
    ],
)
def test_only_some_kernels_refuse_a_stride_longer_than_the_kernel(op, opset, others, dtype):
    attributes = {"kernel_shape": [1], "strides": [2], "auto_pad": "SAME_LOWER", **others}
    agree_op(op, Input([1, 1, "w"], dtype), dims={"w": (1, 4)}, opset=opset, **attributes)


def test_only_a_ceil_mode_of_one_rounds_up():
    agree_op("MaxPool", [1, 1, "n"], kernel_shape=[2], strides=[2], ceil_mode=2, dims={"n": (2, 5)})


def test_pads_are_counted_even_beside_auto_pad():
    agree_op("MaxPool", [1, 1, 4], kernel_shape=[2], pads=[0, 0, 0], auto_pad="VALID", valid=False)
