"""What `init` writes: a contract for a model, with the sizes and values that are proved for it."""

from __future__ import annotations

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from shapez3.analysis.provisos import needed_ranges
from shapez3.analysis.repairs import repair_of
from shapez3.analysis.session import Session, declaration, within_limits
from shapez3.contract.contract import Contract
from shapez3.contract.interface import Interface
from shapez3.contract.overrides import Overrides
from shapez3.contract.setup import Setup
from shapez3.contract.template import Draft, by_name, dims_and_conditions
from shapez3.frontends.onnx import template as onnx_template
from shapez3.frontends.onnx.body import OnnxBody
from shapez3.frontends.onnx.decoders import Known, is_decoder
from shapez3.frontends.onnx.exports import Export, Generation, Naming, export_in
from shapez3.frontends.torch import template as torch_template
from shapez3.load import load_model, load_text, target_of
from shapez3.symbolic import show
from shapez3.trace.clock import Clock, OutOfTime
from shapez3.trace.diagnostics import InputError, Location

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


def starting_point(model: str, overrides: Overrides) -> Contract | Export:
    """What a first contract is written for. A decoder gets its loop, unless the options speak of a single call."""
    if os.path.isdir(model):
        Setup().overridden(overrides).refuse()
        for flag, given in (("--input", overrides.inputs), ("--value", overrides.values)):
            if given:
                raise InputError("this is for one model, not a folder", Location(flag), "edit the pipeline afterwards")
        return export_in(Path(model))
    if target_of(model) or overrides.inputs or overrides.values:
        return load_model(model, overrides)
    body = load_model(model, replace(overrides, dims=())).body
    assert isinstance(body, OnnxBody)
    if is_decoder(body.model, body.model):
        loop = Generation(body.model, body.model)
        loop.sections(str, Known())
        if by_name(overrides.dims).keys() <= loop.dims.keys():
            return loop
    return Contract(Interface(body.model.file, overrides=overrides), body)


@within_limits()
def initial_pipeline(export: Export, naming: Naming, overrides: Overrides, timeout: float | None) -> str:
    """Its dims are left open, so that `check` shows where the models' limits are."""
    known, clock = Known(), Clock(timeout or _SECONDS)

    def text(naming: Naming, ranges: Mapping[str, str]) -> str:
        before, after = export.sections(naming, known)
        before += [f"runtime: {overrides.runtime}"] if overrides.runtime else []
        dims = [f"  {name}: {ranges.get(name, '1..')}" for name in export.dims]
        return "\n".join([*before, *dims_and_conditions(dims, overrides), "", *after])

    load_text(text(str, {}).encode(), "<init>", Overrides(dims=overrides.dims))  # a wrong --dim is an error
    with suppress(OutOfTime), clock.enforced():
        if export.has_open_sizes:
            bare = Contract(Interface("<init>"), OnnxBody(export.models[-1]))
            known.sizes = repair_of(Session(bare, clock)).ties
        known.values = _index_ranges(Session(load_text(text(str, {}).encode(), "<init>"), clock))
    return text(naming, by_name(overrides.dims))


def _index_ranges(session: Session) -> dict[str, str]:
    """By the name of the input, with that of its stage in front if it is a stage's own."""
    ranges: dict[str, tuple[int, int]] = {}
    for path, (low, high) in needed_ranges(session).items():
        parts = [part for part in path.split("/") if "[" not in part]
        if isinstance(low, int) and isinstance(high, int):
            least, most = ranges.get(name := "/".join(parts[-2:]), (low, high))
            ranges[name] = max(least, low), min(most, high)
    return {name: f"{low}..{high}" for name, (low, high) in ranges.items()}
