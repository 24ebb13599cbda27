"""A spec or a contract as it is written: its interface, with every expression parsed but no name looked up."""

from __future__ import annotations

from dataclasses import dataclass, replace

from shapez3.contract.declarations import (
    accepted_warning,
    dim_declaration,
    input_declaration,
    output_declarations,
)
from shapez3.contract.interface import Interface, runtime_named
from shapez3.contract.op_declarations import op_declarations
from shapez3.contract.setup import SETUP_SECTIONS, read_setup
from shapez3.language.nodes import Node, Table, Text, entries_of, fields_of, is_empty, items_of, text_of
from shapez3.language.reader import read_tree
from shapez3.language.syntax import Term, parse
from shapez3.trace.diagnostics import InputError, Location, suggestion

SECTIONS = (
    "version", "name", "promotion", "runtime", "ignore",
    "dims", "assume", "inputs", "params", "ops", "blocks", "graph", "model", "models", "loop", *SETUP_SECTIONS,
    "outputs", "assert",
)  # fmt: skip
PROMOTIONS = ("torch", "numpy", "strict")
NOT_IN_A_CONTRACT = ("graph", "blocks", "params", "promotion", "models")


@dataclass(slots=True)
class Document:
    interface: Interface
    entries: dict[str, tuple[Text, Node]]  # each section with its key, for a body to read its own
    model: Text | None  # what a contract names in place of a graph


def read_document(data: bytes, file: str) -> Document:
    root = read_tree(data, file)
    if root is None:
        raise InputError("the file is empty", Location(file), "a spec has `inputs` and a `graph`")
    return document_of(root, file)


def document_of(root: Node, file: str) -> Document:
    sections = fields_of(root, "a spec", SECTIONS)
    stated = sections.get("version")
    if stated and not is_empty(stated) and (version := text_of(stated, "the version")).text != "1":
        raise InputError(
            f"version `{version.text}` is not one that this shapez3 reads", version.location, "it reads `1`"
        )
    interface = _interface(file, sections)
    if "runtime" in sections and not is_empty(sections["runtime"]):
        if "model" not in sections and "models" not in sections:
            raise InputError("`runtime` is for a contract", sections["runtime"].location, "remove it")
        interface = replace(interface, runtime=runtime_named(text_of(sections["runtime"], "`runtime`")))
    entries = {key.text: (key, node) for key, node in entries_of(root, "a spec")}
    if "model" not in sections:
        return Document(interface, entries, None)
    for key, node in entries.values():
        if key.text in NOT_IN_A_CONTRACT and not is_empty(node):
            hint = "the model has its own graph, weights and types"
            raise InputError(f"a contract has `model`, and so no `{key.text}`", key.location, hint)
    return Document(interface, entries, text_of(sections["model"], "the path of the model"))


def _interface(file: str, sections: dict[str, Node]) -> Interface:
    promotion, of_model = "torch", "model" in sections
    if "promotion" in sections and not is_empty(sections["promotion"]):
        written = text_of(sections["promotion"], "`promotion`")
        if (promotion := written.text.lower()) not in PROMOTIONS:
            hint = suggestion(promotion, PROMOTIONS) or f"choose from {', '.join(PROMOTIONS)}"
            raise InputError(f"unknown promotion `{written.text}`", written.location, hint)
    return Interface(
        file,
        is_written=True,
        of_model=of_model,
        promotion=promotion,
        ignored=[accepted_warning(item) for item in items_of(sections.get("ignore"), "`ignore`")],
        dims=[dim_declaration(key, node) for key, node in entries_of(sections.get("dims"), "`dims`")],
        assume=conditions_of(sections.get("assume"), "`assume`"),
        inputs=[
            input_declaration(*entry, "an input", of_model) for entry in entries_of(sections.get("inputs"), "`inputs`")
        ],
        params=[
            input_declaration(key, node, "a param") for key, node in entries_of(sections.get("params"), "`params`")
        ],
        outputs=output_declarations(sections.get("outputs"), of_model),
        asserts=conditions_of(sections.get("assert"), "`assert`"),
        ops=op_declarations(sections.get("ops"), of_model),
        setup=read_setup(sections),
    )


def conditions_of(node: Node | None, what: str) -> list[Term]:
    return [expression_of(item) for item in items_of(node, what)]


def expression_of(node: Node) -> Term:
    """Parse `node`, with the cure for `- x[1: n].shape == s`, which YAML takes for a mapping."""
    if isinstance(node, Table) and len(node.entries) == 1:
        key, value = node.entries[0]
        if isinstance(value, Text) and "[" in key.text:
            hint = f'put the expression in quotes: "{key.text}: {value.text}"'
            raise InputError("YAML reads `: ` as the start of a mapping", node.location, hint)
    return parse(node)
