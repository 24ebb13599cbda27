from itertools import product

import pytest

from shapez3.dialects.promotion import FLOAT8, result_dtype
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Tensor
from shapez3.trace.walk import current
from tests.dialects.torch.drawing import ALL_DTYPES
from tests.dialects.torch.harness import TORCH_NAMES, dtype_of, to_torch, verdict_at, walked

SCALARS = [True, 2, 0.5]


def common(mode, *operands):
    """The dtype, or the verdict if there is none."""
    found = []

    def body():
        current().promotion = mode
        found.append(result_dtype(*operands))

    verdict, _ = verdict_at(walked(body))
    return found[0] if found else verdict


def operands(dtypes):
    return [Tensor(shape, dtype) for dtype in dtypes for shape in ([], [1])]


def test_every_pair_as_pytorch():
    torch = pytest.importorskip("torch")
    for pair in product(operands(ALL_DTYPES), operands(ALL_DTYPES) + SCALARS):
        real = [torch.empty(x.shape, dtype=to_torch(x.dtype)) if isinstance(x, Tensor) else x for x in pair]
        try:
            expected = dtype_of(torch.empty(0, dtype=torch.result_type(*real))) or "unknown"
        except RuntimeError:
            expected = "invalid"
        assert common("torch", *pair) == expected, pair


def test_every_pair_as_numpy():
    numpy = pytest.importorskip("numpy", minversion="2")
    tensors = operands(dtype for dtype in ALL_DTYPES if dtype not in {DType.BF16, *FLOAT8})
    for pair in product(tensors, tensors + SCALARS):
        real = [numpy.empty(x.shape, TORCH_NAMES[x.dtype]) if isinstance(x, Tensor) else x for x in pair]
        assert common("numpy", *pair) == dtype_of(numpy.empty(0, numpy.result_type(*real))), pair


def test_strict_operands_must_agree():
    for a, b in product(operands(ALL_DTYPES), repeat=2):
        assert common("strict", a, b) == (a.dtype if a.dtype is b.dtype else "invalid")
    assert common("strict", Tensor([1], DType.F16), 2, 0.5) is DType.F16
    assert common("strict", Tensor([1], DType.I32), 0.5) == "invalid"


def test_packed_integers_mix_with_nothing():
    assert common("torch", Tensor([1], DType.I4), Tensor([1], DType.F32)) == "invalid"
