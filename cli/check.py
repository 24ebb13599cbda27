"""`shapez3 check`."""

from typing import TYPE_CHECKING, Annotated

import typer

from .options import Asserts, Assumptions, Dims, Format, Ignored, Inputs, OutputFormat, Strict, Timeout
from .status import Status

if TYPE_CHECKING:
    from shapez3.analysis.results import CheckResult

EXAMPLES = """\b
Examples:
  shapez3 check specs/bert-base.yaml
  shapez3 check specs/bert-base.yaml --dim seq=1..1024 --format json
"""


def check(
    files: Annotated[list[str], typer.Argument(metavar="FILE", help="Specs; - is standard input.")],
    dims: Dims = None,
    assume: Assumptions = None,
    asserts: Asserts = None,
    inputs: Inputs = None,
    ignore: Ignored = None,
    strict: Strict = False,
    timeout: Timeout = None,
    output_format: OutputFormat = Format.TEXT,
) -> None:
    """Prove a graph valid for every allowed size, or find the smallest that fails."""
    # The engine is imported by the command that needs it, so that --help and completion are quick.
    from shapez3.analysis.check import check as analysis

    from .running import Job, overrides_of

    overrides = overrides_of(dims, assume, asserts, inputs, ignore)
    Job(analysis, _status, overrides, timeout, strict).run(files, output_format)


def _status(result: "CheckResult") -> Status:
    return Status[result.verdict.upper()]
