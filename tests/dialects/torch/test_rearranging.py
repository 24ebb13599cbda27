import math

import pytest

from shapez3.dialects.registry import ArgumentError
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Tensor
from tests.dialects.torch.harness import Oracle, call, compare_all, walked

pytest.importorskip("torch")
einops = pytest.importorskip("einops")


def grouped(r, names):
    names, groups = list(names), []
    while names:
        count = r.pick(0, 1, 1, 1, 2, 2, 3)
        groups.append(names[:count])
        names = names[count:]
    return groups


def written(r, groups):
    return " ".join(r.pick("1", "()") if not g else g[0] if len(g) == 1 else f"({' '.join(g)})" for g in groups)


def rearrangement(r):
    sizes = {name: r.size(3) for name in r.sample(["b", "h", "x", "dim", "lengths"], r.int(0, 4))}
    left = grouped(r, sizes)
    given = [name for group in left for name in r.sample(group, max(len(group) - r.chance(0.8), 0))]
    shapes = [[r.near(math.prod(sizes[name] for name in group))] for group in left]
    if r.chance(0.3):
        place = r.int(0, len(left))
        left.insert(place, ["..."])
        shapes.insert(place, r.shape(0, 2, 2))
    names = [name for group in left for name in group]
    pattern = f"{written(r, left)} -> {written(r, grouped(r, r.sample(names, len(names))))}"
    if r.chance(0.2):
        place = r.int(0, len(pattern))
        pattern = pattern[:place] + r.pick("", "(", ")", " b ", " 2 ", "_", ".", ",") + pattern[place + r.chance() :]
    lengths = {name: r.near(sizes[name]) for name in given if r.chance(0.95)} | ({"z": 1} if r.chance(0.02) else {})
    shape = r.like([size for shape in shapes for size in shape], 0.05)
    return dict(tensor=r.tensor(shape, DType.I64, (0, 96)), pattern=pattern, **lengths)


ORACLES = [Oracle("rearrange", rearrangement, einops.rearrange, draws=300, exact=True)]
test_against_kernel = compare_all(ORACLES)


def test_dots_joined_to_a_name_are_refused():
    with pytest.raises(ArgumentError, match="not the name of an axis"):
        walked(lambda: call("rearrange", tensor=Tensor([2, 3]), pattern="h... -> h ..."))
