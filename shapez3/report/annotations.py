"""Findings and warnings for CI systems: SARIF 2.1.0, and GitHub's workflow commands."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple
from urllib.parse import quote

from shapez3.report.codes import explanation
from shapez3.results.data import Finding
from shapez3.results.lines import plain, visible
from shapez3.results.problem import Problem
from shapez3.results.suggestions import advice_notes
from shapez3.results.words import sizes_text
from shapez3.trace.diagnostics import Location
from shapez3.version import __version__

_SARIF_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"


class Annotation(NamedTuple):
    level: Literal["error", "warning"]
    code: str
    message: str
    place: Location


def annotations_of(outcome: Any) -> Iterator[Annotation]:
    """An annotation for each finding and warning of any result. An `unknown` is an error, as it fails the job."""

    def place(location: Location | None) -> Location:
        return location if location and not location.file.startswith("--") else Location(outcome.file)

    if isinstance(outcome, Problem):
        yield Annotation(
            "error", outcome.code, _joined(visible(outcome.message), outcome.hint), place(outcome.location)
        )
        return
    advice = getattr(outcome, "advice", None)
    for finding in outcome.findings:
        message = _joined(visible(_sentence(finding)), advice and plain(advice_notes(advice)), finding.hint)
        yield Annotation("error", finding.code, message, place(finding.location))
    for notice in outcome.warnings:
        message = _joined(visible(f"{notice.node}: {notice.message}" if notice.node else notice.message), notice.hint)
        yield Annotation("warning", notice.code, message, place(notice.location))


def _sentence(finding: Finding) -> str:
    where = f" at {sizes_text(finding.counterexample)}" if finding.counterexample else ""
    outcome = "is undecided" if finding.counterexample is None else f"fails{where}"
    return f"{finding.node or 'the graph'} {outcome}: {finding.message}"


def _joined(*texts: str | None) -> str:
    return "\n".join(visible(line) for text in texts if text for line in text.split("\n"))


def _repository_path(file: str) -> Path:
    """The path from the repository's root, with no `..` and no linked folder. CI marks no line for any other."""
    given = Path(file.replace("\0", "\ufffd"))
    path = Path(os.path.realpath(given.parent), given.name)
    for root in (os.environ.get("GITHUB_WORKSPACE"), os.curdir):
        if root and path.is_relative_to(real := os.path.realpath(root)):
            return path.relative_to(real)
    return path if given.is_absolute() else Path(os.path.relpath(path))


def as_github(outcome: object) -> Iterator[str]:
    for level, code, message, place in annotations_of(outcome):
        position = {"line": place.line, "col": place.column, "endColumn": place.column + place.width - 1}
        properties = {
            "file": visible(_repository_path(place.file).as_posix()),
            **(position if place.line else {}),
            "title": f"shapez3: {code}",
        }
        listed = ",".join(f"{key}={_escaped(str(value), ':,')}" for key, value in properties.items())
        yield f"::{level} {listed}::{_escaped(message)}"


def _escaped(text: str, also: str = "") -> str:
    return "".join(f"%{ord(each):02X}" if each in "%\r\n" + also else each for each in text)


def as_sarif(outcomes: Iterable[object]) -> str:
    found = [each for outcome in outcomes for each in annotations_of(outcome)]
    rules = [_sarif_rule(code, level) for code, level in {each.code: each.level for each in found}.items()]
    run = {
        "tool": {"driver": {"name": "shapez3", "version": __version__, "rules": rules}},
        "columnKind": "unicodeCodePoints",
        "results": [_sarif_result(each) for each in found],
    }
    return json.dumps({"$schema": _SARIF_SCHEMA, "version": "2.1.0", "runs": [run]}, indent=1)


def _sarif_rule(code: str, level: str) -> dict[str, object]:
    summary, remedy = explanation(code)
    return {
        "id": code,
        "shortDescription": {"text": _sarif_text(summary)},
        "fullDescription": {"text": _sarif_text(f"{summary} {remedy}")},
        "help": {"text": _sarif_text(remedy)},
        "defaultConfiguration": {"level": level},
    }


def _sarif_text(text: str) -> str:
    """Escape text for SARIF, which reads `[text](target)` as a link and `{0}` as a placeholder."""
    return text.replace("](", "\\](").replace("{", "{{").replace("}", "}}")


def _sarif_result(annotation: Annotation) -> dict[str, object]:
    level, code, message, place = annotation
    path = _repository_path(place.file)
    uri = path.as_uri() if path.is_absolute() else quote(os.fsencode(path.as_posix()))
    columns = {"startColumn": place.column, "endColumn": place.column + place.width} if place.column else {}
    location = {"artifactLocation": {"uri": uri}, "region": {"startLine": place.line or 1, **columns}}
    text = _sarif_text(message)
    return {"ruleId": code, "level": level, "message": {"text": text}, "locations": [{"physicalLocation": location}]}
