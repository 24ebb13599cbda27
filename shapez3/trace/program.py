"""What a front end hands to the analyses: free dims, assumptions, and a walk that calls op rules."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

from shapez3.symbolic import Size, Truth
from shapez3.trace.clock import OutOfTime
from shapez3.trace.diagnostics import Location, Notice
from shapez3.trace.trials import RealCall, Trial

Runtime = Literal["onnxruntime", "any"]
RUNTIMES: tuple[Runtime, ...] = ("onnxruntime", "any")
FixStyle = Literal["yaml", "flags"]  # to paste into the file, or into the command


@dataclass(frozen=True, slots=True)
class Dim:
    """A free dim: `low, low + step, ...` up to `high`, or only `choices` where those are given."""

    name: str
    low: int = 1  # always an allowed value, as is `high`
    high: int | None = None
    step: int = 1
    choices: tuple[int, ...] | None = None  # ascending
    location: Location | None = None


@dataclass(frozen=True, slots=True, eq=False)
class Assumption:
    condition: Truth
    text: str
    location: Location | None = None


class Program(Protocol):
    """A file that has been read. It is walked many times: on symbols, once for each case, and on plain integers."""

    @property
    def file(self) -> str: ...

    @property
    def files_read(self) -> Sequence[str | Path]:
        """No command writes over these."""

    @property
    def dims(self) -> Sequence[Dim]:
        """The free dims, in the order declared."""

    @property
    def pinned(self) -> Mapping[str, Dim]:
        """The free dims that `--dim NAME=7` holds at one value, as the file declares them."""

    @property
    def names(self) -> Mapping[str, str]:
        """The model's own name for each dim that had to be given another."""

    @property
    def notices(self) -> Sequence[Notice]:
        """Warnings from reading the file."""

    @property
    def ignored(self) -> Sequence[tuple[str, str | None]]:
        """Warnings that the user has accepted: a code, and the node if it is for one only."""

    @property
    def fix_style(self) -> FixStyle: ...

    def is_exported(self, location: Location) -> bool:
        """Whether an exporter wrote this part of the model. Unlike an author, one often gives a size two names."""

    def with_inputs(self, inputs: Mapping[str, object]) -> Program | None:
        """The same, with some inputs declared anew, in plain data. None if its inputs are not open to a guess."""

    @property
    def confirm(self) -> Callable[[Trial], RealCall | None] | None:
        """If the model itself can be run: calls it. None from that settles nothing."""

    def assumptions(self, sizes: Mapping[str, Size]) -> Sequence[Assumption]:
        """What is taken as given, over the free dims. Called under a scratch tracer, whose record is dropped."""

    def derived(self, sizes: Mapping[str, Size]) -> Mapping[str, Size]:
        """The dims that are not free, over those that are. Called under a scratch tracer too."""

    def run(self, sizes: Mapping[str, Size]) -> None:
        """Walk the graph under the current tracer, with `sizes` for the free dims."""


class Variant:
    """A program over other ranges of its free dims."""

    def __init__(self, program: Program, dims: Sequence[Dim]) -> None:
        self.dims = dims
        self.pinned: dict[str, Dim] = {}
        self.file, self.names, self.notices, self.ignored = (
            program.file,
            program.names,
            program.notices,
            program.ignored,
        )
        self.fix_style, self.confirm = program.fix_style, program.confirm
        self._program = program

    @property
    def files_read(self) -> Sequence[str | Path]:
        return self._program.files_read

    def is_exported(self, location: Location) -> bool:
        return self._program.is_exported(location)

    def with_inputs(self, inputs: Mapping[str, object]) -> None:
        return None

    def assumptions(self, sizes: Mapping[str, Size]) -> Sequence[Assumption]:
        return self._program.assumptions(sizes)

    def derived(self, sizes: Mapping[str, Size]) -> Mapping[str, Size]:
        return self._program.derived(sizes)

    def run(self, sizes: Mapping[str, Size]) -> None:
        self._program.run(sizes)


class Unread:
    """Stands for a file that could not be read in time, so that each analysis gives its own answer to that."""

    confirm = None

    def __init__(self, file: str) -> None:
        self.file, self.files_read = file, [file]
        self.dims = self.notices = self.ignored = ()
        self.pinned: dict[str, Dim] = {}
        self.names: dict[str, str] = {}
        self.fix_style: FixStyle = "yaml"

    def is_exported(self, location: Location) -> bool:
        return False

    def with_inputs(self, inputs: Mapping[str, object]) -> None:
        return None

    def assumptions(self, sizes: Mapping[str, Size]) -> Sequence[Assumption]:
        raise OutOfTime

    def derived(self, sizes: Mapping[str, Size]) -> Mapping[str, Size]:
        raise OutOfTime

    def run(self, sizes: Mapping[str, Size]) -> None:
        raise OutOfTime
