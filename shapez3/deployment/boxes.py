"""A large box of sizes inside a set of them. Each side is an arithmetic series, and tied dims share a side."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from math import gcd, prod

from shapez3.analysis.valid.condition import independent
from shapez3.analysis.valid.extents import Point, extent, restricted
from shapez3.deployment.model import TracedModel
from shapez3.solver.search import MODERATE
from shapez3.symbolic import Size, Truth, all_of, mask_of, negate, symbols_in
from shapez3.symbolic.closed_forms import cycle
from shapez3.symbolic.logic import conjuncts

_FAR = 2**32  # steps along an open side
_SHARES = 1024
_MOST_STRIDES = 12


@dataclass(frozen=True, slots=True)
class Side:
    """Each of its dims is `start + step * k`, for one k in `0..last`."""

    starts: Mapping[str, int]
    steps: Mapping[str, int]
    last: int | None

    def moved(self, by: int) -> Side:
        """The same series, from its term `by` on."""
        starts = {name: start + by * self.steps[name] for name, start in self.starts.items()}
        return Side(starts, self.steps, None if self.last is None else self.last - by)

    def holds(self, sizes: Mapping[str, Size]) -> Truth:
        lead, *others = self.starts
        way, step = sizes[lead] - self.starts[lead], self.steps[lead]
        tied = all_of((sizes[name] - self.starts[name]) * step == way * self.steps[name] for name in others)
        return (way >= 0) & (way % step == 0) & (self.last is None or way <= step * self.last) & tied


def count(box: Sequence[Side]) -> int:
    return prod(_FAR if side.last is None else side.last + 1 for side in box)


def last_where(holds: Callable[[int], bool], most: int) -> int:
    """The greatest number up to `most` at which something holds. It holds at 0, and for good once it has ceased to."""
    low, high = (most, most) if most == 0 or holds(most) else (0, most - 1)
    while low < high:
        middle = min((low + high + 1) // 2, 4 * low + 4)
        low, high = (middle, high) if holds(middle) else (low, middle - 1)
    return low


def groups_of(model: TracedModel, condition: Truth) -> Iterator[tuple[list[str], Truth]]:
    """The dims that vary, in groups that the condition does not link, each with its part of the condition."""
    groups = independent(conjuncts(condition))
    yield from (([symbol.name for symbol in symbols_in(group)], group) for group in groups if mask_of(group))
    loose = (symbol for symbol in symbols_in(*model.graph.sizes.values()) if not symbol.mask & mask_of(condition))
    yield from (([symbol.name], True) for symbol in loose)


def largest_box(model: TracedModel, names: Sequence[str], inside: Truth, seed: Point) -> list[Side]:
    """A box over these dims that holds the seed, is proved to lie `inside`, and has no side that can be longer."""
    sizes = model.graph.sizes

    def fits(box: Sequence[Side]) -> bool:
        within = all_of(side.holds(sizes) for side in box)
        return model.open_solver.example(within & negate(inside), MODERATE // 4).impossible

    hull = _hull(model, names, inside, seed)
    if fits(hull):
        return hull
    period = cycle(inside)
    strides = [each for each in range(1, min(period, 2**12) + 1) if period % each == 0]
    hulls = ([_thinned(side, stride, seed) for side in hull] for stride in strides[-_MOST_STRIDES:] + strides[:1])
    return max((_grown(each, seed, fits) for each in {repr(each): each for each in hulls}.values()), key=count)


def _hull(model: TracedModel, names: Sequence[str], inside: Truth, seed: Point) -> list[Side]:
    sizes, sides = model.graph.sizes, list[Side]()
    solver = restricted(model.solver, inside, *(sizes[name] for name in names))
    for dim in (dim for dim in model.graph.dims if dim.name in names):
        reach = extent(solver, inside, dim, seed)
        last = None if reach.max is None else (reach.max - reach.min) // reach.step
        own = Side({dim.name: reach.min}, {dim.name: reach.step}, last)
        for n, side in enumerate(sides):
            joined = Side({**side.starts, **own.starts}, {**side.steps, **own.steps}, last)
            if side.last == last and solver.example(inside & negate(joined.holds(sizes))).impossible:
                sides[n] = joined
                break
        else:
            sides.append(own)
    return sides


def _place(side: Side, seed: Point) -> int:
    lead = next(iter(side.starts))
    return (seed[lead] - side.starts[lead]) // side.steps[lead]


def _thinned(side: Side, stride: int, seed: Point) -> Side:
    """The terms that are a multiple of `stride` away from the seed."""
    factor = stride // gcd(stride, *side.steps.values())
    side = side.moved(_place(side, seed) % factor)
    steps = {name: step * factor for name, step in side.steps.items()}
    return Side(side.starts, steps, None if side.last is None else side.last // factor)


def _grown(hull: Sequence[Side], seed: Point, fits: Callable[[Sequence[Side]], bool]) -> list[Side]:
    """From the seed, each side down; then all up together, so that none is starved; then each up."""
    box = [replace(side.moved(_place(side, seed)), last=0) for side in hull]

    def changed(n: int, side: Side) -> list[Side]:
        return [*box[:n], side, *box[n + 1 :]]

    def lowered(n: int) -> Side:
        return box[n].moved(-last_where(lambda by: fits(changed(n, box[n].moved(-by))), _place(hull[n], seed)))

    def longer(n: int, by: int) -> Side:
        return replace(box[n], last=(box[n].last or 0) + by)

    def room(n: int) -> int:
        last = hull[n].moved(_place(hull[n], box[n].starts)).last
        return _FAR if last is None else last - (box[n].last or 0)

    def together(share: int) -> list[Side]:
        return [longer(n, room(n) * share // _SHARES) for n in range(len(box))]

    def raised(n: int) -> Side:
        if hull[n].last is None and fits(changed(n, endless := replace(box[n], last=None))):
            return endless
        return longer(n, last_where(lambda by: fits(changed(n, longer(n, by))), room(n)))

    for n in range(len(box)):
        box[n] = lowered(n)
    box = together(last_where(lambda share: fits(together(share)), _SHARES))
    for n in range(len(box)):
        box[n] = raised(n)
    return box
