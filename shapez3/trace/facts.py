"""What a walk knows of the dims so far."""

from __future__ import annotations

from typing import Protocol

from shapez3.symbolic import Cond, Truth
from shapez3.symbolic.logic import conjuncts


class Prover(Protocol):
    """Holds a stack of facts, and says what follows from them."""

    def push(self, fact: Cond) -> None: ...

    def pop(self) -> None: ...

    def entails(self, condition: Cond) -> bool:
        """True only with a proof. It may give up, and should do so quickly."""


class History:
    """A number for each sequence of facts that has been seen, and what was answered there.

    The walks over one program share it. A prover may settle a question only when it is asked again, and a walk that
    repeats another must get the same answers, or it would not come to the same fork.
    """

    def __init__(self) -> None:
        self.states: dict[tuple[int, Cond], int] = {}
        self.answers: dict[tuple[int, Cond], bool] = {}


class Facts:
    """A stack of facts. With no prover, only the facts themselves follow."""

    def __init__(self, prover: Prover | None = None, history: History | None = None) -> None:
        self._prover, self._history = prover, history or History()
        self._known: dict[Truth, int] = {}  # each fact, with the state before it
        self.state = 0

    def __contains__(self, condition: Truth) -> bool:
        return condition in self._known

    def __len__(self) -> int:
        return len(self._known)

    def add(self, fact: Truth) -> None:
        states = self._history.states
        for part in (fact, *conjuncts(fact)):
            if isinstance(part, Cond) and part not in self._known:
                self._known[part] = self.state
                self.state = states.setdefault((self.state, part), len(states) + 1)
                if self._prover and part.op != "and":
                    self._prover.push(part)

    def keep(self, count: int) -> list[Truth]:
        """Forget all but the first so many. Gives those that are forgotten, oldest first."""
        forgotten = []
        while len(self._known) > count:
            fact, self.state = self._known.popitem()
            forgotten.append(fact)
            if self._prover and isinstance(fact, Cond) and fact.op != "and":
                self._prover.pop()
        return forgotten[::-1]

    def entail(self, claim: Truth) -> bool:
        if isinstance(claim, bool) or claim in self._known:
            return claim is not False
        answers, key = self._history.answers, (self.state, claim)
        if key not in answers:
            answers[key] = self._prover is not None and self._prover.entails(claim)
        return answers[key]
