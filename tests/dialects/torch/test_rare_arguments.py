"""Arguments that a check refuses and that the seeded draws do not happen on. `tests/mutation.py` finds such checks."""

import pytest

from shapez3.dialects.registry import Fraction
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Tensor
from shapez3.trace.walk import current
from tests.dialects.torch.drawing import Draw
from tests.dialects.torch.harness import Oracle, call, compare_all, verdict_at, walked

torch = pytest.importorskip("torch")

# These modules cannot be imported without torch.
from tests.dialects.torch.test_attention import attend, paged_attention  # noqa: E402
from tests.dialects.torch.test_pooling import kernel  # noqa: E402

F = torch.nn.functional
I8, I32, I64, F8, I4 = DType.I8, DType.I32, DType.I64, DType.F8E4M3, DType.I4


def of(dtype, *shape):
    return Draw(0).tensor(shape, dtype, (0, 0))


def floats(*shape):
    return of(DType.F32, *shape)


def varied(op, real, valid, *changes):
    """Compares at the valid arguments, and with each of the changes made to them."""
    cases = [valid, *(valid | each for each in changes)]
    return Oracle(op, lambda r: cases[r.number % len(cases)], real, draws=len(cases))


def from_data(tensor):
    tensor.from_data = True
    return tensor


def on_x(function):
    return lambda x, **others: function(x, **others)


def in_order(function):
    return lambda **arguments: function(*arguments.values())


def own_convolution(x, out, kernel_size, groups):
    return torch.nn.ConvTranspose1d(x.shape[1], out, kernel_size, groups=groups)(x)


def relu_cell(x, h, nonlinearity):
    return torch.nn.RNNCell(2, 2, nonlinearity=nonlinearity, dtype=x.dtype)(x, h)


HEADS = dict.fromkeys("qkv", floats(1, 2, 3, 4))
PAGED = dict(
    q=floats(1, 2, 4),
    k_cache=floats(2, 2, 2, 4),
    v_cache=floats(2, 2, 2, 4),
    block_table=of(I32, 1, 2),
    context=of(I64, 1),
)
ORACLES = [
    varied("shrink", on_x(F.softshrink), dict(x=floats(2), lambd=0.5), dict(lambd=-0.5)),
    varied("roll", in_order(torch.roll), dict(x=floats(2), shifts=[1], axes=[0]), dict(shifts=[1, 1]), dict(axes=[1])),
    varied("div", in_order(torch.div), dict(a=floats(2), b=floats(2)), dict.fromkeys("ab", of(F8, 2))),
    varied("pow", in_order(torch.pow), dict(a=of(I8, 2), b=2), dict(b=300)),
    varied("where", in_order(torch.where), dict(condition=of(DType.BOOL, 2), a=of(I8, 2), b=2), dict(b=300)),
    varied("scatter", in_order(torch.scatter), dict(x=of(I8, 2), axis=0, index=of(I64, 2), src=2), dict(src=300)),
    varied(
        "pad", lambda x, pad, value: F.pad(x, pad, value=value), dict(x=of(I8, 2), pad=[1, 1], value=2), dict(value=300)
    ),
    varied(
        "constant", lambda value, dtype: torch.tensor(value, dtype=dtype), dict(value=[2], dtype=I8), dict(value=[300])
    ),
    varied("attention", attend, dict(HEADS, dropout_p=0.5), dict(dropout_p=1.5)),
    varied("attention", attend, dict(HEADS, enable_gqa=True), dict(k=floats(1, 3, 3, 4)), dict(v=floats(1, 3, 3, 4))),
    varied(
        "paged_attention",
        paged_attention,
        PAGED,
        dict(q=floats(1, 2, 1, 1, 4)),
        dict(block_table=of(I8, 1, 2)),
        dict(context=floats(1)),
    ),
    varied(
        "conv_transpose1d",
        own_convolution,
        dict(x=floats(1, 2, 3), out=2, kernel_size=[1], groups=2),
        dict(out=3),
        dict(x=floats(1, 3, 3)),
    ),
    varied("split", in_order(torch.split), dict(x=floats(2), sizes=[1, 1]), dict(sizes=[3, -1])),
    varied("l1_loss", in_order(F.l1_loss), dict(x=floats(2), target=floats(2)), dict(x=of(I32, 2), target=of(I32, 2))),
    varied(
        "nll_loss",
        on_x(F.nll_loss),
        dict(x=floats(1, 2, 1), target=of(I64, 1, 1), ignore_index=0),
        dict(x=floats(1, 0, 1)),
        dict(x=floats(), target=of(I64)),
    ),
    varied("cross_entropy", on_x(F.cross_entropy), dict(x=floats(1, 2), target=of(I64, 1)), dict(label_smoothing=1.5)),
    varied("unflatten", in_order(torch.unflatten), dict(x=floats(1), axis=0, sizes=[1]), dict(sizes=[])),
    varied(
        "unfold", in_order(torch.Tensor.unfold), dict(x=floats(2), axis=0, size=2, step=1), dict(size=3), dict(size=-1)
    ),
    varied(
        "rms_norm",
        lambda x, weight: F.rms_norm(x, [2], weight),
        dict(x=floats(2), weight=floats(2)),
        dict(weight=of(F8, 2)),
    ),
    varied(
        "instance_norm",
        on_x(F.instance_norm),
        dict(x=floats(1, 2, 3), weight=floats(2)),
        dict(x=floats(1, 0, 3), weight=floats(0)),
    ),
    varied(
        "adaptive_avg_pool2d",
        kernel("adaptive_avg_pool2d"),
        dict(x=floats(2, 2), output_size=[1]),
        dict(output_size=[1, 1]),
        dict(x=of(I32, 2, 2)),
    ),
    varied(
        "outer",
        in_order(torch.outer),
        dict(a=floats(2), b=floats(2)),
        dict(b=floats()),
        dict.fromkeys("ab", of(DType.U16, 2)),
    ),
    varied("einsum", in_order(torch.einsum), dict(equation="i->", operands=[floats(2)]), dict(operands=[of(F8, 2)])),
    varied(
        "rnn_cell",
        relu_cell,
        dict(x=floats(2), h=floats(2), nonlinearity="relu"),
        dict.fromkeys("xh", floats(1, 1, 2)),
        dict.fromkeys("xh", of(DType.C64, 2)),
    ),
    varied("logsumexp", in_order(torch.logsumexp), dict(x=floats(2), axis=[0]), dict(x=of(F8, 2))),
    varied(
        "pixel_shuffle",
        in_order(F.pixel_shuffle),
        dict(x=floats(4, 1, 1), r=2),
        dict(x=floats(4, 1)),
        dict(x=of(F8, 4, 1, 1)),
    ),
    varied("reshape", in_order(torch.reshape), dict(x=floats(4), shape=[2, 2]), dict(shape=[-2, -2])),
]
test_against_kernel = compare_all(ORACLES)

VECTOR, NIBBLES, EIGHT_BITS = Tensor([2]), Tensor([2], I4), Tensor([2], F8)
# No kernel can run these, or a later check would refuse them too, in words that do not name the cause.
REFUSED = [
    ("glu", dict(x=Tensor([])), "rank"),
    ("diag_embed", dict(x=Tensor([])), "rank"),
    ("instance_norm", dict(x=Tensor([1, 2, 3]), weight=Tensor([2, 1])), "rank"),
    ("interpolate", dict(x=Tensor([1, 1, 2]), scale_factor=[-1.0]), "argument"),
    ("grouped_query_attention", dict(q=Tensor([2, 3, 4]), k=Tensor([0, 3, 4]), v=Tensor([2, 3, 4])), "heads"),
    ("shrink", dict(x=VECTOR, lambd=Fraction((1, -2))), "argument"),
    ("embedding", dict(table=Tensor([0, 3]), ids=from_data(Tensor([2], I64))), "index"),
    ("rearrange", dict(tensor=VECTOR, pattern="(a b) -> a b", a=-1), "negative-size"),
    ("hlo.broadcast_in_dim", dict(x=VECTOR, shape=[2, -1], dims=[0]), "negative-size"),
    ("cast", dict(x=VECTOR, dtype=I4), "dtype"),
    ("any", dict(x=NIBBLES), "dtype"),
    ("sum_squares", dict(x=NIBBLES), "dtype"),
    ("einsum", dict(equation="i,i->i", operands=[NIBBLES, NIBBLES]), "dtype"),
    ("dequantize", dict(x=NIBBLES, dtype=I32), "dtype"),
    ("dequantize", dict(x=NIBBLES, scale=VECTOR, block_size=-1), "argument"),
    ("unpack_int4", dict(x=Tensor([2], I8), dtype=I8), "dtype"),
]


@pytest.mark.parametrize(("op", "arguments", "code"), REFUSED, ids=[each[0] for each in REFUSED])
def test_refused(op, arguments, code):
    assert verdict_at(walked(lambda: call(op, **arguments))) == ("invalid", code)


@pytest.mark.parametrize(
    ("op", "arguments", "says"),
    [
        ("arange", dict(start=0, stop=2, step=0), "step of a range is 0"),
        ("unfold", dict(x=VECTOR, axis=0, size=-1, step=1), "does not fit an axis"),
    ],
)
def test_the_message_names_the_cause(op, arguments, says):
    (failure,) = walked(lambda: call(op, **arguments)).obligations
    assert says in failure.template


def test_numpy_has_no_product_of_f8():
    def body():
        current().promotion = "numpy"
        call("matmul", a=EIGHT_BITS, b=EIGHT_BITS)

    assert verdict_at(walked(body)) == ("invalid", "dtype")


@pytest.mark.parametrize(
    ("op", "arguments", "real"),
    [
        ("mul", dict(a=EIGHT_BITS, b=EIGHT_BITS), torch.mul),
        ("outer", dict(a=EIGHT_BITS, b=EIGHT_BITS), torch.outer),
        ("einsum", dict(equation="i,i->i", operands=[EIGHT_BITS] * 2), lambda a, b: torch.einsum("i,i->i", a, b)),
    ],
)
def test_the_shapes_do_not_decide_a_product_of_f8(op, arguments, real):
    x = torch.ones(2).to(torch.float8_e4m3fn)
    real(x, x)
    with pytest.raises(NotImplementedError):
        real(x, x[:1].expand(2))
    assert verdict_at(walked(lambda: call(op, **arguments))) == ("unknown", "dtype")
