"""Building a model without its weights: large parameters are on the meta device, and all else is real."""

from __future__ import annotations

import math
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import torch
from torch.nn.modules.module import register_module_parameter_registration_hook
from torch.nn.parameter import is_lazy

from shapez3.frontends.torch.internals import DispatchMode, Operator

SMALL = 2**14  # elements: a parameter of no more is kept as it is, so a constructor may read it
_LARGE_DRAW = 2**20  # elements: so many random numbers are taken to be for a parameter
_AFFORDABLE = 2**26  # elements in all the parameters of a model that is built again, to fill its float buffers
_aten = torch.ops.aten
_DRAWS = (_aten.rand.default, _aten.randn.default)


def built(build: Callable[[], Any]) -> Any:
    """If the constructor turns out to need the data of a large parameter, it runs again with nothing left out."""
    sparing = _Sparing()
    hook = register_module_parameter_registration_hook(sparing.hollow)
    try:
        with sparing:
            model = build()
        if not sparing.has_spared or _is_whole(model):
            return model
    except Exception as error:
        may_be_ours = sparing.elements <= _AFFORDABLE or re.search("meta|tensor type", str(error), re.IGNORECASE)
        if not (sparing.has_spared and may_be_ours):
            raise
    finally:
        hook.remove()
    return build()


class _Sparing(DispatchMode):  # type: ignore[no-untyped-call]
    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.elements, self._thread = 0, threading.get_ident()

    @property
    def has_spared(self) -> bool:
        return self.elements > 0

    def hollow(self, module: torch.nn.Module, name: str, parameter: torch.nn.Parameter) -> None:
        """The object stays the same, so parameters that are tied stay so."""
        is_plain = type(parameter) is torch.nn.Parameter and parameter.layout is torch.strided
        if threading.get_ident() != self._thread or not is_plain or not parameter.is_floating_point():
            return
        if parameter.numel() > SMALL and not parameter.is_meta:
            empty = torch.empty_strided(parameter.shape, parameter.stride(), dtype=parameter.dtype, device="meta")
            twin = torch.nn.Parameter(empty, parameter.requires_grad)
            vars(twin).update(vars(parameter))
            with suppress(RuntimeError):  # something else holds it, such as a view
                torch.utils.swap_tensors(parameter, twin)  # type: ignore[no-untyped-call]
                self.elements += parameter.numel()

    def __torch_dispatch__(self, op: Operator, types: Any, arguments: Any = (), keywords: Any = None) -> Any:
        keywords = keywords or {}
        first = arguments[0] if arguments else None
        if op in _DRAWS and (count := math.prod(arguments[0])) > _LARGE_DRAW:
            self.elements += count
            return torch.empty(arguments[0], dtype=keywords.get("dtype"), device="meta")
        if isinstance(first, torch.Tensor) and first.is_meta:
            if op.overloadpacket.__name__.endswith("_") and torch.Tag.inplace_view not in op.tags:
                return first
            if op is _aten._to_copy.default:
                keywords = {**keywords, "device": first.device}
        return op(*arguments, **keywords)


def _is_whole(model: Any) -> bool:
    """Whether no buffer or other attribute has lost data that it would hold."""
    if not isinstance(model, torch.nn.Module):
        return False
    lost = [each for each in _held(model) if each.is_meta and not (each.requires_grad or _is_parameter(each))]
    if not lost:
        return True
    weights = sum(each.numel() for each in model.parameters() if not is_lazy(each))
    return weights > _AFFORDABLE and all(each.is_floating_point() for each in lost)


def _is_parameter(tensor: torch.Tensor) -> bool:
    return isinstance(tensor, torch.nn.Parameter)


def _held(model: torch.nn.Module) -> Iterator[torch.Tensor]:
    for module in model.modules():
        for value in vars(module).values():
            items = value.values() if type(value) is dict else value if type(value) in (list, tuple) else (value,)
            yield from (each for each in items if isinstance(each, torch.Tensor))
