"""A spec as it is written: its sections, with every expression parsed but no name looked up."""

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
from shapez3.language.blocks import Assignment, Block
from shapez3.language.nodes import Node, Table, Text, entries_of, fields_of, is_empty, items_of, text_of
from shapez3.language.reader import read_tree
from shapez3.language.syntax import Term, name_of, parse
from shapez3.trace.diagnostics import InputError, Location, suggestion

SECTIONS = (
    "version", "name", "promotion", "runtime", "ignore",
    "dims", "assume", "inputs", "params", "ops", "blocks", "graph", "model", "outputs", "assert",
)  # fmt: skip
PROMOTIONS = ("torch", "numpy", "strict")
NOT_IN_A_CONTRACT = ("graph", "blocks", "params", "promotion")


@dataclass(slots=True)
class Document:
    interface: Interface
    blocks: dict[str, Block]
    graph: list[Assignment]
    model: Text | None = None  # the path that a contract has in place of a graph
    graph_key: Text | None = None


def read_document(data: bytes, file: str) -> Document:
    root = read_tree(data, file)
    if root is None:
        raise InputError("the file is empty", Location(file), "a spec has `inputs` and a `graph`")
    sections = fields_of(root, "a spec", SECTIONS)
    stated = sections.get("version")
    if stated and not is_empty(stated) and (version := text_of(stated, "the version")).text != "1":
        raise InputError(
            f"version `{version.text}` is not one that this shapez3 reads", version.location, "it reads `1`"
        )
    interface = _interface(file, sections)
    if "runtime" in sections and not is_empty(sections["runtime"]):
        if "model" not in sections:
            raise InputError("`runtime` is for a contract", sections["runtime"].location, "remove it")
        interface = replace(interface, runtime=runtime_named(text_of(sections["runtime"], "`runtime`")))
    if "model" in sections:
        for key, node in entries_of(root, "a contract"):
            if key.text in NOT_IN_A_CONTRACT and not is_empty(node):
                hint = "the model has its own graph, weights and types"
                raise InputError(f"a contract has `model`, and so no `{key.text}`", key.location, hint)
        return Document(interface, {}, [], text_of(sections["model"], "the path of the model"))
    blocks = [_block(key, node) for key, node in entries_of(sections.get("blocks"), "`blocks`")]
    graph = _graph(sections.get("graph"))
    graph_key = next((key for key, _ in entries_of(root, "a spec") if key.text == "graph"), None)
    return Document(interface, {block.name: block for block in blocks}, graph, graph_key=graph_key)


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
        assume=_conditions(sections.get("assume"), "`assume`"),
        inputs=[
            input_declaration(*entry, "an input", of_model) for entry in entries_of(sections.get("inputs"), "`inputs`")
        ],
        params=[
            input_declaration(key, node, "a param") for key, node in entries_of(sections.get("params"), "`params`")
        ],
        outputs=output_declarations(sections.get("outputs"), of_model),
        asserts=_conditions(sections.get("assert"), "`assert`"),
        ops=op_declarations(sections.get("ops"), of_model),
    )


def _conditions(node: Node | None, what: str) -> list[Term]:
    return [_expression(item) for item in items_of(node, what)]


def _expression(node: Node) -> Term:
    """Parse `node`, with the cure for `- x[1: n].shape == s`, which YAML takes for a mapping."""
    if isinstance(node, Table) and len(node.entries) == 1:
        key, value = node.entries[0]
        if isinstance(value, Text) and "[" in key.text:
            hint = f'put the expression in quotes: "{key.text}: {value.text}"'
            raise InputError("YAML reads `: ` as the start of a mapping", node.location, hint)
    return parse(node)


def _graph(node: Node | None) -> list[Assignment]:
    graph = []
    for key, value in entries_of(node, "`graph`"):
        names = tuple([name_of(key, "the name of a node", name) for name in key.text.split(",")])
        if is_empty(value):
            raise InputError(f"`{key.text}` has no expression", key.location)
        graph.append(Assignment(names, _long_form(value) if isinstance(value, Table) else parse(value), key))
    return graph


def _long_form(table: Table) -> Term:
    """`{op: conv2d, inputs: [x, w], stride: 2}`, as the call that it stands for."""
    fields = {key.text: value for key, value in table.entries}
    if "op" not in fields:
        hint = (
            "write a call, as in `relu(x)`, or `{op: relu, inputs: [x]}`; a node on the next line is indented too far"
        )
        raise InputError("a node in the long form needs an `op`", table.location, hint)
    op = text_of(fields["op"], "`op`")
    parts = [Term("unparsed", None, (), item) for item in items_of(fields.get("inputs"), "`inputs`")]
    for key, value in table.entries:
        if key.text not in ("op", "inputs"):
            parts.append(Term("keyword", key.text, (Term("unparsed", None, (), value),), key, 0, len(key.text)))
    return Term("call", op.text, tuple(parts), op, 0, len(op.text))


def _block(key: Text, node: Node) -> Block:
    name = name_of(key, "the name of a block")
    fields = fields_of(node, f"the block `{name}`", ("args", "index", "graph", "assert", "returns"))
    if "returns" not in fields or is_empty(fields["returns"]):
        raise InputError(f"the block `{name}` returns nothing", key.location, "name its result: `returns: y`")
    args = [
        name_of(item, "the name of an argument", written)
        for item in items_of(fields.get("args"), "`args`")
        for written in text_of(item, "the name of an argument").text.split(",")
    ]
    index = name_of(fields["index"], "the name of an index") if "index" in fields else None
    if repeated := next((arg for at, arg in enumerate(args) if arg == index or arg in args[:at]), None):
        raise InputError(f"the block `{name}` declares `{repeated}` twice", fields["args"].location)
    asserts = _conditions(fields.get("assert"), "`assert`")
    returns = _expression(fields["returns"])
    if returns.kind == "list" and len(returns.parts) == 1 and returns.parts[0].kind != "star":
        returns = returns.parts[0]
    return Block(name, key, tuple(args), index, _graph(fields.get("graph")), asserts, returns)
