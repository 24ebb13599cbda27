"""What a walk over a graph leaves behind."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from shapez3.symbolic import Atom, Pool, Size, Truth, all_of, maximum, one_of, same, symbols_in
from shapez3.trace.diagnostics import Location, Notice
from shapez3.trace.program import Assumption, Dim
from shapez3.trace.storage import Write
from shapez3.trace.tensor import Shape, Tensor

# Which bytes a node moves: all its operands and results; only what it returns; none, as a view of its first operand;
# none, as the nodes inside it do the moving; or an amount that is not known.
Moves = Literal["all", "result", "view", "none", "unknown"]
POSITION = object()


class Frequency(NamedTuple):
    """How often a node runs."""

    times: Size = 1  # more than once in a folded loop, perhaps never in a branch
    when: Truth = True  # the conditions on the dims of the branches that it is in
    is_sure: bool = True  # whether it runs wherever they hold


@dataclass(slots=True, eq=False)
class Node:
    name: str
    op: str  # also "input", "param", "output", "assert", "dim"
    location: Location | None = None
    inputs: tuple[Tensor, ...] = ()
    outputs: tuple[Tensor, ...] = ()
    flops: Callable[[], Size] | None = None  # None where the cost is not known
    moves: Moves = "all"
    frequency: Frequency = Frequency()  # noqa: RUF009
    # Of the folded loops that it is in, innermost first: the symbol for the round, and the number of rounds.
    counters: tuple[tuple[Atom, Size], ...] = ()
    froze: tuple[tuple[int, str], ...] = ()  # axes whose varying size it replaces by a number, each with a hint
    calls: tuple[Location, ...] = ()  # that led to its location, the innermost first
    origin: Callable[[], str | None] = lambda: None  # where an exporter says that it came from
    module: Callable[[], str] = str  # and the dotted path of the module that it was in
    is_anonymous: bool = False  # its name is not one from the source, so its results are known by their place there
    labels: tuple[str | None, ...] = ()  # the variable that holds each input, if it is anonymous and may fail
    arguments: Mapping[str, object] | None = None  # by name, for an op of a spec

    @property
    def times(self) -> Size:
        return self.frequency.times

    @property
    def is_view(self) -> bool:
        return self.moves == "view" and bool(self.inputs)


@dataclass(frozen=True, slots=True, eq=False)
class Obligation:
    """Something that must hold wherever `path_condition` does, for a run that has passed the obligations before it.

    The node passes if `holds` for all values of the unknowns in it, and fails if `fails` for values of them that
    data can really give. Mostly one is the negation of the other. Where neither can be shown, `reason` says why.
    """

    node: Node
    code: str
    path_condition: Truth
    holds: Truth
    fails: Truth
    template: str
    arguments: tuple[object, ...]
    reason: str | None = None
    hint: str | None = None
    at_load: bool = False  # the model is refused before it runs, so at every size
    is_trial: bool = False  # it is for inputs of all zeros or all ones, and counts only if those work at small sizes

    @property
    def key(self) -> Hashable:
        """Equal for one obligation as two walks record it."""
        return self.node.name, self.code, self.path_condition, self.holds, self.fails, self.reason


@dataclass(frozen=True, slots=True, eq=False)
class DataSymbol:
    """An integer that data decides, between `low` and `high` (None for no limit)."""

    symbol: Atom
    low: Size | None
    high: Size | None
    # Data can give it every value in its range, and this names that data. Two unknowns are independent unless the
    # source of one begins with the source of the other. None if the range is only a bound.
    source: tuple[object, ...] | None
    what: str  # for messages: "the number of elements that `keep` selects"
    hint: str | None = None  # what would make it known
    tainted: bool = False  # input data that nothing bounds
    input: str | None = None  # the input that it is an element of

    @property
    def is_open(self) -> bool:
        """Whether its range has no upper end, and holds 0."""
        return self.high is None and (self.low is None or same(self.low, 0))

    @property
    def is_position(self) -> bool:
        """Whether it stands for each position along an axis, rather than for something that data decides."""
        return self.source is not None and self.source[0] is POSITION

    @property
    def constraint(self) -> Truth:
        """Never empty, so that the position of an element in an empty tensor rules out no dims."""
        value, low, high = self.symbol.expr, self.low, self.high
        if low is None or high is None:
            return (low is None or value >= low) & (high is None or value <= high)
        return (value >= low) & (value <= maximum(high, low))


@dataclass(slots=True, eq=False)
class Hold:
    """Tensors that stay in memory up to a place among the nodes, though no node there reads them."""

    place: int
    tensors: Sequence[Tensor]
    when: Truth
    is_sure: bool  # whether they do so wherever `when` holds
    label: str | None = None  # under which a report sums their memory


class LooseIndex(NamedTuple):
    """An index that is made from input data in such a way that no range of an input says when it fits its axis."""

    node: str
    value: Size
    size: Size | None


@dataclass(slots=True, eq=False)
class Path:
    """One way through the graph. There are several where a rank or a branch depends on the dims."""

    path_condition: Truth = True
    nodes: list[Node] = field(default_factory=list)
    tensors: dict[str, Tensor] = field(default_factory=dict)
    outputs: dict[str, Tensor | None] = field(default_factory=dict)  # None where nothing is known of one
    # Of each stage and each call of a loop, by the prefix of its nodes: the body, and its inputs.
    calls: dict[str, tuple[object, Mapping[str, Tensor]]] = field(default_factory=dict)
    returned: tuple[str, ...] = ()  # the outputs that the body gives; an interface may name other tensors too
    obligations: list[Obligation] = field(default_factory=list)
    suspicions: list[Obligation] = field(default_factory=list)  # warnings, given where `fails` at valid dims
    stretches: list[tuple[Node, Shape, Shape]] = field(default_factory=list)  # broadcasts that grow both shapes
    holds: list[Hold] = field(default_factory=list)
    stand_ins: list[tuple[int, Tensor, Tensor]] = field(default_factory=list)  # see `tracer.stands_for`
    twins: dict[Tensor, Tensor] = field(default_factory=dict)  # results of nodes that others are recorded in place of
    writes: list[Write] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)
    unchecked_indices: dict[str, None] = field(default_factory=dict)
    provisos: dict[str, None] = field(default_factory=dict)  # what a proof takes as given, in words
    # For an input with no `values`, the range that it must be in for its use as an index to pass.
    needs: list[tuple[str, Size, Size]] = field(default_factory=list)
    loose_indices: list[LooseIndex] = field(default_factory=list)
    trusted_ops: dict[str, None] = field(default_factory=dict)  # the user's own, whose rules are taken as given
    # For the start of the names in a folded round, such as `step[i]/`: its label `i`, and the number of the round.
    rounds: dict[str, tuple[str, Size]] = field(default_factory=dict)
    # For models that may be called again: the weights that have been counted, and the models that have changed.
    left_by_calls: dict[Hashable, None] = field(default_factory=dict)
    complete: bool = False  # False if the walk stopped at a node that never passes, or was given up
    given_up: bool = False

    def makers(self) -> dict[Tensor, Node]:
        """The node that returned each tensor, in the order that they ran."""
        return {tensor: node for node in self.nodes for tensor in node.outputs}


@dataclass(slots=True, eq=False)
class Graph:
    pool: Pool
    dims: Sequence[Dim]
    sizes: Mapping[str, Size]  # each free dim's symbol, or its value if it has only one
    assumptions: Sequence[Assumption] = ()
    data_symbols: dict[Atom, DataSymbol] = field(default_factory=dict)
    paths: list[Path] = field(default_factory=list)
    obligations: list[Obligation] = field(default_factory=list)  # of all cases, each after those that it may assume

    @property
    def domain(self) -> Truth:
        """What the dims satisfy besides their symbols' intervals."""
        return all_of((*map(self.allowed, self.dims), *(assumption.condition for assumption in self.assumptions)))

    @property
    def is_replay(self) -> bool:
        """Whether it is of one run, at sizes that were chosen from the ranges."""
        return any(dim.low != dim.high and type(self.sizes[dim.name]) is int for dim in self.dims)

    def allowed(self, dim: Dim) -> Truth:
        size = self.sizes[dim.name]
        return one_of(size, dim.choices) if dim.choices else (size - dim.low) % dim.step == 0

    def data_symbols_in(self, *values: Size | Truth) -> list[DataSymbol]:
        """The unknowns that occur in the values or in each other's ranges, oldest first."""
        found: dict[Atom, DataSymbol] = {}
        pending = symbols_in(*values) if self.data_symbols else []
        while pending:
            symbol = pending.pop()
            if symbol in self.data_symbols and symbol not in found:
                unknown = found[symbol] = self.data_symbols[symbol]
                pending += symbols_in(*(end for end in (unknown.low, unknown.high) if end is not None))
        return sorted(found.values(), key=lambda unknown: unknown.symbol.serial)
