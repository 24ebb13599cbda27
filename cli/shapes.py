"""`shapez3 shapes`."""

from typing import TYPE_CHECKING

from .options import Asserts, Assumptions, Dims, File, Format, Ignored, Inputs, OutputFormat, Strict, Timeout
from .status import Status, of_answer

if TYPE_CHECKING:
    from shapez3.analysis.results import ShapesResult

EXAMPLES = """\b
Examples:
  shapez3 shapes specs/resnet-50.yaml
  shapez3 shapes specs/resnet-50.yaml --dim H=224 --dim W=224
"""


def shapes(
    file: File,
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
    return of_answer(result.any_valid, result.exact)
