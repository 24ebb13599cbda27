"""What autograd refuses during a call, such as a change in place to a parameter."""

from __future__ import annotations

from collections.abc import Sequence

import torch

from shapez3.frontends.torch.tensors import Autograd, SymbolicTensor
from shapez3.symbolic import Truth, negate
from shapez3.trace.storage import where_shared
from shapez3.trace.tracer import require

ONE_OF_SEVERAL = "is one of several views that one op returned"
FROM_FUNCTION = "is a view that a custom autograd function returned"
MADE_WITHOUT_GRAD = "is a view that was made under `no_grad`"


def is_recording(inputs: Sequence[torch.Tensor]) -> bool:
    return torch.is_grad_enabled() and any(each.requires_grad for each in inputs)


def of_view(source: torch.Tensor, is_one_of_several: bool) -> Autograd:
    if not isinstance(source, SymbolicTensor):
        return Autograd(is_recording([source]), not is_recording([source]))
    base = source.autograd.base if source.autograd.base is not None else source
    restriction = source.autograd.restriction or (ONE_OF_SEVERAL if is_one_of_several else None)
    if not torch.is_grad_enabled():
        restriction = MADE_WITHOUT_GRAD
    return Autograd(source.requires_grad, False, base, restriction, base.autograd.version)


def _is_view(tensor: SymbolicTensor) -> Truth:
    base = tensor.autograd.base
    return base is not None and where_shared(tensor.stands_for, base.stands_for)


def require_usable(inputs: Sequence[torch.Tensor]) -> None:
    """Autograd cannot mend the history of some views, once what they share has changed."""
    for tensor in inputs:
        if isinstance(tensor, SymbolicTensor) and (state := tensor.autograd).restriction and state.base is not None:
            if state.version != state.base.autograd.version and tensor.requires_grad:
                template = "an operand {}, and what it shares has since been changed in place"
                require(negate(_is_view(tensor)), "in-place", template, state.restriction, hint="`.clone()` it first")


def require_changeable(target: torch.Tensor, is_out: bool) -> None:
    """For a change in place while gradients are recorded."""
    hint = "use the op that returns a new tensor, or `.clone()` it first"
    require(not is_out, "in-place", "`out=` does not record gradients, and an operand requires one", hint=hint)
    is_parameter = target.requires_grad and target.is_leaf
    require(not is_parameter, "in-place", "a leaf that requires a gradient is changed in place", hint=hint)
    if isinstance(target, SymbolicTensor) and (base := target.autograd.base) is not None:
        reason = "is a view of a leaf that requires a gradient" if base.requires_grad and base.is_leaf else None
        if reason := target.autograd.restriction or reason:
            require(negate(_is_view(target)), "in-place", "a tensor that {} is changed in place", reason, hint=hint)


def note_change(target: torch.Tensor, is_recorded: bool) -> None:
    if isinstance(target, SymbolicTensor):
        base = target.autograd.base
        for each in (target,) if base is None else (base, target):
            version = (
                each.autograd.version + 1
                if (each is target and base is None) or each is base
                else base.autograd.version
            )  # type: ignore[union-attr]
            each.autograd = each.autograd._replace(version=version)
            if is_recorded and not each.stands_for.dtype.is_discrete:
                each.autograd = each.autograd._replace(requires_grad=True, is_leaf=False)
