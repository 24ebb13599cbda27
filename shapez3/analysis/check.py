"""Is the graph valid for every allowed value of the dims?"""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace

from shapez3.analysis.confirming import compare_ops, doubt_of_exception, doubt_of_proof, failure_by_trial, judge_failure
from shapez3.analysis.counterexamples import MOST_FINDINGS, count_untold, first_failure, further_failures
from shapez3.analysis.provisos import provisos_of
from shapez3.analysis.replay import replay, witness_of
from shapez3.analysis.session import Session, within_limits
from shapez3.analysis.shapes import ShapeMerger, out_of_time
from shapez3.analysis.warnings import warnings_of
from shapez3.results.data import Audit, CheckResult, Finding
from shapez3.symbolic.terms import RecordingPool
from shapez3.trace.clock import Clock, OutOfTime
from shapez3.trace.program import Program
from shapez3.trace.trials import RealCall


def check(program: Program, timeout: float | None = None, audit: bool = False) -> CheckResult:
    clock = Clock(timeout)
    return check_of(program, clock, lambda: Session(program, clock, pool=RecordingPool() if audit else None), audit)


@within_limits()
def check_of(program: Program, clock: Clock, traced: Callable[[], Session], audit: bool = False) -> CheckResult:
    """For a caller that has further uses for the session."""
    start = time.perf_counter()
    result = CheckResult(program.file, "unknown", findings=(out_of_time(clock),))
    # Each step adds to the result, so one that runs out of time takes nothing away from those before it.
    with suppress(OutOfTime):
        session = traced()
        found, undecided = first_failure(session)
        found, undecided, real = _by_real_calls(session, found, undecided)
        audited, doubt = _audit(session, found if not undecided else None) if audit else (None, None)
        if doubt:
            found, undecided = None, [doubt]
        result = CheckResult(
            program.file,
            "refuted" if found else "unknown" if undecided else "proved",
            found.counterexample if found else None,
            minimal=bool(found) and not undecided,
            findings=(found,) if found else tuple(undecided),
            warnings=() if found or undecided else warnings_of(session),
            unchecked_indices=tuple(dict.fromkeys(n for path in session.graph.paths for n in path.unchecked_indices)),
            trusted_ops=tuple(dict.fromkeys(op for path in session.graph.paths for op in path.trusted_ops)),
            domain=session.domain_text,
            horizon=session.horizon,
            nodes=session.node_count,
            audit=audited,
            provisos=provisos_of(session),
            confirmed=real if found else None,
        )
        result = replace(result, outputs=ShapeMerger(session).outputs())
        if found or undecided:
            result = replace(result, warnings=warnings_of(session))
        if not found and (undecided or result.unchecked_indices) and (steered := _by_value(session, bool(undecided))):
            result = replace(result, verdict="refuted", counterexample=steered.counterexample, findings=(steered,))
            result = replace(result, confirmed=judge_failure(session, steered).confirmed)
        if result.verdict == "unknown" and program.confirm and not doubt and (tried := failure_by_trial(session)):
            result = replace(result, verdict="refuted", counterexample=tried[0].counterexample)
            result = replace(result, findings=(tried[0],), confirmed=tried[1])
        is_overstated = bool(real and undecided)  # whether the rules may fail where the model does not
        for finding in further_failures(session, found) if found else ():
            if doubt_of_exception(session, finding):
                is_overstated = True
            else:
                result = replace(result, findings=(*result.findings, finding))
        if found and len(result.findings) == MOST_FINDINGS:
            result = replace(result, omitted=count_untold(session, result.findings))
        if any(each.location and program.is_exported(each.location) for each in result.findings):
            result = _repaired(result, session)
        # Advice comes from this session, which knows nothing of a failure that only a mask of floats has shown.
        if (found or undecided) and result.counterexample and not result.ties and not result.advice:
            result = _advised(result, session, result.counterexample)
        if result.advice and is_overstated:
            result = replace(result, advice=replace(result.advice, exact=False, necessary="True"))
    return replace(result, names=program.names, fix_style=program.fix_style, seconds=time.perf_counter() - start)


def _by_real_calls(
    session: Session, found: Finding | None, undecided: list[Finding]
) -> tuple[Finding | None, list[Finding], RealCall | None]:
    """What stands once the model itself has been called, and the call that confirms it."""
    if found is None:
        return None, undecided or list(filter(None, [doubt_of_proof(session)])), None
    real, doubt = judge_failure(session, found)
    if doubt is None:
        return found, undecided, real
    for other in further_failures(session, found) if witness_of(session, found).is_on_data_path else ():
        if real := judge_failure(session, other).confirmed:
            return other, [doubt], real
    return None, [doubt], None


def _by_value(session: Session, is_undecided: bool) -> Finding | None:
    from shapez3.analysis.steering import failure_by_float_mask, failure_by_value  # a full proof does not load them

    return (failure_by_value(session) if is_undecided else None) or failure_by_float_mask(session)


def _repaired(result: CheckResult, session: Session) -> CheckResult:
    from shapez3.analysis.repairs import repair_of  # a proof does not pay for loading it

    repair = repair_of(session)
    is_tied = any(isinstance(size, str) for size in repair.ties.values())
    if not (is_tied or repair.inputs or (repair.emptied and result.counterexample and not session.program.pinned)):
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


def _advised(result: CheckResult, session: Session, counterexample: Mapping[str, int]) -> CheckResult:
    from shapez3.analysis.suggestions import advice_for, unpinned  # a proof does not pay for loading it

    pinned = list(session.program.pinned)
    general = unpinned(session) if pinned else session
    if general is None:
        return result
    if pinned:
        findings = (replay(general, each.counterexample or counterexample) or each for each in result.findings)
        result = replace(result, findings=tuple(findings))
    return replace(result, advice=advice_for(general, counterexample, pinned))


def _audit(session: Session, smallest: Finding | None) -> tuple[Audit, Finding | None]:
    from shapez3.analysis.audit import audit

    calls, ops, doubt = compare_ops(session)
    return replace(audit(session, smallest.counterexample if smallest else None), calls=calls, ops=ops), doubt
