"""The results of `emit` and `diff` as text, as JSON, and as Markdown for a pull request."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict
from pathlib import Path

from shapez3.deployment.results import Change, DiffResult, EmitResult, Sizes
from shapez3.report.jsonl import Record, as_record, finding_record, warning_record
from shapez3.results.data import Figure
from shapez3.results.findings import diagnostics
from shapez3.results.lines import Line, Span, Style, visible
from shapez3.results.text import as_lines
from shapez3.results.text import as_text as as_text
from shapez3.results.words import bracketed, in_bytes, in_flops, in_units, sections, shortened, sizes_text
from shapez3.writing import Kind

_VERDICTS = {
    "compatible": (Style.GOOD, "can replace"),
    "incompatible": (Style.BAD, "cannot replace"),
    "unknown": (Style.DOUBT, "is not proved to replace"),
}
_COSTS: Mapping[str, tuple[str, Callable[[int], str]]] = {
    "flops": ("FLOPs", in_flops),
    "bytes_moved": ("bytes moved", in_bytes),
    "parameters": ("parameters", in_units),
    "peak_bytes": ("peak memory", in_bytes),
}
_MOST_SHAPES = 3
_REPORT_START = re.compile(rb'(in)?compatible: |### shapez3: |{"version": \d+, "old": ')


def _is_diff(path: Path) -> bool:
    with path.open("rb") as stream:
        return bool(_REPORT_START.match(stream.read(64)))


DIFF_FILE = Kind("report", _is_diff)


@as_lines.register
def _emit_lines(result: EmitResult) -> Iterator[Line]:
    if result.text is not None:
        yield from ([Span(line)] for line in result.text.split("\n"))
        return
    yield from diagnostics(result.file, result.findings, result.warnings)
    if result.verdict == "unknown":
        yield [Span("unknown", Style.DOUBT), Span(f": nothing is emitted for {result.file}, as it would not be proved")]
    elif result.kind == "repro":
        yield [Span("proved", Style.GOOD), Span(f": {result.file} has no failure to reproduce")]
    else:
        yield [Span("refuted", Style.BAD), Span(f": {result.file} is valid at none of the allowed sizes")]


@as_lines.register
def _diff_lines(result: DiffResult) -> Iterator[Line]:
    yield from diagnostics(result.new, result.findings, ())
    style, words = _VERDICTS[result.verdict]
    yield [Span(result.verdict, style), Span(f": {result.new} {words} {result.old}")]
    yield from sections({title: shortened([[Span(row)] for row in rows]) for title, rows in _rows(result).items()})


def as_markdown(result: DiffResult) -> str:
    """All that comes from a model is in code spans, where it stays text."""
    title = f"### shapez3: {_code(result.new)} {_VERDICTS[result.verdict][1]} {_code(result.old)}"
    rows = _rows(result) | {"undecided": [each.message for each in result.findings]}
    items = (f"- **{name}**" + "".join(f"\n  - {_code(row)}" for row in each) for name, each in rows.items() if each)
    return "\n".join([title, "", *items]).rstrip("\n")


def _code(text: str) -> str:
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    pad = " " * ("`" in text)
    return f"{fence}{pad}{visible(text)}{pad}{fence}"


def _rows(result: DiffResult) -> dict[str, list[str]]:
    return {
        "lost": _sizes_rows(result.lost, "new") if result.lost else [],
        "gained": _sizes_rows(result.gained, "old")[:2] if result.gained else [],
        "inputs": list(map(_change_text, result.inputs)),
        "outputs": list(map(_change_text, result.outputs)),
        "at worst": [_cost_text(name, *pair) for name, pair in result.costs.items() if pair[0].max != pair[1].max]
        or ["the costs are the same" if _all_bounded(result) else "some costs have no limit"] * bool(result.costs),
        "among": [", ".join(result.domain)] * bool(result.domain),
        "note": list(result.notes),
    }


def _all_bounded(result: DiffResult) -> bool:
    return all(figure.max is not None for pair in result.costs.values() for figure in pair)


def _sizes_rows(sizes: Sizes, other: str) -> list[str]:
    shapes = [f"{name} {bracketed(shape)}" for name, shape in sizes.inputs.items()]
    listed = ", ".join([*shapes[:_MOST_SHAPES], *["..."] * (len(shapes) > _MOST_SHAPES)])
    where = f"{'exactly' if sizes.exact else 'at least'} where {sizes.condition}"
    rows = [f"the smallest is {sizes_text(sizes.smallest) or 'the only size'}" + f": {listed}" * bool(listed)]
    rows += ["all of them" if sizes.condition == "True" else where] * (sizes.condition != "False")
    rows += [f"the {other} model needs {sizes.needs}"] * bool(sizes.needs)
    if reason := sizes.reason:
        rows += [f"it fails in `{reason.node}` ({reason.op}): {reason.message}", *filter(None, [reason.hint])]
    return rows


def _change_text(change: Change) -> str:
    at = f", at {sizes_text(change.at)}" if change.at else ""
    if change.old is None or change.new is None:
        return f"{change.name}: {f'added, {change.new}' if change.new else 'removed'}{at}"
    return f"{change.name}: was {change.old}, is {change.new}{at}"


def _cost_text(measure: str, old: Figure, new: Figure) -> str:
    title, unit = _COSTS[measure]

    def amount(figure: Figure) -> str:
        if figure.max is None:
            return "no known limit" if figure.kind == "at most" else "no limit"
        return ("" if figure.kind == "exact" else f"{figure.kind} ") + unit(figure.max)

    is_exact = old.kind == new.kind == "exact"
    change = f" ({new.max / old.max - 1:+.1%})" if is_exact and old.max and new.max is not None else ""
    return f"{title}: {amount(old)} -> {amount(new)}{change}"


def _remarks(result: EmitResult | DiffResult) -> Record:
    return {
        "findings": list(map(finding_record, result.findings)),
        "warnings": list(map(warning_record, result.warnings)),
    }


@as_record.register
def _emit_record(result: EmitResult) -> Record:
    keys = ("file", "kind", "verdict", "text", "needs_guard")
    return {key: getattr(result, key) for key in keys} | _remarks(result)


@as_record.register
def _diff_record(result: DiffResult) -> Record:
    def sizes(each: Sizes | None) -> Record | None:
        return None if each is None else asdict(each) | {"reason": each.reason and finding_record(each.reason)}

    return {
        "old": result.old,
        "new": result.new,
        "verdict": result.verdict,
        "lost": sizes(result.lost),
        "gained": sizes(result.gained),
        "inputs": [asdict(each) for each in result.inputs],
        "outputs": [asdict(each) for each in result.outputs],
        "costs": {name: {"old": asdict(old), "new": asdict(new)} for name, (old, new) in result.costs.items()},
        "notes": result.notes,
        "domain": result.domain,
        **_remarks(result),
    }
