"""The form in which a file declares an op of its own, under `ops`."""

from __future__ import annotations

import re
from dataclasses import dataclass

from shapez3.language.nodes import Items, Node, Table, Text, entries_of, fields_of, is_empty, items_of, text_of
from shapez3.language.syntax import Term, name_of, parse
from shapez3.trace.diagnostics import InputError

OP_KEYS = ("args", "attributes", "requires", "returns", "flops")
ARGUMENT_KEYS = ("shape", "dtype", "optional")
RESULT_KEYS = ("shape", "dtype", "layout")
ONNX_OP_NAME = r"^(?:([^\s:]+)::)?([^\s:]+)$"


@dataclass(frozen=True, slots=True)
class Argument:
    name: str
    key: Text
    shape: Term | None  # None for any
    dtypes: tuple[Text, ...]  # those allowed; none for any
    optional: bool


@dataclass(frozen=True, slots=True)
class Attribute:
    name: str
    key: Node
    default: int | None  # None if a call must give it


@dataclass(frozen=True, slots=True)
class Result:
    shape: Term
    dtype: Text | None
    layout: Text | None


@dataclass(frozen=True, slots=True, eq=False)
class OpDeclaration:
    name: str
    key: Text
    args: tuple[Argument, ...]
    attributes: tuple[Attribute, ...]
    requires: tuple[Term, ...]
    results: tuple[Result, ...]
    flops: Term | None


def op_declarations(node: Node | None, of_model: bool) -> list[OpDeclaration]:
    found: dict[str, OpDeclaration] = {}
    for key, value in entries_of(node, "`ops`"):
        name = _onnx_name(key) if of_model else _spec_name(key)
        if name in found:
            raise InputError(f"the op `{name}` is declared twice", key.location, also=[found[name].key.location])
        found[name] = _op(name, key, value)
    return list(found.values())


def _spec_name(key: Text) -> str:
    if "::" in key.text:
        hint = f"a domain is for a contract, which has `model`; here, call it `{key.text.rpartition(':')[2]}`"
        raise InputError(f"`{key.text}` cannot be the name of an op in a spec", key.location, hint)
    return name_of(key, "the name of an op")


def _onnx_name(key: Text) -> str:
    match = re.match(ONNX_OP_NAME, key.text.strip())
    if not match:
        raise InputError(f"`{key.text}` is not the name of an ONNX op", key.location, "write `com.example::Rope`")
    return match[2] if match[1] in (None, "ai.onnx") else match[0]


def _op(name: str, key: Text, node: Node) -> OpDeclaration:
    fields = _given(node, f"the op `{name}`", OP_KEYS)
    if "returns" not in fields:
        raise InputError(f"the op `{name}` returns nothing", key.location, "give its result's shape: `returns: [B, D]`")
    if isinstance(args := fields.get("args"), Items) and args.items:
        raise InputError("each argument of an op has a shape", args.location, "write `args: {x: [B, D]}`")
    return OpDeclaration(
        name,
        key,
        tuple(_argument(*entry) for entry in entries_of(args, "`args`")),
        _attributes(fields.get("attributes")),
        tuple(map(parse, items_of(fields.get("requires"), "`requires`"))),
        _results(fields["returns"]),
        parse(fields["flops"]) if "flops" in fields else None,
    )


def _given(node: Node, what: str, keys: tuple[str, ...]) -> dict[str, Node]:
    return {key: value for key, value in fields_of(node, what, keys).items() if not is_empty(value)}


def _argument(key: Text, node: Node) -> Argument:
    name = name_of(key, "the name of an argument")
    fields = _given(node, f"the argument `{name}`", ARGUMENT_KEYS) if isinstance(node, Table) else {"shape": node}
    shape = parse(fields["shape"]) if "shape" in fields and not is_empty(node) else None
    if shape and shape.kind != "list":
        hint = "write `[B, D]`, or `[..., D]` for any leading axes; an integer goes under `attributes`"
        raise InputError(f"the shape of the argument `{name}` is not a list", shape.location, hint)
    optional = text_of(fields["optional"], "`optional`").text.lower() if "optional" in fields else "false"
    if optional not in ("true", "false"):
        raise InputError("`optional` is `true` or `false`", fields["optional"].location)
    dtypes = tuple(text_of(each, "a dtype") for each in items_of(fields.get("dtype"), "`dtype`"))
    return Argument(name, key, shape, dtypes, optional == "true")


def _attributes(node: Node | None) -> tuple[Attribute, ...]:
    what = "the name of an attribute"
    if not isinstance(node, Table):
        return tuple(Attribute(name_of(item, what), item, None) for item in items_of(node, "`attributes`"))
    return tuple(Attribute(name_of(key, what), key, _default(value)) for key, value in node.entries)


def _default(node: Node) -> int | None:
    if is_empty(node) or (text := text_of(node, "the default of an attribute").text.strip()) == "int":
        return None
    if not re.fullmatch(r"[+-]?[0-9]{1,19}", text):
        hint = "write an integer, or `int` for an attribute that each call must give"
        raise InputError(f"`{text}` cannot be the default of an attribute", node.location, hint)
    return int(text)


def _results(node: Node) -> tuple[Result, ...]:
    """A list of sizes is one result; a list of shapes or mappings is several."""
    if isinstance(node, Items) and any(not isinstance(item, Text) for item in node.items):
        return tuple(map(_result, node.items))
    if not isinstance(node, Table):
        term = parse(node)
        if term.kind == "list" and term.parts and all(map(_is_shape, term.parts)):
            return tuple(Result(part, None, None) for part in term.parts)
    return (_result(node),)


def _is_shape(term: Term) -> bool:
    return term.kind == "list" or (term.kind == "attribute" and term.value == "shape")


def _result(node: Node) -> Result:
    fields = _given(node, "a result", RESULT_KEYS) if isinstance(node, Table) else {"shape": node}
    if "shape" not in fields:
        raise InputError("a result needs a `shape`", node.location, "as in `{shape: [B, K], dtype: i64}`")
    dtype, layout = (text_of(fields[key], f"a {key}") if key in fields else None for key in ("dtype", "layout"))
    return Result(parse(fields["shape"]), dtype, layout)
