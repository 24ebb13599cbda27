"""Which round fails first, where one walk stood for many."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from shapez3.analysis.failures import Failure
from shapez3.analysis.session import Session
from shapez3.symbolic import Size, Valuation
from shapez3.trace.record import Graph

Point = Mapping[str, int]


def rounds_of(graph: Graph, node: str) -> list[tuple[str, str, Size]]:
    """The folded rounds that a node is in, outermost first: the start of its name, the label there, and the number."""
    found = {start: each for path in graph.paths for start, each in path.rounds.items() if node.startswith(start)}
    return [(start, *found[start]) for start in sorted(found, key=len)]


def earliest(run: Session, failures: Sequence[Failure]) -> tuple[Failure, Point] | None:
    """Of the failures in the folded round of the first, the one that a run meets first, with the data for that.

    None if it is in no such round.
    """
    rounds = rounds_of(run.graph, failures[0].obligation.node.name)
    if not rounds:
        return None
    start, _, number = rounds[0]
    best: tuple[Failure, Point] | None = None
    for failure in (each for each in failures if each.obligation.node.name.startswith(start)):
        low, high = 0, None if best is None else _number(run.graph, number, best[1]) - 1
        limit = high
        while high is None or low <= high:
            point = run.solver.example(failure.real & (limit is None or number <= limit)).point
            if point is not None:
                best, high = (failure, point), _number(run.graph, number, point) - 1
            elif limit is None or limit == high:
                break
            else:
                low = limit + 1
            assert high is not None
            limit = (low + high) // 2
    return best


def numbered(graph: Graph, node: str, point: Point) -> str:
    """The node's name, with the number of each round in place of its label."""
    for start, label, number in reversed(rounds_of(graph, node)):
        node = f"{start.removesuffix(f'{label}]/')}{_number(graph, number, point)}]/{node[len(start) :]}"
    return node


def _number(graph: Graph, number: Size, point: Point) -> int:
    """A round that the point says nothing of is the first."""
    values = {each: point.get(each.name, 0) for each in graph.data_symbols}
    result = Valuation(values)(number)
    assert isinstance(result, int)
    return result
