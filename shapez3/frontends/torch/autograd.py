"""What autograd refuses during a call, such as a change in place to a parameter."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import torch

from shapez3.frontends.torch.context import unsupported
from shapez3.frontends.torch.demands import blaming_python
from shapez3.frontends.torch.tensors import Autograd, SymbolicTensor
from shapez3.symbolic import Truth, negate
from shapez3.trace.storage import where_shared
from shapez3.trace.tracer import doubt, require

ONE_OF_SEVERAL = "is one of several views that one op returned"
FROM_FUNCTION = "is a view that a custom autograd function returned"
MADE_WITHOUT_GRAD = "is a view that was made under `no_grad`"
FOR_INFERENCE = "was made under `inference_mode`"
AFTER_ROUNDS = "may share its storage with one of a loop's rounds"


def is_recording(inputs: Sequence[torch.Tensor]) -> bool:
    return torch.is_grad_enabled() and any(each.requires_grad for each in inputs)


def of_result(requires_grad: bool) -> Autograd:
    """Of a tensor with a storage of its own."""
    return Autograd(
        requires_grad, not requires_grad, None, FOR_INFERENCE if torch.is_inference_mode_enabled() else None
    )


def of_view(source: torch.Tensor, is_one_of_several: bool) -> Autograd:
    if not isinstance(source, SymbolicTensor):
        return Autograd(is_recording([source]), not is_recording([source]))
    base = source.autograd.base if source.autograd.base is not None else source
    restriction = source.autograd.restriction or (ONE_OF_SEVERAL if is_one_of_several else None)
    if not torch.is_grad_enabled() and restriction not in (FOR_INFERENCE, AFTER_ROUNDS):
        restriction = MADE_WITHOUT_GRAD
    return Autograd(source.requires_grad, False, base, restriction, base.autograd.version)


def _is_view(tensor: SymbolicTensor) -> Truth:
    base = tensor.autograd.base
    return base is not None and where_shared(tensor.stands_for, base.stands_for)


def require_usable(inputs: Sequence[torch.Tensor]) -> None:
    """Autograd cannot mend the history of some views, once what they share has changed."""
    for tensor in inputs:
        if not isinstance(tensor, SymbolicTensor) or not (state := tensor.autograd).restriction:
            continue
        if state.restriction == FOR_INFERENCE:
            doubt("not-followed", f"autograd may have to save an operand that {FOR_INFERENCE}", "`.clone()` it first")
        elif state.base is not None and state.version != state.base.autograd.version and tensor.requires_grad:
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
        if (reason := target.autograd.restriction or reason) and reason != AFTER_ROUNDS:
            require(negate(_is_view(target)), "in-place", "a tensor that {} is changed in place", reason, hint=hint)


def note_change(target: torch.Tensor, is_recorded: bool) -> None:
    if not isinstance(target, SymbolicTensor):
        return
    restriction, base = target.autograd.restriction, target.autograd.base
    if restriction == AFTER_ROUNDS:
        unsupported(f"a tensor that {restriction} is changed in place", "`.clone()` it first")
    if restriction == FOR_INFERENCE and not torch.is_inference_mode_enabled():
        raise RuntimeError("Inplace update to inference tensor outside InferenceMode is not allowed.")
    owner = target if base is None else base
    version = owner.autograd.version + 1
    for each in (owner, target) if is_recorded else (owner,):
        each.autograd = each.autograd._replace(version=version)
        if is_recorded and not each.stands_for.dtype.is_discrete:
            each.autograd = each.autograd._replace(requires_grad=True, is_leaf=False)


def of_function(results: Sequence[object], inputs: Sequence[torch.Tensor], marks: Mapping[str, Any]) -> list[object]:
    """The results of a custom autograd function, as it is recorded."""

    def is_among(value: object, tensors: Sequence[object] | None) -> bool:
        return any(value is each for each in tensors or ())

    def recorded(value: object) -> object:
        if not isinstance(value, SymbolicTensor) or is_among(value, marks.get("mark_non_differentiable")):
            return value
        if is_among(value, marks.get("mark_dirty")):
            require_changeable(value, is_out=False)
            note_change(value, is_recorded=True)
            return value
        if value.stands_for.dtype.is_discrete:
            return value
        state = value.autograd
        if is_among(value, inputs):
            return SymbolicTensor.of(value.stands_for, Autograd(True, False, value, FROM_FUNCTION, state.version))
        restriction = None if state.base is None else FROM_FUNCTION
        value.autograd = state._replace(requires_grad=True, is_leaf=False, restriction=restriction)
        return value

    with blaming_python():
        return list(map(recorded, results))
