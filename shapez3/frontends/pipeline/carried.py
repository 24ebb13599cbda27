"""The invariant of the tensors that go from one call of a loop to the next."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from shapez3.contract.body import Outcome
from shapez3.control.invariants import NoInvariantError, age_now, is_newer
from shapez3.control.recurrences import ClosedForm, Interval, Moment, Recurrence, Walked, among, recurrence_of
from shapez3.symbolic import Atom, Size, Truth, implies, same
from shapez3.symbolic.evaluation import parts
from shapez3.trace.storage import is_row_major
from shapez3.trace.tensor import Content, Elements, Formula, Index, Tensor
from shapez3.trace.tracer import limit, settle
from shapez3.trace.walk import current
from shapez3.values.content import Probe, any_position, integers, is_listable, where_tainted

_CALLS_WITHOUT_WRAP = 2**24
_AFTER = " after some calls"  # ends the description of each symbol that stands for a range

Slot = tuple[str, str, int]  # a tensor; "size", "item" or "offset"; and which axis or item


@dataclass(frozen=True, slots=True, eq=False)
class Carried:
    """The fed inputs of a call."""

    tensors: Mapping[str, Tensor]
    outcome: Outcome | None = None  # of the call before, if that was walked by itself
    is_guess: bool = False


class Timeline(Protocol):
    most: Size  # the number of calls

    def moment(self, rounds: Size) -> Moment:
        """So many rounds after those that were walked one by one."""

    def walked(self, before: Moment, age: int) -> Walked:
        """The latest round."""


@dataclass(slots=True)
class _Traits:
    """What is guessed of one tensor, besides its numbers."""

    model: Tensor
    from_data: bool
    is_dense: bool
    items: int | None = None  # how many, if its elements are followed one by one
    slopes: Sequence[int] | None = None  # else how an element rises along each axis, if they are followed at all


@dataclass(slots=True)
class _Group:
    """Numbers that are guessed to stay equal, as the lengths of all layers' caches do."""

    guess: Recurrence
    slots: list[Slot] = field(default_factory=list)


class CarriedInvariant:
    def __init__(self, first: Carried, second: Carried, age: int, timeline: Timeline) -> None:
        self._timeline, self._now = timeline, Moment(0, {})
        self._marks = 0, 0  # how many facts and obligations there were before the round on the guess
        self._ranged = 0  # the age from which unknowns may stand for a range of the guess
        self._may_wrap = False
        self._traits: dict[str, _Traits] = {}
        groups: dict[Hashable, _Group] = {}
        walked = timeline.walked(self._now, age)
        for name, tensor in first.tensors.items():
            other = second.tensors[name]
            if (tensor.rank, tensor.dtype) != (other.rank, other.dtype):
                raise NoInvariantError
            self._traits[name] = traits = _traits_of(tensor, other)
            before, later = _numbers(name, tensor, traits), _numbers(name, other, traits)
            for slot, a in before.items():
                b, varies = later[slot], is_newer(age, a)
                key = slot if varies or slot[1] == "offset" else (slot[1], _key(a), _key(b))
                if key not in groups:
                    groups[key] = _Group(among(a, b) if varies else recurrence_of(a, b, walked))
                groups[key].slots.append(slot)
        self._groups = list(groups.values())

    def after(self, steps: Size) -> Carried:
        walk = current()
        if self._may_wrap:
            reason = "a size that the loop feeds passes through a 32-bit integer, which so many calls can overflow"
            limit(self._timeline.most <= _CALLS_WITHOUT_WRAP, "not-followed", reason, "give the calls an upper limit")
        self._now = self._timeline.moment(steps)
        self._marks, self._ranged = (len(walk.facts), len(walk.path.obligations)), age_now()
        numbers: dict[Slot, Size | Interval] = {}
        for group in self._groups:
            guess, (name, kind, place) = group.guess, group.slots[0]
            value: Size | Interval
            if isinstance(guess, ClosedForm):
                value = guess.at(self._now)
            elif kind == "size":
                value = guess.symbol(f"axis {place} of `{name}`{_AFTER}", 0)
            else:
                value = guess if kind == "offset" else guess.symbol(_element_of(name), None)
            numbers |= dict.fromkeys(group.slots, value)
        return Carried({name: _tensor(name, each, numbers) for name, each in self._traits.items()}, is_guess=True)

    def confirm(self, given: Carried, result: Carried, steps: Size, age: int) -> bool:
        holds, numbers = True, dict[Slot, Size]()
        for name, traits in self._traits.items():
            tensor = result.tensors[name]
            if (tensor.rank, tensor.dtype) != (traits.model.rank, traits.model.dtype):
                raise NoInvariantError
            holds &= _weakened(traits, tensor)
            numbers |= _numbers(name, tensor, traits)
        walked, groups = self._timeline.walked(self._now, self._ranged), list[_Group]()
        for group in self._groups:
            split: dict[Hashable, _Group] = {}
            for slot in (each for each in group.slots if each in numbers):
                if (key := _key(numbers[slot])) not in split:
                    split[key] = _Group(group.guess.checked(numbers[slot], walked))
                split[key].slots.append(slot)
            holds &= all(part.guess is group.guess for part in split.values())
            holds &= len(split) <= 1 or isinstance(group.guess, ClosedForm)
            groups += split.values()
        sizes = (size for tensor in result.tensors.values() for size in tensor.shape)
        is_endless = (self._timeline.most <= _CALLS_WITHOUT_WRAP) is not True
        if not holds and not self._may_wrap and is_endless and any(map(_may_wrap, sizes)):
            self._may_wrap = True  # the same guess is tried again, for as many calls as cannot overflow
            return False
        self._groups = groups
        if holds and any(isinstance(group.guess, Interval) for group in groups):
            self._require_enough()
        return holds

    def _require_enough(self) -> None:
        """A range refutes nothing. Unless it proves all that it bears on, more is learnt from the calls one by one."""
        walk = current()

        def is_ranged(*conditions: Truth) -> bool:
            symbols = walk.graph.data_symbols_in(*conditions)
            return any(each.what.endswith(_AFTER) and is_newer(self._ranged, each.symbol.expr) for each in symbols)

        claims = [implies(each.path_condition, each.holds) for each in walk.path.obligations[self._marks[1] :]]
        claims = list(filter(is_ranged, claims))
        learnt = walk.facts.keep(self._marks[0])
        for fact in (
            *(each for each in learnt if not is_ranged(each)),
            *(each.constraint for each in walk.graph.data_symbols_in(*claims)),
        ):
            walk.learn(fact)
        if not all(map(walk.knows, claims)):
            raise NoInvariantError
        for fact in learnt:
            walk.learn(fact)


def _element_of(name: str) -> str:
    return f"an element of `{name}`{_AFTER}"


def _may_wrap(size: Size) -> bool:
    return any(isinstance(each, Atom) and each.op == "div" and same(each.args[1], 2**32) for each in parts((size,)))


def _key(size: Size) -> Hashable:
    """`==` of two sizes is a condition, and equal ones are one object."""
    return (size,) if isinstance(size, int) else id(size)


def _traits_of(first: Tensor, second: Tensor) -> _Traits:
    traits = _Traits(first, first.from_data and second.from_data, is_row_major(first) and is_row_major(second))
    if not first.dtype.is_discrete or (_is_raw_data(first) and _is_raw_data(second)):
        return traits
    if same(first.shape, second.shape) and is_listable(first.shape):
        traits.items = len(integers(first))
        return traits
    place, probe = any_position(second.shape, real=False), Probe()
    here = probe.element(second, place)
    rises = [probe.element(second, (*place[:n], at + 1, *place[n + 1 :])) - here for n, at in enumerate(place)]
    traits.slopes = [rise if type(rise) is int and not same(at, 0) else 0 for rise, at in zip(rises, place)]
    return traits


def _is_raw_data(tensor: Tensor) -> bool:
    """Whether it is made of input data that nothing bounds, so that nothing is lost if its elements are forgotten."""
    if not tensor.from_data or is_listable(tensor.shape, 1):
        return False
    return where_tainted(Probe().element(tensor, any_position(tensor.shape, real=False))) is True


def _weakened(traits: _Traits, result: Tensor) -> bool:
    """Drop the traits that the result lacks. True if it has them all."""
    before = traits.from_data, traits.is_dense, traits.items
    if result.layout != traits.model.layout:
        raise NoInvariantError
    traits.from_data &= result.from_data
    traits.is_dense &= is_row_major(result)
    if traits.items is not None and not same(result.shape, traits.model.shape):
        traits.items = None
    if result.dtype.is_discrete and traits.items is None and traits.slopes is None:
        traits.from_data &= _is_raw_data(result)
    return before == (traits.from_data, traits.is_dense, traits.items)


def _numbers(name: str, tensor: Tensor, traits: _Traits) -> dict[Slot, Size]:
    numbers = {(name, "size", axis): size for axis, size in enumerate(tensor.shape)}
    if traits.items is not None:
        numbers |= {(name, "item", at): item for at, item in enumerate(integers(tensor))}
    elif traits.slopes is not None:
        place = any_position(tensor.shape, real=False)
        numbers[name, "offset", 0] = settle(Probe().element(tensor, place) - _rise(traits.slopes, place))
    return numbers


def _rise(slopes: Sequence[int], index: Index) -> Size:
    return sum(slope * at for slope, at in zip(slopes, index))


def _tensor(name: str, traits: _Traits, numbers: Mapping[Slot, Size | Interval]) -> Tensor:
    def sizes(kind: str, count: int) -> list[Size]:
        return [each for at in range(count) if not isinstance(each := numbers[name, kind, at], Interval)]

    model, slopes = traits.model, traits.slopes
    shape = sizes("size", model.rank)
    content: Content | None = None
    if traits.items is not None and same(tuple(shape), model.shape):
        content = Elements(sizes("item", traits.items))
    elif slopes is not None:
        offset = numbers[name, "offset", 0]

        def element(probe: Probe, index: Index) -> Size:
            return (offset.symbol(_element_of(name), None) if isinstance(offset, Interval) else offset) + _rise(
                slopes, index
            )

        content = Formula(element)
    tensor = Tensor(shape, model.dtype, content, layout=model.layout)
    tensor.name, tensor.from_data = name, traits.from_data
    tensor.strides = None if traits.is_dense else lambda: None
    return tensor
