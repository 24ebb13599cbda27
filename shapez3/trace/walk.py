"""Walks over a program: the state of one, and the loop that makes one for each path."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias, TypeVar

from shapez3.symbolic import INFINITY, Atom, Cond, Expr, Pool, Size, Truth, implies, negate, substitute
from shapez3.symbolic.closed_forms import refit
from shapez3.symbolic.evaluation import parts
from shapez3.symbolic.terms import TooComplexError
from shapez3.trace.clock import Clock
from shapez3.trace.diagnostics import InputError
from shapez3.trace.facts import Facts, History, Prover
from shapez3.trace.program import Program, Runtime
from shapez3.trace.record import Frequency, Graph, Node, Obligation, Path

MOST_PATHS = 256
_HEAVIEST_TO_SETTLE = 400
Result = TypeVar("Result")


class DeadPath(BaseException):
    """No run gets past this point."""


class Unsupported(BaseException):
    """The rest of this path cannot be followed: the verdict is not `proved`."""

    def __init__(self, reason: str, hint: str | None = None, node: Node | None = None) -> None:
        """Unless a node is given, the last that ran is blamed."""
        super().__init__(reason)
        self.reason, self.hint, self.node = reason, hint, node


class Retrace(BaseException):
    """A front end has found a better way to follow its program, and the trace is to start again."""


class Fork(NamedTuple):
    """A place where a condition can go either way, named by the facts that were known there."""

    facts: int
    condition: Cond


Route: TypeAlias = tuple[Fork, ...]  # the forks at which a walk takes the false side; at any other it takes the true


@dataclass(slots=True)
class Decisions:
    """The branches that one walk takes."""

    route: Route = ()
    followed: int = 0  # how many forks of the route have been met
    taken: list[tuple[Truth, bool]] = field(default_factory=list)  # what holds after each fork, and if the route had it
    others: list[Route] = field(default_factory=list)  # the routes that branch off after the last of its own forks
    on_fork: Callable[[], object] = bool

    def decide(self, fork: Fork) -> bool:
        self.on_fork()
        is_on_route = self.followed < len(self.route)
        turns = is_on_route and self.route[self.followed] == fork
        self.followed += turns
        if not is_on_route:
            self.others.append((*self.route, fork))
        self.taken.append((negate(fork.condition) if turns else fork.condition, turns))
        return not turns


_WALK: ContextVar[Walk] = ContextVar("walk")
current = _WALK.get


class Walk:
    """One pass over a program, along one route."""

    def __init__(self, graph: Graph, facts: Facts, clock: Clock, route: Route = ()) -> None:
        self.graph, self.facts, self.clock = graph, facts, clock
        self.path, self.decisions = Path(), Decisions(route)
        self.node = Node("", "")
        self.scope: Truth = True  # of the branch or the round that is being walked; it narrows the path for a while
        self.frequency = Frequency()
        self.promotion = "torch"
        self.runtime: Runtime = "onnxruntime"
        self.symbol_count = 0
        self.births: dict[Atom, int] = {}  # the `symbol_count` at which each data symbol was made
        self.shared_symbols: dict[Hashable, Size] = {}
        self.memory: dict[Hashable, Any] = {}  # data symbols and elements, so that each is made once
        self.settled: dict[Expr | Atom, Size] = {}

    @property
    def path_condition(self) -> Truth:
        return self.path.path_condition & self.scope

    def record(self, obligation: Obligation) -> None:
        self.path.obligations.append(obligation)

    def learn(self, fact: Truth) -> None:
        self.facts.add(fact)

    def narrow(self, condition: Truth) -> None:
        self.path.path_condition &= condition
        self.facts.add(condition)

    def knows(self, condition: Truth) -> bool:
        return condition is True or condition in self.facts or self.facts.entail(implies(self.scope, condition))

    def branch(self, condition: Cond) -> bool:
        if self.knows(condition):
            return True
        if self.knows(negate(condition)):
            return False
        taken = self.decisions.decide(Fork(self.facts.state, condition))
        self.narrow(condition if taken else negate(condition))
        return taken

    @contextmanager
    def scoped(self, condition: Truth) -> Iterator[None]:
        """What is worked out inside may rest on the condition, so it is forgotten afterwards."""
        outer = self.scope, self.settled, self.memory
        self.scope, self.settled, self.memory = self.scope & condition, {}, dict(self.memory)
        try:
            yield
        finally:
            self.scope, self.settled, self.memory = outer

    def settle(self, size: Size) -> Size:
        if isinstance(size, int):
            return size
        result = self.settled.get(size)
        if result is None:
            result = size
            if size.piecewise and size.weight <= _HEAVIEST_TO_SETTLE:
                result = self._decide_choices(size)
            result = self.settled[size] = refit(result)
        return result

    def _decide_choices(self, size: Size) -> Size:
        """Replace each min, max and ite that always takes one side with that side, from the inside out."""
        while True:
            for term in parts((size,)):
                if isinstance(term, Atom) and term.op in ("min", "max", "ite"):
                    if term not in self.settled:
                        self.settled[term] = self._side_taken(term)
                    if self.settled[term] is not term.expr:
                        size = substitute(size, {term: self.settled[term]})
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
            if not any(each.holds is False or each.fails is True for each in self.path.obligations):
                hint = "this is a fault in shapez3: please report it"
                self.give_up(Unsupported("the walk stopped for no recorded reason", hint))
        except Unsupported as stop:
            self.give_up(stop)
        except TooComplexError as error:
            raise InputError(str(error), self._last_node.location, "pin some dims with --dim") from None
        finally:
            _WALK.reset(token)
        if self.decisions.followed < len(self.decisions.route):
            self.path.path_condition, self.path.complete = True, False  # the sizes that it was meant for are not known
            self.give_up(Unsupported("two walks over the graph did not agree", "pin the dims that decide ranks"))

    @property
    def _last_node(self) -> Node:
        return self.path.nodes[-1] if self.path.nodes else self.node

    def give_up(self, stop: Unsupported) -> None:
        self.path.given_up = True
        self.record_doubt(stop)

    def record_doubt(self, stop: Unsupported) -> None:
        node, reason = stop.node or self._last_node, stop.reason
        self.record(
            Obligation(node, "not-followed", self.path_condition, False, False, "{}", (reason,), reason, stop.hint)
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


def read_assumptions(program: Program, graph: Graph) -> None:
    """Fill in the graph's assumptions. No obligation may simplify them, so they get a walk of their own."""

    def read() -> None:
        graph.assumptions = program.assumptions(graph.sizes)

    walk = Walk(Graph(graph.pool, graph.dims, graph.sizes), Facts(), Clock())
    walk.run(read)
    if not walk.path.complete or walk.decisions.taken:
        location = walk.path.obligations[-1].node.location if walk.path.obligations else None
        raise InputError("an assumption cannot be worked out", location, "look for a division that never succeeds")


def aside(graph: Graph, work: Callable[[], Result]) -> Result | None:
    """Work something out from the graph's dims, in a walk whose record is dropped. None if that forks or stops."""
    results: list[Result] = []
    walk = Walk(Graph(graph.pool, graph.dims, graph.sizes), Facts(), Clock())
    walk.run(lambda: results.append(work()))
    return results[0] if results and not walk.decisions.taken else None


def trace(program: Program, graph: Graph, prover: Callable[[], Prover], clock: Clock) -> None:
    """Walk the program once for each path, into a graph that has its assumptions."""
    while True:
        with suppress(Retrace):
            return _trace(program, graph, prover, clock)
        # The data symbols stay: a name that was given again would be an old term, and so older than its own bounds.
        graph.paths, graph.obligations = [], []


def _trace(program: Program, graph: Graph, prover: Callable[[], Prover], clock: Clock) -> None:
    pending: list[Route] = [()]
    shared_symbols: dict[Hashable, Size] = {}
    history = History()
    recorded: set[Hashable] = set()
    while pending:
        walk = Walk(graph, Facts(prover(), history), clock, pending.pop())
        walk.shared_symbols = shared_symbols
        graph.paths.append(walk.path)
        if len(graph.paths) > MOST_PATHS:
            walk.give_up(
                Unsupported(f"ranks or branches split it into over {MOST_PATHS} paths", "pin some dims with --dim")
            )
            pending.clear()
        else:
            walk.learn(graph.domain)
            walk.run(lambda: program.run(graph.sizes))
            pending += walk.decisions.others
        # Up to where it forks, a path repeats the obligations of an earlier one.
        graph.obligations += [each for each in walk.path.obligations if each.key not in recorded]
        recorded.update(each.key for each in (walk.path.obligations if pending else ()))
