"""Work on a guess, which is taken back unless it is kept."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from typing import Any

from shapez3.trace.walk import DeadPath, Walk, current


class Checkpoint:
    """How far a walk has got."""

    def __init__(self, walk: Walk) -> None:
        self._walk, self.is_kept = walk, False
        # The path's lists and tables are found by looking, so that none which is added later can be missed.
        held = [getattr(walk.path, each.name) for each in fields(walk.path)]
        records = [*(each for each in held if isinstance(each, (list, dict))), walk.memory, walk.settled]
        self._lengths: list[tuple[list[Any] | dict[Any, Any], int]] = [(each, len(each)) for each in records]
        self._condition, self._facts = walk.path.path_condition, len(walk.facts)
        self._taken, self._others = len(walk.decisions.taken), len(walk.decisions.others)

    def keep(self) -> None:
        self.is_kept = True

    def roll_back(self) -> None:
        """Drop all that was recorded, learnt and decided since."""
        walk, decisions = self._walk, self._walk.decisions
        for entries, length in self._lengths:
            while len(entries) > length:
                entries.popitem() if isinstance(entries, dict) else entries.pop()
        walk.facts.keep(self._facts)
        walk.path.path_condition = self._condition
        del decisions.others[self._others :]
        # A turn on the walk's route stays, with the decisions that led to it, as other walks cover the other side.
        while len(decisions.taken) > self._taken and not decisions.taken[-1][1]:
            decisions.taken.pop()
        for condition, _ in decisions.taken[self._taken :]:
            walk.narrow(condition)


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
