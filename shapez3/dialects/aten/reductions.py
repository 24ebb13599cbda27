"""Reductions, and ops that work along an axis."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from shapez3.dialects.aten.layouts import row_major
from shapez3.dialects.aten.table import aten, inline
from shapez3.trace.tensor import Tensor


def _axes(dim: int | Sequence[int] | None) -> Sequence[int] | None:
    return (dim,) if isinstance(dim, int) else dim


def _register(name: str) -> None:
    aten(name, layout=row_major)(
        lambda x, dim=None, keepdim=False, **dtype: inline(name, x, _axes(dim), keepdim, **dtype)
    )


for _name in ("sum", "mean", "prod", "amax", "amin", "any", "all", "logsumexp"):
    _register(_name)


def _register_extreme(name: str) -> None:
    def along(x: Tensor, dim: int, keepdim: bool = False) -> Any:
        return inline(f"a{name}", x, (dim,), keepdim), inline(f"arg{name}", x, dim, keepdim)

    aten(f"{name}.dim", layout=row_major)(along)
    aten(f"{name}.")(lambda x: inline(f"a{name}", x))
    aten(f"arg{name}", layout=row_major)(lambda x, dim=None, keepdim=False: inline(f"arg{name}", x, dim, keepdim))


_register_extreme("max")
_register_extreme("min")
aten("softmax", layout=row_major)(lambda x, dim, dtype=None: inline("softmax", x, dim, dtype=dtype))
aten("log_softmax", layout=row_major)(lambda x, dim, dtype=None: inline("log_softmax", x, dim, dtype=dtype))
aten("cumsum", layout=row_major)(lambda x, dim, dtype=None: inline("cumsum", x, dim, dtype=dtype))
aten("topk", layout=row_major)(lambda x, k, dim=-1, largest=True, sorted=True: inline("topk", x, k, dim))
