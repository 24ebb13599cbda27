"""The dtype that operands of several dtypes are computed in, and the dtypes that kernels take."""

from __future__ import annotations

from collections.abc import Collection
from functools import reduce

from shapez3.dialects.registry import Operand
from shapez3.symbolic import Expr
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Tensor
from shapez3.trace.tracer import doubt, refuse
from shapez3.trace.walk import Unsupported, current

BOOLS = frozenset({DType.BOOL})
INTEGERS = frozenset({DType.I8, DType.U8, DType.I16, DType.I32, DType.I64})
# PyTorch can store and move these two groups, but few of its kernels compute with them.
WIDE_UNSIGNED = frozenset({DType.U16, DType.U32, DType.U64})
FLOAT8 = frozenset({DType.F8E4M3, DType.F8E5M2})
FLOATS = frozenset({DType.F16, DType.BF16, DType.F32, DType.F64})
COMPLEX = frozenset({DType.C64, DType.C128})
INEXACT = FLOATS | COMPLEX
REALS = INTEGERS | FLOATS
NUMBERS = REALS | COMPLEX

_CATEGORY = {"bool": 0, "int": 1, "uint": 1, "float": 2, "complex": 3}
_SIGNED = {8: DType.I8, 16: DType.I16, 32: DType.I32, 64: DType.I64}
_HOLDING_FLOAT = {8: DType.F16, 16: DType.F32}  # the least float that holds every integer of so many bits


def result_dtype(*operands: Operand) -> DType:
    """The common dtype of tensors and scalars, under the spec's `promotion`."""
    first = operands[0]
    if isinstance(first, Tensor) and all(isinstance(each, Tensor) and each.dtype is first.dtype for each in operands):
        return first.dtype
    mode = current().promotion
    tensors = [each for each in operands if isinstance(each, Tensor)]
    # A later group counts only where it is of a higher category: bool, integer, float, complex.
    groups = [[each.dtype for each in tensors]]
    if mode == "torch":
        groups = [[each.dtype for each in tensors if each.rank], [each.dtype for each in tensors if not each.rank]]
    commons = [reduce(promoted, group) for group in groups if group]
    if scalars := [_scalar_dtype(each) for each in operands if not isinstance(each, Tensor)]:
        commons.append(max(scalars, key=_category))
    return reduce(lambda weak, strong: _outranked(strong, weak), reversed(commons))


def promoted(a: DType, b: DType) -> DType:
    """The common dtype of two tensors of equal standing."""
    if a is b:
        return a
    mode = current().promotion
    low, high = sorted((a, b), key=lambda dtype: (_category(dtype), dtype.bits, dtype.kind))
    if mode == "strict" or not {a, b} <= BOOLS | NUMBERS | WIDE_UNSIGNED:
        _refuse_mixing(a, b)
    if mode == "torch" and {a, b} & WIDE_UNSIGNED and not high.is_float:
        _refuse_mixing(a, b)
    if low is DType.BOOL:
        return high
    if high.is_integer:
        return high if high.kind in ("int", low.kind) else _SIGNED.get(2 * high.bits, DType.F64)
    if low.is_integer:
        if mode == "torch" or low.bits == 8:
            return high
        return promoted(_HOLDING_FLOAT.get(low.bits, DType.F64), high)
    if high.is_complex:
        return DType.C128 if low is DType.F64 else high
    return DType.F32 if high.bits == 16 else high


def quotient_dtype(dtype: DType) -> DType:
    """The dtype of a true division."""
    return _default_float() if dtype.is_discrete else dtype


def inexact_dtype(dtype: DType) -> DType:
    """The dtype of a function such as `exp`, which takes integers and gives floats."""
    if dtype.is_discrete and current().promotion == "numpy":
        return _HOLDING_FLOAT.get(dtype.bits, DType.F64)
    return quotient_dtype(dtype)


def accumulator_dtype(dtype: DType) -> DType:
    """The dtype of a sum or a product."""
    if not dtype.is_discrete or dtype.bits < 8:
        return dtype
    return DType.U64 if dtype.kind == "uint" and _is_numpy() else DType.I64


def averaging_dtype(dtype: DType) -> DType:
    """The dtype of a mean, which only NumPy takes of integers."""
    return quotient_dtype(dtype) if _is_numpy() else dtype


def truth_dtype(dtype: DType) -> DType:
    """The dtype of `any` and `all`. PyTorch keeps u8, which was once its boolean."""
    return dtype if dtype is DType.U8 and current().promotion == "torch" else DType.BOOL


def real_dtype(dtype: DType) -> DType:
    return {DType.C64: DType.F32, DType.C128: DType.F64}.get(dtype, dtype)


def complex_dtype(dtype: DType) -> DType:
    return DType.C128 if real_dtype(dtype) is DType.F64 else DType.C64


def require_dtype(dtype: DType, allowed: Collection[DType], what: str = "the input") -> DType:
    """Require a dtype that the kernel takes. NumPy computes with every unsigned type, so under its promotion ops do."""
    if dtype not in allowed and not (dtype in WIDE_UNSIGNED and INTEGERS.issubset(allowed) and _is_numpy()):
        names = ", ".join(each.label for each in DType if each in allowed)
        refuse("dtype", "{} is {}, but must be one of {}", what, dtype.label, names)
    return dtype


def multiplied_dtype(dtype: DType) -> DType:
    """The dtype of an elementwise product of tensors that have this one in common."""
    if dtype in FLOAT8:
        reason = "PyTorch multiplies f8, but not by a single element or one that is stretched"
        doubt("dtype", reason, "cast the operands to a wider float")
    return require_dtype(dtype, BOOLS | NUMBERS | WIDE_UNSIGNED | FLOAT8, "the operands' common dtype")


def same_dtype(first: Tensor, *others: Tensor | None) -> DType:
    """The dtype of operands that the kernel does not promote."""
    for other in others:
        if other is not None and other.dtype is not first.dtype:
            refuse("dtype", "the operands must have one dtype, not {} and {}", first.dtype.label, other.dtype.label)
    return first.dtype


def _is_numpy() -> bool:
    return current().promotion == "numpy"


def _category(dtype: DType) -> int:
    return _CATEGORY.get(dtype.kind, 4)


def _default_float() -> DType:
    return DType.F64 if _is_numpy() else DType.F32


def _scalar_dtype(scalar: object) -> DType:
    if isinstance(scalar, bool):
        return DType.BOOL
    return DType.I64 if isinstance(scalar, (int, Expr)) else _default_float()


def _outranked(strong: DType, weak: DType) -> DType:
    if _category(weak) <= _category(strong):
        return strong
    if current().promotion == "strict":
        _refuse_mixing(strong, weak)
    if not weak.is_complex:
        return weak if _is_numpy() else promoted(strong, weak)
    if strong in FLOAT8:
        _refuse_mixing(strong, weak)
    if strong is DType.F16:
        raise Unsupported(
            f"{strong} with a complex scalar gives a half-precision complex dtype", "cast it to f32 first"
        )
    return complex_dtype(strong) if strong.is_float else weak


def _refuse_mixing(a: DType, b: DType) -> None:
    refuse("dtype", "{} and {} have no common dtype under {} promotion", a.label, b.label, current().promotion)
