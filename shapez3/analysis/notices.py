"""The warnings of a graph."""

from __future__ import annotations

from shapez3.analysis.replay import at_point, message_of
from shapez3.analysis.study import Study
from shapez3.graph.source import Notice
from shapez3.solver.search import GLANCE
from shapez3.symbolic import negate


def warnings_of(study: Study) -> tuple[Notice, ...]:
    """Each once, but for those that the user has accepted."""
    notices = [*study.program.notices, *(notice for case in study.graph.cases for notice in case.notices)]
    for suspicion in (each for case in study.graph.cases for each in case.suspicions):
        point = study.solver.smallest(suspicion.guard & suspicion.fails & negate(study.fails), GLANCE).point
        if point is not None:
            message, node = message_of(suspicion, at_point(study.graph, point)), suspicion.node
            notices.append(Notice(suspicion.code, message, node.name, node.location, suspicion.hint))
    ignored = set(study.program.ignored)
    return tuple(dict.fromkeys(n for n in notices if not {(n.code, None), (n.code, n.node)} & ignored))
