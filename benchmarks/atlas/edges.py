"""Points at the edges of a valid set, and calls of the model there."""

from __future__ import annotations

import math
import mmap
import re
from collections.abc import Callable, Iterator, Mapping
from itertools import pairwise
from typing import Any, Literal

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map_only

from shapez3 import check
from shapez3.contract.contract import Contract
from shapez3.results.data import BoundsResult
from shapez3.trace.trials import Trial

Point = dict[str, int]
Outcome = Literal["agrees", "contradicts", "unsettled"]

_SCANNED = 1100  # sizes along each axis, from the least valid one
_EDGES_PER_DIM = 2
_LARGEST_ON_CPU = {"seq": 5200, "decoder_seq": 5200, "H": 1100, "W": 1100}
_INSIDE = {"batch": 2, "H": 37, "W": 50, "seq": 6, "decoder_seq": 4, "frames": 9, "samples": 1000}  # past the least
_OF_META = re.compile("meta|data.dependent|NotImplementedError", re.IGNORECASE)
_DATA_TRIED = 3
_LARGE_PRODUCT = 10**7  # multiplications
_aten = torch.ops.aten


def edge_points(result: BoundsResult, ranges: Mapping[str, int]) -> list[Point]:
    """A least valid point; both sides of the first changes and the last along each axis; and a point inside."""
    base = _least_point(result, ranges)
    if base is None:
        return []
    points = [base]
    for dim, extent in result.dims.items():
        sizes = range(max(base[dim] - 1, 1), min(base[dim] + _SCANNED, ranges[dim]) + 1)
        changes = list(_changes(result, [base | {dim: size} for size in sizes]))[:_EDGES_PER_DIM]
        if extent.max is not None and extent.max < ranges[dim]:
            changes += _changes(result, [base | {dim: extent.max}, base | {dim: extent.max + 1}])
        points += [point for change in changes for point in change]
    inside = base
    for dim in base:
        wanted = _INSIDE[dim] + (base[dim] if dim != "batch" else 0)
        nearby = (inside | {dim: size} for size in range(wanted, wanted + 64))
        inside = next((each for each in nearby if result.allows(**each)), inside)
    return [dict(each) for each in dict.fromkeys(tuple(point.items()) for point in [*points, inside])]


def _changes(result: BoundsResult, line: list[Point]) -> Iterator[tuple[Point, Point]]:
    return ((a, b) for a, b in pairwise(line) if result.allows(**a) != result.allows(**b))


def _least_point(result: BoundsResult, ranges: Mapping[str, int]) -> Point | None:
    least = {dim: extent.min for dim, extent in result.dims.items()}
    if result.allows(**least):
        return least
    dims = {dim: f"{size}..{ranges[dim]}" for dim, size in least.items()}
    spec = {"dims": dims, "inputs": {"x": list(dims)}, "assert": [f"not ({result.condition})"]}
    found = check(spec).counterexample
    return dict(found) if found else None


def outcome_at(contract: Contract, point: Point, is_valid: bool) -> tuple[Outcome, str | None]:
    """How calls at a point bear on the claim, and what they raise. The meta device checks no index, and has no data."""
    assert contract.confirm
    if any(size > _LARGEST_ON_CPU.get(dim, math.inf) for dim, size in point.items()):
        call = contract.confirm(Trial(point, "meta"))
        agrees = call and (call.error is None if is_valid else call.error and not _OF_META.search(call.error))
        return ("agrees" if agrees else "unsettled"), call and call.error
    for attempt in range(1 if is_valid else _DATA_TRIED):
        with _LargeProductsOnMeta():
            call = contract.confirm(Trial(point, "cpu", attempt))
        if call is None:
            return "unsettled", "out of memory"
        if call.error:
            return ("contradicts" if is_valid else "agrees"), call.error
    return ("agrees" if is_valid else "contradicts"), None


def _of_convolution(x: torch.Tensor, weight: torch.Tensor, bias: Any, stride: list[int], *rest: Any) -> int:
    return x.numel() // max(x.shape[1], 1) * weight.numel() // math.prod(stride)


_MULTIPLICATIONS: dict[Any, Callable[..., int]] = {
    _aten.mm.default: lambda a, b: 10 * a.numel() * b.shape[-1],
    _aten.addmm.default: lambda bias, a, b: 10 * a.numel() * b.shape[-1],
    _aten.bmm.default: lambda a, b: a.numel() * b.shape[-1],
    _aten._grouped_mm.default: lambda a, b, *rest: a.numel() * b.shape[-1],
    _aten.convolution.default: _of_convolution,
    _aten._scaled_dot_product_flash_attention_for_cpu.default: lambda q, k, *rest: q.numel() * k.shape[-2],
}


class _LargeProductsOnMeta(TorchDispatchMode):
    """A large product gives zeros of its shape. All else runs on the CPU, with every check of its kernels."""

    def __torch_dispatch__(self, op: Any, types: Any, arguments: Any = (), keywords: Any = None) -> Any:
        keywords = keywords or {}
        if op not in _MULTIPLICATIONS or _MULTIPLICATIONS[op](*arguments) < _LARGE_PRODUCT:
            return op(*arguments, **keywords)
        hollow = tree_map_only(torch.Tensor, lambda each: each.to("meta"), (arguments, keywords))
        if op is _aten._grouped_mm.default:  # on the meta device it takes one dtype alone
            operands = (each.bfloat16() for each in hollow[0][:2])
            return _zeros_like(op(*operands, *hollow[0][2:], **hollow[1]), arguments[0].dtype)
        try:
            result = op(*hollow[0], **hollow[1])
        except RuntimeError:  # the CPU's kernel has the last word
            return op(*arguments, **keywords)
        return tree_map_only(torch.Tensor, lambda each: _zeros_like(each, each.dtype), result)


def _zeros_like(tensor: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
    """They take no time or memory until they are used, as most logits never are."""
    count = max(tensor.untyped_storage().nbytes() // tensor.element_size(), 1)
    flat = torch.frombuffer(mmap.mmap(-1, count * dtype.itemsize, mmap.MAP_PRIVATE), dtype=dtype)
    return torch.empty(0, dtype=dtype).set_(flat.untyped_storage(), 0, tensor.shape, tensor.stride())
