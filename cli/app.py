"""The Typer app. A command is one module, and one line here."""

import atexit
import gc
import sys
from copy import copy
from typing import Annotated

import typer

from shapez3 import __version__

from . import bounds, check, cost, diff, emit, init, ops, report, schema, shapes, smt, streams
from .status import Status

EPILOG = """\b
Example:
  shapez3 check model.yaml

Exit status: 0 proved, 1 refuted, 2 bad input or usage, 3 unknown, 4 a fault in shapez3, 130 interrupted.
"""

app = typer.Typer(
    help="A shape checker for tensor programs: a proof for every size, or the smallest size that fails.",
    epilog=EPILOG,
    no_args_is_help=True,
    rich_markup_mode=None,  # help holds brackets, and Rich is slow to import
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)
app.command(epilog=check.EXAMPLES)(check.check)
app.command(epilog=shapes.EXAMPLES)(shapes.shapes)
app.command(epilog=bounds.EXAMPLES)(bounds.bounds)
app.command(epilog=cost.EXAMPLES)(cost.cost)
app.command(epilog=report.EXAMPLES)(report.report)
app.command(epilog=emit.EXAMPLES)(emit.emit)
app.command(epilog=diff.EXAMPLES)(diff.diff)
app.command(epilog=init.EXAMPLES)(init.init)
app.command(epilog=smt.EXAMPLES)(smt.smt)
app.command(epilog=ops.EXAMPLES)(ops.ops)
app.command(epilog=schema.EXAMPLES)(schema.schema)


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"shapez3 {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Holds the options that come before a command."""


def main() -> None:
    streams.prepare()
    gc.set_threshold(1_000_000)  # nearly all that a run makes stays alive to its end
    # Typer builds a parser for every command, at a millisecond each, though a run needs only one.
    named = [each for each in app.registered_commands if each.callback and [each.callback.__name__] == sys.argv[1:2]]
    lean = copy(app)
    lean.registered_commands = named or app.registered_commands
    try:
        lean(prog_name="shapez3")
    except Exception:
        # Python's own status for this is 1, which would read as a refutation.
        sys.excepthook(*sys.exc_info())
        sys.exit(Status.CRASHED)
    finally:
        atexit.register(streams.seal)  # the last to be registered runs first
        gc.freeze()  # spares the interpreter a last search for cycles
