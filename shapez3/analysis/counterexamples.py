"""The search for counterexamples: the smallest of all, then the smallest for each other way to fail."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator, Mapping, Sequence

from shapez3.analysis.failures import Failure
from shapez3.analysis.multiples import holds_in_steps
from shapez3.analysis.replay import at_point, replay
from shapez3.analysis.results import Finding
from shapez3.analysis.session import Session
from shapez3.solver.search import GLANCE, MODERATE, THOROUGH, Answer, smaller_than
from shapez3.symbolic import Truth, all_of, mask_of, negate, show, symbols_in
from shapez3.trace.diagnostics import Location

MOST_FINDINGS = 8
_MOST_DOUBTS = 5
_MOST_OBLIGATIONS = 2000  # with more, only the first finding is looked for


def first_failure(session: Session) -> tuple[Finding | None, list[Finding]]:
    """The failure at the smallest dims found, and what could not be decided: at smaller dims, if there is one."""
    graph, solver = session.graph, session.solver
    best: Finding | None = None
    undecided: list[Finding] = []

    def below_best() -> Truth:
        if best is None or best.counterexample is None:
            return True
        return smaller_than(list(graph.sizes.values()), list(best.counterexample.values()))

    def consider(answer: Answer) -> None:
        nonlocal best
        if answer.point is not None:
            found = replay(session, answer.point)
            best = found or best
            if found is None:
                undecided.append(_not_confirmed(session, answer.point))
        if not answer.settled:
            undecided.append(_too_hard(session))

    consider(_smallest_certain(session))
    inexact = [failure for failure in session.failures if not failure.is_exact]
    suspects = [each for each in inexact if not solver.example(each.possible & below_best(), GLANCE).impossible]
    doubts: list[Finding] = []
    for failure in suspects:
        if len(doubts) >= _MOST_DOUBTS:
            break
        answer = solver.smallest(failure.possible & _passed_before(session, failure) & below_best(), MODERATE // 2)
        if answer.impossible:
            continue
        real = solver.smallest(failure.real & below_best(), MODERATE // 2)
        # The run may fail there whatever the data is, though the unknowns are only bounds.
        for point in (real.point, None if failure.obligation.reason or doubts else answer.point):
            if point is not None and at_point(graph, point)(below_best()) is True:
                best = replay(session, point) or best
        if best is None or not solver.example(failure.possible & below_best(), MODERATE // 2).impossible:
            doubts.append(doubt_finding(session, failure, answer.point))
    return best, undecided + list({(each.code, each.message): each for each in doubts[::-1]}.values())[::-1]


def _smallest_certain(session: Session) -> Answer:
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
    """For open dims that are multiples, as those cannot be tried one by one."""
    stepped = [dim for dim in session.graph.dims if dim.step > 1 and dim.name in session.open_dims]
    steps = {symbol: dim.step for dim in stepped for symbol in symbols_in(session.graph.sizes[dim.name])}
    least = {symbol: int(symbol.low) for symbol in steps}
    return bool(steps) and holds_in_steps(session.solver, negate(session.fails), least, steps)


def _each_passes(session: Session) -> bool:
    """Several small proofs can succeed where one large one does not."""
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
    faults = [
        fault_of(o.node.name, o.node.op, o.code, o.node.location) for o in (f.obligation for f in session.failures)
    ]
    # A fault that no size mends is passed over once it is told, or it would hide all that come after it.
    for _ in range(MOST_FINDINGS - 1):
        new: Truth = False
        passing = [each for each, fault in zip(session.failures, faults) if each.is_static and fault in told]
        for failure, fault in zip(reversed(session.failures), reversed(faults)):
            if failure.is_static and fault in told:
                continue
            new = negate(failure.certain) & new if fault in told else failure.certain | new
        point = session.solver.smallest(new, MODERATE // 4).point
        found = None if point is None else replay(session, point, passing)
        if point is None or found is None:
            return
        value = at_point(session.graph, point)
        fault = fault_of(found.node, found.op, found.code, found.location)
        if fault not in told:
            yield found
        told.add(fault)
        if not any(each.is_static and f == fault for each, f in zip(session.failures, faults)):
            failing = (
                f for each, f in zip(session.failures, faults) if value(each.certain) is True and each not in passing
            )
            told.add(next(failing))


def count_untold(session: Session, findings: Sequence[Finding]) -> int:
    """How many faults there are besides these, each at sizes that pass the earlier nodes that have its dims."""
    told = {fault_of(each.node, each.op, each.code, each.location) for each in findings}
    count = 0
    for n, failure in enumerate(session.failures[:_MOST_OBLIGATIONS]):
        node = failure.obligation.node
        fault = fault_of(node.name, node.op, failure.obligation.code, node.location)
        if fault not in told and failure.certain is not False:
            earlier = (
                each.certain for each in session.failures[:n] if mask_of(each.certain) & mask_of(failure.certain)
            )
            if session.solver.example(failure.certain & all_of(map(negate, earlier)), GLANCE).point is not None:
                told.add(fault)
                count += 1
    return count


def fault_of(node: str | None, op: str | None, code: str, location: Location | None) -> Hashable:
    """What the same fault in repeated layers has in common: its line, or else its name less the numbers."""
    return op, code, location if location and location.line else re.sub(r"[_.]?\d+", "", node or "")


def doubt_finding(session: Session, failure: Failure, point: Mapping[str, int] | None = None) -> Finding:
    obligation, node = failure.obligation, failure.obligation.node
    message, hint = obligation.reason, obligation.hint
    if message is None:
        unknowns = [each for each in session.graph.data_symbols_in(failure.possible) if not each.is_position]
        causes = ", and on ".join(dict.fromkeys(unknown.what for unknown in unknowns[:3]))
        where = f" at {_dims_text(session, point)}" if point and session.graph.dims else ""
        message = f"whether this passes{where} depends on {causes}" if causes else f"this may fail{where}"
        hint = next((each.hint for each in unknowns if each.hint), None) or (
            "only bounds on that are known: clamp or pad it to a size that the dims give"
            if causes
            else "narrow the dims, or pin some with --dim"
        )
    return Finding(obligation.code, node.name, node.op, message, node.location, hint=hint, origin=node.origin())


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
