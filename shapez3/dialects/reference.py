"""The reference entry of each op, read from its rule."""

from __future__ import annotations

import inspect
import sys
from dataclasses import dataclass

from shapez3.dialects.registry import REQUIRED, Op, Parameter, all_ops, signature

_TITLES = {"rules": "StableHLO", "along_axis": "Along an axis"}

# What a spec may give for each kind of parameter.
KIND_WORDS = {
    "Tensor": "a tensor",
    "Tensors": "a list of tensors",
    "Operand": "a tensor or a number",
    "Scalar": "a number",
    "Scalars": "a number, or a list of them",
    "Size": "an integer expression",
    "Sizes": "an integer expression, or a list of them",
    "int": "an integer",
    "Ints": "an integer, or a list of them",
    "bool": "True or False",
    "str": "a word or a string",
    "DType": "a dtype",
    "Pair": "two lists of integers",
    "Padding": "an integer expression, a list of them, or a word",
    "Split": "an integer expression, or a list of them",
    "object": "as the rule describes",
}


@dataclass(frozen=True, slots=True)
class Argument:
    name: str
    takes: str
    required: bool


@dataclass(frozen=True, slots=True)
class Family:
    title: str
    summary: str


@dataclass(frozen=True, slots=True)
class Entry:
    name: str
    alias_of: str | None
    aliases: tuple[str, ...]  # its other names
    family: Family
    signature: str
    rule: str
    arguments: tuple[Argument, ...]


def entries() -> list[Entry]:
    """One for each name of each built-in op, by family and then by name."""
    found = [_entry(name, op) for name, op in all_ops().items() if not op.trusted]
    return sorted(found, key=lambda entry: (entry.family.title.lower(), entry.name))


def _entry(name: str, op: Op) -> Entry:
    module = sys.modules[op.rule.__module__]
    stem = module.__name__.rpartition(".")[2]
    return Entry(
        name,
        None if name == op.name else op.name,
        tuple(other for other, each in all_ops().items() if each is op and other != name),
        Family(_TITLES.get(stem, stem.replace("_", " ").capitalize()), _paragraph(module)),
        signature(name, op.parameters),
        _paragraph(op.rule),
        tuple(map(_argument, op.parameters)),
    )


def _argument(parameter: Parameter) -> Argument:
    takes = KIND_WORDS[parameter.kind] + (", any number of times" if parameter.variadic else "")
    return Argument(parameter.name, takes, parameter.default is REQUIRED and not parameter.variadic)


def _paragraph(documented: object) -> str:
    return " ".join((inspect.getdoc(documented) or "").split())
