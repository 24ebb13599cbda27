"""Activation functions and dropouts."""

from __future__ import annotations

from typing import Any

from shapez3.dialects.aten.layouts import elementwise, in_steps, like_first, row_major
from shapez3.dialects.aten.pointwise import computed
from shapez3.dialects.aten.table import aten, inline, store
from shapez3.dialects.promotion import FLOATS, REALS, require_dtype, same_dtype
from shapez3.dialects.registry import Fraction, Scalar
from shapez3.dialects.torch.scalars import number_of, require_probability
from shapez3.shape_rules.axes import require_rank
from shapez3.shape_rules.filling import require_storable
from shapez3.symbolic import Expr, ite
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Tensor
from shapez3.trace.tracer import doubt, refuse, require
from shapez3.values.mapping import stored

for _name in ("relu", "relu6", "silu", "mish", "hardswish", "hardsigmoid", "leaky_relu", "softplus", "selu", "celu"):
    aten(_name, layout=elementwise)(lambda *arguments, name=_name: inline(name, *arguments))
aten("elu", "hardshrink", layout=elementwise)(lambda x, *options: computed([x], FLOATS))
aten("softshrink", layout=elementwise)(lambda x, lambd=0.5: inline("shrink", x, lambd))
aten("log_sigmoid", layout=row_major)(lambda x: computed([x], FLOATS))


@aten(layout=elementwise)
def gelu(x: Tensor, approximate: str = "none") -> Any:
    if approximate not in ("none", "tanh"):
        refuse("argument", "`approximate` must be `none` or `tanh`, not `{}`", approximate)
    return inline("gelu", x, approximate)


@aten(layout=like_first)
def hardtanh(x: Tensor, min_val: Scalar = -1, max_val: Scalar = 1) -> Any:
    if require_dtype(x.dtype, REALS).is_float:
        return inline("clamp", x, min_val, max_val)
    least, most = (stored(number_of(each), DType.I64) for each in (min_val, max_val))
    if least is None or most is None:
        return NotImplemented
    if x.dtype is DType.U8:
        require((least >= 0) & (most >= 0), "argument", "an unsigned tensor is clamped to {} and {}", least, most)
    return inline("clamp", x, least, most)


@aten(layout=elementwise)
def threshold(x: Tensor, limit: Scalar, value: Scalar) -> Tensor:
    for each in (limit, value):
        require_storable(each, x.dtype)
    if isinstance(limit, (int, Expr)) and isinstance(value, (int, Expr)) and x.dtype.kind == "int":
        return computed([x], REALS, on_integers=lambda item: ite(item <= limit, value, item))
    return computed([x], REALS)


@aten(layout=in_steps)
def prelu(x: Tensor, weight: Tensor) -> Tensor:
    same_dtype(x, weight)
    require_rank(weight, 0, 1, "the weight")
    channels, count = x.shape[1] if x.rank > 1 else 1, weight.numel
    require((count == 1) | (count == channels), "channels", "there are {} slopes for {} channels", count, channels)
    return computed([x], FLOATS)


@aten()
def rrelu(x: Tensor, lower: Scalar = 1 / 8, upper: Scalar = 1 / 3, training: bool = False, _: None = None) -> Any:
    if isinstance(lower, Fraction) or isinstance(upper, Fraction) or isinstance(lower, Expr) or isinstance(upper, Expr):
        return NotImplemented
    require(lower <= upper, "argument", "the least slope, {}, is above the greatest, {}", str(lower), str(upper))
    return computed([x], FLOATS)


def _dropped(x: Tensor, p: Scalar, train: bool, is_by_channel: bool) -> Tensor:
    """The tensor itself if nothing is dropped."""
    require_probability(p, "p")
    if not train or (isinstance(p, (int, float)) and p == 0):
        return x
    if not (isinstance(p, (int, float)) and p == 1):
        is_empty = x.numel == 0
        require(is_empty | (x.dtype in FLOATS), "dtype", "dropout takes floats, not {}", x.dtype.label)
        require(is_empty | (x.rank >= 2 or not is_by_channel), "rank", "{} has no channels to drop", x)
    return computed([x], [x.dtype])


def _register_dropout(name: str, is_by_channel: bool) -> None:
    def in_place(x: Tensor, p: Scalar, train: bool) -> None:
        if (result := _dropped(x, p, train, is_by_channel)) is not x:
            store(x, result)

    aten(name, layout=in_steps, is_view=True)(lambda x, p, train: _dropped(x, p, train, is_by_channel))
    aten(f"{name}_", writes_itself=True)(in_place)


for _name in ("dropout", "alpha_dropout", "feature_dropout", "feature_alpha_dropout"):
    _register_dropout(_name, _name.startswith("feature"))


@aten(layout=in_steps)
def native_dropout(x: Tensor, p: Scalar, train: bool | None) -> Any:
    if x.dtype not in FLOATS:
        return NotImplemented
    if train is not False:
        require_probability(p, "p")
    doubt("not-followed", "the mask of an empty tensor has another dtype", unless=x.numel > 0)
    return computed([x], FLOATS), Tensor(x.shape, DType.BOOL)
