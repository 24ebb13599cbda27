"""`shapez3 shapes`."""

from collections.abc import Callable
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
    from shapez3.batch import Afterwards
    from shapez3.results.data import ShapesResult

EXAMPLES = """\b
Examples:
  shapez3 shapes specs/resnet-50.yaml
  shapez3 shapes specs/resnet-50.yaml --dim H=224 --dim W=224
  shapez3 shapes model.onnx --write out.onnx
"""


def shapes(
    file: File,
    write: Annotated[
        str | None, typer.Option("--write", metavar="OUT.onnx", help="Save an ONNX model with these shapes in it.")
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Let --write replace the model, or a file of another kind.")
    ] = False,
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
    """Show the shape of every tensor, as expressions over the dims."""
    from shapez3.analysis.shapes import shapes as infer

    from .flags import Flags
    from .running import Job

    analysis: Callable[..., ShapesResult | Afterwards[ShapesResult]] = infer
    if write is not None:
        from shapez3.annotate import write_shapes

        analysis = partial(write_shapes, target=write, force=force)
    flags = Flags(dims, assume, asserts, inputs, ignore, values, runtime, args, constants, training, run_code)
    Job(analysis, _status, flags, timeout, strict).run([file], output_format)


def _status(result: "ShapesResult") -> Status:
    return of_answer(result.any_valid, result.exact)
