"""What the commands share: read each file, analyse it, print the outcome, and exit with the gravest status."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic, NoReturn, Protocol, TypeVar

import typer

from shapez3.batch import Afterwards, Question, answers
from shapez3.results.problem import Problem, problem_of
from shapez3.trace.diagnostics import InputError, Notice
from shapez3.trace.program import Program

from .flags import Flags
from .options import Format
from .output import Printer
from .progress import Progress
from .status import Status, gravest
from .workers import processes

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from shapez3.load import Loadable


class HasWarnings(Protocol):
    @property
    def warnings(self) -> Sequence[Notice]: ...


Result = TypeVar("Result", bound=HasWarnings)


@dataclass(frozen=True)
class Job(Generic[Result]):
    """One question, to be asked of any number of files."""

    analysis: Callable[[Program, float | None], Result | Afterwards[Result]]
    status_of: Callable[[Result], Status]
    flags: Flags
    timeout: float | None
    strict: bool

    def answer(self, file: str) -> tuple[Result | Problem, Status]:
        with Progress(1):
            [outcome] = self._answers([file])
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
            outcomes = self._answers(files, executor)
            with Progress(len(files)) as progress:
                for outcome in outcomes:
                    with progress.step():
                        printer.show(outcome)
                    statuses.append(self._status(outcome))
        printer.summarise(statuses, skipped, excluded)
        raise typer.Exit(gravest(statuses))

    def _answers(
        self, files: Sequence[Loadable | Problem], executor: Executor | None = None
    ) -> Iterator[Result | Problem]:
        """A mistake in the flags is the outcome of every file, so that each format reports it."""
        try:
            overrides = self.flags.parsed()
        except InputError as error:
            return iter([each if isinstance(each, Problem) else problem_of(error, str(each)) for each in files])
        return answers(Question(self.analysis, overrides, self.timeout), files, executor)

    def _status(self, outcome: Result | Problem) -> Status:
        if isinstance(outcome, Problem):
            return Status.CRASHED if outcome.is_crash else Status.BAD_INPUT
        return Status.REFUTED if self.strict and outcome.warnings else self.status_of(outcome)
