"""The warnings of a graph."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping
from math import prod

from shapez3.analysis.counterexamples import fault_of
from shapez3.analysis.replay import at_point, message_of
from shapez3.analysis.session import Session
from shapez3.solver.search import GLANCE
from shapez3.symbolic import INFINITY, Truth, any_of, mask_of, negate, same
from shapez3.trace.diagnostics import Notice
from shapez3.trace.record import Node, Path
from shapez3.trace.tensor import Shape, Tensor, show_shape

_MOST_QUESTIONS = 40
_LARGEST_COUNT = 2**63 - 1


def warnings_of(session: Session) -> tuple[Notice, ...]:
    """The graph's warnings, once for each fault, without those that the user has accepted."""
    paths, ignored = session.graph.paths, set(session.program.ignored)
    notices = [*session.program.notices, *(notice for path in paths for notice in path.notices)]
    inferred: dict[Hashable, Notice] = {}
    for notice in (*_suspicions(session), *(each for path in paths for each in _stretches(path)), *_overflow(session)):
        inferred.setdefault(fault_of(notice.node, None, notice.code, notice.location), notice)
    notices += inferred.values()
    return tuple(dict.fromkeys(n for n in notices if not {(n.code, None), (n.code, n.node)} & ignored))


def _valid_point(session: Session, condition: Truth) -> Mapping[str, int] | None:
    if session.solver.example(condition, GLANCE).point is None:
        return None
    return session.solver.smallest(condition & negate(session.fails), GLANCE).point


def _large_point(session: Session, condition: Truth) -> Mapping[str, int] | None:
    """Find valid dims where the condition holds. The top of the ranges is tried first, as that takes no search."""
    top = {dim.name: dim.low if dim.high is None else dim.high for dim in session.graph.dims}
    is_valid = at_point(session.graph, top)(condition & session.graph.domain & negate(session.fails)) is True
    return top if is_valid else _valid_point(session, condition)


def _suspicions(session: Session) -> Iterator[Notice]:
    suspicions = {
        (each.code, each.path_condition, each.fails): each
        for path in session.graph.paths
        for each in path.suspicions[::-1]
    }
    for suspicion in list(suspicions.values())[::-1][:_MOST_QUESTIONS]:
        condition = suspicion.path_condition & suspicion.fails
        if not session.graph.data_symbols_in(condition) and (point := _valid_point(session, condition)) is not None:
            message, node = message_of(suspicion, at_point(session.graph, point)), suspicion.node
            yield Notice(
                suspicion.code, message + _at(session, point, condition), node.name, node.location, suspicion.hint
            )


def _at(session: Session, point: Mapping[str, int], condition: Truth) -> str:
    mask = mask_of(condition)
    sizes = [f"{name}={point[name]}" for name, size in session.graph.sizes.items() if mask_of(size) & mask]
    return f", at {', '.join(sizes)}" if sizes else ""


def _stretches(path: Path) -> Iterator[Notice]:
    makers = path.makers() if path.stretches else {}
    for node, *shapes in path.stretches:
        short, long = sorted(shapes, key=len)
        row, column = (next((each for each in node.inputs if same(each.shape, s)), None) for s in (short, long))
        if row and column and row.from_data and column.from_data and not _is_shaped_on_purpose(column, makers):
            message = (
                f"{show_shape(short)} with {show_shape(long)} stretches both, to {show_shape(_grown(short, long))}"
            )
            hint = f"to pair the elements, squeeze `{column.name}`; for every pair, write `{row.name}[None]`"
            yield Notice("broadcast-both", message, node.name, node.location, hint)


def _grown(short: Shape, long: Shape) -> Shape:
    lead = len(long) - len(short)
    return (*long[:lead], *(a if same(b, 1) else b for a, b in zip(short, long[lead:])))


def _is_shaped_on_purpose(tensor: Tensor, makers: Mapping[Tensor, Node]) -> bool:
    """Whether its axis of size 1 was put there by indexing with `None`, `unsqueeze`, a reshape or their like."""
    while node := makers.get(tensor):
        source = next((each for each in node.inputs if same(each.shape, tensor.shape)), None)
        if source is None:
            return bool(node.inputs) and node.moves != "all" and node.inputs[0].rank != tensor.rank
        tensor = source
    return False


def _overflow(session: Session) -> Iterator[Notice]:
    """The first tensor whose bytes a signed 64-bit integer cannot count, at valid sizes within finite ranges."""
    asked = 0
    for path in session.graph.paths:
        firsts: dict[Hashable, tuple[Node, Tensor]] = {}
        for tensor, node in path.makers().items():
            firsts.setdefault((tensor.dtype, tensor.shape), (node, tensor))
        for node, tensor in firsts.values():
            highs = [size if isinstance(size, int) else size.high for size in tensor.shape]
            if INFINITY in highs or max([prod(highs) * tensor.dtype.bits // 8, prod(highs), *highs]) <= _LARGEST_COUNT:
                continue
            asked += 1
            counts = (tensor.numel * max(tensor.dtype.bits // 8, 1), *tensor.shape)
            condition = path.path_condition & any_of(count > _LARGEST_COUNT for count in counts)
            if not session.graph.data_symbols_in(condition) and (point := _large_point(session, condition)) is not None:
                message = f"`{tensor.name}` is too large for a 64-bit count{_at(session, point, condition)}"
                yield Notice("overflow", message, node.name, node.location, "narrow the dims to the sizes that you use")
                return
            if asked >= _MOST_QUESTIONS:
                return
