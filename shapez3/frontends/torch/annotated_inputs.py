"""The inputs that jaxtyping's annotations on `forward` declare."""

from __future__ import annotations

import inspect
import re
import typing
from collections.abc import Callable, Iterator, Mapping
from types import FunctionType
from typing import Any

import torch

from shapez3.contract.declarations import TensorDeclaration
from shapez3.frontends.torch.tensors import DTYPES
from shapez3.frontends.torch.type_hints import (
    Axis,
    allows_dtype,
    axes_of,
    filled,
    hints_of,
    is_array,
    options_of,
    uses_jaxtyping,
)
from shapez3.language.nodes import Source, Text
from shapez3.language.syntax import parse
from shapez3.trace.diagnostics import InputError, Location

_USUAL_DTYPES = (torch.float32, torch.int64, torch.bool, torch.complex64, torch.uint8)


def declared_inputs(model: Callable[..., Any], constants: Mapping[str, Any]) -> list[TensorDeclaration]:
    """An input has one rank, so `*batch` and `...` each stand for one axis. An argument in `constants` is no input."""
    function = inspect.unwrap(type(model).forward if isinstance(model, torch.nn.Module) else model)
    if not uses_jaxtyping() or not isinstance(function, FunctionType):
        return []
    parameters = inspect.signature(function).parameters
    named = {
        name: each for name, each in parameters.items() if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    }
    arguments = {name: each.default for name, each in named.items() if each.default is not each.empty}
    arguments |= {**constants, **dict.fromkeys(list(named)[: isinstance(model, torch.nn.Module)], model)}
    return [
        _declaration(name, array, arguments, hint.location)
        for parameter, hint in hints_of(function).items()
        if parameter in named and parameter not in constants
        for name, array in _arrays_in(parameter, hint.annotation)
    ]


def _arrays_in(name: str, annotation: Any) -> Iterator[tuple[str, Any]]:
    """Of a union, the first member that declares any. A tuple declares its items only if all of them are tensors."""
    for option in options_of(annotation):
        items = typing.get_args(option) if typing.get_origin(option) is tuple else ()
        parts = [list(_arrays_in(f"{name}.{n}", each)) for n, each in enumerate(items)]
        if is_array(option) or (parts and all(parts)):
            yield from [each for part in parts for each in part] or [(name, option)]
            return


def _declaration(name: str, array: Any, arguments: Mapping[str, Any], place: Location) -> TensorDeclaration:
    sizes = [_size(axis, f"{name.replace('.', '_')}_{n}", arguments, place) for n, axis in enumerate(axes_of(array))]
    dtype = next((each for each in (*_USUAL_DTYPES, *DTYPES) if allows_dtype(array, each)), torch.float32)
    # The shape is not in the file as it is parsed, so it gets a line of its own, at the number of the annotation's.
    shape = f"[{', '.join(sizes)}]"
    source, line = Source(place.file, [*[""] * (place.line - 1), f"{name}: {shape}"]), place.line - 1
    return TensorDeclaration(
        name, Text(source, line, 0, name), parse(Text(source, line, len(name) + 2, shape)), DTYPES[dtype]
    )


def _size(axis: Axis, fresh: str, arguments: Mapping[str, Any], place: Location) -> str:
    try:
        return re.sub(r"\s+", "", filled(axis.text, arguments)) or fresh
    except Exception as error:
        message = f"the axis `{axis.text}` cannot be worked out: {type(error).__name__}: {error}"
        raise InputError(message, place, "give the argument that it names with --constant") from None
