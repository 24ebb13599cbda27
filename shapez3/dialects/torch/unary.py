"""Functions of one element, casts, and ops that hand a tensor on."""

from __future__ import annotations

from collections.abc import Callable, Collection
from functools import partial

from shapez3.dialects.promotion import (
    BOOLS,
    FLOAT8,
    FLOATS,
    INTEGERS,
    NUMBERS,
    REALS,
    WIDE_UNSIGNED,
    inexact_dtype,
    real_dtype,
    require_dtype,
)
from shapez3.dialects.registry import Fraction, Scalar, no_flops, op
from shapez3.dialects.torch.flops import per_result
from shapez3.dialects.torch.pointwise import cast_to
from shapez3.dialects.torch.scalars import require_probability
from shapez3.shape_rules.elements import like, unchanged
from shapez3.shape_rules.views import Compaction
from shapez3.symbolic import absolute, ite
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Free, Item, Tensor
from shapez3.trace.tracer import branch, refuse
from shapez3.trace.walk import current
from shapez3.values.float_to_int import Rounding
from shapez3.values.floats import computed
from shapez3.values.mapping import mapped
from shapez3.values.operators import rounded, squared

_PACKED = (DType.I4, DType.U4)
# The functions whose results are followed, each as a float op and its further operands.
# A square root is a power, because the vector library that computes it may be off in the last place.
_FOLLOWED: dict[str, tuple[str, tuple[float, ...]]] = {
    "exp": ("exp", ()),
    "log": ("log", ()),
    "reciprocal": ("reciprocal", ()),
    "sqrt": ("pow", (0.5,)),
    "rsqrt": ("pow", (-0.5,)),
}


def _register_inexact(name: str, what: str, *aliases: str, dtypes: Collection[DType] = NUMBERS) -> None:
    allowed = {*dtypes, *BOOLS, *WIDE_UNSIGNED}

    def rule(x: Tensor) -> Tensor:
        dtype = inexact_dtype(require_dtype(x.dtype, allowed))
        if name not in _FOLLOWED:
            return like(x, dtype)
        float_op, others = _FOLLOWED[name]
        return like(x, dtype, mapped(x.shape, dtype, partial(computed, float_op, dtype), cast_to(x, dtype), *others))

    rule.__doc__ = f"{what} of each element. Integers give floats."
    op(name, *aliases, flops=per_result(1))(rule)


_register_inexact("exp", "The exponential")
_register_inexact("expm1", "`exp(x) - 1`")
_register_inexact("log", "The natural logarithm")
_register_inexact("log2", "The logarithm to base 2")
_register_inexact("log10", "The logarithm to base 10")
_register_inexact("log1p", "`log(1 + x)`")
_register_inexact("sqrt", "The square root")
_register_inexact("rsqrt", "The reciprocal of the square root")
_register_inexact("reciprocal", "The reciprocal")
_register_inexact("sigmoid", "The logistic function")
_register_inexact("erf", "The error function", dtypes=REALS)
for _name, _what in (("sin", "sine"), ("cos", "cosine"), ("tan", "tangent")):
    _register_inexact(_name, f"The {_what}")
    _register_inexact(f"{_name}h", f"The hyperbolic {_what}")
    _register_inexact(f"a{_name}", f"The inverse {_what}", f"arc{_name}")
    _register_inexact(f"a{_name}h", f"The inverse hyperbolic {_what}", f"arc{_name}h")


def _exact(
    x: Tensor, dtypes: Collection[DType], function: Callable[[Item], Item], float_op: str | None = None
) -> Tensor:
    """Apply a function to each element, or to floats the `float_op` if there is one."""
    if float_op and x.dtype.is_float:
        function = partial(computed, float_op, x.dtype)
    return like(x, require_dtype(x.dtype, dtypes), mapped(x.shape, x.dtype, function, x))


def _register_rounding(name: Rounding, how: str) -> None:
    def rule(x: Tensor) -> Tensor:
        return _exact(x, REALS | WIDE_UNSIGNED, partial(rounded, name, x.dtype))

    rule.__doc__ = f"Round each element {how}. The dtype stays."
    op(name, flops=per_result(1))(rule)


_register_rounding("ceil", "up")
_register_rounding("floor", "down")
_register_rounding("round", "to the nearest integer, a half to the even one")
_register_rounding("trunc", "towards zero")


@op("neg", "negative", flops=per_result(1))
def neg(x: Tensor) -> Tensor:
    """`-x`. A boolean is negated by `logical_not`."""
    return _exact(x, NUMBERS, lambda item: -item, "neg")


@op("abs", flops=per_result(1))
def magnitude(x: Tensor) -> Tensor:
    """The absolute value of each element, which for a complex one is real."""
    return like(x, real_dtype(x.dtype)) if x.dtype.is_complex else _exact(x, NUMBERS | FLOAT8, absolute, "abs")


@op(flops=per_result(1))
def sign(x: Tensor) -> Tensor:
    """-1, 0 or 1 for each real element."""
    return _exact(x, BOOLS | REALS, lambda item: ite(item > 0, 1, ite(item < 0, -1, 0)), "sign")


@op(flops=per_result(1))
def square(x: Tensor) -> Tensor:
    """`x * x`."""
    x = cast_to(x, DType.I64) if x.dtype is DType.BOOL else x
    return _exact(x, NUMBERS, partial(squared, x.dtype))


@op(flops=per_result(1))
def conj(x: Tensor) -> Tensor:
    """The complex conjugate. A real tensor stays as it is."""
    return unchanged(x)


@op(flops=per_result(1))
def logical_not(x: Tensor) -> Tensor:
    """True where an element is zero."""
    require_dtype(x.dtype, BOOLS | NUMBERS)
    truth = cast_to(x, DType.BOOL)
    result = _exact(truth, BOOLS, lambda item: 1 - item)
    result.free = truth.free and Free(truth.free.source, ("not", truth.free.key))
    return result


@op(flops=per_result(1))
def bitwise_not(x: Tensor) -> Tensor:
    """`~x`, of integers or booleans."""
    return logical_not(x) if x.dtype is DType.BOOL else _exact(x, BOOLS | INTEGERS, lambda item: -1 - item)


@op("cast", "to", "astype", flops=no_flops, is_view=True)
def cast(x: Tensor, dtype: DType) -> Tensor:
    """Convert to a dtype. An integer that does not fit wraps round. For i4 and u4 there is `quantize`."""
    if dtype is x.dtype:
        current().node.moves = "view"
    elif dtype in _PACKED or x.dtype in _PACKED:
        refuse("dtype", "there is no cast from {} to {}: use quantize or dequantize", x.dtype.label, dtype.label)
    return cast_to(x, dtype)


@op(flops=per_result(1))
def dropout(x: Tensor, p: Scalar = 0.5, training: bool = True) -> Tensor:
    """Zero each float element with probability `p`, which is from 0 to 1."""
    require_probability(p, "p")
    if not training or (x.dtype not in FLOATS and not isinstance(p, Fraction) and branch(p == 0)):
        return unchanged(x)
    return like(x, require_dtype(x.dtype, FLOATS))


@op("identity", "detach", flops=no_flops, moves="view")
def identity(x: Tensor) -> Tensor:
    """The tensor itself."""
    return unchanged(x)


@op(flops=no_flops, moves="view")
def contiguous(x: Tensor) -> Tensor:
    """The tensor itself if it lies row by row with no gaps, and otherwise a copy that does."""
    result = unchanged(x)
    result.view = Compaction(x)
    return result


@op(flops=no_flops, moves="view")
def checkpoint(x: Tensor) -> Tensor:
    """Mark a tensor as one that the backward pass computes again. The forward pass sees the tensor itself."""
    return unchanged(x)


@op("offload", "clone", flops=no_flops)
def offload(x: Tensor) -> Tensor:
    """A copy of the tensor, as in the memory of another device."""
    return unchanged(x)
