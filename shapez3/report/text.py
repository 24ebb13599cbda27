"""Each kind of result as lines for people. `lines.plain` makes a `str` of them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import singledispatch

from shapez3.analysis.results import CheckResult, Finding, Operand, ShapesResult, TensorShape
from shapez3.graph.source import Location, Notice
from shapez3.report.diagnostic import Diagnostic
from shapez3.report.lines import Line, Span, Style, aligned
from shapez3.report.problem import Problem

_VERDICT_STYLES = {"proved": Style.GOOD, "refuted": Style.BAD, "unknown": Style.DOUBT}
_MOST_LISTED = 12


@singledispatch
def as_lines(result: object) -> Iterator[Line]:
    raise TypeError(f"no text report for a {type(result).__name__}")


@as_lines.register
def _check(result: CheckResult) -> Iterator[Line]:
    yield from _diagnostics(result.file, result.findings, result.warnings, result.minimal)
    verdict = Span(result.verdict, _VERDICT_STYLES[result.verdict])
    counts = [
        *([counted(len(result.findings), "finding")] if result.findings else []),
        *([counted(len(result.warnings), "warning")] if result.warnings else []),
        *([counted(result.nodes, "node")] if result.nodes else []),
        f"{result.seconds:.2f} s",
    ]
    yield [verdict, Span(f": {result.file} "), Span(f"({', '.join(counts)})", Style.FAINT)]
    if result.verdict == "proved":
        yield from _sections(
            {
                "for all": [[Span(each)] for each in result.domain],
                "outputs": _shortened(list(_tensor_table(result.outputs))),
                "unchecked": _unchecked(result.unchecked_indices),
            }
        )


@as_lines.register
def _shapes(result: ShapesResult) -> Iterator[Line]:
    yield from _tensor_table(result.tensors)
    for name, meaning in result.unknowns.items():
        yield [Span("where ", Style.FAINT), Span(name, Style.STRONG), Span(f" is {meaning}")]
    if result.tensors and (result.findings or result.warnings):
        yield []
    yield from _diagnostics(result.file, result.findings, result.warnings, minimal=False)
    if not result.any_valid:
        yield [Span("refuted", Style.BAD), Span(f": {result.file} is valid at none of the allowed sizes")]
    elif not result.exact:
        yield [Span("unknown", Style.DOUBT), Span(f": not every shape of {result.file} is known")]


@as_lines.register
def _problem(problem: Problem) -> Iterator[Line]:
    yield from ([Span(line, Style.FAINT)] for line in (problem.traceback or "").splitlines())
    kind = "internal error" if problem.is_crash else "error"
    place = problem.location or Location(problem.file)
    yield from Diagnostic(kind, Style.BAD, problem.message, place, hint=problem.hint, also=problem.also).lines()


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _diagnostics(file: str, findings: Sequence[Finding], warnings: Sequence[Notice], minimal: bool) -> Iterator[Line]:
    for diagnostic in (
        *(_finding(each, file, smallest=minimal and n == 0) for n, each in enumerate(findings)),
        *(_warning(each, file) for each in warnings),
    ):
        yield from diagnostic.lines()
        yield []


def _finding(finding: Finding, file: str, smallest: bool) -> Diagnostic:
    notes = [
        *_node_note(finding.node, finding.op, finding.location),
        *([[Span(f"exported from {finding.origin}")]] if finding.origin else []),
        *aligned([_operand(each) for each in finding.operands[:_MOST_LISTED]]),
        *_more(len(finding.operands)),
        *([Span(f"with data where {need}")] for need in finding.data),
    ]
    place = finding.location or Location(file)
    if finding.counterexample is None:
        return Diagnostic(f"unknown[{finding.code}]", Style.DOUBT, finding.message, place, "", notes, finding.hint)
    sizes = ", ".join(f"{name}={value}" for name, value in finding.counterexample.items())
    label = f"fails {'first ' if smallest else ''}at {sizes}" if sizes else "fails here"
    return Diagnostic(f"error[{finding.code}]", Style.BAD, finding.message, place, label, notes, finding.hint)


def _warning(notice: Notice, file: str) -> Diagnostic:
    notes, place = _node_note(notice.node, None, notice.location), notice.location or Location(file)
    return Diagnostic(f"warning[{notice.code}]", Style.DOUBT, notice.message, place, "", notes, notice.hint)


def _node_note(node: str | None, op: str | None, location: Location | None) -> list[Line]:
    """Names the node where its source line does not: inside a block, or in a file that has no lines."""
    if node is None or (location and location.text and "/" not in node):
        return []
    return [[Span("in "), Span(node, Style.STRONG), Span(f" ({op})" if op else "")]]


def _operand(operand: Operand) -> Line:
    numbers = _bracketed(operand.shape)
    formula = numbers if operand.formula is None else _bracketed(operand.formula)
    shape = Span(f"{operand.dtype}{numbers}")
    return [Span(operand.name, Style.STRONG), shape, Span("" if formula == numbers else f"from {formula}")]


def _bracketed(sizes: Iterable[object]) -> str:
    return f"[{', '.join('?' if size is None else str(size) for size in sizes)}]"


def _tensor_table(tensors: Mapping[str, TensorShape]) -> Iterator[Line]:
    return aligned(
        [
            [Span(name, Style.STRONG), Span(tensor.dtype or "?", Style.FAINT), Span(tensor.text)]
            for name, tensor in tensors.items()
        ]
    )


def _unchecked(nodes: Sequence[str]) -> list[Line]:
    if not nodes:
        return []
    advice = Span("these indices come from input data; give the input `values: LOW..HIGH` to prove them", Style.FAINT)
    return [*_shortened([[Span(node, Style.STRONG)] for node in nodes]), [advice]]


def _shortened(lines: list[Line]) -> list[Line]:
    return lines[:_MOST_LISTED] + _more(len(lines))


def _more(count: int) -> list[Line]:
    return [[Span(f"and {count - _MOST_LISTED:,} more", Style.FAINT)]] if count > _MOST_LISTED else []


def _sections(sections: Mapping[str, Sequence[Line]]) -> Iterator[Line]:
    width = max((len(title) for title, lines in sections.items() if lines), default=0)
    for title, lines in sections.items():
        for n, line in enumerate(lines):
            yield [Span(f"  {'' if n else title:{width}}  ", Style.MARGIN), *line]
