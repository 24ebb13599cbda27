"""The `graph` and the `blocks` of a spec, with every expression parsed but no name looked up."""

from __future__ import annotations

from shapez3.contract.document import conditions_of, expression_of
from shapez3.language.blocks import Assignment, Block
from shapez3.language.nodes import Node, Table, Text, entries_of, fields_of, is_empty, items_of, text_of
from shapez3.language.syntax import Term, name_of, parse
from shapez3.trace.diagnostics import InputError


def read_graph(node: Node | None) -> list[Assignment]:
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


def read_block(key: Text, node: Node) -> Block:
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
    asserts = conditions_of(fields.get("assert"), "`assert`")
    returns = expression_of(fields["returns"])
    if returns.kind == "list" and len(returns.parts) == 1 and returns.parts[0].kind != "star":
        returns = returns.parts[0]
    return Block(name, key, tuple(args), index, read_graph(fields.get("graph")), asserts, returns)
