"""RNN, GRU and LSTM, and the reversal that runs one backwards."""

from __future__ import annotations

from shapez3.dialects.onnx.checks import float_dtype, require_shape, require_word
from shapez3.dialects.onnx.operands import frozen_hint
from shapez3.dialects.onnx.rule_table import free, rule
from shapez3.dialects.onnx.runtime import no_kernel_if
from shapez3.dialects.promotion import require_dtype
from shapez3.shape_rules.axes import require_rank, sizes
from shapez3.shape_rules.elements import require_each
from shapez3.shape_rules.indices import require_indices
from shapez3.symbolic import Size, all_of
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Tensor
from shapez3.trace.tracer import require, simpler

_ACTIVATIONS = "activations activation_alpha activation_beta clip"


def _flops(y: Tensor, x: Tensor, w: Tensor, r: Tensor, *rest: object, **attributes: object) -> Size:
    return 2 * x.shape[0] * x.shape[1] * (w.numel + r.numel)


def _require_lengths(lengths: Tensor, steps: Size) -> None:
    template = "`sequence_lens` holds {}, but a length must be in 0..{}, the number of steps"
    if not require_each(
        lengths, lambda n: (n >= 0) & (n <= steps), "sequence-length", template, steps, by_extremes=True
    ):
        require_indices(lengths, steps + 1, negative=False)  # says what the data must satisfy


def recurred(
    gates: int,
    x: Tensor,
    w: Tensor,
    r: Tensor,
    b: Tensor | None,
    lengths: Tensor | None,
    states: list[Tensor | None],
    hidden_size: int | None,
    direction: str,
    layout: int,
) -> list[Tensor]:
    """The outputs at every step, then each last state."""
    require_word(direction, "forward reverse bidirectional", "direction")
    ways = 2 if direction == "bidirectional" else 1
    steps, batch, width = sizes(x, 3)
    if layout:
        no_kernel_if(True, "takes no `layout` with the batch first", at_load=True)
        steps, batch = batch, steps
    no_kernel_if(hidden_size is None, "needs the attribute `hidden_size`", at_load=True)
    hidden = sizes(r, 3, "the recurrence weight")[2] if hidden_size is None else hidden_size
    # Only ONNX Runtime's plain RNN runs with no hidden units.
    require(hidden >= (0 if gates == 1 else 1), "attribute", "the hidden size must be positive, not {}", hidden)
    takes = sizes(w, 3, "the weight")[2]
    require(width == takes, "inner", "the input has {} features, but the weight takes {}", width, takes)
    # ONNX Runtime's GRU and LSTM end the process on these.
    needed = {3: (steps, batch, width), 4: (batch,)}.get(gates, ())
    require(all_of(size >= 1 for size in needed), "empty", "the input is empty: {}", x)
    require_shape(w, (ways, gates * hidden, takes), "the weight")
    require_shape(r, (ways, gates * hidden, hidden), "the recurrence weight")
    require_shape(b, (ways, 2 * gates * hidden), "the bias", "bias")
    for state in states:
        if state is not None:
            if state.rank == 3:
                own = state.shape[0 if layout else 1]
                hint = frozen_hint("the state's batch size", own, batch, "make the state from `x.shape`, or an input")
                template = "the initial state is for a batch of {}, but the input has a batch of {}"
                require(own == batch, "shape", template, own, batch, hint=hint)
            require_shape(state, (batch, ways, hidden) if layout else (ways, batch, hidden), "the initial state")
            batch = simpler(batch, state.shape[0 if layout else 1])
    if lengths is not None:
        require_dtype(lengths.dtype, [DType.I32], "`sequence_lens`")
        require_shape(lengths, (batch,), "`sequence_lens`")
        _require_lengths(lengths, steps)
    last = Tensor((batch, ways, hidden) if layout else (ways, batch, hidden), x.dtype)
    every = Tensor((batch, steps, ways, hidden) if layout else (steps, ways, batch, hidden), x.dtype)
    return [every, *[last] * len(states)]


def _register(op_type: str, gates: int, ignores: str) -> None:
    @rule(op_type, ignores=ignores, flops=_flops)
    def with_one_state(
        x: Tensor,
        w: Tensor,
        r: Tensor,
        b: Tensor | None = None,
        lengths: Tensor | None = None,
        h: Tensor | None = None,
        *,
        hidden_size: int | None = None,
        direction: str = "forward",
        layout: int = 0,
    ) -> list[Tensor]:
        float_dtype(x, w, r, b, h)
        return recurred(gates, x, w, r, b, lengths, [h], hidden_size, direction, layout)


_register("RNN", 1, _ACTIVATIONS)
_register("GRU", 3, f"{_ACTIVATIONS} linear_before_reset")


@rule("LSTM", ignores=f"{_ACTIVATIONS} input_forget", flops=_flops)
def lstm(
    x: Tensor,
    w: Tensor,
    r: Tensor,
    b: Tensor | None = None,
    lengths: Tensor | None = None,
    h: Tensor | None = None,
    c: Tensor | None = None,
    peepholes: Tensor | None = None,
    *,
    hidden_size: int | None = None,
    direction: str = "forward",
    layout: int = 0,
) -> list[Tensor]:
    float_dtype(x, w, r, b, h, c, peepholes)
    results = recurred(4, x, w, r, b, lengths, [h, c], hidden_size, direction, layout)
    require_shape(peepholes, (r.shape[0], 3 * r.shape[2]), "the peephole weight")
    return results


@rule("ReverseSequence", since=10, flops=free)
def reverse_sequence(x: Tensor, lengths: Tensor, *, batch_axis: int = 1, time_axis: int = 0) -> Tensor:
    template = "the batch axis and the time axis must be 0 and 1, in either order, not {} and {}"
    require({batch_axis, time_axis} == {0, 1}, "axis", template, batch_axis, time_axis)
    require_rank(x, 2)
    require_shape(lengths, (x.shape[batch_axis],), "`sequence_lens`")
    _require_lengths(lengths, x.shape[time_axis])
    return Tensor(x.shape, x.dtype)
