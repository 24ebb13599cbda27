"""`shapez3 report`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .check import verdict_status
from .options import (
    Args,
    Asserts,
    Assumptions,
    Constants,
    Dims,
    File,
    Force,
    Format,
    Ignored,
    Inputs,
    OutputFormat,
    RunCode,
    Strict,
    TargetRuntime,
    Timeout,
    Training,
    Values,
)
from .status import Status

if TYPE_CHECKING:
    from shapez3.batch import Afterwards
    from shapez3.results.data import CheckResult
    from shapez3.trace.program import Program

EXAMPLES = """\b
Examples:
  shapez3 report specs/broken/unet.yaml -o report.html
  shapez3 report model.onnx --dim batch=1..8 -o model.html
"""

Output = Annotated[Path, typer.Option("--output", "-o", metavar="PAGE", help="Where to write the page.")]


def report(
    file: File,
    output: Output = Path("report.html"),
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
    output_format: OutputFormat = Format.TEXT,
) -> None:
    """Check a graph, and write one HTML page with its picture, valid sizes, costs and tensors."""
    from .flags import Flags
    from .output import Printer
    from .running import Job

    def analysis(program: "Program", seconds: float | None) -> "Afterwards[CheckResult]":
        return _page(program, seconds, output, force)

    flags = Flags(dims, assume, asserts, inputs, ignore, values, runtime, args, constants, training, run_code)
    outcome, status = Job(analysis, verdict_status, flags, timeout, strict).answer(file)
    printer = Printer(output_format)
    printer.show(outcome)
    printer.summarise([status])
    if status not in (Status.BAD_INPUT, Status.CRASHED):
        printer.mention(f"wrote {output}")
    raise typer.Exit(status)


def _page(program: "Program", timeout: float | None, output: Path, force: bool) -> "Afterwards[CheckResult]":
    from shapez3.analysis.report_model import report_model
    from shapez3.batch import Afterwards
    from shapez3.report.html import missing_libraries
    from shapez3.trace.diagnostics import InputError
    from shapez3.trace.program import Unread
    from shapez3.writing import PAGE, Destination

    if missing := missing_libraries():
        hint = 'install the `report` extra: in a clone, `pip install ".[report]"`'
        raise InputError(f"`report` needs libraries that are not installed: {', '.join(missing)}", hint=hint)
    # Nothing is forced if there was no time to learn which files the model has.
    destination = Destination(output, PAGE, program.files_read, force and not isinstance(program, Unread))
    result = report_model(program, timeout)

    def write() -> "CheckResult":
        from shapez3.report.html.page import page_of

        destination.write(page_of(result).encode())
        return result.check

    return Afterwards(write)
