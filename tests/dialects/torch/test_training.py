"""Recurrent cells, gradients and losses."""

import pytest

from shapez3.trace.dtypes import DType
from tests.dialects.torch import test_attention, test_norms
from tests.dialects.torch.drawing import floats, idle, perhaps, tolerating, usual_float
from tests.dialects.torch.harness import Oracle, compare_all

torch = pytest.importorskip("torch")
F = torch.nn.functional


def cell(gates, states):
    def draw(r):
        batch, takes, hidden, dtype = r.shape(0, 1), r.size(), r.int(2, 3), usual_float(r)
        shapes = dict(x=[*batch, takes], **{name: [*batch, hidden] for name in states})
        shapes |= dict(w_ih=[gates * hidden, takes], w_hh=[gates * hidden, hidden])
        if r.chance():
            shapes |= dict(b_ih=[gates * hidden], b_hh=[gates * hidden])
        return {name: floats(r, r.like(shape, 0.08), dtype, 0.02) for name, shape in shapes.items()}

    return draw


def stepped(module):
    """Loads the weights into PyTorch's module, which checks their shapes, and runs it."""

    def kernel(x, h, w_ih, w_hh, c=None, b_ih=None, b_hh=None):
        given = dict(weight_ih=w_ih, weight_hh=w_hh) | ({} if b_ih is None else dict(bias_ih=b_ih, bias_hh=b_hh))
        # The gates' elementwise arithmetic lets integers through, and a cell state that merely broadcasts.
        assert x.is_floating_point() or x.is_complex()
        assert c is None or (c.shape, c.dtype) == (h.shape, h.dtype)
        layer = module(w_ih.shape[-1], w_hh.shape[-1], bias=b_ih is not None).requires_grad_(False)
        layer.load_state_dict(given, assign=True)
        return layer(x, h if c is None else (h, c))

    return kernel


def with_gradient(forward, shape_of=lambda drawn: next(iter(drawn.values())).shape):
    def draw(r):
        drawn = forward(r)
        return dict(drawn, grad=r.tensor(r.like(shape_of(drawn)), next(iter(drawn.values())).dtype))

    return draw


def backward(forward, *names):
    def kernel(grad, **arguments):
        leaves = [arguments[name].requires_grad_() for name in names if arguments[name] is not None]
        return torch.autograd.grad(forward(**arguments), leaves, grad)

    return kernel


def one_float(r):
    return dict(x=r.tensor(r.shape(), usual_float(r)))


def reduction(r):
    return r.pick("mean", "sum", "none", "none")


def differences(r):
    shape = r.shape()
    x, target = (floats(r, r.stretchable(shape), other=0.25) for _ in range(2))
    return dict(x=x, target=target, reduction=reduction(r))


def classified(probabilities):
    def draw(r):
        x = r.tensor(r.like(r.shape(1, 4), 0.05), usual_float(r))
        axis = min(len(x.shape) - 1, 1)
        classes = x.shape[axis] if x.shape else 1
        if r.chance(probabilities):
            target = floats(r, r.like(x.shape), r.pick(x.dtype, DType.F32))
        else:
            labels = (-r.chance(0.15), classes - r.chance(0.85))
            target = r.tensor(r.like(x.shape[:axis] + x.shape[axis + 1 :]), r.dtype(DType.I64, 0.1), labels)
        weight = perhaps(r, floats(r, r.like([classes]), x.dtype), 0.3)
        return dict(x=x, target=target, weight=weight, ignore_index=r.pick(-100, -1, 1), reduction=reduction(r))

    return draw


def binary(r):
    shape = r.shape()
    weights = {name: perhaps(r, floats(r, r.stretchable(shape)), 0.3) for name in ("weight", "pos_weight")}
    return dict(x=floats(r, shape), target=floats(r, r.like(shape), other=0.2), reduction=reduction(r), **weights)


def loss(name, draw, draws=80):
    return Oracle(name, draw, lambda x, **others: getattr(F, name)(x, **others), draws=draws)


ORACLES = [
    Oracle("rnn_cell", cell(1, "h"), stepped(torch.nn.RNNCell)),
    Oracle("gru_cell", cell(3, "h"), stepped(torch.nn.GRUCell)),
    Oracle("lstm_cell", cell(4, "hc"), stepped(torch.nn.LSTMCell), draws=80),
    Oracle("grad_relu", with_gradient(one_float), backward(lambda x: F.relu(x), "x"), draws=30),
    Oracle("grad_gelu", with_gradient(one_float), backward(lambda x: F.gelu(x), "x"), draws=30),
    Oracle(
        "grad_softmax",
        with_gradient(lambda r: dict(y=one_float(r)["x"], axis=r.int(-2, 1))),
        backward(lambda y, axis: y.softmax(axis), "y"),
        draws=30,
    ),
    Oracle(
        "grad_layer_norm",
        with_gradient(test_norms.trailing("weight", "bias")),
        backward(test_norms.over_trailing(F.layer_norm), "x", "weight", "bias"),
    ),
    Oracle(
        "grad_attention",
        with_gradient(test_attention.heads_first, lambda drawn: drawn["q"].shape[:-1] + drawn["v"].shape[-1:]),
        backward(test_attention.attend, "q", "k", "v"),
    ),
    loss("mse_loss", differences),
    loss("l1_loss", differences),
    loss("nll_loss", classified(0.05), 120),
    loss("cross_entropy", classified(0.3), 150),
    loss("binary_cross_entropy_with_logits", binary),
]
ORACLES = tolerating(idle, ORACLES)
test_against_kernel = compare_all(ORACLES)
