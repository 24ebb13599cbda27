"""A spec as it is written: its sections, with every expression parsed but no name looked up."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field, replace

from shapez3.contract.declarations import (
    DimDeclaration,
    TensorDeclaration,
    accepted_warning,
    dim_declaration,
    input_declaration,
    output_declarations,
    value_range,
)
from shapez3.contract.op_declarations import OpDeclaration, op_declarations
from shapez3.language.nodes import Node, Source, Table, Text, entries_of, fields_of, is_empty, items_of, text_of
from shapez3.language.reader import read_tree
from shapez3.language.syntax import Term, name_of, parse
from shapez3.trace.diagnostics import InputError, Location, Notice, suggestion
from shapez3.trace.program import RUNTIMES, Overrides, Runtime

SECTIONS = (
    "version", "name", "promotion", "runtime", "ignore",
    "dims", "assume", "inputs", "params", "ops", "blocks", "graph", "model", "outputs", "assert",
)  # fmt: skip
PROMOTIONS = ("torch", "numpy", "strict")
NOT_IN_A_CONTRACT = ("graph", "blocks", "params", "promotion")


@dataclass(slots=True, eq=False)
class Assignment:
    """One entry of a graph."""

    names: tuple[str, ...]
    term: Term
    key: Text


@dataclass(slots=True, eq=False)
class Block:
    name: str
    key: Text
    args: tuple[str, ...]
    index: str | None
    graph: list[Assignment]
    asserts: list[Term]
    returns: Term
    reads_index: bool = False  # known once its names are looked up
    calls: list[Block] = field(default_factory=list)  # known then too
    steps: int = 0  # its nodes and the operations nested in them, known then too


@dataclass(slots=True)
class Declarations:
    """What a file says of a graph from outside it."""

    promotion: str = "torch"
    ignored: list[tuple[str, str | None]] = field(default_factory=list)
    dims: list[DimDeclaration] = field(default_factory=list)
    assume: list[Term] = field(default_factory=list)
    inputs: list[TensorDeclaration] = field(default_factory=list)
    params: list[TensorDeclaration] = field(default_factory=list)
    outputs: list[TensorDeclaration] = field(default_factory=list)
    asserts: list[Term] = field(default_factory=list)
    ops: list[OpDeclaration] = field(default_factory=list)
    dim_overrides: list[DimDeclaration] = field(default_factory=list)
    runtime: Runtime = "onnxruntime"


@dataclass(slots=True)
class Document:
    file: str
    declarations: Declarations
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
    declarations = _declarations(sections)
    if "runtime" in sections and not is_empty(sections["runtime"]):
        if "model" not in sections:
            raise InputError("`runtime` is for a contract", sections["runtime"].location, "remove it")
        declarations.runtime = _runtime(text_of(sections["runtime"], "`runtime`"))
    if "model" in sections:
        for key, node in entries_of(root, "a contract"):
            if key.text in NOT_IN_A_CONTRACT and not is_empty(node):
                hint = "the model has its own graph, weights and types"
                raise InputError(f"a contract has `model`, and so no `{key.text}`", key.location, hint)
        return Document(file, declarations, {}, [], text_of(sections["model"], "the path of the model"))
    blocks = [_block(key, node) for key, node in entries_of(sections.get("blocks"), "`blocks`")]
    graph = _graph(sections.get("graph"))
    graph_key = next((key for key, _ in entries_of(root, "a spec") if key.text == "graph"), None)
    return Document(file, declarations, {block.name: block for block in blocks}, graph, graph_key=graph_key)


def note_idle(document: Document) -> list[Notice]:
    """A spec with no node and no claim is proved, though nothing is checked. Call it after `override`.

    An empty `graph` is a mistake. With none at all, the spec may be meant for `shapes` or `cost`.
    """
    declared = document.declarations
    if document.graph or declared.asserts or any(output.shape or output.dtype for output in declared.outputs):
        return []
    hint = "give `graph` a node, as in `y: relu(x)`; a contract names its `model`"
    if document.graph_key:
        raise InputError("`graph` is empty, so the spec has nothing to check", document.graph_key.location, hint)
    if not (declared.dims or declared.inputs or declared.outputs):
        raise InputError("the spec has nothing to check", Location(document.file), hint)
    return [Notice("no-graph", "the spec has no `graph`, so no op is checked", None, Location(document.file), hint)]


def _declarations(sections: dict[str, Node]) -> Declarations:
    promotion, of_model = "torch", "model" in sections
    if "promotion" in sections and not is_empty(sections["promotion"]):
        written = text_of(sections["promotion"], "`promotion`")
        if (promotion := written.text.lower()) not in PROMOTIONS:
            hint = suggestion(promotion, PROMOTIONS) or f"choose from {', '.join(PROMOTIONS)}"
            raise InputError(f"unknown promotion `{written.text}`", written.location, hint)
    return Declarations(
        promotion,
        [accepted_warning(item) for item in items_of(sections.get("ignore"), "`ignore`")],
        [dim_declaration(key, node) for key, node in entries_of(sections.get("dims"), "`dims`")],
        _conditions(sections.get("assume"), "`assume`"),
        [input_declaration(*entry, "an input", of_model) for entry in entries_of(sections.get("inputs"), "`inputs`")],
        [input_declaration(key, node, "a param") for key, node in entries_of(sections.get("params"), "`params`")],
        output_declarations(sections.get("outputs"), of_model),
        _conditions(sections.get("assert"), "`assert`"),
        op_declarations(sections.get("ops"), of_model),
    )


def _runtime(written: Text) -> Runtime:
    for runtime in RUNTIMES:
        if runtime == written.text.strip().lower():
            return runtime
    hint = suggestion(written.text, RUNTIMES) or f"choose from {', '.join(RUNTIMES)}"
    raise InputError(f"unknown runtime `{written.text}`", written.location, hint)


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


def override(declarations: Declarations, overrides: Overrides, model_inputs: Collection[str] = ()) -> None:
    """Add what the command line says. It may give a shape to any of a model's inputs, declared yet or not."""
    declarations.dim_overrides = [dim_declaration(*_named("--dim", text, "seq=1..512")) for text in overrides.dims]
    declarations.assume += [parse(_option("--assume", text)) for text in overrides.assume]
    declarations.asserts += [parse(_option("--assert", text)) for text in overrides.asserts]
    declarations.ignored += [accepted_warning(_option("--ignore", text)) for text in overrides.ignore]
    for text in overrides.inputs:
        key, node = _named("--input", text, "images=[batch,3,H,W]")
        new = input_declaration(key, node, "an input", of_model=bool(model_inputs))
        names = [declared.name for declared in declarations.inputs]
        if new.name in model_inputs and new.name not in names:
            declarations.inputs.append(new)
            continue
        if new.name not in names:
            hint = suggestion(new.name, names) or f"the inputs are {', '.join(names) or 'none'}"
            raise InputError(f"there is no input `{new.name}`", key.location, hint)
        at = names.index(new.name)
        declarations.inputs[at] = new if isinstance(node, Table) else replace(declarations.inputs[at], shape=new.shape)
    if overrides.runtime is not None:
        declarations.runtime = _runtime(_option("--runtime", overrides.runtime))
    for text in overrides.values:
        _give_value(declarations, *_named("--value", text, "sr=16000"), model_inputs)


def _give_value(declarations: Declarations, key: Text, node: Node, model_inputs: Collection[str]) -> None:
    """A range is the input's `values`, and anything else its `value`."""
    names = [declared.name for declared in declarations.inputs]
    if key.text not in names:
        if key.text not in model_inputs:
            hint = suggestion(key.text, names) or f"the inputs are {', '.join(names) or 'none'}"
            raise InputError(f"there is no input `{key.text}`", key.location, hint)
        declarations.inputs.append(TensorDeclaration(key.text, key))
        names.append(key.text)
    at, values = names.index(key.text), value_range(node)
    declarations.inputs[at] = replace(declarations.inputs[at], values=values, value=None if values else parse(node))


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
