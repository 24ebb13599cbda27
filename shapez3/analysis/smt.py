"""The problem of a graph as standard SMT-LIB 2, for any solver to decide."""

from __future__ import annotations

import re
from collections.abc import Iterator

from shapez3.analysis.audit import claims_of
from shapez3.analysis.counterexamples import first_failure
from shapez3.analysis.session import Session, within_limits
from shapez3.analysis.shapes import out_of_time
from shapez3.results.data import Finding, SmtResult
from shapez3.solver.smtlib import definitions, is_linear, name
from shapez3.symbolic import Size, Truth, implies
from shapez3.symbolic.terms import RecordingPool
from shapez3.trace.clock import Clock, OutOfTime
from shapez3.trace.program import Program


@within_limits()
def smt(program: Program, timeout: float | None = None, steps: bool = False) -> SmtResult:
    """Write the obligations that simplification leaves as SMT-LIB; or, with `steps`, the simplifier's own steps."""
    clock = Clock(timeout)
    try:
        session = Session(program, clock, pool=RecordingPool() if steps else None)
        return SmtResult(program.file, "\n".join(_steps(session) if steps else _problem(session)))
    except OutOfTime:
        findings: tuple[Finding, ...] = (out_of_time(clock),)
        return SmtResult(program.file, None, findings)


def _problem(session: Session) -> Iterator[str]:
    graph = session.graph
    goals = [implies(each.path_condition, each.holds) for each in graph.obligations]
    given = [graph.domain, *(data_symbol.constraint for data_symbol in graph.data_symbols_in(*goals))]
    values: list[Size | Truth] = [*graph.sizes.values(), *given, *goals]
    yield f"; {_plain(session.program.file)}: the obligations that simplification leaves. `unsat` proves them all."
    yield "; `sat` gives sizes that fail; or, where data decides a size or an op is not known, sizes that may."
    yield "(set-option :produce-models true)"
    yield f"(set-logic {'QF_LIA' if is_linear(values) else 'QF_NIA'})"
    yield from definitions(values)
    yield from (
        f"(define-fun |dim {n} {_plain(dim)}| () Int {name(size)})" for n, (dim, size) in enumerate(graph.sizes.items())
    )
    yield from (f"(assert {name(fact)})" for fact in given if fact is not True)
    labels = [f"|{n} {each.code} at {_plain(each.node.name)}|" for n, each in enumerate(graph.obligations)]
    yield from (f"(define-fun {label} () Bool {name(goal)})" for label, goal in zip(labels, goals))
    yield "\n  ".join(["(assert (not (and true true", *labels]) + ")))"
    yield "(check-sat)"


def _steps(session: Session) -> Iterator[str]:
    first_failure(session)
    yield f"; {_plain(session.program.file)}: each step taken without a solver. Every answer should be `unsat`."
    yield "(set-logic QF_NIA)"
    for claim in claims_of(session):
        yield f"; {_plain(claim.text)}\n(push 1)\n{claim.script}\n(check-sat)\n(pop 1)"


def _plain(text: str) -> str:
    """Make text safe inside a comment or a quoted symbol."""
    return re.sub(r"[^ -~]|[|\\]", "_", text)
