"""From a model to the text of one of the formats, if all that it would say is proved."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import get_args

from shapez3 import writing
from shapez3.analysis.check import check_of
from shapez3.analysis.session import Session, within_limits
from shapez3.analysis.shapes import out_of_time
from shapez3.analysis.valid.extents import Undecided
from shapez3.contract.contract import Contract
from shapez3.deployment.guard import guard
from shapez3.deployment.model import UNDECIDED, TracedModel
from shapez3.deployment.repro import repro
from shapez3.deployment.results import EmitResult, Kind, Verdict
from shapez3.deployment.tensorrt import tensorrt
from shapez3.deployment.text import MARK, USE_GUARD, Draft, document
from shapez3.deployment.torch_export import torch_export
from shapez3.deployment.triton import triton
from shapez3.trace.clock import Clock, OutOfTime
from shapez3.trace.diagnostics import InputError, Location
from shapez3.trace.program import Program

KINDS: tuple[Kind, ...] = get_args(Kind)


@within_limits()
def emit(program: Program, timeout: float | None, kind: Kind, optimum: Mapping[str, int]) -> EmitResult:
    if optimum and kind != "tensorrt":
        raise InputError("only a TensorRT profile has an optimum", Location("--opt"), "remove it")
    clock = Clock(timeout)
    try:
        session = Session(program, clock)
        assert isinstance(program, Contract)
        if kind == "repro":
            return _of_failure(program, session)
        emitters: dict[Kind, Callable[[TracedModel], Draft]] = {
            "guard": guard,
            "tensorrt": partial(tensorrt, optimum=optimum),
            "triton": triton,
            "torch-export": torch_export,
        }
        return _of_valid_sizes(TracedModel(program, session), kind, emitters[kind])
    except OutOfTime:
        return EmitResult(program.file, kind, "unknown", findings=(out_of_time(clock),))
    except Undecided:
        return EmitResult(program.file, kind, "unknown", findings=(UNDECIDED,))


def _of_valid_sizes(model: TracedModel, kind: Kind, emitter: Callable[[TracedModel], Draft]) -> EmitResult:
    found = model.bounds
    if not found.any_valid or model.never(True):
        verdict: Verdict = "nothing" if found.exact else "unknown"
        return EmitResult(model.file, kind, verdict, findings=found.findings, warnings=found.warnings)
    if not found.exact:
        return EmitResult(model.file, kind, "unknown", findings=found.findings, warnings=found.warnings)
    draft = emitter(model)
    unproved = [f"The guard is needed: {each}." for each in draft.unproved]
    comments = [*model.description, *draft.notes, *unproved, *[USE_GUARD] * bool(unproved)]
    text = document(kind, model.file, comments, draft.body)
    return EmitResult(model.file, kind, "emitted", text, bool(unproved), warnings=found.warnings)


def _of_failure(contract: Contract, session: Session) -> EmitResult:
    result = check_of(contract, session.clock, lambda: session)
    if result.verdict != "refuted":
        verdict: Verdict = "nothing" if result.verdict == "proved" else "unknown"
        return EmitResult(contract.file, "repro", verdict, findings=result.findings, warnings=result.warnings)
    draft = repro(contract, session, result.findings[0])
    text = document("repro", contract.file, draft.notes, draft.body)
    return EmitResult(contract.file, "repro", "emitted", text, findings=result.findings[:1], warnings=result.warnings)


def file_kind(kind: Kind) -> writing.Kind:
    """People add to a Triton configuration, so that alone is never replaced unasked."""

    def is_renewable(path: Path) -> bool:
        with path.open("rb") as stream:
            return kind != "triton" and stream.read(256).startswith(f"{MARK} {kind}`".encode())

    return writing.Kind({"guard": "guard", "triton": "configuration"}.get(kind, "script"), is_renewable)
