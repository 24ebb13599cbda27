"""`shapez3 diff`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from .options import (
    Args,
    Asserts,
    Assumptions,
    Constants,
    Dims,
    Force,
    Format,
    Ignored,
    Inputs,
    RunCode,
    Strict,
    TargetRuntime,
    Timeout,
    Training,
    Values,
)
from .status import Status

EXAMPLES = """\b
Examples:
  shapez3 diff specs/unet.yaml specs/broken/unet.yaml
  shapez3 diff specs/unet.yaml specs/broken/unet.yaml --dim batch=1 --format markdown

Exit status: 0 NEW can replace OLD, 1 it cannot, 2 bad input, 3 unknown.
"""
_STATUSES = {"compatible": Status.PROVED, "incompatible": Status.REFUTED, "unknown": Status.UNKNOWN}


class DiffFormat(StrEnum):
    TEXT = "text"
    JSON = "json"
    MARKDOWN = "markdown"


def diff(
    old: Annotated[str, typer.Argument(metavar="OLD", help="A spec, a contract, an .onnx file or net.py:Net.")],
    new: Annotated[str, typer.Argument(metavar="NEW", help="What is to replace it, of any of those kinds.")],
    output: Annotated[str | None, typer.Option("--output", "-o", metavar="FILE", help="Write it to this file.")] = None,
    force: Force = False,
    dims: Dims = None,
    assume: Assumptions = None,
    asserts: Asserts = None,
    inputs: Inputs = None,
    values: Values = None,
    runtime: TargetRuntime = None,
    args: Args = None,
    constants: Constants = None,
    training: Training = None,
    run_code: RunCode = False,
    ignore: Ignored = None,
    strict: Strict = False,
    timeout: Timeout = None,
    output_format: Annotated[
        DiffFormat, typer.Option("--format", help="markdown is for a pull request.")
    ] = DiffFormat.TEXT,
) -> None:
    """Say whether NEW accepts all the sizes that OLD does, and gives outputs of the same shapes."""
    from shapez3.deployment.diff import diff as compare
    from shapez3.deployment.reports import DIFF_FILE, as_markdown, as_text
    from shapez3.report.jsonl import as_json
    from shapez3.results.problem import problem_of
    from shapez3.writing import Destination

    from .flags import Flags
    from .output import Printer, write_text
    from .progress import Progress

    printer = Printer(Format.JSON if output_format is DiffFormat.JSON else Format.TEXT)
    written = {DiffFormat.TEXT: as_text, DiffFormat.JSON: as_json, DiffFormat.MARKDOWN: as_markdown}[output_format]
    flags = Flags(dims, assume, asserts, inputs, ignore, values, runtime, args, constants, training, run_code)
    try:
        reads: list[Path] = []
        with Progress(1):
            result = compare(old, new, flags.parsed(), timeout, reads.extend)
        if output is not None:
            # Nothing is forced if there was no time to learn which files the models have.
            destination = Destination(output, DIFF_FILE, [old, new, *reads], force and bool(reads))
            destination.write(f"{written(result)}\n".encode())
    except Exception as error:
        problem = problem_of(error, new)
        printer.show(problem)
        raise typer.Exit(Status.CRASHED if problem.is_crash else Status.BAD_INPUT) from None
    if output is None and output_format is DiffFormat.MARKDOWN:
        write_text(as_markdown(result))
    elif output is None:
        printer.show(result)
    raise typer.Exit(Status.REFUTED if strict and result.warnings else _STATUSES[result.verdict])
