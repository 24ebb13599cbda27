"""What one path of a graph costs, as sizes over the dims."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property

from shapez3.symbolic import Expr, Size, Truth, any_of, bounds, ite, mask_of, substitute
from shapez3.symbolic.cases import Case, cases_of
from shapez3.symbolic.closed_forms import straighten
from shapez3.symbolic.factors import exact_quotient
from shapez3.symbolic.sums import summed
from shapez3.trace.liveness import SOURCES, Liveness, bytes_of
from shapez3.trace.record import Node, Path
from shapez3.trace.storage import Alias
from shapez3.trace.walk import Unsupported, current

MEASURES = ("flops", "bytes_moved", "parameters", "peak_bytes")
_MANY_NODES = 50


def flops_of(node: Node) -> Size:
    return _over_runs(node, node.flops()) if node.flops else 0


def bytes_moved_by(node: Node) -> Size:
    if node.moves not in ("all", "result") or node.op in SOURCES:
        return 0
    written = node.outputs
    if node.is_anonymous:  # a call may return its operand, as `to` does, or write into it
        if written and all(isinstance(each.view, Alias) for each in written):
            return 0
        written = written or node.inputs[:1]
    read = node.inputs if node.moves == "all" else written
    return _over_runs(node, sum(map(bytes_of, (*read, *written))))


def count_by_round(nodes: Iterable[Node], number: Size, rounds: Size) -> None:
    """Sum the costs of nodes over so many `rounds`. They were walked once, with a symbol as the round's `number`.

    A cost that has no such sum becomes unknown.
    """
    counter = number.atom if isinstance(number, Expr) else None
    for node in nodes if counter else ():
        assert counter
        if node.op == "param" and any(mask_of(each.numel) & counter.mask for each in node.outputs):
            raise Unsupported("the weights depend on the round")
        node.counters += ((counter, rounds),)
        if node.flops and not _has_sum(node, node.flops()):
            node.flops = None
        if not _has_sum(node, sum(map(bytes_of, (*node.inputs, *node.outputs)))):
            node.moves = "unknown" if node.moves in ("all", "result") else node.moves


def _has_sum(node: Node, each: Size) -> bool:
    """Data whose range moves with the round, as a sum of lengths does, is not at its worst in every round."""
    counter = node.counters[-1][0]
    data = (unknown for unknown in current().graph.data_symbols_in(each) if unknown.source and not unknown.is_position)
    moves = any(
        mask_of(end) & counter.mask for unknown in data for end in (unknown.low, unknown.high) if end is not None
    )
    return not moves and _sum_over_runs(node, each) is not None


def _over_runs(node: Node, each: Size) -> Size:
    total = _sum_over_runs(node, each)
    assert total is not None
    return total


def _sum_over_runs(node: Node, each: Size) -> Size | None:
    total, denominator = each * node.times, 1
    for counter, rounds in node.counters:
        if mask_of(total) & counter.mask:
            # `times` counts the rounds already.
            per_round = exact_quotient(total, rounds) if isinstance(rounds, Expr) else total // rounds
            found = None if per_round is None else summed(per_round, counter, rounds)
            if found is None:
                return None
            total, denominator = found[0], denominator * found[1]
    return total // denominator


def _at_most(size: Size, node: Node) -> Size:
    """What only grows from round to round of a folded loop is greatest in the last."""
    for counter, rounds in node.counters:
        if mask_of(size) & counter.mask and (substitute(size, {counter: counter.expr + 1}) >= size) is True:
            size = substitute(size, {counter: rounds - 1})
    return size


def _total(sizes: Iterable[Size]) -> Size:
    """Add up sizes. Layers repeat theirs, so equal ones are counted and multiplied, which keeps partial sums few."""
    counts: dict[Size, int] = defaultdict(int)
    for size in sizes:
        counts[size] += 1
    return straighten(sum(size * count for size, count in counts.items()))


class Account:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._weights = [(tensor, node.times) for node in path.nodes if node.op == "param" for tensor in node.outputs]

    @property
    def uncosted(self) -> list[Node]:
        """The nodes whose FLOPs or bytes are not known."""
        return [node for node in self._path.nodes if node.flops is None or node.moves == "unknown"]

    def leaves_out(self, measure: str) -> list[Node]:
        """The nodes that a measure cannot count."""
        if measure == "flops":
            return [node for node in self.uncosted if node.flops is None]
        return [] if measure == "parameters" else [n for n in self.uncosted if n.moves == "unknown" or not n.outputs]

    @cached_property
    def flops(self) -> Size:
        return self._by_cases(flops_of)

    @cached_property
    def bytes_moved(self) -> Size:
        return self._by_cases(bytes_moved_by)

    @cached_property
    def parameters(self) -> Size:
        return _total(tensor.numel * times for tensor, times in self._weights)

    @cached_property
    def parameter_bytes(self) -> Size:
        return _total(bytes_of(tensor) * times for tensor, times in self._weights)

    @cached_property
    def _cases(self) -> list[Case]:
        """Where many nodes lie in a few branches, each is counted by itself. Then like layers have like sums."""
        branches = [node.frequency.when for node in self._path.nodes if node.frequency.when is not True]
        return cases_of(list(dict.fromkeys(branches)) if len(branches) >= _MANY_NODES else ())

    def _by_cases(self, cost_of: Callable[[Node], Size]) -> Size:
        total = _total(map(cost_of, self._path.nodes))
        cases: dict[Size, list[Truth]] = defaultdict(list)
        for case in self._cases:
            cases[case.size(total)].append(case.condition)
        least, *others = sorted(cases, key=lambda size: bounds(size)[0])
        return least + sum(ite(any_of(cases[size]), size - least, 0) for size in others)

    @cached_property
    def _livenesses(self) -> list[Liveness]:
        return [Liveness(self._path, case) for case in self._cases]

    def liveness_at(self, value: Callable[[Truth], Truth]) -> Liveness:
        """Where conditions have the given values."""
        return next(each for each in self._livenesses if value(each.case.condition) is not False)

    @property
    def peak_is_exact(self) -> bool:
        return self._livenesses[0].is_exact

    @cached_property
    def peaks(self) -> list[Size]:
        """The most that is held besides the weights is the greatest of these."""
        cases: dict[Size, list[Truth]] = defaultdict(list)
        for liveness in self._livenesses:
            for size in self.peaks_of(liveness):
                cases[size].append(liveness.case.condition)
        return [size if len(each) == len(self._cases) else ite(any_of(each), size, 0) for size, each in cases.items()]

    def peaks_of(self, liveness: Liveness) -> dict[Size, int]:
        """Each with its place among the nodes."""
        nodes = self._path.nodes
        return {_at_most(size, nodes[at]) if nodes else size: at for size, at in liveness.peaks.items()}
