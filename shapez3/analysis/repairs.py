"""The sizes that work for a model whose exporter named its dims: tied, told apart, and with an empty cache."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice

from shapez3.analysis.dim_equalities import tied
from shapez3.analysis.session import Session
from shapez3.analysis.suggestions import advice_for
from shapez3.results.data import Advice, Fix
from shapez3.solver.search import GLANCE
from shapez3.symbolic import Expr, Size, all_of, negate, same, show, symbols_in
from shapez3.trace.diagnostics import InputError
from shapez3.trace.program import Variant
from shapez3.trace.tensor import Shape

_MOST_SPLITS = 8


@dataclass(frozen=True, slots=True)
class Repair:
    session: Session  # of the program with the changes below
    ties: Mapping[str, int | str]
    inputs: Mapping[str, list[str]] = field(default_factory=dict)  # new shapes, where one name stood for two sizes
    emptied: tuple[str, ...] = ()  # dims that now start at 0

    def advice(self) -> Advice | None:
        """Its `fix` has these changes too. Its condition is among the sizes that they leave."""
        advice = advice_for(self.session, {}, ())
        if advice is None or (advice.fix is None and advice.condition != "True"):
            return advice
        own = advice.fix or Fix({}, ())
        dims = {name: str(size) for name, size in self.ties.items()} | dict.fromkeys(self.emptied, "0..")
        dims |= own.dims
        dims = {name: sizes for name, sizes in dims.items() if name not in self.emptied or sizes != "1.."}
        shapes = {name: f"[{', '.join(sizes)}]" for name, sizes in self.inputs.items()}
        return replace(advice, fix=Fix(dims, own.assume, shapes))


def repair_of(session: Session) -> Repair:
    best = Repair(*tied(session))
    for split in islice(_splits(session, best), _MOST_SPLITS):
        best = split if _freedom(split) > _freedom(best) else best
    return _with_empty_caches(best)


def _free_dims(repair: Repair) -> set[str] | None:
    """The dims that may pass the sizes that broadcast; None if the graph fails at every size."""
    solver, valid = repair.session.solver, negate(repair.session.fails)
    if solver.example(valid, GLANCE).impossible:
        return None
    sizes = repair.session.graph.sizes
    return {name for name, size in sizes.items() if not solver.example(valid & (size >= 2), GLANCE).impossible}


def _freedom(repair: Repair) -> int:
    free = _free_dims(repair)
    return -1 if free is None else len(free)


def input_shapes(session: Session) -> dict[str, Shape]:
    return {node.name: node.outputs[0].shape for node in session.graph.paths[0].nodes if node.op == "input"}


def _splits(session: Session, unsplit: Repair) -> Iterator[Repair]:
    """Each gives one axis a dim of its own, in all the inputs whose names differ only in their numbers."""
    program = session.program
    if any(failure.is_static for failure in session.failures):
        return
    free = _free_dims(unsplit) or set()
    stuck = {name for name, size in unsplit.session.graph.sizes.items() if name not in free and isinstance(size, Expr)}
    suspects = stuck | {name for name, size in unsplit.ties.items() if isinstance(size, int) or size in stuck}
    shapes = {name: list(map(show, shape)) for name, shape in input_shapes(session).items()}
    groups: dict[tuple[str, int, str], list[str]] = {}
    for name, sizes in shapes.items():
        for axis, size in enumerate(sizes):
            if size in suspects:
                groups.setdefault((re.sub(r"\d+", "", name), axis, size), []).append(name)
    uses = Counter(dim for _, _, dim in groups)
    # The first axis of a name is the likeliest to be what it says, and a batch seldom differs.
    for (_, axis, dim), names in sorted(groups.items(), key=lambda group: group[0][1] > 0)[::-1]:
        if uses[dim] > 1:
            fresh = next(
                name for n in range(2, len(program.dims) + 3) if (name := f"{dim}_{n}") not in session.graph.sizes
            )
            inputs = {name: [*shapes[name][:axis], fresh, *shapes[name][axis + 1 :]] for name in names}
            with suppress(InputError):
                if apart := program.with_inputs(inputs):
                    yield Repair(*tied(Session(apart, session.clock)), inputs)


def _with_empty_caches(repair: Repair) -> Repair:
    """A decoder's first call has no past, which the default range of a dim leaves out."""
    session = repair.session
    program = session.program
    defaults = {dim.name for dim in program.dims if dim.low == 1 and dim.location and program.is_exported(dim.location)}
    names = tuple(name for name in cache_lengths(session) if name in defaults)
    if not names or session.solver.example(negate(session.fails), GLANCE).impossible:
        return repair
    dims = [replace(dim, low=0) if dim.name in names else dim for dim in program.dims]
    widened = Session(Variant(program, dims), session.clock)
    doubtless = all_of(negate(doubt.possible) for doubt in widened.doubts if doubt.obligation.reason)
    first_call = all_of(widened.graph.sizes[name] == 0 for name in names) & negate(widened.fails) & doubtless
    is_possible = widened.solver.example(first_call, GLANCE).point is not None
    return replace(repair, session=widened, emptied=names) if is_possible else repair


def cache_lengths(session: Session) -> list[str]:
    """Of two dims whose sum is a size, the one that fewer tensors have alone: a cache is only appended to."""
    nodes = session.graph.paths[0].nodes
    uses: Counter[Size] = Counter(size for node in nodes for tensor in node.outputs for size in tensor.shape)
    operands = [size for node in nodes for tensor in node.inputs for size in tensor.shape if isinstance(size, Expr)]
    first_uses = {size: n for n, size in enumerate(dict.fromkeys(operands))}
    names: dict[str, None] = {}
    for size in uses:
        pair = symbols_in(size)
        if len(pair) == 2 and all(map(session.solver.is_dim, pair)) and same(size, pair[0].expr + pair[1].expr):
            per_input = {
                symbol: uses[symbol.expr] / max(1, sum(symbol.expr in set(s) for s in input_shapes(session).values()))
                for symbol in pair
            }
            names[min(pair, key=lambda each: (per_input[each], first_uses.get(each.expr, 0))).name] = None
    return list(names)
