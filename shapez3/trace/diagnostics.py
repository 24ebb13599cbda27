"""Places in a user's file, and the errors and warnings that point at them."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Location:
    """A stretch of one line. Lines and columns count from 1; line 0 stands for the whole file."""

    file: str
    line: int = 0
    column: int = 0
    width: int = 1
    text: str = ""  # the whole line, so that a report never has to open the file again

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}" if self.line else self.file


class InputError(Exception):
    """A mistake in what the user gave: exit status 2."""

    def __init__(
        self, message: str, location: Location | None = None, hint: str | None = None, also: Iterable[Location] = ()
    ) -> None:
        self.message, self.location, self.hint, self.also = message, location, hint, tuple(also)
        super().__init__(message, location, hint, self.also)

    def __str__(self) -> str:
        place = f"{self.location}: " if self.location else ""
        return place + self.message + (f" ({self.hint})" if self.hint else "")


@dataclass(frozen=True, slots=True)
class Notice:
    """A warning. It never changes a verdict."""

    code: str
    message: str
    node: str | None = None
    location: Location | None = None
    hint: str | None = None


def suggestion(word: str, known: Iterable[str]) -> str | None:
    """`did you mean ...?` for the known name nearest to `word`, if any is near."""
    from difflib import get_close_matches

    by_lower_case = {name.lower(): name for name in known}
    close = get_close_matches(word.lower(), by_lower_case, n=1)
    return f"did you mean `{by_lower_case[close[0]]}`?" if close else None


def nearest_file(path: str) -> str | None:
    """The suggestion for a path that does not exist, from the names in its folder."""
    folder, name = os.path.split(path)
    try:
        return None if os.path.lexists(path) else suggestion(name, os.listdir(folder or "."))
    except (OSError, ValueError):
        return None
