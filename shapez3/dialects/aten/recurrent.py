"""Recurrent layers and their cells. A whole layer is one node, whatever the number of steps."""

from __future__ import annotations

from typing import Any

from shapez3.dialects.aten.images import laid_out
from shapez3.dialects.aten.layouts import row_major
from shapez3.dialects.aten.sequences import packed_batch, steps_outermost
from shapez3.dialects.aten.table import aten, count_flops, inline
from shapez3.dialects.promotion import FLOATS, require_dtype, same_dtype
from shapez3.dialects.registry import Sizes, Tensors
from shapez3.shape_rules.axes import require_rank, sizes
from shapez3.shape_rules.elements import like
from shapez3.symbolic import Size, Truth, all_of, product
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


def _run(
    gates: int,
    x: Tensor,
    batch: Size,
    hx: Tensor | Tensors,
    weights: Tensors,
    has_biases: bool,
    layers: int,
    *options: Any,
) -> tuple[Tensor, ...]:
    """The outputs of all steps, and the last states. The options are the dropout, the mode, and both ways or not."""
    states, directions = [hx] if isinstance(hx, Tensor) else hx, 2 if options[2] else 1
    widths = [sizes(each, 3, "a state")[2] for each in (states[0], states[-1])]
    is_projected = gates == 4 and len(weights) == layers * directions * (3 + 2 * has_biases)
    shapes: list[Shape] = [(layers * directions, batch, width) for width in widths[: 1 + (gates == 4)]]
    for taken in [x.shape[-1]] * directions + [directions * widths[0]] * directions * (layers - 1):
        shapes += _weight_shapes(gates, taken, widths, has_biases, is_projected)
    # The layers of `torch.nn` check these sizes. Kernels differ on what they do when called with others.
    fit = _have_shapes([*states, *weights], shapes)
    fit &= widths[0] != widths[1] if is_projected else widths[0] == widths[1]
    limit(fit, "not-followed", "the states or the weights of a recurrent layer may not fit its input")
    limit(x.dtype in FLOATS, "not-followed", "a recurrent layer is followed only on floats")
    count_flops(lambda: 2 * product(x.shape[:-1]) * sum(each.numel for each in weights if each.rank == 2))
    return Tensor((*x.shape[:-1], directions * widths[0]), same_dtype(x, *states, *weights)), *map(like, states)


def _register(name: str, gates: int) -> None:
    @aten(f"{name}.input", layout=row_major)
    def layer(x: Tensor, *arguments: Any) -> tuple[Tensor, ...]:
        steps, batch, _ = sizes(x, 3)
        if batch_first := arguments[-1]:
            steps, batch = batch, steps
        require(steps >= 1, "empty", "a recurrent layer needs at least one step, but the input is {}", x)
        result, *states = _run(gates, x, batch, *arguments)
        return laid_out(result, steps_outermost if batch_first else row_major), *states

    @aten(f"{name}.data", layout=row_major)
    def packed_layer(data: Tensor, batch_sizes: Tensor, *arguments: Any) -> tuple[Tensor, ...]:
        require_rank(data, 2, 2)
        return _run(gates, data, packed_batch(data, batch_sizes), *arguments)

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
