"""Random tensors and identity matrices."""

from __future__ import annotations

from collections.abc import Sequence

from shapez3.dialects.onnx.checks import between, float_dtype, require_positive
from shapez3.dialects.onnx.operands import INDICES
from shapez3.dialects.onnx.proto import dtype_of
from shapez3.dialects.onnx.rule_table import free, rule
from shapez3.dialects.promotion import FLOATS, require_dtype
from shapez3.shape_rules.axes import sizes
from shapez3.symbolic import ite
from shapez3.trace.tensor import Tensor
from shapez3.trace.tracer import require
from shapez3.values.content import derived
from shapez3.values.inputs import require_sizes

_DISTRIBUTION = "seed mean scale low high"


@rule("RandomNormal", "RandomUniform", ignores=_DISTRIBUTION, flops=free)
def random(*, shape: Sequence[int], dtype: int = 1) -> Tensor:
    require_sizes(shape)
    return Tensor(shape, require_dtype(dtype_of(dtype), FLOATS, "`dtype`"))


@rule("RandomNormalLike", "RandomUniformLike", ignores=_DISTRIBUTION, flops=free, moves="result", reads=0)
def random_like(x: Tensor, *, dtype: int = 0) -> Tensor:
    return Tensor(x.shape, require_dtype(dtype_of(dtype) if dtype else x.dtype, FLOATS, "the result"))


@rule("Bernoulli", since=15, ignores="seed", flops=free)
def bernoulli(x: Tensor, *, dtype: int = 0) -> Tensor:
    float_dtype(x)
    kind = dtype_of(dtype) if dtype else x.dtype
    return Tensor(x.shape, kind, between("a random bit", 0, 1) if kind.is_discrete else None)


@rule("Multinomial", ignores="seed", flops=free)
def multinomial(x: Tensor, *, sample_size: int = 1, dtype: int = 6) -> Tensor:
    float_dtype(x)
    require_positive(sample_size, "sample_size")
    batch, classes = sizes(x, 2)
    require((batch >= 1) & (classes >= 1), "empty", "there is nothing to draw from in {}", x)
    kind = require_dtype(dtype_of(dtype), INDICES, "`dtype`")
    return Tensor((batch, sample_size), kind, between("a class that is drawn", 0, classes - 1))


@rule("EyeLike", since=9, flops=free, moves="result", reads=0)
def eye_like(x: Tensor, *, dtype: int = 0, k: int = 0) -> Tensor:
    shape, kind = sizes(x, 2), dtype_of(dtype) if dtype else x.dtype
    if not kind.is_discrete:
        return Tensor(shape, kind)
    return Tensor(shape, kind, derived(shape, kind, [], lambda probe, index: ite(index[1] - index[0] == k, 1, 0)))
