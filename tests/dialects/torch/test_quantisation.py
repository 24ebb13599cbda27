import pytest

from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Tensor
from tests.dialects.torch.harness import Oracle, Skip, call, compare_all, verdict_at, walked

torch = pytest.importorskip("torch")
onnx = pytest.importorskip("onnx")
onnxruntime = pytest.importorskip("onnxruntime")


def scaling(quantised, blocked):
    def draw(r):
        shape, held = r.shape(1, 3, 6), r.pick(DType.I8, DType.U8)
        axis, block = r.axis(len(shape)), r.int(1, 4)
        if blocked:
            groups = [-(-size // block) if axis in (n, n - len(shape)) else size for n, size in enumerate(shape)]
            arguments = dict(axis=axis, block_size=block)
        elif r.chance(0.3):
            groups, arguments = r.pick([], [1]), {}
        else:
            groups, arguments = [shape[axis % len(shape)]], dict(axis=axis)
        scale, zero_point = r.tensor(r.like(groups), values=(1, 3)), r.tensor(r.like(groups), held, (0, 3))
        return dict(
            x=r.tensor(shape, held if quantised else DType.F32), scale=scale, zero_point=zero_point, **arguments
        )

    return draw


def torch_quantize(x, scale, zero_point, axis=None):
    dtype = {torch.int8: torch.qint8, torch.uint8: torch.quint8}[zero_point.dtype]
    if axis is None:
        if max(scale.ndim, zero_point.ndim) > 1:
            raise Skip  # `item` takes any rank.
        return torch.quantize_per_tensor(x, scale.item(), zero_point.item(), dtype)
    return torch.quantize_per_channel(x, scale, zero_point, range(x.ndim)[axis], dtype)


def torch_dequantize(x, **rest):
    return torch_quantize(x.float(), **rest).dequantize()


def by_onnx_runtime(op):
    def run(axis, block_size, **tensors):
        if tensors["scale"].numel() == 1 and tensors["scale"].ndim <= 1:
            raise Skip  # It takes one number for a scale of the whole tensor, and then refuses a block size.
        feeds, helper = {name: tensor.numpy() for name, tensor in tensors.items()}, onnx.helper
        types = {name: helper.np_dtype_to_tensor_dtype(array.dtype) for name, array in feeds.items()}
        inputs = [helper.make_tensor_value_info(name, types[name], None) for name in feeds]
        node = helper.make_node(op, list(feeds), ["y"], axis=axis, block_size=block_size)
        graph = helper.make_graph([node], op, inputs, [helper.make_empty_tensor_value_info("y")])
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)
        options = onnxruntime.SessionOptions()
        options.log_severity_level, options.intra_op_num_threads = 4, 1
        return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feeds)

    return run


ORACLES = [
    Oracle("quantize", scaling(False, False), lambda **arguments: torch_quantize(**arguments).int_repr()),
    Oracle("dequantize", scaling(True, False), torch_dequantize),
    Oracle("quantize", scaling(False, True), by_onnx_runtime("QuantizeLinear")),
    Oracle("dequantize", scaling(True, True), by_onnx_runtime("DequantizeLinear")),
]
test_against_kernel = compare_all(ORACLES)
NO_ORACLE = dict.fromkeys(["pack_int4", "unpack_int4"], "PyTorch has no 4-bit tensors; compared with ONNX's storage")


@pytest.mark.parametrize("dtype", [DType.I4, DType.U4, DType.I8, DType.F8E4M3, DType.F8E5M2])
def test_a_round_trip_makes_a_scale_for_each_block(dtype):
    def body():
        held = call("quantize", x=Tensor([6, 300], DType.F16), dtype=dtype, block_size=128)
        call("dequantize", x=held, dtype=DType.BF16, axis=0)

    made = [(node.op, node.outputs[0].dtype, node.outputs[0].shape) for node in walked(body).paths[0].nodes]
    assert made == [
        ("param", DType.F16, (6, 3)),
        ("quantize", dtype, (6, 300)),
        ("param", DType.BF16, (6,)),
        ("dequantize", DType.BF16, (6, 300)),
    ]


@pytest.mark.parametrize(
    ("op", "arguments"),
    [
        ("quantize", dict(x=Tensor([2], DType.I32), scale=0.5)),
        ("quantize", dict(x=Tensor([2]), scale=0.5, dtype=DType.F16)),
        ("quantize", dict(x=Tensor([2]), scale=0.5, zero_point=8, dtype=DType.I4)),
        ("dequantize", dict(x=Tensor([2]), scale=0.5)),
        ("dequantize", dict(x=Tensor([2], DType.I8), scale=0.5, zero_point=Tensor([], DType.U8))),
        ("pack_int4", dict(x=Tensor([2], DType.I8))),
        ("unpack_int4", dict(x=Tensor([2], DType.I4))),
    ],
)
def test_a_wrong_dtype_is_refused(op, arguments):
    assert verdict_at(walked(lambda: call(op, **arguments))) == ("invalid", "dtype")


def test_packing_takes_pairs_to_the_bytes_that_onnx_stores():
    graph = walked(lambda n: call("unpack_int4", x=call("pack_int4", x=Tensor([3, n], DType.I4))), n=(0, 9))
    assert [verdict_at(graph, n=n)[0] for n in range(4)] == ["valid", "invalid"] * 2
    packed, unpacked = (
        walked(lambda: call("unpack_int4", x=call("pack_int4", x=Tensor([3, 8], DType.I4)))).paths[0].nodes
    )
    stored = onnx.helper.make_tensor("w", onnx.TensorProto.INT4, [3, 8], [1] * 24)
    assert (packed.outputs[0].numel, unpacked.outputs[0].shape) == (len(stored.int32_data), (3, 8))
