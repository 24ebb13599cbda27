"""One walk over a spec's nodes, blocks and repeats."""

from __future__ import annotations

from collections.abc import Sequence

from shapez3.contract.boundary import check_asserts
from shapez3.contract.names import nearest, with_identifiers
from shapez3.control.induction import Loop, Round
from shapez3.control.loops import run_loop
from shapez3.dialects.registry import ArgumentError
from shapez3.frontends.spec.linking import DISCARDED, limit_nodes
from shapez3.language import limits
from shapez3.language.arithmetic import Arithmetic, Quotient, Value, describe
from shapez3.language.blocks import Assignment, Block, Outputs, Stage, group_of
from shapez3.language.evaluator import Evaluator
from shapez3.symbolic import Expr, Size, bounds, same
from shapez3.trace.diagnostics import InputError, Location
from shapez3.trace.storage import Alias
from shapez3.trace.tensor import Tensor
from shapez3.trace.tracer import blaming, name_round, publish, require
from shapez3.trace.walk import current

# A block that halves a size, or whose tracked elements fade out, has settled by then if it ever does.
_ROUNDS_TO_SETTLE = 64

State = tuple[Value, ...]  # a block's arguments, in order


class Runner:
    def __init__(self, shared: dict[str, Value]) -> None:
        """`shared` holds what every block sees: the dims and the params."""
        self.shared = shared
        self.arithmetic = Arithmetic(require)
        self.steps = self.stage_calls = 0
        self._results: dict[int, tuple[Value, Outputs]] = {}  # what each stage gave, by its id, with the names in it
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

    def call_stage(self, stage: Stage, arguments: dict[str, Value], path: str, place: Location) -> Value:
        """Its output, or a list if it has several."""
        self.stage_calls += 1
        dims = {name: value for name, value in self.shared.items() if not isinstance(value, Tensor)}
        outputs = stage.call(arguments, dims, path, place)
        tensors = tuple(outputs.values())
        return self._named(tensors[0] if len(tensors) == 1 else tensors, outputs)

    def output(self, results: Value, name: str) -> Value:
        """One of a stage's outputs, or a group of them."""
        if id(results) not in self._results:
            raise ArgumentError(f"{describe(results)} has no `{name}`", "only what a stage gives has named outputs")
        outputs = self._results[id(results)][1]
        outputs = {**outputs} if name == "output" else {key.removeprefix("output."): outputs[key] for key in outputs}
        spellings = with_identifiers(outputs)
        if name in spellings:
            return outputs[spellings[name]]
        if members := {each[len(name) + 1 :]: outputs[each] for each in group_of(name, outputs)}:
            return self._named(tuple(members.values()), members)
        words = [each for each in spellings if each.isidentifier()]
        raise ArgumentError(f"the stage has no output `{name}`", nearest(name, words, "output"))

    def _named(self, results: Value, outputs: Outputs) -> Value:
        self._results[id(results)] = results, outputs
        return results

    def repeat(self, block: Block, rounds: Size, arguments: dict[str, Value], path: str, wanted: int | None) -> Value:
        require(rounds >= 0, "repeat", "the number of rounds is negative: {}", rounds)
        times = self.times
        try:
            return _Repeat(self, block, rounds, path, wanted).run(tuple(arguments[name] for name in block.args))
        finally:
            self.times = times


class _Scope(dict[str, Value]):
    """A graph's own names, in front of the shared ones."""

    def __init__(self, own: dict[str, Value], shared: dict[str, Value]) -> None:
        super().__init__(own)
        self.shared = shared

    def __missing__(self, name: str) -> Value:
        return self.shared[name]


class _Repeat(Loop):
    """A `repeat`. Its state is the block's arguments, in order."""

    def __init__(self, runner: Runner, block: Block, rounds: Size, path: str, wanted: int | None) -> None:
        super().__init__(rounds, shares_state=True, reads_number=block.reads_index)
        self.runner, self.block, self.path = runner, block, path
        # How many results are fed back; None for a single one that is not in a list.
        self.carried = len(block.returns.parts) if block.returns.kind == "list" else wanted
        self._outer_times, self._steps_of_a_round, self._walked = runner.times, 0, 0
        self._grows = self._calls_stage = False

    def run(self, state: State) -> Value:
        final = tuple(run_loop(self, state))
        return final[0] if self.carried is None and final else final[: self.carried]

    def step(self, number: Size, state: Sequence[Value]) -> Round:
        block, runner = self.block, self.runner
        if isinstance(self.most, int) and block.reads_index:
            runner.times = self._outer_times * (self.most - self._walked)
        arguments = dict(zip(block.args, state)) | ({block.index: number} if block.index else {})
        label = number if isinstance(number, int) else block.index or self._walked
        steps, stage_calls = runner.steps, runner.stage_calls
        if self._calls_stage and not isinstance(number, int):
            name_round(self.path, str(label), number)
        result = runner.call(block, arguments, f"{self.path}[{label}]")
        self._steps_of_a_round, self._calls_stage = runner.steps - steps, runner.stage_calls > stage_calls
        carries_one_list = block.returns.kind != "list" and bool(state) and isinstance(state[0], tuple)
        results = result if isinstance(result, tuple) and not carries_one_list else (result,)
        if results is result:
            self.carried = len(results)
        if len(results) > len(state):
            message = f"`{block.name}` has {len(results)} results to feed back, and only {len(state)} arguments"
            raise ArgumentError(message, "a repeated block returns its leading arguments for the next round")
        results = tuple(map(_carried, state, results))
        self._grows = _changes_only_sizes(tuple(state[: len(results)]), results)
        return Round(True, (*results, *state[len(results) :]), ())

    def wants_induction(self, walked: int, is_steady: bool) -> bool:
        """Rounds that are few are all walked, as each then has its own names and exact costs."""
        self._walked, (least, most) = walked, bounds(self.most)
        if self._calls_stage and (is_steady or self._grows):
            return True  # a round is a whole model
        if not is_steady:
            # An invariant forgets elements, so rounds that change those are walked as far as they can be.
            is_long = least < most and most > limits.CHANGING_ROUNDS
            return is_long and (self._grows or walked > least + limits.CHANGING_ROUNDS)
        if not self.block.reads_index:
            return True
        return most > limits.UNCERTAIN_ROUNDS and walked == least + limits.SAMPLED_ROUNDS

    def reason_to_stop(self, walked: int, forks: int) -> str | None:
        block, rounds = self.block, self.most
        self._walked = walked
        if isinstance(rounds, int) and walked >= (2 if block.reads_index else _ROUNDS_TO_SETTLE):
            projected = self._steps_of_a_round * (rounds - walked) * self._outer_times
            limit_nodes(self.runner.steps + projected, block.key)
        if forks > limits.CHANGING_ROUNDS:
            return f"`{block.name}` changes its shapes by no fixed step, so only {walked} rounds are followed"
        least, most = bounds(rounds)
        if least < most and most > limits.UNCERTAIN_ROUNDS and walked > least + limits.SAMPLED_ROUNDS + forks:
            return f"what `{block.name}` does depends on its index, and only {walked} of `{rounds}` rounds are followed"
        return None


def _carried(before: Value, after: Value) -> Value:
    """A result as the next round gets it. Floats that a round changes are forgotten, so that the loop can settle."""
    if isinstance(before, tuple) and isinstance(after, tuple) and len(before) == len(after):
        return tuple(map(_carried, before, after))
    if not (isinstance(before, Tensor) and isinstance(after, Tensor) and after.dtype.is_float):
        return after
    if after.content is None or after.content is before.content:
        return after
    forgotten = after.derive()
    forgotten.layout, forgotten.view = after.layout, Alias(after)
    return forgotten


def _changes_only_sizes(before: State, after: State) -> bool:
    """Whether a round changed some size, and no integer elements that are followed."""
    pairs = [(a, b) for a, b in zip(before, after) if a is not b]
    tensors = [(a, b) for a, b in pairs if isinstance(a, Tensor) and isinstance(b, Tensor)]
    if any(b.dtype.is_discrete and b.content is not a.content for a, b in tensors):
        return False
    return any(not same(a.shape, b.shape) for a, b in tensors) or any(type(a) in (int, Expr) for a, _ in pairs)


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
