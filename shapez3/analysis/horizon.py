"""Upper limits for open dims, where a graph fails or is not followed only at sizes that no real input has.

A size that is cast to 32 bits wraps round at 2**31, and one that is scaled in float32 rounds from 2**24. The graph is
traced again within those limits, where such arithmetic simplifies away, and every result states them in its domain.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from math import prod

from shapez3.analysis.failures import Failure
from shapez3.analysis.wraps import at_least_sizes, wrap_period
from shapez3.solver.search import GLANCE, Solver
from shapez3.symbolic import Atom, Cond, Expr, Size, Truth, Valuation, negate, show, substitute, symbols_in
from shapez3.symbolic.compiling import compile_test
from shapez3.symbolic.evaluation import Term, parts
from shapez3.trace.program import Assumption, Dim, Program, Variant
from shapez3.trace.record import Graph

_VAST_DIM = 2**24  # a failure is out of reach if it needs a dim this large,
_VAST_TENSOR = 2**31  # or, for a wrap-around, a tensor of this many elements
_VAST_IN_FLOATS = 2**20  # a doubt is, if it needs dims whose product is this large
_SHORT = 2**16  # real sizes overflow an integer of this period
_FARTHEST_POWER = 62

Point = dict[Atom, int]


class Horizon(Variant):
    """The program with upper limits on some open dims, and with `limits` on several together."""

    def __init__(self, program: Program, dims: Sequence[Dim], limits: Sequence[Cond]) -> None:
        super().__init__(program, dims)
        self._limits = limits

    def assumptions(self, sizes: Mapping[str, Size]) -> Sequence[Assumption]:
        # The limits come from an earlier trace, which had symbols of its own.
        limits = [
            Assumption(substitute(limit, {symbol: sizes[symbol.name] for symbol in symbols_in(limit)}), show(limit))
            for limit in self._limits
        ]
        return [*super().assumptions(sizes), *limits]


def horizon_of(program: Program, solver: Solver, failures: Sequence[Failure], open_dims: set[str]) -> Horizon | None:
    """Narrow the open dims to leave out failures that only vast sizes reach. None if there are no such failures."""
    graph = solver.graph
    highs: dict[str, int] = {}
    joint: list[Cond] = []
    unwrapped: dict[Atom, Size] = {}
    for term, is_doubt in _vast_terms(solver, failures):
        is_wrap = isinstance(term, Atom) and term.op == "div"
        limit = substitute(_as_at_small_sizes(term), unwrapped)
        if not isinstance(limit, Cond) or not any(symbol.name in open_dims for symbol in symbols_in(limit)):
            continue
        reach = _Reach(limit, open_dims)
        edges = reach.edges()
        if not edges or not all(_is_out_of_reach(graph, edge, is_doubt, is_wrap) for edge in edges):
            continue
        if isinstance(term, Atom) and is_wrap:
            unwrapped[term] = at_least_sizes(term.expr)
        box = reach.together()
        if len(symbols_in(limit)) > 1 and (not box or min(box.values()) < _VAST_DIM):
            # A box would leave out real sizes, such as a long sequence in a batch of 1.
            box = _Reach(limit, open_dims, at_greatest=False).each_alone()
            joint.append(limit)
        highs |= {name: min(high, highs.get(name, high)) for name, high in box.items()}
    dims = [_cut(dim, highs[dim.name]) if dim.name in highs else dim for dim in graph.dims]
    # Of the limits on one sum or product, the tightest is enough.
    tightest = {each.args[0].terms: each for each in sorted(joint, key=lambda each: -each.args[0].constant)}
    return Horizon(program, dims, list(tightest.values())) if joint or dims != list(graph.dims) else None


def _cut(dim: Dim, high: int) -> Dim:
    return replace(dim, high=min(high - (high - dim.low) % dim.step, high if dim.high is None else dim.high))


def _vast_terms(solver: Solver, failures: Sequence[Failure]) -> Iterator[tuple[Cond | Atom, bool]]:
    """Find the terms that compare dims with a vast constant in an obligation that may fail, inner terms first.

    Each comes with whether passing it only leaves the verdict in doubt, rather than fails a node.
    """
    every = parts([condition for failure in failures for condition in (failure.certain, failure.possible)])
    vast = [term for term in every if _is_vast(term) and not isinstance(term, Expr) and _on_dims(solver, term)]
    doubted: set[Term] = set()
    failing: set[Term] = set()
    unfollowed: set[Term] = set()
    for failure in failures if vast else ():
        terms = set(parts([failure.certain, failure.possible])).intersection(vast)
        if failure.obligation.node.op == "assert":  # its own comparisons are limits that the user means
            terms = {term for term in terms if isinstance(term, Atom)}
        if terms and not solver.example(failure.possible, GLANCE).impossible:
            (doubted if failure.certain is False else failing).update(terms)
            # A limit of what is followed is in the path condition of each later failure too.
            unfollowed |= terms.intersection(parts([failure.obligation.holds] if failure.obligation.reason else []))
    return ((term, term in unfollowed or term not in failing) for term in vast if term in doubted or term in failing)


def _on_dims(solver: Solver, term: Cond | Atom) -> bool:
    return all(map(solver.is_dim, symbols_in(term.expr if isinstance(term, Atom) else term)))


def _is_vast(term: Term) -> bool:
    if isinstance(term, Cond):
        return term.op == "ge" and abs(term.args[0].constant) >= _VAST_IN_FLOATS - 1
    if isinstance(term, Expr) or term.op not in ("div", "min", "max"):
        return False
    constants = [abs(arg) for arg in term.args if isinstance(arg, int)]
    return wrap_period(term) > _SHORT if term.op == "div" else any(each >= _VAST_DIM for each in constants)


def _as_at_small_sizes(term: Cond | Atom) -> Truth:
    """The condition that the term comes out as it does at the least sizes: on the same side, or not yet wrapped."""
    if isinstance(term, Atom) and term.op == "div":
        past: Truth = term.args[0] >= (at_least_sizes(term.expr) + 1) * wrap_period(term)
        return negate(past)
    choice: Truth = term if isinstance(term, Cond) else term.args[0] <= term.args[1]
    if isinstance(term, Atom) and at_least_sizes(term.args[0] - term.args[1]) > 0:
        choice = term.args[0] >= term.args[1]
    least = {symbol: int(symbol.low) for symbol in symbols_in(choice)}
    return choice if substitute(choice, least) else negate(choice)


class _Reach:
    """How far the open dims can grow before a limit is broken, with the other dims at one end of their ranges."""

    def __init__(self, limit: Cond, open_dims: set[str], at_greatest: bool = True) -> None:
        symbols = symbols_in(limit)
        self._holds: Callable[..., bool] = compile_test(limit, symbols)
        self._open = [symbol for symbol in symbols if symbol.name in open_dims]
        self._start = {each: int(each.high if at_greatest and each not in self._open else each.low) for each in symbols}

    def edges(self) -> list[Point]:
        """The first point past the limit along each open dim, and along all together; none if it is already broken."""
        if not self._holds(*self._start.values()):
            return []
        ways = [[symbol] for symbol in self._open] + ([self._open] if len(self._open) > 1 else [])
        return [self._moved(way, steps) for way in ways if (steps := self._steps(way)) is not None]

    def together(self) -> dict[str, int]:
        return self._last(self._open)

    def each_alone(self) -> dict[str, int]:
        return {name: high for symbol in self._open for name, high in self._last([symbol]).items()}

    def _last(self, way: Sequence[Atom]) -> dict[str, int]:
        steps = self._steps(way)
        return {symbol.name: self._moved(way, steps - 1)[symbol] for symbol in way} if steps else {}

    def _moved(self, way: Sequence[Atom], steps: int) -> Point:
        return self._start | {symbol: int(min(self._start[symbol] + steps, symbol.high)) for symbol in way}

    def _steps(self, way: Sequence[Atom]) -> int | None:
        def is_broken(steps: int) -> bool:
            return not self._holds(*self._moved(way, steps).values())

        far = next((2**power for power in range(_FARTHEST_POWER) if is_broken(2**power)), None)
        return None if far is None else bisect_left(range(far), True, key=is_broken)


def _is_out_of_reach(graph: Graph, point: Point, is_doubt: bool, is_wrap: bool) -> bool:
    grown = [value for symbol, value in point.items() if value > symbol.low]
    if max(grown) >= _VAST_DIM or (is_doubt and prod(grown) >= _VAST_IN_FLOATS):
        return True
    value = Valuation({symbol: int(symbol.low) for symbol in symbols_in(*graph.sizes.values())} | point)
    shapes = {tensor.shape for path in graph.paths for tensor in path.makers()} if is_wrap else ()
    return any((prod(map(value, shape)) >= _VAST_TENSOR) is True for shape in shapes)
