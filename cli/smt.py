"""`shapez3 smt`."""

from functools import partial
from typing import Annotated

import typer

from .options import Asserts, Assumptions, Dims, File, Format, Inputs, OutputFormat, TargetRuntime, Timeout, Values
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
    timeout: Timeout = None,
    output_format: OutputFormat = Format.TEXT,
) -> None:
    """Write the problem as SMT-LIB 2, for another solver to decide."""
    from shapez3.analysis.smt import smt as analysis

    from .flags import Flags
    from .running import Job

    flags = Flags(dims, assume, asserts, inputs, None, values, runtime)
    job = Job(
        partial(analysis, steps=steps),
        lambda result: Status.PROVED if result.script else Status.UNKNOWN,
        flags,
        timeout,
        False,
    )
    job.run([file], output_format)
