"""Real tensors: buffers, constants, and what ops make of those alone. Ops on them simply run.

No real tensor that is older than the running region is ever changed. A write to one is recorded like any other, and
from then on it is read through the value that stands for it.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import torch

from shapez3.frontends.torch import internals
from shapez3.frontends.torch.context import current_call, unsupported
from shapez3.frontends.torch.tensors import DTYPES, Autograd, SymbolicTensor
from shapez3.trace.storage import dense_strides
from shapez3.trace.tensor import Elements, Formula, Tensor
from shapez3.trace.walk import current
from shapez3.values.writes import read

_LONGEST_TABLE = 2**24
_MOST_FLOATS = 2**12


def is_data(tensor: torch.Tensor) -> bool:
    """Whether a real tensor may hold anything, as a parameter does."""
    return tensor.requires_grad or tensor.is_meta or isinstance(tensor, torch.nn.Parameter)


def is_constant(tensor: torch.Tensor) -> bool:
    """Whether a tensor's data can be used as it is."""
    return not (isinstance(tensor, SymbolicTensor) or is_data(tensor) or _written(tensor))


def _written(tensor: torch.Tensor) -> list[Tensor]:
    """The values of this storage's views that the walk has written to."""
    views, writes = current_call().lifted.get(internals.storage_of(tensor)), current().path.writes
    values = {value for _, value in views.values()} if views and writes else ()
    return [each.owner for each in writes if each.owner in values] if values else []


def note_made(result: object, inputs: Sequence[torch.Tensor]) -> None:
    births, older = current_call().births, {internals.storage_of(each) for each in inputs}
    for tensor in result if isinstance(result, (list, tuple)) else (result,):
        if isinstance(tensor, torch.Tensor) and (storage := internals.storage_of(tensor)) not in older:
            births.setdefault(storage, (len(births), tensor))


def may_change(tensor: torch.Tensor) -> bool:
    call, storage = current_call(), internals.storage_of(tensor)
    return storage in call.births and call.births[storage][0] >= call.region_start and storage not in call.lifted


def lifted(tensor: torch.Tensor, name: str = "a constant") -> Tensor:
    """The value that stands for a real tensor, before any write."""
    if tensor.dtype not in DTYPES or tensor.layout is not torch.strided or tensor.is_nested:
        unsupported(f"a {tensor.layout} tensor of {tensor.dtype} is not followed".replace("torch.", ""))
    views = current_call().lifted.setdefault(internals.storage_of(tensor), {})
    key: tuple[object, ...] = tensor.dtype, tuple(tensor.shape), tensor.stride(), tensor.storage_offset()
    is_foreign = not is_data(tensor) and not internals.owns_memory(tensor) and tensor.numel() <= _MOST_FLOATS
    if is_foreign:  # NumPy may write to it unseen
        items = _Items(tensor)
        key += (str(list(items)),)
    if key not in views:
        value = Tensor(tensor.shape, DTYPES[tensor.dtype])
        value.name, value.from_data = name, is_data(tensor) and not tensor.is_meta
        if not is_data(tensor):
            is_listed = tensor.numel() <= (_LONGEST_TABLE if value.dtype.is_discrete else _MOST_FLOATS)
            if is_listed and not value.dtype.is_complex:
                value.content = Elements(items if is_foreign else _Items(tensor))
            elif not value.dtype.is_discrete:  # some content, so that a write to it is recorded
                value.content = Formula(lambda probe, index: None)
        if (strides := tensor.stride()) != dense_strides(value.shape):
            value.strides = lambda: strides
        views[key] = tensor, value
    return views[key][1]


def value_of(tensor: torch.Tensor) -> Tensor:
    """What any tensor holds now."""
    if isinstance(tensor, SymbolicTensor):
        return tensor.as_written
    value = lifted(tensor)
    if any(each is not value for each in _written(tensor)):  # through another view, which is not related to this one
        unknown = value.derive()
        unknown.strides = value.strides
        return unknown
    return read(value)


def as_symbolic(tensor: torch.Tensor) -> SymbolicTensor:
    if isinstance(tensor, SymbolicTensor):
        return tensor
    return SymbolicTensor.of(value_of(tensor), Autograd(tensor.requires_grad, tensor.is_leaf))


class _Items(Sequence[Any]):
    """The elements of a real tensor, listed when the first is needed."""

    def __init__(self, tensor: torch.Tensor) -> None:
        self._tensor = tensor

    @cached_property
    def _listed(self) -> list[Any]:
        with internals.no_dispatch():
            flat = self._tensor.reshape(-1)
            return torch._C.TensorBase.tolist(flat.long() if flat.dtype is torch.bool else flat)

    def __len__(self) -> int:
        return self._tensor.numel()

    def __iter__(self) -> Iterator[Any]:
        return iter(self._listed)

    def __getitem__(self, place: Any) -> Any:
        return self._listed[place]
