"""One call of a body that is part of a larger one."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from shapez3.contract.body import Body, Call, Outcome
from shapez3.contract.declared_ops import sharing_dims
from shapez3.symbolic import same
from shapez3.trace.record import Frequency
from shapez3.trace.tensor import Tensor
from shapez3.trace.tracer import doubt, limit
from shapez3.trace.walk import Unsupported, current
from shapez3.values.writes import read

_CHANGED = object()  # marks a path on which a call changed its model


def invoke(body: Body, call: Call) -> Outcome:
    """Walk the body under its own interface's settings."""
    walk, interface = current(), call.interface
    if body.confirm and _CHANGED in walk.path.left_by_calls:  # models that are Python may share their state
        _stop_at_state(call)
    walk.path.calls[call.prefix] = body, call.inputs
    outer = walk.promotion, walk.runtime
    walk.promotion, walk.runtime = interface.promotion, interface.runtime
    try:
        with sharing_dims(call.dims), _recorded_under(call.prefix, body):
            outcome = body.walk(call)
    finally:
        walk.promotion, walk.runtime = outer
    if outcome.changes_state:
        walk.path.left_by_calls[_CHANGED] = None
        if not same(walk.frequency.times, 1):  # this call may stand for later ones too
            _stop_at_state(call)
    for name, tensor in call.inputs.items():
        if (tensor.dtype.is_discrete or tensor.content) and read(tensor) is not tensor:
            reason = f"`{call.prefix[:-1]}` writes to its input `{name}`, which is not followed outside it"
            doubt("not-followed", reason, "have it work on a copy, and return that")
    return outcome


def _stop_at_state(call: Call) -> None:
    reason = f"a model changes its own state, which is not followed from call to call, as to `{call.prefix[:-1]}`"
    limit(False, "not-followed", reason, "take the state as an input, and return it")


def followed(outputs: Mapping[str, Tensor | None]) -> dict[str, Tensor]:
    """Outputs that something goes on from."""
    for name, tensor in outputs.items():
        if tensor is None:
            raise Unsupported(f"the shape of the output `{name}` is not known, so what comes after is not checked")
    return {name: tensor for name, tensor in outputs.items() if tensor}


@contextmanager
def _recorded_under(prefix: str, body: Body) -> Iterator[None]:
    """Put the prefix on each node that lacks it, and count the body's weights only at its first call."""
    path = current().path
    starts = len(path.nodes), len(path.obligations), len(path.suspicions)
    try:
        yield
    finally:
        nodes = path.nodes[starts[0] :]
        weights = [each for each in nodes if each.op == "param" and each not in path.left_by_calls]
        keys = [(body, each.name.removeprefix(prefix), *(one.shape for one in each.outputs)) for each in weights]
        for node, key in zip(weights, keys):
            node.frequency = Frequency(0 if key in path.left_by_calls else 1)
        path.left_by_calls.update(dict.fromkeys((*weights, *keys)))
        blamed = (each.node for each in (*path.obligations[starts[1] :], *path.suspicions[starts[2] :]))
        outermost = prefix.partition("/")[0] + "/"
        for node in (*nodes, *blamed):
            if not node.name.startswith(outermost):
                node.name = prefix + node.name
