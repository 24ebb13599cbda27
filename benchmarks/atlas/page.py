"""The lines, as docs/atlas.md."""

from __future__ import annotations

import platform
import statistics
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from importlib.metadata import version
from typing import Any

Line = Mapping[str, Any]

_LIBRARIES = ("torchvision", "timm", "transformers")
_LONGEST_REASON = 160
_METHOD = """\
| library | what is listed | how it is built |
| --- | --- | --- |
| torchvision | every model but the quantized copies | at full size |
| timm | one for each family: the smallest by its name, among those with published weights | at full size |
| transformers | every type of `AutoModel` | by [`hf:`](published-models.md), from its default configuration |

A name marked † has **fewer layers than its default**, to save time: each stack keeps two, or as many as give one of
each kind that the configuration lists. Widths, tables and windows are at full size. A published checkpoint may have
another configuration than the default, so ask about it by name.

Where the input is `[H * W, features]`, `H` and `W` count patches.
Each model is in evaluation mode, and those of transformers have frozen parameters (`--arg requires_grad=false`).
A set is given among these sizes, and "any" is all of them:
{ranges}.

A line is exact if `bounds` says so, a call at a valid size runs, and no call contradicts it. Calls are made at a least
valid size, on both sides of the first two changes and of the upper end along each axis, and at one size inside. They
run on the CPU, but for large products and convolutions, whose shapes the meta device gives. Calls at over 5,200 tokens
or 1,100 pixels run on the meta device alone, which cannot see an index out of range. The column "calls" has how many
agreed, of how many were planned; the others settled nothing, or ran out of time."""


def page(lines: Sequence[Line], ranges: Mapping[str, int], seconds: float) -> str:
    built = [each for each in lines if each["status"] != "unbuilt"]
    unbuilt = [each["name"] for each in lines if each["status"] == "unbuilt"]
    groups = {name: [each for each in built if each["name"].startswith(f"{name}/")] for name in _LIBRARIES}
    counts = [(f"{name} {version(name)}", *_counts(group)) for name, group in groups.items() if group]
    times = [each["seconds"] for each in built]
    parts = [
        "# The atlas",
        _wrapped(
            "The input sizes at which each architecture of torchvision, timm and transformers runs: the exact set, or"
            " the reason that shapez3 has none. `python -m benchmarks.atlas` writes this page."
        ),
        table(("library", "lines", "exact", "share"), [*counts, ("all", *_counts(built))]),
        _wrapped(
            f"With PyTorch {version('torch')} on one {platform.machine()} core, the median line took"
            f" {statistics.median(times):.1f} s of CPU, building and calls included, and all took"
            f" {sum(times) / 60:.0f} minutes. An answer is allowed {seconds:g} s."
        ),
        "## How a line is made",
        _METHOD.format(ranges=", ".join(f"`{dim}` in 1..{most}" for dim, most in ranges.items())),
        "## Stated limits that are wrong",
        *_stated_limits(built),
    ]
    for name, group in groups.items():
        parts += [f"## {name}", table(("model", "inputs", "valid exactly when", "calls"), map(_row, group))]
    parts += ["## Not built", "These have no line, as they could not be built from their defaults, offline."]
    return "\n\n".join([*parts, _wrapped(", ".join(f"`{name}`" for name in unbuilt) or "None.")]) + "\n"


def _counts(lines: Sequence[Line]) -> tuple[int, int, str]:
    exact = sum(each["status"] == "exact" for each in lines)
    return len(lines), exact, f"{exact / len(lines):.1%}"


def _stated_limits(lines: Sequence[Line]) -> list[str]:
    compared = [each for each in lines if "min_size" in each and each["status"] == "exact"]
    equal = sum(each["min_size"] == each["least_square"] for each in compared)
    rows = [
        (_name(each), f"`{limit['key']}` is {limit['stated']}", _code(limit["call"][:_LONGEST_REASON]))
        for each in lines
        for limit in each.get("wrong_limits", ())
    ]
    text = (
        f"Of {len(compared)} torchvision classifiers whose calls all ended, {equal} have a least square size equal to"
        " the `min_size` of their default weights. The table has those where a call shows otherwise, and the models"
        " that fail at timm's `input_size` or `min_input_size`, or at as many tokens as `max_position_embeddings`."
    )
    return [_wrapped(text), table(("model", "the library says", "but a call at"), rows)]


def _row(line: Line) -> tuple[str, ...]:
    name, inputs = _name(line).partition("/")[2], " ".join(map(_code, line.get("inputs", ())))
    if line["status"] == "exact":
        condition = "any" if line["condition"] == "True" else _code(line["condition"])
        return name, inputs, condition, f"{line['confirmed']}/{line['edges']}"
    reason = textwrap.shorten(line["reason"], _LONGEST_REASON, placeholder=" ...")
    return name, inputs, f"unknown: {_code(reason)}" + (f" ({line['place']})" if line.get("place") else ""), ""


def _name(line: Line) -> str:
    return f"{line['name']}{' †' * bool(line.get('is_cut'))}"


def _code(text: str) -> str:
    return "`" + text.replace("`", "'").replace("|", "\\|") + "`"


def _wrapped(text: str) -> str:
    return textwrap.fill(text, 120, break_on_hyphens=False)


def table(titles: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in (titles, ["---"] * len(titles), *rows))
