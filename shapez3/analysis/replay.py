"""Runs the rules again on plain integers. No counterexample is shown unless this fails too."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Mapping

from shapez3.analysis.failures import Failure
from shapez3.analysis.frozen import frozen_size
from shapez3.analysis.provenance import Ancestry, changed_rank, label_of, swapped_axes
from shapez3.analysis.rounds import earliest, numbered
from shapez3.analysis.session import Session, Witness
from shapez3.results.data import Finding, Operand
from shapez3.symbolic import Cond, Expr, Size, Valuation, negate, show
from shapez3.trace.diagnostics import InputError
from shapez3.trace.record import Graph, Obligation, Path
from shapez3.trace.tensor import Tensor


def replay(session: Session, point: Mapping[str, int], passing: Collection[Failure] = ()) -> Finding | None:
    """The first failure of a run at these dims, if there is one, leaving out the failures in `passing`."""
    dims = {dim.name: point[dim.name] for dim in session.graph.dims}
    passed = {(each.obligation.node.op, each.obligation.code) for each in passing if each.obligation.at_load}
    for failure in session.failures:
        # A fault at load needs no run, and its node need not be in the branch that these dims take.
        if failure.obligation.at_load and (failure.obligation.node.op, failure.obligation.code) not in passed:
            return _finding(session, session.graph, failure.obligation, dims, dims)
    skipped = {each.obligation.node.name for each in passing if not each.obligation.at_load}
    try:
        run = Session(session.program, session.clock, dims)
    except InputError:  # past a limit at these sizes, as with millions of rounds; the file is not to blame
        return None
    if run.graph.domain is not True:
        return None
    # A trial with all zeros or ones counts only if it works at small sizes, which only the symbolic trace can tell.
    trials = {(each.node.name, each.hint) for each in session.graph.obligations if each.is_trial}
    failures = [
        each
        for each in run.failures
        if not (each.obligation.at_load or each.obligation.node.name in skipped)
        and (not each.obligation.is_trial or (each.obligation.node.name, each.obligation.hint) in trials)
    ]
    for at, failure in enumerate(failures):
        data = _failing_data(run, failure)
        if data is not None:
            failure, data = earliest(run, failures[at:]) or (failure, data)
            finding = _finding(session, run.graph, failure.obligation, dims, data)
            session.witnesses[_witness_key(finding)] = _witness(run.graph, failure.obligation, data)
            return finding
    return None


def witness_of(session: Session, finding: Finding) -> Witness:
    return session.witnesses.get(_witness_key(finding)) or Witness(needs_data=bool(finding.data))


def _witness_key(finding: Finding) -> Hashable:
    return finding.node, finding.code, finding.location, *(finding.counterexample or {}).values()


def _witness(run: Graph, failed: Obligation, data: Mapping[str, int]) -> Witness:
    deciding = [each for each in run.data_symbols_in(failed.path_condition, failed.fails) if not each.is_position]
    inputs = {node.name for path in run.paths for node in path.nodes if node.op == "input"}
    fills = {
        str(each.source[0]): data[each.symbol.name]
        for each in deciding
        if each.symbol.name in data and each.source and len(each.source) == 1 and each.source[0] in inputs
    }
    is_on_path = any(not each.is_position for each in run.data_symbols_in(failed.path_condition))
    return Witness(fills, is_on_path or failed.is_trial or bool(data and deciding), is_on_path)


def _failing_data(run: Session, failure: Failure) -> Mapping[str, int] | None:
    """Values of data symbols for which the obligation fails; none are needed if it fails whatever they are."""
    obligation = failure.obligation
    if run.solver.example(negate(obligation.path_condition & obligation.fails)).impossible:
        return {}
    return run.solver.example(failure.real).point


def at_point(graph: Graph, point: Mapping[str, int]) -> Valuation:
    return Valuation({symbol: point[symbol.name] for symbol in graph.pool.symbols if symbol.name in point})


def message_of(obligation: Obligation, value: Callable[[Size], Size]) -> str:
    def text(argument: object) -> str:
        if isinstance(argument, Tensor):
            return text(argument.shape)
        if isinstance(argument, (tuple, list)):
            return f"[{', '.join(map(text, argument))}]"
        return show(value(argument)) if isinstance(argument, (Expr, Cond)) else str(argument)  # type: ignore[arg-type]

    return obligation.template.format(*map(text, obligation.arguments))


def _finding(
    session: Session, run: Graph, failed: Obligation, dims: Mapping[str, int], data: Mapping[str, int]
) -> Finding:
    value, node = at_point(run, data), failed.node
    path, general = _symbolic_twin(session.graph, failed, dims) or (None, None)
    symbolic = general and general.node
    ancestry = path and Ancestry(path, at_point(session.graph, dims))
    operands, makers = [], {tensor: maker for each in run.paths for tensor, maker in each.makers().items()}
    for n, tensor in enumerate(node.inputs):
        sizes = [value(size) for size in tensor.shape]
        twin = symbolic.inputs[n] if symbolic and symbolic.inputs[n].rank == tensor.rank else None
        formula = tuple(map(show, twin.shape)) if twin else None
        shape = tuple(size if isinstance(size, int) else show(size) for size in sizes)
        lineages = ancestry.lineages(general, twin) if ancestry and general and twin else ()
        # In a run on plain integers, an op on constants may leave no node.
        maker = makers.get(tensor) or (ancestry.maker_of(twin) if ancestry and twin and node.is_anonymous else None)
        name = (node.labels and node.labels[n]) or label_of(maker, node) or tensor.name
        operands.append(Operand(numbered(run, name, data), shape, formula, str(tensor.dtype), lineages))
    needs = tuple(
        f"{data_symbol.what} is {data[data_symbol.symbol.name]}"
        for data_symbol in run.data_symbols.values()
        if data_symbol.symbol.name in data and not data_symbol.is_position
    )
    message = message_of(failed, value)
    return Finding(
        failed.code,
        numbered(run, node.name, data),
        node.op,
        message,
        node.location,
        dims,
        tuple(operands),
        needs,
        failed.hint
        or (general and general.hint)
        or frozen_size(path, general)
        or swapped_axes(symbolic or node, failed.code, [each.name for each in operands] if node.is_anonymous else ())
        or (changed_rank(session.graph, path) if path else None),
        node.origin(),
        node.calls,
    )


def _symbolic_twin(graph: Graph, failed: Obligation, dims: Mapping[str, int]) -> tuple[Path, Obligation] | None:
    """Find the symbolic obligation that matches one from a replay, or else another of the same node."""
    value, node = at_point(graph, dims), failed.node
    place = node.name, node.op, node.location, len(node.inputs)
    twins = [
        (path, each)
        for path in graph.paths
        for each in path.obligations
        if (each.node.name, each.node.op, each.node.location, len(each.node.inputs)) == place
        and value(each.path_condition) is not False
    ]
    return min(twins, key=lambda twin: value(twin[1].fails) is False, default=None)
