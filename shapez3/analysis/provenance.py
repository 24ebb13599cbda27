"""Where a size came from: the nodes that made it, without those that left it alone."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, reduce
from itertools import combinations, zip_longest
from operator import or_

from shapez3.results.data import Lineage, Step
from shapez3.symbolic import Expr, Size, bounds, mask_of, same, show
from shapez3.trace.diagnostics import Location
from shapez3.trace.record import Graph, Node, Obligation, Path
from shapez3.trace.tensor import Tensor, show_shape

_LONGEST = 400
_LONGEST_LABEL = 32
_CLASHES = (
    "broadcast",
    "channels",
    "concat",
    "inner",
    "in-place",
    "norm",
    "stack",
)  # codes whose messages name two sizes


class Ancestry:
    """Follows sizes back through the nodes of a path. `value` evaluates a size at the counterexample."""

    def __init__(self, path: Path, value: Callable[[Size], Size]) -> None:
        self._value = value
        self._makers = path.makers()
        self._first_holders: dict[Size, tuple[Tensor, int]] = {}
        for tensor in self._makers:
            for axis, size in enumerate(tensor.shape):
                self._first_holders.setdefault(size, (tensor, axis))

    def maker_of(self, tensor: Tensor) -> Node | None:
        return self._makers.get(tensor)

    def lineages(self, obligation: Obligation, operand: Tensor) -> tuple[Lineage, ...]:
        """The history of each size of the operand that the obligation's message names, for two axes at most."""
        named = [each for each in obligation.arguments if isinstance(each, Expr)]
        mask = mask_of(obligation.holds)
        if obligation.node.is_anonymous and not mask:  # it fails at every size
            if not named:
                return self._of_fixed_size(obligation, operand)
            mask = reduce(or_, map(mask_of, named))
        varying = [(axis, size) for axis, size in enumerate(operand.shape) if mask_of(size) & mask]
        is_named = [
            any(same(size, each) for each in named) for tensor in obligation.node.inputs for size in tensor.shape
        ]
        if any(is_named):
            varying = [(axis, size) for axis, size in varying if any(same(size, each) for each in named)]
            # Of equal sizes, such as H and W at a square counterexample, the message means one axis.
            varying = varying[-1:] if len({id(size) for _, size in varying}) < len(varying) else varying
        return tuple(
            Lineage(axis, show(size), self._steps(operand, axis, obligation.node)) for axis, size in varying[:2]
        )

    def _of_fixed_size(self, obligation: Obligation, operand: Tensor) -> tuple[Lineage, ...]:
        """Where a number such as a count of channels was made. The sizes that clash are the last in a message."""
        named = [each for each in obligation.arguments if type(each) is int][-2:]
        axes = [axis for axis, size in enumerate(operand.shape) if type(size) is int and size > 1 and size in named]
        if len(axes) != 1 or len(named) != 2 or obligation.code not in _CLASHES:
            return ()
        tensor, size = operand, next(each for each in named if same(each, operand.shape[axes[0]]))
        while (node := self._makers.get(tensor)) and node.is_anonymous:
            holders = [each for each in node.inputs if any(same(size, other) for other in each.shape)]
            if not holders or any((maker := self._makers.get(each)) and maker.op == "param" for each in holders):
                return (Lineage(axes[0], show(size), (self._step(node, obligation.node, size),)),)
            tensor = holders[0]
        return ()

    def _step(self, node: Node, user: Node, size: int) -> Step:
        if not node.is_anonymous:
            return Step(label_of(node, user) or node.name, node.op, size)
        # A line that runs several layers, as the call of a `Sequential` does, does not say which of them it was.
        is_shared = len(self._modules[node.location]) > 1
        return Step((is_shared and node.module()) or _excerpt(node.location) or node.name, node.op, size, node.location)

    @cached_property
    def _modules(self) -> dict[Location | None, set[str]]:
        modules = defaultdict(set)
        for node in self._makers.values():
            modules[node.location].add(node.module())
        return modules

    def _steps(self, tensor: Tensor, axis: int, user: Node) -> tuple[Step, ...]:
        """The nodes that changed a size, earliest first, without detours such as flattening and unflattening."""
        steps: dict[Size, Step] = {}
        for size, node, value in reversed(list(self._changes(tensor, axis))):
            while size in steps and next(reversed(steps)) is not size:
                steps.popitem()
            steps.setdefault(size, self._step(node, user, value))
        found = list(steps.values())
        # One call of a library's function may be several nodes.
        return tuple(a for a, b in zip_longest(found, found[1:]) if not (b and _is_same_call(a, b)))

    def _changes(self, tensor: Tensor, axis: int) -> Iterator[tuple[Size, Node, int]]:
        """Each node that changed the size on this axis, with the size after it and its value. Latest first."""
        for _ in range(_LONGEST):
            size = tensor.shape[axis]
            tensor, axis = self._earliest_holder(tensor, axis)
            node, value = self._makers.get(tensor), self._value(size)
            if node is None or not isinstance(value, int):
                return
            earlier = self._size_before(node, tensor, axis)
            if earlier is None and self._first_holders.get(size, (tensor,))[0] is not tensor:
                tensor, axis = self._first_holders[size]  # it came as a number, read from that tensor's shape
                continue
            if earlier is None or not same(self._value(earlier[0].shape[earlier[1]]), value):
                yield size, node, value
            if earlier is None:
                return
            tensor, axis = earlier

    def _size_before(self, node: Node, result: Tensor, axis: int) -> tuple[Tensor, int] | None:
        """Guess the operand and axis that a result's size came from: the largest of each operand's likeliest axis."""
        mask = mask_of(result.shape[axis])
        axes = (
            (each, [n for n in _axes_from(each, result, axis) if mask_of(each.shape[n]) & mask]) for each in node.inputs
        )
        sources = [(each, found[0]) for each, found in axes if found]
        return max(sources, key=lambda pair: bounds(self._value(pair[0].shape[pair[1]]))[0], default=None)

    def _earliest_holder(self, tensor: Tensor, axis: int) -> tuple[Tensor, int]:
        while node := self._makers.get(tensor):
            size = tensor.shape[axis]
            holders = ((each, n) for each in node.inputs for n in _axes_from(each, tensor, axis))
            holder = next((pair for pair in holders if same(pair[0].shape[pair[1]], size)), None)
            if holder is None:
                break
            tensor, axis = holder
        return tensor, axis


def _is_same_call(a: Step, b: Step) -> bool:
    """The same op at the same place is another layer, or another round of a loop."""
    return a.location is not None and (a.node, a.location) == (b.node, b.location) and a.op != b.op


def _axes_from(operand: Tensor, result: Tensor, axis: int) -> list[int]:
    """The operand's axes, the likeliest source of the result's axis first."""
    return sorted(range(operand.rank), key=lambda n: abs(operand.rank - n - result.rank + axis))


def label_of(maker: Node | None, user: Node) -> str | None:
    """The source text of a result that has no name, as it is made inside the expression that uses it."""
    if maker and maker.is_anonymous:
        # Where their stacks part is the expression, as the user's function has it. None does inside a library's layer.
        stacks = ((*node.calls[::-1], node.location) for node in (maker, user))
        return _excerpt(next((made for made, used in zip(*stacks) if made != used), None))
    return _cut(_text_at(maker.location), _LONGEST_LABEL) if maker and maker.name == user.name else None


def _excerpt(place: Location | None) -> str | None:
    """The Python expression at a place. One that is long, or goes on in the next line, loses what is in brackets."""
    text = _text_at(place)
    spans, opened = [], []
    for n, character in enumerate(text):
        if character in "([":
            opened.append(n)
        elif character in ")]" and opened:
            start = opened.pop()
            spans += [] if opened else [(start + 1, n)]
    if opened:
        text = text[: opened[0] + 1] + ("...)" if text[opened[0]] == "(" else "...]")
    for start, end in reversed(spans) if len(text) > _LONGEST_LABEL else ():
        if end - start > 3:
            text = f"{text[:start]}...{text[end:]}"
    return _cut(text, _LONGEST_LABEL * 3 // 2)


def _text_at(place: Location | None) -> str:
    return place.text[place.column - 1 :][: place.width] if place else ""


def _cut(text: str, longest: int) -> str | None:
    return (text if len(text) <= longest else text[: longest - 3] + "...") or None


def changed_rank(graph: Graph, path: Path) -> str | None:
    """A hint, if a squeeze gives a lower rank on this path than on another."""
    others = {(n.name, n.location): n for other in graph.paths if other is not path for n in other.nodes if n.outputs}
    for node in path.nodes:
        twin = others.get((node.name, node.location))
        if twin and node.outputs and node.op.lower() == "squeeze" and twin.outputs[0].rank > node.outputs[0].rank:
            here, elsewhere = (show_shape(each.outputs[0].shape) for each in (node, twin))
            return f"`{node.name}` is {here} here, but {elsewhere} at other sizes: squeeze only axes that are always 1"
    return None


def swapped_axes(node: Node, code: str, labels: Sequence[str] = ()) -> str | None:
    """A hint, if two operands would fit at every size with two axes of one exchanged."""
    if len(node.inputs) < 2:
        return None
    a, b = node.inputs[:2]
    first, second = labels[:2] or (a.name, b.name)
    if code == "inner" and min(a.rank, b.rank) >= 2:
        if node.op == "linear":
            fits = same(a.shape[-1], b.shape[0])
            remedy = "transpose it" if node.is_anonymous else "say `weight_layout=in_out`, or transpose it"
            return f"`{second}` looks like [in, out]: {remedy}" if fits else None
        turned = second if same(a.shape[-1], b.shape[-1]) else first if same(a.shape[-2], b.shape[-2]) else None
        return f"the last two axes of `{turned}` look swapped: transpose them" if turned else None
    if code in ("broadcast", "concat") and a.rank == b.rank:
        differing = [n for n in range(a.rank) if not same(a.shape[n], b.shape[n])]
        for m, n in combinations(differing, 2):
            if same(a.shape[m], b.shape[n]) and same(a.shape[n], b.shape[m]):
                return f"axes {m} and {n} of `{second}` look swapped: transpose them"
    return None
