"""YAML's errors, told as a cause and a cure."""

from __future__ import annotations

import re

import yaml
from yaml.reader import ReaderError

from shapez3.language import limits
from shapez3.language.nodes import Source
from shapez3.trace.diagnostics import InputError, Location

Loader = yaml.CBaseLoader if yaml.__with_libyaml__ else yaml.BaseLoader  # PyYAML may be built without libyaml

_LONGEST_ADVISED_LINE = 1000
_FOREIGN_LINE = re.compile(r"\s*(```|//)")
_ENTRY = re.compile(r"""(\s*(?:- +)?(?:[\w, ]+: +|(?<=- )))([^\s'"].*?)(\s+#.*)?""")


def explain(error: yaml.YAMLError, source: Source) -> InputError:
    if isinstance(error, ReaderError):
        return _unprintable(error, source)
    assert isinstance(error, yaml.MarkedYAMLError) and error.problem_mark
    if "nesting depth" in (error.problem or ""):
        return too_deep(source.locate(error.problem_mark.line, error.problem_mark.column, 1))
    # YAML takes such a line for the start of a value, and may object only some lines later.
    for line, text in enumerate(source.lines[: error.problem_mark.line + 1]):
        # Under a folded expression, `// 2` is a division.
        if _FOREIGN_LINE.match(text) and (not text[0].isspace() or error.problem_mark.line - line <= 2):
            cure = "remove it; a comment starts with `#`"
            return InputError("a Markdown fence or a `//` comment is not YAML", source.locate(line, 0), cure)
    marks = [mark for mark in (error.problem_mark, error.context_mark) if mark and mark.line < len(source.lines)]
    for mark in marks:
        text = source.lines[mark.line]
        if "\t" in text[: len(text) - len(text.lstrip())] and "flow" not in (error.context or ""):
            place = source.locate(mark.line, text.index("\t"), 1)
            return InputError("a tab is used for indentation, which YAML forbids", place, "indent with spaces")
    for mark in marks:
        if hint := quoting_hint(source, mark.line):
            return InputError("YAML cannot read this line as it is", source.locate(mark.line, mark.column, 1), hint)
    # What is never closed or finished is noticed later on, but is mended where it starts.
    problem, context = error.problem or "", error.context or ""
    unfinished = any(word in context for word in ("flow", "quoted", "simple key"))
    mark = error.context_mark if unfinished and error.context_mark else error.problem_mark
    if "simple key" in context:
        hint = "write `name: value`, with a space after the colon"
    elif unfinished:
        hint = "check that each bracket and quote is closed, and that commas separate the items"
    else:
        hint = "check that the line is indented like its neighbours, and that each colon has a space after it"
    return InputError(f"not valid YAML: {problem} {context}".strip(), source.locate(mark.line, mark.column, 1), hint)


def too_deep(location: Location) -> InputError:
    return InputError(f"nesting is deeper than the limit of {limits.YAML_DEPTH} levels", location)


def quoting_hint(source: Source, line: int) -> str | None:
    """The line with its expression in quotes, if it fails as it is and would be read that way."""
    text = source.lines[line].rstrip()
    match = _ENTRY.fullmatch(text) if len(text) <= _LONGEST_ADVISED_LINE else None
    if not match or _parses(text.strip()):
        return None
    lead, value = match[1].lstrip(), match[2]
    if sum(map(value.count, "([{")) != sum(map(value.count, ")]}")) or not re.search(r"[\[(*]", value):
        return None
    mended = lead + (_quote_lists(value) if value.startswith("{") else _quote(value))
    return f"put the expression in quotes: {mended}" if _parses(mended) else None


def _quote(value: str) -> str:
    return "'" + value.replace("'", "''") + "'" if '"' in value or "\\" in value else f'"{value}"'


def _quote_lists(mapping: str) -> str:
    """`{shape: [x.shape[0]], dtype: i64}` with quotes round each value that has brackets."""
    pieces, depth, start = [], 0, 1
    for position, character in enumerate(mapping):
        depth += (character in "([{") - (character in ")]}")
        if depth == 0 or (depth == 1 and character == ","):
            key, _, value = mapping[start:position].strip().partition(": ")
            pieces.append(f"{key}: {_quote(value) if '[' in value else value}")
            start = position + 1
    return "{" + ", ".join(pieces) + "}"


def _parses(line: str) -> bool:
    try:
        return not any(isinstance(event, yaml.AliasEvent) for event in yaml.parse(line, Loader))
    except yaml.YAMLError:
        return False


def _unprintable(error: ReaderError, source: Source) -> InputError:
    place = Location(source.file)
    for line, text in enumerate(source.lines):
        if (column := text.find(chr(error.character))) >= 0:
            place = Location(source.file, line + 1, column + 1)
            break
    return InputError(f"the control character U+{error.character:04X} is not text", place, "a spec is YAML or JSON")
