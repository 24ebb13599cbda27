"""Checks an answer against calls of the model itself, where that can be run."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from math import prod
from typing import NamedTuple

from shapez3.analysis.counterexamples import first_failure, further_failures
from shapez3.analysis.provisos import needed_ranges, provisos_of
from shapez3.analysis.replay import at_point, witness_of
from shapez3.analysis.session import Session
from shapez3.results.data import Finding
from shapez3.results.words import sizes_text
from shapez3.solver.search import GLANCE, MODERATE
from shapez3.symbolic import Size, Truth, Valuation, all_of, negate, show
from shapez3.trace.diagnostics import Location
from shapez3.trace.record import Node, Obligation, Path
from shapez3.trace.tensor import Tensor
from shapez3.trace.trials import ATTEMPTS, Observed, RealCall, RealOp, Trial

_CLAIMS = ("output", "assert", "annotation")  # a call does not enforce them
_OUR_FAULT = "this is a fault in shapez3 and says nothing about the model: please report it"
_MOST_BYTES = 2**31  # in all the tensors that a call on the CPU makes
_MOST_OPS = 10**6
_FLOPS_FOR_A_FAULT, _FLOPS_FOR_A_PROOF = 3 * 10**11, 3 * 10**10
_ATTEMPTS_FOR_A_PROOF = 3
_MOST_TRIED_DOUBTS = 3
_AUDITED_STEPS = (1, 2, 5, 16, 61)  # how far above their least values the dims are


class Judgement(NamedTuple):
    confirmed: RealCall | None = None
    doubt: Finding | None = None  # what takes the finding's place, if it does not stand


def judge_failure(session: Session, found: Finding) -> Judgement:
    """Put a refutation to real calls. Where it needs some data, several kinds are tried."""
    confirm, sizes = session.program.confirm, found.counterexample
    if confirm is None or sizes is None or found.op in _CLAIMS:
        return Judgement()
    witness = witness_of(session, found)
    trial = _trial_at(session, sizes, _FLOPS_FOR_A_FAULT, found)
    attempts = len(ATTEMPTS) if trial and trial.device == "cpu" and witness.needs_data else 1
    elsewhere = None
    for attempt in range(attempts) if trial else ():
        assert trial is not None
        fills = {**_needed_fills(session, sizes), **witness.fills} if attempt == 0 else {}
        real = confirm(trial._replace(attempt=attempt, fills=fills))
        if real is None:
            break
        if real.error and _is_same_line(real.location, found.location):
            return Judgement(real)
        if real.device == "cpu" and real.error is None and not witness.needs_data:
            return Judgement(doubt=_overturned(found, "a real call passes", _OUR_FAULT))
        if real.device == "cpu" and real.error:
            elsewhere = elsewhere or real
    if elsewhere is None and witness.is_on_data_path and found.code == "raises":
        hint = "data decides whether this line is reached: say what the inputs hold, with `values` or `value`"
        return Judgement(doubt=_overturned(found, "only for some data, and no real call shows it", hint))
    return Judgement(elsewhere)


def doubt_of_exception(session: Session, finding: Finding) -> Finding | None:
    """An exception that only some data reaches counts if a real call shows it."""
    is_in_question = finding.code == "raises" and witness_of(session, finding).is_on_data_path
    return judge_failure(session, finding).doubt if is_in_question else None


def doubt_of_failures(session: Session) -> Finding | None:
    """What real calls have against the claim that the model fails wherever the rules do."""
    found, undecided = first_failure(session) if session.fails is not False else (None, [])
    unseen = next((each for each in undecided if each.code == "replay"), None)
    if unseen or found is None:
        return unseen
    graph = session.graph
    needs_data = any(each.code == "raises" and graph.data_symbols_in(each.path_condition) for each in graph.obligations)
    later = (doubt_of_exception(session, each) for each in (further_failures(session, found) if needs_data else ()))
    return judge_failure(session, found).doubt or next(filter(None, later), None)


def failure_by_trial(session: Session) -> tuple[Finding, RealCall] | None:
    """Where data decides whether a node passes, a real call that fails there settles it."""
    confirm, tried = session.program.confirm, []
    for doubt in (
        [each for each in session.doubts if not each.obligation.reason][:_MOST_TRIED_DOUBTS] if confirm else ()
    ):
        sizes = _smallest(session, doubt.possible, 4 * GLANCE)
        trial = (
            None if sizes is None or sizes in tried else _trial_at(session, sizes, _FLOPS_FOR_A_PROOF // len(ATTEMPTS))
        )
        tried.append(sizes)
        for attempt, data in enumerate(ATTEMPTS) if confirm and trial and trial.device == "cpu" else ():
            assert confirm is not None and trial is not None
            real = confirm(trial._replace(attempt=attempt, fills=_needed_fills(session, trial.sizes)))
            if real and real.error and (failed := _doubt_on_line(session, real.location)):
                node, message = failed.node, real.error if failed.code == "raises" else "this fails for some data"
                return Finding(failed.code, node.name, node.op, message, node.location, sizes, data=(str(data),)), real
    return None


def _doubt_on_line(session: Session, place: Location | None) -> Obligation | None:
    doubts = [each.obligation for each in session.doubts if not each.obligation.reason]
    there = [each for each in doubts if place and each.node.location and _is_same_line(each.node.location, place)]
    return min(there, key=lambda each: each.node.location != place, default=None)


def _is_same_line(a: Location | None, b: Location | None) -> bool:
    return a is None or b is None or (a.file, a.line) == (b.file, b.line)


def _overturned(found: Finding, why: str, hint: str) -> Finding:
    message = f"the rules fail{_at(found.counterexample)}, but {why}: {found.message}"
    return Finding("not-followed", found.node, found.op, message, found.location, hint=hint)


def _at(sizes: Mapping[str, int] | None) -> str:
    return f" at {sizes_text(sizes)}" if sizes else ""


def doubt_of_proof(session: Session, valid: Truth = True) -> Finding | None:
    """What a real call at the smallest valid sizes has against the claim that they work, and against the outputs."""
    sizes = _smallest(session, valid, MODERATE) if session.program.confirm else None
    trial = None if sizes is None else _trial_at(session, sizes, _FLOPS_FOR_A_PROOF)
    return _doubt_at(session, trial) if trial else None


class Comparison(NamedTuple):
    calls: int = 0
    ops: int = 0
    doubt: Finding | None = None


def compare_ops(session: Session) -> Comparison:
    """Call the model at several valid sizes, and compare what each op gives with what its rule says."""
    calls = ops = 0
    for sizes in _audited_sizes(session) if session.program.confirm else ():
        trial = _trial_at(session, sizes, _FLOPS_FOR_A_PROOF)
        if trial is None or trial.device != "cpu":
            continue
        if doubt := _doubt_at(session, trial):
            return Comparison(calls, ops, doubt)
        real = _passing_call(session, trial._replace(watches_ops=True))
        calls += 1
        value = at_point(session.graph, sizes)
        paths = [path for path in session.graph.paths if value(path.path_condition) is True]
        for nodes, results in _paired(paths[0], value, real.ops) if paths and real and not real.error else ():
            remaining = iter(results)  # ops on constants alone simply run, so they have no node
            for node in nodes:
                if not any(_are_alike(node.outputs, each, value) for each in remaining):
                    given = ", ".join(_text(tensor, value) for tensor in node.outputs)
                    message = f"the rule gives {given}{_at(sizes)}, but no real call of the op there does"
                    doubt = Finding("replay", node.name, node.op, message, node.location, hint=_hint(session))
                    return Comparison(calls, ops, doubt)
            ops += len(nodes)
    return Comparison(calls, ops)


def _audited_sizes(session: Session) -> Iterator[Mapping[str, int]]:
    """The smallest, and then larger ones in which the dims differ from each other."""
    graph = session.graph
    valid = negate(session.fails) & all_of(negate(each.possible) for each in session.doubts)
    least = _smallest(session, valid, MODERATE)
    if least is None:
        return
    seen = [least]
    for step in _AUDITED_STEPS:
        floors = {dim: least[dim.name] + step + n for n, dim in enumerate(graph.dims)}
        larger = all_of(graph.sizes[dim.name] >= min(low, dim.high or low) for dim, low in floors.items())
        if (sizes := _smallest(session, valid & larger, 4 * GLANCE)) is not None and sizes not in seen:
            seen.append(sizes)
    yield from seen


def _paired(
    path: Path, value: Valuation, ops: Sequence[RealOp]
) -> Iterator[tuple[list[Node], list[Sequence[Observed]]]]:
    """For each op at each place in the source, its nodes and its real results."""
    results: dict[object, list[Sequence[Observed]]] = defaultdict(list)
    nodes: dict[object, list[Node]] = defaultdict(list)
    for each in ops:
        results[each.op, each.location].append(each.results)
    for node in path.nodes:
        if node.frequency.is_sure and not node.counters and value(node.frequency.when) is True:
            nodes[node.op, node.location].append(node)
    return ((group, results[key]) for key, group in nodes.items() if len(group) <= len(results[key]))


def _smallest(session: Session, condition: Truth, effort: int) -> dict[str, int] | None:
    point = session.solver.smallest(condition, effort).point
    return None if point is None else {dim.name: point[dim.name] for dim in session.graph.dims}


def _passing_call(session: Session, trial: Trial) -> RealCall | None:
    """Or else the first that fails. Where the proof takes something of the data as given, other data is tried."""
    confirm = session.program.confirm
    assert confirm is not None
    trial = trial._replace(fills=_needed_fills(session, trial.sizes))
    first = confirm(trial)
    if first and first.error and trial.device == "cpu" and _has_provisos(session):
        others = (confirm(trial._replace(attempt=n)) for n in range(1, _ATTEMPTS_FOR_A_PROOF))
        return next((real for real in others if real and not real.error), first)
    return first


def _doubt_at(session: Session, trial: Trial) -> Finding | None:
    real, at = _passing_call(session, trial), _at(trial.sizes)
    if real is None or (real.error and real.device != "cpu"):  # much that works needs data, which `meta` lacks
        return None
    if real.error:
        hint = _hint(session)
        if _has_provisos(session):
            hint = f"if the data is to blame, give the inputs `values`; if not, {hint}"
        message = f"the rules pass{at}, but a real call raises {real.error}"
        return Finding("replay", None, None, message, real.location, hint=hint)
    value = at_point(session.graph, trial.sizes)
    paths = [path for path in session.graph.paths if path.complete and value(path.path_condition) is not False]
    clashes = [_clash(path, value, real) for path in paths]
    if clashes and all(clashes):
        return Finding("replay", None, None, f"{clashes[0]}{at}", hint=_hint(session))
    return None


def _clash(path: Path, value: Valuation, real: RealCall) -> str | None:
    for name, observed in real.outputs.items():
        if (tensor := path.outputs.get(name)) and not _are_alike([tensor], [observed], value):
            shape, dtype = observed
            return f"by the rules `{name}` is {_text(tensor, value)}, but a real call gives {dtype}{list(shape)}"
    return None


def _are_alike(tensors: Sequence[Tensor], observed: Sequence[Observed], value: Valuation) -> bool:
    """A size that data decides is like any."""
    return all(
        dtype in (None, tensor.dtype)
        and tensor.rank == len(shape)
        and all((value(size) == real) is not False for size, real in zip(tensor.shape, shape))
        for tensor, (shape, dtype) in zip(tensors, observed)
    )


def _text(tensor: Tensor, value: Valuation) -> str:
    return f"{tensor.dtype}[{', '.join(show(value(size)) for size in tensor.shape)}]"


def _hint(session: Session) -> str:
    trusted = dict.fromkeys(f"`{op}`" for path in session.graph.paths for op in path.trusted_ops)
    return f"check your rule for {', '.join(trusted)}; if that is right, {_OUR_FAULT}" if trusted else _OUR_FAULT


def _has_provisos(session: Session) -> bool:
    return any(path.unchecked_indices for path in session.graph.paths) or bool(provisos_of(session))


def _needed_fills(session: Session, sizes: Mapping[str, int]) -> dict[str, int]:
    """For the inputs that serve as indices and have no `values`, the valid index that is nearest to 0."""
    value = at_point(session.graph, sizes)
    ranges = {name: (value(low), value(high)) for name, (low, high) in needed_ranges(session).items()}
    return {
        name: max(low, min(high, 0)) for name, (low, high) in ranges.items() if type(low) is int and type(high) is int
    }


def _trial_at(session: Session, sizes: Mapping[str, int], most_flops: int, last: Finding | None = None) -> Trial | None:
    """On the CPU, if the work up to the `last` node is small enough. None if it has too many ops for any device."""
    value = at_point(session.graph, sizes)

    def number(size: Size) -> int:
        return result if isinstance(result := value(size), int) else 1

    flops = nbytes = ops = 0
    paths = (path for path in session.graph.paths if value(path.path_condition) is not False)
    for node in next(paths, Path()).nodes:
        if node.op == "param" or value(node.frequency.when) is False:
            continue
        if last and (node.name, node.location) == (last.node, last.location):
            break
        times = number(node.times)
        ops += times
        flops += times * number(node.flops()) if node.flops else 0
        for tensor in () if node.is_view else node.outputs:
            nbytes += times * prod(map(number, tensor.shape)) * tensor.dtype.bits // 8
    if ops > _MOST_OPS:
        return None
    return Trial(sizes, "cpu" if flops <= most_flops and nbytes <= _MOST_BYTES else "meta")
