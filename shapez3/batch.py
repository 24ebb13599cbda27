"""One question, asked of many models."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from shapez3.contract.overrides import Overrides
from shapez3.load import Loadable, load, name_of
from shapez3.results.problem import Problem, problem_of
from shapez3.trace.clock import Clock, OutOfTime
from shapez3.trace.diagnostics import Location
from shapez3.trace.program import Program, Unread
from shapez3.trace.trials import STOPPED_AT

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

Result = TypeVar("Result")


@dataclass(frozen=True)
class Afterwards(Generic[Result]):
    """What an analysis leaves for when the time limit is off: writing a file, which must not be cut short."""

    finish: Callable[[], Result]


@dataclass(frozen=True)
class Question(Generic[Result]):
    """It can be pickled, for another process to answer."""

    analysis: Callable[[Program, float | None], Result | Afterwards[Result]]
    overrides: Overrides
    timeout: float | None

    def __call__(self, source: Loadable | Problem) -> Result | Problem:
        """Never raises, so that one bad file does not stop the others."""
        if isinstance(source, Problem):
            return source
        try:
            return self.ask(source)
        except Exception as error:
            return problem_of(error, name_of(source))

    def ask(self, source: Loadable) -> Result:
        """Read a model and analyse it, both within the time limit."""
        STOPPED_AT.set(None)
        answer = self._in_time(source)
        result = answer.finish() if isinstance(answer, Afterwards) else answer
        return _placed(result, place) if (place := STOPPED_AT.get()) else result

    def _in_time(self, source: Loadable) -> Result | Afterwards[Result]:
        with suppress(OutOfTime), Clock(self.timeout).enforced():
            return self.analysis(load(source, self.overrides), self.timeout)
        return self.analysis(Unread(name_of(source)), self.timeout)


def _placed(result: Any, place: Location) -> Any:
    """Give the line at which the model's own code ran out of time."""
    findings = (replace(each, location=place) if each.code == "timeout" else each for each in result.findings)
    return replace(result, findings=tuple(findings))


def answers(
    question: Question[Result], sources: Sequence[Loadable | Problem], executor: Executor | None = None
) -> Iterator[Result | Problem]:
    """In the order of the sources. An executor gets all the work at once."""
    if executor is None:
        return map(question, sources)
    return map(_awaited, [executor.submit(question, source) for source in sources], sources)


def _awaited(future: Future[Result | Problem], source: Loadable | Problem) -> Result | Problem:
    try:
        return future.result()
    except Exception as error:  # its worker was lost
        return problem_of(error, name_of(source))
