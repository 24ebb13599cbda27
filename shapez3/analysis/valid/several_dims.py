"""A condition on several dims, in short words.

Clauses that hold at every valid sample are chosen until they rule out every invalid one. The solver then proves each
clause necessary and all of them sufficient, or gives a sample on which the choice was wrong.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, islice
from random import Random

from shapez3.analysis.valid.one_dim import fit
from shapez3.analysis.valid.phrases import Phrase, conjoin, disjoin, spoken
from shapez3.analysis.valid.vocabulary import comparisons, may_divide_by_zero
from shapez3.solver.enumeration import Values, in_order
from shapez3.solver.search import GLANCE, Answer, Solver
from shapez3.symbolic import Atom, Cond, Truth, all_of, mask_of, negate, substitute, symbols_in
from shapez3.symbolic.compiling import compile_test, compile_values
from shapez3.symbolic.logic import conjuncts
from shapez3.symbolic.printing import printable

_ROUNDS = 24
_FIRST_SAMPLES = 150
_NEIGHBOURS = 60
_IN_TRIPLES = 30  # of the shortest comparisons
_LONGEST_CONJUNCT = 400  # by weight


class Learner:
    """Learns a short condition from valid and invalid samples. `words` are clauses known to be necessary."""

    def __init__(self, solver: Solver, condition: Cond, words: Sequence[Phrase], effort: int) -> None:
        self._solver, self._condition, self._effort = solver, condition, effort
        self._domain = all_of(part for part in solver.domain if not isinstance(part, bool))
        self._own = symbols_in(condition)
        self._symbols = symbols_in(condition, self._domain)
        self._axes = [solver.values_of(symbol) or (0,) for symbol in self._symbols]
        self._judge = compile_values([self._domain, condition], self._symbols)
        self._random = Random(0)
        self._samples: dict[Values, bool] = {}
        self._given = [*words, *(spoken(part) for part in conjuncts(condition) if _is_readable(part))]
        self._necessary: set[Truth] = {phrase.truth for phrase in self._given}
        self._undecided: set[Truth] = set()
        self._words = comparisons(condition, self._own)
        self._bits: dict[Truth, tuple[int, int]] = {}  # where each holds, over the first so many samples
        self.sufficient: Phrase | None = None  # the last guess that was proved sufficient, though perhaps not necessary

    def learn(self, valid: Mapping[str, int]) -> Phrase | None:
        """Words that are proved to mean the condition. `valid` is a point where it holds."""
        self._add_first_samples(self._values(valid))
        for _ in range(_ROUNDS):
            clauses = self._cover()
            if clauses is None:
                return None
            guess = conjoin(sorted(clauses, key=_reading_order))
            enough = self._ask(guess.truth & negate(self._condition))
            if enough.point is None and not enough.settled:
                return None
            if enough.impossible:
                self.sufficient = guess
                if all(map(self._is_necessary, clauses)):
                    return guess
        return None

    def _is_necessary(self, clause: Phrase) -> bool:
        if clause.truth not in self._necessary:
            answer = self._ask(self._condition & negate(clause.truth))
            if answer.point is None:
                (self._necessary if answer.settled else self._undecided).add(clause.truth)
        return clause.truth in self._necessary

    def _ask(self, mistake: Truth) -> Answer:
        answer = self._solver.example(mistake & self._domain, self._effort)
        if answer.point is not None:
            self._add_around(self._values(answer.point))
        return answer

    def _values(self, point: Mapping[str, int]) -> Values:
        return tuple(point.get(symbol.name, axis[0]) for symbol, axis in zip(self._symbols, self._axes))

    def _add(self, values: Values) -> bool:
        allowed, valid = self._judge(*values)
        if allowed:
            self._samples.setdefault(values, bool(valid))
        return bool(allowed and valid)

    def _add_around(self, start: Values) -> None:
        """Add samples on both sides of the valid set's edge, by random steps from valid points, one dim at a time."""
        self._add(start)
        for _ in range(_NEIGHBOURS):
            n = self._random.randrange(len(start))
            axis, reach = self._axes[n], 4 ** self._random.randint(0, 4)
            place = min(max(bisect_left(axis, start[n]) + self._random.randint(-reach, reach), 0), len(axis) - 1)
            moved = (*start[:n], axis[place], *start[n + 1 :])
            start = moved if self._add(moved) else start

    def _add_first_samples(self, valid: Values) -> None:
        for values in islice(in_order(self._axes), _FIRST_SAMPLES):
            self._add(values)
        for _ in range(_FIRST_SAMPLES):
            self._add(tuple(self._random.choice(axis[: 4 ** self._random.randint(1, 8)]) for axis in self._axes))
        self._add_around(valid)
        largest = max((values for values, is_valid in self._samples.items() if is_valid), key=min, default=valid)
        for values in dict.fromkeys((valid, largest)):
            self._add_around(values)
            for symbol in self._own:
                self._words += self._slice(symbol, values)

    def _slice(self, symbol: Atom, through: Values) -> tuple[Phrase, ...]:
        """What the condition says of one dim while the others stand still, which is often all that it says of it."""
        others = {other: value for other, value in zip(self._symbols, through) if other is not symbol}
        phrase = fit(self._solver, substitute(self._condition, others), symbol, GLANCE)
        return () if phrase is None or isinstance(phrase.truth, bool) else (phrase, *phrase.terms)

    def _where(self, truth: Truth) -> int:
        """One bit for each sample where it holds."""
        bits, count = self._bits.get(truth, (0, 0))
        if count < len(self._samples):
            holds = compile_test(truth, self._symbols)
            bits |= sum(holds(*values) << n for n, values in enumerate(islice(self._samples, count, None), count))
            self._bits[truth] = bits, len(self._samples)
        return bits

    def _clauses(self, valid: int) -> Iterator[tuple[tuple[Phrase, ...], int]]:
        """Disjunctions that hold at all valid samples, with all the samples where each does."""
        everywhere = (1 << len(self._samples)) - 1
        yield from (((phrase,), self._where(phrase.truth)) for phrase in self._given)
        distinct: dict[int, Phrase] = {}
        for word in sorted(self._words, key=lambda word: len(word.text)):
            if word.truth not in self._undecided:
                distinct.setdefault(self._where(word.truth), word)
        yield from (((word,), bits) for bits, word in distinct.items() if bits & valid == valid)
        partial = [(word, bits) for bits, word in distinct.items() if 0 != bits & valid != valid]
        for (a, a_bits), (b, b_bits) in combinations(partial, 2):
            if (bits := a_bits | b_bits) & valid == valid and bits != everywhere:
                yield (a, b), bits
        for (a, a_bits), (b, b_bits), (c, c_bits) in combinations(partial[:_IN_TRIPLES], 3):
            if (bits := a_bits | b_bits | c_bits) & valid == valid and bits != everywhere:
                yield (a, b, c), bits

    def _cover(self) -> list[Phrase] | None:
        valid = sum(is_valid << n for n, is_valid in enumerate(self._samples.values()))
        invalid = ~valid & (1 << len(self._samples)) - 1
        options = [(words, invalid & ~bits, _length(words)) for words, bits in self._clauses(valid) if invalid & ~bits]
        if self._undecided:
            options = [option for option in options if disjoin(option[0]).truth not in self._undecided]
        covers = [cover for thrift in (1, 0.25, 0) if (cover := _greedy_cover(options, invalid, thrift)) is not None]
        best = min(covers, key=lambda cover: sum(length for _, _, length in cover), default=None)
        return None if best is None else [disjoin(words) for words, _, _ in best]


_Option = tuple[tuple[Phrase, ...], int, int]  # a disjunction, the invalid samples that it rules out, and its length


def _greedy_cover(options: Sequence[_Option], invalid: int, thrift: float) -> list[_Option] | None:
    """Choose clauses that rule out every invalid sample. `thrift` weighs a clause's length against its effect."""
    chosen, left = [], invalid
    while left:
        best = max(options, key=lambda o: ((o[1] & left).bit_count() / o[2] ** thrift, -o[2]), default=None)
        if best is None or not best[1] & left:
            return None
        chosen.append(best)
        left &= ~best[1]
    for option in sorted(chosen, key=lambda option: -option[2]):
        others = 0
        for other in chosen:
            others |= other[1] if other is not option else 0
        if others == invalid:
            chosen.remove(option)
    return chosen


def _length(words: Sequence[Phrase]) -> int:
    return sum(len(word.text) + len(" and ") for word in words)


def _is_readable(conjunct: Truth) -> bool:
    return isinstance(conjunct, Cond) and conjunct.weight <= _LONGEST_CONJUNCT and printable(conjunct)


def _reading_order(clause: Phrase) -> tuple[bool, int, int]:
    mask = mask_of(clause.truth)
    return may_divide_by_zero(clause.truth), mask.bit_count(), mask & -mask
