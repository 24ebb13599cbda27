"""Text that goes into an emitted file. Names from a model must stay text there."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import NamedTuple

from shapez3.results.lines import visible

MARK = "# Written by `shapez3 emit"
USE_GUARD = "Check each request with `shapez3 emit guard`."


class Draft(NamedTuple):
    """What an emitter gives."""

    body: str
    notes: Iterable[str] = ()
    unproved: Iterable[str] = ()  # each way in which it lets in sizes that are not proved


def document(kind: str, file: str, comments: Iterable[str], body: str) -> str:
    """Python reads an encoding from the first two lines, so they hold nothing of the model's."""
    lines = [f"{MARK} {kind}`.", "#", *(f"# {visible(each)}" for each in (f"Model: {file}", *comments))]
    return "\n".join([*lines, "", body.strip("\n"), ""])


def python_string(text: str) -> str:
    return json.dumps(text) if text.isascii() else ascii(text)


def protobuf_string(text: str) -> str:
    data = text.encode(errors="surrogateescape")
    return '"' + "".join(chr(n) if 32 <= n < 127 and n not in b'"\\' else f"\\{n:03o}" for n in data) + '"'
