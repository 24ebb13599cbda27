"""One question, asked of many models."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Generic, TypeVar

from shapez3.graph.clock import Clock, OutOfTime
from shapez3.graph.program import Overrides, Program, Unread
from shapez3.graph.source import InputError, Location
from shapez3.report.problem import Problem, problem_of
from shapez3.spec import Loadable, load, model_named_by

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

Result = TypeVar("Result")


@dataclass(frozen=True)
class Question(Generic[Result]):
    """It can be pickled, for another process to answer."""

    analysis: Callable[[Program, float | None], Result]
    overrides: Overrides
    timeout: float | None

    def __call__(self, source: Loadable | Problem) -> Result | Problem:
        """Never raises, so that one bad file does not stop the others."""
        if isinstance(source, Problem):
            return source
        try:
            return self.ask(source)
        except Exception as error:
            return problem_of(error, _name_of(source))

    def ask(self, source: Loadable) -> Result:
        """Read a model and analyse it, both within the time limit."""
        with suppress(OutOfTime), Clock(self.timeout).enforced():
            return self.analysis(load(source, self.overrides), self.timeout)
        return self.analysis(Unread(_name_of(source)), self.timeout)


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
        return problem_of(error, _name_of(source))


def _name_of(source: object) -> str:
    return os.fspath(source) if isinstance(source, (str, os.PathLike)) else "<memory>"


def models_in(sources: Iterable[Loadable]) -> list[Loadable | Problem]:
    """The sources, with each folder replaced by the files in it."""
    found: list[Loadable | Problem] = []
    for source in sources:
        found += (
            _files_in(Path(source)) if isinstance(source, (str, os.PathLike)) and os.path.isdir(source) else [source]
        )
    return found


def _files_in(folder: Path) -> Sequence[str | Problem]:
    """Specs, contracts, and the models that have no contract there. Hidden files and folders are left out."""
    paths: list[Path] = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        paths += [Path(parent, name) for name in names if not name.startswith(".")]
    specs = [path for path in paths if path.suffix.lower() in (".yaml", ".yml")]
    models = {path for path in paths if path.suffix.lower() == ".onnx"}
    covered = set()
    for spec in specs if models else ():
        with suppress(InputError):  # checking it will say so
            covered.add(model_named_by(spec))
    files = sorted([*specs, *(model for model in models if model.resolve() not in covered)])
    hint = "it is searched for .yaml, .yml and .onnx files"
    return [str(file) for file in files] or [
        Problem(str(folder), "the folder has no models", Location(str(folder)), hint)
    ]
