"""A PyTorch model as a body: how its arguments and results meet an interface."""

from __future__ import annotations

import sys
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from inspect import isfunction
from typing import TYPE_CHECKING, Any

import torch

from shapez3.contract.body import Call, Outcome, Signature
from shapez3.contract.boundary import declared_dtype, resolve_claims
from shapez3.contract.declarations import TensorDeclaration, dim_declaration, input_declaration, names_used_by
from shapez3.contract.interface import Interface
from shapez3.contract.overrides import setting_nodes
from shapez3.contract.setup import Setup, values_of
from shapez3.dialects.registry import Op
from shapez3.frontends.torch.annotated_inputs import declared_inputs
from shapez3.frontends.torch.arguments import Parameters, require_tree
from shapez3.frontends.torch.heap import Snapshot
from shapez3.frontends.torch.hub.loader import published_subject
from shapez3.frontends.torch.importing import Workspace, imported, workspace_of
from shapez3.frontends.torch.naming import Target
from shapez3.frontends.torch.real_call import call_for_real
from shapez3.frontends.torch.running import settings_kept, users_code
from shapez3.frontends.torch.subject import Subject, defining_modules, packages_of, subject_of
from shapez3.frontends.torch.tensors import TORCH_DTYPES
from shapez3.frontends.torch.tracing import call_on_symbols
from shapez3.language.resolver import ATTRIBUTES, Resolver
from shapez3.language.syntax import Term, names_in
from shapez3.symbolic import Truth
from shapez3.trace.diagnostics import InputError, Location, Notice, suggestion
from shapez3.trace.dtypes import DType
from shapez3.trace.program import FixStyle
from shapez3.trace.tensor import Tensor
from shapez3.trace.trials import RealCall, Trial
from shapez3.trace.walk import DeadPath, current

if TYPE_CHECKING:
    from shapez3.contract.scripts import FailingCall


def read_body(source: Target | Callable[..., Any], interface: Interface) -> TorchBody:
    """Import and build the model, as far as that is still to do."""
    overrides = interface.overrides
    setup = interface.setup.overridden(overrides)
    inputs = [*(each.name for each in interface.inputs), *(name.strip() for name, _ in overrides.inputs)]
    if not isinstance(source, Target):
        with users_code(packages_of(source), is_heard=True), settings_kept():
            subject = subject_of(source, setup, inputs, Location(interface.file), is_named=False)
        return TorchBody(subject, setup, Workspace(), "yaml")
    if source.source == "hf":
        with users_code((), is_heard=True), settings_kept():
            return TorchBody(published_subject(source, setup, interface, inputs), setup, Workspace(), "flags", source)
    workspace = workspace_of(source)
    with users_code({source.source.partition(".")[0]}, is_heard=True), settings_kept(), workspace.entered():
        thing = imported(source, workspace)
        if interface.is_stage and isfunction(thing):  # it has no `args`, so what a function needs are its operands
            inputs = Parameters(thing).required
        subject = subject_of(thing, setup, inputs, source.location, is_named=True)
        return TorchBody(subject, setup, workspace, "flags", source)


class TorchBody:
    def __init__(
        self, subject: Subject, setup: Setup, workspace: Workspace, fix_style: FixStyle, target: Target | None = None
    ) -> None:
        self._target = target
        self.subject, self.setup, self.fix_style, self._workspace = subject, setup, fix_style, workspace
        self._parameters, self._packages = Parameters(subject.model), packages_of(subject.model)
        self._constants = values_of(setup.constants)
        self._default_dtype = torch.get_default_dtype()  # the model's file may have set it

    @property
    def files_read(self) -> list[str]:
        modules = map(sys.modules.get, defining_modules(self.subject.model))
        defining = filter(None, (getattr(each, "__file__", None) for each in modules))
        return [*self._workspace.files, *map(str, self.subject.files), *defining]

    def is_exported(self, location: Location) -> bool:
        return False

    def signature(self, interface: Interface) -> Signature:
        inputs = {each.name: each for each in declared_inputs(self.subject.model, self._constants)}
        inputs |= {
            name: input_declaration(*setting_nodes("--input", name, given), "an input", of_model=True)
            for name, given in self.subject.inputs.items()
            if name not in self._constants
        }
        dims = [dim_declaration(*setting_nodes("--dim", *each)) for each in self.subject.dims.items()]
        signature = Signature(list(inputs.values()), _Everything(), partial(_completed, inputs), dims=dims)
        names = [name for name in self._parameters.names if name not in self._constants]
        required = [name for name in names if name in self._parameters.required and self.subject.arguments is dict]
        return replace(signature, input_names=names, required_inputs=required)

    def link(self, interface: Interface, dims: Collection[str], ops: Mapping[str, Op]) -> list[Notice]:
        inputs = {each.name: each.key.location for each in interface.inputs}
        constants = {name: each.location for name, each in self.setup.constants.items()}
        for name in inputs.keys() & constants.keys():
            raise InputError(f"`{name}` is both an input and a constant", constants[name], "keep one of them")
        require_tree(inputs | constants)
        for each in interface.inputs:
            if (dtype := declared_dtype(each) or DType.F32) not in TORCH_DTYPES or (
                dtype.is_integer and dtype.bits < 8
            ):
                raise InputError(f"PyTorch computes with no tensors of {dtype}", inputs[each.name], "pack it in `u8`")
        parameters = self._parameters
        parameters.require_known(inputs, "input")
        parameters.require_known(constants, "argument")
        if self.subject.arguments is dict and (lacking := parameters.missing(inputs | constants)):
            hint = f"add `--input '{lacking}=[batch,8]'`; or, if it is no tensor, `--constant {lacking}=VALUE`"
            place = parameters.location or Location(interface.file)
            raise InputError(f"`{parameters.title}` needs `{lacking}`", place, hint)
        shapes = (each.shape for each in interface.outputs if each.shape)
        for term in (*interface.asserts, *shapes):
            _join_dotted_names(term, inputs)
        outputs = [term.value for term in _claimed(interface) if term.value.startswith("output")]
        resolve_claims(interface, Resolver({*_with_identifiers(inputs), *outputs, *dims}))
        return []

    def walk(self, call: Call) -> Outcome:
        def arguments(wrap: Callable[[Tensor], torch.Tensor]) -> dict[str, Any]:
            return self._arguments({name: wrap(tensor) for name, tensor in call.inputs.items()})

        changes: list[bool] = []
        try:
            with self._ready():
                outputs = call_on_symbols(
                    self.subject.model, arguments, call.ops, changes.append if call.prefix else None
                )
        except DeadPath:
            _refuse_exit()
            raise
        named = _with_identifiers({**call.inputs, **outputs})
        if _is_only_path(current().path_condition):
            wanted = {each.name: each.key.location for each in call.interface.outputs}
            wanted |= {each.value: each.location for each in _claimed(call.interface) if each.value not in call.dims}
            for name, place in wanted.items():
                if name not in named and "*" not in name:
                    hint = suggestion(name, outputs) or f"its outputs are {', '.join([*outputs][:20]) or 'no tensors'}"
                    raise InputError(f"the model has no output `{name}`", place, hint)
        return Outcome(outputs, named, changes_state=any(changes))

    def confirm(self, call: Call, trial: Trial) -> RealCall | None:
        with self._ready():
            return call_for_real(self.subject.model, self._arguments, call, trial, self._packages, self._constants)

    def reproducer(self, call: FailingCall) -> str:
        from shapez3.frontends.torch.script import call_script

        return call_script(self._target, self.subject, self.setup, call)

    def nested_arguments(self, inputs: Mapping[str, object]) -> Mapping[str, object]:
        if self.subject.arguments is not dict:
            hint = "leave out the cache, or name a module that takes it as tensors"
            raise InputError("some arguments of this model are objects, which have no `dynamic_shapes`", hint=hint)
        return self._parameters.by_name({**inputs, **self._constants})

    def _arguments(self, inputs: Mapping[str, torch.Tensor]) -> dict[str, Any]:
        return self._parameters.bound(self.subject.arguments({**inputs, **self._constants}))

    @contextmanager
    def _ready(self) -> Iterator[None]:
        """The model in its mode and its surroundings. Afterwards those and the constants are as they were."""
        model, training = self.subject.model, self.subject.training
        switches = training is not None and isinstance(model, torch.nn.Module)
        with users_code(self._packages), settings_kept(), self._workspace.entered():
            snapshot = Snapshot([self._constants, *[model] * switches])
            try:
                torch.set_default_dtype(self._default_dtype)
                if switches:
                    model.train(training)  # type: ignore[attr-defined]
                yield
            finally:
                snapshot.restore()


class _Everything:
    def __contains__(self, name: object) -> bool:
        return True


def _completed(defaults: Mapping[str, TensorDeclaration], given: TensorDeclaration) -> TensorDeclaration:
    """What an interface leaves out of an input comes from the model. One with a range of `values` holds integers."""
    default = defaults.get(given.name, given)
    if given.shape is None and default.shape is None:
        raise InputError(f"`{given.name}` has no shape", given.key.location, "give one, as in `[batch, 3]`, or `[]`")
    values = given.values or (None if given.value or given.dtype else default.values)
    dtype = given.dtype or default.dtype or (DType.I64 if values else None)
    return replace(given, shape=given.shape or default.shape, dtype=dtype, values=values)


def _claimed(interface: Interface) -> list[Term]:
    """The names that the outputs and the asserts use."""
    in_outputs = (name for output in interface.outputs for name in names_used_by(output))
    return [*in_outputs, *(name for term in interface.asserts for name in names_in(term))]


def _join_dotted_names(term: Term, inputs: Collection[str]) -> None:
    """Read `output.logits` as one name, and not as an attribute of `output`."""
    for part in term.parts:
        _join_dotted_names(part, inputs)
    if term.kind == "attribute" and term.parts[0].kind == "name" and term.value not in ATTRIBUTES:
        name = f"{term.parts[0].value}.{term.value}"
        if name.startswith("output") or any(f"{each}.".startswith(f"{name}.") for each in inputs):
            term.kind, term.value, term.parts = "name", name, ()


def _with_identifiers(named: Mapping[str, Any]) -> dict[str, Any]:
    """An expression cannot say `output.0`, so it says `output_0`."""
    return {**{name.replace(".", "_"): each for name, each in named.items()}, **named}


def _is_only_path(condition: Truth) -> bool:
    return condition is True and not current().graph.is_replay


def _refuse_exit() -> None:
    """A model that exits at some sizes fails there. One that always does cannot be checked."""
    for last in current().path.obligations[-1:]:
        if last.code == "raises" and last.arguments[:1] == ("SystemExit",) and _is_only_path(last.path_condition):
            raise InputError("calling the model exits the program", last.node.location)
