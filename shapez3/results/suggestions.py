"""Which sizes work and what to change, in words."""

from __future__ import annotations

import json
import shlex
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate

from shapez3.results.data import Advice, Finding, Fix
from shapez3.results.lines import Line, Span, Style
from shapez3.results.words import sizes_text
from shapez3.trace.program import FixStyle

_WIDEST = 160  # of a condition, a list or a line of flags


def advice_notes(advice: Advice) -> Iterator[Line]:
    if advice.necessary not in ("True", advice.condition):
        yield [Span("valid only if "), Span(advice.necessary, Style.STRONG)]
    if advice.data:
        yield [Span(f"at every size some data fails: it depends on {_listed(advice.data)}")]
    elif advice.condition == "False":
        yield from [[Span("valid at none of the allowed sizes")]] if advice.exact else []
    elif len(advice.condition) <= _WIDEST:
        how = "exactly" if advice.exact else "at least"
        yield [Span(f"valid {how} when "), Span(advice.condition, Style.STRONG)]
    if advice.example:
        yield [Span(f"the smallest valid sizes are {sizes_text(advice.example)}")]
    sides = {"below": advice.below, "above": advice.above}
    if nearest := [f"{sizes_text(sizes)} {side}" for side, sizes in sides.items() if sizes]:
        yield [Span(f"nearest valid sizes: {'; '.join(nearest)}")]


def advice_hint(advice: Advice | None, ties: Mapping[str, int | str], style: FixStyle) -> str | None:
    fix, padding = (advice.fix, _padding(advice.multiples)) if advice else (None, None)
    agreeing = [f"{name} with {size}" for name, size in ties.items() if isinstance(size, str)]
    if fix and fix.inputs:
        opening = f"one name stands for sizes that differ, in {_listed([*fix.inputs])}; tell them apart (proved):"
    elif agreeing:
        action = "allow only the sizes that work (proved)" if fix else "check again"
        opening = f"some dims must agree: {_listed(agreeing, 100)}; tie them, and {action}:"
        fix = fix or Fix({name: str(size) for name, size in ties.items()}, ())
    else:
        opening = f"{f'{padding}, or ' if padding else ''}allow only the sizes that work (proved):"
    return "\n".join([opening, *fix_lines(fix, style)]) if fix else padding


def next_step(finding: Finding, advice: Advice | None) -> str:
    """For a refutation that nothing better can be said of."""
    node = f"`{finding.node}`" if finding.node and len(finding.node) <= _WIDEST // 2 else "this node"
    if finding.data:
        return f"guard {node} against such data; or, if it never comes, give the inputs their `values`"
    if advice and (advice.below or advice.above):
        return "use one of the nearest valid sizes"
    if not finding.counterexample or (advice and advice.condition == "False" and advice.exact):
        return f"no choice of sizes mends this: change {node}, or what feeds it"
    if advice and advice.necessary != "True":
        return "allow only sizes that meet that condition, with --dim or --assume, and check again"
    return "`shapez3 bounds` gives the sizes that work; --dim NAME=SIZE checks those that you use"


def _listed(items: Sequence[str], width: int = _WIDEST * 2 // 3) -> str:
    count = max(1, sum(length <= width for length in accumulate(len(item) + 2 for item in items)))
    return ", ".join(items[:count]) + (f" and {len(items) - count} more" if items[count:] else "")


def _padding(multiples: Mapping[str, int]) -> str | None:
    names = {step: [name for name in multiples if multiples[name] == step] for step in multiples.values()}
    parts = [f"{' and '.join(group)} to a multiple of {step}" for step, group in names.items()]
    padding = f"pad {', and '.join(parts)}"
    return None if not parts else padding if len(padding) <= _WIDEST - 20 else "pad each size to its multiple"


def fix_lines(fix: Fix, style: FixStyle) -> list[str]:
    """To paste into the file; or, for a model that has no contract, into the command."""
    if style == "flags":
        return _flag_lines(fix)
    sections = {
        "dims:": [f"  {name}: {sizes}" for name, sizes in fix.dims.items()],
        "inputs:": [f"  {json.dumps(name)}: {shape}" for name, shape in fix.inputs.items()],
        "assume:": [f"  - {text}" for text in fix.assume],
    }
    return [line for title, lines in sections.items() if lines for line in (title, *lines)]


def _flag_lines(fix: Fix) -> list[str]:
    flags = [
        *(("--input", f"{name}={shape}") for name, shape in fix.inputs.items()),
        *(("--dim", f"{name}={sizes}") for name, sizes in fix.dims.items()),
        *(("--assume", text) for text in fix.assume),
    ]
    lines: list[str] = []
    for flag in map(shlex.join, flags):
        if lines and len(lines[-1]) + len(flag) < _WIDEST:
            lines[-1] += f" {flag}"
        else:
            lines.append(flag)
    return [*(f"{line} \\" for line in lines[:-1]), *lines[-1:]]
