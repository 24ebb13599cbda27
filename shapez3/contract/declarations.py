"""The forms in which dims, inputs, outputs and accepted warnings are declared."""

from __future__ import annotations

import re
from dataclasses import dataclass

from shapez3.language.nodes import Items, Node, Table, Text, fields_of, is_empty, items_of, text_of
from shapez3.language.syntax import Term, name_of, names_in, parse, parse_part
from shapez3.trace.diagnostics import InputError
from shapez3.trace.dtypes import DType

_NUMBER = r"\s*(\d[\d_]*)\s*"
_MISTYPED_RANGE = re.compile(
    rf"(?:range)?[\[(]?{_NUMBER}(-|[\u2013\u2014\u2026:,~]|to|\.\.[.=<])(?:{_NUMBER}|\s*)[\])]?"
)
_THOUSANDS = re.compile(r"(?<![\w,])[1-9]\d{0,2}(?:,\d{3})+(?![\w,])")


@dataclass(frozen=True, slots=True)
class Range:
    """Both ends are included; either may be left out."""

    low: Term | None
    high: Term | None
    multiple_of: Term | None = None


@dataclass(frozen=True, slots=True)
class DimDeclaration:
    name: str
    form: Range | tuple[Term, ...] | Term  # a range, a set, or an expression
    key: Node | Term  # for a dim that is not declared, both are its first use
    node: Node | Term


@dataclass(frozen=True, slots=True)
class TensorDeclaration:
    """An input, a param or an output. An output, or an input of a model, may be without a shape."""

    name: str
    key: Node
    shape: Term | None = None
    dtype: Text | DType | None = None
    layout: Text | None = None
    values: Range | None = None
    value: Term | None = None


def dim_declaration(key: Text, node: Node) -> DimDeclaration:
    name = name_of(key, "the name of a dim")
    if is_empty(node):
        raise InputError(
            f"the dim `{name}` has no value", key.location, f"write `{name}: 1..64`, `{name}: 1..` or a size"
        )
    if isinstance(node, Table) and node.entries and all(is_empty(value) for _, value in node.entries):
        members = ", ".join(member.text for member, _ in node.entries)
        raise InputError("this is not how a set is written", node.location, f"write `{{in: [{members}]}}`")
    if isinstance(node, Table):
        fields = fields_of(node, f"the dim `{name}`", ("min", "max", "multiple_of", "in"))
        if "in" in fields:
            return DimDeclaration(name, _choices(fields, node), key, node)
    return DimDeclaration(name, _range(node, may_be_set=True) or parse(node), key, node)


def _choices(fields: dict[str, Node], table: Table) -> tuple[Term, ...]:
    if len(fields) > 1:
        raise InputError("`in` lists every value, so it takes no `min`, `max` or `multiple_of`", table.location)
    if not (members := items_of(fields["in"], "`in`")):
        raise InputError("the set is empty", table.location, "list at least one value: `{in: [8, 12]}`")
    return tuple(map(parse, members))


def _range(node: Node, may_be_set: bool = False) -> Range | None:
    """The range that `node` is, if it is one. Whatever looks like a mistyped range is an error."""
    if isinstance(node, Table):
        fields = fields_of(node, "a range", ("min", "max", "multiple_of") if may_be_set else ("min", "max"))
        terms = {key: parse(value) for key, value in fields.items() if not is_empty(value)}
        return Range(terms.get("min"), terms.get("max"), terms.get("multiple_of"))
    if isinstance(node, Items):
        members = [item.text for item in node.items if isinstance(item, Text)]
        hint = f"write `{members[0]}..{members[-1]}`" if len(members) > 1 else "write `1..64`"
        hint += f" for a range, or `{{in: [{', '.join(members)}]}}` for a set" if may_be_set else ""
        raise InputError("a list is not a range", node.location, hint)
    text = node.text.strip()
    if "(" not in text and (grouped := _THOUSANDS.search(text)):
        hint = f"write `{text.replace(grouped[0], grouped[0].replace(',', '_'))}` for one number; a range is `1..64`"
        raise InputError(f"`{grouped[0]}` has a comma in it", node.location, hint)
    if match := _MISTYPED_RANGE.fullmatch(text):
        low, separator, high = match[1], match[2], match[3] or ""
        is_difference = separator == "-" and high and (len(low), low) > (len(high), high) and " - " in text
        if not is_difference:
            raise InputError(f"`{text}` is not how a range is written", node.location, f"write `{low}..{high}`")
    if (dots := node.text.find("..")) < 0:
        return None
    ends = (0, dots), (dots + 2, len(node.text))
    first, last = (parse_part(node, start, end) if node.text[start:end].strip() else None for start, end in ends)
    return Range(first, last)


def value_range(node: Node) -> Range | None:
    """The range that `node` is, if it is one, as `0..999` is and `16000` is not."""
    return _range(node) if isinstance(node, Table) or (isinstance(node, Text) and ".." in node.text) else None


def input_declaration(key: Text, node: Node, what: str, of_model: bool = False) -> TensorDeclaration:
    """A model's tensors have any names, and shapes of their own."""
    declaration = _tensor(key, node, what, ("shape", "dtype", "layout", "values", "value"), of_model)
    if declaration.shape is None and not of_model:
        raise InputError(f"`{declaration.name}` has no shape", key.location, "give one, as in `[batch, 3]`, or `[]`")
    if declaration.values and declaration.value:
        raise InputError(f"`{declaration.name}` has both `value` and `values`", key.location, "keep one of them")
    return declaration


def output_declarations(node: Node | None, of_model: bool = False) -> list[TensorDeclaration]:
    if isinstance(node, Table):
        keys = ("shape", "dtype", "layout")
        return [_tensor(key, value, "an output", keys, of_model) for key, value in node.entries]
    outputs = []
    for item in items_of(node, "`outputs`"):
        if isinstance(item, Table):
            outputs += output_declarations(item, of_model)
        elif of_model:
            outputs.append(TensorDeclaration(text_of(item, "the name of an output").text, item))
        else:
            names = text_of(item, "the name of an output").text.split(",")
            outputs += [TensorDeclaration(name_of(item, "the name of an output", name), item) for name in names]
    return outputs


def _tensor(key: Text, node: Node, what: str, keys: tuple[str, ...], of_model: bool) -> TensorDeclaration:
    name = key.text if of_model else name_of(key, f"the name of {what}")
    given = fields_of(node, f"`{name}`", keys) if isinstance(node, Table) else {"shape": node}
    fields = {field: value for field, value in given.items() if not is_empty(value)}
    values = None
    if "values" in fields and (values := _range(fields["values"])) is None:
        hint = "write `0..999`, or use `value` for a single one"
        raise InputError("`values` is a range", fields["values"].location, hint)
    return TensorDeclaration(
        name,
        key,
        parse(fields["shape"]) if "shape" in fields else None,
        text_of(fields["dtype"], "a dtype") if "dtype" in fields else None,
        text_of(fields["layout"], "a layout") if "layout" in fields else None,
        values,
        parse(fields["value"]) if "value" in fields else None,
    )


def accepted_warning(node: Node) -> tuple[str, str | None]:
    """An item of `ignore`: `code`, `code@node`, `code at node`, or `{code: ..., node: ...}`."""
    if isinstance(node, Table):
        fields = fields_of(node, "an item of `ignore`", ("code", "node"))
        if "code" not in fields:
            raise InputError("an item of `ignore` needs a `code`", node.location)
        at = text_of(fields["node"], "a node").text if "node" in fields else None
        return text_of(fields["code"], "a code").text, at
    code, *place = re.split(r"\s*@\s*|\s+at\s+", text_of(node, "a code").text.strip(), maxsplit=1)
    return code, place[0] if place else None


def names_used_by(tensor: TensorDeclaration) -> list[Term]:
    ends = (tensor.values.low, tensor.values.high) if tensor.values else ()
    return [name for term in (tensor.shape, tensor.value, *ends) if term for name in names_in(term)]
