"""How a model that is Python is named: `file.py:Name`, `package.module:name` or `hf:NAME`. It needs no PyTorch."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from shapez3.trace.diagnostics import Location

_NAMED = re.compile(r"(?P<file>.+\.py)(?::(?P<in_file>[^/\\]*))?|(?P<module>hf(?=:)|\w+(?:\.\w+)*):(?P<name>.*)")


class Target(NamedTuple):
    source: str  # a file, a module, or `hf`
    name: str  # what stands after the colon
    folder: Path  # what the source is relative to
    location: Location  # where it is named

    @property
    def file(self) -> Path | None:
        return self.folder / self.source if self.source.endswith(".py") else None

    def __str__(self) -> str:
        return f"{self.source}:{self.name}"


def target_of(text: str, folder: Path = Path(), location: Location | None = None) -> Target | None:
    """None if the text names no Python."""
    match = _NAMED.fullmatch(text)
    if match is None:
        return None
    source, name = match["file"] or match["module"], match["in_file"] or match["name"] or ""
    if match["module"] and source != "hf" and (not re.fullmatch(r"[\w.]*", name) or os.path.lexists(folder / text)):
        return None
    return Target(source, name, folder, location or Location(match["file"] or text))


def likely_name(target: Target) -> str:
    """For a hint: the last class in the file, which is read and not run."""
    with suppress(OSError):
        if target.file and (classes := re.findall(rb"(?m)^class (\w+)", target.file.read_bytes())):
            return str(classes[-1], "ascii")
    return "NAME"
