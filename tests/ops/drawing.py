"""Draws that several families' comparisons share."""

from shapez3.graph.dtypes import DType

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
