"""Can one model replace another? It can if it accepts all that the other did, and gives the same outputs."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from shapez3.analysis.confirming import judge_failure
from shapez3.analysis.cost import cost_of
from shapez3.analysis.replay import at_point, replay
from shapez3.analysis.session import Session, within_limits
from shapez3.analysis.shapes import out_of_time
from shapez3.analysis.valid.condition import in_words
from shapez3.analysis.valid.extents import Undecided
from shapez3.contract.contract import Contract
from shapez3.contract.overrides import Overrides
from shapez3.deployment.changes import Common, changed_inputs, changed_outputs, narrowed_inputs, undecided
from shapez3.deployment.loops import later_calls
from shapez3.deployment.matching import Translation, paired, paired_inputs
from shapez3.deployment.model import UNDECIDED, TracedModel, dims_at
from shapez3.deployment.pairs import are_one_model, load_pair
from shapez3.deployment.results import Change, DiffResult, Sizes
from shapez3.load import Loadable, name_of
from shapez3.results.data import Finding
from shapez3.solver.search import MODERATE, THOROUGH, Solver
from shapez3.symbolic import Truth, all_of, evaluate, negate, symbols_in
from shapez3.trace.clock import Clock, OutOfTime
from shapez3.trace.diagnostics import Location
from shapez3.trace.program import Assumption

_LONGEST_NEED = 200  # characters


@within_limits()
def diff(
    old: Loadable,
    new: Loadable,
    overrides: Overrides,
    timeout: float | None = None,
    on_read: Callable[[list[Path]], object] = len,
) -> DiffResult:
    """`on_read` is told the files of both models, which no report may be written over."""
    clock, contracts = Clock(timeout), tuple[Contract, ...]()
    result = DiffResult(name_of(old), name_of(new), "unknown", findings=(out_of_time(clock),))
    # Each step adds to the result, so one that runs out of time takes nothing away from those before it.
    with suppress(OutOfTime), clock.enforced():
        try:
            contracts = load_pair(old, new, overrides)
            on_read([file for each in contracts for file in each.files_read])
            before, after = (TracedModel(each, Session(each, clock)) for each in contracts)
            result = _compared(before, after)
        except Undecided:
            result = replace(result, findings=(UNDECIDED,))
        else:
            result = replace(result, gained=_gained(before, after))
            was, now = (cost_of(each.session, None).figures for each in (before, after))
            result = replace(result, costs={name: (was[name], now[name]) for name in was if name in now})
    if result.verdict == "unknown" and contracts and are_one_model(old, new, contracts):
        note = "Not all of it could be followed, but the two are the same model."
        return replace(result, verdict="compatible", findings=(), notes=(*result.notes, note))
    return result


def _surely_runs(model: TracedModel) -> Truth:
    """Real calls may have told against the rules, and `bounds` has heard them."""
    return model.bounds.condition != "False" and model.runs


def _may_run(model: TracedModel) -> Truth:
    if model.bounds.exact:
        return model.runs
    # `bounds` names no necessary condition if a real call has passed where the rules fail.
    may_be_overturned = model.contract.confirm is not None and model.bounds.necessary == "True"
    return model.graph.domain & (may_be_overturned or negate(model.session.fails))


class _Acceptance:
    """Where the target accepts the inputs that the source's dims give."""

    def __init__(self, source: TracedModel, target: TracedModel) -> None:
        self.translation = of = Translation(source, target)
        self.source, self.target = source, target
        fits = of.shapes_agree & of.within(target.contract.dims)
        limits = (
            each.condition
            for each in target.graph.assumptions
            if each.text in target.session.horizon or (each.location and each.location.file == "--assume")
        )
        # Past a horizon nothing is known, and `--assume` limits the question.
        self.asked = negate(fits) | (of.within(target.graph.dims) & of.of(all_of(limits)))
        self.surely = fits & of.of(_surely_runs(target))
        self.possibly = fits & of.of(_may_run(target))
        self.doubts = []
        guesses = [] if source.never(negate(of.shapes_agree)) else of.guessed
        if names := ", ".join(dict.fromkeys((*of.unmatched, *guesses))):
            message = f"no input of {target.file} settles {names}, so the dims of the two cannot be matched"
            self.doubts.append(undecided(message, "pin each with --dim, or name it as the other model does"))
            self.surely, self.possibly = False, True

    def refused(self) -> tuple[Sizes | None, list[Finding]]:
        """The sizes at which only the source runs, and what is undecided about them."""
        source, solver = self.source, self.source.solver
        certain = _surely_runs(source) & self.asked & negate(self.possibly)
        possible = _may_run(source) & self.asked & negate(self.surely)
        answer = solver.smallest(certain, THOROUGH // 4)
        is_exact = possible is certain or solver.example(possible & negate(certain), 2 * MODERATE).impossible
        if answer.point is None:
            return None, [] if answer.settled and is_exact else self.doubts or self._open_questions()
        point = dims_at(source, answer.point)
        reason, overturned = self._reason(point)
        if overturned:
            return None, [overturned]
        words = in_words(solver, certain, MODERATE)
        shapes = {each.name: tuple(evaluate(size, point) for size in each.shape) for each in source.inputs}
        return Sizes(point, shapes, words.phrase.text, is_exact and words.exact, self._needs(), reason), []

    def _open_questions(self) -> list[Finding]:
        models = (each for each in (self.target, self.source) if not each.bounds.exact)
        found = (
            replace(f, location=f.location or Location(each.file)) for each in models for f in each.bounds.findings
        )
        return list(dict.fromkeys(found)) or [UNDECIDED]

    def _needs(self) -> str | None:
        """What the target needs, among the sizes at which the source runs."""
        graph, valid = self.source.graph, self.source.valid.phrase
        assumptions = [*graph.assumptions, Assumption(valid.truth, valid.text)]
        solver = Solver(replace(graph, assumptions=assumptions), self.source.session.clock)
        words = in_words(solver, self.possibly, MODERATE)
        is_telling = words.exact and words.phrase.truth is not False and len(words.phrase.text) <= _LONGEST_NEED
        return words.phrase.text if is_telling else None

    def _reason(self, point: dict[str, int]) -> tuple[Finding | None, Finding | None]:
        """How the target fails there; or the doubt, if a real call of it passes."""
        of, target, value = self.translation, self.target, at_point(self.source.graph, point)
        if value(of.shapes_agree & of.within(target.graph.dims) & of.of(target.graph.domain & negate(target.refused))):
            own = {name: evaluate(of.of(size), point) for name, size in target.graph.sizes.items()}
            found = replay(target.session, own)
            return found, found and judge_failure(target.session, found).doubt
        return None, None


def _compared(old: TracedModel, new: TracedModel) -> DiffResult:
    result = DiffResult(old.file, new.file, "unknown", domain=old.session.domain_text, warnings=new.bounds.warnings)
    for model in (old, new):
        if set(model.contract.signature.required_inputs) - {each.name for each in model.inputs}:
            return replace(result, findings=model.bounds.findings or (UNDECIDED,))
    result = replace(result, inputs=tuple(changed_inputs(old, new)), notes=tuple(_notes(old, new)))
    if old.solver.example(_may_run(old)).impossible:
        return _with_nothing_to_keep(result, old, new)
    if not _take_like_inputs(old, new):
        return replace(result, verdict="incompatible")
    accepted = _Acceptance(old, new)
    lost, doubts = accepted.refused()
    common = Common(
        _surely_runs(old) & accepted.asked & accepted.surely, _may_run(old) & accepted.asked & accepted.possibly
    )
    narrowed = list(narrowed_inputs(accepted.translation, common))
    outputs = list(changed_outputs(accepted.translation, common))
    doubts += [each for each in (*narrowed, *outputs) if isinstance(each, Finding)]
    doubts += later_calls(accepted.translation)
    if not old.solver.example(_may_run(old) & negate(accepted.asked)).impossible:
        limits = ", ".join(new.session.horizon)
        result = replace(result, notes=(*result.notes, f"The new model is followed only up to {limits}."))
        if not any(symbol.name in old.session.open_dims for symbol in symbols_in(accepted.asked)):
            doubts.append(undecided(f"the new model is followed only up to {limits}", "give it ranges with --dim"))
    result = replace(
        result,
        lost=lost,
        inputs=(*result.inputs, *(each for each in narrowed if isinstance(each, Change))),
        outputs=tuple(each for each in outputs if isinstance(each, Change)),
        findings=tuple(doubts),
    )
    is_broken = lost or result.inputs or result.outputs
    return replace(result, verdict="incompatible" if is_broken else "unknown" if doubts else "compatible")


def _with_nothing_to_keep(result: DiffResult, old: TracedModel, new: TracedModel) -> DiffResult:
    """Anything replaces a model that never runs. But it may run on some data, or the options may be at fault."""
    findings = old.bounds.findings
    by_data = any(each.data for each in findings) or any(
        old.graph.data_symbols_in(f.real) for f in old.session.failures
    )
    if by_data or result.inputs or new.solver.example(_surely_runs(new)).point is None:
        reason = undecided(f"{old.file} is valid at none of the allowed sizes, so there is nothing to compare")
        return replace(result, findings=(*findings, reason))
    return replace(result, verdict="compatible", notes=(*result.notes, "The old model is valid at no size."))


def _take_like_inputs(old: TracedModel, new: TracedModel) -> bool:
    return all(a and b and len(a.shape) == len(b.shape) for a, b in paired_inputs(old.inputs, new.inputs))


def _gained(old: TracedModel, new: TracedModel) -> Sizes | None:
    return _Acceptance(new, old).refused()[0] if _take_like_inputs(old, new) else None


def _notes(old: TracedModel, new: TracedModel) -> Iterator[str]:
    inputs = [[each.name for each in model.inputs] for model in (old, new)]
    for noun, (before, after) in (("input", inputs), ("output", (list(old.outputs), list(new.outputs)))):
        pairs = [(a, b) for a, b in paired(before, after) if a is not None and b is not None]
        yield from (f"The {noun} `{a}` is now `{b}`." for a, b in pairs if a != b)
        if [b for _, b in pairs] != [b for b in after if b in dict(pairs).values()]:
            yield f"The {noun}s come in another order."
    tensors = (tensor for each in new.outputs.values() for _, tensor in each if tensor)
    if any(new.graph.data_symbols_in(*each.shape) for each in tensors):
        yield "Sizes that data decides are compared by their bounds."
    known = set(old.provisos)
    yield from (f"The new model is proved provided that {each}." for each in new.provisos if each not in known)
