"""`shapez3 init`."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .options import (
    Args,
    Constants,
    Dims,
    Force,
    Format,
    Inputs,
    RunCode,
    TargetRuntime,
    Training,
    Values,
    positive_seconds,
)
from .status import Status

if TYPE_CHECKING:
    from shapez3.contract.overrides import Overrides

EXAMPLES = """\b
Examples:
  shapez3 init model.onnx
  shapez3 init model.onnx --runtime any -o contract.yaml
  shapez3 init torch.nn:MaxPool1d --arg kernel_size=4 --input 'input=[batch,8,n]'
"""

Output = Annotated[str | None, typer.Option("--output", "-o", metavar="FILE", help="Write the contract to this file.")]
SearchTime = Annotated[
    float | None,
    typer.Option(
        "--timeout", metavar="SECONDS", callback=positive_seconds, help="Search for ranges this long (default 30)."
    ),
]


def init(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="An .onnx file, an Optimum folder, or net.py:Net.")],
    output: Output = None,
    force: Force = False,
    dims: Dims = None,
    inputs: Inputs = None,
    values: Values = None,
    runtime: TargetRuntime = None,
    args: Args = None,
    constants: Constants = None,
    training: Training = None,
    run_code: RunCode = False,
    timeout: SearchTime = None,
) -> None:
    """Give a contract to edit: a model's dims, their ranges and ties, and its inputs."""
    from shapez3.results.problem import problem_of

    from .flags import Flags
    from .output import Printer

    try:
        overrides = Flags(dims, None, None, inputs, None, values, runtime, args, constants, training, run_code).parsed()
        _give_contract(model, overrides, timeout, output, force)
    except typer.Exit:
        raise
    except Exception as error:
        problem = problem_of(error, model)
        Printer(Format.TEXT).show(problem)
        raise typer.Exit(Status.CRASHED if problem.is_crash else Status.BAD_INPUT) from None


def _give_contract(model: str, overrides: "Overrides", timeout: float | None, output: str | None, force: bool) -> None:
    from shapez3.contract.contract import Contract
    from shapez3.initial import initial_contract, initial_pipeline, starting_point
    from shapez3.load import target_of
    from shapez3.results.problem import Problem
    from shapez3.trace.clock import Clock, OutOfTime
    from shapez3.trace.trials import STOPPED_AT
    from shapez3.writing import CONTRACT, Destination

    from .output import Printer, write_text

    patience = timeout if target_of(model) else None  # only Python may never return
    try:
        with Clock(patience).enforced():
            start = starting_point(model, overrides)
    except OutOfTime:
        message = f"the model was not read within {Clock(patience).seconds:g} s"
        Printer(Format.TEXT).show(Problem(model, message, STOPPED_AT.get(), "allow more with --timeout"))
        raise typer.Exit(Status.UNKNOWN) from None

    def text(naming: Callable[[str], str]) -> str:
        if isinstance(start, Contract):
            return initial_contract(start, naming(model), overrides, timeout)
        return initial_pipeline(start, naming, overrides, timeout)

    if output is None:
        return write_text(text(str))
    destination = Destination(output, CONTRACT, start.files_read, force)
    naming = str if destination.is_stream else partial(_named_from, destination.path.parent)
    destination.write(f"{text(naming)}\n".encode())
    if not destination.is_stream:
        Printer(Format.TEXT).mention(f"wrote {output}")


def _named_from(folder: Path, model: str) -> str:
    from shapez3.load import target_of

    target = target_of(model)
    if target is None:
        return _seen_from(folder, Path(model))
    if target.source == "hf" and os.path.isdir(target.name):
        return f"hf:{_seen_from(folder, Path(target.name))}"
    return f"{_seen_from(folder, target.file)}:{target.name}" if target.file else model


def _seen_from(folder: Path, model: Path) -> str:
    """Links among the folders are followed, as `..` will follow them. The model keeps its name, for its weights."""
    path = model.parent.resolve() / model.name
    with suppress(ValueError):  # on Windows, no relative path leads to another drive
        path = Path(os.path.relpath(path, folder.resolve()))
    return path.as_posix()
