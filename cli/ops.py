"""`shapez3 ops`."""

from enum import StrEnum
from typing import Annotated

import typer

from .options import Format
from .status import Status

EXAMPLES = """\b
Examples:
  shapez3 ops
  shapez3 ops conv2d
"""


class ListingFormat(StrEnum):
    TEXT = "text"
    JSON = "json"
    MARKDOWN = "markdown"


def ops(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="One op, to show in full.")] = None,
    output_format: Annotated[
        ListingFormat, typer.Option("--format", help="markdown is the manual's page.")
    ] = ListingFormat.TEXT,
) -> None:
    """List the ops that a spec can call, with their signatures and rules."""
    from shapez3.dialects.reference import entries
    from shapez3.report.ops import Listing, as_markdown
    from shapez3.results.problem import Problem
    from shapez3.trace.diagnostics import suggestion

    from .output import Printer, write_text

    printer = Printer(Format.JSON if output_format is ListingFormat.JSON else Format.TEXT)
    every = entries()
    chosen = [entry for entry in every if name in (None, entry.name)]
    if not chosen:
        hint = suggestion(name or "", [entry.name for entry in every]) or "`shapez3 ops` lists them all"
        printer.show(Problem("shapez3 ops", f"there is no op `{name}`", hint=hint))
        raise typer.Exit(Status.BAD_INPUT)
    if output_format is ListingFormat.MARKDOWN:
        write_text(as_markdown(Listing(chosen)))
    else:
        printer.show(Listing(chosen))
