"""`emit repro`: a script that shows the counterexample failing in the real runtime. The body writes the call."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import product
from math import prod

from shapez3.analysis.failures import Failure
from shapez3.analysis.provisos import needed_ranges
from shapez3.analysis.replay import at_point, witness_of
from shapez3.analysis.rounds import earliest, numbered
from shapez3.analysis.session import Session
from shapez3.analysis.valid.extents import Undecided
from shapez3.contract.boundary import declared_dtype
from shapez3.contract.contract import Contract
from shapez3.contract.scripts import Claim, FailingCall, Feed, Reproduces
from shapez3.deployment.model import Input, inputs_of
from shapez3.deployment.text import Draft
from shapez3.language.arithmetic import Arithmetic
from shapez3.language.evaluator import Evaluator
from shapez3.results.data import Finding
from shapez3.results.words import sizes_text
from shapez3.symbolic import Expr, Size, Valuation, bounds
from shapez3.trace.diagnostics import InputError
from shapez3.trace.record import Path
from shapez3.trace.tensor import Elements, Tensor
from shapez3.trace.walk import aside
from shapez3.values.content import Probe

_CLAIMS = ("assert", "annotation", "dim")
_MOST_ELEMENTS = 2**14
_SHOWN_BY_CHECK = "`shapez3 check` shows it"


def repro(contract: Contract, session: Session, found: Finding) -> Draft:
    sizes = found.counterexample or {}
    if found.op in _CLAIMS:
        message = f"what fails is a claim that no runtime checks: {found.message}"
        raise InputError(message, found.location, _SHOWN_BY_CHECK)
    run = Session(contract, session.clock, sizes)
    failure, data = _failure_of(found, run, session)
    failed, witness = failure.obligation, witness_of(session, found)
    path = next((each for each in run.graph.paths if failed in each.obligations), run.graph.paths[0])
    value, needed = at_point(run.graph, data), needed_ranges(run)
    prefix = max((each for each in path.calls if failed.node.name.startswith(each)), key=len, default=None)
    if prefix is None:
        body: object = contract.body
        feeds = [_feed(each, witness.fills, needed) for each in inputs_of(contract, run.graph)]
    else:
        body, operands = path.calls[prefix]
        feeds = aside(run.graph, lambda: [_operand(*each, value) for each in operands.items()]) or []
    is_claim = found.op == "output"
    if not isinstance(body, Reproduces) or (prefix is not None and (is_claim or not feeds)):
        message = f"what fails lies between the calls of models, where no runtime checks it: {found.message}"
        raise InputError(message, found.location, _SHOWN_BY_CHECK)
    claim = _claim(contract, run, path, found) if is_claim else None
    call = FailingCall(feeds, witness.needs_data, claim, path, failed, value)
    notes = [
        f"It fails{f' at {sizes_text(sizes)}' * bool(sizes)}, in `{found.node}` ({found.op}): {found.message}",
        *(f"It does so when {each}." for each in found.data),
        *(f"Provided that {each}." for each in path.provisos),
        *(
            ["The refutation is by the ONNX spec, so a runtime may be more lenient."]
            * (contract.interface.runtime == "any")
        ),
    ]
    return Draft(body.reproducer(call), notes)


def _failure_of(found: Finding, run: Session, session: Session) -> tuple[Failure, Mapping[str, int]]:
    """The failure that a finding tells of, and what data decides for it. A fault at load may be in no run."""
    for at, failure in enumerate(run.failures):
        failure, data = earliest(run, run.failures[at:]) or (failure, run.solver.example(failure.real).point or {})
        node = failure.obligation.node
        if (numbered(run.graph, node.name, data), failure.obligation.code) == (found.node, found.code):
            return failure, data
    for failure in session.failures:
        if failure.obligation.node.name == found.node:
            return failure, {}
    raise Undecided


def _feed(tensor: Input, fills: Mapping[str, int], needed: Mapping[str, tuple[Size, Size]]) -> Feed:
    low, high = (end if type(end) is int else None for end in tensor.values or needed.get(tensor.name) or (None, None))
    if low is None or (tensor.values is None and low < 0):
        low = min(0, high or 0)
    given = tensor.value if tensor.value is not None else [fills[tensor.name]] if tensor.name in fills else None
    elements = [each for each in given or () if isinstance(each, (int, float))]
    shape = tuple(size for size in tensor.shape if not isinstance(size, Expr))
    if len(elements) < len(given or ()) or min(shape, default=0) < 0:
        raise InputError(f"no call can be made with `{tensor.name}` as it is declared", hint=_SHOWN_BY_CHECK)
    return Feed(tensor.name, shape, tensor.dtype, elements or None, low, low + 1 if high is None else high)


def _operand(name: str, tensor: Tensor, value: Valuation) -> Feed:
    """An input of a stage, as the stages before it make it. What data decides is as small as it can be."""

    def least(size: Size) -> int:
        low, high = bounds(value(size))
        return int(low if low > 0 else min(high, 0))

    shape = tuple(map(least, tensor.shape))
    if not tensor.dtype.is_discrete or tensor.content is None or not 0 < prod(shape) <= _MOST_ELEMENTS:
        listed = tensor.content.items if isinstance(tensor.content, Elements) else ()
        numbers = [each for each in listed if isinstance(each, (int, float))]
        return Feed(name, shape, tensor.dtype, numbers if numbers and len(numbers) == len(listed) else None, 0, 1)
    probe = Probe(witness=True)
    elements = [least(probe.element(tensor, index)) for index in product(*map(range, shape))]
    return Feed(name, shape, tensor.dtype, elements if len(set(elements)) > 1 else elements[:1], 0, 1)


def _claim(contract: Contract, run: Session, path: Path, found: Finding) -> Claim:
    declared = next(each for each in contract.interface.outputs if each.name == found.node)
    scope = {**path.tensors, **run.graph.sizes, **run.derived}
    evaluator, term = Evaluator(dict(scope), Arithmetic(lambda *obligation: None)), declared.shape
    sizes = None if term is None else aside(run.graph, lambda: evaluator.shape(term))
    shape = None if sizes is None else tuple(size if isinstance(size, int) else None for size in sizes)
    return Claim(declared.name, shape, declared_dtype(declared))
