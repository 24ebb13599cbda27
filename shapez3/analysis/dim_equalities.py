"""Free dims that are not free: exporters often give unrelated names to sizes that must agree."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from shapez3.analysis.failures import Failure
from shapez3.analysis.session import Session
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
from shapez3.trace.diagnostics import InputError
from shapez3.trace.program import Assumption, Program, Variant
from shapez3.trace.record import Obligation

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


def tied(session: Session) -> tuple[Session, dict[str, int | str]]:
    """The study with its dims tied, and the ties.

    They say what each dim must equal, over those that stay free, for the graph to be valid at sizes above 1.
    Tying some dims simplifies the sizes after them, which shows more ties, so the graph is traced again.
    """
    program, ties = session.program, list[_Tie]()
    for _ in range(_MOST_ROUNDS):
        found = list(_new_ties(session))
        if not found:
            break
        try:
            session = Session(_Tied(program, ties + found), session.clock)
        except InputError:  # the assumptions rule these ties out
            break
        ties += found
    sizes = _Tied(program, ties).completed(session.graph.sizes)
    derived = {dim.name: sizes[dim.name] for dim in program.dims if dim.name not in session.graph.sizes}
    return session, {name: size if isinstance(size, int) else show(size) for name, size in derived.items()}


def _new_ties(session: Session) -> Iterator[_Tie]:
    solved: dict[Atom, Size] = {}
    for failure in session.failures:
        needed = ((each, _is_needed) for each in _equations(session, failure.obligation))
        for difference, is_wanted in (*needed, *((each, _is_enough) for each in _totals(session, failure))):
            rest = substitute(difference, solved)
            symbol = _dependent(rest) if isinstance(rest, Expr) else None
            if symbol is None or session.solver.example(rest == 0, GLANCE).impossible:
                continue
            if not is_wanted(session, failure, difference == 0):
                continue
            value = symbol.expr - rest * _factors(rest)[symbol]
            solved = {other: substitute(size, {symbol: value}) for other, size in solved.items()} | {symbol: value}
            factors = {other.name: factor for other, factor in _factors(value).items()}
            yield _Tie(symbol.name, factors, value if isinstance(value, int) else value.constant)


def _equations(session: Session, obligation: Obligation) -> Iterator[Expr]:
    """The sums of dims that an obligation compares with 0."""
    if isinstance(obligation.holds, Cond) and obligation.holds.weight <= _HEAVIEST:
        for term in parts([obligation.holds]):
            if isinstance(term, Cond) and term.op in ("eq", "ne") and _is_sum_of_dims(session, term.args[0]):
                yield term.args[0]


def _totals(session: Session, failure: Failure) -> Iterator[Expr]:
    """Each `total - past - seq` that a failure turns on. A longer mask may do too, but the equal one is meant."""
    for term in parts([failure.certain]) if weight(failure.certain) <= _HEAVIEST else ():
        size: Size = 0
        if isinstance(term, Cond) and term.op in ("eq", "ne", "ge"):
            size = term.args[0] - term.args[0].constant
        elif isinstance(term, Atom) and term.op in ("min", "max"):
            size = term.args[0] - term.args[1]
        if isinstance(size, Expr) and not size.constant and len(size.terms) > 2 and _is_sum_of_dims(session, size):
            yield size


def _is_sum_of_dims(session: Session, size: Expr) -> bool:
    return all(len(monomial) == 1 for monomial, _ in size.terms) and all(map(session.solver.is_dim, size.atoms()))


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


def _is_enough(session: Session, failure: Failure, tie: Truth) -> bool:
    """Whether the node can fail, but not with the tie."""
    can_fail = session.solver.example(failure.certain, GLANCE).point is not None
    return can_fail and session.solver.example(failure.certain & tie, GLANCE).impossible


def _is_needed(session: Session, failure: Failure, tie: Truth) -> bool:
    """Whether the node passes only with the tie, but for sizes that broadcast. Data may take any branch."""
    obligation = failure.obligation
    passes = implies(
        bool(session.graph.data_symbols_in(obligation.path_condition)) or obligation.path_condition, obligation.holds
    )
    large = all_of(
        symbol.expr >= 2 for symbol in symbols_in(passes) if session.solver.is_dim(symbol) and symbol.high >= 2
    )
    return session.solver.example(passes & large & negate(tie), GLANCE).impossible
