"""What `init` writes: a contract for a model, with the sizes and values that are proved for it."""

from __future__ import annotations

from contextlib import suppress

from shapez3.analysis.provisos import needed_ranges
from shapez3.analysis.repairs import repair_of
from shapez3.analysis.study import Study, declaration, within_limits
from shapez3.graph.clock import Clock, OutOfTime
from shapez3.graph.program import Overrides
from shapez3.spec.contract import Contract
from shapez3.spec.template import Draft, first_contract
from shapez3.symbolic import show

_SECONDS = 30
_UNPROVED = "No ranges could be proved: `shapez3 check` on this file says why."


@within_limits()
def initial_contract(contract: Contract, model_path: str, overrides: Overrides, timeout: float | None) -> str:
    """`contract` is the bare model with the `overrides`, which the text keeps. `model_path` is written as it is."""
    draft = Draft({dim.name: declaration(dim) for dim in contract.dims}, remark="There was no time to prove ranges.")
    clock = Clock(timeout or _SECONDS)
    with suppress(OutOfTime), clock.enforced():
        repair = repair_of(Study(contract, clock))
        draft.dims = {dim.name: declaration(dim) for dim in repair.study.program.dims}
        draft.ties, draft.shapes = repair.ties, repair.inputs
        draft.values = {name: f"{show(low)}..{show(high)}" for name, (low, high) in needed_ranges(repair.study).items()}
        advice = repair.advice()
        if fix := advice and advice.fix:
            draft.dims |= {name: sizes for name, sizes in fix.dims.items() if name not in repair.ties}
            draft.assume = fix.assume
        draft.remark = None if fix else _UNPROVED
    return first_contract(contract, model_path, overrides, draft)
