"""Convolutions, pools, norms and attention."""

from __future__ import annotations

from typing import Any

from shapez3.dialects.aten.layouts import by_memory_format, row_major
from shapez3.dialects.aten.table import aten, inline
from shapez3.dialects.registry import Sizes
from shapez3.trace.tensor import Tensor


def _register(n: int) -> None:
    def convolution(
        x: Tensor,
        w: Tensor,
        b: Any = None,
        stride: Sizes = (1,),
        padding: Any = (0,),
        dilation: Sizes = (1,),
        groups: int = 1,
    ) -> Any:
        return inline(f"conv{n}d", x, w, b, stride, padding, dilation, groups)

    def max_pool(
        x: Tensor,
        kernel: Sizes,
        stride: Sizes = (),
        padding: Sizes = (0,),
        dilation: Sizes = (1,),
        ceil_mode: bool = False,
    ) -> Any:
        return inline(f"max_pool{n}d", x, kernel, stride or None, padding, ceil_mode, dilation=dilation)

    def avg_pool(
        x: Tensor,
        kernel: Sizes,
        stride: Sizes = (),
        padding: Sizes = (0,),
        ceil_mode: bool = False,
        count_include_pad: bool = True,
    ) -> Any:
        return inline(f"avg_pool{n}d", x, kernel, stride or None, padding, ceil_mode)

    aten(f"conv{n}d", layout=by_memory_format(2) if n > 1 else row_major)(convolution)
    aten(f"max_pool{n}d", layout=by_memory_format())(max_pool)
    aten(f"avg_pool{n}d", layout=by_memory_format())(avg_pool)
    aten(f"adaptive_avg_pool{n}d", layout=by_memory_format())(lambda x, size: inline(f"adaptive_avg_pool{n}d", x, size))


for _n in (1, 2, 3):
    _register(_n)


@aten(layout=row_major)
def layer_norm(
    x: Tensor, shape: Sizes, w: Any = None, b: Any = None, eps: Any = 1e-5, cudnn_enable: bool = True
) -> Any:
    return inline("layer_norm", x, w, b, normalized_shape=shape)


@aten(layout=by_memory_format())
def batch_norm(x: Tensor, w: Any, b: Any, mean: Any, var: Any, training: bool, *options: Any) -> Any:
    return inline("batch_norm", x, mean, var, w, b, training)


@aten(layout=lambda result, inputs: None)
def scaled_dot_product_attention(
    q: Tensor, k: Tensor, v: Tensor, mask: Any = None, dropout_p: Any = 0.0, is_causal: bool = False, **options: Any
) -> Any:
    return inline("attention", q, k, v, mask, dropout_p=dropout_p, is_causal=is_causal, **options)


aten("pad", layout=by_memory_format())(lambda x, pad, mode="constant", value=None: inline("pad", x, pad, mode, value))
