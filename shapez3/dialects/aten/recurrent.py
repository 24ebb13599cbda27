"""Recurrent layers and their cells. A whole layer is one node, whatever the number of steps."""

from __future__ import annotations

from typing import Any

from shapez3.dialects.aten.images import laid_out
from shapez3.dialects.aten.layouts import row_major
from shapez3.dialects.aten.table import aten, count_flops, inline
from shapez3.dialects.promotion import FLOATS, require_dtype, same_dtype
from shapez3.dialects.registry import Scalar, Sizes, Tensors
from shapez3.shape_rules.axes import sizes
from shapez3.shape_rules.elements import like
from shapez3.symbolic import Size, Truth, all_of
from shapez3.trace.storage import dense_strides
from shapez3.trace.tensor import Shape, Tensor
from shapez3.trace.tracer import limit, require

_GATES = {"rnn_tanh": 1, "rnn_relu": 1, "gru": 3, "lstm": 4}


def _have_shapes(tensors: Tensors, shapes: list[Shape]) -> Truth:
    return len(tensors) == len(shapes) and all_of(
        each.rank == len(shape) and all_of(a == b for a, b in zip(each.shape, shape))
        for each, shape in zip(tensors, shapes)
    )


def _weight_shapes(gates: int, features: Size, states: Sizes, has_biases: bool, is_projected: bool) -> list[Shape]:
    """Of one layer in one direction. `states` are the widths of its hidden state and of its cell."""
    width, cell = states
    shapes: list[Shape] = [(gates * cell, features), (gates * cell, width)]
    return shapes + [(gates * cell,)] * 2 * has_biases + [(width, cell)] * is_projected


def _register(name: str, gates: int) -> None:
    @aten(f"{name}.input", layout=row_major)
    def layer(
        x: Tensor,
        hx: Tensor | Tensors,
        weights: Tensors,
        has_biases: bool,
        layers: int,
        dropout: Scalar,
        train: bool,
        bidirectional: bool,
        batch_first: bool,
    ) -> Any:
        states, directions = [hx] if isinstance(hx, Tensor) else hx, 1 + bidirectional
        *leading, features = sizes(x, 3)
        steps, batch = leading[::-1] if batch_first else leading
        widths = [sizes(each, 3, "a state")[2] for each in (states[0], states[-1])]
        is_projected = gates == 4 and len(weights) == layers * directions * (3 + 2 * has_biases)
        shapes = [(layers * directions, batch, width) for width in widths[: 1 + (gates == 4)]]
        for taken in [features] * directions + [directions * widths[0]] * directions * (layers - 1):
            shapes += _weight_shapes(gates, taken, widths, has_biases, is_projected)
        # The layers of `torch.nn` check these sizes. Kernels differ on what they do when called with others.
        fit = _have_shapes([*states, *weights], shapes) & (
            widths[0] != widths[1] if is_projected else widths[0] == widths[1]
        )
        limit(fit, "not-followed", "the states or the weights of a recurrent layer may not fit its input")
        require(steps >= 1, "empty", "a recurrent layer needs at least one step, but the input is {}", x)
        limit(x.dtype in FLOATS, "not-followed", "a recurrent layer is followed only on floats")
        result = Tensor((*leading, directions * widths[0]), same_dtype(x, *states, *weights))
        count_flops(lambda: 2 * steps * batch * sum(each.numel for each in weights if each.rank == 2))
        if batch_first:  # the steps are stacked, and then transposed
            laid_out(result, lambda y, inputs: dense_strides(y.shape, (1, 0, 2)))
        return result, *map(like, states)

    @aten(f"{name}_cell")
    def cell(x: Tensor, hx: Tensor | Tensors, w_ih: Tensor, w_hh: Tensor, *biases: Tensor | None) -> Any:
        states, given = [hx] if isinstance(hx, Tensor) else hx, [each for each in biases if each is not None]
        if len(states) != 1 + (gates == 4) or any(each.rank != 2 for each in (x, *states, w_ih, w_hh)):
            return NotImplemented
        rows = gates * w_hh.shape[1]
        fit = (w_ih.shape[0] == rows) & (w_hh.shape[0] == rows) & _have_shapes(given, [(rows,)] * len(given))
        limit(fit, "not-followed", "the weights of a recurrent cell may not fit each other")
        if name == "rnn_relu":
            require_dtype(x.dtype, FLOATS)
        result = inline("rnn_cell" if gates == 1 else f"{name}_cell", x, *states, w_ih, w_hh, *biases)
        return result if gates < 4 else tuple(map(like, result))


for _name, _gates in _GATES.items():
    _register(_name, _gates)
