"""The options that every command which reads a model takes."""

import math
from enum import StrEnum
from typing import Annotated

import typer


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"
    SARIF = "sarif"
    GITHUB = "github"


def positive_seconds(seconds: float | None) -> float | None:
    if seconds is not None and not 0 < seconds < math.inf:
        raise typer.BadParameter("give a number of seconds above 0")
    return seconds


File = Annotated[
    str, typer.Argument(metavar="FILE", help="A spec, a contract, an .onnx file or net.py:Net; - is standard input.")
]
Dims = Annotated[
    list[str] | None,
    typer.Option("--dim", metavar="NAME=SIZES", help="Replace a dim's declaration: seq=7, seq=1..512. Repeatable."),
]
Assumptions = Annotated[
    list[str] | None, typer.Option("--assume", metavar="EXPR", help="Take this as given. Repeatable.")
]
Asserts = Annotated[list[str] | None, typer.Option("--assert", metavar="EXPR", help="Prove this too. Repeatable.")]
Inputs = Annotated[
    list[str] | None,
    typer.Option("--input", metavar="NAME=SHAPE", help="Replace an input's shape: 'x=[batch,3,H,W]'. Repeatable."),
]
Values = Annotated[
    list[str] | None,
    typer.Option("--value", metavar="NAME=VALUE", help="Say what an input holds: sr=16000, ids=0..999. Repeatable."),
]
TargetRuntime = Annotated[
    str | None,
    typer.Option("--runtime", metavar="NAME", help="onnxruntime (on the CPU; the default), or any: the spec alone."),
]
Args = Annotated[
    list[str] | None,
    typer.Option("--arg", metavar="NAME=VALUE", help="Build a PyTorch model with this: width=8. Repeatable."),
]
Constants = Annotated[
    list[str] | None,
    typer.Option("--constant", metavar="NAME=VALUE", help="Pass this to `forward`: causal=true. Repeatable."),
]
Training = Annotated[
    bool | None, typer.Option("--training/--no-training", help="Call a PyTorch model in training mode, or not.")
]
RunCode = Annotated[bool, typer.Option("--run-code", help="Run the Python that a contract names.")]
Ignored = Annotated[
    list[str] | None,
    typer.Option("--ignore", metavar="CODE[@NODE]", help="Silence a warning, everywhere or at one node. Repeatable."),
]
Force = Annotated[bool, typer.Option("--force", help="Replace a file that holds something else.")]
Strict = Annotated[bool, typer.Option("--strict", help="Exit with status 1 if there is a warning.")]
Timeout = Annotated[
    float | None,
    typer.Option(
        "--timeout",
        metavar="SECONDS",
        callback=positive_seconds,
        help="Answer `unknown` after this long (default 300).",
    ),
]
OutputFormat = Annotated[
    Format, typer.Option("--format", help="json is one object per file; sarif and github are for CI.")
]
