"""One step of a recurrent layer. x is `[batch, input]` and a state `[batch, hidden]`, or both lack the batch."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from shapez3.dialects.promotion import FLOATS, INEXACT, require_dtype, same_dtype
from shapez3.dialects.registry import ArgumentError, op
from shapez3.dialects.torch.weights import own_weight
from shapez3.dialects.words import check_word
from shapez3.shape_rules.axes import agreed, agreed_shape, require_rank, sizes
from shapez3.symbolic import Size
from shapez3.trace.tensor import Tensor


def _cost(gates: int) -> Callable[..., Size]:
    def flops(y: Tensor, x: Tensor, **arguments: object) -> Size:
        return 2 * gates * y.numel * (x.shape[-1] + y.shape[-1])

    return flops


def _stepped(
    gates: int, x: Tensor, h: Tensor, weights: Sequence[Tensor | None], biases: Sequence[Tensor | None], bias: bool
) -> Tensor:
    require_rank(x, 1, 2)
    hidden = sizes(h, x.rank, "the hidden state")[-1]
    if x.rank == 2:
        agreed(x.shape[0], h.shape[0], "batch", "the input has a batch of {}, but the hidden state one of {}")
    if (weights[0] is None) != (weights[1] is None):
        raise ArgumentError("a cell takes both `w_ih` and `w_hh`, or neither")
    for role, w, b, columns in zip(("ih", "hh"), weights, biases, (x.shape[-1], hidden)):
        if w is None:
            own_weight(f"weight_{role}", (gates * hidden, columns), x.dtype)
        else:
            agreed_shape(w.shape, (gates * hidden, columns), "gates", f"`w_{role}` and the shape that the cell needs")
        if b is not None:
            agreed_shape(b.shape, (gates * hidden,), "bias", f"`b_{role}` and the shape that the cell needs")
        elif w is None and bias:
            own_weight(f"bias_{role}", (gates * hidden,), x.dtype)
    return Tensor(h.shape, require_dtype(same_dtype(x, h, *weights, *biases), INEXACT))


@op(flops=_cost(1))
def rnn_cell(
    x: Tensor,
    h: Tensor,
    w_ih: Tensor | None = None,
    w_hh: Tensor | None = None,
    b_ih: Tensor | None = None,
    b_hh: Tensor | None = None,
    *,
    nonlinearity: str = "tanh",
    bias: bool = True,
) -> Tensor:
    """The next hidden state `[batch, hidden]`, from x `[batch, input]`. `w_ih` is `[hidden, input]`, `w_hh` is
    `[hidden, hidden]` and a bias `[hidden]`. Without weights it makes its own, and biases unless `bias=False`."""
    check_word(nonlinearity, ("tanh", "relu"), "nonlinearity")
    if nonlinearity == "relu":
        require_dtype(x.dtype, FLOATS)
    return _stepped(1, x, h, (w_ih, w_hh), (b_ih, b_hh), bias)


@op(flops=_cost(3))
def gru_cell(
    x: Tensor,
    h: Tensor,
    w_ih: Tensor | None = None,
    w_hh: Tensor | None = None,
    b_ih: Tensor | None = None,
    b_hh: Tensor | None = None,
    *,
    bias: bool = True,
) -> Tensor:
    """As `rnn_cell`, with `3 * hidden` rows in each weight and bias."""
    return _stepped(3, x, h, (w_ih, w_hh), (b_ih, b_hh), bias)


@op(flops=_cost(4))
def lstm_cell(
    x: Tensor,
    h: Tensor,
    c: Tensor,
    w_ih: Tensor | None = None,
    w_hh: Tensor | None = None,
    b_ih: Tensor | None = None,
    b_hh: Tensor | None = None,
    *,
    bias: bool = True,
) -> tuple[Tensor, Tensor]:
    """The next h and c, which have one shape. As `rnn_cell`, with `4 * hidden` rows in each weight and bias."""
    agreed_shape(h.shape, c.shape, "state", "the hidden state and the cell state")
    same_dtype(h, c)
    state = _stepped(4, x, h, (w_ih, w_hh), (b_ih, b_hh), bias)
    return state, state
