"""One walk over a spec's nodes, blocks and repeats."""

from __future__ import annotations

from contextlib import suppress
from functools import partial

from shapez3.contract.boundary import check_asserts
from shapez3.contract.document import Assignment, Block
from shapez3.control.liveness import LoopLiveness
from shapez3.dialects.registry import ArgumentError
from shapez3.frontends.spec.linking import DISCARDED, limit_nodes
from shapez3.language import limits
from shapez3.language.arithmetic import Arithmetic, Quotient, Value, describe
from shapez3.language.evaluator import Evaluator, alike
from shapez3.symbolic import Expr, Size, bounds, same
from shapez3.trace.diagnostics import InputError
from shapez3.trace.record import Node
from shapez3.trace.tensor import Tensor
from shapez3.trace.tracer import assuming, blaming, branch, known, publish, repeated, require
from shapez3.trace.walk import Unsupported, current
from shapez3.values.content import any_position

# A block that halves a size, or whose tracked elements fade out, has settled by then if it ever does.
_ROUNDS_TO_SETTLE = 64
_NARROW = "narrow the range of that dim, or pin it with --dim"

State = tuple[Value, ...]  # a block's arguments, in order


class Runner:
    def __init__(self, shared: dict[str, Value]) -> None:
        """`shared` holds what every block sees: the dims and the params."""
        self.shared = shared
        self.arithmetic = Arithmetic(require)
        self.steps = 0
        self.times = 1  # that the loops round here, which follow every round, will still get here

    def evaluator(self, own: dict[str, Value]) -> Evaluator:
        return Evaluator(_Scope(own, self.shared), self.arithmetic, self)

    def run(self, graph: list[Assignment], prefix: str, evaluator: Evaluator) -> None:
        scope = evaluator.scope
        for assignment in graph:
            names, term = assignment.names, assignment.term
            node = evaluator.node = prefix + names[0]
            with blaming(node, "expression", term.location):
                if len(names) == 1:
                    values = (evaluator.value(term),)
                else:
                    values = _unpacked(evaluator.value(term, len(names)), assignment)
                for name, value in zip(names, values):
                    if type(value) is Quotient and not _is_reciprocal(assignment):
                        value = self.arithmetic.size(value)
                    if name != DISCARDED:
                        scope[name] = value
                        for label, tensor in named_tensors(prefix + name, value):
                            if tensor.name == node:
                                tensor.name = label
                            publish(label, tensor)

    def call(self, block: Block, arguments: dict[str, Value], path: str) -> Value:
        self.steps += block.steps
        limit_nodes(self.steps, block.key)
        current().clock.tick()
        evaluator = self.evaluator({block.index: 0, **arguments} if block.index else arguments)
        self.run(block.graph, path + "/", evaluator)
        check_asserts(block.asserts, path + "/", evaluator)
        if block.returns.kind == "name":
            return evaluator.value(block.returns)
        evaluator.node = path + "/returns"
        with blaming(evaluator.node, "expression", block.returns.location):
            return evaluator.value(block.returns)

    def repeat(self, block: Block, rounds: Size, arguments: dict[str, Value], path: str, wanted: int | None) -> Value:
        require(rounds >= 0, "repeat", "the number of rounds is negative: {}", rounds)
        times = self.times
        try:
            return _Loop(self, block, rounds, path, wanted).run(tuple(arguments[name] for name in block.args))
        finally:
            self.times = times


class _Scope(dict[str, Value]):
    """A graph's own names, in front of the shared ones."""

    def __init__(self, own: dict[str, Value], shared: dict[str, Value]) -> None:
        super().__init__(own)
        self.shared = shared

    def __missing__(self, name: str) -> Value:
        return self.shared[name]


class _Loop:
    """A `repeat`. Once a round changes nothing, one more stands for all the rest."""

    def __init__(self, runner: Runner, block: Block, rounds: Size, path: str, wanted: int | None) -> None:
        self.runner, self.block, self.rounds, self.path = runner, block, rounds, path
        # How many results are fed back; None for a single one that is not in a list.
        self.carried = len(block.returns.parts) if block.returns.kind == "list" else wanted
        self.liveness = LoopLiveness()

    def run(self, state: State) -> Value:
        number = changes = uncertain = alike_rounds = 0
        times = self.runner.times
        while (reached := self.rounds > number) is not False:
            if isinstance(self.rounds, int) and self.block.reads_index:
                self.runner.times = times * (self.rounds - number)
            steps = self.runner.steps
            certain = known(reached)
            outcome = assuming(certain or reached, partial(self.round, number, state))
            if outcome is None:
                break
            after, kept = outcome
            alike_rounds += kept
            steady = kept and self.liveness.is_steady(_tensors(state), _tensors(after), alike_rounds)
            if certain:
                state = after
            elif kept:
                state = self.carried_on(state, after)
            elif not branch(reached):
                break
            else:
                state, changes = after, changes + 1
            number, uncertain = number + 1, uncertain + (not certain)
            if steady and not self.block.reads_index:
                state = self.remaining_rounds(number, state)
                break
            if changes > limits.CHANGING_ROUNDS and branch(self.rounds > number):
                raise Unsupported(f"`{self.block.name}` changes its shapes in each of `{self.rounds}` rounds", _NARROW)
            if steady and uncertain >= limits.SAMPLED_ROUNDS and bounds(self.rounds)[1] > limits.UNCERTAIN_ROUNDS:
                state = self.indexed_rounds(number, state)
                break
            if isinstance(self.rounds, int) and number >= (2 if self.block.reads_index else _ROUNDS_TO_SETTLE):
                projected = (self.runner.steps - steps) * (self.rounds - number) * times
                limit_nodes(self.runner.steps + projected, self.block.key)
        return state[0] if self.carried is None and state else state[: self.carried]

    def round(self, number: Size, state: State) -> tuple[State, bool]:
        """The arguments of the next round, and whether they are like this one's."""
        block = self.block
        arguments = dict(zip(block.args, state)) | ({block.index: number} if block.index else {})
        label = number if isinstance(number, int) else block.index
        self.liveness.start_round()
        result = self.runner.call(block, arguments, f"{self.path}[{label}]")
        results = result if isinstance(result, tuple) and not self.carries_one_list(state) else (result,)
        if results is result:
            self.carried = len(results)
        if len(results) > len(state):
            message = f"`{block.name}` has {len(results)} results to feed back, and only {len(state)} arguments"
            raise ArgumentError(message, "a repeated block returns its leading arguments for the next round")
        after = results + state[len(results) :]
        return after, _keeps(state, after)

    def carries_one_list(self, state: State) -> bool:
        return self.block.returns.kind != "list" and bool(state) and isinstance(state[0], tuple)

    def remaining_rounds(self, number: int, state: State) -> State:
        def rest() -> State:
            with repeated(self.rounds - number):
                after = self.round(number, state)[0]
            self.liveness.fold(_tensors(state), _tensors(after), self.rounds > number + 1)
            return after

        reached = self.rounds > number
        after = None if reached is False else assuming(reached, rest)
        if after is None:
            return state
        return after if reached is True else self.carried_on(state, after)

    def carried_on(self, before: State, after: State) -> State:
        """The results of a round that kept its shapes but may not run, less sizes that hold only where it does."""
        chosen = tuple(
            new if isinstance(new, Tensor) and same(old.shape, new.shape) else old for old, new in zip(before, after)
        )
        self.liveness.may_skip(_tensors(before), _tensors(after), _tensors(chosen))
        return chosen

    def indexed_rounds(self, number: int, state: State) -> State:
        """The rest as one round whose index is any of theirs. By induction that is right if it keeps its shapes."""

        def rest() -> tuple[State, bool]:
            (offset,) = any_position((self.rounds - number,))
            first = len(walk.path.nodes)
            with repeated(self.rounds - number):
                outcome = self.round(number + offset, state)
            _forget_varying_costs(walk.path.nodes[first:], offset)
            if outcome[1]:
                self.liveness.fold(_tensors(state), _tensors(outcome[0]), self.rounds > number + 1)
            return outcome

        walk = current()
        mark, path_condition, forks = walk.mark(), walk.path.path_condition, len(walk.forks)
        # What needs a constant, such as an exponent, refuses a symbolic index.
        with suppress(Unsupported, InputError):
            outcome = assuming(self.rounds > number, rest)
            # A case is a set of dims, so one that only some rounds fall in stands for no run.
            if walk.path.path_condition is path_condition and (outcome is None or outcome[1]):
                return state if outcome is None else self.carried_on(state, outcome[0])
        walk.drop_since(mark)
        del walk.forks[forks:]
        walk.path.path_condition = path_condition
        reason = f"what `{self.block.name}` does depends on its index, and only {number} of `{self.rounds}` rounds"
        raise Unsupported(f"{reason} are followed", _NARROW)


def _forget_varying_costs(nodes: list[Node], offset: Size) -> None:
    """A cost that changes from round to round is a sum over them, which one round times their number is not."""
    graph = current().graph
    for node in nodes:
        sizes = [size for tensor in (*node.inputs, *node.outputs) for size in tensor.shape]
        unknowns = graph.data_symbols_in(node.times, node.flops() if node.flops else 0, *sizes)
        if any(each.symbol.expr is offset for each in unknowns):
            if node.op == "param":
                raise Unsupported("the weights depend on the round")
            node.flops, node.moves = None, "unknown"


def _keeps(before: Value, after: Value) -> bool:
    """Whether no round can tell the two values apart."""
    if before is after:
        return True
    if isinstance(before, Tensor) and isinstance(after, Tensor):
        return alike(before, after) and _keeps(before.shape, after.shape)
    if isinstance(before, tuple) and isinstance(after, tuple):
        return len(before) == len(after) and all(map(_keeps, before, after))
    if type(before) in (int, Expr) and type(after) in (int, Expr):
        return known(before == after)
    return type(before) in (float, str) and type(after) is type(before) and before == after


def _tensors(state: State) -> list[Tensor]:
    return [tensor for value in state for _, tensor in named_tensors("", value)]


def _unpacked(value: Value, assignment: Assignment) -> tuple[Value, ...]:
    count = len(assignment.names)
    if not isinstance(value, tuple):
        raise InputError(f"there are {count} names for one value, {describe(value)}", assignment.key.location)
    require(len(value) == count, "pieces", "there are {} values for {} names", len(value), count)
    return value


def _is_reciprocal(assignment: Assignment) -> bool:
    """A node is a tensor or an integer, but `scale: 1 / n` can only be meant as a real number."""
    term = assignment.term
    return term.kind == "binary" and term.value == "/" and term.parts[0].text == "1"


def named_tensors(name: str, value: Value) -> list[tuple[str, Tensor]]:
    """The tensors that a name holds: itself, or `name[0]`, `name[1]` and so on."""
    if isinstance(value, Tensor):
        return [(name, value)]
    items = value if isinstance(value, tuple) else ()
    return [(f"{name}[{at}]", item) for at, item in enumerate(items) if isinstance(item, Tensor)]
