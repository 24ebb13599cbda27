"""`shapez3 shapes`."""

from typing import TYPE_CHECKING, Annotated

import typer

from .options import Asserts, Assumptions, Dims, Format, Ignored, Inputs, OutputFormat, Strict, Timeout
from .status import Status

if TYPE_CHECKING:
    from shapez3.analysis.results import ShapesResult

EXAMPLES = """\b
Examples:
  shapez3 shapes specs/resnet-50.yaml
  shapez3 shapes specs/resnet-50.yaml --dim H=224 --dim W=224
"""


def shapes(
    file: Annotated[str, typer.Argument(metavar="FILE", help="A spec; - is standard input.")],
    dims: Dims = None,
    assume: Assumptions = None,
    asserts: Asserts = None,
    inputs: Inputs = None,
    ignore: Ignored = None,
    strict: Strict = False,
    timeout: Timeout = None,
    output_format: OutputFormat = Format.TEXT,
) -> None:
    """Show the shape of every tensor, as expressions over the dims."""
    from shapez3.analysis.shapes import shapes as analysis

    from .running import Job, overrides_of

    overrides = overrides_of(dims, assume, asserts, inputs, ignore)
    Job(analysis, _status, overrides, timeout, strict).run([file], output_format)


def _status(result: "ShapesResult") -> Status:
    if not result.any_valid:
        return Status.REFUTED
    return Status.PROVED if result.exact else Status.UNKNOWN
