"""Padding, in each of its modes."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from shapez3.dialects.aten.images import as_image, laid_out
from shapez3.dialects.aten.layouts import (
    Layout,
    if_first_is_row_major,
    in_format,
    is_channels_last,
    like_first,
    row_major,
)
from shapez3.dialects.aten.table import aten, inline
from shapez3.dialects.registry import Scalar, Sizes
from shapez3.shape_rules.elements import has_elements
from shapez3.symbolic import any_of, same
from shapez3.trace.tensor import Strides, Tensor
from shapez3.trace.tracer import known, refuse


def _as_filled(result: Tensor, inputs: Sequence[Tensor]) -> Strides | None:
    """An empty tensor is never taken for channels-last."""
    is_last = is_channels_last(inputs[0])
    return None if is_last is None else in_format(result, is_last & has_elements(inputs[0].shape))


def _layout(widths: Sizes, mode: str) -> Layout:
    if mode == "circular" or (mode != "constant" and len(widths) == 2):
        return row_major
    if mode != "constant":
        return as_image(len(widths) // 2)
    # With nothing to add, the kernel clones what is left of its input.
    if all(same(each, 0) for each in widths):
        return like_first
    return _as_filled if known(any_of(each > 0 for each in widths)) else if_first_is_row_major


@aten(layout=row_major)
def pad(x: Tensor, widths: Sizes, mode: str = "constant", value: Scalar | None = None) -> Tensor:
    if mode not in ("constant", "reflect", "replicate", "circular"):
        refuse("argument", "there is no padding mode `{}`", mode)
    if len(widths) % 2:
        refuse("pad", "the pads must come in pairs, but are {}", tuple(widths))
    if mode != "constant" and isinstance(value, (int, float)) and value != 0:
        refuse("argument", "the mode `{}` takes no `value`", mode)
    padded: Tensor = inline("pad", x, widths, mode, value)
    return laid_out(padded.derive(content=padded.content), _layout(widths, mode), x)


def _pad_edges(mode: str, spatial: int, x: Tensor, widths: Sizes) -> Tensor:
    if len(widths) != 2 * spatial:
        refuse("pad", "{} axes need {} pads, not {}", spatial, 2 * spatial, tuple(widths))
    return pad(x, widths, mode)


aten("constant_pad_nd", layout=row_major)(lambda x, widths, value=0: pad(x, widths, "constant", value))
aten("_pad_circular", layout=row_major)(lambda x, widths: pad(x, widths, "circular"))
for _spatial in (1, 2, 3):
    aten(f"reflection_pad{_spatial}d", layout=row_major)(partial(_pad_edges, "reflect", _spatial))
    aten(f"replication_pad{_spatial}d", layout=row_major)(partial(_pad_edges, "replicate", _spatial))
