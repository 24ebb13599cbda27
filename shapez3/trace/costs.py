"""What one way through a graph costs, as sizes over the dims."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from shapez3.symbolic import Expr, Size, ceildiv, mask_of, maximum, same
from shapez3.symbolic.closed_forms import straighten
from shapez3.symbolic.dominance import undominated
from shapez3.symbolic.factors import exact_quotient
from shapez3.symbolic.sums import summed
from shapez3.trace.record import Node, Path
from shapez3.trace.tensor import Tensor

MEASURES = ("flops", "bytes_moved", "parameters", "peak_bytes")
_SOURCES = ("input", "param")


def bytes_of(tensor: Tensor) -> Size:
    return ceildiv(tensor.numel * tensor.dtype.bits, 8)


def flops_of(node: Node) -> Size:
    return _over_runs(node, node.flops()) if node.flops else 0


def bytes_moved_by(node: Node) -> Size:
    if node.moves not in ("all", "result") or node.op in _SOURCES:
        return 0
    read = node.inputs if node.moves == "all" else node.outputs
    return _over_runs(node, sum(map(bytes_of, (*read, *node.outputs))))


def count_by_round(nodes: Iterable[Node], number: Size, rounds: Size) -> None:
    """The nodes stand for a round whose `number` is a symbol over so many `rounds`, so their costs are sums over it.

    A cost that has no such sum becomes unknown.
    """
    counter = number.atom if isinstance(number, Expr) else None
    for node in nodes if counter else ():
        assert counter
        node.counters += ((counter, rounds),)
        if node.flops and _sum_over_runs(node, node.flops()) is None:
            node.flops = None
        if _sum_over_runs(node, sum(map(bytes_of, (*node.inputs, *node.outputs)))) is None:
            node.moves = "unknown" if node.moves in ("all", "result") else node.moves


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


def _total(sizes: Iterable[Size]) -> Size:
    """Layers repeat their sizes, and adding each kind once keeps the partial sums few."""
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
        return _total(map(flops_of, self._path.nodes))

    @cached_property
    def bytes_moved(self) -> Size:
        return _total(map(bytes_moved_by, self._path.nodes))

    @cached_property
    def parameters(self) -> Size:
        return _total(tensor.numel * times for tensor, times in self._weights)

    @cached_property
    def parameter_bytes(self) -> Size:
        return _total(bytes_of(tensor) * times for tensor, times in self._weights)

    @property
    def peak_is_exact(self) -> bool:
        """Nodes that may not run are counted as if they did, which gives only an upper bound."""
        path = self._path
        all_run = all((times >= 1) is True for times in {node.times for node in path.nodes})
        return all_run and not path.stand_ins and all(certain for _, _, certain in path.holds)

    @cached_property
    def peaks(self) -> dict[Size, int]:
        """The bytes held besides the weights, at each place among the nodes where they may be the most."""
        nodes, freed = self._path.nodes, defaultdict(list)
        for tensor, (_, last) in self._lifetimes.items():
            freed[last].append(tensor)
        held: Size = 0
        moments: dict[Size, int] = {}
        for place, node in enumerate(nodes):
            held += sum(self._room(tensor) for tensor in node.outputs if tensor in self._lifetimes)
            # Until something is freed, what is held only grows.
            is_declaring = node.op in _SOURCES and all(each in node.outputs for each in freed.get(place, ()))
            if place in freed and (not is_declaring or place == len(nodes) - 1):
                moments.setdefault(held, place)
            held -= sum(map(self._room, freed.get(place, ())))
        return {size: moments[size] for size in undominated(moments)} or {0: 0}

    def _room(self, tensor: Tensor) -> Size:
        """Where a node does not run, nothing keeps the sizes of its results from being negative."""
        return maximum(bytes_of(tensor), 0) if tensor in self._perhaps_made else bytes_of(tensor)

    @cached_property
    def _perhaps_made(self) -> set[Tensor]:
        return {tensor for node in self._path.nodes if (node.times >= 1) is not True for tensor in node.outputs}

    def alive_at(self, place: int) -> list[Tensor]:
        return [tensor for tensor, (first, last) in self._lifetimes.items() if first <= place <= last]

    @cached_property
    def _lifetimes(self) -> dict[Tensor, tuple[int, int]]:
        """The first and last place of each tensor that owns its bytes and is no weight."""
        path = self._path
        last = dict.fromkeys(filter(None, path.outputs.values()), len(path.nodes) - 1)
        held: dict[int, list[Tensor]] = defaultdict(list)
        stand_ins = defaultdict(list)
        for place, tensors, _ in path.holds:
            held[place].extend(tensors)
        for place, tensor, other in path.stand_ins:
            stand_ins[place].append((tensor, other))
        spans: dict[Tensor, tuple[int, int]] = {}

        def use(tensor: Tensor, place: int) -> None:
            last[tensor] = max(last.get(tensor, place), place)

        for place, node in reversed(list(enumerate(path.nodes))):
            for tensor, other in reversed(stand_ins.get(place, ())):
                use(other, last.get(tensor, place))
            for tensor in (*held.get(place, ()), *node.inputs):
                use(tensor, place)
            for tensor in reversed(node.outputs):
                if node.is_view:
                    use(node.inputs[0], last.get(tensor, place))
                elif node.op != "param" and not same(tensor.numel, 0):
                    spans[tensor] = place, last.get(tensor, place)
        return dict(reversed(spans.items()))
