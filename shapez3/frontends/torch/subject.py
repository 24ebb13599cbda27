"""From what the user named or passed to something that can be called on tensors."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch

from shapez3.contract.setup import Setup, values_of
from shapez3.frontends.torch.annotated_inputs import declared_inputs
from shapez3.frontends.torch.arguments import Parameters, called, root_of
from shapez3.frontends.torch.building import built
from shapez3.frontends.torch.running import bad_input
from shapez3.trace.diagnostics import InputError, Location


@dataclass(frozen=True, slots=True)
class Subject:
    """A module or a function of tensors, with what its loader knows of how to call it."""

    model: Callable[..., Any]
    training: bool | None = None  # the mode to call it in; None for the one that it is in
    # Defaults, in plain data as the API takes them. The interface's own declarations replace them, by name.
    inputs: Mapping[str, object] = field(default_factory=dict)
    dims: Mapping[str, object] = field(default_factory=dict)
    # From the inputs and constants, by name, to all the arguments. It runs on symbolic tensors and on real ones.
    arguments: Callable[[dict[str, Any]], dict[str, Any]] = dict
    builder: Callable[..., Any] | None = None  # what was called to make it
    files: Sequence[Path] = ()  # that it was built from, besides Python's


def subject_of(thing: Any, setup: Setup, inputs: Collection[str], place: Location, *, is_named: bool) -> Subject:
    """`thing` is a module, what builds one, or a function of tensors. A module that was passed keeps its mode."""
    training = bool(setup.training.value) if setup.training else None
    if not callable(thing):
        hint = "name a module, a class or function that builds one, or a function of tensors"
        raise InputError(f"this is a `{type(thing).__name__}`, and no model", place, hint)
    if not _is_builder(thing, setup, inputs):
        for each in setup.args.values():
            hint = "name its class; or, for an argument of the call, use `--constant` or `constants:`"
            raise InputError("there is nothing to build with this", each.location, hint)
        return Subject(_checked(thing, place), bool(training) if is_named else training)
    return Subject(_checked(_build(thing, setup, place, bool(training)), place), builder=thing)


def _checked(model: Any, place: Location) -> Any:
    if isinstance(model, torch.jit.ScriptModule):
        raise InputError("this model is TorchScript, and no Python", place, "name the module that it was made from")
    if isinstance(model, torch.nn.Module) and getattr(model.forward, "__func__", None) is torch.nn.Module.forward:
        raise InputError(f"`{type(model).__name__}` has no `forward`", place, "name a part of it, or a function")
    return model


def _is_builder(thing: Any, setup: Setup, inputs: Collection[str]) -> bool:
    if isinstance(thing, (type, torch.nn.Module)):
        return isinstance(thing, type)
    parameters = Parameters(thing)
    if setup.args and not parameters.missing(setup.args):
        return True
    if any(root_of(name) in parameters.names for name in inputs) or declared_inputs(thing, values_of(setup.constants)):
        return False
    hints = getattr(thing, "__annotations__", {})
    takes_tensors = any("Tensor" in str(hints.get(name)) for name in parameters.required)
    return not (takes_tensors or inspect.isbuiltin(thing))


def _build(builder: Any, setup: Setup, place: Location, training: bool) -> Any:
    parameters = Parameters(builder)
    parameters.require_known({name: each.location for name, each in setup.args.items()}, "argument")
    place = parameters.location or place
    if name := parameters.missing(setup.args):
        hint = f"give it with `--arg {name}=VALUE`, or under `args:`"
        hint += f"; or, if it is a tensor, with `--input {name}=[batch,8]`" * (not isinstance(builder, type))
        raise InputError(f"`{parameters.title}` needs the argument `{name}`", place, hint)

    def build() -> Any:
        torch.default_generator.manual_seed(0)
        model = called(builder, parameters.bound(values_of(setup.args)))
        if isinstance(model, torch.nn.Module):
            model.train(training)
        return model

    try:
        model = built(build)
    except (Exception, SystemExit) as error:
        raise bad_input(error, f"building `{parameters.title}`", packages_of(builder), place) from None
    if not callable(model):
        hint = "name a module, a class or function that builds one, or a function of tensors"
        raise InputError(f"`{parameters.title}` gives a `{type(model).__name__}`, and no model", place, hint)
    return model


def packages_of(model: Any) -> frozenset[str]:
    """The packages whose code is the model's own, even if they are installed."""
    return frozenset(name.partition(".")[0] for name in defining_modules(model)) - {"torch"}


def defining_modules(model: Any) -> set[str]:
    """The names of the Python modules that define a model and its parts."""
    parts = map(type, model.modules()) if isinstance(model, torch.nn.Module) else [model]
    return {getattr(each, "__module__", None) or "" for each in parts}
