"""`shapez3 check`."""

from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from .options import (
    Args,
    Asserts,
    Assumptions,
    Constants,
    Dims,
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
    from shapez3.results.data import CheckResult

EXAMPLES = """\b
Examples:
  shapez3 check specs/bert-base.yaml
  shapez3 check specs/bert-base.yaml --dim seq=1..1024 --format json
  shapez3 check specs --jobs 4 --exclude broken
  shapez3 check torch.nn:MaxPool1d --arg kernel_size=4 --input 'input=[batch,8,n]'
"""

Excluded = Annotated[
    list[str] | None,
    typer.Option("--exclude", metavar="GLOB", help="Leave out files and folders: 'vendor', '*.json'. Repeatable."),
]
Changed = Annotated[
    bool,
    typer.Option("--changed", help="The files have changed: check the specs, and the contracts of the models."),
]


def check(
    files: Annotated[
        list[str],
        typer.Argument(
            metavar="FILE", help="Specs, contracts, .onnx files, net.py:Net or folders; - is standard input."
        ),
    ],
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
    audit: Annotated[
        bool, typer.Option("--audit", help="Have Z3 prove again each step taken without it, and test more real calls.")
    ] = False,
    jobs: Annotated[int, typer.Option("--jobs", "-j", min=1, metavar="N", help="Check N files at a time.")] = 1,
    exclude: Excluded = None,
    changed: Changed = False,
    timeout: Timeout = None,
    output_format: OutputFormat = Format.TEXT,
) -> None:
    """Prove a graph valid for every allowed size, or find the smallest that fails."""
    # The engine is imported by the command that needs it, so that --help and completion are quick.
    from shapez3.analysis.check import check as analysis
    from shapez3.discovery import Search

    from .flags import Flags
    from .running import Job

    flags = Flags(dims, assume, asserts, inputs, ignore, values, runtime, args, constants, training, run_code)
    search = Search(exclude or ())
    found = search.affected_by(files) if changed else search.among(files)
    job = Job(partial(analysis, audit=audit), verdict_status, flags, timeout, strict)
    job.run(found, output_format, jobs, search.skipped, search.excluded)


def verdict_status(result: "CheckResult") -> Status:
    return Status[result.verdict.upper()]
