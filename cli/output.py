"""Writes reports to the standard streams, in colour where a terminal shows them."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Sequence
from typing import TextIO

from shapez3.report.jsonl import as_json
from shapez3.results.lines import Line, Span, Style, coloured, plain
from shapez3.results.problem import Problem
from shapez3.results.text import as_lines
from shapez3.results.words import counted

from .options import Format
from .status import Status

_MOST_NAMED = 3
_SUMMARY_WORDS = {
    Status.PROVED: "proved",
    Status.REFUTED: "failed",  # refuted, or warned about under --strict
    Status.UNKNOWN: "unknown",
    Status.BAD_INPUT: "with bad input",
    Status.CRASHED: "crashed",
}


class Printer:
    def __init__(self, output_format: Format) -> None:
        self._format = output_format
        self._started = False
        self._held: list[object] = []  # SARIF is one document for all files

    def show(self, outcome: object) -> None:
        if self._format is Format.JSON:
            _write(as_json(outcome), sys.stdout)
        elif self._format is Format.SARIF:
            self._held.append(outcome)
        elif self._format is Format.GITHUB:
            from shapez3.report.annotations import as_github

            for command in as_github(outcome):
                _write(command, sys.stdout)
        else:
            self._paragraph(as_lines(outcome), sys.stderr if isinstance(outcome, Problem) else sys.stdout)

    def mention(self, text: str) -> None:
        if self._format is Format.TEXT:
            self._paragraph([[Span(text)]], sys.stdout)

    def summarise(self, statuses: Sequence[Status], skipped: Sequence[str] = (), excluded: Sequence[str] = ()) -> None:
        """End the output. What was left out is told in every format, on standard error if a program reads the rest."""
        if self._format is Format.SARIF:
            from shapez3.report.annotations import as_sarif

            _write(as_sarif(self._held), sys.stdout)
        is_text = self._format is Format.TEXT
        if not (skipped or excluded or (is_text and len(statuses) > 1)):
            return
        tally = ", ".join(f"{statuses.count(each)} {word}" for each, word in _SUMMARY_WORDS.items() if each in statuses)
        summary = [Span(f"{counted(len(statuses), 'file')}: {tally or 'nothing to check'}", Style.STRONG)]
        if skipped:
            names = ", ".join([*skipped[:_MOST_NAMED], *["..."] * (len(skipped) > _MOST_NAMED)])
            # A CI system reads commands out of its log, so only the text report names files.
            summary.append(Span(f"; {len(skipped)} skipped as no spec" + f" ({names})" * is_text))
        if excluded:
            summary.append(Span(f"; {len(excluded)} excluded"))
        self._paragraph([summary], sys.stdout if is_text else sys.stderr)

    def _paragraph(self, lines: Iterable[Line], stream: TextIO) -> None:
        in_colour = stream.isatty() and not os.environ.get("NO_COLOR")
        text = coloured(lines, stream) if in_colour else plain(lines)
        _write("\n" * self._started + text.rstrip("\n"), stream)
        self._started = True


def write_text(text: str) -> None:
    _write(text, sys.stdout)


def _write(text: str, stream: TextIO) -> None:
    print(text, file=stream, flush=True)
