"""Has Z3 itself prove every step by which a verdict was reached without it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from shapez3.analysis.session import Session
from shapez3.results.data import Audit
from shapez3.solver.backend import Z3
from shapez3.solver.rewrites import Claim, claims, never
from shapez3.solver.search import smaller_than

_RLIMITS = (200_000, 3_000_000)
_MOST_SECOND_TRIES = 20


class AuditError(Exception):
    """Z3 contradicts shapez3."""


def claims_of(session: Session, smallest: Mapping[str, int] | None = None) -> Iterator[Claim]:
    """All that the verdict rests on, for Z3 to prove. With `smallest`, also that no counterexample is smaller."""
    graph = session.graph
    impossible = list(session.solver.impossible)
    if smallest is not None:
        impossible.append(
            session.fails & graph.domain & smaller_than(list(graph.sizes.values()), list(smallest.values()))
        )
    yield from map(never, dict.fromkeys(impossible))
    yield from claims(graph.pool)


def audit(session: Session, smallest: Mapping[str, int] | None) -> Audit:
    z3 = Z3(session.clock)
    confirmed, unfinished, second_tries = 0, [], 0
    for claim in claims_of(session, smallest):
        status, _ = z3.ask(claim.script, (), _RLIMITS[0])
        if status == "unknown" and second_tries < _MOST_SECOND_TRIES:
            second_tries += 1
            status, _ = Z3(session.clock).ask(claim.script, (), _RLIMITS[1])
        if status == "sat":
            raise AuditError(f"Z3 disagrees that {claim.text}")
        confirmed += status == "unsat"
        unfinished += [claim.text] * (status == "unknown")
    return Audit(confirmed, tuple(unfinished))
