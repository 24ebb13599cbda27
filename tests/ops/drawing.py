"""Draws that several families' comparisons share."""

import math
from dataclasses import replace

from shapez3.graph.dtypes import DType
from tests.ops.harness import Data

COMMON = (DType.F32, DType.I64, DType.I32, DType.U8, DType.I8, DType.BOOL)


def any_tensor(r, shape=None, values=None):
    """Mostly of a common dtype."""
    return r.tensor(shape, r.dtype(r.choice(COMMON), 0.4), values)


def floats(r, shape=None, dtype=DType.F32, other=0.08):
    return r.tensor(shape, r.dtype(dtype, other))


def usual_float(r):
    return r.pick(DType.F32, DType.F32, DType.F16, DType.BF16, DType.F64, r.dtype(other=1))


def perhaps(r, value, probability=0.5):
    return value if r.chance(probability) else None


def some_axes(r, rank):
    return [r.axis(rank, 0.05) for _ in range(r.pick(0, 1, 1, 1, 2, 2))]


def idle(code, arguments):
    """A dtype that a kernel lacks is refused at every size, though PyTorch may not notice if it has no work to do."""
    values = [each for value in arguments.values() for each in (value if isinstance(value, list) else [value])]
    return code == "dtype" and any(math.prod(each.shape) <= 1 for each in values if isinstance(each, Data))


def tolerating(stricter, oracles):
    return [replace(oracle, stricter=oracle.stricter or stricter) for oracle in oracles]
