"""What the commands share: read each file, analyse it, print the outcome, and exit with the gravest status."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic, NoReturn, Protocol, TypeVar

import typer

from shapez3.batch import Afterwards, Question, answers
from shapez3.report.problem import Problem
from shapez3.trace.diagnostics import Notice
from shapez3.trace.program import Overrides, Program

from .options import Format
from .output import Printer
from .progress import Progress
from .status import Status, gravest
from .workers import processes

if TYPE_CHECKING:
    from shapez3.load import Loadable


class HasWarnings(Protocol):
    @property
    def warnings(self) -> Sequence[Notice]: ...


Result = TypeVar("Result", bound=HasWarnings)


def overrides_of(
    dims: list[str] | None,
    assume: list[str] | None,
    asserts: list[str] | None,
    inputs: list[str] | None,
    ignore: list[str] | None,
    values: list[str] | None,
    runtime: str | None,
) -> Overrides:
    listed = {"dims": dims, "assume": assume, "asserts": asserts, "inputs": inputs, "ignore": ignore, "values": values}
    return Overrides(**{name: tuple(given or ()) for name, given in listed.items()}, runtime=runtime)


@dataclass(frozen=True)
class Job(Generic[Result]):
    """One question, to be asked of any number of files."""

    analysis: Callable[[Program, float | None], Result | Afterwards[Result]]
    status_of: Callable[[Result], Status]
    overrides: Overrides
    timeout: float | None
    strict: bool

    def answer(self, file: str) -> tuple[Result | Problem, Status]:
        with Progress(1):
            outcome = self._question(file)
        return outcome, self._status(outcome)

    def run(
        self,
        files: Sequence[Loadable | Problem],
        output_format: Format,
        jobs: int = 1,
        skipped: Sequence[str] = (),
        excluded: Sequence[str] = (),
    ) -> NoReturn:
        printer, statuses = Printer(output_format), []
        with processes(1 if "-" in files else min(jobs, len(files))) as executor:
            outcomes = answers(self._question, files, executor)
            with Progress(len(files)) as progress:
                for outcome in outcomes:
                    with progress.step():
                        printer.show(outcome)
                    statuses.append(self._status(outcome))
        printer.summarise(statuses, skipped, excluded)
        raise typer.Exit(gravest(statuses))

    @property
    def _question(self) -> Question[Result]:
        return Question(self.analysis, self.overrides, self.timeout)

    def _status(self, outcome: Result | Problem) -> Status:
        if isinstance(outcome, Problem):
            return Status.CRASHED if outcome.is_crash else Status.BAD_INPUT
        return Status.REFUTED if self.strict and outcome.warnings else self.status_of(outcome)
