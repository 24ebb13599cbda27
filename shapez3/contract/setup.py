"""How a model that is Python is built and called: its `args`, its `constants` and its mode."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from shapez3.contract.overrides import Overrides, Setting, option_text
from shapez3.language.nodes import Items, Node, Table, entries_of, is_empty
from shapez3.language.reader import read_tree
from shapez3.trace.diagnostics import InputError, Location

SETUP_SECTIONS = ("args", "constants", "training")
_WORDS = {"true": True, "True": True, "false": False, "False": False, "null": None, "None": None, "~": None, "": None}
_INTEGER = re.compile(r"-?(0|[1-9][0-9]{0,99})")
_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]+)?")


class Given(NamedTuple):
    value: object
    location: Location


class Setup(NamedTuple):
    args: Mapping[str, Given] = {}  # for what builds the model
    constants: Mapping[str, Given] = {}  # the arguments of its call that are no tensors
    training: Given | None = None

    def overridden(self, overrides: Overrides) -> Setup:
        mode = overrides.training
        return Setup(
            {**self.args, **_flagged("--arg", overrides.args)},
            {**self.constants, **_flagged("--constant", overrides.constants)},
            self.training if mode is None else Given(mode, Location("--training")),
        )

    def refuse(self) -> None:
        """For a model that is not Python."""
        for each in (*self.args.values(), *self.constants.values(), *filter(None, [self.training])):
            raise InputError("this is for a PyTorch model", each.location, "remove it, or name one as `net.py:Net`")


def values_of(given: Mapping[str, Given]) -> dict[str, object]:
    return {name: each.value for name, each in given.items()}


def read_setup(sections: Mapping[str, Node]) -> Setup:
    args, constants = (
        {key.text: Given(typed(node), key.location) for key, node in entries_of(sections.get(name), f"`{name}`")}
        for name in ("args", "constants")
    )
    mode = sections.get("training")
    if mode is None or is_empty(mode):
        return Setup(args, constants)
    if not isinstance(typed(mode), bool):
        raise InputError("`training` is `true` or `false`", mode.location)
    return Setup(args, constants, Given(typed(mode), mode.location))


def typed(node: Node) -> object:
    """Plain data, typed as in JSON. Other words are text."""
    if isinstance(node, Table):
        return {key.text: typed(value) for key, value in node.entries}
    if isinstance(node, Items):
        return list(map(typed, node.items))
    return node.text if node.quoted else _scalar(node.text)


def typed_text(flag: str, text: str) -> object:
    """The value of a flag."""
    node = read_tree(text.encode(errors="replace"), flag) if text.startswith(("[", "{", '"', "'")) else None
    return typed(node) if node else text and _scalar(text)


def _scalar(text: str) -> object:
    if _NUMBER.fullmatch(text):
        return int(text) if _INTEGER.fullmatch(text) else float(text)
    return _WORDS.get(text, text)


def _flagged(flag: str, settings: Sequence[Setting]) -> dict[str, Given]:
    return {name.strip(): Given(value, option_text(flag, name).location) for name, value in settings}
