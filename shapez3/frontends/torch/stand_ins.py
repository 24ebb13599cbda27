"""The tensors of a real call: data for its inputs, and stand-ins for the model's own, which it must not change."""

from __future__ import annotations

import mmap
import sys
from collections.abc import Iterable
from typing import Any

import torch
from torch.nn.parameter import is_lazy

from shapez3.contract.body import Call
from shapez3.contract.boundary import evaluated_range
from shapez3.contract.declarations import TensorDeclaration
from shapez3.frontends.torch import internals
from shapez3.frontends.torch.building import SMALL
from shapez3.frontends.torch.heap import Snapshot, set_state
from shapez3.frontends.torch.tensors import TORCH_DTYPES
from shapez3.language.arithmetic import Arithmetic
from shapez3.language.evaluator import Evaluator
from shapez3.trace.tracer import require
from shapez3.trace.trials import ATTEMPTS, Trial

_MOST_RANDOM_WEIGHTS = 2**24  # elements
_NO_RESERVE = 0x4000 * (sys.platform == "linux")  # MAP_NORESERVE: one weight may be larger than the memory


def real_input(declared: TensorDeclaration, call: Call, trial: Trial) -> torch.Tensor:
    tensor, evaluator = call.inputs[declared.name], Evaluator(dict(call.dims), Arithmetic(require))
    shape: Any = tensor.shape
    result = torch.empty(shape, dtype=TORCH_DTYPES[tensor.dtype], device=trial.device)
    if result.is_meta or not result.numel():
        return result
    if declared.value:
        given = torch.tensor(evaluator.value(declared.value), dtype=result.dtype, device="cpu")
        return result.copy_(given.reshape(shape) if given.dim() else given)
    if declared.name in trial.fills:
        return result.fill_(trial.fills[declared.name])
    mean, deviation, integers = ATTEMPTS[trial.attempt]
    if not tensor.dtype.is_discrete:
        return result.copy_(torch.randn(shape, device="cpu").mul_(deviation).add_(mean))
    ends: Any = evaluated_range(declared, tensor.dtype, evaluator) or (None, None)
    low = min(0, ends[1] or 0) if ends[0] is None else ends[0]
    high = low + 1 if ends[1] is None else ends[1]
    if integers in ("lowest", "highest"):
        return result.fill_(low if integers == "lowest" else high)
    count = min(high - low + 1, 2**62)
    if integers == "random":
        return result.copy_(torch.randint(count, shape, device="cpu") + low)
    rising = torch.arange(result.numel(), device="cpu").remainder_(count).view(shape)
    return result.copy_(rising + low if integers == "rising" else high - rising)


class StandIns:
    """Small parameters and all other tensors are copied. A parameter may hold anything, so the large ones share one
    stretch of zeros, which takes no memory until it is written to."""

    def __init__(self, trial: Trial) -> None:
        self._trial = trial
        self._made: dict[int, torch.Tensor] = {}
        self._storages: dict[int, torch.UntypedStorage] = {}
        self._zeros: dict[torch.dtype, mmap.mmap] = {}

    def put_into(self, snapshot: Snapshot) -> None:
        """Replace each tensor that the snapshot has found. Restoring it brings them back."""
        states = [each for each in snapshot.saved.values() if _hold_tensors(each[1].values())]
        for thing, state in states:
            set_state(thing, {key: self._replaced(value) for key, value in state.items()})

    def _replaced(self, value: Any) -> Any:
        if type(value) is tuple and _hold_tensors(value):
            return tuple(map(self._replaced, value))
        if not isinstance(value, torch.Tensor):
            return value
        if id(value) not in self._made:
            self._made[id(value)] = self._stand_in(value)
        return self._made[id(value)]

    def _stand_in(self, tensor: torch.Tensor) -> torch.Tensor:
        if is_lazy(tensor):
            return type(tensor)(tensor.requires_grad, self._trial.device, tensor.dtype)  # type: ignore[call-arg, arg-type]
        result = self._data_for(tensor)
        if isinstance(tensor, torch.nn.Parameter):
            result = torch.nn.Parameter(result, tensor.requires_grad)
        elif tensor.requires_grad:
            result.requires_grad_()
            result = result if tensor.is_leaf else result.clone()
        if type(tensor) is not type(result) and isinstance(tensor, torch.nn.Parameter):
            result.__class__ = type(tensor)
        vars(result).update(vars(tensor))
        return result

    def _data_for(self, tensor: torch.Tensor) -> torch.Tensor:
        is_weight = isinstance(tensor, torch.nn.Parameter)
        is_plain = type(tensor.detach()) is torch.Tensor and not (tensor.is_quantized or tensor.is_nested)
        if not is_plain or tensor.layout is not torch.strided or not tensor.numel():
            data = tensor.detach()
            return (
                torch.empty_like(data, device=self._trial.device)
                if data.is_meta
                else data.to(self._trial.device, copy=True)
            )
        layout = tensor.shape, tensor.stride()
        if self._trial.device == "meta":
            return torch.empty_strided(*layout, dtype=tensor.dtype, device="meta")
        if tensor.is_meta or (is_weight and tensor.numel() > SMALL and tensor.is_floating_point()):
            return self._any_data(tensor).as_strided(*layout).detach()
        if is_weight:
            return tensor.detach().to("cpu", copy=True)
        if (key := internals.storage_of(tensor)) not in self._storages:  # views of one storage stay so
            self._storages[key] = tensor.untyped_storage().cpu().clone()  # type: ignore[no-untyped-call]
        empty = torch.empty(0, dtype=tensor.dtype, device="cpu")
        return empty.set_(self._storages[key], tensor.storage_offset(), *layout)

    def _any_data(self, tensor: torch.Tensor) -> torch.Tensor:
        count = 1 + sum((size - 1) * stride for size, stride in zip(tensor.shape, tensor.stride()))
        nbytes, is_random = (
            count * tensor.element_size(),
            self._trial.attempt > 0 and tensor.is_floating_point() and tensor.element_size() > 1,
        )
        zeros = self._zeros.get(tensor.dtype)
        if zeros is None or len(zeros) < nbytes:
            zeros = (
                mmap.mmap(-1, nbytes)
                if sys.platform == "win32"
                else mmap.mmap(-1, nbytes, mmap.MAP_PRIVATE | _NO_RESERVE)
            )
            self._zeros[tensor.dtype] = zeros
            if is_random:
                torch.frombuffer(zeros, dtype=tensor.dtype)[:_MOST_RANDOM_WEIGHTS].uniform_(-0.1, 0.1)
        return torch.frombuffer(zeros, dtype=tensor.dtype, count=count)


def _hold_tensors(values: Iterable[Any]) -> bool:
    return any(isinstance(each, torch.Tensor) or (type(each) is tuple and _hold_tensors(each)) for each in values)
