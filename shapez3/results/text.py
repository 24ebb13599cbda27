"""Each kind of result as lines for people."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import singledispatch
from textwrap import shorten

from shapez3.results.costs import cost_lines
from shapez3.results.data import (
    Audit,
    BoundsResult,
    CheckResult,
    Clause,
    CostResult,
    Extent,
    Finding,
    ShapesResult,
    SmtResult,
    TensorShape,
)
from shapez3.results.diagnostic import Diagnostic
from shapez3.results.findings import diagnostics
from shapez3.results.lines import Line, Span, Style, aligned, plain
from shapez3.results.listing import listing
from shapez3.results.problem import Problem
from shapez3.results.suggestions import fix_lines
from shapez3.results.words import counted, glossary, legible, sections, shortened
from shapez3.trace.diagnostics import Location

_VERDICT_STYLES = {"proved": Style.GOOD, "refuted": Style.BAD, "unknown": Style.DOUBT}


def as_text(result: object) -> str:
    return plain(as_lines(result)).rstrip("\n")


@singledispatch
def as_lines(result: object) -> Iterator[Line]:
    raise TypeError(f"no text report for a {type(result).__name__}")


def check_diagnostics(result: CheckResult) -> Iterator[Line]:
    return diagnostics(
        result.file,
        result.findings,
        result.warnings,
        result.minimal,
        result.advice,
        result.ties,
        result.fix_style,
        result.confirmed,
    )


@as_lines.register
def _check(result: CheckResult) -> Iterator[Line]:
    yield from check_diagnostics(result)
    if result.omitted:
        yield [Span(f"and {counted(result.omitted, 'more finding')}: mend those above to see them")]
        yield []
    verdict = Span(result.verdict, _VERDICT_STYLES[result.verdict])
    counts = [
        *([counted(len(result.findings) + result.omitted, "finding")] if result.findings else []),
        *([counted(len(result.warnings), "warning")] if result.warnings else []),
        *([counted(result.nodes, "node")] if result.nodes else []),
        f"{result.seconds:.2f} s",
    ]
    yield [verdict, Span(f": {result.file} "), Span(f"({', '.join(counts)})", Style.FAINT)]
    trusting = {"trusting": [[Span(", ".join(result.trusted_ops), Style.STRONG)]] if result.trusted_ops else []}
    if result.verdict != "proved":
        yield from sections(trusting)
    else:
        yield from sections(
            {
                "for all": [[Span(each)] for each in result.domain],
                "up to": _horizon(result.horizon),
                "outputs": shortened(list(_tensor_table(result.outputs))),
                "provided": shortened([[Span(f"that {each}")] for each in result.provisos]),
                "unchecked": _unchecked(result.unchecked_indices),
                **trusting,
            }
        )

    if result.audit:
        yield from sections({"audit": _audit(result.audit)})


def _horizon(limits: Sequence[str]) -> list[Line]:
    why = "past that, a limit in the model, overflow or rounding may break it; a range of your own is never cut"
    return [*shortened([[Span(limit, Style.STRONG)] for limit in limits]), [Span(why, Style.FAINT)]] if limits else []


def _audit(audit: Audit) -> list[Line]:
    left = f"; it could not finish {len(audit.unfinished):,}:" if audit.unfinished else ""
    steps: list[Line] = [[Span(shorten(text, 110), Style.FAINT)] for text in audit.unfinished]
    agree = f"{counted(audit.calls, 'real call')} {'agrees' if audit.calls == 1 else 'agree'} with the rules"
    calls: list[Line] = [[Span(f"{agree}, on {counted(audit.ops, 'op')}")]] if audit.calls else []
    return [[Span(f"Z3 confirms {counted(audit.confirmed, 'step')}{left}")], *shortened(steps), *calls]


@as_lines.register
def _smt(result: SmtResult) -> Iterator[Line]:
    yield from diagnostics(result.file, result.findings, ())
    yield from ([Span(line)] for line in (result.script or "").splitlines())


@as_lines.register
def _shapes(result: ShapesResult) -> Iterator[Line]:
    yield from _tensor_table(result.tensors)
    yield from listing(result.lines)
    yield from glossary(result.unknowns)
    yield from sections({"up to": _horizon(result.horizon)})
    if result.tensors and (result.findings or result.warnings):
        yield []
    yield from diagnostics(result.file, result.findings, result.warnings)
    if not result.any_valid:
        yield _never_valid(result.file, result.findings)
    elif not result.exact:
        yield [Span("unknown", Style.DOUBT), Span(f": not every shape of {result.file} is known")]


@as_lines.register
def _bounds(result: BoundsResult) -> Iterator[Line]:
    yield from diagnostics(result.file, result.findings, result.warnings)
    if not result.any_valid:
        yield _never_valid(result.file, result.findings)
    elif result.condition == "False":
        yield [Span("unknown", Style.DOUBT), Span(f": no size of {result.file} could be proved valid")]
    elif result.condition == "True":
        yield [Span(f"{result.file} is valid "), Span("at every allowed size", Style.GOOD)]
    else:
        how = Span("exactly when ") if result.exact else Span("at least when ", Style.DOUBT)
        yield [Span(f"{result.file} is valid "), how, Span(result.condition, Style.STRONG)]
    if result.necessary not in ("True", result.condition):
        yield [Span("it is valid only if "), Span(result.necessary, Style.STRONG)]
    if result.dims:
        ranges = list(aligned([[Span(name, Style.STRONG), Span(_extent(each))] for name, each in result.dims.items()]))
        if not (result.box and result.tight):
            caveat = "not every combination of these" if result.tight else "the solver could not narrow all of these"
            ranges.append([Span(caveat, Style.FAINT)])
        yield from sections(
            {
                "sizes": ranges,
                "because": list(aligned([_clause(each) for each in result.clauses])),
                "among": [[Span(", ".join(result.domain))]] if result.clauses else [],
                "up to": _horizon(result.horizon),
                "declare": [[Span(line)] for line in fix_lines(result.fix, result.fix_style)] if result.fix else [],
            }
        )


@as_lines.register
def _cost(result: CostResult) -> Iterator[Line]:
    yield from diagnostics(result.file, result.findings, result.warnings)
    yield from cost_lines(result) if result.any_valid else [_never_valid(result.file, result.findings)]


def _never_valid(file: str, findings: Sequence[Finding]) -> Line:
    sizes = (size for each in findings for operand in each.operands for size in operand.shape)
    by_data = any(each.data for each in findings) or any(isinstance(size, str) for size in sizes)
    words = "fails for some data at every allowed size" if by_data else "is valid at none of the allowed sizes"
    return [Span("refuted", Style.BAD), Span(f": {file} {words}")]


def _extent(reach: Extent) -> str:
    if reach.values and (len(reach.values) < 3 or reach.max != reach.min + len(reach.values) - 1):
        return ", ".join(map(str, reach.values))
    steps = f" in steps of {reach.step}" if reach.step > 1 else ""
    return f"{reach.min}..{steps} (no upper limit)" if reach.max is None else f"{reach.min}..{reach.max}{steps}"


def _clause(clause: Clause) -> Line:
    place = f", {clause.location}" if clause.location and clause.location.line else ""
    return [
        Span(clause.condition),
        Span(f"for `{clause.node}` ({clause.op}{place})" if clause.node else "", Style.FAINT),
    ]


@as_lines.register
def _problem(problem: Problem) -> Iterator[Line]:
    yield from ([Span(line, Style.FAINT)] for line in (problem.traceback or "").splitlines())
    kind = "internal error" if problem.is_crash else "error"
    place = problem.location or Location(problem.file)
    yield from Diagnostic(kind, Style.BAD, problem.message, place, hint=problem.hint, also=problem.also).lines()


def _tensor_table(tensors: Mapping[str, TensorShape]) -> Iterator[Line]:
    return aligned(
        [
            [Span(name, Style.STRONG), Span(tensor.dtype or "?", Style.FAINT), Span(legible(tensor.text))]
            for name, tensor in tensors.items()
        ]
    )


def _unchecked(nodes: Sequence[str]) -> list[Line]:
    if not nodes:
        return []
    advice = Span("these need input data to be in range; give the input `values: LOW..HIGH` to prove them", Style.FAINT)
    return [*shortened([[Span(node, Style.STRONG)] for node in nodes]), [advice]]
