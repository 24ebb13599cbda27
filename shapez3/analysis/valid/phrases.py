"""A condition together with the words for it, which the normal form would not keep."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from shapez3.symbolic import Cond, Truth, all_of, any_of, show


@dataclass(frozen=True, slots=True, eq=False)
class Phrase:
    text: str  # Python, over the free dims
    truth: Truth
    joined_by: str = ""  # "and" or "or", where the text needs brackets inside another
    terms: tuple[Phrase, ...] = ()

    @property
    def clauses(self) -> tuple[Phrase, ...]:
        if self.joined_by == "and" and self.terms:
            return self.terms
        return () if self.truth is True else (self,)


ALWAYS, NEVER = Phrase("True", True), Phrase("False", False)


def spoken(truth: Truth) -> Phrase:
    """A condition with the text that `show` gives it."""
    text = show(truth)
    joined = isinstance(truth, Cond) and truth.op in ("and", "or") and f" {truth.op} " in text
    return Phrase(text, truth, truth.op if joined and isinstance(truth, Cond) else "")


def conjoin(phrases: Iterable[Phrase]) -> Phrase:
    return _joined("and", [phrase for phrase in phrases if phrase.truth is not True]) or ALWAYS


def disjoin(phrases: Iterable[Phrase]) -> Phrase:
    return _joined("or", [phrase for phrase in phrases if phrase.truth is not False]) or NEVER


def _joined(word: str, phrases: list[Phrase]) -> Phrase | None:
    if len(phrases) < 2:
        return next(iter(phrases), None)
    terms = tuple(term for each in phrases for term in (each.joined_by == word and each.terms) or (each,))
    text = f" {word} ".join(term.text if term.joined_by in ("", word) else f"({term.text})" for term in terms)
    return Phrase(text, (all_of if word == "and" else any_of)(term.truth for term in terms), word, terms)


def shortest(phrases: Iterable[Phrase | None]) -> Phrase | None:
    return min(filter(None, phrases), key=lambda phrase: len(phrase.text), default=None)
