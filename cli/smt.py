"""`shapez3 smt`."""

from functools import partial
from typing import Annotated

import typer

from .options import (
    Args,
    Asserts,
    Assumptions,
    Constants,
    Dims,
    File,
    Format,
    Inputs,
    OutputFormat,
    RunCode,
    TargetRuntime,
    Timeout,
    Training,
    Values,
)
from .status import Status

EXAMPLES = """\b
Examples:
  shapez3 smt specs/broken/unet.yaml > unet.smt2
  shapez3 smt specs/swin-t.yaml --steps | cvc5 --incremental
"""


def smt(
    file: File,
    steps: Annotated[bool, typer.Option("--steps", help="Write the simplifier's steps, each as a question.")] = False,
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
    timeout: Timeout = None,
    output_format: OutputFormat = Format.TEXT,
) -> None:
    """Write the problem as SMT-LIB 2, for another solver to decide."""
    from shapez3.analysis.smt import smt as analysis

    from .flags import Flags
    from .running import Job

    flags = Flags(dims, assume, asserts, inputs, None, values, runtime, args, constants, training, run_code)
    job = Job(
        partial(analysis, steps=steps),
        lambda result: Status.PROVED if result.script else Status.UNKNOWN,
        flags,
        timeout,
        False,
    )
    job.run([file], output_format)
