"""What is said of a model from outside it, by a file and by the caller."""

from __future__ import annotations

from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from shapez3.contract.declarations import (
    DimDeclaration,
    Range,
    TensorDeclaration,
    accepted_warning,
    dim_declaration,
    input_declaration,
    value_range,
)
from shapez3.contract.names import matching
from shapez3.contract.op_declarations import OpDeclaration
from shapez3.contract.overrides import Overrides, Setting, option_text, setting_nodes
from shapez3.contract.setup import Setup
from shapez3.language.nodes import Node, Table, Text
from shapez3.language.syntax import Term, parse
from shapez3.trace.diagnostics import InputError, suggestion
from shapez3.trace.program import RUNTIMES, Runtime


@dataclass(frozen=True, slots=True)
class Interface:
    file: str
    is_written: bool = False  # False for a model that is named directly, with no contract
    of_model: bool = True  # False where the same file holds the graph, and so declares every input itself
    is_stage: bool = False  # True for a model that a pipeline names, with no contract
    promotion: str = "torch"
    runtime: Runtime = "onnxruntime"
    ignored: Sequence[tuple[str, str | None]] = ()
    dims: Sequence[DimDeclaration] = ()
    outer_dims: Sequence[str] = ()  # those of them that are another contract's, in which this one is written
    assume: Sequence[Term] = ()
    inputs: Sequence[TensorDeclaration] = ()
    params: Sequence[TensorDeclaration] = ()
    outputs: Sequence[TensorDeclaration] = ()
    asserts: Sequence[Term] = ()
    ops: Sequence[OpDeclaration] = ()
    setup: Setup = field(default_factory=Setup)
    overrides: Overrides = field(default_factory=Overrides)  # not yet part of the above
    dim_overrides: Sequence[DimDeclaration] = ()  # apart from `dims`, as a pinned dim keeps its declared range

    def overridden(self, optional_inputs: Container[str], dim_names: Mapping[str, str]) -> Interface:
        """With the overrides applied. They may add `optional_inputs`, and call dims by the model's `dim_names`."""
        given, identifiers = self.overrides, {old: new for new, old in dim_names.items()}
        dims = [setting_nodes("--dim", identifiers.get(name.strip(), name), sizes) for name, sizes in given.dims]
        return replace(
            self,
            overrides=Overrides(),
            dim_overrides=[dim_declaration(*entry) for entry in dims],
            assume=[*self.assume, *(parse(option_text("--assume", text)) for text in given.assume)],
            asserts=[*self.asserts, *(parse(option_text("--assert", text)) for text in given.asserts)],
            ignored=[*self.ignored, *(accepted_warning(option_text("--ignore", text)) for text in given.ignore)],
            inputs=self._overridden_inputs(optional_inputs),
            runtime=self.runtime if given.runtime is None else runtime_named(option_text("--runtime", given.runtime)),
        )

    def within(self, outer: Interface) -> Interface:
        """For a contract that is written inside another: it may use that one's dims, and sets no limit on them."""
        own = {dim.name for dim in self.dims}
        shared = [replace(dim, form=Range(parse(option_text("dims", "0")), None)) for dim in outer.dims]
        shared = [dim for dim in shared if dim.name not in own]
        return replace(self, dims=[*self.dims, *shared], outer_dims=[dim.name for dim in shared])

    def _overridden_inputs(self, optional: Container[str]) -> list[TensorDeclaration]:
        inputs = {each.name: each for each in self.inputs}

        def declared(name: str, key: Text) -> TensorDeclaration:
            if name not in inputs and name not in optional:
                hint = suggestion(name, inputs) or f"the inputs are {', '.join(inputs) or 'none'}"
                raise InputError(f"there is no input `{name}`", key.location, hint)
            return inputs.get(name) or TensorDeclaration(name, key)

        def expanded(flag: str, settings: Sequence[Setting]) -> Iterator[tuple[Text, Node]]:
            for key, node in (setting_nodes(flag, *each) for each in settings):
                is_pattern = "*" in key.text
                for name in matching(key.text, inputs, "input", key.location) if is_pattern else [key.text]:
                    yield replace(key, text=name), node

        for key, node in expanded("--input", self.overrides.inputs):
            new = input_declaration(key, node, "an input", self.of_model)
            old = declared(new.name, key)
            inputs[new.name] = new if isinstance(node, Table) else replace(old, shape=new.shape)
        for key, node in expanded("--value", self.overrides.values):
            old, values = declared(key.text, key), value_range(node)
            inputs[key.text] = replace(old, values=values, value=None if values else parse(node))
        return list(inputs.values())


def runtime_named(written: Text) -> Runtime:
    for runtime in RUNTIMES:
        if runtime == written.text.strip().lower():
            return runtime
    hint = suggestion(written.text, RUNTIMES) or f"choose from {', '.join(RUNTIMES)}"
    raise InputError(f"unknown runtime `{written.text}`", written.location, hint)
