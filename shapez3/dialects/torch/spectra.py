"""Fourier transforms. As PyTorch's CPU kernels do, they refuse half precision."""

from __future__ import annotations

from collections.abc import Collection

from shapez3.dialects.promotion import (
    COMPLEX,
    INEXACT,
    complex_dtype,
    quotient_dtype,
    real_dtype,
    require_dtype,
    result_dtype,
)
from shapez3.dialects.registry import op
from shapez3.dialects.words import check_word
from shapez3.shape_rules.axes import agreed, axis_of, replaced, require_rank, sizes
from shapez3.shape_rules.elements import has_elements
from shapez3.shape_rules.windows import window_count
from shapez3.symbolic import Size, ceil_log2, product
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Tensor
from shapez3.trace.tracer import refuse, require

_REAL = (DType.F32, DType.F64)
_ANY = (*_REAL, *COMPLEX)


def _transform_flops(transforms: Size, length: Size) -> Size:
    return 5 * transforms * length * ceil_log2(length)


def _forward_flops(y: Tensor, x: Tensor, n: Size | None, axis: int, **arguments: object) -> Size:
    return _transform_flops(product(replaced(x.shape, axis % x.rank)), x.shape[axis] if n is None else n)


def _inverse_flops(y: Tensor, axis: int, **arguments: object) -> Size:
    return _forward_flops(y, y, None, axis)


def _checked(x: Tensor, axis: int, norm: str | None, dtypes: Collection[DType] = _ANY) -> tuple[int, DType]:
    if norm is not None:
        check_word(norm, ("backward", "forward", "ortho"), "normalisation")
    return axis_of(axis, x.rank), complex_dtype(require_dtype(quotient_dtype(x.dtype), dtypes))


def _points(x: Tensor, axis: int, count: Size) -> Size:
    require(count >= 1, "empty", "a transform needs at least one point, not {}", count)
    require(has_elements(replaced(x.shape, axis)), "empty", "there is no signal to transform in {}", x)
    return count


@op(flops=_forward_flops)
def fft(x: Tensor, n: Size | None = None, axis: int = -1, norm: str | None = None) -> Tensor:
    """The complex spectrum along an axis, which is first cut or padded to `n` points. There is at least one."""
    axis, dtype = _checked(x, axis, norm)
    return Tensor(replaced(x.shape, axis, _points(x, axis, x.shape[axis] if n is None else n)), dtype)


@op(flops=_forward_flops)
def ifft(x: Tensor, n: Size | None = None, axis: int = -1, norm: str | None = None) -> Tensor:
    """The inverse of `fft`, with the same shapes."""
    return fft(x, n, axis, norm)


@op(flops=_forward_flops)
def rfft(x: Tensor, n: Size | None = None, axis: int = -1, norm: str | None = None) -> Tensor:
    """The `n // 2 + 1` complex frequencies of a real signal of `n` points."""
    axis, dtype = _checked(x, axis, norm, _REAL)
    return Tensor(replaced(x.shape, axis, _points(x, axis, x.shape[axis] if n is None else n) // 2 + 1), dtype)


@op(flops=_inverse_flops)
def irfft(x: Tensor, n: Size | None = None, axis: int = -1, norm: str | None = None) -> Tensor:
    """A real signal of `n` points from its frequencies. Without `n`, m frequencies give `2 * (m - 1)` points."""
    axis, dtype = _checked(x, axis, norm)
    points = _points(x, axis, 2 * (x.shape[axis] - 1) if n is None else n)
    return Tensor(replaced(x.shape, axis, points), real_dtype(dtype))


def _stft_flops(y: Tensor, n_fft: Size, **arguments: object) -> Size:
    return _transform_flops(product(y.shape[:-2]) * y.shape[-1], n_fft)


@op(flops=_stft_flops)
def stft(
    x: Tensor,
    n_fft: Size,
    hop_length: Size | None = None,
    win_length: Size | None = None,
    window: Tensor | None = None,
    center: bool = True,
    pad_mode: str = "reflect",
    normalized: bool = False,
    onesided: bool | None = None,
    return_complex: bool = True,
) -> Tensor:
    """The spectra of the frames of `[samples]` or `[batch, samples]`, as `[..., frequencies, frames]`. The hop is
    `n_fft // 4` unless given. `center` pads each end by `n_fft // 2`, and to reflect the signal must be longer than
    that. A real signal has `n_fft // 2 + 1` frequencies. Without `return_complex`, a last axis of 2 is added."""
    require_rank(x, 1, 2, "the signal")
    require_dtype(x.dtype, INEXACT, "the signal")
    dtype = require_dtype(x.dtype if window is None else result_dtype(x, window), _ANY, "the signal")
    samples, margin = x.shape[-1], n_fft // 2 if center else 0
    if center:
        check_word(pad_mode, ("constant", "reflect", "replicate", "circular"), "padding mode")
        least = {"constant": 0, "reflect": margin + 1, "replicate": 1, "circular": margin}[pad_mode]
        template = "{} padding of {} needs at least {} samples, but there are {}"
        require(samples >= least, "pad", template, pad_mode, margin, least, samples)
    require(has_elements(x.shape[:-1]), "empty", "there is no signal to transform in {}", x)
    frames = window_count(samples, n_fft, n_fft // 4 if hop_length is None else hop_length, margin, margin)
    length = n_fft if win_length is None else win_length
    require((length >= 1) & (length <= n_fft), "window", "`win_length` must be in 1..{}, not {}", n_fft, length)
    if window is not None:
        agreed(sizes(window, 1, "the window")[0], length, "window", "the window has {} points, but `win_length` is {}")
    if onesided and dtype.is_complex:
        refuse("dtype", "the spectrum of a complex signal or window cannot be one-sided")
    halved = not dtype.is_complex if onesided is None else onesided
    shape = (*x.shape[:-1], n_fft // 2 + 1 if halved else n_fft, frames)
    return Tensor(shape, complex_dtype(dtype)) if return_complex else Tensor((*shape, 2), real_dtype(dtype))
