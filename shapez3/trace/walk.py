"""Walks over a program: the state of one, and the loop that makes one for each case."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import fields
from typing import Any, Protocol

from shapez3.symbolic import INFINITY, Atom, Cond, Expr, Pool, Size, Truth, implies, negate, substitute
from shapez3.symbolic.closed_forms import refit
from shapez3.symbolic.evaluation import parts
from shapez3.symbolic.logic import conjuncts
from shapez3.symbolic.terms import TooComplexError
from shapez3.trace.clock import Clock
from shapez3.trace.diagnostics import InputError
from shapez3.trace.program import Program, Runtime
from shapez3.trace.record import Graph, Node, Obligation, Path

MOST_PATHS = 256
_HEAVIEST_TO_SETTLE = 400


class DeadPath(BaseException):
    """No run gets past this point."""


class Unsupported(BaseException):
    """The rest of this case cannot be followed: the verdict is not `proved`."""

    def __init__(self, reason: str, hint: str | None = None) -> None:
        super().__init__(reason)
        self.reason, self.hint = reason, hint


class Knowledge(Protocol):
    """Facts about the dims, and what follows from them."""

    def add(self, fact: Cond) -> None: ...

    def entails(self, condition: Cond) -> bool:
        """True only with a proof. It may give up, and should do so quickly."""


_WALK: ContextVar[Walk] = ContextVar("walk")
current = _WALK.get


class Walk:
    """One pass over a program. A later case repeats an earlier one's `tape` of answers, with the last one changed."""

    def __init__(self, graph: Graph, knowledge: Knowledge, clock: Clock, tape: list[tuple[Cond, bool]]) -> None:
        self.graph, self.clock = graph, clock
        self.path = Path()
        self.node = Node("", "")
        self.scope: Truth = True
        self.times: Size = 1
        self.promotion = "torch"
        self.runtime: Runtime = "onnxruntime"
        self.facts: set[Truth] = set()
        self.symbol_count = 0
        self.births: dict[Atom, int] = {}  # the `unknown_count` at which each unknown was made
        self.shared_symbols: dict[Hashable, Size] = {}
        self.memory: dict[Hashable, Any] = {}  # unknowns and elements, so that each is made once
        self.forks: list[list[tuple[Cond, bool]]] = []
        self._knowledge, self._tape, self._played = knowledge, tape, 0
        self._settled: dict[Expr | Atom, Size] = {}

    @property
    def path_condition(self) -> Truth:
        return self.path.path_condition & self.scope

    def record(self, obligation: Obligation) -> None:
        self.path.obligations.append(obligation)
        if self._played >= len(self._tape):
            self.graph.obligations.append(obligation)

    def mark(self) -> tuple[int, ...]:
        """How far the record has got, for work that rests on a guess and may be dropped."""
        return tuple(map(len, self._records))

    @property
    def _records(self) -> list[list[Any] | dict[Any, Any]]:
        """Every list and table of the case, so that one which is added to it later is taken back too."""
        held = (getattr(self.path, each.name) for each in fields(self.path) if each.name != "obligations")
        return [
            self.graph.obligations,
            self.path.obligations,
            *(each for each in held if isinstance(each, (list, dict))),
        ]

    def drop_since(self, mark: tuple[int, ...]) -> None:
        for entries, length in zip(self._records, mark):
            while len(entries) > length:
                entries.popitem() if isinstance(entries, dict) else entries.pop()

    def keep_since(self, mark: tuple[int, ...]) -> None:
        """The walk that this one forked from may have dropped what they had in common."""
        if self._played >= len(self._tape):
            self.graph.obligations[mark[0] :] = self.path.obligations[mark[1] :]

    def learn(self, fact: Truth) -> None:
        for part in (fact, *conjuncts(fact)):
            if isinstance(part, Cond) and part not in self.facts:
                self.facts.add(part)
                if part.op != "and":
                    self._knowledge.add(part)

    def narrow(self, condition: Truth) -> None:
        self.path.path_condition &= condition
        self.learn(condition)

    def knows(self, condition: Truth) -> bool:
        if condition is True or condition in self.facts:
            return True
        claim = implies(self.scope, condition)
        if isinstance(claim, bool):
            return claim
        return claim in self.facts or self._answer(claim, lambda: self._knowledge.entails(claim))

    def branch(self, condition: Cond) -> bool:
        if self.knows(condition):
            return True
        if self.knows(negate(condition)):
            return False

        def fork() -> bool:
            self.forks.append([*self._tape, (condition, False)])
            return True

        taken = self._answer(condition, fork)
        self.narrow(condition if taken else negate(condition))
        return taken

    def _answer(self, question: Cond, ask: Callable[[], bool]) -> bool:
        if self._played == len(self._tape):
            self._tape.append((question, ask()))
        asked, answer = self._tape[self._played]
        if asked is not question:
            raise Unsupported("two walks over the graph did not agree", "pin the dims that decide ranks with --dim")
        self._played += 1
        return answer

    @contextmanager
    def scoped(self, condition: Truth) -> Iterator[None]:
        """What is worked out inside may rest on the condition, so it is forgotten afterwards."""
        outer = self.scope, self._settled, self.memory
        self.scope, self._settled, self.memory = self.scope & condition, {}, dict(self.memory)
        try:
            yield
        finally:
            self.scope, self._settled, self.memory = outer

    def settle(self, size: Size) -> Size:
        if isinstance(size, int):
            return size
        result = self._settled.get(size)
        if result is None:
            result = size
            if size.piecewise and size.weight <= _HEAVIEST_TO_SETTLE:
                result = self._decide_choices(size)
            result = self._settled[size] = refit(result)
        return result

    def _decide_choices(self, size: Size) -> Size:
        """Replace each min, max and ite that always takes one side with that side, from the inside out."""
        while True:
            for term in parts((size,)):
                if isinstance(term, Atom) and term.op in ("min", "max", "ite"):
                    if term not in self._settled:
                        self._settled[term] = self._side_taken(term)
                    if self._settled[term] is not term.expr:
                        size = substitute(size, {term: self._settled[term]})
                        break
            else:
                return size

    def _side_taken(self, choice: Atom) -> Size:
        a, b = choice.args[-2:]
        first = choice.args[0] if choice.op == "ite" else a <= b if choice.op == "min" else a >= b
        if self.knows(first | (a == b)):
            return a  # type: ignore[no-any-return]
        return b if self.knows(negate(first) | (a == b)) else choice.expr

    def run(self, work: Callable[[], None]) -> None:
        token = _WALK.set(self)
        try:
            work()
            self.path.complete = True
        except DeadPath:
            pass
        except Unsupported as stop:
            self.give_up(stop.reason, stop.hint)
        except TooComplexError as error:
            raise InputError(str(error), self._last_node.location, "pin some dims with --dim") from None
        finally:
            _WALK.reset(token)

    @property
    def _last_node(self) -> Node:
        return self.path.nodes[-1] if self.path.nodes else self.node

    def give_up(self, reason: str, hint: str | None) -> None:
        self._played, self.path.given_up = len(self._tape), True
        node = self._last_node
        self.record(
            Obligation(node, "not-followed", self.path.path_condition, False, False, "{}", (reason,), reason, hint)
        )


def empty_graph(program: Program, at: Mapping[str, int] | None = None, pool: Pool | None = None) -> Graph:
    """A graph with the program's dims as symbols, but for those that `at` gives values."""
    pool, at = pool or Pool(), at or {}
    sizes = {
        dim.name: at[dim.name]
        if dim.name in at
        else pool.symbol(dim.name, dim.low, INFINITY if dim.high is None else dim.high)
        for dim in program.dims
    }
    return Graph(pool, program.dims, sizes)


class _Ignorance:
    def add(self, fact: Cond) -> None:
        pass

    def entails(self, condition: Cond) -> bool:
        return False


def read_assumptions(program: Program, graph: Graph) -> None:
    """Fill in the graph's assumptions. No obligation may simplify them, so they get a walk of their own."""

    def read() -> None:
        graph.assumptions = program.assumptions(graph.sizes)

    walk = Walk(Graph(graph.pool, graph.dims, graph.sizes), _Ignorance(), Clock(), [])
    walk.run(read)
    if not walk.path.complete or walk.forks:
        location = walk.path.obligations[-1].node.location if walk.path.obligations else None
        raise InputError("an assumption cannot be worked out", location, "look for a division that never succeeds")


def trace(program: Program, graph: Graph, knowledge: Callable[[], Knowledge], clock: Clock) -> None:
    """Walk the program once for each case, into a graph that has its assumptions."""
    pending: list[list[tuple[Cond, bool]]] = [[]]
    shared_symbols: dict[Hashable, Size] = {}
    while pending:
        walk = Walk(graph, knowledge(), clock, pending.pop())
        walk.shared_symbols = shared_symbols
        graph.paths.append(walk.path)
        if len(graph.paths) > MOST_PATHS:
            walk.give_up(f"ranks or branches split it into over {MOST_PATHS} cases", "pin some dims with --dim")
            return
        walk.learn(graph.domain)
        walk.run(lambda: program.run(graph.sizes))
        pending += walk.forks
