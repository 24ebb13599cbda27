"""The inputs that an ONNX file declares, as the declarations that a contract would give them."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence

from shapez3.contract.declarations import TensorDeclaration
from shapez3.contract.names import identifier
from shapez3.dialects.onnx.proto import Declared, DeclaredSize
from shapez3.language.nodes import Source, Text
from shapez3.language.syntax import Term, names_in, parse
from shapez3.trace.diagnostics import InputError, Location

# What exporters write for a size that they have no name for.
_NO_NAMES = ("", "?", "-1", "*", "_", "None", "none", "null", "unknown")
_MULTIPLE = re.compile(r"\d+ ?\* ?\w+( ?[+-] ?\d+)?")  # PyTorch's derived dims, whose root may stand nowhere alone


class Binary(Source):
    """A file that has no lines to point at."""

    def locate(self, line: int, column: int, width: int | None = None) -> Location:
        return Location(self.file)


class FileInputs:
    """`declared` are the dims that a contract declares, which the file's names may be expressions over."""

    def __init__(self, inputs: Sequence[Declared], file: str, declared: Collection[str] = ()) -> None:
        self._source = Binary(file, [])
        written = [size.strip() for each in inputs for size in each.shape or () if isinstance(size, str)]
        self._known = {*declared, *(name for name in written if name not in _NO_NAMES and identifier(name) == name)}
        self._taken = self._known - (set(declared) - set(written))
        self._renamed: dict[str, str] = {}
        self.shapes = {
            each.name: [self._size(size, each.name, axis) for axis, size in enumerate(each.shape)]
            for each in inputs
            if each.shape is not None and each.dtype is not None
        }
        self.names = {new: old for old, new in self._renamed.items()}

    def declarations(self) -> list[TensorDeclaration]:
        return [
            TensorDeclaration(name, self._text(name), parse(self._text(f"[{', '.join(sizes)}]")))
            for name, sizes in self.shapes.items()
        ]

    def _text(self, text: str) -> Text:
        return Text(self._source, 0, 0, text)

    def _size(self, size: DeclaredSize, input_name: str, axis: int) -> str:
        if isinstance(size, int):
            return str(size)
        name = (size or "").strip()
        if name in _NO_NAMES:
            return self._fresh(f"{identifier(input_name)}_{axis}")
        if name in self._known or (name.isascii() and name.isdecimal()) or self._is_expression(name):
            return name
        if name not in self._renamed:
            self._renamed[name] = self._fresh(identifier(name))
        return self._renamed[name]

    def _fresh(self, name: str) -> str:
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return name

    def _is_expression(self, text: str) -> bool:
        """`past + seq` is one, if those are dims; `batch-size` is a name."""
        try:
            term = parse(self._text(text))
        except InputError:
            return False
        names = {name.value for name in names_in(term)}
        over_dims = names <= self._known or bool(_MULTIPLE.fullmatch(text))
        return term.kind != "name" and bool(names) and over_dims and _is_arithmetic(term)


def _is_arithmetic(term: Term) -> bool:
    if term.kind in ("name", "constant"):
        return term.kind == "name" or type(term.value) is int
    allowed = {"binary": ("+", "-", "*", "//", "%"), "call": ("min", "max")}.get(term.kind, ())
    return term.value in allowed and len(term.parts) > 1 and all(map(_is_arithmetic, term.parts))
