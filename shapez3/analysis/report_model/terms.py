"""Sizes and conditions as a table of plain data, for a reader that evaluates them without this package."""

from __future__ import annotations

from shapez3.analysis.report_model.data import Ref, Term
from shapez3.symbolic import Atom, Cond, Expr, Size, Truth, show, symbols_in
from shapez3.symbolic.evaluation import parts
from shapez3.trace.record import Graph


class TermTable:
    """Holds each term once, after its arguments."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._dims = {dim.name: n for n, dim in enumerate(graph.dims)}
        self._places: dict[Term, Ref] = {}
        self._refs: dict[Atom | Expr | Cond, Ref] = {}
        self.rounds = symbols_in(*(number for path in graph.paths for _, number in path.rounds.values()))
        self.texts: dict[Ref, str] = {}

    @property
    def terms(self) -> tuple[Term, ...]:
        return tuple(self._places)

    def ref(self, value: Size | Truth | None) -> Ref:
        if value is None:
            return self._add(Term("unknown"))
        if isinstance(value, bool):
            return self._add(Term("and" if value else "or"))
        if isinstance(value, int):
            return self._add(Term("int", (), value))
        if value not in self._refs:
            for part in parts((value,), self._refs):
                self._refs[part] = self._converted(part)
        return self._refs[value]

    def shown(self, value: Size | Truth) -> Ref:
        """As `ref`, for a value that is also printed."""
        ref = self.ref(value)
        if ref not in self.texts:
            self.texts[ref] = show(value)
        return ref

    def _add(self, term: Term) -> Ref:
        return self._places.setdefault(term, len(self._places))

    def _converted(self, part: Atom | Expr | Cond) -> Ref:
        if isinstance(part, Expr):
            atoms = part.pool.atoms
            summands = [
                self._joined("mul", [self.ref(k)] * (k != 1) + [self._refs[atoms[serial]] for serial in monomial])
                for monomial, k in part.terms
            ]
            return self._joined("add", summands + [self.ref(part.constant)] * (part.constant != 0))
        if isinstance(part, Cond) or part.op != "symbol":
            return self._add(Term(part.op, tuple(map(self.ref, part.args))))
        if data := self._graph.data_symbols.get(part):
            return self._add(
                Term("round" if part in self.rounds else "data", (self.ref(data.low), self.ref(data.high)), part.serial)
            )
        if part.name in self._dims:
            return self._add(Term("dim", (), self._dims[part.name]))
        return self._add(Term("unknown", (), part.serial))

    def _joined(self, op: str, args: list[Ref]) -> Ref:
        return args[0] if len(args) == 1 else self._add(Term(op, tuple(args)))
