"""The names of a model's tensors: as an expression writes them, and as `*` matches them."""

from __future__ import annotations

import keyword
import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence

from shapez3.language.resolver import CONSTANTS
from shapez3.trace.diagnostics import InputError, Location, suggestion

_MOST_LISTED = 20


def identifier(name: str) -> str:
    """The name by which an expression knows something that a model names freely."""
    word = "".join(each if f"_{each}".isidentifier() else "_" for each in unicodedata.normalize("NFC", name))
    word = word if word == name else re.sub("_+", "_", word).strip("_")
    word = word if word.isidentifier() else f"dim_{word}"
    return f"{word}_" if keyword.iskeyword(word) or word in CONSTANTS else word


def with_identifiers(names: Collection[str]) -> dict[str, str]:
    """The model's name for each way to write it."""
    return {identifier(name): name for name in names} | {name: name for name in names}


def captures(pattern: str, name: str) -> tuple[str, ...] | None:
    """What each `*` of the pattern stands for in the name: one character or more, and as few as will do."""
    first, *pieces = pattern.split("*")
    if not pieces or name == pattern:
        return ("*",) * len(pieces) if name == pattern else None
    if not (name.startswith(first) and name.endswith(pieces[-1])):
        return None
    found, start, end = [], len(first), len(name) - len(pieces[-1])
    for piece in pieces[:-1]:
        if (at := name.find(piece, start + 1, end)) < 0:
            return None
        found.append(name[start:at])
        start = at + len(piece)
    return (*found, name[start:end]) if start < end else None


def filled(pattern: str, parts: Sequence[str]) -> str:
    """The pattern with a part in place of each `*`."""
    first, *pieces = pattern.split("*")
    return first + "".join(part + piece for part, piece in zip(parts, pieces, strict=True))


def matching(pattern: str, names: Collection[str], noun: str, place: Location) -> list[str]:
    """The names that a pattern stands for, in their order. It is an error if there are none."""
    found = [pattern] if pattern in names else [name for name in names if captures(pattern, name) is not None]
    if not found:
        problem = f"no {noun} matches `{pattern}`" if "*" in pattern else f"the model has no {noun} `{pattern}`"
        raise InputError(problem, place, nearest(pattern, names, noun))
    return found


def assigned(patterns: Iterable[tuple[str, Location]], names: Collection[str], noun: str) -> dict[str, str]:
    """For each name that is matched, the pattern that spells out the most of it; of equals, the last."""
    ranked = sorted(patterns, key=lambda each: len(each[0].replace("*", "")))
    return {name: pattern for pattern, place in ranked for name in matching(pattern, names, noun, place)}


def nearest(written: str, names: Collection[str], noun: str) -> str:
    """A hint for a name or a pattern that stands for none of the names."""
    forms = dict.fromkeys(re.sub(r"(?<=[._])\d+", "*", name) for name in names) if "*" in written else names
    return suggestion(written, forms) or f"the {noun}s are {', '.join([*forms][:_MOST_LISTED]) or 'none'}"
