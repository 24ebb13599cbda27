"""The table of ONNX rules.

A rule's positional parameters are the node's inputs, in order; one with a default is optional, and gets it where the
node leaves the input out. Inputs are tensors, unless the rule is registered with `any_values`. Its keyword-only
parameters are the attributes, as int, float, str, Tensor, Region or a list of one of those; one that is a Python
keyword or also an input's name takes a trailing underscore. It may also ask for:

    opset     the version of the op's domain that the model imports
    outputs   how many outputs the node has; trailing ones with no name count
    wanted    for each output, whether it has a name

It returns a value, or a sequence of them that may be longer than the node's outputs. A node with an attribute that its
rule neither takes nor `ignores` is never proved.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from importlib import import_module
from typing import Any, NamedTuple, TypeVar

from shapez3.symbolic import Size
from shapez3.trace.record import Moves

NEWEST_OPSET = 29
OLDEST_OPSET = 7
CONTEXT = ("opset", "outputs", "wanted")
_VARIADIC = 4  # the flag of a code object with `*args`

# A domain's rules are imported when a model first uses it.
_MODULES = {
    "": "standard",
    "ai.onnx.ml": "classical",
    "com.microsoft": "microsoft",
    "com.microsoft.nchwc": "microsoft.layouts",
}
_KINDS = {
    "int": "INT", "Size": "INT", "float": "FLOAT", "str": "STRING",
    "Tensor": "TENSOR", "Region": "GRAPH", "Proto": "TYPE_PROTO",
    **dict.fromkeys(("Sequence[int]", "list[int]", "Sequence[Size]", "Ints", "Integers"), "INTS"),
    **dict.fromkeys(("Sequence[float]", "list[float]", "Floats"), "FLOATS"),
    **dict.fromkeys(("Sequence[str]", "list[str]", "Words"), "STRINGS"),
}  # fmt: skip


class Signature(NamedTuple):
    least: int  # inputs
    most: int | None
    defaults: tuple[Any, ...]  # of the inputs after the first `least`
    attributes: dict[str, str]  # the parameter for each
    required: frozenset[str]
    context: tuple[str, ...]
    kinds: dict[str, str]  # the type of each attribute, by ONNX's name for it
    takes_gaps: bool  # whether the inputs that go to `*others` may be left out


@dataclass(frozen=True)
class Rule:
    function: Callable[..., Any]
    ignores: frozenset[str]
    flops: Callable[..., Size] | None  # of the first output, then the rule's inputs by position and its attributes
    moves: Moves
    any_values: bool
    reads: int | None

    @cached_property
    def signature(self) -> Signature:
        code, defaults = self.function.__code__, self.function.__defaults__ or ()
        keywords = code.co_varnames[code.co_argcount : code.co_argcount + code.co_kwonlyargcount]
        attributes = {name.removesuffix("_"): name for name in keywords if name not in CONTEXT}
        annotations = self.function.__annotations__
        others = code.co_varnames[code.co_argcount + code.co_kwonlyargcount] if code.co_flags & _VARIADIC else None
        return Signature(
            code.co_argcount - len(defaults),
            None if others else code.co_argcount,
            defaults,
            attributes,
            frozenset(attributes.values()) - set(self.function.__kwdefaults__ or ()),
            tuple(name for name in keywords if name in CONTEXT),
            {key: _KINDS[annotations[name].removesuffix(" | None")] for key, name in attributes.items()},
            others is not None and "None" in annotations.get(others, ""),
        )


Function = TypeVar("Function", bound=Callable[..., Any])
_RULES: dict[tuple[str, str], dict[int, Rule]] = {}


def rule(
    *op_types: str,
    domain: str = "",
    since: int = 1,
    ignores: str = "",
    flops: Callable[..., Size] | None = None,
    moves: Moves = "all",
    any_values: bool = False,
    reads: int | None = None,
) -> Callable[[Function], Function]:
    """Register a rule for these ops, from opset `since` until a later rule's.

    `ignores` lists, with spaces between, the attributes that bear on no shape, dtype, tracked value or validity.
    `reads` is for an op whose results are computed from the elements of only so many leading inputs.
    """

    def register(function: Function) -> Function:
        entry = Rule(function, frozenset(ignores.split()), flops, moves, any_values, reads)
        for op_type in op_types:
            _RULES.setdefault((domain, op_type), {})[since] = entry
        return function

    return register


def free(result: object, /, *inputs: object, **attributes: object) -> Size:
    """The FLOPs of an op that only moves data."""
    return 0


def per_output(count: int = 1) -> Callable[..., Size]:
    return lambda result, /, *inputs, **attributes: count * result.numel


def per_input(count: int = 1) -> Callable[..., Size]:
    return lambda result, x, /, *inputs, **attributes: count * x.numel


@cache
def find_rule(domain: str, op_type: str, opset: int) -> Rule | None:
    if domain in _MODULES:
        import_module(f"shapez3.dialects.onnx.{_MODULES[domain]}")
    versions = _RULES.get((domain, op_type), {})
    since = max((version for version in versions if version <= opset), default=None)
    return None if since is None else versions[since]
