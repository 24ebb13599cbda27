"""`shapez3 cost`."""

from enum import StrEnum
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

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
    from shapez3.results.data import CostResult

EXAMPLES = """\b
Examples:
  shapez3 cost specs/llama-3-8b.yaml
  shapez3 cost specs/resnet-50.yaml --dim batch=1 --by op
"""


class Grouping(StrEnum):
    NODE = "node"
    OP = "op"
    BLOCK = "block"
    MODULE = "module"


def cost(
    file: File,
    by: Annotated[
        Grouping | None,
        typer.Option("--by", help="List the heaviest, or every submodule, and what is alive at the peak."),
    ] = None,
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
    """Give FLOPs, bytes moved, parameters and peak memory, as formulas and at their worst."""
    from shapez3.analysis.cost import cost as analysis

    from .flags import Flags
    from .running import Job

    flags = Flags(dims, assume, asserts, inputs, ignore, values, runtime, args, constants, training, run_code)
    Job(partial(analysis, by=by.value if by else None), _status, flags, timeout, strict).run([file], output_format)


def _status(result: "CostResult") -> Status:
    return of_answer(result.any_valid, result.exact)
