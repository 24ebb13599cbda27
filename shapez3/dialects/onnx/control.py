"""If, Loop and Scan."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from shapez3.control.containers import OPAQUE, Value
from shapez3.control.induction import ENDLESS, Loop, Round
from shapez3.control.invariants import like
from shapez3.control.loops import run_loop
from shapez3.control.merge import either
from shapez3.dialects.onnx.operands import scalar_of
from shapez3.dialects.onnx.proto import MalformedError, Proto, declared
from shapez3.dialects.onnx.region import Region
from shapez3.dialects.onnx.rule_table import free, rule
from shapez3.dialects.onnx.runtime import stricter_than_runtime
from shapez3.dialects.onnx.static_shapes import check_state, require_inputs, require_results
from shapez3.shape_rules.axes import agreed, agreed_shape, axis_of, replaced, require_rank
from shapez3.shape_rules.reshaping import permuted
from shapez3.symbolic import Size, Truth, bounds, same
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Elements, Tensor
from shapez3.trace.tracer import data_symbol, doubt, refuse, require
from shapez3.trace.walk import Unsupported, current
from shapez3.values.content import derived

_MOST_FORKS, _FEW_FORKS = 32, 8  # a path for each trip count: all of a short range, or the start of a long one
_MOST_NODES = 100_000
_SAMPLED_ROUNDS, _SAMPLED_NODES = 1000, 10_000  # of a loop whose trip count is beyond reach


class _BodyLoop(Loop):
    """The rounds of a Loop or a Scan."""

    def __init__(self, step: Callable[[Size, Sequence[Value]], Round], most: Size, body: Region) -> None:
        super().__init__(most, shares_state=False)
        self._step, self._first_node = step, len(current().path.nodes)
        self._is_short = isinstance(most, int) and most <= (64 if body.depth <= 1 else 4)

    def step(self, number: Size, state: Sequence[Value]) -> Round:
        later = self._step(number, state)
        self._is_short &= later.goes_on is True or not same(number, 0)
        return later

    def wants_induction(self, walked: int, is_steady: bool) -> bool:
        return not self._is_short

    def reason_to_stop(self, walked: int, forks: int) -> str | None:
        least, most = bounds(self.most)
        most_rounds, most_nodes = (_SAMPLED_ROUNDS, _SAMPLED_NODES) if least > _MOST_NODES else (_MOST_NODES,) * 2
        is_long = walked >= most_rounds or len(current().path.nodes) - self._first_node > most_nodes
        if is_long or forks >= (_MOST_FORKS if most <= _MOST_FORKS else _FEW_FORKS):
            return f"what the loop carries changes by no fixed step, so only {walked} rounds are followed"
        return None


@rule("If", flops=free, moves="result", reads=0)
def if_(condition: Tensor, *, then_branch: Region, else_branch: Region, outputs: int) -> Sequence[Value]:
    if not len(then_branch.graph.output) == len(else_branch.graph.output) == outputs:
        raise MalformedError(f"its branches do not both give its {outputs} outputs")
    holds = _truth(condition)
    if isinstance(holds, bool):
        (else_branch if holds else then_branch).skip()
    return either(holds, partial(_taken, then_branch), partial(_taken, else_branch), prefer_fork=True)


def _taken(branch: Region) -> list[Value]:
    results = branch()
    require_results(branch, results, only_if_fixed=True)
    return results


@rule("Loop", flops=free, moves="result", any_values=True, reads=0)
def loop(trips: Value | None = None, condition: Value | None = None, *initial: Value, body: Region) -> Sequence[Value]:
    carried = len(initial)
    if len(body.graph.output) <= carried:
        raise MalformedError(f"its body must give a condition and the {carried} values that it carries")
    most = ENDLESS if trips is None else scalar_of(_tensor(trips), "the trip count")
    starts = True if condition is None else _truth(condition)

    def step(number: Size, state: Sequence[Value]) -> Round:
        nodes = current().path.nodes
        start = len(nodes)
        results = _known(body(_scalar(body, 0, number, DType.I64), _scalar(body, 1, 1, DType.BOOL), *state))
        check_state(body, state, results[1:], nodes[start:])
        goes_on = _truth(results[0])
        if condition is None:
            reason = "the body's condition can be false in a Loop that takes none: ONNX ignores it, ONNX Runtime stops"
            doubt("not-followed", reason, "give the Loop a condition", unless=goes_on)
        return Round(goes_on, results[1 : carried + 1], [_tensor(each) for each in results[carried + 1 :]])

    runs = starts & (most >= 1)
    if runs is False:
        body.skip(_scalar(body, 0, 0, DType.I64), _scalar(body, 1, 1, DType.BOOL), *initial)
    return either(
        runs,
        lambda: run_loop(_BodyLoop(step, most, body), initial),
        lambda: [*initial, *map(_never_emitted, body.graph.output[carried + 1 :])],
        prefer_fork=True,
    )


@rule("Scan", since=9, flops=free, moves="result", reads=0)
def scan(
    *inputs: Tensor,
    body: Region,
    num_scan_inputs: int,
    scan_input_axes: Sequence[int] = (),
    scan_input_directions: Sequence[int] = (),
    scan_output_axes: Sequence[int] = (),
    scan_output_directions: Sequence[int] = (),
) -> Sequence[Value]:
    carried = len(inputs) - num_scan_inputs
    emitted = len(body.graph.output) - carried
    if not 0 <= carried < len(inputs) or emitted < 0:
        raise MalformedError("`num_scan_inputs` does not fit its inputs and its body")
    initial, scanned = inputs[:carried], inputs[carried:]
    axes = [axis_of(axis, x.rank) for axis, x in zip(_each(scan_input_axes, len(scanned)), scanned)]
    length = scanned[0].shape[axes[0]]
    for x, axis in zip(scanned, axes):
        length = agreed(length, x.shape[axis], "scan-length", "the scanned inputs differ in length: {} and {}")
    require(length >= 1, "empty", "there is nothing to scan: the scanned axis has size 0")
    backwards = _each(scan_input_directions, len(scanned))

    def step(number: Size, state: Sequence[Value]) -> Round:
        rows = [
            _row(x, axis, length - 1 - number if back else number) for x, axis, back in zip(scanned, axes, backwards)
        ]
        require_inputs(body.graph, [*state, *rows])
        results = [_tensor(each) for each in _known(body(*state, *rows))]
        require_results(body, results, only_if_fixed=False)
        with stricter_than_runtime("lets it through if there is one round"):
            for before, after in zip(initial, results):
                agreed_shape(before.shape, after.shape, "loop-shape", f"the state `{before.name}` and its next value")
        return Round(True, results[:carried], results[carried:])

    results = run_loop(_BodyLoop(step, length, body), initial)
    placings = zip(results[carried:], _each(scan_output_axes, emitted), _each(scan_output_directions, emitted))
    return [*results[:carried], *(_placed(_tensor(stack), axis, back) for stack, axis, back in placings)]


@rule("Scan", since=8, flops=free, moves="result", reads=0)
def batched_scan(
    lengths: Tensor | None = None, *inputs: Tensor, body: Region, num_scan_inputs: int, directions: Sequence[int] = ()
) -> Sequence[Value]:
    """The first version, which scans axis 1 for each row of a batch."""
    if lengths is not None:
        doubt("not-followed", "the values of `sequence_lens` are not checked", "convert the model to opset 9 or later")
    for x in inputs:
        require_rank(x, 1)
        agreed(inputs[0].shape[0], x.shape[0], "batch", "the inputs differ in batch size: {} and {}")
    rows = [like(x, x.shape[1:]) for x in inputs]
    results = scan(*rows, body=body, num_scan_inputs=num_scan_inputs, scan_input_directions=directions)
    return [like(each, (inputs[0].shape[0], *each.shape)) for each in map(_tensor, results)]


def _known(results: list[Value]) -> list[Value]:
    if OPAQUE in results:
        raise Unsupported("the shape of a result of the loop's body is not known, so later rounds are not checked")
    return results


def _tensor(value: Value) -> Tensor:
    if not isinstance(value, Tensor):
        raise MalformedError("it has a sequence or an optional where it needs a tensor")
    return value


def _truth(condition: Value) -> Truth:
    tensor = _tensor(condition)
    if tensor.dtype is not DType.BOOL:
        refuse("dtype", "a condition must be bool, not {}", tensor.dtype.label)
    return scalar_of(tensor, "the condition") != 0


def _scalar(body: Region, place: int, value: Size, dtype: DType) -> Tensor:
    """The round's number or condition: a vector of one element if the body declares it so."""
    if len(body.graph.input) < 2:
        raise MalformedError("its body must take the round's number and a condition")
    info = declared(body.graph.input[place])
    tensor = Tensor([1] if info.shape else [], dtype, Elements([value]))
    tensor.name = info.name
    return tensor


def _never_emitted(output: Proto) -> Tensor:
    """A stack of no rounds. Its other sizes are whatever the runtime could infer, or else 0."""
    info = declared(output)
    if info.shape is None or info.dtype is None:
        reason = f"the loop can run no rounds, and then `{info.name}` has no shape, as its body declares none"
        raise Unsupported(reason, "keep the trip count above 0")
    what = f"a size of `{info.name}` when the loop runs no rounds"
    return Tensor(
        [0, *(size if isinstance(size, int) else data_symbol(what, 0, None) for size in info.shape)], info.dtype
    )


def _each(values: Sequence[int], count: int) -> Sequence[int]:
    if values and len(values) != count:
        raise MalformedError(f"it has {len(values)} axes or directions for {count} tensors")
    return values or [0] * count


def _row(x: Tensor, axis: int, place: Size) -> Tensor:
    shape = replaced(x.shape, axis)
    content = x.content and derived(
        shape, x.dtype, [x], lambda probe, index: probe.element(x, (*index[:axis], place, *index[axis:]))
    )
    return like(x, shape, content)


def _placed(stack: Tensor, axis: int, backwards: int) -> Tensor:
    order = list(range(1, stack.rank))
    order.insert(axis_of(axis, stack.rank), 0)
    moved = permuted(stack, order)
    return like(stack, moved.shape, None if backwards else moved.content)
