"""What is said of a model from outside it, by a file and by the caller."""

from __future__ import annotations

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field, replace

from shapez3.contract.declarations import (
    DimDeclaration,
    TensorDeclaration,
    accepted_warning,
    dim_declaration,
    input_declaration,
    value_range,
)
from shapez3.contract.op_declarations import OpDeclaration
from shapez3.language.nodes import Node, Source, Table, Text
from shapez3.language.reader import read_tree
from shapez3.language.syntax import Term, parse
from shapez3.trace.diagnostics import InputError, suggestion
from shapez3.trace.program import RUNTIMES, Overrides, Runtime


@dataclass(frozen=True, slots=True)
class Interface:
    file: str
    is_written: bool = False  # False for a model that is named directly, with no contract
    of_model: bool = True  # False where the same file holds the graph, and so declares every input itself
    promotion: str = "torch"
    runtime: Runtime = "onnxruntime"
    ignored: Sequence[tuple[str, str | None]] = ()
    dims: Sequence[DimDeclaration] = ()
    assume: Sequence[Term] = ()
    inputs: Sequence[TensorDeclaration] = ()
    params: Sequence[TensorDeclaration] = ()
    outputs: Sequence[TensorDeclaration] = ()
    asserts: Sequence[Term] = ()
    ops: Sequence[OpDeclaration] = ()
    overrides: Overrides = field(default_factory=Overrides)  # not yet part of the above
    dim_overrides: Sequence[DimDeclaration] = ()  # apart from `dims`, as a pinned dim keeps its declared range

    def overridden(self, optional_inputs: Container[str], dim_names: Mapping[str, str]) -> Interface:
        """With the overrides applied. They may add `optional_inputs`, and call dims by the model's `dim_names`."""
        given, identifiers = self.overrides, {old: new for new, old in dim_names.items()}
        pairs = (text.partition("=") for text in given.dims)
        texts = [identifiers.get(a.strip(), a) + equals + b for a, equals, b in pairs]
        return replace(
            self,
            overrides=Overrides(),
            dim_overrides=[dim_declaration(*_named("--dim", text, "seq=1..512")) for text in texts],
            assume=[*self.assume, *(parse(_option("--assume", text)) for text in given.assume)],
            asserts=[*self.asserts, *(parse(_option("--assert", text)) for text in given.asserts)],
            ignored=[*self.ignored, *(accepted_warning(_option("--ignore", text)) for text in given.ignore)],
            inputs=self._overridden_inputs(optional_inputs),
            runtime=self.runtime if given.runtime is None else runtime_named(_option("--runtime", given.runtime)),
        )

    def _overridden_inputs(self, optional: Container[str]) -> list[TensorDeclaration]:
        inputs = {each.name: each for each in self.inputs}

        def declared(name: str, key: Text) -> TensorDeclaration:
            if name not in inputs and name not in optional:
                hint = suggestion(name, inputs) or f"the inputs are {', '.join(inputs) or 'none'}"
                raise InputError(f"there is no input `{name}`", key.location, hint)
            return inputs.get(name) or TensorDeclaration(name, key)

        for key, node in (_named("--input", text, "images=[batch,3,H,W]") for text in self.overrides.inputs):
            new = input_declaration(key, node, "an input", self.of_model)
            old = declared(new.name, key)
            inputs[new.name] = new if isinstance(node, Table) else replace(old, shape=new.shape)
        for key, node in (_named("--value", text, "sr=16000") for text in self.overrides.values):
            old, values = declared(key.text, key), value_range(node)
            inputs[key.text] = replace(old, values=values, value=None if values else parse(node))
        return list(inputs.values())


def runtime_named(written: Text) -> Runtime:
    for runtime in RUNTIMES:
        if runtime == written.text.strip().lower():
            return runtime
    hint = suggestion(written.text, RUNTIMES) or f"choose from {', '.join(RUNTIMES)}"
    raise InputError(f"unknown runtime `{written.text}`", written.location, hint)


def _option(flag: str, text: str) -> Text:
    # A byte that is not text in the terminal's encoding arrives as a lone surrogate.
    text = " ".join(text.splitlines()).encode(errors="replace").decode()
    return Text(Source(flag, [text]), 0, 0, text)


def _named(flag: str, text: str, example: str) -> tuple[Text, Node]:
    """The two sides of `NAME=VALUE`."""
    whole = _option(flag, text)
    name, equals, value = whole.text.partition("=")
    if not equals:
        raise InputError(f"`{text}` is not NAME=VALUE", whole.location, f"as in `{flag} {example}`")
    table = read_tree(value.encode(), flag) if value.lstrip().startswith("{") else None
    return Text(whole.source, 0, 0, name.strip()), table or Text(whole.source, 0, len(name) + 1, value)
