"""Free dims that are not free: exporters often give unrelated names to sizes that must agree."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from shapez3.analysis.failures import Failure
from shapez3.analysis.study import Study
from shapez3.graph.program import Assumption, Program, Variant
from shapez3.graph.record import Obligation
from shapez3.graph.source import InputError
from shapez3.solver.search import GLANCE
from shapez3.symbolic import (
    Atom,
    Cond,
    Expr,
    Size,
    Truth,
    all_of,
    implies,
    negate,
    show,
    substitute,
    symbols_in,
    weight,
)
from shapez3.symbolic.evaluation import parts

_MOST_ROUNDS = 6
_HEAVIEST = 600


@dataclass(frozen=True, slots=True)
class _Tie:
    """`name = constant + sum(factor * dim)`, by names, so that it outlives the trace that found it."""

    name: str
    factors: Mapping[str, int]
    constant: int


class _Tied(Variant):
    """The program with some of its free dims derived from the others."""

    def __init__(self, program: Program, ties: Sequence[_Tie]) -> None:
        names = {tie.name for tie in ties}
        super().__init__(program, [dim for dim in program.dims if dim.name not in names])
        self._ties = ties

    def completed(self, sizes: Mapping[str, Size]) -> dict[str, Size]:
        whole = dict(sizes)
        # A tie is over dims that were still free when it was found.
        for tie in reversed(self._ties):
            whole[tie.name] = tie.constant + sum(factor * whole[name] for name, factor in tie.factors.items())
        return whole

    def assumptions(self, sizes: Mapping[str, Size]) -> Sequence[Assumption]:
        return super().assumptions(self.completed(sizes))

    def run(self, sizes: Mapping[str, Size]) -> None:
        super().run(self.completed(sizes))


def tied(study: Study) -> tuple[Study, dict[str, int | str]]:
    """The study with its dims tied, and the ties.

    They say what each dim must equal, over those that stay free, for the graph to be valid at sizes above 1.
    Tying some dims simplifies the sizes after them, which shows more ties, so the graph is traced again.
    """
    program, ties = study.program, list[_Tie]()
    for _ in range(_MOST_ROUNDS):
        found = list(_new_ties(study))
        if not found:
            break
        try:
            study = Study(_Tied(program, ties + found), study.clock)
        except InputError:  # the assumptions rule these ties out
            break
        ties += found
    sizes = _Tied(program, ties).completed(study.graph.sizes)
    derived = {dim.name: sizes[dim.name] for dim in program.dims if dim.name not in study.graph.sizes}
    return study, {name: size if isinstance(size, int) else show(size) for name, size in derived.items()}


def _new_ties(study: Study) -> Iterator[_Tie]:
    solved: dict[Atom, Size] = {}
    for failure in study.failures:
        needed = ((each, _is_needed) for each in _equations(study, failure.obligation))
        for difference, is_wanted in (*needed, *((each, _is_enough) for each in _totals(study, failure))):
            rest = substitute(difference, solved)
            symbol = _dependent(rest) if isinstance(rest, Expr) else None
            if symbol is None or study.solver.example(rest == 0, GLANCE).impossible:
                continue
            if not is_wanted(study, failure, difference == 0):
                continue
            value = symbol.expr - rest * _factors(rest)[symbol]
            solved = {other: substitute(size, {symbol: value}) for other, size in solved.items()} | {symbol: value}
            factors = {other.name: factor for other, factor in _factors(value).items()}
            yield _Tie(symbol.name, factors, value if isinstance(value, int) else value.constant)


def _equations(study: Study, obligation: Obligation) -> Iterator[Expr]:
    """The sums of dims that an obligation compares with 0."""
    if isinstance(obligation.holds, Cond) and obligation.holds.weight <= _HEAVIEST:
        for term in parts([obligation.holds]):
            if isinstance(term, Cond) and term.op in ("eq", "ne") and _is_sum_of_dims(study, term.args[0]):
                yield term.args[0]


def _totals(study: Study, failure: Failure) -> Iterator[Expr]:
    """Each `total - past - seq` that a failure turns on. A longer mask may do too, but the equal one is meant."""
    for term in parts([failure.certain]) if weight(failure.certain) <= _HEAVIEST else ():
        size: Size = 0
        if isinstance(term, Cond) and term.op in ("eq", "ne", "ge"):
            size = term.args[0] - term.args[0].constant
        elif isinstance(term, Atom) and term.op in ("min", "max"):
            size = term.args[0] - term.args[1]
        if isinstance(size, Expr) and not size.constant and len(size.terms) > 2 and _is_sum_of_dims(study, size):
            yield size


def _is_sum_of_dims(study: Study, size: Expr) -> bool:
    return all(len(monomial) == 1 for monomial, _ in size.terms) and all(map(study.solver.is_dim, size.atoms()))


def _factors(size: Size) -> dict[Atom, int]:
    return {} if isinstance(size, int) else {size.pool.atoms[serial]: factor for (serial,), factor in size.terms}


def _dependent(difference: Expr) -> Atom | None:
    """The dim that is a plain sum of the others. Of two, the one with no upper limit goes, or else the later."""
    factors = _factors(difference)
    sums = [
        symbol
        for symbol, own in factors.items()
        if abs(own) == 1
        and own * difference.constant <= 0
        and all(own * factor < 0 for other, factor in factors.items() if other is not symbol)
    ]
    return max(sums, key=lambda symbol: (isinstance(symbol.high, float), symbol.serial), default=None)


def _is_enough(study: Study, failure: Failure, tie: Truth) -> bool:
    """Whether the node can fail, but not with the tie."""
    can_fail = study.solver.example(failure.certain, GLANCE).point is not None
    return can_fail and study.solver.example(failure.certain & tie, GLANCE).impossible


def _is_needed(study: Study, failure: Failure, tie: Truth) -> bool:
    """Whether the node passes only with the tie, but for sizes that broadcast. Data may take any branch."""
    obligation = failure.obligation
    passes = implies(bool(study.graph.unknowns_in(obligation.guard)) or obligation.guard, obligation.holds)
    large = all_of(
        symbol.expr >= 2 for symbol in symbols_in(passes) if study.solver.is_dim(symbol) and symbol.high >= 2
    )
    return study.solver.example(passes & large & negate(tie), GLANCE).impossible
