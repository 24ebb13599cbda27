"""What rules and front ends call while a graph is walked. Each call acts on the current walk."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from math import prod
from typing import NoReturn, TypeVar

from shapez3.symbolic import INFINITY, Expr, Size, Truth, bounds, implies, ite, maximum, negate, weight
from shapez3.trace.diagnostics import InputError, Location, Notice
from shapez3.trace.record import DataSymbol, Frequency, Hold, Moves, Node, Obligation
from shapez3.trace.storage import Alias, view_through
from shapez3.trace.tensor import Tensor
from shapez3.trace.walk import DeadPath, Unsupported, current

T = TypeVar("T")

MOST_NODES = 1_000_000
HIGHEST_RANK = 64
AXIS_ITEMS = 2 * HIGHEST_RANK  # of a list that has one or two for each axis
NUMEL_BITS = 1024  # of the product of a tensor's fixed sizes
MOST_VALUES = 32  # that `concrete` tries, one path each


def run_node(
    name: str,
    op: str,
    location: Location | None,
    inputs: Sequence[Tensor],
    rule: Callable[[], Sequence[Tensor]],
    moves: Moves = "all",
    reads: int | None = None,
    strided: bool = False,
) -> Node:
    """Record a node, and run its rule. Use the node's `outputs`, not the tensors that the rule returned.

    If `reads` is given, only so many leading inputs pass their `from_data` on to the results. If it is `strided`, a
    result that the rule made as a view of an input shares its storage, with the strides of that view.
    """
    walk = current()
    node = Node(name, op, location, tuple(inputs), moves=moves, frequency=walk.frequency)
    nodes = walk.path.nodes
    nodes.append(node)
    if len(nodes) > MOST_NODES:
        raise InputError(f"the graph has more than the limit of {MOST_NODES:,} nodes once it is expanded", location)
    walk.clock.tick()
    outer, walk.node = walk.node, node
    try:
        from_data = any(tensor.from_data for tensor in inputs[:reads])
        results = rule()
        node.outputs = tuple([_adopted(result, name, from_data) for result in results])
        for result, tensor in zip(results, node.outputs) if strided or node.is_view else ():
            tensor.view = view_through(result, inputs) if strided else None
            if tensor.view is None and node.is_view:
                tensor.view = Alias(inputs[0], is_dense=True)
    finally:
        walk.node = outer
    return node


def _adopted(result: Tensor, name: str, from_data: bool) -> Tensor:
    walk = current()
    if len(result.shape) > HIGHEST_RANK:
        raise InputError(f"`{name}` has more than the limit of {HIGHEST_RANK} axes", walk.node.location)
    if prod([size for size in result.shape if type(size) is int and size]).bit_length() > NUMEL_BITS:
        raise InputError(f"`{name}` has more than the limit of 2**{NUMEL_BITS} elements", walk.node.location)
    shape = [size if type(size) is int else walk.settle(size) for size in result.shape]
    tensor = Tensor(shape, result.dtype, result.content, layout=result.layout, free=result.free)
    # Listed elements, such as those of a shape, are integers and symbols that say for themselves what decides them.
    is_listed = result.content is not None and result.content.is_listed
    tensor.name, tensor.from_data = name, (from_data and not is_listed) or result.from_data
    return tensor


@contextmanager
def blaming(name: str, op: str, location: Location | None, inputs: Sequence[Tensor] = ()) -> Iterator[None]:
    """Give a name and a place to obligations that belong to no op: a derived dim's, an output's, an assert's."""
    walk = current()
    outer, walk.node = walk.node, Node(name, op, location, tuple(inputs))
    try:
        yield
    finally:
        walk.node = outer


def publish(name: str, tensor: Tensor) -> None:
    """List a tensor under a name that the user knows, for `shapes`."""
    current().path.tensors[name] = tensor


def publish_output(name: str, tensor: Tensor | None) -> None:
    current().path.outputs[name] = tensor


def require(condition: Truth, code: str, template: str, *arguments: object, hint: str | None = None) -> None:
    """The node fails unless the condition holds.

    Each `{}` in the template takes an argument: a size, a sequence of sizes, a tensor (its shape) or text.
    Never build the template from a user's text. Does not return if the condition is plainly false.
    """
    if condition is True:
        return
    walk = current()
    fact = implies(walk.scope, condition)
    if fact is not True and fact not in walk.facts:
        walk.record(
            Obligation(
                walk.node, code, walk.path_condition, condition, negate(condition), template, arguments, hint=hint
            )
        )
        walk.learn(fact)
    if condition is False:
        raise DeadPath


def refuse(code: str, template: str, *arguments: object) -> NoReturn:
    """The node fails at every size that gets here."""
    require(False, code, template, *arguments)
    raise DeadPath


def reject(code: str, template: str, *arguments: object, hint: str | None = None) -> None:
    """The model is refused before it runs, so at every size and whatever branch this is in. The walk goes on."""
    walk = current()
    walk.record(Obligation(walk.node, code, True, False, True, template, arguments, hint=hint, at_load=True))


def past_failure(work: Callable[[], T]) -> T | None:
    """Do work. If no run gets past it, give None, so that the walk can go on to faults that are not its own."""
    try:
        return work()
    except DeadPath:
        if current().path_condition is not True:
            raise
        return None


def provide(proviso: str) -> None:
    """A proof holds only "provided that" this does, and says so."""
    current().path.provisos[proviso] = None


def require_between(holds: Truth, fails: Truth, code: str, template: str, *arguments: object) -> None:
    """For a check that is not known exactly: the node passes where `holds`, and fails where `fails`."""
    if holds is not True:
        walk = current()
        walk.record(Obligation(walk.node, code, walk.path_condition, holds, fails, template, arguments))
        if fails is True:
            raise DeadPath


def doubt(code: str, reason: str, hint: str | None = None, unless: Truth = False) -> None:
    """Nothing can be said of this node, `unless` a condition holds: the verdict is not `proved`. The walk goes on."""
    if unless is not True:
        walk = current()
        walk.record(Obligation(walk.node, code, walk.path_condition, unless, False, "{}", (reason,), reason, hint))


def limit(condition: Truth, code: str, reason: str, hint: str | None = None) -> None:
    """What the rule returns is right only where the condition holds; elsewhere the verdict is unknown."""
    if condition is not True:
        walk = current()
        doubt(code, reason, hint, unless=condition)
        if condition is False:
            raise DeadPath
        walk.narrow(implies(walk.scope, condition))


def warn(code: str, message: str, hint: str | None = None) -> None:
    walk = current()
    walk.path.notices.append(Notice(code, message, walk.node.name, walk.node.location, hint))


def warn_if(condition: Truth, code: str, template: str, *arguments: object, hint: str | None = None) -> None:
    """Warn if the condition holds at some valid dims. The message is as for `require`."""
    if condition is not False:
        walk = current()
        suspicion = Obligation(walk.node, code, walk.path_condition, True, condition, template, arguments, hint=hint)
        walk.path.suspicions.append(suspicion)


def known(condition: Truth) -> bool:
    """Whether the condition is proved, here, from the dims and the obligations so far. False proves nothing."""
    return current().knows(condition)


def settle(size: Size) -> Size:
    """The size, made shorter with what is known here. A node's results are settled for it."""
    return current().settle(size)


def simpler(a: Size, b: Size) -> Size:
    """The shorter of two sizes that have been required to be equal."""
    return b if weight(b) < weight(a) else a


def branch(condition: Truth) -> bool:
    """The truth of a condition that decides a rank or a route. If it can be either, the graph is walked for both."""
    return condition if isinstance(condition, bool) else current().branch(condition)


def concrete(size: Size, what: str) -> int:
    """A size as a plain integer, with one path for each value that it can have. `what` names it for the user."""
    size = settle(size)
    if isinstance(size, int):
        return size
    low, high = bounds(size)
    if high - low >= MOST_VALUES:
        raise Unsupported(
            f"{what} is `{size}`, which has too many values to try each", "narrow it, or pin it with --dim"
        )
    return next((value for value in range(int(low), int(high)) if branch(size == value)), int(high))


def assuming(condition: Truth, work: Callable[[], T], *, is_round: bool = False) -> T | None:
    """Do work that runs only where the condition holds. None if it never runs, or never passes.

    For the peak of memory, a round of a loop counts as if it ran, which keeps the formula short.
    """
    if condition is True:
        return work()
    walk = current()
    if walk.knows(negate(condition)):
        return None
    times, when, is_sure = walk.frequency
    if is_round or walk.graph.data_symbols_in(condition):
        is_sure = False
    else:
        when &= condition
    with walk.scoped(condition), _running(Frequency(times * ite(condition, 1, 0), when, is_sure)):
        try:
            return work()
        except DeadPath:
            return None


def repeated(times: Size) -> AbstractContextManager[None]:
    """The nodes recorded inside stand for this many runs each. Only costs read that."""
    outer = current().frequency
    return _running(Frequency(outer.times * times, outer.when, outer.is_sure and (times >= 1) is True))


@contextmanager
def _running(frequency: Frequency) -> Iterator[None]:
    walk = current()
    outer, walk.frequency = walk.frequency, frequency
    try:
        yield
    finally:
        walk.frequency = outer


def name_round(path: str, label: str, number: Size) -> None:
    """The nodes under `path[label]/` stand for the round with this number, by which a finding names them."""
    current().path.rounds[f"{path}[{label}]/"] = label, number


def hold(tensors: Sequence[Tensor], where: Truth = True, surely: bool = True, label: str | None = None) -> None:
    """The tensors stay in memory up to here, as a later round of a folded loop reads them. Only costs read that."""
    walk = current()
    if tensors and where is not False:
        place, is_sure = len(walk.path.nodes) - 1, surely and where is True
        walk.path.holds.append(Hold(place, tensors, walk.frequency.when, is_sure, label))


def stands_for(tensor: Tensor, other: Tensor) -> None:
    """At some sizes, what is used as the tensor from here on is really the other. Only costs read that."""
    path = current().path
    path.stand_ins.append((len(path.nodes) - 1, tensor, other))


def data_symbol(
    what: str,
    low: Size | None,
    high: Size | None,
    *,
    key: Hashable = None,
    source: tuple[object, ...] | None = None,
    hint: str | None = None,
    tainted: bool = False,
    input: str | None = None,
) -> Size:
    """An integer that data decides; see `DataSymbol`. Calls with one `key` give one symbol; with none, a new one."""
    if low is not None and high is not None and (high <= low) is True:
        return low
    walk = current()
    if key is not None and key in walk.memory:
        return walk.memory[key]  # type: ignore[no-any-return]
    # A later walk over the same nodes gets the same symbols.
    walk.symbol_count += 1
    identity = (walk.symbol_count, what, low, high, source, walk.scope)
    symbol = walk.shared_symbols.get(identity)
    if symbol is None:
        least = -INFINITY if low is None else bounds(low)[0]
        most = INFINITY if high is None else bounds(high if low is None else maximum(high, low))[1]
        count = len(walk.graph.data_symbols)
        symbol = walk.shared_symbols[identity] = walk.graph.pool.symbol(f"n{count + 1 if count else ''}?", least, most)
        if isinstance(symbol, Expr) and symbol.atom:
            walk.graph.data_symbols[symbol.atom] = DataSymbol(
                symbol.atom, low, high, source, what, hint, tainted, input
            )
    if key is not None:
        walk.memory[key] = symbol
    if isinstance(symbol, Expr) and symbol.atom:
        walk.births[symbol.atom] = walk.symbol_count
        walk.learn(walk.graph.data_symbols[symbol.atom].constraint)
    return symbol
