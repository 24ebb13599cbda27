"""A real call of a model, which leaves it as it was."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from types import FrameType
from typing import Any

import torch

from shapez3.contract.body import Call
from shapez3.dialects.aten.table import find_rule
from shapez3.frontends.torch import internals
from shapez3.frontends.torch.arguments import called
from shapez3.frontends.torch.frames import stack_of, stack_of_error
from shapez3.frontends.torch.heap import Snapshot
from shapez3.frontends.torch.running import described
from shapez3.frontends.torch.stand_ins import StandIns, real_input
from shapez3.frontends.torch.tensors import DTYPES
from shapez3.frontends.torch.tracing import named_tensors
from shapez3.trace.trials import Observed, RealCall, RealOp, Trial

_INDEXING = ("slice", "select", "index", "unsqueeze", "alias")  # what `x[...]` is made of, which is one node
_OUT_OF_MEMORY = "can't allocate memory"


def call_for_real(
    model: Callable[..., Any],
    arguments_from: Callable[[Mapping[str, torch.Tensor]], Mapping[str, Any]],
    call: Call,
    trial: Trial,
    packages: frozenset[str],
    constants: Mapping[str, Any],
) -> RealCall | None:
    """None if memory ran out. The caller puts the random generators back."""
    root, watcher = sys._getframe(), _Watcher(sys._getframe(), packages)
    snapshot = Snapshot([model, constants], _namespaces_of(model, packages))
    with ExitStack() as stack:
        stack.callback(snapshot.restore)
        stack.enter_context(torch.inference_mode(False))
        stack.enter_context(torch.enable_grad())
        torch.default_generator.manual_seed(trial.attempt)
        try:
            StandIns(trial).put_into(snapshot)
        except OSError:  # there is no room to map the weights
            return None
        inputs = {each.name: real_input(each, call, trial) for each in call.interface.inputs}
        if trial.device != "cpu" or torch.get_default_device().type != "cpu":
            stack.enter_context(torch.device(trial.device))
        if "torch._dynamo" in sys.modules:
            stack.enter_context(torch.compiler.set_stance("force_eager"))
        arguments = arguments_from(inputs)
        if trial.watches_ops:
            stack.enter_context(internals.below_autograd())
            stack.enter_context(watcher)
        try:
            outputs = {name: _observed(each) for name, each in named_tensors("output", called(model, arguments))}
        except (Exception, SystemExit) as error:
            if isinstance(error, MemoryError) or _OUT_OF_MEMORY in str(error):
                return None
            return RealCall(trial.device, described(error), stack_of_error(error, root, packages).location)
    return RealCall(trial.device, None, None, outputs, watcher.ops)


def _namespaces_of(model: Any, packages: frozenset[str]) -> list[dict[str, Any]]:
    """The global names of the files that define the model."""
    parts = {*map(type, model.modules())} if isinstance(model, torch.nn.Module) else ()
    functions = (getattr(each, "forward", each) for each in (*parts, model))
    found = {id(names): names for each in functions if (names := getattr(each, "__globals__", None))}
    modules = (sys.modules.get(each.__module__) for each in parts)
    found |= {id(vars(each)): vars(each) for each in modules if each}
    return [names for names in found.values() if names.get("__name__", "").partition(".")[0] in packages]


def _observed(tensor: torch.Tensor) -> Observed:
    return tuple(tensor.shape), DTYPES.get(tensor.dtype)


class _Watcher(internals.DispatchMode):  # type: ignore[no-untyped-call]
    """Notes the results of the ops, which it sees as the tracer does: whole, if they have a rule."""

    def __init__(self, root: FrameType, packages: frozenset[str]) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.ops: list[RealOp] = []
        self._root, self._packages = root, packages

    def __torch_dispatch__(self, op: internals.Operator, types: Any, arguments: Any = (), keywords: Any = None) -> Any:
        schema = internals.schema_of(op)
        is_own = schema.namespace == "aten"
        if is_own and not find_rule(schema.name, schema.overload) and (composite := internals.composite_of(op)):
            with self:
                return composite(*arguments, **keywords or {})
        result = op(*arguments, **keywords or {})
        results = tuple(_observed(each) for _, each in named_tensors("", result))
        name = schema.name if is_own else f"{schema.namespace}::{schema.name}"
        location = stack_of(self._root, self._packages).location
        self.ops += [RealOp(each, location, results) for each in (name, "getitem")[: 1 + (name in _INDEXING)]]
        return result
