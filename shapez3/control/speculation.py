"""Work on a guess, which is taken back unless it is kept."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import fields, replace
from typing import Any

from shapez3.symbolic import Truth
from shapez3.trace.record import Path
from shapez3.trace.walk import DeadPath, Walk, current


class Checkpoint:
    """How far a walk has got."""

    def __init__(self, walk: Walk) -> None:
        self._walk, self.is_kept = walk, False
        # The path's lists and tables are found by looking, so that none which is added later can be missed.
        held = {each.name: getattr(walk.path, each.name) for each in fields(walk.path)}
        self._records = {name: (each, len(each)) for name, each in held.items() if isinstance(each, (list, dict))}
        self._memory, self._settled = (walk.memory, len(walk.memory)), (walk.settled, len(walk.settled))
        self._condition, self._facts = walk.path.path_condition, len(walk.facts)
        self._taken, self._others = len(walk.decisions.taken), len(walk.decisions.others)

    def keep(self) -> None:
        self.is_kept = True

    def roll_back(self) -> None:
        """Drop all that was recorded, learnt and decided since."""
        self.set_aside()

    def set_aside(self) -> tuple[Path, list[Truth], dict[Hashable, Any]]:
        """Roll back, and give what was dropped: the record, the facts and the memory."""
        walk, decisions = self._walk, self._walk.decisions
        record = replace(walk.path, **{name: _cut(*each) for name, each in self._records.items()})
        memory, facts = _cut(*self._memory), walk.facts.keep(self._facts)
        _cut(*self._settled)
        walk.path.path_condition = self._condition
        del decisions.others[self._others :]
        # A turn on the walk's route stays, with the decisions that led to it, as other walks cover the other side.
        while len(decisions.taken) > self._taken and not decisions.taken[-1][1]:
            decisions.taken.pop()
        for condition, _ in decisions.taken[self._taken :]:
            walk.narrow(condition)
        return record, facts, memory


def _cut(entries: list[Any] | dict[Any, Any], length: int) -> Any:
    """Remove and give all but the first so many."""
    if isinstance(entries, dict):
        return dict(reversed([entries.popitem() for _ in range(len(entries) - length)]))
    rest = entries[length:]
    del entries[length:]
    return rest


@contextmanager
def speculate() -> Iterator[Checkpoint]:
    """What is recorded, learnt and decided inside is dropped at the end, unless `keep` was called or the path dies."""
    checkpoint = Checkpoint(current())
    try:
        yield checkpoint
    except DeadPath:
        checkpoint.keep()  # the record says why no run goes on
        raise
    finally:
        if not checkpoint.is_kept:
            checkpoint.roll_back()
