"""The shape of each tensor at the valid values of the dims."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from shapez3.analysis.counterexamples import doubt_finding, first_failure
from shapez3.analysis.evaluable import evaluable
from shapez3.analysis.listing import source_lines
from shapez3.analysis.plain_sizes import plainest
from shapez3.analysis.session import Session, within_limits
from shapez3.analysis.warnings import warnings_of
from shapez3.results.data import Finding, PrintedSize, ShapesResult, TensorShape
from shapez3.solver.knowledge import QuickProver
from shapez3.solver.search import GLANCE
from shapez3.symbolic import Size, any_of, ite, negate, same, show
from shapez3.symbolic.printing import printable
from shapez3.trace.clock import Clock, OutOfTime
from shapez3.trace.facts import Facts
from shapez3.trace.program import Program
from shapez3.trace.record import DataSymbol, Path
from shapez3.trace.tensor import Tensor, show_shape
from shapez3.trace.walk import Walk

NOT_KNOWN = TensorShape(None, None, "not known")


@within_limits()
def shapes(program: Program, timeout: float | None = None) -> ShapesResult:
    clock = Clock(timeout)
    try:
        return replace(_shapes(Session(program, clock)), names=program.names)
    except OutOfTime:
        return ShapesResult(program.file, {}, False, True, (out_of_time(clock),))


def out_of_time(clock: Clock) -> Finding:
    hint = "allow more with --timeout, or narrow the dims"
    return Finding("timeout", None, None, f"no answer within {clock.seconds:g} s", hint=hint)


def _shapes(session: Session) -> ShapesResult:
    merger = ShapeMerger(session)
    tensors = merger.shapes(lambda path: path.tensors)
    lines = source_lines(merger.paths, merger.shape_of)
    any_valid = not session.solver.example(negate(session.fails)).impossible
    unfollowed = [failure for failure in session.failures if failure.obligation.reason]
    findings = [
        doubt_finding(session, each) for each in unfollowed if not session.solver.example(each.possible).impossible
    ]
    exact = not findings and merger.all_printed
    if not any_valid:
        found, _ = first_failure(session)
        findings = [found] if found else []
    unknowns = {each.symbol.name: described(each) for each in session.graph.data_symbols_in(*merger.sizes)}
    file, warnings = session.program.file, warnings_of(session)
    return ShapesResult(
        file, tensors, exact, any_valid, tuple(findings), warnings, unknowns, horizon=session.horizon, lines=lines
    )


def described(data_symbol: DataSymbol) -> str:
    low, high = ("" if end is None else show(end) for end in (data_symbol.low, data_symbol.high))
    return data_symbol.what + (f", in {low}..{high}" if low or high else "")


class ShapeMerger:
    """Gives one shape for a name over all the paths that can be valid."""

    def __init__(self, session: Session) -> None:
        self._graph = graph = session.graph
        self._solver = session.solver
        self._valid = valid = negate(session.fails)
        paths = [path for path in graph.paths if path.complete or path.given_up]
        if len(paths) > 1:
            paths = [path for path in paths if not session.solver.example(path.path_condition & valid).impossible]
        # With no valid values, the shapes up to the failure are still of use.
        self.paths = paths or graph.paths[:1]
        self._walk = Walk(graph, Facts(QuickProver(session.solver)), session.clock)
        if paths and paths[0].complete and session.solver.example(valid, GLANCE).point is not None:
            self._walk.learn(valid)
        self._printed: dict[Size, PrintedSize] = {}
        self._plain: dict[Size, Size] = {}
        self.all_printed = True

    @property
    def sizes(self) -> list[Size]:
        return list(self._printed)

    def shapes(self, table: Callable[[Path], Mapping[str, Tensor | None]]) -> dict[str, TensorShape]:
        names = dict.fromkeys(name for path in self.paths for name in table(path))
        merged = {}
        for name in names:
            # A name inside a branch is on some paths only, but a path that was given up may have had any.
            having = [path for path in self.paths if name in table(path) or path.given_up]
            merged[name] = self._merge(having, [table(path).get(name) for path in having])
        return merged

    def outputs(self) -> dict[str, TensorShape]:
        """Where a branch or a round was left unfollowed, the walk went on without it, and cannot speak for it."""
        shapes = self.shapes(lambda path: path.outputs)
        unfollowed = (each for each in self._graph.obligations if each.reason and each.code == "not-followed")
        left_out = any_of(each.path_condition & negate(each.holds) for each in unfollowed)
        left_out &= self._valid & negate(any_of(path.path_condition for path in self._graph.paths))
        return shapes if self._solver.example(left_out).impossible else dict.fromkeys(shapes, NOT_KNOWN)

    def shape_of(self, tensor: Tensor) -> TensorShape:
        return self._merge([], [tensor])

    def _merge(self, paths: Sequence[Path], found: Sequence[Tensor | None]) -> TensorShape:
        tensors = [tensor for tensor in found if tensor is not None]
        if len(tensors) < len(found):
            return NOT_KNOWN
        dtype = str(tensors[0].dtype) if all(tensor.dtype is tensors[0].dtype for tensor in tensors) else None
        if any(tensor.rank != tensors[0].rank for tensor in tensors):
            return TensorShape(None, dtype, " or ".join(dict.fromkeys(show_shape(each.shape) for each in tensors)))
        shape = list(tensors[-1].shape)
        for path, tensor in zip(paths[-2::-1], tensors[-2::-1]):
            shape = [
                old if same(new, old) else ite(path.path_condition, new, old) for new, old in zip(tensor.shape, shape)
            ]
        shape = [self._plainest(self._walk.settle(size)) for size in shape]
        printed = tuple(map(self._print, shape))
        texts = (show(size) if text is None else str(text) for size, text in zip(shape, printed))
        return TensorShape(printed, dtype, f"[{', '.join(texts)}]")

    def _plainest(self, size: Size) -> Size:
        if size not in self._plain:
            self._plain[size] = plainest(self._solver, size, self._valid)
        return self._plain[size]

    def _print(self, size: Size) -> PrintedSize:
        if isinstance(size, int):
            return size
        if size not in self._printed:
            by_data = bool(self._graph.data_symbols_in(size))
            self.all_printed &= by_data or printable(size)
            is_shown = printable(size) and not by_data
            self._printed[size] = evaluable(show(size), size, self._solver, self._valid) if is_shown else None
        return self._printed[size]
