"""`torch.fft`, and the short-time transforms."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from shapez3.dialects.aten.indexing import laid_out
from shapez3.dialects.aten.layouts import ROW_MAJOR, is_plain, row_major
from shapez3.dialects.aten.reductions import require_word
from shapez3.dialects.aten.table import aten, count_flops, inline
from shapez3.dialects.promotion import COMPLEX, INEXACT, real_dtype, require_dtype, result_dtype
from shapez3.shape_rules.axes import agreed, axes_of, axis_of, require_rank, sizes
from shapez3.shape_rules.elements import has_elements
from shapez3.symbolic import Size, ceil_log2, ite, maximum, negate, product, truncdiv
from shapez3.trace.dtypes import DType
from shapez3.trace.storage import dense_strides
from shapez3.trace.tensor import Tensor
from shapez3.trace.tracer import branch, doubt, provide, refuse, require

# For each transform, the one that gives the same shape and dtype along its last axis.
_LAST = {"fft": "fft", "ifft": "fft", "rfft": "rfft", "ihfft": "rfft", "irfft": "irfft", "hfft": "irfft"}


def _transformed(name: str, x: Tensor, points: Sequence[Size | None], axes: Sequence[int], norm: str | None) -> Tensor:
    require_word(norm, ("backward", "forward", "ortho"), "normalisation")
    steps = [("fft", n, axis) for n, axis in zip(points[:-1], axes)]
    steps.insert(len(steps) if _LAST[name] == "irfft" else 0, (_LAST[name], points[-1], axes[-1]))
    # An axis that is given a length is padded before any is transformed, so it may be empty.
    given = dict(zip(axes, points))
    result = Tensor(
        [maximum(size, 1) if given.get(axis) is not None else size for axis, size in enumerate(x.shape)], x.dtype
    )
    for step, n, axis in steps:
        result = inline(step, result, n, axis)
    # MKL puts the transformed axes innermost, and PocketFFT does not, so only what both do is claimed.
    is_last = list(axes) == list(range(x.rank - len(axes), x.rank)) and (name != "ihfft" or len(axes) == 1)
    return laid_out(result, ROW_MAJOR if is_last and is_plain(x) else None)


def _register(name: str) -> None:
    def along_one(x: Tensor, n: Size | None = None, dim: int = -1, norm: str | None = None) -> Tensor:
        return _transformed(name, x, [n], axes_of([dim], x.rank), norm)

    def along_many(
        x: Tensor, s: Sequence[Size] | None = None, dim: Sequence[int] | None = None, norm: str | None = None
    ) -> Any:
        axes = axes_of(range(-(x.rank if s is None else len(s)), 0) if dim is None else dim, x.rank)
        if s is not None and len(s) != len(axes):
            refuse("argument", "there are {} lengths for {} axes", len(s), len(axes))
        if not axes:
            return NotImplemented
        return _transformed(
            name, x, [None] * len(axes) if s is None else [None if branch(n == -1) else n for n in s], axes, norm
        )

    aten(f"fft_{name}", layout=row_major)(along_one)
    aten(f"fft_{name}n", layout=row_major)(along_many)
    aten(f"fft_{name}2", layout=row_major)(lambda x, s=None, dim=(-2, -1), norm=None: along_many(x, s, dim, norm))


for _name in _LAST:
    _register(_name)


def _register_shift(name: str, rounding: int) -> None:
    def shift(x: Tensor, dim: Sequence[int] | None = None) -> Any:
        axes = [axis_of(axis, x.rank) for axis in (range(x.rank) if dim is None else dim)]
        return inline("roll", x, [(x.shape[axis] + rounding) // 2 for axis in axes], axes)

    aten(name)(shift)


_register_shift("fft_fftshift", 0)
_register_shift("fft_ifftshift", 1)


def _frequencies(count: Size, dtype: DType | None) -> Tensor:
    require(count >= 0, "negative-size", "a size is negative: {}", count)
    return Tensor([count], require_dtype(dtype or DType.F32, INEXACT, "`dtype`"))


aten("fft_fftfreq")(lambda n, d=1.0, dtype=None: _frequencies(n, dtype))
aten("fft_rfftfreq")(lambda n, d=1.0, dtype=None: _frequencies(truncdiv(n, 2) + 1, dtype))


@aten("stft.", layout=row_major)
def stft(
    x: Tensor,
    n_fft: Size,
    hop_length: Size | None = None,
    win_length: Size | None = None,
    window: Tensor | None = None,
    normalized: bool = False,
    onesided: bool | None = None,
    return_complex: bool | None = None,
    align_to_window: bool | None = None,
) -> Any:
    """`torch.stft` has padded the signal by now."""
    if align_to_window:
        return NotImplemented
    if return_complex is None and not any(each and each.dtype.is_complex for each in (x, window)):
        refuse("argument", "`return_complex` must be given for a real signal")
    result = inline(
        "stft",
        x,
        n_fft,
        hop_length,
        win_length,
        window,
        False,
        onesided=onesided,
        return_complex=return_complex is not False,
    )
    order = list(range(result.rank))
    order[x.rank - 1 : x.rank + 1] = x.rank, x.rank - 1  # frame by frame
    return laid_out(result, dense_strides(result.shape, order) if is_plain(x) else None)


@aten(layout=row_major)
def istft(
    x: Tensor,
    n_fft: Size,
    hop_length: Size | None = None,
    win_length: Size | None = None,
    window: Tensor | None = None,
    center: bool = True,
    normalized: bool = False,
    onesided: bool | None = None,
    length: Size | None = None,
    return_complex: bool = False,
) -> Tensor:
    require_rank(x, 2, 3, "the spectra")
    require_dtype(x.dtype, COMPLEX, "the spectra")
    require(has_elements(x.shape), "empty", "there is no spectrum to invert in {}", x)
    *batch, frequencies, frames = x.shape
    is_halved = frequencies != n_fft if onesided is None else onesided
    wanted = ite(is_halved, n_fft // 2 + 1, n_fft)
    require(frequencies == wanted, "window", "frames of {} have {} frequencies, not {}", n_fft, wanted, frequencies)
    hop, width = n_fft // 4 if hop_length is None else hop_length, n_fft if win_length is None else win_length
    require((width >= 1) & (width <= n_fft), "window", "`win_length` must be in 1..{}, not {}", n_fft, width)
    require((hop >= 1) & (hop <= width), "window", "`hop_length` must be in 1..{}, not {}", width, hop)
    if return_complex:
        require(negate(is_halved), "dtype", "a one-sided spectrum cannot give a complex signal")
    dtype = x.dtype if return_complex else real_dtype(x.dtype)
    if window is not None:
        agreed(sizes(window, 1, "the window")[0], width, "window", "the window has {} points, but `win_length` is {}")
        if window.dtype.is_complex and not return_complex:
            refuse("dtype", "a complex window needs `return_complex=True`")
        dtype = result_dtype(Tensor([1], dtype), window)
        provide("the windows of `istft` overlap to more than zero at every sample")
    else:
        reason = "a window that is shorter than its frame may leave samples that nothing covers"
        doubt("window", reason, unless=width == n_fft)
    if length is None:
        whole = n_fft + hop * (frames - 1)
        length = ite(n_fft == 1, 0, whole - 2 * (n_fft // 2)) if center else whole
    require(length >= 1, "empty", "{} frames give a signal of {} samples", frames, length)
    count_flops(lambda: 5 * product(batch) * frames * n_fft * ceil_log2(n_fft))
    return Tensor((*batch, length), dtype)
