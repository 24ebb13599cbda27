"""Which sizes work and what to change, in words."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Mapping

from shapez3.analysis.results import Advice, Fix
from shapez3.report.lines import Line, Span, Style
from shapez3.report.words import sizes_text


def advice_notes(advice: Advice) -> Iterator[Line]:
    if advice.necessary not in ("True", advice.condition):
        yield [Span("valid only if "), Span(advice.necessary, Style.STRONG)]
    if advice.condition == "False":
        yield from [[Span("valid at none of the allowed sizes")]] if advice.exact else []
        return
    yield [
        Span("valid exactly when " if advice.exact else "valid at least when "),
        Span(advice.condition, Style.STRONG),
    ]
    if advice.example:
        yield [Span(f"the smallest valid sizes are {sizes_text(advice.example)}")]
    sides = {"below": advice.below, "above": advice.above}
    if nearest := [f"{sizes_text(sizes)} {side}" for side, sizes in sides.items() if sizes]:
        yield [Span(f"nearest valid sizes: {'; '.join(nearest)}")]


def advice_hint(advice: Advice, file: str) -> str | None:
    padding = _padding(advice.multiples)
    if advice.fix is None:
        return padding
    opening = f"{padding}, or allow" if padding else "allow"
    return "\n".join([f"{opening} only the sizes that work (proved):", *fix_lines(advice.fix, file)])


def _padding(multiples: Mapping[str, int]) -> str | None:
    names = {step: [name for name in multiples if multiples[name] == step] for step in multiples.values()}
    parts = [f"{' and '.join(group)} to a multiple of {step}" for step, group in names.items()]
    return f"pad {', and '.join(parts)}" if parts else None


def fix_lines(fix: Fix, file: str) -> list[str]:
    """To paste into the file; or, for a model that has no contract, into the command."""
    if file.lower().endswith(".onnx"):
        flags = [word for name, sizes in fix.dims.items() for word in ("--dim", f"{name}={sizes}")]
        return [shlex.join([*flags, *(word for text in fix.assume for word in ("--assume", text))])]
    dims = [f"  {name}: {sizes}" for name, sizes in fix.dims.items()]
    assumed = [f"  - {text}" for text in fix.assume]
    return [*(["dims:"] if dims else []), *dims, *(["assume:"] if assumed else []), *assumed]


def tie_lines(ties: Mapping[str, int | str], file: str) -> Iterator[Line]:
    if ties:
        yield [
            Span("help", Style.HELP),
            Span(": the graph needs some of its dims to agree; tie them, and check again:"),
        ]
        fix = Fix({name: str(size) for name, size in ties.items()}, ())
        yield from ([Span(f"    | {line}")] for line in fix_lines(fix, file))
        yield []
