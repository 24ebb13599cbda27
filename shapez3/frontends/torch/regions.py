"""Parts of the model's code, such as a submodule's call, whose paths are merged at their end."""

from __future__ import annotations

import re
import traceback
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from types import CellType, FrameType
from typing import Any, NamedTuple, NoReturn

import torch

from shapez3.control.exploration import Region, explore
from shapez3.control.merge import CannotMergeError
from shapez3.frontends.torch.context import OpError, OpIndexError, current_call, entry, signal
from shapez3.frontends.torch.frames import frames_up_to, is_ours, is_pytorchs, stack_of_error
from shapez3.frontends.torch.heap import Changes, Snapshot, is_random, set_state
from shapez3.frontends.torch.labels import blame_named_tensors
from shapez3.frontends.torch.merging import Merger
from shapez3.frontends.torch.rewriting import rewrite
from shapez3.frontends.torch.transformer import Level
from shapez3.symbolic import Truth
from shapez3.trace.record import Obligation
from shapez3.trace.walk import DeadPath, Retrace, Unsupported, current

_FEW_RUNS = 8  # beyond them, the functions that fork are rewritten to merge after each statement
_FEW_FORKS = 16  # and so they are at this many in one run, as of a long `while` loop
_ARTEFACT = re.compile(r"Sym(Int|Float|Bool)|Symbolic[A-Z]|symbolic sizes|data pointer|recursion depth|read-only")
_FLOAT_AS_SIZE = re.compile(r"of ints.*SymbolicFloat|SymbolicFloat' object cannot be interpreted as an integer")


class _Effects(NamedTuple):
    result: Any
    changes: Changes
    is_grad_enabled: bool


class _Raised(NamedTuple):
    """An exception that something outside the region may catch."""

    error: Exception


@entry
def run_region(work: Callable[[], Any], roots: Iterable[Any], dispensable: Sequence[CellType] = ()) -> Any:
    """Do work that can change only what the roots reach, along each of its paths."""
    call = current_call()
    try:
        snapshot = Snapshot(roots, call.globals)
    except Exception as error:  # it is not the model that raised it
        raise Unsupported(f"the state of the model cannot be saved here: {_first_line(error)}") from None
    if snapshot.iterators and call.is_in_region:
        return work()
    outer = call.region_start, call.is_in_region
    try:
        result = explore(_PythonRegion(work, snapshot, dispensable))
    finally:
        call.region_start, call.is_in_region = outer
    if isinstance(result, _Raised):
        raise result.error
    return result


class _PythonRegion(Region[Any, _Effects]):
    def __init__(self, work: Callable[[], Any], snapshot: Snapshot, dispensable: Sequence[CellType]) -> None:
        self._work, self._snapshot, self._dispensable = work, snapshot, dispensable
        self._is_whole_call = not current_call().is_in_region
        self._was_grad_enabled = torch.is_grad_enabled()
        self._forking: dict[int, FrameType] = {}  # by the id of its code

    def run(self) -> Any:
        call, walk = current_call(), current()
        call.region_start, call.is_in_region = len(call.births), True
        walk.decisions.on_fork = self._note_fork
        try:
            result = self._work()
            if call.tokens:
                signal(Unsupported("a size is passed to a function of PyTorch's that needs a plain number"))
        except (Exception, SystemExit) as error:
            self._raise_swallowed()
            return _outcome_of(error)
        except (DeadPath, Unsupported):
            call.signal = None
            call.tokens.clear()
            raise
        self._raise_swallowed()
        return result

    def _raise_swallowed(self) -> None:
        call = current_call()
        stop, call.signal = call.signal, None
        if isinstance(stop, DeadPath):
            raise Unsupported("the code here catches every exception, so where an op fails it cannot be followed")
        if stop:
            raise stop

    def _note_fork(self) -> None:
        for frame in list(frames_up_to(current_call().root))[:3]:
            if not is_pytorchs(frame.f_code):
                self._forking[id(frame.f_code)] = frame
        if len(current().decisions.taken) == _FEW_FORKS and self._is_rewritten():
            signal(Retrace())

    def _is_rewritten(self) -> bool:
        return bool([frame for frame in self._forking.values() if rewrite(frame, Level.BRANCHES)])

    def effects(self, result: Any) -> _Effects:
        changes = self._snapshot.changes()
        if self._is_whole_call:  # what it leaves behind is not used, but that it drew random numbers is
            changes = {key: each for key, each in changes.items() if is_random(each[0])}
        return _Effects(result, changes, torch.is_grad_enabled())

    def undo(self, runs: int) -> None:
        self._snapshot.restore()
        torch.set_grad_enabled(self._was_grad_enabled)
        if runs == _FEW_RUNS and self._is_rewritten():
            raise Retrace

    def merged(self, condition: Truth, a: _Effects, b: _Effects) -> _Effects:
        if _Raised in (type(a.result), type(b.result)) or a.is_grad_enabled != b.is_grad_enabled:
            raise CannotMergeError
        merger = Merger(condition, self._snapshot, self._dispensable)
        effects = _Effects(merger.value(a.result, b.result), merger.changes(a.changes, b.changes), a.is_grad_enabled)
        merger.commit()
        return effects

    def redo(self, effects: _Effects) -> Any:
        for thing, state in effects.changes.values():
            set_state(thing, state)
        torch.set_grad_enabled(effects.is_grad_enabled)
        return effects.result


def _outcome_of(error: BaseException) -> _Raised:
    call = current_call()
    if isinstance(error, TypeError) and _FLOAT_AS_SIZE.search(str(error)):
        error.args = (str(error).replace("SymbolicFloat", "float"),)
    if isinstance(error, (TypeError, RuntimeError, AttributeError, ValueError)) and _ARTEFACT.search(str(error)):
        frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__) if not is_ours(frame.f_code)]
        if frames and rewrite(frames[-1], Level.NUMBERS):
            raise Retrace
        node = call.node("python", stack_of_error(error, call.root, call.packages))
        raise Unsupported(
            f"this needs real numbers or data, so it cannot be followed: {_first_line(error)}", None, node
        )
    if isinstance(error, Exception) and isinstance(error, call.stack().caught):
        return _Raised(error)
    _fail(error)


def _fail(error: BaseException) -> NoReturn:
    """Nothing catches it, so the model fails on this path."""
    call, walk = current_call(), current()
    if isinstance(error, (OpError, OpIndexError)):
        for each in error.obligations:
            walk.record(replace(each, path_condition=walk.path_condition, holds=False, fails=True))
    else:
        node = call.node("raise", stack_of_error(error, call.root, call.packages))
        blame_named_tensors(node, error)
        text = (type(error).__name__, ": " * bool(str(error)), _first_line(error))
        walk.record(Obligation(node, "raises", walk.path_condition, False, True, "{}{}{}", text))
    raise DeadPath


def _first_line(error: BaseException) -> str:
    """With the last line too where that is the cause, as in an error of einops."""
    first, *rest = str(error).strip().split("\n")
    return (f"{first} {rest[-1].strip()}" if rest and type(error).__name__ == "EinopsError" else first)[:300]
