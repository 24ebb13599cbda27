"""Which tensors are in memory at each node of a path, and how many bytes that is at the most."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

from shapez3.symbolic import Size, Truth, any_of, ceildiv, implies, ite, maximum, negate, same
from shapez3.symbolic.cases import Case
from shapez3.symbolic.dominance import undominated
from shapez3.trace.record import Hold, Node, Path
from shapez3.trace.storage import Choice
from shapez3.trace.tensor import Tensor

SOURCES = ("input", "param", "buffer")

Uses = dict[Truth, int]  # the last place at which a tensor is needed, under each condition


def bytes_of(tensor: Tensor) -> Size:
    return ceildiv(tensor.numel * tensor.dtype.bits, 8)


class Liveness:
    """A tensor is alive from its node to its last use, or to that of a view of it. Both may depend on branches."""

    def __init__(self, path: Path, case: Case) -> None:
        """What it says holds in the case alone."""
        self._path, self.case = path, case
        self._uses: dict[Tensor, Uses] = defaultdict(dict)
        # For each tensor that has bytes of its own and is no weight: the place of its node, and where it has them.
        self._owners: dict[Tensor, tuple[int, Truth]] = {}
        self._made = {tensor for node in path.nodes for tensor in node.outputs}
        self._find_uses()

    @property
    def is_exact(self) -> bool:
        """Nodes that data or a loop may skip are counted as if they ran, which gives only an upper bound."""
        path = self._path
        all_run = all(node.frequency.is_sure for node in path.nodes)
        views = (tensor.view for tensor in self._made)
        by_data = any(isinstance(view, Choice) and not view.is_by_dims for view in views)
        return all_run and not (by_data or path.stand_ins) and all(hold.is_sure for hold in path.holds)

    @cached_property
    def peaks(self) -> dict[Size, int]:
        """The bytes held besides the weights, at each place among the nodes where they may be the most."""
        nodes, freed = self._path.nodes, defaultdict(list)
        for tensor, (first, _) in self._owners.items():
            for place in {first, *self._uses[tensor].values()}:
                if self._is_alive(tensor, place) is not self._is_alive(tensor, place + 1):
                    freed[place].append(tensor)
        held: Size = 0
        moments: dict[Size, int] = {}
        for place, node in enumerate(nodes):
            if place not in freed and self.case.truth(node.frequency.when) is False:
                continue
            held += sum(self._room(tensor, place) for tensor in node.outputs if tensor in self._owners)
            # Until something is freed, what is held only grows.
            is_declaring = node.op in SOURCES and all(each in node.outputs for each in freed.get(place, ()))
            if place in freed and (not is_declaring or place == len(nodes) - 1):
                moments.setdefault(held, place)
            held -= sum(self._room(each, place) - self._room(each, place + 1) for each in freed.get(place, ()))
        return {size: moments[size] for size in undominated(moments)} or {0: 0}

    def alive_at(self, place: int, value: Callable[[Truth], Truth]) -> list[Tensor]:
        """Where conditions have the given values."""
        return [tensor for tensor in reversed(self._owners) if value(self._is_alive(tensor, place)) is not False]

    def labels(self) -> dict[Tensor, str]:
        """For the tensors that a labelled hold keeps, and those whose storage they share."""
        found: dict[Tensor, str] = {}
        pending = [(each, hold.label) for hold in self._path.holds if hold.label for each in hold.tensors]
        while pending:
            tensor, label = pending.pop()
            if tensor not in found:
                found[tensor] = label
                twins = [self._path.twins[tensor]] if tensor in self._path.twins else []
                pending += [(each, label) for each in twins or [source for _, source in self._shared(tensor)]]
        return found

    def _is_alive(self, tensor: Tensor, place: int) -> Truth:
        first, is_made = self._owners[tensor]
        if place <= first:
            return place == first and is_made
        needs = [when for when, last in self._uses[tensor].items() if last >= place]
        return is_made if any(implies(is_made, when) is True for when in needs) else is_made & any_of(needs)

    def _room(self, tensor: Tensor, place: int) -> Size:
        is_alive = self._is_alive(tensor, place)
        if is_alive is False:
            return 0
        # Where a node does not run, nothing keeps the sizes of its results from being negative.
        surely_runs = (self.case.size(self._path.nodes[self._owners[tensor][0]].times) >= 1) is True
        size = self.case.size(bytes_of(tensor))
        return ite(is_alive, size if surely_runs else maximum(size, 0), 0)

    def _find_uses(self) -> None:
        path = self._path
        self._use(filter(None, path.outputs.values()), True, len(path.nodes) - 1)
        holds: dict[int, list[Hold]] = defaultdict(list)
        stand_ins = defaultdict(list)
        for hold in path.holds:
            holds[hold.place].append(hold)
        for place, tensor, other in path.stand_ins:
            stand_ins[place].append((tensor, other))
        for place, node in reversed(list(enumerate(path.nodes))):
            for tensor, other in reversed(stand_ins.get(place, ())):
                for when, last in list(self._uses[tensor].items()) or [(True, place)]:
                    self._use([other], when, last)
            for hold in holds.get(place, ()):
                self._use(hold.tensors, hold.when, place)
            if self.case.truth(node.frequency.when) is False:
                continue
            if not (node.outputs and isinstance(node.outputs[0].view, Choice)):
                self._use(node.inputs, node.frequency.when, place)
            for tensor in reversed(node.outputs):
                self._settle(tensor, node, place)

    def _use(self, tensors: Iterable[Tensor], when: Truth, place: int) -> None:
        when = self.case.truth(when)
        for tensor in tensors if when is not False else ():
            while tensor in self._path.twins:
                tensor = self._path.twins[tensor]
            uses = self._uses[tensor]
            if uses.get(True, -1) < place and uses.get(when, -1) < place:
                uses[when] = place
            if tensor not in self._made:  # a view that a rule or a merge made on the way
                for where, source in self._shared(tensor):
                    self._use([source], when & where, place)

    def _settle(self, tensor: Tensor, node: Node, place: int) -> None:
        """All the uses of a node's result are known by now. They are uses of what it is a view of, too."""
        runs = self.case.truth(node.frequency.when)
        for where, source in self._shared(tensor):
            for when, last in list(self._uses[tensor].items()) or [(True, place)]:
                self._use([source], when & where & runs, last)
        is_copy = self._is_copy(tensor)
        if is_copy is not False and node.op != "param" and not same(tensor.numel, 0):
            self._owners[tensor] = place, runs & is_copy

    def _is_copy(self, tensor: Tensor) -> Truth:
        """Where its node gives it bytes of its own: if it, or a view on the way to it, shares no storage."""
        shared = self._shared(tensor)
        if isinstance(tensor.view, Choice):
            return False
        on_the_way = (where & self._is_copy(source) for where, source in shared if not self._is_recorded(source))
        return negate(any_of(where for where, _ in shared)) | any_of(on_the_way)

    def _is_recorded(self, tensor: Tensor) -> bool:
        return tensor in self._made or tensor in self._path.twins or tensor.view is None

    def _shared(self, tensor: Tensor) -> Sequence[tuple[Truth, Tensor]]:
        """A choice that data makes counts as both of its sides."""
        if isinstance(tensor.view, Choice) and not tensor.view.is_by_dims:
            return [(True, source) for _, source in tensor.view.shared()]
        shared = [(self.case.truth(where), source) for where, source in tensor.view.shared()] if tensor.view else ()
        return [each for each in shared if each[0] is not False]
