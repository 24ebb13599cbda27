"""Ops that work on each element alone."""

from __future__ import annotations

from typing import Any

from shapez3.dialects.aten.layouts import elementwise, like_first, row_major
from shapez3.dialects.aten.table import aten, inline
from shapez3.dialects.promotion import FLOATS
from shapez3.dialects.registry import Operand, Scalar
from shapez3.shape_rules.elements import like
from shapez3.symbolic import same
from shapez3.trace.tensor import Tensor


def _same_name(*names: str, **renamed: str) -> None:
    """These ops take their arguments in the order that the spec's ops do."""
    for name, own in ({name: name for name in names} | renamed).items():
        aten(name, layout=elementwise)(lambda *arguments, own=own: inline(own, *arguments))


_same_name(
    *[
        "exp",
        "expm1",
        "log",
        "log2",
        "log10",
        "log1p",
        "sqrt",
        "rsqrt",
        "reciprocal",
        "sigmoid",
        "erf",
        "neg",
        "abs",
        "sign",
        "square",
    ]
)
_same_name(
    *[
        "sin",
        "cos",
        "tan",
        "sinh",
        "cosh",
        "tanh",
        "asin",
        "acos",
        "atan",
        "asinh",
        "acosh",
        "atanh",
        "ceil",
        "floor",
        "trunc",
        "round",
    ]
)
_same_name(
    *[
        "mul",
        "floor_divide",
        "remainder",
        "pow",
        "maximum",
        "minimum",
        "eq",
        "ne",
        "lt",
        "le",
        "gt",
        "ge",
        "logical_not",
        "bitwise_not",
    ]
)
_same_name(*["bitwise_and", "bitwise_or", "bitwise_xor", "logical_and", "logical_or", "logical_xor", "clamp"])
_same_name(*["relu", "silu", "mish", "hardswish", "hardsigmoid", "leaky_relu", "softplus"])
_same_name(__and__="bitwise_and", __or__="bitwise_or", __xor__="bitwise_xor", true_divide="div", clamp_min="clamp")
aten("clamp_max", layout=elementwise)(lambda x, most: inline("clamp", x, None, most))
aten("div", layout=elementwise)(lambda a, b, rounding_mode=None: inline("div", a, b, rounding_mode=rounding_mode))
aten("gelu", layout=elementwise)(lambda x, approximate="none": inline("gelu", x, approximate))
aten("where.self", "where.Scalar", "where.ScalarSelf", "where.ScalarOther", layout=elementwise)(
    lambda condition, a, b: inline("where", condition, a, b)
)
aten("masked_fill", layout=row_major)(lambda x, mask, value: inline("masked_fill", x, mask, value))


def _scaled(operand: Operand, alpha: Scalar) -> Any:
    return (
        operand if same(alpha, 1) else inline("mul", operand, alpha) if isinstance(operand, Tensor) else NotImplemented
    )


def _sum(name: str, a: Operand, b: Operand, alpha: Scalar = 1) -> Any:
    scaled = _scaled(b, alpha)
    return scaled if scaled is NotImplemented else inline(name, a, scaled)


aten("add", layout=elementwise)(lambda a, b, alpha=1: _sum("add", a, b, alpha))
aten("sub", layout=elementwise)(lambda a, b, alpha=1: _sum("sub", a, b, alpha))
aten("rsub", layout=elementwise)(lambda a, b, alpha=1: _sum("sub", b, a, alpha))


@aten(layout=elementwise)
def hardtanh(x: Tensor, min_val: Scalar = -1, max_val: Scalar = 1) -> Any:
    return inline("clamp", x, min_val, max_val) if x.dtype in FLOATS else NotImplemented


@aten(layout=like_first, is_view=True)
def dropout(x: Tensor, p: Scalar, train: bool) -> Any:
    result = inline("dropout", x, p, train)
    return x if not train or p == 0 else like(result)
