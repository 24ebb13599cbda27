"""`shapez3 init`."""

from contextlib import suppress
from typing import Annotated

import typer

from .options import Format
from .status import Status

EXAMPLES = """\b
Example:
  shapez3 init model.onnx > contract.yaml
"""
_SECONDS_FOR_TIES = 30


def init(model: Annotated[str, typer.Argument(metavar="MODEL", help="An .onnx file.")]) -> None:
    """Print a contract to edit: a model's dims, the ties between them, and its inputs."""
    from shapez3.report.problem import problem_of

    from .output import Printer

    try:
        text = _contract_for(model)
    except Exception as error:
        problem = problem_of(error, model)
        Printer(Format.TEXT).show(problem)
        raise typer.Exit(Status.CRASHED if problem.is_crash else Status.BAD_INPUT) from None
    typer.echo(text)


def _contract_for(model: str) -> str:
    from shapez3.analysis.study import Study
    from shapez3.analysis.ties import ties_of
    from shapez3.graph.clock import Clock, OutOfTime
    from shapez3.graph.program import Overrides
    from shapez3.spec.contract import bare_model
    from shapez3.spec.template import first_contract

    contract = bare_model(model, Overrides())
    with suppress(OutOfTime):
        return first_contract(contract, ties_of(Study(contract, Clock(_SECONDS_FOR_TIES))))
    return first_contract(contract, {}) + "\n\n# There was no time to look for dims that must be tied."
