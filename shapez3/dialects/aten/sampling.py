"""Random numbers. An integer that is drawn is known to lie in its range, and no more."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import Any

from shapez3.dialects.aten.casts import in_memory_format
from shapez3.dialects.aten.layouts import like_first, row_major
from shapez3.dialects.aten.table import aten, store
from shapez3.dialects.promotion import BOOLS, FLOATS, INEXACT, REALS, WIDE_UNSIGNED, require_dtype
from shapez3.dialects.registry import Operand, Scalar, Sizes
from shapez3.dialects.torch.scalars import interval_of, require_probability, require_scalar, whole
from shapez3.shape_rules.broadcasting import broadcast, broadcast_to
from shapez3.shape_rules.filling import filled
from shapez3.symbolic import Expr, Size
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Formula, Tensor
from shapez3.trace.tracer import data_symbol, doubt, require


def _drawn(size: Sizes, dtype: DType, least: Size, most: Size) -> Tensor:
    result = filled(size, dtype, None)
    if dtype.is_discrete:
        result.content = Formula(lambda probe, index: data_symbol("a random integer", least, most))
    return result


def _uniform_integers(size: Sizes, dtype: DType, low: Size, high: Size) -> Tensor:
    require(low < high, "range", "there is no integer from {} up to {}", low, high)
    require_dtype(dtype, BOOLS | REALS | WIDE_UNSIGNED)
    if dtype is not DType.I64:
        least, most = dtype.limits if dtype.is_discrete else (-65504, 65504)
        fits = (low >= least) & (high - 1 <= most)
        if dtype.is_discrete or dtype is DType.F16:
            is_empty = Tensor(size).numel == 0
            require(fits | is_empty, "dtype", "the integers from {} up to {} do not fit in {}", low, high, dtype.label)
    return _drawn(size, dtype, low, high - 1)


@aten(layout=row_major)
def randint(*arguments: Any, dtype: DType | None = None) -> Tensor:
    low, high = (0, *arguments[:-1])[-2:]
    return _uniform_integers(arguments[-1], dtype or DType.I64, low, high)


@aten(layout=like_first, has_gradient=False, moves="result")
def randint_like(x: Tensor, *ends: Any, dtype: DType | None = None, memory_format: str | None = None) -> Any:
    low, high = (0, *ends)[-2:]
    if isinstance(high, Tensor):
        return NotImplemented
    return in_memory_format(_uniform_integers(x.shape, dtype or x.dtype, low, high), memory_format)


@aten("random_", writes_itself=True)
def random_(x: Tensor, *ends: Size | None) -> None:
    low, high = (0, 0, *ends)[-2:] if ends else (0, None)
    if high is None:
        doubt("not-followed", "`random_` has a start but no end", "give it an end", unless=low == 0)
        store(x, Tensor(x.shape, require_dtype(x.dtype, BOOLS | REALS)))
    else:
        store(x, _uniform_integers(x.shape, x.dtype, low or 0, high))


@aten()
def randperm(n: Size, dtype: DType | None = None) -> Any:
    return _drawn([n], DType.I64, 0, n - 1) if dtype in (None, DType.I64) else NotImplemented


def _require_spread(std: Scalar) -> None:
    require_scalar(std, lambda over, under: over >= 0, "std", "0 or more")


def _require_positive(value: Scalar, name: str) -> None:
    require_scalar(value, lambda over, under: over > 0, name, "above 0")


def _require_ordered(low: Scalar = 0, high: Scalar = 1) -> None:
    template = "`uniform_` draws from {} up to {}"
    if isinstance(low, (int, float)) and isinstance(high, (int, float)):
        require(low <= high, "range", template, str(low), str(high))
    elif not ((below := interval_of(low)) and (above := interval_of(high)) and below[1] <= above[0]):
        least, most = whole(low), whole(high)
        if isinstance(least, (int, Expr)) and isinstance(most, (int, Expr)):
            require(least <= most, "range", template, least, most)
        else:
            doubt("not-followed", "the ends of `uniform_` may be out of order", "draw from 0 to 1, and scale that")


def _require_chance(p: Scalar) -> None:
    require_scalar(p, lambda over, under: (over > 0) & (over < under), "p", "between 0 and 1")


def _register_in_place(name: str, dtypes: Collection[DType], check: Callable[..., None]) -> None:
    def rule(x: Tensor, *parameters: Scalar) -> None:
        check(*parameters)
        store(x, Tensor(x.shape, require_dtype(x.dtype, dtypes)))

    aten(name, writes_itself=True)(rule)


_register_in_place("uniform_", INEXACT, _require_ordered)
_register_in_place("normal_", INEXACT, lambda mean=0, std=1: _require_spread(std))
_register_in_place("log_normal_", FLOATS, lambda mean=1, std=2: _require_positive(std, "std"))
_register_in_place("cauchy_", FLOATS, lambda median=0, sigma=1: _require_positive(sigma, "sigma"))
_register_in_place("exponential_", FLOATS, lambda lambd=1: _require_positive(lambd, "lambd"))
_register_in_place("geometric_", REALS, _require_chance)


def _coins(x: Tensor, p: Operand = 0.5) -> Tensor:
    if isinstance(p, Tensor):
        require_dtype(p.dtype, FLOATS, "the probabilities")
        broadcast_to(p.shape, x.shape, "the probabilities")
    else:
        require_probability(p, "p")
    return _drawn(x.shape, require_dtype(x.dtype, BOOLS | REALS), 0, 1)


aten("bernoulli", layout=row_major)(lambda x, p=None: _coins(x, x if p is None else p))
aten("bernoulli.Tensor", layout=like_first)(_coins)
aten("bernoulli_", writes_itself=True)(lambda x, p=0.5: store(x, _coins(x, p)))


@aten()
def normal(mean: Operand, std: Operand = 1.0, size: Sizes = (), dtype: DType | None = None) -> Tensor:
    if isinstance(std, Tensor):
        require_dtype(std.dtype, FLOATS, "`std`")
    else:
        _require_spread(std)
    if tensors := [each for each in (mean, std) if isinstance(each, Tensor)]:
        size, dtype = broadcast(*(each.shape for each in tensors)), tensors[0].dtype
    return filled(size, require_dtype(dtype or DType.F32, INEXACT), None)


aten("poisson")(lambda x, _=None: Tensor(x.shape, require_dtype(x.dtype, FLOATS)))
aten("_standard_gamma")(lambda x, _=None: Tensor(x.shape, require_dtype(x.dtype, (DType.F32, DType.F64))))
