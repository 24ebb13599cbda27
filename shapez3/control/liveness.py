"""Which tensors stay in memory from round to round of a loop, where not every round is followed or sure to run."""

from __future__ import annotations

from collections.abc import Sequence

from shapez3.symbolic import Truth, same
from shapez3.trace.costs import bytes_of
from shapez3.trace.tensor import Tensor
from shapez3.trace.tracer import hold, stands_for
from shapez3.trace.walk import current

Tensors = Sequence[Tensor]  # those among a round's arguments, or the next round's, place for place


class LoopLiveness:
    """Follows one loop. Only the peak of memory depends on it."""

    def __init__(self) -> None:
        self._nodes = current().path.nodes
        self._loop_start = self._round_start = len(self._nodes)

    def start_round(self) -> None:
        self._round_start = len(self._nodes)

    def is_steady(self, before: Tensors, after: Tensors, rounds: int) -> bool:
        """After so many rounds that kept their shapes, whether the next holds as much as each later one.

        A tensor that a round passes on from one argument to another takes more rounds to leave.
        """
        made = self._made_since(self._round_start)
        changed = [new for old, new in zip(before, after) if new is not old]
        return all(new.owner in made for new in changed) or rounds >= len(after)

    def fold(self, before: Tensors, after: Tensors, goes_on: Truth) -> None:
        """The round stands for others, and where `goes_on` another reads what it leaves."""
        read = {tensor for node in self._nodes[self._round_start :] for tensor in node.inputs}
        hold([new for old, new in zip(before, after) if old in read], goes_on)
        # Whether one that the block does not read is kept for long depends on the number of rounds.
        unread = [new for old, new in zip(before, after) if old not in read and new is not old]
        hold(unread, goes_on, surely=False)
        made = self._made_since(self._loop_start)
        turning = [
            (old, new) for old, new in zip(before, after) if new.owner is not old.owner and new.owner not in made
        ]
        for _, new in turning if goes_on is not False else ():
            for old, _ in turning:
                stands_for(new, old)

    def may_skip(self, before: Tensors, after: Tensors, chosen: Tensors) -> None:
        """The round may not run, so each tensor that is `chosen` stands for the one before it and the one after."""
        made = self._made_since(self._round_start)
        for old, new, tensor in zip(before, after, chosen):
            owner = new.owner
            if tensor is not new:
                stands_for(tensor, new)
            elif owner in made and same(bytes_of(owner), bytes_of(old.owner)):
                made.remove(owner)  # it takes the room of the old one, and of no other
            elif new is not old:
                stands_for(tensor, old)

    def _made_since(self, start: int) -> set[Tensor]:
        return {tensor for node in self._nodes[start:] if node.op != "param" for tensor in node.outputs}
