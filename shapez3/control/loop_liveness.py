"""Which tensors stay in memory from round to round of a loop, where not every round is followed or sure to run."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from shapez3.symbolic import Truth, same
from shapez3.trace.liveness import bytes_of
from shapez3.trace.tensor import Tensor
from shapez3.trace.tracer import hold, run_node, stands_for
from shapez3.trace.walk import current

State = Sequence[Any]  # what a loop carries: tensors, tuples of them, and values that take no memory


def _tensors(state: State) -> list[Tensor]:
    nested = (_tensors(each) if isinstance(each, tuple) else [each] for each in state)
    return [tensor for part in nested for tensor in part if isinstance(tensor, Tensor)]


def _pairs(before: State, after: State) -> list[tuple[Tensor, Tensor]]:
    return list(zip(_tensors(before), _tensors(after)))


class LoopLiveness:
    """Follows one loop. Only the peak of memory depends on it."""

    def __init__(self) -> None:
        self._nodes = current().path.nodes
        self._loop_start = self._round_start = len(self._nodes)

    def start_round(self) -> None:
        self._round_start = len(self._nodes)

    def is_steady(self, before: State, after: State, rounds: int) -> bool:
        """After so many rounds that kept their shapes, whether the next holds as much as each later one.

        A tensor that a round passes on from one argument to another takes more rounds to leave.
        """
        made = self._made_since(self._round_start)
        changed = [new for old, new in _pairs(before, after) if new is not old]
        return all(new.owner in made for new in changed) or rounds >= len(_tensors(after))

    def fold(self, before: State, after: State, goes_on: Truth) -> None:
        """The round stands for others, and where `goes_on` another reads what it leaves."""
        read = {tensor for node in self._nodes[self._round_start :] for tensor in node.inputs}
        hold([new for old, new in _pairs(before, after) if old in read], goes_on)
        # Whether one that the block does not read is kept for long depends on the number of rounds.
        unread = [new for old, new in _pairs(before, after) if old not in read and new is not old]
        hold(unread, goes_on, surely=False)
        made = self._made_since(self._loop_start)
        turning = [
            (old, new) for old, new in _pairs(before, after) if new.owner is not old.owner and new.owner not in made
        ]
        for _, new in turning if goes_on is not False else ():
            for old, _ in turning:
                stands_for(new, old)

    def may_skip(self, before: State, after: State, chosen: State) -> None:
        """The round may not run, so each tensor that is `chosen` stands for the one before it and the one after."""
        made = self._made_since(self._round_start)
        for old, new, tensor in zip(*map(_tensors, (before, after, chosen))):
            owner = new.owner
            if tensor is not new:
                stands_for(tensor, new)
            elif owner in made and same(bytes_of(owner), bytes_of(old.owner)):
                made.remove(owner)  # it takes the room of the old one, and of no other
            elif new is not old:
                stands_for(tensor, old)

    def hold_state(self, state: State) -> None:
        """The rounds that were walked leave this for the next."""
        hold(_tensors(state), surely=False)

    def allocated(self, guessed: State, walked: State) -> State:
        """A guessed state, whose new tensors are recorded as the results of a node, so that they take memory."""

        def allocate(value: Any, old: Any) -> Any:
            if isinstance(value, tuple):
                return tuple(map(allocate, value, old))
            if value is old or not isinstance(value, Tensor):
                return value
            node = run_node(value.name, "carry", current().node.location, (), lambda: [value], "none")
            node.flops = int
            return node.outputs[0]

        return list(map(allocate, guessed, walked))

    def _made_since(self, start: int) -> set[Tensor]:
        return {tensor for node in self._nodes[start:] if node.op != "param" for tensor in node.outputs}
