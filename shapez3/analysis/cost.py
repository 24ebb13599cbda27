"""FLOPs, bytes moved, parameters and peak memory: as formulas, and at their worst over the valid sizes."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import Literal

from shapez3.analysis.counterexamples import doubt_finding, first_failure
from shapez3.analysis.evaluable import evaluable
from shapez3.analysis.replay import at_point
from shapez3.analysis.session import Session, within_limits
from shapez3.analysis.shapes import described, out_of_time
from shapez3.analysis.valid.condition import short_form
from shapez3.analysis.warnings import warnings_of
from shapez3.analysis.worst_case import Worst, WorstCases
from shapez3.results.data import CostResult, Figure, Finding, Peak, Share
from shapez3.solver.search import GLANCE, MODERATE
from shapez3.symbolic import INFINITY, Size, Truth, all_of, bounds, ite, mask_of, maximum, same, weight
from shapez3.symbolic.printing import show_in_full
from shapez3.trace.clock import Clock, OutOfTime
from shapez3.trace.costs import Account, bytes_moved_by, flops_of
from shapez3.trace.diagnostics import InputError
from shapez3.trace.liveness import SOURCES, bytes_of
from shapez3.trace.program import Program
from shapez3.trace.record import Node, Path
from shapez3.trace.tensor import Tensor

Grouping = Literal["node", "op", "block", "module"]

_MOST_NAMED = 5
_MOST_PRUNING_QUESTIONS = 12


@within_limits()
def cost(program: Program, timeout: float | None = None, by: Grouping | None = None) -> CostResult:
    clock = Clock(timeout)
    try:
        return cost_of(Session(program, clock), by)
    except OutOfTime:
        return CostResult(program.file, findings=(out_of_time(clock),))


def cost_of(session: Session, by: Grouping | None) -> CostResult:
    solver, file = session.solver, session.program.file
    valid = short_form(session, MODERATE)
    if solver.example(valid).impossible:
        found = first_failure(session)[0]
        return CostResult(file, any_valid=False, findings=(found,) if found else ())
    paths = [
        path
        for path in session.graph.paths
        if (path.complete or path.given_up) and not solver.example(path.path_condition & valid).impossible
    ]
    ledger = _Ledger(session, {path: Account(path) for path in paths}, valid)
    if not paths:  # no run was followed to the end, though not all are known to fail
        return CostResult(file, findings=ledger.findings())
    flops, point = ledger.figure(lambda account: [account.flops], ledger.is_whole("flops"))
    peak_bytes, peak_point = ledger.peak_figure()
    point = point or solver.smallest(valid).point
    return CostResult(
        file,
        flops,
        ledger.figure(lambda account: [account.bytes_moved], ledger.is_whole("bytes_moved"))[0],
        ledger.figure(lambda account: [account.parameters], all(path.complete for path in paths))[0],
        peak_bytes,
        peak=ledger.peak_at(peak_point) if peak_point is not None else None,
        shares=ledger.shares(by, point) if by and point is not None else (),
        shares_at=ledger.dims_of(point) if by and point is not None else None,
        unknowns={each.symbol.name: described(each) for each in session.graph.data_symbols_in(*ledger.shown)},
        findings=ledger.findings(),
        warnings=warnings_of(session),
        domain=session.domain_text,
    )


class _Ledger:
    """The accounts of all the paths that can be valid."""

    def __init__(self, session: Session, accounts: Mapping[Path, Account], valid: Truth) -> None:
        self._session, self._accounts, self._valid = session, accounts, valid
        self._worst_cases = WorstCases(session.solver, valid)
        self.uncosted = [node for account in accounts.values() for node in account.uncosted]
        self.shown: list[Size] = []

    def is_whole(self, measure: str) -> bool:
        """Whether every node was followed, and can be counted."""
        followed = not any(doubt.obligation.reason for doubt in self._session.doubts)
        return followed and not any(account.leaves_out(measure) for account in self._accounts.values())

    def figure(
        self, sizes_of: Callable[[Account], Sequence[Size]], is_whole: bool, is_tight: bool = True
    ) -> tuple[Figure, Mapping[str, int] | None]:
        """Work out a cost that is the greatest of some sizes, and its worst point, with the data symbols there."""
        sizes = {path: sizes_of(account) for path, account in self._accounts.items()}
        worst = self._worst_cases.of([(size, path.path_condition) for path, each in sizes.items() for size in each])
        is_from_above = not (worst.exact and is_tight)
        if (worst.most == INFINITY and not worst.exact) or (is_from_above and not is_whole):
            # With no limit from above, the nodes whose sizes the dims decide give one from below.
            parts = [
                (size, path.path_condition) for path in sizes for size in sizes_of(Account(self._without_data(path)))
            ]
            lower = self._worst_cases.of(parts)
            if not is_whole or (lower.exact and lower.most > 0):
                worst, is_whole = lower if lower.exact and lower.most > 0 else Worst(0, None, True), False
        every = [size for each in sizes.values() for size in each]
        self.shown += every
        text, greatest = _formula(sizes), _greatest(sizes)
        by_data = bool(self._session.graph.data_symbols_in(greatest))
        if text and not by_data:
            text = evaluable(text, greatest, self._session.solver, self._valid)
        at = None if worst.point is None else self.dims_of(worst.point)
        # A doubt may hide sizes that fail, and the worst may be among them.
        surely_valid = not self._session.doubts or not any(map(mask_of, every)) or bool(at and self._passes(at))
        exact = worst.exact and surely_valid and (is_tight or self._is_reached(sizes_of, worst))
        exact = exact or (is_tight and all(same(size, worst.most) for size in every))
        kind: Literal["exact", "at most", "at least"] = "at least" if not is_whole else "exact" if exact else "at most"
        most = None if worst.most == INFINITY else int(worst.most)
        figure = Figure(None if by_data else text, text or "too long to print", most, at, kind, not is_tight)
        return figure, worst.point

    def _without_data(self, path: Path) -> Path:
        def is_fixed(node: Node) -> bool:
            sizes = (size for tensor in (*node.inputs, *node.outputs) for size in tensor.shape)
            return (node.times >= 1) is True and not self._session.graph.data_symbols_in(node.times, *sizes)

        return Path(nodes=list(filter(is_fixed, path.nodes)))

    def _passes(self, at: Mapping[str, int]) -> bool:
        value = at_point(self._session.graph, at)
        return all(value(doubt.possible) is False for doubt in self._session.doubts)

    def _is_reached(self, sizes_of: Callable[[Account], Sequence[Size]], worst: Worst) -> bool:
        """Whether a run at the worst point, where every branch is decided, costs as much as the bound."""
        if worst.point is None:
            certain = {
                (bytes_of(t), path.path_condition)
                for path in self._accounts
                for t, n in path.makers().items()
                if same(n.times, 1)
            }
            largest = self._worst_cases.of(sorted(certain, key=lambda pair: weight(pair[0])))
            return largest.exact and largest.most == INFINITY
        try:
            paths = Session(self._session.program, self._session.clock, self.dims_of(worst.point)).graph.paths
        except InputError:  # past a limit at these sizes, as with millions of rounds; the file is not to blame
            return False
        account = Account(paths[0])
        return len(paths) == 1 and account.peak_is_exact and same(maximum(*sizes_of(account)), worst.most)

    def peak_figure(self) -> tuple[Figure, Mapping[str, int] | None]:
        def totals(account: Account) -> list[Size]:
            return [account.parameter_bytes + size for size in self._contenders(account.peaks)]

        return self.figure(
            totals, self.is_whole("peak_bytes"), all(account.peak_is_exact for account in self._accounts.values())
        )

    def _contenders(self, sizes: list[Size]) -> list[Size]:
        """The sizes that may be the greatest: all but those that are proved never to exceed the rest."""
        sizes = sorted(sizes, key=lambda size: bounds(size)[1], reverse=True)
        for size in sizes[:0:-1] if len(sizes) <= _MOST_PRUNING_QUESTIONS else ():
            leads = all_of(size > other for other in sizes if other is not size)
            if leads is False or (
                leads is not True and self._session.solver.example(leads & self._valid, GLANCE // 4).impossible
            ):
                sizes = [other for other in sizes if other is not size]
        return sizes

    def dims_of(self, point: Mapping[str, int]) -> dict[str, int]:
        return {dim.name: point[dim.name] for dim in self._session.graph.dims}

    def _path_at(self, point: Mapping[str, int]) -> tuple[Path, Callable[[Size], int]]:
        value = at_point(self._session.graph, point)
        path = next(path for path in self._accounts if value(path.path_condition) is not False)
        return path, lambda size: int(max(bounds(value(size))[0], 0))

    def peak_at(self, point: Mapping[str, int]) -> Peak | None:
        path, value = self._path_at(point)
        if not path.nodes:
            return None
        account = self._accounts[path]
        liveness = account.liveness_at(truth := at_point(self._session.graph, point))
        peaks = account.peaks_of(liveness)
        place, makers, labels = peaks[max(peaks, key=value)], path.makers(), liveness.labels()
        held, sums = [], Counter[str]()
        for each in liveness.alive_at(place, truth):
            if label := "(the buffers)" if makers[each].op == "buffer" else labels.get(each):
                sums[label] += value(bytes_of(each))
            else:
                held.append((_tensor_label(each, makers[each]), value(bytes_of(each))))
        held += (+sums).items()
        alive = sorted(held, key=lambda pair: -pair[1])
        return Peak(path.nodes[place].name, value(account.parameter_bytes), tuple(alive))

    def shares(self, by: Grouping, point: Mapping[str, int]) -> tuple[Share, ...]:
        path, value = self._path_at(point)
        if by == "module":
            return _by_module(path, value)
        groups: dict[str, Share] = {}
        for node in path.nodes:
            name = _group_of(node, by)
            old = groups.get(name) or Share(name, 0, 0)
            flops = None if old.flops is None or node.flops is None else old.flops + value(flops_of(node))
            groups[name] = replace(old, flops=flops, bytes_moved=old.bytes_moved + value(bytes_moved_by(node)))
        busy = (share for share in groups.values() if share.flops != 0 or share.bytes_moved)
        return tuple(sorted(busy, key=lambda share: (-(share.flops or 0), -share.bytes_moved)))

    def findings(self) -> tuple[Finding, ...]:
        counts, firsts = Counter(node.op for node in self.uncosted), {node.op: node for node in self.uncosted[::-1]}
        hint = "the totals leave it out; a declared op takes a `flops:` formula"
        uncosted = (
            Finding(
                "unknown-cost",
                firsts[op].name,
                op,
                f"the cost of `{op}` is not known ({count} in all)",
                firsts[op].location,
                hint=hint,
            )
            for op, count in counts.items()
        )
        return (*uncosted, *(doubt_finding(self._session, doubt) for doubt in self._session.doubts[:_MOST_NAMED]))


def _tensor_label(tensor: Tensor, maker: Node) -> str:
    place = maker.location
    return f"{tensor.name} ({f'line {place.line}' if maker.is_anonymous and place else maker.op})"


def _greatest(sizes: Mapping[Path, Sequence[Size]]) -> Size:
    *others, (_, last) = sizes.items()
    total = maximum(*last)
    for path, each in others[::-1]:
        total = ite(path.path_condition, maximum(*each), total)
    return total


def _formula(sizes: Mapping[Path, Sequence[Size]]) -> str | None:
    *others, last = sizes.values()
    if others:
        return show_in_full(_greatest(sizes))
    shared = 0 if len(last) == 1 else min(size if isinstance(size, int) else size.constant for size in last)
    text = show_in_full(maximum(*(size - shared for size in last)))
    return f"{shared} + {text}" if text and shared else text


def _by_module(path: Path, value: Callable[[Size], int]) -> tuple[Share, ...]:
    """Each submodule with all that is inside it, in the order that they first run."""
    own: dict[str, list[Node]] = {}
    for node in sorted(path.nodes, key=lambda node: node.op in SOURCES):
        for name in _prefixes(_module_of(node)):
            own.setdefault(name, []).append(node)
    flops = {node: value(flops_of(node)) for node in path.nodes}
    moved = {node: value(bytes_moved_by(node)) for node in path.nodes}
    shares = (
        Share(
            name,
            None if any(node.flops is None for node in nodes) else sum(flops[node] for node in nodes),
            sum(moved[node] for node in nodes),
            value(Account(Path(nodes=nodes)).parameters),
        )
        for name, nodes in own.items()
    )
    busy = (share for share in shares if share.flops != 0 or share.bytes_moved or share.parameters)
    order = {name: n for n, name in enumerate(own)}
    return tuple(sorted(busy, key=lambda share: [order[each] for each in _prefixes(share.name)]))


def _module_of(node: Node) -> str:
    """Where no module is recorded, blocks stand for them: `layer[3]/mlp/y` is in `layer.mlp`."""
    return node.module() or re.sub(r"\[\d+\]", "", node.name.rpartition("/")[0]).replace("/", ".")


def _prefixes(module: str) -> Iterable[str]:
    return accumulate(filter(None, module.split(".")), "{}.{}".format)


def _group_of(node: Node, by: Grouping) -> str:
    """The row of `--by` that a node counts in. Rounds of a `repeat` share one; a block is two levels deep at most."""
    if by == "op":
        return node.op
    path = re.sub(r"\[\d+\](?=/)", "", node.name)
    if node.is_anonymous:
        path = re.sub(r"\.\d+(?=[./])", "", path)
        return path if by == "node" else ".".join(path.rpartition("/")[0].split(".")[:2]) or path
    return path if by == "node" else "/".join(path.strip("/").split("/")[:-1][:2]) or path
