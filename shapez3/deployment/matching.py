"""One model's dims in terms of another's. They are matched by their places in the inputs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from shapez3.deployment.model import Input, TracedModel, calls_of
from shapez3.symbolic import Atom, Expr, Size, Truth, Valuation, all_of, bounds, symbols_in
from shapez3.trace.program import Dim


def paired(old: Sequence[str], new: Sequence[str]) -> list[tuple[str | None, str | None]]:
    """Tensors of one name go together, and the others in their order. None stands beside one that is left over."""
    others = iter([name for name in new if name not in old])
    pairs: list[tuple[str | None, str | None]] = [(name, name if name in new else next(others, None)) for name in old]
    return pairs + [(None, name) for name in others]


def paired_inputs(old: Sequence[Input], new: Sequence[Input]) -> list[tuple[Input | None, Input | None]]:
    olds, news = ({each.name: each for each in inputs} for inputs in (old, new))
    pairs = paired(list(olds), list(news))
    return [(None if a is None else olds[a], None if b is None else news[b]) for a, b in pairs]


def places(old: Sequence[Input], new: Sequence[Input]) -> Iterator[tuple[Size, Size]]:
    """The sizes at each axis that both have, and the integers at each element that both fix."""
    for a, b in paired_inputs(old, new):
        if a and b and len(a.shape) == len(b.shape):
            yield from zip(a.shape, b.shape)
            if a.value and b.value:
                count = max(len(a.value), len(b.value))
                items = zip(a.value * (count // len(a.value)), b.value * (count // len(b.value)))
                yield from ((x, y) for x, y in items if isinstance(x, (int, Expr)) and isinstance(y, (int, Expr)))


class Translation:
    """The `target`'s sizes and conditions over the dims of the `source`, when both are given the same inputs."""

    def __init__(self, source: TracedModel, target: TracedModel) -> None:
        self.source, self.target = source, target
        self.values: dict[Atom, Size] = {}
        self.unmatched: list[str] = []  # dims that no input settles
        calls = zip(calls_of(source.contract, source.graph), calls_of(target.contract, target.graph))
        self._equations = sorted(
            (*places(source.inputs, target.inputs), *calls), key=lambda pair: not _is_symbol(pair[1])
        )
        in_inputs = symbols_in(*(own for _, own in self._equations))
        names = {**source.graph.sizes, **source.session.derived}
        self._solve()
        # No input settles the rest, so their names are all that there is to go by.
        self.guessed: list[str] = []  # those of them that are part of some axis
        for symbol in symbols_in(*target.graph.sizes.values()):
            if symbol not in self.values:
                self.values[symbol] = names.get(symbol.name, int(symbol.low))
                self.unmatched += [symbol.name] * (symbol.name not in names and target.depends_on(symbol))
                self.guessed += [symbol.name] * (symbol in in_inputs)
                self._solve()
        self.of = Valuation(self.values)

    def _solve(self) -> None:
        """Find each dim that is the one unknown of an axis, and linear in it."""
        count = None
        while count != len(self.values):
            count = len(self.values)
            for given, own in self._equations:
                unknowns = [symbol for symbol in symbols_in(own) if symbol not in self.values]
                if isinstance(own, Expr) and len(unknowns) == 1 and _is_linear(own, unknowns[0]):
                    at_0, at_1 = (Valuation({**self.values, unknowns[0]: n})(own) for n in (0, 1))
                    low, high = bounds(at_1 - at_0)
                    if not low <= 0 <= high:
                        self.values[unknowns[0]] = (given - at_0) // (at_1 - at_0)

    @property
    def shapes_agree(self) -> Truth:
        return all_of(given == self.of(own) for given, own in self._equations)

    def within(self, dims: Sequence[Dim]) -> Truth:
        sizes = ((dim, self.of(self.target.graph.sizes[dim.name])) for dim in dims)
        return all_of((size >= dim.low) & (dim.high is None or size <= dim.high) for dim, size in sizes)


def _is_symbol(size: Size) -> bool:
    return any(size is symbol.expr for symbol in symbols_in(size))


def _is_linear(size: Expr, symbol: Atom) -> bool:
    factors = ([size.pool.atoms[serial] for serial in monomial] for monomial, _ in size.terms)
    return all([atom for atom in atoms if atom.mask & symbol.mask] in ([], [symbol]) for atoms in factors)
