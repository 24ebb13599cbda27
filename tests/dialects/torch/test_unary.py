import pytest

from shapez3.trace.dtypes import DType
from tests.dialects.torch.drawing import any_tensor, floats
from tests.dialects.torch.harness import Oracle, compare_all

torch = pytest.importorskip("torch")
checkpoint = pytest.importorskip("torch.utils.checkpoint").checkpoint
F = torch.nn.functional

CIRCULAR = [f"{a}{name}{h}" for name in ("sin", "cos", "tan") for a in ("", "a") for h in ("", "h")]
INEXACT = [*CIRCULAR, "exp", "expm1", "log", "log2", "log10", "log1p", "sqrt", "rsqrt", "reciprocal", "erf", "sigmoid"]
EXACT = ["neg", "abs", "sign", "square", "ceil", "floor", "round", "trunc", "logical_not", "bitwise_not"]
ACTIVATIONS = ["relu", "relu6", "leaky_relu", "elu", "selu", "silu", "mish", "hardsigmoid", "hardswish", "softplus"]


def sweep(name, kernel, total=False, **others):
    """One draw for each dtype. The kernels of some dtypes are missing only where there are elements."""

    def draw(r):
        x = r.tensor([size or 2 for size in r.shape()], r.each_dtype())
        return dict(x=x, **{key: r.choice(choices) for key, choices in others.items()})

    return Oracle(name, draw, kernel, draws=17 * (2 if others else 1), exact=True, total=total)


def thresholded_relu(x, alpha):
    assert x.is_floating_point()  # as in ONNX, whose op this is
    return F.threshold(x, alpha, 0)


ORACLES = [
    *(sweep(name, lambda x, name=name: getattr(torch, name)(x)) for name in INEXACT + EXACT),
    *(sweep(name, lambda x, name=name: getattr(F, name)(x)) for name in [*ACTIVATIONS, "softsign"]),
    sweep("conj", lambda x: x.conj(), total=True),
    sweep("identity", lambda x: x.detach(), total=True),
    sweep("offload", lambda x: x.to("cpu", copy=True), total=True),
    sweep("contiguous", lambda x: x.contiguous(), total=True),
    sweep("checkpoint", lambda x: checkpoint(torch.clone, x, use_reentrant=False), total=True),
    sweep("celu", lambda x, alpha: F.celu(x, alpha), alpha=[1.0, 2, 0]),
    sweep("gelu", lambda x, approximate: F.gelu(x, approximate=approximate), approximate=["none", "tanh", "fast"]),
    sweep("thresholded_relu", thresholded_relu, alpha=[1.0, -1]),
    sweep("shrink", lambda x, lambd: F.softshrink(x, lambd), lambd=[0.5, 0, -1]),
    sweep(
        "dropout", lambda x, p, training: F.dropout(x, p, training), p=[0.1, 0.5, 0, 2, -0.5], training=[True, False]
    ),
    Oracle("glu", lambda r: dict(x=floats(r), axis=r.int(-3, 2)), lambda x, axis: F.glu(x, axis)),
    Oracle(
        "cast",
        lambda r: dict(x=r.pick(any_tensor(r), r.tensor(None, DType.I32, (-200, 300))), dtype=r.dtype(DType.I8, 0.7)),
        lambda x, dtype: x.to(dtype),
        draws=100,
        exact=True,
        total=True,
    ),
]
test_against_kernel = compare_all(ORACLES)
