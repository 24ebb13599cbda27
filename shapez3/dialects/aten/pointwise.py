"""Arithmetic, comparisons and functions that work on each element alone."""

from __future__ import annotations

import operator
from collections.abc import Callable, Collection, Sequence
from typing import Any

from shapez3.dialects.aten.layouts import Layout, elementwise, if_row_major, in_steps, like_first, row_major
from shapez3.dialects.aten.overlap import require_apart
from shapez3.dialects.aten.table import aten, count_flops, inline, store
from shapez3.dialects.promotion import (
    BOOLS,
    FLOAT8,
    FLOATS,
    INEXACT,
    INTEGERS,
    NUMBERS,
    REALS,
    WIDE_UNSIGNED,
    complex_dtype,
    inexact_dtype,
    real_dtype,
    require_dtype,
    result_dtype,
    same_dtype,
)
from shapez3.dialects.registry import Fraction, Operand, Scalar
from shapez3.dialects.torch.pointwise import in_dtype, joint_shape
from shapez3.dialects.torch.scalars import require_scalar
from shapez3.shape_rules.broadcasting import broadcast_to
from shapez3.shape_rules.counting import counted_from
from shapez3.shape_rules.elements import require_each
from shapez3.shape_rules.filling import filled
from shapez3.symbolic import Size, ite, same, truncdiv
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Strides, Tensor
from shapez3.trace.tracer import data_symbol, refuse, require
from shapez3.trace.walk import Unsupported
from shapez3.values.content import reads_tainted_data
from shapez3.values.mapping import mapped
from shapez3.values.writes import write

_WHOLE = BOOLS | INTEGERS | WIDE_UNSIGNED
_WIDE_FLOATS = frozenset({DType.F32, DType.F64})


def _operand(value: Any) -> Any:
    """A complex number promotes as a tensor of rank 0 does."""
    return Tensor((), DType.C64) if isinstance(value, complex) else value


def _operands(*values: Any) -> list[Any]:
    """Where all are Python numbers, the result is a tensor of rank 0."""
    first, *others = operands = list(map(_operand, values))
    return operands if any(isinstance(each, Tensor) for each in operands) else [inline("full", (), first), *others]


def computed(
    operands: Sequence[Operand],
    dtypes: Collection[DType],
    dtype_of: Callable[[DType], DType] | None = None,
    on_integers: Callable[..., Size] | None = None,
) -> Tensor:
    """One FLOP for each element, on operands that broadcast and whose common dtype is one of these."""
    operands = _operands(*operands)
    shape = joint_shape(*operands)
    common = require_dtype(result_dtype(*operands), dtypes, "the input" if len(operands) == 1 else "the common dtype")
    result = Tensor(shape, dtype_of(common) if dtype_of else common)
    if on_integers and common.is_discrete:
        result.content = mapped(shape, result.dtype, on_integers, *(in_dtype(each, common) for each in operands))
    count_flops(lambda: result.numel)
    return result


def _as_in_specs(names: str, **renamed: str) -> None:
    """These ops take their arguments in the order that the spec's ops do."""
    for name, own in ({name: name for name in names.split()} | renamed).items():
        aten(name, layout=elementwise)(lambda *arguments, own=own: inline(own, *_operands(*arguments)))


_as_in_specs("exp expm1 log log2 log10 log1p sqrt rsqrt reciprocal sigmoid erf neg abs sign square")
_as_in_specs("sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh ceil floor trunc round")
_as_in_specs("mul floor_divide remainder maximum minimum eq ne lt le gt ge", true_divide="div")
_as_in_specs("bitwise_and bitwise_or bitwise_xor logical_and logical_or logical_xor")
_as_in_specs("", __and__="bitwise_and", __or__="bitwise_or", __xor__="bitwise_xor")


def _register(
    names: str,
    arity: int,
    dtypes: Collection[DType],
    dtype_of: Callable[[DType], DType] | None = None,
    on_integers: Callable[..., Size] | None = None,
    layout: Layout = elementwise,
) -> None:
    """Ops whose first `arity` arguments are operands, and whose others have no bearing on whether they pass."""

    def rule(*arguments: Any, **options: Any) -> Tensor:
        return computed(arguments[:arity], dtypes, dtype_of, on_integers)

    aten(*names.split(), layout=layout)(rule)


def _special(names: str) -> str:
    return " ".join(f"special_{name}" for name in names.split())


def _boolean(dtype: DType) -> DType:
    return DType.BOOL


def _shift(apply: Callable[[Size, Size], Size]) -> Callable[[Size, Size], Size]:
    def shifted(value: Size, bits: Size) -> Size:
        if isinstance(bits, int) and 0 <= bits < 64:
            return apply(value, 1 << bits)
        tainted = reads_tainted_data(value) or reads_tainted_data(bits)
        return data_symbol("a shifted integer", None, None, tainted=tainted)

    return shifted


def _sign(item: Size) -> Size:
    return ite(item > 0, 1, ite(item < 0, -1, 0))


_register("exp2 sinc", 1, _WHOLE | INEXACT, inexact_dtype)
_register("angle", 1, _WHOLE | INEXACT, lambda dtype: real_dtype(inexact_dtype(dtype)), layout=if_row_major)
_register("digamma erfc erfinv i0 lgamma logit deg2rad rad2deg", 1, _WHOLE | FLOATS, inexact_dtype)
_register(_special("entr i0e i1 i1e"), 1, _WHOLE | FLOATS, inexact_dtype)
_register("atan2 copysign xlogy special_xlog1py", 2, _WHOLE | FLOATS, inexact_dtype)
for _names in (
    "airy_ai erfcx log_ndtr ndtri bessel_j0 bessel_j1 bessel_y0 bessel_y1 spherical_bessel_j0",
    "modified_bessel_i0 modified_bessel_i1 modified_bessel_k0 modified_bessel_k1",
    "scaled_modified_bessel_k0 scaled_modified_bessel_k1",
):
    _register(_special(_names), 1, _WHOLE | _WIDE_FLOATS, inexact_dtype)
for _names in (
    "zeta hermite_polynomial_h hermite_polynomial_he laguerre_polynomial_l legendre_polynomial_p",
    *(f"chebyshev_polynomial_{kind} shifted_chebyshev_polynomial_{kind}" for kind in "tuvw"),
):
    _register(_special(_names), 2, _WHOLE | _WIDE_FLOATS, inexact_dtype)
_register("frac round.decimals", 1, FLOATS)
_register("hypot igamma igammac logaddexp2 nextafter", 2, FLOATS)
_register("logaddexp", 2, INEXACT)
_register("sgn", 1, BOOLS | NUMBERS, on_integers=_sign)
_register("nan_to_num", 1, _WHOLE | INEXACT, on_integers=lambda item: item, layout=like_first)
_register("_conj_physical", 1, BOOLS | NUMBERS, on_integers=lambda item: item, layout=like_first)
_register("gcd lcm", 2, INTEGERS)
_register("bitwise_left_shift __lshift__", 2, INTEGERS, on_integers=_shift(operator.mul))
_register("bitwise_right_shift __rshift__", 2, INTEGERS, on_integers=_shift(operator.floordiv))
_register("isnan", 1, _WHOLE | INEXACT | FLOAT8, _boolean, lambda item: 0)
_register("isinf", 1, _WHOLE | INEXACT | {DType.F8E5M2}, _boolean, lambda item: 0, in_steps)
_register("isfinite", 1, _WHOLE | INEXACT | {DType.F8E5M2}, _boolean, lambda item: 1, in_steps)
_register("isreal", 1, _WHOLE | INEXACT | FLOAT8, _boolean, lambda item: 1, in_steps)
_register("isposinf isneginf", 1, _WHOLE | FLOATS, _boolean, lambda item: 0)
_register("signbit", 1, _WHOLE | FLOATS, _boolean, lambda item: ite(item < 0, 1, 0))
_register("ldexp", 2, _WHOLE | INEXACT, inexact_dtype, layout=if_row_major)
_as_in_specs("", fmax="maximum", fmin="minimum")
aten("div", layout=elementwise)(
    lambda a, b, rounding_mode=None: inline("div", *_operands(a, b), rounding_mode=_rounding(rounding_mode))
)
aten("where.self", "where.Scalar", "where.ScalarSelf", "where.ScalarOther", layout=elementwise)(
    lambda condition, a, b: inline("where", condition, _operand(a), _operand(b))
)


def _negation(name: str, x: Tensor) -> Any:
    result = inline(name, x)
    return counted_from(x, result, lambda count: x.numel - count) if x.dtype is DType.BOOL else result


aten("bitwise_not", layout=elementwise)(lambda x: _negation("bitwise_not", x))
aten("logical_not", layout=elementwise)(lambda x: _negation("logical_not", x))


def _rounding(mode: str | None) -> str | None:
    if mode not in (None, "floor", "trunc"):
        refuse("argument", "`rounding_mode` must be None, `floor` or `trunc`, not `{}`", mode)
    return mode


def _reversed(result: Tensor, inputs: Sequence[Tensor]) -> Strides | None:
    return elementwise(result, inputs[::-1])


def _require_factor(factor: Any, dtype: DType, name: str) -> None:
    is_real = isinstance(factor, (float, Fraction))
    if (is_real and dtype.is_discrete) or (isinstance(factor, complex) and not dtype.is_complex):
        refuse("dtype", "`{}` is of a wider kind than the result, which is {}", name, dtype.label)
    if isinstance(factor, bool) and dtype is not DType.BOOL:
        refuse("dtype", "`{}` is a boolean, but the result is {}", name, dtype.label)


def _sum(name: str, a: Any, b: Any, alpha: Scalar) -> Any:
    result = inline(name, *_operands(a, b))
    if same(alpha, 1):
        return result
    _require_factor(alpha, result.dtype, "alpha")
    sign = 1 if name == "add" else -1
    if not result.dtype.is_integer:
        return result.derive()
    return result.derive(content=mapped(result.shape, result.dtype, lambda x, y, k: x + sign * k * y, a, b, alpha))


aten("add", layout=elementwise)(lambda a, b, alpha=1: _sum("add", a, b, alpha))
aten("sub", layout=elementwise)(lambda a, b, alpha=1: _sum("sub", a, b, alpha))
aten("rsub", layout=_reversed)(lambda a, b, alpha=1: _sum("sub", b, a, alpha))
aten("pow", layout=elementwise)(lambda a, b: inline("pow", _operand(a), _operand(b)))
aten("pow.Scalar", layout=row_major)(lambda a, b: inline("pow", _operand(a), b))


@aten(layout=if_row_major)
def float_power(a: Operand, b: Operand) -> Tensor:
    return computed([a, b], _WHOLE | INEXACT, lambda dtype: DType.C128 if dtype.is_complex else DType.F64)


@aten("float_power_", writes_itself=True)
def float_power_(a: Tensor, b: Operand) -> None:
    result = float_power(a, b)
    same_dtype(a, result)
    broadcast_to(result.shape, a.shape, "the exponent")
    write(a, a.derive())


@aten(layout=elementwise)
def fmod(a: Tensor, b: Operand) -> Tensor:
    result = computed([a, b], REALS, on_integers=lambda x, y: 0 if (y == 0) is True else x - truncdiv(x, y) * y)
    if result.dtype.is_integer:
        divisor = b if isinstance(b, Tensor) else filled((), result.dtype, b)
        require_each(
            divisor, lambda item: item != 0, "division", "integers are divided by {}", only_if=result.numel > 0
        )
    return result


@aten("clamp", "clip", layout=elementwise)
def clamp(x: Tensor, least: Any = None, most: Any = None) -> Any:
    if least is None and most is None:
        refuse("argument", "`clamp` needs `min`, `max` or both")
    if isinstance(least, Tensor) and most is None:
        return inline("maximum", x, least)
    if isinstance(most, Tensor) and least is None:
        return inline("minimum", x, most)
    return inline("clamp", x, _operand(least), _operand(most))


aten("clamp_min", layout=elementwise)(lambda x, least: clamp(x, least))
aten("clamp_max", layout=elementwise)(lambda x, most: clamp(x, None, most))


@aten(layout=row_major)
def masked_fill(x: Tensor, mask: Tensor, value: Operand) -> Any:
    if isinstance(value, complex) and value.imag and not x.dtype.is_complex:
        refuse("dtype", "a complex number does not fit in {}", x.dtype.label)
    return inline("masked_fill", x, mask, _operand(value))


@aten("masked_fill_", writes_itself=True)
def masked_fill_(x: Tensor, mask: Tensor, value: Operand) -> None:
    """Unlike most kernels, it only warns of a target that is expanded."""
    broadcast_to(mask.shape, x.shape, "the mask")
    require_apart(x, [mask])
    write(x, x.derive(content=masked_fill(x, mask, value).content))


@aten(layout=elementwise)
def addcmul(x: Tensor, a: Tensor, b: Tensor, value: Scalar = 1) -> Tensor:
    return computed([x, a, b], NUMBERS)


@aten(layout=elementwise)
def addcdiv(x: Tensor, a: Tensor, b: Tensor, value: Scalar = 1) -> Tensor:
    if a.dtype.is_discrete and b.dtype.is_discrete:
        refuse("dtype", "`addcdiv` does not divide {} by {}", a.dtype.label, b.dtype.label)
    return computed([x, a, b], INEXACT)


@aten(layout=elementwise)
def lerp(start: Tensor, end: Tensor, weight: Operand) -> Tensor:
    weights = [weight] if isinstance(weight, Tensor) else []
    same_dtype(start, end, *(each for each in weights if each.rank))
    return computed([start, end, *weights], INEXACT)


@aten(layout=elementwise)
def heaviside(x: Tensor, values: Tensor) -> Tensor:
    same_dtype(x, values)
    return computed(
        [x, values], BOOLS | REALS, on_integers=lambda item, value: ite(item == 0, value, ite(item > 0, 1, 0))
    )


@aten("complex", "polar", layout=elementwise)
def complex_(a: Tensor, b: Tensor) -> Tensor:
    if same_dtype(a, b) is DType.F16:
        raise Unsupported("complex numbers of half precision are not followed", "cast the parts to f32")
    return computed([a, b], _WIDE_FLOATS, complex_dtype)


@aten(layout=like_first)
def frexp(x: Tensor) -> tuple[Tensor, Tensor]:
    return computed([x], FLOATS), Tensor(x.shape, DType.I32)


def _polygamma(order: Size, x: Tensor) -> Tensor:
    require(order >= 0, "argument", "the order of `polygamma` is negative: {}", order)
    return computed([x], _WHOLE | FLOATS, inexact_dtype)


aten("polygamma", layout=elementwise)(_polygamma)


@aten("polygamma_", writes_itself=True)
def polygamma_(x: Tensor, order: Size) -> None:
    require_dtype(x.dtype, FLOATS)
    store(x, _polygamma(order, x))


@aten()
def mvlgamma(x: Tensor, p: Size) -> Tensor:
    require(p >= 1, "argument", "`p` must be at least 1, but is {}", p)
    return computed([x], REALS | WIDE_UNSIGNED, inexact_dtype)


@aten(has_gradient=False)
def isclose(a: Tensor, b: Tensor, rtol: Scalar = 0.0, atol: Scalar = 0.0, equal_nan: bool = False) -> Tensor:
    same_dtype(a, b)
    for name, tolerance in (("rtol", rtol), ("atol", atol)):
        require_scalar(tolerance, lambda over, under: over >= 0, name, "0 or more")
    return computed([a, b], _WHOLE | INEXACT, _boolean)
