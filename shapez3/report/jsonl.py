"""Each kind of result as one line of JSON. Keys may be added; those here keep their meaning within a version."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import singledispatch

from shapez3.results.data import (
    BoundsResult,
    CheckResult,
    CostResult,
    Finding,
    ShapesResult,
    SmtResult,
    TensorShape,
)
from shapez3.results.problem import Problem
from shapez3.trace.costs import MEASURES
from shapez3.trace.diagnostics import Location, Notice

VERSION = 1

Record = dict[str, object]


def as_json(result: object) -> str:
    return json.dumps({"version": VERSION, **as_record(result)})


@singledispatch
def as_record(result: object) -> Record:
    raise TypeError(f"no JSON report for a {type(result).__name__}")


@as_record.register
def _check(result: CheckResult) -> Record:
    return {
        "file": result.file,
        "verdict": result.verdict,
        "counterexample": _sizes(result.counterexample),
        "minimal": result.minimal,
        "findings": [finding_record(each) for each in result.findings],
        "warnings": [warning_record(each) for each in result.warnings],
        "unchecked_indices": result.unchecked_indices,
        "provisos": result.provisos,
        "trusted_ops": result.trusted_ops,
        "outputs": _tensors(result.outputs),
        "domain": result.domain,
        "horizon": result.horizon,
        "omitted": result.omitted,
        "nodes": result.nodes,
        "seconds": round(result.seconds, 4),
        "advice": result.advice and asdict(result.advice),
        "ties": dict(result.ties),
        "names": dict(result.names),
        "audit": result.audit and asdict(result.audit),
        "confirmed": result.confirmed and result.confirmed.device,
        "exception": result.confirmed and result.confirmed.error,
    }


@as_record.register
def _shapes(result: ShapesResult) -> Record:
    return {
        "file": result.file,
        "tensors": _tensors(result.tensors),
        "lines": [asdict(each) for each in result.lines],
        "exact": result.exact,
        "any_valid": result.any_valid,
        "unknowns": dict(result.unknowns),
        "names": dict(result.names),
        "horizon": result.horizon,
        "findings": [finding_record(each) for each in result.findings],
        "warnings": [warning_record(each) for each in result.warnings],
    }


@as_record.register
def _bounds(result: BoundsResult) -> Record:
    return {
        "file": result.file,
        "exact": result.exact,
        "condition": _conjunction([*result.assumed, result.condition]),
        "assumed": result.assumed,
        "necessary": result.necessary,
        "box": result.box,
        "dims": {name: asdict(reach) for name, reach in result.dims.items()},
        "tight": result.tight,
        "any_valid": result.any_valid,
        "clauses": [
            {"condition": each.condition, "node": each.node, "op": each.op, **_place(each.location)}
            for each in result.clauses
        ],
        "fix": result.fix and asdict(result.fix),
        "horizon": result.horizon,
        "domain": result.domain,
        "findings": [finding_record(each) for each in result.findings],
        "warnings": [warning_record(each) for each in result.warnings],
    }


def _conjunction(conditions: Sequence[str]) -> str:
    parts = [each for each in conditions if each != "True"] or ["True"]
    return " and ".join(f"({each})" if parts[1:] and (" or " in each or " if " in each) else each for each in parts)


@as_record.register
def _cost(result: CostResult) -> Record:
    return {
        "file": result.file,
        **dict.fromkeys(MEASURES),
        **{measure: asdict(figure) for measure, figure in result.figures.items()},
        "exact": result.exact,
        "any_valid": result.any_valid,
        "peak": result.peak and asdict(result.peak),
        "shares": [asdict(each) for each in result.shares],
        "shares_at": _sizes(result.shares_at),
        "unknowns": dict(result.unknowns),
        "domain": result.domain,
        "findings": [finding_record(each) for each in result.findings],
        "warnings": [warning_record(each) for each in result.warnings],
    }


@as_record.register
def _smt(result: SmtResult) -> Record:
    return {
        "file": result.file,
        "script": result.script,
        "findings": [finding_record(each) for each in result.findings],
    }


@as_record.register
def _problem(problem: Problem) -> Record:
    """The keys of `check`, whatever the command, so that a script reads every line in one way."""
    finding = finding_record(Finding(problem.code, None, None, problem.message, problem.location, hint=problem.hint))
    finding |= {"also": [_place(each) for each in problem.also], "traceback": problem.traceback}
    return _check(CheckResult(problem.file, "unknown")) | {"verdict": "error", "findings": [finding]}


def finding_record(finding: Finding) -> Record:
    return {
        "code": finding.code,
        "node": finding.node,
        "op": finding.op,
        "message": finding.message,
        **_place(finding.location),
        "counterexample": _sizes(finding.counterexample),
        "operands": [asdict(each) for each in finding.operands],
        "data": finding.data,
        "hint": finding.hint,
        "origin": finding.origin,
        "calls": [_place(each) for each in finding.calls],
    }


def warning_record(notice: Notice) -> Record:
    place = _place(notice.location)
    return {"code": notice.code, "node": notice.node, "message": notice.message, **place, "hint": notice.hint}


def _place(location: Location | None) -> Record:
    if location is None:
        return dict.fromkeys(("file", "line", "column"))
    return {"file": location.file, "line": location.line or None, "column": location.column or None}


def _sizes(sizes: Mapping[str, int] | None) -> Record | None:
    return None if sizes is None else dict(sizes)


def _tensors(tensors: Mapping[str, TensorShape]) -> Record:
    return {name: {"shape": tensor.shape, "dtype": tensor.dtype} for name, tensor in tensors.items()}
