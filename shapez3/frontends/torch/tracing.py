"""One call of a model on symbolic tensors. It leaves the model and PyTorch as it found them."""

from __future__ import annotations

import dataclasses
import random
import sys
import threading
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, nullcontext
from functools import partial
from typing import Any

import torch
from torch.nn.parameter import is_lazy

from shapez3.dialects.registry import Op
from shapez3.frontends.torch import hooks, internals, real
from shapez3.frontends.torch.annotations import checked_annotations
from shapez3.frontends.torch.context import CALL, RUNNING, Call, Fault
from shapez3.frontends.torch.dispatch import Mode
from shapez3.frontends.torch.handover import Handover
from shapez3.frontends.torch.heap import Snapshot, is_random, position_of
from shapez3.frontends.torch.numbers import unwrapped
from shapez3.frontends.torch.patches import patched
from shapez3.frontends.torch.regions import run_region
from shapez3.frontends.torch.rewriting import rewrite_tests_of_types, rewritten_code
from shapez3.frontends.torch.tensors import DTYPES, Autograd, LazyTensor, SymbolicTensor
from shapez3.symbolic import same
from shapez3.trace.storage import dense_strides, strides_of
from shapez3.trace.tensor import Tensor
from shapez3.trace.tracer import doubt, hold, run_node
from shapez3.trace.walk import Retrace, current

LOCK = threading.RLock()  # PyTorch's functions and the model's are patched in place


def call_on_symbols(
    model: Callable[..., Any],
    arguments_from: Callable[[Callable[[Tensor], torch.Tensor]], Mapping[str, Any]],
    declared_ops: Mapping[str, Op],
    note_change: Callable[[bool], None] | None = None,
) -> dict[str, Tensor]:
    """Walk a call, and give its outputs by name.

    `arguments_from` makes the keyword arguments, given a function that turns each input into a tensor of PyTorch's.
    Those under the key `*` are passed by position. `note_change` is given for a call among others, and is told whether
    the call changed the model.
    """
    modules = dict(model.named_modules()) if isinstance(model, torch.nn.Module) else {}
    call = _call_of(model, modules, declared_ops)
    handover = Handover() if note_change else None
    with LOCK, handover.doubting() if handover else nullcontext(), _as_found(model, call), _traced(call):
        try:
            buffers = _declare_weights(modules)
            arguments = arguments_from(handover.given if handover else SymbolicTensor.of)
            named = {key: value for key, value in arguments.items() if key != "*"}
            run = partial(model, *arguments.get("*", ()), **named)
            before = Snapshot([model], call.globals) if note_change else None
            given = [each for _, each in named_tensors("", arguments)] if note_change else []
            layouts, dtype = list(map(_layout_of, given)), torch.get_default_dtype()

            def results() -> dict[str, torch.Tensor]:
                """Effects are looked for after each way through the call, as they are not kept when ways are merged."""
                returned = dict(named_tensors("output", run()))
                if note_change and before:
                    if not all(same(_layout_of(each), layout) for each, layout in zip(given, layouts)):
                        reason = "the model changes the shape of an input in place, which is not followed outside it"
                        doubt("not-followed", reason, "have it work on a view")
                    note_change(bool(before.changes()) or dtype != torch.get_default_dtype())
                    note_change(any(each.owner in buffers for each in current().path.writes))
                return returned

            with Mode(), checked_annotations():  # type: ignore[no-untyped-call]
                outputs = run_region(results, [model, arguments])
            hold(buffers)
            values = {name: real.value_of(tensor) for name, tensor in outputs.items()}
            if handover:
                handover.keep(zip(values.values(), outputs.values()))
            return values
        except Fault as fault:
            raise fault.error from None


def _layout_of(tensor: torch.Tensor) -> tuple[object, ...]:
    value = real.value_of(tensor)
    return value.shape, strides_of(value)


def named_tensors(name: str, value: Any) -> Iterator[tuple[str, torch.Tensor]]:
    """The tensors in a result: `output`, `output.0`, `output.logits` and so on."""
    parts: Any = ()
    if isinstance(value, torch.Tensor):
        yield name, value
    elif isinstance(value, Mapping):
        parts = value.items()
    elif isinstance(value, (list, tuple)):
        parts = enumerate(value)
    elif dataclasses.is_dataclass(value):
        parts = ((each.name, getattr(value, each.name, None)) for each in dataclasses.fields(value))
    for key, part in parts:
        yield from named_tensors(f"{name}.{key}", part)


def _call_of(model: Any, modules: Mapping[str, torch.nn.Module], declared_ops: Mapping[str, Op]) -> Call:
    kinds = dict.fromkeys(map(type, modules.values()))
    functions = [getattr(each, "forward", each) for each in (*kinds, model)]
    files = dict.fromkeys(getattr(each, "__module__", None) or "" for each in (*kinds, model))
    packages = frozenset(name.partition(".")[0] for name in files) - {"torch"}
    namespaces = [
        *(getattr(each, "__globals__", {}) for each in functions),
        *(vars(sys.modules[each]) for each in files if each in sys.modules),
    ]
    own = {id(names): names for names in namespaces if names.get("__name__", "").partition(".")[0] in packages}
    paths = {id(module): path for path, module in modules.items()}
    return Call(sys._getframe(1), packages, paths, declared_ops, list(own.values()))


@contextmanager
def _as_found(model: Any, call: Call) -> Iterator[None]:
    numpy = sys.modules.get("numpy")
    generators = [
        (random.getstate, random.setstate),
        *([(numpy.random.get_state, numpy.random.set_state)] if numpy else []),
    ]
    snapshot, states = Snapshot([model], call.globals), [get() for get, _ in generators]
    positions = list(map(position_of, snapshot.iterators))
    try:
        yield
    finally:
        has_drawn = any(is_random(thing) for thing, _ in snapshot.restore().values())
        if positions != list(map(position_of, snapshot.iterators)):
            doubt("not-followed", "the model advances an iterator of its own, which cannot be put back")
        for (get, put), state in zip(generators, states):
            if _drawn(get()) != _drawn(state):
                put(state)
                has_drawn = True
        if has_drawn:
            doubt("not-followed", "the model draws random numbers in Python, and only one draw was followed")


def _drawn(state: Any) -> object:
    return [each.tobytes() if hasattr(each, "tobytes") else each for each in state]


@contextmanager
def _traced(call: Call) -> Iterator[None]:
    with ExitStack() as stack:
        stack.callback(CALL.reset, CALL.set(call))
        RUNNING.append(call)
        stack.callback(RUNNING.pop)
        for context in (warnings.catch_warnings(), torch.enable_grad(), internals.below_autograd(), patched()):
            stack.enter_context(context)
        warnings.simplefilter("ignore")
        stack.enter_context(torch.backends.opt_einsum.flags(enabled=False))  # its search needs plain sizes
        # Otherwise each run of a script would differ.
        stack.enter_context(torch.jit.optimized_execution(False))  # type: ignore[attr-defined]
        stack.enter_context(rewritten_code(hooks))
        if rewrite_tests_of_types(call.globals):
            raise Retrace
        if "torch._dynamo" in sys.modules:  # a compiled module is followed as it was written
            stack.enter_context(torch.compiler.set_stance("force_eager"))
        yield


def _declare_weights(modules: Mapping[str, torch.nn.Module]) -> list[Tensor]:
    """Put a symbolic tensor in place of each parameter, as it may hold anything. Gives the buffers."""
    replacements: dict[int, torch.Tensor] = {}
    buffers: list[Tensor] = []
    for path, module in modules.items():
        for op, table in (("param", internals.parameters_of(module)), ("buffer", internals.buffers_of(module))):
            for key, tensor in table.items():
                if tensor is not None:
                    if id(tensor) not in replacements:
                        name = f"{path}.{key}".lstrip(".")
                        replacements[id(tensor)] = _replacement(name, op, tensor)
                        buffers += current().path.nodes[-1].outputs if op == "buffer" and not is_lazy(tensor) else ()
                    table[key] = replacements[id(tensor)]
    return buffers


def _replacement(name: str, op: str, tensor: torch.Tensor) -> torch.Tensor:
    if tensor.dtype not in DTYPES or tensor.layout is not torch.strided:
        return tensor
    if op == "buffer" and not is_lazy(tensor) and not real.is_data(tensor):
        tensor = tensor.cpu()
        value = real.lifted(tensor, name)
        _recorded(name, op, value).outputs = (value,)
        return tensor
    declare = partial(_declared, name, op, tensor)
    result = SymbolicTensor.of(
        Tensor([0], DTYPES[tensor.dtype]) if is_lazy(tensor) else declare(tensor.shape), Autograd(tensor.requires_grad)
    )
    vars(result).update(vars(tensor))
    if is_lazy(tensor):
        result.__class__, result.declare = LazyTensor, declare  # type: ignore[attr-defined]
    if op == "param":
        internals.mark_as_parameter(result)
    return result


def _declared(name: str, op: str, tensor: torch.Tensor, shape: Any) -> Tensor:
    value = Tensor(map(unwrapped, shape), DTYPES[tensor.dtype])
    value.from_data = op == "param"
    result: Tensor = _recorded(name, op, value).outputs[0]
    if not is_lazy(tensor) and (strides := tensor.stride()) != dense_strides(result.shape):
        result.strides = lambda: strides
    return result


def _recorded(name: str, op: str, value: Tensor) -> Any:
    node = run_node(name, op, None, (), lambda: [value], "none")
    node.flops, node.module = int, name.rpartition(".")[0].__str__
    return node
