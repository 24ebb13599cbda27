"""A program that has been traced, with its solver: where every analysis starts."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from shapez3.analysis.failures import Failure, failures_of
from shapez3.analysis.horizon import horizon_of
from shapez3.solver.knowledge import QuickProver
from shapez3.solver.search import MODERATE, THOROUGH, Solver
from shapez3.symbolic import Pool, Size, Truth, any_of, negate, symbols_in
from shapez3.symbolic.terms import TooComplexError
from shapez3.trace.clock import Clock
from shapez3.trace.diagnostics import InputError
from shapez3.trace.program import Dim, Program
from shapez3.trace.walk import aside, empty_graph, read_assumptions, trace

_MOST_HORIZONS = 4


@contextmanager
def within_limits() -> Iterator[None]:
    """Turn an expression that grows too large into bad input. An analysis can build larger ones than the walk did."""
    try:
        yield
    except TooComplexError as error:
        raise InputError(str(error), None, "pin some dims with --dim") from None


class Witness(NamedTuple):
    """What a real call needs, to fail as a replay did."""

    fills: Mapping[str, int] = {}  # every element of these inputs
    needs_data: bool = False  # whether other data may pass
    is_on_data_path: bool = False  # whether data decides that the node is reached


class Session:
    """Traces the program on symbols; or, for the dims that `at` gives, on plain integers."""

    def __init__(
        self, program: Program, clock: Clock, at: Mapping[str, int] | None = None, pool: Pool | None = None
    ) -> None:
        self.program, self.clock = program, clock
        self.witnesses: dict[Hashable, Witness] = {}  # of the findings that replays gave
        self._trace(program, at, pool)
        self._own_assumptions = len(self.graph.assumptions)
        self.open_dims = {dim.name for dim in program.dims if dim.high is None and at is None}
        # Sizes simplify within one horizon, which may reveal another.
        for _ in range(_MOST_HORIZONS if self.open_dims else 0):
            narrowed = horizon_of(program, self.solver, self.failures, self.open_dims)
            if narrowed is None or self._rules_out_all(narrowed):
                break
            program = narrowed
            self._trace(program, None, pool and type(pool)())

    def _trace(self, program: Program, at: Mapping[str, int] | None, pool: Pool | None) -> None:
        self.graph = empty_graph(program, at, pool)
        read_assumptions(program, self.graph)
        self.solver = Solver(self.graph, self.clock)
        if at is None and self.solver.example(self.graph.domain, THOROUGH // 4).impossible:
            raise self._contradiction()
        trace(program, self.graph, lambda: QuickProver(self.solver), self.clock)
        self.failures = failures_of(self.graph)

    def _rules_out_all(self, program: Program) -> bool:
        graph = empty_graph(program)
        read_assumptions(program, graph)
        return Solver(graph, self.clock).example(graph.domain).point is None

    @property
    def horizon(self) -> tuple[str, ...]:
        """The part of the domain that the user did not give: see `shapez3.analysis.horizon`."""
        cut = (dim for dim in self.graph.dims if dim.name in self.open_dims and dim.high is not None)
        joint = self.graph.assumptions[self._own_assumptions :]
        return (*(f"{dim.name} <= {dim.high}" for dim in cut), *(each.text for each in joint))

    @cached_property
    def derived(self) -> Mapping[str, Size]:
        return aside(self.graph, lambda: self.program.derived(self.graph.sizes)) or {}

    @cached_property
    def fails(self) -> Truth:
        """Where the graph certainly fails, over the dims alone."""
        return any_of(failure.certain for failure in self.failures)

    @cached_property
    def doubts(self) -> list[Failure]:
        """The obligations that may fail at dims where nothing certainly does."""
        passes = negate(self.fails)
        return [
            failure
            for failure in self.failures
            if not failure.is_exact
            and not self.solver.example(failure.possible & negate(failure.certain), MODERATE // 8).impossible
            and not self.solver.example(failure.possible & passes, MODERATE // 4).impossible
        ]

    @property
    def node_count(self) -> int:
        return max(sum(node.op not in ("input", "param", "carry") for node in path.nodes) for path in self.graph.paths)

    @property
    def domain_text(self) -> tuple[str, ...]:
        return (*map(describe, self.graph.dims), *(assumption.text for assumption in self.graph.assumptions))

    def _contradiction(self) -> InputError:
        """Names a set of assumptions that clash, none of which can be left out."""
        clashing = list(self.graph.assumptions)
        for candidate in self.graph.assumptions:
            rest = replace(self.graph, assumptions=[each for each in clashing if each is not candidate])
            if Solver(rest, self.clock).example(rest.domain).impossible:
                clashing.remove(candidate)
        names = {symbol.name for symbol in symbols_in(*(each.condition for each in clashing))}
        # An assumption that the ranges alone rule out has been simplified to False, so only its text names the dims.
        words = {word for each in clashing for word in re.findall(r"\w+", each.text)}
        dims = [dim for dim in self.graph.dims if dim.name in names | words]
        texts = [*(f"`{each.text}`" for each in clashing), *(f"`{describe(dim)}`" for dim in dims)]
        places = [place for place in (*(each.location for each in clashing), *(dim.location for dim in dims)) if place]
        message = f"no sizes satisfy {' and '.join(texts)}"
        return InputError(message, places[0] if places else None, "loosen or remove one of them", places[1:])


def declaration(dim: Dim) -> str:
    """A dim's range, as a spec would declare it."""
    if dim.low == dim.high:
        return str(dim.low)
    if dim.choices:
        return f"{{in: {list(dim.choices)}}}"
    if dim.step == 1:
        return f"{dim.low}..{'' if dim.high is None else dim.high}"
    return f"{{min: {dim.low}, {'' if dim.high is None else f'max: {dim.high}, '}multiple_of: {dim.step}}}"


def describe(dim: Dim) -> str:
    if dim.low == dim.high:
        return f"{dim.name} = {dim.low}"
    if dim.choices:
        return f"{dim.name} in {list(dim.choices)}"
    steps = f" in steps of {dim.step}" if dim.step > 1 else ""
    return f"{dim.name} in {dim.low}..{'' if dim.high is None else dim.high}{steps}"
