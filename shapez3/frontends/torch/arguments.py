"""From an interface's inputs and constants to the arguments of a call: `xs.0` is in a list, `batch.ids` in a dict."""

from __future__ import annotations

import inspect
import linecache
import re
from collections.abc import Callable, Collection, Mapping
from inspect import Parameter
from typing import Any

import torch

from shapez3.frontends.torch.frames import location_at
from shapez3.trace.diagnostics import InputError, Location, suggestion

POSITIONAL = "*"  # the key of the arguments that cannot be passed by name
_MOST_DECORATOR_LINES = 20
_ANYTHING = [Parameter("keywords", Parameter.VAR_KEYWORD)]


class Parameters:
    """Those of a function, a class, or a module's `forward`."""

    def __init__(self, function: Callable[..., Any]) -> None:
        function = function.forward if isinstance(function, torch.nn.Module) else function
        self.title = getattr(function, "__qualname__", type(function).__name__)
        try:
            self._all = list(inspect.signature(function).parameters.values())
        except (ValueError, TypeError):  # it is written in C
            self._all = _ANYTHING
        self.names = [each.name for each in self._all if each.kind is not Parameter.VAR_KEYWORD]
        self.required = [
            each.name
            for each in self._all
            if each.default is Parameter.empty and each.kind not in (Parameter.VAR_KEYWORD, Parameter.VAR_POSITIONAL)
        ]
        self._is_open = len(self.names) < len(self._all)
        written = inspect.getattr_static(function, "__init__") if inspect.isclass(function) else function
        self._code = getattr(inspect.unwrap(written), "__code__", None)

    @property
    def location(self) -> Location | None:
        """The line of its `def`."""
        if self._code is None:
            return None
        start, lines = location_at(self._code, 0), linecache.getlines(self._code.co_filename)
        for number, text in enumerate(lines[start.line - 1 : start.line + _MOST_DECORATOR_LINES], start.line):
            if name := re.match(r"\s*def (\w+)", text):
                return Location(start.file, number, name.start(1) + 1, len(name[1]), text.rstrip())
        return start

    def require_known(self, given: Mapping[str, Location], noun: str) -> None:
        for name, place in given.items():
            if root_of(name) not in self.names and not self._is_open:
                hint = suggestion(root_of(name), self.names) or f"it takes {', '.join(self.names) or 'nothing'}"
                also = filter(None, [self.location])
                raise InputError(f"`{self.title}` takes no {noun} `{root_of(name)}`", place, hint, also)

    def missing(self, given: Collection[str]) -> str | None:
        roots = set(map(root_of, given))
        return next((name for name in self.required if name not in roots), None)

    def bound(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """By name, but for what has to go under `POSITIONAL`."""
        named = nested(values)
        is_spread = any(each.kind is Parameter.VAR_POSITIONAL and each.name in named for each in self._all)
        leading: list[Any] = []
        for each in self._all:
            if each.kind is Parameter.POSITIONAL_ONLY or (is_spread and each.kind is Parameter.POSITIONAL_OR_KEYWORD):
                leading.append(named.pop(each.name, each.default))
            elif is_spread and each.kind is Parameter.VAR_POSITIONAL:
                rest = named.pop(each.name)
                leading += rest if isinstance(rest, list) else [rest]
        return {POSITIONAL: leading, **named} if leading else named

    def by_name(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """As a call would bind them, in the order of the parameters."""
        named = nested(values)
        bound = {each.name: named.pop(each.name) for each in self._all if each.name in named}
        for each in self._all:
            if each.kind is Parameter.VAR_POSITIONAL and each.name in bound:
                bound[each.name] = tuple(rest if isinstance(rest := bound[each.name], list) else [rest])
            elif each.kind is Parameter.VAR_KEYWORD and named:
                bound[each.name] = named
        return bound


def called(function: Callable[..., Any], arguments: Mapping[str, Any]) -> Any:
    return function(
        *arguments.get(POSITIONAL, ()), **{key: each for key, each in arguments.items() if key != POSITIONAL}
    )


def root_of(name: str) -> str:
    return name.partition(".")[0]


def nested(values: Mapping[str, Any]) -> dict[str, Any]:
    groups: dict[str, dict[str, Any]] = {}
    for name, value in values.items():
        root, _, rest = name.partition(".")
        groups.setdefault(root, {})[rest] = value
    return {root: parts[""] if "" in parts else _container(nested(parts)) for root, parts in groups.items()}


def _container(parts: dict[str, Any]) -> Any:
    return [parts[key] for key in sorted(parts, key=int)] if all(map(str.isdecimal, parts)) else parts


def require_tree(given: Mapping[str, Location]) -> None:
    """The names must make lists without gaps, and none may be both a value and a container."""
    wholes = {name[:at] for name in given for at, letter in enumerate(name) if letter == "."}
    for name, place in given.items():
        parts = name.split(".")
        if not all(parts):
            raise InputError(f"`{name}` is not the name of an argument", place, "write `x`, `xs.0` or `batch.ids`")
        if name in wholes:
            raise InputError(f"`{name}` is given both whole and in parts", place, "keep one of them")
        for depth, part in enumerate(parts[1:], 1):
            before = ".".join([*parts[:depth], str(int(part) - 1)]) if part.isdecimal() and int(part) else None
            if before and before not in given and before not in wholes:
                raise InputError(f"there is `{name}`, but no `{before}`", place, "number a list's items from 0")
