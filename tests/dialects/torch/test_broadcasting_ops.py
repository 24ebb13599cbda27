import operator

import pytest

from shapez3.trace.dtypes import DType
from tests.dialects.torch.drawing import any_tensor, perhaps
from tests.dialects.torch.harness import Oracle, Skip, compare_all, in_numpy

torch = pytest.importorskip("torch")
pytest.importorskip("numpy", minversion="2")

OPERATORS = dict(
    add=operator.add, sub=operator.sub, mul=operator.mul, div=operator.truediv, floor_divide=operator.floordiv,
    remainder=operator.mod, pow=operator.pow, eq=operator.eq, ne=operator.ne, lt=operator.lt, le=operator.le,
    gt=operator.gt, ge=operator.ge, bitwise_and=operator.and_, bitwise_or=operator.or_, bitwise_xor=operator.xor,
)  # fmt: skip
OF_TENSORS = ["maximum", "minimum", "logical_and", "logical_or", "logical_xor"]
INEXACT = {"pow", "bitwise_and", "bitwise_or", "bitwise_xor"}


def scalar(r):
    return r.pick(r.int(-2, 4), r.int(-2, 4), 0.5, True, r.pick(300, 300, -1e9))


def operand(r, shape, scalars=0.25):
    return scalar(r) if r.chance(scalars) else any_tensor(r, r.stretchable(shape))


def pair(scalars=0.3):
    def draw(r):
        shape = r.shape()
        a, b = operand(r, shape, 0), operand(r, shape, scalars)
        return dict(a=b, b=a) if r.chance(0.3) else dict(a=a, b=b)

    return draw


def by_function(name):
    function = getattr(torch, name)
    return lambda a, b: function(a, b) if torch.is_tensor(a) or name in ("div", "pow") else OPERATORS[name](a, b)


def compared(name, draw):
    def kernel(a, b):
        dtypes = {getattr(each, "dtype", None) for each in (a, b)}
        if torch.float16 in dtypes and dtypes & {torch.complex64, torch.complex128}:
            raise Skip  # shapez3 has no such dtype, and answers unknown
        return by_function(name)(a, b)

    def only_copies(code, arguments):
        return name == "pow" and code == "dtype" and arguments["b"] in (0, 1)

    # Of a long list of divisors only the range is followed.
    divides = name in ("remainder", "floor_divide")
    return Oracle(name, draw, kernel, exact=name not in INEXACT, undecided=divides, stricter=only_copies, draws=50)


def where(r):
    shape = r.shape()
    condition = r.tensor(r.stretchable(shape), r.dtype(DType.BOOL, 0.1), (0, 1))
    return dict(condition=condition, a=operand(r, shape), b=operand(r, shape))


def masked_fill(r):
    shape = r.shape()
    value = r.pick(scalar(r), scalar(r), -1e9, r.tensor(r.like([]), DType.I64, (0, 5)))
    return dict(x=operand(r, shape, 0), mask=r.tensor(r.stretchable(shape), r.dtype(DType.BOOL, 0.1)), value=value)


def clamp(r):
    shape, scalars = r.shape(), r.pick(0, 1)
    low, high = (perhaps(r, operand(r, shape, scalars), 0.7) for _ in range(2))
    return dict(x=operand(r, shape, 0), min=low, max=high)


ORACLES = [
    *(compared(name, pair()) for name in OPERATORS),
    *(compared(name, pair(0)) for name in OF_TENSORS),
    Oracle(
        "div",
        lambda r: dict(pair()(r), rounding_mode=r.pick("floor", "trunc")),
        lambda a, b, rounding_mode: torch.div(a, b, rounding_mode=rounding_mode),
        exact=True,
    ),
    Oracle("where", where, lambda condition, a, b: torch.where(condition, a, b), exact=True),
    Oracle("masked_fill", masked_fill, lambda x, mask, value: x.masked_fill(mask, value), exact=True),
    Oracle("clamp", clamp, lambda x, min, max: x.clamp(min, max), exact=True),
    *(
        Oracle(name, pair(), in_numpy(OPERATORS[name]), promotion="numpy", draws=150)
        for name in ("add", "mul", "div", "eq")
    ),
]
test_against_kernel = compare_all(ORACLES)
