"""The loops and statements of a rewritten function. A `for` over a symbolic number of items is proved by induction."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from types import CellType
from typing import Any

import torch

from shapez3.control.containers import TensorList
from shapez3.control.induction import Loop, Round, by_induction
from shapez3.control.invariants import NoInvariantError
from shapez3.control.merge import chosen
from shapez3.control.speculation import speculate
from shapez3.frontends.torch import real
from shapez3.frontends.torch.context import CALL, current_call, entry
from shapez3.frontends.torch.heap import UNBOUND, Snapshot, set_state, state_of
from shapez3.frontends.torch.numbers import unwrapped, wrapped
from shapez3.frontends.torch.regions import run_region
from shapez3.frontends.torch.sequences import SymbolicList, SymbolicSequence, as_sequence
from shapez3.frontends.torch.tensors import Autograd, SymbolicTensor
from shapez3.symbolic import Size, bounds, same
from shapez3.trace.storage import Write, is_row_major
from shapez3.trace.tensor import Tensor
from shapez3.trace.tracer import branch
from shapez3.trace.walk import Unsupported, current

_FEW_COUNTS = 8  # a loop with no more trip counts than this is run for each, which forgets nothing


def _variables(body: Any) -> dict[str, CellType]:
    return dict(zip(body.__code__.co_freevars, body.__closure__ or ()))


def statement(body: Callable[[], Any], private: Sequence[str]) -> Any:
    """Run a statement, and merge its paths. The `private` variables are used nowhere else."""
    if CALL.get() is None:
        return body()
    variables = _variables(getattr(body, "func", body))
    return run_region(body, [body], [variables[name] for name in private if name in variables])


@entry
def loop(
    body: Callable[[Any], bool],
    items: Any,
    private: Sequence[str],
    appended: Sequence[str],
    may_break: bool,
    merges: bool,
) -> None:
    """Run a `for` loop. `body` takes an item, and says whether it met a `break`."""
    sequence = as_sequence(items) if CALL.get() else None
    if sequence is not None and not may_break:
        low, high = bounds(sequence.length)
        if high - low > _FEW_COUNTS and _PythonLoop(body, sequence, private, appended).is_proved():
            return
    for item in items:
        if statement(partial(body, item), private) if merges else body(item):
            break


class _PythonLoop(Loop):
    """Its state is the variables that the body assigns or appends to. Nothing else may change from round to round."""

    def __init__(self, body: Any, sequence: SymbolicSequence, private: Sequence[str], appended: Sequence[str]) -> None:
        super().__init__(sequence.length, shares_state=True)
        self._body, self._sequence, self._private, self._appended = body, sequence, private, appended
        self._cells: list[CellType] = []
        self._templates: list[Any] = []  # what each holds after the first rounds
        self._written: set[Tensor] = set()

    def is_proved(self) -> bool:
        """If not, all is as it was before."""
        if not branch(self.most >= 1):
            return True
        call = current_call()
        before = Snapshot([self._body], call.globals)
        if not before.has_iterator:
            with speculate() as attempt, suppress(NoInvariantError):
                self._prove(before)
                attempt.keep()
                return True
        before.restore()
        call.signal = None
        return False

    def _prove(self, before: Snapshot) -> None:
        path, variables = current().path, _variables(self._body)
        writes = len(path.writes)
        self._round(0)
        changed = before.changes()
        for name, cell in variables.items():
            if id(cell) in changed or (name in self._appended and type(state_of(cell)[0]) in (list, SymbolicList)):
                self._cells.append(cell)
        self._templates = [state_of(cell)[0] for cell in self._cells]
        self._written = {each.owner for each in path.writes[writes:]}
        self._forget_writes()
        first = Round(True, [_packed(each) for each in self._templates], ())
        self._unpack(by_induction(self, first, 1, is_steady=False))
        self._forget_writes()

    def _forget_writes(self) -> None:
        """What the loop writes to may have been written by any number of rounds."""
        current().path.writes += [Write(owner, owner.derive()) for owner in self._written]

    def _round(self, number: Size) -> None:
        statement(partial(lambda body: body(self._sequence.item(wrapped(number))), self._body), ())

    def step(self, number: Size, state: Sequence[Any]) -> Round:
        path = current().path
        self._unpack(state)
        before, writes, nodes = Snapshot([self._body], current_call().globals), len(path.writes), len(path.nodes)
        lists = [vars(each) for each in (state_of(cell)[0] for cell in self._cells) if type(each) is SymbolicList]
        self._round(number)
        allowed = {*map(id, self._cells), *map(id, lists)}
        made = {tensor for node in path.nodes[nodes:] for tensor in node.outputs}
        changes = [state for key, (_, state) in before.changes().items() if key not in allowed]
        if any("autograd" not in each for each in changes):
            raise NoInvariantError
        if any(each.owner not in made and each.owner not in self._written for each in path.writes[writes:]):
            raise NoInvariantError
        values = [state_of(cell)[0] for cell in self._cells]
        if not all(map(_is_alike, self._templates, values)):
            raise NoInvariantError
        return Round(True, [_packed(each) for each in values], ())

    def _unpack(self, state: Sequence[Any]) -> None:
        for cell, template, value in zip(self._cells, self._templates, state):
            set_state(cell, {0: _unpacked(template, value)})

    def wants_induction(self, walked: int, is_steady: bool) -> bool:
        return True

    def reason_to_stop(self, walked: int, forks: int) -> str | None:
        return None


def _is_tensor_list(value: Any) -> bool:
    return type(value) is list and bool(value) and all(isinstance(each, torch.Tensor) for each in value)


def _packed(value: Any) -> Any:
    """A variable as an invariant takes it."""
    if isinstance(value, torch.Tensor):
        return real.value_of(value)
    if type(value) is SymbolicList:
        return value.tensors
    if _is_tensor_list(value):
        tensors = TensorList(0, lambda place: real.value_of(value[0]), real.value_of(value[0]).dtype)
        for each in value:
            tensors = _appended(tensors, each)
        return tensors
    if type(value) is tuple:
        return tuple(map(_packed, value))
    return unwrapped(value) if isinstance(value, int) and not isinstance(value, bool) else value


def _unpacked(template: Any, value: Any) -> Any:
    if isinstance(template, torch.Tensor):
        return _like(template, value)
    if isinstance(value, TensorList):
        return SymbolicList(value, partial(_like, template[-1]), _appended)
    return tuple(map(_unpacked, template, value)) if type(value) is tuple else wrapped(value)


def _like(template: torch.Tensor, value: Tensor) -> torch.Tensor:
    """A tensor after any number of rounds. Its strides are known only if each round leaves it contiguous."""
    if value is real.value_of(template):
        return template
    if not is_row_major(real.value_of(template)) and value.view is None:
        value.strides = lambda: None
    return SymbolicTensor.of(value, Autograd(template.requires_grad, not template.requires_grad))


def _is_alike(template: Any, value: Any) -> bool:
    """Whether a variable is of the same kind as after the first round, in all that an invariant does not look at."""
    if isinstance(template, torch.Tensor):
        if not isinstance(value, torch.Tensor) or template.requires_grad != value.requires_grad:
            return False
        return is_row_major(real.value_of(value)) or not is_row_major(real.value_of(template))
    if type(template) is tuple:
        return type(value) is tuple and len(template) == len(value) and all(map(_is_alike, template, value))
    return (template is UNBOUND) == (value is UNBOUND)


def _appended(tensors: TensorList, tensor: torch.Tensor) -> TensorList:
    if not isinstance(tensor, torch.Tensor) or (new := real.value_of(tensor)).dtype is not tensors.dtype:
        raise Unsupported("a list of tensors that a loop filled is given an item of another kind")

    def item(place: Size) -> Tensor:
        is_old = not same(tensors.length, 0) and place < tensors.length
        return new if is_old is False else chosen(is_old, tensors.item(place), new)

    return TensorList(tensors.length + 1, item, tensors.dtype, tensors.depth + 1)
