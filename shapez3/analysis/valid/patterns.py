"""Words for a set of values of one dim: ranges, residues and exceptions. Values not sampled may go either way."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from shapez3.analysis.valid.phrases import ALWAYS, NEVER, Phrase, conjoin, disjoin, shortest
from shapez3.symbolic import Atom, Size, negate, one_of
from shapez3.symbolic.compiling import compile_test

Marks = Mapping[int, bool]  # whether each sampled value is in the set, in ascending order

_MOST_RUNS = 24
_MOST_RUNS_IN_A_PERIOD = 64
_LONGEST_LISTED_RUN = 2
_LONGEST_PERIOD = 2**17


class _Subject(NamedTuple):
    text: str
    size: Size

    def between(self, low: int | None, high: int | None) -> Phrase:
        text, size = self
        if low is None:
            return ALWAYS if high is None else Phrase(f"{text} <= {high}", size <= high)
        if high is None:
            return Phrase(f"{text} >= {low}", size >= low)
        if low == high:
            return self.among([low])
        return Phrase(f"{low} <= {text} <= {high}", (size >= low) & (size <= high))

    def among(self, values: Sequence[int]) -> Phrase:
        words = f"== {values[0]}" if len(values) == 1 else f"in {list(values)}"
        return Phrase(f"{self.text} {words}", one_of(self.size, values)) if values else NEVER

    def outside(self, values: Sequence[int]) -> Phrase:
        words = f"!= {values[0]}" if len(values) == 1 else f"not in {list(values)}"
        return Phrase(f"{self.text} {words}", negate(one_of(self.size, values))) if values else ALWAYS


def describe(symbol: Atom, marks: Marks, cycle: int) -> Phrase | None:
    """The shortest words for the marked values. `cycle` is a period that the graph's divisions make likely."""
    subject = _Subject(symbol.name, symbol.expr)
    return shortest([_by_ranges(subject, marks), *_by_periods(symbol, marks, cycle)])


def _runs(marks: Marks) -> list[tuple[bool, list[int]]]:
    return [(inside, list(values)) for inside, values in groupby(marks, marks.__getitem__)]


def _by_ranges(subject: _Subject, marks: Marks) -> Phrase | None:
    runs = _runs(marks)
    if len(runs) < 2:
        return ALWAYS if all(marks.values()) else NEVER
    if len(runs) > 2 * _MOST_RUNS:
        return None
    return shortest([_union_of_runs(subject, runs), _hull_less_gaps(subject, runs)])


def _union_of_runs(subject: _Subject, runs: list[tuple[bool, list[int]]]) -> Phrase:
    listed: list[int] = []
    ranges = []
    for n, (inside, values) in enumerate(runs):
        is_first, is_last = n == 0, n == len(runs) - 1
        if inside and not is_last and len(values) <= (1 if is_first else _LONGEST_LISTED_RUN):
            listed += values
        elif inside:
            ranges.append(subject.between(None if is_first else values[0], None if is_last else values[-1]))
    starts_with_range = runs[0][0] and len(runs[0][1]) > 1
    return disjoin([*ranges[:starts_with_range], subject.among(listed), *ranges[starts_with_range:]])


def _hull_less_gaps(subject: _Subject, runs: list[tuple[bool, list[int]]]) -> Phrase:
    hull = subject.between(None if runs[0][0] else runs[1][1][0], None if runs[-1][0] else runs[-2][1][-1])
    listed: list[int] = []
    gaps = []
    for (_, before), (inside, values), (_, after) in zip(runs, runs[1:], runs[2:]):
        if not inside and len(values) <= _LONGEST_LISTED_RUN:
            listed += values
        elif not inside:
            gaps.append(disjoin([subject.between(None, before[-1]), subject.between(after[0], None)]))
    return conjoin([hull, subject.outside(listed), *gaps])


def _by_periods(symbol: Atom, marks: Marks, cycle: int) -> Iterator[Phrase]:
    """`(residues and not the exceptions) or the extras`, for each likely period."""
    subject = _Subject(symbol.name, symbol.expr)
    for period, end in _likely_periods(marks, cycle):
        seen = {value % period: inside for value, inside in marks.items() if end - period <= value < end}
        residues = _by_residues(subject, period, dict(sorted(seen.items())))
        if residues is None:
            continue
        fits = compile_test(residues.truth, [symbol])
        limits = _by_ranges(subject, {value: inside for value, inside in marks.items() if fits(value)})
        if limits is None:
            continue
        regular = conjoin([residues, limits])
        covers = compile_test(regular.truth, [symbol])
        rest = {value: inside for value, inside in marks.items() if not covers(value)}
        extras = _by_ranges(subject, rest) if rest else NEVER
        if extras is not None:
            yield disjoin([extras, regular])


def _likely_periods(marks: Marks, cycle: int) -> set[tuple[int, int]]:
    """Periods, each with the end of a stretch of that length to read the pattern from."""
    starts = [values[0] for inside, values in _runs(marks) if inside]
    is_start, found = set(starts), set()

    def misfits(period: int) -> int:
        return sum(start + period not in is_start for start in starts if start + period in marks)

    for anchor in {len(starts) - 1, len(starts) // 2} if starts else ():
        periods = [starts[anchor] - start for start in starts[max(0, anchor - _MOST_RUNS_IN_A_PERIOD) : anchor][::-1]]
        # Any two runs fit some period, which would mislead unless the graph has it.
        periods = [period for period in periods if cycle % period == 0 or starts[0] + 3 * period <= starts[-1]]
        periods = [period for period in periods if period <= _LONGEST_PERIOD]
        found |= {(period, starts[anchor]) for period in (*periods[:1], *sorted(periods, key=misfits)[:2])}
    return found


def _by_residues(subject: _Subject, period: int, marks: Marks) -> Phrase | None:
    residue = _Subject(f"{subject.text} % {period}", subject.size % period)
    kept, dropped = ([value for value, inside in marks.items() if inside is side] for side in (True, False))
    if not kept or not dropped:
        return None
    if len(kept) == 1:
        return residue.among(kept)
    exceptions = residue.outside(dropped) if len(dropped) <= _MOST_RUNS else None
    options = [exceptions, _by_ranges(residue, marks)]
    runs = _runs(marks)
    if len(runs) == 3 and runs[0][0]:
        shift = runs[0][1][-1] + 1
        shifted = _Subject(f"({subject.text} - {shift}) % {period}", (subject.size - shift) % period)
        options = [exceptions, shifted.between(runs[2][1][0] - shift, None)]
    for divisor in (each for each in range(2, period // 2 + 1) if period % each == 0):
        allowed = {value % divisor for value in kept}
        coarse = {rest: rest in allowed for rest in sorted({value % divisor for value in marks})}
        if not all(coarse.values()):
            fine = {value: inside for value, inside in marks.items() if value % divisor in allowed}
            first = _by_residues(subject, divisor, coarse)
            second = ALWAYS if all(fine.values()) else _by_residues(subject, period, fine)
            options.append(first and second and conjoin([first, second]))
            break
    return shortest(options)
