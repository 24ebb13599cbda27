"""`shapez3 bounds`."""

from typing import TYPE_CHECKING

from .options import (
    Args,
    Asserts,
    Assumptions,
    Constants,
    Dims,
    File,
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
from .status import Status, of_answer

if TYPE_CHECKING:
    from shapez3.results.data import BoundsResult

EXAMPLES = """\b
Examples:
  shapez3 bounds specs/broken/unet.yaml
  shapez3 bounds specs/llama-3-8b.yaml --assert 'cost.peak_bytes <= 24 * GiB'
"""


def bounds(
    file: File,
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
    """Say for exactly which sizes a graph is valid."""
    from shapez3.analysis.bounds import bounds as analysis

    from .flags import Flags
    from .running import Job

    flags = Flags(dims, assume, asserts, inputs, ignore, values, runtime, args, constants, training, run_code)
    Job(analysis, _status, flags, timeout, strict).run([file], output_format)


def _status(result: "BoundsResult") -> Status:
    return of_answer(result.any_valid, result.exact and result.tight)
