"""Comparisons, and choices between elements. The operands broadcast."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

from shapez3.dialects.promotion import BOOLS, FLOAT8, FLOATS, NUMBERS, REALS, WIDE_UNSIGNED, require_dtype, result_dtype
from shapez3.dialects.registry import ArgumentError, Operand, op
from shapez3.dialects.torch.flops import per_result
from shapez3.dialects.torch.pointwise import combined, in_common, joint_shape
from shapez3.shape_rules.axes import require_rank
from shapez3.shape_rules.filling import require_storable
from shapez3.symbolic import Expr, Size, Truth, maximum, minimum, negate
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Formula, Free, Index, Item, Tensor
from shapez3.trace.tracer import data_symbol, known, require
from shapez3.trace.walk import current
from shapez3.values.content import Probe
from shapez3.values.operators import chosen, compared, greater, lesser

Relation = Callable[[Any, Any], Truth]
_MODERATE = 60_000  # every float type of 16 bits or more has numbers on both sides of one this large
_LARGEST = {DType.F16: 65504, DType.BF16: 2**128 - 2**120, DType.F32: 2**128 - 2**104}


def _register_comparison(name: str, symbol: str, relation: Relation) -> None:
    ordering = symbol not in ("==", "!=")
    dtypes = BOOLS | REALS if ordering else BOOLS | NUMBERS | WIDE_UNSIGNED | FLOAT8

    def rule(a: Operand, b: Operand) -> Tensor:
        shape = joint_shape(a, b)
        dtype = require_dtype(result_dtype(a, b), dtypes, "the operands' common dtype")
        # NumPy compares integers of any two types exactly; PyTorch converts them first.
        is_exact = current().promotion == "numpy" and _is_integral(a) and _is_integral(b)
        operands = (a, b) if is_exact else in_common(dtype, a, b)
        result = combined(shape, DType.BOOL, partial(compared, relation, DType.I64 if is_exact else dtype), *operands)
        if isinstance(a, Tensor) and isinstance(b, (int, float, Expr)):
            _mark_free(result, a, b, name, relation)
        elif isinstance(b, Tensor) and isinstance(a, (int, float, Expr)):
            _mark_free(result, b, a, f"reversed {name}", lambda x, y: relation(y, x))
        return result

    rule.__doc__ = f"`a {symbol} b`, as booleans. The operands broadcast{', and are real' if ordering else ''}."
    op(name, flops=per_result(1))(rule)


def _is_integral(operand: Operand) -> bool:
    return operand.dtype.is_discrete if isinstance(operand, Tensor) else isinstance(operand, (int, Expr))


def _mark_free(result: Tensor, x: Tensor, threshold: Size | float, name: str, relation: Relation) -> None:
    """Note that data can make each comparison with a scalar come out either way, if it can."""
    if x.free is None or not _can_go_either_way(x, threshold, relation):
        return
    source, is_zero = x.free.source, (threshold == 0) is True
    key: Hashable = x.free.key if name.endswith("ne") and is_zero else (name, x, threshold)
    result.free = Free(source, key)
    if x.dtype.is_float:
        what = f"a comparison of `{x.name}`"

        def at(probe: Probe, index: Index) -> Size:
            return (
                data_symbol(what, 0, 1, key=("fill", key), source=(source,))
                if probe.witness
                else data_symbol(what, 0, 1)
            )

        result.content = Formula(at)


def _can_go_either_way(x: Tensor, threshold: Size | float, relation: Relation) -> bool:
    if x.dtype in FLOATS:
        # Only an input's own elements are marked free among floats, and they may be anything.
        return x.content is None and not isinstance(threshold, Expr) and abs(threshold) <= _MODERATE
    if not x.dtype.is_discrete or isinstance(threshold, float):
        return False
    least, most = x.dtype.limits
    if x.dtype is not DType.I64 and not known((threshold >= least) & (threshold <= most)):
        return False
    low, high = _values_of(x)
    within = minimum(maximum(threshold, low), high)
    outcomes = [relation(value, threshold) for value in (low, high, within)]
    return any(map(known, outcomes)) and any(known(negate(outcome)) for outcome in outcomes)


def _values_of(x: Tensor) -> tuple[Size, Size]:
    """A range all of whose values each element of a free integer tensor can have."""
    least, most = x.dtype.limits
    if x.dtype is DType.BOOL:
        return least, most
    value = Probe(witness=True).element(x, (0,) * x.rank)
    record = current().graph.data_symbols.get(value.atom) if isinstance(value, Expr) and value.atom else None
    if record is None or record.source is None:
        return 0, 0
    low, high = least if record.low is None else record.low, most if record.high is None else record.high
    return (low, high) if x.dtype is DType.I64 else (maximum(low, least), minimum(high, most))


_register_comparison("eq", "==", operator.eq)
_register_comparison("ne", "!=", operator.ne)
_register_comparison("lt", "<", operator.lt)
_register_comparison("le", "<=", operator.le)
_register_comparison("gt", ">", operator.gt)
_register_comparison("ge", ">=", operator.ge)


def _require_in_float_range(value: Operand, dtype: DType) -> None:
    """Require that a scalar does not overflow a float dtype, as the -1e9 of an attention mask does f16."""
    largest = _LARGEST.get(dtype)
    if largest and isinstance(value, (int, float, Expr)) and not (isinstance(value, float) and math.isinf(value)):
        shown = str(value) if isinstance(value, float) else value
        if dtype is DType.F16 or not isinstance(value, Expr):
            require(
                negate((value < -largest) | (value > largest)), "dtype", "{} does not fit in {}", shown, dtype.label
            )


@op(flops=per_result(1))
def where(condition: Tensor, a: Operand, b: Operand) -> Tensor:
    """a where a boolean condition is true, and b elsewhere. All three broadcast; a and b are promoted."""
    require_dtype(condition.dtype, (DType.BOOL, DType.U8), "the condition")
    shape, dtype = joint_shape(condition, a, b), result_dtype(a, b)
    for operand in (a, b):
        require_storable(operand, dtype)
        _require_in_float_range(operand, dtype)
    return combined(shape, dtype, partial(chosen, dtype), condition, *in_common(dtype, a, b))


@op(flops=per_result(1))
def masked_fill(x: Tensor, mask: Tensor, value: Operand) -> Tensor:
    """A scalar where a boolean mask is true, and x elsewhere. The two broadcast, and x's dtype must hold the scalar."""
    require_dtype(mask.dtype, BOOLS, "the mask")
    require_dtype(x.dtype, BOOLS | NUMBERS)
    if isinstance(value, Tensor):
        require_rank(value, 0, 0, "the value")
    require_storable(value, x.dtype)
    _require_in_float_range(value, x.dtype)
    return combined(joint_shape(x, mask), x.dtype, partial(chosen, x.dtype), mask, *in_common(x.dtype, value, x))


@op("clamp", "clip", flops=per_result(1))
def clamp(x: Tensor, min: Operand | None = None, max: Operand | None = None) -> Tensor:
    """`minimum(maximum(x, min), max)`, of real numbers. Either limit may be left out."""
    limits = [limit for limit in (min, max) if limit is not None]
    if not limits:
        raise ArgumentError("`clamp` needs `min`, `max` or both")
    shape = joint_shape(x, *limits)
    dtype = require_dtype(result_dtype(x, *limits), REALS, "the operands' common dtype")
    for limit in limits:
        require_storable(limit, dtype)
        _require_in_float_range(limit, dtype)

    def clamped(item: Item, *ends: Item) -> Item:
        raised = item if min is None else greater(dtype, item, ends[0])
        return raised if max is None else lesser(dtype, raised, ends[-1])

    return combined(shape, dtype, clamped, *in_common(dtype, x, *limits))
