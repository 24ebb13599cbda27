"""What a front end implements: the model that stands behind an interface."""

from __future__ import annotations

from collections.abc import Callable, Collection, Container, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from shapez3.contract.boundary import AsFloat
from shapez3.contract.declarations import DimDeclaration, TensorDeclaration
from shapez3.contract.interface import Interface
from shapez3.dialects.registry import Op
from shapez3.language.arithmetic import Value
from shapez3.language.evaluator import BlockRunner
from shapez3.trace.diagnostics import Location, Notice
from shapez3.trace.program import FixStyle
from shapez3.trace.tensor import Tensor
from shapez3.trace.trials import RealCall, Trial

if TYPE_CHECKING:
    from shapez3.contract.loop_section import LoopDeclaration


@dataclass(frozen=True, slots=True)
class Signature:
    """What a body itself says of its inputs. By default, nothing: it takes those that the interface declares."""

    inputs: Sequence[TensorDeclaration] = ()  # the interface's own declarations replace these, by name
    optional_inputs: Container[str] = ()  # the names that an override may add
    complete: Callable[[TensorDeclaration], TensorDeclaration] = lambda declared: declared  # adds what is left out
    dim_names: Mapping[str, str] = field(default_factory=dict)  # its own name for each dim that was given another
    reserved: Collection[str] = ()  # names that no dim can have
    as_float: AsFloat | None = None  # if it follows a size that is given as the `value` of a float input
    dims: Sequence[DimDeclaration] = ()  # for those that its inputs use and the interface does not declare
    input_names: Sequence[str] = ()  # in the order of a call by position, with those that have no declaration
    required_inputs: Sequence[str] = ()  # those of them that every call gives
    dims_read: Collection[str] = ()  # besides those in its inputs
    loop: LoopDeclaration | None = None  # if it is one; the inputs are then those of its first call


@dataclass(frozen=True, slots=True)
class Call:
    """One walk of a body."""

    interface: Interface
    inputs: Mapping[str, Tensor]
    dims: Mapping[str, Value]  # the derived ones too
    ops: Mapping[str, Op]  # those that the interface declares
    prefix: str = ""  # of the names of its nodes and tensors, where it is part of a larger body


@dataclass(frozen=True, slots=True)
class Outcome:
    outputs: Mapping[str, Tensor | None]  # in order; None for one that could not be followed
    named: Mapping[str, Value]  # what the interface's outputs and asserts may speak of
    blocks: BlockRunner | None = None  # if they may call blocks of the body
    changes_state: bool = False  # whether a call with a prefix left the model other than it found it


class Body(Protocol):
    """A contract calls `signature` and `link` once, and then `walk` for each path and each replay."""

    @property
    def files_read(self) -> Sequence[str | Path]: ...

    @property
    def fix_style(self) -> FixStyle:
        """How a fix is worded where no file holds the interface."""

    @property
    def confirm(self) -> Callable[[Call, Trial], RealCall | None] | None:
        """If it can be run: runs it, on a call whose sizes are plain integers. None from that settles nothing."""

    def is_exported(self, location: Location) -> bool:
        """Whether an exporter wrote this part of it."""

    def signature(self, interface: Interface) -> Signature:
        """`interface` is as it was written, with no override applied. An input that the body lacks is an error."""

    def link(self, interface: Interface, dims: Collection[str], ops: Mapping[str, Op]) -> Sequence[Notice]:
        """Look up its own names, and with `resolve_claims` those of the outputs and asserts. Gives warnings."""

    def walk(self, call: Call) -> Outcome:
        """Run the op rules under the current tracer."""
