"""The warnings of a graph."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping
from math import prod

from shapez3.analysis.refuting import fault_of
from shapez3.analysis.replay import at_point, message_of
from shapez3.analysis.study import Study
from shapez3.graph.record import Case, Node
from shapez3.graph.source import Notice
from shapez3.graph.tensor import Shape, Tensor, show_shape
from shapez3.solver.search import GLANCE
from shapez3.symbolic import INFINITY, Truth, any_of, mask_of, negate, same

_MOST_QUESTIONS = 40
_LARGEST_COUNT = 2**63 - 1


def warnings_of(study: Study) -> tuple[Notice, ...]:
    """Each fault once, but for those that the user has accepted."""
    cases, ignored = study.graph.cases, set(study.program.ignored)
    notices = [*study.program.notices, *(notice for case in cases for notice in case.notices)]
    inferred: dict[Hashable, Notice] = {}
    for notice in (*_suspicions(study), *(each for case in cases for each in _stretches(case)), *_overflow(study)):
        inferred.setdefault(fault_of(notice.node, None, notice.code, notice.location), notice)
    notices += inferred.values()
    return tuple(dict.fromkeys(n for n in notices if not {(n.code, None), (n.code, n.node)} & ignored))


def _valid_point(study: Study, condition: Truth) -> Mapping[str, int] | None:
    if study.solver.example(condition, GLANCE).point is None:
        return None
    return study.solver.smallest(condition & negate(study.fails), GLANCE).point


def _large_point(study: Study, condition: Truth) -> Mapping[str, int] | None:
    """Most often the top of the ranges will do, which takes no search."""
    top = {dim.name: dim.low if dim.high is None else dim.high for dim in study.graph.dims}
    is_valid = at_point(study.graph, top)(condition & study.graph.domain & negate(study.fails)) is True
    return top if is_valid else _valid_point(study, condition)


def _suspicions(study: Study) -> Iterator[Notice]:
    suspicions = {
        (each.code, each.guard, each.fails): each for case in study.graph.cases for each in case.suspicions[::-1]
    }
    for suspicion in list(suspicions.values())[::-1][:_MOST_QUESTIONS]:
        condition = suspicion.guard & suspicion.fails
        if not study.graph.unknowns_in(condition) and (point := _valid_point(study, condition)) is not None:
            message, node = message_of(suspicion, at_point(study.graph, point)), suspicion.node
            yield Notice(
                suspicion.code, message + _at(study, point, condition), node.name, node.location, suspicion.hint
            )


def _at(study: Study, point: Mapping[str, int], condition: Truth) -> str:
    mask = mask_of(condition)
    sizes = [f"{name}={point[name]}" for name, size in study.graph.sizes.items() if mask_of(size) & mask]
    return f", at {', '.join(sizes)}" if sizes else ""


def _stretches(case: Case) -> Iterator[Notice]:
    makers = case.makers() if case.stretches else {}
    for node, *shapes in case.stretches:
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


def _overflow(study: Study) -> Iterator[Notice]:
    """The first tensor whose bytes a signed 64-bit integer cannot count, at valid sizes within finite ranges."""
    asked = 0
    for case in study.graph.cases:
        firsts: dict[Hashable, tuple[Node, Tensor]] = {}
        for tensor, node in case.makers().items():
            firsts.setdefault((tensor.dtype, tensor.shape), (node, tensor))
        for node, tensor in firsts.values():
            highs = [size if isinstance(size, int) else size.high for size in tensor.shape]
            if INFINITY in highs or max([prod(highs) * tensor.dtype.bits // 8, prod(highs), *highs]) <= _LARGEST_COUNT:
                continue
            asked += 1
            counts = (tensor.numel * max(tensor.dtype.bits // 8, 1), *tensor.shape)
            condition = case.guard & any_of(count > _LARGEST_COUNT for count in counts)
            if not study.graph.unknowns_in(condition) and (point := _large_point(study, condition)) is not None:
                message = f"`{tensor.name}` is too large for a 64-bit count{_at(study, point, condition)}"
                yield Notice("overflow", message, node.name, node.location, "narrow the dims to the sizes that you use")
                return
            if asked >= _MOST_QUESTIONS:
                return
