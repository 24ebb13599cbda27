"""Arguments that are one of a few words, such as a mode."""

from __future__ import annotations

from collections.abc import Collection

from shapez3.dialects.registry import ArgumentError


def check_word(word: str, allowed: Collection[str], what: str) -> None:
    if word not in allowed:
        raise ArgumentError(f"`{word}` is not a {what}", f"use one of {', '.join(allowed)}")
