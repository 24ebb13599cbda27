"""FLOP counts that many ops share."""

from __future__ import annotations

from collections.abc import Callable

from shapez3.symbolic import Size
from shapez3.trace.tensor import Tensor


def per_result(count: int) -> Callable[..., Size]:
    return lambda y, /, **arguments: count * y.numel


def per_input(count: int) -> Callable[..., Size]:
    """For each element of the argument `x`."""

    def flops(y: Tensor, /, x: Tensor, **arguments: object) -> Size:
        return count * x.numel

    return flops
