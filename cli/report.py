"""`shapez3 report`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .check import verdict_status
from .options import (
    Asserts,
    Assumptions,
    Dims,
    File,
    Format,
    Ignored,
    Inputs,
    OutputFormat,
    Strict,
    TargetRuntime,
    Timeout,
    Values,
)
from .status import Status

if TYPE_CHECKING:
    from shapez3.analysis.results import CheckResult
    from shapez3.graph.program import Program

EXAMPLES = """\b
Examples:
  shapez3 report specs/broken/unet.yaml -o report.html
  shapez3 report model.onnx --dim batch=1..8 -o model.html
"""

Output = Annotated[Path, typer.Option("--output", "-o", metavar="PAGE", help="Where to write the page.")]


def report(
    file: File,
    output: Output = Path("report.html"),
    dims: Dims = None,
    assume: Assumptions = None,
    asserts: Asserts = None,
    inputs: Inputs = None,
    values: Values = None,
    runtime: TargetRuntime = None,
    ignore: Ignored = None,
    strict: Strict = False,
    timeout: Timeout = None,
    output_format: OutputFormat = Format.TEXT,
) -> None:
    """Check a graph, and write one HTML page with its picture, valid sizes, costs and tensors."""
    from .output import Printer
    from .running import Job, overrides_of

    def analysis(program: "Program", seconds: float | None) -> "CheckResult":
        return _write_page(program, seconds, output)

    overrides = overrides_of(dims, assume, asserts, inputs, ignore, values, runtime)
    outcome, status = Job(analysis, verdict_status, overrides, timeout, strict).answer(file)
    printer = Printer(output_format)
    printer.show(outcome)
    if status not in (Status.BAD_INPUT, Status.CRASHED):
        printer.mention(f"wrote {output}")
    raise typer.Exit(status)


def _write_page(program: "Program", timeout: float | None, output: Path) -> "CheckResult":
    from shapez3.analysis.portrait import portrait
    from shapez3.graph.source import InputError, Location
    from shapez3.report.html import missing_libraries

    if missing := missing_libraries():
        hint = 'install the `report` extra: in a clone, `pip install ".[report]"`'
        raise InputError(f"`report` needs libraries that are not installed: {', '.join(missing)}", hint=hint)
    place = Location(str(output))
    if output.suffix.lower() in (".yaml", ".yml", ".json", ".onnx") or output.resolve() == Path(program.file).resolve():
        raise InputError("the page would take the place of a model", place, "give -o a name that ends in .html")

    from shapez3.report.html.page import page_of

    result = portrait(program, timeout)
    page = page_of(result)
    try:
        output.write_text(page, "utf-8")
    except OSError as error:
        raise InputError(f"cannot write the page: {error.strerror}", place) from None
    return result.check
