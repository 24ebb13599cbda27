"""What the commands share: read each file, analyse it, print the outcome, and exit with the gravest status."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, NoReturn, Protocol, TypeVar

import typer

from shapez3.graph.program import Overrides, Program
from shapez3.graph.source import Notice
from shapez3.report.problem import Problem, problem_of
from shapez3.spec import load

from .options import Format
from .output import Printer
from .status import Status, gravest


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
) -> Overrides:
    return Overrides(*(tuple(given or ()) for given in (dims, assume, asserts, inputs, ignore)))


@dataclass(frozen=True)
class Job(Generic[Result]):
    """One question, to be asked of any number of files."""

    analysis: Callable[[Program, float | None], Result]
    status_of: Callable[[Result], Status]
    overrides: Overrides
    timeout: float | None
    strict: bool

    def answer(self, file: str) -> tuple[Result | Problem, Status]:
        """Never raises, so that one bad file does not stop the others."""
        try:
            result = self.analysis(load(file, self.overrides), self.timeout)
        except Exception as error:
            problem = problem_of(error, file)
            return problem, Status.CRASHED if problem.is_crash else Status.BAD_INPUT
        status = self.status_of(result)
        return result, Status.REFUTED if self.strict and result.warnings else status

    def run(self, files: Sequence[str], output_format: Format) -> NoReturn:
        printer, statuses = Printer(output_format), []
        for outcome, status in map(self.answer, files):
            printer.show(outcome)
            statuses.append(status)
        printer.summarise(statuses)
        raise typer.Exit(gravest(statuses))
