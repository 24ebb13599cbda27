"""Seeded arguments for the comparisons in `harness`."""

import math
import random
from dataclasses import dataclass, replace

from shapez3.trace.dtypes import DTYPE_NAMES, DType

TORCH_NAMES = {dtype: name for name, dtype in DTYPE_NAMES.items() if name[-1].isdigit() or name.endswith("fn")}
TORCH_NAMES[DType.BOOL] = "bool"
ALL_DTYPES = tuple(dtype for dtype in DType if dtype in TORCH_NAMES and dtype.bits >= 8)
COMMON = (DType.F32, DType.I64, DType.I32, DType.U8, DType.I8, DType.BOOL)


@dataclass(frozen=True)
class Data:
    """A drawn tensor. Element n is `low + (step * n + offset) % span`, unless `items` lists them all."""

    shape: tuple
    dtype: DType
    low: int
    span: int
    step: int
    offset: int
    items: tuple | None = None
    layout: str | None = None

    def item(self, n):
        return self.low + (self.step * n + self.offset) % self.span

    def flat(self):
        return list(self.items) if self.items is not None else [self.item(n) for n in range(math.prod(self.shape))]

    def __repr__(self):
        return f"{self.dtype}{list(self.shape)}" + (f"={self.flat()[:12]}" if self.dtype.is_discrete else "")


class Draw(random.Random):
    """Seeded choices that favour the edges."""

    number = 0  # among the draws of its Oracle

    def int(self, low, high):
        return self.randint(low, high)

    def chance(self, probability=0.5):
        return self.random() < probability

    def pick(self, *choices):
        return self.choice(choices)

    def size(self, most=4):
        """0 now and then, 1 often."""
        return 0 if self.chance(0.07) else 1 if self.chance(0.2) else self.randint(1, most)

    def shape(self, least=0, most=3, largest=4):
        """Of a rank from `least` to `most`."""
        return [self.size(largest) for _ in range(self.randint(least, most))]

    def near(self, size, wrong=0.08):
        """Mostly the size; else 0, 1 or a neighbour."""
        return self.pick(0, 1, size + 1, max(size - 1, 0)) if self.chance(wrong) else size

    def like(self, shape, wrong=0.15):
        """Mostly the shape; else with one size changed, or an axis more or fewer."""
        shape = list(shape)
        if not self.chance(wrong):
            return shape
        if not shape or self.chance(0.3):
            return self.pick(shape[1:], [self.pick(1, 2), *shape], [*shape, 1])
        axis = self.randrange(len(shape))
        shape[axis] = self.near(shape[axis], 1)
        return shape

    def stretchable(self, shape, wrong=0.15):
        """Mostly a shape that broadcasts to this one."""
        kept = list(shape)[self.pick(0, 0, self.randint(0, len(shape))) :]
        return self.like([1 if self.chance(0.25) else size for size in kept], wrong)

    def axis(self, rank, wrong=0.1):
        """Mostly an axis of this rank, from either end."""
        return self.pick(rank, -rank - 1, rank + 1) if self.chance(wrong) else self.randrange(-rank or -1, rank or 1)

    def dtype(self, usual=DType.F32, other=0.3):
        return self.choice(ALL_DTYPES) if self.chance(other) else usual

    def each_dtype(self):
        """Successive draws go through all the dtypes."""
        return ALL_DTYPES[self.number % len(ALL_DTYPES)]

    def tensor(self, shape=None, dtype=DType.F32, values=None, layout=None):
        """`values` is the range `(low, high)` that its elements come from."""
        low, high = values or ((0, 1) if dtype is DType.BOOL else (-3, 5))
        low = max(low, 0) if dtype.kind in ("uint", "bool") else low
        high = min(high, 1) if dtype is DType.BOOL else high
        shape, span = tuple(self.shape() if shape is None else shape), max(high - low + 1, 1)
        return Data(shape, dtype, low, span, self.randrange(span + 1), self.randrange(span), layout=layout)

    def listed(self, items, shape=None, dtype=DType.I64):
        """A tensor with these elements. Its sizes are never made symbolic."""
        return Data((len(items),) if shape is None else tuple(shape), dtype, 0, 1, 0, 0, tuple(items))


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


def spatial_values(r, count, low, high):
    """One value or one for each axis, now and then too low or too many."""
    return [r.int(low, high) - r.chance(0.03) for _ in range(r.pick(1, count) + r.chance(0.02))]
