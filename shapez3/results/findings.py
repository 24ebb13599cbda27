"""Findings and warnings as diagnostics."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import PurePath
from textwrap import shorten

from shapez3.results.data import Advice, Finding, Lineage, Operand, Step
from shapez3.results.diagnostic import Diagnostic
from shapez3.results.lines import Line, Span, Style, aligned
from shapez3.results.suggestions import advice_hint, advice_notes, next_step
from shapez3.results.words import MOST_LISTED, bracketed, legible, more, sizes_text
from shapez3.trace.diagnostics import Location, Notice
from shapez3.trace.program import FixStyle
from shapez3.trace.trials import RealCall

_MOST_STEPS = 5
_MOST_CALLS = 5
_LONGEST_CALL = 80


def diagnostics(
    file: str,
    findings: Sequence[Finding],
    warnings: Sequence[Notice],
    minimal: bool = False,
    advice: Advice | None = None,
    ties: Mapping[str, int | str] | None = None,
    fix_style: FixStyle = "yaml",
    confirmed: RealCall | None = None,
) -> Iterator[Line]:
    """Lay out findings and warnings. The advice covers all the findings, so it stands with the last."""
    shown = [_finding(each, file, smallest=minimal and n == 0) for n, each in enumerate(findings)]
    if shown and confirmed and confirmed.error:
        shown[0] = replace(shown[0], notes=[*shown[0].notes, _confirmation(confirmed)])
    if shown:
        last, hint = shown.pop(), advice_hint(advice, ties or {}, fix_style)
        if findings[-1].counterexample is not None and not (hint or any(each.hint for each in findings)):
            hint = next_step(findings[-1], advice)
        notes = [*last.notes, *(advice_notes(advice) if advice else ())]
        shown.append(replace(last, notes=notes, hint="\n\n".join(filter(None, (last.hint, hint)))))
    for diagnostic in (*(_warning(each, file) for each in warnings), *shown):
        yield from diagnostic.lines()
        yield []


def _finding(finding: Finding, file: str, smallest: bool) -> Diagnostic:
    operands = finding.operands[:MOST_LISTED]
    stories: dict[tuple[int, ...], str] = {}  # operands whose sizes went the same way need only one
    causes: dict[Location, str] = {}
    for operand in operands:
        for each in filter(_tells, operand.lineages):
            made = each.steps[-1]
            if made.location and finding.location and not _on_one_line(made.location, finding.location):
                causes.setdefault(made.location, f"axis {each.axis} of `{operand.name}` becomes {made.size} here")
            if each.steps[0].node != operand.name or len(each.steps) > 1:
                story = f"axis {each.axis} of {operand.name}: {_story(each, finding.location)}"
                stories.setdefault(tuple(step.size for step in each.steps), story)
    notes = [
        *_node_note(finding.node, finding.op, finding.location),
        *([[Span(f"exported from {finding.origin}")]] if finding.origin else []),
        *_call_notes(finding.calls),
        *aligned([_operand(each) for each in operands]),
        *more(len(finding.operands)),
        *([Span(story)] for story in stories.values()),
        *([Span(f"with data where {need}")] for need in finding.data),
    ]
    place = finding.location or Location(file)
    if finding.counterexample is None:
        return Diagnostic(f"unknown[{finding.code}]", Style.DOUBT, finding.message, place, "", notes, finding.hint)
    sizes = sizes_text(finding.counterexample)
    label = f"fails {'first ' if smallest else ''}at {sizes}" if sizes else "fails here"
    return Diagnostic(
        f"error[{finding.code}]",
        Style.BAD,
        finding.message,
        place,
        label,
        notes,
        finding.hint,
        causes=list(causes.items()),
    )


def _warning(notice: Notice, file: str) -> Diagnostic:
    notes, place = _node_note(notice.node, None, notice.location), notice.location or Location(file)
    return Diagnostic(f"warning[{notice.code}]", Style.DOUBT, notice.message, place, "", notes, notice.hint)


def _node_note(node: str | None, op: str | None, location: Location | None) -> list[Line]:
    """Names the node where its source line does not: inside a block, or in a file that has no lines."""
    if node is None or (location and location.text and "/" not in node):
        return []
    return [[Span("in "), Span(node, Style.STRONG), Span(f" ({op})" if op else "")]]


def _on_one_line(a: Location, b: Location) -> bool:
    return (a.file, a.line) == (b.file, b.line)


def _call_notes(calls: Sequence[Location]) -> list[Line]:
    notes: list[Line] = [
        [
            Span(f"called from {each.file}:{each.line}: "),
            Span(shorten(each.text, _LONGEST_CALL, placeholder=" ..."), Style.FAINT),
        ]
        for each in calls
    ]
    if len(notes) > _MOST_CALLS:
        notes[_MOST_CALLS - 2 : -1] = [[Span(f"through {len(notes) - _MOST_CALLS + 1} more calls", Style.FAINT)]]
    return notes


def _confirmation(call: RealCall) -> Line:
    where = "on the meta device " if call.device == "meta" else ""
    return [Span(f"a real call {where}raises "), Span(call.error or "", Style.STRONG)]


def _operand(operand: Operand) -> Line:
    numbers = bracketed(operand.shape)
    formula = numbers if operand.formula is None else bracketed(operand.formula)
    shape = Span(f"{operand.dtype}{numbers}")
    return [Span(operand.name, Style.STRONG), shape, Span("" if formula == numbers else f"from {legible(formula)}")]


def _tells(lineage: Lineage) -> bool:
    """Whether a size's history is worth showing. That of an input's own size is not."""
    return len(lineage.steps) > 1 or any(step.op != "input" for step in lineage.steps)


def _story(lineage: Lineage, place: Location | None) -> str:
    first = lineage.steps[0]
    changes = [
        f"{_change(before.size, step)} {_where(step, place)}" for before, step in zip(lineage.steps, lineage.steps[1:])
    ]
    if len(changes) > _MOST_STEPS:
        changes[2:-2] = [f"{len(changes) - 4} more changes"]
    return ", ".join([f"{first.size} {_where(first, place)}", *changes])


def _where(step: Step, place: Location | None) -> str:
    if step.location is None:
        return f"{'in' if step.op == 'input' else 'at'} `{step.node}`"
    is_near = place and step.location.file == place.file
    return f"at `{step.node}` ({'line ' if is_near else f'{PurePath(step.location.file).name}:'}{step.location.line})"


def _change(before: int, step: Step) -> str:
    after = step.size
    if after == 2 * before and before > 1:
        verb = "doubled"
    elif before > 3 and after in (before // 2, (before + 1) // 2):
        verb = "halved"
    else:
        verb = "grown" if after > before else "cut"
    return f"{verb} to {after}"
