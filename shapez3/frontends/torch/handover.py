"""What autograd knows of the tensors that go from one call of a pipeline or a loop to another."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import torch

from shapez3.frontends.torch.tensors import Autograd, SymbolicTensor
from shapez3.symbolic import same
from shapez3.trace.record import Obligation
from shapez3.trace.tensor import Tensor
from shapez3.trace.tracer import doubt
from shapez3.trace.walk import current

_UNSURE = "an operand may require a gradient from an earlier call, and this would then fail"
_HINT = "`.detach()` the operand, or run the model under `torch.no_grad()`"


class _Returned(NamedTuple):
    tensor: Tensor
    state: Autograd  # less its base, which belongs to the call that made it
    base: Autograd | None


class Handover:
    """Of one call. A float that was made between the calls is taken to require a gradient once any result has."""

    def __init__(self) -> None:
        path = current().path
        self._returned = {each.tensor: each for each in path.left_by_calls if isinstance(each, _Returned)}
        self._has_gradients = any(each.state.requires_grad for each in self._returned.values())
        self._declared = {tensor for node in path.nodes if node.op == "input" for tensor in node.outputs}
        self._given: dict[Tensor, SymbolicTensor] = {}
        self._has_made_floats = False

    def given(self, tensor: Tensor) -> SymbolicTensor:
        """An operand that is passed twice is one object."""
        if tensor not in self._given:
            self._given[tensor] = SymbolicTensor.of(tensor, self._state(tensor))
        return self._given[tensor]

    def _state(self, tensor: Tensor) -> Autograd:
        if found := self._returned.get(tensor):
            return found.state._replace(base=found.base and SymbolicTensor.of(tensor, found.base))
        if tensor.dtype.is_discrete or tensor in self._declared:
            return Autograd()
        self._has_made_floats = True
        return Autograd(self._has_gradients, not self._has_gradients)

    def keep(self, results: Iterable[tuple[Tensor, torch.Tensor]]) -> None:
        walk, requires_grad = current(), False
        for tensor, result in results:
            state = result.autograd if isinstance(result, SymbolicTensor) else Autograd(result.requires_grad)
            base = None if state.base is None else state.base.autograd._replace(base=None)
            if not (self._is_unsure and state.requires_grad):
                walk.path.left_by_calls[_Returned(tensor, state._replace(base=None), base)] = None
            requires_grad |= state.requires_grad
        # This call stands for later ones, which get the first gradients.
        if requires_grad and self._has_made_floats and not self._has_gradients and not same(walk.frequency.times, 1):
            doubt("not-followed", "results begin to require gradients in a later call, which is not followed", _HINT)

    @property
    def _is_unsure(self) -> bool:
        return self._has_gradients and self._has_made_floats

    @contextmanager
    def doubting(self) -> Iterator[None]:
        """What autograd refuses refutes nothing, where an operand is only taken to require a gradient."""
        obligations = current().path.obligations
        start = len(obligations)
        try:
            yield
        finally:
            if self._is_unsure:
                obligations[start:] = map(_doubted, obligations[start:])


def _doubted(each: Obligation) -> Obligation:
    words = " ".join(part for part in (each.template, *each.arguments) if isinstance(part, str))
    if "grad" not in words and not (each.code == "in-place" and "is changed in place" in words):
        return each
    return Obligation(
        each.node, "not-followed", each.path_condition, each.holds, False, "{}", (_UNSURE,), _UNSURE, _HINT
    )
