"""What `init` writes: a contract for a model, with the sizes and values that are proved for it."""

from __future__ import annotations

from contextlib import suppress

from shapez3.analysis.provisos import needed_ranges
from shapez3.analysis.repairs import repair_of
from shapez3.analysis.session import Session, declaration, within_limits
from shapez3.contract.contract import Contract
from shapez3.contract.overrides import Overrides
from shapez3.contract.template import Draft
from shapez3.frontends.onnx import template as onnx_template
from shapez3.frontends.onnx.body import OnnxBody
from shapez3.frontends.torch import template as torch_template
from shapez3.symbolic import show
from shapez3.trace.clock import Clock, OutOfTime

_SECONDS = 30
_UNPROVED = "No ranges could be proved: `shapez3 check` on this file says why."


@within_limits()
def initial_contract(contract: Contract, model_path: str, overrides: Overrides, timeout: float | None) -> str:
    """`contract` is the bare model with the `overrides`, which the text keeps. `model_path` is written as it is."""
    draft = Draft({dim.name: declaration(dim) for dim in contract.dims}, remark="There was no time to prove ranges.")
    clock = Clock(timeout or _SECONDS)
    with suppress(OutOfTime), clock.enforced():
        repair = repair_of(Session(contract, clock))
        draft.dims = {dim.name: declaration(dim) for dim in repair.session.program.dims}
        draft.ties, draft.shapes = repair.ties, repair.inputs
        draft.values = {
            name: f"{show(low)}..{show(high)}" for name, (low, high) in needed_ranges(repair.session).items()
        }
        advice = repair.advice()
        if fix := advice and advice.fix:
            draft.dims |= {name: sizes for name, sizes in fix.dims.items() if name not in repair.ties}
            draft.assume = fix.assume
        draft.remark = None if fix else _UNPROVED
    write = onnx_template.first_contract if isinstance(contract.body, OnnxBody) else torch_template.first_contract
    return write(contract, model_path, overrides, draft)
