"""The calls of a loop, as the rounds of the loop engine."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from shapez3.contract.body import Body, Call, Outcome
from shapez3.contract.boundary import AsFloat, make_input
from shapez3.contract.declarations import DimDeclaration, Range, TensorDeclaration
from shapez3.contract.interface import Interface
from shapez3.contract.loop_section import LoopDeclaration, terms_of
from shapez3.contract.names import with_identifiers
from shapez3.control.induction import Loop, Round
from shapez3.control.invariants import Invariant
from shapez3.control.loops import run_loop
from shapez3.control.recurrences import Moment, Walked
from shapez3.frontends.pipeline.carried import Carried, CarriedInvariant
from shapez3.frontends.pipeline.feeds import Feed
from shapez3.frontends.pipeline.invoking import followed, invoke
from shapez3.frontends.pipeline.last_call import of_last_call
from shapez3.language.arithmetic import Arithmetic, Value
from shapez3.language.evaluator import Evaluator
from shapez3.language.syntax import names_in
from shapez3.symbolic import Size, bounds, ceildiv, ite, same
from shapez3.trace.tensor import Tensor
from shapez3.trace.tracer import blaming, data_symbol, hold, name_round, require, run_node
from shapez3.trace.walk import DeadPath, current

_FEW_CALLS = 3  # are walked one by one, as induction takes as many walks
_MOST_CALLS, _SAMPLED_CALLS = 64, 16  # followed with no invariant: all of a short range, or the start of a long one
_MOST_NODES = 50_000


@dataclass(frozen=True, slots=True)
class Plan:
    """A loop with its names looked up."""

    declared: LoopDeclaration
    bodies: tuple[Body, Body]  # of the first call and of the others
    names: tuple[str, str]  # likewise
    interface: Interface  # of the later calls
    as_float: AsFloat | None
    fresh: Sequence[TensorDeclaration]  # the inputs that each later call has anew
    fed: Sequence[Feed]
    kept: Sequence[Feed]
    unchanged: Sequence[str]  # the inputs of the first call that all the others get too


class _Done(NamedTuple):
    number: Size
    outcome: Outcome
    lengths: Mapping[str, Size]


class Calls(Loop):
    def __init__(self, plan: Plan, call: Call, count: Size) -> None:
        super().__init__(count, shares_state=False)
        self._plan, self._call = plan, call
        self._constant = {name: call.inputs[name] for name in plan.unchanged}
        self._first_node = len(current().path.nodes)
        self._first = self._latest = _Done(0, Outcome({}, {}), {})
        self._ranges: dict[str, tuple[Size, Size | None]] = {}  # of the lengths, where they are alike in all calls

    def run(self) -> Outcome:
        """The outcome of the last call."""
        (state,) = run_loop(self, [Carried({})])
        hold(list(self._constant.values()), surely=same(self.most, 1))
        return state.outcome or of_last_call(self._first.outcome, self._latest.outcome, self._latest.number, self.most)

    def step(self, number: Size, state: Sequence[Any]) -> Round:
        plan, (carried,), is_first = self._plan, state, same(number, 0)
        index = plan.declared.index and plan.declared.index.text
        label = (index or "call") if carried.is_guess else number
        path = f"{self._call.prefix}{plan.names[not is_first]}"
        prefix = f"{path}[{label}]/"
        if carried.is_guess:
            name_round(path, str(label), number)
        sizes = {**self._call.dims, **({index: number} if index else {})}
        lengths: dict[str, Size] = {}
        if is_first:
            call = replace(self._call, prefix=prefix)
        else:
            for dim in plan.declared.dims:
                sizes[dim.name], lengths[dim.name] = self._length(dim, sizes, prefix)
            call = replace(self._call, interface=plan.interface, inputs=self._inputs(carried, sizes, prefix))
            call = replace(call, dims={name: sizes[name] for name in call.dims}, prefix=prefix)
        outcome = invoke(plan.bodies[not is_first], call)
        self._latest = _Done(number, outcome, lengths)
        self._first = self._latest if is_first else self._first
        following = sizes | ({index: number + 1} if index else {})
        fed = self._fed(call, outcome, following, number)
        # If a later feed fails, the state stays as it was, for a call that no run reaches.
        return Round(fed is not None or not is_first, [Carried(fed or carried.tensors, outcome)], ())

    def _inputs(self, carried: Carried, sizes: Mapping[str, Value], prefix: str) -> dict[str, Tensor]:
        inputs = {**self._constant, **carried.tensors}
        for name, guessed in carried.tensors.items() if carried.is_guess else ():
            # It takes memory, as what it stands for does.
            node = run_node(prefix + name, "carry", self._plan.declared.key.location, (), lambda: [guessed], "none")  # noqa: B023
            node.flops, inputs[name] = int, node.outputs[0]
            inputs[name].strides, inputs[name].from_data = guessed.strides, guessed.from_data
        scope = {word: inputs[name] for word, name in with_identifiers(inputs).items()} | dict(sizes)
        evaluator = Evaluator(scope, Arithmetic(require))
        for each in self._plan.fresh:
            inputs[each.name] = make_input(
                replace(each, name=prefix + each.name), "input", evaluator, self._plan.as_float
            )
        return inputs

    def _length(self, dim: DimDeclaration, sizes: Mapping[str, Value], prefix: str) -> tuple[Size, Size]:
        """A dim of this call, and the symbol that decides it: the dim itself, or which of its values it has."""
        evaluator, form = Evaluator(dict(sizes), Arithmetic(require)), dim.form
        low: Size
        high: Size | None
        step: Size
        with blaming(prefix + dim.name, "dim", dim.node.location):
            choices = [evaluator.size(each) for each in form] if isinstance(form, tuple) else []
            low, high, step = 0, len(choices) - 1, 1
            if isinstance(form, Range):
                step = evaluator.size(form.multiple_of) if form.multiple_of else 1
                require(step >= 1, "empty-range", "nothing is a multiple of {}", step)
                low = ceildiv(evaluator.size(form.low) if form.low else 1, step)
                high = evaluator.size(form.high) // step if form.high else None
                require(high is None or low <= high, "empty-range", "`{}` has no value", dim.name)
        changing = {each.name for each in self._plan.declared.dims} | (sizes.keys() - self._call.dims.keys())
        if not changing.intersection(name.value for term in terms_of(dim) for name in names_in(term)):
            self._ranges[dim.name] = low, high
        what = f"`{dim.name}`" if same(step, 1) else f"`{dim.name} / {step}`"
        what = f"the place of `{dim.name}` among its values" if choices else what
        symbol = data_symbol(f"{what} in `{prefix[:-1]}`", low, high, source=(prefix, dim.name))
        size = symbol * step
        for at, choice in enumerate(choices):
            size = ite(symbol >= at, choice, size)
        return size, symbol

    def _fed(self, call: Call, outcome: Outcome, sizes: Mapping[str, Value], number: Size) -> dict[str, Tensor] | None:
        """The fed inputs of the next call. None if there is no such call, or no run gets to it."""
        plan, walk, goes_on = self._plan, current(), number + 1 < self.most
        feeds = [*plan.fed, *(plan.kept if same(number, 0) else ())]
        start = len(walk.path.nodes)
        if not feeds:
            return {}
        if goes_on is False and not same(number, 0):
            return None
        named = {} if call.interface.of_model else outcome.named
        tensors = {**named, **call.inputs, **followed(outcome.outputs)}
        if goes_on is False:
            for feed in feeds:
                feed.link(tensors, sizes)
            return None
        with suppress(DeadPath), walk.scoped(goes_on):
            values = {feed.input: feed.value(tensors, sizes, f"{call.prefix}feed/{feed.input}") for feed in feeds}
            for feed in feeds:
                _require_alike(feed, call.inputs.get(feed.input), values[feed.input], call.prefix)
            for node in walk.path.nodes[start:]:
                node.flops, node.moves = int, "view" if node.is_view else "none"  # only the calls are counted
            self._constant |= {feed.input: values[feed.input] for feed in plan.kept if feed.input in values}
            hold([values[feed.input] for feed in plan.fed], goes_on)
            return {feed.input: values[feed.input] for feed in plan.fed}
        return None

    def guess(self, first: Sequence[Any], second: Sequence[Any], age: int) -> list[Invariant]:
        return [CarriedInvariant(first[0], second[0], age, self)]

    def moment(self, rounds: Size) -> Moment:
        totals = {
            name: data_symbol(
                f"the sum of `{name}` over the calls since the first",
                rounds * low,
                None if high is None else rounds * high,
                # With no upper end, the range holds sums that no calls at all cannot give.
                source=None if high is None else (self._call.prefix, "sum", name),
            )
            for name, (low, high) in self._ranges.items()
        }
        return Moment(rounds, totals)

    def walked(self, before: Moment, age: int) -> Walked:
        lengths = {name: self._latest.lengths[name] for name in self._ranges}
        return Walked(before, lengths, self._latest.number + 1 < self.most, age)

    def wants_induction(self, walked: int, is_steady: bool) -> bool:
        return not (isinstance(self.most, int) and self.most <= _FEW_CALLS)

    def reason_to_stop(self, walked: int, forks: int) -> str | None:
        nodes = len(current().path.nodes) - self._first_node
        most = _MOST_CALLS if bounds(self.most)[1] <= _MOST_CALLS else _SAMPLED_CALLS
        if walked < _FEW_CALLS or (forks < most and nodes * (forks + 1) < _MOST_NODES):
            return None
        return f"no invariant was found for what the loop feeds, so only the first {walked} calls are checked"


def _require_alike(feed: Feed, before: Tensor | None, after: Tensor, prefix: str) -> None:
    if before is None:
        return
    with blaming(f"{prefix}feed/{feed.input}", "feed", feed.text.location, [before, after]):
        template = "`{}` has {} axes in this call, and {} in the next"
        require(before.rank == after.rank, "loop-shape", template, feed.input, before.rank, after.rank)
        template = "`{}` is {} in this call, and {} in the next"
        require(before.dtype is after.dtype, "dtype", template, feed.input, before.dtype.label, after.dtype.label)
