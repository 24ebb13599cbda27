"""From a configuration to the model that it names, with no weights and none but the library's own code."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from pathlib import Path
from typing import Any

import torch
import transformers
from huggingface_hub import constants

from shapez3.contract.setup import Given, Setup
from shapez3.frontends.torch.building import built
from shapez3.frontends.torch.hub.configuration import read_settings
from shapez3.frontends.torch.internals import DispatchMode, Operator
from shapez3.frontends.torch.running import described
from shapez3.trace.diagnostics import InputError, Location, suggestion

_LIBRARY = f"transformers {transformers.__version__}"
_OWN_RISK = "if you trust that code, download it and name the model in Python, as `model.py:build`"
_ATTENTION, _OWN_ATTENTION = "attn_implementation", ("eager", "sdpa")
_GRADIENTS = "requires_grad"  # the one argument that is no setting of the configuration
_ALLOCATIONS = (torch.ops.aten.empty.memory_format, torch.ops.aten.zeros.default)
_HUGE = 2**27  # elements


def built_model(file: Path, setup: Setup, place: Location) -> Any:
    """The `args` replace settings of the file."""
    settings = read_settings(file)
    if "torch_dtype" in settings:  # its former name
        settings.setdefault("dtype", settings.pop("torch_dtype"))
    kind = _configuration_class(settings, place)
    args = dict(setup.args)
    has_gradients = args.pop(_GRADIENTS, Given(True, place))
    if not isinstance(has_gradients.value, bool):
        raise InputError(f"`{_GRADIENTS}` is `true` or `false`", has_gradients.location)
    try:
        _replace(settings, kind, args)
        config = kind.from_dict(settings)
        with _offline():
            architecture = _model_class(config, place)

        def build() -> Any:
            torch.default_generator.manual_seed(0)
            with _offline(), _Unallocated():  # type: ignore[no-untyped-call]
                model = architecture._from_config(deepcopy(config))
            model.train(bool(setup.training and setup.training.value))
            return model if has_gradients.value else model.requires_grad_(False)

        return built(build)
    except InputError:
        raise
    except ImportError as error:
        reason = " ".join(str(error).split())[:300]
        raise InputError(f"this model needs a package that is not installed: {reason}", place) from None
    except Exception as error:
        reason = described(error) + (f" {described(error.__cause__)}" if error.__cause__ else "")
        raise InputError(f"{_LIBRARY} cannot build this configuration: {reason}", place) from None


def _configuration_class(settings: Mapping[str, Any], place: Location) -> Any:
    name = settings.get("model_type") or ("timm_wrapper" if "pretrained_cfg" in settings else None)
    if isinstance(name, str) and name in transformers.CONFIG_MAPPING:
        return transformers.CONFIG_MAPPING[name]
    if settings.get("auto_map"):
        raise _needs_remote_code(place)
    if name is None:
        raise InputError("the configuration has no `model_type`, so it is no model of transformers", place)
    hint = suggestion(str(name), transformers.CONFIG_MAPPING.keys()) or "a later release of transformers may have it"
    raise InputError(f"{_LIBRARY} has no model of the type `{name}`", place, hint)


def _needs_remote_code(place: Location) -> InputError:
    return InputError("this model needs remote code from its repository, which shapez3 never runs", place, _OWN_RISK)


def _replace(settings: dict[str, Any], kind: Any, args: Mapping[str, Given]) -> None:
    """A dotted name reaches into a nested configuration."""
    for name, (value, place) in args.items():
        *path, key = name.split(".")
        table, known = settings, {*settings, *kind.__dataclass_fields__, *kind.attribute_map, _ATTENTION}
        for part in path:
            if not isinstance(table := table.get(part), dict):  # type: ignore[assignment]
                raise InputError(f"the configuration has no part `{part}`", place, suggestion(part, known))
            known = {*table, _ATTENTION}
        if key not in known:
            raise InputError(f"the configuration has no setting `{key}`", place, suggestion(key, known))
        if key == _ATTENTION and value not in _OWN_ATTENTION:
            raise InputError(f"`{value}` is not among PyTorch's own kernels", place, "choose `sdpa` or `eager`")
        table[key if path else kind.attribute_map.get(key, key)] = value


def _model_class(config: Any, place: Location) -> Any:
    """With none named, it is the bare model of its type."""
    names = config.architectures
    name = names[0] if names and isinstance(names, list) else names
    if not name and type(config) in transformers.MODEL_MAPPING:
        found = transformers.MODEL_MAPPING[type(config)]
        return found[0] if isinstance(found, tuple) else found
    found = getattr(transformers, str(name), None)
    if isinstance(found, type) and (issubclass(found, transformers.PreTrainedModel)):
        return found
    if getattr(config, "auto_map", None):
        raise _needs_remote_code(place)
    message = f"{_LIBRARY} has no model class `{name}`" if name else "the configuration names no class"
    raise InputError(message, place, "name one with `--arg architectures=[CLASS]`")


@contextmanager
def _offline() -> Iterator[None]:
    """So that no import or constructor can fetch a kernel, the weights of a backbone, or anything else."""
    before, constants.HF_HUB_OFFLINE = constants.HF_HUB_OFFLINE, True
    try:
        yield
    finally:
        constants.HF_HUB_OFFLINE = before


class _Unallocated(DispatchMode):  # type: ignore[no-untyped-call]
    """One layer's experts may be larger than the memory, even for the moment until they become a parameter."""

    def __torch_dispatch__(self, op: Operator, types: Any, arguments: Any = (), keywords: Any = None) -> Any:
        if op in _ALLOCATIONS and math.prod(arguments[0]) > _HUGE:
            keywords = {**(keywords or {}), "device": torch.device("meta")}
        return op(*arguments, **keywords or {})
