"""`shapez3 emit`."""

import re
import sys
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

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
    from shapez3.deployment.results import EmitResult
    from shapez3.trace.program import Program

EXAMPLES = """\b
Examples:
  shapez3 emit guard specs/broken/unet.yaml -o guard.py
  shapez3 emit tensorrt specs/broken/unet.yaml --opt H=512 --opt W=512
  shapez3 emit repro specs/broken/unet.yaml

Exit status: 0 emitted, 1 no valid size (for repro, no failure), 2 bad input, 3 unknown.
"""
_STATUSES = {"emitted": Status.PROVED, "nothing": Status.REFUTED, "unknown": Status.UNKNOWN}


class Kind(StrEnum):
    GUARD = "guard"
    TENSORRT = "tensorrt"
    TRITON = "triton"
    TORCH_EXPORT = "torch-export"
    REPRO = "repro"


Output = Annotated[str | None, typer.Option("--output", "-o", metavar="FILE", help="Write it to this file.")]
Optimum = Annotated[
    list[str] | None, typer.Option("--opt", metavar="NAME=SIZE", help="The size that TensorRT tunes for. Repeatable.")
]


def emit(
    kind: Annotated[Kind, typer.Argument(metavar="KIND", help=f"{', '.join(Kind)}.")],
    file: File,
    output: Output = None,
    force: Force = False,
    opt: Optimum = None,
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
    """Write the valid sizes as a guard or for TensorRT, Triton or torch.export; or a script that shows a failure."""
    from shapez3.deployment.reports import as_text
    from shapez3.results.findings import diagnostics
    from shapez3.results.lines import Span, plain
    from shapez3.results.problem import Problem

    from .flags import Flags
    from .output import Printer, write_text
    from .running import Job

    optimum = dict(map(_size_setting, opt or ()))

    def analysis(program: "Program", seconds: float | None) -> "Afterwards[EmitResult]":
        return _emitted(program, seconds, kind, optimum, output, force)

    flags = Flags(dims, assume, asserts, inputs, ignore, values, runtime, args, constants, training, run_code)
    outcome, status = Job(analysis, lambda result: _STATUSES[result.verdict], flags, timeout, strict).answer(file)
    if output_format is not Format.TEXT or isinstance(outcome, Problem):
        printer = Printer(output_format)
        printer.show(outcome)
        printer.summarise([status])
    elif outcome.text is None:
        print(as_text(outcome), file=sys.stderr)
    else:
        # Standard output holds the file and nothing else, so that it can be redirected.
        remarks = [
            plain(diagnostics(outcome.file, (), outcome.warnings)),
            plain([[Span(f"wrote {output}")]]) if output else "",
        ]
        for remark in filter(None, remarks):
            print(remark, file=sys.stderr)
        if output is None:
            write_text(outcome.text.removesuffix("\n"))
    raise typer.Exit(status)


def _size_setting(text: str) -> tuple[str, int]:
    if not (match := re.fullmatch(r"\s*([^=\s]+)\s*=\s*([0-9]{1,18})\s*", text)):
        raise typer.BadParameter("give a dim and a size, as in `--opt seq=128`", param_hint="--opt")
    return match[1], int(match[2])


def _emitted(
    program: "Program", timeout: float | None, kind: Kind, optimum: dict[str, int], output: str | None, force: bool
) -> "Afterwards[EmitResult]":
    from shapez3.batch import Afterwards
    from shapez3.deployment.emit import emit, file_kind
    from shapez3.writing import Destination

    destination = None if output is None else Destination(output, file_kind(kind.value), program.files_read, force)
    result = emit(program, timeout, kind.value, optimum)

    def write() -> "EmitResult":
        if destination and result.text is not None:
            destination.write(result.text.encode())
        return result

    return Afterwards(write)
