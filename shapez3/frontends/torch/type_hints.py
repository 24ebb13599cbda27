"""Reads jaxtyping's annotations. jaxtyping is never imported here: a model that has such annotations has done so."""

from __future__ import annotations

import ast
import inspect
import linecache
import re
import sys
import types
import typing
from collections.abc import Mapping
from types import CodeType, FunctionType
from typing import Any, NamedTuple

import torch

from shapez3.frontends.torch.frames import location_at, syntax_of
from shapez3.trace.diagnostics import Location


class Axis(NamedTuple):
    """One word of a shape such as `*batch #heads seq+1 _`."""

    text: str  # a name, a number or an expression; empty if anything will do
    is_variadic: bool
    broadcasts: bool


class Hint(NamedTuple):
    """The annotation of a parameter, or under the name `return` that of the result."""

    annotation: Any  # `Unresolved` if it is text that cannot be evaluated
    location: Location


class Unresolved(NamedTuple):
    reason: str


def uses_jaxtyping() -> bool:
    return "jaxtyping" in sys.modules


def is_array(annotation: Any) -> bool:
    """Whether it is an annotation such as `Float[Tensor, "batch"]`, of a kind that a tensor can be."""
    if not (isinstance(annotation, type) and issubclass(annotation, sys.modules["jaxtyping"].AbstractArray)):
        return False
    kind: Any = getattr(annotation, "array_type", None)
    return kind is Any or (isinstance(kind, type) and issubclass(kind, torch.Tensor))


def has_array(annotation: Any) -> bool:
    return is_array(annotation) or any(map(has_array, typing.get_args(annotation)))


def options_of(annotation: Any) -> list[Any]:
    """The members of a union; or else the annotation alone."""
    origin, parts = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is typing.Annotated:
        return options_of(parts[0])
    return [each for part in parts for each in options_of(part)] if origin in _UNIONS else [annotation]


_UNIONS = (typing.Union, types.UnionType)


def axes_of(array: Any) -> list[Axis]:
    axes = []
    for word in array.dim_str.split():
        marks, text = re.fullmatch(r"((?:[#*_?]|[^=]*=(?=[^=]*$)(?<![=<>!]=))*)(.*)", word).groups()  # type: ignore[union-attr]
        marks = re.sub(r"[^#*_?][^=]*=", "", marks)  # `rows=4` is 4, with a name for the reader
        is_any = word == "..." or "_" in marks or "?" in marks
        axes.append(Axis("" if is_any else text, word == "..." or "*" in marks, "#" in marks))
    return axes


def allows_dtype(array: Any, dtype: torch.dtype) -> bool:
    name, allowed = str(dtype).removeprefix("torch."), array.dtypes
    return not isinstance(allowed, (tuple, list)) or any(
        each == name if isinstance(each, str) else each.match(name) for each in allowed
    )


def filled(text: str, arguments: Mapping[str, Any]) -> str:
    """An axis with each `{expression}` of the function's arguments worked out, as jaxtyping does it."""
    return str(eval(f"f{text!r}", dict(arguments))) if "{" in text else text


def hints_of(function: FunctionType) -> dict[str, Hint]:
    """The annotations that speak of tensors, in the order of the parameters."""
    if hasattr(function, "__wrapped__"):  # a decorator's wrapper, with copies of the annotations of another function
        return {}
    hints = {name: _resolved(each, function) for name, each in function.__annotations__.items()}
    hints = {name: each for name, each in hints.items() if isinstance(each, Unresolved) or has_array(each)}
    if not hints:
        return {}
    code, definition = function.__code__, definition_of(function.__code__)
    written = {each.arg: each.annotation for each in _parameters(definition)} if definition else {}
    written["return"] = definition.returns if definition else None
    order = [*inspect.signature(function, follow_wrapped=False).parameters, "return"]
    return {name: Hint(hints[name], _location_of(written.get(name), code)) for name in order if name in hints}


def _location_of(node: ast.expr | None, code: CodeType) -> Location:
    start = location_at(code, 0)
    if node is None:
        return start
    text = linecache.getline(code.co_filename, node.lineno).rstrip()
    ends = node.col_offset, node.end_col_offset if node.end_lineno == node.lineno else None
    first, last = (len(text.encode()[:n].decode(errors="ignore")) for n in ends)
    return Location(start.file, node.lineno, first + 1, last - first, text)


def _resolved(annotation: Any, function: FunctionType) -> Any:
    holder = types.SimpleNamespace(__annotations__={"it": annotation})
    try:
        return typing.get_type_hints(holder, function.__globals__, include_extras=True)["it"]
    except Exception as error:
        # Many names are imported only for type checkers. Those matter only if the text has the form of an array's.
        is_arrays = re.search(r"""\w\[[\w.| ]+,\s*f?\\?['"]""", str(annotation)) and "Literal[" not in str(annotation)
        return Unresolved(f"{type(error).__name__}: {error}") if is_arrays else None


def _parameters(definition: ast.FunctionDef) -> list[ast.arg]:
    return [each for each in ast.iter_child_nodes(definition.args) if isinstance(each, ast.arg)]


def definition_of(code: CodeType) -> ast.FunctionDef | None:
    """None if there is no source."""
    tree = syntax_of(code.co_filename)
    for node in ast.walk(tree) if tree else ():
        if isinstance(node, ast.FunctionDef) and node.name == code.co_name:
            first = min((each.lineno for each in node.decorator_list), default=node.lineno)
            if first <= code.co_firstlineno <= node.lineno:
                return node
    return None


def is_annotated(definition: ast.FunctionDef) -> bool:
    return definition.returns is not None or any(each.annotation for each in _parameters(definition))
