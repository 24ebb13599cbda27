"""What an input takes from an earlier call: an output, or an expression over that call's tensors."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from shapez3.contract.names import captures, filled, nearest, with_identifiers
from shapez3.language.arithmetic import Arithmetic, Value, describe
from shapez3.language.evaluator import Evaluator
from shapez3.language.nodes import Text
from shapez3.language.resolver import Resolver
from shapez3.language.syntax import Term, names_in, parse
from shapez3.trace.diagnostics import InputError
from shapez3.trace.tensor import Tensor
from shapez3.trace.tracer import blaming, require

_WORD = re.compile(r"(?<![\w.])[^\W\d]\w*(?:\*\w*)?(?:\.[\w*]+)*")
_NOT_PYTHON = re.compile(r"[._]\*|\.\d")


@dataclass(slots=True)
class Feed:
    input: str
    key: Text
    text: Text
    stars: tuple[str, ...]  # what each `*` of the key stands for
    _term: Term | None = None

    def link(self, tensors: Collection[str], sizes: Collection[str]) -> Term:
        """Only a walk shows what outputs a model has, so they are looked up then."""
        if self._term is None or any(
            each.value not in tensors and each.value not in sizes for each in names_in(self._term)
        ):
            self._term = self._linked(tensors, sizes)
        return self._term

    def value(self, tensors: Mapping[str, Value], sizes: Mapping[str, Value], name: str) -> Tensor:
        """`name` is for the nodes."""
        term = self.link(tensors, sizes)
        evaluator = Evaluator({**tensors, **sizes}, Arithmetic(require))
        evaluator.node = name
        with blaming(name, "feed", term.location):
            value = evaluator.value(term)
        if not isinstance(value, Tensor):
            hint = "give it a `value` under the loop's `inputs`"
            raise InputError(f"`{self.input}` is fed {describe(value)}, not a tensor", self.text.location, hint)
        return value

    def _linked(self, tensors: Collection[str], sizes: Collection[str]) -> Term:
        """Python cannot parse a name such as `present.0`, so a word of its length stands in for it."""
        text, spellings = self.text, with_identifiers(tensors)
        if whole := self._named(text.text.strip(), spellings):
            return Term("name", whole, (), text, 0, len(text.text))
        places: dict[int, str] = {}

        def stand_in(match: re.Match[str]) -> str:
            word = match[0]
            ends = [len(word), *(at for at in reversed(range(len(word))) if word[at] in ".*")]
            for end in ends:
                if word[:end] not in sizes and (name := self._named(word[:end], spellings)):
                    places[match.start()] = name
                    return "x" * end + word[end:]
            if _NOT_PYTHON.search(word) or (word == text.text.strip() and word not in sizes):
                raise self._unknown(word, match.start(), tensors)
            return word

        try:
            term = parse(replace(text, text=_WORD.sub(stand_in, text.text)))
        except InputError as error:
            raise InputError(error.message, text.location, error.hint) from None
        _restore(term, text, places)
        Resolver({*tensors, *sizes}, {}).resolve(term)
        return term

    def _named(self, word: str, spellings: Mapping[str, str]) -> str | None:
        return spellings.get(filled(word, self.stars) if word.count("*") == len(self.stars) else word)

    def _unknown(self, word: str, start: int, tensors: Collection[str]) -> InputError:
        place, count = self.text.locate(start, start + len(word)), word.count("*")
        if count and count != len(self.stars):
            message = f"`{word}` has {count} `*`, and `{self.key.text}` has {len(self.stars)}"
            return InputError(message, place, "each `*` stands for what it does in the name of the input")
        if count and not any(captures(word, name) for name in tensors):
            return InputError(f"no output matches `{word}`", place, nearest(word, tensors, "output"))
        name = filled(word, self.stars) if count else word
        return InputError(f"the model has no output `{name}`", place, nearest(name, tensors, "output"))


def _restore(term: Term, text: Text, places: Mapping[int, str]) -> None:
    term.node = text
    if term.start in places and term.kind == "name":
        term.value = places[term.start]
    elif term.start in places and term.kind in ("call", "keyword") and set(term.value) == {"x"}:
        term.value = text.text[term.start : term.start + len(term.value)]  # a tensor has the name of an op
    for part in term.parts:
        _restore(part, text, places)
