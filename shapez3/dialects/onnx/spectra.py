"""Fourier transforms and their windows. A last axis of 1 holds real numbers, and one of 2 complex numbers."""

from __future__ import annotations

import math

from shapez3.dialects.onnx.checks import float_dtype
from shapez3.dialects.onnx.operands import item_in, size_in
from shapez3.dialects.onnx.proto import dtype_of
from shapez3.dialects.onnx.rule_table import per_output, rule
from shapez3.dialects.onnx.runtime import no_kernel_if, stricter_than_runtime
from shapez3.shape_rules.axes import agreed, axis_of, replaced, require_rank, sizes
from shapez3.shape_rules.windows import window_count
from shapez3.symbolic import Size, ceil_log2, maximum, product
from shapez3.trace.tensor import Elements, Tensor
from shapez3.trace.tracer import concrete, require, warn


def _require_parts(x: Tensor, allowed: tuple[int, ...]) -> None:
    parts = x.shape[-1]
    kinds = " or ".join(("1 (real)", "2 (complex)")[each - 1] for each in allowed)
    holds = (parts >= allowed[0]) & (parts <= allowed[-1])
    require(holds, "shape", "the last axis of the signal must be {}, but it is {}", kinds, x)


def _transformed_axis(x: Tensor, axis: Tensor | int | None, opset: int) -> int:
    if isinstance(axis, Tensor):
        axis = concrete(size_in(axis, "the axis"), "the axis")
    return axis_of((-2 if opset >= 20 else 1) if axis is None else axis, x.rank)


def _plain(operand: Tensor | None) -> Size | None:
    """A scalar's value, where it is known. Costs are counted after the walk, so no symbol can be made for it."""
    return operand.content.items[0] if operand and isinstance(operand.content, Elements) else None


def _fft_flops(count: Size, length: Size) -> Size:
    return 5 * count * length * ceil_log2(maximum(length, 1))


def _dft_flops(y: Tensor, x: Tensor, dft_length: Tensor | None, axis: Tensor | None, **attributes: int) -> Size:
    given = _plain(axis)
    place = given if isinstance(given, int) else attributes.get("axis_", -2 if attributes["opset"] >= 20 else 1)
    length = _plain(dft_length)
    if length is None:
        length = (x if attributes.get("onesided") and not attributes.get("inverse") else y).shape[place]
    return _fft_flops(product(replaced(y.shape[:-1], place % y.rank)), length)


@rule("DFT", since=17, flops=_dft_flops)
def dft(
    x: Tensor,
    dft_length: Tensor | None = None,
    axis: Tensor | None = None,
    *,
    axis_: int | None = None,
    inverse: int = 0,
    onesided: int = 0,
    opset: int,
) -> Tensor:
    require_rank(x, 2)
    place = _transformed_axis(x, axis or axis_, opset)
    require(place < x.rank - 1, "axis", "the last axis holds the parts of a number, and cannot be transformed")
    to_real = onesided and inverse
    with stricter_than_runtime("gives half of the spectrum of a complex signal"):
        _require_parts(x, (2,) if to_real else (1,) if onesided else (1, 2))
    size = x.shape[place]
    length = size_in(dft_length, "`dft_length`") if dft_length else 2 * (size - 1) if to_real else size
    require(length >= (1 if dft_length else 0), "empty", "a transform cannot have a length of {}", length)
    shape = replaced(x.shape[:-1], place, length // 2 + 1 if onesided and not inverse else length)
    require((size >= 1) | (product(shape) == 0), "empty", "the signal is empty on axis {}: {}", place, x)
    return Tensor((*shape, 1 if to_real else 2), float_dtype(x))


def _stft_flops(
    y: Tensor, signal: Tensor, step: Tensor, window: Tensor | None, frame_length: Tensor | None, **attributes: int
) -> Size:
    length = window.shape[0] if window else _plain(frame_length)
    return _fft_flops(y.shape[0] * y.shape[1], signal.shape[1] if length is None else length)


@rule("STFT", since=17, flops=_stft_flops)
def stft(
    signal: Tensor, step: Tensor, window: Tensor | None = None, frame_length: Tensor | None = None, *, onesided: int = 1
) -> Tensor:
    require_rank(signal, 2, 3, "the signal")
    if signal.rank == 2:
        message = "the signal has rank 2, which ONNX Runtime takes but the ONNX spec does not"
        warn("runtime-only", message, "give it a last axis of size 1")
    else:
        with stricter_than_runtime("gives half of the spectrum of a complex signal"):
            _require_parts(signal, (1,) if onesided else (1, 2))
    batch, samples = signal.shape[:2]
    length = size_in(frame_length, "`frame_length`") if frame_length else samples
    no_kernel_if(not window and not frame_length, "needs a window or `frame_length`")
    if window is not None:
        (own,) = sizes(window, 1, "the window")
        template = "the window and `frame_length` differ: {} and {}"
        length = agreed(own, length, "window", template) if frame_length else own
    frames = window_count(samples, length, size_in(step, "`frame_step`"))
    return Tensor((batch, frames, length // 2 + 1 if onesided else length, 2), float_dtype(signal, window))


def _count(tensor: Tensor, what: str) -> Size:
    count = size_in(tensor, what)
    require(count >= 1, "empty", "{} must be positive, not {}", what, count)
    return count


@rule("HannWindow", "HammingWindow", "BlackmanWindow", since=17, ignores="periodic alpha beta", flops=per_output())
def cosine_window(size: Tensor, *, output_datatype: int = 1) -> Tensor:
    return Tensor([_count(size, "the size")], dtype_of(output_datatype))


@rule("MelWeightMatrix", since=17, flops=per_output())
def mel_weight_matrix(
    bins: Tensor, dft_length: Tensor, sample_rate: Tensor, lower: Tensor, upper: Tensor, *, output_datatype: int = 1
) -> Tensor:
    length, rate = _count(dft_length, "`dft_length`"), size_in(sample_rate, "`sample_rate`")
    rows = length // 2 + 1
    for edge in (item_in(lower, "the lower edge"), item_in(upper, "the upper edge")):
        if isinstance(edge, float) and math.isfinite(edge):
            above, below = edge.as_integer_ratio()
            template = "an edge of {} Hz is outside the spectrum at a sample rate of {}"
            require((above >= 0) & ((length + 1) * above < rows * rate * below), "argument", template, str(edge), rate)
    return Tensor((rows, _count(bins, "`num_mel_bins`")), dtype_of(output_datatype))
