"""The search for counterexamples: the smallest of all, then the smallest for each other way to fail."""

from __future__ import annotations

import re
from collections.abc import Container, Hashable, Iterator, Mapping, Sequence

from shapez3.analysis.failures import Failure
from shapez3.analysis.multiples import holds_in_steps
from shapez3.analysis.replay import at_point, replay
from shapez3.analysis.session import Session
from shapez3.results.data import Finding
from shapez3.solver.search import GLANCE, MODERATE, THOROUGH, Answer, smaller_than
from shapez3.symbolic import Truth, all_of, mask_of, negate, show, symbols_in
from shapez3.trace.diagnostics import Location

MOST_FINDINGS = 8
_MOST_DOUBTS = 5
_MOST_OBLIGATIONS = 2000  # with more, only the first finding is looked for


def first_failure(session: Session) -> tuple[Finding | None, list[Finding]]:
    """Find the failure at the smallest dims. Also list what is undecided: if there is a failure, at smaller dims."""
    search = _Search(session)
    undecided = search.settle_certain()
    doubts: list[Finding] = []
    for failure in search.suspects():
        if len(doubts) >= _MOST_DOUBTS:
            break
        if doubt := search.settle_suspect(failure, may_guess=not doubts):
            doubts.append(doubt)
    return search.best, undecided + _without_repeats(doubts)


class _Search:
    """Holds the smallest counterexample that a replay has confirmed so far, and looks for smaller ones."""

    def __init__(self, session: Session) -> None:
        self._session, self._solver = session, session.solver
        self.best: Finding | None = None

    def settle_certain(self) -> list[Finding]:
        """Find the smallest dims at which the graph certainly fails. Gives what that leaves undecided."""
        answer = _smallest_certain(self._session)
        undecided = []
        if answer.point is not None:
            self.best = replay(self._session, answer.point)
            if self.best is None:
                undecided.append(_not_confirmed(self._session, answer.point))
        if not answer.settled:
            undecided.append(_too_hard(self._session))
        return undecided

    def suspects(self) -> list[Failure]:
        """The obligations that are not known exactly, and that may fail at smaller dims than the best."""
        inexact = (failure for failure in self._session.failures if not failure.is_exact)
        return [failure for failure in inexact if self._may_fail_sooner(failure, GLANCE)]

    def settle_suspect(self, failure: Failure, *, may_guess: bool) -> Finding | None:
        """Rule a suspect out, or make it the best counterexample. Gives a doubt if it may still fail below the best.

        With `may_guess`, dims at which it only may fail are replayed too. On plain integers, the run may turn out to
        fail there whatever the data is.
        """
        session, effort = self._session, MODERATE // 2
        possible = self._solver.smallest(failure.possible & _passed_before(session, failure) & self._sooner(), effort)
        if possible.impossible:
            return None
        self._replay(self._solver.smallest(failure.real & self._sooner(), effort).point)
        if may_guess and not failure.obligation.reason:  # with a reason, the node is not followed at all
            self._replay(possible.point)
        if self.best is None or self._may_fail_sooner(failure, effort):
            return doubt_finding(session, failure, possible.point)
        return None

    def _replay(self, point: Mapping[str, int] | None) -> None:
        """Make the point the best, if it is smaller and a run fails there."""
        if point is not None and at_point(self._session.graph, point)(self._sooner()) is True:
            self.best = replay(self._session, point) or self.best

    def _may_fail_sooner(self, failure: Failure, effort: int) -> bool:
        return not self._solver.example(failure.possible & self._sooner(), effort).impossible

    def _sooner(self) -> Truth:
        """The condition that the dims are smaller than those of the best counterexample."""
        if self.best is None or self.best.counterexample is None:
            return True
        return smaller_than(list(self._session.graph.sizes.values()), list(self.best.counterexample.values()))


def _without_repeats(doubts: Sequence[Finding]) -> list[Finding]:
    """Of doubts with one code and message, keep the first, in the place of the last."""
    kept: dict[tuple[str, str], Finding] = {}
    for doubt in doubts:
        key = doubt.code, doubt.message
        kept[key] = kept.pop(key, doubt)
    return list(kept.values())


def _smallest_certain(session: Session) -> Answer:
    """The smallest dims at which the graph certainly fails. The dearest search runs only if the others fall short."""
    if _passes_in_steps(session):
        return Answer(None)
    answer = session.solver.smallest(session.fails, MODERATE)
    if answer.point is not None and answer.settled:
        return answer
    if answer.point is None and (answer.settled or _each_passes(session)):
        return Answer(None)
    harder = session.solver.smallest(session.fails, THOROUGH)
    return harder if harder.settled or answer.point is None else answer


def _passes_in_steps(session: Session) -> bool:
    """Whether the graph is proved valid with each open dim written as a multiple. Enumeration cannot settle those."""
    stepped = [dim for dim in session.graph.dims if dim.step > 1 and dim.name in session.open_dims]
    steps = {symbol: dim.step for dim in stepped for symbol in symbols_in(session.graph.sizes[dim.name])}
    least = {symbol: int(symbol.low) for symbol in steps}
    return bool(steps) and holds_in_steps(session.solver, negate(session.fails), least, steps)


def _each_passes(session: Session) -> bool:
    """Whether each obligation is proved by itself. Several small proofs can succeed where one large one does not."""
    return all(
        session.solver.example(failure.certain, MODERATE // 2).impossible
        or session.solver.example(failure.certain & _passed_before(session, failure), MODERATE // 2).impossible
        for failure in session.failures
    )


def _passed_before(session: Session, failure: Failure) -> Truth:
    earlier = session.failures[: session.failures.index(failure)]
    return all_of(negate(each.certain) for each in earlier)


def further_failures(session: Session, first: Finding) -> Iterator[Finding]:
    """One finding for each other fault, at the smallest dims that pass every node before it."""
    if len(session.failures) > _MOST_OBLIGATIONS:
        return
    told = {fault_of(first.node, first.op, first.code, first.location)}
    faults = [(failure, _fault_in(failure)) for failure in session.failures]
    for _ in range(MOST_FINDINGS - 1):
        # A fault that no size mends is passed over once it is told, or it would hide all that come after it.
        passed_over = [failure for failure, fault in faults if failure.is_static and fault in told]
        point = session.solver.smallest(_first_is_untold(faults, told), MODERATE // 4).point
        found = None if point is None else replay(session, point, passed_over)
        if point is None or found is None:
            return
        replayed = fault_of(found.node, found.op, found.code, found.location)
        if replayed not in told:
            yield found
        told.add(replayed)
        if not any(failure.is_static and fault == replayed for failure, fault in faults):
            # The replay may blame another fault than the solver did, which would then give the same point again.
            value = at_point(session.graph, point)
            failing = (fault for each, fault in faults if value(each.certain) is True and each not in passed_over)
            told.add(next(failing))


def _first_is_untold(faults: Sequence[tuple[Failure, Hashable]], told: Container[Hashable]) -> Truth:
    """The condition that the first obligation to fail has a fault that is not told yet."""
    condition: Truth = False
    for failure, fault in reversed(faults):
        if fault not in told:
            condition = failure.certain | condition
        elif not failure.is_static:
            condition = negate(failure.certain) & condition
    return condition


def _fault_in(failure: Failure) -> Hashable:
    node = failure.obligation.node
    return fault_of(node.name, node.op, failure.obligation.code, node.location)


def count_untold(session: Session, findings: Sequence[Finding]) -> int:
    """How many faults there are besides these, each at sizes that pass the earlier nodes that have its dims."""
    told = {fault_of(each.node, each.op, each.code, each.location) for each in findings}
    count = 0
    for n, failure in enumerate(session.failures[:_MOST_OBLIGATIONS]):
        fault = _fault_in(failure)
        if fault not in told and failure.certain is not False:
            earlier = (
                each.certain for each in session.failures[:n] if mask_of(each.certain) & mask_of(failure.certain)
            )
            if session.solver.example(failure.certain & all_of(map(negate, earlier)), GLANCE).point is not None:
                told.add(fault)
                count += 1
    return count


def fault_of(node: str | None, op: str | None, code: str, location: Location | None) -> Hashable:
    """A key that one fault has in all repeated layers: by its line, or else by its node's name without numbers."""
    return op, code, location if location and location.line else re.sub(r"[_.]?\d+", "", node or "")


def doubt_finding(session: Session, failure: Failure, point: Mapping[str, int] | None = None) -> Finding:
    obligation, node = failure.obligation, failure.obligation.node
    message, hint = obligation.reason, obligation.hint
    if message is None:
        data_symbols = [each for each in session.graph.data_symbols_in(failure.possible) if not each.is_position]
        causes = ", and on ".join(dict.fromkeys(data_symbol.what for data_symbol in data_symbols[:3]))
        where = f" at {_dims_text(session, point)}" if point and session.graph.dims else ""
        message = f"whether this passes{where} depends on {causes}" if causes else f"this may fail{where}"
        hint = next((each.hint for each in data_symbols if each.hint), None) or (
            "only bounds on that are known: clamp or pad it to a size that the dims give"
            if causes
            else "narrow the dims, or pin some with --dim"
        )
    return Finding(
        obligation.code, node.name, node.op, message, node.location, hint=hint, origin=node.origin(), calls=node.calls
    )


def _dims_text(session: Session, point: Mapping[str, int]) -> str:
    return ", ".join(f"{dim.name}={point[dim.name]}" for dim in session.graph.dims)


def _too_hard(session: Session) -> Finding:
    failure = next(
        (each for each in session.failures if not session.solver.example(each.certain, GLANCE).settled),
        session.failures[0],
    )
    node = failure.obligation.node
    names = ", ".join(symbol.name for symbol in symbols_in(failure.certain))
    message = f"the solver could not decide whether `{show(negate(failure.certain))}` always holds"
    hint = f"give {names} narrower ranges with upper limits, or pin some with --dim"
    return Finding("undecided", node.name, node.op, message, node.location, hint=hint, origin=node.origin())


def _not_confirmed(session: Session, point: Mapping[str, int]) -> Finding:
    message = f"the solver expects a failure at {_dims_text(session, point)}, but a run there does not show one"
    hint = "unless that run is too large to follow, this is a fault in shapez3: please report it"
    return Finding("replay", None, None, message, hint=hint)
