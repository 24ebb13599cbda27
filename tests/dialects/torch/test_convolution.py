import pytest

from shapez3.dialects.registry import ArgumentError
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Tensor
from tests.dialects.torch.drawing import spatial_values
from tests.dialects.torch.harness import Oracle, Skip, call, compare_all, verdict_at, walked

torch = pytest.importorskip("torch")
F = torch.nn.functional


def convolution(count, transposed=False, depthwise=False):
    def draw(r):
        groups = r.pick(1, 1, 2, 3)
        each_in, each_out = 1 if depthwise else r.near(r.int(1, 2)), r.near(r.int(1, 2))
        dtype = r.dtype(other=0.15)
        shape = [r.size(2), groups * each_in, *(r.near(r.int(1, 7), 0.05) for _ in range(count))][r.chance(0.2) :]
        filters = [groups * each_in, each_out] if transposed else [groups * each_out, each_in]
        arguments = dict(
            x=r.tensor(r.like(shape, 0.05), dtype),
            w=r.tensor(r.like([*filters, *(r.int(1, 3) for _ in range(count))], 0.1), r.dtype(dtype, 0.03)),
            b=r.pick(None, r.tensor(r.like([groups * each_out], 0.1), r.dtype(dtype, 0.03))),
            stride=spatial_values(r, count, 1, r.pick(1, 3)),
            padding=spatial_values(r, count, 0, 2),
        )
        if r.chance():
            arguments["dilation"] = spatial_values(r, count, 1, 2)
        if not depthwise:
            arguments["groups"] = r.near(groups, 0.05)
        if transposed:
            arguments["output_padding"] = spatial_values(r, count, 0, r.pick(0, 1, 2))
        elif r.chance(0.25):
            arguments["padding"] = r.pick("same", "same", "valid")
        return arguments

    return draw


def kernel(name, **defaults):
    def run(x, w, b, **rest):
        # With nothing to compute, PyTorch picks no kernel, and so checks no dtype, kernel size or dilation.
        unusual = {x.dtype, w.dtype, (w if b is None else b).dtype} != {torch.float32}
        if not x.numel() and (unusual or 0 in w.shape[2:] or 0 in rest.get("dilation", ())):
            raise Skip
        if b is not None and b.dtype != x.dtype and (isinstance(rest["padding"], str) or "transpose" in name):
            raise Skip  # Some of the kernels behind these convert the bias, and some refuse it.
        with torch.backends.mkldnn.flags(enabled=False):
            return getattr(F, name)(x, w, b, **{**defaults, **rest})

    return run


def depthwise(x, w, b, **rest):
    return kernel("conv2d", groups=x.shape[-3])(x, w, b, **rest)


def im2col(r):
    x = r.tensor(r.like([r.size(2), r.size(3), r.size(7), r.size(7)]), r.dtype(other=0.15))
    limits = dict(kernel_size=(1, 3), stride=(1, 3), padding=(0, 2), dilation=(1, 2))
    return dict(x=x, **{name: spatial_values(r, 2, *each) for name, each in limits.items()})


def real_im2col(x, **rest):
    pairs = {name: values * 2 if len(values) == 1 else values for name, values in rest.items()}
    return F.unfold(x, **pairs).transpose(-1, -2).flatten(0, -2)


def channels_last(r):
    x, w = r.tensor([2, r.size(6), r.size(6), r.near(3)], layout="nhwc"), r.tensor([2, 3, 3, 5], layout="hwio")
    return dict(x=x, w=w, stride=[r.int(1, 2), r.int(1, 2)])


def real_channels_last(x, w, stride):
    return F.conv2d(x.permute(0, 3, 1, 2), w.permute(3, 2, 0, 1), stride=stride).permute(0, 2, 3, 1)


ORACLES = [
    *(Oracle(f"conv{n}d", convolution(n), kernel(f"conv{n}d"), draws=100) for n in (1, 2, 3)),
    *(Oracle(f"conv_transpose{n}d", convolution(n, True), kernel(f"conv_transpose{n}d"), draws=100) for n in (1, 2, 3)),
    Oracle("dilated_conv2d", convolution(2), kernel("conv2d", dilation=2)),
    Oracle("depthwise_conv2d", convolution(2, depthwise=True), depthwise),
    Oracle("conv2d", channels_last, real_channels_last, draws=30),
    Oracle("im2col", im2col, real_im2col),
]
test_against_kernel = compare_all(ORACLES)
NEGATIVE = {"layout": lambda: call("conv1d", x=Tensor([1, 2, 3], layout="nhw"), out=1, kernel_size=[1])}


@pytest.mark.parametrize("bias", [True, False])
@pytest.mark.parametrize(
    ("op", "layer", "arguments"),
    [
        ("conv2d", torch.nn.Conv2d, dict(out=8, groups=2)),
        ("conv_transpose2d", torch.nn.ConvTranspose2d, dict(out=8, groups=2)),
        ("depthwise_conv2d", torch.nn.Conv2d, {}),
    ],
)
def test_own_weights_are_those_of_the_layer(op, layer, arguments, bias):
    from torch.utils.flop_counter import FlopCounterMode

    real = layer(6, arguments.get("out", 6), (3, 2), groups=arguments.get("groups", 6), bias=bias)
    with FlopCounterMode(display=False) as counter:
        y = real(torch.zeros(2, 6, 7, 5))
    graph = walked(lambda: call(op, x=Tensor([2, 6, 7, 5]), kernel_size=[3, 2], bias=bias, **arguments))
    *weights, node = graph.paths[0].nodes
    assert [(each.op, each.outputs[0].shape) for each in weights] == [("param", w.shape) for w in real.parameters()]
    assert node.inputs[1:] == tuple(each.outputs[0] for each in weights)
    assert node.outputs[0].shape == y.shape
    assert node.flops() == counter.get_total_flops() + bias * y.numel()


def test_a_bias_that_only_some_kernels_convert_is_not_refuted():
    arguments = dict(x=Tensor([1, 2, 5]), w=Tensor([2, 2, 3]), b=Tensor([2], DType.F16))
    assert verdict_at(walked(lambda: call("conv_transpose1d", **arguments))) == ("unknown", "dtype")


def test_flops_of_a_given_weight():
    x, w = Tensor([1, 3, 28, 28]), Tensor([16, 3, 3, 3], DType.F32)
    (node,) = walked(lambda: call("conv2d", x=x, w=w, stride=[2], padding=[1])).paths[0].nodes
    assert (node.outputs[0].shape, node.flops()) == ((1, 16, 14, 14), 169_344)


@pytest.mark.parametrize("arguments", [{}, dict(out=2), dict(w=Tensor([1, 1, 1]), out=2)])
def test_a_weight_is_either_given_or_described(arguments):
    with pytest.raises(ArgumentError, match="weight"):
        walked(lambda: call("conv1d", x=Tensor([1, 1, 4]), **arguments))
