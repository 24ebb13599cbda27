"""Is the graph valid for every allowed value of the dims?"""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace

from shapez3.analysis.notices import warnings_of
from shapez3.analysis.provisos import provisos_of
from shapez3.analysis.refuting import MOST_FINDINGS, count_untold, first_failure, further_failures
from shapez3.analysis.replay import replay
from shapez3.analysis.results import Audit, CheckResult, Finding
from shapez3.analysis.shapes import ShapeMerger, out_of_time
from shapez3.analysis.study import Study, within_limits
from shapez3.graph.clock import Clock, OutOfTime
from shapez3.graph.program import Program
from shapez3.symbolic.terms import RecordingPool


def check(program: Program, timeout: float | None = None, audit: bool = False) -> CheckResult:
    clock = Clock(timeout)
    return check_of(program, clock, lambda: Study(program, clock, pool=RecordingPool() if audit else None), audit)


@within_limits()
def check_of(program: Program, clock: Clock, traced: Callable[[], Study], audit: bool = False) -> CheckResult:
    """For a caller that has further uses for the study."""
    start = time.perf_counter()
    result = CheckResult(program.file, "unknown", findings=(out_of_time(clock),))
    # Each step adds to the result, so one that runs out of time takes nothing away from those before it.
    with suppress(OutOfTime):
        study = traced()
        found, undecided = first_failure(study)
        audited = _audit(study, found if not undecided else None) if audit else None
        result = CheckResult(
            program.file,
            "refuted" if found else "unknown" if undecided else "proved",
            found.counterexample if found else None,
            minimal=bool(found) and not undecided,
            findings=(found,) if found else tuple(undecided),
            warnings=() if found or undecided else warnings_of(study),
            unchecked_indices=tuple(dict.fromkeys(n for case in study.graph.cases for n in case.unchecked_indices)),
            trusted_ops=tuple(dict.fromkeys(op for case in study.graph.cases for op in case.trusted_ops)),
            domain=study.domain_text,
            horizon=study.horizon,
            nodes=study.node_count,
            audit=audited,
            provisos=provisos_of(study),
        )
        result = replace(result, outputs=ShapeMerger(study).shapes(lambda case: case.outputs))
        if found or undecided:
            result = replace(result, warnings=warnings_of(study))
        if undecided and not found and (steered := _by_value(study)):
            result = replace(result, verdict="refuted", counterexample=steered.counterexample, findings=(steered,))
        for finding in further_failures(study, found) if found else ():
            result = replace(result, findings=(*result.findings, finding))
        if found and len(result.findings) == MOST_FINDINGS:
            result = replace(result, omitted=count_untold(study, result.findings))
        # A spec's author names the dims; an exporter, whose file has no lines, often names one size twice.
        if any(each.location and not each.location.line for each in result.findings):
            result = _repaired(result, study)
        if result.counterexample and not result.ties and not result.advice:
            result = _advised(result, study, result.counterexample)
    return replace(result, names=program.names, seconds=time.perf_counter() - start)


def _by_value(study: Study) -> Finding | None:
    from shapez3.analysis.steering import failure_by_value  # a proof does not pay for loading it

    return failure_by_value(study)


def _repaired(result: CheckResult, study: Study) -> CheckResult:
    from shapez3.analysis.repairs import repair_of  # a proof does not pay for loading it

    repair = repair_of(study)
    is_tied = any(isinstance(size, str) for size in repair.ties.values())
    if not (is_tied or repair.inputs or (repair.emptied and result.counterexample and not study.program.pinned)):
        return result
    result = replace(result, ties=repair.ties if is_tied and not repair.inputs else {})
    advice = repair.advice()
    if advice is None or advice.fix is None:
        return result
    # Among the sizes as they are declared, the condition holds only together with the ties.
    clauses = [f"{name} == {size}" for name, size in repair.ties.items()]
    clauses += (
        []
        if advice.condition == "True"
        else [f"({advice.condition})" if clauses and " or " in advice.condition else advice.condition]
    )
    condition = "False" if repair.inputs else " and ".join(clauses) or "True"
    is_exact = advice.exact and not repair.ties and not repair.inputs
    return replace(result, advice=replace(advice, condition=condition, exact=is_exact, necessary="True", example=None))


def _advised(result: CheckResult, study: Study, counterexample: Mapping[str, int]) -> CheckResult:
    from shapez3.analysis.advice import advice_for, unpinned  # a proof does not pay for loading it

    pinned = list(study.program.pinned)
    general = unpinned(study) if pinned else study
    if general is None:
        return result
    if pinned:
        findings = (replay(general, each.counterexample or counterexample) or each for each in result.findings)
        result = replace(result, findings=tuple(findings))
    return replace(result, advice=advice_for(general, counterexample, pinned))


def _audit(study: Study, smallest: Finding | None) -> Audit:
    from shapez3.analysis.audit import audit

    return audit(study, smallest.counterexample if smallest else None)
