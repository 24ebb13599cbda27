"""A script that builds a model and makes a failing call of it."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from keyword import iskeyword
from pathlib import Path
from typing import Any

import torch

from shapez3.contract.scripts import FailingCall, Feed, claim_check, literal
from shapez3.contract.setup import Setup
from shapez3.frontends.torch.arguments import POSITIONAL, Parameters
from shapez3.frontends.torch.importing import root_of_package
from shapez3.frontends.torch.naming import Target
from shapez3.frontends.torch.subject import Subject
from shapez3.frontends.torch.tensors import TORCH_DTYPES
from shapez3.trace.diagnostics import InputError

_NAME_IT = "name it as `net.py:Net`, with plain data for its arguments"


@dataclass(frozen=True, slots=True)
class _Code:
    text: str


def call_script(target: Target | None, subject: Subject, setup: Setup, call: FailingCall) -> str:
    if subject.arguments is not dict:
        raise InputError("the arguments of this model are put together by shapez3, so no script can do without it")
    constants = {name: each.value for name, each in setup.constants.items()}
    tensors = {each.name: _Code(_tensor(each, call.needs_data)) for each in call.feeds}
    try:
        imports, building = _building(target, subject, setup)
        run = [f"output = model({_arguments(Parameters(subject.model).bound(tensors | constants))})"]
    except TypeError as error:
        raise InputError(str(error), hint=_NAME_IT) from None
    if claim := call.claim:
        dtype = claim.dtype and str(TORCH_DTYPES[claim.dtype])
        parts = claim.name.replace("output_", "output.").split(".")[1:]
        steps = "".join(f"[{each}]" if each.isdecimal() else f"[{literal(each)}]" for each in parts)
        run += claim_check(claim, f"output{steps}", dtype)
    if call.needs_data:
        run = [
            "for mean, spread in [(0, 1), (0, 0), (1, 0), (-1, 0), (0, 1e4), (1e4, 0), (-1e4, 0)]:  # data decides",
            *(f"    {line}" for line in "\n".join(run).split("\n")),
        ]
    return "\n".join([*imports, "", "torch.manual_seed(0)", *building, *run])


def _building(target: Target | None, subject: Subject, setup: Setup) -> tuple[list[str], list[str]]:
    """The lines that import the model, and those that make it as it was checked."""
    model, is_module = subject.model, isinstance(subject.model, torch.nn.Module)
    training = getattr(model, "training", False) if subject.training is None else subject.training
    mode = [f"model.train({training})"] * is_module
    if target is None:
        name = literal(getattr(model, "__qualname__", type(model).__qualname__))
        return ["import torch"], [f"model = ...  # it was given in memory: put the same {name} here", *mode]
    if target.source == "hf":
        return ["import torch", "import transformers"], [*_from_configuration(target, model, setup), *mode]
    imports, thing = _importing(target)
    if subject.builder is not None:
        thing += f"({_arguments(Parameters(subject.builder).bound({n: each.value for n, each in setup.args.items()}))})"
    return imports, [f"model = {thing}", *mode]


def _from_configuration(target: Target, model: Any, setup: Setup) -> list[str]:
    """Its weights are random, as those of the checked model were."""
    local = target.folder / os.path.expanduser(target.name)
    name = literal(str(local) if local.exists() else target.name)
    lines = [f"settings, _ = transformers.PretrainedConfig.get_config_dict({name})"]
    for path, given in setup.args.items():
        keys = model.config.attribute_map.get(path, path).split(".")
        lines.append(f"settings{''.join(f'[{literal(key)}]' for key in keys)} = {literal(given.value)}")
    config = f"transformers.{type(model.config).__name__}.from_dict(settings)"
    return [*lines, f"model = transformers.{type(model).__name__}._from_config({config})"]


def _importing(target: Target) -> tuple[list[str], str]:
    file, folders, module = target.file, [target.folder], target.source
    if file is not None:
        root = root_of_package(file)
        parts = Path(os.path.abspath(file)).relative_to(root).with_suffix("").parts
        folders = [file.parent] if len(parts) == 1 else [root if file.is_absolute() else Path(os.path.relpath(root))]
        folders += [file.parent] * (len(parts) > 1)
        module = ".".join(parts).removesuffix(".__init__")
    loading = f"module = importlib.import_module({literal(module)})"
    if file is not None and ("." in file.stem or module in (*sys.stdlib_module_names, "torch")):
        loading = f"module = importlib.machinery.SourceFileLoader('model', {literal(str(file))}).load_module()"
    lines = [
        "import importlib.machinery" if "Loader" in loading else "import importlib",
        "import sys",
        "",
        "import torch",
        "",
    ]
    thing = "module"
    for part in target.name.split("."):
        thing = f"{thing}.{part}" if _is_name(part) else f"getattr({thing}, {literal(part)})"
    return [*lines, f"sys.path[:0] = {literal(list(map(str, folders)))}", loading], thing


def _is_name(text: str) -> bool:
    return text.isidentifier() and text.isascii() and not iskeyword(text)


def _arguments(bound: Mapping[str, Any]) -> str:
    parts = [_written(each) for each in bound.get(POSITIONAL, ())]
    for name, value in bound.items():
        if name != POSITIONAL:
            parts.append(f"{name}={_written(value)}" if _is_name(name) else f"**{_written({name: value})}")
    return "\n" + "".join(f"    {each},\n" for each in parts) if len(", ".join(parts)) > 80 else ", ".join(parts)


def _written(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{literal(key)}: {_written(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_written, value))}]"
    return value.text if isinstance(value, _Code) else literal(value)


def _tensor(feed: Feed, varies: bool) -> str:
    shape, dtype = literal(feed.shape), TORCH_DTYPES[feed.dtype]
    if feed.elements and len(feed.elements) > 1:
        return f"torch.tensor({literal(list(feed.elements))}, dtype={dtype}).reshape({shape})"
    if feed.elements or (feed.dtype.is_discrete and not varies):
        return f"torch.full({shape}, {literal(feed.elements[0] if feed.elements else feed.low)}, dtype={dtype})"
    data = f"(torch.randn({shape}) * spread + mean)" if varies else f"torch.randn({shape})"
    data += f".clamp({feed.low}, {feed.high})" * feed.dtype.is_discrete
    return data if dtype is torch.float32 else f"{data}.to({dtype})"
