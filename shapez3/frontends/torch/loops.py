"""The loops and statements of a rewritten function. A `for` over a symbolic number of items is proved by induction."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from types import CellType
from typing import Any, NamedTuple

import torch

from shapez3.control.induction import Loop, Round, by_induction
from shapez3.control.invariants import NoInvariantError, age_now
from shapez3.control.speculation import speculate
from shapez3.frontends.torch.carried import Carried, Weakened, collected, has_indices
from shapez3.frontends.torch.context import CALL, current_call, entry
from shapez3.frontends.torch.heap import UNBOUND, Snapshot, set_state, state_of
from shapez3.frontends.torch.numbers import wrapped
from shapez3.frontends.torch.regions import run_region
from shapez3.frontends.torch.sequences import MOST_ROUNDS, SymbolicIterator, SymbolicList, SymbolicSequence, as_sequence
from shapez3.frontends.torch.tensors import Autograd
from shapez3.symbolic import Atom, Size, bounds, mask_of
from shapez3.symbolic.evaluation import parts
from shapez3.trace.record import Obligation
from shapez3.trace.storage import Write
from shapez3.trace.tensor import Tensor
from shapez3.trace.tracer import branch, known
from shapez3.trace.walk import current

_FEW_COUNTS = 1  # a loop with no more trip counts than this is run for each, which forgets nothing
_SOME_COUNTS = 48  # and so is one with no more than this, if induction would forget something
_FEW_ITEMS = 4  # or than this, if it fills a list, as only Python's own lists can do all that one may
_ATTEMPTS = 6


class Variables(NamedTuple):
    """What the source says of a loop's variables."""

    private: Sequence[str] = ()  # no later round, and nothing after the loop, reads what a round leaves in them
    growing: Sequence[str] = ()  # lists that it adds to, and that have no other name
    unread: Sequence[str] = ()  # those of the lists that it does nothing else with


def _cells(body: Any, names: Sequence[str]) -> list[CellType]:
    cells = zip(body.__code__.co_freevars, body.__closure__ or ())
    return [cell for name, cell in cells if name in names]


def statement(body: Callable[[], Any], private: Sequence[str]) -> Any:
    """Run a statement, and merge its paths. The `private` variables are used nowhere else."""
    if CALL.get() is None:
        return body()
    return run_region(body, [body], _cells(getattr(body, "func", body), private))


@entry
def loop(
    body: Callable[[Any], bool], items: Any, names: Sequence[Sequence[str]], may_break: bool, merges: bool
) -> None:
    """Run a `for` loop. `body` takes an item, and says whether it met a `break`."""
    sequence, variables = as_sequence(items) if CALL.get() else None, Variables(*names)
    if sequence is not None and not may_break and _is_proved(body, sequence, variables):
        if type(items) is SymbolicIterator:
            items.taken = items.length
        return
    for item in items:
        if statement(partial(body, item), variables.private) if merges else body(item):
            break


def _is_proved(body: Any, sequence: SymbolicSequence, variables: Variables) -> bool:
    if _counts(sequence) <= _FEW_COUNTS:
        return False
    return not branch(sequence.length >= 1) or _PythonLoop(body, sequence, variables).is_proved()


def comprehension(element: Callable[[Any], list[Any]], items: Any, merges: bool) -> Any:
    """A list comprehension. `element` gives what it makes of one item."""
    results: list[Any] = []

    def body(item: Any) -> bool:
        results.extend(element(item))
        return False

    vars(body)["calls"] = element, body.__closure__  # for snapshots, which do not look into the tracer's functions
    loop(body, items, ((), ("results",), ("results",)), False, merges)
    return results


def total(items: Any, start: Any = 0) -> Any:
    """`sum`, of a list whose length is symbolic."""

    def body(item: Any) -> bool:
        nonlocal start
        start = start + item
        return False

    vars(body)["calls"] = body.__closure__
    loop(body, items, (), False, False)
    return start


def _counts(sequence: SymbolicSequence) -> float:
    low, high = bounds(sequence.length)
    least = int(max(low, 0))
    few = (
        most
        for most in (_FEW_COUNTS, _FEW_ITEMS, _SOME_COUNTS)
        if most < high - low and known(sequence.length <= least + most)
    )
    return next(few, high - low)


class _Place(NamedTuple):
    """A variable, an attribute or an item."""

    holder: Any
    key: Any

    @property
    def name(self) -> tuple[int, Any]:
        return id(self.holder), self.key

    def get(self) -> Any:
        return state_of(self.holder).get(self.key, UNBOUND)

    def put(self, value: Any) -> None:
        set_state(self.holder, state_of(self.holder) | {self.key: value})


def _changed(before: Snapshot) -> Iterator[_Place]:
    """That a tensor has been written to once more is no change."""
    for holder, state in before.changes().values():
        old = before.saved[id(holder)][1]
        for key in old | state:
            a, b = old.get(key, UNBOUND), state.get(key, UNBOUND)
            if isinstance(a, Autograd) and isinstance(b, Autograd):
                if a.base is not b.base or (a.requires_grad, a.is_leaf) != (b.requires_grad, b.is_leaf):
                    yield _Place(holder, key)
            elif a is not b:
                yield _Place(holder, key)


class _PythonLoop(Loop):
    """Its state is all that the first round changes. Nothing else may change in a later one."""

    def __init__(self, body: Any, sequence: SymbolicSequence, variables: Variables) -> None:
        super().__init__(sequence.length, shares_state=True)
        self._body, self._sequence, self._private_names = body, sequence, variables.private
        self._private, self._growing, self._unread = ([_Place(c, 0) for c in _cells(body, each)] for each in variables)
        self._carried: list[tuple[_Place, Carried]] = []
        self._written: set[Tensor] = set()
        self._last: tuple[list[Any], Size, int] = [], 0, 0  # what a round added to each list, its number and its age

    def is_proved(self) -> bool:
        """For one round or more. If not, all is as it was before."""
        call = current_call()
        before, was_grad_enabled = Snapshot([self._body], call.globals), torch.is_grad_enabled()
        if not before.iterators:
            with speculate() as attempt, suppress(NoInvariantError):
                self._prove(before)
                attempt.keep()
                return True
        before.restore()
        torch.set_grad_enabled(was_grad_enabled)
        call.signal = None
        return False

    def _prove(self, before: Snapshot) -> None:
        path = current().path
        writes = len(path.writes)
        made = self._round(0)
        lists = [each for each in self._growing if type(each.get()) in (list, SymbolicList)]
        self._unread = [each for each in self._unread if each.name in {place.name for place in lists}]
        unread, apart = [each.get() for each in self._unread], {each.name for each in (*self._private, *lists)}
        for place in _changed(before):
            is_kept = not isinstance(place.get(), (Autograd, Tensor)) and id(place.holder) not in _insides(lists)
            if is_kept and place.name not in apart:
                self._carried.append((place, Carried(place.get(), made)))
        read = [each for each in lists if each.name not in {place.name for place in self._unread}]
        self._carried += [(each, Carried(each.get(), made, grows=True)) for each in read]
        self._written = {each.owner for each in path.writes[writes:] if each.owner not in made}
        is_lossy = self._written or any(map(has_indices, unread)) or any(each.is_lossy for _, each in self._carried)
        if _counts(self._sequence) <= (_SOME_COUNTS if is_lossy else _FEW_ITEMS if lists else 0):
            raise NoInvariantError
        self._forget_writes()
        self._unpack(self._final_state(self._packed(made)))
        self._forget_writes()
        additions, number, age = self._last
        for place, first, added in zip(self._unread, unread, additions):
            place.put(collected(first, added, number, self.most, age) if added else first)

    def _final_state(self, first: Round) -> Sequence[Any]:
        after_first = Snapshot([self._body], current_call().globals)
        for _ in range(_ATTEMPTS):
            with suppress(Weakened):
                return by_induction(self, first, 1, is_steady=False)
            after_first.restore()
        raise NoInvariantError

    def _forget_writes(self) -> None:
        """What the loop writes to may have been written by any number of rounds."""
        current().path.writes += [Write(owner, owner.derive()) for owner in self._written]

    def _round(self, number: Size) -> set[Tensor]:
        """Gives the tensors that it makes."""
        nodes, body = current().path.nodes, self._body
        start = len(nodes)
        run_region(lambda: body(self._sequence.item(wrapped(number))), [body], _cells(body, self._private_names))
        return {tensor for node in nodes[start:] for tensor in node.outputs}

    def step(self, number: Size, state: Sequence[Any]) -> Round:
        path = current().path
        self._unpack(state)
        for place in self._unread:
            place.put([])
        before, writes, age = Snapshot([self._body], current_call().globals), len(path.writes), age_now()
        given = {each for each in _leaves(state) if isinstance(each, Tensor)}
        start, was_grad_enabled = len(path.obligations), torch.is_grad_enabled()
        made = self._round(number)
        if torch.is_grad_enabled() != was_grad_enabled:
            raise NoInvariantError
        if any(_is_irregular(each, number) for each in path.obligations[start:]) and known(self.most <= MOST_ROUNDS):
            raise NoInvariantError
        places = [*self._private, *self._unread, *(place for place, _ in self._carried)]
        allowed, insides = {each.name for each in places}, _insides(self._growing)
        if any(each.name not in allowed and id(each.holder) not in insides for each in _changed(before)):
            raise NoInvariantError
        if not {each.owner for each in path.writes[writes:]} <= made | given | self._written:
            raise NoInvariantError
        self._last = [each.get() for each in self._unread], number, age
        return self._packed(made)

    def _packed(self, made: set[Tensor]) -> Round:
        return Round(True, [each.packed(place.get(), made) for place, each in self._carried], ())

    def _unpack(self, state: Sequence[Any]) -> None:
        for (place, each), value in zip(self._carried, state):
            place.put(each.unpacked(value))

    def wants_induction(self, walked: int, is_steady: bool) -> bool:
        return True

    def reason_to_stop(self, walked: int, forks: int) -> str | None:
        return None


def _is_irregular(obligation: Obligation, number: Size) -> bool:
    """Whether it may fail in some middle round alone, which is found exactly only round by round."""
    if obligation.holds is False or obligation.fails is False:
        return True
    atoms = (each for each in parts([obligation.holds]) if isinstance(each, Atom))
    return any(each.op in ("div", "mod") and each.mask & mask_of(number) for each in atoms)


def _insides(lists: Sequence[_Place]) -> set[int]:
    """The ids of what changes when one of the lists is added to."""
    values = [each.get() for each in lists]
    return {id(each if type(each) is list else vars(each)) for each in values if type(each) in (list, SymbolicList)}


def _leaves(values: Sequence[Any]) -> Iterator[Any]:
    for each in values:
        yield from _leaves(each) if type(each) is tuple else (each,)
