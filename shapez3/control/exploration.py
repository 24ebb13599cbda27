"""Merging for code whose branches cannot be seen beforehand, as Python's cannot.

A region is run again for each way through it. What each run records is set aside, and put back once the results are
merged, so the walk goes on along one path however many there were inside.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Generic, TypeVar

from shapez3.control.merge import CannotMergeError, merged_tensor
from shapez3.control.speculation import Checkpoint
from shapez3.symbolic import Truth, all_of, any_of, implies, ite, negate, same
from shapez3.trace.record import Frequency, Node, Path
from shapez3.trace.storage import Write
from shapez3.trace.tensor import Tensor
from shapez3.trace.tracer import branch, limit
from shapez3.trace.walk import DeadPath, Decisions, Route, Unsupported, Walk, current

V = TypeVar("V")
E = TypeVar("E")

MOST_RUNS = 600


class Region(ABC, Generic[V, E]):
    """Code that can be run more than once. `V` is its result, and `E` that with all else that a run changed."""

    @abstractmethod
    def run(self) -> V: ...

    @abstractmethod
    def effects(self, result: V) -> E:
        """What the run that has just ended did."""

    @abstractmethod
    def undo(self, runs: int) -> None:
        """Put back the state from before the region. It has been run so many times by now."""

    @abstractmethod
    def merged(self, condition: Truth, a: E, b: E) -> E:
        """Raises `CannotMergeError` if nothing stands for both."""

    @abstractmethod
    def redo(self, effects: E) -> V: ...


@dataclass(eq=False)
class _Run:
    branches: list[Truth]  # what holds after each fork that it met
    record: Path  # what it added to the path, and the condition of the path at its end
    facts: list[Truth]
    memory: dict[Hashable, Any]
    effects: list[Any]  # one item if it came to the end of the region, else none

    @cached_property
    def condition(self) -> Truth:
        return all_of(self.branches)


def explore(region: Region[V, E]) -> V:
    """Run a region for every way through it. The path forks only between results that cannot be merged."""
    walk = current()
    outer, start, symbols = walk.decisions, Checkpoint(walk), walk.symbol_count
    runs: list[_Run] = []
    pending: list[Route] = [()]
    most_symbols = symbols
    try:
        while pending and len(runs) < MOST_RUNS:
            decisions = walk.decisions = Decisions(pending.pop(0))
            walk.symbol_count, effects = symbols, []
            try:
                result = region.run()
                if not runs and not decisions.others:
                    return result
                effects.append(region.effects(result))
            except (DeadPath, Unsupported) as stop:
                if not runs and not decisions.others:
                    raise
                if isinstance(stop, Unsupported):
                    walk.record_doubt(stop)
            if decisions.followed < len(decisions.route):
                walk.decisions = outer
                start.roll_back()
                raise Unsupported("two runs of this code with the same sizes did not agree")
            walk.decisions, most_symbols = outer, max(most_symbols, walk.symbol_count)
            runs.append(_Run([each for each, _ in decisions.taken], *start.set_aside(), effects))
            pending += decisions.others
            region.undo(len(runs))
    finally:
        walk.decisions = outer
    walk.symbol_count = most_symbols
    return region.redo(_joined(walk, region, runs, is_whole=not pending))


def _joined(walk: Walk, region: Region[V, E], runs: Sequence[_Run], is_whole: bool) -> E:
    obligations = {each.key: each for run in runs for each in run.record.obligations}
    walk.path.obligations += obligations.values()
    if not is_whole:
        reason = f"there are over {MOST_RUNS} ways through this code"
        limit(any_of(run.condition for run in runs), "not-followed", reason, "narrow the dims that it branches on")
    ended = [run for run in runs if run.effects]
    if not ended:
        for run in runs:
            _put_back(walk, [run])
        raise DeadPath
    _learn(walk, runs, ended)
    groups = _groups(region, ended)
    members, effects = next((each for each in groups[:-1] if branch(_either(each[0]))), groups[-1])
    _put_back(walk, members)
    return effects


def _either(runs: Sequence[_Run]) -> Truth:
    return any_of(run.condition for run in runs)


def _learn(walk: Walk, runs: Sequence[_Run], ended: Sequence[_Run]) -> None:
    """The walk goes on only where a run came to the end, and knows there what that run knew."""
    before = walk.path.path_condition
    for run in runs:
        if not run.effects and any(each.reason for each in run.record.obligations):
            walk.narrow(implies(walk.scope, negate(run.condition)))
        elif not run.effects:
            walk.learn(implies(walk.scope, negate(run.condition)))
        elif run.record.path_condition is not before & run.condition:  # it was followed only in part
            walk.narrow(implies(run.condition, run.record.path_condition))
    shared = set(ended[0].facts).intersection(*(run.facts for run in ended[1:]))
    # Under a scope, a run that died says nothing of the sizes outside it.
    is_total = walk.scope is True or len(ended) == len(runs)
    for run in ended:
        for fact in run.facts:
            walk.learn(fact if is_total and fact in shared else implies(run.condition, fact))
    for key, value in ended[0].memory.items():
        if all(run.memory.get(key) is value for run in ended[1:]):
            walk.memory[key] = value


def _groups(region: Region[V, E], runs: Sequence[_Run], depth: int = 0) -> list[tuple[list[_Run], E]]:
    """The runs, merged as far as they can be. They agree on their first `depth` branches.

    The two sides of the last fork are merged first, so that a size speaks only of the conditions that it depends on.
    """
    if len(runs) == 1:
        return [(list(runs), runs[0].effects[0])]
    condition = runs[0].branches[depth]
    sides = [[run for run in runs if (run.branches[depth] is condition) is is_taken] for is_taken in (True, False)]
    if not sides[1]:
        return _groups(region, runs, depth + 1)
    groups, others = [], _groups(region, sides[1], depth + 1)
    for members, effects in _groups(region, sides[0], depth + 1):
        for n, (more, other) in enumerate(others):
            with suppress(CannotMergeError):
                members, effects = [*members, *more], region.merged(condition, effects, other)
                del others[n]
                break
        groups.append((members, effects))
    return groups + others


def _put_back(walk: Walk, runs: Sequence[_Run]) -> None:
    """Add what the runs recorded to the path. Nodes that a run has in common with the first are added once."""
    path, first = walk.path, runs[0].record.nodes
    common = [len(first), *(_common_start(first, run.record.nodes) for run in runs[1:])]
    for place, node in enumerate(first):
        sharing = [run for run, count in zip(runs, common) if place < count]
        if len(sharing) < len(runs):
            _restrict(walk, node, _either(sharing))
    path.nodes += first
    for run, count in zip(runs[1:], common[1:]):
        for kept, twin in zip(first, run.record.nodes[:count]):
            path.twins.update(zip(twin.outputs, kept.outputs))
        for node in run.record.nodes[count:]:
            _restrict(walk, node, run.condition)
        path.nodes += run.record.nodes[count:]
    for run in runs:
        _put_back_writes(path, run, is_alone=len(runs) == 1)
        for hold in run.record.holds:
            hold.place, hold.is_sure = len(path.nodes) - 1, False
        for each in fields(path):
            entries = getattr(run.record, each.name)
            if each.name not in ("nodes", "obligations", "writes") and isinstance(entries, (list, dict)):
                own = getattr(path, each.name)
                own.extend(entries) if isinstance(own, list) else own.update(entries)


def _common_start(a: Sequence[Node], b: Sequence[Node]) -> int:
    count = 0
    for x, y in zip(a, b):
        if (x.name, x.op, x.location, x.frequency.when) != (y.name, y.op, y.location, y.frequency.when):
            break
        if not (same(x.times, y.times) and _are_alike(x.inputs, y.inputs) and _are_alike(x.outputs, y.outputs)):
            break
        count += 1
    return count


def _are_alike(a: Sequence[Tensor], b: Sequence[Tensor]) -> bool:
    return len(a) == len(b) and all(x.dtype is y.dtype and same(x.shape, y.shape) for x, y in zip(a, b))


def _restrict(walk: Walk, node: Node, condition: Truth) -> None:
    times, when, is_sure = node.frequency
    if walk.graph.data_symbols_in(condition):
        node.frequency = Frequency(times * ite(condition, 1, 0), when, False)
    else:
        node.frequency = Frequency(times * ite(condition, 1, 0), when & condition, is_sure)


def _put_back_writes(path: Path, run: _Run, is_alone: bool) -> None:
    """A run's write to a storage that is older than the region holds only where that run is the one."""
    made = {tensor for node in run.record.nodes for tensor in node.outputs}
    for owner, value in {each.owner: each.value for each in run.record.writes}.items():
        if not is_alone and owner not in made:
            old = next((each.value for each in reversed(path.writes) if each.owner is owner), owner)
            value = merged_tensor(run.condition, value, old, exactly=False)
            value.view = None
        path.writes.append(Write(owner, value))
